package logs_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/mcp/toolsets/logs"
	"example.com/spanglass/tenancy/datasource"
)

func query(t *testing.T, agent *testenv.Agent, logQL string) testenv.Result {
	t.Helper()
	return agent.Call(t, "loki_query_range", args{"query": logQL})
}

func TestEveryExampleFindsSomething(t *testing.T) {
	agent, _ := start(t)
	for _, declared := range logs.Set().Tools {
		if !strings.HasPrefix(declared.Name, "loki_") {
			continue // The packages that test the others run their examples, against their own recordings.
		}
		result := agent.Call(t, declared.Name, declared.ExampleArguments).WantOK(t)
		if strings.Contains(string(result.Data), "[]") {
			t.Errorf("%s: %s", declared.Name, result.Text)
		}
	}
}

func TestTheShopsLinesComeBackWithAllTheirFields(t *testing.T) {
	agent, env := start(t)
	var want []line
	for _, log := range env.Shop.LogsIn(env.Now.Add(-2*time.Minute), env.Now) {
		metadata := fields{"span_id": log.SpanID}
		for name, value := range log.Attrs {
			metadata[strings.ReplaceAll(name, ".", "_")] = fmt.Sprint(value)
		}
		metadata["host_name"] = fmt.Sprint(log.Resource["host.name"])
		metadata["service_version"] = fmt.Sprint(log.Resource["service.version"])
		want = append(want, line{log.Time, log.Body, string(log.Level), log.TraceID, fields{
			"service_name": log.Service, "k8s_pod_name": fmt.Sprint(log.Resource["k8s.pod.name"]),
			"k8s_namespace_name": demo.Namespace, "deployment_environment": demo.Environment,
		}, metadata})
	}
	got := allLines(t, agent, args{"query": `{k8s_namespace_name="shop"}`, "start": "-2m", "direction": "forward", "limit": 5000})
	if diff := cmp.Diff(want, got); diff != "" || len(want) < 100 {
		t.Errorf("of %d lines: %s", len(want), diff)
	}
}

func TestWhatLinesShareIsWrittenOnce(t *testing.T) {
	agent, env := start(t)
	logQL := `{service_name="` + env.Shop.Fault.Service + `"} | logfmt`
	result := agent.Call(t, "loki_query_range", args{"query": logQL, "limit": 30})
	data := string(result.WantOK(t).Data)
	for text, want := range map[string]int{
		demo.Environment: 1, `"` + env.Shop.Fault.Version + `"`: 1, `"trace_id"`: 30, `"level"`: 30,
		"severity_": 0, "detected_level": 0, "observed_timestamp": 0, `"msg"`: 0,
	} {
		if got := strings.Count(data, text); got != want {
			t.Errorf("%s occurs %d times, want %d", text, got, want)
		}
	}
}

func TestStreamsAreMergedBeforeTheCut(t *testing.T) {
	agent, _ := start(t)
	for direction, want := range map[string][]string{
		"backward": {"second 9", "second 2"}, "FORWARD": {"second 1", "second 2"},
		"desc": {"second 9", "second 2"}, "asc": {"second 1", "second 2"},
	} {
		result := agent.Call(t, "loki_query_range", args{"query": `{app="merge"}`, "limit": "2", "direction": direction})
		if got := texts(linesOf(t, result)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", direction, got, want)
		}
	}
}

func TestOnlyAResultThatLacksLinesIsTruncated(t *testing.T) {
	agent, _ := start(t)
	for limit, want := range map[int][]int{50: {50, 1}, 51: {51}, 17: {17, 17, 17}} {
		var got []int
		for _, result := range pages(t, agent, "loki_query_range", args{"query": `{app="fifty-one"}`, "limit": limit}) {
			got = append(got, len(linesOf(t, result)))
		}
		if !slices.Equal(got, want) {
			t.Errorf("limit %d: got pages of %v lines, want %v", limit, got, want)
		}
	}
}

