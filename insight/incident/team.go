package incident

import (
	"context"
	"slices"

	"example.com/spanglass/insight"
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
			leaves := func(span tracedata.Span) bool { return span.ID == lead.Span.ID && span.Crossing.Out }
			q.mu.Lock()
			defer q.mu.Unlock()
			q.exits[suspect.Service] = slices.ContainsFunc(trace.Spans, leaves)
			return err
		}})
	}
	q.lacks("services outside the team", "they cannot be seen, so trouble that starts in one shows only in its callers")
	if len(parts) == 0 {
		return nil
	}
	return q.stage(ctx, followUpShare, parts...)
}

// LeavesTeam reports whether a suspect's trouble is in a call to something that sends spans, which
// the caller's team cannot see.
func (a Answer) LeavesTeam(suspect rootcause.Suspect) bool {
	return a.inquiry != nil && a.inquiry.exits[suspect.Service]
}
