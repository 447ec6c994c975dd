package services

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/requests"
	"example.com/spanglass/internal/analysis/traffic"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var deviations = tool.Read(tool.Spec{
	Name:    "get_apm_service_deviations",
	Summary: "Services that differ from a baseline",
	Needs:   tool.Needs(datasource.Prometheus, datasource.Tempo),
	Description: "Compares each service's errors, latency and throughput with a baseline, and reports only what " +
		"changed beyond normal variation, with the operations behind it. A caller of a failing service regresses too.",
	Example: deviationsIn{Window: tool.Window{Start: "-15m"}},
}, runDeviations)

type deviationsIn struct {
	tool.Window
	tool.Baseline
	inEnv
	ServiceName   string `json:"service_name,omitempty" alias:"service" jsonschema:"One service (default all)"`
	MaxServices   int    `json:"max_services,omitempty" default:"10" min:"1" max:"50" jsonschema:"Changed services to show"`
	MaxOperations int    `json:"max_operations,omitempty" default:"10" min:"1" max:"50" jsonschema:"Changed operations to show for each"`
}

type deviationsOut struct {
	Verdict string `json:"verdict" jsonschema:"regression, improvement, traffic_shift, stable or insufficient_data"`
	requests.Source
	BaselineStart   time.Time        `json:"baseline_start"`
	BaselineEnd     time.Time        `json:"baseline_end"`
	Regressions     []deviation      `json:"regressions"`
	Improvements    []deviation      `json:"improvements"`
	TrafficShifts   []deviation      `json:"traffic_shifts,omitempty"`
	StableCount     int              `json:"stable_count"`
	TooLittleData   []string         `json:"too_little_data,omitempty" jsonschema:"Services that could not be judged"`
	Stale           []string         `json:"stale,omitempty" jsonschema:"Services whose series stopped"`
	ErrorsUnchecked []string         `json:"errors_unchecked,omitempty" jsonschema:"Services for which no source says how requests ended"`
	OperationsFrom  *requests.Source `json:"operations_from,omitempty" jsonschema:"Set if the operations have another source"`
}

type deviation struct {
	Service string `json:"service"`
	changed
	Operations []changedOperation `json:"operations,omitempty"`
}

type changedOperation struct {
	Name string `json:"name"`
	changed
}

type changed struct {
	RequestCount int      `json:"request_count"`
	Changes      []change `json:"changes"`

	// direction is the gravest of the changes, and share the most requests that one in that direction touched.
	direction traffic.Direction
	share     float64
}

type change struct {
	Figure    string  `json:"figure" jsonschema:"error_rate, p50_ms, p95_ms, p99_ms or throughput_rpm"`
	Baseline  float64 `json:"baseline"`
	Current   float64 `json:"current"`
	Direction string  `json:"direction" jsonschema:"regression, improvement or shift"`
}

// comparison is one run of the tool.
type comparison struct {
	call  *tool.Call
	query requests.Query
	// comparesRates is false if the baseline is empty, as it is from before the telemetry began.
	comparesRates bool
}

func runDeviations(ctx context.Context, call *tool.Call, in deviationsIn) (deviationsOut, error) {
	c := comparison{call: call, query: requests.Query{Env: in.Env, Window: in.Range(), Baseline: in.BaselineRange()}}
	if c.query.Baseline.Start.Before(c.query.Window.End) && c.query.Window.Start.Before(c.query.Baseline.End) {
		return deviationsOut{}, fault.Invalid("the baseline overlaps the window, which would hide a change")
	}
	if in.ServiceName != "" {
		c.query.Services = []string{in.ServiceName}
	}
	reader := call.Insight()
	table, err := requests.Read(ctx, reader, c.query)
	if err != nil {
		return deviationsOut{}, err
	}
	c.checkWindows(table.Rows)
	out := deviationsOut{Source: table.Source, BaselineStart: c.query.Baseline.Start, BaselineEnd: c.query.Baseline.End}
	found := c.judge(table.Rows, &out)
	call.Matched(len(found))
	total := len(found)
	found = found[:min(total, in.MaxServices)]
	if len(found) > 0 {
		out.OperationsFrom = otherSource(c.addOperations(ctx, reader, found, in.MaxOperations), table.Source)
	}
	return tool.Fit(call, len(found), func(n int, sheet *tool.Sheet) deviationsOut {
		shown := out
		lists := map[traffic.Direction]*[]deviation{
			traffic.Regression: &shown.Regressions, traffic.Improvement: &shown.Improvements, traffic.Shift: &shown.TrafficShifts,
		}
		for _, one := range found[:n] {
			*lists[one.direction] = append(*lists[one.direction], one)
		}
		if n < total {
			sheet.Truncate("These are the first %d of %d changed services. Raise max_services, or set service_name.", n, total)
		}
		return shown
	})
}

