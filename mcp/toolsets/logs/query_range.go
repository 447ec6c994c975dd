package logs

import (
	"context"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/connectors/loki"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/mcp/tool/series"
	"example.com/spanglass/tenancy/datasource"
)

var queryRange = tool.Read(tool.Spec{
	Name:    "loki_query_range",
	Summary: "Runs LogQL",
	Listed:  true,
	Needs:   tool.Needs(datasource.Loki),
	Description: "Runs LogQL: lines merged by time, or series for a metric query. " +
		"To count, use sum(count_over_time(...)). Scans 7d at most.",
	Example: queryRangeIn{Query: `{service_name="payments"} |~ "(?i)error"`},
	Guide:   "Read logs with loki_query_range, with as narrow a selector and window as you can.",
}, runQueryRange)

type queryRangeIn struct {
	tool.Window
	tool.Page
	indexChoice
	Query     string        `json:"query" alias:"logql" jsonschema:"LogQL"`
	Limit     int           `json:"limit,omitempty" default:"100" max:"5000" jsonschema:"Most lines"`
	Direction string        `json:"direction,omitempty" default:"backward" enum:"backward,forward,desc,asc" jsonschema:"backward: newest first"`
	Step      time.Duration `json:"step,omitempty" unit:"s" jsonschema:"For series, like 1m (default derived)"`
}

// queryRangeOut has lines or series. It cannot embed series.Range, which has common labels too.
type queryRangeOut struct {
	Lines
	Order       string        `json:"order,omitempty" jsonschema:"How the series are sorted"`
	FirstTime   time.Time     `json:"first_time,omitzero" jsonschema:"The time of values[0]"`
	StepSeconds float64       `json:"step_seconds,omitzero" jsonschema:"The time from one value to the next"`
	Series      []series.Line `json:"series,omitzero"`
}

func runQueryRange(ctx context.Context, call *tool.Call, in queryRangeIn) (queryRangeOut, error) {
	if err := in.check(); err != nil {
		return queryRangeOut{}, err
	}
	outline, err := logql.Inspect(logql.Split(in.Query).FillIntervals(0, 0)) // the step is chosen later
	if err != nil {
		return queryRangeOut{}, err
	}
	call.Ran(in.Query)
	run := queryLines
	if outline.Metric {
		run = querySeries
	}
	out, err := run(ctx, call, in, outline.Scans)
	return out, withSyntaxHint(err, outline)
}

// withSyntaxHint adds to Loki's parse error, which names only a token, what is usually wrong.
func withSyntaxHint(err error, outline logql.Outline) error {
	if !fault.Is(err, fault.InvalidArgument) || !strings.Contains(err.Error(), "parse error") {
		return err
	}
	if len(outline.Scans) == 0 {
		return fault.From(err).WithHint(`LogQL needs a stream selector, as in {service_name="payments"} |= "timeout".`)
	}
	for _, scan := range outline.Scans {
		matchers := scan.Matchers
		for _, stage := range scan.Stages {
			matchers = slices.Concat(matchers, stage.Matchers)
		}
		for _, matcher := range matchers {
			if strings.Contains(matcher.Name, ".") {
				return fault.From(err).WithHint("Loki spells %s as %s.", quote(matcher.Name), quote(logql.FieldName(matcher.Name)))
			}
			if strings.HasPrefix(matcher.Value, "'") {
				return fault.From(err).WithHint("LogQL strings take double quotes or backticks.")
			}
		}
	}
	return err
}

// Lines that cannot fit the result are not worth fetching.
const shortestLine = len(`{"time":"2026-02-09T15:04:05Z","line":""},`)

func queryLines(ctx context.Context, call *tool.Call, in queryRangeIn, scans []logql.Scan) (queryRangeOut, error) {
	query := loki.LogQuery{
		Query: in.Query, Window: in.Range(), Limit: min(in.Limit, call.Budget()/shortestLine),
		Forward: in.Direction == "forward" || in.Direction == "asc",
	}
	if err := call.Resume(&query.After); err != nil {
		return queryRangeOut{}, err
	}
	page, err := call.Access().Loki().Logs(ctx, query)
	if err != nil {
		return queryRangeOut{}, err
	}
	call.PassOn(page.Warnings)
	if len(page.Entries) == 0 && in.Cursor == "" {
		explain(ctx, call, scans, query.Window)
	}
	return fitLines(call, page, func(lines Lines) queryRangeOut { return queryRangeOut{Lines: lines} })
}
