package infra_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
	"example.com/spanglass/dev/testenv/onedtest"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/token"
)

// realCloud is the cloud of package onedtest, as its reader sees it.
type realCloud struct {
	*testenv.Agent
	env    backends.Env
	server *testenv.Server
	url    string
}

func (c realCloud) as(t *testing.T, session string) *testenv.Agent {
	t.Helper()
	org := c.server.NewOrg(t)
	org.Add(t, "", datasource.OpenNebula, datasource.Settings{URL: &c.url, Secret: &session})
	return org.Agent(t, token.Spec{})
}

func (c realCloud) vm(t *testing.T, name string) testenv.Result {
	t.Helper()
	return c.Call(t, "get_vm", args{"vmid": name})
}

// wantDuring checks that the times at some paths are those of a thing that was done to the cloud.
func (c realCloud) wantDuring(t *testing.T, mark string, result testenv.Result, timePaths ...string) {
	t.Helper()
	for _, path := range timePaths {
		got, _ := time.Parse(time.RFC3339, fmt.Sprint(at(testenv.Data[any](t, result), path)))
		c.wantTime(t, mark, path, got)
	}
}

func (c realCloud) wantTime(t *testing.T, mark, what string, got time.Time) {
	t.Helper()
	if from, to := c.env.Marks["before "+mark], c.env.Marks["after "+mark]; got.IsZero() || got.Before(from) || got.After(to) {
		t.Errorf("%s is %v; the %s was from %v to %v", what, got, mark, from, to)
	}
}

func wantText(t *testing.T, result testenv.Result, path, phrase string) {
	t.Helper()
	if got := fmt.Sprint(at(testenv.Data[any](t, result), path)); !strings.Contains(got, phrase) {
		t.Errorf("%s is %q, without %q", path, got, phrase)
	}
}

// Its parts take turns, since a command changes the state of its VM for a moment.
func TestARealOpenNebula(t *testing.T) {
	t.Parallel()
	c := realCloud{env: oned.Get(t), url: oned.URL(t)}
	c.server = testenv.Start(t, testenv.At(c.env.Now))
	for _, part := range []struct {
		name string
		run  func(realCloud, *testing.T)
	}{
		{"no tool shows a secret of a record", realCloud.secrets},
		{"nodes tell allocated from measured, and down ones invent nothing", realCloud.nodes},
		{"the status adds up the nodes that are up, and lists every problem", realCloud.status},
		{"networks count leases, and warn of hidden reservations", realCloud.networks},
		{"a tenant is told what it cannot see", realCloud.tenant},
		{"a tenant that sees no hosts still finds its guests on one", realCloud.withoutHosts},
		{"a guest is found by id, name or address", realCloud.guestLookup},
		{"a node is found as people write it", realCloud.nodeLookup},
		{"storage has its sizes, or says that it has none", realCloud.storage},
		{"VMs with a problem come first and say why", realCloud.list},
		{"filters and orders select the right guests", realCloud.filters},
		{"an empty list of guests says why", realCloud.emptyLists},
		{"a container is a guest of an LXC host", realCloud.container},
		{"one guest shows its disks, addresses, snapshots, backups and lock", realCloud.detail},
		{"a guest that stopped says when, and who asked", realCloud.stops},
		{"history has migrations, and not commands", realCloud.history},
		{"only migrations that succeeded are moves", realCloud.moves},
		{"a pending guest says what is short", realCloud.pending},
		{"commands get the right advice", realCloud.commands},
	} {
		t.Run(part.name, func(t *testing.T) {
			c.Agent = c.as(t, onedtest.Reader)
			part.run(c, t)
		})
	}
}

func (c realCloud) secrets(t *testing.T) {
	admin := c.as(t, onedtest.Admin)
	results := []testenv.Result{admin.Call(t, "get_vms", args{"owner": "bob"}), admin.Call(t, "get_vm", args{"vmid": "report"})}
	for _, declared := range readTools() {
		results = append(results, admin.Call(t, declared.Name, declared.ExampleArguments))
	}
	for _, result := range results {
		if text := result.WantOK(t).Text; strings.Contains(text, onedtest.Secret) || strings.Contains(text, "masked") {
			t.Errorf("a secret was decoded: %s", text)
		}
	}
}

