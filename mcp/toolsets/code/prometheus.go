package code

import (
	"context"
	"strings"
	"time"

	"example.com/spanglass/connectors/prometheus"
	"example.com/spanglass/insight"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

// mostListed bounds a list from the index, at about what the worker's memory holds of label sets.
const mostListed = 20_000

var (
	promInstantQuery = operation(datasource.Prometheus, "instant_query", runPromInstantQuery)
	promRangeQuery   = operation(datasource.Prometheus, "range_query", runPromRangeQuery)
	promLabelNames   = operation(datasource.Prometheus, "get_label_names", runPromLabelNames)
	promLabelValues  = operation(datasource.Prometheus, "get_label_values", runPromLabelValues)
	promSeries       = operation(datasource.Prometheus, "get_series", runPromSeries)
	promMetricNames  = operation(datasource.Prometheus, "get_metric_names", runPromMetricNames)
	promMetadata     = operation(datasource.Prometheus, "get_metadata", runPromMetadata)
)

const noSeries = "Check the window, which is the last hour by default, and the names with get_metric_names() and get_series()."

type promInstantIn struct {
	tool.Instant
	Query string `json:"query" hidden:"true"`
}

func runPromInstantQuery(ctx context.Context, call *tool.Call, in promInstantIn) (queryData, error) {
	result, err := call.Access().Prometheus().Query(ctx, promql.Split(in.Query).FillIntervals(0, 0), in.At())
	if err != nil {
		return queryData{}, err
	}
	if result.Type == prometheus.String {
		text := queryItem{Metric: map[string]string{}, Value: sampleAt(in.At().UnixMilli(), result.Text)}
		return queryData{ResultType: string(result.Type), Result: []queryItem{text}}, nil
	}
	hintIfEmpty(call, len(result.Series), "A selector sees only the 5 minutes before its time. Check the names with get_series().")
	return promData(ctx, call, result)
}

type promRangeIn struct {
	tool.Window
	Query string        `json:"query" hidden:"true"`
	Step  time.Duration `json:"step,omitempty" default:"1m" unit:"s" hidden:"true"`
}

func runPromRangeQuery(ctx context.Context, call *tool.Call, in promRangeIn) (queryData, error) {
	step := stepFor(call, in.Range(), in.Step)
	query := promql.Split(in.Query).FillIntervals(step, in.Range().Length())
	result, err := call.Access().Prometheus().QueryRange(ctx, query, in.Range(), step)
	if err != nil {
		return queryData{}, err
	}
	hintIfEmpty(call, len(result.Series), noSeries)
	return promData(ctx, call, result)
}

func promData(ctx context.Context, call *tool.Call, result prometheus.Result) (queryData, error) {
	call.PassOn(result.Warnings)
	if len(result.Histograms) > 0 {
		call.Warn("The values of a native histogram are its counts of observations. For more, use histogram_quantile or histogram_sum.")
	}
	return seriesData(ctx, result.Series, result.Type == prometheus.Matrix)
}

type promNamesIn struct {
	tool.Window
	Match []string `json:"match,omitempty" hidden:"true"`
}

func (in promNamesIn) selection() prometheus.Selection {
	return prometheus.Selection{Match: in.Match, Window: in.Range(), Limit: mostListed}
}

func itemsOf[Item any](call *tool.Call, list prometheus.List[Item]) []Item {
	call.PassOn(list.Warnings)
	hintIfEmpty(call, len(list.Items), noSeries)
	if list.Truncated {
		call.Truncate("It stopped at %d items; narrow match.", mostListed)
	}
	return list.Items
}

func runPromLabelNames(ctx context.Context, call *tool.Call, in promNamesIn) ([]string, error) {
	list, err := call.Access().Prometheus().Labels(ctx, in.selection())
	return itemsOf(call, list), err
}

func runPromMetricNames(ctx context.Context, call *tool.Call, in promNamesIn) ([]string, error) {
	list, err := call.Access().Prometheus().LabelValues(ctx, promql.NameLabel, in.selection())
	return itemsOf(call, list), err
}

type promLabelValuesIn struct {
	tool.Window
	Label string   `json:"label" hidden:"true"`
	Match []string `json:"match,omitempty" hidden:"true"`
}

func runPromLabelValues(ctx context.Context, call *tool.Call, in promLabelValuesIn) ([]string, error) {
	list, err := call.Access().Prometheus().LabelValues(ctx, in.Label, promNamesIn{in.Window, in.Match}.selection())
	return itemsOf(call, list), err
}

func runPromSeries(ctx context.Context, call *tool.Call, in seriesIn) ([]map[string]string, error) {
	list, err := call.Access().Prometheus().Series(ctx, promNamesIn(in).selection())
	return itemsOf(call, list), err
}

type promMetadataIn struct {
	Metric string `json:"metric,omitempty" hidden:"true"`
}

type metadata struct {
	Type string `json:"type"`
	Unit string `json:"unit"`
	Help string `json:"help"`
}

func runPromMetadata(ctx context.Context, call *tool.Call, in promMetadataIn) (map[string]metadata, error) {
	recent := timespec.Range{Start: call.Now().Add(-insight.RecentPast), End: call.Now()}
	families, err := call.Access().Prometheus().Metadata(ctx, recent)
	found := map[string]metadata{}
	if in.Metric == "" {
		for name, family := range families {
			found[name] = metadata(family)
		}
	}
	// A series may have a suffix that its family's name lacks.
	for _, suffix := range []string{"", "_total", "_bucket", "_sum", "_count"} {
		if family, known := families[strings.TrimSuffix(in.Metric, suffix)]; known && len(found) == 0 {
			found[in.Metric] = metadata(family)
		}
	}
	if len(found) == 0 {
		call.Hint("There is no metadata for that. Series that arrive by remote write often have none.")
	}
	return found, err
}
