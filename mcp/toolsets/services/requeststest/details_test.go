package requeststest

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/toolsets/services"
	"example.com/spanglass/tenancy/datasource"
)

func (w world) everything(t *testing.T) *testenv.Agent {
	t.Helper()
	return w.server.Agent(t, testenv.Sources{datasource.Prometheus: w.Prometheus, datasource.Tempo: w.Tempo, datasource.Loki: w.Loki})
}

func TestEveryExampleRuns(t *testing.T) {
	agent := setUp(t).everything(t)
	own := " get_service_summary service_map get_service_performance_details get_service_operations_summary " +
		"get_apm_service_deviations get_service_profile get_slo_status "
	for _, declared := range services.Set().Tools {
		if strings.Contains(own, " "+declared.Name+" ") {
			result := agent.Call(t, declared.Name, declared.ExampleArguments).WantOK(t)
			t.Log(result.Text)
			if !strings.Contains(result.Text, `"source"`) {
				t.Errorf("%s names no source", declared.Name)
			}
		}
	}
}

func TestPerformanceDetailsMatchTheSpans(t *testing.T) {
	w := setUp(t)
	var total, failed, score float64
	for _, span := range w.Shop.SpansIn(w.Shop.Fault.Start, w.Now) {
		if span.Service != "frontend" || span.Kind != demo.Server {
			continue
		}
		total++
		if span.Status == demo.StatusError {
			failed++
		}
		for _, limit := range []time.Duration{250 * time.Millisecond, time.Second} {
			if span.Duration <= limit {
				score += 0.5
			}
		}
	}
	got := testenv.Data[struct {
		Throughput   *float64  `json:"throughput_rpm"`
		Apdex        *float64  `json:"apdex"`
		Availability *float64  `json:"availability"`
		Slowest      []figures `json:"slowest_operations"`
		Failing      []figures `json:"failing_operations"`
	}](t, w.everything(t).Call(t, "get_service_performance_details",
		args{"service_name": "frontend", "start": w.Shop.Fault.Start, "end": w.Now.Add(time.Hour), "apdex_threshold": "250ms"}))
	wantNear(t, "throughput", got.Throughput, total/15, 0.02)
	wantNear(t, "Apdex", got.Apdex, score/total, 0.01)
	wantNear(t, "availability", got.Availability, 1-failed/total, 0.01)
	if len(got.Slowest) != 4 || got.Slowest[0].Name != "POST /checkout" || len(got.Failing) != 1 {
		t.Fatalf("slowest %+v, failing %+v", got.Slowest, got.Failing)
	}
	wantNear(t, "the operation's errors", got.Failing[0].ErrorCount, int(failed), 0)
}

type operations struct {
	Endpoints []figures `json:"endpoints"`
	Database  []figures `json:"database"`
	Messaging []figures `json:"messaging"`
	Outgoing  []figures `json:"outgoing"`
}

func TestOperationsAreSortedIntoTheirClasses(t *testing.T) {
	w := setUp(t)
	want := w.Shop.Count(w.Now.Add(-20*time.Minute), w.Now)
	arguments := args{"service_name": "checkout", "start": "-20m"}
	for name, agent := range map[string]*testenv.Agent{
		"traces":       w.everything(t),
		"span metrics": w.tenant(t, backends.PrometheusWith(t, w.Shop.Metrics(demo.CollectorSpanMetrics)), ""),
	} {
		got := testenv.Data[operations](t, agent.Call(t, "get_service_operations_summary", arguments))
		if len(got.Endpoints) != 1 || len(got.Database) != 1 || len(got.Outgoing) != 2 || len(got.Messaging) != 0 {
			t.Fatalf("%s: %+v", name, got)
		}
		wantNear(t, name+": endpoint", got.Endpoints[0].RequestCount, want.Services["checkout"].Requests, 0.05)
		wantNear(t, name+": database", got.Database[0].RequestCount, want.Edges[demo.Edge{From: "checkout", To: demo.Database}].Calls, 0.05)
		wantNear(t, name+": outgoing errors", new(*got.Outgoing[0].ErrorCount+*got.Outgoing[1].ErrorCount),
			want.Edges[demo.Edge{From: "checkout", To: "payments"}].Errors, 0.05)
	}
	w.tenant(t, w.Prometheus, "").Call(t, "get_service_operations_summary", arguments).WantNotes(t, "calls that this service makes are unknown")

	for _, service := range []string{"orders", "worker"} {
		result := w.tenant(t, "", w.Tempo).Call(t, "get_service_operations_summary", during(planted(w.Now), args{"service_name": service}))
		if got := testenv.Data[operations](t, result); len(got.Messaging) != 1 || *got.Messaging[0].RequestCount != 20 {
			t.Errorf("%s: %s", service, result.Text)
		}
	}
}

