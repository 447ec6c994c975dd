package fleetstest

import (
	"math"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
)

func TestFailuresThatOnlyOneMetricSeesAreCounted(t *testing.T) {
	// In the last half hour, 60 requests a minute go on succeeding and 40 fail.
	const (
		steady, failing = " @share=0.6", " @share=0.4 @outage=-30m"
		vanishing       = " @share=0.4 @until=-30m"
		sidecar         = "istio_requests_total destination_canonical_service=ferry destination_workload=ferry-v1 "
		own             = "http_requests_total job=ferry "
	)
	for name, metrics := range map[string][]string{
		"connections that Istio could not make": {
			sidecar + "reporter=destination response_code=200 pod=a" + steady, sidecar + "reporter=destination response_code=200 pod=b" + vanishing,
			sidecar + "reporter=source response_code=200 pod=c" + steady, sidecar + "reporter=source response_flags=URX,UF response_code=200|503" + failing,
		},
		"timeouts, which the callee's proxy takes for a caller that hung up": {
			sidecar + "reporter=destination response_code=200 pod=a" + steady, sidecar + "reporter=destination response_code=200|0" + failing,
			sidecar + "reporter=source response_code=200 pod=c" + steady, sidecar + "reporter=source response_code=200|504" + failing,
		},
		"what an ingress could not deliver": {
			own + "status=200 pod=a" + steady, own + "status=200 pod=b" + vanishing,
			"nginx_ingress_controller_requests service=ferry status=200 pod=c" + steady, "nginx_ingress_controller_requests service=ferry status=200|502" + failing,
		},
		"its own metric has only its probes": {
			own + "status=200 route=/healthz @share=0.12",
			sidecar + "reporter=destination grpc_response_status=0 pod=a" + steady, sidecar + "reporter=destination grpc_response_status=0|13" + failing,
		},
		"its pods have different releases of the SDK": {
			"http_server_request_duration_seconds_count job=ferry instance=new http_response_status_code=200" + steady,
			"http_server_duration_milliseconds_count job=ferry instance=old http_status_code=200|500" + failing,
		},
	} {
		t.Run(name, func(t *testing.T) {
			agent := alone(t, metrics...)
			rows, _ := summarise(t, agent, nil)
			rows["ferry"].want(t, "ferry", 3000, 1200, absent)
			wantPanels(t, agent, "ferry", map[string]float64{"Requests": 3000, "Error rate": 40})
			result := agent.Call(t, "get_apm_service_deviations", args{"start": "-30m"})
			if got := testenv.Data[verdict](t, result); len(got.Regressions) != 1 {
				t.Errorf("the deviations are %s", result.Text)
			}
			if text := agent.Call(t, "investigate", args{"start": "-30m"}).WantOK(t).Text; !strings.Contains(text, `"suspects":[{`) {
				t.Errorf("the investigation gives %s", text)
			}
		})
	}
}

