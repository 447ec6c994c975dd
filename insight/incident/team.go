package incident

import (
	"cmp"
	"context"
	"slices"

	"example.com/spanglass/connectors/tempo"
	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/internal/tracedata"
)

// findExits notes the suspects whose trouble is in a span that called out of the caller's team. A
// search cannot tell such a call from one to a database, so the example's trace is fetched.
func (q *inquiry) findExits(ctx context.Context, suspects []rootcause.Suspect) error {
	if q.reader.Restriction() == nil {
		return nil
	}
	q.exits = map[string]bool{}
	var parts []part
	for _, suspect := range suspects[:min(len(suspects), describedSuspects)] {
		lead := suspect.Findings[0]
		if lead.Span == nil || lead.TraceID == "" || !q.reader.Has(insight.Traces) {
			continue
		}
		parts = append(parts, part{"whether the trouble is outside the team", func(ctx context.Context) error {
			trace, err := q.reader.Tempo().Trace(ctx, lead.TraceID, timespec.Range{})
			q.mu.Lock()
			defer q.mu.Unlock()
			q.exits[suspect.Service] = liesOutside(lead, trace)
			return err
		}})
	}
	q.lacks("services outside the team", "they cannot be seen, so trouble that starts in one shows only in its callers")
	if len(parts) == 0 {
		return nil
	}
	return q.stage(ctx, followUpShare, parts...)
}

// liesOutside reports whether a finding's span called out of the team, and its trouble is not that
// of the team's own spans below that call.
func liesOutside(lead rootcause.Finding, trace tempo.Trace) bool {
	at := slices.IndexFunc(trace.Spans, func(span tracedata.Span) bool {
		return span.ID == lead.Span.ID && span.Crossing.Out
	})
	if at < 0 {
		return false
	}
	call := trace.Spans[at]
	var returns []tracedata.Span
	for _, i := range trace.Returns[call.ID] {
		returns = append(returns, trace.Spans[i])
	}
	tookTheTime := 2*timeWithin(call, returns) > call.End-call.Start
	if !slices.Contains([]rootcause.Kind{rootcause.OwnErrors, rootcause.Unanswered, rootcause.DependencyErrors}, lead.Kind) {
		return !tookTheTime
	}
	return !slices.ContainsFunc(returns, func(span tracedata.Span) bool {
		conventions.Judge(&span)
		return span.Failed || (tookTheTime && span.End >= call.End) // The call gave up on it.
	})
}

// timeWithin is for how many of a call's nanoseconds any of the spans ran. It sorts them.
func timeWithin(call tracedata.Span, spans []tracedata.Span) (total int64) {
	slices.SortFunc(spans, func(a, b tracedata.Span) int { return cmp.Compare(a.Start, b.Start) })
	reached := call.Start
	for _, span := range spans {
		if from, to := max(span.Start, reached), min(span.End, call.End); to > from {
			total, reached = total+to-from, to
		}
	}
	return total
}

// LeavesTeam reports whether a suspect's trouble is in a call to something that sends spans, which
// the caller's team cannot see.
func (a Answer) LeavesTeam(suspect rootcause.Suspect) bool {
	return a.inquiry != nil && a.inquiry.exits[suspect.Service]
}
