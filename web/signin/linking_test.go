package signin_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/sso"
)

// agree has a browser agree to link an address, and returns the path that the provider sends it back to.
func (c company) agree(t *testing.T, browser *testenv.Visitor, address string, user testenv.Claims) string {
	t.Helper()
	return c.provider.Follow(t, browser, browser.Post(t, c.home+"/signin", url.Values{"link": {address}}), user)
}

func TestLinkingAnotherAddress(t *testing.T) {
	t.Parallel()
	site, provider := testenv.Start(t), testenv.StartIdentityProvider(t)
	const upn, question = "upn@example.test", "Is this you?"
	user := testenv.Claims{"sub": "1", "preferred_username": upn, "groups": []string{"staff"}}
	require := func(t *testing.T, c company, owner *testenv.Visitor) {
		_, err := site.SSO.Set(t.Context(), owner.Principal(), sso.Settings{Required: new(true)})
		must(t, err)
		wantPage(t, owner.Get(t, c.home), http.StatusOK, "Overview")
	}

	t.Run("an owner who agrees can require the provider, which still opens no account", func(t *testing.T) {
		c, other := newCompany(t, site, provider), site.NewOrg(t)
		owner := c.Member(t, person.RoleOwner)
		_, _, err := site.People.Admit(t.Context(), other.ID, owner.Person.Email, person.RoleOwner)
		must(t, err)
		wantPage(t, provider.SignIn(t, owner, c.Slug, user), http.StatusConflict, question)
		_, page := c.enter(t, user)
		wantPage(t, page, http.StatusForbidden, "not a member")

		wantRedirect(t, owner.Get(t, c.agree(t, owner, upn, user)), c.home)
		require(t, c, owner)
		wantPage(t, owner.Get(t, "/o/"+other.Slug), http.StatusOK, "Overview")
		if !slices.ContainsFunc(c.Audit(t), func(e audit.Entry) bool {
			return e.Action == "sso.link" && e.ActorName == owner.Person.Email && strings.Contains(string(e.Arguments), upn)
		}) {
			t.Errorf("the link is not logged: %+v", c.Audit(t))
		}
		later, _ := c.enter(t, user)
		wantPage(t, later.Get(t, "/account"), http.StatusOK, owner.Person.Email)
		wantConfined(t, site, later, c, other)
	})

	t.Run("an agreement is to one address, by one account that is signed in to itself", func(t *testing.T) {
		c := newCompany(t, site, provider)
		owner, member := c.Member(t, person.RoleOwner), c.Member(t, person.RoleMember)
		wantPage(t, owner.Get(t, c.agree(t, owner, "meant@example.test", user)), http.StatusConflict, question)

		c.link(t, owner)
		confined, _ := c.enter(t, testenv.Employee(owner.Person.Email))
		for _, browser := range []*testenv.Visitor{confined, site.Stranger(t), site.NewOrg(t).Member(t, person.RoleOwner)} {
			wantPage(t, browser.Get(t, c.agree(t, browser, upn, user)), http.StatusForbidden, "not a member")
		}
		back := c.agree(t, member, upn, user)
		wantRedirect(t, member.Post(t, "/signin", credentials(owner.Person.Email, testenv.Password)), "/")
		wantPage(t, member.Get(t, back), http.StatusForbidden, "no longer signed in")
	})

	t.Run("it replaces an earlier user of the provider, and takes none from another member", func(t *testing.T) {
		c := newCompany(t, site, provider, "*=member")
		owner := c.Member(t, person.RoleOwner)
		c.link(t, owner)
		earlier, _ := c.enter(t, testenv.Employee(owner.Person.Email))
		c.enter(t, user)
		wantPage(t, owner.Get(t, c.agree(t, owner, upn, user)), http.StatusConflict, "is the member "+upn)

		must(t, site.People.Remove(t.Context(), owner.Principal(), upn))
		wantRedirect(t, owner.Get(t, c.agree(t, owner, upn, user)), c.home)
		wantSignedOut(t, earlier)
		_, page := c.enter(t, testenv.Employee(owner.Person.Email))
		wantPage(t, page, http.StatusConflict, "account of its own")
	})

	t.Run("a password and a user who claims the member's address do not replace a required link", func(t *testing.T) {
		c := newCompany(t, site, provider)
		owner, member := c.Member(t, person.RoleOwner), c.Member(t, person.RoleMember)
		c.link(t, owner)
		c.link(t, member)
		require(t, c, owner)
		thief, claimant := site.Stranger(t), testenv.Claims{"sub": "another", "email": member.Person.Email}
		wantRedirect(t, thief.Post(t, "/signin", credentials(member.Person.Email, testenv.Password)), "/")
		wantPage(t, provider.SignIn(t, thief, c.Slug, claimant), http.StatusForbidden, "linked to another user")
		if page := thief.Get(t, c.home); page.Status != http.StatusSeeOther {
			t.Errorf("the refused browser gets HTTP %d", page.Status)
		}
		c.link(t, member)

		// A provider may give each client its own subjects.
		settings := provider.Settings()
		for _, id := range []string{"interim", settings.ClientID} {
			settings.ClientID, settings.Required = id, new(false)
			_, err := site.SSO.Set(t.Context(), c.Operator, settings)
			must(t, err)
		}
		c.link(t, owner)
		require(t, c, owner)
		wantRedirect(t, c.provider.SignIn(t, member, c.Slug, claimant), c.home)
	})

	t.Run("a password and just any user of the provider do not pass its requirement", func(t *testing.T) {
		c := newCompany(t, site, provider)
		owner, second := c.Member(t, person.RoleOwner), c.Member(t, person.RoleOwner)
		admin, linked := c.Member(t, person.RoleAdmin), c.Member(t, person.RoleMember)
		c.link(t, owner)
		c.link(t, linked)
		require(t, c, owner)
		wantPage(t, admin.Get(t, c.agree(t, admin, upn, user)), http.StatusForbidden, "lift the requirement")

		_, err := site.SSO.Set(t.Context(), c.Operator, sso.Settings{Groups: []string{"staff=member"}})
		must(t, err)
		for _, browser := range []*testenv.Visitor{second, linked} {
			wantPage(t, browser.Get(t, c.agree(t, browser, upn, user)), http.StatusForbidden, "lift the requirement")
		}
		wantPage(t, admin.Get(t, c.agree(t, admin, upn, testenv.Employee(upn))), http.StatusForbidden, "no group")
		refused := c.standing(t, admin.Person.Email)
		wantRedirect(t, admin.Get(t, c.agree(t, admin, upn, user)), c.home)
		if now := c.standing(t, admin.Person.Email); refused != "admin (full access)" || now != "member (full access)" {
			t.Errorf("a refused link left %q, and one that groups allow %q", refused, now)
		}
	})
}
