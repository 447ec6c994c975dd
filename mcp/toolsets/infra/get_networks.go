package infra

import (
	"cmp"
	"context"
	"slices"

	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/mcp/tool"
)

const mostRangesANetwork = 8

var getNetworks = tool.Read(tool.Spec{
	Name:    "get_networks",
	Summary: "Virtual networks and leases",
	Needs:   needsPlatform,
	Description: "Lists virtual networks, failed and exhausted ones first: state, bridge, VLAN, address ranges, and " +
		"leases used and free. To find who holds an address, pass it to get_vm.",
	Example: byNameIn{Name: "public"},
}, runGetNetworks)

type getNetworksOut struct {
	Total    int       `json:"total"`
	Networks []network `json:"networks"`
}

type network struct {
	ID          *int           `json:"id,omitempty"`
	Name        string         `json:"name"`
	Platform    string         `json:"platform"`
	State       string         `json:"state,omitempty"`
	Problem     string         `json:"problem,omitempty" jsonschema:"failed or no_free_leases"`
	Message     string         `json:"message,omitempty"`
	Driver      string         `json:"driver,omitempty"`
	Bridge      string         `json:"bridge,omitempty"`
	VLAN        string         `json:"vlan,omitempty"`
	Nodes       []string       `json:"nodes,omitempty" jsonschema:"Those that have it, where each defines its own"`
	LeasesTotal *float64       `json:"leases_total,omitempty"`
	LeasesUsed  *float64       `json:"leases_used,omitempty" jsonschema:"With those held or reserved"`
	LeasesFree  *float64       `json:"leases_free,omitempty"`
	Ranges      []addressRange `json:"ranges,omitempty"`
}

type addressRange struct {
	First string   `json:"first"`
	Size  *float64 `json:"size,omitempty"`
}

func runGetNetworks(ctx context.Context, call *tool.Call, in byNameIn) (getNetworksOut, error) {
	answers, err := gather(ctx, call, in.Platform, func(ctx context.Context, s *survey) ([]network, error) {
		if err := s.read(ctx, &s.networks); err != nil {
			return nil, err
		}
		s.warnIfEmpty(len(s.networks.value), "networks")
		return s.listNetworks(), nil
	})
	if err != nil {
		return getNetworksOut{}, err
	}
	all := withName(call, failedFirst(joined(answers)), in.Name, func(item network) string { return item.Name })
	for i, item := range all {
		if len(all) > 1 && len(item.Ranges) > mostRangesANetwork {
			all[i].Ranges = item.Ranges[:mostRangesANetwork]
			call.Truncate("A network shows its first %d ranges, unless name selects it alone. Its leases count them all.",
				mostRangesANetwork)
		}
	}
	return tool.Paged(call, all, in.Offset, in.Limit, func(page []network) getNetworksOut {
		return getNetworksOut{Total: len(all), Networks: page}
	})
}

func (s *survey) listNetworks() []network {
	all := make([]network, len(s.networks.value))
	for i, found := range s.networks.value {
		all[i] = s.describeNetwork(found)
	}
	s.warnOfHiddenReservations()
	return failedFirst(all)
}

func (s *survey) warnOfHiddenReservations() {
	hidden := map[int]bool{}
	for _, found := range s.networks.value {
		for _, id := range found.Reservations {
			hidden[id] = true
		}
	}
	for _, found := range s.networks.value {
		delete(hidden, found.ID)
	}
	if len(hidden) > 0 {
		s.warn("Reservations left out: at least %d. A right to all networks does not cover them; "+
			"the datasource's user needs USE on each, or on the networks of its group.", len(hidden))
	}
}

func failedFirst(all []network) []network {
	slices.SortFunc(all, func(a, b network) int {
		return cmp.Or(problemsFirst(a.Problem, b.Problem), byID(a.ID, b.ID, a.Name, b.Name))
	})
	return all
}

func (s *survey) describeNetwork(found inventory.Network) network {
	described := network{
		ID: s.shownID(found.ID), Name: found.Name, Platform: s.Name, State: found.State, Driver: found.Driver, Bridge: found.Bridge,
		VLAN: found.VLAN, LeasesUsed: found.LeasesUsed, Nodes: found.Nodes,
	}
	total, totalIsKnown := 0.0, found.LeasesUsed != nil || len(found.Ranges) > 0
	for _, r := range found.Ranges {
		described.Ranges = append(described.Ranges, addressRange(r))
		total, totalIsKnown = total+or(r.Size, 0), totalIsKnown && r.Size != nil
	}
	if totalIsKnown {
		described.LeasesTotal = &total
	}
	if totalIsKnown && found.LeasesUsed != nil {
		described.LeasesFree = new(max(total-*found.LeasesUsed, 0))
	}
	switch {
	case found.Failed:
		described.Problem, described.Message = problemFailed, found.Error
	case total > 0 && described.LeasesFree != nil && *described.LeasesFree == 0:
		described.Problem = problemNoLeases
	}
	return described
}
