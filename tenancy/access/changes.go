package access

import (
	"context"
	"time"

	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/change"
	"example.com/spanglass/tenancy/principal"
)

// ChangeEvents is the caller's view of the events that pipelines reported to the instance. A team
// sees those that were reported as it.
type ChangeEvents struct{ access Access }

// ChangeEvents returns that view.
func (a Access) ChangeEvents() ChangeEvents { return ChangeEvents{a} }

// List returns a page of events, masked. It works Everywhere.
func (c ChangeEvents) List(ctx context.Context, filter change.Filter) (change.Page, error) {
	a := c.access
	if err := a.permitTeamsAcross(principal.TelemetryRead, principal.Admin); err != nil {
		return change.Page{}, err
	}
	return a.stores.Changes.List(ctx, a.who, a.reached(), a.Masker(), filter)
}

// Names lists the masked names of the events in a window, for one service or all.
func (c ChangeEvents) Names(
	ctx context.Context, service string, window timespec.Range,
) ([]string, error) {
	a := c.access
	if err := a.permitTeams(principal.TelemetryRead, principal.Admin); err != nil {
		return nil, err
	}
	names, err := a.stores.Changes.Names(ctx, a.who, a.instance.ID, service, window)
	for i, name := range names {
		names[i] = a.Masker().Text(name)
	}
	return names, err
}

// Record stores a report, masked. If it repeats an earlier one, that is returned instead.
func (c ChangeEvents) Record(
	ctx context.Context, report change.Report, now time.Time,
) (event change.Event, isNew bool, err error) {
	a := c.access
	if err := a.permitTeams(principal.ChangesWrite); err != nil {
		return change.Event{}, false, err
	}
	to := change.Destination{Instance: a.instance, Masker: a.Masker(), Now: now}
	return a.stores.Changes.Record(ctx, a.who, to, report)
}
