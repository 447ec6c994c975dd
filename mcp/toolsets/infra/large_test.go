package infra_test

import (
	"fmt"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	one "example.com/spanglass/dev/testenv/opennebulatest"
	"example.com/spanglass/mcp/tool"
)

func TestTenThousandVMsAreReadInPagesWithinTheBudget(t *testing.T) {
	const crashed, onAPage = 2321, 1980
	count := 10_000
	if built, _ := debug.ReadBuildInfo(); slices.Contains(built.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		count = 2500
		t.Log("*** ONLY 2,500 VMs: with the race detector, decoding 10,000 outlasts a call ***")
	}
	server, cloud := start(t), one.Example(noon)
	like := *vmOf(&cloud, 11)
	cloud.VMs, like.Samples = nil, like.Samples[60:]
	for like.ID = range count {
		like.Name = fmt.Sprint("vm-", like.ID)
		cloud.VMs = append(cloud.VMs, like)
	}
	down := &cloud.VMs[crashed]
	down.State, down.History = one.Poweroff, []one.Stay{{Start: like.Created, Stopped: noon.Add(-time.Minute), Action: one.FoundDown}}
	fake := one.Start(t, cloud)

	result := agentAt(t, server, fake.URL).Call(t, "get_vms", args{"limit": 100})
	want(t, result, paths{
		"total": fmt.Sprint(count), "by_state": fmt.Sprintf(`{"poweroff": 1, "running": %d}`, count-1),
		"vms.0.name": `"vm-2321"`, "vms.0.stopped_at": `"2026-03-04T11:59:00Z"`, "vms.1.cpu_used_cores": "3.9",
	})
	pages := 0
	for _, method := range fake.Calls() {
		if method == "one.vmpool.info" {
			pages++
		}
	}
	if len(result.Text) > tool.DefaultBytes || result.Next == "" || pages != count/onAPage+1 {
		t.Errorf("got %d bytes and the cursor %q from %d pages", len(result.Text), result.Next, pages)
	}
}
