package hub

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/tunnelwire"
	"example.com/spanglass/tenancy/tunnel"
)

const (
	// dialTimeout lets two clients each run out of time, within a connection check's own limit.
	dialTimeout = 2*tunnelwire.DialTimeout + time.Second
	// A tunnel whose client was heard lately is probably between connections, so a dial waits for it.
	lately, patience, lookEvery = 15 * time.Second, 3 * time.Second, 100 * time.Millisecond
	lookTimeout                 = 5 * time.Second
)

// Dialer connects through one tunnel of one organisation. Its errors are *egress.TunnelError, unless
// Postgres could not be asked.
func (h *Hub) Dialer(org, id uuid.UUID) egress.Dialer {
	return func(ctx context.Context, _, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		s := &search{hub: h, at: place{org, id}, address: address, route: "none", refusals: map[string]tunnelwire.Refusal{}}
		conn, outcome, err := s.run(ctx)
		if h.Dialled != nil {
			h.Dialled(s.route, outcome)
		}
		return conn, err
	}
}

// search is one dial's way through a tunnel's connections.
type search struct {
	hub     *Hub
	at      place
	address string

	found tunnel.Whereabouts
	// refusals are each client's last word on the address.
	refusals map[string]tunnelwire.Refusal
	// tried has the leases that this round has used, and the replicas that it could not reach.
	tried             map[uuid.UUID]bool
	isFull, isCutOff  bool
	route, tunnelName string
}

func (s *search) run(ctx context.Context) (conn net.Conn, outcome string, err error) {
	for until := time.Now().Add(patience); ; {
		conn, err := s.round(ctx)
		switch {
		case conn != nil:
			return conn, "ok", nil
		case err != nil && len(s.refusals) == 0 && ctx.Err() == nil:
			return nil, "internal", err
		}
		mayReturn := len(s.refusals) == 0 && time.Since(s.found.LastContact) < lately
		if !mayReturn || time.Now().After(until) || ctx.Err() != nil {
			outcome, reason := s.explain()
			return nil, outcome, &egress.TunnelError{Reason: reason}
		}
		time.Sleep(lookEvery)
	}
}

// round tries each connection once: this replica's own, the relays that are open, and then the rest.
func (s *search) round(ctx context.Context) (conn net.Conn, err error) {
	s.tried, s.isFull, s.isCutOff = map[uuid.UUID]bool{}, false, false
	open := s.hub.waysTo(s.at)
	slices.SortStableFunc(open, func(a, b *way) int { return cmp.Compare(a.cost(), b.cost()) })
	for _, w := range open {
		if conn := s.try(ctx, w); conn != nil {
			return conn, nil
		}
	}
	if s.found, err = s.hub.locate(s.at); err != nil {
		return nil, err
	}
	for _, lease := range s.found.Live {
		if s.isDone(lease) || s.tried[lease.Replica] || lease.Replica == s.hub.id || ctx.Err() != nil {
			continue
		}
		w, err := s.hub.relayTo(lease, s.found.Name)
		if err != nil {
			s.tried[lease.Replica], s.isCutOff = errors.Is(err, errReplicaAway), true
			continue
		}
		if conn := s.try(ctx, w); conn != nil {
			return conn, nil
		}
	}
	return nil, nil
}

// cost puts a replica's own connections first, and among them the least busy.
func (w *way) cost() int {
	if w.isRelay() {
		return tunnelwire.MostStreams + w.Streams()
	}
	return w.Streams()
}

func (s *search) isDone(lease tunnel.Lease) bool {
	return s.tried[lease.ID] || s.refusals[lease.Client] != ""
}

func (s *search) try(ctx context.Context, w *way) net.Conn {
	if s.isDone(w.lease) || ctx.Err() != nil {
		return nil
	}
	s.tried[w.lease.ID], s.tunnelName, s.route = true, w.name, "local"
	if w.isRelay() {
		s.route = "relayed"
	}
	// A client that works has answered by then, if only to say that the backend did not.
	ctx, cancel := context.WithTimeout(ctx, tunnelwire.DialTimeout+time.Second)
	defer cancel()
	conn, err := w.Dial(ctx, s.address)
	switch refusal, _ := errors.AsType[tunnelwire.Refusal](err); refusal {
	case "", tunnelwire.Unavailable:
	case tunnelwire.Full:
		s.isFull = true
	default:
		s.refusals[w.lease.Client] = refusal
	}
	return conn
}

// locate asks Postgres once for all the dials that want to know at the same time.
func (h *Hub) locate(at place) (tunnel.Whereabouts, error) {
	found, err, _ := h.shared.Do("locate "+at.org.String()+at.tunnel.String(), func() (any, error) {
		ctx, cancel := context.WithTimeout(h.grace, lookTimeout)
		defer cancel()
		return h.store.Locate(ctx, at.org, at.tunnel)
	})
	return found.(tunnel.Whereabouts), err
}
