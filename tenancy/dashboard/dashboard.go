// Package dashboard stores an instance's dashboards, with every version, and their snapshots. What a definition
// means is the business of package board.
package dashboard

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"example.com/spanglass/internal/conceal"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/org"
)

// KeepDeleted is how long a deleted dashboard can be restored.
const KeepDeleted = 30 * 24 * time.Hour

// Place is an instance of an organisation. Nothing that belongs to another is ever found.
type Place struct {
	Org      uuid.UUID
	Instance datasource.Instance
	// Team, unless nil, finds only the snapshots that were taken as that team.
	Team *uuid.UUID
}

// Body is what one version holds. Name, Description and Panels repeat the definition, for lists.
type Body struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitempty"`
	Panels      int            `json:"panels"`
	Definition  jsontext.Value `json:"definition"`
	Metadata    jsontext.Value `json:"metadata"`
}

// Dashboard is one version of a dashboard. In a list it has no Definition or Metadata.
type Dashboard struct {
	ID      string
	Version int
	// Body is masked. Written is only for running the queries, and for putting secrets back in an edit.
	Body
	Written Body
	SavedBy string
	SavedAt time.Time
	// RestoredFrom is the version that this one is a copy of, or 0.
	RestoredFrom int
	// Latest is the dashboard's newest version, and DeletedAt is set if it has been deleted since.
	Latest    int
	DeletedAt *time.Time
}

// Store reads and changes dashboards and snapshots.
type Store struct {
	db      *db.DB
	maskers *org.Maskers
}

// NewStore returns a store.
func NewStore(database *db.DB, maskers *org.Maskers) *Store {
	return &Store{db: database, maskers: maskers}
}

// NewID returns an id for a dashboard or a snapshot. It is short, as agents have to repeat it.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

// typedID makes what a caller typed safe to send to Postgres.
func typedID(text string) string { return strings.TrimSpace(mask.Clean(text)) }

func narrow(n int) int32 {
	if n < 0 || n > math.MaxInt32 {
		return math.MaxInt32
	}
	return int32(n)
}

func fromRow(pass *mask.Pass, row queries.DashboardVersion) Dashboard {
	written := Body{
		Name: row.Name, Description: row.Description, Panels: int(row.Panels),
		Definition: row.Definition, Metadata: row.Metadata,
	}
	return Dashboard{
		ID: row.DashboardID, Version: int(row.Version), Latest: int(row.Version),
		Body: written.Masked(pass), Written: written,
		SavedBy: row.SavedBy, SavedAt: row.SavedAt.UTC(), RestoredFrom: int(row.RestoredFrom),
	}
}

// List returns an instance's dashboards by name, and apart from them the deleted ones that can still be restored.
func (s *Store) List(ctx context.Context, at Place) (present, deleted []Dashboard, err error) {
	err = s.masking(ctx, at.Org, func(q *queries.Queries, pass *mask.Pass) error {
		rows, err := q.ListDashboards(ctx, at.Org, at.Instance.ID)
		for _, row := range rows {
			listed := fromRow(pass, queries.DashboardVersion{
				DashboardID: row.ID, Version: row.Version, Name: row.Name, Description: row.Description, Panels: row.Panels,
				RestoredFrom: row.RestoredFrom, SavedBy: row.SavedBy, SavedAt: row.SavedAt,
			})
			listed.DeletedAt = row.DeletedAt
			if row.DeletedAt == nil {
				present = append(present, listed)
			} else {
				deleted = append(deleted, listed)
			}
		}
		return err
	})
	return present, deleted, err
}

// Definitions returns an instance's dashboards with only their ID and Written, to see what they query.
func (s *Store) Definitions(ctx context.Context, at Place) (all []Dashboard, err error) {
	err = s.db.InOrg(ctx, at.Org, func(q *queries.Queries) error {
		rows, err := q.ListDashboardDefinitions(ctx, at.Org, at.Instance.ID)
		for _, row := range rows {
			all = append(all, Dashboard{ID: row.DashboardID,
				Written: Body{Name: row.Name, Definition: row.Definition}})
		}
		return err
	})
	return all, err
}

func notFound(at Place, id string) *fault.Error {
	return fault.New(fault.NotFound, "instance %q has no dashboard %.80q", at.Instance.Name, id)
}

func find(ctx context.Context, q *queries.Queries, at Place, id string) (queries.Dashboard, error) {
	row, err := q.FindDashboard(ctx, at.Org, at.Instance.ID, typedID(id))
	if db.IsMissing(err) {
		return row, notFound(at, id)
	}
	return row, err
}

// Get returns the dashboard of an id or a name, at a version. Version 0 is the latest, which a deleted one lacks.
func (s *Store) Get(ctx context.Context, at Place, id string, version int) (found Dashboard, err error) {
	err = s.masking(ctx, at.Org, func(q *queries.Queries, pass *mask.Pass) error {
		head, err := find(ctx, q, at, id)
		if err != nil {
			return err
		}
		if version == 0 && head.DeletedAt != nil {
			return notFound(at, id).WithHint("It was deleted. A person can restore it on the console's Dashboards page.")
		}
		if version == 0 {
			version = int(head.Version)
		}
		found, err = readVersion(ctx, q, pass, head, version)
		return err
	})
	return found, err
}

func readVersion(
	ctx context.Context, q *queries.Queries, pass *mask.Pass, head queries.Dashboard, version int,
) (Dashboard, error) {
	row, err := q.GetDashboardVersion(ctx, head.OrgID, head.ID, narrow(version))
	if db.IsMissing(err) {
		return Dashboard{}, fault.New(fault.NotFound, "dashboard %q has no version %d; the latest is %d",
			conceal.Text(pass, head.Name), version, head.Version)
	}
	found := fromRow(pass, row)
	found.Latest, found.DeletedAt = int(head.Version), head.DeletedAt
	return found, err
}

// Versions lists up to most versions of a dashboard, deleted or not, newest first. Unless before is 0, they are older
// than that one.
func (s *Store) Versions(ctx context.Context, at Place, id string, before, most int) (versions []Dashboard, err error) {
	if before == 0 {
		before = math.MaxInt32
	}
	err = s.masking(ctx, at.Org, func(q *queries.Queries, pass *mask.Pass) error {
		head, err := find(ctx, q, at, id)
		if err != nil {
			return err
		}
		rows, err := q.ListDashboardVersions(ctx, queries.ListDashboardVersionsParams{
			OrgID: at.Org, DashboardID: head.ID, Before: narrow(before), Most: narrow(most),
		})
		for _, row := range rows {
			version := fromRow(pass, queries.DashboardVersion{
				DashboardID: head.ID, Version: row.Version, Name: row.Name, Description: row.Description, Panels: row.Panels,
				RestoredFrom: row.RestoredFrom, SavedBy: row.SavedBy, SavedAt: row.SavedAt,
			})
			version.Latest, version.DeletedAt = int(head.Version), head.DeletedAt
			versions = append(versions, version)
		}
		return err
	})
	return versions, err
}

// Sweep removes an organisation's expired snapshots, and the dashboards that were deleted long enough ago.
func (s *Store) Sweep(ctx context.Context, org uuid.UUID, now time.Time) error {
	return s.db.InOrg(ctx, org, func(q *queries.Queries) error {
		return errors.Join(q.ExpireSnapshots(ctx, org, now), q.PurgeDashboards(ctx, org, now.Add(-KeepDeleted)))
	})
}
