package traces

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/spanglass/connectors/tempo"
	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/insight/sample"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/internal/tracedata"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var serviceTraces = tool.Read(tool.Spec{
	Name:    "get_service_traces",
	Summary: "A service's newest traces",
	Needs:   tool.Needs(datasource.Tempo),
	Description: "Lists the newest traces that a service took part in, or one trace by its id, each with the service's " +
		"first span. To filter by status or duration call tempo_search; for all of one trace, get_trace.",
	Example: serviceTracesIn{Service: "payments", Limit: 5},
}, runServiceTraces)

type serviceTracesIn struct {
	tool.Window
	Service string `json:"service_name,omitempty" jsonschema:"Required without trace_id"`
	TraceID string `json:"trace_id,omitempty" alias:"traceID,traceId" jsonschema:"Hex id or traceparent; found whatever the window"`
	Env     string `json:"env,omitempty" jsonschema:"Name or regex (default all)"`
	Limit   int    `json:"limit,omitempty" default:"10" max:"100" jsonschema:"Traces"`
}

type serviceTracesOut struct {
	Source string       `json:"source"`
	Traces []serviceHit `json:"traces" jsonschema:"Newest first"`
}

type serviceHit struct {
	hit
	Span *firstSpan `json:"service_span,omitempty" jsonschema:"The first span of service_name"`
}

type firstSpan struct {
	SpanID     string  `json:"span_id"`
	Name       string  `json:"name"`
	DurationMS float64 `json:"duration_ms"`
	Failed     bool    `json:"failed"`
	Message    string  `json:"message,omitempty"`
	Pod        string  `json:"pod,omitempty"`
}

func firstOf(spans []tracedata.Span) *firstSpan {
	if len(spans) == 0 {
		return nil
	}
	span := slices.MinFunc(spans, func(a, b tracedata.Span) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End))
	})
	conventions.Judge(&span)
	return &firstSpan{
		SpanID: span.ID, Name: name(span.Name), DurationMS: milliseconds(span.Duration()), Pod: name(conventions.Pod.OfSpan(&span)),
		Failed: span.Failed, Message: brief.Clip(span.StatusMessage, maxMessageBytes),
	}
}

func runServiceTraces(ctx context.Context, call *tool.Call, in serviceTracesIn) (serviceTracesOut, error) {
	out := serviceTracesOut{Source: string(insight.Traces)}
	if in.TraceID != "" {
		row, err := traceOfService(ctx, call, in)
		out.Traces = []serviceHit{row}
		return out, err
	}
	if in.Service == "" {
		return out, fault.Invalid("give service_name or trace_id").WithHint("list_services names the services.")
	}
	reader := call.Insight()
	_, env, err := reader.TraceEnvAmong(ctx, insight.SpansOf(in.Service), in.Env, in.Range())
	if err != nil {
		return out, err
	}
	naming, err := reader.TraceConventions(ctx, in.Range())
	if err != nil {
		return out, err
	}
	query := insight.SpanQuery{
		Conditions: []string{insight.SpansOf(in.Service), env},
		Fields:     slices.Concat([]string{"name", "statusMessage"}, naming.FailureFields(), naming.Pod.Fields()),
	}
	found, err := call.Access().Tempo().Search(ctx, tempo.SearchRequest{
		Query: call.Insight().WithCodes(ctx, traceql.NewQuery(query.String()), in.Range()), Range: in.Range(),
		Now: call.Now(), Limit: in.Limit, SpansPerSet: sample.SpansPerTrace, Paging: tempo.ByTrace,
	})
	if err != nil {
		return out, err
	}
	call.Ran(found.Query)
	reader.CountAllFailures(ctx, found.Traces, in.Range())
	if found.Unsettled {
		call.Warn(tempo.UnsettledWarning)
	}
	if !found.Newest {
		call.Warn("These may not be the newest: Tempo returned the first that it found.")
	}
	for i, row := range hitsOf(call, found.Traces, false) {
		out.Traces = append(out.Traces, serviceHit{hit: row})
		for _, set := range found.Traces[i].Sets {
			out.Traces[i].Span = firstOf(set.Spans)
			if set.Matched > len(set.Spans) {
				call.Warn("Where the service has over %d spans in a trace, service_span may not be its first.", len(set.Spans))
			}
		}
	}
	if len(out.Traces) == 0 {
		warnOfCutoff(call, in.Range())
		if reader.ExplainService(ctx, in.Service, insight.Traces, in.Range()) {
			call.Hint("Tempo knows the service, but has no trace of it in this window and environment.")
		}
	}
	return tool.Fit(call, len(out.Traces), func(n int, sheet *tool.Sheet) serviceTracesOut {
		n = cutTraces(sheet, found, n, in.Range(), "tempo_search filters them")
		return serviceTracesOut{Source: out.Source, Traces: out.Traces[:n]}
	})
}

func traceOfService(ctx context.Context, call *tool.Call, in serviceTracesIn) (serviceHit, error) {
	id, err := tracedata.ParseTraceID(in.TraceID)
	if err != nil {
		return serviceHit{}, fault.Invalid("trace_id: %v", err)
	}
	tree, err := fetch(ctx, call, id, timespec.Range{})
	if err != nil {
		return serviceHit{}, err
	}
	if err := checkEnvironment(call, tree, in.Env); err != nil {
		return serviceHit{}, err
	}
	row := hit{
		TraceID: id, Start: time.Unix(0, tree.Start).Truncate(time.Millisecond),
		DurationMS: time.Duration(tree.End - tree.Start).Milliseconds(),
		SpanCount:  positive(len(tree.Nodes)),
	}
	if tree.Root.ParentID == "" {
		row.RootService, row.RootName = name(tree.Root.Service), name(tree.Root.Name)
	}
	var own []tracedata.Span
	for _, node := range tree.Nodes {
		if node.Failed {
			row.FailedServices = append(row.FailedServices, name(node.Service))
		}
		if node.Service == in.Service {
			own = append(own, node.Span)
		}
	}
	row.FailedServices = slices.Compact(slices.Sorted(slices.Values(row.FailedServices)))
	if in.Service != "" && own == nil {
		return serviceHit{}, fault.New(fault.NotFound, "the trace exists, but service %s has no span in it", quote(in.Service)).
			WithHint("Leave service_name out, or pass the id to get_trace.")
	}
	call.Hint("get_trace shows its spans.")
	return serviceHit{hit: row, Span: firstOf(own)}, nil
}
