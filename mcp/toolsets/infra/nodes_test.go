package infra_test

import (
	"testing"
	"time"

	one "example.com/spanglass/dev/testenv/opennebulatest"
	"example.com/spanglass/internal/fault"
)

func TestAnOldSampleOfANodeDoesNotPassForCurrentUse(t *testing.T) {
	agent := agentOf(t, start(t), func(cloud *one.Cloud) { cloud.Hosts[0].Samples = one.Steady(noon.Add(-time.Hour), 600, 1) })
	result := agent.Call(t, "get_nodes", args{})
	want(t, result, paths{"nodes.3.name": `"kvm-1"`, "nodes.3.cpu_used_cores": "null",
		"nodes.3.last_measured": `"2026-03-04T11:00:00Z"`})
	result.WantNotes(t, `use is unknown (1): "kvm-1"`)
}

func TestListsStillAnswerWhenMonitoringFails(t *testing.T) {
	agent := agentOf(t, start(t), refusing(one.Broke,
		"one.hostpool.monitoring", "one.vmpool.monitoring", "one.host.monitoring", "one.vm.monitoring"))
	for _, test := range []struct {
		tool      string
		arguments args
		want      paths
	}{
		{"get_nodes", args{}, paths{"nodes.*.cpu_used_cores": "[null, null, null, null]"}},
		{"get_vms", args{"name": "web"}, paths{"vms.*.id": "[0]", "vms.0.cpu_used_cores": "null"}},
		{"get_vm", args{"vmid": 0}, paths{"name": `"web-1"`, "monitoring": "null"}},
		{"get_node_status", args{"node": 0}, paths{"total": "5", "monitoring": "null", "guests.0.cpu_avg_cores": "null"}},
		{"get_cluster_status", args{}, paths{"totals.cores": "12", "totals.cpu_used_cores": "null"}},
	} {
		result := agent.Call(t, test.tool, test.arguments)
		want(t, result, test.want)
		result.WantNotes(t, "could not be read", "Internal error")
	}
}

func TestNodeStatusRanksGuestsByTheirUseInTheWindow(t *testing.T) {
	agent := agentOf(t, start(t))
	// Of db-1's 61 samples, 51 are at 0.2 cores and the last 10 at 3.9.
	want(t, agent.Call(t, "get_node_status", args{"node": "kvm-1"}), paths{
		"guests.*.name":                 `["web-1", "batch", "db-1", "worker", "cache"]`,
		"guests.*.cpu_avg_cores":        `[1.5, 0.95, 0.81, 0, null]`,
		"guests.*.cpu_last_cores":       `[1.5, 0.95, 3.9, 0, null]`,
		"guests.*.samples":              `[61, 58, 61, 61, null]`,
		"guests.4.problem":              `"failed"`,
		"cpu_used_cores":                "6",
		"monitoring.memory_used_mb.avg": "24576", "monitoring.net_out_bytes_per_second.avg": "2000",
		"monitoring.disk_read_bytes_per_second": "null",
		"storage.*.name":                        `["images", "system"]`, "storage.1.free_mb": "50000",
	})
	for _, test := range []struct {
		arguments args
		first     string
	}{
		{args{"start": "-5m"}, `{"id": 11, "name": "db-1", "state": "running", "cores": 4, "cpu_avg_cores": 3.9,
			"cpu_max_cores": 3.9, "cpu_last_cores": 3.9, "memory_mb": 16384, "memory_max_mb": 15360, "samples": 6}`},
		{args{"start": "-50m", "end": "-20m", "sort_by": "memory"}, `{"id": 11, "name": "db-1", "state": "running", "cores": 4,
			"cpu_avg_cores": 0.2, "cpu_max_cores": 0.2, "cpu_last_cores": 0.2, "memory_mb": 16384, "memory_max_mb": 15360, "samples": 31}`},
	} {
		test.arguments["node"] = "kvm-1"
		want(t, agent.Call(t, "get_node_status", test.arguments), paths{"guests.0": test.first})
	}
	want(t, agent.Call(t, "get_node_status", args{"node": "kvm-1", "sort_by": "cpu_max"}), paths{"guests.0.name": `"db-1"`})
}

