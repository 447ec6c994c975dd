//go:build clients

package clientcheck

import (
	"context"
	"html"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/oauthclient/oauthclienttest"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m.Run)) }

// The call that every client makes.
const toolName, toolArguments = "prometheus_query", `{"query":"last_over_time(queue_depth[2h])"}`

// site is a Spanglass and the Prometheus behind it.
type site struct {
	*testenv.Server
	prometheus string
	// answer is the value of queue_depth.
	answer string
}

func startSite(t *testing.T) site {
	depth := 100_000 + rand.IntN(900_000)
	series := demo.Series{Name: "queue_depth", Samples: []demo.Sample{{Time: time.Now().Add(-time.Minute), Value: float64(depth)}}}
	return site{testenv.Start(t, withPublishers(t)), backends.PrometheusWith(t, []demo.Series{series}), strconv.Itoa(depth)}
}

// withPublishers stands in, on loopback, for the sites whose metadata documents name Codex and Claude Code.
func withPublishers(t *testing.T) testenv.Option {
	publisher := oauthclienttest.Start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.MarshalWrite(w, testenv.Args{ // the client has gone
			"client_id":     "https://" + r.Host + r.URL.Path,
			"redirect_uris": []string{"http://127.0.0.1/callback", "http://localhost/callback"},
		})
	}), "chatgpt.com", "claude.ai")
	guard := testenv.LoopbackGuard()
	dialBackend := guard.Dial
	guard.Resolve = publisher.Guard.Resolve
	guard.Dial = func(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
		if address.Addr().IsLoopback() {
			return dialBackend(ctx, address)
		}
		return publisher.Guard.Dial(ctx, address)
	}
	return func(config *server.Config) { config.Network.Guard, config.OAuth.DocumentRoots = guard, publisher.Roots }
}

// account is the owner of a new organisation, who has a page of snippets open.
type account struct {
	org   *testenv.Org
	owner *testenv.Visitor
	page  string
	// tools are those that the default scopes list.
	tools []string
}

// open shows the page for a new token, or else the overview, whose snippets sign in.
func (s site) open(t *testing.T, withToken bool) account {
	org := s.NewOrg(t)
	org.Add(t, "", datasource.Prometheus, datasource.Settings{URL: &s.prometheus})
	// The tools of the other backends are listed, so that every schema meets the client, but are never called.
	for _, kind := range []datasource.Kind{datasource.Loki, datasource.Tempo, datasource.Pyroscope} {
		org.Add(t, "", kind, datasource.Settings{URL: &s.prometheus})
	}
	a := account{org: org, owner: org.Member(t, person.RoleOwner)}
	page := a.owner.Get(t, "/o/"+org.Slug)
	if withToken {
		page = a.owner.Post(t, "/o/"+org.Slug+"/tokens/new", url.Values{"name": {"laptop"}, "expires": {"30d"}, "scopes": defaultScopes()})
	}
	if page.Location != "" {
		page = a.owner.Get(t, page.Location)
	}
	a.page = page.Body
	for _, listed := range org.Agent(t, token.Spec{}).List(t) {
		a.tools = append(a.tools, listed.Name)
	}
	slices.Sort(a.tools)
	return a
}

func defaultScopes() []string { return principal.ScopeNames(principal.DefaultScopes()) }

// snippet is what the console shows under one tab.
type snippet struct{ where, text string }

func (a account) snippet(t *testing.T, tab string) snippet {
	t.Helper()
	panel := regexp.MustCompile(`<p class="muted">([^<]*)</p>\s*<div class="copy">\s*<pre[^>]*"Snippet for ` + tab + `">([^<]*)</pre>`)
	found := panel.FindStringSubmatch(a.page)
	if found == nil {
		t.Fatalf("the console has no snippet for %s: %s", tab, a.page)
	}
	return snippet{html.UnescapeString(found[1]), html.UnescapeString(found[2])}
}

// token is the one that the page shows, if any.
func (a account) token() string { return regexp.MustCompile(`sgr_[\w-]+`).FindString(a.page) }

// consent allows what a client asked for, and returns where the browser is sent next.
func (a account) consent(t *testing.T, address string) string {
	t.Helper()
	path := strings.TrimPrefix(address, a.owner.URL)
	if page := a.owner.Get(t, path); page.Status != http.StatusOK {
		t.Fatalf("%s gives HTTP %d: %s %s", address, page.Status, page.Location, page.Body)
	}
	return a.owner.Post(t, path, url.Values{"decision": {"allow"}, "scope": defaultScopes()}).Location
}

// wantCallBy checks that the audit log has the client's call, by a token or by a grant.
func (a account) wantCallBy(t *testing.T, kind principal.Kind) {
	t.Helper()
	for _, entry := range a.org.Audit(t) {
		if entry.Action == toolName && entry.ActorKind == kind && entry.Outcome == "ok" {
			return
		}
	}
	t.Errorf("the audit log has no call by a %s", kind)
}
