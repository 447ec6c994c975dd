package requests

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/spanglass/connectors/tempo"
	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/insight/sample"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timeseries"
	"example.com/spanglass/internal/timespec"
)

const (
	// historySteps resolves 30 days to the hour.
	historySteps = 720
	// scrapeGap is the longest usual time between samples. A shorter step would find holes in a whole series.
	scrapeGap = 2 * time.Minute
	// edgeSteps divide the first and the last step with data, which for an hour is to 15 seconds.
	edgeSteps = 240
	// mostPieces hold 30 days at Tempo's default limit of 24 hours a query.
	mostPieces = 31
)

// History says when one service has data, and counts its requests in windows of any length.
type History struct {
	query Query
	// runs are the times with data, in order and apart.
	runs []timespec.Range
	// traced says that they are those of traces.
	traced bool
	// piece is the longest range that Tempo takes, if traces are what there is to count.
	piece time.Duration
}

// Period is a service's requests in one window.
type Period struct {
	Source
	// Row has the Latency of the requests that succeeded, if the History has a threshold.
	Row
	// Data runs from the first to the last data in the window, and Covered is how much of that has some. Both are
	// zero if that is unknown.
	Data    timespec.Range
	Covered time.Duration
}

// HistoryOf finds a service's data in a window. Durations are read only for a threshold above zero.
func HistoryOf(ctx context.Context, r *insight.Reader, service, env string, window timespec.Range, threshold time.Duration) (History, error) {
	h := History{query: Query{Services: []string{service}, Env: env, Window: window, objective: true, threshold: threshold}}
	var err error
	h.runs, err = h.metricRuns(ctx, r)
	// Traces may be a biased sample, which is worse than missing the last minutes.
	const lateBy = 15 * time.Minute
	isFresh := len(h.runs) > 0 && window.End.Sub(h.runs[len(h.runs)-1].End) <= min(lateBy, window.Length()/10)
	if isFresh || !r.Has(insight.Traces) || fault.Is(err, fault.InvalidArgument) {
		return h, err
	}
	traced := History{query: h.query, traced: true}
	traceErr := traced.findTraces(ctx, r)
	switch {
	case traceErr != nil && !cannotCompute(traceErr) && len(h.runs) == 0:
		return h, cmp.Or(err, traceErr)
	case lengthOf(traced.runs) <= lengthOf(h.runs):
		if len(h.runs) == 0 {
			h.piece = traced.piece
		}
		return h, err
	case err != nil:
		r.Missed(insight.Gap{What: "the request metrics", Err: err})
	case len(h.runs) > 0:
		r.Warn("The request metrics are stale since about %s, so these figures come from traces.",
			h.runs[len(h.runs)-1].End.Format(time.RFC3339))
	}
	return traced, nil
}

// metricRuns finds when the metrics that count the service have samples.
func (h History) metricRuns(ctx context.Context, r *insight.Reader) ([]timespec.Range, error) {
	sources, err := surveyMetrics(ctx, r, h.query)
	var runs []timespec.Range
	shares, isWitness := divide(sources), map[int]bool{}
	for service := range servicesOf(shares) {
		for _, t := range testimoniesOn(shares, service, Row{}) {
			isWitness[t.witness] = true
		}
	}
	for i, one := range shares {
		// Unanswered requests have series only while there are some. A witness's go on when the service's pods die.
		if err == nil && (len(one.owns) > 0 || isWitness[i]) && !one.IsUnanswered() {
			var own []timespec.Range
			own, err = one.series(one.env).counter().runs(ctx, r, h.query.Window)
			runs = append(runs, own...)
		}
	}
	if err != nil {
		return nil, err
	}
	return joined(runs), nil
}

