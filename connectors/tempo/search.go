package tempo

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
)

// A Tempo that cannot sort is asked again a few times, for many more traces than the limit.
const (
	closingRounds  = 8
	closingFactor  = 10
	closingLeast   = 200
	closingTimeout = 15 * time.Second
)

// Traces that start in the rest of the range's last second are passed over by asking for this many more.
const leastSpare, spareFactor, mostSpare = 50, 8, 20_000

// SearchRequest asks for the traces that match and overlap a range. Unless in AnyOrder, none starts after its end.
type SearchRequest struct {
	Query  traceql.Query
	Filter traceql.Filter
	Range  timespec.Range
	// Now tells whether the range lies within the Cutoff.
	Now time.Time
	// Limit is at least 1.
	Limit int
	// AnyOrder takes the first traces found, which costs Tempo less than finding the newest.
	AnyOrder bool
	// SpansPerSet is how many spans of each set to return: 3 if zero, and by default at most 100.
	SpansPerSet int
	// Paging says by what the caller will page through the results, if it will.
	Paging Paging
}

// SearchResult holds traces sorted by start, newest first.
type SearchResult struct {
	Traces []Match
	// Query is the TraceQL that ran.
	Query string
	// More says that further traces match. Newest says that none of those is newer than the ones returned.
	More, Newest bool
	// NextStart is the start of the newest trace that the limit left out, if one was seen.
	NextStart time.Time
	// Unsettled says that the page may lack a trace whose matching spans came long after its start.
	// No later page has that either.
	Unsettled bool
	Warnings  []string
}

// Search finds traces.
func (c *Client) Search(ctx context.Context, request SearchRequest) (SearchResult, error) {
	if request.AnyOrder {
		request.Range.End = wholeSeconds(request.Range).End // only pages need an exact end, which can cost more searches
	}
	request.Filter.OfSpans = c.http.IsShut()
	plain := request.Query.Narrow(request.Filter)
	query := plain
	if !request.AnyOrder {
		query = plain.NewestFirst()
	}
	// One more than the limit tells a full page from a cut one.
	found, err := c.searchOnce(ctx, query, request.sentRange(), request.Limit+1, request.SpansPerSet)
	if fault.Is(err, fault.InvalidArgument) && query.String() != request.Query.String() {
		query = plain
		found, err = c.searchWithoutHint(ctx, request, plain)
	}
	if err != nil {
		return SearchResult{}, err
	}

	newest := len(found) <= request.Limit
	if !newest && !request.AnyOrder && request.Query.Hint("most_recent") != "false" {
		newest = query.Hint("most_recent") == "true" && c.honoursMostRecent(ctx)
		if !newest {
			found, newest = c.closeInOnNewest(ctx, query, request, found)
		}
	}
	settled := true
	if newest && len(found) > request.Limit && c.pagesBySpans(request.Paging) {
		found, settled = c.addLaggards(ctx, query, request, found)
	}
	window := wholeSeconds(request.Range)
	found = slices.DeleteFunc(found, func(trace Match) bool {
		return trace.whole.Start.After(window.End) || trace.whole.End.Add(time.Millisecond).Before(window.Start)
	})
	for i := range found {
		found[i].whole = timespec.Range{}
	}
	var nextStart time.Time
	if len(found) > request.Limit {
		nextStart = found[request.Limit].Start
	}
	if request.Paging != BySpan || !newest {
		found = found[:min(len(found), request.Limit)]
	}
	return SearchResult{
		Traces: found, Query: query.String(), NextStart: nextStart,
		More: !nextStart.IsZero() || !newest, Newest: newest, Unsettled: !settled,
		Warnings: append(request.Query.Caveats(), request.Filter.Caveats()...),
	}, nil
}

// sentRange starts before the cutoff. Tempo moves the end back to there, and if that passes the start it
// answers with traces of any time at all.
func (r SearchRequest) sentRange() timespec.Range {
	if latest := r.Now.Add(-2 * Cutoff); !r.Now.IsZero() && r.Range.Start.After(latest) {
		return timespec.Range{Start: latest, End: r.Range.End}
	}
	return r.Range
}

// searchWithoutHint follows a refusal. The caller's own text goes first, so that an error speaks of that text,
// not of what was added to it. If it passes, this Tempo is older than the additions.
func (c *Client) searchWithoutHint(ctx context.Context, request SearchRequest, plain traceql.Query) ([]Match, error) {
	found, err := c.searchOnce(ctx, request.Query, request.sentRange(), request.Limit+1, request.SpansPerSet)
	if err != nil || plain.String() == request.Query.String() {
		return found, err
	}
	found, err = c.searchOnce(ctx, plain, request.sentRange(), request.Limit+1, request.SpansPerSet)
	if fault.Is(err, fault.InvalidArgument) {
		return nil, fault.New(fault.Unsupported, "the service or duration cannot be added to this query; %s", err).
			WithHint("Write the conditions into the query. Filtering by a trace's duration needs Tempo 2.2.")
	}
	return found, err
}

