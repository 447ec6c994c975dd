package propertytest_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/relay"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/team"
)

// A trap shows the others' data to an admin. A team gets none of it: an answer, or else a refusal
// with a phrase.
type trap struct {
	tool      string
	arguments args
	refusal   string
}

func (w world) try(t *testing.T, traps ...trap) {
	t.Helper()
	for _, one := range traps {
		if whole := w.admin.Call(t, one.tool, one.arguments); !showsOthers(whole) {
			t.Errorf("%s %q is no trap, as an admin gets %.600s", one.tool, one.arguments, whole.Text)
		}
		for _, agent := range w.teams {
			result := agent.Call(t, one.tool, one.arguments)
			if one.refusal != "" {
				result.WantError(t, fault.InvalidArgument, one.refusal)
			} else if showsOthers(result.WantOK(t)) {
				t.Errorf("%s %q shows the others' data: %.2000s", one.tool, one.arguments, result.Text)
			}
		}
	}
}

func queriesOf(tool string, queries ...string) (traps []trap) {
	for _, query := range queries {
		traps = append(traps, trap{tool: tool, arguments: args{"query": query}})
	}
	return traps
}

func TestPromQLHasNoWayAround(t *testing.T) {
	w := start(t)
	w.try(t, queriesOf("prometheus_query",
		`depth{namespace="payroll"}`, `depth{namespace="payxeu"}`, `depth{namespace="pay"}`, `depth{namespace=""}`,
		`{__name__=~".+_total", job=""}`, `depth{namespace="pay",job="none"} or depth`, `max_over_time(depth[5m:1m] offset 1m)`,
		`depth @ end()`, `depth[2m]`, `topk(scalar(count(depth)), depth)`,
		`label_replace(label_replace(depth, "namespace", "pay", "", ""), "owner", "pay", "", "") and on (cluster) depth`,
		`label_join(depth, "owner", "", "cluster", "namespace")`, `count_values by (job) ("namespace", depth)`,
	)...)
	w.try(t,
		trap{tool: "prometheus_series", arguments: args{"match": []string{`depth{owner="pay"}`, `depth{namespace="payroll"}`}}},
		trap{tool: "prometheus_labels"},
		trap{tool: "prometheus_label_values", arguments: args{"label": "__name__"}},
		trap{tool: "prometheus_label_values", arguments: args{"label": "job", "match": []string{`depth{owner="pay"}`, "depth"}}},
		trap{tool: "prometheus_query", arguments: args{"query": "zebr_total"}},
	)
	// A selector inside a parameter must be counted among the team's series alone.
	if got := w.teams[0].Call(t, "prometheus_query", args{"query": `vector(scalar(count(depth)))`}); !strings.Contains(got.Text, `"value":4}`) {
		t.Errorf("got %s", got.Text)
	}
	w.teams[0].Call(t, "prometheus_query", args{"query": `info(depth)`}).WantError(t, fault.InvalidArgument, "group_left")
}

func TestLogQLHasNoWayAround(t *testing.T) {
	w := start(t)
	const all = `sum by (app) (count_over_time({app=~".+"}[1h]))`
	const own = `sum by (app) (count_over_time({app="api", owner="pay"}`
	w.try(t, queriesOf("loki_query_range",
		`{namespace="payroll"}`, `{namespace="payxeu"}`, `{namespace="pay"}`, `{app=~".+", namespace=""} | namespace="pay"`,
		`{app=~".+"} | logfmt | label_format owner="pay" | owner="pay"`, `{namespace="pay", app=~".+"} | line_format "{{.app}} }"`,
		own+"[1h])) or "+all, own+" # \"\n[1h])) or "+all+" # \"", own+" // `\n[1h])) or "+all+" // `",
		own+` /* " */ [1h])) or `+all+` /* " */`, own+" # \r\"\n[1h])) or "+all, own+" != `\\` [1h])) or "+all,
		own+` != "\\" != "\"" [1h])) or `+all, `label_replace(`+all+`, "owner", "pay", "", "")`,
	)...)
	w.try(t,
		trap{tool: "loki_labels"}, trap{tool: "loki_label_values", arguments: args{"label": "app"}},
		trap{tool: "loki_label_values", arguments: args{"label": "app", "query": `{namespace="payroll"}`}},
		trap{tool: "get_log_volume", arguments: args{"query": `{app=~".+"}`, "group_by": []string{"app"}}},
	)
	for query, phrase := range map[string]string{
		`variants(count_over_time({app="api"}[1h])) of ({app=~".+"}[1h])`: "variants",
		`{__aggregated_metric__=~".+"}`:                                   "__aggregated_metric__", `{__pattern__=~".+"}`: "__pattern__",
	} {
		w.teams[0].Call(t, "loki_query_range", args{"query": query}).WantError(t, fault.InvalidArgument, phrase)
	}
	if got := w.teams[0].Call(t, "loki_query_range", args{"query": "{}"}).WantOK(t); showsOthers(got) || !strings.Contains(got.Text, "cat") {
		t.Errorf("an empty selector gave %s", got.Text)
	}
}

