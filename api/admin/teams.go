package admin

import (
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
)

// terms is a list that may also be given as its one item. Unlike in names, a comma splits nothing.
type terms []string

func (t *terms) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '"' {
		return json.UnmarshalDecode(decoder, (*[]string)(t))
	}
	*t = terms{""}
	return json.UnmarshalDecode(decoder, &(*t)[0])
}

// Signals are what a team sees. It is exported for huma, which describes only exported embedded types.
type Signals struct {
	Metrics    terms `json:"metrics,omitzero" doc:"Terms such as namespace=pay,pay-staging, which must all hold. With none, the signal is closed"`
	Logs       terms `json:"logs,omitzero" doc:"The same, of stream labels"`
	Traces     terms `json:"traces,omitzero" doc:"The same, of resource attributes"`
	Profiles   terms `json:"profiles,omitzero" doc:"The same, of the labels of profiles"`
	Namespaces terms `json:"namespaces,omitzero" doc:"Those of Kubernetes"`
}

func (s Signals) settings() team.Settings {
	return team.Settings{
		Metrics: s.Metrics, Logs: s.Logs, Traces: s.Traces, Profiles: s.Profiles, Namespaces: s.Namespaces,
	}
}

type listedTeam struct {
	Name string `json:"name"`
	Signals
	Members   []string  `json:"members" nullable:"false"`
	Tokens    []string  `json:"tokens" nullable:"false" doc:"The names of its live tokens"`
	Watches   []string  `json:"watches" nullable:"false"`
	CreatedAt time.Time `json:"created_at"`
}

func (t listedTeam) key() string { return t.Name }

func teamOf(stored team.Listed) listedTeam {
	sees := stored.Settings()
	return listedTeam{
		Name: stored.Name, Signals: Signals{sees.Metrics, sees.Logs, sees.Traces, sees.Profiles, sees.Namespaces},
		Members: stored.Members, Tokens: stored.Tokens, Watches: stored.Watches, CreatedAt: stored.CreatedAt,
	}
}

type newTeam struct {
	Name string `json:"name"`
	Signals
}

// AtTeam is the part of a request that names a team.
type AtTeam struct {
	InOrg
	Team string `path:"team" doc:"The team's name"`
}

type atTeamMember struct {
	AtTeam
	Email string `path:"email"`
}

func (s *service) addTeams() {
	answer(s, route{"GET /teams", "list-teams", "List the teams", 0}, s.listTeams)
	answer(s, route{"POST /teams", "create-team", "Make a team", http.StatusCreated}, s.createTeam)
	answer(s, route{"GET /teams/{team}", "get-team", "Read what a team sees, and what acts as it", 0},
		func(ctx context.Context, who principal.Principal, in *AtTeam) (listedTeam, error) {
			found, err := s.Teams.Get(ctx, who, in.Team)
			return teamOf(found), err
		})
	answer(s, route{"PATCH /teams/{team}", "update-team", "Change the signals that are given", 0}, s.updateTeam)
	perform(s, route{"DELETE /teams/{team}", "remove-team", "Remove a team that no token or watch uses", 0},
		func(ctx context.Context, who principal.Principal, in *AtTeam) error {
			return s.Teams.Remove(ctx, who, in.Team)
		})

	const member = "/teams/{team}/members/{email}"
	perform(s, route{"PUT " + member, "add-to-team", "Put a member in a team, which ends their full access", 0},
		func(ctx context.Context, who principal.Principal, in *atTeamMember) error {
			return s.People.JoinTeam(ctx, who, in.Email, in.Team)
		})
	perform(s, route{"DELETE " + member, "drop-from-team", "Take a member out of a team", 0},
		func(ctx context.Context, who principal.Principal, in *atTeamMember) error {
			return s.People.LeaveTeam(ctx, who, in.Email, in.Team)
		})
}

func (s *service) listTeams(
	ctx context.Context, who principal.Principal, in *listRequest,
) (list[listedTeam], error) {
	teams, err := s.Teams.List(ctx, who)
	if err != nil {
		return list[listedTeam]{}, err
	}
	return pageOf(teams, teamOf, in.Paging)
}

func (s *service) createTeam(ctx context.Context, who principal.Principal, in *struct {
	InOrg
	Body newTeam
}) (listedTeam, error) {
	made, err := s.Teams.Create(ctx, who, in.Body.Name, in.Body.settings())
	return teamOf(team.Listed{Team: made}), err
}

func (s *service) updateTeam(ctx context.Context, who principal.Principal, in *struct {
	AtTeam
	Body Signals
}) (listedTeam, error) {
	changed, err := s.Teams.Update(ctx, who, in.Team, in.Body.settings())
	return teamOf(changed), err
}

// teamsOrNull is null for full access.
func teamsOrNull(names []string) *[]string {
	if names == nil {
		return nil
	}
	return &names
}
