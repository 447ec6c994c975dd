package investigate

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/connectors/loki"
	"example.com/spanglass/insight/logline"
	"example.com/spanglass/insight/records"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/internal/tracedata"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var queryRecords = tool.Read(tool.Spec{
	Name:    "query_records",
	Summary: "Logs or spans with all attributes",
	Needs:   tool.Needs(datasource.Loki, datasource.Tempo),
	Description: "Lists log records or spans, newest first, with their own, their resource's and their events' attributes " +
		"merged in. One filter serves both signals. To count or group, use get_logs or get_traces.",
	Example: recordsIn{Signal: "logs", Where: []tool.Object{
		tool.Object(`{"attr":"service.name","eq":"payments"}`), tool.Object(`{"field":"severity_number","gte":17}`),
	}},
}, runQueryRecords)

type recordsIn struct {
	tool.Window
	tool.Page
	Signal string        `json:"signal,omitempty" enum:"logs,traces" jsonschema:"What to read; by default logs, if there are any"`
	Where  []tool.Object `json:"where,omitempty" jsonschema:"Terms that must all hold. Each has attr (a key, wherever it was put) or field (severity_text, severity_number, body, name, duration_nano, status_code, trace_id, span_id), and one of eq, ne, lt, lte, gt, gte, contains"`
	Limit  int           `json:"limit,omitempty" default:"100" max:"1000" jsonschema:"Most records"`
}

type recordsOut struct {
	Signal  string   `json:"signal"`
	Records []record `json:"records"`
}

// A record has its fields under the names that where takes.
type record struct {
	Time          time.Time      `json:"time"`
	Service       string         `json:"service,omitempty"`
	SeverityText  string         `json:"severity_text,omitempty"`
	Body          string         `json:"body,omitempty"`
	Name          string         `json:"name,omitempty"`
	Kind          string         `json:"kind,omitempty"`
	DurationNano  *int64         `json:"duration_nano,omitempty"`
	StatusCode    string         `json:"status_code,omitempty" jsonschema:"error, for a span that failed"`
	StatusMessage string         `json:"status_message,omitempty"`
	TraceID       string         `json:"trace_id,omitempty"`
	SpanID        string         `json:"span_id,omitempty"`
	ParentSpanID  string         `json:"parent_span_id,omitempty"`
	Attributes    map[string]any `json:"attributes"`
}

const longestBody, longestValue = 1000, 300

func runQueryRecords(ctx context.Context, call *tool.Call, in recordsIn) (recordsOut, error) {
	where, err := filter.ParseWhere("where", in.Where)
	if err != nil {
		return recordsOut{}, err
	}
	if in.Signal == "traces" || (in.Signal == "" && !call.Access().CanRead(datasource.Loki)) {
		return spanRecords(ctx, call, filter.Where(where), in)
	}
	return logRecords(ctx, call, filter.Where(where), in)
}

func logRecords(ctx context.Context, call *tool.Call, pipeline filter.Pipeline, in recordsIn) (recordsOut, error) {
	logs, err := records.PrepareLogs(ctx, call.Insight(), pipeline, in.Range())
	if err != nil {
		return recordsOut{}, err
	}
	var after loki.Position
	if err := call.Resume(&after); err != nil {
		return recordsOut{}, err
	}
	page, err := logs.Page(ctx, after, in.Limit)
	if err != nil {
		return recordsOut{}, err
	}
	shown := make([]record, len(page.Entries))
	for i, entry := range page.Entries {
		shown[i] = logRecord(call, logs, entry)
	}
	return tool.Fit(call, len(shown), func(n int, sheet *tool.Sheet) recordsOut {
		if n > 0 && (n < len(shown) || page.More) {
			sheet.Next(page.After(n))
		}
		return recordsOut{"logs", shown[:n]}
	})
}

