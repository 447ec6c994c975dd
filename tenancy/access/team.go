package access

import (
	"github.com/google/uuid"

	"example.com/spanglass/internal/restriction"
	"example.com/spanglass/tenancy/principal"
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
