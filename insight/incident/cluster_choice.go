package incident

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"example.com/spanglass/connectors/kubernetes"
	"example.com/spanglass/insight/cluster"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/analysis/rootcause"
)

// isInEnv reports whether a workload's namespace has the name of the environment that was asked about.
func (q *inquiry) isInEnv(w served) bool {
	matches, _ := regexp.MatchString("(^|-)(?:"+q.envPattern()+")($|-)", w.Namespace)
	return matches && q.envPattern() != ""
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
	// Of namesakes, the limits must not leave only that of another environment.
	isInEnv, hasOneInEnv := map[kubernetes.Ref]bool{}, map[string]bool{}
	for _, one := range known {
		isInEnv[one.Ref] = q.isInEnv(one)
		hasOneInEnv[one.service+"/"+one.Name] = hasOneInEnv[one.service+"/"+one.Name] || isInEnv[one.Ref]
	}
	order := func(one served) int {
		const lastRank = 5
		return rank(one) + map[bool]int{true: lastRank}[hasOneInEnv[one.service+"/"+one.Name] && !isInEnv[one.Ref]]
	}
	slices.SortStableFunc(known, func(a, b served) int { return cmp.Compare(order(a), order(b)) })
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
		hadPod := slices.ContainsFunc(revisions[one.Ref], func(r kubernetes.Revision) bool { return named[r.Name] })
		for i, holds := range []bool{q.isInEnv(one), hadPod, isSeen[one.Ref]} {
			if holds {
				fit[one.Ref] += 1 << i
			}
		}
		best[one.service+"/"+one.Name] = max(best[one.service+"/"+one.Name], fit[one.Ref])
	}
	return slices.DeleteFunc(slices.Clone(chosen), func(one served) bool { return fit[one.Ref] < best[one.service+"/"+one.Name] })
}
