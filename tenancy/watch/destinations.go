package watch

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/destination"
	"example.com/spanglass/tenancy/investigation"
	"example.com/spanglass/tenancy/notice"
	"example.com/spanglass/tenancy/seen"
)

func destinationIDs(ctx context.Context, q *queries.Queries, org uuid.UUID, names []string) ([]uuid.UUID, error) {
	all, err := destination.Read(ctx, q, org)
	if err != nil {
		return nil, err
	}
	ids, err := all.IDs(names)
	if err != nil {
		return nil, err
	}
	return ids, seen.CheckChosen(ctx, "the destination of that name", ids...)
}

// markFailing sets DestinationFails in watches of one organisation.
func markFailing(ctx context.Context, q *queries.Queries, watches []Watch) error {
	if !slices.ContainsFunc(watches, func(w Watch) bool { return len(w.destinationIDs) > 0 }) {
		return nil
	}
	failing, err := q.ListFailingDestinations(ctx, watches[0].Org)
	fails := func(id uuid.UUID) bool { return slices.Contains(failing, id) }
	for i, w := range watches {
		watches[i].DestinationFails = slices.ContainsFunc(w.destinationIDs, fails)
	}
	return err
}

func (w Watch) groupKey() string { return "watch " + w.ID.String() }

func (w Watch) arrival(now time.Time) investigation.Arrival {
	return investigation.Arrival{
		Org: w.Org, Instance: w.InstanceID, Now: now, Destinations: w.destinationIDs, Unwanted: !w.Investigate, OfWatch: true,
		Team: w.Principal().TeamID(),
	}
}

// tellDestinations passes on the start or the end of a firing as an alert, so that it shares a
// message with others of the same cause. Those who heard of the start hear of the end.
func (s *Store) tellDestinations(ctx context.Context, q *queries.Queries, w Watch, event Event, end time.Time) (err error) {
	if event.Phase == Firing && len(w.destinationIDs) == 0 {
		return nil
	}
	to := w.arrival(end)
	if to.Pass, err = s.maskers.Begin(ctx, q, w.Org); err != nil {
		return err
	}
	member := investigation.Member{Resolved: event.Phase != Firing, Alert: notice.Alert{
		Name: w.Name, Service: w.Service(), Severity: w.Severity, Summary: event.Summary,
	}}
	// As if truncated, its end resolves it even if it has been renamed since.
	group := investigation.Group{Key: w.groupKey(), Members: []investigation.Member{member}, Truncated: true}
	_, err = investigation.Record(ctx, q, to, group)
	return err
}
