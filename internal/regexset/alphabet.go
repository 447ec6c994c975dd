package regexset

import (
	"maps"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// An alphabet sorts characters into classes that no instruction tells apart. A chart has a column
// for each of the first.
type alphabet struct {
	ascii [utf8.RuneSelf]uint32
	// The characters from lows[i] up to the next low are of classes[i].
	lows    []rune
	classes []uint32
	// samples has a character of each class, in their order. The first is -1, for the text's edge.
	samples []rune
	// columns is how many of the first classes have one. ASCII's always do.
	columns uint32
}

// usualColumns has room for a few keywords in other scripts. A list of Chinese names has hundreds
// of classes, and most states never meet them.
const usualColumns = 96

// edge is the class of what lies before and after a text.
const edge = 0

// newAlphabet reports false if the meter stops.
func newAlphabet(meter *Meter, sets [][]rune) (alphabet, bool) {
	a, lows := alphabet{samples: []rune{-1}}, map[rune]bool{0: true}
	for _, set := range sets {
		for pair := range slices.Chunk(set, 2) {
			lows[pair[0]], lows[pair[1]+1] = true, true
		}
		if !meter.wait(len(set)) {
			return a, false
		}
	}
	a.lows = slices.Clone(slices.Sorted(maps.Keys(lows)))

	// Each set splits every group so far into what is in the set and what is not.
	groups, made := make([]int, len(a.lows)), 0
	for _, set := range sets {
		inside := map[int]int{}
		for pair := range slices.Chunk(set, 2) {
			for i := a.rangeOf(pair[0]); i < len(a.lows) && a.lows[i] <= pair[1]; i++ {
				if inside[groups[i]] == 0 {
					made++
					inside[groups[i]] = made
				}
				groups[i] = inside[groups[i]]
			}
		}
		if !meter.wait(len(a.lows)) {
			return a, false
		}
	}
	numbers := map[int]uint32{}
	for i, group := range groups {
		if _, known := numbers[group]; !known {
			numbers[group] = index(len(a.samples))
			a.samples = append(a.samples, a.lows[i])
		}
		a.classes = append(a.classes, numbers[group])
	}
	for char := range rune(utf8.RuneSelf) {
		a.ascii[char] = a.classes[a.rangeOf(char)]
	}
	a.columns = max(min(index(len(a.samples)), usualColumns), slices.Max(a.ascii[:])+1)
	return a, true
}

// characterSets returns what the instructions tell apart, each as pairs of a lowest and a highest
// character.
func characterSets(insts []syntax.Inst) [][]rune {
	sets := [][]rune{{'\n', '\n'}, {'0', '9', 'A', 'Z', '_', '_', 'a', 'z'}} // for ^, $ and \b
	seen := map[*rune]bool{}                                                 // instructions share equal sets
	for _, inst := range insts {
		// One character may stand for its other cases in one instruction, and not in another.
		if len(inst.Rune) == 0 || (len(inst.Rune) > 1 && seen[&inst.Rune[0]]) {
			continue
		}
		seen[&inst.Rune[0]] = true
		set := inst.Rune
		if len(set) == 1 {
			char := set[0]
			set = []rune{char, char}
			folds := inst.Arg&uint32(syntax.FoldCase) != 0
			for other := unicode.SimpleFold(char); folds &&
				other != char; other = unicode.SimpleFold(other) {
				set = append(set, other, other)
			}
		}
		sets = append(sets, set)
	}
	slices.SortFunc(sets, slices.Compare)
	return slices.CompactFunc(sets, slices.Equal)
}

func (a *alphabet) rangeOf(char rune) int {
	at, isLow := slices.BinarySearch(a.lows, char)
	if isLow {
		return at
	}
	return at - 1
}

// classOf takes -1 for the edge.
func (a *alphabet) classOf(char rune) uint32 {
	switch {
	case char < 0:
		return edge
	case char < utf8.RuneSelf:
		return a.ascii[char]
	}
	return a.classes[a.rangeOf(char)]
}
