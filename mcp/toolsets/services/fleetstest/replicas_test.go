package fleetstest

import (
	"cmp"
	"math"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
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
	// It changes replicas at the same time as its ingress, which alone sees 1,200 requests that fail.
	for _, copied := range []string{" prometheus_replica=a @until=-20m", " prometheus_replica=b @seen=-20m"} {
		metrics = append(metrics, "http_server_request_duration_seconds job=gated env=prod http_response_status_code=200"+inSeconds+copied,
			"nginx_ingress_controller_requests service=gated status=502 @share=0.2"+copied)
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
			wantNear(t, "the requests behind an ingress", rows["gated"].Requests, 7200)
			wantNear(t, "the errors behind an ingress", rows["gated"].Errors, 1200)
			for service, figures := range map[string]map[string]float64{
				"outage": {"Requests": 6000, "Error rate": 50},
				"gated":  {"Requests": 7200, "Error rate": 100.0 / 6, "Throughput": 2, "Errors": 100.0 / 6},
			} {
				variables := args{"service": service, "env": map[string]string{"outage": "*", "gated": "prod"}[service]}
				panels := writerOf(t, agent).Snapshot(t, args{"dashboard_id": overview.ID, "start": "-1h", "variables": variables})
				for panel, want := range figures {
					wantNear(t, service+"'s "+panel, new(panels[panel][0].Data.Series[0].Last()), want)
				}
			}
		})
	}
}

func TestANativeHistogramIsFollowedAcrossAFailover(t *testing.T) {
	now := time.Now().UTC().Truncate(time.Minute)
	const ferry = "http_server_request_duration_seconds job=ferry http_response_status_code=200|500 prometheus_replica="
	all := seriesOf(now, ferry+"a @until=-10m", ferry+"b @seen=-10m")
	for i, series := range all {
		all[i].Samples = nil
		for _, sample := range series.Samples {
			all[i].Histograms = append(all[i].Histograms,
				demo.Histogram{Time: sample.Time, Sum: sample.Value, Buckets: map[int32]uint32{0: uint32(sample.Value)}})
		}
	}
	agent := testenv.Start(t, testenv.At(now)).Agent(t, testenv.Sources{datasource.Prometheus: backends.PrometheusWith(t, all)})
	rows, result := summarise(t, agent, nil)
	if rows["ferry"].want(t, "ferry", 3000, 300, 750); len(result.Warnings) > 0 {
		t.Errorf("it warns: %q", result.Warnings)
	}
}

func TestReplicasThatSawTheSameTakeNoSubquery(t *testing.T) {
	const pier = "http_requests_total job=pier status=200|500 prometheus_replica="
	text := definitionOf(t, alone(t, pier+"a", pier+"b"))
	if !strings.Contains(text, "prometheus_replica") || strings.Contains(text, "resets(") {
		t.Errorf("the dashboard is %s", text)
	}
}
