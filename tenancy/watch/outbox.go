package watch

import (
	"context"
	"time"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/outbox"
	"example.com/spanglass/tenancy/principal"
)

// ClaimDue returns the watches that are due to be evaluated, and those with a message that is due to be posted.
// No replica gets the same again within the period, unless the watch changes.
//
// The two claims must not share a transaction. A second update of a row makes Postgres check its foreign key, which
// waits for the watch, while whoever holds the watch may be waiting for that row.
func (s *Store) ClaimDue(ctx context.Context, period time.Duration) (evaluate, deliver []Ref, err error) {
	var evaluations []queries.ClaimWatchEvaluationsRow
	err = s.db.Background(ctx, func(q *queries.Queries) (err error) {
		evaluations, err = q.ClaimWatchEvaluations(ctx, period.Seconds(), outbox.MostClaimed)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	for _, row := range evaluations {
		evaluate = append(evaluate, Ref{Org: row.OrgID, ID: row.WatchID})
	}
	err = s.db.Background(ctx, func(q *queries.Queries) error {
		deliveries, err := q.ClaimWatchDeliveries(ctx, period.Seconds(), outbox.MostClaimed)
		for _, row := range deliveries {
			deliver = append(deliver, Ref{Org: row.OrgID, ID: row.WatchID})
		}
		return err
	})
	return evaluate, deliver, err
}

// Attempt is one try at posting an event's message.
type Attempt struct {
	outbox.Attempt
	Watch Watch

	leasedUntil time.Time
}

// Begin leases a watch's oldest waiting message, or returns nil if none is due. Messages go one at a time, so that
// "resolved" never overtakes "firing". If the replica dies, another takes over when the lease ends.
func (s *Store) Begin(ctx context.Context, ref Ref, lease time.Duration) (attempt *Attempt, err error) {
	err = s.holding(ctx, ref, func(q *queries.Queries, w Watch) error {
		row, err := q.FirstWaitingWatchEvent(ctx, ref.Org, ref.ID)
		if db.IsMissing(err) || (err == nil && row.NextAttemptAt.After(time.Now())) {
			return q.ScheduleWatchDelivery(ctx, ref.Org, ref.ID)
		}
		if err != nil {
			return err
		}
		attempt = &Attempt{
			Attempt: outbox.Attempt{Owner: ref, Message: row.ID, At: row.At, Number: row.Attempts + 1, Payload: row.Payload},
			Watch:   w, leasedUntil: time.Now().Add(lease),
		}
		attempt.Tunnel = w.Tunnel.Stored()
		attempt.Endpoint, attempt.Unsealing = w.Open(s.keys, w.sealed)
		return attempt.note(ctx, q, outbox.Outcome{Reached: outbox.Waiting, Next: attempt.leasedUntil, Failure: row.DeliveryError})
	})
	return attempt, err
}

// KeepPayload stores the attempt's payload, so that later attempts send the same.
func (s *Store) KeepPayload(ctx context.Context, attempt *Attempt) error {
	return s.holding(ctx, attempt.Watch.Ref, func(q *queries.Queries, _ Watch) error {
		return attempt.note(ctx, q, outbox.Outcome{Reached: outbox.Waiting, Next: attempt.leasedUntil})
	})
}

// Finish ends an attempt.
func (s *Store) Finish(ctx context.Context, attempt *Attempt, outcome outbox.Outcome) error {
	return s.holding(ctx, attempt.Owner, func(q *queries.Queries, _ Watch) error { return attempt.note(ctx, q, outcome) })
}

func (a *Attempt) note(ctx context.Context, q *queries.Queries, outcome outbox.Outcome) error {
	row := queries.SetWatchDeliveryParams{
		OrgID: a.Owner.Org, ID: a.Message, Delivery: string(outcome.Reached), Payload: a.Kept(outcome),
		Attempts: a.Number, NextAttemptAt: outcome.Next, DeliveryError: outcome.Failure,
	}
	if err := q.SetWatchDelivery(ctx, row); err != nil {
		return err
	}
	return q.ScheduleWatchDelivery(ctx, a.Watch.Org, a.Watch.ID)
}

// SendTest queues a message that changes no state. If one is waiting already, that is tried now instead.
func (s *Store) SendTest(ctx context.Context, who principal.Principal, id string) error {
	if err := who.Require(principal.Admin); err != nil {
		return err
	}
	return s.holding(ctx, outbox.RefTo(who.Org, id), func(q *queries.Queries, w Watch) error {
		if !w.HasWebhook() {
			return fault.New(fault.Conflict, "the watch has no webhook")
		}
		shown, err := s.show(ctx, q, w)
		if err != nil {
			return err
		}
		if err := audit.Change(ctx, q, who, "watch.test", details(shown)); err != nil {
			return err
		}
		_, err = q.FirstWaitingWatchEvent(ctx, w.Org, w.ID)
		if db.IsMissing(err) {
			event := Event{At: time.Now(), State: Test, Phase: w.Phase, Summary: "A test of the webhook. The watch's state has not changed."}
			return addEvent(ctx, q, w.Ref, event, new(w.message(event, event.At.Truncate(time.Second))))
		}
		if err != nil {
			return err
		}
		if err := q.HastenWatchDeliveries(ctx, w.Org, w.ID); err != nil {
			return err
		}
		return q.ScheduleWatchDelivery(ctx, w.Org, w.ID)
	})
}
