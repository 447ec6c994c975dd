package logql

import (
	"slices"
	"strings"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/query/syntax"
	"example.com/spanglass/internal/restriction"
)

// Restrict returns a query that reads only the streams for which the terms hold. It is printed from
// the tokens, without comments, and has been read again and checked.
//
// Outside strings, comments and ranges every brace belongs to a stream selector, and nothing else
// reads logs. So the rest of the syntax is left for Loki to judge.
func Restrict(query string, terms restriction.Terms) (string, error) {
	printed, _, err := restrict(query, terms)
	return printed, err
}

// RestrictSelector is Restrict for the index, which takes text without a selector for all streams.
// Empty text stands for all of those for which the terms hold.
func RestrictSelector(query string, terms restriction.Terms) (string, error) {
	if strings.TrimSpace(query) == "" {
		query = "{}"
	}
	printed, selectors, err := restrict(query, terms)
	if err == nil && selectors != 1 {
		return "", unreadable("it must have one stream selector").WithHint(`Write one such as {app="cart"}.`)
	}
	return printed, err
}

func restrict(query string, terms restriction.Terms) (printed string, selectors int, err error) {
	isUnnamed := func(term restriction.Term) bool { return !IsName(term.Label) }
	if !terms.IsOpen() || slices.ContainsFunc(terms, isUnnamed) {
		return "", 0, syntax.Closed()
	}
	printed, err = reprint(query, func(own []Matcher) []Matcher {
		selectors++
		return append(missingGuards(own, terms), own...)
	})
	if err != nil {
		return "", 0, err
	}
	guarded := 0
	again, err := reprint(printed, func(all []Matcher) []Matcher {
		if len(missingGuards(all, terms)) == 0 {
			guarded++
		}
		return all
	})
	if err != nil || again != printed || guarded != selectors {
		return "", 0, syntax.Unguarded("LogQL")
	}
	return printed, selectors, nil
}

// missingGuards returns the matchers that a selector lacks to keep to the terms. They are regexes
// even for one value, and none is added beside a lone equality that is as strict: otherwise
// absent_over_time would give other labels than the query asks for.
func missingGuards(matchers []Matcher, terms restriction.Terms) (guards []Matcher) {
	for _, term := range terms {
		guard := Matcher{Name: term.Label, Operator: "=~", Value: promql.AnyOf(term.Values)}
		onLabel := slices.DeleteFunc(slices.Clone(matchers), func(m Matcher) bool { return m.Name != term.Label })
		isAsStrict := len(onLabel) == 1 && onLabel[0].Operator == "=" && term.Allows(onLabel[0].Value)
		if !isAsStrict && !slices.Contains(onLabel, guard) {
			guards = append(guards, guard)
		}
	}
	return guards
}

// reprint writes a query anew, with what change makes of the matchers of each selector.
func reprint(query string, change func([]Matcher) []Matcher) (string, error) {
	tokens, err := lexStrictly(query)
	if err != nil {
		return "", err
	}
	var printed strings.Builder
	for at := 0; at < len(tokens); at++ {
		t := tokens[at]
		if at > 0 && tokens[at-1].to < t.from {
			printed.WriteByte(' ')
		}
		switch {
		case t.text == "{":
			matchers, length, err := readSelector(tokens[at:])
			if err != nil {
				return "", err
			}
			printed.WriteString(Selector(change(matchers)...))
			at += length - 1
		case t.text == "}":
			return "", unreadable("a } closes nothing").WithHint(selectorHint)
		case t.kind == word && strings.HasSuffix(strings.ToLower(t.text), "variants") &&
			at+1 < len(tokens) && tokens[at+1].text == "(":
			return "", fault.BadQuery("a team's queries cannot use variants(...) of (...)").
				WithHint("Ask for each variant in a query of its own.")
		case t.kind == quoted && strings.Contains(t.text, "`") && at > 1 && tokens[at-2].kind == word &&
			(tokens[at-1].text == "=~" || tokens[at-1].text == "!~"):
			// Loki prints such a regex between backticks for its own parts. Whether each release
			// first looks for one inside is not to be relied on.
			return "", fault.BadQuery("a team's queries cannot have a backtick in the regex of a label filter").
				WithHint(`Write it as \x60.`)
		default:
			printed.WriteString(t.text)
		}
	}
	return printed.String(), nil
}

const selectorHint = `A selector looks like {app="cart", env=~"prod|staging"}.`

var (
	selectorOperators = []string{"=", "!=", "=~", "!~"}
	// These streams keep the labels of others inside their lines.
	derivedStreams = []string{"__aggregated_metric__", "__pattern__"}
)

// readSelector reads from an opening brace, and returns how many tokens that took.
func readSelector(tokens []token) (matchers []Matcher, length int, err error) {
	if len(tokens) > 1 && tokens[1].text == "}" {
		return nil, 2, nil
	}
	for at := 1; at+3 < len(tokens); at += 4 {
		name, operator, value, next := tokens[at].text, tokens[at+1].text, tokens[at+2], tokens[at+3].text
		if !IsName(name) || !slices.Contains(selectorOperators, operator) || value.kind != quoted {
			break
		}
		if slices.Contains(derivedStreams, name) {
			return nil, 0, fault.BadQuery("a team's queries cannot read the %s streams", name).
				WithHint("Count the lines themselves with count_over_time, or use get_log_patterns.")
		}
		matchers = append(matchers, Matcher{Name: name, Operator: operator, Value: value.value()})
		if next == "}" {
			return matchers, at + 4, nil
		}
		if next != "," {
			break
		}
	}
	return nil, 0, unreadable("a stream selector is not a list of name, operator and string").
		WithHint(selectorHint)
}
