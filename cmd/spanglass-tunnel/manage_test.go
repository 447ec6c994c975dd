package main

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/cmd/spanglass-tunnel/client"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/tunnelwire"
	"example.com/spanglass/internal/version"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/tunnel"
)

func (p pair) manage(t *testing.T) {
	org := p.near.NewOrg(t)
	admin := org.Script(t)
	for _, name := range []string{"", "two words", "a/b", "sgt_pasted", db.NewID().String()} {
		send(t, admin, "POST", "/tunnels", args{"name": name}, 400, "a tunnel's name is")
	}
	first := send(t, admin, "POST", "/tunnels", args{"name": "office"}, 201, `"connected":false`, `"last_contact":null`)["token"].(string)
	send(t, admin, "POST", "/tunnels", args{"name": "OFFICE"}, 409, "already exists")
	running := p.near.TunnelClient(t, first, "Loki.Internal.:3100, 10.2.0.7/24:9090")
	send(t, admin, "GET", "/tunnels", nil, 200, `"connected":true`, `"connections":2`, `"address":"127.0.0.1"`,
		`"allow":["loki.internal:3100","10.2.0.0/24:9090"]`, fmt.Sprintf(`"version":%q`, version.String()))

	second := send(t, admin, "POST", "/tunnels/office/rotate", nil, 200, `"connected":false`)["token"].(string)
	if testenv.Await(t, running.Ended) == nil {
		t.Error("the client with the old token ended without an error")
	}
	p.near.TunnelClient(t, second, "loki.internal:3100").Stop()
	send(t, admin, "DELETE", "/tunnels/office", nil, 204)

	var entries string
	testenv.Eventually(t, testenv.Patience, "each connection has both its entries", func() bool {
		entries = ""
		for _, entry := range org.Audit(t) {
			entries += fmt.Sprintln(entry.ActorKind, entry.Action, string(entry.Arguments))
		}
		return strings.Count(entries, "tunnel tunnel.connect") == 4 && strings.Count(entries, "tunnel tunnel.disconnect") == 4
	})
	for _, phrase := range []string{
		"token tunnel.create", "token tunnel.rotate", "token tunnel.remove", "10.2.0.0/24:9090", "the token was rotated", "the client left",
	} {
		if !strings.Contains(entries, phrase) {
			t.Errorf("%q is not in the audit log:\n%s", phrase, entries)
		}
	}
	if all := entries + p.near.Log() + running.Log(); strings.Contains(all, first) || strings.Contains(all, second) {
		t.Error("a token is in a log")
	}
}

func (p pair) limits(t *testing.T) {
	org := p.near.NewOrg(t)
	var last tunnel.Issued
	for n := range tunnel.MostTunnels {
		last = org.Tunnel(t, fmt.Sprint("site-", n))
	}
	send(t, org.Script(t), "POST", "/tunnels", args{"name": "more"}, 409, "which is the most")

	// The count is over all replicas, so these stand for another's.
	holder, err := tunnel.NewVerifier(p.near.DB).Verify(t.Context(), tunnel.KeyOf(last.Token))
	must(t, err)
	elsewhere := db.NewID()
	must(t, p.near.Tunnels.Renew(t.Context(), elsewhere, time.Hour))
	for range tunnel.MostConnections {
		lease := tunnel.Lease{Org: org.ID, Tunnel: last.ID, ID: db.NewID(), Replica: elsewhere}
		must(t, p.near.Tunnels.Begin(t.Context(), holder, lease, tunnel.Tidy(tunnelwire.Hello{Host: "a\x00\x1b[2J\xff"}), "127.0.0.1"))
	}
	checker, err := client.New(client.Settings{URL: p.near.URL, Token: last.Token, Allow: "127.0.0.0/8:1"}, slog.New(slog.DiscardHandler))
	must(t, err)
	var said strings.Builder
	if checker.Check(t.Context(), &said) || !strings.Contains(said.String(), "hold 200 connections, which is the most") {
		t.Errorf("a further client is told: %s", &said)
	}
	p.link(t) // another organisation has its own allowance

	must(t, p.near.Tunnels.Renew(t.Context(), elsewhere, 0))
	if !checker.Check(t.Context(), &said) {
		t.Errorf("the leases of a replica that is gone still count: %s", &said)
	}

	p.tamper(t, "UPDATE tunnel_replicas SET seen_at = now() - interval '3h', expires_at = now() - interval '2h' WHERE id = $1", elsewhere)
	must(t, p.near.Tunnels.Sweep(t.Context(), org.ID))
	entries := slices.DeleteFunc(org.Audit(t), func(e audit.Entry) bool { return !strings.Contains(string(e.Arguments), "replica died") })
	if len(entries) != tunnel.MostConnections {
		t.Errorf("a replica that died left %d entries for its connections", len(entries))
	}
}
