package infra_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	one "example.com/spanglass/dev/testenv/opennebulatest"
	pve "example.com/spanglass/dev/testenv/proxmoxtest"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/token"
)

func startCluster(t *testing.T, edits ...func(*pve.Cluster)) *pve.Server {
	t.Helper()
	cluster := pve.Example(noon)
	for _, edit := range edits {
		edit(&cluster)
	}
	return pve.Start(t, cluster)
}

func lacking(privileges ...string) func(*pve.Cluster) {
	return func(cluster *pve.Cluster) { cluster.Lacks = privileges }
}

func TestProxmox(t *testing.T) {
	server := start(t)
	agentOn := func(t *testing.T, edits ...func(*pve.Cluster)) *testenv.Agent {
		return server.Agent(t, testenv.Sources{datasource.Proxmox: startCluster(t, edits...).URL + "/api2/json/"})
	}
	agent := agentOn(t)

	t.Run("with one of three nodes offline, the rest are given with a warning", func(t *testing.T) {
		nodes := agent.Call(t, "get_nodes", args{})
		want(t, nodes, paths{"total": "3", "nodes.*.name": `["pve3", "pve1", "pve2"]`, "nodes.0.problem": `"down"`, "nodes.0.cores": "null",
			"nodes.1": `{"name": "pve1", "platform": "proxmox", "state": "online", "cluster": "lab", "guest_count": 3, "cores": 8,
				"cpu_allocated_cores": 6, "cpu_used_cores": 6, "cpu_used_percent": 75,
				"memory_mb": 32768, "memory_allocated_mb": 20480, "memory_used_mb": 24576, "memory_used_percent": 75,
				"root_disk_free_percent": 80}`})
		nodes.WantNotes(t, "(1 of 3)", "pve3")
		networks := agent.Call(t, "get_networks", args{})
		want(t, networks, paths{"networks.*.name": `["vmbr1", "vmbr0"]`, "networks.*.problem": `["failed", null]`,
			"networks.1.nodes": `["pve1", "pve2"]`, "networks.1.leases_total": "null"})
		networks.WantNotes(t, "pve3", "offline")
		lost := agent.Call(t, "get_vm", args{"vmid": 103})
		want(t, lost, paths{"problem": `"node_down"`, "node": `"pve3"`, "cpu_used_cores": "null"})
		lost.WantNotes(t, "disks and NICs could not be read")
	})

	t.Run("an offline node is not blamed for the failure of the others", func(t *testing.T) {
		cluster := startCluster(t)
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/network") {
				http.Error(w, `{"data":null,"message":"cannot parse the interfaces"}`, http.StatusInternalServerError)
				return
			}
			cluster.ServeHTTP(w, r)
		}))
		defer front.Close()
		server.Agent(t, testenv.Sources{datasource.Proxmox: front.URL}).Call(t, "get_networks", args{}).
			WantError(t, fault.Upstream, "cannot parse the interfaces")
	})

	t.Run("an instance without a platform points to one that has either", func(t *testing.T) {
		org := server.NewOrg(t)
		org.Agent(t, token.Spec{}).Call(t, "get_nodes", args{}).WantError(t, fault.NotFound, "no opennebula or proxmox datasource")
		org = server.NewOrg(t)
		_, err := server.Sources.CreateInstance(t.Context(), org.Operator, "lab")
		if err != nil {
			t.Fatal(err)
		}
		org.Add(t, "lab", datasource.Proxmox, datasource.Settings{URL: new(startCluster(t).URL), Secret: new(pve.Token)})
		org.Agent(t, token.Spec{}).Call(t, "get_nodes", args{"instance": "default"}).WantError(t, fault.NotFound, `"lab"`)
	})

	t.Run("guests are listed with their use and addresses", func(t *testing.T) {
		want(t, agent.Call(t, "get_vms", args{"sort_by": "cpu"}), paths{
			"vms.*.id": "[101, 100, 102, 103, 900]", "vms.*.cpu_used_cores": "[3.8, 0.5, null, null, null]",
			"by_state": `{"running": 2, "stopped": 1, "unknown": 1, "template": 1}`, "vms.0.memory_used_mb": "15360",
			"vms.0.addresses": `["10.1.0.57"]`, "vms.2.addresses": `["10.1.0.102"]`,
		})
		want(t, agent.Call(t, "get_vms", args{"sort_by": "id", "offset": 1, "limit": 1}), paths{"vms.*.addresses": `[["10.1.0.57"]]`})
		want(t, agent.Call(t, "get_containers", args{"node": "pve2"}), paths{"containers.*.addresses": `[["10.1.0.53"]]`})
	})

	t.Run("a guest has its disks, history and monitoring", func(t *testing.T) {
		want(t, agent.Call(t, "get_vm", args{"vmid": "shop-1"}), paths{
			"disks.*.target": `["scsi0", "scsi2", "scsi10"]`, "disks.*.size_mb": "[32768, 512, 1048576]",
			"disks.*.storage": `["ceph", "local", null]`, "created": `"2026-03-01T12:00:00Z"`,
			"nics": `[{"network": "vmbr0", "mac": "bc:24:11:00:00:64", "addresses": ["10.1.0.100"], "alias": false}]`,
			"history": `[{"node": "pve1", "start": "2026-03-04T11:40:00Z"},
				{"node": "pve2", "start": "2026-03-04T07:00:00Z", "end": "2026-03-04T11:40:00Z", "ended_by": "migrate"},
				{"node": "pve1", "end": "2026-03-04T07:00:00Z", "ended_by": "migrate"}]`,
			"monitoring.cpu_used_cores": `{"avg": 0.5, "max": 0.5}`, "monitoring.disk_write_bytes_per_second": `{"avg": 4000, "max": 4000}`,
		})
		want(t, agent.Call(t, "get_vm", args{"vmid": "backup"}), paths{
			"last_error": `"2026-03-04T11:00:00Z qmstart: start failed: QEMU exited with code 1"`, "monitoring": "null",
		})
		week := agent.Call(t, "get_vm", args{"vmid": 100, "start": "-3d"})
		want(t, week, paths{"monitoring.net_in_bytes_per_second": `{"avg": 1000, "max": 1000}`})
		week.WantNotes(t, "mean of 30m")
	})

	t.Run("a guest is found by any of its addresses, but not by Docker's", func(t *testing.T) {
		for wanted, id := range map[string]string{"10.1.0.100:9100": "100", "10.1.0.57": "101", pve.MAC(200): "200", "qemu/102": "102"} {
			want(t, agent.Call(t, "get_vm", args{"vmid": wanted}), paths{"id": id})
		}
		agent.Call(t, "get_vm", args{"vmid": "172.17.0.1"}).WantError(t, fault.NotFound, "1 of 6 guests")
	})

	t.Run("a node ranks its guests, and has its own figures for local storage", func(t *testing.T) {
		want(t, agent.Call(t, "get_node_status", args{"node": "pve1"}), paths{
			"cpu_used_cores": "6", "guests.*.id": "[101, 100, 900]", "guests.0.cpu_max_cores": "3.8", "guests.0.cpu_avg_cores": "0.95",
			"storage.*.name": `["ceph", "local"]`, "storage.*.free_percent": "[60, 70]",
		})
		want(t, agent.Call(t, "get_storage", args{}), paths{
			"storage.*.problem": `["nearly_full", null]`, "storage.0.nodes.*.node": `["pve2", "pve1"]`, "storage.1.total_mb": "1024000",
		})
	})

	t.Run("the cluster's status has its quorum and problems", func(t *testing.T) {
		want(t, agent.Call(t, "get_cluster_status", args{}), paths{
			"platforms": `[{"platform": "proxmox", "version": "9.0.10", "quorum": "quorate"}]`, "totals.cores": "24",
			"problems.*.name": `["pve3", "local", "vmbr1", "qemu/103"]`,
		})
		split := agentOn(t, func(cluster *pve.Cluster) { cluster.NoQuorum = true }).Call(t, "get_cluster_status", args{})
		want(t, split, paths{"platforms.0.quorum": `"no_quorum"`})
		split.WantNotes(t, "has no quorum")
	})

	t.Run("a token without audit rights is not told that the cluster is empty", func(t *testing.T) {
		blind := agentOn(t, lacking("VM.Audit", "Sys.Audit", "Datastore.Audit", "SDN.Audit"))
		for name, privilege := range map[string]string{
			"get_vms": "VM.Audit", "get_containers": "VM.Audit", "get_nodes": "Sys.Audit", "get_storage": "Datastore.Audit",
			"get_networks": "SDN.Audit", "get_cluster_status": "VM.Audit",
		} {
			blind.Call(t, name, args{}).WantOK(t).WantNotes(t, "lacks "+privilege)
		}
		want(t, blind.Call(t, "get_nodes", args{}), paths{"total": "3", "nodes.*.cpu_allocated_cores": "[null, null, null]"})
	})

	t.Run("no password of a guest's configuration leaves the connector", func(t *testing.T) {
		for _, id := range []int{100, 200} {
			for name, arguments := range map[string]args{"get_vm": {"vmid": id}, "get_vms": {}, "get_containers": {}, "get_networks": {}} {
				if text := agent.Call(t, name, arguments).WantOK(t).Text; strings.Contains(text, pve.Secret) || strings.Contains(text, "masked") {
					t.Errorf("%s decoded a secret: %s", name, text)
				}
			}
		}
	})

	// The fake fails the test on any other route.
	t.Run("a name that looks like a path changes no route", func(t *testing.T) {
		for _, name := range []string{"../../admin", "a/b?c"} {
			agent.Call(t, "get_node_status", args{"node": name}).WantError(t, fault.NotFound)
			agent.Call(t, "get_vm", args{"vmid": name}).WantError(t, fault.NotFound)
			odd := agentOn(t, func(cluster *pve.Cluster) {
				cluster.Nodes[1].Name, cluster.Guest(102).Node, cluster.Guest(200).Node = name, name, name
			})
			odd.Call(t, "get_node_status", args{"node": name}).WantOK(t).WantNotes(t, "no node can have")
			odd.Call(t, "get_vm", args{"vmid": "dns"}).WantOK(t).WantNotes(t, "no node can have")
		}
	})

	t.Run("an echoed token is in no result, log or audit row", func(t *testing.T) {
		_, key, _ := strings.Cut(pve.Token, "=")
		echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "cannot use the key "+key, http.StatusBadRequest)
		}))
		t.Cleanup(echo.Close)
		echoed := server.Agent(t, testenv.Sources{datasource.Proxmox: echo.URL})
		result := echoed.Call(t, "get_vms", args{})
		result.WantError(t, fault.Upstream, "cannot use the key")
		if all := fmt.Sprintf("%s %s %+v", result.Text, server.Log(), echoed.Org.Audit(t)); strings.Contains(all, key) {
			t.Error(all)
		}
	})
}

