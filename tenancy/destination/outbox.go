package destination

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/notice"
	"example.com/spanglass/tenancy/outbox"
	"example.com/spanglass/tenancy/principal"
)

const recentMessages = 50

// Message is a notice that was queued for a destination, without its text.
type Message struct {
	ID    uuid.UUID `json:"id" doc:"After msg_, this is its webhook-id"`
	At    time.Time `json:"at"`
	State string    `json:"state" doc:"firing, resolved or test"`
	// Investigation is nil for a test.
	Investigation *uuid.UUID      `json:"investigation_id"`
	Delivery      outbox.Delivery `json:"delivery" doc:"waiting, delivered or failed"`
	Attempts      int             `json:"attempts"`
	DeliveryError string          `json:"delivery_error,omitempty"`
}

// Queue adds a notice to a destination's outbox, unless that has been removed. A transaction that
// queues for several must hold the organisation's lock on investigations.
func Queue(ctx context.Context, q *queries.Queries, to outbox.Ref, told notice.Notice) error {
	if _, err := hold(ctx, q, to); err != nil {
		if fault.Is(err, fault.NotFound) {
			return nil
		}
		return err
	}
	told.Type, told.Timestamp = "alert."+told.State, told.Timestamp.UTC().Truncate(time.Second)
	payload, err := json.Marshal(told)
	if err != nil {
		return err
	}
	row := queries.CreateDestinationMessageParams{OrgID: to.Org, DestinationID: to.ID, ID: db.NewID(), State: told.State, Payload: payload}
	if told.Investigation != nil {
		row.Investigation = &told.Investigation.ID
	}
	if err := q.CreateDestinationMessage(ctx, row); err != nil {
		return err
	}
	return q.ScheduleDestination(ctx, to.Org, to.ID)
}

// SendTest queues a test. If a message is waiting already, that is tried now instead.
func (s *Store) SendTest(ctx context.Context, who principal.Principal, name string) error {
	return s.managing(ctx, who, name, func(q *queries.Queries, d Destination) error {
		if err := audit.Change(ctx, q, who, "destination.test", d.details()); err != nil {
			return err
		}
		if waiting, err := hasten(ctx, q, d.Ref); err != nil || waiting {
			return err
		}
		return Queue(ctx, q, d.Ref, notice.Notice{State: notice.Test, Timestamp: time.Now()})
	})
}

// hasten ends the pause of a message that has failed, and reports whether any is waiting.
func hasten(ctx context.Context, q *queries.Queries, ref outbox.Ref) (waiting bool, err error) {
	count, err := q.HastenDestinationMessages(ctx, ref.Org, ref.ID)
	if err != nil {
		return false, err
	}
	return count > 0, q.ScheduleDestination(ctx, ref.Org, ref.ID)
}

// Messages returns the latest of a destination, newest first.
func (s *Store) Messages(ctx context.Context, who principal.Principal, name string) (messages []Message, err error) {
	err = s.managing(ctx, who, name, func(q *queries.Queries, d Destination) error {
		rows, err := q.ListDestinationMessages(ctx, d.Org, d.ID, recentMessages)
		for _, row := range rows {
			messages = append(messages, Message{
				ID: row.ID, At: row.At.UTC(), State: row.State, Investigation: row.Investigation,
				Delivery: outbox.Delivery(row.Delivery), Attempts: int(row.Attempts), DeliveryError: row.DeliveryError,
			})
		}
		return err
	})
	return messages, err
}

// Failing returns the ids of those to which the last try at posting failed.
func (s *Store) Failing(ctx context.Context, who principal.Principal) (ids []uuid.UUID, err error) {
	if err := who.Require(principal.Admin); err != nil {
		return nil, err
	}
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		ids, err = q.ListFailingDestinations(ctx, who.Org)
		return err
	})
	return ids, err
}

// Expire forgets the messages from before a time, but none that still waits.
func (s *Store) Expire(ctx context.Context, org uuid.UUID, before time.Time) error {
	return s.db.InOrg(ctx, org, func(q *queries.Queries) error { return q.ExpireDestinationMessages(ctx, org, before) })
}

// ClaimDue returns the destinations with a message that is due. No replica gets the same again
// within the period, unless its outbox changes.
func (s *Store) ClaimDue(ctx context.Context, period time.Duration) (due []outbox.Ref, err error) {
	err = s.db.Background(ctx, func(q *queries.Queries) error {
		rows, err := q.ClaimDestinations(ctx, period.Seconds(), outbox.MostClaimed)
		for _, row := range rows {
			due = append(due, outbox.Ref{Org: row.OrgID, ID: row.DestinationID})
		}
		return err
	})
	return due, err
}

// Attempt is one try at posting a notice, whose JSON is the payload.
type Attempt struct {
	outbox.Attempt
	Kind Kind
}

// Begin leases a destination's oldest waiting message, or returns nil if none is due.
func (s *Store) Begin(ctx context.Context, ref outbox.Ref, lease time.Duration) (attempt *Attempt, err error) {
	err = s.db.InOrg(ctx, ref.Org, func(q *queries.Queries) error {
		d, err := hold(ctx, q, ref)
		if err != nil {
			return err
		}
		row, err := q.FirstWaitingDestinationMessage(ctx, ref.Org, ref.ID)
		if db.IsMissing(err) || (err == nil && row.NextAttemptAt.After(time.Now())) {
			return q.ScheduleDestination(ctx, ref.Org, ref.ID)
		}
		if err != nil {
			return err
		}
		attempt = &Attempt{outbox.Attempt{Owner: ref, Message: row.ID, At: row.At, Number: row.Attempts + 1, Payload: row.Payload}, d.Kind}
		attempt.Tunnel = d.Tunnel.Stored()
		attempt.Endpoint, attempt.Unsealing = d.Open(s.keys, d.sealed)
		return attempt.note(ctx, q, outbox.Outcome{Reached: outbox.Waiting, Next: time.Now().Add(lease)})
	})
	return attempt, err
}

// Finish ends an attempt.
func (s *Store) Finish(ctx context.Context, attempt *Attempt, outcome outbox.Outcome) error {
	return s.db.InOrg(ctx, attempt.Owner.Org, func(q *queries.Queries) error {
		if _, err := hold(ctx, q, attempt.Owner); err != nil {
			return err
		}
		return attempt.note(ctx, q, outcome)
	})
}

func (a *Attempt) note(ctx context.Context, q *queries.Queries, outcome outbox.Outcome) error {
	err := q.SetDestinationDelivery(ctx, queries.SetDestinationDeliveryParams{
		OrgID: a.Owner.Org, ID: a.Message, Delivery: string(outcome.Reached), Payload: a.Kept(outcome),
		Attempts: a.Number, NextAttemptAt: outcome.Next, DeliveryError: outcome.Failure,
	})
	if err != nil {
		return err
	}
	return q.ScheduleDestination(ctx, a.Owner.Org, a.Owner.ID)
}
