package regexset

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// Patterns of different lanes are followed with a state each. Together they would need a state for
// each word begun at each length of a run of hex digits, and the table would not fit the processor's
// cache.
const (
	shapes = iota
	words
	counts
	lanes
)

func laneOf(tree *syntax.Regexp) int {
	switch {
	case countsFar(tree):
		return counts
	case spellsWord(tree):
		return words
	}
	return shapes
}

func spellsWord(tree *syntax.Regexp) bool {
	return (tree.Op == syntax.OpLiteral && slices.ContainsFunc(tree.Rune, unicode.IsLetter)) ||
		slices.ContainsFunc(tree.Sub, spellsWord)
}

// countsFar holds for a pattern such as [0-9a-f]{32}.
func countsFar(tree *syntax.Regexp) bool {
	const far = 20 // longer than any number that people write
	isFar := tree.Op == syntax.OpRepeat && max(tree.Min, tree.Max) >= far && !isGap(tree.Sub[0])
	return isFar || slices.ContainsFunc(tree.Sub, countsFar)
}

// isGap holds for a dot and for negated classes, such as \S and [^"].
func isGap(tree *syntax.Regexp) bool {
	return tree.Op == syntax.OpAnyChar || tree.Op == syntax.OpAnyCharNotNL ||
		(tree.Op == syntax.OpCharClass && slices.Contains(tree.Rune, unicode.MaxRune))
}

func isWide(char rune) bool { return char >= utf8.RuneSelf }

// fixedLength returns the length in bytes that every match has, if it is plain that there is one.
// Such a pattern has no gap, so the backward pass finds its starts exactly, and no forward pass is
// needed.
func fixedLength(tree *syntax.Regexp) (length int, ok bool) {
	switch tree.Op {
	case syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return 0, true
	case syntax.OpLiteral:
		// In any case, k is also the kelvin sign.
		return len(tree.Rune), tree.Flags&syntax.FoldCase == 0 &&
			!slices.ContainsFunc(tree.Rune, isWide)
	case syntax.OpCharClass:
		return 1, !slices.ContainsFunc(tree.Rune, isWide)
	case syntax.OpRepeat:
		length, ok = fixedLength(tree.Sub[0])
		return tree.Min * length, ok && tree.Min == tree.Max
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range tree.Sub {
			part, ok := fixedLength(sub)
			if !ok {
				return 0, false
			}
			length += part
		}
		return length, true
	}
	return 0, false
}
