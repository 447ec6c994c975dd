package access

import (
	"context"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/dashboard"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/droprule"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/watch"
)

// Tx is the caller's view of the transaction that spends a plan. Its writes ask for no approval,
// since the plan has had whichever it needed. The plan's own audit entry records them.
type Tx struct {
	access Access
	q      *queries.Queries
	// scope is the plan's.
	scope principal.Scope
}

// permit keeps a plan from making a change of another scope, whose policy may be stricter. It admits
// teams, so a change that is not for them takes a scope that they cannot hold.
func (t Tx) permit(scope principal.Scope) error {
	if err := t.access.permitTeams(scope); err != nil {
		return err
	}
	if t.scope != scope {
		return fault.New(fault.Forbidden, "this change takes a plan with the scope %s", scope)
	}
	return nil
}

// SaveDashboard makes a change, and returns the version that was written or deleted.
func (t Tx) SaveDashboard(ctx context.Context, change dashboard.Change) (dashboard.Dashboard, error) {
	if err := t.permit(principal.DashboardsWrite); err != nil {
		return dashboard.Dashboard{}, err
	}
	return change.Apply(ctx, t.q, t.access.Masker().Begin(ctx), t.access.who, t.access.place())
}

// AddSnapshot stores a snapshot.
func (t Tx) AddSnapshot(ctx context.Context, taken dashboard.Snapshot) error {
	if err := t.permit(principal.DashboardsWrite); err != nil {
		return err
	}
	return dashboard.AddSnapshot(ctx, t.q, t.access.who, t.access.place(), taken)
}

// RemoveSnapshot deletes a snapshot.
func (t Tx) RemoveSnapshot(ctx context.Context, id string) error {
	if err := t.permit(principal.DashboardsWrite); err != nil {
		return err
	}
	return dashboard.RemoveSnapshot(ctx, t.q, t.access.who, t.access.place(), id)
}

// Watches returns the instance's watches as this transaction sees them.
func (t Tx) Watches(ctx context.Context) ([]watch.Watch, error) {
	if err := t.access.permit(principal.TelemetryRead); err != nil {
		return nil, err
	}
	return t.access.stores.Watches.Read(ctx, t.q, t.access.who.Org, &t.access.instance.ID)
}

// AddDropRule stores a rule, in place of an expired one of its name.
func (t Tx) AddDropRule(ctx context.Context, spec droprule.Spec) (droprule.Rule, error) {
	if err := t.permit(principal.DropRulesWrite); err != nil {
		return droprule.Rule{}, err
	}
	return t.access.stores.DropRules.Add(ctx, t.q, t.access.who, t.access.instance, spec)
}

// RemoveDropRule deletes one of the instance's rules.
func (t Tx) RemoveDropRule(ctx context.Context, id uuid.UUID) error {
	if err := t.permit(principal.DropRulesWrite); err != nil {
		return err
	}
	return droprule.Remove(ctx, t.q, t.access.who.Org, t.access.instance.ID, id)
}
