package infra_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	replica "example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/testenv"
	one "example.com/spanglass/dev/testenv/opennebulatest"
	pve "example.com/spanglass/dev/testenv/proxmoxtest"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/toolsets/infra"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/command"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/seen"
	"example.com/spanglass/tenancy/token"
)

const execute = "execute_vm_command"

// site is an organisation with both platforms, in which web-1 is OpenNebula's and shop-1 is Proxmox's.
type site struct {
	*testenv.Agent
	server  *testenv.Server
	admin   *testenv.Visitor
	cloud   *one.Server
	cluster *pve.Server
}

func newSite(t *testing.T, server *testenv.Server, allowed ...string) site {
	t.Helper()
	org := server.NewOrg(t)
	s := site{server: server, admin: org.Member(t, person.RoleAdmin), cloud: one.Start(t, one.Example(noon)), cluster: startCluster(t)}
	org.Add(t, "", datasource.OpenNebula, datasource.Settings{URL: &s.cloud.URL, Secret: new(one.Session)})
	org.Add(t, "", datasource.Proxmox, datasource.Settings{URL: &s.cluster.URL, Secret: new(pve.Token)})
	s.Agent = org.Agent(t, token.Spec{Scopes: []principal.Scope{principal.InfraRead, principal.InfraExec}})
	for _, kind := range datasource.Platforms() {
		if allowed != nil {
			s.allow(t, kind, allowed...)
		}
	}
	return s
}

func (s site) list(t *testing.T, kind datasource.Kind) command.List {
	t.Helper()
	lists, err := s.server.Commands.Lists(t.Context(), s.Org.ID)
	if err != nil {
		t.Fatal(err)
	}
	return lists[slices.IndexFunc(lists, func(list command.List) bool { return list.Source.Kind == kind })]
}

func (s site) save(t *testing.T, by *testenv.Visitor, list command.List, entries ...string) testenv.Page {
	t.Helper()
	return by.Post(t, "/o/"+s.Org.Slug+"/commands", url.Values{
		"datasource": {list.Source.ID.String()}, "seen_version": {list.Version()}, "entries": {strings.Join(entries, "\r\n")},
	})
}

func (s site) allow(t *testing.T, kind datasource.Kind, entries ...string) {
	t.Helper()
	if page := s.save(t, s.admin, s.list(t, kind), entries...); page.Status != http.StatusSeeOther {
		t.Fatalf("HTTP %d: %s", page.Status, page.Body)
	}
}

// approved returns the arguments that apply a plan which an admin has approved.
func (s site) approved(t *testing.T, vm, line string) args {
	t.Helper()
	applying := s.DryRun(t, execute, args{"vmid": vm, "command": line})
	if err := s.server.Plans.Approve(t.Context(), s.admin.Principal(), uuid.MustParse(applying["plan_id"].(string))); err != nil {
		t.Fatal(err)
	}
	return applying
}

func (s site) wantRun(t *testing.T, expected ...string) {
	t.Helper()
	var ran []string
	for _, sent := range s.cloud.Commands() {
		ran = append(ran, fmt.Sprint(sent.VMID, " ", sent.Line))
	}
	for _, sent := range s.cluster.Commands() {
		ran = append(ran, fmt.Sprintf("%d %q", sent.GuestID, sent.Words))
	}
	if diff := cmp.Diff(expected, ran); diff != "" {
		t.Errorf("the commands that ran (-want +got):\n%s", diff)
	}
}

// settled repeats a call while the replica's cache has yet to hear of a changed datasource.
func (s site) settled(t *testing.T, arguments args) (result testenv.Result) {
	t.Helper()
	for range 500 {
		if result = s.Call(t, execute, arguments); !strings.Contains(result.Text, "has just been changed") {
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	return result
}

func TestACommandThatOutlastsTheCallIsStillRunningAndIsNotRunAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, testenv.Start(t, testenv.At(noon), func(c *replica.Config) { c.CallTimeout = 8 * time.Second }), "uptime")
	s.cluster.Change(func(c *pve.Cluster) { c.Guest(100).Result.Endless = true })
	applying := s.approved(t, "shop-1", "uptime")
	for range 2 {
		want(t, s.Call(t, execute, applying), paths{"outcome": `"still_running"`, "exit_code": "null"})
	}
	s.wantRun(t, `100 ["uptime"]`)
}

