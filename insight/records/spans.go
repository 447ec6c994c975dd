package records

import (
	"cmp"
	"context"
	"slices"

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
	return s.traces(ctx, tempo.SearchRequest{Limit: limit})
}

// traces does not pass on the connector's caveats: they are about the very traps that the writer
// steps around.
func (s *Spans) traces(ctx context.Context, request tempo.SearchRequest) (tempo.SearchResult, error) {
	found, err := s.search(ctx, s.pipeline, request)
	if err != nil {
		return found, err
	}
	s.reader.Ran(found.Query)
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

// Newest returns up to limit matching spans, whole and newest first, and whether more match.
func (s *Spans) Newest(ctx context.Context, limit int) (spans []Span, more bool, err error) {
	request := tempo.SearchRequest{Limit: min(limit, MostFetches), SpansPerSet: sample.SpansPerTrace}
	found, err := s.traces(ctx, request)
	if err != nil {
		return nil, false, err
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
	more, spans = found.More || len(spans) > limit, spans[:min(limit, len(spans))]
	if err := s.fetch(ctx, spans); err != nil {
		return spans, more, err
	}
	// A reply has a resource once, but each span that shares it becomes a record with a copy.
	const copyBytes = 160
	attributes := 0
	for i := range spans {
		attributes += len(spans[i].Resource) + spans[i].AttributeCount()
	}
	return spans, more, memory.Of(ctx).Take(ctx, copyBytes*attributes)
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