func TestTraceQLHasNoWayAround(t *testing.T) {
	w := start(t)
	const show = " | select(span.word, name, resource.service.name)"
	var traps []trap
	for _, spans := range []string{
		`{}`, `{false || true}`, `{name = "get" && false || true}`, `{span.owner = "pay"}`, `{.namespace = "pay"}`,
		`{resource.owner = "repay"}`, `{resource.region = "pay"}`, `{resource.owner != "pay"}`, `{resource.owner = nil}`,
		`{!(resource.owner = "pay") || name =~ "z.*"}`, `{(resource.owner = "pay") = false || duration >= 0ns}`,
		"{span.a//b = 1} || {}", "{span.a/* = 1} || {} || {span.b*/ = 1}", "{span.a` = 1} || {} || {span.b` = 1}",
		`{span."}\"" = 1} || {}`, "{} // \"\n || {}", `{resource.owner = "pay"} && {}`, `{resource.owner = "pay"} > {}`,
		`{resource.owner = "pay"} &>> {}`, `{resource.owner = "pay"} !> {}`, `{} &< {resource.owner = "pay"}`, `{} !~ {}`,
	} {
		traps = append(traps, queriesOf("tempo_search", spans+show)...)
	}
	// Tempo takes short cuts in metrics, and does not always test each span against all conditions.
	for _, spans := range []string{`{}`, `{resource.region = "pay"}`, `{resource.owner = "repay"}`, `{duration > 0}`, `{true || false}`} {
		traps = append(traps, queriesOf("tempo_search", spans+" | count_over_time() by (span.word, name, resource.service.name)")...)
	}
	w.try(t, traps...)
	long := args{"start": "-4h", "limit": 50}
	w.try(t,
		trap{"tempo_search", args{"query": "select(span.word)"}, "must start with a filter"},
		trap{"tempo_search", args{"query": "({name = \"none\"} | count() > 0) || (by(span.word))"}, "must start with a filter"},
		trap{"tempo_search", args{"query": `{resource.owner = "pay"} | select(rootServiceName, rootName)`, "start": "-4h"}, "rootServiceName"},
		trap{"tempo_search", args{"query": `{resource.owner = "pay"} | rate() by (trace:rootName, trace:rootService)`, "start": "-4h"}, "rootName"},
		trap{"tempo_search", args{"query": `{} | compare({status = error})`}, "compare()"},
		trap{tool: "tempo_search", arguments: long},
		trap{tool: "get_trace_attributes"},
		trap{tool: "get_trace_attribute_values", arguments: args{"tag_name": "word"}},
		trap{tool: "tempo_search", arguments: args{"query": `{span.word = "zebr"}`}},
	)
}

func TestATeamThatIsAServiceGetsOnlyItsMetricsFromTempo(t *testing.T) {
	w := start(t)
	agent := w.admin.Org.TeamAgent(t, "api", team.Settings{Traces: []string{"service.name=api"}})
	for _, spans := range []string{`{}`, `{duration > 0}`, `{resource.service.name = "db" || true}`, `{status != error}`} {
		got := agent.Call(t, "tempo_search", args{"query": spans + " | count_over_time() by (resource.service.name)"}).WantOK(t)
		if data := string(got.Data); !strings.Contains(data, `"api"`) || strings.Contains(data, `"db"`) || showsOthers(got) {
			t.Errorf("%s gave %s", spans, got.Text)
		}
	}
}

