// Package api is the HTTP edge: routes, the Origin and bearer checks, and health.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"net/url"
	"runtime/debug"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/api/admin"
	"example.com/spanglass/api/oauth"
	"example.com/spanglass/internal/observe"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/grant"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
	"example.com/spanglass/tenancy/tunnel/hub"
)

// Config is what the routes are served by.
type Config struct {
	PublicURL *url.URL
	// AllowedOrigins are the other sites whose pages may call MCP.
	AllowedOrigins []string

	MCP     http.Handler
	Tokens  *token.Verifier
	Grants  *grant.Verifier
	Uses    *token.Uses
	Tenants *access.Directory
	Audit   *audit.Queue
	Tunnels *hub.Host
	Admin   admin.Config
	// Console answers every path that no other route has.
	Console http.Handler
	OAuth   oauth.Config
	// Ready says why this replica should get no traffic, or returns nil.
	Ready   func(context.Context) error
	Log     *slog.Logger
	Metrics *observe.Metrics
}

// NewRouter returns the public routes.
func NewRouter(config Config) chi.Router {
	router := chi.NewRouter()
	router.Use(observed(config.Log, config.Metrics), middleware.StripSlashes)
	mountHealth(router, config.Ready)

	bearer := newBearerCheck(config)
	origins := allowOrigins(config.PublicURL, config.AllowedOrigins)
	endpoint := chi.Chain(origins, postOnly, bearer.require, noteUse(config.Uses)).Handler(config.MCP)
	router.Handle("/mcp", endpoint)
	router.Handle("/o/{org}/mcp", endpoint)
	oauth.Mount(router, config.OAuth, bearer.throttle)
	mountTunnels(router, config, bearer.throttle)
	config.Admin.Tenants, config.Admin.Audit = config.Tenants, config.Audit
	admin.Mount(router, config.Admin, sameOrigin(config.PublicURL), bearer.require, noteUse(config.Uses))

	router.Mount("/", config.Console)
	return router
}

// NotFound tells a program that has the wrong path where the right one is.
func NotFound(w http.ResponseWriter, _ *http.Request) {
	writeError(w, http.StatusNotFound, "not_found", "there is nothing at this path; the MCP endpoint is POST /mcp")
}

// NewOpsRouter returns the routes that only the operator may reach.
func NewOpsRouter(config Config) http.Handler {
	router := chi.NewRouter()
	mountHealth(router, config.Ready)
	router.Handle("/metrics", config.Metrics.Handler())
	router.Handle("/debug/pprof", http.RedirectHandler("/debug/pprof/", http.StatusMovedPermanently))
	router.HandleFunc("/debug/pprof/*", pprof.Index)
	router.HandleFunc("/debug/pprof/profile", pprof.Profile)
	router.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	router.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return router
}

func mountHealth(router chi.Router, ready func(context.Context) error) {
	alive := func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok")) }
	router.HandleFunc("/healthz", alive)
	router.HandleFunc("/readyz", func(w http.ResponseWriter, r *http.Request) {
		if err := ready(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		alive(w, r)
	})
}

// postOnly answers before any credential is asked for, so that a client that probes for a stream is not sent to sign in.
// A HEAD with no token is how some clients ask where to sign in, so that goes on to be challenged.
func postOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asksWhere := r.Method == http.MethodHead && r.Header.Get("Authorization") == ""
		if r.Method != http.MethodPost && !asksWhere {
			w.Header().Set("Allow", http.MethodPost)
			writeError(w, http.StatusMethodNotAllowed, "method_not_allowed", "this MCP endpoint is stateless and takes POST only")
			return
		}
		next.ServeHTTP(w, r)
	})
}

// noteUse follows a bearer check.
func noteUse(uses *token.Uses) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if who, ok := principal.FromContext(r.Context()); ok {
				uses.Note(who)
			}
			next.ServeHTTP(w, r)
		})
	}
}

// observed counts each request, and keeps a panic's text from the client.
func observed(log *slog.Logger, metrics *observe.Metrics) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(plain http.ResponseWriter, r *http.Request) {
			w := middleware.NewWrapResponseWriter(plain, r.ProtoMajor)
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set("Cache-Control", "no-store")
			defer func() {
				cause := recover()
				if cause == http.ErrAbortHandler { //nolint:errorlint // net/http compares it so too
					panic(cause) // a download that failed part of the way, and must not look whole
				}
				if cause != nil {
					log.Error("panic while serving", "cause", cause, "stack", string(debug.Stack()))
					writeError(w, http.StatusInternalServerError, "server_error", "Spanglass failed; the cause is in its log")
				}
				metrics.RequestServed(chi.RouteContext(r.Context()).RoutePattern(), w.Status())
			}()
			next.ServeHTTP(w, r)
		})
	}
}

// writeError uses OAuth's shape, which MCP clients know how to show.
func writeError(w http.ResponseWriter, status int, code, description string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, struct {
		Error       string `json:"error"`
		Description string `json:"error_description"`
	}{code, description}, jsontext.AllowInvalidUTF8(true))
}