// runs finds when a counter has samples. Unless they reach the window's start, the first run begins just after one.
func (c counter) runs(ctx context.Context, r *insight.Reader, window timespec.Range) ([]timespec.Range, error) {
	step := max(scrapeGap, (window.Length() / historySteps).Round(time.Second))
	// One step more shows whether the samples began before the window.
	runs, err := c.sampledSteps(ctx, r, timespec.Range{Start: window.Start.Add(-step), End: window.End}, step)
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	fine := max(time.Second, (step / edgeSteps).Round(time.Second))
	first, last := &runs[0], &runs[len(runs)-1]
	if first.Start.Add(step).After(window.Start) {
		edge, err := c.sampledSteps(ctx, r, timespec.Range{Start: first.Start, End: first.Start.Add(step)}, fine)
		if err != nil {
			return nil, err
		}
		if len(edge) > 0 {
			first.Start = edge[0].Start.Add(fine)
		}
	}
	edge, err := c.sampledSteps(ctx, r, timespec.Range{Start: last.End.Add(-step), End: last.End}, fine)
	if len(edge) > 0 && window.End.Sub(edge[len(edge)-1].End) > scrapeGap {
		last.End = edge[len(edge)-1].End
	}
	return within(runs, window), err
}

// sampledSteps joins the steps in which there is a sample. They count back from the window's end.
func (c counter) sampledSteps(ctx context.Context, r *insight.Reader, window timespec.Range, step time.Duration) ([]timespec.Range, error) {
	window.Start = window.End.Add(-(window.Length() - 1).Truncate(step))
	query := "count(" + c.apply("count_over_time", fmt.Sprintf("%dms", step.Milliseconds()-1), "") + ")"
	result, err := r.Prometheus().QueryRange(ctx, query, window, step)
	return joined(stepsOf(result.Series, step)), err
}

// findTraces takes the time from the first request to the last for data. Between them, a step without requests
// cannot be told from one whose traces were lost.
func (h *History) findTraces(ctx context.Context, r *insight.Reader) error {
	window, services := h.query.Window, ofServices(h.query.Services...)
	s, err := openSpans(ctx, r.Silent(), h.query.Env, services, window)
	if longest := tempo.LongestAllowed(err); longest > 0 {
		s, err = openSpans(ctx, r.Silent(), h.query.Env, services, piecesOf(window, longest*9/10)[0]) // bounds are rounded outward
	}
	if err != nil {
		return err
	}
	// Tempo leaves out a step that the range ends in.
	const step = 5 * time.Minute
	window.End = timespec.Floor(window.End, step)
	request := tempo.MetricsRequest{
		Query: traceql.NewQuery(s.filter(conventions.IsRequest, services) + " | count_over_time()"), Range: window, Step: step, Shorten: true,
	}
	newest, err := sample.Metrics(ctx, s.Reader, request)
	// A Tempo that cannot count is searched, which has a limit of its own.
	if longest := tempo.LongestAllowed(err); longest > 2*step {
		h.piece = longest - 2*step
		request.Range.Start = window.End.Add(-h.piece)
		newest, err = sample.Metrics(ctx, s.Reader, request)
	}
	if err != nil || newest.Uncounted != "" {
		return err
	}
	h.piece = newest.Range.Length()
	pieces := piecesOf(window, h.piece)
	found, parts := make([][]timespec.Range, len(pieces)), make([]insight.Part, len(pieces)-1)
	found[0] = stepsOf(newest.Series, step)
	for i, piece := range pieces[1:] {
		parts[i] = insight.Part{Required: true, Run: func(ctx context.Context) error {
			result, err := sample.Metrics(ctx, s.Reader, tempo.MetricsRequest{Query: request.Query, Range: piece, Step: step})
			found[i+1] = stepsOf(result.Series, step)
			// Tempo 2 is searched only where its metrics lack spans. In an empty piece they lack none, and refuse its length.
			if tempo.LongestAllowed(err) > 0 && s.findsNone(ctx, s.filter(conventions.IsRequest, services), piece) {
				return nil
			}
			return err
		}}
	}
	if err := r.SideBySide(ctx, parts...); err != nil {
		return err
	}
	reached := timespec.Range{Start: pieces[len(pieces)-1].Start, End: h.query.Window.End}
	if reached.Start.After(window.Start) {
		r.Warn("Traces were counted only from %s: Tempo counts %s at a time, and a call asks %d times at most.",
			reached.Start.Format(time.RFC3339), timespec.FormatDuration(h.piece), mostPieces)
	}
	if steps := joined(slices.Concat(found...)); len(steps) > 0 {
		run := timespec.Range{Start: steps[0].Start, End: steps[len(steps)-1].End}
		if window.End.Sub(run.End) <= step {
			run.End = reached.End
		}
		h.runs = within([]timespec.Range{run}, reached)
	}
	return nil
}

