package teams_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/team"
)

const (
	// own and other are in the name of everything that belongs to each team.
	own, other = "otter", "zebra"
	// sharedTrace is a request to the other team's service, which calls ours.
	sharedTrace = "4bf92f3577b34da6a3ce929d0e0e4736"
	// Each team has so many log lines.
	ownLines, otherLines = 2, 5
)

var suite = backends.New(backends.Config{
	Needs: []backends.Kind{backends.Prometheus, backends.Loki, backends.Tempo},
	Load: func(ctx context.Context, now time.Time, w demo.Writers) error {
		began := now.Add(-3 * time.Minute)
		var series []demo.Series
		var streams []demo.Stream
		for name, lines := range map[string]int{own: ownLines, other: otherLines} {
			served := demo.Series{
				Name: "http_requests_total", Labels: map[string]string{"namespace": name, "job": name + "-api", "status": "200"},
			}
			for minute := range 11 {
				at := now.Add(time.Duration(minute-10) * time.Minute)
				served.Samples = append(served.Samples, demo.Sample{Time: at, Value: float64(60 * minute)})
			}
			logged := demo.Stream{Labels: map[string]string{"namespace": name, "service_name": name + "-api", "tier": "web"}}
			for i := range lines {
				at := began.Add(time.Duration(i) * time.Second)
				logged.Entries = append(logged.Entries, demo.Entry{Time: at, Line: fmt.Sprint("order ", i, " of ", name)})
			}
			series, streams = append(series, served), append(streams, logged)
		}
		span := func(name, id, parent string) demo.Span {
			return demo.Span{
				TraceID: sharedTrace, SpanID: id, ParentID: parent, Service: name + "-api", Name: "GET /" + name,
				Resource: demo.Attrs{"k8s.namespace.name": name}, Start: began, Duration: time.Second,
			}
		}
		const root = "00000000000000a1"
		return errors.Join(w.Prometheus.Write(ctx, series), w.Loki.Push(ctx, streams),
			w.Tempo.Write(ctx, []demo.Span{span(other, root, ""), span(own, "00000000000000a2", root)}))
	},
})

func TestMain(m *testing.M) { os.Exit(suite.Run(func() int { return testenv.Run(m.Run) })) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T) *testenv.Server {
	t.Helper()
	return testenv.Start(t, testenv.At(suite.Get(t).Now), func(config *server.Config) { config.WatchPeriod = 2 * time.Second })
}

// shared makes an organisation whose backends hold both teams' telemetry.
func shared(t *testing.T, site *testenv.Server) *testenv.Org {
	t.Helper()
	env, org := suite.Get(t), site.NewOrg(t)
	org.Add(t, "", datasource.Prometheus, datasource.Settings{URL: &env.Prometheus})
	org.Add(t, "", datasource.Loki, datasource.Settings{URL: &env.Loki})
	org.Add(t, "", datasource.Tempo, datasource.Settings{URL: &env.Tempo})
	return org
}

func namespace(name string) team.Settings {
	label := []string{"namespace=" + name}
	return team.Settings{Metrics: label, Logs: label, Traces: []string{"k8s.namespace.name=" + name}}
}

func post(t *testing.T, script testenv.Script, path string, body any, status int) map[string]any {
	t.Helper()
	return testenv.Decode[map[string]any](t, script.Send(t, http.MethodPost, path, body), status)
}
