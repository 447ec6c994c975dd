package alertmanager

import (
	"cmp"
	"context"
	"iter"
	"regexp"
	"slices"
	"time"
)

// Silence keeps the alerts that it matches from being sent, between two times.
type Silence struct {
	ID string
	// EndsAt is moved to the moment of expiry when somebody ends a silence early.
	StartsAt, EndsAt   time.Time
	CreatedBy, Comment string

	matchers []matcher
}

type matcher struct {
	label string
	// start begins every value that it accepts.
	start   string
	accepts func(value string) bool
}

// Matches reports whether the silence applies to an alert with these labels. A missing label counts as empty.
// The labels are those of Hidden.AddTo.
func (s Silence) Matches(labels map[string]string) bool {
	fails := func(m matcher) bool { return !m.accepts(labels[m.label]) }
	return len(s.matchers) > 0 && !slices.ContainsFunc(s.matchers, fails)
}

// Demands yields labels that an alert must have to be matched, each with how its value must start.
func (s Silence) Demands() iter.Seq2[string, string] {
	return func(yield func(label, start string) bool) {
		for _, m := range s.matchers {
			if m.start != "" && !yield(m.label, m.start) {
				return
			}
		}
	}
}

type wireMatcher struct {
	Name    string `json:"name"`
	Value   string `json:"value"`
	IsRegex bool   `json:"isRegex"`
	// IsEqual is absent before version 0.22, which had no negation.
	IsEqual *bool `json:"isEqual"`
}

type wireSilence struct {
	ID        string        `json:"id"`
	StartsAt  time.Time     `json:"startsAt"`
	EndsAt    time.Time     `json:"endsAt"`
	CreatedBy string        `json:"createdBy"`
	Comment   string        `json:"comment"`
	Matchers  []wireMatcher `json:"matchers"`
}

// Silences returns the active and future silences, and the expired ones that are still kept: five days' by default.
func (c *Client) Silences(ctx context.Context) ([]Silence, error) {
	var sent []wireSilence
	if err := getVisible(ctx, c, "/silences", &sent, wireSilence.belongs); err != nil {
		return nil, err
	}
	pass := c.backend.Masker().Begin(ctx)
	silences := make([]Silence, len(sent))
	for i, one := range sent {
		silences[i] = Silence{
			ID: one.ID, StartsAt: one.StartsAt.UTC(), EndsAt: one.EndsAt.UTC(),
			CreatedBy: pass.Text(one.CreatedBy), Comment: pass.Text(one.Comment),
		}
		for _, wire := range one.Matchers {
			// The labels that it will be held against are masked, so an exact value must be too.
			label := pass.Label(wire.Name, wire.Value)
			name, exact := label.Exact()
			if wire.IsRegex {
				name = label.Name
				if err := cmp.Or(ctx.Err(), chargeForRegex(ctx, wire.Value)); err != nil {
					return nil, err
				}
			}
			read, err := wire.matcher(name, exact)
			if err != nil {
				return nil, c.backend.Unexpected(err)
			}
			silences[i].matchers = append(silences[i].matchers, read)
		}
	}
	return silences, pass.Err()
}

func (w wireMatcher) matcher(name, exact string) (matcher, error) {
	start, found := exact, func(text string) bool { return text == exact }
	if w.IsRegex {
		pattern, err := regexp.Compile("^(?:" + w.Value + ")$")
		if err != nil {
			return matcher{}, err
		}
		start, found = "", pattern.MatchString
		// Anchors hide the prefix of all but the simplest patterns.
		if bare, err := regexp.Compile(w.Value); err == nil {
			start, _ = bare.LiteralPrefix()
		}
	}
	if w.IsEqual != nil && !*w.IsEqual {
		return matcher{label: name, accepts: func(text string) bool { return !found(text) }}, nil
	}
	return matcher{label: name, start: start, accepts: found}, nil
}
