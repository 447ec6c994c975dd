package regexset

import (
	"math/bits"
	"slices"
	"strings"
)

// MostPatterns is how many a set can hold.
const MostPatterns = 64

// Up to so many searches for a literal cost less than one pass of the automaton.
const mostPrefixes = 4

// Set is patterns that are searched for together. It is safe for concurrent use.
type Set struct {
	automaton
	members []*Pattern
	// prefixes, if there are any, has the start of every match. If some may be in any case, all are
	// blurred.
	prefixes  []string
	isBlurred bool
}

// NewSet takes up to MostPatterns.
func NewSet(patterns []*Pattern) *Set {
	set := &Set{automaton: automaton{direction: backwards}, members: patterns}
	for _, pattern := range patterns {
		set.patterns = append(set.patterns, pattern.patterns[0])
		set.prefixes = append(set.prefixes, pattern.prefix)
		set.isBlurred = set.isBlurred || pattern.foldsPrefix
	}
	for i := 0; set.isBlurred && i < len(set.prefixes); i++ {
		blurred, _ := blur(nil, set.prefixes[i])
		set.prefixes[i] = string(blurred)
	}
	slices.Sort(set.prefixes)
	for i := len(set.prefixes) - 1; i > 0; i-- {
		if strings.HasPrefix(set.prefixes[i], set.prefixes[i-1]) {
			set.prefixes = slices.Delete(set.prefixes, i,
				i+1) // the search for the shorter finds it too
		}
	}
	if len(set.prefixes) > mostPrefixes || slices.Contains(set.prefixes, "") {
		set.prefixes = nil
	}
	return set
}

// Match is text[From:To], which the pattern with that number in its set matches.
type Match struct {
	Pattern, From, To int
}

// Finder holds the room that a search needs, for use by one search after another. The zero value is
// ready.
type Finder struct {
	// starts has for each pattern in found a bit for each byte at which it may match.
	starts  [][]uint64
	found   uint64
	blurred []byte
	// sights are the notable states of a part of a text.
	sights sights
}

// Find calls each with the matches that regexp's FindAll gives for each pattern, but for the empty
// ones. It returns early if the meter stops.
func (f *Finder) Find(meter *Meter, set *Set, text string, each func(Match)) {
	f.FindSome(meter, set, text, func(int, int) bool { return true }, each)
}

// FindSome is Find for a caller that can tell from a match's start that it has no use for it. The
// pattern is then tried at its next start.
func (f *Finder) FindSome(
	meter *Meter, set *Set, text string, isWanted func(pattern, from int) bool, each func(Match),
) {
	f.found = 0
	if f.mayMatch(set, text) {
		f.markStarts(meter, set, text)
	}
	for found := f.found; found != 0; found &= found - 1 {
		number, done := bits.TrailingZeros64(found), 0
		pattern := set.members[number]
		for i, word := range f.starts[number] {
			for ; word != 0; word &= word - 1 {
				from := i*64 + bits.TrailingZeros64(word)
				if from < done || !isWanted(number, from) {
					continue
				}
				to := from + pattern.length
				if pattern.length == 0 {
					to = pattern.End(meter, text, from)
				}
				if !meter.Spend(1) {
					return
				}
				if to > from {
					each(Match{number, from, to})
					done = to
				}
			}
		}
	}
}
