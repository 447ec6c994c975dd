// Package slo measures a service against an objective: how much of its error budget is left, and how fast it goes.
//
// A request is bad if it failed, by the rule of package conventions, or took longer than the threshold. One that did
// both counts once. The budget is the share of requests that the target lets be bad, of those that were counted, so
// time without data neither spends it nor adds to it.
package slo

import (
	"context"
	"math"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/requests"
	"example.com/spanglass/internal/analysis/traffic"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
)

// Objective is what a service is held to.
type Objective struct {
	Service, Env string
	// Target is the share of requests that must be good, above 0 and below 1.
	Target float64
	// Threshold is the longest that a good request takes, or 0 for any time.
	Threshold time.Duration
}

// Reading is how a service did in one window.
type Reading struct {
	requests.Period
	Window timespec.Range
	// Slow are the requests that succeeded too late.
	Slow float64
	// Bound is the duration, in seconds, that they were judged by. It is the threshold unless that lies in a bucket.
	Bound float64
	// Judged says that there were requests, and that it is known how many were bad.
	Judged bool
}

// BadShare is the share of requests that failed or were slow.
func (r Reading) BadShare() float64 { return min((r.Errors.Value+r.Slow)/r.Requests, 1) }

// Burn is how many times faster than the target allows a reading spends the budget.
func (o Objective) Burn(r Reading) float64 { return r.BadShare() / (1 - o.Target) }

// Status is a reading of the whole window, and of the recent past.
type Status struct {
	Whole Reading
	// Recent end with the window, shortest first. They do not depend on its start.
	Recent []Reading
}

// Read measures a service. Whole is not Judged if there were no requests, and a hint says why.
func Read(ctx context.Context, r *insight.Reader, o Objective, window timespec.Range) (Status, error) {
	if window = requests.Elapsed(window, r.Now); window.Length() <= 0 {
		return Status{}, fault.Invalid("the window has not begun yet")
	}
	lengths := []time.Duration{5 * time.Minute, time.Hour, 6 * time.Hour, 72 * time.Hour}
	last := func(length time.Duration) timespec.Range {
		return timespec.Range{Start: window.End.Add(-length), End: window.End}
	}
	history, err := requests.HistoryOf(ctx, r, o.Service, o.Env, last(max(window.Length(), lengths[len(lengths)-1])), o.Threshold)
	if err != nil {
		return Status{}, err
	}
	status := Status{Whole: Reading{Window: window}, Recent: make([]Reading, len(lengths))}
	parts := []insight.Part{{Required: true, Run: func(ctx context.Context) error { return o.fill(ctx, r, history, &status.Whole) }}}
	for i, length := range lengths {
		status.Recent[i].Window = last(length)
		name := "the burn rate over " + timespec.FormatDuration(length)
		parts = append(parts, insight.Part{Name: name, Run: func(ctx context.Context) error {
			// The whole window's notes say the same of the sources. Only what is missing from this one is news.
			notes := &insight.HeldNotes{}
			err := o.fill(ctx, r.WithNotes(notes), history, &status.Recent[i])
			for _, gap := range notes.Gaps() {
				r.Missed(insight.Gap{What: gap.What + " for " + name, Err: gap.Err})
			}
			return err
		}})
	}
	if err := r.SideBySide(ctx, parts...); err != nil {
		return Status{}, err
	}
	return status, o.refuseUnjudged(status.Whole)
}

func (o Objective) fill(ctx context.Context, r *insight.Reader, history requests.History, reading *Reading) error {
	period, err := history.Count(ctx, r, reading.Window)
	if err != nil {
		return err
	}
	reading.Period = period
	reading.Judged = period.Requests > 0 && period.Errors.Known
	if successes := period.Requests - period.Errors.Value; o.Threshold > 0 && successes > 0 {
		var share float64
		share, reading.Bound = slowShare(period.Latency, o.Threshold.Seconds())
		reading.Slow, reading.Judged = share*successes, reading.Judged && period.Latency.Total() > 0
	}
	return nil
}

func (o Objective) refuseUnjudged(whole Reading) error {
	switch metric := whole.Conventions["requests"]; {
	case whole.Judged || whole.Requests == 0:
		return nil
	case !whole.Errors.Known:
		return fault.New(fault.Unsupported, "%s does not say how this service's requests ended, and no other source does", metric).
			WithHint("An admin can name its status label on the console's Conventions page.")
	default:
		return fault.New(fault.Unsupported, "no histogram or trace was read that says how long the requests in %s took", metric).
			WithHint("Leave out latency_threshold_ms to count failures alone.")
	}
}

// slowShare is the share of requests above a threshold, and the bound that stood in for it. A bucket that holds the
// threshold counts as slow, which never flatters the service. The first bucket cannot, or every request would.
func slowShare(latency traffic.Latency, threshold float64) (share, bound float64) {
	// Bounds have been through a change of unit.
	const rounding = 1e-9
	slow, lowered, raised := 0.0, threshold, threshold
	for _, bucket := range latency {
		switch {
		case bucket.Count == 0 || bucket.Upper <= threshold*(1+rounding):
		case bucket.Lower >= threshold*(1-rounding):
			slow += bucket.Count
		case bucket.Lower == 0 && !math.IsInf(bucket.Upper, 1):
			raised = max(raised, bucket.Upper)
		default:
			slow, lowered = slow+bucket.Count, min(lowered, bucket.Lower)
		}
	}
	if slow > 0 {
		share = slow / latency.Total()
	}
	if lowered < threshold {
		return share, lowered
	}
	return share, raised
}
