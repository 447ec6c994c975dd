package plan

import (
	"context"
	"strings"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
)

// MostReason is the longest reason for a rejection, in characters.
const MostReason = 300

// Approve lets a plan be applied, and restarts its life.
func (s *Store) Approve(ctx context.Context, who principal.Principal, id uuid.UUID) error {
	return s.decide(ctx, who, id, Approved, "")
}

// Reject ends a plan that has not been applied, approved or not. The reason, if any, is passed to the agent.
func (s *Store) Reject(ctx context.Context, who principal.Principal, id uuid.UUID, reason string) error {
	if reason = mask.Clean(strings.TrimSpace(reason)); len([]rune(reason)) > MostReason {
		return fault.Invalid("the reason is longer than %d characters", MostReason)
	}
	return s.decide(ctx, who, id, Rejected, reason)
}

func (s *Store) decide(ctx context.Context, who principal.Principal, id uuid.UUID, decision Status, reason string) error {
	if err := who.RequireAdminInPerson("approve or reject a plan"); err != nil {
		return err
	}
	return s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		found, _, err := s.lock(ctx, q, who.Org, id)
		switch {
		case err != nil || found.Status == decision:
			return err
		case found.Status == Stale:
			return fault.New(fault.Conflict, "this plan is out of date, so it was not %s", decision)
		case !found.Status.Pending():
			return fault.New(fault.Conflict, "this plan can no longer be %s: its status is %s", decision, found.Status)
		}
		pass, err := s.maskers.Begin(ctx, q, who.Org)
		if err != nil {
			return err
		}
		reason := pass.Text(reason)
		err = q.DecidePlan(ctx, queries.DecidePlanParams{
			OrgID: who.Org, ID: id, State: string(decision), DecidedBy: who.Name, Reason: reason, LifeSeconds: Life.Seconds(),
		})
		if err != nil {
			return err
		}
		action, said := "plan.approve", details(found.Plan)
		if decision == Rejected {
			action, said["reason"] = "plan.reject", reason
		}
		return audit.Change(ctx, q, who, action, said)
	})
}
