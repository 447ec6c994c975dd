package onedtest

import (
	"fmt"
	"strings"
	"time"
)

// Secret is planted wherever a real cloud holds a password or key.
const Secret = "PLANTED0SECRET"

// The sessions of the cloud's users.
const (
	// Reader has USE on everything, and MANAGE on VMs.
	Reader = "reader:" + password
	// Ana owns most VMs, and has only the rights of a tenant.
	Ana = "ana:" + password
	// Bob owns report and capped, and has quotas.
	Bob = "bob:" + password
)

// The hosts, in the order in which they are made.
const (
	kvm1 = iota
	kvm2
	kvm3
	kvm4
	lxc1
)

const (
	kibPerGiB = 1 << 20
	// oned ignores what a probe says of a VM in its first half minute.
	settling = 31 * time.Second
	// commands ran in web-1 after its migration: more than the stays that get_vm shows.
	commands = 12
)

// story fills a cloud. It keeps the ids that oned gave.
type story struct {
	*operator
	edge, images, backups, image int
	vms                          map[string]int
}

func (s *story) tell() {
	s.await("7", "system.version")
	s.addHosts()
	s.addUsers()
	s.addStorage()
	s.addNetworks()
	s.mark("creation", s.addVMs)
	began := time.Now()
	s.addPending()
	s.moveVMs()
	s.stopVMs()
	s.protectVMs()
	if s.err == nil {
		time.Sleep(time.Until(began.Add(settling)))
	}
	s.mark("pause", func() {
		s.report(kvm1, "STATE_VM", "SUCCESS", fmt.Sprintf("VM = [ ID = %d, STATE = SUSPENDED ]", s.vms["paused"]))
		s.awaitVM(s.vms["paused"], suspended)
	})
	s.measure()
	s.breakHosts()
}

func (s *story) addHosts() {
	s.edge = s.do("cluster.allocate", "edge")
	for id, name := range []string{"kvm-1", "kvm-2", "kvm-3", "kvm-4", "lxc-1"} {
		cluster, cores, gib, wild := 0, 16, 32, ""
		switch id {
		case kvm1:
			wild = `VM = [ ID = -1, VM_NAME = "legacy-dns", DEPLOY_ID = "4f1c", IMPORT_TEMPLATE = "` + Secret + `" ]`
		case lxc1:
			cluster, cores, gib = s.edge, 4, 8
		}
		s.do("host.allocate", name, "idle", name[:3], cluster)
		s.do("host.update", id, "IPMI_PASSWORD = "+Secret, 1)
		// The monitor daemon drops a report until it has heard of the host.
		s.mark("adding "+name, func() {})
		s.report(id, "SYSTEM_HOST", "SUCCESS", fmt.Sprintf("HYPERVISOR = %s\nTOTALCPU = %d\nTOTALMEMORY = %d\n"+
			"DS_LOCATION_TOTAL_MB = 500000\nDS_LOCATION_USED_MB = 100000\nDS_LOCATION_FREE_MB = 400000\n%s",
			name[:3], 100*cores, gib*kibPerGiB, wild))
		s.await("<STATE>2<", "host.info", id)
	}
	s.do("host.update", kvm1, fmt.Sprint("RESERVED_CPU = -800\nRESERVED_MEM = ", 2*kibPerGiB), 1)
}

func (s *story) addUsers() {
	for _, name := range []string{"reader", "ana", "bob"} {
		s.do("user.update", s.do("user.allocate", name, password, "core"), "API_KEY = "+Secret, 1)
	}
	// Rules are bit masks: user 2 may USE every VM, host, network, image, user, group and datastore,
	// and MANAGE every VM.
	s.do("acl.addrule", "100000002", "15f400000000", "1")
	s.do("acl.addrule", "100000002", "1400000000", "2")
	// To have VMs placed, group 1 must MANAGE the hosts and USE the datastores.
	s.do("acl.addrule", "200000001", "2400000000", "2")
	s.do("acl.addrule", "200000001", "100400000000", "1")
}

