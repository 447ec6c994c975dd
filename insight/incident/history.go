package incident

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/insight/requests"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/timespec"
)

const (
	// LookBack is how far before the window the start of an incident, and a baseline, are looked for.
	LookBack = 6 * time.Hour
	// longestLookBack covers an outage that began on a Friday evening.
	longestLookBack = 72 * time.Hour
	// lookAhead is how far after it a baseline is looked for, if there is none before.
	lookAhead = time.Hour
	// A history has up to historySteps. A shorter step than this has too few scrapes.
	historySteps, shortestHistoryStep = 900, 2 * time.Minute
	// longestInTempo keeps a step clear of Tempo's default limit for a metrics query.
	longestInTempo = 23 * time.Hour
)

// A history is that of the services, as one signal has it.
type history struct {
	rootcause.History
	signal insight.Signal
}

// readHistory takes the first source that has requests in the window, or else the first that had any
// before. It has no counts if none has.
func (q *inquiry) readHistory(ctx context.Context, period timespec.Range) (found history, failure error) {
	for _, signal := range []insight.Signal{insight.Metrics, insight.Traces, insight.Logs} {
		if !q.reader.Has(signal) {
			continue
		}
		h, err := q.historyIn(ctx, signal, period)
		hasAnySince := func(since time.Time) bool {
			return slices.ContainsFunc(h.Counts, func(c rootcause.Count) bool { return c.Requests > 0 && c.Time >= since.UnixNano() })
		}
		if hasAnySince(q.Window.Start.Add(-h.Step)) {
			return q.withSpansIfTheyShowMore(ctx, q.longerIfAllIsBad(ctx, h)), nil
		}
		if failure = cmp.Or(failure, err); found.Counts == nil && hasAnySince(period.Start.Add(-h.Step)) {
			found = h
		}
	}
	return found, failure
}

// longerIfAllIsBad looks further back if some service fails so often throughout a history that this
// cannot be its normal state.
func (q *inquiry) longerIfAllIsBad(ctx context.Context, h history) history {
	period := timespec.Range{Start: q.Window.Start.Add(-longestLookBack), End: h.End}
	failing := rootcause.FailingThroughout(h.History)
	// Days of lines are costly to count, and many a healthy service logs errors all day.
	isWorthIt := h.signal == insight.Metrics || (h.signal == insight.Logs && slices.Contains(failing, q.Service))
	if !isWorthIt || len(failing) == 0 {
		return h
	}
	longer, err := q.historyIn(ctx, h.signal, period)
	isItsStart := func(e rootcause.Episode) bool {
		return e.Meets(q.Window) && !e.Earlier && slices.ContainsFunc(failing, e.Involves)
	}
	if err == nil && slices.ContainsFunc(rootcause.Episodes(longer.History), isItsStart) {
		return longer
	}
	return h
}

// withSpansIfTheyShowMore is for services' own metrics, which may leave out the one in trouble.
func (q *inquiry) withSpansIfTheyShowMore(ctx context.Context, h history) history {
	showsTrouble := func(h history) bool {
		return slices.ContainsFunc(rootcause.Episodes(h.History), func(e rootcause.Episode) bool { return e.Meets(q.Window) })
	}
	if h.signal != insight.Metrics || !q.reader.Has(insight.Traces) || q.metrics.value[0].Kind == conventions.SpanMetrics || showsTrouble(h) {
		return h
	}
	brief, cancel := share(ctx, 0.4)
	defer cancel()
	if inSpans, err := q.historyIn(brief, insight.Traces, h.Range); err == nil && showsTrouble(inSpans) {
		return inSpans
	}
	return h
}

func (q *inquiry) historyIn(ctx context.Context, signal insight.Signal, period timespec.Range) (h history, err error) {
	step := max((period.Length()/historySteps + time.Minute - 1).Truncate(time.Minute), shortestHistoryStep)
	h = history{rootcause.History{Range: period, Step: step, KeepsZeros: signal == insight.Metrics}, signal}
	switch signal {
	case insight.Metrics:
		h.Counts, h.Edges, err = q.countInMetrics(ctx, period, step, false)
	case insight.Logs:
		h.Counts, err = q.countInLoki(ctx, period, step)
	default:
		h.Counts, err = q.historyInTempo(ctx, period, step)
	}
	return h, err
}

// historyInTempo reads the newest day first, and stops at one that Tempo has cut short.
func (q *inquiry) historyInTempo(ctx context.Context, period timespec.Range, step time.Duration) (all []rootcause.Count, _ error) {
	for end := period.End; end.After(period.Start); {
		day := timespec.Range{Start: period.Start, End: end}
		if day.Length() > longestInTempo {
			day.Start = timespec.Floor(end.Add(-longestInTempo), step)
		}
		counts, read, err := q.countInTempo(ctx, day, step, false)
		if err != nil {
			return nil, err
		}
		all, end = append(all, counts...), day.Start
		if read.Start.After(day.Start) {
			break
		}
	}
	return all, nil
}

// lookAround narrows a long window to one episode, and finds the baseline unless the caller gave one.
func (q *inquiry) lookAround(ctx context.Context) error {
	period := timespec.Range{Start: q.Window.Start.Add(-LookBack), End: q.Window.End}
	h, err := q.readHistory(ctx, period)
	if h.Counts == nil {
		return err
	}
	outlook := rootcause.LookAround(h.History, q.Window, q.Baseline, q.Service)
	if outlook.Parts == nil && !q.KeepBaseline && q.reader.Now.Sub(period.End) > rootcause.LeadIn {
		period = requests.Elapsed(timespec.Range{Start: q.Window.Start, End: period.End.Add(lookAhead)}, q.reader.Now)
		if longer, err := q.historyIn(ctx, h.signal, period); err == nil {
			if ahead := rootcause.LookAround(longer.History, q.Window, q.Baseline, q.Service); ahead.Parts != nil {
				outlook = ahead
			}
		}
	}
	q.others, q.historyStep, q.observed.Began = outlook.Others, h.Step, outlook.Began
	if !q.KeepBaseline {
		q.Window, q.Baseline, q.baselineParts, q.moved = outlook.Window, outlook.Baseline, outlook.Parts, outlook.Reason
	} else if outlook.Parts != nil {
		q.Window = outlook.Window
	}
	return nil
}
