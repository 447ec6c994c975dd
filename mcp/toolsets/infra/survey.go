package infra

import (
	"context"
	"slices"
	"sync"
	"time"

	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/mcp/tool"
)

// staleAfter is five of the slowest default monitoring periods. An older sample does not pass for current use.
const staleAfter = 10 * time.Minute

// survey is what one call has read of a platform.
type survey struct {
	inventory.Platform
	inventory.Traits
	call *tool.Call

	isOneOfSeveral bool
	mu             sync.Mutex
	holding        bool
	held           []string

	nodes        part[[]inventory.Node]
	guests       part[[]inventory.Guest]
	storage      part[[]inventory.Storage]
	networks     part[[]inventory.Network]
	quotas       part[[]inventory.Quota]
	images       part[[]inventory.FailedImage]
	nodeSamples  part[map[int]inventory.Sample]
	guestSamples part[map[int]inventory.Sample]
}

func (s *survey) open(p inventory.Platform) {
	s.Platform, s.Traits = p, p.Traits()
	s.nodes.what, s.nodes.fetch = "The list of nodes", p.Nodes
	s.guests.what, s.guests.fetch = "The list of guests", p.Guests
	s.storage.what, s.storage.fetch = "The list of storage", p.Storage
	s.networks.what, s.networks.fetch = "The list of networks", p.Networks
	s.quotas.what, s.quotas.fetch = "The list of quotas", p.Quotas
	s.images.what, s.images.fetch = "The list of images", p.FailedImages
	s.nodeSamples.what, s.nodeSamples.fetch = "The current use of nodes", p.LatestNodeSamples
	s.guestSamples.what, s.guestSamples.fetch = "The current use of guests", p.LatestGuestSamples
}

// part is one thing to read from a platform.
type part[T any] struct {
	what  string
	fetch func(context.Context) (T, error)

	value T
	// known tells an empty value from one that was not read.
	known bool
}

// reader is a part of any type.
type reader interface {
	name() string
	read(ctx context.Context) error
}

func (p *part[T]) name() string { return p.what }

func (p *part[T]) read(ctx context.Context) (err error) {
	p.value, err = p.fetch(ctx)
	p.known = err == nil
	return err
}

// read fetches parts side by side. Only the needed one can fail the call: an answer without another is still of
// use, and gets a warning.
func (s *survey) read(ctx context.Context, needed reader, others ...reader) error {
	return fanout.All(ctx, needed.read, func(ctx context.Context) error {
		s.try(ctx, others...)
		return nil
	})
}

// try fetches parts side by side, and warns of each that fails.
func (s *survey) try(ctx context.Context, parts ...reader) {
	outcomes := fanout.Map(ctx, len(parts), parts, func(ctx context.Context, part reader) (struct{}, error) {
		return struct{}{}, part.read(ctx)
	})
	for i, part := range parts {
		if err := outcomes[i].Err; err != nil {
			s.warn("%s could not be read: %s", part.name(), fault.From(err).Message)
		}
	}
}

// current returns a sample's figures if it is recent. Otherwise it returns only its time.
func (s *survey) current(sample inventory.Sample) (used inventory.Resources, lastMeasured time.Time) {
	if s.call.Now().Sub(sample.Time) > staleAfter {
		return inventory.Resources{}, sample.Time
	}
	return sample.Used, time.Time{}
}

func (s *survey) downNodes() map[int]bool {
	down := map[int]bool{}
	for _, node := range s.nodes.value {
		down[node.ID] = node.Down
	}
	return down
}

func (s *survey) warnOfDownNodes() {
	var names []string
	for _, node := range s.nodes.value {
		if node.Down {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	if len(names) > 0 {
		s.warn("Nodes that are down, and give no measurements (%d of %d): %s.", len(names), len(s.nodes.value),
			quoteSome(names))
	}
}

// warnIfEmpty is needed because a platform shortens a list rather than refuse it.
func (s *survey) warnIfEmpty(count int, plural string) {
	if count == 0 {
		s.warn("No %s are visible. That need not mean there are none: the platform silently leaves out "+
			"what the datasource's user has no right to see.", plural)
	}
}

// warnOfHiddenGuests compares the guests that nodes say they hold with those that the user was shown.
func (s *survey) warnOfHiddenGuests(nodes ...inventory.Node) {
	visible := make(map[int]bool, len(s.guests.value))
	for _, guest := range s.guests.value {
		visible[guest.ID] = true
	}
	hidden := 0
	for _, node := range nodes {
		for _, id := range node.GuestIDs {
			if !visible[id] {
				hidden++
			}
		}
	}
	if hidden > 0 && s.guests.known {
		s.warn("Guests left out, as the datasource's user has no right to see them: at least %d.", hidden)
	}
}

// hiddenNodes returns the id and name of each node that holds a visible guest, but is not itself visible.
func (s *survey) hiddenNodes() []inventory.Node {
	var hidden []inventory.Node
	seen := map[int]bool{}
	for _, node := range s.nodes.value {
		seen[node.ID] = true
	}
	for _, guest := range s.guests.value {
		if guest.Node != "" && !seen[guest.NodeID] {
			seen[guest.NodeID] = true
			hidden = append(hidden, inventory.Node{ID: guest.NodeID, Name: guest.Node})
		}
	}
	return hidden
}
