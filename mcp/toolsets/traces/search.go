package traces

import (
	"context"
	"strings"
	"time"

	"example.com/spanglass/connectors/tempo"
	"example.com/spanglass/insight"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/internal/tracedata"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/mcp/tool/series"
	"example.com/spanglass/tenancy/datasource"
)

var search = tool.Read(tool.Spec{
	Name:    "tempo_search",
	Summary: "Finds traces",
	Listed:  true,
	Needs:   tool.Needs(datasource.Tempo),
	Description: "Finds traces, newest first, with their failed services. " +
		"End the query with | select(span.x) to see spans, or | rate() for series.",
	Example: searchIn{Query: "{status=error}", Service: "payments"},
	Guide:   "tempo_search finds slow or failed requests.",
}, runSearch)

type searchIn struct {
	tool.Window
	Query       string        `json:"query,omitempty" alias:"q,traceql" jsonschema:"TraceQL (default all)"`
	Service     string        `json:"service_name,omitempty" jsonschema:"Service of the matching spans"`
	Env         string        `json:"env,omitempty" jsonschema:"Name or regex"`
	MinDuration time.Duration `json:"min_duration,omitempty" alias:"minDuration" jsonschema:"Of the whole trace, like 500ms"`
	MaxDuration time.Duration `json:"max_duration,omitempty" alias:"maxDuration" jsonschema:"Like min_duration"`
	Limit       int           `json:"limit,omitempty" default:"20" max:"500" jsonschema:"Traces"`
	Step        time.Duration `json:"step,omitempty" unit:"s" jsonschema:"For series (default derived)"`
}

// searchOut has traces, or series for a metrics query.
type searchOut struct {
	Traces []hit `json:"traces,omitzero"`
	*series.Range
}

func runSearch(ctx context.Context, call *tool.Call, in searchIn) (searchOut, error) {
	if in.MaxDuration > 0 && in.MinDuration > in.MaxDuration {
		return searchOut{}, fault.Invalid("min_duration (%s) is above max_duration (%s)", in.MinDuration, in.MaxDuration)
	}
	if _, err := tracedata.ParseTraceID(in.Query); err == nil && len(in.Query) >= 16 {
		return searchOut{}, fault.Invalid("query is a trace id, not TraceQL").WithHint("Pass it to get_trace.")
	}
	query := traceql.NewQuery(in.Query)
	if (in.Service != "" || in.Env != "") && query.JoinsPipelines() {
		call.Warn("The query joins pipelines, so service_name and env need only take part in the trace, not own the matching spans.")
	}
	filter := traceql.Filter{Service: in.Service, MinDuration: in.MinDuration, MaxDuration: in.MaxDuration}
	if in.Env != "" {
		var err error
		if _, filter.Env, err = call.Insight().TraceEnvAmong(ctx, insight.SpansOf(in.Service), in.Env, in.Range()); err != nil {
			return searchOut{}, err
		}
	}
	run := searchTraces
	if query.MetricsFunction() != "" {
		run = searchMetrics
	}
	out, err := run(ctx, call, in, query, filter)
	if fault.Is(err, fault.InvalidArgument) && strings.Contains(err.Error(), "parse error") {
		err = fault.From(err).WithHint(`TraceQL looks like {resource.service.name = "cart" && span.http.route =~ "/api/.*" ` +
			`&& status = error && duration > 1s}: attributes have a scope, and strings double quotes.`)
	}
	return out, err
}

func searchTraces(ctx context.Context, call *tool.Call, in searchIn, query traceql.Query, filter traceql.Filter) (searchOut, error) {
	found, err := call.Access().Tempo().Search(ctx, tempo.SearchRequest{
		Query: query, Filter: filter, Range: in.Range(), Now: call.Now(), Limit: in.Limit, Paging: tempo.ByTrace,
	})
	if err != nil {
		return searchOut{}, err
	}
	call.Ran(found.Query)
	call.PassOn(found.Warnings)
	call.Insight().CountAllFailures(ctx, found.Traces, in.Range())
	if found.Unsettled {
		call.Warn(tempo.UnsettledWarning)
	}
	if !found.Newest {
		call.Warn("These are sorted by time but may not be the newest that match: Tempo returned the first that it found.")
	}
	if len(found.Traces) == 0 || found.Traces[0].Start.Before(call.Now().Add(-tempo.Cutoff)) {
		warnOfCutoff(call, in.Range())
	}
	if len(found.Traces) == 0 {
		explainEmpty(ctx, call, query, filter, in.Range())
	}
	if !found.More {
		call.Matched(len(found.Traces))
	}
	hits := hitsOf(call, found.Traces, query.Selects())
	return tool.Fit(call, len(hits), func(n int, sheet *tool.Sheet) searchOut {
		n = cutTraces(sheet, found, n, in.Range(), "to count spans end the query with | count_over_time()")
		return searchOut{Traces: hits[:n]}
	})
}

// cutTraces says how to go on after the first n traces, and returns how many to show. An end cannot part traces that
// start at one instant, so they are left for the next page together.
func cutTraces(sheet *tool.Sheet, found tempo.SearchResult, n int, window timespec.Range, advice string) int {
	if n == len(found.Traces) && !found.More {
		return n
	}
	if !found.Newest {
		sheet.Truncate("More traces match. Narrow the window or the query until all fit.")
		return n
	}
	next := found.NextStart
	if n < len(found.Traces) {
		next = found.Traces[n].Start
	}
	whole := n
	for whole > 0 && found.Traces[whole-1].Start.Equal(next) {
		whole--
	}
	if whole == 0 || found.Traces[whole-1].Start.Sub(window.Start) <= time.Nanosecond {
		sheet.Truncate("More traces match, and no end parts them from these. Raise limit, or narrow the query.")
		return n
	}
	sheet.Truncate("More traces match. For older ones set end to %s and start to %s; %s.",
		found.Traces[whole-1].Start.Add(-time.Nanosecond).UTC().Format(time.RFC3339Nano), window.Start.Format(time.RFC3339Nano), advice)
	return whole
}

func warnOfCutoff(call *tool.Call, window timespec.Range) {
	if window.End.After(call.Now().Add(-tempo.Cutoff)) {
		call.Warn("By default Tempo does not search the last %s.", tempo.Cutoff)
	}
}
