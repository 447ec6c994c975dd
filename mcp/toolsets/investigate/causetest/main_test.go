// Package causetest tests investigate on generated incidents, each in an environment of its own. It has its own recording.
package causetest

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
	"example.com/spanglass/dev/testenv/incidents"
	"example.com/spanglass/dev/testenv/opennebulatest"
	"example.com/spanglass/tenancy/datasource"
)

type args = testenv.Args

const (
	// window is what the tests ask about. It is one search of Tempo, which keeps the recording small.
	window = 4 * time.Minute
	// These are the environments of the incident that began an hour ago, and of the one in a busy system.
	old, busy = "old", "busy"
)

// generate returns the incidents by their environment.
func generate(now time.Time) map[string]*incidents.Incident {
	all := map[string]*incidents.Incident{}
	add := func(name string, fault incidents.Fault, change func(*incidents.Options)) {
		options := incidents.Options{
			Seed: uint64(len(all)), Fault: fault, Name: name, Extra: len(all) % 2, Every: 2500 * time.Millisecond,
			Start: now.Add(-3 * window), Onset: now.Add(-3 * time.Minute), End: now,
		}
		if change != nil {
			change(&options)
		}
		all[name] = incidents.Generate(options)
	}
	add("deploy", incidents.BadDeploy, nil)
	add("statement", incidents.SlowStatement, nil)
	add("pod", incidents.BadPod, func(o *incidents.Options) { o.FailPercent = 90 })
	add("leaf", incidents.SlowLeaf, nil)
	add("cache", incidents.DependencyGone, nil)
	add("gone", incidents.ServiceGone, nil)
	add("host", incidents.SaturatedHost, nil)
	add("calm", incidents.NoFault, nil)
	add(old, incidents.BadDeploy, func(o *incidents.Options) {
		o.Start, o.Onset, o.Every = now.Add(-75*time.Minute), now.Add(-time.Hour), 5*time.Second
	})
	add(busy, incidents.BadPod, func(o *incidents.Options) {
		o.Start, o.Every, o.FailPercent = now.Add(-2*window), 150*time.Millisecond, 12
	})
	return all
}

var suite = backends.New(backends.Config{
	Needs: []backends.Kind{backends.Prometheus, backends.Loki, backends.Tempo},
	Load: func(ctx context.Context, now time.Time, w demo.Writers) error {
		var data demo.Data
		for name, incident := range generate(now) {
			data.Spans = append(data.Spans, incident.Spans...)
			if name == busy {
				continue
			}
			data.Logs = append(data.Logs, incident.Logs...)
			own := demo.Data{Start: incident.Start, End: now, Spans: incident.Spans}
			data.Series = slices.Concat(data.Series, incident.CPU, own.Metrics(demo.OTelHTTP))
		}
		slices.SortStableFunc(data.Logs, func(a, b demo.Log) int { return a.Time.Compare(b.Time) })
		return errors.Join(w.Tempo.Write(ctx, data.Spans), w.Loki.Write(ctx, data.Logs), w.Prometheus.Write(ctx, data.Series))
	},
	PrometheusRules: `
groups:
- name: shop
  rules:
  - alert: ShippingIsQuiet
    expr: vector(1)
    labels: {service: checkout}
  - alert: LeafIsSlow
    expr: vector(1)
    labels: {service: leaf-a, env: leaf}
  - alert: LeafIsSlow
    expr: vector(1) > 1
    labels: {service: calm-a, env: calm}
  - alert: RoutedByEnv
    expr: vector(1)
    labels: {env: live}
  - alert: InTwoPlaces
    expr: label_replace(vector(1), "env", "leaf", "", "") or label_replace(vector(1), "env", "calm", "", "")
    labels: {service: "{{ $labels.env }}-a", job: exporter}
  - alert: Resting
    expr: vector(1) > 1
    labels: {service: "{{ $labels.job }}", env: calm}
`,
})

func TestMain(m *testing.M) { os.Exit(suite.Run(func() int { return testenv.Run(m.Run) })) }

// cloud runs an incident's bad host as a VM on a node that a neighbour fills from the onset on.
func cloud(incident *incidents.Incident, node string) opennebulatest.Cloud {
	now := incident.End
	loaded := func(before, after float64) []opennebulatest.Sample {
		samples := opennebulatest.Steady(now, before, 1<<20)
		for i := range samples {
			if !samples[i].Time.Before(incident.Onset) {
				samples[i].CPU = after
			}
		}
		return samples
	}
	host := func(id int, name string, samples []opennebulatest.Sample) opennebulatest.Host {
		return opennebulatest.Host{
			ID: id, Name: name, State: opennebulatest.Monitored, Hypervisor: "kvm", TotalCPU: 800, TotalMemory: 1 << 25, Samples: samples,
		}
	}
	vm := func(id int, name string, host int, samples []opennebulatest.Sample) opennebulatest.VM {
		return opennebulatest.VM{
			ID: id, Name: name, State: opennebulatest.Active, LCMState: opennebulatest.Running, CPU: "1", VCPU: "8", Memory: "1024",
			Created: now.Add(-24 * time.Hour), History: []opennebulatest.Stay{{HostID: host,
				Start: now.Add(-24 * time.Hour)}}, Samples: samples,
		}
	}
	return opennebulatest.Cloud{
		Now: now, Hosts: []opennebulatest.Host{host(0, "kvm-idle", loaded(200, 200)), host(1, node, loaded(250, 790))},
		VMs: []opennebulatest.VM{
			vm(1, strings.Replace(incident.Host, "vm1", "vm0", 1), 0, loaded(50, 50)),
			vm(2, incident.Host, 1, loaded(50, 40)), vm(3, "batch", 1, loaded(150, 740)),
		},
	}
}

func sources(env backends.Env, kinds ...datasource.Kind) testenv.Sources {
	all := testenv.Sources{datasource.Prometheus: env.Prometheus, datasource.Loki: env.Loki, datasource.Tempo: env.Tempo}
	if len(kinds) == 0 {
		return all
	}
	chosen := testenv.Sources{}
	for _, kind := range kinds {
		chosen[kind] = all[kind]
	}
	return chosen
}

type remark struct {
	Service string `json:"service"`
	Note    string `json:"note"`
}

type evidence struct {
	Claim     string         `json:"claim"`
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments"`
}

type change struct {
	Version string `json:"version"`
}

type suspect struct {
	Change         change            `json:"change"`
	Service        string            `json:"service"`
	Confidence     string            `json:"confidence"`
	Onset          time.Time         `json:"onset"`
	Ongoing        bool              `json:"ongoing"`
	ConcentratedIn map[string]string `json:"concentrated_in"`
	Evidence       []evidence        `json:"evidence"`
}

type answer struct {
	Verdict  string    `json:"verdict"`
	Partial  bool      `json:"partial"`
	Suspects []suspect `json:"suspects"`
	Alert    struct {
		Service string `json:"service"`
		Env     string `json:"env"`
	} `json:"alert"`
	Impact struct {
		Failed  int      `json:"failed_requests"`
		Total   int      `json:"total_requests"`
		Touched []string `json:"services_touched"`
	} `json:"impact"`
	RuledOut   []remark `json:"ruled_out"`
	Chronic    []remark `json:"chronic"`
	NotChecked []string `json:"not_checked"`
	Read       struct {
		Sampled bool `json:"traces_sampled"`
	} `json:"read"`
}

func noteOn(remarks []remark, service string) string {
	if i := slices.IndexFunc(remarks, func(r remark) bool { return r.Service == service }); i >= 0 {
		return remarks[i].Note
	}
	return ""
}
