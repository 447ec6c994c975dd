// Package principal says who is acting, for which organisation, and with which rights.
package principal

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
)

// Kind is the sort of thing that acts.
type Kind string

// The kinds of principal.
const (
	Token    Kind = "token"
	Operator Kind = "operator"
	// Member is a person at the console. Its ID is the person's, and its Name their address.
	Member Kind = "member"
	// Grant is an app that acts for a member, by their consent. Its ID is the grant's.
	Grant Kind = "grant"
	// Watch is a watch being evaluated. Its ID is its organisation's, so that all of them share one allowance.
	Watch Kind = "watch"
	// Alert is the investigation of an alert.
	Alert Kind = "alert"
)

// Principal is an authenticated actor within one organisation.
type Principal struct {
	Org    uuid.UUID
	Kind   Kind
	ID     uuid.UUID
	Name   string
	Scopes []Scope
	// Instances, unless nil, are the only ones that it may use. The first is its default.
	Instances []uuid.UUID
	// Chosen, unless nil, is the instance that it has made its default instead.
	Chosen *uuid.UUID
	// Team, unless nil, limits what it sees. Set it with As.
	Team *Team
}

// OperatorOf is whoever runs a command with direct access to the database.
func OperatorOf(org uuid.UUID) Principal {
	return Principal{Org: org, Kind: Operator, Name: "operator", Scopes: AllScopes()}
}

// Unattended is work that nobody waits for, such as a watch's. It can only read, and only one instance.
// All of an organisation's work of one kind shares an ID, and so an allowance.
func Unattended(kind Kind, name string, org, instance uuid.UUID) Principal {
	id := org
	if kind != Watch {
		id = uuid.NewSHA1(org, []byte(kind))
	}
	return Principal{
		Org: org, Kind: kind, ID: id, Name: string(kind) + " " + name,
		Scopes: []Scope{TelemetryRead, InfraRead}, Instances: []uuid.UUID{instance},
	}
}

// IsUnattended reports whether the kind is one of Unattended's.
func (k Kind) IsUnattended() bool { return k == Watch || k == Alert }

// Has reports whether the principal holds a scope.
func (p Principal) Has(scope Scope) bool { return slices.Contains(p.Scopes, scope) }

// Require returns a forbidden error that names the scope, unless the principal holds it.
func (p Principal) Require(scope Scope) error {
	if p.Has(scope) {
		return nil
	}
	return fault.New(fault.Forbidden, "this %s lacks the scope %s", p.Kind, scope).
		WithHint("Ask an admin for a credential with the scope %s.", scope)
}

// RequireAdminInPerson refuses all but an admin at the console. It guards whatever lets an agent act, so that no
// bearer of a token, whatever its scopes, can give itself leave. what is such as "approve a plan".
func (p Principal) RequireAdminInPerson(what string) error {
	if p.Kind != Member || !p.Has(Admin) {
		return fault.New(fault.Forbidden, "only an admin or an owner, signed in to the console, can %s", what)
	}
	return nil
}

// MayUse reports whether the principal may use an instance of its organisation.
func (p Principal) MayUse(instance uuid.UUID) bool {
	return p.Instances == nil || slices.Contains(p.Instances, instance)
}

type contextKey struct{}

// NewContext returns a context that carries the principal of a request.
func NewContext(ctx context.Context, p Principal) context.Context {
	return context.WithValue(ctx, contextKey{}, p)
}

// FromContext returns the principal that NewContext stored.
func FromContext(ctx context.Context) (Principal, bool) {
	p, ok := ctx.Value(contextKey{}).(Principal)
	return p, ok
}
