package jobs

import (
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/destination"
	"example.com/spanglass/tenancy/notice"
	"example.com/spanglass/tenancy/outbox"
	"example.com/spanglass/tenancy/principal"
)

const (
	giveUpAfter = 24 * time.Hour
	// mostDoublings brings a first pause of five seconds to about five minutes.
	mostDoublings, longestAskedPause = 6, time.Hour
	finishTimeout                    = 5 * time.Second
	// postGrace lets a post end when its replica stops. Slack cannot tell a repeat from a new message.
	postGrace = 3 * time.Second
	// noticeTimeout covers a post.
	noticeTimeout = 20 * time.Second
)

// A letter is a message whose attempt has begun.
type letter struct {
	*outbox.Attempt
	// write returns the body, given the address of the organisation's console.
	write func(ctx context.Context, slug, console string) ([]byte, error)
	// final are the statuses after which this receiver will never take it.
	final  []int
	finish func(context.Context, outbox.Outcome) error
}

// deliver makes one attempt at the oldest message of one outbox, if begin finds one due. The outbox
// holds the retries, so that they keep their order, and a message is stored in the transaction that
// gives rise to it.
func (r *watcher) deliver(
	ctx context.Context, ref outbox.Ref, timeout time.Duration, begin func(context.Context, time.Duration) (*letter, error),
) error {
	waiting, stopWaiting := context.WithTimeout(ctx, r.WatchPeriod)
	defer stopWaiting()
	release, err := r.posts.Take(waiting, ref.Org)
	if err != nil {
		return nil // the claim has lapsed, so the message is due again
	}
	defer release()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	sent, err := begin(ctx, timeout+postGrace+finishTimeout)
	if err != nil || sent == nil {
		return err
	}
	outcome := outbox.Outcome{Reached: outbox.Delivered, Next: time.Now()}
	if failure := r.post(ctx, sent); failure != nil {
		pause := max(r.WatchPeriod/12<<min(sent.Number-1, mostDoublings), min(failure.RetryAfter, longestAskedPause))
		outcome = outbox.Outcome{Reached: outbox.Waiting, Next: time.Now().Add(pause), Failure: failure.Message}
		if !failure.Retryable || time.Since(sent.At) > giveUpAfter {
			outcome.Reached = outbox.Failed
		}
	}
	// A replica that is stopping still gives the lease back.
	finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTimeout)
	defer cancel()
	return sent.finish(finishing, outcome)
}

func (r *watcher) post(ctx context.Context, sent *letter) *fault.Error {
	var body []byte
	caller, err := r.Tenants.Open(ctx, principal.Principal{Org: sent.Owner.Org})
	if err == nil {
		err = sent.Unsealing
	}
	if slug := caller.Org().Slug; err == nil {
		body, err = sent.write(ctx, slug, r.PublicURL.String()+"/o/"+slug)
	}
	if err != nil {
		r.report(ctx, sent.Owner, err) // the outbox tries again
		return fault.From(err).WithRetry(0)
	}
	posting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(postGrace, cancel) })()
	via := r.Network.Via(sent.Owner.Org, caller.Org().EgressAllow, sent.Tunnel)
	return sent.Endpoint.Post(posting, via, "msg_"+sent.Message.String(), body, sent.final...)
}

func (r *watcher) deliverToDestination(ctx context.Context, ref outbox.Ref) error {
	store := r.Stores.Destinations
	return r.deliver(ctx, ref, noticeTimeout, func(ctx context.Context, lease time.Duration) (*letter, error) {
		attempt, err := store.Begin(ctx, ref, lease)
		if err != nil || attempt == nil {
			return nil, err
		}
		sent := &letter{
			Attempt: &attempt.Attempt,
			write: func(_ context.Context, slug, console string) ([]byte, error) {
				return writeNotice(attempt, slug, console)
			},
			finish: func(ctx context.Context, outcome outbox.Outcome) error { return store.Finish(ctx, attempt, outcome) },
		}
		if attempt.Kind == destination.Slack {
			sent.final = []int{http.StatusBadRequest} // it is the message that Slack dislikes, and others wait behind it
		}
		return sent, nil
	})
}

func writeNotice(attempt *destination.Attempt, slug, console string) ([]byte, error) {
	var told notice.Notice
	if err := json.Unmarshal(attempt.Payload, &told); err != nil {
		return nil, err
	}
	told.Org, told.Link = slug, console+told.Page()
	if attempt.Kind == destination.Slack {
		return told.ForSlack()
	}
	return json.Marshal(told, json.Deterministic(true))
}
