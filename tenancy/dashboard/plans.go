package dashboard

import (
	"context"
	"strings"

	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/plan/stale"
)

// overtakePlans ends the pending plans that can no longer apply, now that a version is saved or deleted.
func (c Change) overtakePlans(ctx context.Context, q *queries.Queries, at Place, saved Dashboard) error {
	isDeleted := c.Body == nil && c.Restore == 0
	tools := []string{"create_dashboard", "update_dashboard", "delete_dashboard"}
	return stale.Overtake(ctx, q, at.Org, at.Instance.ID, tools, func(other Change) error {
		switch {
		case other.ID == saved.ID && isDeleted:
			return saved.deletedMeanwhile()
		case other.ID == saved.ID:
			return saved.SavedSince(other.Seen)
		case !isDeleted && other.Body != nil && strings.EqualFold(other.Body.Name, saved.Written.Name):
			return NameTaken(saved.Name)
		}
		return nil
	})
}

// overtakeDeletions is overtakePlans for a snapshot that is gone.
func overtakeDeletions(ctx context.Context, q *queries.Queries, at Place, id string) error {
	type deletion struct {
		Snapshot struct {
			ID string `json:"id"`
		} `json:"snapshot"`
	}
	tools := []string{"delete_dashboard_snapshot"}
	return stale.Overtake(ctx, q, at.Org, at.Instance.ID, tools, func(other deletion) error {
		if other.Snapshot.ID == typedID(id) {
			return noSnapshot(at, id)
		}
		return nil
	})
}
