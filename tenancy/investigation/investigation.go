// Package investigation keeps the alerts that were sent to an instance, and what was found for each.
// It runs nothing: package jobs investigates.
//
// # Once for each firing
//
// A sender repeats a group while it fires, and every member of its cluster may send it. A row stands
// for one firing, and holds the subjects that it covers: an alert's name with its service and place.
// A subject of the same name that joins the group early belongs to the same row. Any other gets its own,
// or an alert that never resolves would hide all others of its group.
//
// # One message for each cause
//
// Rows that share a message form a thread. A row joins the thread of an alert that still fires for
// the same suspect. Those without a suspect share a message only with others of the same turn.
// A destination hears of the resolution when the last of its rows in the thread has ended.
//
// # Teams
//
// An alert that a team's token or watch sent is investigated as that team. It shares neither a row
// nor a thread with those of another team, or of none.
package investigation

import (
	"cmp"
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/notice"
	"example.com/spanglass/tenancy/outbox"
	"example.com/spanglass/tenancy/principal"
)

const (
	// Lapsed is the state of an alert that is over, though nobody said when.
	Lapsed = "lapsed"
	// Pending is the verdict of one that waits for its turn.
	Pending = "pending"
	// longestUnheard is six times the usual interval at which a sender repeats an alert that fires.
	longestUnheard = 24 * time.Hour
)

// Investigation is a stored one, masked.
type Investigation struct {
	ID, Instance uuid.UUID
	// Team is the one as which it was made, or nil.
	Team       *uuid.UUID
	ReceivedAt time.Time
	Alert      notice.Alert
	// State is notice.Firing, notice.Resolved or Lapsed.
	State   string
	EndedAt *time.Time
	notice.Finding
	// HasInfra says that the finding and the result may hold what takes the scope infra:read.
	// Withheld says that they were taken out for that.
	HasInfra, Withheld bool
	// Thread is the investigation whose message it shares, if that is another.
	Thread *uuid.UUID
	// Result is that of the tool investigate, and Shared are the others of its thread. Only Get sets them.
	Result jsontext.Value
	Shared []Investigation
}

// Page is its path in its organisation's console.
func (i Investigation) Page() string { return "/investigations/" + i.ID.String() }

// Store records and reads investigations.
type Store struct {
	db *db.DB
}

// NewStore returns a store.
func NewStore(database *db.DB) *Store { return &Store{db: database} }

// Filter chooses a page of investigations.
type Filter struct {
	Window timespec.Range
	// Service, if set, is the alert's or the first suspect.
	Service string
	// Before is the last one of the page before.
	Before *uuid.UUID
	Limit  int32
}

// List returns the investigations of some instances, newest first. A team gets only its own.
func (s *Store) List(
	ctx context.Context, who principal.Principal, instances []uuid.UUID, masker *mask.Masker, filter Filter,
) (found []Investigation, err error) {
	var rows []queries.ListInvestigationsRow
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		rows, err = q.ListInvestigations(ctx, queries.ListInvestigationsParams{
			OrgID: who.Org, TeamID: who.TeamID(), InstanceIDS: instances, Since: filter.Window.Start, Until: filter.Window.End,
			Service: mask.Clean(filter.Service), Before: filter.Before, Most: filter.Limit,
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	pass := masker.Begin(ctx)
	for _, row := range rows {
		one, err := fromRow(pass, row)
		if err != nil {
			return nil, err
		}
		found = append(found, one)
	}
	return found, pass.Err()
}

// NotFound is the answer for an id that names no investigation.
func NotFound() error {
	return fault.New(fault.NotFound, "there is no investigation with that id").WithHint("list_investigations gives the ids.")
}

// Get returns one investigation, whole.
func (s *Store) Get(ctx context.Context, ref outbox.Ref, masker *mask.Masker) (found Investigation, err error) {
	var row queries.Investigation
	var thread []queries.ListThreadRow
	err = s.db.InOrg(ctx, ref.Org, func(q *queries.Queries) error {
		if row, err = q.GetInvestigation(ctx, ref.Org, ref.ID); err != nil || row.Thread == nil {
			return err
		}
		thread, err = q.ListThread(ctx, ref.Org, *row.Thread)
		return err
	})
	if db.IsMissing(err) {
		return found, NotFound()
	}
	if err != nil {
		return found, err
	}
	pass := masker.Begin(ctx)
	found, err = fromRow(pass, queries.ListInvestigationsRow{
		ID: row.ID, InstanceID: row.InstanceID, ReceivedAt: row.ReceivedAt, Alert: row.Alert, State: row.State,
		HeardAt: row.HeardAt, EndedAt: row.EndedAt, Finding: row.Finding, HasInfra: row.HasInfra, Thread: row.Thread,
		TeamID: row.TeamID,
	})
	if err != nil {
		return found, err
	}
	if found.Result, err = maskedJSON(pass, row.Result); err != nil {
		return found, err
	}
	for _, other := range thread {
		if other.ID == row.ID {
			continue
		}
		shared, err := fromRow(pass, queries.ListInvestigationsRow{ID: other.ID, Alert: other.Alert, State: other.State})
		if err != nil {
			return found, err
		}
		found.Shared = append(found.Shared, shared)
	}
	return found, pass.Err()
}

// fromRow masks again, for the patterns that were added since.
func fromRow(pass *mask.Pass, row queries.ListInvestigationsRow) (Investigation, error) {
	one := Investigation{
		ID: row.ID, Instance: row.InstanceID, ReceivedAt: row.ReceivedAt.UTC(), State: row.State, EndedAt: db.InUTC(row.EndedAt),
		Finding: notice.Finding{Verdict: Pending}, HasInfra: row.HasInfra, Team: row.TeamID,
	}
	if row.State == notice.Firing && row.HeardAt != nil && time.Since(*row.HeardAt) > longestUnheard {
		one.State = Lapsed
	}
	if row.Thread != nil && *row.Thread != row.ID {
		one.Thread = row.Thread
	}
	badAlert := json.Unmarshal(row.Alert, &one.Alert)
	one.Alert = maskedAlert(pass, one.Alert)
	finding, err := maskedJSON(pass, row.Finding)
	if finding != nil {
		err = json.Unmarshal(finding, &one.Finding)
	}
	return one, cmp.Or(badAlert, err)
}

// Expire deletes an organisation's investigations from before a time.
func (s *Store) Expire(ctx context.Context, org uuid.UUID, before time.Time) error {
	return s.db.InOrg(ctx, org, func(q *queries.Queries) error { return q.ExpireInvestigations(ctx, org, before) })
}
