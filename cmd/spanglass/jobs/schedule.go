package jobs

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/share"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/outbox"
)

// DefaultWatchPeriod is how often each watch is evaluated unless the operator says otherwise.
const DefaultWatchPeriod = time.Minute

const (
	// A replica runs so many evaluations at once, and as many posts. They spend their time waiting
	// for others' servers, so there can be many: it takes about 80 organisations whose servers all
	// hang to fill them.
	watchSlots = 512
	// watchSlotsOfOrg is the calls in flight that an organisation's watches have by default.
	watchSlotsOfOrg = 24
	// watchTimeout covers two tool calls, or one and a post.
	watchTimeout = 2 * time.Minute
)

// ParseWatchPeriod reads how often to evaluate each watch.
func ParseWatchPeriod(text string) (time.Duration, error) {
	period, err := timespec.ParseDuration(text)
	if err == nil && (period < time.Second || period > 5*time.Minute) {
		return 0, fmt.Errorf("%q is not from 1s to 5m", text)
	}
	return period, err
}

// watcher does one replica's work on watches, alerts and their messages. Posts have slots of their own, so a hung backend
// holds up no message.
type watcher struct {
	Config
	evaluations, turns, posts *share.Pool[uuid.UUID]
	running                   fanout.Started
}

func newWatcher(config Config) *watcher {
	limit := share.Limit{Total: watchSlots, Most: watchSlotsOfOrg}
	return &watcher{
		Config: config, evaluations: share.NewPool[uuid.UUID](limit),
		turns: share.NewPool[uuid.UUID](limit), posts: share.NewPool[uuid.UUID](limit),
	}
}

// run starts what falls due until ctx ends. Every replica does so, and the schedule hands each
// piece to one of them, so that nothing waits for a leader to be elected. A piece that is lost
// falls due again within a period.
func (r *watcher) run(ctx context.Context) {
	defer r.running.Wait()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(r.WatchPeriod/4, pollEvery)):
		}
		err := r.startDue(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			r.Log.Warn("cannot schedule the watches and alerts", "error", err)
		}
		failing = err != nil
	}
}

// startDue claims all that is due, so that no watch waits in Postgres behind those of other
// organisations.
func (r *watcher) startDue(ctx context.Context) error {
	for {
		evaluate, deliver, badWatches := r.Stores.Watches.ClaimDue(ctx, r.WatchPeriod)
		r.startEach(ctx, evaluate, r.evaluate)
		r.startEach(ctx, deliver, r.deliverForWatch)
		notify, badDestinations := r.Stores.Destinations.ClaimDue(ctx, r.WatchPeriod)
		r.startEach(ctx, notify, r.deliverToDestination)
		// A storm's alerts arrive within seconds of each other: five, at the usual period.
		turns, badTurns := r.Stores.Investigations.ClaimDue(ctx, r.WatchPeriod/12, turnLease)
		for _, turn := range turns {
			r.start(ctx, turn.Ref, func(ctx context.Context) error { return r.investigate(ctx, turn) })
		}
		err := cmp.Or(badWatches, badDestinations, badTurns)
		if err != nil || max(len(evaluate), len(deliver), len(notify), len(turns)) < outbox.MostClaimed {
			return err
		}
	}
}

func (r *watcher) startEach(ctx context.Context, refs []outbox.Ref, work func(context.Context, outbox.Ref) error) {
	for _, ref := range refs {
		r.start(ctx, ref, func(ctx context.Context) error { return work(ctx, ref) })
	}
}

func (r *watcher) start(ctx context.Context, ref outbox.Ref, work func(context.Context) error) {
	r.running.Start(ctx, work, func(err error) { r.report(ctx, ref, err) })
}

// report logs a failure of work on a watch, a destination or an instance. That it was deleted
// meanwhile, or that the replica is stopping, is none.
func (r *watcher) report(ctx context.Context, ref outbox.Ref, err error) {
	if err != nil && !fault.Is(err, fault.NotFound) && ctx.Err() == nil {
		r.Log.Warn("work on a watch or an alert failed", "org_id", ref.Org, "id", ref.ID, "error", err)
	}
}
