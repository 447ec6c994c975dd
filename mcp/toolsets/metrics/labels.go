package metrics

import (
	"context"

	"example.com/spanglass/connectors/prometheus"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/mcp/tool/series"
	"example.com/spanglass/tenancy/datasource"
)

// mostNames bounds what is fetched for a list. It is far above a page, because a backend's own cut is in no order
// that paging could follow.
const mostNames = 100_000

var labels = tool.Read(tool.Spec{
	Name:    "prometheus_labels",
	Summary: "Label names of metrics",
	Needs:   tool.Needs(datasource.Prometheus),
	Description: "Lists label names, to learn what a metric can be filtered or grouped by. " +
		"May include some from a few hours outside the window.",
	Example: labelsIn{Match: []string{"http_requests_total"}},
}, runLabels)

type labelsIn struct {
	tool.Window
	tool.Page
	Match []string `json:"match,omitempty" alias:"match_query,match[],matches" jsonschema:"Series selectors; any may match"`
	Limit int      `json:"limit,omitempty" default:"200" max:"5000" jsonschema:"Most to return"`
}

func (in labelsIn) selection() prometheus.Selection {
	return prometheus.Selection{Match: in.Match, Window: in.Range(), Limit: mostNames}
}

func runLabels(ctx context.Context, call *tool.Call, in labelsIn) (tool.Values, error) {
	names, err := call.Access().Prometheus().Labels(ctx, in.selection())
	if err != nil {
		return tool.Values{}, adviseOnMatch(err, in.Match)
	}
	if isSurelyEmpty(names) {
		explain(ctx, call, func(ctx context.Context) (string, error) { return whyNoneSelected(ctx, call, in.selection()) })
	}
	return pageOfNames(call, names, in.Limit)
}

func pageOfNames(call *tool.Call, names prometheus.List[string], limit int) (tool.Values, error) {
	noteList(call, names)
	for i, name := range names.Items {
		names.Items[i] = series.LabelValue(&call.Notes, name)
	}
	return tool.Paged(call, names.Items, 0, limit, func(page []string) tool.Values { return tool.Values{Values: page} })
}

func noteList[Item any](call *tool.Call, list prometheus.List[Item]) {
	call.PassOn(list.Warnings)
	if list.Truncated {
		call.Truncate("There are more than were fetched, so pages and the count are incomplete. Narrow match or the window.")
	}
}

// isSurelyEmpty is false beside a warning, which may be that the store with the data is down.
func isSurelyEmpty[Item any](list prometheus.List[Item]) bool {
	return len(list.Items) == 0 && len(list.Warnings) == 0
}

func adviseOnMatch(err error, match []string) error {
	refusal := fault.From(err)
	if refusal.Kind != fault.InvalidArgument || refusal.Hint != "" {
		return err
	}
	if _, unparsed := promql.NewParser().ParseMetricSelectors(match); unparsed != nil {
		return refusal.WithHint(`match takes selectors such as up or {job="api"}, with no function, range or operator.`)
	}
	return err
}

// whyNoneSelected explains a selection that has no series. Each of its selectors is empty, so the first will do.
func whyNoneSelected(ctx context.Context, call *tool.Call, selection prometheus.Selection) (string, error) {
	if len(selection.Match) == 0 {
		return call.Access().Restriction().Sees("The backend has") + " no series at all in this window.", nil
	}
	matchers, err := promql.NewParser().ParseMetricSelector(selection.Match[0])
	if err != nil {
		return "", err
	}
	wanted := selectorOf(matchers)
	if reason, err := whyNoSeries(ctx, call, wanted, selection.Window); reason != "" || err != nil {
		return reason, err
	}
	return whenElse(ctx, call, wanted, selection.Window), nil
}
