package main

import (
	"context"
	"encoding/hex"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/jackc/pgx/v5"

	"example.com/spanglass/cmd/spanglass-tunnel/client"
	"example.com/spanglass/connectors/tunnellink"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/tunnelwire"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/secret"
	"example.com/spanglass/tenancy/token"
	"example.com/spanglass/tenancy/tunnel"
	"example.com/spanglass/tenancy/tunnel/hub"
)

// pair is two replicas inside the test. Clients connect to near, so calls to far are relayed.
type pair struct{ near, far *testenv.Server }

func TestTwoReplicas(t *testing.T) {
	t.Parallel()
	p := pair{near: testenv.Start(t)}
	p.far = p.near.Replica(t)
	for name, behaviour := range map[string]func(*testing.T){
		"no organisation can use another's tunnel":                   p.keepOrganisationsApart,
		"the relay refuses a caller without the key":                 p.relayNeedsTheKey,
		"rotating or removing cuts the connections":                  p.cutOff,
		"the server cannot make a client dial beyond its list":       p.keepToTheAllowList,
		"each error says which it is":                                p.nameEachError,
		"a dial that one client refuses is tried on another":         p.tryEachClient,
		"a stalled backend delays no other call":                     p.stall,
		"a broken tunnel is named for a backend with TLS and HTTP/2": p.cutUnderTLS,
		"a query that the backend drops is tried only once more":     p.dropped,
		"a client waits out a proxy that strips its token":           p.strippedToken,
		"every kind of datasource can use a tunnel":                  p.everyKind,
		"another tunnel needs the secret again":                      p.secretAgain,
		"the import knows a Grafana by its URL and tunnel":           p.importFromGrafana,
		"webhooks are posted through a tunnel":                       p.webhooks,
		"REST shows the clients, and the audit log their coming":     p.manage,
		"an organisation has only so many tunnels and connections":   p.limits,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			behaviour(t)
		})
	}
}

// linked is an organisation with a client, and a Loki that only that can reach.
type linked struct {
	*testenv.Org
	tunnel tunnel.Issued
	client *testenv.TunnelClient
	loki   *countingLoki
	// agents call near and far.
	agents []*testenv.Agent
}

func (p pair) link(t *testing.T) linked {
	l := linked{Org: p.near.NewOrg(t), loki: newCountingLoki(t, nil)}
	l.tunnel = l.Tunnel(t, "office")
	l.client = p.near.TunnelClient(t, l.tunnel.Token, testenv.AnyPrivate)
	l.loki.addTo(t, l.Org, testenv.Private(l.loki.URL), "office")
	l.agents = p.agents(t, l.Org)
	return l
}

func (p pair) agents(t *testing.T, org *testenv.Org) []*testenv.Agent {
	agent := org.Agent(t, token.Spec{})
	return []*testenv.Agent{agent, agent.On(p.far)}
}

// tamper changes the database behind the stores' backs.
func (p pair) tamper(t *testing.T, statement string, values ...any) {
	superuser, err := pgx.Connect(t.Context(), p.near.SuperuserURL)
	must(t, err)
	defer func() { _ = superuser.Close(t.Context()) }()
	_, err = superuser.Exec(t.Context(), statement, values...)
	must(t, err)
}

func (p pair) keepOrganisationsApart(t *testing.T) {
	own, other := p.link(t), p.near.NewOrg(t)
	for _, agent := range own.agents { // so that far has a relay open
		must(t, own.loki.ask(t.Context(), agent))
	}
	before, address := own.loki.requests(), testenv.Private(own.loki.URL)
	for _, name := range []string{"office", own.tunnel.ID.String()} {
		change := datasource.Change{Kind: datasource.Loki, Settings: datasource.Settings{URL: &address, Tunnel: &name}}
		if _, err := p.near.Sources.Add(t.Context(), other.Operator, change); err == nil || !strings.Contains(err.Error(), "there is no tunnel") {
			t.Errorf("naming %s gave %v", name, err)
		}
	}
	other.Tunnel(t, "office")
	own.loki.addTo(t, other, address, "office")
	for _, agent := range p.agents(t, other) {
		agent.Call(t, "loki_labels", nil).WantError(t, fault.Upstream, "no client is connected")
	}

	// Even if a row came to hold the other's id.
	p.tamper(t, "UPDATE datasources SET tunnel_id = $1 WHERE org_id = $2", own.tunnel.ID, other.ID)
	for _, agent := range p.agents(t, other) {
		testenv.Eventually(t, testenv.Patience, "the id leads nowhere", func() bool {
			return strings.Contains(agent.Call(t, "loki_labels", nil).Text, "tunnel has been removed")
		})
	}
	if own.loki.requests() != before {
		t.Error("the other organisation reached the backend")
	}
}

