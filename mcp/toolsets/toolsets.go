// Package toolsets gathers every toolset into the server's catalogue.
package toolsets

import (
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/mcp/toolsets/alerts"
	"example.com/spanglass/mcp/toolsets/code"
	"example.com/spanglass/mcp/toolsets/core"
	"example.com/spanglass/mcp/toolsets/dashboards"
	"example.com/spanglass/mcp/toolsets/databases"
	"example.com/spanglass/mcp/toolsets/droprules"
	"example.com/spanglass/mcp/toolsets/grafana"
	"example.com/spanglass/mcp/toolsets/infra"
	"example.com/spanglass/mcp/toolsets/investigate"
	"example.com/spanglass/mcp/toolsets/logs"
	"example.com/spanglass/mcp/toolsets/metrics"
	"example.com/spanglass/mcp/toolsets/profiles"
	"example.com/spanglass/mcp/toolsets/services"
	"example.com/spanglass/mcp/toolsets/traces"
	"example.com/spanglass/mcp/toolsets/workloads"
)

// All returns the toolsets, in the order in which they are listed.
func All() []tool.Set {
	return []tool.Set{
		core.Set(),
		metrics.Set(),
		logs.Set(),
		traces.Set(),
		services.Set(),
		databases.Set(),
		workloads.Set(),
		investigate.Set(),
		alerts.Set(),
		infra.Set(),
		dashboards.Set(),
		droprules.Set(),
		grafana.Set(),
		profiles.Set(),
		code.Set(),
	}
}
