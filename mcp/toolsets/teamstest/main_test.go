// Package teamstest_test calls every tool as a team, on backends that it shares with another.
package teamstest_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
	"example.com/spanglass/dev/testenv/proxmoxtest"
	"example.com/spanglass/dev/testenv/pyroscopetest"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/tenancy/token"
)

// The team has checkout and cart of the demo shop. The others have the frontend that calls them,
// and payments, which checkout calls and which fails. All that is theirs has the secret in it.
const (
	secret         = "zebra"
	theirs         = "zebra-payments"
	theirNamespace = "shop-zebra"
)

type (
	args   = testenv.Args
	labels = map[string]string
)

const prometheusRules = `
groups:
  - name: shop
    rules:
      - {alert: CartSlow, expr: vector(1), labels: {namespace: shop, service: cart}}
      - {alert: ZebraDown, expr: vector(2), labels: {namespace: shop-zebra, service: zebra-payments}}
  - name: zebra
    rules:
      - alert: Anywhere
        expr: 'label_replace(vector(4711), "namespace", "shop", "", "") or label_replace(vector(1), "namespace", "shop-zebra", "", "")'
        annotations: {summary: Ask zebra}
      - alert: Templated
        expr: 'label_replace(vector(4711), "ns", "shop", "", "") unless zebra_total{job="x"}'
        for: 1h
        labels: {namespace: '{{ $labels.ns }}', pager: '{{ if eq $labels.ns "zebra" }}zebra{{ end }}'}
      - {alert: Elsewhere, expr: 'label_replace(vector(1), "namespace", "shop-zebra", "", "")'}
      - {record: "zebra:sum", expr: sum(zebra_total)}
`

const lokiRules = `
groups:
  - name: lines
    rules:
      - {alert: CartPanics, expr: 'sum(rate({app="cart"}[1m])) > 0', labels: {k8s_namespace_name: shop}}
      - {alert: ZebraPanics, expr: 'sum(rate({app="zebra"}[1m])) > 0', labels: {k8s_namespace_name: shop-zebra}}
`

var suite = backends.New(backends.Config{
	Needs: []backends.Kind{backends.Prometheus, backends.Loki, backends.Tempo, backends.Alertmanager},
	Load: func(ctx context.Context, now time.Time, w demo.Writers) error {
		shop := dividedShop(now)
		return errors.Join(w.Load(ctx, shop), w.Prometheus.Write(ctx, extraSeries(shop)), w.Loki.Push(ctx, []demo.Stream{{
			Labels: labels{"zebra_app": "a"}, Entries: []demo.Entry{{Time: now.Add(-time.Minute), Line: "of no team"}},
		}}))
	},
	PrometheusRules: prometheusRules, LokiRules: lokiRules,
	AlertmanagerConfig: "route: {receiver: nobody}\nreceivers: [{name: nobody}, {name: zebra-pager}]",
})

func TestMain(m *testing.M) {
	os.Exit(testenv.Run(func() int { return suite.Run(m.Run) }))
}

func isOwn(service string) bool { return service == "checkout" || service == "cart" }

func marked[Map ~map[string]Value, Value any](plain Map, namespace string, mark func(Value) Value, names ...string) Map {
	all := maps.Clone(plain)
	for _, name := range names {
		if value, has := all[name]; has {
			all[name] = mark(value)
		}
	}
	all[namespace], all[secret+"_label"] = any(theirNamespace).(Value), any(secret).(Value)
	return all
}

// dividedShop keeps the traces and lines of one order in three, so that the recordings are small.
func dividedShop(now time.Time) *demo.Data {
	shop, kept, orders := demo.Generate(demo.Options{End: now}), map[string]bool{"": true}, 0
	for _, span := range shop.Spans {
		if span.Service == "checkout" && span.Kind == demo.Server {
			orders++
			kept[span.TraceID] = orders%3 == 0
		}
	}
	shop.Spans = slices.DeleteFunc(shop.Spans, func(span demo.Span) bool { return !kept[span.TraceID] })
	shop.Logs = slices.DeleteFunc(shop.Logs, func(line demo.Log) bool { return !kept[line.TraceID] })
	mark := func(text string) string { return secret + "-" + text }
	attributes := func(plain demo.Attrs) demo.Attrs {
		return marked(plain, "k8s.namespace.name", func(value any) any { return mark(value.(string)) },
			"k8s.pod.name", "host.name", "deployment.environment", "service.version", "http.route", "db.statement", "db.name")
	}
	for i, span := range shop.Spans {
		if !isOwn(span.Service) {
			span.Service, span.Name, span.Resource = mark(span.Service), mark(span.Name), attributes(span.Resource)
			span.Attrs = attributes(span.Attrs)
			span.Attrs["k8s.namespace.name"] = demo.Namespace // Only the resource's counts.
			shop.Spans[i] = span
		}
	}
	for i, line := range shop.Logs {
		if !isOwn(line.Service) {
			line.Service, line.Body, line.Resource = mark(line.Service), line.Body+" by="+secret, attributes(line.Resource)
			shop.Logs[i] = line
		}
	}
	for i, series := range shop.Series {
		if !isOwn(series.Labels["job"]) {
			shop.Series[i].Labels = marked(series.Labels, "namespace", mark, "job", "instance", "pod", "node", "env")
		}
	}
	return shop
}

