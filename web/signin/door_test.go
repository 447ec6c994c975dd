package signin_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/grant"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/sso"
	"example.com/spanglass/tenancy/team"
)

// company is an organisation with a provider of its own, and the teams pay and ship.
type company struct {
	*testenv.Org
	site     *testenv.Server
	provider testenv.IdentityProvider
	home     string
}

func newCompany(t *testing.T, site *testenv.Server, provider testenv.IdentityProvider, groups ...string) company {
	t.Helper()
	c := company{Org: site.NewOrg(t), site: site, provider: provider}
	c.home = "/o/" + c.Slug
	for _, name := range []string{"pay", "ship"} {
		c.Team(t, name, team.Settings{Logs: []string{"namespace=" + name}})
	}
	_, err := site.SSO.Set(t.Context(), c.Operator, provider.Settings(groups...))
	must(t, err)
	return c
}

// enter signs in with a new browser.
func (c company) enter(t *testing.T, user testenv.Claims) (*testenv.Visitor, testenv.Page) {
	t.Helper()
	visitor := c.site.Stranger(t)
	return visitor, c.provider.SignIn(t, visitor, c.Slug, user)
}

func (c company) link(t *testing.T, member *testenv.Visitor, groups ...string) {
	t.Helper()
	wantRedirect(t, c.provider.SignIn(t, member, c.Slug, testenv.Employee(member.Person.Email, groups...)), c.home)
}

// standing is a member's role and teams, or nothing.
func (c company) standing(t *testing.T, email string) string {
	t.Helper()
	members, err := c.site.People.Members(t.Context(), c.Operator)
	must(t, err)
	for _, one := range members {
		if one.Email == email {
			return string(one.Role) + " " + team.Describe(one.Teams)
		}
	}
	return ""
}

func wantSentTo(t *testing.T, page testenv.Page, path string) {
	t.Helper()
	if to, _, _ := strings.Cut(page.Location, "?"); page.Status != http.StatusSeeOther || to != path {
		t.Fatalf("want a redirect to %s, got %d %s:\n%s", path, page.Status, page.Location, page.Body)
	}
}

func consentPath(t *testing.T, site *testenv.Server, resource string) string {
	client, _, err := site.Clients.Register(t.Context(), "An editor", []string{"http://127.0.0.1/callback"}, false)
	must(t, err)
	return "/oauth/authorize?" + url.Values{
		"client_id": {client.ID}, "redirect_uri": client.RedirectURIs, "response_type": {"code"},
		"code_challenge": {strings.Repeat("A", 43)}, "code_challenge_method": {"S256"}, "resource": {site.URL + resource},
	}.Encode()
}

