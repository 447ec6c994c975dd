package regexset

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// Pattern is one RE2 expression. It is safe for concurrent use.
type Pattern struct {
	automaton
	// prefix is what every match starts with, in any case if foldsPrefix is set.
	prefix       string
	foldsPrefix  bool
	size         int
	matchesEmpty bool
	// length is that of every match, or 0 if they may differ.
	length int
}

// Compile takes what regexp.Compile does.
func Compile(expression string) (*Pattern, error) {
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, err
	}
	compiled, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	p := &Pattern{automaton: automaton{patterns: []member{{expression, laneOf(tree)}}}, size: len(compiled.Inst)}
	if length, ok := fixedLength(tree); ok {
		p.length = length
	}
	if p.prefix, _ = compiled.Prefix(); p.prefix == "" {
		p.prefix = foldedPrefix(tree)
		p.foldsPrefix = p.prefix != ""
	}
	p.matchesEmpty = matchesEmpty(compiled)
	return p, nil
}

// MustCompile is Compile for an expression in the source.
func MustCompile(expression string) *Pattern {
	p, err := Compile(expression)
	if err != nil {
		panic(err)
	}
	return p
}

// Size is the number of its instructions, which bounds the steps that it takes for a character.
func (p *Pattern) Size() int { return p.size }

// End returns the end of the match that starts exactly at from, or -1 if there is none or the meter
// stops.
func (p *Pattern) End(meter *Meter, text string, from int) int {
	last := rune(-1)
	if from > 0 {
		last = rune(text[from-1]) // a byte of a longer character is of the same kind as that
	}
	var s scan
	if !s.begin(&p.automaton, meter, last) {
		return -1
	}
	end := -1
	for at := from; s.now[0] != dead && at <= len(text); {
		start := at
		s.now[0], at, end = s.chart.skipForward(text[:min(len(text), at+stepsBetweenLooks)], s.now[0], at, end)
		if s.now[0] != dead {
			char, size := rune(-1), 1
			if at < len(text) {
				char, size = utf8.DecodeRuneInString(text[at:])
			}
			if s.step(0, s.classOf(char)) != 0 {
				end = at
			}
			at += size
		}
		if !meter.Spend(at - start) {
			return -1
		}
	}
	return end
}

// skipForward reads ASCII for as long as the chart knows the way, and moves end to each match.
func (c *chart) skipForward(text string, now state, at, end int) (state, int, int) {
	if !c.has(now) {
		return now, at, end
	}
	for ; at < len(text) && text[at] < utf8.RuneSelf; at++ {
		next := c.byChar[text[at]][now]
		if next == unknown {
			break
		}
		if next == dead|notable {
			return dead, at, end
		}
		if next > notable {
			end = at
		}
		now = next &^ notable
	}
	return now, at, end
}

// CanMatch reports whether some part of the pattern matches a character. It parses the pattern.
func (p *Pattern) CanMatch(char rune) bool {
	tree, _ := syntax.Parse(p.patterns[0].expression, syntax.Perl)
	compiled, _ := syntax.Compile(tree.Simplify())
	return slices.ContainsFunc(compiled.Inst, func(inst syntax.Inst) bool { return inst.MatchRune(char) })
}

// MatchesEmpty reports whether the pattern matches the empty text.
func (p *Pattern) MatchesEmpty() bool { return p.matchesEmpty }

func matchesEmpty(compiled *syntax.Prog) bool {
	p := &program{direction: forwards, starts: make([][]uint32, 1)}
	p.add(compiled, 0, 0)
	t := table{program: p, visited: make([]bool, len(p.insts))}
	return t.advance(string(appendKey(nil, kindOf(-1), 0, 0, p.starts[0])), -1) != 0
}
