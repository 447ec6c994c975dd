package board

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/suggest"
)

const (
	maxValueBytes = 500
	// maxChosen keeps a query, and the address of a page, within what proxies take.
	maxChosen = 50
)

// Choice is the values that a variable has. In JSON it is text, or a list if there are several.
type Choice []string

// MarshalJSONTo writes a lone value as text.
func (c Choice) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if len(c) == 1 {
		return json.MarshalEncode(encoder, c[0])
	}
	return json.MarshalEncode(encoder, []string(c))
}

// UnmarshalJSONFrom reads one value or a list. A number counts as its text, and "" as none.
func (c *Choice) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	var values []string
	err := json.UnmarshalDecode(decoder, &values, json.WithUnmarshalers(json.JoinUnmarshalers(
		json.UnmarshalFromFunc(numberAsText), json.UnmarshalFromFunc(oneAsList[string]),
	)))
	*c = slices.DeleteFunc(values, func(value string) bool { return value == "" })
	return err
}

// IsAll reports whether the choice matches anything.
func (c Choice) IsAll() bool { return slices.Contains(c, All) }

// String is the choice as a person reads it.
func (c Choice) String() string {
	if c.IsAll() {
		return "All"
	}
	return strings.Join(c, ", ")
}

// tidy has each value once and none empty, or only All if that is among them.
func (c Choice) tidy() (kept Choice) {
	if c.IsAll() {
		return Choice{All}
	}
	seen := map[string]bool{"": true}
	for _, value := range c {
		if !seen[value] {
			kept, seen[value] = append(kept, value), true
		}
	}
	return kept
}

func (c Choice) filling() Filling {
	quoted := make([]string, len(c))
	for i, value := range c {
		quoted[i] = regexp.QuoteMeta(value)
	}
	switch {
	case c.IsAll():
		return Filling{Pattern: ".*"}
	case len(c) == 1:
		return Filling{Text: c[0], Pattern: quoted[0]}
	}
	return Filling{Pattern: "(?:" + strings.Join(quoted, "|") + ")"}
}

// Values hold a choice for each variable, by its name.
type Values map[string]Choice

// Choose returns the values of all the variables: those given, and else the initial ones.
func (d Definition) Choose(given Values) (Values, error) {
	values, names := Values{}, []string{}
	for _, variable := range d.Variables {
		chosen := given[variable.Name].tidy()
		if err := variable.admit(chosen); err != nil {
			return nil, err
		}
		if len(chosen) == 0 {
			chosen = variable.Initial()
		}
		values[variable.Name], names = chosen, append(names, variable.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, known := values[name]; !known {
			return nil, fault.Invalid("the dashboard has no variable %.50q", name).
				WithHint("It has %s.", cmp.Or(suggest.Quote(names, ", "), "none"))
		}
	}
	return values, nil
}

func (v Variable) admit(chosen Choice) error {
	if len(chosen) > 1 && !v.IsMulti() {
		return fault.Invalid("$%s takes one value, and was given %d", v.Name, len(chosen)).
			WithHint(`A variable with "multi": true takes several.`)
	}
	if len(chosen) > maxChosen {
		return fault.Invalid("$%s was given %d values; the most is %d", v.Name, len(chosen), maxChosen)
	}
	for _, value := range chosen {
		if len(value) > maxValueBytes {
			return tooLarge("the value of "+v.Name, len(value), maxValueBytes)
		}
	}
	return nil
}
