// Package hub holds one replica's tunnel connections, and dials through them.
//
// A dial uses a connection of this replica if there is one. Otherwise it finds in Postgres which
// replica has one, and relays through that: one hop, and never further. A command has a hub too,
// which only relays.
//
// A dial that fails is tried on the tunnel's other connections, as nothing has been sent yet. A
// stream that breaks is never replaced.
package hub

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/google/uuid"
	"golang.org/x/sync/singleflight"

	"example.com/spanglass/connectors/tunnellink"
	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/tenancy/secret"
	"example.com/spanglass/tenancy/tunnel"
)

// Hub dials through tunnels. It is safe for concurrent use.
type Hub struct {
	store *tunnel.Store
	keys  *secret.Keyring
	log   *slog.Logger
	// id is this process's among the replicas.
	id uuid.UUID
	// Dialled, if set before any use, hears how each dial went.
	Dialled func(route, outcome string)

	// life ends when the hub begins to stop, and grace when it has waited long enough.
	life, grace  context.Context
	stop, giveUp context.CancelFunc
	running      fanout.Started
	shared       singleflight.Group

	mu   sync.Mutex
	ways map[place][]*way
}

// place names a tunnel. With the organisation in every key, no id alone leads to a connection.
type place struct{ org, tunnel uuid.UUID }

func placeOf(lease tunnel.Lease) place { return place{lease.Org, lease.Tunnel} }

// way is a link that takes new streams: to a client, or to the replica that holds one.
type way struct {
	*tunnellink.Link
	lease tunnel.Lease
	// name is the tunnel's.
	name string
	// inUse ends when a client's link stops taking them. It is nil for a relay.
	inUse context.Context
}

func (w *way) isRelay() bool { return w.inUse == nil }

// New returns a hub that holds no connection yet. keys may be nil if it will never dial.
func New(store *tunnel.Store, keys *secret.Keyring, log *slog.Logger) *Hub {
	life, stop := context.WithCancel(context.Background())
	grace, giveUp := context.WithCancel(context.Background()) //nolint:gosec // Stop calls it if it has to
	return &Hub{
		store: store, keys: keys, log: log, id: uuid.New(), ways: map[place][]*way{},
		life: life, stop: stop, grace: grace, giveUp: giveUp,
	}
}

// start runs work that Stop waits for. It reports false, and runs nothing, once the hub is stopping.
func (h *Hub) start(work func()) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.life.Err() != nil {
		return false
	}
	h.running.Start(h.life, func(context.Context) error { work(); return nil }, func(error) {})
	return true
}

// refuseMore has start run nothing from now on, so that what it has run can be waited for.
func (h *Hub) refuseMore() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stop()
}

func (h *Hub) add(w *way) {
	h.mu.Lock()
	defer h.mu.Unlock()
	at := placeOf(w.lease)
	h.ways[at] = append(h.ways[at], w)
}

func (h *Hub) remove(w *way) {
	h.mu.Lock()
	defer h.mu.Unlock()
	at := placeOf(w.lease)
	if h.ways[at] = slices.DeleteFunc(h.ways[at], func(other *way) bool { return other == w }); len(h.ways[at]) == 0 {
		delete(h.ways, at)
	}
}

func (h *Hub) waysTo(at place) []*way {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.ways[at])
}

// wayOf returns the open link for a lease, or nil.
func (h *Hub) wayOf(lease tunnel.Lease) *way {
	for _, w := range h.waysTo(placeOf(lease)) {
		if w.lease.ID == lease.ID {
			return w
		}
	}
	return nil
}
