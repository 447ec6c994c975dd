package prometheus

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/connectors/gate"
	"example.com/spanglass/internal/timespec"
)

// Selection picks series from the index. The index knows time only by storage block, so it may also give series
// that lie up to some hours outside the window.
type Selection struct {
	// Match holds series selectors, any of which may match. None means every series.
	Match  []string
	Window timespec.Range
	// Limit is the most items to return, or 0 for all. Which items survive it is the backend's choice.
	Limit int
}

// List is an answer from the index.
type List[Item any] struct {
	Items []Item
	// Truncated says that there are more items than the limit.
	Truncated bool
	Warnings  []string
}

// Labels returns label names, sorted.
func (c *Client) Labels(ctx context.Context, selection Selection) (List[string], error) {
	answer, err := c.index(ctx, c.post, "labels", selection, gate.NamesIn)
	if err != nil {
		return List[string]{}, err
	}
	list, pass := listOf(c, answer, selection.Limit), c.backend.Masker().Begin(ctx)
	list.Items = pass.Names(list.Items)
	return list, pass.Err()
}

// LabelValues returns the values of one label, sorted. Those of NameLabel are the metric names.
func (c *Client) LabelValues(ctx context.Context, label string, selection Selection) (List[string], error) {
	inPath := label
	if strings.ContainsAny(label, `/\`) {
		// The router decodes %2F before it matches, so the API has an escape of its own.
		inPath = model.EscapeName(label, model.ValueEncodingEscaping)
	}
	segment, err := egress.Segment(inPath)
	if err != nil {
		return List[string]{}, err
	}
	answer, err := c.index(ctx, c.get, "label/"+segment+"/values", selection, valuesOf(label))
	if err != nil {
		return List[string]{}, err
	}
	list, pass := listOf(c, answer, selection.Limit), c.backend.Masker().Begin(ctx)
	list.Items = pass.LabelValues(label, list.Items)
	return list, pass.Err()
}

// Series returns the label sets of the series, in the backend's order. It needs at least one selector.
func (c *Client) Series(ctx context.Context, selection Selection) (List[map[string]string], error) {
	answer, err := c.series(ctx, selection)
	if err != nil {
		return List[map[string]string]{}, err
	}
	list, pass := listOf(c, answer, selection.Limit), c.backend.Masker().Begin(ctx)
	for _, labels := range list.Items {
		pass.Labels(labels)
	}
	return list, pass.Err()
}

func (c *Client) series(ctx context.Context, selection Selection) (answer envelope[[]map[string]string], err error) {
	err = c.post(ctx, "series", selection.form(), decodeInto(ctx, c, &answer))
	answer.Data = c.backend.Visible(answer.Data)
	return answer, err
}

// Metadata is what an exporter says about a metric family.
type Metadata struct {
	// Type is counter, gauge, histogram, summary and so on.
	Type, Unit, Help string
}

// Metadata returns what the backend knows, by family name: a histogram is listed without _bucket, and a counter
// with or without _total. Series that arrived by remote write often have none. A team gets
// the families of which it has series around the window.
func (c *Client) Metadata(ctx context.Context, window timespec.Range) (map[string]Metadata, error) {
	var answer envelope[map[string][]struct {
		Type string `json:"type"`
		Unit string `json:"unit"`
		Help string `json:"help"`
	}]
	if err := c.get(ctx, "metadata", nil, decodeInto(ctx, c, &answer)); err != nil {
		return nil, err
	}
	pass := c.backend.Masker().Begin(ctx)
	families := make(map[string]Metadata, len(answer.Data))
	for _, name := range slices.Sorted(maps.Keys(answer.Data)) {
		// Targets may disagree, and come in no fixed order. Taking the greatest keeps answers steady.
		var family Metadata
		for _, entry := range answer.Data[name] {
			if entry.Help+entry.Type > family.Help+family.Type {
				family = Metadata(entry)
			}
		}
		families[pass.Name(name)] = Metadata{
			Type: pass.Text(family.Type), Unit: pass.Text(family.Unit), Help: pass.Text(family.Help),
		}
	}
	if err := c.keepVisible(ctx, families, window); err != nil {
		return nil, err
	}
	return families, pass.Err()
}

func (s Selection) form() url.Values {
	form := url.Values{"match[]": s.Match, "start": {seconds(s.Window.Start)}, "end": {seconds(s.Window.End)}}
	if s.Limit > 0 {
		// One more shows whether there are more, also on backends that cut without saying so.
		form.Set("limit", strconv.Itoa(s.Limit+1))
	}
	return form
}

// listOf applies the limit again, since Prometheus before 2.51 ignores it.
func listOf[Item any](c *Client, answer envelope[[]Item], limit int) List[Item] {
	list := List[Item]{Items: answer.Data}
	if limit > 0 && len(list.Items) > limit {
		list.Items, list.Truncated = list.Items[:limit], true
		answer.Warnings = slices.DeleteFunc(answer.Warnings, func(warning string) bool {
			return warning == "results truncated due to limit"
		})
	}
	list.Warnings = answer.warnings(c)
	return list
}
