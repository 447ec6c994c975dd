package access

import (
	"context"
	"reflect"
	"slices"

	"github.com/google/uuid"

	"example.com/spanglass/internal/restriction"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
)

// Restriction is what the caller's team may see, or nil for a caller that no team limits. Every
// signal is closed to a member with no team left, to a team that is gone, and to the zero Access.
// It is shared, and must not be changed.
func (a Access) Restriction() *restriction.Restriction {
	if a.IsZero() {
		return &restriction.Restriction{Team: principal.NoTeam().Name}
	}
	return a.restriction
}

// Team is the id of the caller's team. It is nil exactly if Restriction is, and uuid.Nil for a
// member with no team left.
func (a Access) Team() *uuid.UUID {
	if a.IsZero() {
		return new(uuid.Nil)
	}
	return a.who.TeamID()
}

func (t *tenant) restrictionOf(who principal.Principal) *restriction.Restriction {
	if who.Team == nil {
		return nil
	}
	for i := range t.teams {
		if t.teams[i].ID == who.Team.ID {
			return &t.teams[i].Restriction
		}
	}
	return &restriction.Restriction{Team: who.Team.Name}
}

// Tether returns a context whose work is stopped once what the caller's team may see has changed,
// as an Access keeps the restriction that it was opened with.
func (d *Directory) Tether(ctx context.Context, who principal.Principal) (context.Context, error) {
	if who.Team == nil {
		return ctx, nil
	}
	before, err := d.Open(ctx, who)
	return principal.WithCheck(ctx, func(ctx context.Context) error {
		now, err := d.Open(ctx, who)
		if err != nil || now.tenant == before.tenant || reflect.DeepEqual(now.restriction, before.restriction) {
			return err
		}
		return principal.Ended("what team " + who.Team.Name + " may see has changed; call again")
	}), err
}

// Teams returns the organisation's teams to an admin, and none to anybody else.
func (a Access) Teams() team.Teams {
	if a.IsZero() || !a.who.Has(principal.Admin) {
		return nil
	}
	return a.tenant.teams
}

// Choices returns the teams as which a member may act: any with full access, and otherwise those
// that they have joined.
func (a Access) Choices(joined []string) team.Teams {
	if a.IsZero() || a.who.Kind != principal.Member {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(a.tenant.teams), func(one team.Team) bool {
		return a.who.Team != nil && !slices.Contains(joined, one.Name)
	})
}
