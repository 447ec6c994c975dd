package mask

import (
	"strings"

	"example.com/spanglass/internal/regexset"
)

// longestPair is more than a value takes, unless it is a whole message with pairs of its own.
const longestPair = 4 << 10

// findOwn marks the matches of an organisation's patterns.
func (v *view) findOwn(set *regexset.Set) {
	namesRead := 0
	// The names come last, so what is hidden by then needs no second look.
	isWanted := func(pattern, from int) bool {
		return pattern < v.own.count || (from >= namesRead && !v.hidden.has(from))
	}
	v.finder.FindSome(&v.meter, set, v.text, isWanted, func(match regexset.Match) {
		if match.Pattern < v.own.count {
			if !v.isInID(match.From, match.To) {
				v.hide(match.From, match.To)
			}
			return
		}
		from, to := nameAround(v.text, match.From)
		namesRead = max(to, match.To)
		v.eachValue(from, namesRead, func(found assignment) {
			v.judgePair(found)
			if found.to-found.from > longestPair {
				namesRead = found.to // or a text that is all names would take quadratic time
			}
		})
	})
}

// judgePair lets account_id=\d+ find "account_id":42 too. Otherwise a tool that reads the line's
// fields would show it.
func (v *view) judgePair(found assignment) {
	value := v.text[found.from:found.to]
	if v.hidden.next(found.from, found.to, false) == found.to || isID(found.name, value) {
		return
	}
	for from, to := range v.findPair(found.name, value).runs(0, len(value)) {
		v.hide(found.from+from, found.from+to)
	}
}

// spellings are what programs write before a name, between it and its value, and after that.
var spellings = [...][3]string{
	{``, `=`, ``}, {``, `="`, `"`}, {``, `: `, ``}, {``, `:`, ``},
	{`"`, `":"`, `"`}, {`"`, `": "`, `"`}, {`"`, `":`, ``}, {`"`, `": `, ``},
}

// findPair marks what a pattern would hide of a value if that stood in a line after its name.
func (p *Pass) findPair(name, value string) (hidden marks) {
	for _, spelling := range spellings {
		pair := spelling[0] + name + spelling[1] + value + spelling[2]
		start := len(pair) - len(spelling[2]) - len(value)
		p.pairing.Find(&p.meter, p.own.pairs, pair, func(match regexset.Match) {
			if match.From < start {
				hidden.set(0, min(match.To-start, len(value)), len(value))
			}
		})
		// In a query, the value may be a choice among several of its kind.
		if hidden != nil && strings.Contains(value, "|") {
			hidden.set(0, len(value), len(value))
		}
		if hidden != nil && hidden.next(0, len(value), false) == len(value) {
			break
		}
	}
	return hidden
}

// isSpelled holds for a name of which some pattern for pairs spells a word.
func (p *Pass) isSpelled(name string) (found bool) {
	if p.own != nil && p.own.names != nil {
		p.pairing.Find(&p.meter, p.own.names, name, func(regexset.Match) { found = true })
	}
	return found
}
