package infra

import (
	"context"

	"example.com/spanglass/mcp/tool"
)

var getContainers = tool.Read(tool.Spec{
	Name:    "get_containers",
	Summary: "LXC containers",
	Needs:   needsPlatform,
	Description: "Lists the platform's system containers (LXC; not Docker or Kubernetes) with state, node, size, " +
		"current use and addresses. get_vm gives the detail of one.",
	Example: guestsIn{SortBy: "memory"},
}, runGetContainers)

type getContainersOut struct {
	guestCounts
	Containers []guest `json:"containers"`
}

func runGetContainers(ctx context.Context, call *tool.Call, in guestsIn) (getContainersOut, error) {
	containers, counts, err := listGuests(ctx, call, in, guestKind{container: true, plural: "containers", others: "get_vms"})
	if err != nil {
		return getContainersOut{}, err
	}
	return tool.Paged(call, containers, in.Offset, in.Limit, func(page []guest) getContainersOut {
		return getContainersOut{counts, page}
	})
}
