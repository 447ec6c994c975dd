package signin_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/grant"
	"example.com/spanglass/tenancy/person"
)

func TestLosingARoleAnOrganisationOrAnAccount(t *testing.T) {
	t.Parallel()
	site := testenv.Start(t)
	logged := func(t *testing.T, org *testenv.Org, action string) (arguments string) {
		for _, entry := range org.Audit(t) {
			if entry.Action == action {
				arguments += string(entry.Arguments)
			}
		}
		return arguments
	}

	t.Run("a lower role costs only the invitations that it could not make, and says so", func(t *testing.T) {
		org := site.NewOrg(t)
		owner, other, members := org.Member(t, person.RoleOwner), org.Member(t, person.RoleOwner), "/o/"+org.Slug+"/members"
		for _, role := range person.Roles() {
			_, _, err := site.People.Invite(t.Context(), other.Principal(), "new-"+string(role)+"@example.test", role)
			must(t, err)
		}
		wantPage(t, owner.Get(t, members), http.StatusOK, "As an admin they lose 1 waiting invitation, and as a member 3.")
		wantPage(t, other.Get(t, members), http.StatusOK, "As an admin you lose 1 waiting invitation, and as a member 3.")
		_, err := site.People.SetRole(t.Context(), owner.Principal(), other.Person.Email, person.RoleAdmin)
		must(t, err)
		pending, err := site.People.Invitations(t.Context(), org.Operator)
		must(t, err)
		if said := logged(t, org, "invitation.withdraw"); len(pending) != 2 || !strings.Contains(said, "new-owner@") {
			t.Errorf("%+v are left, and the log says %s", pending, said)
		}
	})

	t.Run("removal from one organisation leaves a person signed in to the others", func(t *testing.T) {
		left, kept := site.NewOrg(t), site.NewOrg(t)
		member := left.Member(t, person.RoleMember)
		_, _, err := site.People.Admit(t.Context(), kept.ID, member.Person.Email, person.RoleMember)
		must(t, err)
		must(t, site.People.Remove(t.Context(), left.Operator, member.Person.Email))
		wantPage(t, member.Get(t, "/o/"+left.Slug), http.StatusNotFound, "not a member")
		wantPage(t, member.Get(t, "/o/"+kept.Slug), http.StatusOK, "Overview")
	})

	t.Run("a new password that is typed two ways is not set", func(t *testing.T) {
		org := site.NewOrg(t)
		member := org.Member(t, person.RoleMember)
		invitation, _, err := site.People.Invite(t.Context(), org.Operator, "slip@example.test", person.RoleMember)
		must(t, err)
		reset, err := site.People.ResetLink(t.Context(), member.Person.Email)
		must(t, err)
		slip := url.Values{"current": {testenv.Password}, "password": {"a new password"}, "again": {"a new pasword"}}
		for path, visitor := range map[string]*testenv.Visitor{invitation: site.Stranger(t), reset: site.Stranger(t), "/account/password": member} {
			wantPage(t, visitor.Get(t, strings.TrimSuffix(path, "/password")), http.StatusOK, `name="again"`)
			wantPage(t, visitor.Post(t, path, slip), http.StatusBadRequest, "passwords differ")
		}
		wantRedirect(t, site.Stranger(t).Post(t, "/signin", credentials(member.Person.Email, testenv.Password)), "/")
	})

	t.Run("a person deletes their account, unless that leaves an organisation with no owner", func(t *testing.T) {
		joined, owned := site.NewOrg(t), site.NewOrg(t)
		leaver := joined.Member(t, person.RoleAdmin)
		email, app := leaver.Person.Email, joined.App(t, leaver, "An agent")
		_, _, err := site.People.Admit(t.Context(), owned.ID, email, person.RoleOwner)
		must(t, err)
		try := func(confirm, password string) testenv.Page {
			return leaver.Post(t, "/account/delete", url.Values{"confirm": {confirm}, "current": {password}})
		}
		wantPage(t, try("somebody", testenv.Password), http.StatusBadRequest, `value="somebody"`)
		wantPage(t, try(email, "wrong"), http.StatusForbidden, "password is wrong")
		wantPage(t, try(email, testenv.Password), http.StatusConflict, "only owner of "+owned.Slug)
		wantPage(t, leaver.Get(t, "/o/"+joined.Slug), http.StatusOK, "Overview")

		owned.Member(t, person.RoleOwner)
		wantRedirect(t, try(email, testenv.Password), "/signin")
		wantRedirect(t, try(email, testenv.Password), "/signin")
		_, err = site.Grants.Refresh(t.Context(), grant.Caller{}, app.RefreshToken, 0)
		if rows := ask(t, site, "SELECT email FROM people WHERE email = $1", email); err == nil || len(rows) > 0 ||
			!strings.Contains(logged(t, joined, "member.remove"), email) {
			t.Errorf("its app gave %v, %v is left, or the organisation was not told", err, rows)
		}
	})

	t.Run("without mail, the pages say whom to ask", func(t *testing.T) {
		wantPage(t, site.Stranger(t).Get(t, "/signin"), http.StatusOK, "Ask whoever runs this server")
		wantPage(t, site.Stranger(t).Post(t, "/signin/forgot", credentials("a@example.test", "")), http.StatusNotFound, "sends no mail")
		if jobs := ask(t, site, "SELECT kind FROM river_job WHERE kind = 'mail'"); len(jobs) > 0 {
			t.Errorf("%d letters were queued", len(jobs))
		}
	})
}
