package droprules_test

import (
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/grafanatest"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/outbox"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/watch"
)

type planned struct {
	PlanID       string      `json:"plan_id"`
	Status       plan.Status `json:"status"`
	Risks        []string    `json:"risks"`
	Impact       impact      `json:"impact"`
	RecentImpact *impact     `json:"recent_impact"`
}

// ofPayments drops three lines, of which one is fatal.
func ofPayments() args {
	return args{"name": "payments", "filters": []args{test(service, "equals", "payments")}}
}

// beforeAnyLine moves a dry run to a window without logs.
func beforeAnyLine(arguments args) args {
	moved := maps.Clone(arguments)
	moved["start"], moved["end"] = "-3h", "-2h"
	return moved
}

// wantRisk makes a dry run, and checks that it is held for a risk with the phrase, or for none.
func (s site) wantRisk(t *testing.T, arguments args, phrase string) planned {
	t.Helper()
	dry := s.agent.Call(t, "add_drop_rule", arguments)
	found := testenv.Data[planned](t, dry)
	if phrase == "" && (found.Status != plan.Ready || found.Risks != nil) {
		t.Fatalf("a harmless rule gives %s", dry.Text)
	}
	if phrase != "" {
		if found.Status != plan.NeedsApproval ||
			!strings.Contains(strings.Join(found.Risks, " "), phrase) {
			t.Fatalf("want the risk %q, got %s", phrase, dry.Text)
		}
		s.apply(t, "add_drop_rule", arguments, dry).WantError(t, fault.Forbidden, "must first approve")
	}
	return found
}

func (s site) page(t *testing.T, as *testenv.Visitor, path string) string {
	t.Helper()
	page := as.Get(t, "/o/"+s.Slug+path)
	if page.Status != http.StatusOK {
		t.Fatalf("%s: HTTP %d", path, page.Status)
	}
	return html.UnescapeString(page.Body)
}

func (s site) allowRisks(t *testing.T) {
	t.Helper()
	must(t, s.server.Plans.SetPolicy(t.Context(), s.Member(t, person.RoleOwner).Principal(),
		plan.Policy{}))
}

func (s site) watch(t *testing.T, settings string) {
	t.Helper()
	var read watch.Settings
	must(t, json.Unmarshal([]byte(settings), &read))
	saved, err := s.server.Watches.Create(t.Context(), s.Operator, "", read)
	must(t, err)
	// Otherwise its queries would be in some runs and not in others, which a recording cannot serve.
	testenv.Eventually(t, testenv.Patience, "the watch has run", func() bool {
		found, err := s.server.Watches.Get(t.Context(), outbox.RefTo(s.ID, saved.ID.String()))
		return err == nil && found.EvaluatedAt != nil
	})
}

func recentTraffic(t *testing.T, s site) {
	found := s.wantRisk(t, beforeAnyLine(ofPayments()), "errors: 1 of its 3 lines in the last hour")
	if recent := found.RecentImpact; found.Impact.Lines != 0 || recent == nil ||
		recent.Lines != 3 || recent.ErrorLines != 1 {
		t.Fatalf("got %+v", found)
	}
	now := suite.Get(t).Now.UTC()
	page := s.page(t, s.Member(t, person.RoleAdmin), "/plans/"+found.PlanID)
	for _, phrase := range []string{
		now.Add(-3 * time.Hour).Format(time.DateTime), now.Add(-time.Hour).Format(time.DateTime),
		"1 of its 3 lines in the last hour", records()[6].Body,
	} {
		if !strings.Contains(page, phrase) {
			t.Errorf("the plan's page lacks %q", phrase)
		}
	}
	if usual := s.wantRisk(t, ofPayments(), "errors: 1 of its 3"); usual.RecentImpact != nil {
		t.Errorf("the last hour is given twice: %+v", usual)
	}
	s.wantRisk(t, beforeAnyLine(noDebug()), "")
}

func everyNote(t *testing.T, s site) {
	var filters []args
	for n := range 10 {
		filters = append(filters, test(fmt.Sprintf(`attributes["http_k%d"]`, n), "equals", "x"))
	}
	found := s.wantRisk(t, args{"name": "doubtful", "filters": filters}, "")
	page := s.page(t, s.Member(t, person.RoleAdmin), "/plans/"+found.PlanID)
	for _, phrase := range []string{`"http.k0"`, `"http.k9"`, "No collector has fetched",
		"No line in the window matches"} {
		if !strings.Contains(page, phrase) {
			t.Errorf("the plan's page lacks %q", phrase)
		}
	}
}

