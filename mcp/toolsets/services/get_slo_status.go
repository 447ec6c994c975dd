package services

import (
	"cmp"
	"context"
	"math"
	"strings"
	"time"

	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/insight/requests"
	"example.com/spanglass/insight/slo"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var sloStatus = tool.Read(tool.Spec{
	Name:        "get_slo_status",
	Summary:     "Error budget and burn rates",
	Listed:      true,
	Needs:       tool.Needs(datasource.Prometheus, datasource.Tempo),
	Description: "Gives a service's availability, error budget left and burn rates against a target.",
	Example:     sloIn{ServiceName: "payments"},
	Lookback:    30 * 24 * time.Hour,
}, runSLOStatus)

type sloIn struct {
	tool.Window
	inEnv
	ServiceName string  `json:"service_name" alias:"service" jsonschema:"The service"`
	Target      float64 `json:"target,omitempty" default:"99.9" jsonschema:"Percent of requests that must be good"`
	ThresholdMS float64 `json:"latency_threshold_ms,omitempty" jsonschema:"A slower request is bad too"`
}

type sloOut struct {
	requests.Source
	Metric       string   `json:"metric,omitempty" jsonschema:"Set if other metrics or traces add to the source"`
	Target       float64  `json:"target" jsonschema:"Percent"`
	Availability *float64 `json:"availability,omitempty" jsonschema:"The share of good requests, from 0 to 1; absent without requests"`
	BudgetLeft   *float64 `json:"budget_left,omitempty" jsonschema:"1 is untouched, below 0 is overspent"`
	sloCounts
	LatencyBoundMS *float64   `json:"latency_bound_ms,omitempty" jsonschema:"The threshold, or the histogram's bound that stood in for it"`
	DataStart      time.Time  `json:"data_start,omitzero" jsonschema:"Set if the data begins after the window does"`
	DataEnd        time.Time  `json:"data_end,omitzero" jsonschema:"Set if it stops before the window's end"`
	BurnRates      []burnRate `json:"burn_rates" jsonschema:"Over the last 5m, 1h, 6h and 3d up to the window's end"`
}

type sloCounts struct {
	RequestCount *int     `json:"request_count,omitempty"`
	ErrorCount   *int     `json:"error_count,omitempty"`
	SlowCount    *int     `json:"slow_count,omitempty" jsonschema:"Succeeded, but too late"`
	Coverage     *float64 `json:"coverage,omitempty" jsonschema:"The share of the window that had data, from 0 to 1; absent if unknown"`
}

type burnRate struct {
	Window string   `json:"window"`
	Rate   *float64 `json:"burn_rate,omitempty" jsonschema:"1 spends exactly the budget; absent without requests"`
	sloCounts
}

// nearlyWhole is the coverage from which what is missing is not worth a warning.
const nearlyWhole = 0.99

func (in sloIn) objective() (slo.Objective, error) {
	const longestMS = 24 * 60 * 60 * 1000
	switch {
	case strings.TrimSpace(in.ServiceName) == "":
		return slo.Objective{}, fault.Invalid("service_name is blank").WithHint("list_services names the services.")
	case in.Target <= 1 || in.Target >= 100:
		return slo.Objective{}, fault.Invalid("target is %v, and must be a percentage above 1 and below 100", in.Target).
			WithHint("For three nines pass 99.9. A target of 100 leaves no budget.")
	case in.ThresholdMS != 0 && (in.ThresholdMS < 0.001 || in.ThresholdMS > longestMS):
		return slo.Objective{}, fault.Invalid("latency_threshold_ms is %v, and must be from 0.001 to %d", in.ThresholdMS, longestMS)
	}
	return slo.Objective{
		Service: in.ServiceName, Env: in.Env, Target: in.Target / 100,
		Threshold: time.Duration(math.Round(in.ThresholdMS * float64(time.Millisecond))),
	}, nil
}

func runSLOStatus(ctx context.Context, call *tool.Call, in sloIn) (sloOut, error) {
	objective, err := in.objective()
	if err != nil {
		return sloOut{}, err
	}
	status, err := slo.Read(ctx, call.Insight(), objective, in.Range())
	if err != nil {
		return sloOut{}, err
	}
	whole := status.Whole
	out := sloOut{Source: whole.Source, Metric: whole.Row.Source, Target: in.Target, sloCounts: sloCountsOf(whole, objective)}
	for _, recent := range status.Recent {
		row := burnRate{Window: timespec.FormatDuration(recent.Window.Length()), sloCounts: sloCountsOf(recent, objective)}
		if recent.Judged {
			row.Rate = new(objective.Burn(recent))
		}
		out.BurnRates = append(out.BurnRates, row)
	}
	if !whole.Judged {
		call.Hint("Without requests in the window there is no availability, and no budget.")
		return out, nil
	}
	// Rounding keeps a budget that is exactly spent from showing as -1e-13.
	const grain = 1e9
	out.Availability, out.BudgetLeft = new(1-whole.BadShare()), new(1-math.Round(objective.Burn(whole)*grain)/grain)
	if objective.Threshold > 0 {
		out.LatencyBoundMS = new(1000 * cmp.Or(whole.Bound, objective.Threshold.Seconds()))
		warnOfBound(call, whole.Bound, objective.Threshold.Seconds())
	}
	if strings.HasPrefix(whole.Name, "trace") || whole.Name == conventions.SpanMetrics {
		call.Warn("These counts come from spans. If sampling keeps failed or slow traces more often before they are counted, " +
			"the true availability is higher.")
	}
	out.describeData(call, whole)
	return out, nil
}

func sloCountsOf(reading slo.Reading, objective slo.Objective) (counts sloCounts) {
	if reading.Covered > 0 {
		counts.Coverage = new(reading.Covered.Seconds() / reading.Window.Length().Seconds())
	}
	if reading.Covered > 0 || reading.Requests > 0 {
		counts.RequestCount, counts.ErrorCount = new(int(math.Round(reading.Requests))), wholeCount(reading.Errors)
	}
	if reading.Judged && objective.Threshold > 0 {
		counts.SlowCount = new(int(math.Round(reading.Slow)))
	}
	return counts
}

func warnOfBound(call *tool.Call, bound, threshold float64) {
	switch {
	case bound > threshold:
		call.Warn("The threshold lies in the histogram's first bucket, so requests count as slow above its bound of %.6g ms. "+
			"The true availability may be lower.", 1000*bound)
	case bound > 0 && bound < threshold:
		call.Warn("The threshold lies inside a bucket of the histogram, so requests count as slow above its bound of %.6g ms. "+
			"The true availability may be higher.", 1000*bound)
	}
}

func (out *sloOut) describeData(call *tool.Call, whole slo.Reading) {
	if out.Coverage == nil {
		call.Warn("How much of the window has data is unknown. The figures are those of the requests that were found.")
		return
	}
	if whole.Data.Start.After(whole.Window.Start) {
		out.DataStart = whole.Data.Start
	}
	if whole.Data.End.Before(whole.Window.End) {
		out.DataEnd = whole.Data.End
	}
	if *out.Coverage < nearlyWhole {
		call.Warn("Only %.3g%% of the window has data, between %s and %s. Availability and budget are those of that part.",
			100**out.Coverage, whole.Data.Start.Format(time.RFC3339), whole.Data.End.Format(time.RFC3339))
	}
}
