package incident

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timeseries"
)

// ownSeries says how a service's own series are chosen in this instance.
type ownSeries struct {
	// owners are the labels that may name it, and inEnv the matchers of the chosen environment.
	owners, inEnv []string
}

// of writes those of a service with some names, whichever label names it.
func (o ownSeries) of(service string, matchers ...string) string {
	selectors := make([]string, len(o.owners))
	for i, owner := range o.owners {
		// OpenTelemetry writes the job as namespace/name.
		named := promql.Matcher(owner, "=~", "([^/]+/)?"+regexp.QuoteMeta(conventions.WithoutNamespace(service)))
		selectors[i] = "{" + strings.Join(slices.Concat([]string{named}, matchers, o.inEnv), ", ") + "}"
	}
	return strings.Join(selectors, " or ")
}

func (q *inquiry) findOwnSeries(ctx context.Context) (own ownSeries, err error) {
	if own.owners, err = q.reader.UsedMetricLabels(ctx, q.Window, q.ownerLabels()...); err != nil || q.envPattern() == "" {
		return own, err
	}
	envs, err := q.reader.UsedMetricLabels(ctx, q.Window, append(conventions.Environment.In(conventions.Metrics), q.reader.Overrides.MetricEnvLabel)...)
	for _, label := range envs {
		own.inEnv = append(own.inEnv, promql.Matcher(label, "=~", q.envPattern()+"|"))
	}
	return own, err
}

// readOwnGauges returns those of each suspect. The backend merges the pods, so the reply grows only
// with the number of names.
func (q *inquiry) readOwnGauges(ctx context.Context, suspects []rootcause.Suspect) ([][]rootcause.OwnGauge, error) {
	own, err := q.findOwnSeries(ctx)
	if q.own = own; err != nil || len(own.owners) == 0 {
		return nil, err
	}
	by := promql.Labels(append([]string{"__name__"}, conventions.GaugeSubjects()...)...)
	var parts []string
	for i, suspect := range suspects {
		chosen := own.of(suspect.Service, promql.Matcher("__name__", "!~", conventions.NotOwnGauges), `le=""`, `quantile=""`)
		for _, end := range []string{"max", "min"} {
			parts = append(parts, promql.Part(fmt.Sprint(end, i), fmt.Sprintf("%s by (%s) (%s)", end, by, chosen)))
		}
	}
	points := map[string]map[string][]timeseries.Point{}
	for _, period := range q.gaugePeriods() {
		for _, query := range promql.Unions(parts) {
			result, err := q.reader.Prometheus().QueryRange(ctx, query, period, gaugeStep(period))
			if err != nil {
				return nil, err
			}
			for _, series := range result.Series {
				part, label := series.Labels[promql.PartLabel], labelOfGauge(series.Labels)
				if points[part] == nil {
					points[part] = map[string][]timeseries.Point{}
				}
				points[part][label] = append(points[part][label], series.Points...)
			}
		}
	}
	gauges := make([][]rootcause.OwnGauge, len(suspects))
	for i := range suspects {
		highs, lows := points[fmt.Sprint("max", i)], points[fmt.Sprint("min", i)]
		for _, label := range slices.Sorted(maps.Keys(highs)) {
			// Two that are masked alike would pass for one that jumps.
			if name, _, _ := strings.Cut(label, "{"); name != "" && !strings.Contains(label, mask.Mark) {
				gauges[i] = append(gauges[i], rootcause.OwnGauge{
					Name: name, Label: label, Highs: inTime(highs[label]), Lows: inTime(lows[label]), IsGeneric: conventions.IsGenericGauge(name),
				})
			}
		}
	}
	return gauges, nil
}

func inTime(points []timeseries.Point) []timeseries.Point {
	slices.SortStableFunc(points, func(a, b timeseries.Point) int { return cmp.Compare(a.UnixMilli, b.UnixMilli) })
	return points
}

func labelOfGauge(labels map[string]string) string {
	var which []string
	for _, name := range conventions.GaugeSubjects() {
		if labels[name] != "" {
			which = append(which, promql.Matcher(name, "=", labels[name]))
		}
	}
	if which == nil {
		return labels["__name__"]
	}
	return labels["__name__"] + "{" + strings.Join(which, ",") + "}"
}

// ownGaugesQuery shows each series of the gauges that moved.
func (q *inquiry) ownGaugesQuery(f rootcause.Finding) string {
	names := make([]string, len(f.Moves))
	for i, move := range f.Moves {
		names[i] = move.Name
	}
	return q.own.of(f.Service, promql.Matcher("__name__", "=~", promql.AnyOf(names)))
}
