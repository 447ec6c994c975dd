package watch

import (
	"context"
	"slices"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/plan/stale"
)

// Unweighed refuses a new drop rule whose dry run, which knew these versions of watches, did not weigh this one.
func (w Watch) Unweighed(known []string) error {
	if w.Signal != Logs || slices.Contains(known, w.Version()) {
		return nil
	}
	return fault.New(fault.Conflict, "the watch %q was saved after the dry run, and may read these logs", w.Name).
		WithHint("Make a new dry run.")
}

// overtakePlans ends the pending plans that can no longer apply, now that the watch is saved.
func (w Watch) overtakePlans(ctx context.Context, q *queries.Queries) error {
	type addition struct {
		Watches []string `json:"watches"`
	}
	return stale.Overtake(ctx, q, w.Org, w.InstanceID, []string{"add_drop_rule"}, func(planned addition) error {
		return w.Unweighed(planned.Watches)
	})
}
