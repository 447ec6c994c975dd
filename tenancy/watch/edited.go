package watch

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/investigation"
)

// carryOver brings the state of a watch in line with a change to it.
func (s *Store) carryOver(ctx context.Context, q *queries.Queries, before, after Watch) error {
	if err := s.tellNewWebhook(ctx, q, before, after); err != nil {
		return err
	}
	if err := s.tellNewDestinations(ctx, q, before, after); err != nil {
		return err
	}
	sameVerdict := before.crossed(before.Value) == after.crossed(before.Value)
	if sameVerdict && bytes.Equal(before.measured(), after.measured()) {
		return nil
	}
	// The value no longer bears out the state, or is of something else: 61 is no ratio of 6100%.
	return q.SetWatchState(ctx, queries.SetWatchStateParams{
		OrgID: before.Org, ID: before.ID, Phase: string(before.Phase), PhaseSince: before.Since,
		Notes: []string{},
	})
}

// measured is the same for rules whose values mean the same.
func (r Rule) measured() []byte {
	// The terms passed when the rule was saved.
	text, _ := json.Marshal([]any{r.Signal, r.Measure, r.WindowSeconds, r.Where, r.Among})
	canonical := jsontext.Value(text)
	_ = canonical.Canonicalize()
	return canonical
}

// tellNewWebhook keeps "resolved" from being the first that a receiver hears of a firing.
func (s *Store) tellNewWebhook(ctx context.Context, q *queries.Queries, before, after Watch) error {
	if before.Phase != Firing || !after.HasWebhook() || bytes.Equal(before.sealed, after.sealed) {
		return nil
	}
	old, _ := before.Open(s.keys, before.sealed) // one that does not open counts as another
	current, err := after.Open(s.keys, after.sealed)
	if err != nil || current.URL == old.URL {
		return err
	}
	// What still waits goes to the new URL, and ends with the message of this firing.
	waiting, err := q.FirstWaitingWatchEvent(ctx, before.Org, before.ID)
	if !db.IsMissing(err) && (err != nil || State(waiting.State) != Test) {
		return err
	}
	event := before.stillFiring("this webhook was set")
	return addEvent(ctx, q, before.Ref, event, new(before.message(event, event.At.Truncate(time.Second))))
}

// tellNewDestinations has those that are added during a firing hear of it, and so of its end.
func (s *Store) tellNewDestinations(ctx context.Context, q *queries.Queries, before, after Watch) error {
	if before.Phase != Firing || slices.Equal(before.destinationIDs, after.destinationIDs) {
		return nil
	}
	event := before.stillFiring("its destinations were set")
	known, err := investigation.Widen(ctx, q, after.arrival(event.At), after.groupKey())
	if err != nil || known {
		return err
	}
	return s.tellDestinations(ctx, q, after, event, event.At)
}

func (w Watch) stillFiring(when string) Event {
	event := Event{
		At: time.Now(), State: Firing, Phase: Firing, Value: w.Value,
		Summary: "It was already firing when " + when + ".",
	}
	if w.Value != nil {
		event.Summary = w.Summary(w.Value) + " " + event.Summary
	}
	return event
}
