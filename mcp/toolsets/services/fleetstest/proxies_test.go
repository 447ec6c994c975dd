package fleetstest

import (
	"slices"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/insight/board/overview"
)

const (
	ownSeries = "http_server_request_duration_seconds job=ferry" + inSeconds + " http_response_status_code="
	gateway   = "nginx_ingress_controller_requests service=ingress-metrics exported_service=ferry status="
	fifth     = " @share=0.2"
	// newly makes the second of two statuses that of the last half hour.
	newly = " @outage=-30m"
)

// meshed is what both sidecars report of 3,000 requests that succeed.
func meshed(more string) []string {
	return join(istio("source", "door", "ferry", "response_code=200 "+more), istio("destination", "door", "ferry", "response_code=200 "+more))
}

// noPod is what the caller's sidecar reports of 600 requests in the last half hour that no pod answered.
func noPod(flags, more string) string {
	return istio("source", "door", "ferry", unanswered+"response_code=503 @from=-30m response_flags="+flags+fifth+" "+more)[0]
}

// wantEverywhere wants the same figures of ferry from each tool and the dashboard, within 2%.
func wantEverywhere(t *testing.T, agent *testenv.Agent, env string, requests, errors float64) {
	t.Helper()
	rows, _ := summarise(t, agent, args{"env": env})
	wantNames(t, rows, "ferry")
	details := testenv.Data[figures](t, agent.Call(t, "get_service_performance_details", args{"start": "-30m", "service_name": "ferry", "env": env}))
	for tool, got := range map[string]figures{"summary": rows["ferry"], "details": details} {
		wantNear(t, tool+": requests", got.Requests, requests)
		wantNear(t, tool+": errors", got.Errors, errors)
		wantNear(t, tool+": median", got.P50, 150)
	}
	for _, service := range []string{"ferry", "*"} {
		panels := panelsOf(t, agent, service, env)
		wantNear(t, service+": Requests", panels["Requests"], requests)
		wantNear(t, service+": Error rate", panels["Error rate"], 100*errors/requests)
		if panels["Median latency"] == nil {
			t.Errorf("%s has no latency panel", service)
		}
	}
}

func panelsOf(t *testing.T, agent *testenv.Agent, service, env string) map[string]*float64 {
	t.Helper()
	variables := args{"service": service}
	if env != "" {
		variables["env"] = env
	}
	values := map[string]*float64{}
	for name, queries := range writerOf(t, agent).Snapshot(t, args{"dashboard_id": overview.ID, "start": "-30m", "variables": variables}) {
		if len(queries) > 0 && len(queries[0].Data.Series) == 1 {
			values[name] = new(queries[0].Data.Series[0].Last())
		}
	}
	return values
}

func wantRegression(t *testing.T, agent *testenv.Agent, env string, errorRate float64) {
	t.Helper()
	result := agent.Call(t, "get_apm_service_deviations", args{"start": "-30m", "env": env})
	if got := testenv.Data[verdict](t, result); len(got.Regressions) != 1 || got.Regressions[0].Service != "ferry" || got.Unchecked != nil {
		t.Errorf("the deviations are %s", result.Text)
	} else {
		wantNear(t, "the error rate", &got.Regressions[0].Changes[0].Current, errorRate)
	}
}

type outage struct {
	requests, errors float64
	metrics          []string
}

func wantOutages(t *testing.T, env string, outages map[string]outage) {
	t.Helper()
	for name, c := range outages {
		t.Run(name, func(t *testing.T) {
			agent := alone(t, c.metrics...)
			wantEverywhere(t, agent, env, c.requests, c.errors)
			wantRegression(t, agent, env, c.errors/c.requests)
		})
	}
}

func TestAProxyIsInTheOnlyEnvironmentOfItsService(t *testing.T) {
	const prod = ownSeries + "200 deployment_environment=prod"
	wantOutages(t, "prod", map[string]outage{
		"an ingress":            {3600, 600, []string{prod, gateway + "200" + fifth, gateway + "200|502 pod=b" + fifth + newly}},
		"one that sees all":     {3600, 600, []string{prod, gateway + "200", gateway + "502 @from=-30m" + fifth}},
		"Istio finds no pod":    {3600, 600, []string{prod, noPod("UH", "")}},
		"its neighbour's names": {3600, 600, []string{prod, gateway + "200|502" + fifth + newly, gateway + "502 exported_service=pier env=test"}},
	})
}

