package metrics

import (
	"context"
	"slices"

	model "github.com/prometheus/prometheus/model/labels"

	"example.com/spanglass/connectors/prometheus"
	"example.com/spanglass/internal/timeseries"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/mcp/tool/series"
	"example.com/spanglass/tenancy/datasource"
)

// mostSeries bounds what is fetched, as mostNames does; a label set is some ten times the size of a name.
const mostSeries = 10_000

var listSeries = tool.Read(tool.Spec{
	Name:    "prometheus_series",
	Summary: "Label sets that match a selector",
	Needs:   tool.Needs(datasource.Prometheus),
	Description: "Lists the label sets that match a selector, without values, to see which labels occur together. " +
		"May include some from a few hours outside the window. For one label use prometheus_label_values.",
	Example: seriesIn{Match: []string{`up{job="payments"}`}},
}, runSeries)

type seriesIn struct {
	tool.Window
	tool.Page
	Match []string `json:"match" alias:"match_query,match[],matches" jsonschema:"Series selectors; any may match"`
	Limit int      `json:"limit,omitempty" default:"50" max:"1000" jsonschema:"Most to return"`
}

type seriesOut struct {
	CommonLabels map[string]string   `json:"common_labels,omitempty" jsonschema:"Labels that every series has"`
	Series       []map[string]string `json:"series"`
}

func runSeries(ctx context.Context, call *tool.Call, in seriesIn) (seriesOut, error) {
	selection := prometheus.Selection{Match: in.Match, Window: in.Range(), Limit: mostSeries}
	found, err := call.Access().Prometheus().Series(ctx, selection)
	if err != nil {
		return seriesOut{}, adviseOnMatch(err, in.Match)
	}
	noteList(call, found)
	if isSurelyEmpty(found) {
		explain(ctx, call, func(ctx context.Context) (string, error) { return whyNoneSelected(ctx, call, selection) })
	}
	common := timeseries.CommonLabels(len(found.Items), func(i int) map[string]string { return found.Items[i] })
	sets := make([]model.Labels, len(found.Items))
	for i, set := range found.Items {
		sets[i] = model.FromMap(series.Labels(&call.Notes, set, common))
	}
	slices.SortFunc(sets, model.Compare)
	common = series.Labels(&call.Notes, common, nil)
	return tool.Paged(call, sets, 0, in.Limit, func(page []model.Labels) seriesOut {
		out := seriesOut{CommonLabels: common}
		for _, set := range page {
			out.Series = append(out.Series, set.Map())
		}
		return out
	})
}