func TestDeviationsNameTheOperationAndKnowWhenTheyCannotTell(t *testing.T) {
	agent := setUp(t).everything(t)
	got := compare(t, agent, args{"start": "-15m", "service_name": "frontend"})
	if len(got.Regressions) != 1 || len(got.Regressions[0].Operations) != 1 || got.Regressions[0].Operations[0].Name != "POST /checkout" {
		t.Errorf("got %+v", got)
	}
	for verdict, arguments := range map[string]args{
		"improvement":       {"start": "-30m", "end": "-15m", "baseline_start": "-15m"},
		"insufficient_data": {},
	} {
		if got := compare(t, agent, arguments); got.Verdict != verdict {
			t.Errorf("%v is %s, want %s", arguments, got.Verdict, verdict)
		}
	}
	agent.Call(t, "get_apm_service_deviations", args{"start": "-15m", "baseline_start": "-20m"}).WantError(t, fault.InvalidArgument, "overlaps")
}

type profile struct {
	Brief        string            `json:"brief"`
	Signals      map[string]string `json:"signals"`
	Runtime      []string          `json:"runtime"`
	Environments []string          `json:"environments"`
	LogFormat    []string          `json:"log_format"`
	LevelField   []string          `json:"level_field"`
	Callers      []string          `json:"callers"`
	Dependencies []string          `json:"dependencies"`
	IngestFixes  []string          `json:"ingest_fixes"`
}

func TestAProfileDescribesAService(t *testing.T) {
	w := setUp(t)
	got := testenv.Data[profile](t, w.everything(t).Call(t, "get_service_profile", args{"service_name": "checkout"}))
	slices.Sort(got.Dependencies)
	if !maps.Equal(got.Signals, map[string]string{"metrics": "present", "logs": "present", "traces": "present"}) ||
		!slices.Equal(got.Environments, []string{demo.Environment}) || !slices.Equal(got.LogFormat, []string{"logfmt"}) ||
		!slices.Contains(got.LevelField, "severity_text") || !slices.Equal(got.Callers, []string{"frontend"}) ||
		!slices.Equal(got.Dependencies, []string{"cart", "payments", demo.Database}) || got.IngestFixes != nil {
		t.Errorf("got %+v", got)
	}
	w.everything(t).Call(t, "get_service_profile", args{"service_name": "chekout"}).WantNotes(t, `"checkout"`)
}

func TestAProfileTellsAnAbsentSignalFromAnUnknownOne(t *testing.T) {
	w := setUp(t)
	agent := w.server.Agent(t, testenv.Sources{
		datasource.Prometheus: gateway(t, w.Prometheus, refusing("", http.StatusBadGateway)), datasource.Tempo: w.Tempo, datasource.Loki: w.Loki,
	})
	for service, want := range map[string]profile{
		"worker": {Signals: map[string]string{"metrics": "unknown", "logs": "absent", "traces": "present"}, Brief: "has traces"},
		"orders": {Signals: map[string]string{"metrics": "unknown", "logs": "present", "traces": "present"}, Brief: "has logs and traces"},
	} {
		result := agent.Call(t, "get_service_profile", during(planted(w.Now), args{"service_name": service}))
		got := testenv.Data[profile](t, result)
		if !maps.Equal(got.Signals, want.Signals) || !strings.Contains(got.Brief, want.Brief) || !slices.Equal(got.Runtime, []string{"go"}) {
			t.Errorf("got %s", result.Text)
		}
		if strings.Contains(strings.Join(got.IngestFixes, " "), "no level") != (service == "orders") {
			t.Errorf("%s has the fixes %q", service, got.IngestFixes)
		}
	}
}
