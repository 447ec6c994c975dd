package infra

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/mcp/tool"
)

const mostProblemsAType = 10

var getClusterStatus = tool.Read(tool.Spec{
	Name:    "get_cluster_status",
	Summary: "Health of the VM platform",
	Needs:   needsPlatform,
	Description: "Sums up the virtualisation platform: version, quorum, nodes and guests by state, CPU and memory of " +
		"the nodes that are up, and every node, guest, datastore, network, image and quota with a problem. Start here.",
	Example: getClusterStatusIn{},
}, runGetClusterStatus)

type getClusterStatusIn struct {
	anyPlatform
}

type getClusterStatusOut struct {
	Platforms []platformStatus `json:"platforms"`
	Totals    totals           `json:"totals"`
	Clusters  []cluster        `json:"clusters"`
	Problems  []problem        `json:"problems"`
	Quotas    []quota          `json:"quotas,omitempty" jsonschema:"The fullest"`
}

type platformStatus struct {
	Platform string `json:"platform"`
	Version  string `json:"version,omitempty"`
	Quorum   string `json:"quorum,omitempty" jsonschema:"standalone, has_leader, no_leader, quorate or no_quorum"`
	Role     string `json:"role,omitempty" jsonschema:"Of the management server that answered"`
}

type totals struct {
	nodeTotals
	VMs           *int           `json:"vms,omitempty"`
	Containers    *int           `json:"containers,omitempty"`
	GuestsByState map[string]int `json:"guests_by_state,omitempty"`
}

// nodeTotals counts every node, and adds up the capacity of those that are not down.
type nodeTotals struct {
	Nodes        int            `json:"nodes"`
	NodesByState map[string]int `json:"nodes_by_state"`
	capacity
}

type cluster struct {
	Name     string `json:"name"`
	Platform string `json:"platform"`
	nodeTotals
}

type problem struct {
	Type      string    `json:"type" jsonschema:"node, vm, container, storage, network, image, user or group"`
	ID        *int      `json:"id,omitempty"`
	Name      string    `json:"name"`
	Platform  string    `json:"platform"`
	State     string    `json:"state,omitempty"`
	Problem   string    `json:"problem"`
	Node      string    `json:"node,omitempty"`
	Message   string    `json:"message,omitempty"`
	StoppedAt time.Time `json:"stopped_at,omitzero"`
}

func runGetClusterStatus(ctx context.Context, call *tool.Call, in getClusterStatusIn) (out getClusterStatusOut, err error) {
	answers, err := gather(ctx, call, in.Platform, func(ctx context.Context, s *survey) (inventory.Control, error) {
		control := part[inventory.Control]{what: "Part of the management servers' state", fetch: s.Control}
		err := s.read(ctx, &s.nodes, &control, &s.nodeSamples, &s.guests, &s.storage, &s.networks, &s.images, &s.quotas)
		return control.value, err
	})
	if err != nil {
		return out, err
	}
	var allNodes []node
	for _, s := range answers {
		out.Platforms = append(out.Platforms, platformStatus{
			Platform: s.Name, Version: s.value.Version, Quorum: string(s.value.Quorum), Role: s.value.Role,
		})
		nodes, byCluster := s.listNodes(), map[string][]node{}
		for _, n := range nodes {
			byCluster[n.Cluster] = append(byCluster[n.Cluster], n)
		}
		for _, name := range slices.Sorted(maps.Keys(byCluster)) {
			out.Clusters = append(out.Clusters, cluster{Name: name, Platform: s.Name, nodeTotals: addUp(byCluster[name])})
		}
		s.countGuests(&out.Totals)
		allNodes, out.Problems = append(allNodes, nodes...), append(out.Problems, s.problems(nodes)...)
		out.Quotas = append(out.Quotas, s.fullestQuotas(s.quotas.value, "get_vms with owner has those of any user")...)
		s.warnOfWhatTotalsMiss()
	}
	out.Totals.nodeTotals = addUp(allNodes)
	return out, nil
}

