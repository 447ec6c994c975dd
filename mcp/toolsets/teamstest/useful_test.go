package teamstest_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/insight/board/overview"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/team"
)

func wantIn(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%s is not in %.3000s", phrase, text)
		}
	}
}

func TestInvestigateSaysThatTheCauseIsInWhatTheTeamCallsAndCannotSee(t *testing.T) {
	w := start(t)
	type suspects struct {
		Suspects []struct {
			Service string `json:"service"`
			Summary string `json:"summary"`
			Outside bool   `json:"outside_team"`
		} `json:"suspects"`
		Partial bool `json:"partial"`
	}
	result := w.agent.Call(t, "investigate", nil)
	got := testenv.Data[suspects](t, result)
	if len(got.Suspects) == 0 || got.Suspects[0].Service != "checkout" || !got.Suspects[0].Outside || got.Partial {
		t.Fatalf("got %s", result.Text)
	}
	wantIn(t, got.Suspects[0].Summary, "payments, which the team calls and cannot see")

	// Its owners are told that it is theirs.
	result = w.org.TeamAgent(t, "others", sees(theirNamespace)).Call(t, "investigate", nil)
	if got = testenv.Data[suspects](t, result); len(got.Suspects) == 0 || got.Suspects[0].Service != theirs || got.Suspects[0].Outside {
		t.Errorf("the others got %s", result.Text)
	}
}

func TestATraceBlamesTheCallThatLeftTheTeam(t *testing.T) {
	w := start(t)
	result := w.agent.Call(t, "get_trace", args{"trace_id": w.failedTrace()})
	origin := testenv.Data[struct {
		Origin args `json:"error_origin"`
	}](t, result).Origin
	if origin["service"] != "checkout" || origin["peer"] != "payments" || origin["leaves_team"] != true {
		t.Errorf("got %s", result.Text)
	}
	wantIn(t, w.agent.Call(t, "tempo_search", args{"query": `{trace:id="` + w.failedTrace() + `"}`}).Text, `"failed_services":["checkout"]`)
}

func TestATeamFindsItsServicesAndAttributes(t *testing.T) {
	w := start(t)
	wantIn(t, w.agent.Call(t, "list_services", nil).Text, `"cart"`, `"checkout"`)
	attributes := w.agent.Call(t, "get_trace_attributes", nil).Text
	for _, span := range w.shop.Spans {
		for _, all := range []demo.Attrs{span.Attrs, span.Resource} {
			for name := range all {
				if isOwn(span.Service) && !strings.Contains(attributes, `"name":"`+name+`"`) {
					t.Fatalf("%s is not in %s", name, attributes)
				}
			}
		}
	}
}

func TestADashboardRunsAsItsViewer(t *testing.T) {
	w := start(t)
	w.admin.Call(t, "validate_dashboard", args{"dashboard_id": overview.ID}).WantOK(t)
	for agent, wanted := range map[*testenv.Agent]bool{w.admin: true, w.agent: false} {
		panels, err := json.Marshal(agent.Snapshot(t, args{"dashboard_id": overview.ID, "start": "-30m"}))
		if wantIn(t, string(panels), "checkout"); err != nil || strings.Contains(string(panels), secret) != wanted {
			t.Errorf("%v in %.3000s", err, panels)
		}
	}
}

func TestLokisOwnPatternsAreClosedToATeam(t *testing.T) {
	testenv.NeedWorker(t)
	result := start(t).agent.Call(t, "execute", args{"code": `return await loki.get_patterns('{service_name="cart"}')`})
	wantIn(t, result.Text, "closed to teams", "get_log_patterns")
}

func TestACursorIsOfNoUseToAnotherCaller(t *testing.T) {
	w := start(t)
	arguments := args{"query": `{service_name="checkout"}`, "limit": 5}
	twin := w.org.TeamAgent(t, "twin", sees(demo.Namespace))
	for _, pair := range [][2]*testenv.Agent{{w.admin, w.agent}, {w.agent, w.admin}, {w.agent, twin}} {
		delete(arguments, "cursor")
		arguments["cursor"] = pair[0].Call(t, "loki_query_range", arguments).Next
		pair[0].Call(t, "loki_query_range", arguments).WantOK(t)
		pair[1].Call(t, "loki_query_range", arguments).WantError(t, fault.InvalidArgument, "cursor")
	}
}

