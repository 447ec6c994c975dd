package admin

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"
	"github.com/go-chi/chi/v5"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/limit"
	"example.com/spanglass/tenancy/principal"
)

const scopeKey = "scope"

// scoped describes an operation for a token with another scope than admin, such as a pipeline's or a collector's.
// Such a token may be limited to some instances, so the operation must find its instance through in.
func (r route) scoped(scope principal.Scope) huma.Operation {
	operation := r.operation()
	operation.Metadata = map[string]any{scopeKey: scope}
	operation.Description = "Takes a token with the scope " + string(scope) + ", which may be limited to some instances."
	return operation
}

// in returns the token's access to the named instance, or to its default.
func (s *service) in(ctx context.Context, who principal.Principal, name string) (access.Access, error) {
	noteInstance(ctx, name)
	return s.config.Tenants.OpenIn(ctx, who, name)
}

// inOrAll is in, except that no name stands for all instances.
func (s *service) inOrAll(
	ctx context.Context, who principal.Principal, name string,
) (access.Access, error) {
	if name != "" {
		return s.in(ctx, who, name)
	}
	caller, err := s.config.Tenants.Open(ctx, who)
	return caller.Everywhere(), err
}

// guarded serves each operation behind the check of its scope. Operations are described by their whole paths,
// and served by the router of the prefix.
type guarded struct {
	huma.Adapter
	byScope map[principal.Scope]huma.Adapter
}

func (s *service) guard(router chi.Router) guarded {
	all := guarded{Adapter: humachi.NewAdapter(router), byScope: map[principal.Scope]huma.Adapter{}}
	for _, scope := range principal.AllScopes() {
		all.byScope[scope] = humachi.NewAdapter(router.With(s.admit(scope)))
	}
	return all
}

func (g guarded) Handle(operation *huma.Operation, handler func(huma.Context)) {
	scope, isScoped := operation.Metadata[scopeKey].(principal.Scope)
	if !isScoped {
		scope = principal.Admin
	}
	relative := *operation
	relative.Path = strings.TrimPrefix(operation.Path, prefix)
	g.byScope[scope].Handle(&relative, handler)
}

// admit checks the scope before the limit, and gives each scope its own, so that neither an agent's token nor a
// looping pipeline can use up the admins' allowance.
func (s *service) admit(scope principal.Scope) func(http.Handler) http.Handler {
	limiter := limit.NewLimiter(time.Now).Sharing(s.config.Shared, "rest:"+string(scope))
	limits := s.config.Limits
	if scope == principal.AlertsWrite {
		limiter.Waiting(stormWait)
		limits.Burst *= stormBursts
	}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r = withAttempt(r)
			who, _ := principal.FromContext(r.Context())
			if err := mayUse(who, scope); err != nil {
				s.refuse(w, r, err)
				return
			}
			release, err := limiter.Admit(r.Context(), who, limits)
			if err != nil {
				s.refuse(w, r, err)
				return
			}
			defer release()
			// A body can only be JSON, and curl -d labels it as a form.
			r.Header.Set("Content-Type", jsonType)
			next.ServeHTTP(w, r)
		})
	}
}

func mayUse(who principal.Principal, scope principal.Scope) error {
	if err := who.Require(scope); err != nil {
		return err
	}
	if scope == principal.Admin && who.Instances != nil {
		// It could make itself a token without that limit.
		return fault.New(fault.Forbidden, "this token is limited to some instances, and the API manages the whole organisation").
			WithHint("Use a token with the scope admin and no list of instances.")
	}
	return nil
}
