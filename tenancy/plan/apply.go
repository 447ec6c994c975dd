package plan

import (
	"bytes"
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
)

const (
	// Lease is renewed by the replica that applies a remote plan. Once it lapses, others know that the replica is gone.
	Lease, renewEvery = 10 * time.Second, 2 * time.Second
	recordTimeout     = 10 * time.Second
)

// Applicable reports whether the plan may be applied now.
func (s Status) Applicable() bool { return s == Ready || s == Approved }

// Read returns a plan to the request that it was made for.
func (s *Store) Read(ctx context.Context, request Request, id uuid.UUID) (found Whole, err error) {
	err = s.db.InOrg(ctx, request.Who.Org, func(q *queries.Queries) error {
		found, err = s.lockFor(ctx, q, request, id)
		return err
	})
	return found, err
}

func (s *Store) lockFor(ctx context.Context, q *queries.Queries, r Request, id uuid.UUID) (Whole, error) {
	found, row, err := s.lock(ctx, q, r.Who.Org, id)
	var differs string
	switch {
	case err != nil:
		return Whole{}, err
	case !r.Who.Sees(row.TeamID):
		return Whole{}, noPlan(id)
	case found.ActorKind != r.Who.Kind || row.ActorID != r.Who.ID:
		differs = "with another credential"
	case found.Tool != r.Tool:
		differs = "by " + found.Tool
	case row.InstanceID != r.Instance:
		differs = "for another instance"
	case !bytes.Equal(row.ArgumentsHash, r.Arguments):
		differs = "with other arguments"
	default:
		found.Outcome = row.Outcome // a repeat gets exactly what this caller got before
		return found, nil
	}
	return Whole{}, fault.New(fault.Conflict, "this plan was made %s", differs).
		WithHint("Send exactly what its dry run was sent, or make a new dry run.")
}

// ApplyLocal runs apply if the plan is applicable. The change, the plan's outcome and the audit entry commit together
// or not at all. It returns the plan as it was found, so a status that is not applicable means that apply did not run.
func (s *Store) ApplyLocal(
	ctx context.Context, request Request, id uuid.UUID, apply func(*queries.Queries, Whole) (outcome jsontext.Value, err error),
) (found Whole, err error) {
	err = s.db.ChangeOrg(ctx, request.Who.Org, func(q *queries.Queries) error {
		if found, err = s.lockFor(ctx, q, request, id); err != nil || !found.Status.Applicable() {
			return err
		}
		outcome, err := apply(q, found)
		if err != nil {
			return err
		}
		return finish(ctx, q, request.Who, found.Plan, Applied, outcome)
	})
	return found, err
}

// ApplyRemote is ApplyLocal for a change that no transaction can undo. The intent is committed before apply runs,
// so that a crash can lose the outcome but never repeat the change. apply returns Applied, Failed or Unknown.
func (s *Store) ApplyRemote(
	ctx context.Context, request Request, id uuid.UUID, apply func(Whole) (Status, jsontext.Value),
) (found Whole, err error) {
	who := request.Who
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		if found, err = s.lockFor(ctx, q, request, id); err != nil || !found.Status.Applicable() {
			return err
		}
		if err := q.LeasePlan(ctx, Lease.Seconds(), who.Org, id); err != nil {
			return err
		}
		return audit.Change(ctx, q, who, "plan.start", details(found.Plan))
	})
	if err != nil || !found.Status.Applicable() {
		return found, err
	}
	ctx = context.WithoutCancel(ctx)
	var status Status
	var outcome jsontext.Value
	renewing, stopRenewing := context.WithCancel(ctx)
	defer stopRenewing()
	err = fanout.All(renewing, func(ctx context.Context) error {
		s.renew(ctx, who.Org, id)
		return nil
	}, func(context.Context) error {
		defer stopRenewing()
		status, outcome = apply(found)
		return nil
	})
	if err != nil {
		return found, err // the lease runs out, which marks the outcome as unknown
	}

	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	return found, s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		return finish(ctx, q, who, found.Plan, status, outcome)
	})
}

func (s *Store) renew(ctx context.Context, org, id uuid.UUID) {
	for ticks := time.Tick(renewEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			// A missed renewal costs no more than an "unknown" until the outcome is recorded.
			_ = s.db.InOrg(ctx, org, func(q *queries.Queries) error { return q.LeasePlan(ctx, Lease.Seconds(), org, id) })
		}
	}
}

func finish(ctx context.Context, q *queries.Queries, who principal.Principal, plan Plan, status Status, outcome jsontext.Value) error {
	err := q.FinishPlan(ctx, queries.FinishPlanParams{OrgID: who.Org, ID: plan.ID, State: string(status), Outcome: outcome})
	if err != nil {
		return err
	}
	said := details(plan)
	said["status"] = string(status)
	return audit.Change(ctx, q, who, "plan.apply", said)
}

func details(plan Plan) audit.Details {
	said := audit.Details{"plan_id": plan.ID.String(), "tool": plan.Tool, "instance": plan.Instance, "summary": plan.Summary}
	if plan.Status == Approved {
		said["approved_by"] = plan.DecidedBy
	}
	return said
}
