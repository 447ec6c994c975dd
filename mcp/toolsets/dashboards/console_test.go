package dashboards_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/browser"
	"example.com/spanglass/insight/board/overview"
	"example.com/spanglass/insight/panels"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/limit"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/web/ui"
)

func pageOf(agent *testenv.Agent, path string) string {
	return "/o/" + agent.Org.Slug + "/dashboards" + path
}

func (w world) drawnInChromium(t *testing.T, tab *browser.Tab) {
	agent := w.wholeTenant(t)
	member := agent.Org.Member(t, person.RoleMember)
	tab.Adopt(w.server.URL, member.Cookies(t))
	shown := func(panel, part string) []string {
		return browser.Eval[[]string](tab, fmt.Sprintf(
			`[...document.querySelectorAll('.panel[aria-label=%q] .panel-body %s')].map(e => e.getAttribute("d") ?? e.textContent.trim())`, panel, part))
	}
	wantFigure := func(panel string, want int) {
		t.Helper()
		if got := shown(panel, "strong"); !slices.Equal(got, []string{ui.Number(want)}) {
			t.Errorf("%s shows %q, want %d", panel, got, want)
		}
	}
	wantAllDrawn := func() {
		t.Helper()
		if empty := browser.Eval[[]string](tab, `[...document.querySelectorAll(".panel:not([data-status=data])")].map(e => e.innerText)`); len(empty) > 0 {
			t.Errorf("these have no data: %q", empty)
		}
	}

	id := create(t, agent, checkout(t))
	tab.Go(agent.Call(t, "get_dashboard", args{"id": id}).Link + "&range=30m")
	wantAllDrawn()
	wantFigure("Pods up", w.podsOf("payments"))
	wantFigure("Lines", linesOf(w.counted()["payments"]))
	if paths := shown("Latency", ".lines path"); len(paths) != w.podsOf("payments") || strings.Count(paths[0], "L") < 30 {
		t.Errorf("the chart has the lines %q", paths)
	}
	if cells := shown("Requests by service", "td"); !slices.Contains(cells, ui.Number(w.counted()["frontend"].Requests)) {
		t.Errorf("the table has %q", cells)
	}
	if browser.Eval[int](tab, `document.querySelectorAll(".prose :is(script, img, a[href^=javascript])").length`) > 0 || len(shown("Text", "strong")) != 1 {
		t.Errorf("the markdown is drawn as %s", browser.Eval[string](tab, `document.querySelector(".prose").innerHTML`))
	}
	tab.Review("dashboard")

	tab.Fill("Service", "*")
	testenv.Eventually(t, testenv.Patience, "the page follows the list", func() bool { return strings.Contains(tab.URL(), "var-service=*") })
	tab.Want("Error lines")
	wantFigure("Pods up", w.podsOf(""))
	tab.Click("Take a snapshot")
	tab.Fill("Name", "Before the fix")
	tab.Submit("Save the snapshot")
	tab.Want("The snapshot is saved", "Before the fix", member.Person.Email)
	wantAllDrawn()
	wantFigure("Pods up", w.podsOf(""))
	tab.Review("dashboard-snapshot")

	broken := targets("Checkout", "sum(up")
	broken["panels"] = append(broken["panels"].([]args), targets("", "http_request_total")["panels"].([]args)...)
	write(t, agent, "update_dashboard", args{"id": id, "dashboard": broken})
	tab.Submit("Open the dashboard")
	tab.Want("The query is invalid", "No data")
	tab.Review("dashboard-broken")
	tab.Submit("Versions")
	tab.Want("Version 2", "Saved by "+agent.Name+", ", `+panel "Targets" query A: sum(up`)
	tab.Review("dashboard-versions")
	tab.Submit("View")
	tab.Want("This is version 1 of 2")
	tab.Review("dashboard-earlier")
	tab.Submit("Restore this version")
	tab.Want("Version 1 is restored, as version 3")
	wantFigure("Pods up", w.podsOf("payments"))
	if now := definitionOf(t, agent, args{"id": id}); now["version"] != 3.0 || len(now["panels"].([]any)) != len(checkout(t)["panels"].([]any)) {
		t.Errorf("the agent now reads %v", now)
	}
	stale := member.Post(t, pageOf(agent, "/"+id+"/restore"), url.Values{"version": {"2"}, "seen_version": {"2"}})
	if stale.Status != http.StatusConflict {
		t.Errorf("restoring from a stale page gave HTTP %d", stale.Status)
	}

	write(t, agent, "delete_dashboard", args{"id": create(t, agent, targets("Fleet", "count(up)"))})
	tab.Submit("Dashboards of default")
	tab.Want("Checkout", "Before the fix", "Fleet")
	tab.Review("dashboards")
	tab.Submit("Restore")
	tab.Want("Fleet", "is restored")
	tab.Go(w.server.URL + pageOf(agent, "/"+overview.ID+"?range=30m"))
	wantAllDrawn()
	tab.Review("dashboard-overview")
	browser.Eval[bool](tab, `document.querySelector('[aria-label="Queries and notes of Error rate"]').click(), true`)
	tab.Want(`service_name=~".*"`)
	tab.Review("dashboard-queries")
}

