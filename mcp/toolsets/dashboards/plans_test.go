package dashboards_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/dev/testenv/browser"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

func everyScope() token.Spec { return token.Spec{Scopes: principal.AllScopes()} }

func (w world) plansInChromium(t *testing.T, tab *browser.Tab) {
	agent := w.tenant(t, datasource.Prometheus)
	leaver, admin := agent.Org.Agent(t, everyScope()), agent.Org.Member(t, person.RoleAdmin)
	plans, id := "/o/"+agent.Org.Slug+"/plans", create(t, agent, targets("Shop", "up"))
	gone, snapshot := agent.Org.Dashboard(t, "", "Gone")
	stale := map[string]args{
		"is at version 2":         plan(t, agent, "update_dashboard", args{"id": id, "dashboard": targets("Shop", "max(up)")}),
		"already has":             plan(t, agent, "create_dashboard", args{"dashboard": targets("store", "up")}),
		"deleted meanwhile":       plan(t, agent, "delete_dashboard", args{"id": gone}),
		"no snapshot":             plan(t, agent, "delete_dashboard_snapshot", args{"id": snapshot}),
		"revoked, or has expired": plan(t, leaver, "create_dashboard", args{"dashboard": targets("Left", "up")}),
	}
	plan(t, agent, "create_dashboard", args{"dashboard": targets("Untouched", "up")})
	applied := write(t, agent, "update_dashboard", args{"id": id, "dashboard": targets("Store", "min(up)")})
	write(t, agent, "delete_dashboard", args{"id": gone})
	write(t, agent, "delete_dashboard_snapshot", args{"id": snapshot})
	must(t, w.server.Tokens.Revoke(t.Context(), agent.Org.Operator, leaver.Name))

	if page := admin.Get(t, plans).Body; strings.Count(page, `class="plan-summary"`) != 1 || !strings.Contains(page, "Untouched") {
		t.Errorf("the pending plans are %s", page)
	}
	if got := strings.Count(admin.Get(t, plans+"/history").Body, "Out of date"); got != len(stale) {
		t.Errorf("the history has %d of %d stale plans", got, len(stale))
	}
	for reason, applying := range stale {
		address := plans + "/" + applying["plan_id"].(string)
		if page := admin.Get(t, address).Body; !strings.Contains(page, reason) || strings.Contains(page, "/reject") {
			t.Errorf("the plan that is stale by %q reads %s", reason, page)
		}
		if got := admin.Post(t, address+"/approve", nil).Status; got != http.StatusConflict {
			t.Errorf("approving the plan that is stale by %q gives HTTP %d", reason, got)
		}
	}
	agent.Call(t, "delete_dashboard", stale["deleted meanwhile"]).WantError(t, fault.Conflict, "no longer", "deleted")

	tab.Adopt(w.server.URL, admin.Cookies(t))
	tab.Go(w.server.URL + plans + "/" + stale["is at version 2"]["plan_id"].(string))
	tab.Review("plan-stale")
	tab.Go(w.server.URL + plans + "/" + applied.PlanID)
	tab.Review("plan-with-link")
	tab.Submit("Open the dashboard")
	tab.Want("Store", "Grafana JSON")
}

func (w world) traceLogsInChromium(t *testing.T, tab *browser.Tab) {
	var id, line string
	for _, log := range w.Shop.Logs {
		if log.TraceID != "" && log.Time.Before(w.Now.Add(-10*time.Minute)) {
			id, line = log.TraceID, log.Service
		}
	}
	agent := w.wholeTenant(t)
	tab.Adopt(w.server.URL, agent.Org.Member(t, person.RoleMember).Cookies(t))
	tab.Go(w.server.URL + "/o/" + agent.Org.Slug + "/playground/get_trace?trace_id=" + id)
	tab.Want(line)
	tab.Review("trace-with-logs")
	tab.Submit("Logs of this trace")
	want := 0
	for _, log := range w.Shop.Logs {
		if log.TraceID == id {
			want++
		}
	}
	if got := browser.Eval[int](tab, `document.querySelectorAll(".logs > details").length`); got != want {
		t.Errorf("the page has %d of the trace's %d lines: %s", got, want, tab.Text())
	}

	bare := w.tenant(t, datasource.Tempo).Org
	page := bare.Member(t, person.RoleMember).Get(t, "/o/"+bare.Slug+"/playground/get_trace?trace_id="+id)
	if page.Status != http.StatusOK || strings.Contains(page.Body, "Logs of this trace") {
		t.Errorf("without Loki, the trace gives HTTP %d, or has the link", page.Status)
	}
}
