package tool

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/plan"
)

const (
	awaitEvery = 200 * time.Millisecond
	// awaitMargin leaves a call that waits for another's outcome the time to say that there is none yet.
	awaitMargin = 2 * time.Second

	anotherDryRun = "Make a new dry run."
	neverAgain    = "This plan is never run again. See what happened before making a new one."
)

// Kept is a result as a plan holds it.
type Kept struct {
	Data      jsontext.Value `json:"data"`
	Truncated bool           `json:"truncated"`
	Warnings  []string       `json:"warnings"`
	Link      string         `json:"link"`
	Error     *failure       `json:"error"`
}

func (p Plan) id() (uuid.UUID, error) {
	if p.PlanID == "" {
		return uuid.Nil, fault.Invalid("dry_run false needs a plan_id").
			WithHint("Call first without dry_run, read what would change, and send the plan_id that it returns.")
	}
	id, err := plan.ParseID(p.PlanID)
	return id, noSuchPlan(err)
}

// noSuchPlan turns the store's not_found into a fault of the argument, so that it is not read as a missing target.
func noSuchPlan(err error) error {
	if fault.Is(err, fault.NotFound) {
		return fault.Invalid("plan_id: %v", err).WithHint(anotherDryRun)
	}
	return err
}

func (c *Call) applyLocal(
	ctx context.Context, asked Plan, apply func(access.Tx, plan.Whole) (any, error),
) (data any, err error) {
	id, err := asked.id()
	if err != nil {
		return nil, err
	}
	found, err := c.plans().ApplyLocal(ctx, id, func(tx access.Tx, found plan.Whole) (jsontext.Value, error) {
		if data, err = apply(tx, found); err != nil {
			return nil, err
		}
		return c.keep(data)
	})
	switch {
	case err != nil && found.Status == "":
		return nil, noSuchPlan(err)
	case err != nil:
		return nil, c.plans().Refused(ctx, id, err)
	case found.Status.Applicable():
		return data, nil
	}
	return c.standing(found)
}

func (c *Call) applyRemote(
	ctx context.Context, asked Plan, apply func(context.Context, plan.Whole) (any, error),
) (data any, failure error) {
	id, err := asked.id()
	if err != nil {
		return nil, err
	}
	plans := c.plans()
	found, err := plans.Read(ctx, id)
	if err != nil {
		return nil, noSuchPlan(err)
	}
	if !found.Status.Applicable() {
		return c.await(ctx, found)
	}
	if refusal := c.tool.check(ctx, c, found); refusal != nil {
		// What changed the target may be this very plan, in another call.
		if found, err = plans.Read(ctx, id); err != nil || found.Status.Applicable() {
			return nil, plans.Refused(ctx, id, refusal)
		}
		return c.await(ctx, found)
	}
	ran := false
	found, err = plans.ApplyRemote(ctx, id, func(found plan.Whole) (plan.Status, jsontext.Value) {
		deadline, _ := ctx.Deadline()
		detached, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
		defer cancel()
		ran = true
		var outcome jsontext.Value
		if data, failure = apply(detached, found); failure == nil {
			if outcome, failure = c.keep(data); failure == nil {
				return plan.Applied, outcome
			}
		}
		var status plan.Status
		status, failure = spent(failure)
		return status, failed(failure, keptBytes).JSON
	})
	switch {
	case ran && err != nil:
		c.Warn("This outcome could not be stored, so sending the plan again will report it as unknown.")
		c.runner.config.Log.ErrorContext(ctx, "cannot record the outcome of a plan", "plan", id, "error", err)
	case err != nil:
		return nil, noSuchPlan(err)
	case !ran:
		return c.await(ctx, found)
	}
	return data, failure
}

// spent restates the failure of a remote write, which may have come after the change was made.
func spent(cause error) (plan.Status, error) {
	failure := *fault.From(cause)
	unknown := failure.Retryable || failure.Kind == fault.Internal
	failure.Retryable, failure.RetryAfter = false, 0
	if !unknown {
		return plan.Failed, &failure
	}
	failure.Message = "the outcome is unknown: " + failure.Message
	return plan.Unknown, failure.WithHint(neverAgain)
}

// await is standing, once another call that is applying the plan has finished or vanished.
func (c *Call) await(ctx context.Context, found plan.Whole) (data any, err error) {
	deadline, _ := ctx.Deadline()
	for found.Status == plan.Applying && time.Until(deadline) > awaitMargin {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(awaitEvery):
		}
		if found, err = c.plans().Read(ctx, found.ID); err != nil {
			return nil, err
		}
	}
	return c.standing(found)
}

// standing answers for a plan that this call does not apply: with its first outcome, or with why not.
func (c *Call) standing(found plan.Whole) (any, error) {
	if found.Outcome != nil {
		return c.repeat(found)
	}
	switch found.Status {
	case plan.NeedsApproval:
		return nil, fault.New(fault.Forbidden, "an admin must first approve this plan at %s", c.planURL(found.Plan)).
			WithHint("Give a person that link. Once they have approved, send this call again.")
	case plan.Rejected:
		rejected := fault.New(fault.Forbidden, "%s rejected this plan", found.DecidedBy)
		if found.Reason != "" {
			rejected.Message += ": " + found.Reason
		}
		return nil, rejected
	case plan.Stale:
		return nil, fault.New(fault.Conflict, "this plan can no longer be applied: %s", found.Reason).WithHint(anotherDryRun)
	case plan.Applying:
		return nil, fault.New(fault.Conflict, "another call is still applying this plan").
			WithHint("Send this call again for its outcome.").WithRetry(awaitMargin)
	case plan.Unknown:
		return nil, fault.New(fault.Conflict, "the outcome is unknown: the replica that was applying this plan stopped").WithHint(neverAgain)
	}
	return nil, fault.New(fault.Conflict, "this plan has expired: it lasts %s", timespec.FormatDuration(plan.Life)).WithHint(anotherDryRun)
}

func (c *Call) repeat(found plan.Whole) (any, error) {
	var first Kept
	if err := json.Unmarshal(found.Outcome, &first); err != nil {
		return nil, err
	}
	if first.Error != nil {
		return nil, &fault.Error{Kind: first.Error.Kind, Message: first.Error.Message, Hint: first.Error.Hint}
	}
	c.link, c.entry.Message = first.Link, "repeat of plan "+found.ID.String()+", which changed nothing"
	c.PassOn(first.Warnings)
	c.change(func(s *said) { s.truncated = first.Truncated })
	c.Hint("This is the outcome from %s. The plan was not applied again.", found.AppliedAt.Format(time.RFC3339))
	return first.Data, nil
}
