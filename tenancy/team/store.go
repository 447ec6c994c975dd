package team

import (
	"context"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/seen"
)

// mostTeams bounds what each replica keeps in memory for one organisation.
const mostTeams = 500

// Listed is a team with all that acts as it.
type Listed struct {
	Team
	// Members are addresses. Tokens names the live ones.
	Members, Tokens, Watches []string
	// groups are those that a rule of single sign-on puts in it.
	groups []string
}

// Version differs between teams, and after each change to what one sees.
func (t Team) Version() string { return seen.Of(t.ID, t.Settings()) }

// FindSeen is Find for a change. It fails if the team is not the one that the caller's page showed.
func (all Teams) FindSeen(ctx context.Context, name string) (Team, error) {
	found, err := all.Find(name)
	if err != nil {
		return Team{}, err
	}
	return found, seen.Check(ctx, "the team", found.Version())
}

// Store reads and changes teams, for admins.
type Store struct {
	db *db.DB
}

// NewStore returns a store on the database.
func NewStore(database *db.DB) *Store { return &Store{db: database} }

// List returns the teams, by name.
func (s *Store) List(ctx context.Context, who principal.Principal) (listed []Listed, err error) {
	err = s.read(ctx, who, func(q *queries.Queries, teams Teams) error {
		listed, err = withUses(ctx, q, who.Org, teams...)
		return err
	})
	return listed, err
}

// Get returns the team of a name.
func (s *Store) Get(ctx context.Context, who principal.Principal, name string) (found Listed, err error) {
	err = s.read(ctx, who, func(q *queries.Queries, teams Teams) error {
		one, err := teams.Find(name)
		if err == nil {
			found, err = oneWithUses(ctx, q, who.Org, one)
		}
		return err
	})
	return found, err
}

// Create makes a team.
func (s *Store) Create(
	ctx context.Context, who principal.Principal, name string, settings Settings,
) (made Team, err error) {
	err = s.change(ctx, who, func(q *queries.Queries, teams Teams) error {
		if name, err = checkName(name); err != nil {
			return err
		}
		if _, err := teams.Find(name); err == nil {
			return fault.New(fault.Conflict, "there is already a team named %q", name)
		}
		if len(teams) >= mostTeams {
			return fault.New(fault.Conflict, "there are already %d teams", len(teams)).
				WithHint("Remove some first.")
		}
		made = Team{ID: db.NewID(), Name: name, CreatedAt: time.Now().UTC()}
		made.Restriction.Team = name
		stored, err := made.set(settings)
		if err != nil {
			return err
		}
		row := queries.CreateTeamParams{OrgID: who.Org, ID: made.ID, Name: name, Restriction: stored}
		if err := q.CreateTeam(ctx, row); err != nil {
			return err
		}
		return audit.Change(ctx, q, who, "team.create", made.details())
	})
	return made, err
}

// Update changes what a team sees, on every replica.
func (s *Store) Update(
	ctx context.Context, who principal.Principal, name string, settings Settings,
) (changed Listed, err error) {
	err = s.change(ctx, who, func(q *queries.Queries, teams Teams) error {
		one, err := teams.FindSeen(ctx, name)
		if err != nil {
			return err
		}
		if changed, err = oneWithUses(ctx, q, who.Org, one); err != nil {
			return err
		}
		stored, err := changed.set(settings)
		if err != nil {
			return err
		}
		if err := q.UpdateTeam(ctx, who.Org, changed.ID, stored); err != nil {
			return err
		}
		return audit.Change(ctx, q, who, "team.update", changed.details())
	})
	return changed, err
}

// Remove deletes a team that no live token, watch or group rule uses. Its members leave it, and their
// apps that acted as it are disconnected.
func (s *Store) Remove(ctx context.Context, who principal.Principal, name string) error {
	return s.change(ctx, who, func(q *queries.Queries, teams Teams) error {
		one, err := teams.FindSeen(ctx, name)
		if err != nil {
			return err
		}
		found, err := oneWithUses(ctx, q, who.Org, one)
		switch {
		case err != nil:
			return err
		case len(found.Tokens) > 0:
			return fault.New(fault.Conflict, "team %s still has tokens: %.300s",
				found.Name, strings.Join(found.Tokens, ", ")).WithHint("Revoke them first.")
		case len(found.Watches) > 0:
			return fault.New(fault.Conflict, "team %s still has watches: %.300s",
				found.Name, strings.Join(found.Watches, ", ")).WithHint("Delete them first.")
		case len(found.groups) > 0:
			return fault.New(fault.Conflict, "single sign-on still gives team %s to groups: %.300s",
				found.Name, strings.Join(found.groups, ", ")).WithHint("An owner must first remove those group rules.")
		}
		if err := q.DeleteTeam(ctx, who.Org, found.ID); err != nil {
			return err
		}
		details := audit.Details{"name": found.Name, "members": strings.Join(found.Members, ",")}
		return audit.Change(ctx, q, who, "team.remove", details)
	})
}

// set applies settings, and returns the restriction as it is stored.
func (t *Team) set(settings Settings) ([]byte, error) {
	if err := settings.applyTo(&t.Restriction); err != nil {
		return nil, err
	}
	return json.Marshal(t.Restriction)
}

type work func(*queries.Queries, Teams) error

func (s *Store) read(ctx context.Context, who principal.Principal, do work) error {
	if err := who.Require(principal.Admin); err != nil {
		return err
	}
	return s.db.InOrg(ctx, who.Org, do.onTeams(ctx, who.Org))
}

// change holds the organisation's lock, as the making of a token or a watch does. So neither can
// take a team that is being removed.
func (s *Store) change(ctx context.Context, who principal.Principal, do work) error {
	if err := who.Require(principal.Admin); err != nil {
		return err
	}
	return s.db.ChangeOrg(ctx, who.Org, do.onTeams(ctx, who.Org))
}

func (do work) onTeams(ctx context.Context, org uuid.UUID) func(*queries.Queries) error {
	return func(q *queries.Queries) error {
		teams, err := Read(ctx, q, org)
		if err != nil {
			return err
		}
		return do(q, teams)
	}
}

func oneWithUses(ctx context.Context, q *queries.Queries, org uuid.UUID, one Team) (Listed, error) {
	listed, err := withUses(ctx, q, org, one)
	return listed[0], err
}

func withUses(ctx context.Context, q *queries.Queries, org uuid.UUID, teams ...Team) ([]Listed, error) {
	listed, byID := make([]Listed, len(teams)), map[uuid.UUID]*Listed{}
	for i, one := range teams {
		listed[i].Team, byID[one.ID] = one, &listed[i]
	}
	uses, err := q.ListTeamUses(ctx, org)
	for _, use := range uses {
		switch one := byID[use.TeamID]; {
		case one == nil:
		case use.Kind == "member":
			one.Members = append(one.Members, use.Name)
		case use.Kind == "token":
			one.Tokens = append(one.Tokens, use.Name)
		case use.Kind == "group":
			one.groups = append(one.groups, use.Name)
		default:
			one.Watches = append(one.Watches, use.Name)
		}
	}
	return listed, err
}
