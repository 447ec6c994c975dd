package tempo

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timeseries"
	"example.com/spanglass/internal/timespec"
)

const generatorHint = "Tempo 2.x needs its metrics generator, with the local-blocks processor, " +
	"filter_server_spans: false and flush_to_storage: true."

const (
	// checkSteps is fine enough that a loss which hides inside one step is under 2% of the generator's half hour.
	checkSteps = 360
	// countingLag is how long after a search finds a span the generator may still not count it.
	countingLag = time.Minute
	// checkTraces gets past the traces that only reach into a stretch.
	checkTraces = 20
	// A check serves the queries of one call, and of those that follow it at once.
	checkLife  = 2 * time.Minute
	keptChecks = 8

	// innerSpans are those that local-blocks drops by default. A root's nestedSetParent is -1.
	innerSpans = "{kind != server && nestedSetParent >= 0}"
)

// shortfall is what a search finds in a window and Tempo's metrics do not count.
type shortfall struct {
	// refusal is set if Tempo has no metrics, and says so.
	refusal    error
	everything bool
	// during is a time of which they count nothing.
	during     timespec.Range
	innerSpans bool
}

// String is empty if nothing is left out.
func (s shortfall) String() string {
	var lost []string
	if s.everything {
		lost = append(lost, "all spans of this window")
	}
	if !s.during.IsZero() {
		lost = append(lost, "the spans from "+s.during.Start.UTC().Format(time.RFC3339)+" to "+s.during.End.UTC().Format(time.RFC3339))
	}
	if s.innerSpans {
		lost = append(lost, "all but server and root spans")
	}
	if lost == nil {
		return ""
	}
	return "Tempo's metrics leave out " + strings.Join(lost, ", and ") + ", though a search finds them"
}

// err is nil if nothing is left out.
func (s shortfall) err() error {
	if s.String() == "" {
		return s.refusal
	}
	return fault.New(fault.Unsupported, "%s", s).WithHint(generatorHint)
}

// hides reports whether a step overlaps the time without counts, so that its value is unknown.
func (s shortfall) hides(point timeseries.Point, step time.Duration) bool {
	end := time.UnixMilli(point.UnixMilli)
	return step > 0 && end.After(s.during.Start) && end.Add(-step).Before(s.during.End)
}

// checks are the latest windows that were checked.
type checks struct {
	mu     sync.Mutex
	latest []*check
}

type check struct {
	// terms tell whose spans were counted.
	terms  string
	window timespec.Range
	found  *lazy[shortfall]
	// standsForParts is until when what was found holds for any part of the window too.
	standsForParts time.Time
}

func (c *checks) of(window timespec.Range, terms string) *check {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, one := range c.latest {
		isPart := !window.Start.Before(one.window.Start) && !window.End.After(one.window.End)
		if isPart && one.terms == terms && (window.Length() == one.window.Length() || time.Now().Before(one.standsForParts)) {
			return one
		}
	}
	added := &check{terms: terms, window: window, found: newLazy[shortfall]()}
	c.latest = append([]*check{added}, c.latest[:min(len(c.latest), keptChecks-1)]...)
	return added
}

// CountsAll fails as Metrics would if Tempo does not count every span of some windows. A caller that needs them all
// asks first, and so starts no query in vain.
func (c *Client) CountsAll(ctx context.Context, windows ...timespec.Range) error {
	for _, window := range windows {
		short, err := c.shortfallOf(ctx, window)
		if err := cmp.Or(err, short.err()); err != nil {
			return err
		}
	}
	return nil
}

// shortfallOf checks Tempo 2's metrics against a search. They come from its generator, which may be absent, or keep
// only some kinds of span or only recent ones, and the answer is HTTP 200 all the same.
func (c *Client) shortfallOf(ctx context.Context, window timespec.Range) (shortfall, error) {
	if c.release(ctx).from(3) {
		return shortfall{}, nil
	}
	one := c.checks.of(wholeSeconds(window), c.http.Terms().Key())
	return one.found.get(ctx, func() (shortfall, time.Duration, error) {
		found, err := c.findShortfall(ctx, one.window)
		if err == nil && found.during.IsZero() {
			c.checks.mu.Lock()
			defer c.checks.mu.Unlock()
			one.standsForParts = time.Now().Add(checkLife)
		}
		return found, checkLife, err
	})
}

func (c *Client) findShortfall(ctx context.Context, window timespec.Range) (found shortfall, err error) {
	step := (window.Length()/checkSteps + time.Second - 1).Truncate(time.Second)
	counted, err := c.stepsWithSpans(ctx, "{}", window, step)
	if fault.Is(err, fault.Unsupported) {
		return shortfall{refusal: err}, nil
	}
	if err != nil {
		return found, err
	}
	if len(counted) == 0 {
		found.everything, err = c.finds(ctx, "{}", window)
		return found, err
	}
	for _, silence := range silences(window, counted, step) {
		lost, err := c.finds(ctx, "{}", silence)
		if err != nil {
			return found, err
		}
		if lost {
			found.during = silence
			break
		}
	}
	inner, err := c.stepsWithSpans(ctx, innerSpans, window, step)
	if fault.Is(err, fault.InvalidArgument) { // 2.4 lacks nestedSetParent
		return found, nil
	}
	if err == nil && len(inner) == 0 {
		window.Start = slices.MaxFunc([]time.Time{window.Start, counted[0].Add(-step)}, time.Time.Compare)
		found.innerSpans, err = c.finds(ctx, innerSpans, window)
	}
	return found, err
}

// stepsWithSpans returns, in order, the ends of the steps in which Tempo counts some of a spanset.
func (c *Client) stepsWithSpans(ctx context.Context, spanset string, window timespec.Range, step time.Duration) ([]time.Time, error) {
	found, err := c.metricsOnce(ctx, traceql.NewQuery(spanset+" | count_over_time()"), window, step)
	var ends []time.Time
	for _, series := range found.Series {
		for _, sample := range series.Samples {
			if sample.Value > 0 {
				ends = append(ends, time.UnixMilli(int64(sample.UnixMilli)))
			}
		}
	}
	slices.SortFunc(ends, time.Time.Compare)
	return ends, err
}

// silences are the times without counts that are worth a search: the one at the window's start, where a generator's
// memory ends, and the longest other, as from a restart.
func silences(window timespec.Range, counted []time.Time, step time.Duration) []timespec.Range {
	var longest timespec.Range
	for i, end := range counted {
		silence := timespec.Range{Start: end, End: window.End.Add(-countingLag - step)}
		if i+1 < len(counted) {
			silence.End = counted[i+1].Add(-step)
		}
		if silence.Length() > longest.Length() {
			longest = silence
		}
	}
	first := timespec.Range{Start: window.Start, End: counted[0].Add(-step)}
	// One of a few steps holds too little to matter.
	return slices.DeleteFunc([]timespec.Range{first, longest}, func(silence timespec.Range) bool { return silence.Length() < 3*step })
}

// finds reports whether a search has a span that starts inside a window.
func (c *Client) finds(ctx context.Context, spanset string, window timespec.Range) (bool, error) {
	traces, err := c.searchSeconds(ctx, traceql.NewQuery(spanset), window, checkTraces, 0)
	for _, trace := range traces {
		for _, set := range trace.Sets {
			for _, span := range set.Spans {
				if span.Start > window.Start.UnixNano() && span.Start < window.End.UnixNano() {
					return true, nil
				}
			}
		}
	}
	return false, err
}
