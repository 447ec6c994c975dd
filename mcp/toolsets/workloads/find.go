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
	"daemonset": kubernetes.DaemonSet, "ds": kubernetes.DaemonSet, "pod": "", "po": "", "service": "", "svc": "",
	"job": "Job", "cronjob": "CronJob", "cj": "CronJob",
	// Events name these too.
	"replicaset": "", "rs": "", "node": "", "horizontalpodautoscaler": "", "hpa": "", "persistentvolumeclaim": "", "pvc": "", "ingress": "",
}

// split reads a name as kubectl takes it, or with its namespace in front.
func split(namespace, typed string) (scope kubernetes.Scope, kind, name string) {
	name = strings.TrimSpace(typed)
	if before, after, hasSlash := strings.Cut(name, "/"); hasSlash {
		var isKind bool
		word, _, _ := strings.Cut(strings.ToLower(before), ".")
		if kind, isKind = kindsByWord[word]; !isKind {
			namespace = before
		}
		name = after
	}
	return scopeOf(namespace), kind, name
}

// find returns the workload that a name means: its own, a pod's, a Service's or that in its telemetry.
func find(ctx context.Context, view kubernetes.View, namespace, typed string) (kubernetes.Workload, error) {
	scope, kind, name := split(namespace, typed)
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
		for _, service := range services {
			if selected, has := service.Pods(); has && len(found) == 0 && kind == "" {
				if pods, err = view.Pods(ctx, selected); err != nil {
					return kubernetes.Workload{}, err
				}
				found = cluster.OwnersOf(pods)
			}
		}
	}
	if len(found) == 0 {
		found = those(func(w kubernetes.Workload) bool { return cluster.IsCalled(w, name) || w.Name == cluster.StemOf(name) })
	}
	if isJob := strings.HasSuffix(kind, "Job"); len(found) == 0 && (kind == "" || isJob) {
		// Only its pods tell of a Job, or of what an operator runs.
		if pods, err = view.Pods(ctx, scope); err != nil {
			return kubernetes.Workload{}, err
		}
		all = cluster.OwnersOf(pods)
		found = slices.DeleteFunc(slices.Clone(all), func(w kubernetes.Workload) bool {
			isRun := w.Kind == "CronJob" && w.Name == cluster.StemOf(name)
			return (!strings.EqualFold(w.Name, name) && !isRun) || (isJob && !strings.HasSuffix(w.Kind, "Job"))
		})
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
