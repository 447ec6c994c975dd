package services

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/sample"
	"example.com/spanglass/internal/analysis/pattern"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var getExceptions = tool.Read(tool.Spec{
	Name:    "get_exceptions",
	Summary: "Exceptions by type and service",
	Listed:  true,
	Needs:   tool.Needs(datasource.Tempo),
	Description: "Counts the exceptions on spans by type and service, beside the window before, " +
		"with a message template and a trace.",
	Example: exceptionsIn{Service: "payments"},
}, runGetExceptions)

const (
	// exampleSearches bounds the extra requests for exceptions that were counted but are not in the sample.
	exampleSearches = 5
	exampleTraces   = 10
	exceptionBytes  = 300
)

type exceptionsIn struct {
	tool.Window
	Service  string `json:"service_name,omitempty" jsonschema:"Default all"`
	SpanName string `json:"span_name,omitempty" alias:"operation" jsonschema:"Exact name"`
	Env      string `json:"env,omitempty" jsonschema:"Name or regex"`
	Limit    int    `json:"limit,omitempty" default:"20" max:"100" jsonschema:"Rows"`
}

type exceptionsOut struct {
	Source     string           `json:"source"`
	Counts     sample.Precision `json:"counts" jsonschema:"exact, estimated or at_least"`
	Exceptions []exceptionRow   `json:"exceptions" jsonschema:"The most frequent first"`
}

type exceptionRow struct {
	exceptionKind
	Count         int        `json:"count" jsonschema:"Spans that recorded it"`
	PreviousCount *int       `json:"previous_count,omitempty" jsonschema:"In the equal window just before; absent if unknown"`
	Message       string     `json:"message,omitempty" jsonschema:"The commonest template, with <_> for values"`
	OtherMessages []string   `json:"other_messages,omitempty" jsonschema:"The next two"`
	SpanName      string     `json:"span_name,omitempty" jsonschema:"This and the rest are of one example of message"`
	Time          *time.Time `json:"time,omitempty"`
	TraceID       string     `json:"trace_id,omitempty"`
	SpanID        string     `json:"span_id,omitempty"`
}

func runGetExceptions(ctx context.Context, call *tool.Call, in exceptionsIn) (exceptionsOut, error) {
	reader := call.Insight()
	window := reader.Elapsed(in.Range())
	reader.WarnIfCutoffMatters(window)
	_, env, err := reader.TraceEnvAmong(ctx, insight.SpansOf(in.Service), in.Env, window)
	if err != nil {
		return exceptionsOut{}, err
	}
	spans := insight.SpanQuery{Conditions: []string{insight.SpansOf(in.Service), env}, Window: window}
	if in.SpanName != "" {
		spans = spans.And("name = " + traceql.Quote(in.SpanName))
	}
	now := exceptionCensus{reader: reader, spans: spans}
	now.spans.Fields = []string{exceptionMessage, traceql.ServiceTag, "name"}
	before := now
	before.spans.Window = timespec.Range{Start: window.Start.Add(-window.Length()), End: window.Start}
	call.Ran(now.all().String())
	if err := countExceptions(ctx, &now, &before); err != nil {
		return exceptionsOut{}, err
	}
	rows := exceptionRows(now, before)
	call.Matched(len(rows))
	if len(rows) > in.Limit {
		call.Truncate("These are the %d commonest of %d. Raise limit, or set service_name.", in.Limit, len(rows))
		rows = rows[:in.Limit]
	}
	if err := now.illustrate(ctx, rows); err != nil {
		return exceptionsOut{}, err
	}
	if now.sample.Precision != sample.Exact {
		call.Warn("Messages come from a sample of %d spans, spread over the window. Counts are %s.",
			len(now.sample.Spans), now.precision.Meaning())
	}
	if before.precision == sample.Estimated {
		call.Warn("previous_count is estimated from a sample of %d spans.", len(before.sample.Spans))
	}
	if len(rows) == 0 {
		in.explainEmpty(ctx, call, spans)
	}
	return exceptionsOut{Source: string(insight.Traces), Counts: now.precision, Exceptions: rows}, nil
}

func countExceptions(ctx context.Context, now, before *exceptionCensus) error {
	err := now.reader.SideBySide(ctx,
		insight.Part{Required: true, Run: now.take},
		insight.Part{Name: "the window before", Run: before.take})
	if err != nil {
		return err
	}
	types := now.types(ctx)
	if len(types) < 2 {
		return nil
	}
	recounted := types[:min(len(types), mostRecounts)]
	if err := now.recount(ctx, recounted); err != nil || len(now.several) == 0 {
		return err
	}
	if len(recounted) < len(types) {
		now.precision = sample.AtLeast
		now.reader.Warn("Some spans have several exceptions, and only %d of %d types were counted on all of them. "+
			"Set service_name or span_name.", len(recounted), len(types))
	}
	if len(before.counts) == 0 {
		return nil
	}
	return before.recount(ctx, recounted)
}

