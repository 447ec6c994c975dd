package tempo

import (
	"context"
	"slices"
	"time"

	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
)

// Paging is the time before which a caller will ask for the next page.
type Paging int

const (
	// NoPages is for a caller that wants only some recent traces.
	NoPages Paging = iota
	// ByTrace goes by a Match's Start.
	ByTrace
	// BySpan goes by the starts of the matching spans. The result then has every trace with a match
	// that starts at NextStart or later, even beyond the limit.
	BySpan
)

// UnsettledWarning is for a result that is Unsettled.
const UnsettledWarning = "Tempo orders traces by their first span, and could not list all that reach into this page's time. " +
	"A match that came long after its trace began may be on no page. Narrow the query."

// A page is checked with a search for twice its traces and a few more, and then for many more.
const fewLaggards, mostLaggards = 50, 2000

// pagesBySpans is true if the caller's order is not Tempo's. A team's trace starts with its spans.
func (c *Client) pagesBySpans(paging Paging) bool {
	return paging == BySpan || (paging == ByTrace && c.http.IsShut())
}

// addLaggards completes a full page, and reports whether it could. Tempo chose the traces by their
// first spans, so it left out those that began earlier and match later, as a queue's consumer does.
// Nothing in the page need hint at them. But they overlap its time, so all that do are listed.
func (c *Client) addLaggards(
	ctx context.Context, query traceql.Query, request SearchRequest, found []Match,
) ([]Match, bool) {
	page := timespec.Range{Start: found[request.Limit].Start, End: request.Range.End}
	// See sentRange.
	if latest := request.Now.Add(-Cutoff - 5*time.Second); !request.Now.IsZero() && page.Start.After(latest) {
		page.Start = latest
	}
	// Tempo rounds a trace's duration down, and wants a range of a second or more.
	reach := timespec.Range{Start: page.Start.Add(-time.Second), End: page.End}
	isOffPage := func(trace Match) bool { return trace.Start.After(page.End) }
	for _, spare := range []int{fewLaggards, mostLaggards} {
		limit := 2*request.Limit + spare
		all, err := c.searchSeconds(ctx, query, reach, limit, request.SpansPerSet)
		if err != nil {
			break // the page is still an answer
		}
		isAll := len(all) < limit
		if found = newestFirst(append(found, slices.DeleteFunc(all, isOffPage)...)); isAll {
			return found, true
		}
	}
	return found, false
}
