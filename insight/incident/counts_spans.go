package incident

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/connectors/tempo"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
)

// countInTempo makes three requests. A Tempo too old for the last leaves the durations unknown. It also
// returns the part of the period that Tempo would read.
func (q *inquiry) countInTempo(
	ctx context.Context, period timespec.Range, step time.Duration, byPlace bool,
) ([]rootcause.Count, timespec.Range, error) {
	source, err := q.spans.get(ctx, q.findSpans)
	if err != nil {
		return nil, period, err
	}
	if period.Length() > longestInTempo {
		period.Start = period.End.Add(-longestInTempo)
	}
	fields := [3]string{}
	if byPlace {
		for i, attribute := range []conventions.Attribute{slices.Concat(source.Pod, source.Instance), source.Host, source.Version} {
			fields[i] = cmp.Or(attribute.Fields()...)
		}
	}
	by := slices.DeleteFunc(append([]string{traceql.ServiceTag}, fields[:]...), func(field string) bool { return field == "" })
	table := countTable{step: step}
	read := func(condition, function string, set func(c *rootcause.Count, value float64)) error {
		query := fmt.Sprintf("%s | %s by (%s)", source.where(conventions.IsRequest, condition), function, strings.Join(by, ", "))
		result, err := q.reader.Tempo().Metrics(ctx, tempo.MetricsRequest{
			Query: traceql.NewQuery(query), Range: period, Step: step, Shorten: !byPlace,
		})
		if err == nil && result.Range.Start.After(period.Start) {
			period = result.Range
			q.lacks("the spans before "+period.Start.UTC().Format(time.RFC3339), "Tempo limits the time that its metrics cover")
		}
		for _, series := range result.Series {
			labels := series.Labels
			place := rootcause.Place{Pod: labels[fields[0]], Host: labels[fields[1]], Version: labels[fields[2]]}
			table.add(labels[traceql.ServiceTag], place, series.Points, set)
		}
		return err
	}
	err = read("", "count_over_time()", func(c *rootcause.Count, count float64) { c.Requests += count })
	if err != nil || len(table.counts) == 0 {
		return nil, period, err
	}
	err = read(source.Failed(), "count_over_time()", func(c *rootcause.Count, count float64) { c.Errors += count })
	if err != nil {
		return nil, period, err
	}
	err = read("", "avg_over_time(duration)", func(c *rootcause.Count, seconds float64) {
		c.Mean = time.Duration(seconds * float64(time.Second))
	})
	if err != nil {
		q.lacks("the durations of spans that were not sampled", "Tempo could not average them")
	}
	// Tempo's steps lie on multiples of their length. Each belongs where its middle is.
	return slices.DeleteFunc(table.counts, func(c rootcause.Count) bool {
		middle := time.Unix(0, c.Time).Add(step / 2)
		return c.Requests == 0 || middle.Before(period.Start) || !middle.Before(period.End)
	}), period, nil
}

// countSpans stands in for request metrics where the traces are only a sample.
func (q *inquiry) countSpans(ctx context.Context) error {
	periods := []timespec.Range{q.Window, q.Baseline}
	if q.Baseline.End.Equal(q.Window.Start) && q.Baseline.Length() <= q.Window.Length() {
		periods = []timespec.Range{{Start: q.Baseline.Start, End: q.Window.End}}
	}
	var window, baseline []rootcause.Count
	for _, period := range periods {
		step := q.stepOver(period)
		counts, _, err := q.countInTempo(ctx, period, step, true)
		if err != nil {
			return err
		}
		for _, count := range counts {
			if middle := count.Time + int64(step/2); q.observed.Window.Holds(middle) {
				window = append(window, count)
			} else if q.observed.Baseline.Holds(middle) {
				baseline = append(baseline, count)
			}
		}
	}
	q.observed.Window.Counts, q.observed.Baseline.Counts = window, baseline
	q.observed.Counted = rootcause.ByTraceStore
	clear(q.counters)
	return nil
}
