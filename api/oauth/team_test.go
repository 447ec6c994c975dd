package oauth_test

import (
	"net/http"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/tenancy/token"
)

// connectAs is connect with a team chosen at consent.
func (s *site) connectAs(t *testing.T, member *testenv.Visitor, name string) answer {
	t.Helper()
	f := s.newFlow(t)
	code := f.outcome(t, member.Post(t, f.path(), with(allowing("telemetry:read"), "team", name))).Get("code")
	return s.token(t, with(refreshing(""), "refresh_token", "",
		"grant_type", "authorization_code", "code", code, "code_verifier", f.verifier)).ok(t)
}

// wantTeam checks as which team a bearer's calls run.
func (s *site) wantTeam(t *testing.T, org *testenv.Org, bearer, name string) {
	t.Helper()
	(&testenv.Agent{URL: s.a.URL + "/mcp", Token: bearer}).Call(t, "list_datasources", testenv.Args{}).WantOK(t)
	if last := org.Audit(t)[0]; last.Action != "list_datasources" || last.Team != name {
		t.Errorf("the last entry is %s as team %q, want team %q", last.Action, last.Team, name)
	}
}

func TestAnAppSeesNoMoreThanItsMember(t *testing.T) {
	s := startSite(t)
	org := s.a.NewOrg(t)
	for _, name := range []string{"pay", "ship", "secret"} {
		org.Team(t, name, team.Settings{Logs: []string{"namespace=" + name}})
	}
	member := org.Member(t, person.RoleMember)
	email := member.Person.Email
	whole, narrowed := s.connect(t, member), s.connectAs(t, member, "pay")
	unredeemed := s.newFlow(t).allow(t, member)
	s.wantTeam(t, org, whole.Access, "")
	s.warm(t, whole.Access)

	t.Run("joining ends the apps and codes that had full access", func(t *testing.T) {
		org.Join(t, member, "pay", "ship")
		s.wantDead(t, whole.Access)
		s.token(t, refreshing(whole.Refresh)).refused(t, "invalid_grant", "connect the app again")
		s.token(t, unredeemed).refused(t, "invalid_grant", "connect the app again")
		s.wantTeam(t, org, narrowed.Access, "pay")
	})
	t.Run("consent takes only one of the member's teams", func(t *testing.T) {
		f := s.newFlow(t)
		page := member.Get(t, f.path())
		wantPage(t, page, http.StatusOK, `<option value="pay" selected>`, `<option value="ship">`)
		if strings.Contains(page.Body, "secret") || strings.Contains(page.Body, `<option value="">`) {
			t.Errorf("the page offers more: %s", page.Body)
		}
		for name, said := range map[string]string{"": "Choose which", " ": "cannot connect", "secret": "cannot connect"} {
			wantPage(t, member.Post(t, f.path(), with(allowing("telemetry:read"), "team", name)), http.StatusForbidden, said)
		}
	})
	t.Run("a refresh and an exchange keep the team", func(t *testing.T) {
		asked := with(refreshing(s.connectAs(t, member, "ship").Refresh), "team", "secret", "scope", "admin")
		s.wantTeam(t, org, s.token(t, asked).ok(t).Access, "ship")
		s.wantTeam(t, org, s.token(t, refreshing(org.Agent(t, token.Spec{Team: "pay"}).Token)).ok(t).Access, "pay")
	})
	t.Run("a grant that a change of teams overlooked is refused", func(t *testing.T) {
		raced := s.connectAs(t, member, "ship")
		s.exec(t, `UPDATE grants SET restrictions = '{}' WHERE created_at = (SELECT max(created_at) FROM grants)`)
		s.wantDead(t, raced.Access)
		s.token(t, refreshing(raced.Refresh)).refused(t, "invalid_grant", "teams have changed")
	})
	t.Run("an admin's team app has no forbidden scope, and a demotion ends their wider one", func(t *testing.T) {
		_, err := s.a.People.SetRole(t.Context(), org.Operator, email, person.RoleAdmin)
		must(t, err)
		page := member.Post(t, s.newFlow(t).path(), with(allowing("infra:exec"), "team", "pay"))
		wantPage(t, page, http.StatusBadRequest, "infra:exec")
		wide := s.connect(t, member)
		_, err = s.a.People.SetRole(t.Context(), org.Operator, email, person.RoleMember)
		must(t, err)
		s.wantDead(t, wide.Access)
	})
	t.Run("leaving a team or removing it ends its apps", func(t *testing.T) {
		shipping := s.connectAs(t, member, "ship")
		s.warm(t, shipping.Access)
		must(t, s.a.People.LeaveTeam(t.Context(), org.Operator, email, "pay"))
		s.wantDead(t, narrowed.Access)
		must(t, s.a.Teams.Remove(t.Context(), org.Operator, "ship"))
		s.wantDead(t, shipping.Access)
		wantPage(t, member.Post(t, s.newFlow(t).path(), allowing("telemetry:read")), http.StatusForbidden, "in no team")
	})
}
