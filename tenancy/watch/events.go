package watch

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"example.com/spanglass/internal/mask"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/outbox"
)

const (
	// KeepEvents is how far back a watch's history goes.
	KeepEvents   = 30 * 24 * time.Hour
	recentEvents = 50

	// Test stands for the state in the event of a message that a person asked for.
	Test State = "test"
)

// Event is a change of a watch's state.
type Event struct {
	ID uuid.UUID
	At time.Time
	// State is the new one. With Error, Phase is the one that the watch keeps meanwhile.
	State, Phase State
	Summary      string
	Value        *float64
	// Delivery is empty for an event that is not posted.
	Delivery      outbox.Delivery
	Attempts      int
	DeliveryError string
}

// Evaluation is the outcome of one look at the backend.
type Evaluation struct {
	// At is when it began, and End is that of the window that it read.
	At, End time.Time
	Value   *float64
	// Failure says why there is no telling.
	Failure string
	Notes   []string
}

// after returns the watch as an evaluation leaves it. Evaluations do not lie exactly a period apart, so slack
// keeps a hold of five periods from taking six.
func (w Watch) after(outcome Evaluation, slack time.Duration) Watch {
	w.EvaluatedAt, w.failure, w.Value, w.Notes = &outcome.At, mask.Clean(outcome.Failure), outcome.Value, outcome.Notes
	phase := w.Phase
	switch {
	case outcome.Failure != "":
	case !w.crossed(outcome.Value):
		phase = OK
	case w.HoldSeconds == 0, w.Phase == Pending && outcome.At.Sub(w.Since) >= w.Hold()-slack:
		phase = Firing
	case w.Phase == OK:
		phase = Pending
	}
	if phase != w.Phase {
		w.Phase, w.Since = phase, outcome.At
	}
	return w
}

// Record stores an evaluation of a watch, with the event and the message that it gives rise to. It ignores one that a
// later evaluation or a change of the watch has overtaken, so each transition is made once however many replicas try.
func (s *Store) Record(ctx context.Context, evaluated Watch, outcome Evaluation, slack time.Duration) error {
	return s.holding(ctx, evaluated.Ref, func(q *queries.Queries, before Watch) error {
		if before.revision != evaluated.revision || (before.EvaluatedAt != nil && !outcome.At.After(*before.EvaluatedAt)) {
			return nil
		}
		w := before.after(outcome, slack)
		notes := make([]string, len(w.Notes))
		for i, note := range w.Notes {
			notes[i] = mask.Clean(note)
		}
		err := q.SetWatchState(ctx, queries.SetWatchStateParams{
			OrgID: w.Org, ID: w.ID, Phase: string(w.Phase), PhaseSince: w.Since, Failure: w.failure,
			Value: w.Value, Notes: notes, EvaluatedAt: w.EvaluatedAt,
		})
		unchanged := before.EvaluatedAt != nil && before.Phase == w.Phase && (before.failure == "") == (w.failure == "")
		if err != nil || unchanged {
			return err
		}
		event := Event{At: outcome.At, Phase: w.Phase, Value: w.Value}
		if event.State, event.Summary = w.State(outcome.At); event.State != Error {
			event.Summary = w.Summary(w.Value)
		}
		if (before.Phase == Firing) == (w.Phase == Firing) {
			return addEvent(ctx, q, w.Ref, event, nil)
		}
		if err := s.tellDestinations(ctx, q, w, event, outcome.End); err != nil {
			return err
		}
		var message *Message
		if w.HasWebhook() {
			message = new(w.message(event, outcome.End))
		}
		return addEvent(ctx, q, w.Ref, event, message)
	})
}

func addEvent(ctx context.Context, q *queries.Queries, ref Ref, event Event, message *Message) (err error) {
	row := queries.CreateWatchEventParams{
		OrgID: ref.Org, WatchID: ref.ID, ID: db.NewID(), At: event.At, State: string(event.State), Phase: string(event.Phase),
		Summary: event.Summary, Value: event.Value,
	}
	if message != nil {
		row.Delivery = string(outbox.Waiting)
		if row.Payload, err = json.Marshal(message); err != nil {
			return err
		}
	}
	if err := q.CreateWatchEvent(ctx, row); err != nil {
		return err
	}
	if err := q.ExpireWatchEvents(ctx, ref.Org, ref.ID, event.At.Add(-KeepEvents)); err != nil {
		return err
	}
	return q.ScheduleWatchDelivery(ctx, ref.Org, ref.ID)
}

// Events returns a watch's latest events, newest first.
func (s *Store) Events(ctx context.Context, ref Ref) (events []Event, err error) {
	err = s.db.InOrg(ctx, ref.Org, func(q *queries.Queries) error {
		rows, err := q.ListWatchEvents(ctx, ref.Org, ref.ID, recentEvents)
		events = eventsOf(rows)
		return err
	})
	return events, err
}

// Changes returns a watch's changes of state in a window, oldest first, after the one that held at its start.
func (s *Store) Changes(ctx context.Context, ref Ref, since, until time.Time) (events []Event, err error) {
	err = s.db.InOrg(ctx, ref.Org, func(q *queries.Queries) error {
		rows, err := q.ListWatchChanges(ctx, queries.ListWatchChangesParams{OrgID: ref.Org, WatchID: ref.ID, Since: since, Until: until})
		events = eventsOf(rows)
		return err
	})
	return events, err
}

func eventsOf(rows []queries.WatchEvent) []Event {
	events := make([]Event, len(rows))
	for i, row := range rows {
		events[i] = Event{
			ID: row.ID, At: row.At.UTC(), State: State(row.State), Phase: State(row.Phase), Summary: row.Summary, Value: row.Value,
			Delivery: outbox.Delivery(row.Delivery), Attempts: int(row.Attempts), DeliveryError: row.DeliveryError,
		}
	}
	return events
}
