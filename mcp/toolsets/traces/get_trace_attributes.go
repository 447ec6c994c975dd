package traces

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/spanglass/insight/records"
	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/internal/tracedata"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var getTraceAttributes = tool.Read(tool.Spec{
	Name:     "get_trace_attributes",
	Summary:  "Attributes to filter spans by",
	Aliases:  []string{"get_trace_attributes_for_pipeline"},
	Needs:    tool.Needs(datasource.Tempo),
	Lookback: 15 * time.Minute,
	Description: "Lists the attributes of spans, each with the filter_field that get_traces takes. " +
		"For the values of one, call get_trace_attribute_values.",
	Example: attributesIn{Pipeline: []tool.Object{tool.Object(`{"type":"filter","query":{"$eq":["ServiceName","payments"]}}`)}},
}, runAttributes)

type attributesIn struct {
	tool.Window
	tool.Page
	Pipeline []tool.Object `json:"pipeline,omitempty" alias:"tracejson_query" jsonschema:"Filter stages, as for get_traces (default all spans)"`
}

type attributesOut struct {
	SampledSpans *int        `json:"sampled_spans,omitempty" jsonschema:"Only with a pipeline"`
	Fields       []spanField `json:"fields"`
}

type spanField struct {
	Name        string `json:"name"`
	Scope       string `json:"scope" jsonschema:"resource, span, event or instrumentation, as TraceQL has it"`
	FilterField string `json:"filter_field"`
}

func runAttributes(ctx context.Context, call *tool.Call, in attributesIn) (attributesOut, error) {
	pipeline, err := filter.ParsePipeline("pipeline", in.Pipeline)
	if err != nil {
		return attributesOut{}, err
	}
	pipeline.Summary = nil // it picks no spans
	var tags []traceql.Tag
	var sampled *int
	if len(pipeline.Stages) > 0 {
		tags, sampled, err = sampleTags(ctx, call, pipeline, in.Range())
	} else if tags, err = call.Access().Tempo().Tags(ctx, in.Range()); err == nil && len(tags) == 0 {
		call.Hint("Tempo lists no attributes in this window. Try a wider or an earlier one.")
	} else if call.Access().Restriction() != nil {
		call.Warn("A team's attributes come from a sample of its traces, so rare ones may be missing.")
	}
	if err != nil {
		return attributesOut{}, err
	}
	var fields []spanField
	for _, tag := range tags {
		if tag.Scope != "link" { // no filter reaches those
			fields = append(fields, spanField{tag.Name, tag.Scope, filter.FieldOf(tag).String()})
		}
	}
	return tool.Paged(call, fields, 0, len(fields), func(page []spanField) attributesOut { return attributesOut{sampled, page} })
}

// sampleTags reads spans, since Tempo's list of attributes ignores a filter that it finds too hard.
func sampleTags(
	ctx context.Context, call *tool.Call, pipeline filter.Pipeline, window timespec.Range,
) (tags []traceql.Tag, sampled *int, err error) {
	const sampleSpans = 500
	prepared, err := records.PrepareSpans(ctx, call.Insight(), pipeline, window)
	if err != nil {
		return nil, nil, err
	}
	spans, more, err := prepared.Newest(ctx, sampleSpans)
	if more {
		call.Warn("Attributes come from a sample of the newest %d matching spans, so rare ones may be missing.", len(spans))
	}
	add := func(scope string, attributes tracedata.Attributes) {
		for _, attribute := range attributes {
			tags = append(tags, traceql.Tag{Scope: scope, Name: attribute.Key})
		}
	}
	for _, span := range spans {
		add("resource", append(tracedata.Attributes{{Key: "service.name"}}, span.Resource...))
		add("span", span.Attributes)
		for _, event := range span.Events {
			add("event", event.Attributes)
		}
	}
	slices.SortFunc(tags, func(a, b traceql.Tag) int { return cmp.Or(cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Name, b.Name)) })
	return slices.Compact(tags), new(len(spans)), err
}
