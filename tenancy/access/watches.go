package access

import (
	"context"
	"slices"
	"time"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/outbox"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/watch"
)

// Watches is the caller's view of the instance's watches and their history. All of its methods work
// Everywhere. A team sees those that are evaluated as it.
type Watches struct{ access Access }

// Watches returns that view.
func (a Access) Watches() Watches { return Watches{a} }

func (w Watches) mayRead() error {
	return w.access.permitTeamsAcross(principal.TelemetryRead, principal.Admin)
}

// List returns the watches, by name and masked.
func (w Watches) List(ctx context.Context) ([]watch.Watch, error) {
	if err := w.mayRead(); err != nil {
		return nil, err
	}
	a := w.access
	watches, err := a.stores.Watches.List(ctx, a.who.Org, a.onlyInstance())
	watches = slices.DeleteFunc(watches, w.hides)
	for i := range watches {
		w.withhold(&watches[i])
	}
	return watches, err
}

func (w Watches) hides(one watch.Watch) bool {
	return !w.access.reaches(one.InstanceID) || !w.access.who.Sees(one.Principal().TeamID())
}

// withhold keeps the organisation's destinations from a team.
func (w Watches) withhold(one *watch.Watch) {
	if w.access.who.Team != nil {
		one.Destinations = nil
	}
}

// Get returns the watch of an id, masked. One of another instance or team is as good as none.
func (w Watches) Get(ctx context.Context, id string) (watch.Watch, error) {
	if err := w.mayRead(); err != nil {
		return watch.Watch{}, err
	}
	a := w.access
	found, err := a.stores.Watches.Show(ctx, outbox.RefTo(a.who.Org, id))
	if err == nil && w.hides(found) {
		return watch.Watch{}, watch.NotFound()
	}
	w.withhold(&found)
	return found, err
}

// Events returns a watch's latest events, newest first.
func (w Watches) Events(ctx context.Context, id string) ([]watch.Event, error) {
	found, err := w.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	return w.access.stores.Watches.Events(ctx, found.Ref)
}

// Changes returns a watch's changes of state in a span of time, oldest first, after the one that
// held at its start. A watch that was deleted since it was listed has none.
func (w Watches) Changes(
	ctx context.Context, id string, since, until time.Time,
) ([]watch.Event, error) {
	found, err := w.Get(ctx, id)
	switch {
	case fault.Is(err, fault.NotFound):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return w.access.stores.Watches.Changes(ctx, found.Ref, since, until)
}
