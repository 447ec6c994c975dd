package workloads

import (
	"context"
	"slices"
	"strings"

	"example.com/spanglass/connectors/kubernetes"
	"example.com/spanglass/insight/cluster"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/suggest"
)

// kindsByWord are the words before a slash in a name as kubectl takes it. Any other is a namespace.
var kindsByWord = map[string]string{
	"deployment": kubernetes.Deployment, "deploy": kubernetes.Deployment, "statefulset": kubernetes.StatefulSet, "sts": kubernetes.StatefulSet,
	"daemonset": kubernetes.DaemonSet, "ds": kubernetes.DaemonSet, "pod": "", "po": "", "service": "", "svc": "", "job": "", "cronjob": "",
}

// find returns the workload that a name means: its own, a pod's, a Service's or that in its telemetry.
func find(ctx context.Context, view kubernetes.View, namespace, typed string) (kubernetes.Workload, error) {
	name, kind := strings.TrimSpace(typed), ""
	if before, after, hasSlash := strings.Cut(name, "/"); hasSlash {
		var isKind bool
		if kind, isKind = kindsByWord[strings.TrimSuffix(strings.ToLower(before), ".apps")]; !isKind {
			namespace = before
		}
		name = after
	}
	scope := scopeOf(namespace)
	pods, err := view.Pods(ctx, scope.Named(strings.ToLower(name)))
	if err != nil {
		return kubernetes.Workload{}, err
	}
	all, err := view.Workloads(ctx, scope)
	if err != nil {
		return kubernetes.Workload{}, err
	}
	those := func(fits func(kubernetes.Workload) bool) []kubernetes.Workload {
		return slices.DeleteFunc(slices.Clone(all), func(w kubernetes.Workload) bool { return !fits(w) || (kind != "" && w.Kind != kind) })
	}
	found := those(func(w kubernetes.Workload) bool { return strings.EqualFold(w.Name, name) })
	for _, pod := range pods {
		if own := those(func(w kubernetes.Workload) bool { return w.Ref == pod.Workload }); len(own) > 0 {
			found = append(found, own...)
		} else if kind == "" {
			found = append(found, kubernetes.Workload{Ref: pod.Workload})
		}
	}
	if len(found) == 0 {
		services, err := view.Services(ctx, scope.Named(strings.ToLower(name)))
		if err != nil && !fault.Is(err, fault.Forbidden) {
			return kubernetes.Workload{}, err
		}
		found = those(func(w kubernetes.Workload) bool {
			return slices.ContainsFunc(services, func(s kubernetes.Service) bool { return s.Selects(w) })
		})
	}
	if len(found) == 0 {
		found = those(func(w kubernetes.Workload) bool { return cluster.IsCalled(w, name) || w.Name == cluster.StemOf(name) })
	}
	if len(found) == 0 && kind == "" {
		// Only its pods tell of a Job, or of what an operator runs.
		if pods, err = view.Pods(ctx, scope); err != nil {
			return kubernetes.Workload{}, err
		}
		all = nil
		for _, w := range (cluster.Context{}).Assemble(nil, pods) {
			all = append(all, kubernetes.Workload{Ref: w.Ref})
		}
		found = those(func(w kubernetes.Workload) bool { return strings.EqualFold(w.Name, name) })
	}
	return onlyOne(typed, found, all)
}

func onlyOne(typed string, found, all []kubernetes.Workload) (kubernetes.Workload, error) {
	const mostChoices = 8
	var names []string
	switch len(found) {
	case 1:
		return found[0], nil
	case 0:
		for _, w := range all {
			names = append(names, w.Name)
		}
		return kubernetes.Workload{}, fault.New(fault.NotFound, "there is no workload, pod or service %.100q", typed).
			WithHint("%s", strings.TrimSpace(suggest.DidYouMean(typed, names)+" get_workloads lists the workloads."))
	}
	for _, w := range found[:min(len(found), mostChoices)] {
		names = append(names, strings.ToLower(w.Kind)+"/"+w.Name+" in "+w.Namespace)
	}
	return kubernetes.Workload{}, fault.Invalid("%.100q fits %d workloads", typed, len(found)).
		WithHint("Set name and namespace to one of %s.", suggest.Quote(names, ", "))
}
