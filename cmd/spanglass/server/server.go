// Package server wires the parts of Spanglass into one replica, and runs it from start to drain.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-chi/chi/v5"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"example.com/spanglass/api"
	"example.com/spanglass/api/admin"
	"example.com/spanglass/cmd/spanglass/jobs"
	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/connectors/smtp"
	"example.com/spanglass/internal/clientaddr"
	"example.com/spanglass/internal/memory"
	"example.com/spanglass/internal/observe"
	"example.com/spanglass/internal/sandbox"
	"example.com/spanglass/mcp"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/mcp/toolsets"
	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/grant"
	"example.com/spanglass/tenancy/limit"
	"example.com/spanglass/tenancy/oauthclient"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/secret"
	"example.com/spanglass/tenancy/token"
	"example.com/spanglass/tenancy/tunnel/hub"
	"example.com/spanglass/web"
	"example.com/spanglass/web/signin"
)

const readyTimeout = 2 * time.Second

// Config describes a replica. DB, Keys, PublicURL and Log are required; the rest have defaults.
type Config struct {
	DB        *db.DB
	Keys      *secret.Keyring
	PublicURL *url.URL
	Log       *slog.Logger

	Network datasource.Network
	People  person.Policy
	OAuth   OAuth
	// Provider is nil without single sign-on.
	Provider *signin.Provider
	// Mail is nil without SMTP.
	Mail *smtp.Sender
	// TrustedProxies are the peers whose X-Forwarded-For is believed.
	TrustedProxies []netip.Prefix
	// AllowedOrigins are the other sites whose pages may call MCP.
	AllowedOrigins []string
	Tracer         trace.Tracer
	Toolsets       []tool.Set
	// Sandbox runs code. Without one, execute is not listed.
	Sandbox *sandbox.Sandbox
	// Now is the clock that tools count relative times from.
	Now           func() time.Time
	CallTimeout   time.Duration
	DrainTimeout  time.Duration
	AuditCapacity audit.Capacity
	// AuditRetention is how long audit entries are kept.
	AuditRetention time.Duration
	RESTLimits     limit.Limits
	// WatchPeriod is how often each watch is evaluated.
	WatchPeriod time.Duration
	// SharedLimits is nil without Redis.
	SharedLimits *limit.Shared
	// DrainDelay is how long a replica that is told to stop goes on accepting, while it reports that it is not ready.
	DrainDelay time.Duration
	// Advertise, if set, is the host and port at which other replicas reach this one.
	Advertise string
}

// Server is one replica.
type Server struct {
	config      Config
	audit       *audit.Queue
	uses        *token.Uses
	jobs        *jobs.Runner
	tunnels     *hub.Host
	router      chi.Router
	public, ops http.Handler
	draining    atomic.Bool
}

