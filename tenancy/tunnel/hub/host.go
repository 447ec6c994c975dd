package hub

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/google/uuid"
	"golang.org/x/time/rate"

	"example.com/spanglass/connectors/tunnellink"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/memo"
	"example.com/spanglass/internal/tunnelwire"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/token"
	"example.com/spanglass/tenancy/tunnel"
)

const (
	// All of an organisation's connections can come to one replica at once. After that, they come slowly.
	connectBurst, connectsPerSecond = tunnel.MostConnections, 1
	trackedOrgs                     = 100_000
	greetTimeout                    = 8 * time.Second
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
	leases    leases

	// draining ends when clients are to move to other replicas.
	draining context.Context
	drain    context.CancelFunc

	heldMu sync.Mutex
	// held has each client's link until it is closed, with the token that it presented.
	held map[*tunnellink.Link]token.Key
}

// NewHost returns a host that must be Run. advertise is where other replicas reach this one, or empty
// to have that found out.
func NewHost(hub *Hub, tokens *tunnel.Verifier, queue *audit.Queue, advertise string) *Host {
	h := &Host{
		Hub: hub, Tokens: tokens, audit: queue, advertise: advertise, held: map[*tunnellink.Link]token.Key{},
		arrivals: memo.New[uuid.UUID, *rate.Limiter](memo.Options{
			Size: trackedOrgs, Life: connectBurst / connectsPerSecond * time.Second, Sliding: true,
		}),
	}
	h.draining, h.drain = context.WithCancel(context.Background())
	return h
}

// Drain has the clients move to other replicas. Each connection works until its client has replaced it.
func (h *Host) Drain() { h.drain() }

// Accept takes a client's WebSocket. If it fails, it has written nothing.
func (h *Host) Accept(w http.ResponseWriter, r *http.Request, holder *tunnel.Holder) error {
	isCheck := r.URL.Query().Has(tunnelwire.CheckParameter)
	if h.draining.Err() != nil && !isCheck {
		return ErrDraining
	}
	arrivals, _ := h.arrivals.GetOrMake(holder.Org, func() *rate.Limiter { return rate.NewLimiter(connectsPerSecond, connectBurst) })
	if !arrivals.Allow() {
		return fault.New(fault.RateLimited, "the organisation's tunnel clients are connecting too often")
	}
	if err := h.store.RequireRoom(r.Context(), holder.Org); err != nil {
		return err
	}
	w.Header().Set(tunnelwire.NameHeader, holder.OrgSlug+"/"+holder.Name)
	ws, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{tunnelwire.Subprotocol}})
	if err != nil {
		return nil //nolint:nilerr // Accept has answered
	}
	from, _ := netip.ParseAddrPort(r.RemoteAddr)
	arrived := arrival{holder: holder, from: from.Addr().Unmap().String(), here: h.address(r), isCheck: isCheck}
	conn := tunnelwire.Socket(ws)
	// The request, and its goroutine's grown stack, are not kept for as long as the connection.
	if !h.start(func() { h.hold(conn, arrived) }) {
		_ = conn.Close()
	}
	return nil
}

// arrival is what the opening request said.
type arrival struct {
	holder     *tunnel.Holder
	from, here string
	isCheck    bool
}

func (h *Host) hold(conn net.Conn, arrived arrival) {
	link, err := tunnellink.Open(h.life, conn)
	if err != nil {
		return
	}
	defer link.Close()
	defer context.AfterFunc(h.grace, link.Close)()
	h.note(link, arrived.holder.Key)
	defer h.note(link, "")
	w, hello, err := h.greet(link, arrived)
	if err != nil {
		h.log.Info("a tunnel's client did not get connected", "org", arrived.holder.OrgSlug, "error", err)
	}
	if w == nil {
		return
	}
	said := audit.Details{"tunnel": w.name, "host": hello.Host, "address": arrived.from, "version": hello.Version}
	h.record(arrived.holder, "tunnel.connect", said, "allow", strings.Join(hello.Allow, ", "))

	h.add(w)
	keep := context.AfterFunc(h.draining, func() { _ = link.AskToReconnect(h.life) })
	err = link.Stay(h.life)
	keep()
	h.remove(w)
	close(w.left)
	h.leases.end(w.lease)
	h.record(arrived.holder, "tunnel.disconnect", said, "reason", h.whyEnded(link, err))
	link.Finish(h.grace)
}

// greet returns a way that has its lease, or nil for a check or a failure.
func (h *Host) greet(link *tunnellink.Link, arrived arrival) (*way, tunnelwire.Hello, error) {
	ctx, cancel := context.WithTimeout(h.life, greetTimeout)
	defer cancel()
	hello, err := link.Hello(ctx)
	if err == nil && arrived.isCheck {
		err = link.Stay(ctx)
	}
	if err != nil || arrived.isCheck {
		return nil, hello, err
	}
	hello = tunnel.Tidy(hello)
	lease := tunnel.Lease{
		Org: arrived.holder.Org, Tunnel: arrived.holder.ID, ID: db.NewID(), Client: hello.ID,
		Replica: h.id, ReplicaAddress: arrived.here,
	}
	if err = h.renewIfDue(ctx); err == nil {
		err = h.store.Begin(ctx, arrived.holder, lease, hello, arrived.from)
	}
	if err != nil {
		h.leases.end(lease) // it may have been committed all the same
		return nil, hello, err
	}
	return &way{Link: link, lease: lease, name: arrived.holder.Name, left: make(chan struct{})}, hello, nil
}

func (h *Host) whyEnded(link *tunnellink.Link, stay error) string {
	h.heldMu.Lock()
	_, isHeld := h.held[link]
	h.heldMu.Unlock()
	switch {
	case !isHeld:
		return "the token was rotated, or the tunnel removed"
	case h.draining.Err() != nil:
		return "the replica is stopping"
	case stay == nil:
		return "the client is stopping"
	}
	return "the connection was lost"
}

func (h *Host) record(holder *tunnel.Holder, action string, said audit.Details, name, value string) {
	entry := audit.NewEntry(holder.Actor(), action)
	said[name] = value
	entry.Arguments = said.JSON()
	delete(said, name)
	h.audit.Add(holder.Org, entry)
}

// note keeps the token that a link presented, or with no key forgets the link.
func (h *Host) note(link *tunnellink.Link, key token.Key) {
	h.heldMu.Lock()
	defer h.heldMu.Unlock()
	if key == "" {
		delete(h.held, link)
	} else {
		h.held[link] = key
	}
}

// Load counts the clients' connections to this replica, and the streams in them.
func (h *Host) Load() (connections, streams int) {
	h.heldMu.Lock()
	defer h.heldMu.Unlock()
	for link := range h.held {
		streams += link.Streams()
	}
	return len(h.held), streams
}
