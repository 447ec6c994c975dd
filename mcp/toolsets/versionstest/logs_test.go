package versionstest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/proxmoxtest"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/token"
)

func logQuestions() []question {
	return []question{
		{"log patterns", logs, askPatterns},
		{"log volume", logs, askVolume},
		{"errors by service", logs, askErrorsByService},
		{"lines of a trace", logs, askLinesOfTrace},
		{"release in logs", logs, askReleaseInLogs},
		{"logs under another label", logs, askShipped},
		{"levels as labels of some streams", logs, askPartlyLabelled},
		{"hosts in logs", logs, askHosts},
	}
}

// shippedLines are those of the service ferry, which a shipper sends. Loki 3.0 guesses the first for debug, the
// second for an error and the third for info.
var shippedLines = []struct{ text, level string }{
	{`{"level":"info","msg":"sailed"}`, "info"},
	{"2026-03-02 09:14:07 INFO no error found at \x1b[3mpier\x1b[0m=north", "info"},
	{"E0302 09:14:07.331000 1 ramp.go:41] the ramp is stuck", "error"},
}

// shipping is before the fixture, so that the other questions do not see it.
var shipping = window{70 * time.Minute, 60 * time.Minute}

// loadLogs adds to the fixture streams whose service_name is the shipper's, and whose app is the service.
func loadLogs(ctx context.Context, now time.Time, w demo.Writers) error {
	ferry := demo.Stream{Labels: map[string]string{"service_name": "unknown_service", "app": "ferry", "host": "shop-1"}}
	for i, line := range shippedLines {
		ferry.Entries = append(ferry.Entries, demo.Entry{Time: now.Add(time.Duration(i+1)*time.Second - shipping.start), Line: line.text})
	}
	// A shipper has labelled those of tug's lines for which it knew the level.
	var tug []demo.Stream
	for i, level := range []string{"", "warn", "", "fatal"} {
		tug = append(tug, demo.Stream{Labels: map[string]string{"service_name": "unknown_service", "app": "tug"}})
		tug[i].Entries = []demo.Entry{{Time: now.Add(time.Duration(i+1)*time.Second - shipping.start), Line: "set level=error"}}
		if level != "" {
			tug[i].Labels["level"] = level
		}
	}
	return errors.Join(w.Load(ctx, fixture(now)), w.Loki.Push(ctx, append(tug, ferry)))
}

func (a asking) linesOf(over window, service string, levels ...demo.Level) (count int) {
	for _, level := range levels {
		count += a.truth(over).Services[service].Logs[level]
	}
	return count
}

func askPatterns(a asking) {
	type pattern struct {
		Template string `json:"template"`
		Level    string `json:"level"`
		Count    *int   `json:"count"`
		Change   string `json:"change"`
	}
	fault := a.data.Fault
	got := testenv.Data[struct {
		Patterns []pattern `json:"patterns"`
	}](a, a.call("get_log_patterns", duringFault, args{"service_name": fault.Service})).Patterns
	if len(got) != 2 || got[0].Template != fault.Message || got[0].Level != "error" || got[0].Change != "new" || got[1].Change != "" {
		a.Fatalf("the patterns are %+v", got)
	}
	a.wantNear("the errors", got[0].Count, a.linesOf(duringFault, fault.Service, demo.Error))
	a.wantNear("the other lines", got[1].Count, a.linesOf(duringFault, fault.Service, demo.Info))
}

type volume struct {
	Service string             `json:"service"`
	Lines   *int               `json:"lines"`
	Shares  map[string]float64 `json:"level_share"`
}

func (a asking) volumeOf(over window, service string) volume {
	got := testenv.Data[struct {
		Groups []volume `json:"groups"`
	}](a, a.call("get_log_volume", over, args{}))
	return pick(a, service, got.Groups, func(row volume) bool { return row.Service == service })
}

func askVolume(a asking) {
	for _, name := range servers() {
		a.wantNear(name+"'s lines", a.volumeOf(long, name).Lines, a.linesOf(long, name, demo.Info, demo.Error))
	}
}

func askErrorsByService(a asking) {
	got := testenv.Data[struct {
		Rows []figures `json:"rows"`
	}](a, a.call("get_logs", long, args{"logjson_query": []args{
		{"type": "filter", "query": args{"$eq": []string{"SeverityText", "error"}}},
		{"type": "aggregate", "aggregates": []args{{"function": args{"$count": []any{}}, "as": "error_count"}}, "groupby": args{"ServiceName": "name"}},
	}}))
	for _, name := range servers() {
		a.wantNear(name+"'s errors", pick(a, name, got.Rows, named(name)).Errors, a.linesOf(long, name, demo.Error))
	}
}

