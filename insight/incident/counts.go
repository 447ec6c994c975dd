package incident

import (
	"context"
	"math"
	"slices"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/insight/requests"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timeseries"
	"example.com/spanglass/internal/timespec"
)

const (
	periodSteps  = 20
	shortestStep = 15 * time.Second
)

// findRequestSeries returns the request metrics in the chosen environments.
func (q *inquiry) findRequestSeries(ctx context.Context) (found []requests.Series, err error) {
	metrics, err := q.reader.RequestMetrics(ctx, q.Window)
	env := q.envPattern()
	for _, metric := range metrics {
		switch {
		case env == "":
			found = append(found, requests.SeriesOf(metric))
		case metric.Env != "":
			found = append(found, requests.SeriesOf(metric, promql.Matcher(metric.Env, "=~", env)))
		}
	}
	if len(found) == 0 && len(metrics) > 0 {
		err = fault.New(fault.Unsupported, "env cannot be applied: these metrics name no environment")
	}
	for _, metric := range metrics {
		if env != "" && len(found) > 0 && metric.Env == "" && metric.IsProxy() {
			found = append(found, requests.SeriesOf(metric))
		}
	}
	return found, err
}

// envPattern matches the chosen environments without a request for their names: the exact one, or the regex.
func (q *inquiry) envPattern() string {
	asRegex, _ := q.quiet.ResolveEnv(q.Env, []string{"\x00"}, insight.Metrics)
	asName, _ := q.quiet.ResolveEnv(q.Env, []string{q.Env}, insight.Metrics)
	if asRegex.All() || asRegex.Pattern == asName.Pattern {
		return asRegex.Pattern
	}
	return asName.Pattern + "|" + asRegex.Pattern
}

// stepOf cuts a period into a few steps of whole seconds.
func stepOf(period timespec.Range) time.Duration {
	return max(period.Length()/periodSteps, shortestStep).Truncate(time.Second)
}

// stepOver is the step of a period that has the baseline. It is no finer than the window's, and fine
// enough to tell the baseline's parts from the time between them.
func (q *inquiry) stepOver(period timespec.Range) time.Duration {
	const mostSteps = 400
	step := stepOf(period) / 2
	if len(q.baselineParts) > 1 {
		step = max(min(step, q.historyStep/2), period.Length()/mostSteps)
	}
	return max(step, stepOf(q.Window)).Truncate(time.Second)
}

// rateRange holds two samples even where they come a minute apart.
func rateRange(step time.Duration) time.Duration { return max(step+time.Minute, 2*time.Minute) }

// countTable gathers the parts of a count, which come as series of their own.
type countTable struct {
	step   time.Duration
	counts []rootcause.Count
	index  map[rootcause.Count]int
}

// add hands each finite point, with the count of the step that it ends, to set.
func (t *countTable) add(service string, place rootcause.Place, points []timeseries.Point, set func(*rootcause.Count, float64)) {
	for _, point := range points {
		if service == "" || math.IsNaN(point.Value) || math.IsInf(point.Value, 0) {
			continue
		}
		set(t.at(rootcause.Count{Time: time.UnixMilli(point.UnixMilli).Add(-t.step).UnixNano(), Service: service, Place: place}), point.Value)
	}
}

// at returns the count with a time, service and place. It is valid until the table next grows.
func (t *countTable) at(key rootcause.Count) *rootcause.Count {
	if t.index == nil {
		t.index = map[rootcause.Count]int{}
	}
	if _, known := t.index[key]; !known {
		t.index[key], t.counts = len(t.counts), append(t.counts, key)
	}
	return &t.counts[t.index[key]]
}

func (q *inquiry) readCounts(ctx context.Context) (err error) {
	step := stepOf(q.Window)
	window, edges, err := q.countInMetrics(ctx, q.Window, step, true)
	if err != nil {
		return err
	}
	step = q.stepOver(q.Baseline)
	baseline, before, err := q.countInMetrics(ctx, q.Baseline, step, true)
	baseline = slices.DeleteFunc(baseline, func(c rootcause.Count) bool { return !q.observed.Baseline.Holds(c.Time + int64(step/2)) })
	if err == nil {
		q.observed.Window.Counts, q.observed.Baseline.Counts = window, baseline
		q.observed.Edges = slices.Concat(edges, before)
		for _, series := range q.counters {
			if series.Kind == conventions.SpanMetrics {
				q.observed.Counted = rootcause.BySpanMetrics
			}
		}
	}
	return err
}
