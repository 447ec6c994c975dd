package teamstest_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/insight/board/overview"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/toolsets"
	"example.com/spanglass/tenancy/token"
)

// An outcome is what a tool must do for a team.
type outcome int

const (
	// limited answers, and shows an admin something of the others that it does not show the team.
	limited outcome = iota
	// same is limited, and its first call gives the team what it gives an admin.
	same
	// closed is refused, and is not listed.
	closed
	// plain shows nobody any telemetry.
	plain
)

// A row has calls of a tool. The first must succeed for the team, unless the tool is closed.
type row struct {
	outcome outcome
	calls   []args
}

func calls(outcome outcome, all ...args) row { return row{outcome, all} }

const nearMiss = "zebr-payments"

// ofServices asks for the team's service, for that of the others, and for a near miss of it.
func ofServices(outcome outcome, more ...any) row {
	one := row{outcome: outcome}
	for _, service := range []string{"checkout", theirs, nearMiss} {
		arguments := args{"service_name": service}
		for pair := range slices.Chunk(more, 2) {
			arguments[pair[0].(string)] = pair[1]
		}
		one.calls = append(one.calls, arguments)
	}
	return one
}

func (r row) and(more ...args) row { return row{r.outcome, append(r.calls, more...)} }

func pipeline(service string) []args {
	return []args{{"type": "filter", "query": args{"$eq": []string{"ServiceName", service}}}}
}

