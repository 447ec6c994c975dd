package principal

import (
	"slices"
	"strings"

	"example.com/spanglass/internal/fault"
)

// Scope is one right. No scope implies another.
type Scope string

// The scopes.
const (
	TelemetryRead   Scope = "telemetry:read"
	InfraRead       Scope = "infra:read"
	CodeRun         Scope = "code:run"
	DashboardsWrite Scope = "dashboards:write"
	DropRulesWrite  Scope = "drop_rules:write"
	DropRulesSync   Scope = "drop_rules:sync"
	ChangesWrite    Scope = "changes:write"
	AlertsWrite     Scope = "alerts:write"
	InfraExec       Scope = "infra:exec"
	Admin           Scope = "admin"
)

// DefaultScopes are those of a credential that asked for none in particular.
func DefaultScopes() []Scope { return []Scope{TelemetryRead, InfraRead, CodeRun} }

// AllScopes lists every scope.
func AllScopes() []Scope {
	return append(DefaultScopes(),
		DashboardsWrite, DropRulesWrite, DropRulesSync, ChangesWrite, AlertsWrite, InfraExec, Admin)
}

// ParseScopes checks the names of scopes, and drops blanks and repeats. One entry may hold several, split by spaces.
func ParseScopes(names []string) ([]Scope, error) {
	var scopes []Scope
	for name := range strings.FieldsSeq(strings.Join(names, " ")) {
		scope := Scope(strings.ToLower(name))
		if !slices.Contains(AllScopes(), scope) {
			return nil, fault.Invalid("%q is not a scope", name).WithHint("The scopes are %s.", strings.Join(ScopeNames(AllScopes()), ", "))
		}
		if !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	if scopes == nil {
		// Taking this for "the default ones" would grant more than was asked.
		return nil, fault.Invalid("the list of scopes is empty")
	}
	return scopes, nil
}

// ScopeNames returns scopes as plain text.
func ScopeNames(scopes []Scope) []string {
	names := make([]string, len(scopes))
	for i, scope := range scopes {
		names[i] = string(scope)
	}
	return names
}
