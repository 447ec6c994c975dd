package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	stdlog "log"
	"log/slog"
	"net"
	"net/url"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"example.com/spanglass/api"
	"example.com/spanglass/cmd/spanglass/headroom"
	"example.com/spanglass/cmd/spanglass/jobs"
	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/internal/observe"
	"example.com/spanglass/internal/version"
	"example.com/spanglass/tenancy/limit"
	"example.com/spanglass/tenancy/tunnel/hub"
)

const (
	traceFlushTimeout = 2 * time.Second
	// longestStop is a little under the 25 seconds that the manual promises, and over what the steps
	// of stopping take.
	longestStop = 24 * time.Second
)

// serverFlags are shared by serve and dev.
type serverFlags struct {
	PublicURL    string     `env:"SPANGLASS_PUBLIC_URL" placeholder:"URL" help:"The URL that clients see; HTTPS unless loopback."`
	RefreshGrace string     `env:"SPANGLASS_REFRESH_GRACE" default:"5m" help:"How long an OAuth refresh token still works after it is spent."`
	OpsListen    string     `env:"SPANGLASS_OPS_LISTEN" placeholder:"ADDRESS" help:"Where to serve /metrics and /debug/pprof. Off by default."`
	LogLevel     slog.Level `env:"SPANGLASS_LOG_LEVEL" default:"info" help:"debug, info, warn or error."`
	RedisURL     string     `env:"SPANGLASS_REDIS_URL" placeholder:"URL" help:"Redis or Valkey, through which replicas share their rate limits."`
	DrainDelay   string     `env:"SPANGLASS_DRAIN_DELAY" default:"0s" help:"How long to go on accepting calls after SIGTERM, while a load balancer notices /readyz."`
	Advertise    string     `env:"SPANGLASS_ADVERTISE" placeholder:"HOST:PORT" help:"Where other replicas reach this one, to use its tunnels. By default its listen address."`

	AuditRetention string `env:"SPANGLASS_AUDIT_RETENTION" default:"90d" help:"How long audit entries, and so usage figures, are kept."`
	WatchPeriod    string `env:"SPANGLASS_WATCH_PERIOD" default:"1m" help:"How often each watch is evaluated."`

	AllowedOrigins []string `env:"SPANGLASS_ALLOWED_ORIGINS" placeholder:"ORIGIN" help:"Other sites whose pages may call MCP, such as https://app.example.com."`
	signInFlags
	codeFlags
}

type serveCommand struct {
	Listen string `env:"SPANGLASS_LISTEN" default:":8080" help:"The address to serve on."`
	serverFlags
}

func (c *serveCommand) Run(e *env) error {
	if e.DatabaseURL == "" {
		return errors.New("SPANGLASS_DATABASE_URL is not set; to try Spanglass with no settings, run: spanglass dev")
	}
	if e.MasterKey == "" {
		return errNoMasterKey
	}
	bound, err := c.bind(c.Listen)
	if err != nil {
		return err
	}
	defer bound.close()
	if c.PublicURL == "" && !bound.public.Addr().(*net.TCPAddr).IP.IsLoopback() {
		return errors.New("SPANGLASS_PUBLIC_URL is not set; it is needed unless SPANGLASS_LISTEN is a loopback address")
	}
	log := slog.New(slog.NewJSONHandler(e.notices, &slog.HandlerOptions{Level: c.LogLevel}))
	// Each step of stopping has its own deadline. This is for what has none, such as a write to a log
	// that nobody reads.
	context.AfterFunc(e.ctx, func() {
		time.AfterFunc(bound.drainDelay+longestStop, func() { os.Exit(1) })
	})
	return e.withDatabase(func(opened installation) error {
		// Or it would report that it is ready, and a rollout would replace every replica that works.
		if err := opened.Keys.RequireAll(e.ctx, opened.DB); err != nil {
			return err
		}
		return bound.serve(e.ctx, opened, log)
	})
}

// listeners are bound before anything slow, so that a port in use is reported at once.
type listeners struct {
	public, ops net.Listener
	oauth       server.OAuth
	publicURL   *url.URL
	retention   time.Duration
	watchPeriod time.Duration
	drainDelay  time.Duration
	redisURL    string
	advertise   string
	origins     []string
	code        codeFlags
	// signIn has only what signInFlags set.
	signIn server.Config
}