func exceptionRows(now, before exceptionCensus) []exceptionRow {
	var rows []exceptionRow
	for kind, count := range now.counts {
		row := exceptionRow{exceptionKind: kind, Count: int(math.Round(count))}
		// That a sample lacks an exception does not make it new.
		if earlier := before.counts[kind]; before.precision == sample.Exact ||
			(before.precision == sample.Estimated && earlier > 0) {
			row.PreviousCount = new(int(math.Round(earlier)))
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b exceptionRow) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Service, b.Service), cmp.Compare(a.Type, b.Type))
	})
	return rows
}

// illustrate gives each row its messages and its example.
func (c *exceptionCensus) illustrate(ctx context.Context, rows []exceptionRow) error {
	var parts []insight.Part
	searches, fetches := 0, 0
	for i := range rows {
		row := &rows[i]
		kind, spans := row.exceptionKind, c.examples[row.exceptionKind]
		row.Type, row.Service = brief.Clip(row.Type, exceptionBytes), brief.Clip(row.Service, exceptionBytes)
		var read func(ctx context.Context) error
		switch {
		case c.several[kind.Service] && len(spans) > 0:
			// The messages that a search gives may be those of the span's other exceptions.
			row.point(spans[0])
			if fetches < exampleFetches {
				fetches++
				read = func(ctx context.Context) error {
					message, err := c.messageOf(ctx, spans[0], kind.Type)
					row.Message = brief.Clip(pattern.Mine([]string{message})[0].Template, exceptionBytes)
					return err
				}
			}
		case len(spans) > 0:
			row.illustrate(spans)
		case searches < exampleSearches && !c.several[kind.Service]:
			searches++
			read = func(ctx context.Context) error {
				query := c.ofType(kind.Type).And(insight.SpansOf(kind.Service))
				found, _, err := sample.FindSpans(ctx, c.reader, query, exampleTraces)
				row.illustrate(found.Spans)
				return err
			}
		}
		if read != nil {
			parts = append(parts, insight.Part{Run: func(ctx context.Context) error {
				if read(ctx) != nil {
					c.reader.Warn("Could not read an example of each exception.")
				}
				return nil
			}})
		}
	}
	return c.reader.SideBySide(ctx, parts...)
}

func (row *exceptionRow) point(example sample.Span) {
	row.SpanName, row.TraceID, row.SpanID = brief.Clip(example.Name, exceptionBytes), example.TraceID, example.ID
	row.Time = new(time.Unix(0, example.Start).Truncate(time.Millisecond))
}

func (row *exceptionRow) illustrate(spans []sample.Span) {
	if len(spans) == 0 {
		return
	}
	messages := make([]string, len(spans))
	for i, span := range spans {
		messages[i] = span.Attributes.Get("exception.message")
	}
	patterns := pattern.Mine(messages)
	row.point(spans[patterns[0].Members[0]])
	row.Message = brief.Clip(patterns[0].Template, exceptionBytes)
	for _, other := range patterns[1:min(len(patterns), 3)] {
		row.OtherMessages = append(row.OtherMessages, brief.Clip(other.Template, exceptionBytes))
	}
}

func (in exceptionsIn) explainEmpty(ctx context.Context, call *tool.Call, spans insight.SpanQuery) {
	reader := call.Insight()
	reader.WarnOfCutoff(in.Range())
	if !reader.ExplainService(ctx, in.Service, insight.Traces, in.Range()) {
		return
	}
	lacks := func(query insight.SpanQuery) bool {
		found, more, err := sample.FindSpans(ctx, reader, query, 1)
		return err == nil && !more && len(found.Spans) == 0
	}
	naming, err := reader.TraceConventions(ctx, in.Range())
	switch {
	case lacks(spans):
		call.Hint("No span in this window meets all the arguments.")
		reader.ExplainSpanName(ctx, in.SpanName, in.Range())
	case err == nil && lacks(spans.And(naming.Failed())):
		call.Hint("These spans record no exception, and none of them failed.")
	default:
		call.Hint("These spans record no exception, though they may have failed without one: " +
			"try tempo_search with {status=error}, or get_log_patterns.")
	}
}
