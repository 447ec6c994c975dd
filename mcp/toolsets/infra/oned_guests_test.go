package infra_test

import (
	"fmt"
	"testing"

	"example.com/spanglass/internal/fault"
)

func (c realCloud) list(t *testing.T) {
	result := c.Call(t, "get_vms", args{"limit": 11})
	want(t, result, paths{
		"total":      "19",
		"vms.*.name": `["stuck", "queue", "drained", "cache", "big", "picky", "capped", "paused", "batch", "web-1", "db-1"]`,
		"vms.*.state": `["poweroff", "unknown", "unknown", "boot_failure", "pending", "pending", "pending", "suspended",
			"poweroff", "running", "running"]`,
		"vms.*.problem": `["failed", "node_down", "node_down", "failed", "cannot_be_placed", "cannot_be_placed",
			"cannot_be_placed", "found_down", "found_down", null, null]`,
		"vms.*.node": `["kvm-1", "kvm-2", "kvm-4", "kvm-1", null, null, null, "kvm-1", "kvm-1", "kvm-1", "kvm-1"]`,
		// batch has a recent sample, although it is off.
		"vms.*.cpu_used_cores": `[null, null, null, null, null, null, null, null, null, 1.5, 3.9]`,
		"vms.9": `{"id": 0, "name": "web-1", "platform": "opennebula", "state": "running", "node": "kvm-1", "cores": 2,
			"cpu_used_cores": 1.5, "memory_mb": 4096, "memory_used_mb": 3072, "addresses": ["10.0.0.10", "203.0.113.11"],
			"owner": "ana", "labels": ["prod", "shop/front"]}`,
	})
	result.WantNotes(t, `"kvm-2"`, "get_containers")
	wantText(t, result, "vms.3.message", "DEPLOY")
	wantText(t, result, "vms.4.message", "MEMORY")
	wantText(t, result, "vms.5.message", "SCHED_REQUIREMENTS")
	wantText(t, result, "vms.6.message", "MEMORY quota")
	c.wantDuring(t, "pause", result, "vms.7.stopped_at")
	c.wantDuring(t, "crash", result, "vms.8.stopped_at")
	// An undeployed guest has a history, but no node. An idle one is measured at 0.
	want(t, c.Call(t, "get_vms", args{"name": "shelved"}), paths{"vms.*.node": "[null]"})
	want(t, c.Call(t, "get_vms", args{"name": "idle"}), paths{"vms.*.cpu_used_cores": "[0]"})
}

func (c realCloud) filters(t *testing.T) {
	for _, test := range []struct {
		arguments args
		names     string
	}{
		{args{"state": "RUNNING"}, `["web-1", "db-1", "revived", "busy", "killed", "idle"]`},
		{args{"state": "failed"}, `["stuck", "queue", "drained", "cache"]`},
		{args{"state": "Boot Failure"}, `["cache"]`},
		{args{"state": "problem", "node": "kvm-1"}, `["stuck", "cache", "paused", "batch"]`},
		{args{"state": "cannot_be_placed"}, `["big", "picky", "capped"]`},
		{args{"state": "found_down"}, `["paused", "batch"]`},
		{args{"state": "off"}, `["paused", "batch", "parked", "shelved", "report"]`},
		{args{"state": "locked"}, `["db-1"]`},
		{args{"name": "PA"}, `["paused", "parked"]`},
		{args{"node": "kvm-2"}, `["queue"]`},
		{args{"node": 0, "state": "running", "name": "-1"}, `["web-1", "db-1"]`},
		{args{"owner": "Bob"}, `["capped", "report"]`},
		{args{"owner": "users", "name": "re"}, `["revived", "report"]`},
		{args{"label": "PROD"}, `["web-1", "db-1"]`},
		{args{"label": "shop"}, `["web-1"]`},
		{args{"cluster": "default", "owner": "bob"}, `["report"]`},
		{args{"sort_by": "cpu", "limit": 4}, `["db-1", "web-1", "idle", "batch"]`},
		{args{"sort_by": "memory", "limit": 3}, `["db-1", "web-1", "idle"]`},
		{args{"sort_by": "name", "limit": 3}, `["batch", "big", "busy"]`},
		{args{"sort_by": "id", "offset": 17}, `["held", "capped"]`},
	} {
		t.Run(fmt.Sprint(test.arguments), func(t *testing.T) {
			want(t, c.Call(t, "get_vms", test.arguments), paths{"vms.*.name": test.names})
		})
	}
	want(t, c.Call(t, "get_vms", args{"owner": "users"}),
		paths{"quotas": `[{"type": "group", "name": "users", "resource": "vms", "used": 20, "limit": 100}]`})
}

func (c realCloud) emptyLists(t *testing.T) {
	for note, arguments := range map[string]args{
		`Did you mean "report"`: {"name": "reprot"},
		`Did you mean "prod"`:   {"label": "prdo"},
		`Did you mean "users"`:  {"owner": "user"},
		"get_containers lists":  {"cluster": "edge"},
		"by_state":              {"state": "stopped"},
		"No visible guest":      {"node": "kvm-3"},
	} {
		result := c.Call(t, "get_vms", arguments)
		want(t, result, paths{"vms": "[]", "total": "0"})
		result.WantNotes(t, note)
	}
	want(t, c.Call(t, "get_vms", args{"state": "stopped"}), paths{"by_state.poweroff": "4"})
	c.Call(t, "get_vms", args{"state": "runnnig"}).WantError(t, fault.InvalidArgument, `Did you mean "running"`)
	c.Call(t, "get_vms", args{"state": "done"}).WantError(t, fault.InvalidArgument, "by its id")
	c.Call(t, "get_vms", args{"cluster": "egde"}).WantError(t, fault.NotFound, `Did you mean "edge"`)
}

