package watch

import (
	"bytes"
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
)

// carryOver brings the state of a watch in line with a change to it.
func (s *Store) carryOver(ctx context.Context, q *queries.Queries, before, after Watch) error {
	if err := s.tellNewWebhook(ctx, q, before, after); err != nil {
		return err
	}
	if bytes.Equal(before.measured(), after.measured()) {
		return nil
	}
	// The value is of something else now: a count of 61 is no ratio of 6100%.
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
	event := Event{
		At: time.Now(), State: Firing, Phase: Firing, Value: before.Value,
		Summary: "It was already firing when this webhook was set.",
	}
	if before.Value != nil {
		event.Summary = before.Summary(before.Value) + " " + event.Summary
	}
	return addEvent(ctx, q, before.Ref, event, new(before.message(event, event.At.Truncate(time.Second))))
}
