package team

import (
	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/principal"
)

// restrictions is the column of that name in a token or a grant.
type restrictions struct {
	Team *uuid.UUID `json:"team,omitzero"`
}

// Restrictions returns that column for a credential of a team, or for nil of none.
func Restrictions(of *principal.Team) []byte {
	if of == nil {
		return []byte("{}")
	}
	column, _ := json.Marshal(restrictions{&of.ID}) // an id can always be written
	return column
}

// Named returns the team in a credential's restrictions, if there is one. understood is false if
// they hold anything else: to ignore what a later release added would widen the credential.
func Named(column []byte) (id *uuid.UUID, understood bool) {
	if string(column) == "{}" {
		return nil, true
	}
	var read restrictions
	err := json.Unmarshal(column, &read, json.RejectUnknownMembers(true))
	return read.Team, err == nil && read.Team != nil
}

// CheckScopes refuses the scopes that no team's credential may hold.
func CheckScopes(scopes []principal.Scope) error {
	for _, scope := range scopes {
		if !scope.OpenToTeams() {
			return fault.Invalid("a team's credential cannot have the scope %s, "+
				"which reaches beyond any team", scope).
				WithHint("Leave out the scope, or the team.")
		}
	}
	return nil
}