func (s *story) addStorage() {
	// Those that oned makes for itself have drivers that would reach for the hosts.
	for id := range 3 {
		s.do("datastore.delete", id)
	}
	add := func(name, kind string) int {
		id := s.do("datastore.allocate", fmt.Sprintf("NAME = %s\nTYPE = %s\nRESTIC_PASSWORD = %s", name, kind, Secret), 0)
		s.do("cluster.adddatastore", s.edge, id)
		s.await("<TOTAL_MB>[1-9]", "datastore.info", id)
		return id
	}
	add("system", "SYSTEM_DS\nTM_MAD = dummy")
	s.images = add("images", "IMAGE_DS\nDS_MAD = dummy\nTM_MAD = dummy")
	s.backups = add("backups", "BACKUP_DS\nDS_MAD = dummy\nTM_MAD = \"-\"")
	s.image = s.do("image.allocate", "NAME = debian\nTYPE = OS\nPATH = /debian.qcow2", s.images)
	s.await("<STATE>1<", "image.info", s.image)
	s.do("image.chmod", s.image, 1, 1, 0, 1, 0, 0, 1, 0, 0)
	// This one's driver is not installed, so it is never measured, and can make no image.
	nfs := s.do("datastore.allocate", "NAME = nfs\nDS_MAD = fs\nTM_MAD = dummy\nDATASTORE_CAPACITY_CHECK = NO", 0)
	broken := s.do("image.allocate", "NAME = scratch\nTYPE = DATABLOCK\nSIZE = 100", nfs)
	s.await("<STATE>5<", "image.info", broken)
}

func (s *story) addNetworks() {
	for _, network := range []string{
		"NAME = private\nVLAN_ID = 210\nAR = [ TYPE = IP4, IP = 10.0.0.10, SIZE = 200 ]\n" +
			`AR = [ TYPE = IP6_STATIC, IP6 = "fd00::10", PREFIX_LENGTH = 64, SIZE = 50 ]`,
		"NAME = public\nAR = [ TYPE = IP4, IP = 203.0.113.8, SIZE = 4 ]",
	} {
		id := s.do("vn.allocate", network+"\nVN_MAD = dummy\nBRIDGE = br0\nIPAM_TOKEN = "+Secret, 0)
		s.await("<STATE><!.CDATA.1]", "vn.info", id)
		s.do("cluster.addvnet", s.edge, id)
		s.do("vn.chmod", id, 1, 1, 0, 1, 0, 0, 1, 0, 0)
	}
	s.do("vn.reserve", 1, "NAME = kept\nSIZE = 3")
	s.await("<STATE><!.CDATA.5]", "vn.info", s.do("vn.allocate", "NAME = lab\nVN_MAD = absent\nBRIDGE = br1", 0))
}

// create makes a VM on hold. Each gets the next address of network private.
func (s *story) create(owner, name string, settings ...string) int {
	template := strings.Join(settings, "\n")
	if !strings.Contains(template, "MEMORY") {
		template += "\nCPU = 0.5\nMEMORY = 1024"
	}
	s.vms[name] = s.as(owner, "vm.allocate", fmt.Sprintf("NAME = %s\nDISK = [ IMAGE_ID = %d ]\nNIC = [ NETWORK_ID = 0 ]\n"+
		"CONTEXT = [ PASSWORD = %[3]s ]\nGRAPHICS = [ TYPE = VNC, PASSWD = %[3]s ]\nDB_LOGIN = %[3]s\n%s",
		name, s.image, Secret, template), true)
	return s.vms[name]
}

func (s *story) run(owner, name string, host int, settings ...string) {
	id := s.create(owner, name, settings...)
	s.do("vm.deploy", id, host)
	s.awaitVM(id, running)
}

