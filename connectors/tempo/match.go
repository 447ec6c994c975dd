package tempo

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/internal/tracedata"
)

// Match is what a search says about one trace. For a team it has no root and no Services, and its
// Start and Duration are those of the spans in Sets.
type Match struct {
	TraceID string
	// RootService and RootName are empty when Tempo lacks the root span.
	RootService, RootName string
	Start                 time.Time
	// Duration is rounded down to the millisecond.
	Duration time.Duration
	// Services counts all spans of the trace, by name of service. Blocks written before Tempo 2.5 lack it.
	Services []ServiceCount
	// Sets has one entry, or one for each group of a by() stage.
	Sets []SpanSet

	// whole is the time of all spans, by which Tempo searches and sorts. It never leaves the connector.
	whole timespec.Range
}

// ServiceCount is a service's part in a trace. Errors are the spans whose status is an error.
type ServiceCount struct {
	Name          string
	Spans, Errors int
}

// SpanSet is a group of spans that matched.
type SpanSet struct {
	// Matched counts the spans, of which Spans holds the first few.
	Matched int
	// Spans have an id, times, and the fields that the query names, as Attributes without their
	// scope. A field that a span lacks is absent. Service, Kind, Status and ParentID are set if named.
	Spans []tracedata.Span
	// Attributes are the group's keys and aggregates, such as by(name) and count().
	Attributes tracedata.Attributes
}

// Service is the key of a set of a query that groups by(resource.service.name).
func (s SpanSet) Service() string { return s.Attributes.Get("by(" + traceql.ServiceTag + ")") }

const missingRoot = "<root span not yet received>"

type searchReply struct {
	Traces  []searchTrace `json:"traces"`
	Metrics *struct{}     `json:"metrics"`
}

type searchTrace struct {
	TraceID     string  `json:"traceID"`
	RootService string  `json:"rootServiceName"`
	RootName    string  `json:"rootTraceName"`
	Start       integer `json:"startTimeUnixNano"`
	DurationMs  integer `json:"durationMs"`
	// SpanSet repeats one of SpanSets, but is all that Tempo sent before 2.2.
	SpanSet  searchSet   `json:"spanSet"`
	SpanSets []searchSet `json:"spanSets"`
	Services map[string]struct {
		Spans  int `json:"spanCount"`
		Errors int `json:"errorCount"`
	} `json:"serviceStats"`
	// wholeStart and wholeEnd are set once Start and DurationMs have become those of a team's spans.
	wholeStart, wholeEnd integer
}

func (t searchTrace) sets() []searchSet {
	if len(t.SpanSets) == 0 && len(t.SpanSet.Spans) > 0 {
		return []searchSet{t.SpanSet}
	}
	return t.SpanSets
}

type searchSet struct {
	Matched    int        `json:"matched"`
	Attributes []keyValue `json:"attributes"`
	Spans      []struct {
		SpanID     string     `json:"spanID"`
		Name       string     `json:"name"`
		Start      integer    `json:"startTimeUnixNano"`
		Duration   integer    `json:"durationNanos"`
		Attributes []keyValue `json:"attributes"`
	} `json:"spans"`
}

func (c *Client) decodeSearch(ctx context.Context, body []byte, into *searchReply) error {
	if err := c.http.DecodeJSON(ctx, body, into); err != nil {
		return err
	}
	if into.Traces == nil && into.Metrics == nil {
		return c.http.Unexpected(errors.New("a search reply has neither traces nor metrics"))
	}
	for _, trace := range into.Traces {
		if len(trace.TraceID) > 32 || !isHex(trace.TraceID) {
			return c.http.Unexpected(errors.New("a trace id is not hex"))
		}
	}
	return nil
}

func (r searchReply) matches(clean *cleaner) []Match {
	matches := make([]Match, len(r.Traces))
	for i, trace := range r.Traces {
		clean.begin()
		match := Match{
			TraceID: tracedata.PadTraceID(strings.ToLower(trace.TraceID)), RootName: clean.text(trace.RootName),
			Start: time.Unix(0, int64(trace.Start)).UTC(), Duration: time.Duration(trace.DurationMs) * time.Millisecond,
		}
		match.whole = timespec.Range{Start: match.Start, End: match.Start.Add(match.Duration)}
		if trace.wholeEnd != 0 {
			match.whole = timespec.Range{Start: time.Unix(0, int64(trace.wholeStart)), End: time.Unix(0, int64(trace.wholeEnd))}
		}
		if trace.RootService != missingRoot {
			match.RootService = clean.text(trace.RootService)
		}
		for name, counts := range trace.Services {
			match.Services = append(match.Services, ServiceCount{clean.text(name), counts.Spans, counts.Errors})
		}
		slices.SortFunc(match.Services, func(a, b ServiceCount) int { return cmp.Compare(a.Name, b.Name) })
		for _, set := range trace.sets() {
			match.Sets = append(match.Sets, set.spanSet(clean))
		}
		match.RootName = clean.withoutCopies(match.RootName)
		matches[i] = match
	}
	return matches
}

func (s searchSet) spanSet(clean *cleaner) SpanSet {
	set := SpanSet{Matched: max(s.Matched, len(s.Spans)), Attributes: clean.present(s.Attributes)}
	set.Spans = make([]tracedata.Span, len(s.Spans))
	for i, span := range s.Spans {
		set.Spans[i] = tracedata.Span{
			Name: clean.text(span.Name), Attributes: clean.present(span.Attributes),
			Start: int64(span.Start), End: int64(span.Start + span.Duration),
		}
		// The trace keeps the secrets, for the name of its root.
		clean.finish(&set.Spans[i], len(clean.secrets))
		liftIntrinsics(&set.Spans[i])
		if len(span.SpanID) <= 16 && isHex(span.SpanID) {
			set.Spans[i].ID = tracedata.PadSpanID(strings.ToLower(span.SpanID))
		}
	}
	clean.hideCopies(set.Attributes)
	return set
}

// liftIntrinsics fills the fields of a span that a search gives only among its attributes.
func liftIntrinsics(span *tracedata.Span) {
	get := span.Attributes.Get
	span.Service, span.Status, span.StatusMessage = get("service.name"), tracedata.ParseStatus(get("status")), get("statusMessage")
	if kind := tracedata.Kind(get("kind")); slices.Contains(spanKinds[:], kind) {
		span.Kind = kind
	}
	if parent := get(traceql.ParentField); strings.Trim(parent, "0") != "" { // a root's is all zeros
		span.ParentID = tracedata.PadSpanID(parent)
	}
}

func isHex(text string) bool {
	return text != "" && strings.Trim(text, "0123456789abcdefABCDEF") == ""
}
