package loki

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/internal/timespec"
)

const (
	maxScanLength = 7 * 24 * time.Hour
	maxScanBytes  = 50 << 30
	// A scan whose window and range are both this short runs without an estimate.
	shortScan = time.Hour
	// maxEstimates bounds the requests that the guard itself makes for one query.
	maxEstimates    = 20
	estimatesAtOnce = 4

	limitIsNoBound = "A limit or a filter does not bound the scan: only the selector and the window do."
)

// extent is a selector over a time.
type extent struct {
	selector string
	window   timespec.Range
}

// admit stands before every query. It returns what the caller should be warned of. Step is zero for a log query.
func (c *Client) admit(ctx context.Context, query string, window timespec.Range, step time.Duration) ([]string, error) {
	outline, err := logql.Inspect(query)
	if err != nil {
		return nil, err
	}
	warnings, err := c.guard(ctx, outline.Scans, window, step)
	return append(warnings, logql.RegexWarnings(outline.Scans)...), err
}

// guard refuses scans that would read too much. An offset moves a scan without lengthening it, so comparing
// today with last week is allowed.
func (c *Client) guard(ctx context.Context, scans []logql.Scan, window timespec.Range, step time.Duration) ([]string, error) {
	// Loki widens the window to whole steps, so a long step reads as much as a long window.
	length := max(window.Length(), step)
	repeats := map[extent]int{}
	for _, scan := range scans {
		if scan.Range > maxScanLength-length {
			return nil, tooLong(length, scan.Range)
		}
		if length > shortScan || scan.Range > shortScan {
			repeats[extent{scan.Selector, scan.Window(widen(window, step))}]++
		}
	}
	if len(repeats) == 0 {
		return nil, nil
	}
	if len(repeats) > maxEstimates {
		return nil, fault.New(fault.TooExpensive, "the query has %d selectors that read more than %s; the most is %d",
			len(repeats), timespec.FormatDuration(shortScan), maxEstimates).
			WithHint("Join them with a regex, or split the query.")
	}
	total, complete, err := c.estimateAll(ctx, repeats)
	switch {
	case err != nil:
		return nil, err
	case total > maxScanBytes:
		return nil, fault.New(fault.TooExpensive, "the query would scan about %.1f GiB of logs; the most is %d GiB",
			float64(total)/(1<<30), maxScanBytes>>30).
			WithHint("Add labels to the selector, or cut the time read to about %d%%. %s", maxScanBytes*100/total, limitIsNoBound).
			WithCause(timespec.TooLong{Longest: shareThatFits(scans, length, total), BySize: true})
	case !complete:
		return []string{"Loki gave no estimate of the scan's size, so only its length was checked."}, nil
	}
	return nil, nil
}

func tooLong(window, lookBack time.Duration) error {
	asked := timespec.FormatDuration(window.Round(time.Millisecond))
	if lookBack > 0 {
		asked += " plus a range of " + timespec.FormatDuration(lookBack)
	}
	return fault.New(fault.TooExpensive, "the query would scan logs over %s; the most is %s in all",
		asked, timespec.FormatDuration(maxScanLength)).
		WithHint("Shorten the window or the [range], and ask for older days in another call. %s", limitIsNoBound).
		WithCause(timespec.TooLong{Longest: longestWith(window, lookBack)})
}

// longestWith takes a range that is no shorter than the window for one that follows the window.
func longestWith(window, lookBack time.Duration) time.Duration {
	switch {
	case window == 0:
		return maxScanLength
	case lookBack >= window:
		return maxScanLength / 2
	}
	return max(maxScanLength-lookBack, 0)
}

// shareThatFits is the part of the time read that would be admitted, with room for uneven traffic.
func shareThatFits(scans []logql.Scan, length time.Duration, total int64) time.Duration {
	for _, scan := range scans {
		length = max(length, scan.Range)
	}
	return time.Duration(0.8 * float64(length) * maxScanBytes / float64(total))
}

// widen moves a window's bounds outward to multiples of step, as Loki does.
func widen(window timespec.Range, step time.Duration) timespec.Range {
	if step <= 0 {
		return window
	}
	past := func(at time.Time) time.Duration { return time.Duration(at.UnixNano()) % step }
	return timespec.Range{Start: window.Start.Add(-past(window.Start)), End: window.End.Add((step - past(window.End)) % step)}
}

// estimateAll adds up the bytes of all scans. Loki reads a selector once for each time that it is written.
func (c *Client) estimateAll(ctx context.Context, repeats map[extent]int) (total int64, complete bool, err error) {
	var sum, unknown atomic.Int64
	scans := slices.Collect(maps.Keys(repeats))
	err = fanout.Each(ctx, estimatesAtOnce, scans, func(ctx context.Context, scan extent) error {
		size, err := c.estimate(ctx, scan)
		// A Loki that is too busy to estimate must not be sent the query. One that cannot estimate may be.
		if fault.Is(err, fault.Timeout) || fault.Is(err, fault.RateLimited) {
			return err
		}
		if err != nil {
			unknown.Add(1)
		}
		const noOverflow = 1 << 48
		sum.Add(int64(min(size, noOverflow)) * int64(repeats[scan]))
		return nil
	})
	return sum.Load(), unknown.Load() == 0, err
}

// estimate asks index/volume, which also sees logs that are not flushed yet, and else index/stats.
func (c *Client) estimate(ctx context.Context, scan extent) (float64, error) {
	params := bounds(scan.window)
	params.Set("query", scan.selector)
	// By series, Loki gives only the largest hundred. By label name, the largest is the total: a selector must
	// require some label, so every stream that it matches counts towards that one.
	params.Set("aggregateBy", "labels")
	var volumes seriesData
	_, err := ask(ctx, c, "/index/volume", params, &volumes)
	if err == nil {
		largest := 0.0
		for _, label := range volumes.Result {
			if label.Value.Value > largest {
				largest = label.Value.Value
			}
		}
		return largest, nil
	}
	if !fault.Is(err, fault.Upstream) {
		return 0, err
	}
	stats, err := c.Stats(ctx, scan.selector, scan.window)
	return float64(stats.Bytes), err
}
