package services

import (
	"cmp"
	"context"
	"slices"

	"example.com/spanglass/insight/requests"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var summary = tool.Read(tool.Spec{
	Name:        "get_service_summary",
	Summary:     "Ranks services by errors or latency",
	Listed:      true,
	Needs:       tool.Needs(datasource.Prometheus, datasource.Tempo),
	Description: "Ranks services by requests, errors or latency, from whichever metrics or traces exist.",
	Guide:       "get_service_summary shows which services fail or are slow.",
	Example:     summaryIn{SortBy: "error_rate"},
}, runSummary)

type summaryIn struct {
	tool.Window
	inEnv
	SortBy string `json:"sort_by,omitempty" default:"request_count" enum:"request_count,throughput_rpm,http_4xx_count,http_5xx_count,grpc_error_count,error_rate,p95_ms" jsonschema:"Highest first"`
	Limit  int    `json:"limit,omitempty" default:"10" min:"1" max:"100" jsonschema:"Services"`
	// Other tools take it, so callers pass it here too.
	ServiceName string `json:"service_name,omitempty" hidden:"true"`
}

type summaryOut struct {
	requests.Source
	Services []serviceSummary `json:"services"`
}

type serviceSummary struct {
	Name string `json:"name"`
	health
	statusCounts
	caveats
}

func runSummary(ctx context.Context, call *tool.Call, in summaryIn) (summaryOut, error) {
	query := requests.Query{Env: in.Env, Window: in.Range()}
	if in.ServiceName != "" {
		query.Services = []string{in.ServiceName}
	}
	table, err := requests.Read(ctx, call.Insight(), query)
	if err != nil {
		return summaryOut{}, err
	}
	all := make([]serviceSummary, len(table.Rows))
	for i, row := range table.Rows {
		all[i] = serviceSummary{row.Service, healthOf(call, row.Figures, in.Window), statusCountsOf(row.Figures), caveatsOf(row)}
	}
	slices.SortStableFunc(all, func(a, b serviceSummary) int {
		return cmp.Or(cmp.Compare(b.figure(in.SortBy), a.figure(in.SortBy)), cmp.Compare(b.RequestCount, a.RequestCount))
	})
	if len(all) > 0 && all[0].figure(in.SortBy) < 0 {
		call.Warn("This source gives no %s, so services are sorted by request_count.", in.SortBy)
	}
	call.Matched(len(all))
	return tool.Fit(call, min(len(all), in.Limit), func(n int, sheet *tool.Sheet) summaryOut {
		if n < len(all) {
			sheet.Truncate("These are the first %d of %d services. Raise limit, or change sort_by.", n, len(all))
		}
		return summaryOut{Source: table.Source, Services: all[:n]}
	})
}

func (s serviceSummary) figure(name string) float64 {
	switch name {
	case "http_4xx_count":
		return orBelowAll(s.HTTP4xxCount)
	case "http_5xx_count":
		return orBelowAll(s.HTTP5xxCount)
	case "grpc_error_count":
		return orBelowAll(s.GRPCErrorCount)
	case "error_rate":
		return orBelowAll(s.ErrorRate)
	case "p95_ms":
		return orBelowAll(s.P95MS)
	}
	return float64(s.RequestCount)
}
