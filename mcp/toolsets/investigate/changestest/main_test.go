// Package changestest_test holds the timeline of changes, and correlate, to what the generator planted.
package changestest_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/mcp/toolsets"
	"example.com/spanglass/tenancy/datasource"
)

var suite = backends.New(backends.Config{
	Needs: []backends.Kind{backends.Loki, backends.Tempo, backends.Prometheus}, Shop: true, Load: plant,
})

func TestMain(m *testing.M) {
	os.Exit(testenv.Run(func() int { return suite.Run(m.Run) }))
}

type args = testenv.Args

// The planted history of the service search in staging, and of billing, in minutes before now.
const (
	searchRollout, searchRolledOut, searchRollback, searchRolledBack = 40, 35, 20, 18
	billingRelease                                                   = 25
)

// plant adds the shop's versions as OpenTelemetry's target_info, a build_info, and logs with a version label.
func plant(ctx context.Context, now time.Time, w demo.Writers) error {
	shop, ago := demo.Generate(demo.Options{End: now}), func(minutes int) time.Time { return now.Add(-time.Duration(minutes) * time.Minute) }
	var all []demo.Series
	info := func(name string, from, until time.Time, labels map[string]string) {
		series := demo.Series{Name: name, Labels: labels}
		for at := from; at.Before(until); at = at.Add(demo.Step) {
			series.Samples = append(series.Samples, demo.Sample{Time: at, Value: 1})
		}
		all = append(all, series)
	}
	for _, pod := range shop.Pods {
		target := func(version string, from, until time.Time) {
			info("target_info", from, until, map[string]string{
				"job": demo.Namespace + "/" + pod.Service, "instance": pod.Name, "service_version": version,
				"deployment_environment": demo.Environment,
			})
		}
		if pod.Name != shop.Fault.Pod {
			target(pod.Version, shop.Start, now)
			continue
		}
		target(pod.Version, shop.Start, shop.Fault.Start)
		target(shop.Fault.Version, shop.Fault.Start, now)
	}
	search := func(env, pod, version string, from, until int) {
		info("search_build_info", ago(from), ago(until), map[string]string{"job": "search", "env": env, "pod": pod, "version": version})
	}
	search("production", "a", "1.9.0", 50, 0)
	search("staging", "b", "1.9.0", 50, searchRolledOut)
	search("staging", "c", "1.10.0", searchRollout, searchRolledBack)
	search("staging", "d", "1.9.0", searchRollback, 0)
	if err := w.Prometheus.Write(ctx, all); err != nil {
		return err
	}
	billing := func(version string, from, until int) demo.Stream {
		stream := demo.Stream{Labels: map[string]string{"app": "billing", "version": version}}
		for minute := from; minute > until; minute-- {
			stream.Entries = append(stream.Entries, demo.Entry{Time: ago(minute).Add(20 * time.Second), Line: "invoices sent"})
		}
		return stream
	}
	return w.Loki.Push(ctx, append(announcements(now), billing("9f2c1e7", 44, billingRelease), billing("04ab77d", billingRelease, 0)))
}

// world is one server, under the backends' clock. Each test makes its own organisations in it.
type world struct {
	*testenv.Server
	backends.Env
}

func (w world) ago(minutes int) time.Time { return w.Now.Add(-time.Duration(minutes) * time.Minute) }

func (w world) all() testenv.Sources {
	return testenv.Sources{datasource.Loki: w.Loki, datasource.Tempo: w.Tempo, datasource.Prometheus: w.Prometheus}
}

func (w world) only(kind datasource.Kind) testenv.Sources {
	return testenv.Sources{kind: w.all()[kind]}
}

func run(t *testing.T, tests map[string]func(world, *testing.T)) {
	t.Parallel()
	env := suite.Get(t)
	w := world{testenv.Start(t, testenv.At(env.Now), withTestTools), env}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { test(w, t) })
	}
}

func example(t *testing.T, name string) jsontext.Value {
	t.Helper()
	declared, err := tool.NewCatalog(toolsets.All()...).Lookup(name)
	must(t, err)
	return declared.ExampleArguments
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