// table has every tool. stored names what an admin has kept, all of it with the others' data.
func (w world) table(stored labels) map[string]row {
	const ownLines, allLines = `{service_name="checkout"}`, `{service_name=~".+"}`
	machines := func(more args) row {
		arguments := args{"instance": "machines"}
		maps.Copy(arguments, more)
		return calls(closed, arguments)
	}
	failures := []args{{"field": "severity_number", "gte": 17}}
	board := args{"name": "Jobs", "panels": []args{{"name": "Up", "queries": []args{{"expr": "sum by (job) (zebr_total)"}}}}}
	return map[string]row{
		"list_datasources": calls(plain, args{}),
		"find_tools":       calls(plain, args{"query": "logs"}),
		"search_reference": calls(plain, args{"query": "error ratio"}),
		"instances":        calls(plain, args{"action": "list"}),
		"did_you_mean":     calls(limited, args{"query": "payments"}, args{"query": "zebr"}),
		"call_tool":        calls(limited, args{"name": "list_services"}),
		"execute":          calls(limited, w.programs()...),

		"prometheus_query":          calls(same, args{"query": `sum(http_requests_total{job="cart"})`}, args{"query": "count by (job) (up)"}, args{"query": "zebr_total"}),
		"prometheus_query_range":    calls(same, args{"query": `sum(http_requests_total{job="cart"})`}, args{"query": "pg_up"}),
		"prometheus_series":         calls(same, args{"match": `pg_up{namespace="shop"}`}, args{"match": "pg_up"}),
		"prometheus_labels":         calls(same, args{"match": `{job="cart"}`}, args{}),
		"prometheus_label_values":   calls(same, args{"label": "pod", "match": `{job="cart"}`}, args{"label": "job"}, args{"label": "zebr_label"}),
		"prometheus_search_metrics": calls(same, args{"query": "requests"}, args{}),
		"query_metric":              calls(limited, args{"name": "http_requests_total", "group_by": []string{"job"}}, args{"name": "zebr_total"}),

		"loki_query_range":   calls(same, args{"query": ownLines, "limit": 5}, args{"query": allLines, "limit": 20}, args{"query": `{service_name="zebr-payments"}`}),
		"loki_labels":        calls(same, args{"query": ownLines}, args{}),
		"loki_label_values":  calls(same, args{"label": "k8s_pod_name", "query": ownLines}, args{"label": "service_name"}),
		"get_service_logs":   ofServices(same, "limit", 5),
		"get_log_patterns":   ofServices(same).and(args{}),
		"get_log_volume":     calls(same, args{"query": ownLines, "group_by": []string{"k8s_pod_name"}}, args{}),
		"get_log_attributes": calls(same, args{"pipeline": pipeline("checkout")}, args{}),
		"get_logs":           calls(same, args{"logjson_query": pipeline("checkout"), "limit": 5}, args{"logjson_query": pipeline(theirs), "limit": 5}),

		"tempo_search":                   ofServices(limited, "limit", 5).and(args{"query": "{} | rate() by (name)"}),
		"get_trace":                      calls(limited, args{"trace_id": w.failedTrace()}),
		"get_service_traces":             ofServices(limited, "limit", 5).and(args{"trace_id": w.failedTrace()}),
		"get_traces":                     calls(limited, args{"tracejson_query": pipeline("checkout"), "limit": 5}, args{"tracejson_query": pipeline(theirs), "limit": 5}),
		"get_trace_attributes":           calls(limited, args{}),
		"get_trace_attribute_values":     calls(same, args{"tag_name": "k8s.pod.name", "pipeline": pipeline("checkout")}, args{"tag_name": "http.route"}),
		"get_trace_attribute_deviations": ofServices(same, "comparison_mode", "errors"),

		"list_services":                   calls(limited, args{}),
		"get_service_summary":             calls(limited, args{}),
		"service_map":                     ofServices(limited).and(args{}),
		"get_service_environments":        ofServices(same).and(args{}),
		"get_service_profile":             ofServices(limited),
		"get_service_operations_summary":  ofServices(same),
		"get_service_performance_details": ofServices(limited),
		"get_slo_status":                  ofServices(same),
		"get_apm_service_deviations":      ofServices(same, "start", "-15m").and(args{"start": "-15m"}),
		"get_exceptions":                  ofServices(limited).and(args{}),
		"get_databases":                   ofServices(same).and(args{}),
		"get_database_queries":            ofServices(same, "db_system", "postgresql"),
		"get_database_slow_queries":       ofServices(limited, "limit", 5),
		"get_database_server_metrics":     calls(limited, args{"db_system": "postgresql"}),

		"investigate":           calls(limited, args{}, args{"alert": "ZebrDown"}),
		"get_incident_timeline": calls(limited, args{}),
		"get_change_events":     calls(limited, args{}),
		"correlate":             calls(limited, args{"where": failures, "expand": []string{"traces", "peers"}}),
		"query_records":         calls(limited, args{"where": failures, "limit": 10}, args{"signal": "traces", "limit": 10}),
		"list_investigations":   calls(limited, args{"start": "-30d", "end": time.Now().Add(time.Hour)}),
		"get_investigation":     {limited, []args{nil, {"id": stored["investigation"]}}},

		"list_alerts":               calls(limited, args{}, args{"name": "ZebrDown"}),
		"get_alerts":                calls(limited, args{}),
		"get_alert_config":          calls(limited, args{}),
		"get_alert_groups":          calls(limited, args{}),
		"get_alert_rule_state":      calls(limited, args{"start": "-30m", "end": "now", "step": "10m"}),
		"get_notification_channels": {limited, []args{nil, {}}},

		"get_profile_services": calls(limited, args{}),
		"get_profile_summary":  ofServices(limited),
		"get_top_functions":    ofServices(limited).and(args{"service_name": "checkout", "namespace": theirNamespace}),
		"get_flamegraph":       ofServices(limited),

		"get_workloads":      calls(limited, args{}, args{"namespace": theirNamespace}),
		"get_workload":       calls(limited, args{"name": "checkout"}, args{"name": "checkout", "namespace": theirNamespace}),
		"get_cluster_events": calls(limited, args{}, args{"namespace": theirNamespace}),

		"list_dashboards":           calls(plain, args{}),
		"get_dashboard":             calls(plain, args{"id": overview.ID}),
		"validate_dashboard":        calls(limited, args{"dashboard_id": overview.ID}, args{"dashboard_definition": board}),
		"create_dashboard":          calls(limited, args{"dashboard": board, "dry_run": true}),
		"update_dashboard":          {limited, []args{nil, {"id": stored["dashboard"], "dashboard": board, "dry_run": true}}},
		"delete_dashboard":          {plain, []args{nil, {"id": stored["dashboard"], "dry_run": true}}},
		"create_dashboard_snapshot": calls(plain, args{"dashboard_id": overview.ID, "dry_run": true}),
		"list_dashboard_snapshots":  calls(limited, args{"dashboard_id": stored["dashboard"]}),
		"get_dashboard_snapshot":    {limited, []args{nil, {"id": stored["snapshot"]}}},
		"delete_dashboard_snapshot": {limited, []args{nil, {"id": stored["snapshot"], "dry_run": true}}},

		"get_drop_rules":   {plain, []args{nil, {}}},
		"add_drop_rule":    calls(closed, args{"name": "a", "filters": []args{{"key": "severity_text", "value": "DEBUG"}}}),
		"delete_drop_rule": calls(closed, args{"name": "a"}),

		"grafana_search_dashboards": machines(nil),
		"grafana_list_datasources":  machines(nil),
		"grafana_list_folders":      machines(nil),
		"grafana_get_dashboard":     machines(args{"uid": "a"}),
		"get_nodes":                 machines(nil),
		"get_node_status":           machines(args{"node": "a"}),
		"get_cluster_status":        machines(nil),
		"get_storage":               machines(nil),
		"get_networks":              machines(nil),
		"get_vms":                   machines(nil),
		"get_containers":            machines(nil),
		"get_vm":                    machines(args{"vmid": "a"}),
		"execute_vm_command":        machines(args{"vmid": "a", "command": "true"}),
	}
}