func TestAnOrganisationsOwnProvider(t *testing.T) {
	t.Parallel()
	site, provider := testenv.Start(t), testenv.StartIdentityProvider(t)
	allow := url.Values{"decision": {"allow"}, "scope": {"telemetry:read"}}

	t.Run("groups give roles and teams at each sign-in", func(t *testing.T) {
		c := newCompany(t, site, provider, "sre=admin", "staff=member", "cn=payments,dc=acme=team:pay", "shipping = Team:ship")
		const email = "ana@example.test"
		for _, step := range []struct {
			groups []string
			status int
			want   string
		}{
			{[]string{"guests"}, 403, ""},
			{[]string{"staff"}, 303, "member (full access)"},
			{[]string{"staff", "shipping", "cn=payments,dc=acme"}, 303, "member pay,ship"},
			{[]string{"shipping", "sre"}, 303, "admin (full access)"},
			{nil, 403, "member (none)"},
			{[]string{"shipping"}, 303, "member ship"},
		} {
			_, page := c.enter(t, testenv.Employee(email, step.groups...))
			if got := c.standing(t, email); page.Status != step.status || got != step.want {
				t.Errorf("%v: HTTP %d and %q, want %d and %q", step.groups, page.Status, got, step.status, step.want)
			}
		}
		overage := testenv.Employee(email)
		overage["_claim_names"] = map[string]any{"groups": "src1"}
		overage["_claim_sources"] = map[string]any{"src1": map[string]any{"endpoint": "https://graph.example.test"}}
		_, page := c.enter(t, overage)
		wantPage(t, page, http.StatusForbidden, "too many groups")

		err := site.Teams.Remove(t.Context(), c.Operator, "ship")
		if !fault.Is(err, fault.Conflict) || !strings.Contains(err.Error(), "groups: shipping") {
			t.Errorf("removing a team that a rule names gave %v", err)
		}
		// A replica of an earlier release knows no rules, and removes it.
		ask(t, site, "DELETE FROM teams WHERE org_id = $1 AND name = 'ship' RETURNING name", c.ID)
		c.enter(t, testenv.Employee(email, "staff", "shipping"))
		owner := c.Member(t, person.RoleOwner)
		c.link(t, owner)
		wantPage(t, owner.Get(t, c.home+"/members"), http.StatusOK, "groups replace")
		if got := c.standing(t, email) + ", " + c.standing(t, owner.Person.Email); got != "member (none), owner (full access)" {
			t.Errorf("a removed team's member and an owner in no group are %s", got)
		}
		_, err = site.SSO.Set(t.Context(), c.Operator, sso.Settings{Groups: []string{}})
		must(t, err)
		must(t, site.Teams.Remove(t.Context(), c.Operator, "pay"))
	})

	t.Run("the subject is the identity, and a user name will do for an address", func(t *testing.T) {
		c := newCompany(t, site, provider, "*=member")
		_, page := c.enter(t, testenv.Claims{"sub": "1", "preferred_username": "Bo@Example.test"})
		wantRedirect(t, page, c.home)
		renamed, _ := c.enter(t, testenv.Claims{"sub": "1", "email": "renamed@example.test"})
		wantPage(t, renamed.Get(t, "/account"), http.StatusOK, "bo@example.test")
		_, page = c.enter(t, testenv.Claims{"sub": "2", "email": "bo@example.test"})
		wantPage(t, page, http.StatusConflict, "Another user")
		_, page = c.enter(t, testenv.Claims{"sub": "3", "preferred_username": "bo"})
		wantPage(t, page, http.StatusForbidden, "no email address")
	})

	t.Run("a provider that claims the address of another organisation's owner gets nothing there", func(t *testing.T) {
		other, c := site.NewOrg(t), newCompany(t, site, provider, "*=admin")
		owner := other.Member(t, person.RoleOwner)
		claims := testenv.Employee(owner.Person.Email)
		claims["email_verified"] = true
		claimant, page := c.enter(t, claims)
		wantRedirect(t, page, c.home)
		wantConfined(t, site, claimant, c, other)
		wantRedirect(t, claimant.Post(t, "/account/delete", url.Values{"confirm": {owner.Person.Email}}), "/signin")

		wantPage(t, owner.Get(t, "/o/"+other.Slug), http.StatusOK, "Overview")
		wantPage(t, owner.Get(t, c.home), http.StatusNotFound, "not a member")
		wantRedirect(t, site.Stranger(t).Post(t, "/signin", credentials(owner.Person.Email, testenv.Password)), "/")
	})

	t.Run("a member's own account is tied only from inside it, and still is not opened", func(t *testing.T) {
		other, c := site.NewOrg(t), newCompany(t, site, provider)
		owner := other.Member(t, person.RoleOwner)
		email := owner.Person.Email
		_, _, err := site.People.Admit(t.Context(), c.ID, email, person.RoleOwner)
		must(t, err)
		_, page := c.enter(t, testenv.Employee(email))
		wantPage(t, page, http.StatusConflict, "account of its own")

		c.link(t, owner)
		claimant, page := c.enter(t, testenv.Employee(email))
		wantRedirect(t, page, c.home)
		wantConfined(t, site, claimant, c, other)
		deletion := url.Values{"confirm": {email}, "current": {testenv.Password}}
		for _, path := range []string{"/account/delete", "/verify/any"} {
			wantPage(t, claimant.Post(t, path, deletion), http.StatusForbidden, "only that organisation")
		}
		claimant.Post(t, "/account/signout", nil)
		wantSignedOut(t, claimant)
		wantPage(t, owner.Get(t, "/o/"+other.Slug), http.StatusOK, "Overview")
	})

	t.Run("with no rules a newcomer needs an invitation's link", func(t *testing.T) {
		c, user := newCompany(t, site, provider), testenv.Employee("new@example.test")
		link, _, err := site.People.Invite(t.Context(), c.Operator, "new@example.test", person.RoleMember, "pay")
		must(t, err)
		visitor, page := c.enter(t, user)
		wantPage(t, page, http.StatusForbidden, "invitation")
		wantPage(t, visitor.Get(t, link), http.StatusOK, c.home+"/signin?next=")
		wantRedirect(t, visitor.Get(t, provider.Visit(t, visitor, c.Slug, link, user)), c.home)
		if got := c.standing(t, "new@example.test"); got != "member pay" {
			t.Errorf("they joined as %q", got)
		}
	})

	t.Run("a member in no group is stripped at their first sign-in, once they have proved their account", func(t *testing.T) {
		c := newCompany(t, site, provider, "sre=admin")
		admin := c.Member(t, person.RoleAdmin)
		email, app := admin.Person.Email, c.App(t, admin, "An agent")
		_, page := c.enter(t, testenv.Employee(email))
		if got := c.standing(t, email); page.Status != http.StatusConflict || got != "admin (full access)" {
			t.Errorf("a mere claim of the address gave HTTP %d, and left %q", page.Status, got)
		}
		wantPage(t, provider.SignIn(t, admin, c.Slug, testenv.Employee(email)), http.StatusForbidden, "no group")
		_, err := site.Grants.Refresh(t.Context(), grant.Caller{}, app.RefreshToken, 0)
		if got := c.standing(t, email); got != "member (none)" || err == nil {
			t.Errorf("they are %q, and their app gave %v", got, err)
		}
	})

	t.Run("another address at the provider makes no second member, and both are named", func(t *testing.T) {
		c, user := newCompany(t, site, provider, "*=member"), testenv.Employee("upn@example.test")
		owner := c.Member(t, person.RoleOwner)
		wantPage(t, provider.SignIn(t, owner, c.Slug, user), http.StatusConflict, `name="link" value="upn@example.test"`)
		wantPage(t, owner.Get(t, c.home+"/organisation"), http.StatusOK, "Export")

		link, _, err := site.People.Invite(t.Context(), c.Operator, "invited@example.test", person.RoleMember, "pay")
		must(t, err)
		visitor := site.Stranger(t)
		wantPage(t, visitor.Get(t, provider.Visit(t, visitor, c.Slug, link, user)), http.StatusForbidden,
			"invited@example.test, and the identity provider knows you as upn@example.test")
		if got := c.standing(t, "upn@example.test"); got != "" {
			t.Errorf("the other address joined as %q", got)
		}
		outsider := site.NewOrg(t).Member(t, person.RoleOwner)
		wantRedirect(t, provider.SignIn(t, outsider, c.Slug, user), c.home)
	})

	t.Run("while it is required, an owner for whom it has worked stays", func(t *testing.T) {
		c := newCompany(t, site, provider)
		proven, other := c.Member(t, person.RoleOwner), c.Member(t, person.RoleOwner)
		email := proven.Person.Email
		c.link(t, proven)
		_, err := site.SSO.Set(t.Context(), proven.Principal(), sso.Settings{Required: new(true)})
		must(t, err)
		_, lowered := site.People.SetRole(t.Context(), proven.Principal(), email, person.RoleAdmin)
		for _, err := range []error{lowered, site.People.Remove(t.Context(), proven.Principal(), email)} {
			if !fault.Is(err, fault.Conflict) || !strings.Contains(fault.From(err).Hint, "operator") {
				t.Errorf("stepping down gave %v", err)
			}
		}
		deletion := url.Values{"confirm": {email}, "current": {testenv.Password}}
		wantPage(t, proven.Post(t, "/account/delete", deletion), http.StatusConflict, "only owner of "+c.Slug+" for whom")
		c.link(t, other)
		wantRedirect(t, proven.Post(t, "/account/delete", deletion), "/signin")
	})

	t.Run("a code works only at the organisation whose provider was asked", func(t *testing.T) {
		c, other, visitor := newCompany(t, site, provider, "*=member"), newCompany(t, site, provider, "*=member"), site.Stranger(t)
		back := provider.Visit(t, visitor, c.Slug, "/", testenv.Employee("cy@example.test"))
		wantPage(t, visitor.Get(t, strings.Replace(back, c.Slug, other.Slug, 1)), http.StatusBadRequest, "Start again")
		wantRedirect(t, visitor.Get(t, back), c.home)

		plain := site.NewOrg(t).Slug
		some, none := site.Stranger(t).Post(t, "/o/"+plain+"/signin", nil), site.Stranger(t).Post(t, "/o/nowhere/signin", nil)
		if strings.ReplaceAll(some.Body, plain, "nowhere") != none.Body {
			t.Errorf("the page tells whether an organisation exists:\n%s\n%s", some.Body, none.Body)
		}
	})

	t.Run("it works in the middle of consent", func(t *testing.T) {
		c, visitor := newCompany(t, site, provider, "*=member"), site.Stranger(t)
		consent := consentPath(t, site, c.home+"/mcp")
		wantSentTo(t, visitor.Get(t, consent), "/signin")
		wantSentTo(t, visitor.Get(t, "/signin/sso?next="+url.QueryEscape(consent)), c.home+"/signin")
		wantRedirect(t, visitor.Get(t, provider.Visit(t, visitor, c.Slug, consent, testenv.Employee("di@example.test"))), consent)
		wantSentTo(t, visitor.Post(t, consent, allow), "http://127.0.0.1/callback")
	})

	t.Run("once it is required, consoles and apps need a fresh sign-in", func(t *testing.T) {
		c := newCompany(t, site, provider)
		owner, member := c.Member(t, person.RoleOwner), c.Member(t, person.RoleMember)
		app, verifier := c.App(t, member, "An agent"), grant.NewVerifier(site.DB)
		wantApp := func(works bool) {
			t.Helper()
			testenv.Eventually(t, testenv.Patience, "the app's access follows", func() bool {
				_, err := verifier.Verify(t.Context(), c.ID, app.Principal.ID)
				return (err == nil) == works
			})
			_, err := site.Grants.Refresh(t.Context(), grant.Caller{}, app.RefreshToken, grant.DefaultGrace)
			if (err == nil) != works || (err != nil && !strings.Contains(err.Error(), c.home+"/signin")) {
				t.Fatalf("a refresh gave %v", err)
			}
		}
		require := sso.Settings{Required: new(true), Fresh: "12h"}
		for _, who := range []principal.Principal{owner.Principal(), c.Operator} {
			if _, err := site.SSO.Set(t.Context(), who, require); !fault.Is(err, fault.Conflict) {
				t.Fatalf("requiring it untried gave %v", err)
			}
		}
		wantApp(true)
		c.link(t, owner)
		_, err := site.SSO.Set(t.Context(), owner.Principal(), require)
		must(t, err)
		wantPage(t, owner.Get(t, c.home), http.StatusOK, "Overview")

		consent := consentPath(t, site, "/mcp")
		for range 2 {
			wantApp(false)
			wantSentTo(t, member.Get(t, c.home+"/members"), c.home+"/signin")
			wantSentTo(t, member.Post(t, consent, allow), c.home+"/signin")
			c.link(t, member)
			wantApp(true)
			wantPage(t, member.Get(t, c.home), http.StatusOK, "Overview")

			another := site.Stranger(t)
			another.Post(t, "/signin", credentials(member.Person.Email, testenv.Password))
			wantSentTo(t, another.Get(t, c.home), c.home+"/signin")
			// The app's time runs out while it is cached, with no change to announce.
			ask(t, site, `WITH browsers AS (UPDATE sso_sign_ins SET at = at - interval '13 hours' WHERE person_id = $1)
				UPDATE memberships SET sso_at = now() - interval '11:59:59.5' WHERE person_id = $1 RETURNING role`, member.Person.ID)
		}
		wantApp(false)
		_, err = site.SSO.Set(t.Context(), c.Operator, sso.Settings{Required: new(false)})
		must(t, err)
		wantApp(true)
	})

	t.Run("removing it ends what it let in", func(t *testing.T) {
		c := newCompany(t, site, provider, "*=member")
		owner := c.Member(t, person.RoleOwner)
		c.link(t, owner)
		confined, _ := c.enter(t, testenv.Employee(owner.Person.Email))
		employee, _ := c.enter(t, testenv.Employee("gone@example.test"))
		if _, err := site.SSO.Set(t.Context(), c.Operator, testenv.StartIdentityProvider(t).Settings()); !fault.Is(err, fault.Conflict) {
			t.Errorf("a change of issuer that would strand a member gave %v", err)
		}
		removed, err := site.SSO.Remove(t.Context(), owner.Principal())
		must(t, err)
		wantSignedOut(t, employee)
		wantSignedOut(t, confined)
		wantPage(t, owner.Get(t, c.home), http.StatusOK, "Overview")
		if left := ask(t, site, "SELECT email FROM people"); removed != 1 || slices.Contains(left, "gone@example.test") {
			t.Errorf("it removed %d, and left %v", removed, left)
		}
	})
}

