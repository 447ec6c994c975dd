package metrics

import (
	"context"
	"fmt"

	"example.com/spanglass/connectors/prometheus"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var labelValues = tool.Read(tool.Spec{
	Name:    "prometheus_label_values",
	Summary: "Values of a metric label",
	Listed:  true,
	Needs:   tool.Needs(datasource.Prometheus),
	Description: "Lists the values of one metric label, such as the jobs or pods to filter by. " +
		"May include some from a few hours outside the window.",
	Example: labelValuesIn{Label: "job", labelsIn: labelsIn{Match: []string{"up"}}},
}, runLabelValues)

type labelValuesIn struct {
	Label string `json:"label" alias:"label_name" jsonschema:"Label name"`
	labelsIn
}

func runLabelValues(ctx context.Context, call *tool.Call, in labelValuesIn) (tool.Values, error) {
	values, err := call.Access().Prometheus().LabelValues(ctx, in.Label, in.selection())
	if err != nil {
		return tool.Values{}, adviseOnMatch(err, in.Match)
	}
	if isSurelyEmpty(values) {
		explain(ctx, call, func(ctx context.Context) (string, error) { return whyNoValues(ctx, call, in.Label, in.selection()) })
	}
	return pageOfNames(call, values, in.Limit)
}

func whyNoValues(ctx context.Context, call *tool.Call, label string, selection prometheus.Selection) (string, error) {
	names, err := call.Access().Prometheus().Labels(ctx, selection)
	if err != nil {
		return "", err
	}
	if len(names.Items) == 0 {
		return whyNoneSelected(ctx, call, selection)
	}
	return fmt.Sprintf("There are series, but none has the label %s. %s", quoted(label), offer(label, "Labels", names.Items)), nil
}
