package testenv

import (
	"testing"

	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/tenancy/token"
)

// Team makes a team. Org.Agent makes a token of it, given its name in token.Spec.
func (o *Org) Team(t testing.TB, name string, sees team.Settings) team.Team {
	t.Helper()
	made, err := o.server.Teams.Create(t.Context(), o.Operator, name, sees)
	must(t, err)
	return made
}

// TeamAgent makes a team, and returns a client with the default scopes that acts as it.
func (o *Org) TeamAgent(t testing.TB, name string, sees team.Settings) *Agent {
	t.Helper()
	o.Team(t, name, sees)
	return o.Agent(t, token.Spec{Team: name})
}

// Join puts a member in teams, and returns them.
func (o *Org) Join(t testing.TB, member *Visitor, teams ...string) *Visitor {
	t.Helper()
	for _, name := range teams {
		must(t, o.server.People.JoinTeam(t.Context(), o.Operator, member.Person.Email, name))
	}
	return member
}
