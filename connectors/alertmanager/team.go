package alertmanager

import (
	"context"
	"slices"

	"example.com/spanglass/internal/restriction"
)

// Within returns a client that sees only the alerts for whose labels the terms hold, and the
// silences that can match no others.
func (c *Client) Within(terms restriction.Terms) *Client {
	return &Client{backend: c.backend.Shut(terms), api: c.api}
}

// getVisible is get for a list of which a team sees the items that belong to it.
func getVisible[Item any](
	ctx context.Context, c *Client, endpoint string, into *[]Item, belongs func(Item, restriction.Terms) bool,
) error {
	if err := c.getFrom(ctx, c.backend.Past().Do, endpoint, into); err != nil || !c.backend.IsShut() {
		return err
	}
	*into = slices.DeleteFunc(*into, func(item Item) bool { return !belongs(item, c.backend.Terms()) })
	return nil
}

func (a wireAlert) belongs(terms restriction.Terms) bool { return terms.Allow(a.Labels) }

// belongs needs an equality for each term: a regex that matches a team's value may match others too.
func (s wireSilence) belongs(terms restriction.Terms) bool {
	return !slices.ContainsFunc(terms, func(term restriction.Term) bool {
		return !slices.ContainsFunc(s.Matchers, func(m wireMatcher) bool {
			return m.Name == term.Label && !m.IsRegex && (m.IsEqual == nil || *m.IsEqual) && term.Allows(m.Value)
		})
	})
}
