package hub

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/coder/websocket"
	"github.com/google/uuid"

	"example.com/spanglass/connectors/tunnellink"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/tunnelwire"
	"example.com/spanglass/tenancy/tunnel"
)

// RelayPath is where a replica lets others use the connections that it holds.
const RelayPath = tunnelwire.Path + "/relay"

const (
	// The proof in a request keeps strangers from a handshake. It can be overheard, so the keys of that
	// handshake are what admits a caller.
	proofHeader, proofPurpose = "Spanglass-Relay", "tunnel relay request"
	hopPurpose                = "tunnel relay hop"

	// relayTimeout is short, since replicas are near each other and a dial has others to try.
	relayTimeout = 2 * time.Second
	// idleRelayLife is how long a relay stays open with no stream.
	idleRelayLife = time.Minute
)

var errReplicaAway = errors.New("the replica does not answer")

// subject binds a hop's proof and keys to one connection of one tunnel of one organisation.
func subject(lease tunnel.Lease) []byte {
	return slices.Concat(lease.Org[:], lease.Tunnel[:], lease.ID[:])
}

func (h *Hub) hopKeys(lease tunnel.Lease) tunnellink.HopKeys {
	return h.keys.Derive(hopPurpose, subject(lease))
}

// relayTo returns a link to the replica that holds a lease. All streams to that lease share it.
func (h *Hub) relayTo(lease tunnel.Lease, name string) (*way, error) {
	opened, err, _ := h.shared.Do("relay "+lease.ID.String(), func() (any, error) {
		if w := h.wayOf(lease); w != nil {
			return w, nil
		}
		link, err := h.call(lease)
		if errors.Is(err, errReplicaAway) {
			h.log.Warn("cannot relay to the replica that holds a tunnel's connection", "address", lease.ReplicaAddress, "error", err)
		}
		if err != nil {
			return nil, err
		}
		w := &way{Link: link, lease: lease, name: name}
		h.add(w)
		if !h.start(func() { h.keepRelay(w) }) {
			h.remove(w)
			link.Close()
		}
		return w, nil
	})
	w, _ := opened.(*way)
	return w, err
}

// call does not go through the egress guard: the address is a replica's own word, and no tenant's.
func (h *Hub) call(lease tunnel.Lease) (*tunnellink.Link, error) {
	ctx, cancel := context.WithTimeout(h.life, relayTimeout)
	defer cancel()
	query := url.Values{"org": {lease.Org.String()}, "tunnel": {lease.Tunnel.String()}, "lease": {lease.ID.String()}}
	address := url.URL{Scheme: "http", Host: lease.ReplicaAddress, Path: RelayPath, RawQuery: query.Encode()}
	ws, reply, err := websocket.Dial(ctx, address.String(), &websocket.DialOptions{ //nolint:bodyclose // the library closes it
		HTTPHeader: http.Header{proofHeader: {hex.EncodeToString(h.keys.Sign(proofPurpose, subject(lease)))}},
		HTTPClient: &http.Client{
			Transport:     &http.Transport{DisableKeepAlives: true}, // and no proxy
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	})
	if reply != nil && reply.StatusCode == http.StatusGone {
		return nil, err
	}
	var conn net.Conn
	if err == nil {
		conn, err = h.hopKeys(lease).Call(ctx, tunnelwire.Socket(ws))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errReplicaAway, err)
	}
	link, err := tunnellink.Open(ctx, conn)
	if err != nil {
		return nil, err
	}
	if err := link.Accept(ctx); err != nil {
		link.Close()
		return nil, err
	}
	return link, nil
}

func (h *Hub) keepRelay(w *way) {
	for h.life.Err() == nil && !w.IsOver() && w.Unused() < idleRelayLife {
		time.Sleep(sweepEvery)
	}
	h.remove(w)
	w.Finish(h.grace)
}

// Relay serves a request to RelayPath. If it fails it has written nothing: the error is Forbidden for a
// caller without the key, and NotFound, which must be answered with 410, if the connection is not here.
func (h *Hub) Relay(w http.ResponseWriter, r *http.Request) error {
	id := func(name string) uuid.UUID {
		parsed, _ := uuid.Parse(r.URL.Query().Get(name)) // no proof is for the zero id
		return parsed
	}
	lease := tunnel.Lease{Org: id("org"), Tunnel: id("tunnel"), ID: id("lease")}
	proof, _ := hex.DecodeString(r.Header.Get(proofHeader))
	if !h.keys.Verify(proofPurpose, subject(lease), proof) {
		return fault.New(fault.Forbidden, "only the replicas of this server may use the relay")
	}
	held := h.wayOf(lease)
	if held == nil || held.isRelay() {
		return fault.New(fault.NotFound, "this replica does not hold that connection")
	}
	if conn, isOpen := tunnellink.Upgrade(w, r); isOpen && !h.start(func() { h.serveRelay(conn, held) }) {
		_ = conn.Close()
	}
	return nil
}

// serveRelay lasts until the caller has finished, which may be after the client's own link has.
func (h *Hub) serveRelay(conn net.Conn, held *way) {
	defer context.AfterFunc(h.grace, func() { _ = conn.Close() })()
	ctx, cancel := context.WithTimeout(h.grace, relayTimeout)
	defer cancel()
	if secured, err := h.hopKeys(held.lease).Answer(ctx, conn); err == nil {
		tunnelwire.Exit{Dial: held.Dial}.Serve(held.inUse, secured)
	}
}