func TestAnInstanceWithBothPlatforms(t *testing.T) {
	org := start(t).NewOrg(t)
	cloud := one.Start(t, one.Example(noon))
	cluster := startCluster(t, func(cluster *pve.Cluster) { cluster.Guest(102).ID = 11 })
	org.Add(t, "", datasource.OpenNebula, datasource.Settings{URL: &cloud.URL, Secret: new(one.Session)})
	org.Add(t, "", datasource.Proxmox, datasource.Settings{URL: &cluster.URL, Secret: new(pve.Token)})
	agent := org.Agent(t, token.Spec{})

	t.Run("lists hold both, in one order", func(t *testing.T) {
		want(t, agent.Call(t, "get_vms", args{"sort_by": "cpu", "limit": 3}), paths{
			"total": "13", "vms.*.name": `["db-1", "pg-1", "web-1"]`, "vms.*.platform": `["opennebula", "proxmox", "opennebula"]`,
		})
		want(t, agent.Call(t, "get_nodes", args{"platform": "proxmox"}), paths{"total": "3"})
		want(t, agent.Call(t, "get_cluster_status", args{}), paths{"totals.nodes": "7", "totals.containers": "2"})
		want(t, agent.Call(t, "get_vms", args{"state": "poweroff"}), paths{"vms.*.name": `["batch"]`})
		want(t, agent.Call(t, "did_you_mean", args{"query": "shp-1", "type": "vm"}), paths{"matches.0.name": `"shop-1"`})
	})

	t.Run("only an id that both have needs the platform", func(t *testing.T) {
		agent.Call(t, "get_vm", args{"vmid": 11}).WantError(t, fault.InvalidArgument, "ambiguous", "platform")
		want(t, agent.Call(t, "get_vm", args{"vmid": 11, "platform": "proxmox"}), paths{"name": `"backup"`})
		want(t, agent.Call(t, "get_vm", args{"vmid": 100}), paths{"platform": `"proxmox"`})
		want(t, agent.Call(t, "get_node_status", args{"node": "kvm-1"}), paths{"platform": `"opennebula"`})
		want(t, agent.Call(t, "get_vms", args{"node": "pve1"}), paths{"total": "3"})
		agent.Call(t, "get_vm", args{"vmid": "shpo-1"}).WantError(t, fault.NotFound, `"shop-1"`)
	})

	t.Run("one that fails leaves the other, with a warning", func(t *testing.T) {
		cloud.Change(refusing(one.Broke, "one.vmpool.info"))
		result := agent.Call(t, "get_vms", args{})
		want(t, result, paths{"total": "5"})
		result.WantNotes(t, "OpenNebula is left out")
		agent.Call(t, "get_vm", args{"vmid": "web-1"}).WantError(t, fault.Upstream, "Internal error")
	})
}