// closeInOnNewest serves a Tempo that returns the first traces it finds, which are often the oldest. It looks for
// a stretch before the range's end that holds enough matches, yet so few that one search returns them all.
func (c *Client) closeInOnNewest(ctx context.Context, query traceql.Query, request SearchRequest, found []Match) ([]Match, bool) {
	ctx, cancel := context.WithTimeout(ctx, closingTimeout)
	defer cancel()
	whole, limit := request.sentRange(), max(closingFactor*request.Limit, closingLeast)
	if !request.Now.IsZero() && whole.End.After(request.Now) {
		whole.End = request.Now
	}
	// The newest cannot be older than those already found.
	enough := func() time.Duration { return min(whole.End.Sub(found[request.Limit-1].Start), whole.Length()) }
	var tooShort time.Duration
	length := enough()
	for range closingRounds {
		later, err := c.searchOnce(ctx, query, timespec.Range{Start: whole.End.Add(-length), End: whole.End}, limit, request.SpansPerSet)
		if err != nil {
			break // what was found is still an answer, only not surely the newest
		}
		found = newestFirst(append(found, later...))
		switch {
		case len(later) < limit && enough() <= length:
			return found, true
		case len(later) < limit:
			tooShort, length = length, enough()
		case tooShort == 0:
			length = min(length/closingFactor, enough())
		default:
			// Traffic is unknown to within orders of magnitude, so halve the gap on a logarithmic scale.
			length = min(time.Duration(math.Sqrt(float64(tooShort)*float64(length))), enough())
		}
	}
	return found, false
}

// searchOnce keeps to the window's exact end. Tempo takes whole seconds, so later traces can use up the limit.
func (c *Client) searchOnce(ctx context.Context, query traceql.Query, window timespec.Range, limit, spansPerSet int) ([]Match, error) {
	sentEnd := wholeSeconds(window).End
	// A team pages by the only start that it is told.
	byOwnStart := c.http.IsShut() && query.Hint("most_recent") == "true"
	for spare := 0; ; spare = min(max(spare*spareFactor, leastSpare), mostSpare) {
		found, err := c.searchSeconds(ctx, query, window, limit+spare, spansPerSet)
		if err != nil {
			return nil, err
		}
		isAll := len(found) < limit+spare
		found = slices.DeleteFunc(found, func(trace Match) bool {
			start := trace.whole.Start
			if byOwnStart {
				start = trace.Start
			}
			return start.After(window.End) && !trace.whole.Start.After(sentEnd)
		})
		// The last trace only tells that there are more.
		if isAll || (len(found) >= limit && (!byOwnStart || spare > leastSpare || isSettled(found, limit-1))) {
			return found[:min(len(found), limit)], nil
		}
		if spare == mostSpare {
			return nil, fault.New(fault.TooExpensive, "over %d traces match in the second in which the window ends", mostSpare).
				WithHint("Narrow the query, or set end to a whole second.")
		}
	}
}

func (c *Client) searchSeconds(ctx context.Context, query traceql.Query, window timespec.Range, limit, spansPerSet int) ([]Match, error) {
	values := bounds(window)
	values.Set("limit", strconv.Itoa(limit))
	if spansPerSet > 0 {
		values.Set("spss", strconv.Itoa(spansPerSet))
	}
	var found searchReply
	err := c.run(ctx, egress.Request{Path: "/api/search", Query: values}, query, func(reply egress.Reply) error {
		if !reply.OK() {
			return c.failure(reply)
		}
		return c.decodeSearch(ctx, reply.Body, &found)
	})
	if err != nil {
		return nil, err
	}
	if c.http.IsShut() {
		found.strip(c.http.Terms(), query)
	}
	pass := c.http.Masker().Begin(ctx)
	return newestFirst(found.matches(newCleaner(pass))), pass.Err()
}

// newestFirst sorts traces, and keeps each once.
func newestFirst(traces []Match) []Match {
	slices.SortFunc(traces, func(a, b Match) int {
		return cmp.Or(b.Start.Compare(a.Start), cmp.Compare(a.TraceID, b.TraceID))
	})
	seen := make(map[string]bool, len(traces))
	return slices.DeleteFunc(traces, func(trace Match) bool {
		repeated := seen[trace.TraceID]
		seen[trace.TraceID] = true
		return repeated
	})
}
