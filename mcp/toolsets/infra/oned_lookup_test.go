package infra_test

import (
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/onedtest"
	"example.com/spanglass/internal/fault"
)

func (c realCloud) guestLookup(t *testing.T) {
	call := func(vmid any) testenv.Result { return c.Call(t, "get_vm", args{"vmid": vmid}) }
	for name, spellings := range map[string][]any{
		`"web-1"`: {0, "0", "203.0.113.11", "02-00-CB-00-71-0B"},
		// The guest idle claims this address too.
		`"db-1"`: {1, " #1 ", "one-1", "DB-1", "db-1.prod.example.test:9100", "10.0.0.11", "10.0.0.11:5432", "10.0.0.11/24", "::ffff:10.0.0.11"},
		`"idle"`: {"192.168.7.7"},
		`"old"`:  {7},
	} {
		for _, spelling := range spellings {
			want(t, call(spelling), paths{"name": name})
		}
	}
	call("192.168.7.7").WantNotes(t, "the guest itself reported it")
	call(7).WantNotes(t, "terminated")
	call("wbe-1").WantError(t, fault.NotFound, `Did you mean "web-1"`)
	for _, absent := range []any{404, -1, 1 << 32, "10.0.0.1", "172.17.0.1", "fe80::1", "one-404", "old", 1.5} {
		call(absent).WantError(t, fault.NotFound)
	}
}

func (c realCloud) nodeLookup(t *testing.T) {
	for _, spelling := range []any{0, "0", " KVM-1 ", "kvm-1:9100"} {
		want(t, c.Call(t, "get_node_status", args{"node": spelling}), paths{"name": `"kvm-1"`})
	}
	c.Call(t, "get_node_status", args{"node": "kvm-1.example.test"}).WantNotes(t, `This is "kvm-1"`)
	c.Call(t, "get_node_status", args{"node": "10"}).WantError(t, fault.NotFound, "get_nodes")
	c.Call(t, "get_vms", args{"node": "kmv-1"}).WantError(t, fault.NotFound, `Did you mean "kvm-1"`)
}

// The sizes are those that the dummy drivers report.
func (c realCloud) storage(t *testing.T) {
	result := c.Call(t, "get_storage", args{})
	want(t, result, paths{
		"storage.*.name": `["system", "images", "backups", "nfs"]`, "storage.*.type": `["system", "image", "backup", "image"]`,
		"storage.*.total_mb": "[4796800, 20480, 20480, null]", "storage.*.free_percent": "[69.5, 100, 100, null]",
	})
	result.WantNotes(t, `size is unknown: "nfs"`)
	c.Call(t, "get_storage", args{"name": "imgaes"}).WantNotes(t, `Did you mean "images"`)
}

func (c realCloud) withoutHosts(t *testing.T) {
	ana := c.as(t, onedtest.Ana)
	ana.Call(t, "get_nodes", args{}).WantNotes(t, "need not mean there are none")
	want(t, ana.Call(t, "get_vms", args{"node": "kvm-2"}), paths{"vms.*.name": `["queue"]`, "vms.0.problem": `"lost"`})
}
