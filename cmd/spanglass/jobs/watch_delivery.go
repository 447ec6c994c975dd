package jobs

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/outbox"
	"example.com/spanglass/tenancy/watch"
)

func (r *watcher) deliverForWatch(ctx context.Context, ref watch.Ref) error {
	store := r.Stores.Watches
	return r.deliver(ctx, ref, watchTimeout, func(ctx context.Context, lease time.Duration) (*letter, error) {
		attempt, err := store.Begin(ctx, ref, lease)
		if err != nil || attempt == nil {
			return nil, err
		}
		return &letter{
			Attempt: &attempt.Attempt,
			write: func(ctx context.Context, slug, console string) ([]byte, error) {
				err := r.complete(ctx, slug, console, attempt)
				return attempt.Payload, err
			},
			finish: func(ctx context.Context, outcome outbox.Outcome) error { return store.Finish(ctx, attempt, outcome) },
		}, nil
	})
}

// complete adds what the store could not know, once, so that every attempt has the same body.
func (r *watcher) complete(ctx context.Context, slug, console string, attempt *watch.Attempt) (err error) {
	var message watch.Message
	if err := json.Unmarshal(attempt.Payload, &message); err != nil || message.Link != "" {
		return err
	}
	message.Org, message.Link = slug, console+attempt.Watch.Page()
	if asked := message.Investigation; asked != nil {
		asked.Result, err = r.call(ctx, attempt.Watch, asked.ToolCall)
		if err != nil {
			asked.Error = "The investigation failed: " + fault.From(err).Message
		}
	}
	if ctx.Err() != nil {
		return ctx.Err() // the next attempt investigates again
	}
	if attempt.Payload, err = json.Marshal(message); err != nil {
		return err
	}
	return r.Stores.Watches.KeepPayload(ctx, attempt)
}

// call runs a tool as the watch, for a message to carry its result.
func (r *watcher) call(
	ctx context.Context, w watch.Watch, call watch.ToolCall,
) (jsontext.Value, error) {
	arguments, err := json.Marshal(call.Arguments)
	if err != nil {
		return nil, err
	}
	result := r.Tools.Run(ctx, tool.Request{Principal: w.Principal(), Name: call.Tool, Arguments: arguments})
	if result.Err != nil {
		return nil, result.Err
	}
	return result.JSON, nil
}
