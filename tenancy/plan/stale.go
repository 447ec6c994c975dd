package plan

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/tenancy/db/queries"
)

const orphanedReason = "the token or app that asked for it has been revoked, or has expired"

// Overtake ends the pending plans of some tools that a change in this transaction has made
// impossible. obstacle returns what applying one would now fail with, or nil. The plan that makes
// the change may be among them, and is then recorded as applied all the same.
func Overtake[Change any](
	ctx context.Context, q *queries.Queries, org, instance uuid.UUID, tools []string,
	obstacle func(Change) error,
) error {
	pending, err := q.ListPendingChanges(ctx, org, instance, tools)
	if err != nil {
		return err
	}
	for _, row := range pending {
		var change Change
		if json.Unmarshal(row.Change, &change, jsontext.AllowInvalidUTF8(true)) != nil {
			continue // applying it says what is wrong
		}
		if refusal := obstacle(change); refusal != nil {
			if err := q.OvertakePlan(ctx, org, row.ID, reasonOf(refusal)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Refused ends a pending plan if applying it has found that its target changed. It returns refusal.
func (s *Store) Refused(ctx context.Context, request Request, id uuid.UUID, refusal error) error {
	if fault.Is(refusal, fault.Conflict) && !fault.From(refusal).Retryable {
		// If this fails, the plan is refused again for as long as it lasts.
		_ = s.db.InOrg(ctx, request.Who.Org, func(q *queries.Queries) error {
			if _, err := s.lockFor(ctx, q, request, id); err != nil {
				return err
			}
			return q.OvertakePlan(ctx, request.Who.Org, id, reasonOf(refusal))
		})
	}
	return refusal
}

func reasonOf(refusal error) string { return mask.Clean(fault.From(refusal).Message) }