func (f serverFlags) bind(address string) (bound listeners, err error) {
	if bound.oauth.RefreshGrace, err = server.ParseRefreshGrace(f.RefreshGrace); err != nil {
		return bound, fmt.Errorf("SPANGLASS_REFRESH_GRACE: %w", err)
	}
	if f.PublicURL != "" {
		if bound.publicURL, err = server.ParsePublicURL(f.PublicURL); err != nil {
			return bound, fmt.Errorf("SPANGLASS_PUBLIC_URL: %w", err)
		}
	}
	if bound.watchPeriod, err = jobs.ParseWatchPeriod(f.WatchPeriod); err != nil {
		return bound, fmt.Errorf("SPANGLASS_WATCH_PERIOD: %w", err)
	}
	if bound.retention, err = jobs.ParseRetention(f.AuditRetention); err != nil {
		return bound, fmt.Errorf("SPANGLASS_AUDIT_RETENTION: %w", err)
	}
	if bound.drainDelay, err = time.ParseDuration(strings.TrimSpace(f.DrainDelay)); err != nil || bound.drainDelay < 0 {
		return bound, fmt.Errorf("SPANGLASS_DRAIN_DELAY: %q is not a duration such as 5s", f.DrainDelay)
	}
	if bound.advertise, err = hub.ParseAdvertise(f.Advertise); err != nil {
		return bound, fmt.Errorf("SPANGLASS_ADVERTISE: %w", err)
	}
	if bound.origins, err = api.ParseOrigins(f.AllowedOrigins); err != nil {
		return bound, fmt.Errorf("SPANGLASS_ALLOWED_ORIGINS: %w", err)
	}
	bound.redisURL = strings.TrimSpace(f.RedisURL)
	bound.code = f.codeFlags
	if err := bound.code.check(); err != nil {
		return bound, err
	}
	if bound.public, err = listen(address); err != nil {
		return bound, fmt.Errorf("%w; choose another address with SPANGLASS_LISTEN or --listen", err)
	}
	if f.OpsListen != "" {
		if bound.ops, err = listen(f.OpsListen); err != nil {
			bound.close()
			return bound, fmt.Errorf("%w; choose another address with SPANGLASS_OPS_LISTEN or --ops-listen", err)
		}
	}
	if bound.publicURL == nil {
		local := *bound.public.Addr().(*net.TCPAddr)
		if !local.IP.IsLoopback() {
			local.IP = net.IPv4(127, 0, 0, 1)
		}
		bound.publicURL = &url.URL{Scheme: "http", Host: local.String()}
	}
	if bound.signIn, err = f.configure(bound.publicURL); err != nil {
		bound.close()
	}
	return bound, err
}

// listen takes a bare port to mean that port on loopback.
func listen(address string) (net.Listener, error) {
	if _, err := strconv.ParseUint(address, 10, 16); err == nil {
		address = "127.0.0.1:" + address
	}
	return net.Listen("tcp", address)
}

func (l listeners) close() {
	for _, listener := range []net.Listener{l.public, l.ops} {
		if listener != nil {
			_ = listener.Close() // the server has usually closed it
		}
	}
}

func (l listeners) serve(ctx context.Context, opened installation, log *slog.Logger) error {
	slog.SetDefault(log) // for the panics that fanout catches
	// net/http writes the start of a reply that nobody asked for here, and that is a tenant's data.
	stdlog.SetOutput(io.Discard)

	tracer, flushTraces, err := observe.NewTracer(ctx)
	if err != nil {
		return err
	}
	defer func() {
		flushing, cancel := context.WithTimeout(context.WithoutCancel(ctx), traceFlushTimeout)
		defer cancel()
		if err := flushTraces(flushing); err != nil {
			log.Warn("the last spans were not exported", "error", err)
		}
	}()
	var shared *limit.Shared
	if l.redisURL != "" {
		limit.SilenceRedis()
		if shared, err = limit.OpenShared(l.redisURL, log); err != nil {
			return fmt.Errorf("SPANGLASS_REDIS_URL: %w", err)
		}
		defer shared.Close()
	}
	replica, err := server.New(server.Config{
		DB: opened.DB, Keys: opened.Keys, Network: opened.network, PublicURL: l.publicURL, Log: log, Tracer: tracer,
		OAuth: l.oauth, WatchPeriod: l.watchPeriod, Advertise: l.advertise, AllowedOrigins: l.origins,
		AuditRetention: l.retention, SharedLimits: shared, DrainDelay: l.drainDelay,
		People: l.signIn.People, Provider: l.signIn.Provider, TrustedProxies: l.signIn.TrustedProxies,
		Mail: l.signIn.Mail, Sandbox: l.code.openSandbox(ctx, log),
	})
	if err != nil {
		return err
	}
	if os.Getenv("GOGC") == "" {
		headroom.Keep()
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(headroom.SoftLimit)
	}
	log.Info("serving", "version", version.String(), "listen", l.public.Addr().String(), "public_url", l.publicURL.String())
	return replica.Serve(ctx, l.public, l.ops)
}
