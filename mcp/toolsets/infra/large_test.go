package infra_test

import (
	"fmt"
	"testing"
	"time"

	one "example.com/spanglass/dev/testenv/opennebulatest"
	"example.com/spanglass/mcp/tool"
)

func TestTenThousandVMsAreReadInPagesWithinTheBudget(t *testing.T) {
	const count, crashed = 10_000, 4321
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
		"total": "10000", "by_state": `{"poweroff": 1, "running": 9999}`,
		"vms.0.name": `"vm-4321"`, "vms.0.stopped_at": `"2026-03-04T11:59:00Z"`, "vms.1.cpu_used_cores": "3.9",
	})
	pages := 0
	for _, method := range fake.Calls() {
		if method == "one.vmpool.info" {
			pages++
		}
	}
	if len(result.Text) > tool.DefaultBytes || result.Next == "" || pages != 6 {
		t.Errorf("got %d bytes and the cursor %q from %d pages", len(result.Text), result.Next, pages)
	}
}
