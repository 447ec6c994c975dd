package pyroscope

import (
	"context"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/restriction"
	"example.com/spanglass/internal/timespec"
)

// Within returns a client that sees only the profiles for whose labels the terms hold.
func (c *Client) Within(terms restriction.Terms) *Client {
	return &Client{backend: c.backend.Shut(terms), proofs: c.proofs}
}

// restrictedMethods are those whose selector goes through selecting. A team may call no others.
var restrictedMethods = []string{"LabelValues", "SelectMergeStacktraces"}

// selecting restricts a selector as one of PromQL, whose parser Pyroscope uses.
func (c *Client) selecting(matchers []Matcher) (string, error) {
	if !c.backend.IsShut() {
		return Selector(matchers...), nil
	}
	own := ""
	if len(matchers) > 0 {
		own = Selector(matchers...)
	}
	return promql.RestrictSelector(own, c.backend.Terms())
}

// verify refuses a team the values of a label, if Pyroscope ignores the selector there.
func (c *Client) verify(ctx context.Context, label string, window timespec.Range) error {
	obeys, err := c.proofs.Obeys(label, func() (int, error) {
		values, err := c.labelValues(ctx, label, window, []Matcher{{"spanglass_check", "=", "none"}})
		return len(values), err
	})
	if err == nil && !obeys {
		return fault.New(fault.Unsupported, "this Pyroscope cannot list only a team's values of %.80q", label).
			WithHint("It ignores the selector there. An admin can upgrade it.")
	}
	return err
}
