package plan

import (
	"context"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/plan/stale"
	"example.com/spanglass/tenancy/principal"
)

// TargetChanged reports whether a plan's refusal is for good, and not one that may pass.
func TargetChanged(refusal error) bool {
	return fault.Is(refusal, fault.Conflict) && !fault.From(refusal).Retryable
}

// Refused ends a pending plan if applying it has found that its target changed. It returns refusal.
func (s *Store) Refused(ctx context.Context, request Request, id uuid.UUID, refusal error) error {
	if TargetChanged(refusal) {
		// If this fails, the plan is refused again for as long as it lasts.
		_ = s.db.InOrg(ctx, request.Who.Org, func(q *queries.Queries) error {
			if _, err := s.lockFor(ctx, q, request, id); err != nil {
				return err
			}
			return stale.End(ctx, q, request.Who.Org, id, refusal)
		})
	}
	return refusal
}

// Overtaken ends a pending plan whose target was found changed when an admin looked at it.
func (s *Store) Overtaken(ctx context.Context, who principal.Principal, id uuid.UUID, refusal error) error {
	if err := who.Require(principal.Admin); err != nil {
		return err
	}
	return s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error { return stale.End(ctx, q, who.Org, id, refusal) })
}
