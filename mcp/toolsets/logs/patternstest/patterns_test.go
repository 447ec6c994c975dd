// Package patternstest tests get_log_patterns. It has its own recording.
package patternstest

import (
	"context"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/mcp/toolsets/logs"
	"example.com/spanglass/tenancy/datasource"
)

type args = testenv.Args

const name = "get_log_patterns"

var suite = backends.New(backends.Config{Needs: []backends.Kind{backends.Loki}, Shop: true, Load: plant})

func TestMain(m *testing.M) { os.Exit(suite.Run(func() int { return testenv.Run(m.Run) })) }

// plant writes two periods of 12 minutes. In the second, the gateway floods in plain text and the worker, which
// writes JSON, retries much more.
func plant(ctx context.Context, now time.Time, w demo.Writers) error {
	var streams []demo.Stream
	spread := func(app string, fromMinute, minutes, count int, format string) {
		stream := demo.Stream{Labels: map[string]string{"app": app, "part": fmt.Sprint(len(streams))}}
		for i := range count {
			at := now.Add(time.Duration(fromMinute)*time.Minute + time.Duration(minutes*i)*time.Minute/time.Duration(count))
			stream.Entries = append(stream.Entries, demo.Entry{Time: at.Add(time.Microsecond), Line: fmt.Sprintf(format, i)})
		}
		streams = append(streams, stream)
	}
	spread("gateway", -24, 18, 900, "INFO health check %d passed")
	spread("gateway", -6, 6, 9000, "INFO cache miss for key k%d0")
	spread("gateway", -6, 1, 2, "ERROR upstream 10.0.0.%d:443 refused token=hunter22")
	spread("worker", -24, 24, 200, `{"level":"info","msg":"job done","id":%d}`)
	spread("worker", -24, 12, 5, `{"level":"warn","msg":"retrying","error":"attempt %d timed out"}`)
	spread("worker", -12, 12, 60, `{"level":"warn","msg":"retrying","error":"attempt %d timed out"}`)
	spread("worker", -24, 24, 10, `{"queue":"mail","depth":%d}`)
	for i := range 7 {
		spread(fmt.Sprint("shard-", i), -40, 5, 1+i, "WARN lease %d expired")
	}
	spread("shard-0", -40, 5, 3, "INFO compacted %d tables")
	spread("shard-1", -50, 5, 3, "INFO compacted %d tables")
	return w.Loki.Push(ctx, streams)
}

type row struct {
	Template      string `json:"template"`
	Level         string `json:"level"`
	Count         int    `json:"count"`
	Bytes         int    `json:"bytes"`
	BaselineCount int    `json:"baseline_count"`
	Change        string `json:"change"`
}

type answer struct {
	Lines struct {
		Total      int `json:"total"`
		SampleSize int `json:"sample_size"`
	} `json:"lines"`
	Patterns []row `json:"patterns"`
}

func setUp(t *testing.T) (backends.Env, *testenv.Agent) {
	t.Helper()
	t.Parallel()
	env := suite.Get(t)
	return env, testenv.Start(t, testenv.At(env.Now)).Agent(t, testenv.Sources{datasource.Loki: env.Loki})
}

func TestTheFaultsMessageIsTheFirstPatternAndNew(t *testing.T) {
	env, agent := setUp(t)
	bad := env.Shop.Fault
	want, total := row{Template: "request failed: " + bad.Message, Level: "error", Change: "new"}, 0
	for _, log := range env.Shop.LogsIn(bad.Start, env.Now) {
		if log.Service != bad.Service {
			continue
		}
		total++
		if log.Level == demo.Error {
			want.Count, want.Bytes = want.Count+1, want.Bytes+len(log.Body)
		}
	}
	result := agent.Call(t, name, args{"service_name": bad.Service, "start": "-15m", "env": demo.Environment})
	t.Log(result.Text)
	if got := testenv.Data[answer](t, result); got.Patterns[0] != want || got.Lines.Total != total || result.Warnings != nil {
		t.Errorf("want %+v among %d lines", want, total)
	}
}

