package change

import (
	"bytes"
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
)

const (
	// Retention is how long an event is kept after it was received.
	Retention = 90 * 24 * time.Hour
	// MostPerDay bounds what an instance takes in any 24 hours.
	MostPerDay = 2000
	// retryPeriod is how long a report with neither key nor time may be repeated.
	retryPeriod = 10 * time.Minute
)

// Event is a stored report.
type Event struct {
	Details
	ID, Instance   uuid.UUID
	At, ReceivedAt time.Time
	// Actor is the name of the token that sent it.
	Actor string
}

// Store records and reads events.
type Store struct {
	db *db.DB
}

// NewStore returns a store.
func NewStore(database *db.DB) *Store { return &Store{db: database} }

// Destination is where and when a report arrives.
type Destination struct {
	Instance datasource.Instance
	Masker   *mask.Masker
	Now      time.Time
}

// Record stores a report, masked. If it repeats an earlier one, that is returned instead, and isNew is false.
func (s *Store) Record(ctx context.Context, who principal.Principal, to Destination, report Report) (event Event, isNew bool, err error) {
	if err := who.Require(principal.ChangesWrite); err != nil {
		return Event{}, false, err
	}
	if !who.MayUse(to.Instance.ID) {
		return Event{}, false, fault.New(fault.Forbidden, "this %s may not use instance %q", who.Kind, to.Instance.Name)
	}
	wanted, err := rowOf(who, to, report)
	if err != nil {
		return Event{}, false, err
	}
	var row queries.ChangeEvent
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) (err error) {
		if err := q.LockChangeEvents(ctx, who.Org); err != nil {
			return err
		}
		var repeated bool
		if row, repeated, err = findRepeated(ctx, q, wanted); err != nil || repeated {
			return err
		}
		if err := checkRoom(ctx, q, who.Org, to.Instance); err != nil {
			return err
		}
		if row, err = q.AddChangeEvent(ctx, wanted); err != nil {
			return err
		}
		isNew = true
		return audit.Change(ctx, q, who, "change.record", audit.Details{
			"instance": to.Instance.Name, "id": row.ID.String(), "event_name": row.Name, "service_name": row.Service,
		})
	})
	if err != nil {
		return Event{}, false, err
	}
	event, err = eventOf(row, to.Masker)
	return event, isNew, err
}

func rowOf(who principal.Principal, to Destination, report Report) (row queries.AddChangeEventParams, err error) {
	// Masked before it is folded to lower case, which would hide a credential from the masker.
	report.Name = cmp.Or(NormalName(to.Masker.Text(report.Name)), DefaultName)
	at, fixed, err := report.moment(to.Now)
	if err := cmp.Or(report.check(), err); err != nil {
		return row, err
	}
	d := report.Masked(to.Masker)
	row = queries.AddChangeEventParams{
		OrgID: who.Org, InstanceID: to.Instance.ID, ID: db.NewID(), At: at, ActorName: who.Name, TeamID: who.TeamID(),
		Name: d.Name, Service: d.Service, Env: d.Env, Version: d.Version, Description: d.Description, URL: d.URL,
		// Without the time: a script that runs again reads the clock again.
		Digest: hash(d),
	}
	if key := strings.TrimSpace(report.Key); key != "" {
		row.RetryKey = hash(key)
	} else if fixed {
		row.RetryKey = hash(d, at.UTC().String())
	}
	if row.RetryKey != nil && row.TeamID != nil {
		row.RetryKey = hash(row.RetryKey, row.TeamID.String()) // each team has keys of its own
	}
	row.Attributes, err = json.Marshal(d.Attributes)
	return row, err
}

// findRepeated takes a report with neither key nor time for a retry only if nothing else has happened to its
// service since: a deploy, a rollback and the same deploy again are three events.
func findRepeated(ctx context.Context, q *queries.Queries, wanted queries.AddChangeEventParams) (row queries.ChangeEvent, found bool, err error) {
	if wanted.RetryKey != nil {
		row, err = q.GetChangeEventByKey(ctx, wanted.OrgID, wanted.InstanceID, wanted.RetryKey)
	} else {
		row, err = q.GetLatestChangeEvent(ctx, queries.GetLatestChangeEventParams{
			OrgID: wanted.OrgID, InstanceID: wanted.InstanceID, Service: wanted.Service, Env: wanted.Env,
			WithinSeconds: retryPeriod.Seconds(), TeamID: wanted.TeamID,
		})
	}
	same := bytes.Equal(row.Digest, wanted.Digest)
	switch {
	case db.IsMissing(err):
		return row, false, nil
	case err != nil:
		return row, false, err
	case wanted.RetryKey == nil:
		return row, same && row.RetryKey == nil, nil
	case !same:
		return row, false, fault.New(fault.Conflict, "this idempotency key was used for another event, %s", row.ID).
			WithHint("Give each event a key of its own, such as the pipeline's run and the service.")
	}
	return row, true, nil
}

func checkRoom(ctx context.Context, q *queries.Queries, org uuid.UUID, instance datasource.Instance) error {
	count, err := q.CountChangeEventsOfLastDay(ctx, org, instance.ID)
	if err == nil && count >= MostPerDay {
		// With no Retry-After: curl --retry would hold up the pipeline for that long.
		return fault.New(fault.TooExpensive, "instance %q has taken %d events in the last 24 hours, which is the most", instance.Name, count).
			WithHint("Report a rollout once, not once for each pod.")
	}
	return err
}

// eventOf masks again, for the patterns that were added since.
func eventOf(row queries.ChangeEvent, masker *mask.Masker) (Event, error) {
	details := Details{
		Name: row.Name, Service: row.Service, Env: row.Env, Version: row.Version, Description: row.Description, URL: row.URL,
	}
	err := json.Unmarshal(row.Attributes, &details.Attributes)
	return Event{
		Details: details.Masked(masker), ID: row.ID, Instance: row.InstanceID,
		At: row.At.UTC(), ReceivedAt: row.ReceivedAt.UTC(), Actor: row.ActorName,
	}, err
}

// Expire deletes an organisation's events that have been kept long enough.
func (s *Store) Expire(ctx context.Context, org uuid.UUID, now time.Time) error {
	return s.db.InOrg(ctx, org, func(q *queries.Queries) error { return q.ExpireChangeEvents(ctx, org, now.Add(-Retention)) })
}
