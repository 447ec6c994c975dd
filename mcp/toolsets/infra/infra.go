// Package infra holds the tools that read virtualisation platforms, and the one that runs a command in a guest.
//
// They work on the types of package inventory, and ask every platform of the instance.
package infra

import (
	"cmp"
	"math"
	"strings"

	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/mcp/tool"
)

// Set returns the toolset.
func Set() tool.Set {
	return tool.Set{Name: "infra", Tools: []*tool.Tool{
		getNodes, getNodeStatus, getVMs, getContainers, getVM, getStorage, getNetworks, getClusterStatus,
		executeVMCommand,
	}}
}

// paging is embedded in the input of a tool that returns a list.
type paging struct {
	Limit  int `json:"limit,omitempty" default:"20" max:"100" jsonschema:"Most items"`
	Offset int `json:"offset,omitempty" jsonschema:"Items to skip (default 0)"`
	tool.Page
}

// The values of an item's problem field, which is absent while nothing is wrong.
const (
	problemDown        = "down"
	problemFailed      = "failed"
	problemLost        = "lost"
	problemNodeDown    = "node_down"
	problemUnplaceable = "cannot_be_placed"
	problemNearlyFull  = "nearly_full"
	problemFoundDown   = inventory.EndedFoundDown
	problemInactive    = "inactive"
	problemZombies     = "zombies"
	problemQuota       = "quota_reached"
	problemNoLeases    = "no_free_leases"
)

const (
	// A list gives the start of a message; the tool for one item gives all of it.
	listedMessageBytes = 200
	mostNamesInANote   = 5
)

func problemsFirst(a, b string) int {
	switch {
	case (a == "") == (b == ""):
		return 0
	case a != "":
		return -1
	}
	return 1
}

// byID orders things that have ids before those that have only names.
func byID(a, b *int, nameOfA, nameOfB string) int {
	number := func(id *int) int { return *cmp.Or(id, new(math.MaxInt)) }
	return cmp.Or(cmp.Compare(number(a), number(b)), cmp.Compare(nameOfA, nameOfB))
}

// quoteSome keeps a note short however many names it is about.
func quoteSome(names []string) string {
	if len(names) > mostNamesInANote {
		return suggest.Quote(names[:mostNamesInANote], ", ") + " and more"
	}
	return suggest.Quote(names, ", ")
}

// withName keeps the items whose name holds part, in any case. If that is none, it says what may have been meant.
func withName[Item any](call *tool.Call, items []Item, part string, name func(Item) string) []Item {
	if part = strings.TrimSpace(part); part == "" {
		return items
	}
	var kept []Item
	names, lower := make([]string, len(items)), strings.ToLower(part)
	for i, item := range items {
		if names[i] = name(item); strings.Contains(strings.ToLower(names[i]), lower) {
			kept = append(kept, item)
		}
	}
	if len(kept) == 0 && len(items) > 0 {
		call.Hint("%s", strings.TrimSpace("No name contains "+quoteSome([]string{part})+". "+suggest.DidYouMean(part, names)))
	}
	return kept
}
