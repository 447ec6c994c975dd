package hub

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/time/rate"

	"example.com/spanglass/connectors/tunnellink"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/memo"
	"example.com/spanglass/internal/share"
	"example.com/spanglass/internal/tunnelwire"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/tunnel"
)

const (
	// All of an organisation's connections can come to one replica at once. After that, they come slowly.
	connectBurst, connectsPerSecond = tunnel.MostConnections, 1
	trackedOrgs                     = 100_000
	greetTimeout                    = 8 * time.Second
	// When a replica dies, all its clients come to the others at once. Those beyond a few are told to come
	// back, or they would all wait for Postgres, at a cost in memory, until they timed out.
	mostGreetings, mostGreetingsOfOrg, greetingWait = 128, 16, 200 * time.Millisecond
)

// ErrDraining refuses a client at a replica that is stopping.
var ErrDraining = errors.New("this replica is stopping; connect again")

// Host is the hub of a replica: it also takes clients' connections, and keeps their leases.
type Host struct {
	*Hub
	// Tokens checks what a client presents.
	Tokens *tunnel.Verifier

	audit *audit.Queue
	// advertise is empty unless the operator has set it.
	advertise string
	arrivals  *memo.Cache[uuid.UUID, *rate.Limiter]
	greetings *share.Pool[uuid.UUID]
	leases    leases

	draining atomic.Bool

	guestsMu sync.Mutex
	// guests has each client's connection, from its lease until it is closed.
	guests []*guest
}

// NewHost returns a host that must be Run. advertise is where other replicas reach this one, or empty
// to have that found out.
func NewHost(hub *Hub, tokens *tunnel.Verifier, queue *audit.Queue, advertise string) *Host {
	return &Host{
		Hub: hub, Tokens: tokens, audit: queue, advertise: advertise,
		greetings: share.NewPool[uuid.UUID](share.Limit{Total: mostGreetings, Most: mostGreetingsOfOrg}),
		arrivals: memo.New[uuid.UUID, *rate.Limiter](memo.Options{
			Size: trackedOrgs, Life: connectBurst / connectsPerSecond * time.Second, Sliding: true,
		}),
	}
}

// Drain has the clients move to other replicas. Each connection works until its client has replaced it.
func (h *Host) Drain() {
	h.draining.Store(true)
	for _, g := range h.allGuests() {
		h.start(func() { _ = g.AskToReconnect(h.life) }) // one that does not hear finds its connection closed
	}
}

// Accept takes a client's WebSocket. If it fails, it has written nothing.
func (h *Host) Accept(w http.ResponseWriter, r *http.Request, holder *tunnel.Holder) error {
	isCheck := r.URL.Query().Has(tunnelwire.CheckParameter)
	if h.draining.Load() && !isCheck {
		return ErrDraining
	}
	waiting, stopWaiting := context.WithTimeout(r.Context(), greetingWait)
	defer stopWaiting()
	release, err := h.greetings.Take(waiting, holder.Org)
	if err != nil {
		return fault.New(fault.RateLimited, "many clients are connecting just now")
	}
	defer release()
	arrivals, _ := h.arrivals.GetOrMake(holder.Org, func() *rate.Limiter { return rate.NewLimiter(connectsPerSecond, connectBurst) })
	if !arrivals.Allow() {
		return fault.New(fault.RateLimited, "the organisation's tunnel clients are connecting too often")
	}
	if err := h.store.RequireRoom(r.Context(), holder.Org); err != nil {
		return err
	}
	w.Header().Set(tunnelwire.NameHeader, holder.OrgSlug+"/"+holder.Name)
	conn, isOpen := tunnellink.Upgrade(w, r)
	if !isOpen {
		return nil
	}
	from, _ := netip.ParseAddrPort(r.RemoteAddr)
	arrived := arrival{holder: holder, from: from.Addr().Unmap().String(), here: h.address(r), isCheck: isCheck}
	greeted := make(chan struct{})
	if h.start(func() { defer close(greeted); h.greet(conn, arrived) }) {
		<-greeted
	} else {
		_ = conn.Close()
	}
	return nil
}

// Load counts the clients' connections to this replica, and the streams in them.
func (h *Host) Load() (connections, streams int) {
	guests := h.allGuests()
	for _, g := range guests {
		streams += g.Streams()
	}
	return len(guests), streams
}