// New wires a replica on a database that has been migrated.
func New(config Config) (*Server, error) {
	config.setDefaults()
	s := &Server{config: config, audit: audit.NewQueue(config.DB, config.Log, config.AuditCapacity)}
	s.uses = token.NewUses(config.DB, config.Log)
	metrics := observe.NewMetrics()
	metrics.Gauge("spanglass_audit_queue_bytes", "Audit entries that wait to be written.", func() float64 { return float64(s.audit.Bytes()) })
	metrics.Gauge("spanglass_reply_memory_bytes", "What calls in flight are charged for backends' replies.", func() float64 {
		return float64(config.Network.Memory.Used())
	})
	if config.SharedLimits != nil {
		metrics.Gauge("spanglass_shared_limits_up", "Whether Redis answered when it was last asked.", func() float64 {
			if config.SharedLimits.Down() {
				return 0
			}
			return 1
		})
	}

	s.tunnels = hostTunnels(config, s.audit, metrics)
	config.Network.Tunnel = s.tunnels.Dialer

	stores := tenancy.NewStores(config.DB, config.Keys, config.Network)
	stores.People = person.NewStore(config.DB, config.Keys, config.People)
	if config.Mail != nil {
		if err := stores.EnableMail(); err != nil {
			return nil, err
		}
	}
	tenants := access.NewDirectory(stores)
	runner := tool.NewRunner(tool.Config{
		Catalog: tool.NewCatalog(config.Toolsets...), Tenants: tenants, Audit: s.audit,
		Limiter: limit.NewLimiter(time.Now).Sharing(config.SharedLimits, "calls"),
		Keys:    config.Keys, Log: config.Log, Metrics: metrics, Tracer: config.Tracer, Now: config.Now, Timeout: config.CallTimeout,
		PublicURL: config.PublicURL, Sandbox: config.Sandbox, Memory: config.Network.Memory,
	})
	endpoint, err := mcp.NewHandler(runner, config.PublicURL.Hostname(), config.Log)
	if err != nil {
		return nil, err
	}
	s.jobs, err = jobs.NewRunner(jobs.Config{
		Stores: stores, Log: config.Log, AuditRetention: config.AuditRetention, Tools: runner, Tenants: tenants,
		Network: config.Network, PublicURL: config.PublicURL, Now: config.Now, WatchPeriod: config.WatchPeriod,
		Mail: config.Mail,
	})
	if err != nil {
		return nil, err
	}
	routes := api.Config{
		PublicURL: config.PublicURL, MCP: endpoint, Tokens: token.NewVerifier(config.DB, time.Now), Tenants: tenants,
		Grants: grant.NewVerifier(config.DB), Uses: s.uses, Ready: s.ready, Log: config.Log, Metrics: metrics,
		Audit: s.audit, Tunnels: s.tunnels, AllowedOrigins: config.AllowedOrigins,
	}
	routes.Admin = admin.Config{
		Stores: stores, Runner: runner, PublicURL: config.PublicURL, Log: config.Log,
		Limits: config.RESTLimits, Shared: config.SharedLimits, Now: config.Now,
	}
	routes.Console = web.NewRouter(web.Config{
		PublicURL: config.PublicURL, Stores: stores, Tenants: tenants, Runner: runner, Log: config.Log, NotFound: api.NotFound,
		Clients:        oauthclient.NewDirectory(stores.Clients, config.Network.Guard, config.OAuth.DocumentRoots),
		AuditRetention: config.AuditRetention,
		Provider:       config.Provider,
		Export:         admin.Exporter(stores, tenants),
	})
	routes.OAuth = oauthConfig(config, stores, routes)
	s.router = api.NewRouter(routes)
	s.public, s.ops = clientaddr.Behind(config.TrustedProxies)(s.router), api.NewOpsRouter(routes)
	return s, nil
}

func (c *Config) setDefaults() {
	c.DrainTimeout = cmp.Or(c.DrainTimeout, defaultDrainTimeout)
	c.AuditCapacity = cmp.Or(c.AuditCapacity, audit.DefaultCapacity())
	c.AuditRetention = cmp.Or(c.AuditRetention, jobs.DefaultAuditRetention)
	c.WatchPeriod = cmp.Or(c.WatchPeriod, jobs.DefaultWatchPeriod)
	c.Network.Pool = cmp.Or(c.Network.Pool, egress.NewPool(mostIdleConnections()))
	c.Network.Memory = cmp.Or(c.Network.Memory, memory.NewBudget(memory.DefaultBytes))
	if c.Tracer == nil {
		c.Tracer = noop.Tracer{}
	}
	if c.Toolsets == nil {
		c.Toolsets = toolsets.All()
	}
	if c.Now == nil {
		c.Now = time.Now
	}
}

// ready's errors are shown to anyone, so they hold no detail.
func (s *Server) ready(ctx context.Context) error {
	if s.draining.Load() {
		return errors.New("draining")
	}
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	if s.config.DB.Ping(ctx) != nil {
		return errors.New("the database does not answer")
	}
	return nil
}

// Routes lists all that the public address serves.
func (s *Server) Routes() chi.Routes { return s.router }

// FlushAudit writes the audit entries that are waiting.
func (s *Server) FlushAudit(ctx context.Context) error { return s.audit.Flush(ctx) }

// ParsePublicURL reads the URL that clients see. Tokens cross it, so it must be HTTPS unless it is loopback.
func ParsePublicURL(text string) (*url.URL, error) {
	parsed, err := egress.ParseURL(text)
	switch {
	case err != nil:
		return nil, err
	case parsed.Scheme != "https" && !egress.IsLoopback(parsed.Hostname()):
		return nil, errors.New("it must be https, unless its host is loopback")
	case parsed.User != nil || parsed.RawQuery != "" || (parsed.Path != "" && parsed.Path != "/" && parsed.Path != "/mcp"):
		return nil, errors.New("it must be only a scheme and a host, such as https://spanglass.example.com")
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[parsed.Scheme]
	return &url.URL{Scheme: parsed.Scheme, Host: strings.TrimSuffix(parsed.Host, defaultPort)}, nil
}
