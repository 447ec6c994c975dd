package requests

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/spanglass/connectors/tempo"
	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/analysis/traffic"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
)

// Span metrics have no status code by default, and a service graph never has. They are blind to a
// request that got a 503 and no span status. This file takes those failures from the traces.

const (
	failuresByCode = "the failures that only a status code shows"
	// timeToSeeFailures keeps a slow Tempo from holding up an answer that metrics have given.
	timeToSeeFailures = 10 * time.Second
	// usualPiece is within the 24 hours that Tempo counts by default, however it rounds the bounds.
	usualPiece = 24*time.Hour - 10*time.Minute
)

// MissesFailures reports whether the traces have failed spans that a metric counts as successes.
func MissesFailures(ctx context.Context, r *insight.Reader, metric conventions.RequestMetric, window timespec.Range) bool {
	if metric.Kind != conventions.SpanMetrics || !r.Has(insight.Traces) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, timeToSeeFailures)
	defer cancel()
	found, err := findFailureByCode(ctx, r, metric, window)
	if err != nil {
		r.Missed(insight.Gap{What: failuresByCode, Err: err})
	}
	return found
}

func findFailureByCode(ctx context.Context, r *insight.Reader, metric conventions.RequestMetric, window timespec.Range) (bool, error) {
	names, err := r.TraceConventions(ctx, window)
	unseen := names.UnseenBy(metric).FailedByCode()
	if err != nil || unseen == "" {
		return false, err
	}
	return insight.Discover(ctx, r, insight.Traces, unseen, window, func(ctx context.Context, window timespec.Range) (bool, bool, error) {
		result, err := r.Tempo().Search(ctx, tempo.SearchRequest{
			Query: traceql.NewQuery("{" + unseen + "}"), Range: window, Now: r.Now, Limit: 1, AnyOrder: true, SpansPerSet: 1,
		})
		return len(result.Traces) > 0, len(result.Traces) > 0, err
	})
}

// mostlyKept is the share of requests from which traces count as not sampled.
const mostlyKept = 0.9

// TracesAreWhole reports whether Tempo counts about as many requests as a metric does.
func TracesAreWhole(ctx context.Context, r *insight.Reader, metric conventions.RequestMetric, window timespec.Range) bool {
	ctx, cancel := context.WithTimeout(ctx, timeToSeeFailures)
	defer cancel()
	window = Elapsed(window, r.Now)
	counted, metricErr := readGrowth(ctx, r, SeriesOf(metric).Count(promql.Seconds(window.Length())), window.End)
	traced, traceErr := r.Tempo().Metrics(ctx, tempo.MetricsRequest{
		Query: traceql.NewQuery("{" + conventions.IsRequest + "} | count_over_time()"), Range: window,
	})
	return metricErr == nil && traceErr == nil && len(counted) == 1 && len(traced.Series) == 1 &&
		traced.Series[0].Points[0].Value >= mostlyKept*counted[0].count
}

// readQuietly reads traces for their failures alone. Of its notes it passes on only what could not be read.
func readQuietly[T any](ctx context.Context, r *insight.Reader, read func(context.Context, *insight.Reader) (T, error)) T {
	ctx, cancel := insight.InTimeToAnswer(ctx)
	defer cancel()
	notes := &insight.HeldNotes{}
	found, err := read(ctx, r.WithNotes(notes))
	for _, gap := range notes.Gaps() {
		if gap.What != latenciesPart {
			err = cmp.Or(err, gap.Err)
		}
	}
	if err != nil {
		r.Missed(insight.Gap{What: failuresByCode, Err: err})
	}
	return found
}

// addFailures adds the requests that a metric took for successes. If it counted no others, their codes are all.
func addFailures(counted *traffic.Figures, missed traffic.Figures) {
	if missed.Requests == 0 {
		return
	}
	if counted.Errors.Value == 0 && !counted.HTTP5xx.Known {
		counted.HTTP5xx = missed.HTTP5xx
	}
	counted.Errors = traffic.Count{Value: min(counted.Errors.Value+missed.Requests, counted.Requests), Known: true}
}

