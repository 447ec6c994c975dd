// Package watch stores thresholds over logs and spans, their states, and the messages that wait to be posted.
// It runs nothing: package jobs evaluates and posts.
package watch

import (
	"context"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/org"
	"example.com/spanglass/tenancy/outbox"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/secret"
	"example.com/spanglass/tenancy/tunnel/via"
)

// staleAfter is how long a state is believed with no evaluation.
const staleAfter = 15 * time.Minute

// State is how a watch stands.
type State string

// The states.
const (
	OK      State = "ok"
	Pending State = "pending"
	Firing  State = "firing"
	Error   State = "error"
)

// Ref names a watch.
type Ref = outbox.Ref

// Watch is a stored watch. It holds no secret in the clear.
type Watch struct {
	Ref
	Rule
	Name       string
	Instance   string
	InstanceID uuid.UUID
	CreatedAt  time.Time
	// Team, unless nil, is the one as which it is evaluated. It never changes.
	Team *principal.Team
	// Destinations are the names of those that hear of it.
	Destinations []string
	// Tunnel is what its own webhook is posted through.
	Tunnel via.Tunnel
	// Phase is the state by the last evaluation that worked, which it has had from Since. A failure leaves it as it is.
	Phase State
	Since time.Time
	// Value is nil after a failure, and for a ratio of no records.
	Value *float64
	// Notes are the warnings and hints of the last evaluation.
	Notes       []string
	EvaluatedAt *time.Time
	// Undelivered says that the last try at posting to its webhook failed.
	Undelivered bool
	// DestinationFails says the same of one of its destinations. Only List and Show tell.
	DestinationFails bool

	// written is set once Rule is masked.
	written        *Rule
	failure        string
	revision       int32
	sealed         []byte
	destinationIDs []uuid.UUID
}

// State is Error, with the reason, whenever the Phase is not known to be current.
func (w Watch) State(now time.Time) (state State, reason string) {
	switch {
	case w.EvaluatedAt == nil:
		return Error, "it has not been evaluated yet"
	case now.Sub(*w.EvaluatedAt) > staleAfter:
		return Error, "it has not been evaluated since " + w.EvaluatedAt.Format(time.RFC3339)
	case w.failure != "":
		return Error, w.failure
	}
	return w.Phase, ""
}

// HasWebhook reports whether the watch posts its transitions.
func (w Watch) HasWebhook() bool { return w.sealed != nil }

// Version differs between watches, and after each change to one.
func (w Watch) Version() string { return w.ID.String() + "/" + strconv.Itoa(int(w.revision)) }

// Page is the watch's path in its organisation's console.
func (w Watch) Page() string { return "/watches/" + w.ID.String() }

// Principal is who the watch's calls run as. It can only read, and only its own instance
// and team.
func (w Watch) Principal() principal.Principal {
	return principal.Unattended(principal.Watch, w.Name, w.Org, w.InstanceID).As(w.Team)
}

// Store reads and changes watches.
type Store struct {
	db      *db.DB
	keys    *secret.Keyring
	maskers *org.Maskers
}

// NewStore returns a store.
func NewStore(database *db.DB, keys *secret.Keyring, maskers *org.Maskers) *Store {
	return &Store{db: database, keys: keys, maskers: maskers}
}

// List returns the watches of an instance, or of all for nil, by name and masked.
func (s *Store) List(ctx context.Context, org uuid.UUID, instance *uuid.UUID) (watches []Watch, err error) {
	err = s.db.InOrg(ctx, org, func(q *queries.Queries) error {
		watches, err = s.Read(ctx, q, org, instance)
		return err
	})
	return watches, err
}

// Read is List within a transaction.
func (s *Store) Read(
	ctx context.Context, q *queries.Queries, org uuid.UUID, instance *uuid.UUID,
) ([]Watch, error) {
	rows, err := q.ListWatches(ctx, org)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	pass, err := s.maskers.Begin(ctx, q, org)
	if err != nil {
		return nil, err
	}
	var watches []Watch
	for _, row := range rows {
		if instance != nil && row.Watch.InstanceID != *instance {
			continue
		}
		found, err := fromRow(queries.GetWatchRow(row))
		if err != nil {
			return nil, err
		}
		watches = append(watches, found.masked(pass))
	}
	return watches, markFailing(ctx, q, watches)
}

// Get returns one watch as it was written, to run it. Show is for whoever reads it.
func (s *Store) Get(ctx context.Context, ref Ref) (found Watch, err error) {
	err = s.db.InOrg(ctx, ref.Org, func(q *queries.Queries) error {
		found, err = get(ctx, q, ref)
		return err
	})
	return found, err
}

// holding runs work on the watch as it is now, in turn with all else that changes it or its events.
func (s *Store) holding(ctx context.Context, ref Ref, work func(*queries.Queries, Watch) error) error {
	return s.db.InOrg(ctx, ref.Org, func(q *queries.Queries) error {
		if err := q.LockWatch(ctx, ref.Org, ref.ID); err != nil {
			return err
		}
		current, err := get(ctx, q, ref)
		if err != nil {
			return err
		}
		return work(q, current)
	})
}

// NotFound is the answer for an id that names no watch.
func NotFound() error { return fault.New(fault.NotFound, "there is no watch with that id") }

func get(ctx context.Context, q *queries.Queries, ref Ref) (Watch, error) {
	row, err := q.GetWatch(ctx, ref.Org, ref.ID)
	if db.IsMissing(err) {
		err = NotFound()
	}
	if err != nil {
		return Watch{}, err
	}
	return fromRow(row)
}

func fromRow(joined queries.GetWatchRow) (Watch, error) {
	row, instance, tunnelName, destinations := joined.Watch, joined.Instance, joined.Tunnel, joined.Destinations
	w := Watch{
		Ref: Ref{Org: row.OrgID, ID: row.ID}, Name: row.Name, Instance: instance, InstanceID: row.InstanceID, CreatedAt: row.CreatedAt.UTC(),
		Phase: State(row.Phase), Since: row.PhaseSince.UTC(), Value: row.Value, Notes: row.Notes, EvaluatedAt: db.InUTC(row.EvaluatedAt),
		failure: row.Failure, revision: row.Revision, sealed: row.SealedWebhook,
		Destinations: destinations, destinationIDs: row.DestinationIDS, Tunnel: via.Of(row.TunnelID, tunnelName),
	}
	w.Undelivered = joined.Undelivered && w.HasWebhook()
	if row.TeamID != nil {
		w.Team = &principal.Team{ID: *row.TeamID, Name: joined.Team}
	}
	err := json.Unmarshal(row.Rule, &w.Rule)
	return w, err
}
