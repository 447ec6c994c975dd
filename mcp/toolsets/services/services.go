package services

import "example.com/spanglass/mcp/tool"

// Set returns the toolset.
func Set() tool.Set {
	return tool.Set{Name: "services", Tools: []*tool.Tool{
		listServices, serviceEnvironments, getExceptions,
		summary, serviceMap, profile, performance, operationsSummary, deviations, sloStatus,
	}}
}