func riskOfErrors(t *testing.T, s site) {
	none := args{"name": "none", "filters": []args{test(service, "equals", "odd"),
		test("severity_text", "equals", "Error")}}
	s.wantRisk(t, none, "selects lines of level error")
	s.behindRuler(t, noRules, func(r *http.Request) bool {
		return strings.Contains(r.FormValue("query"), "[1h]") ||
			strings.Contains(r.FormValue("query"), "[3600")
	})
	short := noDebug()
	short["start"] = "-30m"
	s.wantRisk(t, short, "could not be measured")
}

const noRules = `{"status":"success","data":{"groups":[]}}`

func alertOn(query string) string {
	return fmt.Sprintf(`{"status":"success","data":{"groups":[{"name":"g","rules":[{"name":"R","query":%q}]}]}}`, query)
}

func riskOfReaders(t *testing.T, s site) {
	s.behindRuler(t, alertOn(`rate({service_name="cart"} |= "miss" [5m]) > 1`), nil)
	s.wantRisk(t, noDebug(), "alert rules read")
	// Only the debug line of payments is in this window, and the rule does not read that.
	narrow, at := noDebug(), suite.Get(t).Now.Add(-595*time.Second)
	narrow["start"], narrow["end"] = at, at.Add(time.Second)
	if found := s.wantRisk(t, narrow, "alert rules read"); found.Impact.Lines != 1 {
		t.Errorf("the window has %d lines", found.Impact.Lines)
	}
	// A query is tried as it was written, and not as it is shown.
	s.Mask(t, `ca\w+\|shop`)
	s.behindRuler(t, alertOn(`rate({service_name=~"cart|shop"}[5m]) > 1`), nil)
	s.wantRisk(t, noDebug(), "alert rules read")
	s.behindRuler(t, `{"status":"error","error":"no storage"}`, nil)
	s.wantRisk(t, noDebug(), "could not be read")
	s.behindRuler(t, alertOn(`rate({service_name="odd"}[5m]) > 1`), nil)
	s.wantRisk(t, noDebug(), "")

	early := s.agent.Call(t, "add_drop_rule", noDebug())
	s.watch(t, `{"name":"misses","threshold":1,"where":[{"field":"body","contains":"miss"}]}`)
	s.apply(t, "add_drop_rule", noDebug(), early).WantError(t, fault.Conflict, `"misses" was saved after`)
	s.wantRisk(t, noDebug(), "watches read")
}

func riskOfRareLines(t *testing.T, s site) {
	hits := args{"name": "hits", "filters": []args{test("body", "contains", "cache hit")}}
	for _, one := range []struct {
		query     string
		arguments args
		risk      string
	}{
		{`absent_over_time({service_name="backup"}[5m])`, noDebug(), ""},
		{`absent_over_time({service_name="backup"}[26h])`, noDebug(), "alert rules read"},
		{`count_over_time({service_name="backup"}[5m] offset 2h) > 0`, noDebug(), "alert rules read"},
		{`absent_over_time({service_name="yearly"}[26h])`, noDebug(), ""},
		{`absent_over_time({service_name="yearly"}[8d])`, noDebug(), "alert rules read"},
		{`rate({service_name="odd"} |= "cache miss" [5m]) > 0`, hits, ""},
		{`rate({service_name="odd"} != "cache hit" [5m]) > 0`, hits, ""},
		{`rate({service_name="odd"} |= "cache hit twice" [5m]) > 0`, hits, "alert rules read"},
		{`rate({service_name="odd"} |~ "(?i)CACHE (hit|miss)" [5m]) > 0`, hits, "alert rules read"},
	} {
		t.Log(one.query)
		s.behindRuler(t, alertOn(one.query), nil)
		s.wantRisk(t, one.arguments, one.risk)
	}
	s.behindRuler(t, noRules, nil)
	s.watch(t, `{"name":"ran lately","threshold":1,"where":[{"attr":"service.name","eq":"backup"}]}`)
	s.wantRisk(t, noDebug(), "")
	s.watch(t, `{"name":"ran today","threshold":1,"comparison":"below","window":"24h",
		"where":[{"attr":"service.name","eq":"backup"}]}`)
	s.wantRisk(t, noDebug(), "watches read or may read (1 in all)")
}

