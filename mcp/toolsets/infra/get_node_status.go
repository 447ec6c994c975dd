package infra

import (
	"cmp"
	"context"
	"slices"

	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
)

const (
	// mostGuestsMeasured bounds the work in a large cloud, where each guest's samples are a request of a MiB or more.
	mostGuestsMeasured = 30
	mostStorageANode   = 10
)

var getNodeStatus = tool.Read(tool.Spec{
	Name:    "get_node_status",
	Summary: "One hypervisor node in detail",
	Needs:   needsPlatform,
	Description: "Shows one hypervisor node: allocation, use over the window, its storage, and its guests ranked by " +
		"their use in the window. Finds the guest that saturates a node.",
	Example: getNodeStatusIn{Node: "kvm-1"},
}, runGetNodeStatus)

type getNodeStatusIn struct {
	Node   string `json:"node" alias:"host,name" jsonschema:"Name or id"`
	SortBy string `json:"sort_by,omitempty" enum:"cpu,cpu_max,memory" default:"cpu" jsonschema:"Mean CPU, peak CPU or peak memory"`
	tool.Window
	paging
	onPlatform
}

type getNodeStatusOut struct {
	node
	Monitoring *monitoring   `json:"monitoring,omitempty"`
	Storage    []storage     `json:"storage"`
	Total      *int          `json:"total,omitempty" jsonschema:"Guests on all pages"`
	Guests     []rankedGuest `json:"guests"`
}

type rankedGuest struct {
	ID        int      `json:"id"`
	Name      string   `json:"name"`
	State     string   `json:"state"`
	Problem   string   `json:"problem,omitempty"`
	Cores     *float64 `json:"cores,omitempty"`
	CPUAvg    *float64 `json:"cpu_avg_cores,omitempty" jsonschema:"Over its samples in the window"`
	CPUMax    *float64 `json:"cpu_max_cores,omitempty"`
	CPULast   *float64 `json:"cpu_last_cores,omitempty" jsonschema:"Of its last sample in the window"`
	Memory    *float64 `json:"memory_mb,omitempty"`
	MemoryMax *float64 `json:"memory_max_mb,omitempty"`
	Samples   *int     `json:"samples,omitempty" jsonschema:"Fewer than the others have if it ran for part of the window"`
}

func runGetNodeStatus(ctx context.Context, call *tool.Call, in getNodeStatusIn) (out getNodeStatusOut, err error) {
	s, found, err := gatherOne(ctx, call, in.Platform, "node "+quoteSome([]string{in.Node}),
		func(ctx context.Context, s *survey) (inventory.Node, error) {
			if err := s.read(ctx, &s.nodes, &s.guests, &s.guestSamples, &s.storage); err != nil {
				return inventory.Node{}, err
			}
			return s.findNode(in.Node, s.nodes.value)
		})
	if err != nil {
		return out, err
	}
	guests := slices.DeleteFunc(slices.Clone(s.guests.value), func(guest inventory.Guest) bool { return !isOn(guest, found) })
	samples := part[[]inventory.Sample]{
		what: "The node's monitoring",
		fetch: func(ctx context.Context) ([]inventory.Sample, error) {
			return s.NodeSamples(ctx, found.ID, call.Now().Sub(in.Range().Start))
		},
	}
	guestSamples := part[map[int][]inventory.Sample]{
		what: "The guests' monitoring",
		fetch: func(ctx context.Context) (map[int][]inventory.Sample, error) {
			return s.samplesOfGuests(ctx, guests, in.Range())
		},
	}
	s.try(ctx, &samples, &guestSamples)
	s.warnOfHiddenGuests(found)

	var latest inventory.Sample
	if len(samples.value) > 0 {
		latest = samples.value[len(samples.value)-1]
	}
	if latest.Period > 0 && !found.Down { // a mean, perhaps of hours, is not the current use
		s.try(ctx, &s.nodeSamples)
		latest = s.nodeSamples.value[found.ID]
	}
	out.node, out.Storage = s.describeNode(found, latest), s.storageOf(found)
	if len(out.Storage) > mostStorageANode {
		call.Truncate("storage has the %d fullest of %d; get_storage lists all.", mostStorageANode, len(out.Storage))
		out.Storage = out.Storage[:mostStorageANode]
	}
	if samples.known {
		out.Monitoring = monitor(call, samples.value, in.Range())
	}
	if s.guests.known {
		out.Total = new(len(guests))
	}
	if len(guests) > 0 {
		call.Hint("These are the guests on the node now. One that moved in the window counts wholly on its present node.")
	}
	ranked := rank(guests, guestSamples.value, found, in)
	return tool.Paged(call, ranked, in.Offset, in.Limit, func(page []rankedGuest) getNodeStatusOut {
		paged := out
		paged.Guests = page
		return paged
	})
}

func isOn(guest inventory.Guest, node inventory.Node) bool {
	return guest.Node != "" && guest.NodeID == node.ID
}

// samplesOfGuests reads the samples of those guests that can have any in the window, the busiest first.
func (s *survey) samplesOfGuests(
	ctx context.Context, guests []inventory.Guest, window timespec.Range,
) (map[int][]inventory.Sample, error) {
	latest := s.guestSamples.value
	var ids []int
	for _, guest := range guests {
		if !s.guestSamples.known || !latest[guest.ID].Time.Before(window.Start) {
			ids = append(ids, guest.ID)
		}
	}
	slices.SortFunc(ids, func(a, b int) int {
		return cmp.Or(largestFirst(latest[a].Used.Cores, latest[b].Used.Cores), cmp.Compare(a, b))
	})
	running := len(indexes(s.guests.value, func(guest inventory.Guest) bool { return guest.Phase == inventory.Running }))
	asked := min(len(ids), mostGuestsMeasured)
	samples, err := s.RecentGuestSamples(ctx, ids[:asked], running, s.call.Now().Sub(window.Start))
	if err == nil && slices.ContainsFunc(ids[asked:], func(id int) bool { return samples[id] == nil }) {
		s.warn("Of %d guests, only the %d that use most CPU now were measured, so the ranking may miss one. "+
			"A shorter window that ends now may cover all; get_vm measures any one.", len(ids), asked)
	}
	return samples, err
}

func rank(guests []inventory.Guest, samples map[int][]inventory.Sample, on inventory.Node, in getNodeStatusIn) []rankedGuest {
	ranked := make([]rankedGuest, len(guests))
	for i, guest := range guests {
		ranked[i] = rankedGuest{
			ID: guest.ID, Name: guest.Name, State: guest.State, Problem: problemOf(guest, on.Down),
			Cores: guest.Size.Cores, Memory: guest.Size.MemoryMB,
		}
		inWindow := within(samples[guest.ID], in.Range())
		if len(inWindow) == 0 {
			continue
		}
		summary := summarise(inWindow)
		ranked[i].Samples = &summary.Samples
		if cpu := summary.CPU; cpu != nil {
			ranked[i].CPUAvg, ranked[i].CPUMax, ranked[i].CPULast = &cpu.Avg, &cpu.Max, &cpu.last
		}
		if memory := summary.Memory; memory != nil {
			ranked[i].MemoryMax = &memory.Max
		}
	}
	slices.SortFunc(ranked, func(a, b rankedGuest) int {
		order := largestFirst(a.CPUAvg, b.CPUAvg)
		switch in.SortBy {
		case "cpu_max":
			order = largestFirst(a.CPUMax, b.CPUMax)
		case "memory":
			order = largestFirst(a.MemoryMax, b.MemoryMax)
		}
		return cmp.Or(order, cmp.Compare(a.ID, b.ID))
	})
	return ranked
}
