package access

import (
	"context"
	"slices"

	"example.com/spanglass/tenancy/droprule"
	"example.com/spanglass/tenancy/principal"
)

// DropRules is the caller's view of the instance's drop rules. A team has none: a rule may name
// any team's services and lines.
type DropRules struct{ access Access }

// DropRules returns that view.
func (a Access) DropRules() DropRules { return DropRules{a} }

// List returns the rules, masked and oldest first. Expired ones are among them. It works Everywhere.
func (d DropRules) List(ctx context.Context) (droprule.Rules, error) {
	a := d.access
	if err := a.permitAcross(principal.TelemetryRead, principal.Admin); err != nil {
		return nil, err
	}
	rules, err := a.stores.DropRules.List(ctx, a.who.Org, a.onlyInstance())
	elsewhere := func(rule droprule.Rule) bool { return !a.reaches(rule.InstanceID) }
	return slices.DeleteFunc(rules, elsewhere), err
}

// Fetches returns the tokens that have fetched the feed, the latest first.
func (d DropRules) Fetches(ctx context.Context) ([]droprule.Fetch, error) {
	a := d.access
	if err := a.permit(principal.TelemetryRead, principal.Admin); err != nil {
		return nil, err
	}
	return a.stores.DropRules.Fetches(ctx, a.who.Org, a.instance.ID)
}

// Feed returns the OTTL of the active rules, unmasked, and notes that the caller fetched them.
func (d DropRules) Feed(ctx context.Context) ([]string, error) {
	a := d.access
	if err := a.permit(principal.DropRulesSync); err != nil {
		return nil, err
	}
	return a.stores.DropRules.Feed(ctx, a.who, a.instance.ID)
}
