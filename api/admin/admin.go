// Package admin serves the REST API. It only translates: every rule is in the stores that the console and the
// commands use too.
package admin

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-chi/chi/v5"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/version"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/limit"
	"example.com/spanglass/tenancy/principal"
)

const (
	prefix    = "/api/v1"
	orgPrefix = prefix + "/orgs/{org}"
)

// Config is what the API works with.
type Config struct {
	Stores    tenancy.Stores
	Tenants   *access.Directory
	Audit     *audit.Queue
	Runner    *tool.Runner
	PublicURL *url.URL
	Log       *slog.Logger
	// Now is the clock that reported changes are dated by.
	Now func() time.Time
	// Limits replaces DefaultLimits when set.
	Limits limit.Limits
	// Shared is nil without Redis.
	Shared *limit.Shared
}

// DefaultLimits is an organisation's allowance of requests. It is apart from that of its tool calls, so that an
// admin can still revoke a runaway agent's token, or undo limits that were set too low.
func DefaultLimits() limit.Limits {
	return limit.Limits{CallsPerMinute: 1200, Burst: 400, Concurrency: 16}
}

type service struct {
	tenancy.Stores
	config Config
	api    huma.API
}

// Mount adds the API to a router. authenticate must put the principal of a token of {org} in the context.
func Mount(router chi.Router, config Config, authenticate ...func(http.Handler) http.Handler) {
	config.Limits = cmp.Or(config.Limits, DefaultLimits())
	s := &service{Stores: config.Stores, config: config}
	router.Route(prefix, func(router chi.Router) {
		s.api = huma.NewAPI(describe(config.PublicURL), s.guard(router.With(authenticate...)))
		s.addInstances()
		s.addConventions()
		s.addDatasources()
		s.addTunnels()
		s.addDashboards()
		s.addTokens()
		s.addMembers()
		s.addTeams()
		s.addChanges()
		s.addApps()
		s.addLimits()
		s.addMaskPatterns()
		s.addAudit()
		s.addPlans()
		s.addDropRules()
		s.addWatches()
		s.addDestinations()
		s.addAlerts()

		router.Get("/openapi.json", s.serveDescription())
		router.NotFound(func(w http.ResponseWriter, r *http.Request) {
			s.refuse(w, r, fault.New(fault.NotFound, "there is nothing at this path").WithHint("%s/openapi.json lists the routes.", prefix))
		})
		router.MethodNotAllowed(wrongMethod(router))
	})
}

// describe leaves out huma's documentation page, which loads its scripts from another site.
func describe(public *url.URL) huma.Config {
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			Info: &huma.Info{
				Title: "Spanglass", Version: version.String(),
				Description: "Manages an organisation. A route takes a token with the scope admin, unless it names another.",
			},
			Servers:  []*huma.Server{{URL: public.String()}},
			Security: []map[string][]string{{"token": {}}},
			Components: &huma.Components{
				SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
				Schemas:         newRegistry(),
			},
		},
		Formats:                      map[string]huma.Format{jsonType: {Marshal: encode, Unmarshal: decode}},
		RejectUnknownQueryParameters: true,
	}
}

func (s *service) serveDescription() http.HandlerFunc {
	document := sync.OnceValues(s.api.OpenAPI().MarshalJSON)
	return func(w http.ResponseWriter, r *http.Request) {
		text, err := document()
		if err != nil {
			s.refuse(w, r, err)
			return
		}
		w.Header().Set("Content-Type", jsonType)
		_, _ = w.Write(text)
	}
}

// InOrg is the part of every request that names the organisation. huma fills only exported embedded types.
type InOrg struct {
	Org string `path:"org" doc:"The organisation's slug"`
}

// route describes an operation: its method and path below the organisation, its id, and what it does.
type route struct {
	pattern, id, summary string
	// status replaces 200, or 204 for no body.
	status int
}

func (r route) operation() huma.Operation {
	method, path, _ := strings.Cut(r.pattern, " ")
	return huma.Operation{
		Method: method, Path: orgPrefix + path, OperationID: r.id, Summary: r.summary, DefaultStatus: r.status,
		Tags: []string{strings.TrimSuffix(strings.Split(path, "/")[1], ".csv")},
		// decode checks the form, and the stores the values, in words that repeat no secret.
		SkipValidateBody: true,
	}
}

type reply[Out any] struct{ Body Out }

// answer adds an operation that replies with a body.
func answer[In, Out any](s *service, r route, work func(context.Context, principal.Principal, *In) (Out, error)) {
	register(s, r.operation(), func(ctx context.Context, who principal.Principal, in *In) (*reply[Out], error) {
		out, err := work(ctx, who, in)
		return &reply[Out]{out}, err
	})
}

// perform adds an operation that replies with no body.
func perform[In any](s *service, r route, work func(context.Context, principal.Principal, *In) error) {
	register(s, r.operation(), func(ctx context.Context, who principal.Principal, in *In) (*struct{}, error) {
		return nil, work(ctx, who, in)
	})
}

func register[In, Out any](s *service, operation huma.Operation, work func(context.Context, principal.Principal, *In) (*Out, error)) {
	huma.Register(s.api, operation, func(ctx context.Context, in *In) (*Out, error) {
		who, _ := principal.FromContext(ctx)
		out, err := work(ctx, who, in)
		if err != nil {
			return nil, s.failureOf(ctx, err)
		}
		return out, nil
	})
}
