package infra

import (
	"maps"
	"slices"
	"strings"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/mcp/tool"
)

// inCluster keeps the guests that are on a node of a cluster, or all if none is named.
func (s *survey) inCluster(guests []inventory.Guest, wanted string) ([]inventory.Guest, error) {
	if wanted = strings.TrimSpace(wanted); wanted == "" {
		return guests, nil
	}
	if !s.nodes.known {
		return nil, fault.New(fault.Upstream, "the nodes of %s could not be read, so its clusters are not known", s.Title)
	}
	members, clusters := map[int]bool{}, map[string]bool{}
	for _, node := range s.nodes.value {
		clusters[node.Cluster] = true
		if strings.EqualFold(node.Cluster, wanted) {
			members[node.ID] = true
		}
	}
	if len(members) == 0 {
		missing := fault.New(fault.NotFound, "no visible node is in a cluster called %s", quoteSome([]string{wanted}))
		return nil, withSuggestion(missing, wanted, slices.Sorted(maps.Keys(clusters)), "get_cluster_status lists them.")
	}
	return slices.DeleteFunc(slices.Clone(guests), func(guest inventory.Guest) bool {
		return guest.Node == "" || !members[guest.NodeID]
	}), nil
}

func ownedBy(call *tool.Call, all []candidate, owner string) []candidate {
	return having(call, all, "owner or group", owner, func(guest inventory.Guest) []string { return []string{guest.Owner, guest.Group} })
}

// withLabel also keeps the guests with a label below the wanted one, as shop/front is below shop.
func withLabel(call *tool.Call, all []candidate, label string) []candidate {
	return having(call, all, "label", label, func(guest inventory.Guest) []string {
		labels := slices.Clone(guest.Labels)
		for _, own := range guest.Labels {
			for i, letter := range own {
				if letter == '/' {
					labels = append(labels, own[:i])
				}
			}
		}
		return labels
	})
}

// having keeps the guests that have a value, in any case. If that is none, it says what may have been meant.
func having(call *tool.Call, all []candidate, what, wanted string, values func(inventory.Guest) []string) []candidate {
	if wanted = strings.TrimSpace(wanted); wanted == "" || len(all) == 0 {
		return all
	}
	var kept []candidate
	seen := map[string]bool{}
	for _, one := range all {
		matches := false
		for _, value := range values(one.found) {
			seen[value], matches = true, matches || strings.EqualFold(value, wanted)
		}
		if matches {
			kept = append(kept, one)
		}
	}
	if len(kept) == 0 {
		call.Hint("%s", strings.TrimSpace("No guest has the "+what+" "+quoteSome([]string{wanted})+". "+
			suggest.DidYouMean(wanted, slices.Sorted(maps.Keys(seen)))))
	}
	return kept
}