// programs call each method that code has.
func (w world) programs() (all []args) {
	for _, call := range []string{
		`tools.call("list_services")`,
		`prometheus.instant_query("pg_up")`, `prometheus.range_query("pg_up", step="30m")`, `prometheus.get_label_names()`,
		`prometheus.get_label_values("job")`, `prometheus.get_series(["pg_up"])`, `prometheus.get_metric_names()`,
		`prometheus.get_metadata()`, `loki.query_range('{service_name=~".+"}', limit=9)`,
		`loki.instant_query('sum by (service_name) (count_over_time({service_name=~".+"}[5m]))')`, `loki.get_labels()`,
		`loki.get_label_values("service_name")`, `loki.get_series(['{service_name="cart"}', '{service_name=~"z.+"}'])`,
		`loki.get_index_stats('{service_name=~"z.+"}')`,
		`loki.get_volume('{service_name=~".+"}')`, `tempo.get_trace("` + w.failedTrace() + `")`, `tempo.search("{}", limit=3)`,
		`tempo.get_tag_names()`, `tempo.get_tag_values("name")`, `tempo.get_services()`,
	} {
		all = append(all, args{"code": "r = await " + call + "\nreturn r.model_dump() if hasattr(r, 'model_dump') else r"})
	}
	return all
}

// showsOthers looks for the secret, but not where the result only repeats an argument.
func showsOthers(result testenv.Result, arguments args) bool {
	text := strings.ToLower(result.Text)
	for _, asked := range []string{theirs, theirNamespace} {
		if strings.Contains(fmt.Sprint(arguments), asked) && (result.Error != nil || !strings.Contains(string(result.Data), asked+"-")) {
			text = strings.ReplaceAll(text, asked, "")
		}
	}
	return strings.Contains(text, secret)
}

func TestNoToolShowsATeamAnythingOfOthers(t *testing.T) {
	testenv.NeedWorker(t)
	w := start(t)
	w.raiseAlerts(t)
	stored := labels{"investigation": w.org.Investigation(t, "default", "ZebraDown")}
	stored["dashboard"], _ = w.org.Dashboard(t, "default", "Shared")
	const snapshot = "create_dashboard_snapshot"
	stored["snapshot"] = testenv.Data[struct {
		Snapshot struct {
			ID string `json:"id"`
		} `json:"snapshot"`
	}](t, w.admin.Call(t, snapshot, w.admin.DryRun(t, snapshot, args{"dashboard_id": stored["dashboard"], "name": secret}))).Snapshot.ID

	table := w.table(stored)
	var names, listed []string
	for _, set := range toolsets.All() {
		for _, declared := range set.Tools {
			names = append(names, declared.Name)
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(names)), slices.Sorted(maps.Keys(table))); diff != "" {
		t.Fatalf("the table must say what each tool does for a team (-tools +table):\n%s", diff)
	}
	for _, one := range w.agent.With("toolsets=all").List(t) {
		listed = append(listed, one.Name)
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			if one := table[name]; one.outcome != closed {
				w.check(t, name, one)
			} else if w.agent.Call(t, name, one.calls[0]).WantError(t, fault.Forbidden); slices.Contains(listed, name) {
				t.Error("it is closed, and yet listed")
			}
		})
	}
}

// check has an admin make each call first, which fills every cache.
func (w world) check(t *testing.T, name string, one row) {
	isTelling := false
	var last [2]string
	for i, arguments := range one.calls {
		if arguments == nil { // No call of this tool can succeed for the team.
			continue
		}
		whole, own := w.admin.Call(t, name, arguments), w.agent.Call(t, name, arguments)
		isTelling = isTelling || (whole.Error == nil && strings.Contains(strings.ToLower(string(whole.Data)), secret))
		if showsOthers(own, arguments) {
			t.Errorf("%v shows the others' data: %.3000s", arguments, own.Text)
		}
		// Figures name nobody, so the others' service must also look like one that does not exist.
		unnamed := strings.NewReplacer(theirs, "", nearMiss, "")
		answers := [2]string{unnamed.Replace(string(whole.Data)), unnamed.Replace(string(own.Data))}
		if arguments["service_name"] == nearMiss {
			if isTelling = isTelling || answers[0] != last[0]; answers[1] != last[1] {
				t.Errorf("the others' service gave %s, and an unknown one %s", last[1], answers[1])
			}
		}
		last = answers
		if i == 0 || name == "execute" {
			own.WantOK(t)
		}
		if i == 0 && one.outcome == same {
			if diff := cmp.Diff(testenv.Data[any](t, whole), testenv.Data[any](t, own)); diff != "" {
				t.Errorf("%v (-admin +team):\n%s", arguments, diff)
			}
		}
	}
	if isTelling != (one.outcome != plain) {
		t.Errorf("whether an admin sees the others' data is %v, so the row proves nothing or is of the wrong kind", isTelling)
	}
}

func TestEveryAnswerToATeamWithNoDataSaysThatItIsLimited(t *testing.T) {
	w := start(t)
	w.org.Team(t, "nobody", sees("nowhere"))
	agent := w.org.Agent(t, token.Spec{Team: "nobody"})
	table := w.table(nil)
	for _, set := range toolsets.All() {
		for _, declared := range set.Tools {
			one := table[declared.Name]
			if len(declared.Needs) == 0 || one.outcome == closed || one.calls[0] == nil {
				continue
			}
			if got := agent.Call(t, declared.Name, one.calls[0]); !strings.Contains(got.Text, `the team \"nobody\", which sees only`) {
				t.Errorf("%s gave %.700s", declared.Name, got.Text)
			}
		}
	}
}
