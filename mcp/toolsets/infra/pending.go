package infra

import (
	"context"
	"slices"

	"example.com/spanglass/internal/inventory"
)

// pending is what a guest that has no node asks for, and what of that is short.
type pending struct {
	NodeRequirements    string     `json:"node_requirements,omitempty"`
	StorageRequirements string     `json:"storage_requirements,omitempty"`
	OpenNodes           *int       `json:"open_nodes,omitempty" jsonschema:"Visible ones that are up and enabled"`
	NodesWithRoom       *int       `json:"nodes_with_room,omitempty" jsonschema:"Open ones with the CPU and memory, whatever the requirements"`
	Short               []shortage `json:"short,omitempty"`
}

type shortage struct {
	Resource string  `json:"resource"`
	Needed   float64 `json:"needed"`
	Free     float64 `json:"free" jsonschema:"Under the quota, or else on the open node with most"`
	Node     string  `json:"node,omitempty"`
	Quota    *quota  `json:"quota,omitempty"`
}

func (s *survey) explainPending(ctx context.Context, guest inventory.GuestDetail) *pending {
	explained := &pending{NodeRequirements: guest.Requirements.Node, StorageRequirements: guest.Requirements.Storage}
	cores, memory := or(guest.AllocatedCores, 0), or(guest.Size.MemoryMB, 0)
	if len(s.nodes.value) > 0 {
		explained.compareWithNodes(s.nodes.value, cores, memory)
	}
	needed := map[string]float64{
		inventory.QuotaGuests: 1, inventory.QuotaRunningGuests: 1, inventory.QuotaCores: cores, inventory.QuotaRunningCores: cores,
		inventory.QuotaMemory: memory, inventory.QuotaRunningMemory: memory,
	}
	s.try(ctx, &s.quotas)
	for _, limit := range s.quotas.value {
		isOwn := (limit.OfGroup && limit.Holder == guest.Group) || (!limit.OfGroup && limit.Holder == guest.Owner)
		// A quota on the whole zone has counted the guest since it was made, so only a cluster's can hold it back.
		if free := max(limit.Limit-limit.Used, 0); isOwn && len(limit.ClusterIDs) > 0 && needed[limit.Resource] > free {
			explained.Short = append(explained.Short,
				shortage{Resource: limit.Resource, Needed: needed[limit.Resource], Free: free, Quota: new(s.describeQuota(limit))})
		}
	}
	return explained
}

func (p *pending) compareWithNodes(nodes []inventory.Node, cores, memory float64) {
	open := slices.DeleteFunc(slices.Clone(nodes), func(node inventory.Node) bool {
		return node.Down || node.Disabled || node.Allocatable.Cores == nil
	})
	freeCores := func(node inventory.Node) float64 {
		return round(max(or(node.Allocatable.Cores, 0)-or(node.Allocated.Cores, 0), 0), coreDecimals)
	}
	freeMemory := func(node inventory.Node) float64 {
		return max(or(node.Allocatable.MemoryMB, 0)-or(node.Allocated.MemoryMB, 0), 0)
	}
	withRoom := indexes(open, func(node inventory.Node) bool { return freeCores(node) >= cores && freeMemory(node) >= memory })
	p.OpenNodes, p.NodesWithRoom = new(len(open)), new(len(withRoom))
	if len(open) == 0 {
		return
	}
	check := func(resource string, needed float64, free func(inventory.Node) float64) {
		best := slices.MaxFunc(open, func(a, b inventory.Node) int { return smallestFirst(new(free(a)), new(free(b))) })
		if free(best) < needed {
			p.Short = append(p.Short, shortage{Resource: resource, Needed: needed, Free: free(best), Node: best.Name})
		}
	}
	check(inventory.QuotaCores, cores, freeCores)
	check(inventory.QuotaMemory, memory, freeMemory)
}
