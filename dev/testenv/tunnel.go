package testenv

import (
	"context"
	"log/slog"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"example.com/spanglass/cmd/spanglass-tunnel/client"
	"example.com/spanglass/internal/dial"
	"example.com/spanglass/tenancy/tunnel"
)

// Private returns the URL of a backend on loopback under a name that only a TunnelClient resolves.
func Private(url string) string { return strings.Replace(url, "127.0.0.1", "backend.internal", 1) }

// AnyPrivate is the allow-list for every Private URL.
const AnyPrivate = "backend.internal:1-65535"

// Tunnel makes a tunnel.
func (o *Org) Tunnel(t testing.TB, name string) tunnel.Issued {
	t.Helper()
	made, err := o.server.Tunnels.Create(t.Context(), o.Operator, name)
	must(t, err)
	return made
}

// TunnelClient is a spanglass-tunnel inside the test. It dials only loopback.
type TunnelClient struct {
	// Ended gets what Run returned, unless Stop has taken it.
	Ended chan error
	// Stop lets its requests finish, and returns when it has.
	Stop func()
	// Log returns all that it has logged.
	Log func() string
}

// TunnelClient starts a client of this replica, and returns once it has both its connections.
func (s *Server) TunnelClient(t testing.TB, token, allow string) *TunnelClient {
	t.Helper()
	log := &logBuffer{}
	made, err := client.New(client.Settings{URL: s.URL, Token: token, Allow: allow}, slog.New(slog.NewTextHandler(log, nil)))
	must(t, err)
	guard := LoopbackGuard()
	made.Network = dial.Network{Dial: guard.Dial, Resolve: func(ctx context.Context, host string) ([]netip.Addr, error) {
		return guard.Resolve(ctx, strings.Replace(host, "backend.internal", "localhost", 1))
	}}
	ctx, stop := context.WithCancel(context.Background())
	running := &TunnelClient{Ended: make(chan error, 1), Log: log.String}
	running.Stop = sync.OnceFunc(func() { stop(); <-running.Ended })
	go func() {
		defer close(running.Ended)
		running.Ended <- made.Run(ctx)
	}()
	t.Cleanup(running.Stop)
	Eventually(t, Patience, "the tunnel's client connects", func() bool { return strings.Count(log.String(), "msg=connected") >= 2 })
	return running
}
