package infra_test

import (
	"testing"
	"time"

	"example.com/spanglass/dev/testenv"
	pve "example.com/spanglass/dev/testenv/proxmoxtest"
	"example.com/spanglass/tenancy/datasource"
)

func TestProxmoxFaults(t *testing.T) {
	server := start(t)
	agentOn := func(t *testing.T, edit func(*pve.Cluster)) *testenv.Agent {
		return server.Agent(t, testenv.Sources{datasource.Proxmox: startCluster(t, edit).URL})
	}

	t.Run("storage that no node can reach is a problem", func(t *testing.T) {
		agent := agentOn(t, func(c *pve.Cluster) { c.Storage[0].InactiveOn = []string{"pve1", "pve2"} })
		want(t, agent.Call(t, "get_cluster_status", args{}), paths{"problems.2": `{"type": "storage", "name": "ceph",
			"platform": "proxmox", "state": "inactive", "problem": "inactive",
			"message": "Not active on 2 of the nodes that are up: \"pve1\", \"pve2\""}`})
	})

	t.Run("storage that one node cannot reach is a problem of that node", func(t *testing.T) {
		agent := agentOn(t, func(c *pve.Cluster) { c.Storage[0].InactiveOn = []string{"pve1"} })
		want(t, agent.Call(t, "get_storage", args{"name": "ceph"}),
			paths{"storage.0.state": `"available"`, "storage.0.problem": `"inactive"`, "storage.0.free_percent": "60"})
		want(t, agent.Call(t, "get_node_status", args{"node": "pve1"}),
			paths{"storage.*.state": `["inactive", "available"]`, "storage.*.free_percent": "[null, 70]"})
		want(t, agent.Call(t, "get_node_status", args{"node": "pve2"}), paths{"storage.*.problem": `["nearly_full", null]`})
	})

	t.Run("archives of two steps give steady rates, and a mean by time", func(t *testing.T) {
		agent := agentOn(t, func(c *pve.Cluster) { c.Upgraded, c.Guest(101).BusyFor = noon.Add(-2*time.Hour), 2*time.Hour })
		result := agent.Call(t, "get_vm", args{"vmid": 101, "start": "-690m"})
		// Ten hours at 0.38 cores, and two at 3.8.
		want(t, result, paths{"monitoring.cpu_used_cores.avg": "0.95",
			"monitoring.net_in_bytes_per_second":     `{"avg": 1000, "max": 1000}`,
			"monitoring.disk_write_bytes_per_second": `{"avg": 4000, "max": 4000}`})
		result.WantNotes(t, "Each older sample is the mean of 30m")
	})

	t.Run("an SDN network has the status of its worst node", func(t *testing.T) {
		for _, old := range []bool{false, true} {
			agent := agentOn(t, func(c *pve.Cluster) {
				c.OldZones, c.VNets = old, []pve.VNet{
					{Name: "vnet1", Zone: "dc", Errors: map[string]string{"pve1": "error vxlan_vnet1"}},
					{Name: "vnet2", Zone: "dc"}, {Name: "vnet3", Zone: "lab"},
				}
			})
			want(t, agent.Call(t, "get_networks", args{"name": "vnet"}), paths{
				"networks.*.state": `["error", "active", "active"]`, "networks.*.problem": `["failed", null, null]`,
				"networks.0.message": `"On pve1: error vxlan_vnet1"`,
			})
		}
	})

	t.Run("a zone that cannot be read leaves SDN networks unknown", func(t *testing.T) {
		result := agentOn(t, func(c *pve.Cluster) {
			c.VNets = []pve.VNet{{Name: "vnet1", Zone: "../x", Errors: map[string]string{"pve2": "missing eth1"}}}
		}).Call(t, "get_networks", args{"name": "vnet"})
		want(t, result, paths{"networks.*.state": `["unknown"]`, "networks.*.problem": `["failed"]`})
		result.WantNotes(t, `node "pve2" is not available`, "no zone can have")
	})

	t.Run("a failed backup job is the last error of only the guests that failed in it", func(t *testing.T) {
		agent := agentOn(t, func(c *pve.Cluster) {
			c.Tasks = append(c.Tasks,
				pve.Task{Node: "pve1", Type: "vzdump", Status: "job errors", End: noon.Add(-10 * time.Minute), Log: []string{
					"INFO: Finished Backup of VM 100 (00:01:02)", "ERROR: Backup of VM 1001 failed - timeout",
					"ERROR: Backup of VM 101 failed - No space left on device",
				}},
				pve.Task{Node: "pve2", Type: "vzdump", Status: "job errors", End: noon.Add(-9 * time.Hour),
					Log: []string{"ERROR: Backup of VM 102 failed - timeout"}})
		})
		for id, last := range map[int]string{
			100: "null", 101: `"2026-03-04T11:50:00Z vzdump: Backup of VM 101 failed - No space left on device"`,
			102: `"2026-03-04T11:00:00Z qmstart: start failed: QEMU exited with code 1"`,
		} {
			want(t, agent.Call(t, "get_vm", args{"vmid": id}), paths{"last_error": last})
		}
	})

	t.Run("a backup that failed alone gives its reason, and a job that died gives a warning", func(t *testing.T) {
		agent := agentOn(t, func(c *pve.Cluster) {
			c.Tasks = append(c.Tasks,
				pve.Task{Node: "pve1", Type: "vzdump", GuestID: 100, Status: "job errors", End: noon.Add(-time.Hour),
					Log: []string{"ERROR: Backup of VM 100 failed - No space left on device"}},
				pve.Task{Node: "pve1", Type: "vzdump", Status: "could not activate storage 'nfs'", End: noon.Add(-time.Minute)})
		})
		result := agent.Call(t, "get_vm", args{"vmid": 100})
		wantText(t, result, "last_error", "No space left on device")
		result.WantNotes(t, "failed as a whole at 2026-03-04T11:59:00Z", "could not activate storage")
	})

	t.Run("storage that one node lacks does not hide that it is full on another", func(t *testing.T) {
		agent := agentOn(t, func(c *pve.Cluster) { c.Storage[1].InactiveOn = []string{"pve1"} })
		wantText(t, agent.Call(t, "get_cluster_status", args{}), "problems.*.message", "elsewhere it has as little as")
	})

	t.Run("a node that reports nothing is a problem", func(t *testing.T) {
		result := agentOn(t, func(c *pve.Cluster) { c.Nodes[1].Silent = true }).Call(t, "get_cluster_status", args{})
		want(t, result, paths{"problems.1.name": `"pve2"`, "problems.1.problem": `"lost"`})
		wantText(t, result, "problems.1.message", "pvestatd")
	})

	t.Run("a full root disk of a node or a container is a problem", func(t *testing.T) {
		agent := agentOn(t, func(c *pve.Cluster) { c.Nodes[1].RootUsed, c.Guest(200).RootUsed = 10*pve.GiB, 31*pve.GiB })
		want(t, agent.Call(t, "get_cluster_status", args{}), paths{
			"problems.*.name": `["pve3", "pve2", "local", "vmbr1", "qemu/103", "dns"]`, "problems.1.problem": `"nearly_full"`,
			"problems.1.message": `"Its root disk has 0% free"`, "problems.5.message": `"Its root disk has 3.1% free"`,
		})
		want(t, agent.Call(t, "get_vm", args{"vmid": 100}), paths{"root_disk_free_percent": "null"})
	})

	t.Run("guests are found by lock, tag and cluster", func(t *testing.T) {
		agent := agentOn(t, func(c *pve.Cluster) { c.Guest(101).Lock, c.Guest(100).Tags = "backup", "prod;shop" })
		want(t, agent.Call(t, "get_vms", args{"state": "locked"}), paths{"vms.*.id": "[101]", "vms.0.lock": `"backup"`})
		want(t, agent.Call(t, "get_vms", args{"label": "shop", "cluster": "lab"}), paths{"vms.*.labels": `[["prod", "shop"]]`})
	})

	t.Run("who stopped a guest is told only if nothing has started it since", func(t *testing.T) {
		stop := pve.Task{Node: "pve2", Type: "qmshutdown", GuestID: 102, Status: "OK", End: noon.Add(-2 * time.Hour)}
		asked := agentOn(t, func(c *pve.Cluster) { c.Tasks = append(c.Tasks, stop) })
		want(t, asked.Call(t, "get_vm", args{"vmid": 102}), paths{"stopped_by": `"root@pam"`, "stopped_at": `"2026-03-04T10:00:00Z"`})
		request := pve.Task{Node: "pve2", Type: "hastop", GuestID: 102, Status: "OK", User: "ana@pve", End: stop.End.Add(-time.Minute)}
		underHA := agentOn(t, func(c *pve.Cluster) { c.Tasks = append(c.Tasks, request, stop) })
		want(t, underHA.Call(t, "get_vm", args{"vmid": 102}), paths{"stopped_by": `"ana@pve"`})
		unasked := agentOn(t, func(c *pve.Cluster) {
			c.Tasks = append(c.Tasks, stop, pve.Task{Node: "pve2", Type: "qmstart", GuestID: 102, Status: "OK", End: noon})
		})
		want(t, unasked.Call(t, "get_vm", args{"vmid": 102}), paths{"stopped_by": "null", "stopped_at": "null"})
	})
}
