package loki

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
)

// Series returns the label sets of the streams that match any of the selectors, and any warnings.
func (c *Client) Series(ctx context.Context, selectors []string, window timespec.Range) ([]map[string]string, []string, error) {
	if window.Length() > maxScanLength {
		return nil, nil, tooLong(window.Length(), 0)
	}
	streams, warnings, err := c.streams(ctx, selectors, window)
	pass := c.backend.Masker().Begin(ctx)
	for _, labels := range streams {
		pass.Labels(labels)
	}
	return streams, warnings, cmp.Or(err, pass.Err())
}

// streams is Series before masking.
func (c *Client) streams(
	ctx context.Context, selectors []string, window timespec.Range,
) (streams []map[string]string, warnings []string, err error) {
	params := bounds(window)
	params["match[]"] = selectors
	warnings, err = ask(ctx, c, "/series", params, &streams)
	return c.backend.Visible(streams), warnings, err
}

// Stats are the index's totals for a selector. They count only chunks that have been flushed to storage.
type Stats struct {
	Streams uint64 `json:"streams"`
	Chunks  uint64 `json:"chunks"`
	Entries uint64 `json:"entries"`
	Bytes   uint64 `json:"bytes"`
}

// Stats asks the index, and reads no lines.
func (c *Client) Stats(ctx context.Context, selector string, window timespec.Range) (stats Stats, err error) {
	params := bounds(window)
	params.Set("query", selector)
	err = c.send(ctx, "/index/stats", params, func(reply egress.Reply) error {
		if !reply.OK() {
			return c.refusal(reply)
		}
		return c.backend.DecodeJSON(ctx, reply.Body, &stats)
	})
	return stats, err
}

// Volumes returns the index's estimate of the bytes under a selector, largest first, and any warnings. They are
// grouped by the given labels, or else by those of the selector.
func (c *Client) Volumes(ctx context.Context, selector, by string, window timespec.Range, limit int) ([]Total, []string, error) {
	params := bounds(window)
	params.Set("query", selector)
	params.Set("limit", strconv.Itoa(limit))
	if by == "" && c.backend.IsShut() {
		by = ownLabels(selector)
	}
	if by != "" {
		params.Set("targetLabels", by)
	}
	var volumes seriesData
	warnings, err := ask(ctx, c, "/index/volume", params, &volumes)
	totals, pass := make([]Total, len(volumes.Result)), c.backend.Masker().Begin(ctx)
	for i, volume := range volumes.Result {
		totals[i] = Total{Labels: pass.Labels(volume.Metric), Value: volume.Value.Value}
	}
	slices.SortStableFunc(totals, func(a, b Total) int { return cmp.Compare(b.Value, a.Value) })
	return totals, warnings, cmp.Or(err, pass.Err())
}

// Pattern is a template that Loki's pattern ingester has mined, with <_> where lines differ.
type Pattern struct {
	Pattern string `json:"pattern"`
	Level   string `json:"level"`
	// Samples are pairs of Unix seconds and a count of lines.
	Samples [][2]int64 `json:"samples"`
}

// Patterns returns those of a selector's streams, and any warnings.
func (c *Client) Patterns(ctx context.Context, selector string, window timespec.Range) ([]Pattern, []string, error) {
	if window.Length() > maxScanLength {
		return nil, nil, tooLong(window.Length(), 0)
	}
	params := bounds(window)
	params.Set("query", selector)
	var answer envelope[[]Pattern]
	err := c.send(ctx, "/patterns", params, func(reply egress.Reply) error {
		switch {
		case reply.Status == http.StatusNotFound:
			return fault.New(fault.Unsupported, "this Loki does not keep patterns: that needs version 3 and pattern_ingester.enabled").
				WithHint("get_log_patterns mines them from any Loki.")
		case !reply.OK():
			return c.refusal(reply)
		}
		return c.backend.DecodeJSON(ctx, reply.Body, &answer)
	})
	pass := c.backend.Masker().Begin(ctx)
	for i := range answer.Data {
		found := &answer.Data[i]
		found.Pattern, found.Level = pass.Text(found.Pattern), pass.Text(found.Level)
	}
	return answer.Data, c.backend.ScrubAll("Loki warns: ", answer.Warnings), cmp.Or(err, pass.Err())
}