func TestAProxysFailuresStayOutOfOtherEnvironments(t *testing.T) {
	agent := alone(t, ownSeries+"200 env=prod", ownSeries+"200 job=pier env=test", gateway+"502"+fifth, gateway+"502 exported_service=tides")
	rows, result := summarise(t, agent, args{"env": "test"})
	wantNames(t, rows, "pier")
	result.WantNotes(t, `left out: those of "tides".`)
	panels := panelsOf(t, agent, "*", "test")
	wantNear(t, "Requests", panels["Requests"], 3000)
	wantNear(t, "Error rate", panels["Error rate"], 0)

	rows, result = summarise(t, agent, args{"env": "prod"})
	wantNames(t, rows, "ferry")
	result.WantNotes(t, `left out: those of "tides".`)
	wantNear(t, "prod's Requests", panelsOf(t, agent, "*", "prod")["Requests"], 3600)
	wantNear(t, "all Requests", panelsOf(t, agent, "*", "*")["Requests"], 9600)
}

func TestFailuresOfAnUnknownEnvironmentAreNotCalledStable(t *testing.T) {
	both := []string{ownSeries + "200 env=prod", ownSeries + "200 env=test"}
	for name, proxy := range map[string][]string{
		"an ingress":        {gateway + "200|502" + fifth + newly},
		"one that sees all": {gateway + "200 @share=2", gateway + "502 @from=-30m" + fifth},
		"Istio":             {noPod("UH", "")},
	} {
		t.Run(name, func(t *testing.T) {
			agent := alone(t, join(both, proxy)...)
			result := agent.Call(t, "get_apm_service_deviations", args{"start": "-30m", "env": "prod"})
			if got := testenv.Data[verdict](t, result); got.Verdict != "insufficient_data" || !slices.Equal(got.Unchecked, []string{"ferry"}) {
				t.Errorf("the deviations are %s", result.Text)
			}
			result.WantNotes(t, `Errors of "ferry" may be missing`)
			if text := definitionOf(t, agent); !strings.Contains(text, "only while all environments are chosen") {
				t.Errorf("the dashboard is %s", text)
			}
			wantNear(t, "prod's Requests", panelsOf(t, agent, "ferry", "prod")["Requests"], 3000)
			wantNear(t, "all Requests", panelsOf(t, agent, "ferry", "*")["Requests"], 6600)
			wantRegression(t, agent, "prod|test", 600.0/6600)
		})
	}
	t.Run("another environment's own", func(t *testing.T) {
		agent := alone(t, both[0], ownSeries+"200|503 env=test", gateway+"200|503")
		result := agent.Call(t, "get_apm_service_deviations", args{"start": "-30m", "env": "prod"})
		if testenv.Data[verdict](t, result).Verdict != "stable" || len(result.Warnings) > 0 {
			t.Errorf("the deviations are %s", result.Text)
		}
	})
}

func TestAServiceKeepsItsCountWhenItsPodsDie(t *testing.T) {
	const own = ownSeries + "200 "
	wantOutages(t, "", map[string]outage{
		"five minutes ago":     {2600, 100, []string{own + "@until=-5m", gateway + "200|503 @outage=-5m" + fifth}},
		"halfway":              {1800, 300, []string{own + "@until=-15m", gateway + "200|503 @outage=-15m" + fifth}},
		"behind a whole proxy": {3000, 1500, []string{own + "@until=-15m", gateway + "200|503 @outage=-15m"}},
		"with their sidecars":  {1800, 300, append(istio("destination", "door", "ferry", "response_code=200 @until=-15m"), gateway+"200|503 @outage=-15m"+fifth)},
		"and new ones came up": {1800, 300, []string{
			own + "pod=a @until=-31m", own + "pod=b @from=-15m", gateway + "200|503 pod=c @until=-15m" + fifth + newly, gateway + "200 pod=d @from=-15m" + fifth,
		}},
	})
}

