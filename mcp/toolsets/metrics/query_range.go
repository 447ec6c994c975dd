package metrics

import (
	"context"
	"time"

	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timeseries"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/mcp/tool/series"
	"example.com/spanglass/tenancy/datasource"
)

var queryRange = tool.Read(tool.Spec{
	Name:    "prometheus_query_range",
	Summary: "PromQL over a time range",
	Aliases: []string{"prometheus_range_query"},
	Listed:  true,
	Needs:   tool.Needs(datasource.Prometheus),
	Description: "Evaluates PromQL over a window, to see when and how something changed. Each series has min, max, avg, " +
		"last, and values: one every step_seconds from first_time, null in a gap. Aggregate to keep series few.",
	Example: queryRangeIn{
		Query:  "histogram_quantile(0.95, sum by (job, le) (rate(http_request_duration_seconds_bucket[5m])))",
		Window: tool.Window{Start: "-30m"},
	},
}, runQueryRange)

type queryRangeIn struct {
	tool.Window
	Query string        `json:"query" alias:"expr,promql" jsonschema:"PromQL expression"`
	Step  time.Duration `json:"step,omitempty" unit:"s" alias:"step_seconds" jsonschema:"Like 1m (default about 60 values)"`
}

// evaluationOver lays steps over a window. The step that the caller wanted may be zero.
func evaluationOver(call *tool.Call, window timespec.Range, wanted time.Duration) evaluation {
	asked := evaluation{call: call, window: window, step: series.Step(call, window, wanted)}
	if asked.step != wanted {
		// Steps count from the start, which could leave out most of a step at the end, where the news is.
		asked.window.Start = asked.window.Start.Add(asked.window.Length() % asked.step)
	}
	return asked
}

func runQueryRange(ctx context.Context, call *tool.Call, in queryRangeIn) (series.Range, error) {
	asked := evaluationOver(call, in.Range(), in.Step)
	result, err := asked.answer(ctx, in.Query)
	if err != nil {
		return series.Range{}, err
	}
	if len(result.Histograms) > 0 {
		call.Warn("The values of a native histogram are its counts of observations. " +
			"For a quantile write histogram_quantile(0.95, sum(rate(NAME[5m]))), with no _bucket and no le.")
	}
	if len(result.Series) > 0 && skipsData(asked.fillIntervals(in.Query), asked.step) {
		call.Warn("Values are %s apart, but each looks back less far, so a spike between two is missed. "+
			"To see all, use $__interval as the range, or max_over_time((...)[$__interval:1m]).",
			timespec.FormatDuration(asked.step))
	}
	order := timeseries.OrderOf(promql.Split(in.Query).FirstFunction())
	return series.FitRange(call, result.Series, asked.window, asked.step, order,
		func(shaped series.Range) series.Range { return shaped })
}