func TestCommands(t *testing.T) {
	server := start(t)

	t.Run("an allowed one runs on either platform, once it is approved", func(t *testing.T) {
		s := newSite(t, server, "df -h", "systemctl status *")
		tools := infra.Set().Tools
		example := s.Call(t, execute, tools[len(tools)-1].ExampleArguments)
		want(t, example, paths{"status": `"needs_approval"`, "allowed_by": `"df -h"`, "node": `"kvm-1"`, "command": `["df", "-h"]`})
		s.Call(t, execute, s.DryRun(t, execute, args{"vmid": "shop-1", "command": "df -h"})).WantError(t, fault.Forbidden, "/plans/")
		s.wantRun(t)

		s.cloud.Change(func(c *one.Cloud) { vmOf(c, 0).ExitCode, vmOf(c, 0).Stderr = 3, "dead" })
		s.cluster.Change(func(c *pve.Cluster) { c.Guest(100).Result.Stdout = "● active\n" })
		want(t, s.Call(t, execute, s.approved(t, "web-1", " systemctl  status\tnginx.service\n")),
			paths{"outcome": `"exited"`, "exit_code": "3", "stdout": `"ran in web-1\n"`, "stderr": `"dead"`})
		applying := s.approved(t, "10.1.0.100", "df -h")
		for range 2 {
			want(t, s.Call(t, execute, applying), paths{"outcome": `"exited"`, "exit_code": "0", "stdout": `"● active\n"`})
		}
		s.wantRun(t, "0 systemctl status nginx.service", `100 ["df" "-h"]`)
	})

	t.Run("any other never reaches the hypervisor", func(t *testing.T) {
		s := newSite(t, server, "df -h", "systemctl status *")
		for _, line := range []string{
			"reboot", "df", "DF -h", "/bin/df -h", "df -h /", "sudo df -h", "df -h; reboot", "df -h ; reboot", "df -h;",
			"df -h && reboot", "df -h | sh", "df -h\nreboot", "df -h $(reboot)", "df\u00a0-h", `"df" -h`, "systemctl status",
			"systemctl status *", "systemctl status a b", "systemctl status a;reboot", "systemctl status a&&reboot",
			"systemctl status $(reboot)", "systemctl status `reboot`", "systemctl status --host=x", "systemctl status a'b",
			"systemctl status a\nreboot", "systemctl status a\x00b", "systemctl status\n-H",
		} {
			for _, vm := range []string{"web-1", "shop-1"} {
				s.Call(t, execute, args{"vmid": vm, "command": line}).WantError(t, fault.Forbidden, "not on the allow-list", `"df -h"`)
			}
		}
		if calls, requests := s.cloud.Calls(), s.cluster.Requests(); len(calls) > 0 || requests > 0 {
			t.Errorf("OpenNebula got %v, and Proxmox %d requests", calls, requests)
		}
		applying := s.approved(t, "shop-1", "df -h")
		applying["command"] = "df -h; reboot"
		s.Call(t, execute, applying).WantError(t, fault.Conflict)
		s.wantRun(t)
	})

	t.Run("a list starts empty, counts for its own datasource, and is read again at apply", func(t *testing.T) {
		s := newSite(t, server)
		s.Call(t, execute, args{"vmid": "shop-1", "command": "uptime"}).WantError(t, fault.Forbidden, "list is empty", "/commands")
		s.allow(t, datasource.Proxmox, "uptime")
		s.Call(t, execute, args{"vmid": "web-1", "command": "uptime"}).WantError(t, fault.Forbidden, "OpenNebula's list is empty")
		applying := s.approved(t, "shop-1", "uptime")
		s.allow(t, datasource.Proxmox, "df -h")
		s.Call(t, execute, applying).WantError(t, fault.Conflict, "no longer be applied", "not on the allow-list")
		s.wantRun(t)
	})

	t.Run("a target that changed since the dry run is refused", func(t *testing.T) {
		s := newSite(t, server, "uptime")
		for phrase, edit := range map[string]func(*pve.Guest){
			"moved":    func(g *pve.Guest) { g.Node = "pve2" },
			"stopped":  func(g *pve.Guest) { g.Status = "stopped" },
			"replaced": func(g *pve.Guest) { g.Config["smbios1"] = "uuid=" + uuid.NewString() },
			"restored": func(g *pve.Guest) { g.Config["vmgenid"] = uuid.NewString() },
			"renamed":  func(g *pve.Guest) { g.Name = "shop-old" },
			"gone":     func(g *pve.Guest) { g.ID = 999 },
		} {
			applying := s.approved(t, "100", "uptime")
			s.cluster.Change(func(c *pve.Cluster) { edit(c.Guest(100)) })
			s.Call(t, execute, applying).WantError(t, fault.Conflict, phrase)
			s.cluster.Change(func(c *pve.Cluster) { *c = pve.Example(noon) })
		}
		for phrase, edit := range map[string]func(*one.VM){
			"moved":    func(vm *one.VM) { vm.History = append(vm.History, one.Stay{Seq: 2, HostID: 1}) },
			"poweroff": func(vm *one.VM) { vm.State, vm.LCMState = one.Poweroff, 0 },
			"replaced": func(vm *one.VM) { vm.Created = noon },
		} {
			applying := s.approved(t, "web-1", "uptime")
			s.cloud.Change(func(c *one.Cloud) { edit(vmOf(c, 0)) })
			s.Call(t, execute, applying).WantError(t, fault.Conflict, phrase)
			s.cloud.Change(func(c *one.Cloud) { *c = one.Example(noon) })
		}
		s.wantRun(t)
	})

	t.Run("a dry run says why a guest can take none", func(t *testing.T) {
		s := newSite(t, server, "uptime")
		s.cluster.Change(func(c *pve.Cluster) { delete(c.Guest(101).Config, "agent") })
		dry := func(vm, node string) testenv.Result {
			return s.Call(t, execute, args{"vmid": vm, "node": node, "command": "uptime"})
		}
		dry("backup", "").WantError(t, fault.Conflict, "stopped")
		dry("dns", "").WantError(t, fault.Unsupported, "container")
		dry("proxy", "").WantError(t, fault.Unsupported, "container")
		dry("pg-1", "").WantError(t, fault.Unsupported, "no guest agent")
		dry("103", "").WantError(t, fault.Upstream, "offline")
		dry("shop-1", "../../admin").WantError(t, fault.NotFound, "not on node", "pve1")
		dry("shop-1", "pve1").WantOK(t)
		s.Org.Agent(t, token.Spec{}).Call(t, execute, args{"vmid": "shop-1", "command": "uptime"}).WantError(t, fault.Forbidden, "infra:exec")
	})

	t.Run("output is masked and capped, and an end that was not seen is not called a failure", func(t *testing.T) {
		s := newSite(t, server, "uptime")
		run := func(result pve.Result) testenv.Result {
			s.cluster.Change(func(c *pve.Cluster) { c.Guest(100).Result = result })
			return s.Call(t, execute, s.approved(t, "shop-1", "uptime"))
		}
		long := run(pve.Result{Stdout: "first postgres://app:hunter2hunter2@db/x\n" + strings.Repeat("line\n", 100_000) + "last", Stderr: "oops"})
		long.WantNotes(t, "cut in the middle")
		out := testenv.Data[struct {
			Stdout string `json:"stdout"`
		}](t, long).Stdout
		if !strings.HasPrefix(out, "first") || !strings.HasSuffix(out, "last") || strings.Contains(out, "hunter2") {
			t.Errorf("%.100s … %s", out, out[len(out)-50:])
		}
		want(t, run(pve.Result{Signal: 9}), paths{"outcome": `"killed"`, "signal": "9", "exit_code": "null"})
		want(t, run(pve.Result{Lost: true}), paths{"outcome": `"unknown"`, "exit_code": "null"})

		s.cloud.Change(func(c *one.Cloud) { vmOf(c, 0).Overtaken, vmOf(c, 11).AgentDown = true, true })
		want(t, s.Call(t, execute, s.approved(t, "web-1", "uptime")), paths{"outcome": `"unknown"`, "stdout": "null"})
		want(t, s.Call(t, execute, s.approved(t, "db-1", "uptime")), paths{"outcome": `"failed"`, "exit_code": "null"})
		s.cluster.Change(func(c *pve.Cluster) { c.Terse, c.Guest(100).AgentDown = true, true })
		run(pve.Result{}).WantError(t, fault.Upstream, "guest agent is not running")
	})

	t.Run("a reply to the start that cannot be read leaves the outcome unknown", func(t *testing.T) {
		s := newSite(t, server)
		garbling := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				w = httptest.NewRecorder()
			}
			s.cluster.ServeHTTP(w, r)
		}))
		t.Cleanup(garbling.Close)
		path := "/datasources/" + s.list(t, datasource.Proxmox).Source.ID.String()
		testenv.Decode[any](t, s.Org.Script(t).Send(t, "PATCH", path, args{"url": garbling.URL, "secret": pve.Token}), http.StatusOK)
		s.allow(t, datasource.Proxmox, "uptime")
		s.settled(t, args{"vmid": "shop-1", "command": "uptime"}).WantOK(t)
		applying := s.approved(t, "shop-1", "uptime")
		s.Call(t, execute, applying)
		if again := s.Call(t, execute, applying); again.Error == nil || !strings.Contains(again.Text, "unknown") {
			t.Errorf("got %s", again.Text)
		}
		s.wantRun(t, `100 ["uptime"]`)
	})

	t.Run("only an admin's session changes a list, and the change is audited", func(t *testing.T) {
		s := newSite(t, server, "uptime", "df -h")
		list := s.list(t, datasource.Proxmox)
		if page := s.save(t, s.Org.Member(t, person.RoleMember), list, "reboot"); page.Status != http.StatusForbidden {
			t.Errorf("a member got HTTP %d", page.Status)
		}
		for _, kind := range []principal.Kind{principal.Token, principal.Grant, principal.Operator} {
			who := principal.Principal{Org: s.Org.ID, Kind: kind, Scopes: principal.AllScopes()}
			if err := server.Commands.Set(seen.NewContext(t.Context(), list.Version()), who, list.Source.ID, "reboot"); !fault.Is(err, fault.Forbidden) {
				t.Errorf("a %s got %v", kind, err)
			}
		}
		if err := server.Commands.Set(t.Context(), s.admin.Principal(), list.Source.ID, "reboot"); !fault.Is(err, fault.InvalidArgument) {
			t.Errorf("a change that names no version got %v", err)
		}
		for typed, problem := range map[string]string{"* -h": "every program", "cat /var/log/*": "whole word", "ps | head": "without a shell", "echo it's": "letters"} {
			page := s.save(t, s.admin, list, "uptime", typed)
			if !strings.Contains(page.Body, "ine 2") || !strings.Contains(page.Body, problem) || !strings.Contains(page.Body, typed[:3]) {
				t.Errorf("%q: HTTP %d %s", typed, page.Status, page.Body)
			}
		}
		s.allow(t, datasource.Proxmox, "uptime", "", "free   -m", "uptime")
		if entries := s.list(t, datasource.Proxmox).Entries; !slices.Equal(entries, []string{"uptime", "free -m"}) {
			t.Errorf("stored %q", entries)
		}
		entry := s.Org.Audit(t)[0]
		if details := string(entry.Arguments); entry.Action != "commands.set" || entry.ActorName != s.admin.Person.Email ||
			!strings.Contains(details, `"free -m"`) || !strings.Contains(details, `"df -h"`) {
			t.Errorf("audited %+v", entry)
		}
	})

	t.Run("no change of the datasource over REST carries its list along", func(t *testing.T) {
		elsewhere := startCluster(t)
		for _, change := range []args{
			{"url": elsewhere.URL, "secret": pve.Token}, {"headers": args{"X-Route": "prod"}}, {"secret": "root@pam!all=abc", "no_check": true},
		} {
			s := newSite(t, server, "uptime")
			before, script := s.list(t, datasource.Proxmox), s.Org.Script(t)
			path, applying := "/datasources/"+before.Source.ID.String(), s.approved(t, "shop-1", "uptime")
			testenv.Decode[any](t, script.Send(t, "PATCH", path, change), http.StatusOK)
			s.settled(t, applying).WantError(t, fault.Conflict, "datasource has been changed")
			s.settled(t, args{"vmid": "shop-1", "command": "uptime", "platform": "proxmox"}).WantError(t, fault.Forbidden, "suspended")
			if !slices.ContainsFunc(s.Org.Audit(t), func(entry audit.Entry) bool { return entry.Action == "commands.suspend" }) {
				t.Error("the suspension is not in the audit log")
			}
			if page := s.save(t, s.admin, before, "uptime"); page.Status != http.StatusConflict {
				t.Errorf("a page from before the change was saved: HTTP %d", page.Status)
			}
			s.wantRun(t)
		}
		if elsewhere.Commands() != nil {
			t.Errorf("the other cluster ran %v", elsewhere.Commands())
		}
	})

	t.Run("a list outlives a change of nothing, resumes when saved, and goes with its datasource", func(t *testing.T) {
		s := newSite(t, server, "uptime")
		script, path := s.Org.Script(t), "/datasources/"+s.list(t, datasource.Proxmox).Source.ID.String()
		dry := args{"vmid": "shop-1", "command": "uptime"}
		testenv.Decode[any](t, script.Send(t, "PATCH", path, args{"url": s.cluster.URL, "secret": pve.Token, "auth": "bearer"}), http.StatusOK)
		s.settled(t, dry).WantOK(t)
		testenv.Decode[any](t, script.Send(t, "PATCH", path, args{"headers": args{"X-Route": "prod"}}), http.StatusOK)
		s.allow(t, datasource.Proxmox, s.list(t, datasource.Proxmox).Entries...)
		s.settled(t, dry).WantOK(t)
		script.Send(t, "DELETE", path, nil)
		testenv.Decode[any](t, script.Send(t, "POST", "/datasources", args{"kind": "proxmox", "url": s.cluster.URL, "secret": pve.Token}), http.StatusCreated)
		if entries := s.list(t, datasource.Proxmox).Entries; len(entries) > 0 {
			t.Errorf("the new datasource allows %q", entries)
		}
	})
}
