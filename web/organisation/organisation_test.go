package organisation_test

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/sso"
	"example.com/spanglass/tenancy/token"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m.Run)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want(t *testing.T, page testenv.Page, status int, phrases ...string) {
	t.Helper()
	for _, phrase := range append(phrases, "") {
		if page.Status != status || !strings.Contains(page.Body+page.Location, phrase) {
			t.Fatalf("want %d with %q, got %d %s:\n%s", status, phrase, page.Status, page.Location, page.Body)
		}
	}
}

func hidden(page testenv.Page, name string) string {
	return regexp.MustCompile(`name="` + name + `" value="([^"]*)"`).FindStringSubmatch(page.Body)[1]
}

func TestAnOwnersPages(t *testing.T) {
	provider := testenv.StartIdentityProvider(t)
	// Only an organisation's own allowance opens loopback here.
	site := testenv.Start(t, func(config *server.Config) { config.Network.Guard.Allow = nil })
	newOrg := func(t *testing.T) (*testenv.Org, *testenv.Visitor, string) {
		org := site.NewOrg(t)
		must(t, site.Orgs.SetEgress(t.Context(), org.ID, []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}))
		return org, org.Member(t, person.RoleOwner), "/o/" + org.Slug + "/organisation"
	}
	filled := func(pairs ...string) url.Values {
		form := url.Values{"issuer": {provider.DiscoveryEndpoint()}, "client_id": {provider.ClientID}, "secret": {provider.ClientSecret}}
		for i := 0; i < len(pairs); i += 2 {
			form.Set(pairs[i], pairs[i+1])
		}
		return form
	}

	t.Run("neither an admin nor a token can do what an owner can", func(t *testing.T) {
		org, _, page := newOrg(t)
		admin := org.Member(t, person.RoleAdmin)
		for _, path := range []string{"", "/sso", "/export.json"} {
			want(t, admin.Get(t, page+path), http.StatusForbidden, "owner")
		}
		for _, path := range []string{"/sso", "/sso/remove", "/delete"} {
			want(t, admin.Post(t, page+path, filled("id", org.ID.String(), "confirm", org.Slug)), http.StatusForbidden, "owner")
		}
		for _, kind := range []principal.Kind{principal.Token, principal.Grant} {
			bearer := principal.Principal{Org: org.ID, Kind: kind, Scopes: principal.AllScopes()}
			_, set := site.SSO.Set(t.Context(), bearer, provider.Settings())
			if deleted := site.People.DeleteOrg(t.Context(), bearer); !fault.Is(set, fault.Forbidden) || !fault.Is(deleted, fault.Forbidden) {
				t.Errorf("a %s got %v and %v", kind, set, deleted)
			}
		}
	})

	t.Run("the issuer is reached only through the guard, and a redirect is not followed", func(t *testing.T) {
		var asked atomic.Int32
		moved := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			asked.Add(1)
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		}))
		t.Cleanup(moved.Close)
		org, owner, page := newOrg(t)
		want(t, owner.Post(t, page+"/sso", filled("issuer", moved.URL)), http.StatusUnprocessableEntity, "openid-configuration")
		want(t, owner.Post(t, page+"/sso", filled()), http.StatusSeeOther)

		must(t, site.Orgs.SetEgress(t.Context(), org.ID, nil))
		want(t, site.Stranger(t).Post(t, sso.SignInPath(org.Slug), nil), http.StatusForbidden, "private or loopback")
		want(t, owner.Post(t, page+"/sso", filled("issuer", moved.URL)), http.StatusForbidden, "private or loopback")
		if asked.Load() != 1 {
			t.Errorf("the issuer got %d requests", asked.Load())
		}
	})

	t.Run("the form keeps what was typed, takes a double click, and refuses a stale page", func(t *testing.T) {
		org, owner, page := newOrg(t)
		for _, bad := range [][3]string{
			{"issuer", "http://id.example.test", "https://"}, {"groups", "sre", "not a group rule"},
			{"groups", "sre=owner", "cannot make owners"}, {"fresh", "6m", "from 1h to 90d"}, {"secret", "", "client secret"},
		} {
			want(t, owner.Post(t, page+"/sso", filled(bad[0], bad[1])), http.StatusBadRequest, bad[1], bad[2], provider.ClientID)
		}
		none := hidden(owner.Get(t, page+"/sso"), "seen_version")
		refused := owner.Post(t, page+"/sso", filled("required", "on"))
		want(t, refused, http.StatusConflict, "until it has worked")
		if strings.Contains(refused.Body, provider.ClientSecret) {
			t.Error("the page holds the secret")
		}
		for range 2 {
			again := filled("secret", "", "kept_secret", hidden(refused, "kept_secret"), "groups", "*=member", "seen_version", none)
			want(t, owner.Post(t, page+"/sso", again), http.StatusSeeOther)
		}
		want(t, provider.SignIn(t, site.Stranger(t), org.Slug, testenv.Employee("ana@example.test")), http.StatusSeeOther)

		want(t, owner.Post(t, page+"/sso", filled("groups", "sre=admin", "seen_version", none)), http.StatusConflict,
			"changed after", "sre=admin", "*=member")
		want(t, owner.Post(t, page+"/sso/remove", url.Values{"seen_version": {none}}), http.StatusConflict, "changed after")
		current := url.Values{"seen_version": {hidden(owner.Get(t, page+"/sso"), "seen_version")}}
		for range 2 {
			want(t, owner.Post(t, page+"/sso/remove", current), http.StatusSeeOther)
		}
		want(t, owner.Get(t, page), http.StatusOK, "Set up")
	})

	t.Run("deleting it ends every way in, and leaves people their own accounts", func(t *testing.T) {
		org, owner, page := newOrg(t)
		member, employee, agent := org.Member(t, person.RoleMember), site.Stranger(t), org.Agent(t, token.Spec{})
		want(t, owner.Post(t, page+"/sso", filled("groups", "*=member")), http.StatusSeeOther)
		want(t, provider.SignIn(t, employee, org.Slug, testenv.Employee("bo@example.test")), http.StatusSeeOther)
		want(t, owner.Post(t, page+"/delete", url.Values{"confirm": {org.Slug}}), http.StatusNotFound, "another organisation")
		want(t, owner.Post(t, page+"/delete", url.Values{"id": {org.ID.String()}, "confirm": {"acme"}}), http.StatusBadRequest, `value="acme"`)
		want(t, owner.Post(t, page+"/delete", url.Values{"id": {org.ID.String()}, "confirm": {org.Slug}}), http.StatusSeeOther, "/orgs")

		want(t, employee.Get(t, "/account"), http.StatusSeeOther, "/signin")
		want(t, employee.Post(t, sso.SignInPath(org.Slug), nil), http.StatusNotFound)
		if response, _ := agent.Post(t.Context(), testenv.CallBody("list_datasources", nil)); response.Status != http.StatusUnauthorized {
			t.Errorf("its token got HTTP %d", response.Status)
		}
		must(t, site.Orgs.Purge(t.Context(), org.ID))
		for _, visitor := range []*testenv.Visitor{owner, member} {
			want(t, visitor.Get(t, "/o/"+org.Slug), http.StatusNotFound)
			want(t, visitor.Get(t, "/account"), http.StatusOK)
		}
		_, err := site.Orgs.Create(t.Context(), org.Slug)
		must(t, err)
	})
}
