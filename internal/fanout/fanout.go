// Package fanout runs things side by side, a bounded number at once, and waits for them all.
//
// It is the only place where work for a tenant gets a goroutine. A panic on a bare goroutine ends
// the process for every organisation, and much of this work decodes replies that a tenant controls.
// Here a panic is logged and becomes an error.
package fanout

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"

	"golang.org/x/sync/errgroup"

	"example.com/spanglass/internal/fault"
)

// Outcome is what the work on one item gave.
type Outcome[Value any] struct {
	Value Value
	Err   error
}

// Map works on every item, whatever becomes of the others, and returns the outcomes in order.
func Map[Item, Value any](
	ctx context.Context, atOnce int, items []Item, work func(context.Context, Item) (Value, error),
) []Outcome[Value] {
	outcomes := make([]Outcome[Value], len(items))
	_ = run(ctx, atOnce, len(items), func(ctx context.Context, i int) error {
		outcome := &outcomes[i]
		outcome.Err = Safely(ctx, func(ctx context.Context) (err error) {
			outcome.Value, err = work(ctx, items[i])
			return err
		})
		return nil // the failure is in the outcome, and must not cancel the rest
	})
	return outcomes
}

// Each works on every item. The first error cancels the context of the rest, and is returned.
func Each[Item any](
	ctx context.Context, atOnce int, items []Item, work func(context.Context, Item) error,
) error {
	return run(ctx, atOnce, len(items), func(ctx context.Context, i int) error {
		return work(ctx, items[i])
	})
}

// All is Each for a few different pieces of work, which all start at once.
func All(ctx context.Context, works ...func(context.Context) error) error {
	return run(ctx, len(works), len(works), func(ctx context.Context, i int) error {
		return works[i](ctx)
	})
}

// Safely runs work on the caller's goroutine. It is for code that a library calls on one of its own.
func Safely(ctx context.Context, work func(context.Context) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			// Logged here, as a caller may go on without this part and show only a warning.
			slog.ErrorContext(ctx, "panic", "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
			err = fault.From(fmt.Errorf("panic: %v", cause))
		}
	}()
	return work(ctx)
}

func run(ctx context.Context, atOnce, count int, work func(context.Context, int) error) error {
	if count == 1 {
		return Safely(ctx, func(ctx context.Context) error { return work(ctx, 0) })
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(atOnce, 1))
	for i := range count {
		group.Go(func() error {
			return Safely(ctx, func(ctx context.Context) error { return work(ctx, i) })
		})
	}
	return group.Wait()
}
