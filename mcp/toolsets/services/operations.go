package services

import (
	"cmp"
	"context"
	"slices"

	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/insight/requests"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var operationsSummary = tool.Read(tool.Spec{
	Name:    "get_service_operations_summary",
	Summary: "A service's endpoints and calls",
	Needs:   tool.Needs(datasource.Prometheus, datasource.Tempo),
	Description: "Lists one service's endpoints, database calls, messaging and outgoing calls, each with its rate, " +
		"errors and latency, the busiest first. For the statements themselves, use get_database_queries.",
	Example: operationsIn{ServiceName: "checkout"},
}, runOperations)

type operationsIn struct {
	tool.Window
	inEnv
	ServiceName string `json:"service_name" alias:"service" jsonschema:"The service"`
}

type operationsOut struct {
	requests.Source
	Endpoints []operation      `json:"endpoints"`
	Database  []operation      `json:"database"`
	Messaging []operation      `json:"messaging" jsonschema:"What it consumes and produces"`
	Outgoing  []operation      `json:"outgoing"`
	CallsFrom *requests.Source `json:"calls_from,omitempty" jsonschema:"Set if the calls that it makes have another source"`
}

func runOperations(ctx context.Context, call *tool.Call, in operationsIn) (operationsOut, error) {
	reader := call.Insight()
	query := requests.Query{Services: []string{in.ServiceName}, Env: in.Env, Window: in.Range()}
	var served, made requests.Table
	err := reader.SideBySide(ctx,
		readInto(&served, reader, query, requests.ByOperation),
		readInto(&made, reader, query, requests.Outgoing))
	if err != nil {
		return operationsOut{}, err
	}
	if len(served.Rows) > 0 && served.Name != conventions.SpanMetrics && made.Name == "" {
		call.Warn("The calls that this service makes are unknown: they need traces or span metrics.")
	}
	rows := slices.Concat(namedOperations(call, served), namedOperations(call, made))
	slices.SortStableFunc(rows, func(a, b requests.Row) int { return cmp.Compare(b.Requests, a.Requests) })
	all := make([]operation, len(rows))
	for i, row := range rows {
		all[i] = operationOf(call, row, in.Window)
	}
	call.Matched(len(all))
	return tool.Fit(call, len(all), func(n int, sheet *tool.Sheet) operationsOut {
		out := operationsOut{Source: served.Source, CallsFrom: otherSource(made.Source, served.Source)}
		lists := map[string]*[]operation{
			requests.Endpoint: &out.Endpoints, requests.Database: &out.Database,
			requests.Messaging: &out.Messaging, requests.External: &out.Outgoing,
		}
		for i, one := range all[:n] {
			*lists[rows[i].Class] = append(*lists[rows[i].Class], one)
		}
		if n < len(all) {
			sheet.Truncate("These are the busiest %d of %d operations. get_service_performance_details has the slowest.", n, len(all))
		}
		return out
	})
}
