package requests

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/spanglass/insight/conventions"

	"example.com/spanglass/insight"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timespec"
)

// presence is when one owner's series were written in one environment.
type presence struct {
	owner, env  string
	first, last time.Time
	// judged says that some of them tell how their requests ended.
	judged bool
}

// coverage says where a counter has samples. The index cannot: it knows time only to within hours.
type coverage struct {
	window timespec.Range
	// slack is how far from the window's edge a sample may lie and still cover it.
	slack time.Duration
	seen  []presence
	// nameless says that some series have no owner.
	nameless bool
	// uneven are the owners whose replicas did not all see the same.
	uneven []string
}

// coverage finds where the counter has samples. Of named it reads the labels for the environment and the outcome.
func (c counter) coverage(
	ctx context.Context, r *insight.Reader, window timespec.Range, named conventions.RequestMetric,
) (coverage, error) {
	const mostSteps = 30
	step := max(time.Minute, (window.Length() / mostSteps).Round(time.Second))
	// The steps count back from the end, so that the last one ends with the window.
	first := window.End.Add(-(window.Length() - 1).Truncate(step))
	by := slices.Concat([]string{c.owner, named.Env}, named.OutcomeLabels(), c.replicas)
	// Prometheus 2 includes a range's left edge, and would find a sample in two steps.
	query := fmt.Sprintf("count by (%s) (%s)", promql.Labels(by...),
		c.apply("count_over_time", fmt.Sprintf("%dms", step.Milliseconds()-1), ""))
	result, err := r.Prometheus().QueryRange(ctx, query, timespec.Range{Start: first, End: window.End}, step)
	found, places := coverage{window: window, slack: 2 * step, uneven: c.unevenOwners(result.Series)}, map[[2]string]int{}
	for _, series := range result.Series {
		one := presence{
			owner: series.Labels[c.owner], env: series.Labels[named.Env],
			first: time.UnixMilli(series.Points[0].UnixMilli).UTC(),
			last:  time.UnixMilli(series.Points[len(series.Points)-1].UnixMilli).UTC(),
		}
		_, one.judged = named.OutcomeOf(series.Labels)
		i, isKnown := places[[2]string{one.owner, one.env}]
		switch {
		case one.owner == "":
			found.nameless = true
		case isKnown:
			found.seen[i].extend(one)
		default:
			places[[2]string{one.owner, one.env}], found.seen = len(found.seen), append(found.seen, one)
		}
	}
	return found, err
}

func (p *presence) extend(other presence) {
	if other.first.Before(p.first) {
		p.first = other.first
	}
	if other.last.After(p.last) {
		p.last = other.last
	}
	p.judged = p.judged || other.judged
}

// by divides what was seen among the names that nameOf gives the owners.
func (c coverage) by(nameOf func(owner string) string) map[string]coverage {
	parts := map[string]coverage{}
	for _, one := range c.seen {
		name := nameOf(one.owner)
		parts[name] = coverage{window: c.window, slack: c.slack, seen: append(parts[name].seen, one)}
	}
	return parts
}

// envs lists the environments seen.
func (c coverage) envs() []string {
	names := map[string]bool{}
	for _, one := range c.seen {
		names[one.env] = true
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}

// where keeps some of what was seen.
func (c coverage) where(wanted func(presence) bool) coverage {
	c.seen = slices.DeleteFunc(slices.Clone(c.seen), func(one presence) bool { return !wanted(one) })
	return c
}

func (c coverage) in(env insight.Env) coverage {
	return c.where(func(one presence) bool { return env.Matches(one.env) })
}

// staleSince is about when the last sample came, or zero if samples reach the window's end or there are none.
func (c coverage) staleSince() time.Time {
	var last time.Time
	for _, one := range c.seen {
		if one.last.After(last) {
			last = one.last
		}
	}
	if c.window.End.Sub(last) < c.slack {
		return time.Time{}
	}
	return last
}

// lateSince is about when the first sample came, or zero if samples reach the window's start or there are none.
func (c coverage) lateSince() time.Time {
	var first time.Time
	for _, one := range c.seen {
		if first.IsZero() || one.first.Before(first) {
			first = one.first
		}
	}
	if first.Sub(c.window.Start) <= c.slack {
		return time.Time{}
	}
	return first
}

func (c coverage) whole() bool {
	return len(c.seen) > 0 && c.staleSince().IsZero() && c.lateSince().IsZero()
}

// warnOfGaps says which part of the window a metric misses.
func (c coverage) warnOfGaps(r *insight.Reader, metric string) {
	if since := c.staleSince(); !since.IsZero() {
		r.Warn("%s is stale: it has no samples after about %s. What happened since is unknown, not zero.",
			metric, since.Format(time.RFC3339))
	}
	// A step's samples lie before its time, and a step of a long window is a day or more.
	if since := c.lateSince(); !since.IsZero() {
		r.Warn("%s has no samples from %s until about %s, so rates over that window are too low.",
			metric, c.window.Start.Format(time.RFC3339), since.Add(-c.slack/2).Format(time.RFC3339))
	}
}

// warnOfUnlabelled names the owners that env leaves out for lack of the label.
func (c coverage) warnOfUnlabelled(r *insight.Reader, env insight.Env) {
	var names []string
	for _, one := range c.seen {
		if one.env == "" && !env.Matches("") {
			names = append(names, one.owner)
		}
	}
	if names != nil {
		r.Warn("Series of %s name no environment, and are left out.", insight.SomeOf(names))
	}
}