func (w world) limits(t *testing.T) {
	agent := w.tenant(t, datasource.Prometheus)
	one := targets("", "up")["panels"].([]args)
	page := pageOf(agent, "/"+create(t, agent, args{"name": "Many", "panels": slices.Repeat(one, 6)}))
	member := agent.Org.Member(t, person.RoleMember)
	member.Get(t, page)
	calls := slices.DeleteFunc(agent.Org.Audit(t), func(entry audit.Entry) bool {
		return entry.ActorName != member.Person.Email || entry.Action != "prometheus_query_range"
	})
	if len(calls) != 6 {
		t.Errorf("the audit log has %d of the member's 6 queries", len(calls))
	}
	for query, want := range map[string]int{"?start=soon": 400, "?range=-1h": 400, "?version=0": 400, "?version=9": 404, "?start=-2h&end=-1h": 200} {
		if got := member.Get(t, page+query).Status; got != want {
			t.Errorf("%s gives HTTP %d, want %d", query, got, want)
		}
	}
	agent.Org.SetLimits(t, limit.Limits{CallsPerMinute: 2, Burst: 4, Concurrency: 8})
	testenv.Eventually(t, testenv.Patience, "the limit holds", func() bool {
		return strings.Contains(member.Get(t, page).Body, `data-status="error"`)
	})
}

// export plays Grafana's part: it fills in the file's variables, and runs its queries.
func (w world) export(t *testing.T) {
	agent := w.wholeTenant(t)
	file := agent.Org.Member(t, person.RoleMember).Get(t, pageOf(agent, "/"+create(t, agent, checkout(t))+"/grafana.json"))
	type source struct{ Type, UID string }
	var model struct {
		Title      string
		Templating struct {
			List []struct {
				Name, Type string
				Current    struct{ Value string }
			}
		}
		Panels []struct {
			Type, Title string
			GridPos     struct{ X, W int }
			Targets     []struct {
				Datasource  source
				Expr, Query string
			}
		}
	}
	must(t, json.Unmarshal([]byte(file.Body), &model, json.MatchCaseInsensitiveNames(true)))
	var pairs, declared, types []string
	for _, variable := range model.Templating.List {
		pairs, declared = append(pairs, "${"+variable.Name+"}", variable.Current.Value), append(declared, "${"+variable.Name+"}")
	}
	found := map[string]panels.Outcome{}
	for _, panel := range model.Panels {
		types = append(types, fmt.Sprintf("%s %d+%d", panel.Type, panel.GridPos.X, panel.GridPos.W))
		for _, target := range panel.Targets {
			name := map[string]string{"prometheus": "prometheus_query_range", "loki": "loki_query_range", "tempo": "tempo_search"}[target.Datasource.Type]
			query := strings.NewReplacer(pairs...).Replace(target.Expr + target.Query)
			data := testenv.Data[panels.Data](t, agent.Call(t, name, args{"query": query, "start": window, "step": "1m"}))
			found[panel.Title] = (panels.Outcome{Data: data})
			if data.Count() == 0 || !slices.Contains(declared, target.Datasource.UID) {
				t.Errorf("%s finds nothing with %s in %s", panel.Title, query, target.Datasource.UID)
			}
		}
	}
	const want = "stat 0+6, stat 6+6, text 12+12, timeseries 0+14, bargauge 14+10, row 0+24, timeseries 0+12, table 12+12, table 0+24, logs 0+24"
	if got := strings.Join(types, ", "); got != want || file.Header.Get("Content-Disposition") != "attachment; filename=checkout.json" {
		t.Errorf("%s has the panels %s", file.Header.Get("Content-Disposition"), got)
	}
	if got, want := total(found["Lines by level"]), linesOf(w.counted()["payments"]); got != float64(want) {
		t.Errorf("the pipeline's LogQL counts %v lines, want %d", got, want)
	}
}