// wantConfined shows that a browser reaches one organisation, and neither another nor any account.
func wantConfined(t *testing.T, site *testenv.Server, visitor *testenv.Visitor, own company, other *testenv.Org) {
	t.Helper()
	wantPage(t, visitor.Get(t, own.home), http.StatusOK, "Overview")
	wantSentTo(t, visitor.Get(t, "/o/"+other.Slug), "/signin")
	wantSentTo(t, visitor.Post(t, "/o/"+other.Slug+"/masking", url.Values{"pattern": {"x"}}), "/signin")
	for _, path := range []string{"/orgs", "/account", consentPath(t, site, "/mcp")} {
		if page := visitor.Get(t, path); page.Status != http.StatusOK || strings.Contains(page.Body, other.Slug) {
			t.Errorf("%s: HTTP %d, or it names the other organisation", path, page.Status)
		}
	}
	allow := url.Values{"decision": {"allow"}, "scope": {"telemetry:read"}}
	wantPage(t, visitor.Post(t, consentPath(t, site, "/o/"+other.Slug+"/mcp"), allow), http.StatusNotFound, "not a member")

	members, err := site.People.Members(t.Context(), other.Operator)
	must(t, err)
	invitation, _, err := site.People.Invite(t.Context(), site.NewOrg(t).Operator, members[0].Email, person.RoleOwner)
	must(t, err)
	form := url.Values{"current": {testenv.Password}, "password": {"the claimant's password"}, "slug": {"claimed"}}
	for _, path := range []string{invitation, "/account/password", "/orgs"} {
		wantPage(t, visitor.Post(t, path, form), http.StatusForbidden, "reaches only that organisation")
	}
}
