package tool

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/principal"
)

const (
	// checkPatience is how long an admin is kept waiting by targets that do not answer.
	checkPatience = 3 * time.Second
	// checksAtOnce keeps a long list of plans from flooding a platform.
	checksAtOnce = 4
)

// Review shows plans to an admin. Nothing tells Spanglass of a change in another system, such as to a
// VM, so it first asks what applying each would ask, and ends those whose target has changed. A local
// plan needs no such check: whatever changes its target ends it.
type Review struct {
	runner *Runner
	plans  *plan.Store
}

// Review returns a review of the plans in a store.
func (r *Runner) Review(plans *plan.Store) Review { return Review{r, plans} }

// List is the store's. A plan whose target does not answer stays pending, since applying checks again.
func (v Review) List(
	ctx context.Context, admin principal.Principal, part plan.Part, cursor string, most int,
) (plans []plan.Plan, next string, err error) {
	pending, _, err := v.plans.List(ctx, admin, plan.Pending, cursor, plan.MaxPage)
	if err != nil {
		return nil, "", err
	}
	byInstance := map[string][]plan.Plan{}
	for _, one := range pending {
		if v.remoteWrite(one) != nil {
			byInstance[one.Instance] = append(byInstance[one.Instance], one)
		}
	}
	deadline := time.Now().Add(checkPatience)
	groups := slices.Collect(maps.Values(byInstance))
	fanout.Map(ctx, checksAtOnce, groups, func(ctx context.Context, group []plan.Plan) (*fault.Error, error) {
		return v.check(ctx, admin, group, deadline), nil
	})
	return v.plans.List(ctx, admin, part, cursor, most)
}

// Get is the store's. unchecked, unless empty, is why the target of a pending plan could not be asked.
func (v Review) Get(
	ctx context.Context, admin principal.Principal, id uuid.UUID,
) (found plan.Whole, unchecked string, err error) {
	found, err = v.plans.Get(ctx, admin, id)
	if err != nil || !found.Status.Pending() || v.remoteWrite(found.Plan) == nil {
		return found, "", err
	}
	failure := v.check(ctx, admin, []plan.Plan{found.Plan}, time.Now().Add(checkPatience))
	if found, err = v.plans.Get(ctx, admin, id); failure != nil && found.Status.Pending() {
		unchecked = failure.Message
	}
	return found, unchecked, err
}

// remoteWrite returns the tool of a plan that changes another system, and nil for any other.
func (v Review) remoteWrite(of plan.Plan) *Tool {
	if write, err := v.runner.Catalog().Lookup(of.Tool); err == nil && write.check != nil {
		return write
	}
	return nil
}

// check asks about plans of one instance in one call, which is limited and audited like any other.
func (v Review) check(
	ctx context.Context, admin principal.Principal, plans []plan.Plan, deadline time.Time,
) *fault.Error {
	// An admin could make itself a token with these scopes, and a check changes nothing.
	for _, one := range plans {
		admin.Scopes = slices.Concat(admin.Scopes, v.remoteWrite(one).Scopes())
	}
	type nothing struct{}
	spec := Spec{Name: "plan:check", InInstance: true, Scope: principal.Admin, Example: nothing{}}
	operation := Read(spec, func(ctx context.Context, call *Call, _ nothing) (_ nothing, err error) {
		checkOne := func(ctx context.Context, one plan.Plan) (nothing, error) {
			return nothing{}, v.endIfOvertaken(ctx, call, one, deadline)
		}
		for _, outcome := range fanout.Map(ctx, checksAtOnce, plans, checkOne) {
			err = cmp.Or(err, outcome.Err)
		}
		return nothing{}, err
	})
	arguments := mustEncode(map[string]string{instanceParam: plans[0].Instance})
	return v.runner.Run(ctx, Request{Principal: admin, Operation: operation, Arguments: arguments}).Err
}

func (v Review) endIfOvertaken(ctx context.Context, call *Call, one plan.Plan, deadline time.Time) error {
	found, err := v.plans.Get(ctx, call.who, one.ID)
	if err != nil || !found.Status.Pending() {
		return err
	}
	limited, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	switch err := v.remoteWrite(one).check(limited, call, found); {
	case plan.TargetChanged(err):
		return v.plans.Overtaken(ctx, call.who, one.ID, err)
	case err != nil && errors.Is(limited.Err(), context.DeadlineExceeded):
		return fault.New(fault.Timeout, "there was no answer within %s", timespec.FormatDuration(checkPatience))
	default:
		return err
	}
}
