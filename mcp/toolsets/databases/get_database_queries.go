package databases

import (
	"cmp"
	"context"
	"slices"

	"example.com/spanglass/insight/sample"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var queries = tool.Read(tool.Spec{
	Name:    "get_database_queries",
	Summary: "Statements ranked by total time",
	Needs:   tool.Needs(datasource.Tempo),
	Description: "Groups database calls by statement, with literals removed, and ranks them by total time. " +
		"A busy window is sampled: for rare slow executions prefer get_database_slow_queries.",
	Example: queriesIn{callsIn: callsIn{System: "postgresql", Service: "payments"}},
}, runQueries)

type queriesIn struct {
	callsIn
	Limit int `json:"limit,omitempty" default:"20" max:"100" jsonschema:"Statements"`
}

type queriesOut struct {
	Source  string           `json:"source"`
	Counts  sample.Precision `json:"counts" jsonschema:"exact, estimated or at_least"`
	Queries []queryRow       `json:"queries"`
}

type shape struct {
	Statement string `json:"statement" jsonschema:"With ? for literals; the span's name if it has no statement"`
	database
}

type queryRow struct {
	shape
	loadFigures
	TotalMS float64 `json:"total_ms"`
	AvgMS   float64 `json:"avg_ms"`
	MaxMS   float64 `json:"max_ms" jsonschema:"Of the calls that were read"`
	TraceID string  `json:"trace_id" jsonschema:"Of that slowest call"`
}

func runQueries(ctx context.Context, call *tool.Call, in queriesIn) (queriesOut, error) {
	query, err := in.query(ctx, call, append(textAttribute.Fields(), "name")...)
	if err != nil {
		return queriesOut{}, err
	}
	call.Ran(query.String())
	read, err := sample.ReadSpans(ctx, call.Insight(), query)
	if err != nil {
		return queriesOut{}, err
	}
	byShape := loads[shape]{}
	for _, span := range read.Spans {
		load := byShape.of(shape{statementOf(span), databaseOf(span.Attributes)})
		load.count(span.Service, span.Weight)
		load.spans = append(load.spans, span)
		if span.Failed {
			load.errors += span.Weight
		}
	}
	rows := make([]queryRow, 0, len(byShape))
	for shape, load := range byShape {
		slowest := slices.MinFunc(load.spans, slowestFirst)
		// Cut only now: statements that start with the same long list of columns still differ.
		shape.Statement = brief.Clip(shape.Statement, maxStatementBytes)
		row := queryRow{
			shape: shape, loadFigures: load.figures(query.Window), MaxMS: milliseconds(slowest.Duration()), TraceID: slowest.TraceID,
		}
		for _, span := range load.spans {
			row.TotalMS += span.Weight * milliseconds(span.Duration())
		}
		row.AvgMS = row.TotalMS / load.calls
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b queryRow) int {
		return cmp.Or(cmp.Compare(b.TotalMS, a.TotalMS), cmp.Compare(a.Statement, b.Statement), cmp.Compare(a.TraceID, b.TraceID))
	})

	if read.Precision != sample.Exact {
		call.Warn("This is a sample of %d spans, spread over the window. Counts are %s. Rare statements and errors may be missing.",
			len(read.Spans), read.Precision.Meaning())
	}
	call.Matched(len(rows))
	if len(rows) == 0 {
		in.explainEmpty(ctx, call)
	}
	if len(rows) > in.Limit {
		call.Truncate("These are the %d costliest of %d statements. Raise limit, or narrow by service_name or host.",
			in.Limit, len(rows))
	}
	return queriesOut{Source: source, Counts: read.Precision, Queries: rows[:min(len(rows), in.Limit)]}, nil
}
