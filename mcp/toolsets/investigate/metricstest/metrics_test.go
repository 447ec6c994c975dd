// Package metricstest tests what investigate says of a suspect from metrics alone, on a real Prometheus.
package metricstest

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
	"example.com/spanglass/tenancy/datasource"
)

const (
	scrape = 15 * time.Second
	// A history has so many scrapes, of which the last troubled ones are in the incident.
	scrapes, troubled = 240, 40
)

var suite = backends.New(backends.Config{
	Needs: []backends.Kind{backends.Prometheus},
	Load: func(ctx context.Context, now time.Time, w demo.Writers) error {
		return w.Prometheus.Write(ctx, append(exported(now), onMachines(now)...))
	},
})

func TestMain(m *testing.M) { os.Exit(suite.Run(func() int { return testenv.Run(m.Run) })) }

// exporter writes one service in one environment, with client_golang's default buckets.
type exporter struct {
	now      time.Time
	job, env string
	series   []demo.Series
}

func (e *exporter) gauge(name string, value func(step int, isBad bool) float64, labels ...string) {
	series := demo.Series{Name: name, Labels: map[string]string{"job": e.job, "env": e.env, "instance": e.job + ":8080"}}
	for pair := range slices.Chunk(labels, 2) {
		series.Labels[pair[0]] = pair[1]
	}
	for step := range scrapes + 1 {
		at := e.now.Add(-time.Duration(scrapes-step) * scrape)
		series.Samples = append(series.Samples, demo.Sample{Time: at, Value: value(step, step > scrapes-troubled)})
	}
	e.series = append(e.series, series)
}

// counter grows at each scrape by one amount, and by another in the incident.
func (e *exporter) counter(name string, usual, bad float64, labels ...string) {
	e.gauge(name, func(step int, _ bool) float64 {
		return usual*float64(min(step, scrapes-troubled)) + bad*float64(max(step-scrapes+troubled, 0))
	}, labels...)
}

// route gets so many requests a scrape, each of 50 ms. In the incident they take seconds, and a share fails.
func (e *exporter) route(path string, requests, seconds, failing float64) {
	const usual, histogram = 0.05, "http_request_duration_seconds"
	of := func(more ...string) []string { return append([]string{"method", "GET", "route", path}, more...) }
	e.counter("http_requests_total", requests, requests*(1-failing), of("status", "200")...)
	e.counter("http_requests_total", 0, requests*failing, of("status", "500")...)
	e.counter(histogram+"_count", requests, requests, of()...)
	e.counter(histogram+"_sum", requests*usual, requests*seconds, of()...)
	for _, bound := range []float64{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, math.Inf(1)} {
		within := func(length float64) float64 { return map[bool]float64{true: requests}[length <= bound] }
		e.counter(histogram+"_bucket", within(usual), within(seconds), of("le", fmt.Sprint(bound))...)
	}
}

func exported(now time.Time) (all []demo.Series) {
	random := rand.New(rand.NewPCG(1, 2))
	level := func(usual, bad float64) func(int, bool) float64 {
		return func(_ int, isBad bool) float64 { return map[bool]float64{false: usual, true: bad}[isBad] }
	}
	for env, export := range map[string][2]float64{"capped": {16, 0}, "slow": {4, 0}, "failing": {0.05, 0.8}} {
		e := &exporter{now: now, job: "reports", env: env}
		e.route("/list", 200, 0.05, 0)
		e.route("/export", 8, export[0], export[1])
		if env == "capped" {
			e.gauge("worker_queue_depth", level(3, 900), "queue", "exports")
			e.gauge("worker_queue_depth", level(5000, 5000), "queue", "mail")
			e.gauge("template_cache_age_seconds", func(step int, isBad bool) float64 {
				return scrape.Seconds() * map[bool]float64{false: float64(step % 7), true: float64(step - scrapes + troubled + 4)}[isBad]
			})
			e.gauge("db_connections_idle_count", level(12, 0))
			e.gauge("go_goroutines", level(40, 90000))
		}
		e.gauge("uptime_seconds", func(step int, _ bool) float64 { return float64(step * step) })
		e.gauge("one_spike", func(step int, _ bool) float64 { return map[bool]float64{true: 100}[step == scrapes-10] })
		for i := range 50 {
			e.gauge(fmt.Sprint("noise_", i), func(int, bool) float64 { return random.ExpFloat64() })
		}
		neighbour := &exporter{now: now, job: "search", env: env}
		neighbour.route("/find", 100, 0.05, 0)
		neighbour.gauge("index_backlog", level(1, 500))
		all = slices.Concat(all, e.series, neighbour.series)
	}
	return all
}

type gauge struct {
	Name  string  `json:"name"`
	Usual float64 `json:"usual"`
	Peak  float64 `json:"peak"`
}

type answer struct {
	Suspects []struct {
		Service        string            `json:"service"`
		Summary        string            `json:"summary"`
		ConcentratedIn map[string]string `json:"concentrated_in"`
		Gauges         []gauge           `json:"gauges"`
		Evidence       []struct {
			Claim     string         `json:"claim"`
			Tool      string         `json:"tool"`
			Arguments jsontext.Value `json:"arguments"`
		} `json:"evidence"`
	} `json:"suspects"`
}

func TestASuspectNamesItsRouteItsTailAndTheGaugesThatMoved(t *testing.T) {
	backend := suite.Get(t)
	agent := testenv.Start(t, testenv.At(backend.Now)).Agent(t, testenv.Sources{datasource.Prometheus: backend.Prometheus})
	for env, want := range map[string]struct {
		claim  string
		gauges []string
	}{
		"capped": {"GET /export takes 1[56] s, against 50 ms; its p95 is over 10 s", []string{
			`worker_queue_depth{queue="exports"}`, "db_connections_idle_count", "template_cache_age_seconds",
		}},
		"slow":    {`GET /export takes (4|3\.[89]) s, against 50 ms; its histogram puts the p95 at 4\.9 s`, nil},
		"failing": {"at GET /export, (7[6-9]|80)% do", nil},
	} {
		result := agent.Call(t, "investigate", testenv.Args{"env": env}).WantOK(t)
		t.Log(result.Text)
		suspects := testenv.Data[answer](t, result).Suspects
		if len(suspects) != 1 || suspects[0].Service != "reports" || suspects[0].ConcentratedIn["operation"] != "GET /export" {
			t.Fatalf("in %s the suspects are %+v", env, suspects)
		}
		first := suspects[0]
		if !regexp.MustCompile(want.claim).MatchString(first.Evidence[0].Claim) {
			t.Errorf("in %s the claim is %q", env, first.Evidence[0].Claim)
		}
		if !slices.EqualFunc(first.Gauges, want.gauges, func(g gauge, name string) bool { return g.Name == name }) ||
			(want.gauges != nil && !strings.Contains(first.Summary, `worker_queue_depth{queue="exports"} from 3 to 900`)) {
			t.Errorf("in %s the gauges are %+v, and it says %q", env, first.Gauges, first.Summary)
		}
		for _, piece := range first.Evidence {
			shown := map[bool]string{false: "/export", true: "worker_queue_depth"}[strings.HasPrefix(piece.Claim, "Its own gauges")]
			if again := agent.Call(t, piece.Tool, piece.Arguments).WantOK(t); !strings.Contains(string(again.Data), shown) {
				t.Errorf("%s %s gives %s", piece.Tool, piece.Arguments, again.Text)
			}
		}
	}
}