func logRecord(call *tool.Call, logs *records.Logs, entry logdata.Entry) record {
	body := entry.Body()
	made := record{
		Time: entry.Time(), Body: brief.Clip(strings.TrimRight(entry.Line, "\n"), longestBody), TraceID: logline.TraceID(entry, body),
		SeverityText: strings.ToUpper(logline.Level(call.Insight().WithLevel(entry), body)), Attributes: map[string]any{},
		SpanID: logline.SpanID(entry, body),
	}
	// What a parser found is left out, as the body shows it.
	for _, field := range slices.Concat(entry.Labels, entry.Metadata) {
		switch kind := logs.Field(field.Name).Kind; {
		case kind == filter.ServiceName:
			made.Service = field.Value
		case kind == filter.SpanID, kind == filter.TraceID && made.TraceID != "", kind == filter.SeverityText && made.SeverityText != "":
		case field.Name != logdata.DetectedLevel && field.Name != "observed_timestamp":
			made.Attributes[field.Name] = brief.Clip(field.Value, longestValue)
		}
	}
	return made
}

func spanRecords(ctx context.Context, call *tool.Call, pipeline filter.Pipeline, in recordsIn) (recordsOut, error) {
	prepared, err := records.PrepareSpans(ctx, call.Insight(), pipeline, in.Range())
	if err != nil {
		return recordsOut{}, err
	}
	page, err := prepared.Page(ctx, in.Limit)
	if err != nil {
		return recordsOut{}, err
	}
	shown := make([]record, len(page.Spans))
	for i, span := range page.Spans {
		shown[i] = spanRecord(span)
	}
	return tool.Fit(call, len(shown), func(n int, sheet *tool.Sheet) recordsOut {
		return recordsOut{"traces", shown[:cutSpans(sheet, page, n, in.Range().Start)]}
	})
}

// cutSpans says how to go on after the first n spans, and returns how many to show. An end cannot
// part spans that start at one instant, so they are left for the next page together.
func cutSpans(sheet *tool.Sheet, page records.SpanPage, n int, start time.Time) int {
	next := page.Next
	switch {
	case page.More && next.IsZero():
		sheet.Truncate("More spans match. Narrow the window or the filter until all fit.")
		return n
	case n < len(page.Spans):
		next = time.Unix(0, page.Spans[n].Start)
	case !page.More:
		return n
	}
	whole, end := n, next.Add(time.Nanosecond)
	for whole > 0 && page.Spans[whole-1].Start == next.UnixNano() {
		whole--
	}
	if whole > 0 {
		end = time.Unix(0, page.Spans[whole-1].Start)
	}
	if (whole == 0 && len(page.Spans) > 0) || !end.After(start) {
		sheet.Truncate("More spans match, and no end parts them from these. Raise limit, or narrow the filter.")
		return n
	}
	sheet.Truncate("More spans match. For older ones set end to %s.", end.UTC().Format(time.RFC3339Nano))
	return whole
}

func spanRecord(span records.Span) record {
	made := record{
		Time: time.Unix(0, span.Start).UTC(), Service: span.Service, Name: brief.Clip(span.Name, longestValue),
		Kind: string(span.Kind), DurationNano: new(span.End - span.Start), StatusMessage: brief.Clip(span.StatusMessage, longestValue),
		TraceID: span.TraceID, SpanID: span.ID, ParentSpanID: span.ParentID, Attributes: map[string]any{},
	}
	if span.Status == tracedata.Error {
		made.StatusCode = "error"
	}
	attributes := slices.Clone(span.Resource)
	for _, event := range span.Events {
		attributes = append(attributes, event.Attributes...)
	}
	// The span's own value wins over a namesake.
	for _, attribute := range append(attributes, span.Attributes...) {
		made.Attributes[attribute.Key] = brief.Clip(attribute.Value, longestValue)
		if attribute.Literal {
			made.Attributes[attribute.Key] = jsontext.Value(attribute.Value)
		}
	}
	delete(made.Attributes, "service.name")
	return made
}
