package insight

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/connectors/tempo"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
)

// Trace fetches a trace, and judges which of its spans failed.
func (r *Reader) Trace(ctx context.Context, id string, window timespec.Range) (tempo.Trace, error) {
	trace, err := r.Tempo().Trace(ctx, id, window)
	for i := range trace.Spans {
		conventions.Judge(&trace.Spans[i])
	}
	return trace, err
}

// WithCodes returns a query that gives the status codes which it selects or groups by, also if they are text.
// Tempo keeps one of them in a column of numbers, and reads it from elsewhere only for a condition.
// That slows a query, so it is done only where some are text.
func (r *Reader) WithCodes(ctx context.Context, query traceql.Query, window timespec.Range) traceql.Query {
	if !query.Lists(tempo.NumberedField) {
		return query
	}
	hasText, err := Discover(ctx, r, Traces, "status codes as text", window,
		func(ctx context.Context, window timespec.Range) (bool, bool, error) {
			values, err := r.Tempo().TagValues(ctx, tempo.NumberedField, window)
			return slices.ContainsFunc(values, func(value tempo.TagValue) bool { return value.Type == "string" }), len(values) > 0, err
		})
	if hasText || err != nil {
		return query.ReadByCondition(tempo.NumberedField)
	}
	return query
}

// tracesInAQuery keeps a list of ids within the request lines that proxies commonly take.
const tracesInAQuery = 60

// CountAllFailures completes the errors of each service in some traces. Tempo counts only the spans
// whose status is an error, so it is asked for those that failed by their status code alone. A
// team has no counts from Tempo, so it gets the services that failed in either way.
func (r *Reader) CountAllFailures(ctx context.Context, traces []tempo.Match, window timespec.Range) {
	if len(traces) == 0 {
		return
	}
	ctx, cancel := InTimeToAnswer(ctx)
	defer cancel()
	naming, err := r.TraceConventions(ctx, window)
	uncounted := naming.FailedByCode()
	if r.Restriction() != nil {
		uncounted = "(" + naming.Failed() + ")"
	}
	for some := range slices.Chunk(traces, tracesInAQuery) {
		if err == nil && uncounted != "" {
			err = r.addFailures(ctx, some, uncounted)
		}
	}
	if err != nil {
		r.Missed(Gap{What: "which spans failed by their status code alone", Err: err})
	}
}

func (r *Reader) addFailures(ctx context.Context, traces []tempo.Match, failed string) error {
	ids, byID := make([]string, len(traces)), map[string]*tempo.Match{}
	extent := timespec.Range{Start: traces[0].Start, End: traces[0].Start}
	for i, trace := range traces {
		ids[i], byID[trace.TraceID] = "trace:id="+traceql.Quote(trace.TraceID), &traces[i]
		extent.Start = slices.MinFunc([]time.Time{extent.Start, trace.Start}, time.Time.Compare)
		extent.End = slices.MaxFunc([]time.Time{extent.End, trace.Start.Add(trace.Duration + time.Second)}, time.Time.Compare)
	}
	query := "{(" + strings.Join(ids, "||") + ") && " + failed + "} | by(" + traceql.ServiceTag + ")"
	found, err := r.Tempo().Search(ctx, tempo.SearchRequest{
		Query: traceql.NewQuery(query), Range: extent, Now: r.Now, Limit: len(traces), AnyOrder: true, SpansPerSet: 1,
	})
	for _, match := range found.Traces {
		trace, wasAsked := byID[match.TraceID]
		if !wasAsked {
			continue
		}
		for _, set := range match.Sets {
			isOwn := func(service tempo.ServiceCount) bool { return service.Name == set.Service() }
			if at := slices.IndexFunc(trace.Services, isOwn); at >= 0 {
				trace.Services[at].Errors += set.Matched
			} else if r.Restriction() != nil {
				trace.Services = append(trace.Services, tempo.ServiceCount{Name: set.Service(), Errors: set.Matched})
			}
		}
		slices.SortFunc(trace.Services, func(a, b tempo.ServiceCount) int { return cmp.Compare(a.Name, b.Name) })
	}
	return err
}