// Tempo has a short cut for metrics whose conditions are all on intrinsics or the service's name.
func TestATeamOfServicesHasItsFiltersAppliedToMetrics(t *testing.T) {
	w := start(t)
	for name, guard := range (labels{"api": `resource.service.name = "api"`, "api,db": `resource.service.name =~ "api|db"`}) {
		agent := w.admin.Org.TeamAgent(t, strings.ReplaceAll(name, ",", "-"), team.Settings{Traces: []string{"service.name=" + name}})
		for spans, matches := range map[string]bool{
			`false`: false, `1 > 2`: false, `name = "get" && false`: false, `name = "get"`: true,
			`(status = error) = false`: false, // Tempo fetches only the failed spans, and the short cut would count them.
		} {
			const count = "} | count_over_time()"
			got := agent.Call(t, "tempo_search", args{"query": "{" + spans + count}).WantOK(t)
			// A condition on an attribute of the span keeps the admin's query from the short cut.
			want := w.admin.Call(t, "tempo_search", args{"query": "{span.size >= 0 && " + guard + " && " + spans + count}).WantOK(t)
			if string(got.Data) != string(want.Data) || regexp.MustCompile(`"values":\[[^\]]*[1-9]`).Match(got.Data) != matches {
				t.Errorf("as %s, {%s} gave %s, want %s", name, spans, got.Data, want.Data)
			}
		}
	}
}

// Tempo skips the second 1,024 bytes of a query if a number ends the first. It would then go on
// inside a string, and read that as code.
func TestALongTraceQLQueryCannotMakeTempoSkipTheGuard(t *testing.T) {
	w := start(t)
	const head, escape = `{(resource.owner="pay")&&(name="`, `s)||(true)}| select(span.word)//`
	build := func(first int) string {
		own := `{name="` + strings.Repeat("x", first) + `"||duration > 1000ms||name="`
		return own + strings.Repeat("y", 1024-len(`s||name="`)) + escape + `"}`
	}
	aimed := 1024 - len(head) - len(`"||duration > 1000m`)
	unpadded := strings.Replace(strings.TrimSuffix(build(aimed), "}")+")}", `{name="`, head, 1)
	asked := url.Values{"q": {unpadded}, "start": {fmt.Sprint(w.now.Add(-time.Hour).Unix())}, "end": {fmt.Sprint(w.now.Unix())}, "limit": {"50"}}
	direct, err := testenv.Send(t.Context(), http.MethodGet, w.env.Tempo+"/api/search?"+asked.Encode(), nil, nil)
	if err != nil || !strings.Contains(string(direct.Body), secret) {
		t.Errorf("this is no trap, as Tempo answers the plainly guarded query with %.300s, %v", direct.Body, err)
	}
	for first := aimed - 3; first <= aimed+3; first++ {
		if got := w.teams[1].Call(t, "tempo_search", args{"query": build(first)}).WantOK(t); len(testenv.Data[hits](t, got).Traces) > 0 {
			t.Errorf("with %d bytes, got %.2000s", first, got.Text)
		}
	}
}

type hits struct {
	Traces []map[string]any `json:"traces"`
}

func TestASearchTellsNothingOfTheWholeTrace(t *testing.T) {
	w := start(t)
	search := func(arguments args) []map[string]any {
		arguments["start"], arguments["end"] = "-4h", "-2h"
		return testenv.Data[hits](t, w.teams[0].Call(t, "tempo_search", arguments)).Traces
	}
	want := []map[string]any{{
		"trace_id": crossingTrace, "start": w.now.Add(-3*time.Hour + time.Second).Format(time.RFC3339), "duration_ms": 6000.0,
	}}
	if diff := cmp.Diff(want, search(args{})); diff != "" {
		t.Error(diff)
	}
	if found := search(args{"min_duration": "7s"}); len(found) > 0 {
		t.Errorf("the trace's 8 s were matched: %v", found)
	}
	if found := search(args{"query": `{name = "step 1"} >> {name = "step 3"}`}); len(found) != 1 {
		t.Errorf(">> should see through the others' spans, and gave %v", found)
	}
}

func TestPagesOfASearchGiveEachOfATeamsTracesOnce(t *testing.T) {
	w := start(t)
	seen, end := map[any]int{}, w.now.Format(time.RFC3339)
	for range randomTraces {
		page := w.teams[0].Call(t, "tempo_search", args{"start": w.now.Add(-time.Hour).Format(time.RFC3339), "end": end, "limit": 5})
		for _, trace := range testenv.Data[hits](t, page).Traces {
			seen[trace["trace_id"]]++
		}
		_, advice, hasMore := strings.Cut(strings.Join(page.Hints, ""), "set end to ")
		if end, _, _ = strings.Cut(advice, " "); !hasMore {
			break
		}
	}
	for n := range randomTraces {
		if want := min(n%4, 1); seen[traceID(n)] != want {
			t.Errorf("trace %d came %d times, not %d", n, seen[traceID(n)], want)
		}
	}
}

