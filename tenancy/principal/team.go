package principal

import (
	"slices"

	"github.com/google/uuid"
)

// Team is the team as which a principal acts. What the team may see is for tenancy/access to say.
type Team struct {
	ID   uuid.UUID
	Name string
}

// NoTeam is that of a member who has left their last team. It sees nothing. No real team can have
// its name.
func NoTeam() *Team { return &Team{Name: "(none)"} }

// OpenToTeams reports whether a team's credential may hold the scope. The others reach past any
// team: they change the whole organisation, its machines, or what is collected for everybody.
func (s Scope) OpenToTeams() bool {
	switch s {
	case TelemetryRead, InfraRead, CodeRun, DashboardsWrite, ChangesWrite, AlertsWrite:
		return true
	default:
		return false
	}
}

// As returns the principal acting as a team, without the scopes that no team may hold. For nil it
// returns the principal as it is, so it never lifts a limit.
func (p Principal) As(team *Team) Principal {
	if team == nil {
		return p
	}
	p.Team = team
	p.Scopes = slices.DeleteFunc(slices.Clone(p.Scopes), func(scope Scope) bool {
		// Without a team, there is none as which to write.
		return !scope.OpenToTeams() || (team.ID == uuid.Nil && !slices.Contains(DefaultScopes(), scope))
	})
	return p
}

// TeamID is nil for a principal that no team limits.
func (p Principal) TeamID() *uuid.UUID {
	if p.Team == nil {
		return nil
	}
	return new(p.Team.ID)
}

// TeamName is empty for a principal that no team limits.
func (p Principal) TeamName() string {
	if p.Team == nil {
		return ""
	}
	return p.Team.Name
}

// Sees reports whether the principal may see what was made as a team, or for nil as none.
func (p Principal) Sees(madeAs *uuid.UUID) bool {
	return p.Team == nil || (madeAs != nil && *madeAs == p.Team.ID)
}