func TestFailuresAreComparedByClass(t *testing.T) {
	own := []string{ownSeries + "200 @share=0.8", ownSeries + "200|500 pod=b" + fifth + newly}
	with := func(more ...string) []string { return join(own, more) }
	wantOutages(t, "", map[string]outage{
		"as many as its own": {3600, 1200, with(gateway+"200"+fifth, gateway+"502 @from=-30m"+fifth)},
		"fewer than its own": {3300, 900, with(gateway+"200"+fifth, gateway+"502 @from=-30m @share=0.1")},
		"as many requests":   {4200, 1800, with(gateway+"200 @share=0.6", gateway+"200|502 pod=b @share=0.4"+newly)},
		"each at another proxy": {3600, 900, []string{
			ownSeries + "200", gateway + "200|502" + fifth + newly, "traefik_service_requests_total service=ferry@file code=200|504 @share=0.1" + newly,
		}},
	})
	t.Run("in an investigation", func(t *testing.T) {
		wantImpact(t, alone(t, ownSeries+"200 @share=0.8", ownSeries+"200|500 pod=b"+fifth+newly, gateway+"200|502"+fifth+newly), 1200)
	})
	t.Run("the same ones under another code", func(t *testing.T) {
		wantEverywhere(t, alone(t, ownSeries+"200|500", gateway+"200|502"), "", 3000, 300)
	})
}

func TestRequestsThatNoPodAnsweredAreCountedOnce(t *testing.T) {
	const front = " destination_service=ferry-svc.sea.svc.cluster.local destination_service_name=ferry-svc "
	answered := istio("source", "door", "ferry", "response_code=200")
	wantOutages(t, "", map[string]outage{
		"an ingress in the mesh": {3600, 600, append(meshed(""), noPod("UH", ""), gateway+"200", gateway+"200|503 pod=b"+fifth+newly)},
		"one that sees more":     {4800, 1800, append(meshed(""), noPod("UH", ""), gateway+"200", gateway+"200|503 pod=b @share=0.6"+newly)},
		"retries ran out":        {3600, 600, append(meshed(""), noPod("URX", ""))},
		"no route":               {3600, 600, append(meshed(""), noPod("NR", ""))},
		"a caller that also fails to connect": {3900, 900, []string{
			ownSeries + "200", noPod("UH", ""), istio("source", "door", "ferry", "response_flags=UF response_code=200|503 @share=0.1"+newly)[0],
		}},
		"a Service of another name": {3600, 600, append(meshed(front), noPod("UH", front))},
		"and an ingress before it": {3600, 600, append(meshed(front), noPod("UH", front),
			gateway+"200 exported_service=ferry-svc", gateway+"200|503 pod=b exported_service=ferry-svc"+fifth+newly)},
		"timeouts that arrived":                {3600, 600, append(slices.Clone(answered), ownSeries+"200 @share=1.2", noPod("UT", "response_code=504"))},
		"timeouts in gRPC":                     {3600, 600, []string{ownSeries + "200 @share=1.2", noPod("URX,UT", "response_code=200 grpc_response_status=14")}},
		"timeouts that only the caller counts": {3600, 600, append(slices.Clone(answered), noPod("UT", "response_code=504"))},
	})
	t.Run("a program that is named after its Service", func(t *testing.T) {
		rows, _ := summarise(t, alone(t, append(meshed(front), noPod("UH", front), ownSeries+"200 job=ferry-svc")...), nil)
		rows["ferry-svc"].want(t, "ferry-svc", 3600, 600, 150)
	})
}

func TestAnObjectiveCountsAnOutageAfterTheServicesSeriesStop(t *testing.T) {
	agent := alone(t, ownSeries+"200 @until=-15m", gateway+"200|503 @outage=-15m"+fifth)
	got := testenv.Data[figures](t, agent.Call(t, "get_slo_status", args{"service_name": "ferry", "start": "-30m"}))
	wantNear(t, "the requests", got.Requests, 1800)
	wantNear(t, "the errors", got.Errors, 300)
}

func TestAnInvestigationOfOneEnvironmentHearsItsProxy(t *testing.T) {
	outage := []string{ownSeries + "200 env=prod", gateway + "200|502" + fifth + newly, gateway + "200|502 exported_service=tides" + newly}
	for want, metrics := range map[string][]string{
		`"suspects":[{"service":"ferry"`: outage,
		`failures of \"ferry\" in nginx`: append([]string{ownSeries + "200 env=test"}, outage...),
	} {
		text := alone(t, metrics...).Call(t, "investigate", args{"start": "-30m", "env": "prod"}).WantOK(t).Text
		if !strings.Contains(text, want) || strings.Contains(text, "tides") {
			t.Errorf("want %s: %s", want, text)
		}
	}
}
