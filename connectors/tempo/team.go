package tempo

import (
	"context"
	"slices"
	"time"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/restriction"
	"example.com/spanglass/internal/tracedata"
)

// Within returns a client that sees only the spans for whose resource the terms hold.
func (c *Client) Within(terms restriction.Terms) *Client {
	return &Client{http: c.http.Shut(terms), learned: c.learned}
}

// run sends a request with its query, which for a team is restricted.
func (c *Client) run(
	ctx context.Context, request egress.Request, query traceql.Query, read func(egress.Reply) error,
) error {
	if !c.http.IsShut() {
		request.Query.Set("q", query.Aligned())
		return c.http.Do(ctx, request, read)
	}
	text, err := traceql.Restrict(query.String(), c.http.Terms())
	if err != nil {
		return err
	}
	request.Query.Set("q", text)
	return c.http.Past().Do(ctx, request, read)
}

// strip takes out of a team's search all that Tempo says of whole traces. A trace then starts and
// ends with the spans that were returned.
func (r searchReply) strip(terms restriction.Terms, query traceql.Query) {
	// Tempo returns each attribute that a filter reads.
	var added []string
	for _, term := range terms {
		if !query.Names(term.Label) {
			added = append(added, term.Label)
		}
	}
	isAdded := func(pair keyValue) bool { return slices.Contains(added, pair.Key) }
	for i, whole := range r.Traces {
		own := searchTrace{TraceID: whole.TraceID, SpanSets: whole.sets(), wholeStart: whole.Start}
		own.wholeEnd = whole.Start + whole.DurationMs*integer(time.Millisecond)
		var end integer
		for _, set := range own.SpanSets {
			for j, span := range set.Spans {
				set.Spans[j].Attributes = slices.DeleteFunc(span.Attributes, isAdded)
				if own.Start == 0 || span.Start < own.Start {
					own.Start = span.Start
				}
				end = max(end, span.Start+span.Duration)
			}
		}
		own.DurationMs = (end - own.Start) / integer(time.Millisecond)
		r.Traces[i] = own
	}
}

// isSettled reports whether the first n of a team's traces are the newest. Tempo chose them by
// the start of the whole trace, and the team's part of one that it left out may start later. That
// part is taken to lag no more than it does in those that were found.
func isSettled(found []Match, n int) bool {
	lag, oldest := time.Duration(0), found[0].whole.Start
	for _, trace := range found {
		lag = max(lag, trace.Start.Sub(trace.whole.Start))
		if trace.whole.Start.Before(oldest) {
			oldest = trace.whole.Start
		}
	}
	return !found[max(n, 1)-1].Start.Before(oldest.Add(lag))
}

// A border sorts the resources of a trace into a team's and others', before they are masked.
type border struct {
	terms restriction.Terms
	// outside leads from the id of each span that was left out to that of an ancestor.
	outside map[string]string
	// callers has the ids of their parents.
	callers map[string]bool
}

// newBorder returns nil for a caller who sees everything.
func (c *Client) newBorder() *border {
	if !c.http.IsShut() {
		return nil
	}
	return &border{terms: c.http.Terms(), outside: map[string]string{}, callers: map[string]bool{}}
}

// admits takes a resource only if each term's attribute is there, and is always one of its texts.
func (b *border) admits(resource []keyValue) bool {
	for _, term := range b.terms {
		isThere := false
		for _, pair := range resource {
			if pair.Key == term.Label {
				if isThere = term.Allows(pair.Value.String); !isThere {
					return false
				}
			}
		}
		if !isThere {
			return false
		}
	}
	return len(b.terms) > 0
}

func (b *border) leaveOut(id, parentID string) {
	if len(b.outside) < maxSpans {
		b.outside[id], b.callers[parentID] = parentID, true
	}
}

// above returns the first id, from this one upwards, that is not of a span that was left out. It is
// empty if there is none.
func (b *border) above(id string) string {
	var passed []string
	for id != "" {
		parent, isOutside := b.outside[id]
		if !isOutside {
			break
		}
		b.outside[id] = "" // Parents may form a ring.
		passed, id = append(passed, id), parent
	}
	for _, one := range passed {
		b.outside[one] = id
	}
	return id
}

// mark notes on the spans where the request crossed the border. A trace that has none of the
// team's becomes the same as one that Tempo lacks.
func (b *border) mark(trace *Trace) {
	if len(trace.Spans) == 0 {
		*trace = Trace{}
	}
	if trace.Partial {
		trace.Message = "the trace is too large" // Tempo's own words give the size of the whole.
	} else {
		trace.Message = ""
	}
	below := map[string][]int{}
	for i := range trace.Spans {
		span := &trace.Spans[i]
		_, isOutside := b.outside[span.ParentID]
		span.Crossing = tracedata.Crossing{
			Out: span.ID != "" && b.callers[span.ID], In: span.ParentID != "" && isOutside,
		}
		if span.Crossing.In {
			caller := b.above(span.ParentID)
			below[caller] = append(below[caller], i)
		}
	}
	for _, span := range trace.Spans {
		if span.Crossing.Out && below[span.ID] != nil {
			if trace.Returns == nil {
				trace.Returns = map[string][]int{}
			}
			trace.Returns[span.ID] = below[span.ID]
		}
	}
}

// keeps reports whether a batch of spans is the caller's to see.
func (r *protoReader) keeps(batch []byte) bool {
	if r.border == nil {
		return true
	}
	var named []keyValue
	for resource := range r.each(batch, 1) {
		for encoded := range r.each(resource, 1) {
			for key := range r.each(encoded, 1) {
				isNamed := func(term restriction.Term) bool { return term.Label == string(key) }
				if slices.ContainsFunc(r.border.terms, isNamed) {
					named = append(named, r.keyValue(encoded, 0))
				}
			}
		}
	}
	if r.border.admits(named) {
		return true
	}
	for scope := range r.each(batch, 2) {
		for span := range r.each(scope, 2) {
			var ids [2]string
			for number, value := range r.fields(span) {
				if number == 2 || number == 4 {
					ids[number/2-1] = spanID(value.bytes)
				}
			}
			r.border.leaveOut(ids[0], ids[1])
		}
	}
	return false
}

// keeps is that of protoReader.
func (b *border) keeps(batch jsonResourceSpans) bool {
	if b == nil || b.admits(batch.Resource.Attributes) {
		return true
	}
	for _, scope := range slices.Concat(batch.Scopes, batch.Libraries) {
		for _, span := range scope.Spans {
			b.leaveOut(spanID(span.ID.bytes()), spanID(span.ParentID.bytes()))
		}
	}
	return false
}
