package records

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/spanglass/connectors/tempo"
	"example.com/spanglass/insight"
	"example.com/spanglass/insight/sample"
	"example.com/spanglass/internal/memory"
	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/internal/tracedata"
)

const (
	// MostFetches bounds the traces that are read whole. About so many spans fill a result.
	MostFetches = 40
)

// Spans is a pipeline that is ready to run on an instance's Tempo.
type Spans struct {
	reader   *insight.Reader
	window   timespec.Range
	pipeline filter.Pipeline
	schema   filter.TraceSchema
}

// PrepareSpans finds out in which scopes the spans keep their attributes.
func PrepareSpans(
	ctx context.Context, reader *insight.Reader, pipeline filter.Pipeline, window timespec.Range,
) (*Spans, error) {
	// What Tempo cannot express is refused before it is asked anything.
	if _, err := pipeline.TraceQL(filter.TraceSchema{}); err != nil {
		return nil, err
	}
	conventions, err := reader.TraceConventions(ctx, window)
	if err != nil {
		return nil, err
	}
	var unlisted []traceql.Tag
	for _, field := range pipeline.Fields() {
		isListed := slices.ContainsFunc(conventions.Tags, func(tag traceql.Tag) bool { return tag.Name == field.Key })
		if field.Key != "" && !field.IsService() && !isListed {
			unlisted = append(unlisted, traceql.Everywhere(field.Key)...)
		}
	}
	tags, err := reader.Tempo().Complete(ctx, window, conventions.Tags, unlisted)
	return &Spans{reader, window, pipeline, filter.TraceSchema{Tags: tags}}, err
}

func (s *Spans) search(
	ctx context.Context, pipeline filter.Pipeline, request tempo.SearchRequest,
) (tempo.SearchResult, error) {
	query, err := pipeline.TraceQL(s.schema)
	if err != nil {
		return tempo.SearchResult{}, err
	}
	if !request.AnyOrder {
		query += " | select(name, " + traceql.ServiceTag + ", status)"
	}
	request.Query, request.Range, request.Now = traceql.NewQuery(query), s.window, s.reader.Now
	return s.reader.Tempo().Search(ctx, request)
}

// Traces finds the newest traces that have a matching span. Each of its spans has its name, service
// and status.
func (s *Spans) Traces(ctx context.Context, limit int) (tempo.SearchResult, error) {
	return s.traces(ctx, tempo.SearchRequest{Limit: limit, Paging: tempo.ByTrace})
}

// traces does not pass on the connector's caveats: they are about the very traps that the writer
// steps around.
func (s *Spans) traces(ctx context.Context, request tempo.SearchRequest) (tempo.SearchResult, error) {
	found, err := s.search(ctx, s.pipeline, request)
	if err != nil {
		return found, err
	}
	s.reader.Ran(found.Query)
	if found.Unsettled {
		s.reader.Warn(tempo.UnsettledWarning)
	}
	if !found.Newest {
		s.reader.Warn("These are sorted by time but may not be the newest that match: Tempo returned " +
			"the first that it found.")
	}
	s.review(ctx, len(found.Traces) == 0)
	return found, nil
}

// Span is a span with the id of its trace.
type Span struct {
	tracedata.Span
	TraceID string
}

// Newest returns up to limit matching spans of the newest traces, whole and newest first, and
// whether more match.
func (s *Spans) Newest(ctx context.Context, limit int) (spans []Span, more bool, err error) {
	spans, found, err := s.matching(ctx, limit, tempo.NoPages)
	if err != nil {
		return nil, false, err
	}
	more, spans = found.More || len(spans) > limit, spans[:min(limit, len(spans))]
	return spans, more, s.complete(ctx, spans)
}

// SpanPage is the newest spans that match, whole and newest first.
type SpanPage struct {
	Spans []Span
	More  bool
	// Next is the latest time at which a match that was left out can start. It is zero if none was,
	// or if they may be of any time.
	Next time.Time
}

