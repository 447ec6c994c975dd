package person

import (
	"context"
	"slices"
	"strings"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
)

// Role is a person's standing in one organisation.
type Role string

// The roles.
const (
	RoleMember Role = "member"
	RoleAdmin  Role = "admin"
	RoleOwner  Role = "owner"
)

// Roles lists the roles, lowest first.
func Roles() []Role { return []Role{RoleMember, RoleAdmin, RoleOwner} }

// ParseRole checks the name of a role.
func ParseRole(text string) (Role, error) {
	role := Role(strings.ToLower(strings.TrimSpace(text)))
	if !slices.Contains(Roles(), role) {
		return "", fault.Invalid("%.40q is not a role", text).WithHint("The roles are member, admin and owner.")
	}
	return role, nil
}

// AtLeast reports whether the role is other, or above it.
func (r Role) AtLeast(other Role) bool {
	return slices.Index(Roles(), r) >= slices.Index(Roles(), other)
}

// Manages reports whether the role may give other to somebody, or take it away.
func (r Role) Manages(other Role) bool { return r.AtLeast(RoleAdmin) && r.AtLeast(other) }

// Scopes are the rights that a person in the role has, and so the most that they can pass on.
func (r Role) Scopes() []principal.Scope {
	if r.AtLeast(RoleAdmin) {
		return principal.AllScopes()
	}
	return append(principal.DefaultScopes(), principal.DashboardsWrite)
}

// roleOf says what an actor counts as. A person's role is read again, as it may have changed since their request
// began. A token with the admin scope is an admin and never an owner, since any admin can make one.
func roleOf(ctx context.Context, q *queries.Queries, who principal.Principal) (Role, error) {
	switch who.Kind {
	case principal.Operator:
		return RoleOwner, nil
	case principal.Member:
		row, err := q.GetStanding(ctx, who.Org, who.ID)
		if db.IsMissing(err) {
			return "", fault.New(fault.Forbidden, "you are no longer a member of this organisation")
		}
		return Role(row.Role), err
	}
	return RoleAdmin, who.Require(principal.Admin)
}

// mayGive keeps a token from making an admin. Its bearer could be that admin, and approve its own plans.
func mayGive(who principal.Principal, role Role) error {
	if role.AtLeast(RoleAdmin) && who.Kind != principal.Member && who.Kind != principal.Operator {
		return fault.New(fault.Forbidden, "a token cannot make an admin, since admins approve what tokens do").
			WithHint("Give the role member, and have an admin raise it in the console.")
	}
	return nil
}

// mayManage refuses an actor who may not give or take away all of the roles.
func mayManage(ctx context.Context, q *queries.Queries, who principal.Principal, roles ...Role) error {
	own, err := roleOf(ctx, q, who)
	switch {
	case err != nil:
		return err
	case !own.AtLeast(RoleAdmin):
		return fault.New(fault.Forbidden, "only admins and owners can manage members")
	case slices.ContainsFunc(roles, func(role Role) bool { return !own.Manages(role) }):
		return fault.New(fault.Forbidden, "only an owner can make, change or remove an owner")
	}
	return nil
}

// RequireOwner refuses all but an owner at the console and the operator. what is such as "delete the organisation".
func RequireOwner(ctx context.Context, q *queries.Queries, who principal.Principal, what string) error {
	role, err := roleOf(ctx, q, who)
	if fault.Is(err, fault.Forbidden) || (err == nil && role != RoleOwner) {
		return fault.New(fault.Forbidden, "only an owner, signed in to the console, can %s", what)
	}
	return err
}
