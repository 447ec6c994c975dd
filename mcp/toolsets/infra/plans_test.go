package infra_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"

	"example.com/spanglass/dev/testenv"
	one "example.com/spanglass/dev/testenv/opennebulatest"
	pve "example.com/spanglass/dev/testenv/proxmoxtest"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/plan"
)

// pending makes a plan that awaits approval, and returns its id and its page.
func (s site) pending(t *testing.T, vm, line string) (id uuid.UUID, page string) {
	t.Helper()
	id = uuid.MustParse(testenv.Data[struct {
		PlanID string `json:"plan_id"`
	}](t, s.settled(t, args{"vmid": vm, "command": line})).PlanID)
	return id, "/o/" + s.Org.Slug + "/plans/" + id.String()
}

// wantLeft checks that one plan is stale, and how many the list and the navigation still have.
func (s site) wantLeft(t *testing.T, left int, stale uuid.UUID, reason string) {
	t.Helper()
	admin := s.admin.Principal()
	found, err := s.server.Plans.Get(t.Context(), admin, stale)
	if err != nil || found.Status != plan.Stale || !strings.Contains(found.Reason, reason) {
		t.Errorf("the plan is %s for %q (%v), want stale for %q", found.Status, found.Reason, err, reason)
	}
	listed, _, listErr := s.server.Plans.List(t.Context(), admin, plan.Pending, "", 10)
	count, err := s.server.Plans.Awaiting(t.Context(), admin)
	if listErr != nil || err != nil || len(listed) != left || count != left {
		t.Errorf("%d plans are listed and %d counted (%v, %v), want %d", len(listed), count, listErr, err, left)
	}
}

func wantPage(t *testing.T, page testenv.Page, status int, approvable bool, phrase string) {
	t.Helper()
	if page.Status != status || strings.Contains(page.Body, "/approve") != approvable || !strings.Contains(page.Body, phrase) {
		t.Errorf("want HTTP %d with %q, approvable %v; got HTTP %d: %s", status, phrase, approvable, page.Status, page.Body)
	}
}

