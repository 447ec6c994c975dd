package traces

import (
	"context"
	"strings"
	"time"

	"example.com/spanglass/insight/records"
	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/mcp/tool/series"
	"example.com/spanglass/tenancy/datasource"
)

var getTraceAttributeValues = tool.Read(tool.Spec{
	Name:        "get_trace_attribute_values",
	Summary:     "Values of a span attribute",
	Needs:       tool.Needs(datasource.Tempo),
	Lookback:    15 * time.Minute,
	Description: "Lists the values of one span attribute. Use it before guessing a value in a filter.",
	Example:     attributeValuesIn{Tag: "http.route"},
}, runAttributeValues)

type attributeValuesIn struct {
	tool.Window
	tool.Page
	Tag      string        `json:"tag_name" alias:"tag,attribute" jsonschema:"A key in any scope, span.k, resource.k, or SpanName"`
	Pipeline []tool.Object `json:"pipeline,omitempty" alias:"tracejson_query" jsonschema:"Only of spans like {\"$eq\":[\"ServiceName\",\"cart\"]}"`
	Limit    int           `json:"limit,omitempty" default:"1000" hidden:"true"`
	Service  string        `json:"service_name,omitempty" hidden:"true"`
}

func runAttributeValues(ctx context.Context, call *tool.Call, in attributeValuesIn) (tool.Values, error) {
	pipeline, err := filter.ParsePipeline("pipeline", in.Pipeline)
	if err != nil {
		return tool.Values{}, err
	}
	pipeline.Summary = nil // it picks no spans
	if in.Service != "" {
		pipeline.Stages = append(pipeline.Stages, filter.Stage{Filter: filter.Cond{
			Op: filter.Equal, Field: filter.Field{Kind: filter.ServiceName}, Value: in.Service, Path: "service_name",
		}})
	}
	spans, err := records.PrepareSpans(ctx, call.Insight(), pipeline, in.Range())
	if err != nil {
		return tool.Values{}, err
	}
	field, err := filter.ParseField("tag_name", in.Tag)
	if err != nil {
		field = filter.Field{Kind: filter.Anywhere, Key: strings.TrimPrefix(strings.TrimSpace(in.Tag), ".")}
	}
	values, err := spans.Values(ctx, "tag_name", field)
	if err != nil {
		return tool.Values{}, err
	}
	const manyValues = 1000
	if len(values) >= manyValues {
		call.Warn("Tempo cuts a long list without saying so, and this one may be cut. Narrow it with pipeline.")
	}
	for i, value := range values {
		values[i] = series.LabelValue(&call.Notes, value)
	}
	return tool.Paged(call, values, 0, in.Limit, func(page []string) tool.Values { return tool.Values{Values: page} })
}
