package insight

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"example.com/spanglass/connectors/prometheus"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timespec"
)

// The index tells which labels a metric has without reading a sample, but takes a request for each question. A census
// answers for all metrics in two requests, one of which reads their series. Discovery asks the index while that is
// little, and so makes at most 12 requests.
const (
	// indexRequests are shared among the metrics, unless those are more than usualMetrics.
	indexRequests, usualMetrics = 9, 3
	// censusLead lets a census see as far before the window as the index does, which goes by blocks of two hours.
	censusLead = 2 * time.Hour
	// censusTime leaves time to ask the index after all.
	censusTime = 10 * time.Second
	// labelsAtOnce are reduced between two aggregations, each of which leaves fewer series for the next.
	labelsAtOnce = 4
)

// census is the shapes of the series of some metrics, by name.
type census map[string][]conventions.Shape

// describer answers the questions about one metric.
type describer struct {
	*Reader
	window timespec.Range
	// allowance is how many more it may put to the index.
	allowance int
	census    func() (census, error)
}

// describersOf returns one for each metric. They share a census, which is taken if one of them needs it.
func (r *Reader) describersOf(ctx context.Context, metrics []conventions.RequestMetric, window timespec.Range) []*describer {
	shared := sync.OnceValues(func() (census, error) { return r.takeCensus(ctx, metrics, window) })
	describers := make([]*describer, len(metrics))
	for i := range describers {
		describers[i] = &describer{Reader: r, window: window, census: shared}
		if len(metrics) <= usualMetrics {
			describers[i].allowance = indexRequests / len(metrics)
		}
	}
	return describers
}

// shapes returns those of the metric's series under one of its names. ok is false if the index is to be asked, as it
// also is on a backend that refuses to read so many series at once.
func (d *describer) shapes(name string, metric conventions.RequestMetric) (_ []conventions.Shape, ok bool) {
	if d.allowance > 0 {
		d.allowance--
		return nil, false
	}
	all, err := d.census()
	return metric.Chosen(all[name]), err == nil
}

// labelsOf lists the labels of the metric's series under one of its names. It may leave out those that have no role.
func (d *describer) labelsOf(ctx context.Context, name string, metric conventions.RequestMetric) ([]string, error) {
	shapes, ok := d.shapes(name, metric)
	if !ok {
		return d.LabelsOfMetric(ctx, name, d.window, metric.Matchers()...)
	}
	all := conventions.Shape{}
	for _, shape := range shapes {
		maps.Copy(all, shape)
	}
	return slices.Sorted(maps.Keys(all)), nil
}

// boundsOf lists the upper bounds of the metric's buckets.
func (d *describer) boundsOf(ctx context.Context, metric conventions.RequestMetric) (bounds []string, _ error) {
	shapes, ok := d.shapes(metric.Histogram, metric)
	if !ok {
		values, err := d.Prometheus().LabelValues(ctx, "le", selectionOf(metric.Histogram, d.window, metric.Matchers()))
		return values.Items, err
	}
	for _, shape := range shapes {
		bounds = append(bounds, shape["le"])
	}
	return bounds, nil
}

func (r *Reader) takeCensus(ctx context.Context, metrics []conventions.RequestMetric, window timespec.Range) (census, error) {
	ctx, cancel := context.WithTimeout(ctx, censusTime)
	defer cancel()
	window.Start = window.Start.Add(-censusLead)
	selectors := censusSelectors(metrics)
	inUse, err := r.Prometheus().Labels(ctx, prometheus.Selection{Match: selectors, Window: window})
	if err != nil {
		return nil, err
	}
	// The name comes first, since the first aggregation drops it.
	labels := []conventions.ShapeLabel{{Name: promql.NameLabel, Values: ".+"}}
	labels = append(labels, conventions.ShapeLabels(inUse.Items, metrics, r.ChosenLabels())...)
	result, err := r.Prometheus().Query(ctx, censusQuery(selectors, labels, window.Length()), window.End)
	found := census{}
	for _, series := range result.Series {
		shape := conventions.Shape{}
		for i, label := range labels {
			if value := series.Labels[standIn(i)]; value != "" {
				shape[label.Name] = cmp.Or(value[1:], conventions.OtherValue)
			}
		}
		name := shape[promql.NameLabel]
		found[name] = append(found[name], shape)
	}
	return found, err
}

// censusSelectors choose the series that discovery asks about. One bucket of a histogram shows its labels, and only
// an unknown unit takes them all.
func censusSelectors(metrics []conventions.RequestMetric) []string {
	var names, inUnknownUnit []string
	for _, metric := range metrics {
		names = append(names, metric.Counter)
		switch {
		case metric.Histogram == "":
		case needsBounds(metric):
			inUnknownUnit = append(inUnknownUnit, metric.Histogram)
		case needsHistogramLabels(metric):
			names = append(names, metric.Histogram)
		}
	}
	anyOf := func(names []string) string {
		return promql.Matcher(promql.NameLabel, "=~", promql.AnyOf(sortedSet(names)))
	}
	selectors := []string{"{" + anyOf(names) + "," + promql.Matcher("le", "=~", "|.*[Ii]nf") + "}"}
	if inUnknownUnit != nil {
		selectors = append(selectors, "{"+anyOf(inUnknownUnit)+"}")
	}
	return selectors
}

// standIn names the label that takes the place of another in a census. Rewriting a label in place would make
// series alike, which Prometheus refuses.
func standIn(place int) string { return "_" + strconv.Itoa(place) }

// censusQuery gives a series for each shape, however many pods and routes there are. The value of each stand-in is
// one character, and then the label's own value if that is to be kept.
func censusQuery(selectors []string, labels []conventions.ShapeLabel, length time.Duration) string {
	names := make([]string, len(labels))
	for i, label := range labels {
		names[i] = label.Name
	}
	parts := make([]string, len(selectors))
	for i, selector := range selectors {
		// "or" ignores names, and would drop a series that has the labels of one of another metric.
		parts[i] = promql.Part(strconv.Itoa(i), fmt.Sprintf("last_over_time(%s[%s])", selector, promql.Seconds(length)))
	}
	query := fmt.Sprintf("group by (%s) (%s)", promql.Labels(names...), strings.Join(parts, " or "))
	for from := 0; from < len(labels); from += labelsAtOnce {
		to := min(from+labelsAtOnce, len(labels))
		for i := from; i < to; i++ {
			value, pattern := "-", ".+"
			if labels[i].Values != "" {
				value, pattern = "-$1", "("+labels[i].Values+")|.+"
			}
			query = fmt.Sprintf("label_replace(%s, %q, %q, %s, %s)", query, standIn(i), value, promql.Quote(names[i]), promql.Quote(pattern))
		}
		query = fmt.Sprintf("group without (%s) (%s)", promql.Labels(names[from:to]...), query)
	}
	return query
}
