package fleetstest

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
)

const (
	statusless = "http_server_request_duration_seconds job=ferry http_route=/book" + inSeconds
	healthy    = "http_server_request_duration_seconds job=pier http_route=/dock http_response_status_code=200" + inSeconds
)

type verdict struct {
	Verdict     string `json:"verdict"`
	Regressions []struct {
		Service string `json:"service"`
		Changes []struct {
			Figure  string  `json:"figure"`
			Current float64 `json:"current"`
		} `json:"changes"`
	} `json:"regressions"`
	Stable    int      `json:"stable_count"`
	Unchecked []string `json:"errors_unchecked"`
}

func TestAnOutageIsSeenInWhicheverMetricHasTheStatus(t *testing.T) {
	const outage = " @outage=-30m"
	for name, other := range map[string]string{
		"its own counter":                 "http_requests_total job=ferry status=200|500" + outage,
		"its sidecar":                     istio("destination", "pier", "ferry", outage)[0],
		"an ingress that sees some of it": "nginx_ingress_controller_requests service=ferry status=200|502 @share=0.2" + outage,
	} {
		t.Run(name, func(t *testing.T) {
			agent := alone(t, statusless, healthy, other)
			rows, result := summarise(t, agent, nil)
			rows["ferry"].want(t, "ferry", 3000, 3000, 150)
			rows["pier"].want(t, "pier", 3000, 0, 150)
			if strings.Contains(result.Text, "are estimates") != strings.Contains(other, "@share") {
				t.Errorf("it warns %q", result.Warnings)
			}
			result = agent.Call(t, "get_apm_service_deviations", args{"start": "-30m"})
			got := testenv.Data[verdict](t, result)
			if len(got.Regressions) != 1 || got.Regressions[0].Service != "ferry" || got.Regressions[0].Changes[0].Current != 1 || got.Stable != 1 {
				t.Errorf("the deviations are %s", result.Text)
			}
			result = agent.Call(t, "investigate", args{"start": "-30m"})
			if suspects := testenv.Data[struct {
				Suspects []struct {
					Service string `json:"service"`
				} `json:"suspects"`
			}](t, result).Suspects; len(suspects) == 0 || suspects[0].Service != "ferry" {
				t.Errorf("the investigation gives %s", result.Text)
			}
		})
	}
}

func TestAServiceWhoseErrorsNoSourceHasIsNotCalledStable(t *testing.T) {
	agent := alone(t, statusless, healthy)
	result := agent.Call(t, "get_apm_service_deviations", args{"start": "-30m"})
	if got := testenv.Data[verdict](t, result); got.Verdict != "insufficient_data" || got.Stable != 1 || !slices.Equal(got.Unchecked, []string{"ferry"}) {
		t.Errorf("the deviations are %s", result.Text)
	}
	result.WantNotes(t, `Errors of "ferry" went unchecked`)
	if text := agent.Call(t, "investigate", args{"start": "-30m"}).WantOK(t).Text; !strings.Contains(text, `the errors of \"ferry\"`) {
		t.Errorf("the investigation gives %s", text)
	}
}

func TestAServiceIsCountedByTheMetricThatItStillWrites(t *testing.T) {
	rows, result := summarise(t, alone(t, healthy,
		"http_server_request_duration_seconds_count job=ferry http_response_status_code=200|500 @until=-20m",
		"http_requests_total job=ferry status=200|500"), nil)
	rows["ferry"].want(t, "ferry", 3000, 300, absent)
	result.WantNotes(t, `"ferry" in http_server_request_duration_seconds_count are stale`)
}

func TestAServiceThatVanishedFromALaterMetricIsNotCalledStable(t *testing.T) {
	result := alone(t, healthy, "grpc_server_handled_total job=ferry grpc_code=OK @until=-31m").
		Call(t, "get_apm_service_deviations", args{"start": "-30m"})
	if got := testenv.Data[struct {
		Stale []string `json:"stale"`
	}](t, result); !slices.Equal(got.Stale, []string{"ferry"}) {
		t.Errorf("the deviations are %s", result.Text)
	}
}

func TestNeighboursMayNameTheEnvironmentDifferently(t *testing.T) {
	const counter = "http_requests_total status=200|500 "
	agent := alone(t, counter+"job=ferry environment=prod", counter+"job=ferry env=test", counter+"job=pier env=prod")
	for env, want := range map[string]map[string]float64{
		"": {"ferry": 6000, "pier": 3000}, "prod": {"ferry": 3000, "pier": 3000}, "test": {"ferry": 3000},
	} {
		rows, _ := summarise(t, agent, args{"env": env})
		for name, requests := range want {
			rows[name].want(t, name+" in "+env, requests, requests/10, absent)
		}
		if len(rows) != len(want) {
			t.Errorf("%q has %d services", env, len(rows))
		}
	}
}

