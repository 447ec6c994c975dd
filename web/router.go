// Package web is the console's router. Each area of the console has its own package below this one.
package web

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/oauthclient"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/web/activity"
	"example.com/spanglass/web/apps"
	"example.com/spanglass/web/commands"
	"example.com/spanglass/web/connect"
	"example.com/spanglass/web/conventions"
	"example.com/spanglass/web/dashboards"
	"example.com/spanglass/web/destinations"
	"example.com/spanglass/web/droprules"
	"example.com/spanglass/web/investigations"
	memberpages "example.com/spanglass/web/members"
	"example.com/spanglass/web/organisation"
	"example.com/spanglass/web/overview"
	"example.com/spanglass/web/plans"
	"example.com/spanglass/web/playground"
	"example.com/spanglass/web/session"
	"example.com/spanglass/web/settings"
	"example.com/spanglass/web/signin"
	"example.com/spanglass/web/sources"
	"example.com/spanglass/web/teams"
	"example.com/spanglass/web/tokens"
	"example.com/spanglass/web/tunnels"
	"example.com/spanglass/web/ui"
	"example.com/spanglass/web/watches"
)

// Config is what the pages are served by.
type Config struct {
	PublicURL *url.URL
	Stores    tenancy.Stores
	Tenants   *access.Directory
	Clients   *oauthclient.Directory
	Runner    *tool.Runner
	Log       *slog.Logger
	// AuditRetention is how long audit entries are kept.
	AuditRetention time.Duration
	// Provider is nil without single sign-on.
	Provider *signin.Provider
	// Export describes the organisation of an owner.
	Export organisation.Export
	// NotFound answers a program, rather than a browser, that asks for what is not here.
	NotFound http.HandlerFunc
}

// NewRouter returns the console's routes. An area is one line here, and one in the navigation of package ui.
func NewRouter(config Config) chi.Router {
	router := chi.NewRouter()
	router.Use(ui.Protect(config.PublicURL, config.Log))
	router.NotFound(config.missing)
	router.MethodNotAllowed(config.missing)
	router.Get("/static/{name}", ui.ServeAsset)

	stores := config.Stores
	sessions := session.NewManager(stores.People, config.PublicURL, ui.Fail)
	signedIn := chi.Chain(sessions.Load, viewing, ui.TooLate, sessions.RequirePerson)
	apps.MountConsent(router, stores, config.PublicURL, config.Clients, sessions, signedIn)
	signin.Mount(router.With(sessions.Load, viewing, ui.SameAccount), stores, sessions, config.Provider, config.PublicURL)
	router.Route("/o/{org}", func(members chi.Router) {
		members.Use(sessions.Load, viewing, ui.TooLate)
		members.Use(sessions.RequireMember, viewing, ui.SameAccount)
		members.Use(ui.Sealing(stores.Keys, config.PublicURL, sessions.Fingerprint), config.awaiting)
		members.Use(sessions.Rechecking(person.NewVerifier(stores.DB)), config.tethered)
		overview.Mount(members, stores, config.Tenants, config.PublicURL)
		apps.Mount(members, stores.Grants, config.PublicURL)
		playground.Mount(members, config.Runner, config.Tenants)
		dashboards.Mount(members, config.Runner, config.Tenants)
		memberpages.Mount(members, stores, config.PublicURL)

		admins := members.With(sessions.RequireAdmin)
		investigations.Mount(members, config.Tenants, config.PublicURL)
		destinations.Mount(admins, stores)
		watches.Mount(members, admins, stores, config.Tenants)
		droprules.Mount(members, admins, stores.DropRules, config.Tenants, config.PublicURL)
		teams.Mount(members, admins, stores, config.Runner, config.Tenants)
		connect.Mount(admins, stores.Audit)
		sources.Mount(admins, stores.Sources)
		tunnels.Mount(admins, stores.Tunnels, config.PublicURL)
		plans.Mount(admins, stores.Plans, config.Runner)
		commands.Mount(admins, stores.Commands)
		tokens.Mount(admins, stores, config.PublicURL)
		conventions.Mount(admins, stores.Conventions, config.Runner, config.Tenants)
		settings.Mount(admins, stores.Orgs)
		organisation.Mount(admins, stores, config.PublicURL, config.Export, config.Log)
		activity.Mount(admins, stores.Audit, config.AuditRetention)
	})
	return router
}

// viewing goes below a session's middleware, and has the layout drawn for whoever that found.
func viewing(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, _ := session.Person(r.Context())
		viewer := ui.Viewer{Email: who.Email}
		if member, ok := session.Membership(r.Context()); ok {
			viewer.Org, viewer.Role, viewer.Admin = member.Org.Slug, string(member.Role), member.Role.AtLeast(person.RoleAdmin)
			viewer.Owner = member.Role == person.RoleOwner
			viewer.Team, viewer.Teams = member.Principal().TeamName(), member.Teams.Names()
		}
		next.ServeHTTP(w, r.WithContext(ui.WithViewer(r.Context(), viewer)))
	})
}

// awaiting lets an admin's navigation count the plans to approve. No page fails or waits long for it.
// It also notes whether they would hear of one by mail.
func (c Config) awaiting(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, _ := principal.FromContext(r.Context())
		viewer := ui.ViewerOf(r.Context())
		account, _ := session.Person(r.Context())
		viewer.Unmailed = c.Stores.People.SendsMail() && !account.Verified
		viewer.Awaiting = func(ctx context.Context) int {
			ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
			defer cancel()
			count, err := c.Stores.Plans.Awaiting(ctx, who)
			if err != nil && r.Context().Err() == nil {
				c.Log.Warn("the plans that await approval could not be counted", "cause", err)
			}
			return count
		}
		next.ServeHTTP(w, r.WithContext(ui.WithViewer(r.Context(), viewer)))
	})
}

// tethered stops the calls that a page makes once what its viewer's team may see has changed.
func (c Config) tethered(next http.Handler) http.Handler {
	return ui.Handle(func(w http.ResponseWriter, r *http.Request) error {
		who, _ := principal.FromContext(r.Context())
		ctx, err := c.Tenants.Tether(r.Context(), who)
		if err == nil {
			next.ServeHTTP(w, r.WithContext(ctx))
		}
		return err
	})
}

func (c Config) missing(w http.ResponseWriter, r *http.Request) {
	if strings.Contains(r.Header.Get("Accept"), "text/html") {
		ui.NotFound(w, r)
		return
	}
	c.NotFound(w, r)
}