func TestAnAgentIsToldWhatItIsLimitedTo(t *testing.T) {
	w := start(t)
	agent := w.org.TeamAgent(t, "lines", team.Settings{Logs: []string{"k8s_namespace_name=shop,lab"}})
	const limits = `the team "lines", which sees only logs whose k8s_namespace_name is "shop" or "lab". It sees no metrics, no spans`
	tools := agent.List(t)
	wantIn(t, tools[0].Description, limits)
	has := func(name string) bool {
		return slices.ContainsFunc(tools, func(one testenv.Listing) bool { return one.Name == name })
	}
	if !has("loki_query_range") || has("prometheus_query") || has("tempo_search") {
		t.Errorf("the list is %v", tools)
	}
	response, err := agent.Post(t.Context(), testenv.RPC("initialize", args{
		"protocolVersion": "2025-06-18", "capabilities": args{}, "clientInfo": args{"name": "a", "version": "1"},
	}))
	if err != nil {
		t.Fatal(err)
	}
	wantIn(t, testenv.RPCResult[args](t, response)["instructions"].(string), limits)
	wantIn(t, agent.Call(t, "list_datasources", nil).Text, `"kinds":["loki"]`, `"team":{"name":"lines"`, "closed to your team")
	agent.Call(t, "prometheus_query", args{"query": "up"}).WantError(t, fault.Forbidden, "Prometheus is closed", limits)
	agent.Call(t, "loki_query_range", args{"query": `{service_name="` + theirs + `"}`}).WantNotes(t, limits)
	if got := agent.Call(t, "loki_query_range", args{"query": `{service_name="checkout"}`, "limit": 5}); strings.Contains(got.Text, "You act") {
		t.Errorf("an answer that has lines says it too: %s", got.Text)
	}
	if text := w.admin.List(t)[0].Description + w.admin.Call(t, "list_datasources", nil).Text; strings.Contains(text, "team") {
		t.Errorf("an admin is told of a team: %s", text)
	}
}

// raiseAlerts has Alertmanager hold one alert of each side, and silences that all match the team's.
func (w world) raiseAlerts(t *testing.T) {
	w.post(t, "alerts", []args{
		{"labels": labels{"alertname": "CartFull", "namespace": demo.Namespace}},
		{"labels": labels{"alertname": "ZebraFull", "namespace": theirNamespace}},
		{"labels": labels{"alertname": "ZebraUnlabelled"}},
	})
	for comment, matcher := range map[string]args{
		"ours":              {"name": "namespace", "value": demo.Namespace, "isRegex": false},
		"zebra by pattern":  {"name": "namespace", "value": "shop.*", "isRegex": true},
		"zebra by negation": {"name": "namespace", "value": theirNamespace, "isRegex": false, "isEqual": false},
		"zebra by name":     {"name": "alertname", "value": "CartFull", "isRegex": false},
	} {
		w.post(t, "silences", args{
			"matchers": []args{matcher, {"name": "alertname", "value": ".*Full", "isRegex": true}},
			"startsAt": time.Now(), "endsAt": time.Now().Add(time.Hour), "createdBy": "ann", "comment": comment,
		})
	}
}

func TestATeamHasItsOwnRulesAlertsAndSilences(t *testing.T) {
	w := start(t)
	w.raiseAlerts(t)
	wantIn(t, w.admin.Call(t, "list_alerts", args{"name": "CartFull"}).Text, "zebra by")
	got := w.agent.Call(t, "list_alerts", nil).WantOK(t).Text + w.agent.Call(t, "list_alerts", args{"name": "CartFull"}).Text +
		w.agent.Call(t, "get_alert_config", nil).Text
	wantIn(t, got, "CartSlow", "CartPanics", "CartFull", `"silenced":true`, `"comment":"ours"`)
	if strings.Contains(strings.ToLower(got), secret) || strings.Contains(got, "Elsewhere") {
		t.Errorf("got %s", got)
	}
}

func TestATeamHasItsOwnAlertsOfASharedRuleAndNothingElseOfIt(t *testing.T) {
	w := start(t)
	wantIn(t, w.admin.Call(t, "list_alerts", args{"name": "Anywhere"}).Text, `"alert_count":2`, "4711", "Ask zebra")
	for name, state := range (labels{"Anywhere": "firing", "Templated": "pending"}) {
		listed := w.agent.Call(t, "list_alerts", args{"name": name}).WantOK(t).Text
		wantIn(t, listed, `"state":"`+state+`"`, `"alert_count":1`, `"group":"(shared rules)"`)
		config := w.agent.Call(t, "get_alert_config", args{"rule_name": name}).WantOK(t).Text
		wantIn(t, config, `"name":"`+name+`"`, "Of a shared rule")
		for _, hidden := range []string{secret, `"value":4711`, `"query"`, `"tool"`, `"annotations"`, `"error":"`} {
			if strings.Contains(listed+config, hidden) {
				t.Errorf("%s is in %s", hidden, listed+config)
			}
		}
	}
	wantIn(t, w.agent.Call(t, "get_alert_config", args{"rule_name": "Templated"}).Text, `"for_seconds":3600`)
	wantIn(t, w.agent.Call(t, "investigate", args{"alert": "Anywhere"}).WantOK(t).Text, `"name":"Anywhere","state":"firing"`)
}

func TestAnEmptyResultSpeaksOfTheTeamAndNotOfTheBackend(t *testing.T) {
	w := start(t)
	agent := w.org.TeamAgent(t, "idle", sees("idle"))
	for tool, arguments := range map[string]args{
		"loki_labels": {}, "loki_query_range": {"query": `{service_name="cart"}`}, "get_log_volume": {}, "tempo_search": {},
		"prometheus_labels": {}, "prometheus_query": {"query": "up"}, "query_records": {"signal": "traces"},
	} {
		wantIn(t, tool+agent.Call(t, tool, arguments).Text, "Your team sees no ")
	}
	for _, query := range []string{`{k8s_namespace_name!="shop"}`, `{service_name="cart", k8s_namespace_name!~"sh.*"}`} {
		w.agent.Call(t, "loki_query_range", args{"query": query}).WantNotes(t, "leaves out all of your team's streams")
	}
}
