package hub

import (
	"context"
	"maps"
	"sync"
	"time"

	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/tenancy/token"
	"example.com/spanglass/tenancy/tunnel"
)

const (
	// A replica's leases outlive two missed renewals.
	renewEvery, leaseLife = 5 * time.Second, 15 * time.Second
	// checkEvery leaves an announcement time to arrive, within the two seconds in which a token's end
	// takes effect. A check asks Postgres only after one has.
	checkEvery = 500 * time.Millisecond
	// sweepEvery is how soon a link that is over is noticed. No dial uses it meanwhile.
	sweepEvery = 200 * time.Millisecond
	// lastTimeout is for withdrawing all leases as the replica stops.
	lastTimeout = time.Second
)

// leases are what a replica has yet to tell Postgres of its own.
type leases struct {
	mu    sync.Mutex
	ended map[tunnel.Lease]time.Time
	// renewedAt is zero while the replica has never held a connection.
	renewedAt time.Time
}

func (l *leases) end(lease tunnel.Lease) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended == nil {
		l.ended = map[tunnel.Lease]time.Time{}
	}
	l.ended[lease] = time.Now()
}

func (l *leases) lastRenewal() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.renewedAt
}

// Run keeps the leases true, and cuts the connections whose token has ended, until ctx ends.
func (h *Host) Run(ctx context.Context) {
	_ = fanout.All(ctx,
		every(renewEvery/5, h.renew), every(sweepEvery, h.sweep), every(sweepEvery, h.withdraw), every(checkEvery, h.checkTokens))
}

func every(period time.Duration, work func(context.Context)) func(context.Context) error {
	return func(ctx context.Context) error {
		for ticks := time.Tick(period); ; {
			select {
			case <-ctx.Done():
				return nil
			case <-ticks:
				bounded, cancel := context.WithTimeout(ctx, renewEvery)
				work(bounded)
				cancel()
			}
		}
	}
}

func (h *Host) renew(ctx context.Context) {
	if connections, _ := h.Load(); connections > 0 {
		if err := h.renewIfDue(ctx); err != nil && h.life.Err() == nil {
			h.log.Warn("cannot renew the leases of tunnel connections", "error", err)
		}
	}
}

func (h *Host) renewIfDue(ctx context.Context) error {
	began := time.Now()
	if began.Sub(h.leases.lastRenewal()) < renewEvery || h.life.Err() != nil {
		return nil
	}
	if err := h.store.Renew(ctx, h.id, leaseLife); err != nil {
		return err
	}
	h.leases.mu.Lock()
	defer h.leases.mu.Unlock()
	h.leases.renewedAt = began
	return nil
}

// withdraw keeps what it could not write for the next time, or a lease would live as long as the replica.
func (h *Host) withdraw(ctx context.Context) {
	h.leases.mu.Lock()
	ended := maps.Clone(h.leases.ended)
	h.leases.mu.Unlock()
	for lease, at := range ended {
		if h.store.End(ctx, lease, at) != nil {
			return
		}
		h.leases.mu.Lock()
		delete(h.leases.ended, lease)
		h.leases.mu.Unlock()
	}
}

// sweep dismisses the guests that have gone.
func (h *Host) sweep(context.Context) {
	reason := clientWent
	if h.draining.Load() {
		reason = replicaStops
	}
	for _, g := range h.allGuests() {
		if g.IsOver() {
			h.dismiss(g, reason)
		}
	}
}

// checkTokens keeps a connection whose token cannot be checked just now: Postgres being away is no revocation.
func (h *Host) checkTokens(ctx context.Context) {
	for _, g := range h.allGuests() {
		_, err := h.Tokens.Verify(ctx, g.holder.Key)
		if _, isBad := token.AsRejection(err); isBad {
			h.dismiss(g, tokenEnded)
			g.Close()
		}
	}
}

// Stop withdraws all of the replica's leases at once, and takes no more streams. It closes each link
// when its requests have ended, or when ctx does.
func (h *Host) Stop(ctx context.Context) {
	defer context.AfterFunc(ctx, h.giveUp)()
	h.refuseMore()
	var parting fanout.Started
	for _, g := range h.allGuests() {
		parting.Start(ctx, func(context.Context) error { h.dismiss(g, replicaStops); return nil }, func(error) {})
	}
	if !h.leases.lastRenewal().IsZero() {
		lasting, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastTimeout)
		defer cancel()
		_ = h.store.Renew(lasting, h.id, 0) // failing that, they expire
	}
	parting.Wait()
	h.running.Wait()
}
