package traces

import (
	"cmp"
	"context"

	"example.com/spanglass/insight/records"
	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/mcp/tool/series"
	"example.com/spanglass/tenancy/datasource"
)

var getTraces = tool.Read(tool.Spec{
	Name:    "get_traces",
	Summary: "Filters and counts spans without TraceQL",
	Needs:   tool.Needs(datasource.Tempo),
	Description: "Filters and aggregates spans with a JSON pipeline instead of TraceQL: traces newest first, or rows. " +
		"Fields: ServiceName, SpanName, SpanKind, StatusCode, StatusMessage, Duration (ns), TraceId, SpanId, ParentSpanId, " +
		"attributes['k'], resources['k'], events['k']; get_trace_attributes lists them. Conditions hold on one span.",
	Example: getTracesIn{Pipeline: []tool.Object{
		tool.Object(`{"type":"filter","query":{"$and":[{"$eq":["ServiceName","payments"]},{"$eq":["StatusCode","STATUS_CODE_ERROR"]}]}}`),
	}},
}, runGetTraces)

type getTracesIn struct {
	tool.Window
	Pipeline []tool.Object `json:"tracejson_query" alias:"pipeline" jsonschema:"Stages by type. filter: query, which is {$and|$or|$not: [conditions]} or {operator: [field, value]} with $eq $neq $gt $gte $lt $lte $contains $notcontains $containsWords $regex $notregex, or case-blind like $icontains. aggregate: aggregates of {function, as}, groupby {field: alias}. window_aggregate: function, as, window like [\"1\",\"minutes\"], groupby. Functions: $count $rate $sum $avg $min $max $quantile"`
	Limit    int           `json:"limit,omitempty" max:"500" jsonschema:"Most traces or rows; by default 20 traces, or the rows that fit"`
}

type getTracesOut struct {
	Traces []hit            `json:"traces,omitzero"`
	Rows   []map[string]any `json:"rows,omitzero" jsonschema:"Keyed by the aliases; time is the start of a window"`
}

func runGetTraces(ctx context.Context, call *tool.Call, in getTracesIn) (getTracesOut, error) {
	pipeline, err := filter.ParsePipeline("tracejson_query", in.Pipeline)
	if err != nil {
		return getTracesOut{}, err
	}
	spans, err := records.PrepareSpans(ctx, call.Insight(), pipeline, in.Range())
	if err != nil {
		return getTracesOut{}, err
	}
	if pipeline.Summary != nil {
		table, err := spans.Table(ctx)
		if err != nil {
			return getTracesOut{}, err
		}
		rows := series.Rows(&call.Notes, table)
		return fitRows(call, rows, cmp.Or(in.Limit, len(rows)))
	}
	const usualTraces = 20
	found, err := spans.Traces(ctx, cmp.Or(in.Limit, usualTraces))
	if err != nil {
		return getTracesOut{}, err
	}
	if !found.More {
		call.Matched(len(found.Traces))
	}
	hits := hitsOf(call, found.Traces, true)
	return tool.Fit(call, len(hits), func(n int, sheet *tool.Sheet) getTracesOut {
		n = cutTraces(sheet, found, n, in.Range(), "to count spans add an aggregate stage")
		return getTracesOut{Traces: hits[:n]}
	})
}

func fitRows(call *tool.Call, rows []map[string]any, limit int) (getTracesOut, error) {
	call.Matched(len(rows))
	return tool.Fit(call, min(limit, len(rows)), func(n int, sheet *tool.Sheet) getTracesOut {
		if n < len(rows) {
			sheet.Truncate("These are the first %d of %d rows. Narrow the filter, group by less, or lengthen the window.", n, len(rows))
		}
		return getTracesOut{Rows: rows[:n]}
	})
}
