package opennebulatest

import "time"

const (
	kibPerGiB = 1 << 20
	mibPerGiB = 1 << 10
)

// Example returns a small cloud with one of each common trouble:
//
//   - kvm-1 is busy and overcommitted, kvm-2 has stopped answering, kvm-3 is offline, and lxc-1 runs a container;
//   - web-1 was migrated to kvm-1, and db-1 has been eating CPU there for ten minutes;
//   - batch has crashed, cache failed to boot, queue is lost with kvm-2, and big fits nowhere;
//   - two guests are named worker, and one is terminated;
//   - datastore images is nearly full, and network public has no lease left.
func Example(now time.Time) Cloud {
	now = now.Truncate(time.Second)
	return Cloud{Now: now, Hosts: exampleHosts(now), VMs: exampleVMs(now), Datastores: []Datastore{
		{ID: 0, Name: "system", Type: 1, Driver: "local", Local: true, ClusterIDs: []int{0, 100}},
		{ID: 1, Name: "images", Driver: "ceph", ClusterIDs: []int{0},
			Space: Space{Total: 1_000_000, Used: 930_000, Free: 40_000}},
		{ID: 2, Name: "files", Type: 2, Driver: "fs", ClusterIDs: []int{100},
			Space: Space{Total: 50_000, Used: 10_000, Free: 40_000}},
		{ID: 100, Name: "backups", Type: 3, State: 1, Driver: "restic"},
	}, Networks: []Network{
		{ID: 0, Name: "private", State: 1, VLAN: "210", UsedLeases: 9, Ranges: []Range{
			{IP: "10.0.0.10", Size: 200}, {IP6: "fd00::10", Size: 50},
		}},
		{ID: 1, Name: "public", State: 1, UsedLeases: 4, Ranges: []Range{{IP: "203.0.113.8", Size: 4}}},
		{ID: 2, Name: "lab", State: 5, Error: "Driver action failed: no such device bond1"},
	}}
}

// Steady returns a sample a minute for the hour up to end. Each second adds 1,000 bytes received, 2,000 sent,
// 3,000 read and 4,000 written.
func Steady(end time.Time, cpu float64, memory int) []Sample {
	samples := make([]Sample, 61)
	for i := range samples {
		counted := 1000 * (86_400 + 60*i)
		samples[i] = Sample{
			Time: end.Add(time.Duration(i-60) * time.Minute), CPU: cpu, Memory: memory,
			Received: counted, Sent: 2 * counted, Read: 3 * counted, Written: 4 * counted,
		}
	}
	return samples
}

func exampleHosts(now time.Time) []Host {
	return []Host{
		{
			ID: 0, Name: "kvm-1", State: Monitored, Cluster: "default", Hypervisor: "kvm",
			TotalCPU: 800, ReservedCPU: -800, TotalMemory: 32 * kibPerGiB, ReservedMemory: 2 * kibPerGiB,
			Folder:  Space{Total: 500_000, Used: 100_000, Free: 400_000},
			Local:   map[int]Space{0: {Total: 200_000, Used: 150_000, Free: 50_000}},
			Samples: Steady(now, 600, 24*kibPerGiB),
		},
		{
			ID: 1, Name: "kvm-2", State: HostError, Cluster: "default", Hypervisor: "kvm",
			TotalCPU: 1600, TotalMemory: 64 * kibPerGiB, Folder: Space{Total: 500_000, Used: 1000, Free: 499_000},
			Error:   "Error monitoring Host kvm-2 (1): ssh: connect to host kvm-2 port 22: No route to host",
			Samples: Steady(now.Add(-40*time.Minute), 100, 8*kibPerGiB),
		},
		{ID: 2, Name: "kvm-3", State: Offline, Cluster: "default", Hypervisor: "kvm"},
		{
			ID: 3, Name: "lxc-1", State: Monitored, Cluster: "edge", ClusterID: 100, Hypervisor: "lxc",
			TotalCPU: 400, TotalMemory: 8 * kibPerGiB, Folder: Space{Total: 100_000, Used: 20_000, Free: 80_000},
			Samples: Steady(now, 0, 2*kibPerGiB),
		},
	}
}

func exampleVMs(now time.Time) []VM {
	const liveMigrate, terminate = 2, 27
	created, moved, stopped := now.Add(-72*time.Hour), now.Add(-5*time.Hour), now.Add(-3*time.Minute)
	vm := func(id int, name string, state, lcmState, host int, ip string) VM {
		return VM{
			ID: id, Name: name, State: state, LCMState: lcmState, CPU: "0.5", Memory: "1024", Created: created,
			Disks:   []Disk{{Image: "debian-13", Datastore: "images", Size: 10 * mibPerGiB, Used: 2 * mibPerGiB}},
			NICs:    []NIC{{Network: "private", MAC: "02:00:0a:00:00:" + ip[len(ip)-2:], IP: ip}},
			History: []Stay{{HostID: host, Start: created}},
		}
	}

	web := vm(0, "web-1", Active, Running, 0, "10.0.0.10")
	web.VCPU, web.Memory, web.Samples = "2", "4096", Steady(now, 150, 3*kibPerGiB)
	web.NICs[0].IP6 = "fd00::10"
	web.NICs = append(web.NICs, NIC{Element: "NIC_ALIAS", Network: "public", MAC: "02:00:cb:00:71:08", IP: "203.0.113.8"})
	web.Disks = append(web.Disks, Disk{Size: 512})
	web.History = []Stay{{Seq: 1, HostID: 0, Start: moved},
		{Seq: 0, HostID: 1, Start: created, End: moved, Action: liveMigrate}}

	db := vm(11, "db-1", Active, Running, 0, "10.0.0.11")
	db.CPU, db.VCPU, db.Memory, db.Samples = "4", "4", "16384", Steady(now, 20, 15*kibPerGiB)
	for i := 51; i < len(db.Samples); i++ {
		db.Samples[i].CPU = 390
	}

	batch := vm(12, "batch", Poweroff, 0, 0, "10.0.0.12")
	batch.Samples, batch.History[0].Stopped, batch.History[0].Action = Steady(stopped, 95, kibPerGiB), stopped, FoundDown

	cache := vm(13, "cache", Active, BootFailure, 0, "10.0.0.13")
	cache.Error = "Mon Feb  9 14:02:11 2026: DEPLOY: error: cannot set up guest memory 'pc.ram' <1024 MiB>"

	queue := vm(14, "queue", Active, Unknown, 1, "10.0.0.14")
	queue.Samples = Steady(now.Add(-40*time.Minute), 30, kibPerGiB)

	big := vm(15, "big", Pending, 0, 0, "10.0.0.15")
	big.Memory, big.History = "524288", nil
	big.SchedulerMessage = "Mon Feb  9 14:03:00 2026: Cannot dispatch VM: No host with enough capacity to deploy the VM"

	worker := vm(16, "worker", Active, Running, 0, "10.0.0.16")
	worker.Samples = Steady(now, 0, kibPerGiB/2)

	proxy := vm(18, "proxy", Active, Running, 3, "10.0.0.18")
	proxy.Samples = Steady(now, 5, kibPerGiB/4)

	old := vm(9, "old", Done, 0, 0, "10.0.0.11")
	old.History[0].End, old.History[0].Action = moved, terminate

	return []VM{web, old, db, batch, cache, queue, big, worker, vm(17, "worker", Undeployed, 0, 1, "10.0.0.17"), proxy}
}
