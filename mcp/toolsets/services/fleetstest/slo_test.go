package fleetstest

import (
	"math"
	"slices"
	"testing"
	"time"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/datasource"
)

type sloStatus struct {
	Availability *float64  `json:"availability"`
	BudgetLeft   *float64  `json:"budget_left"`
	Requests     *float64  `json:"request_count"`
	Errors       *float64  `json:"error_count"`
	Coverage     *float64  `json:"coverage"`
	Bound        *float64  `json:"latency_bound_ms"`
	DataStart    time.Time `json:"data_start"`
	DataEnd      time.Time `json:"data_end"`
	BurnRates    []struct {
		Window string   `json:"window"`
		Rate   *float64 `json:"burn_rate"`
	} `json:"burn_rates"`
}

func sloOf(t *testing.T, agent *testenv.Agent, arguments args) (sloStatus, testenv.Result) {
	t.Helper()
	result := agent.Call(t, "get_slo_status", arguments)
	t.Log(result.Text)
	return testenv.Data[sloStatus](t, result), result
}

// wantAbout allows for the sample that is lost at a reset, and at the start of the data.
func wantAbout(t *testing.T, what string, got *float64, want float64) {
	t.Helper()
	if got == nil {
		t.Errorf("%s is absent, want %v", what, want)
	} else if math.Abs(*got-want) > 0.01*math.Abs(want) {
		t.Errorf("%s is %v, want %v", what, *got, want)
	}
}

func TestTheBudgetOfEveryServiceRestsOnItsSummarysFigures(t *testing.T) {
	agent := alone(t, metricsOf(fleet())...)
	for _, one := range fleet() {
		if one.errors == absent {
			continue
		}
		t.Run(one.name, func(t *testing.T) {
			got, _ := sloOf(t, agent, args{"service_name": one.name, "start": "-30m"})
			wantFigure(t, "requests", got.Requests, one.requests)
			wantFigure(t, "errors", got.Errors, one.errors)
			wantFigure(t, "availability", got.Availability, 1-one.errors/one.requests)
		})
	}
}

// timed is two hours of a classic histogram. Of 100 requests a minute, 80 take under 100 ms, 6 up to 250 ms and 4
// up to 500 ms. The other 10 fail, and take as long as those 4.
func timed() []string {
	const name = "http_server_request_duration_seconds"
	metrics := []string{name + "_count job=timed http_response_status_code=200|500"}
	for le, shares := range map[string][2]string{"0.1": {"0.8", "0"}, "0.25": {"0.86", "0"}, "0.5": {"0.9", "0.1"}, "+Inf": {"0.9", "0.1"}} {
		bucket := name + "_bucket job=timed le=" + le + " http_response_status_code="
		metrics = append(metrics, bucket+"200 @share="+shares[0], bucket+"500 @share="+shares[1])
	}
	return metrics
}

// native is two hours of a native histogram that restarts 10 minutes before the end. Until then a fifth of its
// requests take 1 to 2 s, and the rest, like all since, 125 to 250 ms.
func native(now time.Time) demo.Series {
	series := demo.Series{
		Name: "http_server_request_duration_seconds", Labels: map[string]string{"job": "native", "http_response_status_code": "200"},
	}
	for i := range uint32(241) {
		buckets := map[int32]uint32{-2: 40 * i, 1: 10 * i}
		if i > 220 {
			buckets = map[int32]uint32{-2: 50 * (i - 220)}
		}
		at := now.Add(-2*time.Hour + time.Duration(i)*30*time.Second)
		series.Histograms = append(series.Histograms, demo.Histogram{Time: at, Buckets: buckets})
	}
	return series
}

