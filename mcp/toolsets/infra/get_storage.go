package infra

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/mcp/tool"
)

const (
	nearlyFullPercentFree = 10
	mostNodesAStorage     = 5
)

var getStorage = tool.Read(tool.Spec{
	Name:    "get_storage",
	Summary: "Datastores, fullest first",
	Needs:   needsPlatform,
	Description: "Lists the platform's datastores with capacity and use, fullest first. One that is local to each node " +
		"has its figures by node. Several may share one file system, so do not add them up.",
	Example: byNameIn{},
}, runGetStorage)

type byNameIn struct {
	Name string `json:"name,omitempty" jsonschema:"Part of the name"`
	paging
	anyPlatform
}

type getStorageOut struct {
	Total   int       `json:"total"`
	Storage []storage `json:"storage"`
}

type storage struct {
	ID       *int   `json:"id,omitempty"`
	Name     string `json:"name"`
	Platform string `json:"platform"`
	State    string `json:"state"`
	Problem  string `json:"problem,omitempty" jsonschema:"inactive, or nearly_full: under 10% is free"`
	Message  string `json:"message,omitempty"`
	Type     string `json:"type"`
	Driver   string `json:"driver,omitempty"`
	Local    bool   `json:"local" jsonschema:"Each node has its own"`
	space
	Nodes []nodeSpace `json:"nodes,omitempty" jsonschema:"Fullest first"`
}

type space struct {
	Total       *float64 `json:"total_mb,omitempty" jsonschema:"Every _mb figure is in MiB"`
	Used        *float64 `json:"used_mb,omitempty"`
	Free        *float64 `json:"free_mb,omitempty"`
	FreePercent *float64 `json:"free_percent,omitempty"`
}

type nodeSpace struct {
	Node string `json:"node"`
	space
}

func runGetStorage(ctx context.Context, call *tool.Call, in byNameIn) (getStorageOut, error) {
	answers, err := gather(ctx, call, in.Platform, func(ctx context.Context, s *survey) ([]storage, error) {
		if err := s.read(ctx, &s.storage, &s.nodes); err != nil {
			return nil, err
		}
		s.warnIfEmpty(len(s.storage.value), "datastores")
		return s.listStorage(), nil
	})
	if err != nil {
		return getStorageOut{}, err
	}
	all := withName(call, fullestFirst(joined(answers)), in.Name, func(item storage) string { return item.Name })
	for _, one := range answers {
		if slices.ContainsFunc(all, func(item storage) bool { return item.Local && item.Platform == one.Name }) {
			one.warnOfDownNodes()
		}
	}
	var unmeasured []string
	for i, item := range all {
		if item.leastFree() == nil {
			unmeasured = append(unmeasured, item.Name)
		}
		if len(item.Nodes) > mostNodesAStorage {
			all[i].Nodes = item.Nodes[:mostNodesAStorage]
			call.Truncate("Local storage shows its %d fullest nodes; get_node_status has any other.", mostNodesAStorage)
		}
	}
	if len(unmeasured) > 0 {
		call.Warn("Storage with no measurement in sight, whose size is unknown: %s.", quoteSome(unmeasured))
	}
	return tool.Paged(call, all, in.Offset, in.Limit, func(page []storage) getStorageOut {
		return getStorageOut{Total: len(all), Storage: page}
	})
}

// listStorage describes all storage, the local kind by its fullest nodes.
func (s *survey) listStorage() []storage {
	var all []storage
	local := indexLocalSpace(s.nodes.value)
	for _, found := range s.storage.value {
		var byNode []nodeSpace
		if found.Local {
			byNode = local.fullest(found, mostNodesAStorage+1) // one more tells that the list was cut
		}
		all = append(all, s.describeStorage(found, found.Space, byNode))
	}
	return fullestFirst(all)
}

// storageOf describes the storage that a node can use, the local kind by that node's own figures.
func (s *survey) storageOf(node inventory.Node) []storage {
	var usable []storage
	for _, found := range s.storage.value {
		if reaches(node, found) {
			measured := spaceOn(node, found)
			if slices.Contains(found.InactiveOn, node.Name) {
				found.State, found.InactiveOn, measured = problemInactive, []string{node.Name}, nil
			} else {
				found.InactiveOn = nil
			}
			if node.Down && found.Local {
				found.State = "unknown"
			}
			usable = append(usable, s.describeStorage(found, measured, nil))
		}
	}
	return fullestFirst(usable)
}

func reaches(node inventory.Node, found inventory.Storage) bool {
	return slices.Contains(found.ClusterIDs, node.ClusterID) || slices.Contains(found.NodeIDs, node.ID)
}

func spaceOn(node inventory.Node, found inventory.Storage) *inventory.Space {
	switch measured, isListed := node.LocalSpace[found.ID]; {
	case !found.Local:
		return found.Space
	case node.Down:
		return nil // what the node last said may be of any age
	case isListed:
		return &measured
	}
	return node.DefaultSpace
}

func (s *survey) describeStorage(found inventory.Storage, measured *inventory.Space, byNode []nodeSpace) storage {
	described := storage{
		ID: s.shownID(found.ID), Name: found.Name, Platform: s.Name, State: found.State, Type: found.Type, Driver: found.Driver,
		Local: found.Local, space: describeSpace(measured), Nodes: byNode,
	}
	switch {
	case len(found.InactiveOn) > 0:
		described.Problem = problemInactive
		described.Message = fmt.Sprintf("Not active on %d of the nodes that are up: %s", len(found.InactiveOn), quoteSome(found.InactiveOn))
		if isNearlyFull(described.leastFree()) {
			described.Message += fmt.Sprintf("; elsewhere it has as little as %g%% free", *described.leastFree())
		}
	case isNearlyFull(described.leastFree()):
		described.Problem = problemNearlyFull
	}
	return described
}

func isNearlyFull(freePercent *float64) bool {
	return freePercent != nil && *freePercent < nearlyFullPercentFree
}

func rootDiskMessage(disk *inventory.Space) string {
	return fmt.Sprintf("Its root disk has %g%% free", or(describeSpace(disk).FreePercent, 0))
}

func describeSpace(measured *inventory.Space) space {
	if measured == nil {
		return space{}
	}
	return space{
		Total: &measured.TotalMB, Used: &measured.UsedMB, Free: &measured.FreeMB,
		FreePercent: percent(&measured.FreeMB, &measured.TotalMB),
	}
}

func (s storage) leastFree() *float64 {
	if len(s.Nodes) > 0 {
		return s.Nodes[0].FreePercent
	}
	return s.FreePercent
}

func fullestFirst(all []storage) []storage {
	slices.SortFunc(all, func(a, b storage) int {
		return cmp.Or(problemsFirst(a.Problem, b.Problem), smallestFirst(a.leastFree(), b.leastFree()), byID(a.ID, b.ID, a.Name, b.Name))
	})
	return all
}
