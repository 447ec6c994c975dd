package api_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/web/signin"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m.Run)) }

// site is a server with every optional route turned on.
type site struct {
	*testenv.Server
	backend string
}

func TestAccessToEveryRoute(t *testing.T) {
	backend := httptest.NewServer(http.HandlerFunc(echoHeaders))
	t.Cleanup(backend.Close)
	s := site{backend: backend.URL, Server: testenv.Start(t, func(config *server.Config) {
		provider, err := signin.NewProvider(signin.OIDC{Issuer: backend.URL, ClientID: "test", ClientSecret: typed}, config.PublicURL)
		must(t, err)
		config.Provider, config.People.SignUp = provider, person.SignUpOpen
	})}
	t.Run("each route has a row, and each row a route", s.matchesTheRouters)
	t.Run("the public ones show nothing of a tenant", s.publicRoutes)
	t.Run("the others refuse all but their rightful callers", s.wrongCallers)
	t.Run("one organisation cannot name another's things", s.foreignThings)
	t.Run("rightful callers are served, and shown no secret", s.rightfulCallers)
}

func (s site) matchesTheRouters(t *testing.T) {
	var served []string
	must(t, chi.Walk(s.Routes(), func(method, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		served = append(served, method+" "+pattern)
		return nil
	}))
	rows := slices.Concat(publicRows, consoleRows, restRows)
	covers := func(r row, route string) bool { return r.route == route || r.route == "* "+strings.Fields(route)[1] }
	for _, route := range served {
		if !slices.ContainsFunc(rows, func(r row) bool { return covers(r, route) }) {
			t.Errorf("%s has no row: say in routes_test.go who may use it", route)
		}
	}
	for _, r := range rows {
		if !slices.ContainsFunc(served, func(route string) bool { return covers(r, route) }) {
			t.Errorf("no router has %s", r.route)
		}
	}
}

func (s site) publicRoutes(t *testing.T) {
	own := newTenant(t, s.Server, s.backend)
	for _, r := range publicRows {
		page := own.send(t, caller{Visitor: s.Stranger(t)}, r, own.Slug)
		if text := shown(page, slices.Concat(own.private, own.secrets)); page.Status != r.status || text != "" {
			t.Errorf("%s: HTTP %d, want %d; shows %q", r.route, page.Status, r.status, text)
		}
	}
}

// attempt is a caller who must be refused, and how.
type attempt struct {
	who string
	caller
	status int
}

func (s site) attempts(t *testing.T, r row, own, other *tenant) []attempt {
	nobody, inOrg := s.Stranger(t), strings.Contains(r.route, "{org}") || r.pattern() == "/oauth/authorize"
	var all []attempt
	add := func(applies bool, who string, from caller, status int) {
		if applies {
			all = append(all, attempt{who, from, status})
		}
	}
	if r.access == scripts || r.access == machines || r.access == agents {
		add(true, "a stranger", caller{Visitor: nobody}, 401)
		add(true, "a tunnel's token", caller{Visitor: nobody, bearer: own.tunnelToken}, 401)
		add(true, "the owner's browser", caller{Visitor: own.owner}, 401)
		add(true, "another site's page", caller{Visitor: nobody, bearer: own.adminToken, crossSite: true}, 403)
		add(inOrg, "another organisation's admin token", caller{Visitor: nobody, bearer: other.adminToken}, 403)
		add(r.access == machines, "an admin token", caller{Visitor: nobody, bearer: own.adminToken}, 403)
		add(r.access == machines, "another organisation's machine", caller{Visitor: nobody, bearer: other.machineToken}, 403)
		add(r.access == scripts, "a machine's token", caller{Visitor: nobody, bearer: own.machineToken}, 403)
		add(r.access != agents, "an agent's token", caller{Visitor: nobody, bearer: own.agentToken}, 403)
		add(r.access == scripts, "an admin token's access token", caller{Visitor: nobody, bearer: own.accessToken}, 401)
		return all
	}
	add(true, "a stranger", caller{Visitor: nobody}, 303)
	add(true, "an admin token", caller{Visitor: nobody, bearer: own.adminToken}, 303)
	add(inOrg, "another organisation's owner", caller{Visitor: other.owner}, 404)
	add(strings.HasPrefix(r.route, "POST"), "another site's form", caller{Visitor: own.owner, crossSite: true}, 403)
	isApp := strings.Contains(r.route, "/apps/")
	add(r.access == admins && !isApp, "a mere member", caller{Visitor: own.member}, 403)
	add(isApp, "a member whose app it is not", caller{Visitor: own.member}, 404)
	return all
}