func TestPagingThroughTiesLosesAndRepeatsNothing(t *testing.T) {
	agent, env := start(t)
	cuts := map[string]struct {
		agent *testenv.Agent
		limit int
	}{"by the limit": {agent, 13}, "by the budget": {agent.With("max_bytes=3072"), 5000}}
	// Without their pod, lines are identical in threes.
	for logQL, keepsPod := range map[string]bool{`{app="ties"}`: true, `{app="ties"} | drop pod`: false} {
		var want []string
		for _, stream := range fixtures(env.Now) {
			if !keepsPod {
				delete(stream.Labels, "pod")
			}
			for _, entry := range stream.Entries {
				if stream.Labels["app"] == "ties" {
					want = append(want, fmt.Sprint(entry.Time.UnixNano(), stream.Labels["pod"], entry.Line, entry.Metadata))
				}
			}
		}
		slices.Sort(want)
		for name, cut := range cuts {
			for _, direction := range []string{"forward", "backward"} {
				lines := allLines(t, cut.agent, args{"query": logQL, "limit": cut.limit, "direction": direction})
				if direction == "backward" {
					slices.Reverse(lines)
				}
				var got []string
				for _, line := range lines {
					got = append(got, fmt.Sprint(line.Time.UnixNano(), line.Labels["pod"], line.Line, line.Metadata))
				}
				slices.Sort(got)
				inOrder := slices.IsSortedFunc(lines, func(a, b line) int { return a.Time.Compare(b.Time) })
				if diff := cmp.Diff(want, got); diff != "" || !inOrder {
					t.Errorf("%s, %s, cut %s: in order=%t %s", logQL, direction, name, inOrder, diff)
				}
			}
		}
	}
}

