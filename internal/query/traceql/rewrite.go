package traceql

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Lists reports whether a field is selected or grouped by.
func (q Query) Lists(field string) bool { return q.listed(field) >= 0 }

// listed is the index of a field in a list, or -1.
func (q Query) listed(field string) int {
	for i, t := range q.tokens {
		if t.text == field && slices.Contains([]string{",", "("}, q.at(i-1)) && slices.Contains([]string{",", ")"}, q.at(i+1)) {
			return i
		}
	}
	return -1
}

// Relist puts other fields in the place of one that is selected or grouped by.
func (q Query) Relist(field, others string) Query {
	at := q.listed(field)
	if at < 0 {
		return q
	}
	return read(q.text[:q.tokens[at].start] + others + q.text[q.tokens[at].end:])
}

// ReadByCondition has a field read by a condition that every span meets, for whatever type it has.
// A search then leaves it out of its select, unless it is the first there.
func (q Query) ReadByCondition(field string) Query {
	if at := q.listed(field); q.MetricsFunction() == "" && q.at(at-1) == "," {
		q = read(q.text[:q.tokens[at-1].start] + q.text[q.tokens[at].end:])
	}
	return q.Narrow(Filter{Env: field + ` != "" || ` + field + " >= 0 || true"})
}

// Aligned returns the text with spaces added, so that Tempo's lexer reads all of it. See lexerBlock.
func (q Query) Aligned() string {
	const shortNumber = 8
	if len(q.text) < lexerBlock-lexerLookAhead-shortNumber {
		return q.text
	}
	drift := 0
	if utf8.RuneCountInString(q.text) < len(q.text) {
		drift = lexerDrift
	}
	var text strings.Builder
	copied := 0
	for i, t := range q.tokens {
		// A space changes nothing after another, nor after a bracket or an operator.
		isApart := i > 0 && (q.tokens[i-1].end < t.start || strings.ContainsAny(q.at(i-1), "({,|&=~<>") && !q.tokens[i-1].isString())
		isWord := t.isAttribute() || strings.ContainsAny(t.text[:1], "0123456789abcdefghijklmnopqrstuvwxyz")
		length := shortNumber
		if '0' <= t.text[0] && t.text[0] <= '9' {
			rest := q.text[t.start:]
			length = max(length, len(rest)-len(strings.TrimLeft(rest, "0123456789.nuµmshdwy")))
		}
		padding := paddingAt(text.Len()+t.start-copied, length, drift)
		if isApart && isWord && padding != "" {
			text.WriteString(q.text[copied:t.start] + padding)
			copied = t.start
		}
	}
	return text.String() + q.text[copied:]
}