func (s *story) act(session, action, name, state string) {
	s.as(session, "vm.action", action, s.vms[name])
	s.awaitVM(s.vms[name], state)
}

func (s *story) addVMs() {
	s.run(Ana, "web-1", kvm2, "CPU = 0.5\nVCPU = 2\nMEMORY = 4096", `LABELS = "prod,shop/front"`,
		"NIC_ALIAS = [ NETWORK_ID = 1, PARENT = NIC0 ]", "DISK = [ TYPE = swap, SIZE = 512 ]")
	s.run(Ana, "db-1", kvm1, "CPU = 4\nVCPU = 4\nMEMORY = 16384", "LABELS = prod")
	for _, name := range []string{"batch", "revived", "paused", "stuck", "parked", "old", "shelved", "busy", "killed", "idle"} {
		s.run(Ana, name, kvm1)
	}
	s.run(Bob, "report", kvm1)
	s.run(Ana, "queue", kvm2)
	s.run(Ana, "drained", kvm4)
	s.run(Ana, "proxy", lxc1)
	s.failing("deploy", func() {
		s.do("vm.deploy", s.create(Ana, "cache"), kvm1)
		s.awaitVM(s.vms["cache"], bootFailure)
	})
}

func (s *story) addPending() {
	const bob = 4
	s.do("user.quota", bob, fmt.Sprintf(
		"VM = [ VMS = 2, CPU = 8 ]\nVM = [ CLUSTER_IDS = %d, MEMORY = 512 ]\nNETWORK = [ ID = 0, LEASES = 10 ]", s.edge))
	s.do("group.quota", 1, "VM = [ VMS = 100 ]")
	s.create(Ana, "big", "CPU = 1\nMEMORY = 524288")
	s.create(Ana, "picky", `SCHED_REQUIREMENTS = "GPU = \"yes\""`)
	s.create(Ana, "held", "CPU = 64\nMEMORY = 1024")
	s.create(Bob, "capped", `SCHED_REQUIREMENTS = "HYPERVISOR = \"lxc\""`)
	for _, name := range []string{"big", "picky", "held", "capped"} {
		s.act(Admin, "release", name, "<SCHED_MESSAGE>|<ERROR>")
	}
	s.act(Admin, "hold", "held", "<STATE>2<")
}

func (s *story) moveVMs() {
	const live = true
	web, db := s.vms["web-1"], s.vms["db-1"]
	s.mark("migration", func() {
		s.do("vm.migrate", web, kvm1, live)
		s.awaitVM(web, running+".*<ACTION>2<")
	})
	for range commands {
		s.do("vm.exec", web, "uptime", "")
		s.finish(web, "0", "up")
	}
	s.failing("migrate", func() {
		s.do("vm.migrate", db, kvm2, live)
		s.awaitVM(db, running+".*<SEQ>2<")
	})
	s.do("vm.exec", s.vms["busy"], "sleep 9999", "")
	s.awaitVM(s.vms["busy"], "EXECUTING")
}

// finish reports the end of a VM's command. One that a signal ended has no code.
func (o *operator) finish(id int, code, stdout string) {
	o.awaitVM(id, "EXECUTING")
	o.report(kvm1, "EXEC_VM", "SUCCESS",
		fmt.Sprintf(`VM = [ ID = %d, PID = 812, STATUS = DONE, RETURN_CODE = %q, STDOUT = %q, STDERR = "" ]`, id, code, encode(stdout)))
	o.awaitVM(id, "DONE")
}

