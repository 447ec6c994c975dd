package incident

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/spanglass/connectors/kubernetes"
	"example.com/spanglass/insight/changes"
	"example.com/spanglass/insight/cluster"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timeseries"
)

const (
	inCluster = "pods in Kubernetes"
	// The workloads of suspects are read first, and others as long as their pods fit in about a page.
	mostWorkloads, mostClusterPods = 30, 400
	// mostScopes bounds the requests. Each takes one for pods, and one or two for rollouts.
	mostScopes = 3
)

// served is a workload, and the service that it runs.
type served struct {
	kubernetes.Workload
	service string
}

// readCluster adds the rollouts and the pods' trouble of the services that matter most, and where their pods run.
func (q *inquiry) readCluster(ctx context.Context, view kubernetes.View, first rootcause.Report) error {
	all, err := view.Workloads(ctx, kubernetes.Scope{})
	if err != nil {
		return err
	}
	chosen := q.chooseWorkloads(all, first)
	workloads := workloadsOf(chosen)
	scopes := kubernetes.ScopesOf(workloads...)
	pods, err := podsIn(ctx, view, scopes)
	if err != nil {
		return err
	}
	// Only its pods tell of a service that an operator runs.
	if len(first.Suspects) > 0 && !slices.ContainsFunc(chosen, func(one served) bool { return one.service == first.Suspects[0].Service }) {
		service := first.Suspects[0].Service
		labelled, err := podsIn(ctx, view, kubernetes.ScopesCalled(conventions.WithoutNamespace(service)))
		if err != nil {
			return err
		}
		for _, owner := range cluster.OwnersOf(labelled) {
			chosen = append(chosen, served{owner, service})
		}
		pods = append(pods, labelled...)
	}
	if len(chosen) == 0 {
		q.lacks(inCluster, "no workload has the name of a service")
		return nil
	}
	revisions, badRevisions := view.Revisions(ctx, workloads, scopes...)
	seen := q.thoseSeen(chosen, pods, revisions)
	around := kubernetes.Around(seen[0].Ref)
	if slices.ContainsFunc(seen, func(one served) bool { return kubernetes.Around(one.Ref) != around }) {
		around = kubernetes.Scope{}
	}
	nodes, badNodes := view.Nodes(ctx)
	events, badEvents := view.Events(ctx, around, "Warning")
	known := cluster.NewContext(q.reader.Now, nodes, events)
	for _, one := range seen {
		for _, event := range changes.Rollouts(one.Workload, one.service, revisions[one.Ref], q.changes) {
			q.addChange(event)
		}
		for _, pod := range pods {
			if pod.Workload == one.Ref {
				q.addPod(one, pod, known)
			}
		}
	}
	if fault.Is(badNodes, fault.Forbidden) {
		why := "the credential may not list them"
		if q.reader.Restriction() != nil {
			why = "they are closed to teams"
		}
		q.lacks("the nodes of Kubernetes", why)
		badNodes = nil
	}
	return cmp.Or(badRevisions, badNodes, badEvents)
}

// podsIn returns each pod once.
func podsIn(ctx context.Context, view kubernetes.View, scopes []kubernetes.Scope) (pods []kubernetes.Pod, err error) {
	isKnown := map[kubernetes.Ref]bool{}
	for _, scope := range scopes {
		found, err := view.Pods(ctx, scope)
		if err != nil {
			return nil, err
		}
		for _, pod := range found {
			if !isKnown[pod.Ref] {
				isKnown[pod.Ref], pods = true, append(pods, pod)
			}
		}
	}
	return pods, nil
}

// addPod writes a pod's trouble as a gauge that is 1 while it lasts, and 0 in a baseline that it spared.
func (q *inquiry) addPod(of served, pod kubernetes.Pod, known cluster.Context) {
	if pod.Node != "" {
		place := rootcause.Place{Pod: pod.Name, Host: pod.Node}
		q.observed.Placements = append(q.observed.Placements, rootcause.Placement{Service: of.service, Place: place})
		q.addresses[pod.Node] = known.Nodes[pod.Node].Address
	}
	trouble := known.TroubleOf(pod, q.Window.Start)
	if trouble.Problem == "" || trouble.Since.After(q.Window.End.Add(rootcause.Lag)) {
		return
	}
	gauge := rootcause.Gauge{
		Resource: rootcause.PodDown, Pod: pod.Name, Owners: []string{of.service}, State: trouble.Says,
		Source: of.Namespace,
	}
	if trouble.Problem == cluster.NodeNotReady {
		gauge.Host = pod.Node
	}
	at := func(when time.Time, holds bool) {
		point := timeseries.Point{UnixMilli: when.UnixMilli()}
		if holds {
			point.Value = 1
		}
		gauge.Points = append(gauge.Points, point)
	}
	healthy := q.longestHealthy()
	middle := healthy.Start.Add(healthy.Length() / 2)
	at(middle, trouble.Since.Before(middle) && (trouble.Ongoing || trouble.Time.After(middle)))
	at(slices.MaxFunc([]time.Time{trouble.Since, q.Window.Start.Add(time.Second)}, time.Time.Compare), true)
	q.observed.Gauges = append(q.observed.Gauges, gauge)
}
