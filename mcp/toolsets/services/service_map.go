package services

import (
	"cmp"
	"context"
	"math"
	"slices"

	"example.com/spanglass/insight/requests"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var serviceMap = tool.Read(tool.Spec{
	Name:        "service_map",
	Summary:     "Who calls whom",
	Aliases:     []string{"get_service_dependency_graph"},
	Listed:      true,
	Needs:       tool.Needs(datasource.Prometheus, datasource.Tempo),
	Description: "Shows who calls whom, databases and queues too, with calls, errors and latency. Failing edges come first.",
	Example:     serviceMapIn{ServiceName: "checkout"},
}, runServiceMap)

type serviceMapIn struct {
	tool.Window
	inEnv
	ServiceName string `json:"service_name,omitempty" alias:"service" jsonschema:"Only the edges of this node"`
}

type serviceMapOut struct {
	requests.Source
	Edges []edge `json:"edges"`
}

type edge struct {
	From   string   `json:"from"`
	To     string   `json:"to"`
	Kind   string   `json:"kind,omitempty" jsonschema:"database, messaging or external; absent between services"`
	Calls  int      `json:"calls"`
	Errors *int     `json:"errors,omitempty"`
	P50MS  *float64 `json:"p50_ms,omitempty"`
	P95MS  *float64 `json:"p95_ms,omitempty"`
	Metric string   `json:"metric,omitempty" jsonschema:"Set if this edge comes from a mesh, and others do not"`
}

func runServiceMap(ctx context.Context, call *tool.Call, in serviceMapIn) (serviceMapOut, error) {
	graph, err := requests.Edges(ctx, call.Insight(), requests.EdgeQuery{Service: in.ServiceName, Env: in.Env, Window: in.Range()})
	if err != nil {
		return serviceMapOut{}, err
	}
	edges := make([]edge, len(graph.Edges))
	for i, one := range graph.Edges {
		edges[i] = edge{
			From: one.From, To: one.To, Calls: int(math.Round(one.Requests)), Errors: wholeCount(one.Errors),
			P50MS: quantileMS(call, one.Latency, 0.5), P95MS: quantileMS(call, one.Latency, 0.95), Metric: one.Metric,
		}
		if one.Class != requests.Service {
			edges[i].Kind = one.Class
		}
	}
	slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(max(orBelowAll(b.Errors), 0), max(orBelowAll(a.Errors), 0)) })
	call.Matched(len(edges))
	return tool.Fit(call, len(edges), func(n int, sheet *tool.Sheet) serviceMapOut {
		if n < len(edges) {
			sheet.Truncate("These are the %d edges of %d with the most errors, then calls. Set service_name for the rest.", n, len(edges))
		}
		return serviceMapOut{Source: graph.Source, Edges: edges[:n]}
	})
}
