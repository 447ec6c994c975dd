package datasource

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"example.com/spanglass/tenancy/db/queries"
)

// Reseal brings an organisation's secrets under the first master key, and returns how many were not.
func (s *Store) Reseal(ctx context.Context, q *queries.Queries, org uuid.UUID) (count int, err error) {
	rows, err := q.ListDatasources(ctx, org)
	if err != nil {
		return 0, err
	}
	for _, listed := range rows {
		row := listed.Datasource
		if s.keys.IsCurrent(row.SealedAuth) {
			continue
		}
		sealed, err := s.keys.Reseal(org, row.ID, row.SealedAuth)
		if err != nil {
			return 0, fmt.Errorf("a datasource of kind %s: %w", row.Kind, err)
		}
		if err := q.ResealDatasource(ctx, org, row.ID, sealed); err != nil {
			return 0, err
		}
		count++
	}
	return count, nil
}
