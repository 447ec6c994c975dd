package formatstest

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/datasource"
)

type args = testenv.Args

// shown is a line of get_service_logs, get_logs or loki_query_range, or a record of query_records.
type shown struct {
	Time     time.Time `json:"time"`
	Level    string    `json:"level"`
	Severity string    `json:"severity_text"`
	Trace    string    `json:"trace_id"`
}

// reader asks about one service.
type reader struct {
	agent   *testenv.Agent
	now     time.Time
	service string
	written []line
}

func (r reader) lines(t *testing.T, tool string, arguments args) map[time.Time]shown {
	t.Helper()
	arguments["limit"], arguments["start"] = 500, "-1h"
	found := map[time.Time]shown{}
	for {
		result := r.agent.Call(t, tool, arguments).WantOK(t)
		page := testenv.Data[struct {
			Lines   []shown `json:"lines"`
			Records []shown `json:"records"`
		}](t, result)
		for _, one := range append(page.Lines, page.Records...) {
			one.Level += strings.ToLower(one.Severity)
			found[one.Time] = one
		}
		if result.Next == "" {
			return found
		}
		arguments["cursor"] = result.Next
	}
}

func test(operator, field, value string) args { return args{operator: []string{field, value}} }

func (r reader) where(tests ...args) []args {
	return append([]args{test("$eq", "ServiceName", r.service)}, tests...)
}

func (r reader) pipeline(tests ...args) []args {
	return []args{{"type": "filter", "query": args{"$and": r.where(tests...)}}}
}

func (r reader) selector() string { return `{service_name="` + r.service + `"}` }

func TestEveryToolReadsEveryFormatAlike(t *testing.T) {
	env := suite.Get(t)
	server := testenv.Start(t, testenv.At(env.Now))
	for service, written := range services() {
		t.Run(service, func(t *testing.T) {
			r := reader{server.Agent(t, testenv.Sources{datasource.Loki: env.Loki}), env.Now, service, written}
			r.levelAndTrace(t)
			r.filters(t)
			r.volume(t)
			r.frame(t)
			if service != mixed {
				r.patterns(t)
			} else {
				r.groups(t)
			}
		})
	}
}

func (r reader) levelAndTrace(t *testing.T) {
	for tool, arguments := range map[string]args{
		"get_service_logs": {"service_name": r.service},
		"get_logs":         {"logjson_query": r.pipeline()},
		"query_records":    {"where": r.where()},
		"loki_query_range": {"query": r.selector()},
	} {
		found := r.lines(t, tool, arguments)
		for i, want := range r.written {
			if got := found[timeOf(r.now, i)]; got.Level != want.level || got.Trace != want.trace {
				t.Errorf("%s: %q has the level %q and the trace %q", tool, want.text, got.Level, got.Trace)
			}
		}
	}
}

func (r reader) filters(t *testing.T) {
	for _, level := range []string{"info", "warn", "error"} {
		isWanted := func(one line) bool { return one.level == level }
		r.wantLines(t, "get_service_logs", args{"service_name": r.service, "severity_filters": []string{level}}, isWanted)
		r.wantLines(t, "get_logs", args{"logjson_query": r.pipeline(test("$eq", "SeverityText", level))}, isWanted)
	}
	r.wantMatches(t, test("$gte", "SeverityNumber", "17"), func(one line) bool { return one.level == "error" })
	for _, id := range []string{traceID, strings.Repeat("0", 16) + shortTrace} {
		if slices.ContainsFunc(r.written, func(one line) bool { return one.trace == id }) {
			r.wantMatches(t, test("$eq", "TraceId", id), func(one line) bool { return one.trace == id })
		}
	}
}

func (r reader) wantLines(t *testing.T, tool string, arguments args, isWanted func(line) bool) {
	t.Helper()
	found := r.lines(t, tool, arguments)
	for i, one := range r.written {
		if _, has := found[timeOf(r.now, i)]; has != isWanted(one) {
			t.Errorf("%s %v: found is %v for %q", tool, arguments, has, one.text)
		}
	}
}

