package requeststest

import (
	"testing"
	"time"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
)

func TestABudgetIsCountedFromTracesAlone(t *testing.T) {
	w := setUp(t)
	const threshold = 70 * time.Millisecond
	type counts struct {
		Requests int `json:"request_count"`
		Errors   int `json:"error_count"`
		Slow     int `json:"slow_count"`
	}
	var want counts
	service, end := w.Shop.Fault.Service, w.Now.Add(-2*time.Minute)
	for _, span := range w.Shop.Spans {
		if span.Service != service || span.Kind != demo.Server || !span.Start.Before(end) {
			continue
		}
		want.Requests++
		if span.Status == demo.StatusError {
			want.Errors++
		} else if span.Duration > threshold {
			want.Slow++
		}
	}
	if want.Slow == 0 || want.Slow+want.Errors == want.Requests {
		t.Fatalf("the threshold divides nothing: %+v", want)
	}
	for name, agent := range map[string]*testenv.Agent{"counted": w.tenant(t, "", w.Tempo), "searched": w.withoutMetrics(t)} {
		result := agent.Call(t, "get_slo_status", args{"service_name": service, "latency_threshold_ms": threshold.Milliseconds(), "end": end})
		t.Log(result.Text)
		if got := testenv.Data[counts](t, result); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
		result.WantNotes(t, "of the window has data")
	}
}