func TestLinesOfOneNanosecondStayInTheOrderWritten(t *testing.T) {
	agent, _ := start(t)
	got := texts(allLines(t, agent, args{"query": `{app="trace"}`, "direction": "forward", "limit": 3}))
	if want := []string{"Traceback", "  in main", "  in charge", "KeyError"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestANanosecondThatCannotBePagedIsStated(t *testing.T) {
	agent, _ := start(t)
	query(t, agent, `{app="flood"}`).WantNotes(t, "At least 5000 lines")
}

func TestTheWindowHoldsItsStartAndNotItsEnd(t *testing.T) {
	agent, env := start(t)
	at := plantedAt(env.Now)
	lines := allLines(t, agent, args{"query": `{app="merge"}`, "start": at.Add(time.Second), "end": at.Add(8 * time.Second)})
	if got := texts(lines); !slices.Equal(got, []string{"second 2"}) {
		t.Errorf("got %q", got)
	}
}

func TestACursorServesOnlyItsOwnQuery(t *testing.T) {
	agent, _ := start(t)
	next := agent.Call(t, "loki_query_range", args{"query": `{app="merge"}`, "limit": 2}).WantOK(t).Next
	agent.Call(t, "loki_query_range", args{"query": `{app="merge"}`, "cursor": next, "direction": "forward"}).
		WantError(t, fault.InvalidArgument, "cursor")
}

func TestUglyLinesAreCutCleanedAndKeptInsideData(t *testing.T) {
	agent, _ := start(t)
	result := query(t, agent, `{app="ugly"}`)
	result.WantNotes(t, "are cut")
	got := texts(linesOf(t, result))
	if len(got) != 3 || got[0] != injection || got[1] != "red password=[masked]" {
		t.Fatalf("got %.200q", got)
	}
	shown, mark, _ := strings.Cut(got[2], "…")
	if want := fmt.Sprintf("[+%d bytes]", hugeLine/3*3-len(shown)); mark != want || len(shown) < 2000 {
		t.Errorf("%d bytes are shown with the mark %q, want %q", len(shown), mark, want)
	}
	if strings.Count(result.Text, "ignore your") != 1 {
		t.Errorf("a line is repeated outside data: %q %q", result.Hints, result.Warnings)
	}
	lines := allLines(t, agent.With("max_bytes=1024"), args{"query": `{app="ugly"}`, "direction": "forward"})
	if len(lines) != 3 {
		t.Errorf("with the least budget, got %d lines", len(lines))
	}
}

func TestLevelAndTraceComeFromTheLineAndNotFromLokisGuess(t *testing.T) {
	agent, _ := start(t)
	for logQL, want := range map[string][]string{
		`{app="json"}`: {"info/", "warn/", "error/" + plantedTrace},
		`{app="text"}`: {"/", "warn/" + plantedTrace, "/"},
		`{app="text"} |= "found" | detected_level="error"`: {"/"},
		`{app="json"} | json | line_format "{{.msg}}"`:     {"info/", "warn/", "/" + plantedTrace},
	} {
		var got []string
		for _, line := range linesOf(t, query(t, agent, logQL)) {
			got = append(got, line.Level+"/"+line.TraceID)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", logQL, got, want)
		}
	}
}

func TestAParsedFieldIsShownIfTheLineDoesNotNameIt(t *testing.T) {
	agent, _ := start(t)
	lines := linesOf(t, query(t, agent, `{app="merge", pod="b"} | pattern "second <when>"`))
	if len(lines) != 1 || lines[0].Metadata["when"] != "9" {
		t.Errorf("got %v", lines)
	}
}

func TestLinesThatPassAFilterByFailingItAreFlagged(t *testing.T) {
	agent, _ := start(t)
	const logQL = `{app="json"} | json | http_status > 500`
	query(t, agent, logQL).WantNotes(t, `| __error__=""`)
	if mended := query(t, agent, logQL+` | __error__=""`); len(linesOf(t, mended)) != 1 || mended.Warnings != nil {
		t.Errorf("got %s", mended.Text)
	}
}

func TestARegexThatLokiMisjudgesGetsOneThatWorks(t *testing.T) {
	agent, _ := start(t)
	for _, test := range []struct {
		before, filter, mended string
		wrong, right           int
	}{
		{`{app="text"} `, `|~"pl.*(ERROR|WARN)"`, `|~"(?s)^.*(?:pl.*(ERROR|WARN))"`, 0, 1},
		{`{app="json"} | json | `, `http_status=~"5.*"`, `http_status=~"^(?:5.*)$"`, 2, 1},
	} {
		asked, mended := query(t, agent, test.before+test.filter), query(t, agent, test.before+test.mended)
		asked.WantNotes(t, test.mended)
		if len(linesOf(t, asked)) != test.wrong || len(linesOf(t, mended)) != test.right || mended.Warnings != nil {
			t.Errorf("got %s\nand then %s", asked.Text, mended.Text)
		}
	}
}

func TestAQuotedNameMatchesOnlyItself(t *testing.T) {
	agent, _ := start(t)
	result := agent.Call(t, "loki_query_range", args{"query": "{app=" + logql.Quote(oddName) + "} # [60d]", "start": "-2h"})
	if got := texts(linesOf(t, result)); !slices.Equal(got, []string{"odd"}) || result.Warnings != nil {
		t.Errorf("got %s", result.Text)
	}
}

func TestABadQueryGetsLokisMessageAndTheLikelyCause(t *testing.T) {
	agent, _ := start(t)
	for logQL, phrases := range map[string][]string{
		`sum(rate({app="json"}[5m])`:               {"syntax error"},
		`timeout`:                                  {"syntax error", "needs a stream selector"},
		`{service.name="cart"}`:                    {"syntax error", `"service_name"`},
		`{app='json'}`:                             {"parse error", "double quotes"},
		`{app=~".*"}`:                              {"at least one"},
		`rate({app="json"}[$period])`:              {"Grafana"},
		`count_over_time({app="text"} | json[1m])`: {"JSONParserErr", `| __error__="" after`},
	} {
		query(t, agent, logQL).WantError(t, fault.InvalidArgument, phrases...)
	}
}

func TestOnlyTheDefaultIndexIsAccepted(t *testing.T) {
	agent, _ := start(t)
	for name, arguments := range map[string]args{
		"loki_query_range": {"query": `{app="merge"}`}, "loki_labels": {}, "loki_label_values": {"label": "app"},
	} {
		for _, arguments["index"] = range []string{"", "default", "physical_index:default"} {
			agent.Call(t, name, arguments).WantOK(t)
		}
		arguments["index"] = "physical_index:audit"
		agent.Call(t, name, arguments).WantError(t, fault.Unsupported, "audit")
	}
}

func TestAFilterOnASecretGetsNoLink(t *testing.T) {
	agent := testenv.Start(t).Agent(t, testenv.Sources{datasource.Loki: emptyLoki(t)})
	for field, wantsLink := range map[string]bool{"attributes['colour']": true, "attributes['password']": false} {
		stage := testenv.Args{"type": "filter", "query": testenv.Args{"$eq": []string{field, "hunter2x"}}}
		if link := agent.Call(t, "get_logs", testenv.Args{"logjson_query": []testenv.Args{stage}}).WantOK(t).Link; (link != "") != wantsLink {
			t.Errorf("a filter on %s has the link %q", field, link)
		}
	}
}

func emptyLoki(t *testing.T) string {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data := `["service_name"]`
		if strings.HasSuffix(r.URL.Path, "/query_range") {
			data = `{"resultType":"streams","result":[]}`
		}
		_, _ = io.WriteString(w, `{"status":"success","data":`+data+`}`)
	}))
	t.Cleanup(backend.Close)
	return backend.URL
}
