package infra

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/mcp/tool"
)

var getNodes = tool.Read(tool.Spec{
	Name:    "get_nodes",
	Summary: "Hypervisor nodes and their load",
	Listed:  true,
	Needs:   needsPlatform,
	Description: "Lists hypervisor nodes, down ones first, then the busiest: state, and CPU and memory allocated to " +
		"guests against measured use. For a node's history and heaviest guests use get_node_status; " +
		"for all that is wrong, get_cluster_status.",
	Example: getNodesIn{},
	Guide:   "For trouble below the services, get_nodes shows hypervisors that are down or saturated.",
}, runGetNodes)

type getNodesIn struct {
	paging
	anyPlatform
}

type getNodesOut struct {
	Total int    `json:"total"`
	Nodes []node `json:"nodes"`
}

type node struct {
	ID         *int   `json:"id,omitempty"`
	Name       string `json:"name"`
	Platform   string `json:"platform"`
	State      string `json:"state"`
	Problem    string `json:"problem,omitempty" jsonschema:"down, nearly_full (its root disk) or zombies"`
	Message    string `json:"message,omitempty"`
	Cluster    string `json:"cluster,omitempty"`
	Hypervisor string `json:"hypervisor,omitempty"`
	GuestCount int    `json:"guest_count"`
	capacity
	CPUUsedPercent    *float64  `json:"cpu_used_percent,omitempty"`
	MemoryUsedPercent *float64  `json:"memory_used_percent,omitempty"`
	LastMeasured      time.Time `json:"last_measured,omitzero" jsonschema:"Given in place of use that is not current"`
	RootFree          *float64  `json:"root_disk_free_percent,omitempty"`
	Zombies           []int     `json:"zombies,omitempty" jsonschema:"Ids of guests that run here, but should not"`
	Wild              []string  `json:"wild,omitempty" jsonschema:"Names of guests that the platform did not start"`
}

type capacity struct {
	Cores             *float64 `json:"cores,omitempty"`
	CPUAllocatable    *float64 `json:"cpu_allocatable_cores,omitempty" jsonschema:"After reservations and overcommitment"`
	CPUAllocated      *float64 `json:"cpu_allocated_cores,omitempty" jsonschema:"Promised to guests, used or not"`
	CPUUsed           *float64 `json:"cpu_used_cores,omitempty" jsonschema:"Measured"`
	Memory            *float64 `json:"memory_mb,omitempty" jsonschema:"Every _mb figure is in MiB"`
	MemoryAllocatable *float64 `json:"memory_allocatable_mb,omitempty"`
	MemoryAllocated   *float64 `json:"memory_allocated_mb,omitempty"`
	MemoryUsed        *float64 `json:"memory_used_mb,omitempty"`
}

func runGetNodes(ctx context.Context, call *tool.Call, in getNodesIn) (getNodesOut, error) {
	answers, err := gather(ctx, call, in.Platform, func(ctx context.Context, s *survey) ([]node, error) {
		if err := s.read(ctx, &s.nodes, &s.nodeSamples); err != nil {
			return nil, err
		}
		return s.listNodes(), nil
	})
	if err != nil {
		return getNodesOut{}, err
	}
	nodes := busiestFirst(joined(answers))
	return tool.Paged(call, nodes, in.Offset, in.Limit, func(page []node) getNodesOut {
		return getNodesOut{Total: len(nodes), Nodes: page}
	})
}

// listNodes describes every node, and warns of what the list cannot show.
func (s *survey) listNodes() []node {
	nodes := make([]node, len(s.nodes.value))
	var unmeasured []string
	for i, found := range s.nodes.value {
		nodes[i] = s.describeNode(found, s.nodeSamples.value[found.ID])
		nodes[i].Message = brief.Clip(nodes[i].Message, listedMessageBytes)
		if !found.Down && nodes[i].CPUUsed == nil && s.nodeSamples.known {
			unmeasured = append(unmeasured, found.Name)
		}
	}
	s.warnIfEmpty(len(nodes), "nodes")
	s.warnOfDownNodes()
	if len(unmeasured) > 0 {
		s.warn("Nodes with no recent measurement, whose use is unknown (%d): %s.", len(unmeasured),
			quoteSome(unmeasured))
	}
	return busiestFirst(nodes)
}

func busiestFirst(nodes []node) []node {
	slices.SortFunc(nodes, func(a, b node) int {
		return cmp.Or(downFirst(a, b), problemsFirst(a.Problem, b.Problem), largestFirst(a.load(), b.load()), byID(a.ID, b.ID, a.Name, b.Name))
	})
	return nodes
}

func downFirst(a, b node) int {
	switch {
	case (a.Problem == problemDown) == (b.Problem == problemDown):
		return 0
	case a.Problem == problemDown:
		return -1
	}
	return 1
}

// load is the share in use of whichever runs out first.
func (n node) load() *float64 {
	if largestFirst(n.CPUUsedPercent, n.MemoryUsedPercent) < 0 {
		return n.CPUUsedPercent
	}
	return n.MemoryUsedPercent
}

func (s *survey) describeNode(found inventory.Node, latest inventory.Sample) node {
	described := node{
		ID: s.shownID(found.ID), Name: found.Name, Platform: s.Name, State: found.State, Message: found.Error,
		Cluster: found.Cluster, Hypervisor: found.Hypervisor, GuestCount: len(found.GuestIDs),
		RootFree: describeSpace(found.RootDisk).FreePercent, Zombies: found.Zombies, Wild: found.Wild,
	}
	var used inventory.Resources
	if found.Down {
		described.Problem, described.LastMeasured = problemDown, latest.Time
	} else {
		used, described.LastMeasured = s.current(latest)
	}
	switch {
	case found.Down:
	case found.Silent:
		described.Problem, described.Message = problemLost, found.Error
	case isNearlyFull(described.RootFree):
		described.Problem, described.Message = problemNearlyFull, rootDiskMessage(found.RootDisk)
	case len(found.Zombies) > 0:
		described.Problem = problemZombies
		described.Message = fmt.Sprintf("It runs guests that the platform has elsewhere, or as ended: %v", found.Zombies)
	}
	described.capacity = capacity{
		Cores: found.Physical.Cores, CPUAllocatable: found.Allocatable.Cores,
		CPUAllocated: found.Allocated.Cores, CPUUsed: rounded(used.Cores, coreDecimals),
		Memory: rounded(found.Physical.MemoryMB, whole), MemoryAllocatable: rounded(found.Allocatable.MemoryMB, whole),
		MemoryAllocated: rounded(found.Allocated.MemoryMB, whole), MemoryUsed: rounded(used.MemoryMB, whole),
	}
	described.CPUUsedPercent = percent(used.Cores, found.Physical.Cores)
	described.MemoryUsedPercent = percent(used.MemoryMB, found.Physical.MemoryMB)
	return described
}
