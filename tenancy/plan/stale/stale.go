// Package stale lets the store of anything that plans rest on end those that its change has made impossible.
package stale

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/tenancy/db/queries"
)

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
			if err := End(ctx, q, org, row.ID, refusal); err != nil {
				return err
			}
		}
	}
	return nil
}

// End makes a plan stale, if it is still pending, with the refusal as its reason.
func End(ctx context.Context, q *queries.Queries, org, id uuid.UUID, refusal error) error {
	return q.OvertakePlan(ctx, org, id, mask.Clean(fault.From(refusal).Message))
}
