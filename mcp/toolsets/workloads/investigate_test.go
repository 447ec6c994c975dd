package workloads_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
	"example.com/spanglass/dev/testenv/kubetest"
	"example.com/spanglass/dev/testenv/opennebulatest"
	"example.com/spanglass/tenancy/datasource"
)

type suspect struct {
	Service        string            `json:"service"`
	Summary        string            `json:"summary"`
	ConcentratedIn map[string]string `json:"concentrated_in"`
	Change         struct {
		Version  string `json:"version"`
		Previous string `json:"previous_version"`
	} `json:"change"`
	Evidence []struct {
		Tool      string         `json:"tool"`
		Arguments jsontext.Value `json:"arguments"`
	} `json:"evidence"`
}

// requests are those of a service, whose metrics name no pod. A share fails from the scene's start on.
func (s *scene) requests(service, env string, failing float64) (all []demo.Series) {
	for _, code := range []string{"200", "500"} {
		series := demo.Series{Name: "http_requests_total", Labels: map[string]string{"job": service, "env": env, "status": code}}
		total := 0.0
		for at := s.now.Add(-time.Hour); !at.After(s.now); at = at.Add(15 * time.Second) {
			share := map[bool]float64{true: failing}[at.After(s.began.Add(30*time.Second))]
			total += 100 * map[string]float64{"200": 1 - share, "500": share}[code]
			series.Samples = append(series.Samples, demo.Sample{Time: at, Value: total})
		}
		all = append(all, series)
	}
	return all
}

func (s *scene) investigations(t *testing.T) {
	s.run(t, "shop", "Deployment", "payments", 2, "worker-1")
	s.release(t, "shop", "Deployment", "payments", "1.5.0", "300Mi")
	s.AwaitPods(t, "shop", "app=payments", 3)
	fresh := s.newest(t, "shop", "payments")
	s.Place(t, fresh, "worker-1")
	killed := s.began.Add(2 * time.Minute)
	s.Report(t, fresh, status(false, killed, waiting("CrashLoopBackOff", "")+","+exited("OOMKilled", 137, 3, killed)))
	// Its namesake in staging has other trouble, and this one has been broken for hours.
	s.Report(t, s.run(t, "staging", "Deployment", "payments", 1, "worker-1")[0], status(false, killed, waiting("ErrImagePull", "")))
	s.Report(t, s.run(t, "shop", "Deployment", "mailer", 2, "worker-1")[0], status(false, s.began.Add(-5*time.Hour), waiting("ErrImagePull", "")))
	for _, namespace := range []string{"dev", "pr-1", "pr-2"} {
		s.Apply(t, "", "apiVersion: v1\nkind: Namespace\nmetadata: {name: "+namespace+"}")
		s.Report(t, s.run(t, namespace, "Deployment", "payments", 1, "worker-1")[0], status(false, killed, waiting("ErrImagePull", "")))
	}
	operated := s.run(t, "shop", "ReplicaSet", "indexer", 1, "worker-1")[0]
	s.Report(t, operated, status(false, killed, waiting("CrashLoopBackOff", "")+","+exited("OOMKilled", 137, 3, killed)))
	stranded := s.run(t, "shop", "StatefulSet", "orders", 1, "worker-2")[0]

	suite := backends.New(backends.Config{Needs: []backends.Kind{backends.Prometheus}, Load: func(ctx context.Context, _ time.Time, w demo.Writers) error {
		return w.Prometheus.Write(ctx, slices.Concat(
			s.requests("payments", "shop", 0.4), s.requests("mailer", "shop", 0), s.requests("orders", "other", 0.5),
			s.requests("indexer", "batch", 0.5)))
	}})
	prometheus := suite.Get(t).Prometheus
	defer func() { _ = suite.Close(false) }()
	agent := s.agent(t, s.reader)
	agent.Org.Add(t, "", datasource.Prometheus, datasource.Settings{URL: &prometheus})
	cloud := opennebulatest.Start(t, opennebulatest.Cloud{
		Now:   s.now,
		Hosts: []opennebulatest.Host{{ID: 3, Name: "kvm-3", State: opennebulatest.Monitored, Hypervisor: "kvm", TotalCPU: 800, TotalMemory: 1 << 25}},
		VMs: []opennebulatest.VM{{
			ID: 7, Name: "k8s-node-b", State: opennebulatest.Poweroff, CPU: "1", VCPU: "2", Memory: "1024", Created: s.now.Add(-48 * time.Hour),
			NICs:    []opennebulatest.NIC{{IP: "10.0.0.12"}},
			History: []opennebulatest.Stay{{HostID: 3, Start: s.now.Add(-48 * time.Hour), Stopped: s.began, Action: opennebulatest.FoundDown}},
		}},
	})
	agent.Org.Add(t, "", datasource.OpenNebula, datasource.Settings{URL: &cloud.URL, Secret: new(opennebulatest.Session)})

	for env, want := range map[string]struct {
		service, version string
		place            map[string]string
		said, rerun      []string
	}{
		"shop": {"payments", "1.5.0", map[string]string{"pod": fresh.Name},
			[]string{"OOMKilled at a memory limit of 300Mi", "memory limit from 512Mi to 300Mi"}, []string{`"reason":"OOMKilled"`, `"previous_version":"1.4.0"`}},
		"batch": {"indexer", "", map[string]string{"pod": operated.Name}, []string{"OOMKilled"}, []string{`"reason":"OOMKilled"`}},
		"other": {"orders", "1.4.0", map[string]string{"pod": stranded.Name, "host": "worker-2", "vm": "k8s-node-b", "node": "kvm-3"},
			[]string{"k8s-node-b stopped at " + s.began.UTC().Format(time.TimeOnly)}, []string{`"problem":"node_not_ready"`, `"problem":"found_down"`}},
	} {
		result := agent.Call(t, "investigate", args{"env": env}).WantOK(t)
		t.Log(result.Text)
		suspects := testenv.Data[struct {
			Suspects []suspect `json:"suspects"`
		}](t, result).Suspects
		if len(suspects) != 1 || result.Stats.Requests > 40 || len(result.Text) >= 8000 || result.Truncated {
			t.Fatalf("in %s there are %d suspects, after %d requests", env, len(suspects), result.Stats.Requests)
		}
		first, reruns := suspects[0], ""
		if first.Service != want.service || first.Change.Version != want.version || !maps.Equal(first.ConcentratedIn, want.place) {
			t.Errorf("in %s the suspect is %+v", env, first)
		}
		for _, piece := range first.Evidence {
			reruns += agent.Call(t, piece.Tool, piece.Arguments).WantOK(t).Text
		}
		wantPhrases(t, first.Summary, want.said...)
		wantPhrases(t, reruns, want.rerun...)
	}
}

// newest returns the one pod of a Deployment that no node has yet.
func (s *scene) newest(t *testing.T, namespace, name string) kubetest.Pod {
	return s.AwaitPods(t, namespace, fmt.Sprintf("app=%s&fieldSelector=spec.nodeName=", name), 1)[0]
}