// Page returns up to limit spans, and leaves out none that is newer than those.
func (s *Spans) Page(ctx context.Context, limit int) (SpanPage, error) {
	spans, found, err := s.matching(ctx, limit, tempo.BySpan)
	if err != nil {
		return SpanPage{}, err
	}
	page := SpanPage{Spans: spans, More: found.More}
	if found.More && found.Newest {
		// Traces that were not found may have spans before this.
		page.Next = found.NextStart.Add(-time.Nanosecond)
		page.Spans = slices.DeleteFunc(spans, func(span Span) bool { return span.Start <= page.Next.UnixNano() })
	}
	traces := map[string]bool{}
	for i, span := range page.Spans {
		if traces[span.TraceID] = true; i == limit || len(traces) > MostFetches {
			if page.Spans, page.More = page.Spans[:i], true; found.Newest {
				page.Next = time.Unix(0, span.Start).UTC()
			}
			break
		}
	}
	return page, s.complete(ctx, page.Spans)
}

// matching returns what a search says of the spans in the window, newest first.
func (s *Spans) matching(
	ctx context.Context, limit int, paging tempo.Paging,
) (spans []Span, found tempo.SearchResult, err error) {
	request := tempo.SearchRequest{Limit: min(limit, MostFetches), SpansPerSet: sample.SpansPerTrace, Paging: paging}
	if found, err = s.traces(ctx, request); err != nil {
		return nil, found, err
	}
	for _, trace := range found.Traces {
		for _, set := range trace.Sets {
			if set.Matched > len(set.Spans) {
				s.reader.Truncate("Tempo gives %d matching spans of one trace at most: get_trace "+
					"shows the rest.", len(set.Spans))
			}
			for _, span := range set.Spans {
				// A trace is found if any part of it lies in the window.
				if span.Start < s.window.End.UnixNano() && span.End >= s.window.Start.UnixNano() {
					spans = append(spans, Span{span, trace.TraceID})
				}
			}
		}
	}
	slices.SortFunc(spans, func(a, b Span) int {
		return cmp.Or(cmp.Compare(b.Start, a.Start), cmp.Compare(a.ID, b.ID))
	})
	return spans, found, nil
}

// complete fetches spans, and accounts for their memory.
func (s *Spans) complete(ctx context.Context, spans []Span) error {
	if err := s.fetch(ctx, spans); err != nil {
		return err
	}
	// A reply has a resource once, but each span that shares it becomes a record with a copy.
	const copyBytes = 160
	attributes := 0
	for i := range spans {
		attributes += len(spans[i].Resource) + spans[i].AttributeCount()
	}
	return memory.Of(ctx).Take(ctx, copyBytes*attributes)
}

// fetch replaces what a search says of each span by the span itself.
func (s *Spans) fetch(ctx context.Context, spans []Span) error {
	byTrace := map[string][]*Span{}
	for i := range spans {
		span := &spans[i]
		span.Attributes = nil
		byTrace[span.TraceID] = append(byTrace[span.TraceID], span)
	}
	var parts []insight.Part
	for id, wanted := range byTrace {
		read := func(ctx context.Context) error {
			trace, err := s.reader.Tempo().Trace(ctx, id, timespec.Range{})
			places := make(map[string]int, len(trace.Spans))
			for i := range slices.Backward(trace.Spans) {
				places[trace.Spans[i].ID] = i
			}
			for _, span := range wanted {
				if at, has := places[span.ID]; has {
					span.Span = trace.Spans[at]
				} else if err == nil {
					s.reader.Warn("Tempo left some spans out of their traces, so they have no attributes here.")
				}
			}
			return err
		}
		parts = append(parts, insight.Part{Name: "the attributes of some spans", Run: read})
	}
	if parts == nil {
		return nil
	}
	return s.reader.SideBySide(ctx, parts...)
}