func addUp(nodes []node) nodeTotals {
	sum := nodeTotals{Nodes: len(nodes), NodesByState: map[string]int{}}
	for _, n := range nodes {
		sum.NodesByState[n.State]++
		if n.Problem == problemDown {
			continue
		}
		sum.capacity = capacity{
			Cores: plus(sum.Cores, n.Cores), CPUAllocatable: plus(sum.CPUAllocatable, n.CPUAllocatable),
			CPUAllocated: plus(sum.CPUAllocated, n.CPUAllocated), CPUUsed: plus(sum.CPUUsed, n.CPUUsed),
			Memory: plus(sum.Memory, n.Memory), MemoryAllocatable: plus(sum.MemoryAllocatable, n.MemoryAllocatable),
			MemoryAllocated: plus(sum.MemoryAllocated, n.MemoryAllocated), MemoryUsed: plus(sum.MemoryUsed, n.MemoryUsed),
		}
	}
	return sum
}

func (s *survey) countGuests(counts *totals) {
	if !s.guests.known {
		return
	}
	if counts.VMs == nil {
		counts.VMs, counts.Containers, counts.GuestsByState = new(0), new(0), map[string]int{}
	}
	for _, guest := range s.guests.value {
		counts.GuestsByState[guest.State]++
		if guest.Container {
			*counts.Containers++
		} else {
			*counts.VMs++
		}
	}
}

func (s *survey) warnOfWhatTotalsMiss() {
	s.warnOfHiddenGuests(s.nodes.value...)
	if hidden := s.hiddenNodes(); len(hidden) > 0 {
		s.warn("Nodes left out, as the datasource's user has no right to see them: at least %d.", len(hidden))
	}
	if slices.ContainsFunc(s.nodes.value, func(node inventory.Node) bool { return node.Down }) {
		s.call.Hint("CPU and memory totals leave out the nodes that are down.")
	}
	if slices.ContainsFunc(s.nodes.value, func(node inventory.Node) bool { return node.Disabled && !node.Down }) {
		s.call.Hint("CPU and memory totals include disabled nodes, which take no new guests.")
	}
}

// problems lists causes before their likely effects: nodes, storage, networks, images and quotas, then guests.
func (s *survey) problems(nodes []node) []problem {
	var all []problem
	counts := map[string]int{}
	add := func(listedBy string, p problem) {
		if p.Problem == "" {
			return
		}
		counts[listedBy]++
		if counts[listedBy] > mostProblemsAType {
			s.call.Truncate("problems has only the first %d of one type; %s lists the rest.", mostProblemsAType, listedBy)
			return
		}
		p.Platform, p.Message = s.Name, brief.Clip(p.Message, listedMessageBytes)
		all = append(all, p)
	}
	for _, n := range nodes {
		add("get_nodes",
			problem{Type: "node", ID: n.ID, Name: n.Name, State: n.State, Problem: n.Problem, Message: n.Message})
	}
	for _, item := range s.listStorage() {
		p := problem{Type: "storage", ID: item.ID, Name: item.Name, State: item.State, Problem: item.Problem}
		p.Message = cmp.Or(item.Message, fmt.Sprintf("%g%% free", or(item.leastFree(), 0)))
		if len(item.Nodes) > 0 && item.Problem == problemNearlyFull {
			p.Node = item.Nodes[0].Node
		}
		add("get_storage", p)
	}
	for _, n := range s.listNetworks() {
		add("get_networks", problem{Type: "network", ID: n.ID, Name: n.Name, State: n.State, Problem: n.Problem,
			Message: n.Message})
	}
	for _, image := range s.images.value {
		add(s.Title+" itself", problem{Type: "image", ID: &image.ID, Name: image.Name, State: "error", Problem: problemFailed,
			Message: image.Error})
	}
	for _, limit := range s.quotas.value {
		// A limit of 0 that nothing uses is how an admin shuts a user out of something.
		if shown := s.describeQuota(limit); limit.Used > 0 && limit.Used >= limit.Limit {
			add("get_vms with owner", problem{Type: shown.Type, Name: shown.Name, Problem: problemQuota, Message: shown.summary()})
		}
	}
	isContainer := map[int]bool{}
	for _, found := range s.guests.value {
		isContainer[found.ID] = found.Container
	}
	troubled := slices.DeleteFunc(s.describeGuests(s.guests.value), func(g guest) bool { return g.Problem == "" })
	slices.SortFunc(troubled, guestOrder("problem"))
	for _, g := range troubled {
		kind, listedBy := "vm", "get_vms"
		if isContainer[g.ID] {
			kind, listedBy = "container", "get_containers"
		}
		add(listedBy, problem{Type: kind, ID: &g.ID, Name: g.Name, State: g.State, Problem: g.Problem, Node: g.Node,
			Message: g.Message, StoppedAt: g.StoppedAt})
	}
	return all
}