type logRecord struct {
	Service string `json:"service"`
	Level   string `json:"severity_text"`
}

func (a asking) records(over window, where ...args) []logRecord {
	return testenv.Data[struct {
		Records []logRecord `json:"records"`
	}](a, a.call("query_records", over, args{"signal": "logs", "where": where})).Records
}

func askLinesOfTrace(a asking) {
	line := pick(a, "an error", a.data.Logs, func(line demo.Log) bool { return line.Level == demo.Error })
	want := []logRecord{{"gateway", "ERROR"}, {"orders", "ERROR"}, {"payments", "ERROR"}}
	if got := a.records(long, args{"field": "trace_id", "eq": line.TraceID}); !slices.Equal(got, want) {
		a.Errorf("the lines are %v", got)
	}
}

func askReleaseInLogs(a asking) {
	got := testenv.Data[struct {
		Events []struct {
			Service string `json:"service"`
			Version string `json:"version"`
		} `json:"events"`
	}](a, a.call("get_change_events", long, args{})).Events
	if len(got) != 1 || got[0].Service != a.data.Fault.Service || got[0].Version != a.data.Fault.Version {
		a.Errorf("the changes are %+v", got)
	}
}

func askShipped(a asking) {
	levelsOf := func(arguments args) (levels []string) {
		arguments["service_name"] = "ferry"
		for _, line := range testenv.Data[struct {
			Lines []struct {
				Level string `json:"level"`
			} `json:"lines"`
		}](a, a.call("get_service_logs", shipping, arguments)).Lines {
			levels = append(levels, line.Level)
		}
		return levels
	}
	ofFerry := args{"attr": "service.name", "eq": "ferry"}
	got := fmt.Sprint(
		levelsOf(args{}), levelsOf(args{"severity_filters": []string{"error"}}), levelsOf(args{"body_filters": []string{"pier=north"}}),
		a.records(shipping, ofFerry, args{"field": "severity_text", "eq": "info"}),
		a.records(shipping, ofFerry, args{"field": "body", "contains": "pier=north"}),
	)
	if want := "[error info info] [error] [info] [{ferry INFO} {ferry INFO}] [{ferry INFO}]"; got != want {
		a.Errorf("got %s, want %s", got, want)
	}
	bytes, all := map[string]int{}, 0
	for _, line := range shippedLines {
		bytes[line.level], all = bytes[line.level]+len(line.text), all+len(line.text)
	}
	shares := a.volumeOf(shipping, "ferry").Shares
	for level, want := range bytes {
		a.wantNear("the bytes at "+level, new(int(shares[level]*float64(all)+0.5)), want)
	}
}

func askPartlyLabelled(a asking) {
	ofTug := args{"attr": "service.name", "eq": "tug"}
	got := fmt.Sprint(
		a.records(shipping, ofTug), a.records(shipping, ofTug, args{"field": "severity_text", "eq": "error"}),
		a.records(shipping, ofTug, args{"field": "severity_text", "eq": "warn"}), a.volumeOf(shipping, "tug").Shares,
	)
	if want := "[{tug FATAL} {tug } {tug WARN} {tug }] [] [{tug WARN}] map[fatal:0.25 unknown:0.5 warn:0.25]"; got != want {
		a.Errorf("got %s, want %s", got, want)
	}
}

func askHosts(a asking) {
	cluster := proxmoxtest.Start(a.T, proxmoxtest.Example(a.data.End))
	a.agent.Org.Add(a.T, "", datasource.Proxmox, datasource.Settings{URL: &cluster.URL, Secret: new(proxmoxtest.Token)})
	a.agent = a.agent.Org.Agent(a.T, token.Spec{})
	type name struct {
		Name string `json:"name"`
	}
	result := a.call("get_service_profile", shipping, args{"service_name": "ferry"})
	hosts := testenv.Data[struct {
		RunsOn []name `json:"runs_on"`
	}](a, result).RunsOn
	if len(hosts) != 1 || !strings.EqualFold(hosts[0].Name, "shop-1") {
		a.Errorf("ferry runs on %v", hosts)
	}
}
