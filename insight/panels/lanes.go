package panels

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
)

// queriesAtOnce bounds the load that one dashboard puts on each of a tenant's backends.
const queriesAtOnce = 4

var errSilent = errors.New("the backend has answered nothing")

// runLanes gives each backend a queue of its own, so that one that hangs holds up no other.
func (r Reading) runLanes(ctx context.Context, jobs []*job) {
	var lanes [][]*job
	for _, telemetry := range []string{"metrics", "logs", "traces"} {
		isOther := func(j *job) bool { return j.asked.Language.Telemetry() != telemetry || j.err != nil }
		if lane := slices.DeleteFunc(slices.Clone(jobs), isOther); len(lane) > 0 {
			lanes = append(lanes, lane)
		}
	}
	if len(lanes) == 1 {
		r.Silence = 0 // there is nothing else to show
	}
	fanout.Map(ctx, len(lanes), lanes, func(ctx context.Context, lane []*job) (struct{}, error) {
		r.runLane(ctx, lane)
		return struct{}{}, nil
	})
}

// runLane gives every query its newest part before any gets an older one.
func (r Reading) runLane(ctx context.Context, lane []*job) {
	ctx, heard, stop := r.untilSilent(ctx)
	defer stop()
	source := r.Source
	source.Query = func(ctx context.Context, asked Request) (Found, error) {
		found, err := r.Source.Query(ctx, asked)
		if err == nil { // a refusal may be our own
			heard()
		}
		return found, err
	}
	each := func(jobs []*job, work func(*job, context.Context) error) {
		ran := fanout.Map(ctx, queriesAtOnce, jobs, func(ctx context.Context, j *job) (struct{}, error) {
			return struct{}{}, work(j, ctx)
		})
		for i, j := range jobs {
			j.err = ran[i].Err
		}
	}
	each(lane, func(j *job, ctx context.Context) error { return j.readNewest(ctx, source) })
	for _, j := range lane {
		if j.isSilenced = j.err != nil && errors.Is(context.Cause(ctx), errSilent); j.isSilenced {
			j.err = r.silent(j.asked.Language.Telemetry())
		}
	}
	lane = slices.DeleteFunc(slices.Clone(lane), func(j *job) bool { return j.err != nil || j.piece == 0 })
	each(lane, func(j *job, ctx context.Context) error {
		j.readOlder(ctx, source, min(mostPieces-1, mostOlderPieces/len(lane)))
		return nil
	})
}

// untilSilent returns a context that ends after the reading's Silence, unless heard is called first.
func (r Reading) untilSilent(ctx context.Context) (_ context.Context, heard, stop func()) {
	if r.Silence == 0 {
		return ctx, func() {}, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(r.Silence, func() { cancel(errSilent) })
	return ctx, func() { timer.Stop() }, func() { timer.Stop(); cancel(nil) }
}

func (r Reading) silent(telemetry string) error {
	return fault.New(fault.Timeout, "the backend for %s answered nothing in %s",
		telemetry, timespec.FormatDuration(r.Silence))
}
