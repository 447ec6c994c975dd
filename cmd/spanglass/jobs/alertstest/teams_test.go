package alertstest

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/tenancy/token"
)

// The alerts arrive within one turn, where equal questions would otherwise share an answer and a message.
func TestATeamsAlertIsInvestigatedAsThatTeam(t *testing.T) {
	s := newShop(t)
	firing := group("same", s.alert("firing", "HighErrorRate", "frontend", 10*time.Minute))
	scopes := []principal.Scope{principal.TelemetryRead, principal.AlertsWrite}
	agents, ids := map[string]*testenv.Agent{}, map[string]string{}
	for _, name := range []string{"", "front", "also-front"} {
		if name != "" {
			s.Team(t, name, team.Settings{Metrics: []string{"service=frontend"}})
		}
		agents[name] = s.Agent(t, token.Spec{Team: name, Scopes: scopes})
	}
	send := func(name string, body args) receipt {
		sender := testenv.Script{URL: s.admin.URL, Token: agents[name].Token}
		return testenv.Decode[receipt](t, sender.Send(t, http.MethodPost, intake, body), http.StatusAccepted)
	}
	for _, name := range []string{"", "front", "also-front"} {
		ids[name] = send(name, firing).Started[0]
	}
	s.settled(t)

	for name, agent := range agents {
		kept := agent.Call(t, "get_investigation", args{"id": ids[name]}).WantOK(t).Text
		if strings.Contains(kept, "payments") != (name == "") || !strings.Contains(kept, `"result"`) {
			t.Errorf("team %q is told %s", name, kept)
		}
	}
	for _, row := range s.list(t, args{}) {
		if row.SharesWith != "" {
			t.Errorf("%s shares a message across teams", row.ID)
		}
	}
	over := group("same", s.alert("resolved", "HighErrorRate", "frontend", 10*time.Minute))
	if got := send("front", over).Resolved; len(got) != 1 || got[0] != ids["front"] {
		t.Errorf("a team resolved %v, and its own is %s", got, ids["front"])
	}
}
