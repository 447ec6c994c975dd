package logs

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var labelValues = tool.Read(tool.Spec{
	Name:    "loki_label_values",
	Summary: "Values of a stream label",
	Listed:  true,
	Needs:   tool.Needs(datasource.Loki),
	Description: "Lists the values of one stream label; Loki may add some from outside the window. " +
		"Call loki_labels first if the label is a guess.",
	Example: labelValuesIn{Label: "service_name"},
}, runLabelValues)

type labelValuesIn struct {
	tool.Window
	tool.Page
	indexChoice
	Label string `json:"label" alias:"label_name" jsonschema:"Stream label"`
	Query string `json:"query,omitempty" alias:"match,selector" jsonschema:"Stream selector that narrows the values"`
}

// attributeName matches a name as OpenTelemetry or Kubernetes spells it, such as service.name.
var attributeName = regexp.MustCompile(`^\w+(?:[.-]\w+)+$`)

func runLabelValues(ctx context.Context, call *tool.Call, in labelValuesIn) (tool.Values, error) {
	if err := in.check(); err != nil {
		return tool.Values{}, err
	}
	scan, err := selectorIn(call, in.Query)
	if err != nil {
		return tool.Values{}, err
	}
	asked := strings.TrimSpace(in.Label)
	label := asked
	if attributeName.MatchString(asked) {
		label = logql.FieldName(asked)
	}
	values, warnings, err := call.Access().Loki().LabelValues(ctx, label, scan.Selector, in.Range())
	if err != nil {
		return tool.Values{}, err
	}
	if label != asked {
		call.Hint("Loki spells this label %s.", quote(label))
	}
	call.PassOn(warnings)
	if len(values) == 0 {
		explainNoValues(ctx, call, label, scan, in.Range())
	}
	return pageOfLabels(call, values, in.Range())
}

func explainNoValues(ctx context.Context, call *tool.Call, label string, scan logql.Scan, window timespec.Range) {
	ctx, cancel := context.WithTimeout(ctx, timeToExplain)
	defer cancel()
	known, _, err := call.Access().Loki().Labels(ctx, scan.Selector, window)
	switch {
	case err != nil || slices.Contains(known, label):
		call.Hint(unexplained)
	case len(known) == 0:
		explainList(ctx, call, scan, window)
	default:
		call.Hint("%s", inquiryOf(call, window).notALabel(ctx, label, known, scan.Matchers))
	}
}
