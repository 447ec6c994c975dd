package access

import (
	"context"
	"strings"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/restriction"
	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/convention"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/org"
	"example.com/spanglass/tenancy/principal"
)

// Access is one caller in one instance of its organisation, for the length of a request. It is
// safe for concurrent use. The zero value refuses everything.
type Access struct {
	stores *tenancy.Stores
	tenant *tenant
	who    principal.Principal
	// restriction is that of who's team, if it has one.
	restriction *restriction.Restriction
	rewrites    *promql.Rewrites
	// instance is set only by In, so it is always the tenant's own, and open to who.
	instance datasource.Instance
	// everywhere stands in for an instance, in the views that can span several.
	everywhere bool
}

// In returns the caller's access to the named instance, or to its default for no name.
func (a Access) In(name string) (Access, error) {
	if a.IsZero() {
		return Access{}, noCaller()
	}
	instance, err := a.tenant.find(a.who, name)
	if err != nil {
		return Access{}, err
	}
	a.instance, a.everywhere = instance, false
	return a, nil
}

// Everywhere returns the caller's access to the watches, drop rules, change events and investigations
// of all the instances that it may use. It reaches no backend, and nothing else that is stored.
func (a Access) Everywhere() Access {
	a.instance, a.everywhere = datasource.Instance{}, true
	return a
}

// IsZero reports whether the access is nobody's.
func (a Access) IsZero() bool { return a.tenant == nil }

// Principal is who is calling.
func (a Access) Principal() principal.Principal { return a.who }

// Org is the caller's organisation.
func (a Access) Org() org.Org {
	if a.IsZero() {
		return org.Org{}
	}
	return a.tenant.org
}

// Instance is the one that In chose.
func (a Access) Instance() datasource.Instance { return a.instance }

// Instances returns those that the caller may use, its default first.
func (a Access) Instances() datasource.Instances {
	if a.IsZero() {
		return nil
	}
	return a.tenant.usable(a.who)
}

// InstanceMeant returns the name of the instance that the caller asks for, or of its default,
// whether or not it may use that one. It is for the audit log, and empty if there is none such.
func (a Access) InstanceMeant(name string) string {
	if a.IsZero() {
		return ""
	}
	found, err := a.tenant.find(a.who, name)
	if err != nil && strings.TrimSpace(name) != "" {
		found, _ = a.tenant.instances.Find(name)
	}
	return found.Name
}

// Masker hides credentials and the organisation's own patterns. What comes from a connector has
// been through it.
func (a Access) Masker() *mask.Masker {
	if a.IsZero() {
		return nil
	}
	return a.tenant.masker
}

// ConventionOverrides are the names that an admin has chosen for the instance's telemetry.
func (a Access) ConventionOverrides() convention.Overrides {
	if a.IsZero() {
		return convention.Overrides{}
	}
	return a.tenant.overrides[a.instance.ID]
}

// MakeDefault makes the instance the default of the token or app that is calling. That is a
// setting of the caller's own, so it takes no scope.
func (a Access) MakeDefault(ctx context.Context) error {
	if err := a.requireInstance(); err != nil {
		return err
	}
	switch a.who.Kind {
	case principal.Token:
		return a.stores.Tokens.SetDefault(ctx, a.who, a.instance)
	case principal.Grant:
		return a.stores.Grants.SetDefault(ctx, a.who, a.instance)
	}
	return fault.New(fault.Unsupported,
		"only a token or a connected app has a default of its own, and this is a %s", a.who.Kind).
		WithHint("Give instance in each call.")
}