func riskOfGrafana(t *testing.T, s site) {
	org := grafanatest.Org{
		Datasources: []grafanatest.Datasource{{UID: "logs", Name: "Logs", Type: "loki"},
			{UID: "m", Name: "M", Type: "prometheus"}},
		Rules: []grafanatest.Rule{
			{UID: "a", Title: "Misses", Group: "g", DatasourceUID: "logs",
				Expr: `rate({service_name="cart"} |= "miss" [$__auto])`},
			{UID: "b", Title: "Odd", Group: "g", DatasourceUID: "logs",
				Expr: `rate({service_name="odd"}[5m])`},
			{UID: "c", Title: "Metric", Group: "g", DatasourceUID: "m", Expr: `up{service_name="cart"}`},
		},
	}
	for denied, risk := range map[string]string{
		"/none": "alert rules read or may read (1 in all)", "/api/v1/provisioning": "(1 in all)",
		"/api/prometheus": "Grafana's alert rules could not",
	} {
		org.Denied = []string{denied}
		own := newSite(t, s.server)
		own.Add(t, "", datasource.Grafana, datasource.Settings{URL: &grafanatest.Start(t, org).URL,
			Secret: new(grafanatest.Token)})
		own.wantRisk(t, noDebug(), risk)
	}
}

func approvalOfRisks(t *testing.T, s site) {
	script, admin := s.Script(t), s.Member(t, person.RoleAdmin)
	refusal := testenv.Decode[args](t, script.Send(t, http.MethodPost, "/drop-rules", ofPayments()),
		http.StatusForbidden)
	if !strings.Contains(fmt.Sprint(refusal["error_description"]), "would drop errors") {
		t.Errorf("REST answers %v", refusal)
	}
	s.Add(t, "blind", datasource.Prometheus, datasource.Settings{URL: new("http://backend.test")})
	unmeasured := noDebug()
	unmeasured["instance"] = "blind"
	testenv.Decode[args](t, script.Send(t, http.MethodPost, "/drop-rules", unmeasured),
		http.StatusForbidden)

	bearer := principal.Principal{Org: s.ID, Kind: principal.Token, Scopes: principal.AllScopes()}
	if err := s.server.Plans.SetPolicy(t.Context(), bearer, plan.Policy{}); !fault.Is(err,
		fault.Forbidden) {
		t.Errorf("a token that sets the policy gets %v", err)
	}
	dry := s.agent.Call(t, "add_drop_rule", ofPayments())
	admin.Post(t, "/o/"+s.Slug+"/plans/"+testenv.Data[planned](t, dry).PlanID+"/approve", nil)
	s.apply(t, "add_drop_rule", ofPayments(), dry).WantOK(t)
	s.write(t, "delete_drop_rule", args{"name": "payments"})

	setPolicy := func(required ...string) {
		admin.Post(t, "/o/"+s.Slug+"/plans/policy", url.Values{"required": required})
		got := testenv.Decode[map[string]plan.Policy](t,
			script.Send(t, http.MethodGet, "/approval-policy", nil), http.StatusOK)
		if got["required"][plan.RiskyDropRules] != slices.Contains(required, "drop_rules:risky") {
			t.Errorf("after %q the policy is %v", required, got)
		}
	}
	setPolicy()
	pending := s.agent.Call(t, "add_drop_rule", ofPayments())
	setPolicy("drop_rules:risky")
	s.apply(t, "add_drop_rule", ofPayments(), pending).WantError(t, fault.Forbidden, "must first approve")
	setPolicy()
	s.apply(t, "add_drop_rule", ofPayments(), pending).WantOK(t)
	testenv.Decode[args](t, script.Send(t, http.MethodPost, "/drop-rules", unmeasured),
		http.StatusCreated)
}

func planOfAnEarlierRelease(t *testing.T, s site) {
	dry := s.agent.Call(t, "add_drop_rule", ofPayments())
	s.exec(t, "UPDATE plans SET risks = NULL WHERE org_id = $1")
	s.apply(t, "add_drop_rule", ofPayments(), dry).WantError(t, fault.Forbidden, "must first approve")
}
