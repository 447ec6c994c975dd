package insight

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timeseries"
	"example.com/spanglass/internal/timespec"
)

// findWorkloads tells the metrics that know only a Kubernetes Service which workload is behind it. A mesh has both
// names of each request that was answered.
func (r *Reader) findWorkloads(ctx context.Context, metrics []conventions.RequestMetric, window timespec.Range) error {
	if !slices.ContainsFunc(metrics, conventions.RequestMetric.NamesFronts) {
		return nil
	}
	// In an outage, the last request that was answered may be older than the window.
	window.Start = window.Start.Add(-RecentPast)
	workloads, isShared := map[string]string{}, map[string]bool{}
	err := r.eachGroup(ctx, metrics, window, func(m conventions.RequestMetric) (by, matchers []string) {
		if m.FrontLabel() == "" {
			return nil, nil
		}
		return []string{m.FrontLabel(), m.Service}, nil
	}, func(m conventions.RequestMetric, labels map[string]string) {
		if front, workload := labels[m.FrontLabel()], labels[m.Service]; front != "" && workload != "" {
			isShared[front] = isShared[front] || (workloads[front] != "" && workloads[front] != workload)
			workloads[front], isShared[workload] = workload, true
		}
	})
	maps.DeleteFunc(workloads, func(front, _ string) bool { return isShared[front] })
	if err != nil || len(workloads) == 0 {
		return err
	}
	// A ServiceMonitor names a program's own metrics after the Service, which then is what the program is called.
	fronts := slices.Sorted(maps.Keys(workloads))
	err = r.eachGroup(ctx, metrics, window, func(m conventions.RequestMetric) (by, matchers []string) {
		if m.IsProxy() {
			return nil, nil
		}
		if matcher := m.ServiceMatcher(fronts...); len(matcher) < promql.LongestQuery/8 {
			matchers = []string{matcher}
		}
		return []string{m.Service}, matchers
	}, func(m conventions.RequestMetric, labels map[string]string) {
		delete(workloads, m.IdentityOf(labels[m.Service]))
	})
	for i := range metrics {
		if metrics[i].NamesFronts() {
			metrics[i].Workloads = workloads
		}
	}
	return err
}

// eachGroup visits the groups of series that the metrics have in a window. It skips one that has nothing to group by.
func (r *Reader) eachGroup(
	ctx context.Context, metrics []conventions.RequestMetric, window timespec.Range,
	grouping func(conventions.RequestMetric) (by, matchers []string), visit func(conventions.RequestMetric, map[string]string),
) error {
	var parts []string
	byPart := map[string]conventions.RequestMetric{}
	for i, m := range metrics {
		if by, matchers := grouping(m); by != nil {
			byPart[fmt.Sprint(i)] = m
			parts = append(parts, promql.Part(fmt.Sprint(i),
				fmt.Sprintf("group by (%s) (%s)", promql.Labels(by...), promql.Selector(m.Counter, append(matchers, m.Matchers()...)...))))
		}
	}
	const lookBack, mostSteps = 5 * time.Minute, 48
	step := max(lookBack, (window.Length() / mostSteps).Truncate(time.Minute))
	window.Start = window.End.Add(-window.Length().Truncate(step))
	var found []timeseries.Series
	for _, query := range promql.Unions(parts) {
		result, err := r.Prometheus().QueryRange(ctx, query, window, step)
		if err != nil {
			return err
		}
		found = append(found, result.Series...)
	}
	for _, series := range found {
		visit(byPart[series.Labels[promql.PartLabel]], series.Labels)
	}
	return nil
}