func (s *story) stopVMs() {
	s.act(Ana, "terminate", "old", done)
	s.act(Ana, "undeploy", "shelved", undeployed)
	s.mark("poweroff", func() { s.act(Bob, "poweroff", "report", poweroff) })
	s.act(Admin, "poweroff", "parked", poweroff)
	s.mark("cold move", func() {
		s.do("vm.migrate", s.vms["parked"], kvm4, false)
		s.awaitVM(s.vms["parked"], poweroff+".*<SEQ>1<")
	})
	// The host lists all that runs on it: three VMs are missing, old should not be there, and -1 is wild.
	found := "SYNC_STATE = yes\nMISSING_STATE = POWEROFF\nVM = [ ID = -1, STATE = RUNNING ]\n"
	for _, name := range []string{"web-1", "db-1", "paused", "old", "busy", "killed", "idle"} {
		found += fmt.Sprintf("VM = [ ID = %d, DEPLOY_ID = one-%[1]d, STATE = RUNNING ]\n", s.vms[name])
	}
	s.mark("crash", func() {
		s.report(kvm1, "STATE_VM", "SUCCESS", found)
		for _, name := range []string{"batch", "revived", "stuck"} {
			s.awaitVM(s.vms[name], poweroff)
		}
	})
	s.mark("resume", func() { s.act(Ana, "resume", "revived", running) })
	s.failing("deploy", func() { s.act(Ana, "resume", "stuck", poweroff+".*<SEQ>1<") })
	// A change to a VM that is off writes a record too.
	s.do("vm.attach", s.vms["batch"], "DISK = [ TYPE = swap, SIZE = 64 ]")
	s.awaitVM(s.vms["batch"], poweroff+".*<SEQ>1<")
}

func (s *story) protectVMs() {
	const lockManage = 2
	db := s.vms["db-1"]
	s.mark("snapshot", func() {
		s.do("vm.snapshotcreate", db, "before-upgrade")
		s.awaitVM(db, running+".*<HYPERVISOR_ID><!.CDATA.dummy")
	})
	s.mark("protection", func() {
		s.do("vm.disksnapshotcreate", db, 0, "clean")
		s.awaitVM(db, running+".*<SNAPSHOTS>")
		s.do("vm.backup", db, s.backups, false)
		s.awaitVM(db, running+".*<BACKUP_IDS><ID>")
		s.as(Ana, "vm.lock", db, lockManage)
	})
}

func (s *story) measure() {
	s.mark("measurement", func() {
		for host := range lxc1 + 1 {
			s.report(host, "MONITOR_HOST", "SUCCESS", fmt.Sprintf(
				"USEDCPU = 250\nFREECPU = 150\nUSEDMEMORY = %d\nFREEMEMORY = 1\nNETRX = 1\nNETTX = 1", 4*kibPerGiB))
			s.await("USED_CPU><!.CDATA.250", "host.monitoring", host)
		}
		for name, use := range map[string]string{
			"web-1": "CPU = 150\nMEMORY = 3145728\nDISK_SIZE = [ ID = 0, SIZE = 200 ]",
			"db-1":  "CPU = 390\nMEMORY = 15728640", "batch": "CPU = 95\nMEMORY = 1024", "proxy": "CPU = 5\nMEMORY = 262144",
			"idle": "CPU = 0\nMEMORY = 524288\n" + `GUEST_IP_ADDRESSES = "172.17.0.1,192.168.7.7,fe80::1,172.18.0.1,10.0.0.11"`,
		} {
			s.report(kvm1, "MONITOR_VM", "SUCCESS", fmt.Sprintf("VM = [ ID = %d, MONITOR = %q ]", s.vms[name], encode(use)))
			s.await("<CPU>", "vm.monitoring", s.vms[name])
		}
	})
}

func (s *story) breakHosts() {
	const disabled, offline = 1, 2
	s.do("host.status", kvm3, offline)
	s.do("host.status", kvm4, disabled)
	for host, guest := range map[int]string{kvm2: "queue", kvm4: "drained"} {
		s.report(host, "MONITOR_HOST", "FAILURE", "No route to host")
		s.awaitVM(s.vms[guest], unknown)
		s.await("<ERROR>", "host.info", host)
	}
	s.await("</MONITORING><MONITORING>", "host.monitoring", kvm3)
}
