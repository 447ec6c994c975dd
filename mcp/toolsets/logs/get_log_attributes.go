package logs

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/connectors/loki"
	"example.com/spanglass/insight/records"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var getLogAttributes = tool.Read(tool.Spec{
	Name:     "get_log_attributes",
	Summary:  "Fields to filter logs by",
	Aliases:  []string{"get_log_attributes_for_pipeline"},
	Needs:    tool.Needs(datasource.Loki),
	Lookback: 15 * time.Minute,
	Description: "Lists the fields of logs, each with the filter_field that get_logs takes, and whether it is a label, " +
		"metadata or in the body. Narrow it to a service: all but labels come from a sample.",
	Example: logAttributesIn{Pipeline: []tool.Object{tool.Object(`{"type":"filter","query":{"$eq":["ServiceName","payments"]}}`)}},
}, runLogAttributes)

type logAttributesIn struct {
	tool.Window
	indexChoice
	Pipeline []tool.Object `json:"pipeline,omitempty" alias:"logjson_query" jsonschema:"Filter and parse stages, as for get_logs (default all logs)"`
}

type logAttributesOut struct {
	SampledLines int        `json:"sampled_lines"`
	Fields       []logField `json:"fields"`
}

type logField struct {
	Name        string   `json:"name"`
	FilterField string   `json:"filter_field"`
	Source      string   `json:"source" jsonschema:"label, metadata, body, or parsed if a stage of the pipeline made it"`
	Parser      string   `json:"parser,omitempty" jsonschema:"What reads it from the body"`
	Lines       int      `json:"lines" jsonschema:"How many of the sampled lines have it"`
	Examples    []string `json:"examples,omitempty"`
}

const attributeSample, mostExamples, longestExample = 500, 3, 40

// mostCounted bounds the distinct fields, since each line can have a thousand of its own. It is far
// more than a result shows.
const mostCounted = 5000

func runLogAttributes(ctx context.Context, call *tool.Call, in logAttributesIn) (logAttributesOut, error) {
	pipeline, err := filter.ParsePipeline("pipeline", in.Pipeline)
	if err := cmp.Or(in.check(), err); err != nil {
		return logAttributesOut{}, err
	}
	pipeline.Summary = nil // it picks no lines
	logs, err := records.PrepareLogs(ctx, call.Insight(), pipeline, in.Range())
	if err != nil {
		return logAttributesOut{}, err
	}
	page, err := logs.Page(ctx, loki.Position{}, attributeSample)
	if err != nil {
		return logAttributesOut{}, err
	}
	seen := census{}
	for _, entry := range page.Entries {
		if err := ctx.Err(); err != nil {
			return logAttributesOut{}, err
		}
		body := entry.Body()
		seen.add("label", "", entry.Labels)
		seen.add("metadata", "", entry.Metadata)
		seen.add("body", body.Parser, body.Fields)
		seen.add("parsed", "", notInBody(entry.Parsed, body))
	}
	if page.More {
		call.Warn("Fields come from a sample of the newest %d lines, so rare ones may be missing.", len(page.Entries))
		labels, _, err := call.Access().Loki().Labels(ctx, logs.Selector(), in.Range())
		if err != nil {
			call.Warn("Labels come from that sample too, as Loki did not list them: %v", err)
		}
		for _, label := range labels {
			seen.field("label", "", label)
		}
	}
	if len(seen) == mostCounted {
		call.Truncate("Only the first %d distinct fields were counted. Narrow the pipeline.", mostCounted)
	}
	return logAttributesOut{SampledLines: len(page.Entries), Fields: seen.list(logs)}, nil
}

// A census counts fields by source, parser and name.
type census map[[3]string]*logField

// field is nil for a new one, once the census is full.
func (c census) field(source, parser, name string) *logField {
	key := [3]string{source, parser, name}
	if c[key] == nil && len(c) < mostCounted {
		c[key] = &logField{Name: name, Source: source, Parser: parser}
	}
	return c[key]
}

func (c census) add(source, parser string, fields []logdata.Field) {
	for _, held := range fields {
		if held.Value == "" || held.Name == "" || strings.HasPrefix(held.Name, "__") || isBookkeeping(held) {
			continue
		}
		field := c.field(source, parser, held.Name)
		if field == nil {
			continue
		}
		field.Lines++
		example := brief.Clip(held.Value, longestExample)
		if len(field.Examples) < mostExamples && !slices.Contains(field.Examples, example) {
			field.Examples = append(field.Examples, example)
		}
	}
}

// list puts the commonest first, so that a cut takes the rarest.
func (c census) list(logs *records.Logs) []logField {
	var fields []logField
	for _, key := range slices.SortedFunc(maps.Keys(c), func(a, b [3]string) int {
		return cmp.Or(c[b].Lines-c[a].Lines, slices.Compare(a[:], b[:]))
	}) {
		field := *c[key]
		field.FilterField = logs.Field(field.Name).String()
		if field.Source == "body" || field.Source == "parsed" {
			field.FilterField = filter.Field{Kind: filter.Attribute, Key: field.Name}.String()
		}
		fields = append(fields, field)
	}
	return fields
}