func TestPagesReachMatchesThatCameLongAfterTheirTracesBegan(t *testing.T) {
	w := start(t)
	nextEnd := regexp.MustCompile(`set end to (\S+Z)`)
	searches := map[string]args{
		"tempo_search": {"service_name": "consumer"}, "get_service_traces": {"service_name": "consumer"},
		"get_traces":    {"tracejson_query": []args{{"type": "filter", "query": args{"$eq": []string{"ServiceName", "consumer"}}}}},
		"query_records": {"signal": "traces", "where": []args{{"attr": "service.name", "eq": "consumer"}}},
	}
	// The tools share what is discovered, so their order decides which requests Tempo gets.
	for _, tool := range slices.Sorted(maps.Keys(searches)) {
		arguments := searches[tool]
		for who, agent := range map[string]*testenv.Agent{"an admin": w.admin, "the team": w.teams[1]} {
			arguments["start"], arguments["end"], arguments["limit"] = "-7h", "-5h", 4
			seen := map[any]int{}
			for range queuedTraces {
				page := agent.Call(t, tool, arguments)
				data := testenv.Data[map[string]any](t, page)
				for _, item := range append(listOf(data["traces"]), listOf(data["records"])...) {
					seen[item["trace_id"]]++
				}
				next := nextEnd.FindStringSubmatch(strings.Join(page.Hints, " "))
				if next == nil {
					break
				}
				arguments["start"], arguments["end"] = w.now.Add(-7*time.Hour).Format(time.RFC3339), next[1]
			}
			for n := range queuedTraces {
				if count := seen[traceID(2000+n)]; count != 1 {
					t.Errorf("%s gave %s trace %d %d times", tool, who, n, count)
				}
			}
		}
	}
}

func TestATraceSaysWhereItLeftTheTeamAndHasNothingBeyond(t *testing.T) {
	w := start(t)
	result := w.teams[0].Call(t, "get_trace", args{"trace_id": crossingTrace})
	result.WantNotes(t, `left your team at "inner step 1"`, `from outside your team at "inner step 1", "inner step 3"`)
	type row struct {
		Name   string `json:"name"`
		Enters bool   `json:"enters_team"`
		Leaves bool   `json:"leaves_team"`
	}
	got := testenv.Data[struct {
		Spans      []row   `json:"spans"`
		DurationMS float64 `json:"duration_ms"`
	}](t, result)
	if diff := cmp.Diff([]row{{"step 1", true, true}, {"step 3", true, false}}, got.Spans); diff != "" || got.DurationMS != 6000 || len(result.Warnings) != 2 {
		t.Errorf("%s\nin %s", diff, result.Text)
	}

	w.admin.Call(t, "get_trace", args{"trace_id": othersTrace}).WantOK(t)
	hidden, unknown := w.teams[0].Call(t, "get_trace", args{"trace_id": othersTrace}), w.teams[0].Call(t, "get_trace", args{"trace_id": traceID(999)})
	if hidden.WantError(t, fault.NotFound, `the team "pay"`); strings.ReplaceAll(hidden.Text, othersTrace, traceID(999)) != unknown.Text {
		t.Errorf("a trace of others gave %s, and an unknown one %s", hidden.Text, unknown.Text)
	}
}

// Prometheus before 2.24 and Loki before 3.1 are the real ones without those parameters.
func TestListsKeepToTheTeamWhereABackendIgnoresTheirSelectors(t *testing.T) {
	w := start(t)
	ignoring := func(address string) string {
		next := relay.To(t, address)
		server := httptest.NewServer(http.HandlerFunc(func(to http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.URL.Path, "/label") && r.ParseForm() == nil {
				r.Form.Del("match[]")
				r.Form.Del("query")
				r.Method, r.URL.RawQuery, r.Body, r.ContentLength = http.MethodGet, r.Form.Encode(), http.NoBody, 0
			}
			next.ServeHTTP(to, r)
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	org := w.server.Agent(t, testenv.Sources{datasource.Prometheus: ignoring(w.env.Prometheus), datasource.Loki: ignoring(w.env.Loki)}).Org
	agent := org.TeamAgent(t, "owner", inEverySignal("owner=pay"))
	for tool, arguments := range map[string]args{
		"prometheus_labels": {}, "prometheus_label_values": {"label": "job"}, "loki_labels": {}, "loki_label_values": {"label": "app"},
	} {
		if diff := cmp.Diff(answerOf(t, w.owner.Call(t, tool, arguments).WantOK(t)), answerOf(t, agent.Call(t, tool, arguments))); diff != "" {
			t.Errorf("%s (-alone +team):\n%s", tool, diff)
		}
	}
}
