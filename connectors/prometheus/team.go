package prometheus

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"example.com/spanglass/connectors/gate"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/restriction"
	"example.com/spanglass/internal/timespec"
)

// Within returns a client that sees only the series for which the terms hold. rewrites may be nil.
func (c *Client) Within(terms restriction.Terms, rewrites *promql.Rewrites) *Client {
	return &Client{backend: c.backend.Shut(terms), rewrites: rewrites, learned: c.learned}
}

// restricted returns the form to send for the caller. It lists the endpoints that a team may use.
func (c *Client) restricted(endpoint string, form url.Values) (url.Values, error) {
	if !c.backend.IsShut() {
		return form, nil
	}
	form = maps.Clone(form)
	switch {
	case endpoint == "query", endpoint == "query_range":
		query, err := c.rewrites.Restrict(form.Get("query"), c.backend.Terms())
		form.Set("query", query)
		return form, err
	case endpoint == "series", endpoint == "labels", strings.HasPrefix(endpoint, "label/"):
		// Any of the selectors may match, so each needs the guard.
		selectors := slices.Clone(form["match[]"])
		if len(selectors) == 0 {
			selectors = []string{""}
		}
		for i := range selectors {
			var err error
			if selectors[i], err = promql.RestrictSelector(selectors[i], c.backend.Terms()); err != nil {
				return nil, err
			}
		}
		form["match[]"] = selectors
		return form, nil
	case endpoint == "metadata": // It takes no selector: see keepVisible.
		return form, nil
	}
	return nil, c.backend.Refusal()
}

// noSeries is a selector that matches nothing.
const noSeries = `{spanglass_check="none"}`

// index asks for the names of labels, or the values of one. If a team asks a backend that ignores
// the selectors there, they are taken from the series.
func (c *Client) index(
	ctx context.Context, send sender, endpoint string, selection Selection,
	among func(series []map[string]string) []string,
) (answer envelope[[]string], err error) {
	err = send(ctx, endpoint, selection.form(), decodeInto(ctx, c, &answer))
	if err != nil || !c.backend.IsShut() || len(answer.Data) == 0 {
		return answer, err
	}
	obeys, err := c.proofs.Obeys(endpoint, func() (int, error) {
		var none envelope[[]string]
		form := Selection{Match: []string{noSeries}, Window: selection.Window}.form()
		err := send(ctx, endpoint, form, decodeInto(ctx, c, &none))
		return len(none.Data), err
	})
	if err != nil || obeys {
		return answer, err
	}
	selection.Limit = 0
	series, err := c.series(ctx, selection)
	return envelope[[]string]{Data: among(series.Data), Warnings: series.Warnings, IsPartial: series.IsPartial}, err
}

func valuesOf(label string) func([]map[string]string) []string {
	return func(series []map[string]string) []string { return gate.ValuesIn(series, label) }
}

// familySuffixes are what the name of a series may have after that of its family.
var familySuffixes = []string{"", "_total", "_bucket", "_sum", "_count", "_created", "_info"}

// keepVisible drops the families of which a team has no series in the window.
func (c *Client) keepVisible(ctx context.Context, families map[string]Metadata, window timespec.Range) error {
	if !c.backend.IsShut() {
		return nil
	}
	names, err := c.LabelValues(ctx, promql.NameLabel, Selection{Window: window})
	visible := make(map[string]bool, len(names.Items))
	for _, name := range names.Items {
		visible[name] = true
	}
	maps.DeleteFunc(families, func(family string, _ Metadata) bool {
		return !slices.ContainsFunc(familySuffixes, func(suffix string) bool { return visible[family+suffix] })
	})
	return err
}
