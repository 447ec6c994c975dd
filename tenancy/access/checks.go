package access

import (
	"cmp"
	"slices"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/principal"
)

// permit refuses unless the caller is in one instance, holds one of the scopes, and has no team.
func (a Access) permit(scopes ...principal.Scope) error {
	return cmp.Or(a.permitTeams(scopes...), a.requireNoTeam())
}

// permitAcross is permit for a method that also works Everywhere. That method must then keep to
// the instances that the access reaches.
func (a Access) permitAcross(scopes ...principal.Scope) error {
	return cmp.Or(a.permitTeamsAcross(scopes...), a.requireNoTeam())
}

// permitTeams is permit for a method that gives a team only what is the team's.
func (a Access) permitTeams(scopes ...principal.Scope) error {
	return cmp.Or(a.requireScope(scopes), a.requireInstance())
}

// permitTeamsAcross is permitTeams for a method that also works Everywhere.
func (a Access) permitTeamsAcross(scopes ...principal.Scope) error {
	if a.everywhere {
		return a.requireScope(scopes)
	}
	return a.permitTeams(scopes...)
}

func (a Access) requireNoTeam() error {
	if a.who.Team == nil {
		return nil
	}
	return fault.New(fault.Forbidden, "this is not open to a team, as it concerns all of the instance's telemetry").
		WithHint("Ask an admin.")
}

// reaches reports whether a row of an instance is among those that the access may see.
func (a Access) reaches(instance uuid.UUID) bool {
	if a.everywhere {
		return a.who.MayUse(instance)
	}
	return instance == a.instance.ID
}

// reached lists the instances that reaches accepts.
func (a Access) reached() (instances []uuid.UUID) {
	for _, instance := range a.Instances() {
		if a.reaches(instance.ID) {
			instances = append(instances, instance.ID)
		}
	}
	return instances
}

// requireScope names the first of the scopes in its refusal, so that should be the usual one.
func (a Access) requireScope(scopes []principal.Scope) error {
	switch {
	case a.IsZero():
		return noCaller()
	case slices.ContainsFunc(scopes, a.who.Has):
		return nil
	}
	return a.who.Require(scopes[0])
}

func (a Access) requireInstance() error {
	if a.instance.ID == uuid.Nil {
		return fault.New(fault.Forbidden, "this request is not about one instance")
	}
	return nil
}

func noCaller() error { return fault.New(fault.Forbidden, "this request has no caller") }

// onlyInstance spares a store the reading of rows that reaches would turn away. It is nil for all.
func (a Access) onlyInstance() *uuid.UUID {
	if a.everywhere {
		return nil
	}
	return &a.instance.ID
}
