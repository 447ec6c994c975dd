package failurestest

import (
	"testing"
	"time"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
	"example.com/spanglass/tenancy/datasource"
)

func TestABudgetOfMoreDaysThanTempoSearchesHasTheFailuresThatMetricsMiss(t *testing.T) {
	t.Parallel()
	env := suite.Get(t)
	calls := demo.Series{Name: "traces_spanmetrics_calls_total", Labels: map[string]string{
		"service": "payments", "span_kind": "SPAN_KIND_SERVER", "span_name": "POST /charge", "status_code": "STATUS_CODE_UNSET",
	}}
	const minutes = 9 * 24 * 60
	for minute := range minutes + 1 {
		at := env.Now.Add(time.Duration(minute-minutes) * time.Minute)
		calls.Samples = append(calls.Samples, demo.Sample{Time: at, Value: float64(20 * minute)})
	}
	agent := testenv.Start(t, testenv.At(env.Now)).Agent(t, testenv.Sources{
		datasource.Prometheus: backends.PrometheusWith(t, []demo.Series{calls}), datasource.Tempo: env.Tempo,
	})
	result := agent.Call(t, "get_slo_status", testenv.Args{"service_name": "payments"})
	t.Log(result.Text)
	got := testenv.Data[struct {
		Errors   int     `json:"error_count"`
		Coverage float64 `json:"coverage"`
	}](t, result)
	if got.Errors != failed || got.Coverage < 0.2999 || got.Coverage > 0.3 {
		t.Errorf("want %d failures in 9 days of 30", failed)
	}
}
