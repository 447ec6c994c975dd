package hub

import (
	"context"
	"net"
	"slices"
	"strings"
	"sync/atomic"

	"example.com/spanglass/connectors/tunnellink"
	"example.com/spanglass/internal/tunnelwire"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/tunnel"
)

// arrival is what a client's opening request said.
type arrival struct {
	holder     *tunnel.Holder
	from, here string
	isCheck    bool
}

// guest is a client's connection to this replica.
type guest struct {
	way
	arrival
	host, version string

	stopUsing context.CancelFunc
	dismissed atomic.Bool
}

// greet makes a guest of a new connection, or closes it.
func (h *Host) greet(conn net.Conn, arrived arrival) {
	ctx, cancel := context.WithTimeout(h.life, greetTimeout)
	defer cancel()
	link, err := tunnellink.Open(ctx, conn)
	if err != nil {
		return
	}
	hello, err := link.Hello(ctx)
	if err == nil && !arrived.isCheck {
		err = h.admit(ctx, link, arrived, tunnel.Tidy(hello))
	}
	if err == nil {
		err = link.Accept(ctx)
	}
	if err != nil {
		h.log.Info("a tunnel's client did not get connected", "org", arrived.holder.OrgSlug, "error", err)
	}
	if err != nil || arrived.isCheck {
		link.Close()
	}
}

func (h *Host) admit(ctx context.Context, link *tunnellink.Link, arrived arrival, hello tunnelwire.Hello) error {
	lease := tunnel.Lease{
		Org: arrived.holder.Org, Tunnel: arrived.holder.ID, ID: db.NewID(), Client: hello.ID,
		Replica: h.id, ReplicaAddress: arrived.here,
	}
	if err := h.renewIfDue(ctx); err != nil {
		return err
	}
	if err := h.store.Begin(ctx, arrived.holder, lease, hello, arrived.from); err != nil {
		h.leases.end(lease) // it may have been committed all the same
		return err
	}
	g := &guest{
		way: way{Link: link, lease: lease, name: arrived.holder.Name}, arrival: arrived, host: hello.Host, version: hello.Version,
	}
	g.inUse, g.stopUsing = context.WithCancel(context.Background())
	h.record(g, "tunnel.connect", audit.Details{"allow": strings.Join(hello.Allow, ", ")})
	h.add(&g.way)
	h.guestsMu.Lock()
	h.guests = append(h.guests, g)
	h.guestsMu.Unlock()
	// Drain and Stop may have come too early to see it.
	switch {
	case h.life.Err() != nil:
		h.dismiss(g, replicaStops)
	case h.draining.Load():
		return link.AskToReconnect(ctx)
	}
	return nil
}

// The reasons that the audit log gives for the end of a connection.
const (
	tokenEnded   = "the token was rotated, or the tunnel removed"
	replicaStops = "the replica is stopping"
	clientWent   = "the client left, or the connection was lost"
)

// dismiss gives a guest no more streams, and closes it once the others have ended.
func (h *Host) dismiss(g *guest, reason string) {
	if g.dismissed.Swap(true) {
		return
	}
	h.remove(&g.way)
	g.stopUsing()
	h.leases.end(g.lease)
	h.record(g, "tunnel.disconnect", audit.Details{"reason": reason})
	finish := func() {
		g.Finish(h.grace)
		h.guestsMu.Lock()
		defer h.guestsMu.Unlock()
		h.guests = slices.DeleteFunc(h.guests, func(other *guest) bool { return other == g })
	}
	if !h.start(finish) {
		finish()
	}
}

func (h *Host) record(g *guest, action string, said audit.Details) {
	said["tunnel"], said["host"], said["address"], said["version"] = g.name, g.host, g.from, g.version
	entry := audit.NewEntry(g.holder.Actor(), action)
	entry.Arguments = said.JSON()
	h.audit.Add(g.holder.Org, entry)
}

func (h *Host) allGuests() []*guest {
	h.guestsMu.Lock()
	defer h.guestsMu.Unlock()
	return slices.Clone(h.guests)
}
