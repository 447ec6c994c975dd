package fleetstest

import (
	"strings"
	"testing"

	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/insight/board/overview"
)

func wantPanels(t *testing.T, agent *testenv.Agent, service string, want map[string]float64) {
	t.Helper()
	got := writerOf(t, agent).Snapshot(t, args{"dashboard_id": overview.ID, "start": "-30m", "variables": args{"service": service}})
	for name, value := range want {
		if len(got[name]) == 0 || len(got[name][0].Data.Series) != 1 {
			t.Errorf("for %s, %s is %+v", service, name, got[name])
		} else {
			wantFigure(t, service+"'s "+name, new(got[name][0].Data.Series[0].Last()), value)
		}
	}
}

func TestTheDashboardSkipsAMetricWithoutSamplesInItsRange(t *testing.T) {
	agent := alone(t, "traces_spanmetrics_calls_total service=ferry span_kind=SPAN_KIND_SERVER status_code=STATUS_CODE_UNSET @until=-40m",
		"http_requests_total job=ferry status=200|500")
	wantPanels(t, agent, "ferry", map[string]float64{"Requests": 3000, "Error rate": 10})
}

func TestTheDashboardCountsEachServiceOfAMixedFleetOnce(t *testing.T) {
	agent := alone(t, join(
		[]string{statusless, "http_server_request_duration_seconds job=sea/pier http_route=/dock http_response_status_code=200|500" + inSeconds},
		istio("destination", "door", "pier", ""), istio("destination", "door", "ferry", ""), istio("destination", "door", "tides", ""),
	)...)
	for service, requests := range map[string]float64{"pier": 3000, "ferry": 3000, "tides": 3000, "*": 9000} {
		wantPanels(t, agent, service, map[string]float64{"Requests": requests, "Error rate": 10, "Median latency": 0.15})
	}
}

func TestTheDashboardCountsASeriesUnderOneLabelOnly(t *testing.T) {
	agent := alone(t, "http_requests_total job=ferry code=200|500", "http_requests_total job=pier service=pier code=200")
	wantPanels(t, agent, "*", map[string]float64{"Requests": 6000, "Error rate": 5})
}

func TestTheDashboardNamesAServiceWhoseRequestMetricCannotBeRead(t *testing.T) {
	const unread = "flask_http_request_total job=kiosk status=200|500"
	for name, metrics := range map[string][]string{"alone": {unread}, "among others": {unread, healthy, "pier_requests_total job=pier"}} {
		t.Run(name, func(t *testing.T) {
			got := definitionOf(t, alone(t, metrics...))
			if !strings.Contains(got, `It lacks the requests of \"kiosk\": they seem to be in \"flask_http_request_total\", whose`) {
				t.Errorf("the dashboard is %s", got)
			}
		})
	}
}

func definitionOf(t *testing.T, agent *testenv.Agent) string {
	t.Helper()
	return writerOf(t, agent).Call(t, "get_dashboard", args{"id": overview.ID}).WantOK(t).Text
}

func writerOf(t *testing.T, agent *testenv.Agent) *testenv.Agent {
	t.Helper()
	return agent.Org.Agent(t, token.Spec{Scopes: []principal.Scope{principal.TelemetryRead, principal.DashboardsWrite}})
}