// completeFailures mends the rows of a metric that misses failures.
func (m *metricSource) completeFailures(ctx context.Context, r *insight.Reader, rows []Row) {
	if len(rows) == 0 || m.Kind != conventions.SpanMetrics {
		return
	}
	queries := []Query{m.query}
	if m.query.objective {
		queries = nil
		for _, piece := range piecesOf(m.query.Window, usualPiece) {
			own := m.query
			own.Window = piece
			queries = append(queries, own)
		}
	}
	found, parts := make([][]Row, len(queries)), make([]insight.Part, len(queries))
	for i, q := range queries {
		parts[i] = insight.Part{Run: func(ctx context.Context) error {
			found[i] = m.missedFailures(ctx, r, q)
			return nil
		}}
	}
	if err := r.SideBySide(ctx, parts...); err != nil {
		r.Missed(insight.Gap{What: failuresByCode, Err: err})
	}
	missed := map[Key]Row{}
	for _, row := range slices.Concat(found...) {
		row.Merge(missed[row.Key].Figures)
		missed[row.Key] = row
	}
	var raised []string
	for i := range rows {
		if own, has := missed[rows[i].Key]; has {
			addFailures(&rows[i].Figures, own.Figures)
			addFailures(&rows[i].Before, own.Before)
			raised = append(raised, own.Service)
		}
	}
	warnOfRaised(r, m.Counter, raised)
}

// missedFailures counts in traces the failed requests that the metric took for successes.
func (m *metricSource) missedFailures(ctx context.Context, r *insight.Reader, q Query) []Row {
	if !MissesFailures(ctx, r, m.RequestMetric, q.extent()) {
		return nil
	}
	return readQuietly(ctx, r, func(ctx context.Context, r *insight.Reader) (Table, error) {
		s, err := openSpans(ctx, r, q.Env, ofServices(q.Services...), q.Window)
		if err != nil {
			return Table{}, err
		}
		s.only = s.names.UnseenBy(m.RequestMetric).FailedByCode()
		return s.read(ctx, q)
	}).Rows
}

// completeEdgeFailures mends the edges of a service graph. That has counted a call whose client span
// failed, whatever its server span says, so the two counts overlap. Each is a lower bound.
func completeEdgeFailures(ctx context.Context, r *insight.Reader, q EdgeQuery, edges []Edge) {
	if len(edges) == 0 || !MissesFailures(ctx, r, conventions.RequestMetric{Kind: conventions.SpanMetrics}, q.Window) {
		return
	}
	graph := readQuietly(ctx, r, func(ctx context.Context, r *insight.Reader) (Graph, error) { return traceEdges(ctx, r, q) })
	traced := map[[2]string]traffic.Figures{}
	for _, edge := range graph.Edges {
		traced[[2]string{edge.From, edge.To}] = edge.Figures
	}
	var raised []string
	for i := range edges {
		edge, own := &edges[i], traced[[2]string{edges[i].From, edges[i].To}]
		isSampled := own.Requests < mostlyKept*edge.Requests
		if own.Errors.Value > edge.Errors.Value || (isSampled && own.Errors.Value > 0) {
			edge.Errors = traffic.Count{Value: min(max(own.Errors.Value, edge.Errors.Value), edge.Requests), Known: true}
			raised = append(raised, edge.To)
		}
	}
	warnOfRaised(r, conventions.ServiceGraph+"failed_total", raised)
}

func warnOfRaised(r *insight.Reader, metric string, services []string) {
	if services != nil {
		r.Warn("%s misses failures that only a status code shows, so those of %s are counted in traces. "+
			"If the traces are sampled, there were more.", metric, insight.SomeOf(slices.Compact(slices.Sorted(slices.Values(services)))))
	}
}