func TestJSONLinesGroupByMessageAndOnlyARiseSurges(t *testing.T) {
	_, agent := setUp(t)
	result := agent.Call(t, name, args{"service_name": "worker", "start": "-12m"})
	want := []row{
		{Template: "retrying: attempt <_> timed out", Level: "warn", Count: 60, BaselineCount: 5, Change: "surging"},
		{Template: "job done", Level: "info", Count: 100, BaselineCount: 100},
		{Template: "queue=mail depth=<_>", Count: 5, BaselineCount: 5},
	}
	got := testenv.Data[answer](t, result).Patterns
	if len(got) != len(want) {
		t.Fatalf("got %s", result.Text)
	}
	for i, row := range got {
		row.Bytes = 0
		if row != want[i] {
			t.Errorf("got %+v, want %+v", row, want[i])
		}
	}
	shorter := agent.Call(t, name, args{"service_name": "worker", "start": "-12m", "baseline_start": "-3m", "baseline_end": "now"})
	if strings.Contains(string(shorter.WantOK(t).Data), `"change"`) {
		t.Errorf("a shorter baseline at the same rate shows a change: %s", shorter.Text)
	}
}

func TestAPatternNamesTheServicesThatWroteItInTheWindow(t *testing.T) {
	_, agent := setUp(t)
	result := agent.Call(t, name, args{"query": `{app=~"shard-.+"}`, "start": "-41m", "end": "-31m"}).WantOK(t)
	for _, want := range []string{
		`"services":["shard-6","shard-5","shard-4","shard-3","shard-2"],"more_services":2,"count":28`,
		`"services":["shard-0"],"count":3`,
	} {
		if !strings.Contains(result.Text, want) {
			t.Errorf("%s is not in %s", want, result.Text)
		}
	}
}

func TestAFloodHidesNeitherEarlierLinesNorARareError(t *testing.T) {
	_, agent := setUp(t)
	result := agent.Call(t, name, args{"query": `{app="gateway"} | json # not JSON`, "start": "-12m"})
	result.WantNotes(t, "sample of", "estimates")
	got := testenv.Data[answer](t, result)
	if len(got.Patterns) != 3 || got.Lines.Total != 300+9000+2 || got.Lines.SampleSize == 0 ||
		strings.Contains(result.Text, "hunter22") {
		t.Fatalf("got %s", result.Text)
	}
	for i, want := range []row{{Level: "error", Count: 2, Change: "new"}, {Level: "info", Count: 9000, Change: "new"},
		{Level: "info", Count: 300}} {
		if row := got.Patterns[i]; row.Level != want.Level || row.Change != want.Change ||
			math.Abs(float64(row.Count)/float64(want.Count)-1) > 0.05 {
			t.Errorf("got %+v, want %+v", row, want)
		}
	}
}

func TestWithoutABaselineNothingIsCalledNew(t *testing.T) {
	_, agent := setUp(t)
	declared, err := tool.NewCatalog(logs.Set()).Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	result := agent.Call(t, name, declared.ExampleArguments)
	result.WantNotes(t, "baseline has no lines")
	if len(testenv.Data[answer](t, result).Patterns) == 0 || strings.Contains(result.Text, `"change"`) {
		t.Errorf("got %s", result.Text)
	}
}

func TestBadOrFruitlessArgumentsAreExplained(t *testing.T) {
	_, agent := setUp(t)
	agent.Call(t, name, args{}).WantError(t, fault.InvalidArgument, "service_name or query")
	agent.Call(t, name, args{"query": `rate({app="worker"}[1m])`}).WantError(t, fault.InvalidArgument, "need lines")
	agent.Call(t, name, args{"query": `{app="worker"}`, "env": "prod"}).WantError(t, fault.InvalidArgument, "selector")
	agent.Call(t, name, args{"query": `{app="worker"}`, "start": "-14d"}).WantError(t, fault.TooExpensive)
	agent.Call(t, name, args{"service_name": "wroker"}).WantNotes(t, `"worker"`)
	agent.Call(t, name, args{"query": `{app="wroker"}`}).WantNotes(t, `"worker"`)
}
