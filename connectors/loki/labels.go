package loki

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"example.com/spanglass/connectors/gate"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/internal/timespec"
)

// Labels returns the sorted names of stream labels, and any warnings. The selector may be empty. Structured
// metadata is not among them, and Loki's index may add names from outside the window.
func (c *Client) Labels(ctx context.Context, selector string, window timespec.Range) (names, warnings []string, err error) {
	names, warnings, err = c.list(ctx, "/labels", selector, window, gate.NamesIn, (*mask.Pass).Names)
	names = slices.DeleteFunc(names, isInternal)
	if err == nil && selector != "" && len(names) > 0 && !c.backend.IsShut() && c.listsAllLabels(ctx, window) {
		names, err = c.labelsOfStreams(ctx, names, selector, window)
	}
	return names, warnings, err
}

// LabelValues returns the sorted values of one stream label, and any warnings. The selector may be empty.
func (c *Client) LabelValues(
	ctx context.Context, label, selector string, window timespec.Range,
) (values, warnings []string, err error) {
	// This also keeps the name from changing the route.
	if !logql.IsName(label) {
		return nil, nil, fault.Invalid("%.80q is not a label name, which has only letters, digits and underscores", label)
	}
	masked := func(pass *mask.Pass, values []string) []string { return pass.LabelValues(label, values) }
	among := func(streams []map[string]string) []string { return gate.ValuesIn(streams, label) }
	return c.list(ctx, "/label/"+label+"/values", selector, window, among, masked)
}

func (c *Client) list(
	ctx context.Context, path, selector string, window timespec.Range,
	among func([]map[string]string) []string, masked func(*mask.Pass, []string) []string,
) (items, warnings []string, err error) {
	params := bounds(window)
	if selector != "" {
		params.Set("query", selector)
	}
	if warnings, err = ask(ctx, c, path, params, &items); err != nil {
		return nil, nil, err
	}
	if items, err = c.verified(ctx, path, selector, window, items, among); err != nil {
		return nil, nil, err
	}
	pass := c.backend.Masker().Begin(ctx)
	return masked(pass, items), warnings, pass.Err()
}

// isInternal recognises the labels by which Loki splits a busy stream, such as __stream_shard__.
func isInternal(label string) bool {
	return strings.HasPrefix(label, "__") && strings.HasSuffix(label, "_shard__")
}

// ActiveValues returns the values of a label among the streams that have lines around a window. LabelValues adds
// those of every stream that Loki still holds in memory. complete is false if the list was cut.
func (c *Client) ActiveValues(
	ctx context.Context, label, selector string, window timespec.Range,
) (values []string, complete bool, err error) {
	const most = 1000 // Loki's default for volume_max_series
	params := bounds(window)
	params.Set("query", selector)
	params.Set("targetLabels", label)
	params.Set("limit", strconv.Itoa(most))
	var volumes seriesData
	warnings, err := ask(ctx, c, "/index/volume", params, &volumes)
	if errors.Is(err, errNoRoute) { // the route is off by default before Loki 3.1
		return c.valuesOfStreams(ctx, label, selector, window)
	}
	pass := c.backend.Masker().Begin(ctx)
	for _, volume := range volumes.Result {
		values = append(values, pass.Label(label, volume.Metric[label]).Value)
	}
	err = cmp.Or(err, pass.Err())
	return values, err == nil && len(warnings) == 0 && len(values) < most, err
}