func (s site) wrongCallers(t *testing.T) {
	own, other := newTenant(t, s.Server, s.backend), newTenant(t, s.Server, s.backend)
	defer staysUntouched(t, own)()
	for _, r := range slices.Concat(consoleRows, restRows) {
		for _, try := range s.attempts(t, r, own, other) {
			page := own.send(t, try.caller, r, own.Slug)
			if page.Status != try.status || (page.Status == http.StatusSeeOther && !strings.HasPrefix(page.Location, "/signin")) {
				t.Errorf("%s by %s: HTTP %d %s, want %d", r.route, try.who, page.Status, page.Location, try.status)
			}
			hidden := own.secrets
			if try.Visitor != own.member {
				hidden = slices.Concat(own.private, own.secrets)
			}
			if text := shown(page, hidden); text != "" {
				t.Errorf("%s shows %s %q", r.route, try.who, text)
			}
		}
		if strings.Contains(r.route, "{org}") {
			outsider := s.rightful(t, r, other)
			if some, none := own.send(t, outsider, r, own.Slug), own.send(t, outsider, r, "no-such-org"); some.Body != none.Body {
				t.Errorf("%s tells an outsider whether the organisation exists:\n%s\n%s", r.route, some.Body, none.Body)
			}
		}
	}
}

// staysUntouched rests on the audit log, which has an entry for every change and every call. The
// organisation's own watch goes on calling meanwhile, and a refusal of its own tokens is recorded.
func staysUntouched(t *testing.T, own *tenant) (check func()) {
	byCallers := func() []audit.Entry {
		return slices.DeleteFunc(own.Audit(t), func(entry audit.Entry) bool {
			wasTurnedAway := entry.IsRefusal() &&
				(entry.Action == "rest.request" || entry.Action == "token.use")
			return entry.ActorKind == principal.Watch || wasTurnedAway
		})
	}
	before := len(byCallers())
	return func() {
		if after := byCallers(); len(after) != before {
			t.Errorf("these were done to the organisation: %+v", after[:len(after)-before])
		}
	}
}

// rightful is the least that a row allows, but for an admin's pages, where an owner may be shown more.
func (s site) rightful(t *testing.T, r row, of *tenant) caller {
	switch r.access {
	case scripts:
		return caller{Visitor: s.Stranger(t), bearer: of.adminToken}
	case machines:
		return caller{Visitor: s.Stranger(t), bearer: of.machineToken}
	case agents:
		return caller{Visitor: s.Stranger(t), bearer: of.agentToken}
	case admins:
		return caller{Visitor: of.owner}
	}
	return caller{Visitor: of.member}
}

// foreignThings goes in by the caller's own address, so that only the stores stand between the two.
func (s site) foreignThings(t *testing.T) {
	own, other := newTenant(t, s.Server, s.backend), newTenant(t, s.Server, s.backend)
	defer staysUntouched(t, own)()
	for _, r := range slices.Concat(restRows, consoleRows) {
		if r.access == anyone && !strings.HasPrefix(r.route, "GET") {
			continue // these name nothing, and rightfulCallers uses them up
		}
		page := own.send(t, s.rightful(t, r, other), r, other.Slug)
		if own.namesAThing(r) && page.Status != http.StatusNotFound {
			t.Errorf("%s with another organisation's thing: HTTP %d, want 404", r.route, page.Status)
		}
		if text := shown(page, slices.Concat(own.private, own.secrets)); text != "" {
			t.Errorf("%s shows another organisation %q", r.route, text)
		}
	}
}

func (s site) rightfulCallers(t *testing.T) {
	for _, rows := range [][]row{consoleRows, restRows} {
		own, sawPrivate := newTenant(t, s.Server, s.backend), false
		for _, r := range rows {
			if strings.Contains(r.route, "/audit") {
				own.Audit(t) // so that the calls that failed are in it
			}
			page := own.send(t, s.rightful(t, r, own), r, own.Slug)
			if page.Status != r.status || (strings.HasPrefix(page.Location, "/signin") && r.route != "POST /account/signout") {
				t.Errorf("%s: HTTP %d %s, want %d", r.route, page.Status, page.Location, r.status)
			}
			if text := shown(page, own.secrets); text != "" {
				t.Errorf("%s shows the secret %q", r.route, text)
			}
			policy, isPage := page.Header.Get("Content-Security-Policy"), strings.HasPrefix(page.Header.Get("Content-Type"), "text/html")
			if isPage && (!strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe")) {
				t.Errorf("%s has the policy %q", r.route, policy)
			}
			sawPrivate = sawPrivate || shown(page, own.private[:1]) != ""
		}
		if text := shown(testenv.Page{Body: s.Log()}, own.secrets); text != "" || !sawPrivate {
			t.Errorf("the server's log shows %q; the search for private text works: %v", text, sawPrivate)
		}
	}
}
