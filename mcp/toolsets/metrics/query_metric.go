package metrics

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/spanglass/connectors/prometheus"
	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timeseries"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/mcp/tool/series"
	"example.com/spanglass/tenancy/datasource"
)

var queryMetric = tool.Read(tool.Spec{
	Name:    "query_metric",
	Summary: "Charts a metric without PromQL",
	Needs:   tool.Needs(datasource.Prometheus),
	Description: "Charts one metric without PromQL, by its type: a counter's rate per second, a histogram's quantile, " +
		"a gauge's value. For ratios or anything else, use prometheus_query_range.",
	Example: queryMetricIn{
		Name: "http_requests_total", Where: []tool.Object{tool.Object(`{"attr":"status","gte":500}`)}, GroupBy: []string{"job"},
	},
}, runQueryMetric)

type queryMetricIn struct {
	tool.Window
	Name     string        `json:"name" alias:"metric" jsonschema:"From prometheus_search_metrics"`
	Where    []tool.Object `json:"where,omitempty" jsonschema:"Terms that must all hold. Each has attr, a label, and one of eq, ne, lt, lte, gt, gte, contains"`
	GroupBy  []string      `json:"group_by,omitempty" jsonschema:"Labels to keep. Without them rates and quantiles are of all series, and gauges stay apart"`
	Quantile float64       `json:"quantile,omitempty" default:"0.95" max:"1" jsonschema:"For a histogram or summary"`
	Step     time.Duration `json:"step,omitempty" unit:"s" jsonschema:"Like 1m (default about 60 values)"`
}

type queryMetricOut struct {
	Metric   metric `json:"metric"`
	Function string `json:"function" jsonschema:"rate (per second), a quantile such as p95, value, or avg"`
	series.Range
}

func runQueryMetric(ctx context.Context, call *tool.Call, in queryMetricIn) (queryMetricOut, error) {
	where, err := filter.ParseWhere("where", in.Where)
	if err != nil {
		return queryMetricOut{}, err
	}
	found, err := findMetric(ctx, call, strings.TrimSpace(in.Name), in.Range())
	if err != nil {
		return queryMetricOut{}, err
	}
	schema, err := schemaOf(ctx, call, found.Name, where, in.Range())
	if err != nil {
		return queryMetricOut{}, err
	}
	matchers, err := where.Matchers(schema)
	groups, groupsErr := groupsOf(in.GroupBy, schema)
	if err := cmp.Or(err, groupsErr); err != nil {
		return queryMetricOut{}, err
	}
	asked := evaluationOver(call, in.Range(), in.Step)
	query, function := chart{found, matchers, groups, conventions.Spellings(schema.Labels, conventions.BucketLabels()...), in.Quantile}.write(call)
	query = asked.fillIntervals(query)
	call.Ran(query)
	result, err := asked.answer(ctx, query)
	if err != nil {
		return queryMetricOut{}, err
	}
	return series.FitRange(call, result.Series, asked.window, asked.step, timeseries.Outliers, func(shaped series.Range) queryMetricOut {
		return queryMetricOut{found, function, shaped}
	})
}

// findMetric takes a family for its series, and OpenTelemetry's spelling or Prometheus's for the other.
func findMetric(ctx context.Context, call *tool.Call, name string, window timespec.Range) (metric, error) {
	var known catalogue
	plain := regexp.MustCompile(`[^\w:]`).ReplaceAllString(name, "_")
	err := call.Insight().SideBySide(ctx,
		insight.Part{Required: true, Run: func(ctx context.Context) error {
			names, err := call.Access().Prometheus().LabelValues(ctx, promql.NameLabel, selector{}.around(call, window))
			known.names = names.Items
			return err
		}},
		insight.Part{Name: "the types of metrics", Run: func(ctx context.Context) (err error) {
			known.metadata, err = call.Access().Prometheus().Metadata(ctx, selector{}.around(call, window).Window)
			return err
		}})
	if err != nil {
		return metric{}, err
	}
	for _, stem := range []string{name, plain, plain + "_seconds", plain + "_milliseconds", plain + "_bytes"} {
		for _, suffix := range []string{"", "_bucket", "_total"} {
			if known.has(stem + suffix) {
				return refine(ctx, call, known, known.describe(stem+suffix), window)
			}
		}
	}
	// A backend that keeps OpenTelemetry's dots adds no unit and no _total either.
	bare := regexp.MustCompile(`(_seconds|_milliseconds|_bytes)?(_total)?(_bucket|_count|_sum)?$`).ReplaceAllString(plain, "$3")
	dotted := slices.DeleteFunc(slices.Clone(known.names), func(name string) bool { return !strings.Contains(name, ".") })
	if spelt := conventions.Spellings(dotted, plain, plain+"_bucket", bare, bare+"_bucket"); spelt != nil {
		return refine(ctx, call, known, known.describe(spelt[0]), window)
	}
	return metric{}, fault.New(fault.NotFound, "there is no metric %.120q %s", name, searchedText).
		WithHint("%s", strings.TrimSpace(offer(name, "metrics", known.names)+" prometheus_search_metrics finds names."))
}