func TestAddingProxmox(t *testing.T) {
	server := start(t)
	id, key, _ := strings.Cut(pve.Token, "=")
	add := func(t *testing.T, address, secret string) testenv.Response {
		return server.NewOrg(t).Script(t).Send(t, "POST", "/datasources", args{"kind": "proxmox", "url": address, "secret": secret})
	}
	address := startCluster(t).URL

	t.Run("the token is taken as people paste it", func(t *testing.T) {
		for _, pasted := range []string{pve.Token + "\n", "PVEAPIToken=" + pve.Token, "'Authorization: PVEAPIToken=" + pve.Token + "'", id + "\n" + key} {
			if reply := add(t, address+"/#v1:0:18:4", pasted); reply.Status != 201 || !strings.Contains(string(reply.Body), "nodes: 3, guests: 6") {
				t.Errorf("%q: HTTP %d %s", pasted, reply.Status, reply.Body)
			}
		}
	})

	t.Run("the console takes its id and secret apart, and keeps them in an edit", func(t *testing.T) {
		org := server.NewOrg(t)
		admin, pages := org.Member(t, person.RoleAdmin), "/o/"+org.Slug+"/datasources"
		added := admin.Post(t, pages+"/new?kind=proxmox", url.Values{"url": {address}, "token_id": {id}, "token": {key}})
		edited := admin.Post(t, pages+"/edit?kind=proxmox", url.Values{"url": {address}, "token_id": {""}, "token": {""}})
		if added.Status != http.StatusSeeOther || edited.Status != http.StatusSeeOther {
			t.Errorf("HTTP %d and %d: %s", added.Status, edited.Status, added.Body)
		}
		want(t, org.Agent(t, token.Spec{}).Call(t, "get_nodes", args{}), paths{"total": "3"})
	})

	t.Run("the check names the cause", func(t *testing.T) {
		selfSigned := httptest.NewTLSServer(http.NotFoundHandler())
		t.Cleanup(selfSigned.Close)
		other := httptest.NewServer(http.NotFoundHandler())
		t.Cleanup(other.Close)
		for _, c := range []struct{ address, secret, want string }{
			{address, key, "user@realm!name=secret"},
			{address, "root@pam:hunter2", "user@realm!name=secret"},
			{startCluster(t, func(c *pve.Cluster) { c.Terse = true }).URL, id + "=wrong", "API token: Authentication failed"},
			{startCluster(t, lacking("VM.Audit", "Sys.Audit", "Datastore.Audit", "SDN.Audit")).URL, pve.Token, "privilege separation"},
			{startCluster(t, lacking("VM.Audit")).URL, pve.Token, "guests: 0; the token lacks VM.Audit on /vms"},
			{selfSigned.URL, pve.Token, "pve-root-ca.pem"},
			{other.URL, pve.Token, "HOST:8006"},
		} {
			if reply := add(t, c.address, c.secret); !strings.Contains(string(reply.Body), c.want) {
				t.Errorf("want %q, got HTTP %d %s", c.want, reply.Status, reply.Body)
			}
		}
	})
}
