package dashboard

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/conceal"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
)

// The bounds on snapshots, which hold telemetry.
const (
	MaxSnapshotBytes = 1 << 20
	MaxSnapshots     = 200
)

// Snapshot is a dashboard with its data, as they once were. In a list it has no Content.
type Snapshot struct {
	ID               string         `json:"id"`
	Name             string         `json:"name"`
	DashboardID      string         `json:"dashboard_id"`
	DashboardVersion int            `json:"dashboard_version,omitzero"`
	Start            time.Time      `json:"start"`
	End              time.Time      `json:"end"`
	CreatedBy        string         `json:"created_by,omitempty"`
	CreatedAt        time.Time      `json:"created_at,omitzero"`
	ExpiresAt        time.Time      `json:"expires_at"`
	Content          jsontext.Value `json:"content,omitzero"`
}

func snapshotFromRow(pass *mask.Pass, row queries.DashboardSnapshot) Snapshot {
	return Snapshot{
		ID: row.ID, Name: conceal.Text(pass, row.Name),
		DashboardID: row.DashboardID, DashboardVersion: int(row.DashboardVersion),
		Start: row.WindowStart.UTC(), End: row.WindowEnd.UTC(), Content: row.Content,
		CreatedBy: row.CreatedBy, CreatedAt: row.CreatedAt.UTC(), ExpiresAt: row.ExpiresAt.UTC(),
	}
}

func noSnapshot(at Place, id string) error {
	return fault.New(fault.NotFound, "instance %q has no snapshot %.80q", at.Instance.Name, id).WithHint("It may have expired.")
}

// Snapshots lists those of a dashboard that have not expired, newest first; for no id, those of all dashboards.
func (s *Store) Snapshots(ctx context.Context, at Place, dashboardID string) (all []Snapshot, err error) {
	err = s.masking(ctx, at.Org, func(q *queries.Queries, pass *mask.Pass) error {
		rows, err := q.ListSnapshots(ctx, at.Org, at.Instance.ID, at.Team)
		for _, row := range rows {
			if dashboardID == "" || row.DashboardID == dashboardID {
				all = append(all, snapshotFromRow(pass, queries.DashboardSnapshot{
					ID: row.ID, Name: row.Name, DashboardID: row.DashboardID, DashboardVersion: row.DashboardVersion,
					WindowStart: row.WindowStart, WindowEnd: row.WindowEnd,
					CreatedBy: row.CreatedBy, CreatedAt: row.CreatedAt, ExpiresAt: row.ExpiresAt,
				}))
			}
		}
		return err
	})
	return all, err
}

// Snapshot returns one that has not expired.
func (s *Store) Snapshot(ctx context.Context, at Place, id string) (found Snapshot, err error) {
	err = s.masking(ctx, at.Org, func(q *queries.Queries, pass *mask.Pass) error {
		row, err := q.GetSnapshot(ctx, queries.GetSnapshotParams{
			OrgID: at.Org, InstanceID: at.Instance.ID, ID: typedID(id), TeamID: at.Team,
		})
		if db.IsMissing(err) {
			return noSnapshot(at, id)
		}
		found = snapshotFromRow(pass, row)
		return err
	})
	return found, err
}

// AddSnapshot stores a snapshot within a transaction, whose owner records that.
func AddSnapshot(ctx context.Context, q *queries.Queries, who principal.Principal, at Place, s Snapshot) error {
	if err := mayWrite(who, at); err != nil {
		return err
	}
	others, err := q.ListSnapshots(ctx, at.Org, at.Instance.ID, nil)
	switch {
	case err != nil:
		return err
	case len(others) >= MaxSnapshots:
		return fault.Invalid("an instance can have %d snapshots", MaxSnapshots).WithHint("Delete one first.")
	case len(s.Content) > MaxSnapshotBytes:
		return fault.New(fault.TooExpensive, "the snapshot is %d bytes; the most is %d", len(s.Content), MaxSnapshotBytes)
	}
	return q.CreateSnapshot(ctx, queries.CreateSnapshotParams{
		OrgID: at.Org, InstanceID: at.Instance.ID, ID: s.ID, Name: s.Name,
		DashboardID: s.DashboardID, DashboardVersion: narrow(s.DashboardVersion), WindowStart: s.Start, WindowEnd: s.End,
		Content: s.Content, CreatedBy: mask.Clean(who.Name), ExpiresAt: s.ExpiresAt, TeamID: who.TeamID(),
	})
}

// RemoveSnapshot deletes a snapshot within a transaction, whose owner records that.
func RemoveSnapshot(ctx context.Context, q *queries.Queries, who principal.Principal, at Place, id string) error {
	if err := mayWrite(who, at); err != nil {
		return err
	}
	deleted, err := q.DeleteSnapshot(ctx, queries.DeleteSnapshotParams{
		OrgID: at.Org, InstanceID: at.Instance.ID, ID: typedID(id), TeamID: who.TeamID(),
	})
	if err != nil {
		return err
	}
	if deleted == 0 {
		return noSnapshot(at, id)
	}
	return overtakeDeletions(ctx, q, at, id)
}

// SaveSnapshot is AddSnapshot with no plan, and with a record in the audit log.
func (s *Store) SaveSnapshot(ctx context.Context, who principal.Principal, at Place, taken Snapshot) error {
	return s.unplanned(ctx, who, at, func(q *queries.Queries, pass *mask.Pass) error {
		if err := AddSnapshot(ctx, q, who, at, taken); err != nil {
			return err
		}
		return audit.Change(ctx, q, who, "snapshot.create", audit.Details{
			"instance": at.Instance.Name, "id": taken.ID, "name": pass.Text(taken.Name),
			"dashboard_id": taken.DashboardID,
		})
	})
}

// DeleteSnapshot is RemoveSnapshot with no plan, and with a record in the audit log.
func (s *Store) DeleteSnapshot(ctx context.Context, who principal.Principal, at Place, id string) error {
	return s.unplanned(ctx, who, at, func(q *queries.Queries, _ *mask.Pass) error {
		if err := RemoveSnapshot(ctx, q, who, at, id); err != nil {
			return err
		}
		return audit.Change(ctx, q, who, "snapshot.delete", audit.Details{"instance": at.Instance.Name, "id": id})
	})
}
