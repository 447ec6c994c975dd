package regexset

import (
	"regexp/syntax"
	"slices"
)

type direction bool

const (
	// forwards matches one pattern from a given place.
	forwards direction = false
	// backwards searches for the starts of several.
	backwards direction = true
)

// A program is the instructions of some patterns. The Arg of a match instruction is its pattern's
// number.
type program struct {
	direction direction
	insts     []syntax.Inst
	// starts has the first instructions of each lane's patterns. If all are of the same, there is
	// only one lane.
	starts [][]uint32
	alphabet
	// sets has the characters of the instructions, sorted. Each \pL would take 5 KB otherwise.
	sets     [][]rune
	setRunes int
}

// A member is a pattern of an automaton. Its place among them is its number.
type member struct {
	expression string
	lane       int
}

// compile returns nil if the meter stops. The patterns have been parsed before, so they cannot fail.
func compile(meter *Meter, patterns []member, way direction) *program {
	p := &program{direction: way, starts: make([][]uint32, 1)}
	if slices.ContainsFunc(patterns, func(m member) bool { return m.lane != patterns[0].lane }) {
		p.starts = make([][]uint32, lanes)
	}
	for number, pattern := range patterns {
		tree, _ := syntax.Parse(pattern.expression, syntax.Perl)
		if way == backwards {
			tree = reversed(tree)
		}
		compiled, _ := syntax.Compile(tree.Simplify())
		runes := p.add(compiled, number, pattern.lane%len(p.starts))
		if !meter.Spend(len(compiled.Inst)) || !meter.wait(runes) {
			return nil
		}
	}
	var isWhole bool
	if p.alphabet, isWhole = newAlphabet(meter, characterSets(p.insts)); !isWhole {
		return nil
	}
	return p
}

// add returns how many bounds of characters the instructions have.
func (p *program) add(compiled *syntax.Prog, number, lane int) (runes int) {
	offset := index(len(p.insts))
	p.starts[lane] = append(p.starts[lane], offset+index(compiled.Start))
	for _, inst := range compiled.Inst {
		inst.Out += offset
		switch inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			inst.Arg += offset
		case syntax.InstMatch:
			inst.Arg = index(number)
		}
		inst.Rune, runes = p.shared(inst.Rune), runes+len(inst.Rune)
		p.insts = append(p.insts, inst)
	}
	return runes
}

func (p *program) shared(set []rune) []rune {
	at, isKnown := slices.BinarySearchFunc(p.sets, set, slices.Compare)
	if !isKnown {
		p.sets, p.setRunes = slices.Insert(p.sets, at, slices.Clone(set)), p.setRunes+len(set)
	}
	return p.sets[at]
}

func index(n int) uint32 { return uint32(n) } //nolint:gosec // programs and tables are far below 4 GiB

var mirrored = map[syntax.Op]syntax.Op{
	syntax.OpBeginLine: syntax.OpEndLine, syntax.OpEndLine: syntax.OpBeginLine,
	syntax.OpBeginText: syntax.OpEndText, syntax.OpEndText: syntax.OpBeginText,
}

// reversed returns a pattern that matches the mirror image of all that tree matches, and maybe more.
//
// A counted gap, as in card.{0,20}\d, becomes one of any length. Otherwise a state would have to
// remember which of the last 20 characters were digits, and there would be a million states. The
// forward pass rejects what this lets in.
func reversed(tree *syntax.Regexp) *syntax.Regexp {
	const longestExactGap = 3
	mirror := &syntax.Regexp{Op: tree.Op, Flags: tree.Flags, Rune: tree.Rune, Min: tree.Min,
		Max: tree.Max, Cap: tree.Cap}
	for _, sub := range slices.Backward(tree.Sub) {
		mirror.Sub = append(mirror.Sub, reversed(sub))
	}
	switch {
	case tree.Op == syntax.OpLiteral:
		mirror.Rune = slices.Clone(tree.Rune)
		slices.Reverse(mirror.Rune)
	case tree.Op == syntax.OpRepeat && max(tree.Min, tree.Max) > longestExactGap && isGap(tree.Sub[0]):
		mirror.Min, mirror.Max = min(tree.Min, longestExactGap), -1
	case mirrored[tree.Op] != 0:
		mirror.Op = mirrored[tree.Op]
	}
	return mirror
}
