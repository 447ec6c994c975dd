package principal

import (
	"context"

	"example.com/spanglass/internal/fault"
)

type checkKey struct{}

// WithCheck returns a context whose work can ask whether the request's credential still stands.
// check returns Ended if it does not. It must answer from memory when it is asked again.
// Any check that the context already has must pass too.
func WithCheck(ctx context.Context, check func(context.Context) error) context.Context {
	earlier, has := ctx.Value(checkKey{}).(func(context.Context) error)
	if !has {
		return context.WithValue(ctx, checkKey{}, check)
	}
	return context.WithValue(ctx, checkKey{}, func(ctx context.Context) error {
		if err := earlier(ctx); err != nil {
			return err
		}
		return check(ctx)
	})
}

// Recheck returns a forbidden error if the request's credential has ended, or has lost a right,
// since the request began. Any other error means that this could not be found out. Work that no
// request started, such as a watch's, has no credential and passes.
func Recheck(ctx context.Context) error {
	check, has := ctx.Value(checkKey{}).(func(context.Context) error)
	if !has {
		return nil
	}
	return check(ctx)
}

// Ended is the error of work that is stopped because its credential no longer stands.
func Ended(reason string) error {
	return fault.New(fault.Forbidden, "the call was stopped: %s", reason)
}