func TestErrorBudgets(t *testing.T) {
	const counter = "http_requests_total status=200|500 job="
	now := time.Now().UTC().Truncate(time.Minute)
	metrics := slices.Concat(timed(), []string{
		counter + "steady", counter + "restarted @restart=-40m", counter + "down @outage=-30m", counter + "gone @until=-1h",
		counter + "holed pod=a @until=-90m", counter + "holed pod=b @from=-30m", "http_requests_total job=mute",
		counter + "twice env=prod", counter + "twice env=staging @outage=-2h",
	})
	agent := testenv.Start(t, testenv.At(now)).Agent(t, testenv.Sources{
		datasource.Prometheus: backends.PrometheusWith(t, seriesOf(now, metrics...)),
	})

	t.Run("what counters held before the oldest sample is left out", func(t *testing.T) {
		got, result := sloOf(t, agent, args{"service_name": "steady", "target": 80})
		wantAbout(t, "requests", got.Requests, 12000)
		wantFigure(t, "availability", got.Availability, 0.9)
		wantFigure(t, "the budget", got.BudgetLeft, 0.5)
		wantAbout(t, "coverage", got.Coverage, 2.0/720)
		result.WantNotes(t, "Only 0.278% of the window has data")
		if got.DataStart.Sub(now.Add(-2*time.Hour)).Abs() > 15*time.Second || !got.DataEnd.IsZero() || len(result.Warnings) != 1 {
			t.Error("want data from two hours ago, and one warning")
		}
	})
	t.Run("a reset loses nothing", func(t *testing.T) {
		got, _ := sloOf(t, agent, args{"service_name": "restarted"})
		wantAbout(t, "errors", got.Errors, 1200)
		wantAbout(t, "the budget", got.BudgetLeft, -99)
	})
	t.Run("each burn rate has its own window", func(t *testing.T) {
		got, result := sloOf(t, agent, args{"service_name": "down", "target": 99, "start": "-10m"})
		for i, window := range []string{"5m", "1h", "6h", "3d"} {
			wantAbout(t, window, got.BurnRates[i].Rate, []float64{100, 50, 25, 25}[i])
			if got.BurnRates[i].Window != window {
				t.Errorf("window %d is %s", i, got.BurnRates[i].Window)
			}
		}
		wantFigure(t, "coverage", got.Coverage, 1)
		if len(result.Warnings) > 0 {
			t.Error("want no warning")
		}
	})
	t.Run("time without samples is not covered, and burns nothing", func(t *testing.T) {
		got, _ := sloOf(t, agent, args{"service_name": "gone"})
		wantAbout(t, "requests", got.Requests, 6000)
		wantFigure(t, "the last 5 minutes", got.BurnRates[0].Rate, absent)
		if !got.DataEnd.Equal(now.Add(-time.Hour)) {
			t.Errorf("the data ends at %v", got.DataEnd)
		}
		got, _ = sloOf(t, agent, args{"service_name": "holed", "start": "-2h"})
		wantAbout(t, "requests", got.Requests, 6000)
		if got.Coverage == nil || math.Abs(*got.Coverage-0.5) > 0.06 {
			t.Error("want half of the window covered")
		}
	})
	t.Run("env chooses", func(t *testing.T) {
		got, _ := sloOf(t, agent, args{"service_name": "twice", "env": "prod"})
		wantFigure(t, "availability", got.Availability, 0.9)
		got, result := sloOf(t, agent, args{"service_name": "twice"})
		wantFigure(t, "availability", got.Availability, 0.45)
		result.WantNotes(t, "staging")
	})
	t.Run("a slow failure counts once, by the bound that is named", func(t *testing.T) {
		for threshold, want := range map[float64]struct {
			availability, bound float64
			warning             string
		}{
			250: {0.86, 250, ""}, 300: {0.86, 250, "above its bound of 250 ms"}, 50: {0.8, 100, "first bucket"}, 900: {0.9, 900, ""},
		} {
			got, result := sloOf(t, agent, args{"service_name": "timed", "latency_threshold_ms": threshold, "start": "-1h"})
			wantFigure(t, "availability", got.Availability, want.availability)
			wantFigure(t, "the bound", got.Bound, want.bound)
			if want.warning != "" {
				result.WantNotes(t, want.warning)
			} else if len(result.Warnings) > 0 {
				t.Errorf("want no warning at %v ms", threshold)
			}
		}
	})
	t.Run("a native histogram is judged across a reset", func(t *testing.T) {
		agent := testenv.Start(t, testenv.At(now)).Agent(t, testenv.Sources{
			datasource.Prometheus: backends.PrometheusWith(t, []demo.Series{native(now)}),
		})
		got, _ := sloOf(t, agent, args{"service_name": "native", "latency_threshold_ms": 1500})
		wantAbout(t, "requests", got.Requests, 12000)
		wantAbout(t, "availability", got.Availability, 1-2200.0/12000)
		wantFigure(t, "the bound", got.Bound, 1000)
		wantFigure(t, "the last 5 minutes", got.BurnRates[0].Rate, 0)
	})
	t.Run("what cannot be measured says why", func(t *testing.T) {
		call := func(arguments args) testenv.Result { return agent.Call(t, "get_slo_status", arguments) }
		for _, target := range []float64{0.999, 100, 250} {
			call(args{"service_name": "steady", "target": target}).WantError(t, fault.InvalidArgument, "percentage")
		}
		call(args{"service_name": "steady", "latency_threshold_ms": -1}).WantError(t, fault.InvalidArgument, "latency_threshold_ms")
		call(args{"service_name": "steady", "latency_threshold_ms": 300}).WantError(t, fault.Unsupported, "how long")
		call(args{"service_name": "mute"}).WantError(t, fault.Unsupported, "how this service's requests ended")
		got, result := sloOf(t, agent, args{"service_name": "stedy"})
		wantFigure(t, "availability", got.Availability, absent)
		result.WantNotes(t, `Did you mean "steady"`)
	})
}
