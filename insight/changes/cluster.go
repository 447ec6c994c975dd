package changes

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"example.com/spanglass/connectors/kubernetes"
	"example.com/spanglass/insight/cluster"
	"example.com/spanglass/internal/timespec"
)

// clusterFinders are none for a caller without infra:read, and for one that reads the cluster itself.
func (s *search) clusterFinders() []finder {
	view, has := s.reader.Cluster()
	if !has || s.WithoutCluster {
		return nil
	}
	return []finder{{Kubernetes, "the rollouts in Kubernetes", func(ctx context.Context, found *finding) error {
		workloads, err := view.Workloads(ctx, kubernetes.Scope{})
		if err != nil {
			return err
		}
		scopes := []kubernetes.Scope{{}}
		if s.Service != "" {
			workloads = slices.DeleteFunc(workloads, func(w kubernetes.Workload) bool { return !cluster.IsCalled(w, s.Service) })
			scopes = kubernetes.ScopesOf(workloads...)
		}
		revisions, err := view.Revisions(ctx, workloads, scopes...)
		for _, w := range workloads {
			service := w.Name
			if s.Service != "" {
				service = s.Service
			}
			found.events = append(found.events, Rollouts(w, service, revisions[w.Ref], s.Window)...)
		}
		return err
	}}}
}

// Rollouts returns those of a workload in a window, as events of a service.
func Rollouts(w kubernetes.Workload, service string, revisions []kubernetes.Revision, window timespec.Range) (events []Event) {
	for _, one := range cluster.Rollouts(revisions) {
		if one.Time.Before(window.Start) || one.Time.After(window.End) {
			continue
		}
		event := Event{
			Time: one.Time, Name: "rollout", Source: Kubernetes, Service: service, Version: one.Version, Previous: one.Previous,
			Summary:    strings.ToLower(w.Kind) + " " + w.Namespace + "/" + w.Name,
			Attributes: map[string]string{"namespace": w.Namespace, "workload": w.Name, "revision": strconv.Itoa(one.Number)},
		}
		if one.Rollback {
			event.Name = "rollback"
		}
		if one.Changed != "" {
			event.Summary += ": " + one.Changed
		}
		events = append(events, event)
	}
	return events
}
