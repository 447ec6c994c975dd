package investigation

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"example.com/spanglass/tenancy/db/queries"
)

// Widen has the destinations of an arrival hear of a group's firings, if they have not yet, and
// later of their end. It reports whether the group has any.
func Widen(ctx context.Context, q *queries.Queries, to Arrival, key string) (firing bool, err error) {
	open, _, err := firingsOf(ctx, q, to, key)
	for _, row := range open {
		if err := widen(ctx, q, to, row.ID); err != nil {
			return true, err
		}
	}
	return len(open) > 0, err
}

func widen(ctx context.Context, q *queries.Queries, to Arrival, id uuid.UUID) error {
	row, err := q.GetInvestigation(ctx, to.Org, id)
	if err != nil {
		return err
	}
	knows := func(destination uuid.UUID) bool { return slices.Contains(row.DestinationIDS, destination) }
	added := slices.DeleteFunc(slices.Clone(to.Destinations), knows)
	if len(added) == 0 {
		return nil
	}
	err = q.SetFiringDestinations(ctx, to.Org, id, slices.Concat(row.DestinationIDS, added))
	if err != nil || row.Thread == nil {
		return err // one that still waits is announced when it is concluded
	}
	shared, err := readThread(ctx, q, to.Org, *row.Thread)
	if err != nil {
		return err
	}
	for i, one := range shared.rows {
		shared.rows[i].DestinationIDS = slices.DeleteFunc(one.DestinationIDS, knows)
	}
	return shared.announce(ctx, q, to.Now, map[uuid.UUID]jsontext.Value{id: row.Result})
}
