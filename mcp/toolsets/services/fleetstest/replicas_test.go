package fleetstest

import (
	"cmp"
	"math"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/insight/board/overview"
	"example.com/spanglass/tenancy/datasource"
)

// handovers have, for each service, what each of its replicas saw of the same 6,000 requests in an hour.
var handovers = map[string]struct {
	errors   float64
	replicas []string
}{
	"both-see-all":    {600, []string{"", ""}},
	"failover":        {600, []string{"@until=-20m", "@seen=-20m"}},
	"overlap":         {600, []string{"@until=-15m", "@seen=-45m"}},
	"gap":             {600, []string{"@until=-35m", "@seen=-25m"}},
	"three":           {600, []string{"@until=-40m", "@seen=-40m @until=-20m", "@seen=-20m"}},
	"one-dies":        {600, []string{"", "@until=-30m"}},
	"one-joins":       {600, []string{"", "@seen=-30m"}},
	"restart-between": {600, []string{"@until=-30m", "@from=-30m"}},
	"restart-after":   {600, []string{"@until=-20m", "@seen=-40m @restart=-10m"}},
	"other-values":    {600, []string{"@until=-30m", "@seen=-30m @restart=-50m"}},
	"outage":          {3000, []string{"@until=-15m @outage=-30m", "@seen=-15m @outage=-30m"}},
}

func replicated() (metrics []string) {
	for service, c := range handovers {
		for i, seen := range c.replicas {
			copied := " prometheus_replica=" + string(rune('a'+i)) + " " + seen
			metrics = append(metrics,
				"http_server_request_duration_seconds job="+service+" http_response_status_code=200|500"+inSeconds+copied,
				"traces_service_graph_request_total client="+service+" server=db"+copied)
		}
	}
	return metrics
}

func wantNear(t *testing.T, what string, got *float64, want float64) {
	t.Helper()
	if got == nil {
		t.Errorf("%s is absent, want %v", what, want)
	} else if math.Abs(*got-want) > 0.02*want {
		t.Errorf("%s is %v, want %v", what, *got, want)
	}
}

func TestReplicasThatEachSawAPartAreCountedAsOne(t *testing.T) {
	for name, suite := range replicaSuites {
		t.Run(name, func(t *testing.T) {
			env := suite.Get(t)
			agent := testenv.Start(t, testenv.At(env.Now)).Agent(t, testenv.Sources{datasource.Prometheus: cmp.Or(env.Prometheus, env.Prometheus3)})
			rows, result := summarise(t, agent, args{"start": "-1h"})
			if len(result.Warnings) > 0 {
				t.Errorf("it warns: %q", result.Warnings)
			}
			edges := edgesOf(t, agent, args{"start": "-1h"})
			for service, c := range handovers {
				wantNear(t, service+"'s requests", rows[service].Requests, 6000)
				wantNear(t, service+"'s errors", rows[service].Errors, c.errors)
				wantNear(t, service+"'s median", rows[service].P50, 150)
				wantNear(t, service+"'s calls", edges[service+" > db"].Calls, 6000)
			}
			panels := writerOf(t, agent).Snapshot(t, args{"dashboard_id": overview.ID, "start": "-1h", "variables": args{"service": "outage"}})
			for panel, want := range map[string]float64{"Requests": 6000, "Error rate": 50} {
				wantNear(t, panel, new(panels[panel][0].Data.Series[0].Last()), want)
			}
		})
	}
}

func TestReplicasThatSawTheSameTakeNoSubquery(t *testing.T) {
	const pier = "http_requests_total job=pier status=200|500 prometheus_replica="
	text := definitionOf(t, alone(t, pier+"a", pier+"b"))
	if !strings.Contains(text, "prometheus_replica") || strings.Contains(text, "resets(") {
		t.Errorf("the dashboard is %s", text)
	}
}
