// Package team stores teams: what each may see, and who is in it. A credential acts as one team or
// as none, and tenancy/access holds it to that.
package team

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/restriction"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
)

// Removed stands for the name of a team that is gone.
const Removed = "(removed)"

var nameForm = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,62}$`)

// Team is a name for a part of an organisation's telemetry. It holds in every instance.
type Team struct {
	ID          uuid.UUID
	Name        string
	Restriction restriction.Restriction
	CreatedAt   time.Time
}

// Actor is the team as a principal holds it.
func (t Team) Actor() *principal.Team { return &principal.Team{ID: t.ID, Name: t.Name} }

// Teams are those of one organisation, by name.
type Teams []Team

// Read returns an organisation's teams.
func Read(ctx context.Context, q *queries.Queries, org uuid.UUID) (Teams, error) {
	rows, err := q.ListTeams(ctx, org)
	if err != nil {
		return nil, err
	}
	teams := make(Teams, len(rows))
	for i, row := range rows {
		teams[i] = Team{ID: row.ID, Name: row.Name, CreatedAt: row.CreatedAt.UTC()}
		if err := json.Unmarshal(row.Restriction, &teams[i].Restriction); err != nil {
			return nil, fmt.Errorf("team %s: %w", row.Name, err)
		}
		teams[i].Restriction.Team = row.Name
	}
	return teams, nil
}

// Find returns the team of a name. Its error names the others, so it is for those who may know them.
func (all Teams) Find(name string) (Team, error) {
	name = strings.TrimSpace(name)
	for _, one := range all {
		if strings.EqualFold(one.Name, name) {
			return one, nil
		}
	}
	missing := fault.New(fault.NotFound, "there is no team %.80q", name)
	if len(all) == 0 {
		return Team{}, missing.WithHint("There are no teams yet.")
	}
	const most = 20
	shown := all[:min(len(all), most)]
	return Team{}, missing.WithHint("The teams are %s.", strings.Join(shown.Names(), ", "))
}

// IDs returns the ids of the named teams. It is nil for no names.
func (all Teams) IDs(names []string) (ids []uuid.UUID, err error) {
	for _, name := range names {
		found, err := all.Find(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(ids, found.ID) {
			ids = append(ids, found.ID)
		}
	}
	return ids, nil
}

// Among returns the teams that have one of the ids. It is nil only if ids is.
func (all Teams) Among(ids []uuid.UUID) Teams {
	if ids == nil {
		return nil
	}
	return slices.DeleteFunc(append(Teams{}, all...), func(one Team) bool {
		return !slices.Contains(ids, one.ID)
	})
}

// Names is nil only if the list is.
func (all Teams) Names() []string {
	if all == nil {
		return nil
	}
	names := make([]string, len(all))
	for i, one := range all {
		names[i] = one.Name
	}
	return names
}

// Actor returns the team of an id as a principal holds it, or nil for no id. A team that has been
// removed still limits its holder, to nothing.
func (all Teams) Actor(id *uuid.UUID) *principal.Team {
	if id == nil {
		return nil
	}
	for _, one := range all {
		if one.ID == *id {
			return one.Actor()
		}
	}
	return &principal.Team{ID: *id, Name: Removed}
}

// ReadActor is Teams.Actor, which asks Postgres only if there is an id.
func ReadActor(
	ctx context.Context, q *queries.Queries, org uuid.UUID, id *uuid.UUID,
) (*principal.Team, error) {
	if id == nil {
		return nil, nil
	}
	teams, err := Read(ctx, q, org)
	return teams.Actor(id), err
}

func checkName(name string) (string, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	if !nameForm.MatchString(name) {
		return "", fault.Invalid("%.80q cannot be a team's name", name).
			WithHint("Use 1 to 63 letters, digits, dots, dashes and underscores, such as pay or pay-eu.")
	}
	return name, nil
}

// Describe says what somebody with these teams sees, for whom nil is full access.
func Describe(names []string) string {
	switch {
	case names == nil:
		return "(full access)"
	case len(names) == 0:
		return principal.NoTeam().Name
	}
	return strings.Join(names, ",")
}