func (p pair) relayNeedsTheKey(t *testing.T) {
	own, other := p.link(t), p.link(t)
	leaseOf := func(l linked) tunnel.Lease {
		where, err := p.near.Tunnels.Locate(t.Context(), l.ID, l.tunnel.ID)
		must(t, err)
		return where.Live[0]
	}
	subject := func(l tunnel.Lease) []byte { return slices.Concat(l.Org[:], l.Tunnel[:], l.ID[:]) }
	strangers, err := secret.ParseKeyring(secret.NewKey())
	must(t, err)
	proof := func(keys *secret.Keyring, l tunnel.Lease) []byte {
		return keys.Sign("tunnel relay request", subject(l))
	}
	hop := func(keys *secret.Keyring, l tunnel.Lease) tunnellink.HopKeys {
		return keys.Derive("tunnel relay hop", subject(l))
	}
	// relay returns the status of the request, and whether the backend was then reached.
	relay := func(asked tunnel.Lease, proof []byte, keys tunnellink.HopKeys) (status int, reached bool) {
		query := url.Values{"org": {asked.Org.String()}, "tunnel": {asked.Tunnel.String()}, "lease": {asked.ID.String()}}
		ws, reply, err := websocket.Dial(t.Context(), p.near.URL+hub.RelayPath+"?"+query.Encode(), //nolint:bodyclose // the library closes it
			&websocket.DialOptions{HTTPHeader: http.Header{"Spanglass-Relay": {hex.EncodeToString(proof)}}})
		if err != nil {
			return reply.StatusCode, false
		}
		conn, err := keys.Call(t.Context(), tunnelwire.Socket(ws))
		if err != nil {
			return reply.StatusCode, false
		}
		link, err := tunnellink.Open(t.Context(), conn)
		if err != nil {
			return reply.StatusCode, false
		}
		defer link.Close()
		_, err = link.Dial(t.Context(), hostOf(testenv.Private(own.loki.URL)))
		return reply.StatusCode, err == nil
	}
	lease, foreign, keys := leaseOf(own), leaseOf(other), p.near.Keys
	asOther := tunnel.Lease{Org: other.ID, Tunnel: lease.Tunnel, ID: lease.ID}
	for _, c := range []struct {
		who     string
		asked   tunnel.Lease
		proof   []byte
		keys    tunnellink.HopKeys
		status  int
		reached bool
	}{
		{"a replica", lease, proof(keys, lease), hop(keys, lease), 101, true},
		{"no proof", lease, nil, hop(strangers, lease), 403, false},
		{"another server", lease, proof(strangers, lease), hop(strangers, lease), 403, false},
		{"another tunnel's proof", lease, proof(keys, foreign), hop(keys, foreign), 403, false},
		{"a replica acting for another organisation", asOther, proof(keys, asOther), hop(keys, asOther), 410, false},
		// These would trust the replica, so that it is the replica that must refuse them.
		{"an overheard proof", lease, proof(keys, lease), append(hop(strangers, lease), hop(keys, lease)...), 101, false},
		{"another tunnel's key", lease, proof(keys, lease), append(hop(keys, foreign), hop(keys, lease)...), 101, false},
	} {
		if status, reached := relay(c.asked, c.proof, c.keys); status != c.status || reached != c.reached {
			t.Errorf("%s got HTTP %d, and reached the backend: %v", c.who, status, reached)
		}
	}

	// A command has the key too.
	conn, err := hub.New(p.far.Tunnels, keys, slog.New(slog.DiscardHandler)).
		Dialer(own.ID, own.tunnel.ID)(t.Context(), "tcp", hostOf(testenv.Private(own.loki.URL)))
	must(t, err)
	must(t, conn.Close())
}

func (p pair) cutOff(t *testing.T) {
	// Each is done on the other replica, so that near has to hear of it.
	for name, end := range map[string]func(context.Context, linked) error{
		"rotate": func(ctx context.Context, l linked) error {
			_, err := p.far.Tunnels.Rotate(ctx, l.Operator, "office")
			return err
		},
		"remove": func(ctx context.Context, l linked) error {
			_, err := p.far.Tunnels.Remove(ctx, l.Operator, "office")
			return err
		},
		"remove the organisation": func(ctx context.Context, l linked) error {
			_, err := p.far.Orgs.CutOff(ctx, l.ID)
			return err
		},
	} {
		l := p.link(t)
		inFlight := []<-chan testenv.Response{l.loki.hold(t, l.agents[0]), l.loki.hold(t, l.agents[1])}
		must(t, end(t.Context(), l))
		testenv.Eventually(t, 2*time.Second, name+" cuts a connection", func() bool {
			return strings.Contains(l.client.Log(), "a connection was lost")
		})
		if err := testenv.Await(t, l.client.Ended); !errors.Is(err, client.ErrRejected) {
			t.Errorf("%s: the client ended with %v", name, err)
		}
		for _, reply := range inFlight {
			if response := testenv.Await(t, reply); answered(response) {
				t.Errorf("%s: a call in flight got %s", name, response.Body)
			}
		}
		l.loki.wantNoneTwice(t)
	}
}

func (p pair) keepToTheAllowList(t *testing.T) {
	org, open, closed := p.near.NewOrg(t), newCountingLoki(t, nil), newCountingLoki(t, nil)
	made := org.Tunnel(t, "office")
	running := p.near.TunnelClient(t, made.Token, testenv.Private(open.URL))
	// The hub is the server with none of its own checks on a URL.
	dial := hub.New(p.far.Tunnels, p.far.Keys, slog.New(slog.DiscardHandler)).Dialer(org.ID, made.ID)
	for _, address := range []string{hostOf(testenv.Private(closed.URL)), hostOf(closed.URL), hostOf(open.URL)} {
		if _, err := dial(t.Context(), "tcp", address); err == nil || !strings.Contains(err.Error(), "not on the allow-list") {
			t.Errorf("%s gave %v", address, err)
		}
		if !strings.Contains(running.Log(), `allow-list" address=`+address) {
			t.Errorf("the client did not log %s: %s", address, running.Log())
		}
	}
	if strings.Contains(running.Log(), "msg=dialled") {
		t.Errorf("the client dialled: %s", running.Log())
	}
	conn, err := dial(t.Context(), "tcp", hostOf(testenv.Private(open.URL)))
	must(t, err)
	must(t, conn.Close())
	if !strings.Contains(running.Log(), "msg=dialled") {
		t.Errorf("the client did not log its dial: %s", running.Log())
	}
}
