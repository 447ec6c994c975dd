package loki

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/internal/restriction"
	"example.com/spanglass/internal/timespec"
)

// Within returns a client that sees only the streams for whose labels the terms hold.
func (c *Client) Within(terms restriction.Terms) *Client {
	return &Client{backend: c.backend.Shut(terms), learned: c.learned}
}

// restricted returns the parameters to send for the caller. It lists the routes that a team may use.
func (c *Client) restricted(ctx context.Context, path string, params url.Values) (url.Values, error) {
	if !c.backend.IsShut() {
		return params, nil
	}
	name, restrict := "query", logql.RestrictSelector
	switch {
	case path == "/query", path == "/query_range":
		restrict = logql.Restrict
	case path == "/series":
		name = "match[]" // Any of them may match, so each needs the guard.
	case path == "/labels", strings.HasPrefix(path, "/label/"):
	case path == "/index/stats":
	case path == "/index/volume":
		by := params.Get("targetLabels")
		if by != "" && slices.ContainsFunc(strings.Split(by, ","), func(label string) bool { return !logql.IsName(label) }) {
			return nil, fault.Invalid("%.80q is not a list of label names", by)
		}
	case path == "/patterns":
		// To read stored patterns, Loki builds a query of its own, into which it pastes the value of
		// service_name without escaping it. That query could read any stream.
		return nil, c.backend.Refusal().WithHint("get_log_patterns mines patterns from the team's lines.")
	default:
		return nil, c.backend.Refusal()
	}
	queries := slices.Clone(params[name])
	if len(queries) == 0 {
		queries = []string{""}
	}
	for i := range queries {
		var err error
		if queries[i], err = restrict(queries[i], c.backend.Terms()); err != nil {
			return nil, err
		}
		if len(queries[i]) >= oldLexerBlock && before30.MatchString(c.release(ctx)) {
			return nil, fault.New(fault.Unsupported, "a team's queries must be shorter on a Loki before 3.0").
				WithHint("Keep it under %d bytes, or upgrade Loki.", oldLexerBlock)
		}
	}
	sent := url.Values{}
	maps.Copy(sent, params)
	sent[name] = queries
	return sent, nil
}

// oldLexerBlock is how much of a query Loki 2 reads at a time. It can skip a block, and so a guard.
const oldLexerBlock = 1024

// verified returns a list of labels or values that Loki gave, unless a team asked and Loki ignores
// the selector there. Then they are taken from the streams.
func (c *Client) verified(
	ctx context.Context, path, selector string, window timespec.Range, items []string,
	among func(streams []map[string]string) []string,
) ([]string, error) {
	if !c.backend.IsShut() || len(items) == 0 {
		return items, nil
	}
	obeys, err := c.proofs.Obeys(path, func() (int, error) {
		var none []string
		params := bounds(window)
		params.Set("query", noStreams)
		_, err := ask(ctx, c, path, params, &none)
		return len(none), err
	})
	if err != nil || obeys {
		return items, err
	}
	streams, _, err := c.streams(ctx, []string{selector}, window)
	return among(streams), err
}

// ownLabels are those that a selector names. Loki groups volumes by them, and would add the guard's.
func ownLabels(selector string) string {
	var names []string
	outline, _ := logql.Inspect(selector)
	for _, scan := range outline.Scans {
		for _, matcher := range scan.Matchers {
			names = append(names, matcher.Name)
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ",")
}