// wantMatches has a condition both listed and counted. A watch counts as get_logs does.
func (r reader) wantMatches(t *testing.T, condition args, isWanted func(line) bool) {
	t.Helper()
	r.wantLines(t, "query_records", args{"where": r.where(condition)}, isWanted)
	count := args{"type": "aggregate", "aggregates": []args{{"function": args{"$count": []any{}}, "as": "n"}}}
	result := r.agent.Call(t, "get_logs", args{"logjson_query": append(r.pipeline(condition), count), "start": "-1h"}).WantOK(t)
	rows := testenv.Data[struct {
		Rows []map[string]int `json:"rows"`
	}](t, result).Rows
	if want := r.count(isWanted); len(rows) != 1 || rows[0]["n"] != want {
		t.Errorf("%v counts %v, want %d", condition, rows, want)
	}
}

func (r reader) count(is func(line) bool) (count int) {
	for _, one := range r.written {
		if is(one) {
			count++
		}
	}
	return count
}

// groups wants one for each level, however its lines spell it.
func (r reader) groups(t *testing.T) {
	count := args{
		"type": "aggregate", "aggregates": []args{{"function": args{"$count": []any{}}, "as": "n"}},
		"groupby": args{"SeverityText": "level"},
	}
	result := r.agent.Call(t, "get_logs", args{"logjson_query": append(r.pipeline(), count), "start": "-1h"}).WantOK(t)
	got, want := map[string]int{}, map[string]int{}
	for _, row := range testenv.Data[struct {
		Rows []struct {
			Level string `json:"level"`
			Count int    `json:"n"`
		} `json:"rows"`
	}](t, result).Rows {
		got[row.Level] = row.Count
	}
	for _, one := range r.written {
		want[strings.ToUpper(one.level)]++
	}
	if !maps.Equal(got, want) {
		t.Errorf("the groups are %v, want %v", got, want)
	}
}

// frame wants the errors counted, and their traces.
func (r reader) frame(t *testing.T) {
	result := r.agent.Call(t, "correlate", args{"where": r.where(test("$eq", "SeverityText", "error"))}).WantOK(t)
	got := testenv.Data[struct {
		Frame struct {
			Matches int     `json:"matches"`
			Traces  []shown `json:"traces"`
		} `json:"frame"`
	}](t, result).Frame
	want, traces := map[string]bool{}, map[string]bool{}
	for _, one := range r.written {
		if one.level == "error" && one.trace != "" {
			want[one.trace] = true
		}
	}
	for _, one := range got.Traces {
		traces[one.Trace] = true
	}
	if got.Matches != r.count(func(one line) bool { return one.level == "error" }) || !maps.Equal(traces, want) {
		t.Errorf("want the errors, with the traces %v: %s", want, result.Text)
	}
}

func (r reader) volume(t *testing.T) {
	want, all := map[string]float64{}, 0.0
	for _, one := range r.written {
		want[one.level] += float64(len(one.text))
		all += float64(len(one.text))
	}
	result := r.agent.Call(t, "get_log_volume", args{"query": r.selector()}).WantOK(t)
	groups := testenv.Data[struct {
		Groups []struct {
			Shares map[string]float64 `json:"level_share"`
		} `json:"groups"`
	}](t, result).Groups
	isShare := func(share, bytes float64) bool { return math.Abs(share-bytes/all) < 0.001 }
	if len(groups) != 1 || !maps.EqualFunc(groups[0].Shares, want, isShare) {
		t.Errorf("want the bytes %v, got %s", want, result.Text)
	}
}

// patterns wants one for each message, however its lines were wrapped.
func (r reader) patterns(t *testing.T) {
	type pattern struct {
		Pattern string `json:"template"`
		Level   string `json:"level"`
		Trace   string `json:"trace_id"`
	}
	result := r.agent.Call(t, "get_log_patterns", args{"service_name": r.service}).WantOK(t)
	found := testenv.Data[struct {
		Patterns []pattern `json:"patterns"`
	}](t, result).Patterns
	messages := map[string]string{}
	for _, one := range r.written {
		messages[one.level] = one.message
	}
	for level, message := range messages {
		has := slices.ContainsFunc(found, func(one pattern) bool {
			return one.Level == level && strings.Contains(one.Pattern, message) && one.Trace == r.written[0].trace
		})
		if !has || len(found) != len(messages) {
			t.Fatalf("want %d patterns, and %q at %s: %s", len(messages), message, level, result.Text)
		}
	}
}