// refine looks at a sample where there is no metadata: only that tells a native histogram from a gauge.
func refine(ctx context.Context, call *tool.Call, known catalogue, found metric, window timespec.Range) (metric, error) {
	if found.Type != "unknown" {
		return found, nil
	}
	length := timespec.FormatDuration(max(window.Length(), lookback).Truncate(time.Second))
	result, err := call.Access().Prometheus().Query(ctx, "sum(rate("+selecting(found.Name, nil)+"["+length+"]))", window.End)
	switch {
	case len(result.Histograms) > 0:
		found.Type = "native_histogram"
	case known.has(found.Name+"_sum") && known.has(found.Name+"_count"):
		found.Type, found.TypeFrom = "summary", "name"
	case err == nil:
		call.Warn("The backend does not know the metric's type, so it is read as a gauge.")
	}
	return found, err
}

func schemaOf(ctx context.Context, call *tool.Call, name string, where filter.Cond, window timespec.Range) (filter.MetricSchema, error) {
	selection := selector{}.around(call, window)
	selection.Match = []string{selecting(name, nil)}
	labels, err := call.Access().Prometheus().Labels(ctx, selection)
	schema := filter.MetricSchema{Labels: labels.Items, Values: map[string][]string{}}
	schema.Service = cmp.Or(cmp.Or(conventions.Spellings(schema.Labels, call.Insight().Overrides.MetricServiceLabel)...),
		conventions.Service.Best(conventions.Metrics, schema.Labels))
	for _, leaf := range where.Leaves() {
		label := schema.Label(leaf.Field)
		if err != nil || label == "" {
			break
		}
		if leaf.Not && !slices.Contains(schema.Labels, label) {
			call.Warn("%s leaves nothing out: the metric has no label %s. %s", leaf.Path, quoted(label), offer(label, "labels", schema.Labels))
		}
		if _, listed := schema.Values[label]; leaf.Orders() && !listed {
			var values prometheus.List[string]
			if values, err = call.Access().Prometheus().LabelValues(ctx, label, selection); !values.Truncated {
				schema.Values[label] = values.Items
			}
		}
	}
	return schema, err
}

func groupsOf(names []string, schema filter.MetricSchema) ([]string, error) {
	var groups []string
	for i, name := range names {
		label := schema.Label(filter.Field{Kind: filter.Anywhere, Key: name})
		if field, err := filter.ParseField("", name); err == nil && !slices.Contains(schema.Labels, label) {
			label = schema.Label(field)
		}
		if !slices.Contains(schema.Labels, label) {
			return nil, fault.Invalid("group_by[%d]: the metric has no label %.80q", i, name).
				WithHint("%s", offer(name, "labels", schema.Labels))
		}
		if !promql.IsPlainName(label) {
			label = promql.Quote(label)
		}
		groups = append(groups, label)
	}
	return groups, nil
}

// A chart is what to show of one metric.
type chart struct {
	metric           metric
	matchers, groups []string
	// bounds are the labels of a histogram's buckets.
	bounds   []string
	quantile float64
}

func (c chart) write(call *tool.Call) (query, function string) {
	share := strconv.FormatFloat(c.quantile, 'f', -1, 64)
	percentile := "p" + strconv.FormatFloat(c.quantile*100, 'g', 6, 64)
	selected := selecting(c.metric.Name, c.matchers)
	rate := func(more ...string) string {
		return fmt.Sprintf("sum by (%s) (rate(%s[$__rate_interval]))", strings.Join(slices.Concat(more, c.groups), ", "), selected)
	}
	_, part := splitFamily(c.metric.Name)
	switch kind := c.metric.Type; {
	case kind == "native_histogram":
		return "histogram_quantile(" + share + ", " + rate() + ")", percentile
	case kind == "histogram" && part == "_bucket":
		return "histogram_quantile(" + share + ", " + rate(c.bounds...) + ")", percentile
	case kind == "counter", part != "" && (kind == "histogram" || kind == "summary"):
		return rate(), "rate"
	case kind == "summary":
		call.Warn("A summary's quantiles cannot be merged, so each value is the highest among its series.")
		selected = selecting(c.metric.Name, append(c.matchers, promql.Matcher("quantile", "=", share)))
		return fmt.Sprintf("max by (%s) (%s)", strings.Join(c.groups, ", "), selected), percentile
	case len(c.groups) > 0:
		return fmt.Sprintf("avg by (%s) (%s)", strings.Join(c.groups, ", "), selected), "avg"
	}
	return selected, "value"
}

// selecting puts the name in a matcher if it could be taken for a keyword, or would need Prometheus 3.
func selecting(name string, matchers []string) string {
	if promql.IsPlainName(name) && strings.Contains(name, "_") && !strings.HasPrefix(name, "group_") {
		return strings.TrimSuffix(name+"{"+strings.Join(matchers, ",")+"}", "{}")
	}
	return "{" + strings.Join(append([]string{promql.Matcher(promql.NameLabel, "=", name)}, matchers...), ",") + "}"
}
