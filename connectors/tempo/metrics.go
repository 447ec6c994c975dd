package tempo

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timeseries"
	"example.com/spanglass/internal/timespec"
)

// MetricsRequest asks for numbers computed from spans.
type MetricsRequest struct {
	Query  traceql.Query
	Filter traceql.Filter
	Range  timespec.Range
	// Step is the time that each point covers. With none there is one point, for exactly the whole range.
	Step time.Duration
	// Shorten takes the end of a range that is longer than Tempo allows, in place of its refusal.
	Shorten bool
	// EvenIfShort takes an answer from a Tempo that counts only some of the spans, in place of an Unsupported error.
	// The result's Warnings then say which.
	EvenIfShort bool
}

// MetricsResult holds series whose points cover the step before their time. Steps lie on multiples of their
// length, so the first and last can reach beyond the range.
type MetricsResult struct {
	Series []timeseries.Series
	// Query is the TraceQL that ran.
	Query string
	// Range is the request's, unless it was shortened.
	Range timespec.Range
	// Uncounted says, as a clause, which spans Tempo did not count. It is empty if it counted all.
	Uncounted string
	// Partial says that Tempo left series out.
	Partial  bool
	Warnings []string
}

// Metrics runs a TraceQL metrics query.
func (c *Client) Metrics(ctx context.Context, request MetricsRequest) (MetricsResult, error) {
	result, err := c.metrics(ctx, request)
	if longest := LongestAllowed(err); request.Shorten && longest > 2*request.Step {
		// The margin is for a Tempo that measures the range after it has widened it to whole steps.
		request.Range.Start = wholeSeconds(request.Range).End.Add(2*request.Step - longest)
		return c.metrics(ctx, request)
	}
	return result, err
}

// statedLimit reads "start and end (6h0m0s) exceeds 3h0m0s." up to 2.7, and "allowed duration of 3h0m0s" since.
var statedLimit = regexp.MustCompile(`(?:exceeds|duration of) ((?:\d+[hms])+)`)

// LongestAllowed is the limit that a refusal names, or 0.
func LongestAllowed(err error) time.Duration {
	if !fault.Is(err, fault.TooExpensive) {
		return 0
	}
	parts := statedLimit.FindStringSubmatch(err.Error())
	if parts == nil {
		return 0
	}
	longest, _ := time.ParseDuration(parts[1])
	return longest
}

func (c *Client) metrics(ctx context.Context, request MetricsRequest) (MetricsResult, error) {
	short, err := c.shortfallOf(ctx, request.Range)
	if err != nil {
		return MetricsResult{}, err
	}
	if err := short.err(); err != nil && (short.refusal != nil || short.everything || !request.EvenIfShort) {
		return MetricsResult{}, err
	}
	ask := func(query traceql.Query) (metricsReply, error) {
		// Before 2.8, metrics test the values of several attributes without regard to which has which. Beside a
		// choice they test each span in full. A team's guard is such a test too.
		if (comparesAttributes(query) || c.http.IsShut()) && !c.isFrom28(ctx, request.Range) {
			query = query.Narrow(traceql.Filter{Env: traceql.EverySpan})
		}
		if request.Step == 0 {
			return c.total(ctx, query, request.Range)
		}
		return c.metricsOnce(ctx, query, request.Range, request.Step)
	}
	request.Filter.OfSpans = c.http.IsShut()
	query := request.Query.Narrow(request.Filter)
	found, err := ask(query)
	if fault.Is(err, fault.InvalidArgument) && query.String() != request.Query.String() {
		// An error should point into the caller's own text.
		if _, own := ask(request.Query); own != nil {
			err = own
		}
	}
	if err != nil {
		return MetricsResult{}, err
	}
	result := MetricsResult{
		Query: query.String(), Range: request.Range, Uncounted: short.String(), Partial: found.isPartial(),
		Warnings: append(query.Caveats(), request.Filter.Caveats()...),
	}
	if result.Uncounted != "" {
		result.Warnings = append(result.Warnings, result.Uncounted+". "+generatorHint)
	}
	if result.Partial {
		message := cmp.Or(c.http.Scrub(found.Message), "it gave no reason")
		result.Warnings = append(result.Warnings, "Tempo's answer is partial: "+message)
	}
	clean := newCleaner(c.http.Masker().Begin(ctx))
	for _, series := range found.Series {
		points := series.points(request)
		if query.MetricsFunction() == "quantile_over_time" {
			// Tempo gives 0 for a step without spans, which would read as very fast ones.
			points = slices.DeleteFunc(points, func(point timeseries.Point) bool { return point.Value == 0 })
		}
		points = slices.DeleteFunc(points, func(point timeseries.Point) bool { return short.hides(point, request.Step) })
		if len(points) == 0 {
			continue
		}
		labels := make(map[string]string, len(series.Labels))
		clean.begin()
		attributes := clean.present(series.Labels)
		clean.hideCopies(attributes)
		for _, label := range attributes {
			labels[label.Key] = label.Value
		}
		result.Series = append(result.Series, timeseries.Series{Labels: labels, Points: points})
	}
	return result, clean.pass.Err()
}

// comparesAttributes reports whether a query has conditions on two or more, beside the service.
func comparesAttributes(query traceql.Query) bool {
	return len(slices.DeleteFunc(query.Spans().Terms(), func(term traceql.Term) bool { return term.Tag == traceql.ServiceTag })) > 1
}

func (s metricsSeries) points(request MetricsRequest) []timeseries.Point {
	if request.Step == 0 {
		return []timeseries.Point{{UnixMilli: request.Range.End.UnixMilli(), Value: float64(s.Value)}}
	}
	points := make([]timeseries.Point, len(s.Samples))
	for i, sample := range s.Samples {
		points[i] = timeseries.Point{UnixMilli: int64(sample.UnixMilli), Value: float64(sample.Value)}
	}
	slices.SortFunc(points, func(a, b timeseries.Point) int { return cmp.Compare(a.UnixMilli, b.UnixMilli) })
	return points
}
