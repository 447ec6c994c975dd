package regexset

import (
	"math/bits"
	"unicode/utf8"
)

// A search reads a text backwards with the automata of a set, side by side.
type search struct {
	scans   []scan
	now     [lanes]state
	classes *laneClasses
}

// laneClasses has each lane's class of a character. ASCII's classes are the first, so they fit a byte.
type laneClasses [lanes][utf8.RuneSelf]uint8

// classesOf can keep them, since a table that is made anew has the same alphabet.
func classesOf(set *Set, scans []scan) *laneClasses {
	if known := set.classes.Load(); known != nil || len(scans) == 1 {
		return known
	}
	classes := new(laneClasses)
	for lane := range scans {
		for char, class := range scans[lane].ascii {
			classes[lane][char] = uint8(class) //nolint:gosec // as above
		}
	}
	set.classes.Store(classes)
	return classes
}

func (f *Finder) markStarts(meter *Meter, set *Set, text string) {
	var scans [lanes]scan
	s := search{scans: scans[:len(set.automata)]}
	for lane := range s.scans {
		if !scans[lane].begin(set.automata[lane], meter) {
			return
		}
		s.now[lane] = scans[lane].firsts[kindOf(-1)]
	}
	s.classes = classesOf(set, s.scans)
	for at := len(text); at >= 0; {
		floor := max(at-stepsBetweenLooks, 0)
		if !meter.Spend(at - floor) {
			return
		}
		for at >= floor {
			if len(s.scans) == 1 {
				s.now[0], at = skipBack(&scans[0], text[floor:at], s.now[0])
				at += floor
			} else {
				at = f.runBack(&s, text, floor, at)
			}
			matched, size := s.stepBack(text, at)
			if meter.err != nil {
				return
			}
			f.mark(matched, at, len(text))
			at -= size
		}
	}
}

// skipBack reads ASCII from the end of a text, for as long as the table knows the way and nothing
// matches. It returns how much is left.
func skipBack(s *scan, text string, now state) (_ state, left int) {
	cells, ascii := s.cells, &s.ascii
	for left = len(text); left > 0 && text[left-1] < utf8.RuneSelf; left-- {
		next := cells[now+ascii[text[left-1]]].Load()
		if next&notable != 0 {
			break
		}
		now = next
	}
	return now, left
}

// runBack is skipBack for all lanes, and marks the matches on its way. It returns where it stopped.
func (f *Finder) runBack(s *search, text string, floor, at int) int {
	for {
		left, a, b, c := s.skipBack(text[floor:at])
		if a == unknown || b == unknown || c == unknown {
			// A table does not know the last character. The states before it were not kept.
			_, s.now[0], s.now[1], s.now[2] = s.skipBack(text[floor+left+1 : at])
			return floor + left + 1
		}
		s.now[0], s.now[1], s.now[2], at = a&^notable, b&^notable, c&^notable, floor+left
		if (a|b|c)&notable == 0 {
			return at
		}
		f.mark(s.scans[0].matched(a)|s.scans[1].matched(b)|s.scans[2].matched(c), at+1, len(text))
	}
}

// skipBack reads ASCII from the end of a text, up to and with a character at which some state is
// notable or unknown. Nearly all the time goes here. It keeps so little that the states stay in
// registers, and the processor waits for the three tables at once.
func (s *search) skipBack(text string) (left int, a, b, c state) {
	cellsA, cellsB, cellsC, classes := s.scans[0].cells, s.scans[1].cells, s.scans[2].cells, s.classes
	a, b, c = s.now[0], s.now[1], s.now[2]
	for left = len(text) - 1; left >= 0 && text[left] < utf8.RuneSelf; left-- {
		char := text[left]
		a = cellsA[a+state(classes[0][char])].Load()
		b = cellsB[b+state(classes[1][char])].Load()
		c = cellsC[c+state(classes[2][char])].Load()
		if (a|b|c)&notable != 0 {
			return left, a, b, c
		}
	}
	return left + 1, a, b, c
}

// stepBack reads the character before text[at], or the edge. It returns the patterns that match
// from at.
func (s *search) stepBack(text string, at int) (matched uint64, size int) {
	char, size := rune(-1), 1
	if at > 0 {
		char, size = utf8.DecodeLastRuneInString(text[:at])
	}
	for lane := range s.scans {
		one := &s.scans[lane]
		next := one.next(s.now[lane], one.classOf(char))
		s.now[lane] = next &^ notable
		matched |= one.matched(next)
	}
	return matched, size
}

func (f *Finder) mark(patterns uint64, at, length int) {
	for fresh := patterns &^ f.found; fresh != 0; fresh &= fresh - 1 {
		number := bits.TrailingZeros64(fresh)
		if number >= len(f.starts) {
			f.starts = append(f.starts, make([][]uint64, number+1-len(f.starts))...)
		}
		f.starts[number] = append(f.starts[number][:0], make([]uint64, length/64+1)...)
	}
	for f.found |= patterns; patterns != 0; patterns &= patterns - 1 {
		f.starts[bits.TrailingZeros64(patterns)][at/64] |= 1 << (at % 64)
	}
}
