// Package investigate holds the tools that read several signals to find a cause.
package investigate

import "example.com/spanglass/mcp/tool"

// Set returns the toolset.
func Set() tool.Set {
	return tool.Set{Name: "investigate", Tools: []*tool.Tool{
		investigate, getIncidentTimeline, correlate, queryRecords, getChangeEvents, listInvestigations, getInvestigation,
	}}
}
