// Package fleetstest tests the tools that count requests on the metrics of real programs and proxies, side by side.
//
// The series have the names and labels that their makers document, and those that a Kubernetes scrape adds.
package fleetstest

import (
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/localstack"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
	"example.com/spanglass/tenancy/datasource"
)

type args = testenv.Args

var (
	suites        = onEachBackend("", metricsOf(fleet()))
	replicaSuites = onEachBackend("-replicas", replicated())
)

// onEachBackend returns suites that each hold all the metrics.
func onEachBackend(suffix string, metrics []string) map[string]*backends.Suite {
	all := map[string]*backends.Suite{}
	add := func(name string, kind backends.Kind, editions ...localstack.Edition) {
		all[name] = backends.New(backends.Config{
			Needs: []backends.Kind{kind}, Editions: editions, Dir: filepath.Join("testdata", name+suffix),
			Load: func(ctx context.Context, now time.Time, w demo.Writers) error {
				return w.Load(ctx, &demo.Data{Series: seriesOf(now, metrics...)})
			},
		})
	}
	add("prometheus2", backends.Prometheus)
	add("prometheus3", backends.Prometheus3)
	add("victoriametrics", backends.Prometheus3, localstack.VictoriaMetrics)
	return all
}

func metricsOf(members []member) (metrics []string) {
	for _, one := range members {
		metrics = append(metrics, one.metrics...)
	}
	return metrics
}

func TestMain(m *testing.M) {
	code := testenv.Run(m.Run)
	passed := code == 0
	for _, group := range []map[string]*backends.Suite{suites, replicaSuites} {
		for name, suite := range group {
			if err := suite.Close(passed); err != nil {
				fmt.Fprintf(os.Stderr, "FAIL: %s: %v\n", name, err)
				code = max(code, 1)
			}
		}
	}
	os.Exit(code)
}

// seriesOf writes two hours of counters from 1,000, each given as "name label=value ...".
//
// One counts 100 a minute. The value GOOD|BAD makes two series, which count 90 and 10. These words change that:
//
//	@share=0.5     so much of the count
//	@le=0.1,0.2    a histogram, all of whose requests lie between two bounds
//	@from=-10m     no samples before then, and a start from 0
//	@until=-10m    no samples after then
//	@seen=-10m     no samples before then, though it has been counting
//	@restart=-10m  a start from 0 then
//	@outage=-30m   GOOD counts all until then, and BAD all since
func seriesOf(now time.Time, metrics ...string) (all []demo.Series) {
	for _, metric := range metrics {
		name, pairs, _ := strings.Cut(metric, " ")
		labels, options, status := map[string]string{}, map[string]string{}, ""
		for pair := range strings.FieldsSeq(pairs) {
			label, value, _ := strings.Cut(pair, "=")
			if option, isOption := strings.CutPrefix(label, "@"); isOption {
				options[option] = value
				continue
			}
			if labels[label] = value; strings.Contains(value, "|") {
				status = label
			}
		}
		values := strings.Split(labels[status], "|")
		for i, value := range values {
			own := maps.Clone(labels)
			own[status] = value
			maps.DeleteFunc(own, func(_, value string) bool { return value == "" })
			all = append(all, shaped(name, own, samplesOf(now, options, i, len(values)), options["le"])...)
		}
	}
	return all
}

func samplesOf(now time.Time, options map[string]string, which, of int) (samples []demo.Sample) {
	const step = 30 * time.Second
	at := func(option string, otherwise time.Duration) time.Duration {
		if ago, err := time.ParseDuration(options[option]); err == nil {
			return ago
		}
		return otherwise
	}
	share, total := 1.0, 1000.0
	_, _ = fmt.Sscan(options["share"], &share)
	if options["from"] != "" {
		total = 0
	}
	for ago := at("from", -2*time.Hour); ago <= at("until", 0); ago += step {
		if ago == at("restart", time.Hour) {
			total = 0
		}
		if ago >= at("seen", ago) {
			samples = append(samples, demo.Sample{Time: now.Add(ago), Value: total})
		}
		switch {
		case of == 1:
			total += 50 * share
		case options["outage"] == "":
			total += []float64{45, 5}[which] * share
		case (ago >= at("outage", 0)) == (which == 1):
			total += 50 * share
		}
	}
	return samples
}

func shaped(name string, labels map[string]string, samples []demo.Sample, bounds string) []demo.Series {
	part := func(suffix, le string, factor float64) demo.Series {
		series := demo.Series{Name: name + suffix, Labels: maps.Clone(labels), Samples: slices.Clone(samples)}
		if le != "" {
			series.Labels["le"] = le
		}
		for i := range series.Samples {
			series.Samples[i].Value *= factor
		}
		return series
	}
	lower, upper, isHistogram := strings.Cut(bounds, ",")
	if !isHistogram {
		return []demo.Series{part("", "", 1)}
	}
	var each float64
	_, _ = fmt.Sscan(upper, &each)
	return []demo.Series{
		part("_count", "", 1), part("_sum", "", each), part("_bucket", lower, 0), part("_bucket", upper, 1), part("_bucket", "+Inf", 1),
	}
}

// alone returns an agent whose Prometheus has only these metrics.
func alone(t *testing.T, metrics ...string) *testenv.Agent {
	t.Helper()
	now := time.Now().UTC().Truncate(time.Minute)
	return testenv.Start(t, testenv.At(now)).Agent(t, testenv.Sources{
		datasource.Prometheus: backends.PrometheusWith(t, seriesOf(now, metrics...)),
	})
}

type figures struct {
	Name     string   `json:"name"`
	Requests *float64 `json:"request_count"`
	Errors   *float64 `json:"error_count"`
	P50      *float64 `json:"p50_ms"`
	Metric   string   `json:"metric"`
}

// summarise returns the services of the last 30 minutes, by name.
func summarise(t *testing.T, agent *testenv.Agent, more args) (map[string]figures, testenv.Result) {
	t.Helper()
	arguments := args{"start": "-30m", "limit": 100}
	maps.Copy(arguments, more)
	result := agent.Call(t, "get_service_summary", arguments)
	t.Log(result.Text)
	byName := map[string]figures{}
	for _, row := range testenv.Data[struct {
		Services []figures `json:"services"`
	}](t, result).Services {
		byName[row.Name] = row
	}
	return byName, result
}

// absent is the expected value of a figure that must not be there.
const absent = -1

func wantFigure(t *testing.T, what string, got *float64, want float64) {
	t.Helper()
	switch {
	case got == nil && want != absent:
		t.Errorf("%s is absent, want %v", what, want)
	case got != nil && math.Abs(*got-want) > 0.001*want:
		t.Errorf("%s is %v, want %v", what, *got, want)
	}
}

func (f figures) want(t *testing.T, name string, requests, errors, p50 float64) {
	t.Helper()
	wantFigure(t, name+"'s requests", f.Requests, requests)
	wantFigure(t, name+"'s errors", f.Errors, errors)
	wantFigure(t, name+"'s median", f.P50, p50)
}

func wantNames[T any](t *testing.T, got map[string]T, want ...string) {
	t.Helper()
	slices.Sort(want)
	if names := slices.Sorted(maps.Keys(got)); !slices.Equal(names, want) {
		t.Errorf("got %q\nwant %q", names, want)
	}
}