func TestAnOverrideNamesTheStatusLabel(t *testing.T) {
	agent := alone(t,
		"http_requests_total job=words result=success|failure", "http_requests_total job=http result=404|503",
		"http_requests_total job=grpc result=NotFound|Unavailable", "http_requests_total job=usual status=200|500",
		// Here the usual label means something else.
		"http_requests_total job=both status=error result=200|500")
	rows, result := summarise(t, agent, nil)
	rows["words"].want(t, "without it, words", 3000, absent, absent)
	result.WantNotes(t, `Errors of "grpc", "http", "words" went unchecked`)

	set := map[string]string{"metric_status_label": "result"}
	stored := testenv.Decode[map[string]string](t, agent.Org.Script(t).Send(t, http.MethodPut, "/instances/default/conventions", set), http.StatusOK)
	if stored["metric_status_label"] != "result" {
		t.Errorf("the overrides are %v", stored)
	}
	rows, _ = summarise(t, agent, nil)
	for _, name := range []string{"words", "http", "grpc", "usual", "both"} {
		rows[name].want(t, name, 3000, 300, absent)
		wantPanels(t, agent, name, map[string]float64{"Error rate": 10})
	}
}

func TestAStatusThatIsNotUnderstoodIsNamed(t *testing.T) {
	rows, result := summarise(t, alone(t, "http_requests_total job=ferry status=ok|sunk",
		"traefik_service_requests_total service=pier@file protocol=grpc code=2|14"), nil)
	rows["pier"].want(t, "pier", 3000, 300, absent)
	result.WantNotes(t, `Errors of "ferry" may be missing`, `the status "sunk"`, `Errors of "pier" may be missing`)

	_, result = summarise(t, alone(t, "grpc_server_handled_total job=ferry grpc_code=Code.OK|Code.INTERNAL"), nil)
	result.WantNotes(t, `Errors of "ferry" may be missing`)

	agent := alone(t, "http_requests_total job=ferry status=ok|sunk @outage=-30m", "http_requests_total job=pier status=200|0")
	result = agent.Call(t, "get_apm_service_deviations", args{"start": "-30m"})
	if got := testenv.Data[verdict](t, result); got.Stable != 1 || !slices.Equal(got.Unchecked, []string{"ferry"}) {
		t.Errorf("the deviations are %s", result.Text)
	}
}

func TestAServiceWhoseRequestMetricCannotBeReadIsNamed(t *testing.T) {
	agent := alone(t, healthy,
		"flask_http_request_total job=kiosk status=200|500", "traces_spanmetrics_calls_total service=kindless span_name=GET",
		// None of these hides a service.
		"pier_requests_total job=pier", "http_client_requests_seconds_count job=worker", "promhttp_metric_handler_requests_total job=worker",
		"apiserver_request_total job=apiserver")
	rows, result := summarise(t, agent, nil)
	wantNames(t, rows, "pier")
	const both = `the requests of "kindless", "kiosk": they seem to be in "flask_http_request_total", "traces_spanmetrics_calls_total",`
	result.WantNotes(t, both)
	agent.Call(t, "get_service_performance_details", args{"service_name": "kiosk"}).WantNotes(t, `the requests of "kiosk": `)
	if _, result := summarise(t, agent, args{"service_name": "pier"}); len(result.Warnings) > 0 {
		t.Errorf("of another service it warns %q", result.Warnings)
	}
	if text := agent.Call(t, "investigate", args{}).WantOK(t).Text; !strings.Contains(text, `\"kiosk\"`) {
		t.Errorf("the investigation gives %s", text)
	}
	_, result = summarise(t, alone(t, "gin_requests_total job=kiosk code=200"), nil)
	result.WantNotes(t, `the requests of "kiosk"`)
}

func TestAMeshCompletesAServiceGraph(t *testing.T) {
	const graph = "traces_service_graph_request_total "
	got := edgesOf(t, alone(t, join(
		istio("source", "door", "sampled", ""), istio("source", "door", "untraced", ""), istio("source", "door", "whole", "@share=1.05"),
		[]string{graph + "client=door server=sampled @share=0.1", graph + "client=door server=whole", graph + "client=whole server=db connection_type=database"},
	)...), nil)
	wantNames(t, got, "door > sampled", "door > untraced", "door > whole", "whole > db database")
	for name, one := range got {
		wantFigure(t, name, one.Calls, 3000)
	}
}

func TestAServiceKeepsItsLatencyWhenACounterHasItsErrors(t *testing.T) {
	const own = "http_server_request_duration_seconds job=ferry "
	agent := alone(t, healthy, "http_requests_total job=ferry status=200|500",
		own+"http_route=/fast @le=0.1,0.2 @until=-30m", own+"http_route=/slow @le=2,4 @from=-30m")
	wantPanels(t, agent, "ferry", map[string]float64{"Error rate": 10, "p95 latency": 3.9})
	text := agent.Call(t, "investigate", args{"start": "-30m"}).WantOK(t).Text
	if !strings.Contains(text, "take 4 s on average, against 200 ms") || !strings.Contains(text, "rate(http_server_request_duration_seconds_sum") {
		t.Errorf("the investigation gives %s", text)
	}
}