func TestAPlanThatCanNoLongerApplyIsNotPending(t *testing.T) {
	server := start(t)

	t.Run("its allow-list or its datasource has changed", func(t *testing.T) {
		s := newSite(t, server, "uptime", "df -h")
		dropped, _ := s.pending(t, "shop-1", "df -h")
		edited, _ := s.pending(t, "shop-1", "uptime")
		removed, _ := s.pending(t, "web-1", "df -h")
		s.allow(t, datasource.Proxmox, "uptime")
		s.wantLeft(t, 2, dropped, "not on the allow-list")
		path := func(kind datasource.Kind) string { return "/datasources/" + s.list(t, kind).Source.ID.String() }
		script := s.Org.Script(t)
		testenv.Decode[any](t, script.Send(t, "PATCH", path(datasource.Proxmox), args{"headers": args{"X-Route": "b"}}), http.StatusOK)
		s.wantLeft(t, 1, edited, "Proxmox datasource has been changed")
		script.Send(t, "DELETE", path(datasource.OpenNebula), nil)
		s.wantLeft(t, 0, removed, "OpenNebula datasource has been removed")
	})

	t.Run("its token is revoked", func(t *testing.T) {
		s := newSite(t, server, "uptime")
		id, _ := s.pending(t, "shop-1", "uptime")
		if err := server.Tokens.Revoke(t.Context(), s.Org.Operator, s.Name); err != nil {
			t.Fatal(err)
		}
		s.wantLeft(t, 0, id, "revoked")
	})

	t.Run("its VM has changed", func(t *testing.T) {
		s := newSite(t, server, "uptime")
		opened, openedPage := s.pending(t, "shop-1", "uptime")
		approved, approvedPage := s.pending(t, "shop-1", "uptime")
		wantPage(t, s.admin.Get(t, approvedPage), http.StatusOK, true, "Needs approval")
		s.cluster.Change(func(c *pve.Cluster) { c.Guest(100).Node = "pve2" })
		wantPage(t, s.admin.Get(t, openedPage), http.StatusOK, false, "has moved to node")
		s.wantLeft(t, 1, opened, "moved")
		wantPage(t, s.admin.Post(t, approvedPage+"/approve", nil), http.StatusConflict, false, "was not approved")
		s.wantLeft(t, 0, approved, "moved")
		s.wantRun(t)
	})

	t.Run("its VM has changed, and nobody opens its page", func(t *testing.T) {
		s := newSite(t, server, "uptime")
		script := s.Org.Script(t)
		kept, _ := s.pending(t, "web-1", "uptime")
		readers := map[string]func(id string) bool{
			"the list": func(id string) bool {
				return strings.Contains(s.admin.Get(t, "/o/"+s.Org.Slug+"/plans").Body, id)
			},
			"REST's list": func(id string) bool {
				listed := testenv.Decode[struct {
					Items []plan.Plan `json:"items"`
				}](t, script.Send(t, "GET", "/plans?only=pending", nil), http.StatusOK)
				return slices.ContainsFunc(listed.Items, func(p plan.Plan) bool { return p.ID.String() == id })
			},
			"REST's plan": func(id string) bool {
				return testenv.Decode[args](t, script.Send(t, "GET", "/plans/"+id, nil), http.StatusOK)["status"] != "stale"
			},
		}
		for name, isPending := range readers {
			id, _ := s.pending(t, "shop-1", "uptime")
			s.cluster.Change(func(c *pve.Cluster) { c.Guest(100).Status = "stopped" })
			if isPending(id.String()) || !isPending(kept.String()) {
				t.Errorf("%s has the plan of a stopped VM as pending, or has lost another", name)
			}
			s.wantLeft(t, 1, id, "stopped")
			s.cluster.Change(func(c *pve.Cluster) { c.Guest(100).Status = "running" })
		}
	})

	t.Run("a VM that is busy or out of touch for a while keeps its plan", func(t *testing.T) {
		const backup = 69
		for name, test := range map[string]struct {
			vm, reason string
			set        func(s site, on bool)
		}{
			"backup": {"web-1", "backup", func(s site, on bool) {
				s.cloud.Change(func(c *one.Cloud) {
					if c.VMs[0].LCMState = one.Running; on {
						c.VMs[0].LCMState = backup
					}
				})
			}},
			"lock": {"web-1", "is locked", func(s site, on bool) {
				s.cloud.Change(func(c *one.Cloud) { c.VMs[0].Locked = on })
			}},
			"command": {"web-1", "another command", func(s site, on bool) {
				s.cloud.Change(func(c *one.Cloud) { c.VMs[0].Busy = on })
			}},
			"silence": {"shop-1", "unknown", func(s site, on bool) {
				s.cluster.Change(func(c *pve.Cluster) {
					if c.Guest(100).Status = "running"; on {
						c.Guest(100).Status = "unknown"
					}
				})
			}},
		} {
			t.Run(name, func(t *testing.T) {
				s := newSite(t, server, "uptime")
				id, page := s.pending(t, test.vm, "uptime")
				test.set(s, true)
				wantPage(t, s.admin.Get(t, "/o/"+s.Org.Slug+"/plans"), http.StatusOK, false, id.String())
				wantPage(t, s.admin.Get(t, page), http.StatusOK, true, test.reason)
				s.admin.Post(t, page+"/approve", nil)
				applying := args{"vmid": test.vm, "command": "uptime", "dry_run": false, "plan_id": id.String()}
				s.Call(t, execute, applying).WantError(t, fault.Conflict, test.reason)
				s.wantRun(t)
				test.set(s, false)
				s.Call(t, execute, applying).WantOK(t)
			})
		}
	})

	t.Run("a platform that hangs neither holds up the page nor ends the plan", func(t *testing.T) {
		s := newSite(t, server)
		var hangs atomic.Bool
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if hangs.Load() {
				<-r.Context().Done()
				return
			}
			s.cluster.ServeHTTP(w, r)
		}))
		t.Cleanup(front.Close)
		path := "/datasources/" + s.list(t, datasource.Proxmox).Source.ID.String()
		testenv.Decode[any](t, s.Org.Script(t).Send(t, "PATCH", path, args{"url": front.URL, "secret": pve.Token}), http.StatusOK)
		s.allow(t, datasource.Proxmox, "uptime")
		id, page := s.pending(t, "shop-1", "uptime")
		hangs.Store(true)
		wantPage(t, s.admin.Get(t, page), http.StatusOK, true, "no answer within 3s")
		hangs.Store(false)
		applying := args{"vmid": "shop-1", "command": "uptime", "dry_run": false, "plan_id": id.String()}
		s.Call(t, execute, applying).WantError(t, fault.Forbidden, "approve")
		s.admin.Post(t, page+"/approve", nil)
		s.Call(t, execute, applying).WantOK(t)
		s.wantRun(t, `100 ["uptime"]`)
	})
}
