package infra

import (
	"context"
	"slices"
	"strings"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/mcp/tool"
)

var getVMs = tool.Read(tool.Spec{
	Name:    "get_vms",
	Summary: "Virtual machines",
	Listed:  true,
	Needs:   needsPlatform,
	Description: "Lists virtual machines with state, node, size, current use and addresses, and counts them by state. " +
		"For one VM's detail use get_vm; for LXC guests, get_containers.",
	Example: guestsIn{State: "failed"},
}, runGetVMs)

type guestsIn struct {
	Name    string `json:"name,omitempty" jsonschema:"Part of the name"`
	State   string `json:"state,omitempty" alias:"status" jsonschema:"One such as running, or any that is failed, off or a problem"`
	Node    string `json:"node,omitempty" alias:"host" jsonschema:"Name or id"`
	Cluster string `json:"cluster,omitempty" jsonschema:"Name"`
	Owner   string `json:"owner,omitempty" alias:"user,group" jsonschema:"User or group; adds its quotas"`
	Label   string `json:"label,omitempty" alias:"tag" jsonschema:"Label or tag"`
	SortBy  string `json:"sort_by,omitempty" enum:"problem,cpu,memory,name,id" default:"problem" jsonschema:"cpu and memory go by use"`
	paging
	anyPlatform
}

type getVMsOut struct {
	guestCounts
	VMs []guest `json:"vms"`
}

type guestCounts struct {
	Total   int            `json:"total"`
	ByState map[string]int `json:"by_state" jsonschema:"Counted before the state filter"`
	Quotas  []quota        `json:"quotas,omitempty" jsonschema:"Of the owner, fullest first"`
}

func runGetVMs(ctx context.Context, call *tool.Call, in guestsIn) (getVMsOut, error) {
	vms, counts, err := listGuests(ctx, call, in, guestKind{plural: "virtual machines", others: "get_containers"})
	if err != nil {
		return getVMsOut{}, err
	}
	return tool.Paged(call, vms, in.Offset, in.Limit, func(page []guest) getVMsOut { return getVMsOut{counts, page} })
}

// guestKind tells the two lists of guests apart. others is the tool that lists the other kind.
type guestKind struct {
	container      bool
	plural, others string
}

// candidate is a guest on its way into a list.
type candidate struct {
	shown guest
	found inventory.Guest
	from  *survey
}

func listGuests(ctx context.Context, call *tool.Call, in guestsIn, kind guestKind) ([]guest, guestCounts, error) {
	all, err := surveysOf(call, in.Platform)
	if err != nil {
		return nil, guestCounts{}, err
	}
	inState, err := stateFilter(in.State, all)
	if err != nil {
		return nil, guestCounts{}, err
	}
	answers, err := keepAnswered(askAll(ctx, all, func(ctx context.Context, s *survey) ([]candidate, error) {
		return s.candidates(ctx, in)
	}))
	if err != nil {
		return nil, guestCounts{}, err
	}
	found := joined(answers)
	if len(found) == 0 && in.Node != "" {
		call.Hint("No visible guest is on that node.")
	}
	found = withLabel(call, ownedBy(call, found, in.Owner), in.Label)

	var listed []candidate
	counts, others, unmeasured := guestCounts{ByState: map[string]int{}}, 0, 0
	for _, one := range withName(call, found, in.Name, func(one candidate) string { return one.found.Name }) {
		matches := inState(one.found.Phase, one.shown)
		if one.found.Container != kind.container {
			if matches {
				others++
			}
			continue
		}
		counts.ByState[one.shown.State]++
		if !matches {
			continue
		}
		listed = append(listed, one)
		if one.found.Phase == inventory.Running && one.shown.CPUUsed == nil && one.from.guestSamples.known {
			unmeasured++
		}
	}
	if unmeasured > 0 {
		call.Warn("Running guests with no recent measurement, whose use is unknown: %d.", unmeasured)
	}
	switch {
	case others > 0 && (len(listed) == 0 || !kind.container):
		call.Hint("Only %s are listed here. Other guests that match, which %s lists: %d.", kind.plural, kind.others, others)
	case len(listed) == 0 && len(counts.ByState) > 0:
		call.Hint("None is in that state; by_state has the states that they are in.")
	}
	counts.Total = len(listed)
	for _, one := range answers {
		counts.Quotas = append(counts.Quotas, one.quotasOf(ctx, in.Owner)...)
	}
	if in.Owner != "" && len(counts.Quotas) == 0 {
		call.Hint("No quota of that owner is visible: it has none, or the datasource's user may not see them.")
	}
	order := guestOrder(in.SortBy)
	slices.SortFunc(listed, func(a, b candidate) int { return order(a.shown, b.shown) })

	offset := in.Offset
	if err := call.Resume(&offset); err != nil {
		return nil, guestCounts{}, err
	}
	offset = min(offset, len(listed))
	for _, s := range all {
		s.addAddresses(ctx, listed[offset:min(offset+in.Limit, len(listed))])
	}
	shown := make([]guest, len(listed))
	for i, one := range listed {
		shown[i] = one.shown
	}
	return shown, counts, nil
}

