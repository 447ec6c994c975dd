package traceql

import (
	"slices"
	"strconv"
	"strings"

	"example.com/spanglass/internal/query/syntax"
	"example.com/spanglass/internal/restriction"
)

// Restrict returns a query that reads only the spans for whose resource the terms hold. Each {E}
// becomes {(G) && (E)}. The text is printed from the tokens, and has been parsed again and checked.
// It must reach Tempo byte for byte.
func Restrict(query string, terms restriction.Terms) (string, error) {
	if !terms.IsOpen() {
		return "", syntax.Closed()
	}
	parsed, err := parseStrictly(query)
	if err != nil {
		return "", err
	}
	guard := guardOf(terms)
	guarded, copied := make([]lexeme, 0, len(parsed.lexemes)+len(parsed.filters)*(len(guard)+3)), 0
	for _, braces := range parsed.filters {
		guarded = append(append(guarded, parsed.lexemes[copied:braces[0]+1]...), guard...)
		if own := parsed.lexemes[braces[0]+1 : braces[1]]; len(own) > 0 {
			// && and || have one precedence, so both pairs of brackets matter.
			guarded = append(guarded, lexeme{sign, "&&"}, lexeme{sign, "("})
			guarded = append(append(guarded, own...), lexeme{sign, ")"})
		}
		copied = braces[1]
	}
	guarded = append(guarded, parsed.lexemes[copied:]...)
	printed := padded(guarded)

	again, err := parseStrictly(printed)
	if err != nil || !slices.Equal(again.lexemes, guarded) || !again.keepsTo(guard) {
		return "", syntax.Unguarded("TraceQL")
	}
	return printed, nil
}

// guardOf names the resource, since a name without a scope would also match a span's attribute.
func guardOf(terms restriction.Terms) (guard []lexeme) {
	// For metrics over nothing but intrinsics and the service's name, Tempo only fetches spans, and
	// does not test them against the filter: {false} would match. It does if a name comes twice.
	if len(terms) == 1 && terms[0].Label == "service.name" {
		terms = slices.Repeat(terms, 2)
	}
	for i, term := range terms {
		if i > 0 {
			guard = append(guard, lexeme{sign, "&&"})
		}
		field, before := lexeme{attribute, Tag{Scope: "resource", Name: term.Label}.String()}, "("
		for _, value := range term.Values {
			guard = append(guard,
				lexeme{sign, before}, field, lexeme{sign, "="}, lexeme{literal, strconv.QuoteToASCII(value)})
			before = "||"
		}
		guard = append(guard, lexeme{sign, ")"})
	}
	return guard
}

// keepsTo reports whether each filter is the guard, alone or with && and one pair of brackets.
func (p *strictParser) keepsTo(guard []lexeme) bool {
	for _, braces := range p.filters {
		inside := p.lexemes[braces[0]+1 : braces[1]]
		if len(inside) < len(guard) || !slices.Equal(inside[:len(guard)], guard) {
			return false
		}
		own, depth := inside[len(guard):], 0
		for i, one := range own {
			switch one.text {
			case "(":
				depth++
			case ")":
				depth--
			}
			if (i == 0 && one.text != "&&") || (i > 0 && i < len(own)-1 && depth == 0) {
				return false
			}
		}
	}
	return len(p.filters) > 0
}

// Tempo's lexer takes a block of the query at a time. It looks ahead after the start of a number or
// an attribute, and if that takes it into the next block, it skips that block: it would go on in
// the middle of a string, or past a guard. A character that is cut in two moves each later block by
// up to three bytes.
const (
	lexerBlock, lexerDrift = 1024, 3
	// lexerLookAhead is how far it may read past a number.
	lexerLookAhead = 24
)

// paddingAt is the spaces that move a word at some offset out of reach of a block's end. If it
// is a number it has at most that length, and each block before has moved by at most that drift.
func paddingAt(offset, length, drift int) string {
	blocks, left := offset/lexerBlock, lexerBlock-offset%lexerBlock
	if left > length+lexerLookAhead+blocks*drift {
		return ""
	}
	return strings.Repeat(" ", left)
}

// padded writes lexemes with spaces between, and more where Tempo would look past a block's end.
func padded(lexemes []lexeme) string {
	var text strings.Builder
	for i, one := range lexemes[:len(lexemes)-1] {
		if i > 0 && !joins(lexemes[i-1], one) {
			text.WriteByte(' ')
		}
		if one.kind == number || one.kind == attribute {
			text.WriteString(paddingAt(text.Len(), longestNumber, lexerDrift))
		}
		text.WriteString(one.text)
	}
	return text.String()
}

// joins reports whether two lexemes need no space. It keeps long lists within a request line.
func joins(before, after lexeme) bool {
	isBracket := func(one lexeme) bool { return one.kind == sign && strings.ContainsAny(one.text, "{}(),") }
	return isBracket(before) || isBracket(after) || (before.kind == sign) != (after.kind == sign) &&
		(isSafeBetween(before.text) || isSafeBetween(after.text))
}

// isSafeBetween is true of the common signs, which end a name and start no comment.
func isSafeBetween(text string) bool { return text == "=" || text == "||" || text == "&&" }

// Names reports whether a query uses a resource attribute, or one of that name in any scope.
func (q Query) Names(name string) bool {
	return slices.ContainsFunc(q.tokens, func(t token) bool {
		return strings.Contains(t.text, ".") && !t.isString() && SearchKey(t.text) == name
	})
}