func TestACrowdedNodeSaysWhenOnlyItsBusiestGuestsWereMeasured(t *testing.T) {
	agent := agentOf(t, start(t), func(cloud *one.Cloud) {
		cloud.VMs = nil
		for id := range 40 {
			cloud.VMs = append(cloud.VMs, one.VM{
				ID: id, State: one.Active, LCMState: one.Running, History: []one.Stay{{}},
				Samples: one.Steady(noon, float64(id), 1)[59:],
			})
		}
	})
	long := agent.Call(t, "get_node_status", args{"node": "kvm-1", "start": "-12h", "limit": 40})
	want(t, long, paths{"total": "40", "guests.0.id": "39", "guests.29.cpu_avg_cores": "0.1",
		"guests.30.cpu_avg_cores": "null"})
	long.WantNotes(t, "Of 40 guests, only the 30")

	short := agent.Call(t, "get_node_status", args{"node": "kvm-1", "start": "-5m", "limit": 40})
	want(t, short, paths{"guests.30.cpu_avg_cores": "0.09"})
	if len(short.Warnings) > 0 {
		t.Errorf("all were measured, but: %v", short.Warnings)
	}
}

func TestANodeNamedByItsDomainOrAddressIsFound(t *testing.T) {
	agent := agentOf(t, start(t), func(cloud *one.Cloud) {
		cloud.Hosts[1].Name, cloud.Hosts[2].Name, cloud.Hosts[3].Name = "kvm-2.a.example", "kvm-2.b.example", "10.1.0.7"
	})
	for wanted, id := range map[any]string{
		"3": "3", "kvm-2.b.example": "2", "10.1.0.7:9100": "3",
	} {
		want(t, agent.Call(t, "get_node_status", args{"node": wanted}), paths{"id": id})
	}
	call := func(node string) args { return args{"node": node} }
	agent.Call(t, "get_node_status", call("kvm-2")).WantError(t, fault.InvalidArgument, `1 ("kvm-2.a.example")`,
		`2 ("kvm-2.b.example")`)
	agent.Call(t, "get_node_status", call("kvm-2.c.example")).WantError(t, fault.NotFound)
	agent.Call(t, "get_node_status", call("10")).WantError(t, fault.NotFound, "get_nodes")
}

func TestClusterStatusAnswersWithoutALeader(t *testing.T) {
	agent := agentOf(t, start(t), func(cloud *one.Cloud) { cloud.RaftState, cloud.NoLeader = one.Follower, true })
	result := agent.Call(t, "get_cluster_status", args{})
	want(t, result, paths{"platforms.0": `{"platform": "opennebula", "quorum": "no_leader", "role": "follower"}`,
		"totals.nodes": "4"})
	result.WantNotes(t, "no leader found")
}

func TestClusterStatusLeavesOutWhatItCouldNotRead(t *testing.T) {
	agent := agentOf(t, start(t), refusing(one.Unauthorized, "one.zone.raftstatus", "one.vmpool.info"))
	result := agent.Call(t, "get_cluster_status", args{})
	want(t, result, paths{"platforms.0": `{"platform": "opennebula", "version": "7.4.0"}`, "totals.vms": "null",
		"totals.nodes": "4"})
	result.WantNotes(t, "The list of guests could not be read", "lacks a right", "ADMIN on the zone")
}

func TestClusterStatusSaysWhatItsTotalsAndProblemsMiss(t *testing.T) {
	agent := agentOf(t, start(t), func(cloud *one.Cloud) {
		cloud.Hosts[0].State, cloud.Hosts[3].Hidden, vmOf(cloud, 11).Hidden = one.HostDisabled, true, true
		for id := 100; id < 120; id++ {
			cloud.VMs = append(cloud.VMs, one.VM{ID: id, State: one.Active, LCMState: one.BootFailure})
		}
	})
	result := agent.Call(t, "get_cluster_status", args{})
	want(t, result, paths{"totals.guests_by_state.boot_failure": "21", "problems.14.id": "106", "problems.15": "null"})
	result.WantNotes(t, "Nodes left out", "Guests left out", "include disabled nodes", "get_vms lists the rest")
}
