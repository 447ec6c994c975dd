package infra_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"example.com/spanglass/dev/testenv"
	one "example.com/spanglass/dev/testenv/opennebulatest"
	"example.com/spanglass/internal/fault"
)

func TestPagesOfGuestsLoseAndRepeatNothing(t *testing.T) {
	const count = 230
	agent := agentOf(t, start(t), func(cloud *one.Cloud) {
		like := *vmOf(cloud, 0)
		cloud.VMs, like.Samples = nil, like.Samples[60:]
		for like.ID = range count {
			cloud.VMs = append(cloud.VMs, like)
		}
	})
	var ids []int
	for arguments := (args{"limit": 100, "sort_by": "cpu"}); arguments["cursor"] != "" && len(ids) <= count; {
		result := agent.Call(t, "get_vms", arguments)
		want(t, result, paths{"total": fmt.Sprint(count)})
		for _, vm := range testenv.Data[map[string]any](t, result)["vms"].([]any) {
			ids = append(ids, int(at(vm, "id").(float64)))
		}
		arguments["cursor"] = result.Next
	}
	if len(ids) != count || !slices.IsSorted(ids) || len(slices.Compact(ids)) != count {
		t.Errorf("got %v", ids)
	}
	want(t, agent.Call(t, "get_vms", args{}), paths{"vms.19.id": "19", "vms.20": "null"})
}

func TestMissingRightsShortenTheGuestsWithAWarning(t *testing.T) {
	server := start(t)
	agent := agentOf(t, server, func(cloud *one.Cloud) { vmOf(cloud, 11).Hidden = true })
	agent.Call(t, "get_vms", args{}).WantNotes(t, "no right to see them: at least 1")
	agent.Call(t, "get_node_status", args{"node": "kvm-1"}).WantNotes(t, "no right to see them: at least 1")
}

func TestARunningGuestWithAnOldSampleHasNoCurrentUse(t *testing.T) {
	agent := agentOf(t, start(t), func(cloud *one.Cloud) { vmOf(cloud, 0).Samples = one.Steady(noon.Add(-time.Hour), 150, 1) })
	result := agent.Call(t, "get_vms", args{"name": "web"})
	want(t, result, paths{"vms.0.cpu_used_cores": "null", "vms.0.last_measured": `"2026-03-04T11:00:00Z"`})
	result.WantNotes(t, "no recent measurement")
}

func TestGuestsWithConfusingNamesOrOddInterfacesAreFound(t *testing.T) {
	agent := agentOf(t, start(t), func(cloud *one.Cloud) {
		vmOf(cloud, 12).Name, vmOf(cloud, 13).Name = "11", "2024"
		vmOf(cloud, 12).NICs = []one.NIC{{Element: "PCI", IP: "10.9.0.1"}}
	})
	// Terminated guest 9 once had the address of guest 11.
	for wanted, id := range map[any]string{11: "11", 2024: "13", "10.0.0.11": "11", "[FD00:0:0::0010]:443": "0", "10.9.0.1": "12"} {
		want(t, agent.Call(t, "get_vm", args{"vmid": wanted}), paths{"id": id})
	}
	agent.Call(t, "get_vm", args{"vmid": "worker"}).WantError(t, fault.InvalidArgument, `16 ("worker", running)`, `17 ("worker", undeployed)`)
}

func TestAnErrorFromBeforeARecoveryIsNotAProblem(t *testing.T) {
	agent := agentOf(t, start(t), func(cloud *one.Cloud) { vmOf(cloud, 0).Error = "backup failed" })
	want(t, agent.Call(t, "get_vms", args{"name": "web"}), paths{"vms.*.problem": "[null]", "vms.0.message": "null"})
	result := agent.Call(t, "get_vm", args{"vmid": 0})
	want(t, result, paths{"problem": "null", "last_error": `"backup failed"`})
	result.WantNotes(t, "after a recovery")
}

func TestALongHistoryIsCutButNotInsideTheWindow(t *testing.T) {
	agent := agentOf(t, start(t), func(cloud *one.Cloud) {
		web := vmOf(cloud, 0)
		web.History = nil
		for seq := range 30 {
			began := noon.Add(time.Duration(seq-30) * 24 * time.Hour)
			web.History = append(web.History, one.Stay{Seq: seq, Start: began, End: began.Add(time.Hour)})
		}
	})
	result := agent.Call(t, "get_vm", args{"vmid": 0})
	want(t, result, paths{"history.9.start": `"2026-02-22T12:00:00Z"`, "history.10": "null"})
	result.WantNotes(t, "newest 10 of 30")
	agent.Call(t, "get_vm", args{"vmid": 0, "start": "-20d"}).WantNotes(t, "newest 20 of 30")
}
