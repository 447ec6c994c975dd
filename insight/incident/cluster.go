package incident

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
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
	if len(chosen) == 0 {
		q.lacks(inCluster, "no workload has the name of a service")
		return nil
	}
	workloads := workloadsOf(chosen)
	scopes := kubernetes.ScopesOf(workloads...)
	var pods []kubernetes.Pod
	for _, scope := range scopes {
		found, err := view.Pods(ctx, scope)
		if pods = append(pods, found...); err != nil {
			return err
		}
	}
	revisions, badRevisions := view.Revisions(ctx, workloads, scopes...)
	nodes, badNodes := view.Nodes(ctx)
	events, badEvents := view.Events(ctx, kubernetes.Around(workloads[0].Ref), "Warning")
	known := cluster.NewContext(q.reader.Now, nodes, events)
	for _, one := range q.thoseSeen(chosen, pods, revisions) {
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
		q.lacks("the nodes of Kubernetes", "the credential may not list them")
		badNodes = nil
	}
	return cmp.Or(badRevisions, badNodes, badEvents)
}

func workloadsOf(chosen []served) (workloads []kubernetes.Workload) {
	for _, one := range chosen {
		workloads = append(workloads, one.Workload)
	}
	return workloads
}

// chooseWorkloads takes those of the suspects, then those that lack a pod, then that of the service
// which was asked about, and then any other.
func (q *inquiry) chooseWorkloads(all []kubernetes.Workload, first rootcause.Report) (chosen []served) {
	byName := map[string]string{}
	for pod, service := range q.servicesByPod() {
		byName[cluster.StemOf(pod)] = service
	}
	for _, service := range append(slices.Clone(first.Services), q.Service) {
		byName[strings.ToLower(conventions.WithoutNamespace(service))] = service
	}
	var known []served
	for _, w := range all {
		for _, name := range append([]string{w.Name}, w.Services...) {
			if service := byName[strings.ToLower(name)]; service != "" {
				known = append(known, served{w, service})
				break
			}
		}
	}
	rank := func(one served) int {
		at := slices.IndexFunc(first.Suspects, func(s rootcause.Suspect) bool { return s.Service == one.service })
		return slices.Index([]bool{at == 0, one.Ready < one.Wanted, at > 0, one.service == q.Service, true}, true)
	}
	slices.SortStableFunc(known, func(a, b served) int { return cmp.Compare(rank(a), rank(b)) })
	pods := 0
	for _, one := range known {
		if len(chosen) == mostWorkloads {
			break
		}
		more := append(slices.Clone(chosen), one)
		if len(chosen) == 0 || (pods+one.Wanted <= mostClusterPods && len(kubernetes.ScopesOf(workloadsOf(more)...)) <= mostScopes) {
			chosen, pods = more, pods+one.Wanted
		}
	}
	return chosen
}

// servicesByPod has the pods that the telemetry names, or their addresses.
func (q *inquiry) servicesByPod() map[string]string {
	services := map[string]string{}
	for _, period := range []rootcause.Period{q.observed.Window, q.observed.Baseline} {
		for _, line := range period.Lines {
			services[line.Pod] = line.Service
		}
		for _, count := range period.Counts {
			services[count.Pod] = count.Service
		}
		for _, trace := range period.Traces {
			for _, span := range trace.Spans {
				services[span.Pod] = span.Service
			}
		}
	}
	return services
}

// thoseSeen chooses among the workloads of one name, as in staging and production: those whose pods
// the telemetry names, and else those in a namespace that has the environment's name.
func (q *inquiry) thoseSeen(chosen []served, pods []kubernetes.Pod, revisions map[kubernetes.Ref][]kubernetes.Revision) []served {
	named, isSeen := map[string]bool{}, map[kubernetes.Ref]bool{}
	for pod := range q.servicesByPod() {
		address, _, _ := strings.Cut(pod, ":")
		named[pod], named[address], named[pod[:max(strings.LastIndex(pod, "-"), 0)]] = true, true, true
	}
	delete(named, "")
	for _, pod := range pods {
		isSeen[pod.Workload] = isSeen[pod.Workload] || named[pod.Name] || named[pod.IP]
	}
	fit, best := map[kubernetes.Ref]int{}, map[string]int{}
	for _, one := range chosen {
		inEnv, _ := regexp.MatchString("(^|-)(?:"+q.envPattern()+")($|-)", one.Namespace)
		hadPod := slices.ContainsFunc(revisions[one.Ref], func(r kubernetes.Revision) bool { return named[r.Name] })
		for i, holds := range []bool{inEnv && q.envPattern() != "", hadPod, isSeen[one.Ref]} {
			if holds {
				fit[one.Ref] += 1 << i
			}
		}
		best[one.service+"/"+one.Name] = max(best[one.service+"/"+one.Name], fit[one.Ref])
	}
	return slices.DeleteFunc(slices.Clone(chosen), func(one served) bool { return fit[one.Ref] < best[one.service+"/"+one.Name] })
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
