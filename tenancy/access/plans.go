package access

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/principal"
)

// AppliedPlans returns the instance's plans that took effect in a window, or may have, newest
// first and with their summaries masked. cut is set if there may be older ones.
func (a Access) AppliedPlans(
	ctx context.Context, window timespec.Range,
) (plans []plan.Plan, cut bool, err error) {
	if err := a.permitTeams(principal.TelemetryRead); err != nil {
		return nil, false, err
	}
	plans, err = a.stores.Plans.AppliedBetween(ctx, a.who, a.instance.ID, window.Start, window.End)
	cut = len(plans) == plan.MaxPage
	// The summary of a command names a guest, and what ran in it.
	plans = slices.DeleteFunc(plans, func(applied plan.Plan) bool {
		return applied.Scope == principal.InfraExec && !a.who.Has(principal.InfraRead)
	})
	for i := range plans {
		plans[i].Summary = a.Masker().Text(plans[i].Summary)
	}
	return plans, cut, err
}

// Plans is the caller's view of its own plans for one call of a write tool.
type Plans struct {
	access  Access
	request plan.Request
}

// Plans returns that view, given the tool, the scope that it takes and a digest of its arguments.
func (a Access) Plans(tool string, scope principal.Scope, arguments []byte) Plans {
	return Plans{a, plan.Request{
		Who: a.who, Instance: a.instance.ID, Tool: tool, Scope: scope, Arguments: arguments,
	}}
}

// Create stores a dry run, and returns the plan's id, status and expiry.
func (p Plans) Create(ctx context.Context, draft plan.Whole) (plan.Plan, error) {
	if err := p.access.permitTeams(p.request.Scope); err != nil {
		return plan.Plan{}, err
	}
	return p.access.stores.Plans.Create(ctx, p.request, draft)
}

// Read returns a plan that was made by an equal call.
func (p Plans) Read(ctx context.Context, id uuid.UUID) (plan.Whole, error) {
	if err := p.access.permitTeams(p.request.Scope); err != nil {
		return plan.Whole{}, err
	}
	return p.access.stores.Plans.Read(ctx, p.request, id)
}

// Refused ends a plan whose target has changed, if that is what refusal says. It returns refusal.
func (p Plans) Refused(ctx context.Context, id uuid.UUID, refusal error) error {
	if err := p.access.permitTeams(p.request.Scope); err != nil {
		return err
	}
	return p.access.stores.Plans.Refused(ctx, p.request, id, refusal)
}

// ApplyLocal runs apply in the transaction that spends the plan, if the plan is applicable. It
// returns the plan as it was found.
func (p Plans) ApplyLocal(
	ctx context.Context, id uuid.UUID, apply func(Tx, plan.Whole) (outcome jsontext.Value, err error),
) (plan.Whole, error) {
	if err := p.access.permitTeams(p.request.Scope); err != nil {
		return plan.Whole{}, err
	}
	within := func(q *queries.Queries, found plan.Whole) (jsontext.Value, error) {
		return apply(Tx{access: p.access, q: q, scope: found.Scope}, found)
	}
	return p.access.stores.Plans.ApplyLocal(ctx, p.request, id, within)
}

// ApplyRemote is ApplyLocal for a change to another system, which no transaction can undo.
func (p Plans) ApplyRemote(
	ctx context.Context, id uuid.UUID, apply func(plan.Whole) (plan.Status, jsontext.Value),
) (plan.Whole, error) {
	if err := p.access.permitTeams(p.request.Scope); err != nil {
		return plan.Whole{}, err
	}
	return p.access.stores.Plans.ApplyRemote(ctx, p.request, id, apply)
}