func TestFailuresOfAProxyThatSeesOnlySomeRequestsAreAdded(t *testing.T) {
	// In the last half hour the proxy has 600 requests, which all fail.
	const (
		own, outage = "http_requests_total job=ferry ", " @share=0.2 @outage=-30m"
		ingress     = "nginx_ingress_controller_requests service=ferry" + outage
	)
	for name, c := range map[string]struct {
		requests, errors float64
		metrics          []string
	}{
		"they never arrived":              {3600, 600, []string{own + "status=200", ingress + " status=200|502"}},
		"they timed out":                  {3000, 600, []string{own + "status=200", ingress + " status=200|504"}},
		"beside the service's own":        {3600, 900, []string{own + "status=200|500", ingress + " status=200|502"}},
		"half of them are passed on":      {3300, 600, []string{own + "status=200|503", ingress + " status=200|503"}},
		"the service's own have no code":  {3300, 600, []string{own + "status=2xx|5xx", ingress + " status=200|503"}},
		"two proxies see the same ones":   {3600, 600, []string{own + "status=200", ingress + " status=200|503", istio("source", "door", "ferry", outage)[0]}},
		"Traefik has its own name for it": {3600, 600, []string{own + "status=200", "traefik_service_requests_total service=sea-ferry-80@kubernetes code=200|502" + outage}},
		"in gRPC": {3600, 600, []string{
			"rpc_server_call_duration_seconds_count job=sea/ferry rpc_response_status_code=OK",
			istio("source", "door", "ferry", "response_code=200 grpc_response_status=0|14"+outage)[0],
		}},
		"Istio has counted them already": {3300, 300, []string{
			own + "status=200", "nginx_ingress_controller_requests service=ferry status=200|503 @share=0.1 @outage=-30m",
			istio("source", "door", "ferry", unanswered+"response_flags=UH response_code=503 @share=0.1 @from=-30m")[0],
		}},
	} {
		t.Run(name, func(t *testing.T) {
			agent := alone(t, append(c.metrics, own+"job=pier status=200")...)
			rows, result := summarise(t, agent, nil)
			rows["ferry"].want(t, "ferry", c.requests, c.errors, absent)
			if wantNames(t, rows, "ferry", "pier"); len(result.Warnings) > 0 {
				t.Errorf("it warns: %q", result.Warnings)
			}
			for service, want := range map[string][2]float64{"ferry": {c.requests, c.errors}, "pier": {3000, 0}, "*": {c.requests + 3000, c.errors}} {
				wantPanels(t, agent, service, map[string]float64{"Requests": want[0], "Error rate": 100 * want[1] / want[0]})
			}
			result = agent.Call(t, "get_apm_service_deviations", args{"start": "-30m"})
			if got := testenv.Data[verdict](t, result); len(got.Regressions) != 1 || got.Unchecked != nil {
				t.Errorf("the deviations are %s", result.Text)
			} else {
				wantNear(t, "the error rate", &got.Regressions[0].Changes[0].Current, c.errors/c.requests)
			}
			wantImpact(t, agent, c.errors)
		})
	}
}

// wantImpact wants investigate to count so many failures. Its steps blur the start of an outage.
func wantImpact(t *testing.T, agent *testenv.Agent, failed float64) {
	t.Helper()
	result := agent.Call(t, "investigate", args{"start": "-30m"}).WantOK(t)
	got := testenv.Data[struct {
		Impact struct {
			Failed float64 `json:"failed_requests"`
		} `json:"impact"`
	}](t, result).Impact.Failed
	if math.Abs(got-failed) > 0.05*failed {
		t.Errorf("want %v failures: %s", failed, result.Text)
	}
}

func TestAProxysFailuresAreAddedToTheBaselineToo(t *testing.T) {
	const ingress = "nginx_ingress_controller_requests service=ferry @share=0.2 "
	for want, metric := range map[string]string{"stable": ingress + "status=502", "improvement": ingress + "status=502|200 @outage=-30m"} {
		result := alone(t, "http_requests_total job=ferry status=200", metric).Call(t, "get_apm_service_deviations", args{"start": "-30m"})
		if testenv.Data[verdict](t, result).Verdict != want {
			t.Errorf("got %s, want %s", result.Text, want)
		}
	}
}

func TestAServiceIsCountedAcrossAnUpgradeOfItsSDK(t *testing.T) {
	const (
		old     = "http_server_duration_milliseconds_count job=ferry http_status_code=200|500 "
		current = "http_server_request_duration_seconds_count job=ferry http_response_status_code=200 "
	)
	for name, c := range map[string]struct {
		errors  float64
		metrics []string
	}{
		"in new pods":                {150, []string{old + "instance=a @until=-15m", current + "instance=b @from=-15m"}},
		"in the same place":          {150, []string{old + "instance=a @until=-15m", current + "instance=a @from=-15m"}},
		"while it writes both names": {300, []string{old + "instance=a", current + "instance=a @from=-15m"}},
	} {
		t.Run(name, func(t *testing.T) {
			rows, result := summarise(t, alone(t, append(c.metrics, healthy)...), nil)
			got := rows["ferry"]
			// Prometheus stretches a series that ends by half a scrape.
			if *got.Requests < 3000 || *got.Requests > 3030 || *got.Errors < c.errors || *got.Errors > c.errors+3 || len(result.Warnings) > 0 {
				t.Errorf("got %s", result.Text)
			}
		})
	}
}