func extraSeries(shop *demo.Data) (all []demo.Series) {
	add := func(name string, own labels) {
		one := demo.Series{Name: name, Labels: own}
		for at := shop.Start; !at.After(shop.End); at = at.Add(time.Minute) {
			one.Samples = append(one.Samples, demo.Sample{Time: at, Value: 1})
		}
		all = append(all, one)
	}
	add("zebra_total", labels{"job": theirs, "namespace": theirNamespace})
	for namespace, name := range (labels{demo.Namespace: "cart", theirNamespace: theirs}) {
		add("pg_up", labels{"instance": name + "-db:9187", "namespace": namespace})
		add("ALERTS", labels{"alertname": "Was-" + name, "alertstate": "firing", "namespace": namespace})
	}
	return all
}

func profiles(now time.Time) (all []demo.Profile) {
	for namespace, name := range (labels{demo.Namespace: "checkout", theirNamespace: secret}) {
		for _, service := range []string{"checkout", name} {
			all = append(all, demo.Profile{
				Service: service, Type: pyroscopetest.CPU, Labels: labels{"namespace": namespace}, Time: now.Add(-time.Minute),
				Stacks: map[string]int64{"main;" + name + ".Work": 1e9},
			})
		}
	}
	return all
}

// cluster has a deployment called checkout in each namespace. The workloads' own tests try a real one.
func cluster(t *testing.T, now time.Time) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var items []string
		for _, namespace := range []string{demo.Namespace, theirNamespace} {
			if strings.Contains(r.URL.Path, "/namespaces/") && !strings.Contains(r.URL.Path, "/"+namespace+"/") {
				continue
			}
			item := labels{
				"deployments": `{"metadata":{"name":"checkout","namespace":"NS"},"spec":{"replicas":1,"selector":{"matchLabels":{"app":"checkout"}}}}`,
				"events": `{"involvedObject":{"kind":"Pod","name":"checkout-1","namespace":"NS"},"type":"Warning","reason":"BackOff",` +
					`"message":"in NS","lastTimestamp":"` + now.Add(-time.Minute).Format(time.RFC3339) + `"}`,
				"nodes": `{"metadata":{"name":"zebra-node"}}`,
			}[path.Base(r.URL.Path)]
			if item != "" {
				items = append(items, strings.ReplaceAll(item, "NS", namespace))
			}
		}
		_, _ = io.WriteString(w, `{"kind":"List","items":[`+strings.Join(items, ",")+`]}`)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// world is an organisation with every kind of datasource.
type world struct {
	env          backends.Env
	shop         *demo.Data
	org          *testenv.Org
	admin, agent *testenv.Agent
}

func sees(namespace string) team.Settings {
	return team.Settings{
		Metrics: []string{"namespace=" + namespace}, Logs: []string{"k8s_namespace_name=" + namespace},
		Traces: []string{"k8s.namespace.name=" + namespace}, Profiles: []string{"namespace=" + namespace},
		Namespaces: []string{namespace},
	}
}

func start(t *testing.T) world {
	t.Parallel()
	w := world{env: suite.Get(t)}
	w.shop = dividedShop(w.env.Now)
	closed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, secret, http.StatusBadRequest)
	}))
	t.Cleanup(closed.Close)
	w.org = testenv.Start(t, testenv.At(w.env.Now)).Agent(t, testenv.Sources{
		datasource.Prometheus: w.env.Prometheus, datasource.Loki: w.env.Loki, datasource.Tempo: w.env.Tempo,
		datasource.Alertmanager: w.env.Alertmanager, datasource.Kubernetes: cluster(t, w.env.Now),
		datasource.Pyroscope: pyroscopetest.Start(t, pyroscopetest.Store{Profiles: profiles(w.env.Now)}),
	}).Org
	// These have an instance of their own, where their failures do not show in an admin's other answers.
	w.org.Add(t, "machines", datasource.Grafana, datasource.Settings{URL: &closed.URL})
	w.org.Add(t, "machines", datasource.OpenNebula, datasource.Settings{URL: &closed.URL, Secret: new("a:b")})
	w.org.Add(t, "machines", datasource.Proxmox, datasource.Settings{URL: &closed.URL, Secret: new(proxmoxtest.Token)})
	w.org.Team(t, "shop", sees(demo.Namespace))
	scopes := []principal.Scope{principal.TelemetryRead, principal.InfraRead, principal.CodeRun, principal.DashboardsWrite}
	w.admin = w.org.Agent(t, token.Spec{Scopes: scopes}).With("max_bytes=40960")
	w.agent = w.org.Agent(t, token.Spec{Scopes: scopes, Team: "shop"}).With("max_bytes=40960")
	return w
}

// failedTrace is one in which payments failed.
func (w world) failedTrace() string {
	return w.shop.Spans[slices.IndexFunc(w.shop.Spans, func(span demo.Span) bool { return span.Status == demo.StatusError })].TraceID
}

func (w world) post(t *testing.T, endpoint string, body any) {
	encoded, err := json.Marshal(body)
	if err != nil {
		t.Fatal(err)
	}
	header := http.Header{"Content-Type": {"application/json"}}
	reply, err := testenv.Send(t.Context(), http.MethodPost, w.env.Alertmanager+"/api/v2/"+endpoint, header, encoded)
	if err != nil || reply.Status != http.StatusOK {
		t.Fatal(fmt.Errorf("HTTP %d: %s: %w", reply.Status, reply.Body, err))
	}
}