func (s *survey) candidates(ctx context.Context, in guestsIn) ([]candidate, error) {
	if err := s.read(ctx, &s.guests, &s.guestSamples, &s.nodes); err != nil {
		return nil, err
	}
	s.warnIfEmpty(len(s.guests.value), "guests")
	found, err := s.guestsOn(in.Node)
	if err == nil {
		found, err = s.inCluster(found, in.Cluster)
	}
	candidates := make([]candidate, len(found))
	for i, shown := range s.describeGuests(found) {
		candidates[i] = candidate{shown: shown, found: found[i], from: s}
	}
	return candidates, err
}

// addAddresses is for a platform whose list has none. They cost requests, so only one page's are read.
func (s *survey) addAddresses(ctx context.Context, page []candidate) {
	var own []inventory.Guest
	for _, one := range page {
		if one.from == s {
			own = append(own, one.found)
		}
	}
	if s.ListsNICs || len(own) == 0 {
		return
	}
	interfaces, _ := s.Interfaces(ctx, own) // a failure leaves all unread
	if len(interfaces) < len(own) {
		s.warn("Guests whose addresses could not be read: %d. get_vm says why.", len(own)-len(interfaces))
	}
	for i, one := range page {
		found := interfaces[one.found.ID]
		if one.from == s {
			if page[i].shown.Addresses = inventory.Assigned(found.NICs); len(page[i].shown.Addresses) == 0 {
				page[i].shown.Addresses = found.Reported
			}
		}
	}
}

// guestsOn returns the guests of a node, or all if none is named, and warns of what may be missing among them.
func (s *survey) guestsOn(wantedNode string) ([]inventory.Guest, error) {
	if wantedNode == "" {
		s.warnOfDownNodes()
		s.warnOfHiddenGuests(s.nodes.value...)
		return s.guests.value, nil
	}
	// A user who may see no node still knows which one each of its guests is on.
	node, err := s.findNode(wantedNode, slices.Concat(s.nodes.value, s.hiddenNodes()))
	if err != nil {
		return nil, err
	}
	if node.Down {
		s.warn("The node is down, and gives no measurements.")
	}
	s.warnOfHiddenGuests(node)
	return slices.DeleteFunc(slices.Clone(s.guests.value), func(guest inventory.Guest) bool { return !isOn(guest, node) }), nil
}

// stateFilter reads a state or a group of states. A misspelt one is refused, since an empty list would read as
// good news.
func stateFilter(wanted string, platforms []*survey) (func(inventory.Phase, guest) bool, error) {
	state := strings.NewReplacer(" ", "_", "-", "_").Replace(strings.ToLower(strings.TrimSpace(wanted)))
	switch state {
	case "", "all", "any":
		return func(inventory.Phase, guest) bool { return true }, nil
	case "problem", "problems":
		return func(_ inventory.Phase, g guest) bool { return g.Problem != "" }, nil
	case "failed", "failure", "error":
		return func(phase inventory.Phase, _ guest) bool { return phase == inventory.Failed || phase == inventory.Lost }, nil
	case problemLost, problemNodeDown, problemUnplaceable, problemFoundDown, problemNearlyFull:
		return func(_ inventory.Phase, g guest) bool { return g.Problem == state }, nil
	case "locked":
		return func(_ inventory.Phase, g guest) bool { return g.Lock != "" }, nil
	case "off":
		return func(phase inventory.Phase, _ guest) bool { return phase == inventory.Off }, nil
	case "active":
		return func(phase inventory.Phase, _ guest) bool { return phase == inventory.Running }, nil
	case "done", "terminated":
		return nil, fault.Invalid("terminated guests are not listed").WithHint("get_vm finds one by its id.")
	}
	var known []string
	for _, s := range platforms {
		known = append(known, s.GuestStates...)
	}
	if !slices.Contains(known, state) {
		return nil, withSuggestion(fault.Invalid("state %s is not one that a guest can be in", quoteSome([]string{wanted})),
			state, append(known, "failed", "off", "problem"),
			"Use one such as running or stopped, or a group: failed, off, problem.")
	}
	return func(_ inventory.Phase, g guest) bool { return g.State == state }, nil
}
