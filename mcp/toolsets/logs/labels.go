package logs

import (
	"context"
	"strings"
	"time"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var labels = tool.Read(tool.Spec{
	Name:    "loki_labels",
	Summary: "Loki's stream labels",
	Listed:  true,
	Needs:   tool.Needs(datasource.Loki),
	Description: "Lists Loki's stream labels: the only names that work inside a {selector}. " +
		"Metadata such as trace_id is not listed; filter on it after the selector.",
	Example: labelsIn{Query: `{service_name="payments"}`},
}, runLabels)

type labelsIn struct {
	tool.Window
	tool.Page
	indexChoice
	Query string `json:"query,omitempty" alias:"match,selector" jsonschema:"Stream selector that narrows the list"`
}

func runLabels(ctx context.Context, call *tool.Call, in labelsIn) (tool.Values, error) {
	if err := in.check(); err != nil {
		return tool.Values{}, err
	}
	scan, err := selectorIn(call, in.Query)
	if err != nil {
		return tool.Values{}, err
	}
	names, warnings, err := call.Access().Loki().Labels(ctx, scan.Selector, in.Range())
	if err != nil {
		return tool.Values{}, err
	}
	call.PassOn(warnings)
	if len(names) == 0 {
		explainList(ctx, call, scan, in.Range())
	}
	return pageOfLabels(call, names, in.Range())
}

// selectorIn takes the selector from what was sent for one, which may lack its braces or be a whole query.
func selectorIn(call *tool.Call, query string) (logql.Scan, error) {
	if query = strings.TrimSpace(query); query == "" || query == "{}" {
		return logql.Scan{}, nil
	}
	outline, err := logql.Inspect(logql.Split(query).FillIntervals(0, 0))
	if err == nil && len(outline.Scans) == 0 {
		outline, err = logql.Inspect("{" + query + "}")
	}
	if err != nil {
		return logql.Scan{}, err
	}
	if len(outline.Scans) != 1 {
		return logql.Scan{}, fault.Invalid(`query must hold one stream selector, such as {service_name="payments"}`)
	}
	scan := outline.Scans[0]
	if outline.Metric || len(scan.Stages) > 0 {
		call.Warn("Only the query's selector was used: filters do not narrow a list of labels.")
	}
	call.Ran(scan.Selector)
	return logql.Scan{Selector: scan.Selector, Matchers: scan.Matchers}, nil
}

func explainList(ctx context.Context, call *tool.Call, scan logql.Scan, window timespec.Range) {
	if scan.Selector == "" {
		call.Hint("%s", noLogs(call.Access().Restriction()))
		return
	}
	explain(ctx, call, []logql.Scan{scan}, window)
}

// pageOfLabels qualifies a list for a past window, to which Loki adds the streams that it holds in memory.
func pageOfLabels(call *tool.Call, values []string, window timespec.Range) (tool.Values, error) {
	if len(values) > 0 && call.Now().Sub(window.End) >= time.Minute {
		call.Hint("Loki may list some from outside this window. Count lines with loki_query_range to be sure.")
	}
	return pageOfValues(call, values)
}

func pageOfValues(call *tool.Call, values []string) (tool.Values, error) {
	return tool.Paged(call, values, 0, len(values), func(page []string) tool.Values { return tool.Values{Values: page} })
}