func (c realCloud) container(t *testing.T) {
	want(t, c.Call(t, "get_containers", args{}), paths{"total": "1", "containers": `[{"id": 15, "name": "proxy",
		"platform": "opennebula", "state": "running", "node": "lxc-1", "cpu_used_cores": 0.05, "memory_mb": 1024,
		"memory_used_mb": 256, "addresses": ["10.0.0.25"], "owner": "ana"}]`})
	want(t, c.vm(t, "proxy"), paths{"type": `"container"`})
	c.Call(t, "get_containers", args{"name": "web"}).WantNotes(t, "get_vms lists")
}

func (c realCloud) detail(t *testing.T) {
	want(t, c.vm(t, "203.0.113.11"), paths{
		"name": `"web-1"`, "node": `"kvm-1"`, "cores": "2", "cpu_allocated_cores": "0.5", "cpu_used_cores": "1.5", "group": `"users"`,
		"disks": `[{"id": 0, "target": "vda", "image": "debian", "storage": "images", "size_mb": 1024, "on_storage_mb": 200},
			{"id": 1, "target": "vdb", "storage": "system", "size_mb": 512}]`,
		"nics.*.network": `["private", "public"]`, "nics.*.alias": "[false, true]",
		"backups": `{"count": 0}`, "snapshots": "null", "lock": "null",
	})
	db := c.vm(t, "10.0.0.11")
	want(t, db, paths{"name": `"db-1"`, "lock": `"manage"`, "locked_by": `"ana"`, "backups.count": "1",
		"snapshots.*.name": `["clean", "before-upgrade"]`, "snapshots.*.disk": "[0, null]"})
	c.wantDuring(t, "protection", db, "locked_at", "backups.last", "snapshots.0.time")
	c.wantDuring(t, "snapshot", db, "snapshots.1.time")
	c.wantDuring(t, "creation", db, "created")
	want(t, c.vm(t, "192.168.7.7"), paths{"name": `"idle"`, "reported_addresses": `["192.168.7.7", "10.0.0.11"]`})
	c.vm(t, "172.17.0.1").WantError(t, fault.NotFound)
	want(t, c.vm(t, "drained"), paths{"problem": `"node_down"`})
}

func (c realCloud) stops(t *testing.T) {
	// A disk was attached to batch after its crash.
	crashed := c.vm(t, "batch")
	want(t, crashed, paths{"problem": `"found_down"`, "stopped_by": "null", "history.*.ended_by": `["found_down"]`})
	c.wantDuring(t, "crash", crashed, "stopped_at", "history.0.end")

	revived := c.vm(t, "revived")
	want(t, revived, paths{"problem": "null", "stopped_at": "null", "history.*.ended_by": `[null, "found_down"]`})
	c.wantDuring(t, "crash", revived, "history.1.end")
	c.wantDuring(t, "resume", revived, "history.0.start")

	want(t, c.vm(t, "stuck"), paths{"problem": `"failed"`, "history.*.ended_by": `["failed_resume", "found_down"]`})

	asked := c.vm(t, "report")
	want(t, asked, paths{"problem": "null", "stopped_by": `"bob"`, "history.*.ended_by": `["poweroff"]`})
	c.wantDuring(t, "poweroff", asked, "stopped_at")

	moved := c.vm(t, "parked")
	want(t, moved, paths{"stopped_by": `"oneadmin"`, "stopped_at": "null", "history.*.node": `["kvm-4", "kvm-1"]`,
		"history.*.ended_by": `[null, "poweroff"]`, "history.0.end": "null"})
	want(t, c.vm(t, "7"), paths{"state": `"done"`, "stopped_by": `"ana"`, "history.*.ended_by": `["terminate"]`})
}

func (c realCloud) history(t *testing.T) {
	web := c.vm(t, "web-1")
	want(t, web, paths{"history.*.node": `["kvm-1", "kvm-2"]`, "history.*.ended_by": `[null, "live_migrate"]`,
		"history.*.by": `[null, "oneadmin"]`, "history.0.end": "null"})
	c.wantDuring(t, "migration", web, "history.0.start", "history.1.end")
	want(t, c.vm(t, "db-1"), paths{"history.*.node": `["kvm-1", "kvm-1"]`, "history.*.ended_by": `[null, "failed_migrate"]`})
}

func (c realCloud) pending(t *testing.T) {
	want(t, c.vm(t, "big"), paths{"problem": `"cannot_be_placed"`, "node": "null", "history": "[]",
		"pending": `{"open_nodes": 2, "nodes_with_room": 0,
			"short": [{"resource": "memory_mb", "needed": 524288, "free": 7168, "node": "lxc-1"}]}`})
	want(t, c.vm(t, "picky"), paths{"pending": `{"node_requirements": "GPU = \"yes\"", "open_nodes": 2, "nodes_with_room": 2}`})
	want(t, c.vm(t, "capped"), paths{"pending.short": `[{"resource": "memory_mb", "needed": 1024, "free": 512,
		"quota": {"type": "user", "name": "bob", "resource": "memory_mb", "clusters": ["edge"], "used": 0, "limit": 512}}]`})
	held := c.vm(t, "held")
	want(t, held, paths{"state": `"hold"`, "problem": "null", "pending": "null"})
	wantText(t, held, "scheduler_message", "CPU")
}
