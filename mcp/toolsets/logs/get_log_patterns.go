package logs

import (
	"cmp"
	"context"
	"math"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/insight/sample"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var logPatterns = tool.Read(tool.Spec{
	Name:        "get_log_patterns",
	Summary:     "Log templates, new ones first",
	Listed:      true,
	Needs:       tool.Needs(datasource.Loki),
	Description: "Groups logs into templates with counts, new and surging ones first. Prefer it to reading many lines.",
	Example:     patternsIn{Service: "payments"},
}, runLogPatterns)

type patternsIn struct {
	tool.Window
	tool.Baseline
	indexChoice
	Service string `json:"service_name,omitempty" jsonschema:"This or query"`
	Query   string `json:"query,omitempty" jsonschema:"LogQL for lines"`
	Env     string `json:"env,omitempty" jsonschema:"Name or regex"`
	Limit   int    `json:"limit,omitempty" default:"20" max:"200" jsonschema:"Patterns"`
}

type patternsOut struct {
	Source   string           `json:"source"`
	Lines    linesRead        `json:"lines"`
	Baseline *patternBaseline `json:"baseline,omitempty" jsonschema:"Absent if it could not be read"`
	Patterns []patternRow     `json:"patterns" jsonschema:"New and surging ones first, by severity; then by count"`
}

type linesRead struct {
	Total      int              `json:"total"`
	Counts     sample.Precision `json:"counts" jsonschema:"exact, estimated or at_least"`
	SampleSize *int             `json:"sample_size,omitempty" jsonschema:"Lines that were read, if not all"`
}

type patternBaseline struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	linesRead
}

func summaryOf(s sample.Lines) linesRead {
	read := linesRead{Total: int(math.Round(s.Total())), Counts: s.Precision}
	if s.Precision != sample.Exact {
		read.SampleSize = new(len(s.Lines))
	}
	return read
}

type patternRow struct {
	Template      string   `json:"template" jsonschema:"With <_> for values; of a structured line, its message and error"`
	Level         string   `json:"level,omitempty"`
	Services      []string `json:"services,omitempty" jsonschema:"Those that wrote it in the window, most lines first"`
	MoreServices  *int     `json:"more_services,omitempty" jsonschema:"How many others wrote it"`
	Count         int      `json:"count"`
	Bytes         int      `json:"bytes" jsonschema:"Of the lines, without labels and metadata"`
	BaselineCount *int     `json:"baseline_count,omitempty" jsonschema:"Absent if unknown"`
	Change        string   `json:"change,omitempty" jsonschema:"new or surging"`
	Example       string   `json:"example" jsonschema:"The newest line that was read"`
	TraceID       string   `json:"trace_id,omitempty" jsonschema:"Of the example"`
}

func (in patternsIn) logQuery(ctx context.Context, call *tool.Call) (string, error) {
	switch {
	case (in.Service == "") == (in.Query == ""):
		return "", fault.Invalid("give either service_name or query").WithHint("list_services names the services.")
	case in.Service != "":
		streams, err := call.Insight().LogStreams(ctx, in.Service, in.Env, in.Range())
		return streams.Query, err
	case in.Env != "":
		return "", fault.Invalid("env goes only with service_name").WithHint("Put the environment in the query's selector.")
	}
	outline, err := logql.Inspect(in.Query)
	if err == nil && outline.Metric {
		err = fault.Invalid("query gives series, and patterns need lines").WithHint("Pass only its selector and pipeline.")
	}
	return in.Query, err
}

func runLogPatterns(ctx context.Context, call *tool.Call, in patternsIn) (patternsOut, error) {
	out := patternsOut{Source: string(insight.Logs), Lines: linesRead{Counts: sample.Exact}}
	if err := in.check(); err != nil {
		return out, err
	}
	query, err := in.logQuery(ctx, call)
	if err != nil || query == "" {
		return out, err
	}
	call.Ran(query)
	window, baseline := call.Insight().Elapsed(in.Range()), call.Insight().Elapsed(in.BaselineRange())
	var now, before sample.Lines
	err = call.Insight().SideBySide(ctx,
		insight.Part{Required: true, Run: func(ctx context.Context) (err error) {
			now, err = sample.ReadLines(ctx, call.Insight(), query, window)
			return err
		}},
		insight.Part{Name: "the baseline", Run: func(ctx context.Context) (err error) {
			before, err = sample.ReadLines(ctx, call.Insight(), query, baseline)
			return err
		}})
	if err != nil {
		return out, err
	}
	out.Lines = summaryOf(now)
	if before.Precision != "" {
		out.Baseline = &patternBaseline{Start: baseline.Start, End: baseline.End, linesRead: summaryOf(before)}
	}
	switch {
	case len(now.Lines) == 0:
		if outline, err := logql.Inspect(query); err == nil {
			explain(ctx, call, outline.Scans, window)
		}
	case before.Precision == sample.Exact && len(before.Lines) == 0:
		call.Warn("The baseline has no lines, so no pattern is marked as new or surging.")
	}
	if now.Precision != sample.Exact || (before.Precision != sample.Exact && out.Baseline != nil) {
		call.Warn("Patterns come from a sample of %d lines of the window and %d of the baseline. Counts are %s. Rare patterns may be missing.",
			len(now.Lines), len(before.Lines), now.Precision.With(cmp.Or(before.Precision, sample.Exact)).Meaning())
	}

	naming := conventions.Streams{ServiceLabels: conventions.Service.Or(call.Insight().Overrides.LogServiceLabel, conventions.Logs)}
	rows, err := minePatterns(ctx, naming, now, before, window.Length().Seconds()/baseline.Length().Seconds())
	if err != nil {
		return out, err
	}
	call.Matched(len(rows))
	return tool.Fit(call, min(len(rows), in.Limit), func(n int, sheet *tool.Sheet) patternsOut {
		out.Patterns = rows[:n]
		if n < len(rows) {
			sheet.Truncate("These are %d of %d patterns. Raise limit, or filter the lines in a query.", n, len(rows))
		}
		return out
	})
}
