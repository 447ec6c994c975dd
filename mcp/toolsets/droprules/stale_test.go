package droprules_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/principal"
)

func overtakenPlans(t *testing.T, s site) {
	dryRun := func() uuid.UUID {
		return uuid.MustParse(s.agent.DryRun(t, "add_drop_rule", noDebug())["plan_id"].(string))
	}
	want := func(id uuid.UUID, reason string) {
		t.Helper()
		found, err := s.server.Plans.Get(t.Context(), s.Operator, id)
		must(t, err)
		listed, _, err := s.server.Plans.List(t.Context(), s.Operator, plan.Pending, "", 10)
		must(t, err)
		isPending := reason == ""
		if found.Status.Pending() != isPending || (len(listed) == 1) != isPending || !strings.Contains(found.Reason, reason) {
			t.Errorf("the plan is %s for %q, and %d are listed; want the reason %q", found.Status, found.Reason, len(listed), reason)
		}
	}
	stored := func(who principal.Principal, change string) uuid.UUID {
		request := plan.Request{
			Who: who, Instance: s.Place(t, "default").Instance.ID, Tool: "add_drop_rule", Scope: principal.DropRulesWrite,
			Arguments: []byte{0},
		}
		made, err := s.server.Plans.Create(t.Context(), request, plan.Whole{Shown: jsontext.Value("{}"), Change: jsontext.Value(change)})
		must(t, err)
		return made.ID
	}
	want(stored(s.Operator, `{"expires_at": "2001-01-01T00:00:00Z"}`), "expiry has passed")

	admin := s.Member(t, person.RoleAdmin)
	ofApp := stored(s.App(t, admin, "An editor").Principal, `{"expires_at": "2199-01-01T00:00:00Z"}`)
	want(ofApp, "")
	_, err := s.server.People.SetRole(t.Context(), s.Operator, admin.Person.Email, person.RoleMember)
	must(t, err)
	want(ofApp, "no longer has the scope drop_rules:write")

	early := dryRun()
	s.Add(t, "", datasource.Tempo, datasource.Settings{URL: new("http://127.0.0.1:1")})
	s.watch(t, `{"name":"spans","signal":"traces","threshold":1}`)
	must(t, s.server.Sources.Remove(t.Context(), s.Operator, "", datasource.Tempo))
	want(early, "")
	s.watch(t, `{"name":"misses","threshold":1,"where":[{"field":"body","contains":"miss"}]}`)
	want(early, `"misses" was saved after`)

	late := stored(s.Operator, "{}")
	must(t, s.server.Sources.Remove(t.Context(), s.Operator, "", datasource.Loki))
	want(late, "Loki datasource has been removed")
}
