package metrics

import (
	"context"
	"time"

	"example.com/spanglass/connectors/prometheus"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timeseries"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/mcp/tool/series"
	"example.com/spanglass/tenancy/datasource"
)

var query = tool.Read(tool.Spec{
	Name:    "prometheus_query",
	Summary: "PromQL at one instant",
	Aliases: []string{"prometheus_instant_query"},
	Listed:  true,
	Needs:   tool.Needs(datasource.Prometheus),
	Description: "Evaluates PromQL at one instant: current values, rankings, or totals by increase(), which are estimates. " +
		"For change over time use prometheus_query_range.",
	Example: queryIn{Query: `sum by (job) (rate(http_requests_total{status=~"5.."}[5m]))`},
}, runQuery)

type queryIn struct {
	tool.Instant
	Query string `json:"query" alias:"expr,promql" jsonschema:"PromQL expression"`
}

type queryOut struct {
	series.Head
	Series []instantSeries `json:"series"`
	Text   *string         `json:"text,omitzero" jsonschema:"The value of a string expression"`
}

type instantSeries struct {
	Labels    map[string]string `json:"labels"`
	Value     brief.Number      `json:"value"`
	Histogram *histogram        `json:"histogram,omitzero" jsonschema:"A native histogram; value is its count"`
	Samples   []sample          `json:"samples,omitempty" jsonschema:"The samples of a range vector; value is the last"`
}

type histogram struct {
	Count brief.Number `json:"count"`
	Sum   brief.Number `json:"sum"`
	P50   brief.Number `json:"p50"`
	P95   brief.Number `json:"p95"`
	P99   brief.Number `json:"p99"`
}

type sample struct {
	Time  time.Time    `json:"time"`
	Value brief.Number `json:"value"`
}

// bytesPerSample is twice what a sample takes, so that one series fills half a result at most.
const bytesPerSample = 110

func runQuery(ctx context.Context, call *tool.Call, in queryIn) (queryOut, error) {
	asked := evaluation{call: call, window: timespec.Range{Start: in.At(), End: in.At()}}
	result, err := asked.answer(ctx, in.Query)
	if err != nil {
		return queryOut{}, err
	}
	if result.Type == prometheus.String {
		return queryOut{Text: &result.Text}, nil
	}
	if len(result.Histograms) > 0 {
		call.Warn("The value of a native histogram is its count of observations, and its quantiles are estimates.")
	}
	mostSamples := call.Budget() / bytesPerSample
	for _, found := range result.Series {
		if len(found.Points) > mostSamples {
			call.Truncate("Only the newest %d samples of a series are shown. For all of the range use prometheus_query_range.",
				mostSamples)
			break
		}
	}
	order := timeseries.OrderOf(promql.Split(in.Query).FirstFunction())
	return series.Fit(call, result.Series, order, func(head series.Head, kept []series.Kept) queryOut {
		out := queryOut{Head: head, Series: make([]instantSeries, len(kept))}
		for i, one := range kept {
			out.Series[i] = instantSeries{Labels: one.Labels, Value: one.Last}
			if native, is := result.Histograms[one.Index]; is {
				out.Series[i].Histogram = summaryOf(native)
			}
			if result.Type == prometheus.Matrix {
				out.Series[i].Samples = newest(result.Series[one.Index].Points, mostSamples)
			}
		}
		return out
	})
}

func summaryOf(native prometheus.Histogram) *histogram {
	quantile := func(share float64) brief.Number { return brief.Number(native.Quantile(share)) }
	return &histogram{
		Count: brief.Number(native.Count), Sum: brief.Number(native.Sum),
		P50: quantile(0.5), P95: quantile(0.95), P99: quantile(0.99),
	}
}

func newest(points []timeseries.Point, most int) []sample {
	points = points[max(len(points)-most, 0):]
	samples := make([]sample, len(points))
	for i, point := range points {
		samples[i] = sample{Time: time.UnixMilli(point.UnixMilli), Value: brief.Number(point.Value)}
	}
	return samples
}
