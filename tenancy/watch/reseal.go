package watch

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"example.com/spanglass/tenancy/db/queries"
)

// Reseal brings an organisation's webhooks under the first master key, and returns how many were not.
func (s *Store) Reseal(ctx context.Context, q *queries.Queries, org uuid.UUID) (count int, err error) {
	listed, err := q.ListWatches(ctx, org)
	if err != nil {
		return 0, err
	}
	for _, one := range listed {
		// An admin may be changing it meanwhile.
		if err := q.LockWatch(ctx, org, one.Watch.ID); err != nil {
			return 0, err
		}
	}
	if listed, err = q.ListWatches(ctx, org); err != nil {
		return 0, err
	}
	for _, one := range listed {
		row := one.Watch
		if row.SealedWebhook == nil || s.keys.IsCurrent(row.SealedWebhook) {
			continue
		}
		sealed, err := s.keys.Reseal(org, row.ID, row.SealedWebhook)
		if err != nil {
			return 0, fmt.Errorf("the webhook of the watch %q: %w", row.Name, err)
		}
		err = q.UpdateWatch(ctx, queries.UpdateWatchParams{
			OrgID: org, ID: row.ID, Name: row.Name, Rule: row.Rule, SealedWebhook: sealed, DestinationIDS: row.DestinationIDS,
		})
		if err != nil {
			return 0, err
		}
		count++
	}
	return count, nil
}
