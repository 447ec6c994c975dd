package testenv

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/cmd/spanglass/localpg"
	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/dev/testenv/proxmoxtest"
	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/limit"
	"example.com/spanglass/tenancy/org"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/person/password"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/secret"
	"example.com/spanglass/tenancy/token"
)

// Option changes a replica's configuration.
type Option func(*server.Config)

// At fixes the clock that tools count relative times from.
func At(now time.Time) Option {
	return func(config *server.Config) { config.Now = func() time.Time { return now } }
}

// Server is one running replica. It may dial loopback, and stops when its test ends.
type Server struct {
	URL, OpsURL string
	DatabaseURL string
	// SuperuserURL sees the same database past row-level security.
	SuperuserURL string
	tenancy.Stores
	// Stop drains the replica, and returns what Serve did.
	Stop func() error

	replica *server.Server
	log     *logBuffer
}

var names atomic.Int64

// Start runs a replica on a database of its own.
func Start(t testing.TB, options ...Option) *Server {
	t.Helper()
	return StartOn(t, Postgres(t), options...)
}

// StartOn is Start in a given cluster.
func StartOn(t testing.TB, postgres *localpg.Server, options ...Option) *Server {
	t.Helper()
	keys, err := secret.ParseKeyring(secret.NewKey())
	must(t, err)
	name, databaseURL := EmptyDatabase(t, postgres)
	first := &Server{DatabaseURL: databaseURL, SuperuserURL: postgres.SuperuserURL(name), Stores: tenancy.Stores{Keys: keys}}
	return first.Replica(t, options...)
}

// Replica runs another replica on the same database, with the same keys.
func (s *Server) Replica(t testing.TB, options ...Option) *Server {
	t.Helper()
	public, ops := listen(t), listen(t)
	r := &Server{
		URL: "http://" + public.Addr().String(), OpsURL: "http://" + ops.Addr().String(),
		DatabaseURL: s.DatabaseURL, SuperuserURL: s.SuperuserURL, log: &logBuffer{},
	}
	database := Connect(t, s.DatabaseURL)
	_, err := database.Migrate(t.Context())
	must(t, err)
	config := server.Config{
		DB: database, Keys: s.Keys, PublicURL: &url.URL{Scheme: "http", Host: public.Addr().String()},
		Log:     slog.New(slog.NewJSONHandler(r.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Network: datasource.Network{Guard: LoopbackGuard()},
		People:  person.Policy{Cost: password.Cost{MemoryKiB: 8, Passes: 1}},
	}
	config.Sandbox, _ = sharedSandbox() // a test that needs it calls NeedWorker
	for _, option := range options {
		option(&config)
	}
	r.Stores = tenancy.NewStores(database, config.Keys, config.Network)
	r.People = person.NewStore(database, config.Keys, config.People)
	if config.Mail != nil {
		must(t, r.EnableMail())
	}
	r.replica, err = server.New(config)
	must(t, err)

	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- r.replica.Serve(ctx, public, ops) }()
	r.Stop = sync.OnceValue(func() error { stop(); return <-served })
	t.Cleanup(func() {
		for _, listener := range []net.Listener{public, ops} {
			connections.to(listener.Addr().String()).CloseIdleConnections() // one that never carried a request would hold up the drain
		}
		if err := r.Stop(); err != nil {
			t.Errorf("the server did not stop cleanly: %v", err)
		}
		if t.Failed() {
			log := r.Log()
			t.Logf("the end of the server's log:\n%s", log[max(0, len(log)-3000):])
		}
	})
	return r
}

// LoopbackGuard allows loopback, and whatever a test asks of it, neither resolves nor dials anything else.
func LoopbackGuard() egress.Guard {
	return egress.Guard{
		Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")},
		Resolve: func(_ context.Context, host string) ([]netip.Addr, error) {
			if host != "localhost" {
				return nil, &net.DNSError{Name: host, Err: "no such host", IsNotFound: true}
			}
			return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
		},
		Dial: func(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
			if !address.Addr().IsLoopback() {
				return nil, fmt.Errorf("a test tried to dial %s", address)
			}
			return new(net.Dialer).DialContext(ctx, "tcp", address.String())
		},
	}
}

func listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return listener
}

// Routes lists all that the replica serves on its public address.
func (s *Server) Routes() chi.Routes { return s.replica.Routes() }

// Log returns all that the replica has logged.
func (s *Server) Log() string { return s.log.String() }

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

// Org is an organisation that a test made.
type Org struct {
	org.Org
	Operator principal.Principal
	server   *Server
}

// NewOrg makes an organisation whose rate limit no test reaches by accident.
func (s *Server) NewOrg(t testing.TB) *Org {
	t.Helper()
	// The slug is in each result's link, so a varying length would move the cuts that recordings depend on.
	created, err := s.Orgs.Create(t.Context(), fmt.Sprintf("org-%04d", names.Add(1)))
	must(t, err)
	made := &Org{Org: created, Operator: principal.OperatorOf(created.ID), server: s}
	made.SetLimits(t, limit.Limits{CallsPerMinute: 1e6, Burst: 1e5, Concurrency: limit.Defaults().Concurrency})
	return made
}

// Sources are the URLs of datasources by kind. One may hold user:password@. Proxmox gets the token of its fake.
type Sources map[datasource.Kind]string

// Agent makes an organisation with the given datasources, and returns a client with the default scopes.
func (s *Server) Agent(t testing.TB, sources Sources) *Agent {
	t.Helper()
	made := s.NewOrg(t)
	for kind, address := range sources {
		settings := datasource.Settings{URL: &address}
		if parsed, err := url.Parse(address); err == nil && kind == datasource.Proxmox {
			parsed.User = nil
			settings = datasource.Settings{URL: new(parsed.String()), Secret: new(proxmoxtest.Token)}
		}
		made.Add(t, "", kind, settings)
	}
	return made.Agent(t, token.Spec{})
}

// SetLimits replaces the organisation's limits.
func (o *Org) SetLimits(t testing.TB, limits limit.Limits) {
	t.Helper()
	must(t, o.server.Orgs.SetLimits(t.Context(), o.Operator, limits))
	o.Limits = limits
}

// Mask adds a masking pattern.
func (o *Org) Mask(t testing.TB, pattern string) {
	t.Helper()
	must(t, o.server.Orgs.AddMaskPattern(t.Context(), o.Operator, pattern))
}

// Add stores a datasource without checking its connection.
func (o *Org) Add(t testing.TB, instance string, kind datasource.Kind, settings datasource.Settings) {
	t.Helper()
	_, err := o.server.Sources.Add(t.Context(), o.Operator, datasource.Change{Instance: instance, Kind: kind, Settings: settings, NoCheck: true})
	must(t, err)
}

// Agent makes a token, and returns a client that uses it.
func (o *Org) Agent(t testing.TB, spec token.Spec) *Agent {
	t.Helper()
	if spec.Name == "" {
		spec.Name = fmt.Sprintf("agent-%d", names.Add(1))
	}
	text, _, err := o.server.Tokens.Create(t.Context(), o.Operator, spec)
	must(t, err)
	return &Agent{URL: o.server.URL + "/mcp", Token: text, Name: spec.Name, Org: o}
}

// Audit returns the organisation's audit log, newest first, with all that this replica still had queued.
func (o *Org) Audit(t testing.TB) []audit.Entry {
	t.Helper()
	must(t, o.server.replica.FlushAudit(t.Context()))
	entries, err := audit.List(t.Context(), o.server.DB, o.ID, time.Time{}, 1e6)
	must(t, err)
	return entries
}
