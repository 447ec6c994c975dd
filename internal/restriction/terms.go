package restriction

import (
	"slices"
	"strconv"
	"strings"
)

// IsOpen reports whether the terms let anything be seen. Terms that break their own rules, as with
// an empty value, do not.
func (t Terms) IsOpen() bool {
	return len(t) > 0 && !slices.ContainsFunc(t, func(term Term) bool {
		return term.Label == "" || len(term.Values) == 0 || slices.Contains(term.Values, "")
	})
}

// Allows reports whether a value is one of the term's.
func (t Term) Allows(value string) bool { return value != "" && slices.Contains(t.Values, value) }

// Allow reports whether data with these labels may be seen. The labels must be those that were
// stored: a query can give its results any that it likes.
func (t Terms) Allow(labels map[string]string) bool {
	return len(t) > 0 && !slices.ContainsFunc(t, func(term Term) bool {
		return !term.Allows(labels[term.Label])
	})
}

// Prose writes the terms for a message, as in: namespace is "pay" or "pay-staging".
func (t Terms) Prose() string {
	clauses := make([]string, len(t))
	for i, term := range t {
		clauses[i] = term.Label + " is " + anyOf(term.Values)
	}
	return strings.Join(clauses, " and ")
}

func anyOf(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = strconv.Quote(value)
	}
	return strings.Join(quoted, " or ")
}

// Key is equal only for terms that are the same.
func (t Terms) Key() string { return string(t.appendKey(nil)) }

func (t Terms) appendKey(key []byte) []byte {
	for _, term := range t {
		key = appendTexts(appendTexts(key, term.Label), term.Values...)
	}
	return append(key, '|')
}

func appendTexts(key []byte, texts ...string) []byte {
	for _, text := range texts {
		key = append(append(strconv.AppendInt(key, int64(len(text)), 10), ':'), text...)
	}
	return append(key, ';')
}

// Key is equal only for restrictions that let the same be seen. It is empty only for nil, which
// is no restriction.
func (r *Restriction) Key() string {
	if r == nil {
		return ""
	}
	key := make([]byte, 0, 128)
	for _, terms := range [...]Terms{r.Metrics, r.Logs, r.Traces, r.Profiles} {
		key = terms.appendKey(key)
	}
	return string(appendTexts(key, r.Namespaces...))
}

// Cluster is Namespaces as terms.
func (r *Restriction) Cluster() Terms {
	if len(r.Namespaces) == 0 {
		return nil
	}
	return Terms{{Label: "namespace", Values: r.Namespaces}}
}
