package services

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/requests"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var performance = tool.Read(tool.Spec{
	Name:    "get_service_performance_details",
	Summary: "A service's latency, errors and Apdex",
	Needs:   tool.Needs(datasource.Prometheus, datasource.Tempo),
	Description: "Gives one service's throughput, error rate, latency percentiles, Apdex and availability, and its " +
		"slowest and most failing operations. To compare with an earlier time, use get_apm_service_deviations.",
	Example: performanceIn{ServiceName: "payments"},
}, runPerformance)

type performanceIn struct {
	tool.Window
	inEnv
	ServiceName    string        `json:"service_name" alias:"service" jsonschema:"The service"`
	ApdexThreshold time.Duration `json:"apdex_threshold,omitempty" default:"500ms" jsonschema:"The longest request that satisfies"`
}

type performanceOut struct {
	requests.Source
	*serviceDetails
	SlowestOperations []operation      `json:"slowest_operations" jsonschema:"By p95"`
	FailingOperations []operation      `json:"failing_operations" jsonschema:"By errors"`
	OperationsFrom    *requests.Source `json:"operations_from,omitempty" jsonschema:"Set if the operations have another source"`
}

type serviceDetails struct {
	health
	P90MS *float64 `json:"p90_ms,omitempty"`
	P99MS *float64 `json:"p99_ms,omitempty"`
	Apdex *float64 `json:"apdex,omitempty" jsonschema:"From 0 to 1, by duration alone"`
	// Availability keeps all its digits: three would turn 99.96% into 100%.
	Availability *float64 `json:"availability,omitempty" jsonschema:"The share of requests that did not fail"`
	statusCounts
	caveats
}

const topOperations = 5

func runPerformance(ctx context.Context, call *tool.Call, in performanceIn) (performanceOut, error) {
	reader := call.Insight()
	query := requests.Query{Services: []string{in.ServiceName}, Env: in.Env, Window: in.Range()}
	var whole, operations requests.Table
	err := reader.SideBySide(ctx,
		readInto(&whole, reader, query, requests.ByService),
		readInto(&operations, reader, query, requests.ByOperation))
	if err != nil || len(whole.Rows) == 0 {
		return performanceOut{Source: whole.Source}, err
	}
	out := performanceOut{
		Source: whole.Source, serviceDetails: detailsOf(call, whole.Rows[0], in),
		OperationsFrom: otherSource(operations.Source, whole.Source),
	}
	for _, row := range namedOperations(call, operations) {
		one := operationOf(call, row, in.Window)
		if one.P95MS != nil {
			out.SlowestOperations = append(out.SlowestOperations, one)
		}
		if orBelowAll(one.ErrorCount) > 0 {
			out.FailingOperations = append(out.FailingOperations, one)
		}
	}
	out.SlowestOperations = highest(out.SlowestOperations, func(one operation) float64 { return *one.P95MS })
	out.FailingOperations = highest(out.FailingOperations, func(one operation) float64 { return float64(*one.ErrorCount) })
	return out, nil
}

// readInto is the part that reads a query at one detail. The totals of a service are required; the rest is not.
func readInto(table *requests.Table, reader *insight.Reader, query requests.Query, detail requests.Detail) insight.Part {
	query.Detail = detail
	names := map[requests.Detail]string{requests.ByOperation: "the operations", requests.Outgoing: "the outgoing calls"}
	return insight.Part{Name: names[detail], Required: detail == requests.ByService, Run: func(ctx context.Context) (err error) {
		*table, err = requests.Read(ctx, reader, query)
		return err
	}}
}

// namedOperations leaves out the row of a source that does not name operations, and says so.
func namedOperations(call *tool.Call, table requests.Table) []requests.Row {
	if len(table.Rows) > 0 && !slices.ContainsFunc(table.Rows, func(row requests.Row) bool { return row.Operation != "" }) {
		call.Warn("Operations are unknown: %s has no label for the route or span name.", table.Conventions["requests"])
		return nil
	}
	return slices.DeleteFunc(table.Rows, func(row requests.Row) bool { return row.Requests == 0 && row.Before.Requests == 0 })
}

func detailsOf(call *tool.Call, row requests.Row, in performanceIn) *serviceDetails {
	details := &serviceDetails{
		health: healthOf(call, row.Figures, in.Window), statusCounts: statusCountsOf(row.Figures), caveats: caveatsOf(row),
		P90MS: quantileMS(call, row.Latency, 0.9), P99MS: quantileMS(call, row.Latency, 0.99),
	}
	if apdex := row.Latency.Apdex(in.ApdexThreshold.Seconds()); !math.IsNaN(apdex) {
		details.Apdex = new(rounded(apdex))
	}
	if rate, known := row.ErrorRate(); known {
		details.Availability = new(1 - rate)
	}
	return details
}

func highest(operations []operation, by func(operation) float64) []operation {
	slices.SortStableFunc(operations, func(a, b operation) int { return cmp.Compare(by(b), by(a)) })
	return operations[:min(len(operations), topOperations)]
}
