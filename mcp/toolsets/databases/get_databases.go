package databases

import (
	"cmp"
	"context"
	"slices"

	"example.com/spanglass/insight/sample"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var getDatabases = tool.Read(tool.Spec{
	Name:    "get_databases",
	Summary: "Databases that services call",
	Needs:   tool.Needs(datasource.Tempo),
	Description: "Lists the databases that services call, busiest first, with rate, p95, errors and callers, from spans. " +
		"The window is at most 7 days. For one database's statements call get_database_queries.",
	Example: databasesIn{Env: "production"},
}, runGetDatabases)

type databasesIn struct {
	tool.Window
	Service string `json:"service_name,omitempty" jsonschema:"Only the calls of this service"`
	Env     string `json:"env,omitempty" jsonschema:"Name or regex (default all)"`
}

type databasesOut struct {
	Source    string           `json:"source"`
	Counts    sample.Precision `json:"counts" jsonschema:"exact, estimated or at_least"`
	Databases []databaseRow    `json:"databases"`
}

type databaseRow struct {
	database
	loadFigures
}

func runGetDatabases(ctx context.Context, call *tool.Call, in databasesIn) (databasesOut, error) {
	reader, calls := call.Insight(), callsIn{Window: in.Window, Service: in.Service, Env: in.Env}
	query, err := calls.query(ctx, call)
	if err != nil {
		return databasesOut{}, err
	}
	call.Ran(query.String())
	read, err := sample.ReadSpans(ctx, reader, query)
	if err != nil {
		return databasesOut{}, err
	}
	counts, precision := sample.CountSpans(ctx, reader, read, identityFields()...)
	naming, err := reader.TraceConventions(ctx, in.Range())
	if err != nil {
		return databasesOut{}, err
	}
	failed := read.Where(naming.Failed(), func(span sample.Span) bool { return span.Failed })
	failures, ofFailures := sample.CountSpans(ctx, reader, failed, identityFields()...)

	byDatabase := loads[database]{}
	for _, count := range counts {
		byDatabase.of(databaseOf(count.Attributes)).count(count.Attributes.Get("service.name"), count.Count)
	}
	for _, count := range failures {
		byDatabase.of(databaseOf(count.Attributes)).errors += count.Count
	}
	for _, span := range read.Spans {
		load := byDatabase.of(databaseOf(span.Attributes))
		load.spans = append(load.spans, span)
	}

	out := databasesOut{Source: source, Counts: precision.With(ofFailures)}
	for database, load := range byDatabase {
		out.Databases = append(out.Databases, databaseRow{database, load.figures(query.Window)})
	}
	slices.SortFunc(out.Databases, func(a, b databaseRow) int {
		return cmp.Or(b.Calls-a.Calls, cmp.Compare(a.System, b.System), cmp.Compare(a.Host, b.Host))
	})
	if read.Precision != sample.Exact {
		call.Warn("Latencies come from a sample of %d spans, spread over the window. Counts are %s.",
			len(read.Spans), out.Counts.Meaning())
	}
	if len(out.Databases) == 0 {
		calls.explainEmpty(ctx, call)
	}
	return out, nil
}