func (c realCloud) nodes(t *testing.T) {
	result := c.Call(t, "get_nodes", args{})
	want(t, result, paths{
		"nodes.*.name":           `["kvm-2", "kvm-3", "kvm-4", "kvm-1", "lxc-1"]`,
		"nodes.*.state":          `["error", "offline", "disabled", "monitored", "monitored"]`,
		"nodes.*.problem":        `["down", "down", "down", "zombies", null]`,
		"nodes.*.cores":          `[16, null, 16, 16, 4]`,
		"nodes.*.cpu_used_cores": `[null, null, null, 2.5, 2.5]`,
		// Its guests reserve 4 + 10 × 0.5 cores and 16 + 4 + 9 × 1 GiB, those that are powered off included.
		"nodes.3": `{"id": 0, "name": "kvm-1", "platform": "opennebula", "state": "monitored", "cluster": "default",
			"problem": "zombies", "message": "It runs guests that the platform has elsewhere, or as ended: [7]",
			"zombies": [7], "wild": ["legacy-dns"], "hypervisor": "kvm", "guest_count": 11,
			"cores": 16, "cpu_allocatable_cores": 24, "cpu_allocated_cores": 9, "cpu_used_cores": 2.5, "cpu_used_percent": 15.6,
			"memory_mb": 32768, "memory_allocatable_mb": 30720, "memory_allocated_mb": 29696, "memory_used_mb": 4096,
			"memory_used_percent": 12.5}`,
	})
	result.WantNotes(t, `(3 of 5): "kvm-2", "kvm-3", "kvm-4"`)
	wantText(t, result, "nodes.0.message", "No route to host")
	wantText(t, result, "nodes.2.message", "No route to host")
	c.wantDuring(t, "measurement", result, "nodes.0.last_measured", "nodes.1.last_measured", "nodes.2.last_measured")
	offline := c.Call(t, "get_node_status", args{"node": "kvm-3"})
	want(t, offline, paths{"monitoring.samples": "1"})
	c.wantDuring(t, "measurement", offline, "last_measured")
}

func (c realCloud) status(t *testing.T) {
	result := c.as(t, onedtest.Admin).Call(t, "get_cluster_status", args{})
	want(t, result, paths{
		"platforms": `[{"platform": "opennebula", "version": "7.4.0", "quorum": "standalone", "role": "solo"}]`,
		"totals": `{"nodes": 5, "nodes_by_state": {"disabled": 1, "error": 1, "monitored": 2, "offline": 1},
			"cores": 20, "cpu_allocatable_cores": 28, "cpu_allocated_cores": 9.5, "cpu_used_cores": 5,
			"memory_mb": 40960, "memory_allocatable_mb": 38912, "memory_allocated_mb": 30720, "memory_used_mb": 8192,
			"vms": 19, "containers": 1, "guests_by_state": {"boot_failure": 1, "hold": 1, "pending": 3, "poweroff": 4,
				"running": 7, "suspended": 1, "undeployed": 1, "unknown": 2}}`,
		"clusters.*.name": `["default", "edge"]`, "clusters.*.cores": "[16, 4]",
		"problems.*.name": `["kvm-2", "kvm-3", "kvm-4", "kvm-1", "public", "lab", "scratch", "bob",
			"stuck", "queue", "drained", "cache", "big", "picky", "capped", "paused", "batch"]`,
		"problems.*.problem": `["down", "down", "down", "zombies", "no_free_leases", "failed", "failed", "quota_reached",
			"failed", "node_down", "node_down", "failed", "cannot_be_placed", "cannot_be_placed", "cannot_be_placed",
			"found_down", "found_down"]`,
		"problems.6.type": `"image"`, "problems.7.message": `"vms: 2 of 2"`,
		"quotas.*.name":     `["bob", "bob", "users", "bob", "bob"]`,
		"quotas.*.resource": `["vms", "network_leases", "vms", "cpu_cores", "memory_mb"]`,
		"quotas.*.used":     "[2, 2, 20, 1, 0]", "quotas.*.limit": "[2, 10, 100, 8, 512]", "quotas.1.of_id": "0",
	})
	result.WantNotes(t, "leave out the nodes that are down")
	wantText(t, result, "problems.6.message", "not available")
	c.wantDuring(t, "crash", result, "problems.16.stopped_at")
	c.Call(t, "get_cluster_status", args{}).WantNotes(t, "ADMIN on the zone")
}

func (c realCloud) networks(t *testing.T) {
	result := c.Call(t, "get_networks", args{})
	want(t, result, paths{
		"networks.*.name": `["public", "lab", "private"]`, "networks.*.problem": `["no_free_leases", "failed", null]`,
		"networks.*.leases_free": "[0, 0, 230]",
		"networks.2": `{"id": 0, "name": "private", "platform": "opennebula", "state": "ready", "driver": "dummy", "bridge": "br0",
			"vlan": "210", "leases_total": 250, "leases_used": 20, "leases_free": 230,
			"ranges": [{"first": "10.0.0.10", "size": 200}, {"first": "fd00::10", "size": 50}]}`,
	})
	wantText(t, result, "networks.1.message", "vnet_create")
	result.WantNotes(t, "Reservations left out: at least 1")
	all := c.as(t, onedtest.Admin).Call(t, "get_networks", args{})
	want(t, all, paths{"networks.*.name": `["public", "lab", "private", "kept"]`})
	if len(all.Warnings) > 0 {
		t.Errorf("all were visible, but: %v", all.Warnings)
	}
}

func (c realCloud) tenant(t *testing.T) {
	bob := c.as(t, onedtest.Bob)
	result := bob.Call(t, "get_vms", args{"owner": "bob"})
	want(t, result, paths{"vms.*.name": `["capped", "report"]`, "quotas.0.limit": "2"})
	bob.Call(t, "get_vm", args{"vmid": 1}).WantError(t, fault.Forbidden, "USE VM [1]")
	// Only an admin may read the admin's name.
	want(t, c.as(t, onedtest.Ana).Call(t, "get_vm", args{"vmid": "parked"}), paths{"stopped_by": `"user 0"`})
	c.as(t, "bob:wrong").Call(t, "get_vms", args{}).WantError(t, fault.Upstream, "refused the datasource's credentials")
}
