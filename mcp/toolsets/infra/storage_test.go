package infra_test

import (
	"fmt"
	"math"
	"testing"

	one "example.com/spanglass/dev/testenv/opennebulatest"
)

func TestStorageIsFullestFirstAndTheLocalKindIsByNode(t *testing.T) {
	agent := agentOf(t, start(t))
	result := agent.Call(t, "get_storage", args{})
	want(t, result, paths{
		"storage.*.name":     `["images", "system", "files", "backups"]`,
		"storage.*.total_mb": `[1000000, null, 50000, null]`,
		"storage.0": `{"id": 1, "name": "images", "platform": "opennebula", "state": "ready", "problem": "nearly_full",
			"type": "image", "driver": "ceph", "local": false, "total_mb": 1000000, "used_mb": 930000, "free_mb": 40000, "free_percent": 4}`,
		// lxc-1 has measured only the folder that holds its datastores, and kvm-2 is down.
		"storage.1.nodes": `[{"node": "kvm-1", "total_mb": 200000, "used_mb": 150000, "free_mb": 50000, "free_percent": 25},
			{"node": "lxc-1", "total_mb": 100000, "used_mb": 20000, "free_mb": 80000, "free_percent": 80}]`,
		"storage.3.state": `"disabled"`, "storage.3.problem": "null",
	})
	result.WantNotes(t, `size is unknown: "backups"`, `"kvm-2"`)
}

func TestOneFullNodeAmongManyIsAProblemOfItsLocalStorage(t *testing.T) {
	agent := agentOf(t, start(t), func(cloud *one.Cloud) {
		for id := 10; id < 20; id++ {
			cloud.Hosts = append(cloud.Hosts, one.Host{
				ID: id, Name: fmt.Sprint("kvm-", id), State: one.Monitored,
				Folder: one.Space{Total: 1000, Used: 500, Free: 500},
			})
		}
		cloud.Hosts[11].Folder = one.Space{Total: 1000, Used: 1000}
	})
	result := agent.Call(t, "get_storage", args{})
	want(t, result, paths{
		"storage.0.problem": `"nearly_full"`, "storage.0.nodes.0.node": `"kvm-17"`,
		"storage.0.nodes.*.free_percent": "[0, 25, 50, 50, 50]",
	})
	result.WantNotes(t, "5 fullest nodes")
	want(t, agent.Call(t, "get_cluster_status", args{}),
		paths{"problems.2.node": `"kvm-17"`, "problems.2.message": `"0% free"`})
}

func TestAHugeRangeDoesNotOverflowAndManyRangesAreCut(t *testing.T) {
	agent := agentOf(t, start(t), func(cloud *one.Cloud) {
		cloud.Networks[0].Ranges[1].Size = math.MaxUint64
		for range 11 {
			cloud.Networks[1].Ranges = append(cloud.Networks[1].Ranges, one.Range{Size: 1})
		}
	})
	result := agent.Call(t, "get_networks", args{})
	want(t, result, paths{
		"networks.1.leases_free": "18446744073709551615", "networks.1.problem": "null",
		"networks.2.leases_total": "15", "networks.2.ranges.8": "null",
	})
	result.WantNotes(t, "first 8 ranges")
	want(t, agent.Call(t, "get_networks", args{"name": "public"}), paths{"networks.0.ranges.11.size": "1"})
}
