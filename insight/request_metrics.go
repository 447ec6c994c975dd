package insight

import (
	"context"
	"slices"
	"strings"

	"example.com/spanglass/connectors/prometheus"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timespec"
)

// requestMetrics is one discovery. unread are the names of further metrics that seem to count requests.
type requestMetrics struct {
	read   []conventions.RequestMetric
	unread []string
}

// RequestMetrics discovers the metrics that count the instance's requests, best first.
func (r *Reader) RequestMetrics(ctx context.Context, window timespec.Range) ([]conventions.RequestMetric, error) {
	found, err := Discover(ctx, r, Metrics, "request metrics", window, r.findRequestMetrics)
	return found.read, err
}

// UnreadRequestMetrics names the metrics that seem to count requests, in a way that no convention describes.
func (r *Reader) UnreadRequestMetrics(ctx context.Context, window timespec.Range) ([]string, error) {
	found, err := Discover(ctx, r, Metrics, "request metrics", window, r.findRequestMetrics)
	return found.unread, err
}

// ChosenLabels are the overrides of a request metric's labels.
func (r *Reader) ChosenLabels() conventions.ChosenLabels {
	return conventions.ChosenLabels{
		Service: r.Overrides.MetricServiceLabel, Env: r.Overrides.MetricEnvLabel, Status: r.Overrides.MetricStatusLabel,
	}
}

func (r *Reader) findRequestMetrics(ctx context.Context, window timespec.Range) (requestMetrics, bool, error) {
	families := conventions.FamiliesFor(r.Overrides.RequestMetric)
	names, err := r.Prometheus().LabelValues(ctx, promql.NameLabel, prometheus.Selection{
		Match: []string{"{" + promql.Matcher(promql.NameLabel, "=~", families.Pattern()) + "}"}, Window: window,
	})
	if err != nil {
		return requestMetrics{}, false, err
	}
	metrics := families.Among(names.Items)
	kinds, places := make([][]conventions.RequestMetric, len(metrics)), make([]int, len(metrics))
	for i := range places {
		places[i] = i
	}
	describers := r.describersOf(ctx, metrics, window)
	err = fanout.Each(ctx, partsAtOnce, places, func(ctx context.Context, i int) (err error) {
		kinds[i], err = describers[i].kindsOf(ctx, metrics[i])
		return err
	})
	read := slices.Concat(kinds...)
	if err == nil {
		err = r.findWorkloads(ctx, read, window)
	}
	return requestMetrics{read, conventions.Unread(names.Items, read)}, len(read) > 0, err
}

// kindsOf splits a metric by the labels that name the service and the environment, since neighbours may be labelled
// differently. Each step leaves out the series of one more label, so it ends.
func (d *describer) kindsOf(ctx context.Context, metric conventions.RequestMetric) (kinds []conventions.RequestMetric, err error) {
	metric.Labels = nil
	if metric.Labels, err = d.labelsOf(ctx, metric.Counter, metric); err != nil {
		return nil, err
	}
	metric.NameLabels(d.ChosenLabels())
	isSummary := metric.Counter == metric.Histogram && slices.Contains(metric.Labels, conventions.Quantile)
	// A backend that ignores the matchers gives the same labels again.
	isRepeat := slices.Contains(metric.Lacking, metric.Service) || slices.Contains(metric.Lacking, metric.Env)
	if !metric.IsUsable() || isSummary || isRepeat {
		return nil, nil
	}
	// An admin's choice is final.
	chosen := d.ChosenLabels()
	hasSeveralEnvs := len(conventions.Environment.Among(conventions.Metrics, metric.Labels)) > 1
	if hasSeveralEnvs && metric.Having == "" && conventions.Underscored(metric.Env) != chosen.Env {
		return d.splitByEnv(ctx, metric)
	}
	if shared, others, ok := metric.SplitByJob(); ok && chosen.Service != "job" {
		return d.kindsOfBoth(ctx, shared, others)
	}
	own := metric
	if err := d.describeHistogram(ctx, &own); err != nil {
		return nil, err
	}
	if len(metric.ServiceLabels()) > 1 && !metric.IsUniform() && conventions.Underscored(metric.Service) != chosen.Service {
		metric.Lacking = append(slices.Clone(metric.Lacking), metric.Service)
		kinds, err = d.kindsOf(ctx, metric)
	}
	return append([]conventions.RequestMetric{own}, kinds...), err
}

// splitByEnv parts the series that have the best of the environment's labels from the others.
func (d *describer) splitByEnv(ctx context.Context, metric conventions.RequestMetric) ([]conventions.RequestMetric, error) {
	with, without := metric, metric
	with.Having, without.Lacking = metric.Env, append(slices.Clone(metric.Lacking), metric.Env)
	return d.kindsOfBoth(ctx, with, without)
}

func (d *describer) kindsOfBoth(ctx context.Context, with, without conventions.RequestMetric) ([]conventions.RequestMetric, error) {
	first, err := d.kindsOf(ctx, with)
	if err != nil {
		return nil, err
	}
	rest, err := d.kindsOf(ctx, without)
	return append(first, rest...), err
}

// describeHistogram finds the labels and the unit of a metric's histogram.
func (d *describer) describeHistogram(ctx context.Context, metric *conventions.RequestMetric) (err error) {
	metric.HistogramLabels = metric.Labels
	if metric.Histogram == "" || metric.Histogram == metric.Counter {
		return nil
	}
	if needsHistogramLabels(*metric) {
		if metric.HistogramLabels, err = d.labelsOf(ctx, metric.Histogram, *metric); err != nil {
			return err
		}
	}
	switch {
	case slices.Contains(metric.HistogramLabels, conventions.Quantile):
		metric.Histogram = ""
	case needsBounds(*metric):
		bounds, err := d.boundsOf(ctx, *metric)
		metric.FindUnit(bounds)
		return err
	}
	return nil
}

func needsHistogramLabels(metric conventions.RequestMetric) bool {
	return metric.Counter != metric.Summed+"_count" && !metric.IsUniform()
}

func needsBounds(metric conventions.RequestMetric) bool {
	return metric.UnitIsAssumed && !metric.IsNative()
}

// LabelsOfMetric lists the labels of those series of a metric that meet the matchers. There are none if it has none.
func (r *Reader) LabelsOfMetric(ctx context.Context, name string, window timespec.Range, matchers ...string) ([]string, error) {
	labels, err := r.Prometheus().Labels(ctx, selectionOf(name, window, matchers))
	return labels.Items, err
}

func selectionOf(name string, window timespec.Range, matchers []string) prometheus.Selection {
	match := "{" + strings.Join(append([]string{promql.Matcher(promql.NameLabel, "=", name)}, matchers...), ",") + "}"
	return prometheus.Selection{Match: []string{match}, Window: window}
}