func (c *comparison) checkWindows(rows []requests.Row) {
	c.comparesRates = slices.ContainsFunc(rows, func(row requests.Row) bool { return row.Before.Requests > 0 })
	switch {
	case len(rows) == 0:
	case !c.comparesRates:
		c.call.Hint("The baseline has no requests. Shorten the window, or set baseline_start and baseline_end.")
	case !slices.ContainsFunc(rows, func(row requests.Row) bool { return row.Requests > 0 }):
		c.call.Warn("The window has no requests at all: either they stopped, or their telemetry did.")
	}
}

// judge returns the services that changed, the gravest first, and fills in the verdict and the other services.
func (c *comparison) judge(rows []requests.Row, out *deviationsOut) []deviation {
	var found []deviation
	for _, row := range rows {
		one, enough := c.compare(row)
		isUnchecked := min(row.Requests, row.Before.Requests) >= traffic.LeastRequests && row.LacksErrors()
		if isUnchecked {
			out.ErrorsUnchecked = append(out.ErrorsUnchecked, row.Service)
		}
		switch {
		case len(one.Changes) > 0:
			found = append(found, deviation{Service: row.Service, changed: one})
		case !row.StaleSince.IsZero() && row.Before.Requests >= traffic.LeastRequests:
			out.Stale = append(out.Stale, row.Service)
		case isUnchecked:
		case enough:
			out.StableCount++
		default:
			out.TooLittleData = append(out.TooLittleData, row.Service)
		}
	}
	const mostNames = 20
	if quiet := len(out.TooLittleData); quiet > 0 && c.comparesRates {
		c.call.Hint("Services not judged: %d. That takes %d requests in each window, with their status or duration.",
			quiet, traffic.LeastRequests)
	}
	out.TooLittleData = out.TooLittleData[:min(len(out.TooLittleData), mostNames)]
	out.ErrorsUnchecked = out.ErrorsUnchecked[:min(len(out.ErrorsUnchecked), mostNames)]
	slices.SortStableFunc(found, func(a, b deviation) int { return gravestFirst(a.changed, b.changed) })
	switch {
	case len(found) > 0 && found[0].direction == traffic.Shift:
		out.Verdict = "traffic_shift"
	case len(found) > 0:
		out.Verdict = string(found[0].direction)
	case out.StableCount > 0 && len(out.Stale)+len(out.ErrorsUnchecked) == 0:
		out.Verdict = "stable"
	default:
		out.Verdict = "insufficient_data"
	}
	return found
}

func (c *comparison) compare(row requests.Row) (found changed, enough bool) {
	period := func(figures traffic.Figures, window timespec.Range) traffic.Period {
		if row.Gaps || !c.comparesRates {
			return traffic.Period{Figures: figures}
		}
		return traffic.Period{Figures: figures, Length: requests.Elapsed(window, c.call.Now()).Length()}
	}
	changes, enough := traffic.Compare(period(row.Before, c.query.Baseline), period(row.Figures, c.query.Window))
	found.RequestCount = int(row.Requests + 0.5)
	for _, one := range changes {
		found.Changes = append(found.Changes, change{one.Figure, rounded(one.Before), rounded(one.After), string(one.Direction)})
		if gravestFirst(changed{direction: one.Direction, share: one.Share}, found) < 0 {
			found.direction, found.share = one.Direction, one.Share
		}
	}
	return found, enough
}

func gravestFirst(a, b changed) int {
	order := []traffic.Direction{traffic.Regression, traffic.Improvement, traffic.Shift, ""}
	return cmp.Or(cmp.Compare(slices.Index(order, a.direction), slices.Index(order, b.direction)), cmp.Compare(b.share, a.share))
}

// addOperations reads the operations of all changed services at once, and returns their source.
func (c *comparison) addOperations(ctx context.Context, reader *insight.Reader, found []deviation, most int) requests.Source {
	query := c.query
	query.Detail, query.Services = requests.ByOperation, nil
	for _, one := range found {
		query.Services = append(query.Services, one.Service)
	}
	table, err := requests.Read(ctx, reader, query)
	if err != nil {
		c.call.Missed(insight.Gap{What: "the operations", Err: err})
	}
	for _, row := range namedOperations(c.call, table) {
		one, _ := c.compare(row)
		if i := slices.Index(query.Services, row.Service); i >= 0 && len(one.Changes) > 0 {
			found[i].Operations = append(found[i].Operations, changedOperation{brief.Clip(row.Operation, longestName), one})
		}
	}
	for i, one := range found {
		slices.SortStableFunc(one.Operations, func(a, b changedOperation) int { return gravestFirst(a.changed, b.changed) })
		if len(one.Operations) > most {
			found[i].Operations = one.Operations[:most]
			c.call.Truncate("More operations changed. Raise max_operations.")
		}
	}
	return table.Source
}