func (s spans) findsNone(ctx context.Context, spanset string, window timespec.Range) bool {
	found, err := s.Tempo().Search(ctx, tempo.SearchRequest{
		Query: traceql.NewQuery(spanset), Range: window, Now: s.Now, Limit: 1, AnyOrder: true, SpansPerSet: 1,
	})
	return err == nil && len(found.Traces) == 0
}

// Count reads a window that lies within the history's own, by the rules of Read.
func (h History) Count(ctx context.Context, r *insight.Reader, window timespec.Range) (Period, error) {
	q, runs := h.query, within(h.runs, window)
	q.Window = window
	var period Period
	if len(runs) > 0 {
		period.Data, period.Covered = timespec.Range{Start: runs[0].Start, End: runs[len(runs)-1].End}, lengthOf(runs)
		q.Window = period.Data
	} else if h.piece > 0 && h.piece < window.Length() {
		q.Window.Start = window.End.Add(-h.piece)
	}
	var tables []Table
	var err error
	if h.traced {
		q.Window.End = window.End // the last minutes are in no step
		tables, err = h.countTraces(ctx, r, q)
	} else {
		tables = make([]Table, 1)
		tables[0], err = Read(ctx, r, q)
		if len(runs) == 0 && len(tables[0].Rows) > 0 && q.Window.Start.After(window.Start) {
			r.Warn("Traces were read only from %s: Tempo searches no longer time.", q.Window.Start.Format(time.RFC3339))
		}
	}
	for _, table := range tables {
		for _, row := range table.Rows {
			period.Merge(row.Figures)
			period.Row.Source, period.unjudged = row.Source, period.unjudged+row.unjudged
		}
		if period.SampledTraces == nil {
			period.Source = table.Source
		} else if table.SampledTraces != nil {
			*period.SampledTraces += *table.SampledTraces
		}
	}
	return period, err
}

func (h History) countTraces(ctx context.Context, r *insight.Reader, q Query) ([]Table, error) {
	pieces := piecesOf(q.Window, h.piece)
	tables, parts := make([]Table, len(pieces)), make([]insight.Part, len(pieces))
	for i, piece := range pieces {
		parts[i] = insight.Part{Required: true, Run: func(ctx context.Context) (err error) {
			own := q
			own.Window = piece
			tables[i], err = readTraces(ctx, r, own)
			return err
		}}
	}
	return tables, r.SideBySide(ctx, parts...)
}

// piecesOf cuts up the end of a window, newest first.
func piecesOf(window timespec.Range, length time.Duration) (pieces []timespec.Range) {
	for end := window.End; end.After(window.Start) && len(pieces) < mostPieces; end = end.Add(-length) {
		pieces = append(pieces, timespec.Range{Start: end.Add(-length), End: end})
	}
	return within(pieces, window)
}

// stepsOf returns the steps that have a count, of series whose points cover the step before their time.
func stepsOf(all []timeseries.Series, step time.Duration) (steps []timespec.Range) {
	for _, series := range all {
		for _, point := range series.Points {
			if end := time.UnixMilli(point.UnixMilli).UTC(); point.Value > 0 {
				steps = append(steps, timespec.Range{Start: end.Add(-step), End: end})
			}
		}
	}
	return steps
}

// joined sorts ranges, and makes one of those that touch.
func joined(ranges []timespec.Range) (runs []timespec.Range) {
	slices.SortFunc(ranges, func(a, b timespec.Range) int { return a.Start.Compare(b.Start) })
	for _, one := range ranges {
		switch last := len(runs) - 1; {
		case last < 0 || one.Start.After(runs[last].End):
			runs = append(runs, one)
		case one.End.After(runs[last].End):
			runs[last].End = one.End
		}
	}
	return runs
}

// within keeps what of some ranges lies in a window.
func within(ranges []timespec.Range, window timespec.Range) (kept []timespec.Range) {
	for _, one := range ranges {
		if one.Start.Before(window.Start) {
			one.Start = window.Start
		}
		if one = Elapsed(one, window.End); one.Length() > 0 {
			kept = append(kept, one)
		}
	}
	return kept
}

func lengthOf(ranges []timespec.Range) (total time.Duration) {
	for _, one := range ranges {
		total += one.Length()
	}
	return total
}
