package regexset

import (
	"math/bits"
	"unicode/utf8"
)

// A search reads a text backwards with the automata of a set, side by side.
type search struct {
	scans []scan
	now   [lanes]state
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
		if (next-1)&notable != 0 {
			break
		}
		now = next
	}
	return now, left
}

// A hit is a place where some lane matched, and the states there.
type hit struct {
	left uint32
	now  [lanes]state
}

// runBack is skipBack for all lanes, and marks the matches on its way. It returns where it stopped.
func (f *Finder) runBack(s *search, text string, floor, at int) int {
	var hits [32]hit
	for {
		left, count := s.skipBack(text[floor:at], &hits)
		for _, hit := range hits[:count] {
			matched := s.scans[0].matched(hit.now[0]) | s.scans[1].matched(hit.now[1]) | s.scans[2].matched(hit.now[2])
			f.mark(matched, floor+int(hit.left), len(text))
		}
		if at = floor + left; count < len(hits) {
			return at
		}
	}
}

// skipBack also stops when hits is full. Nearly all the time goes here. It calls nothing, so that the
// states stay in registers and the processor waits for the three tables at once.
func (s *search) skipBack(text string, hits *[32]hit) (left, count int) {
	a, b, c := &s.scans[0], &s.scans[1], &s.scans[2]
	asciiA, asciiB, asciiC := &a.ascii, &b.ascii, &c.ascii
	nowA, nowB, nowC := s.now[0], s.now[1], s.now[2]
	for left = len(text); left > 0 && text[left-1] < utf8.RuneSelf; left-- {
		char := text[left-1]
		nextA, nextB, nextC := a.cells[nowA+asciiA[char]].Load(), b.cells[nowB+asciiB[char]].Load(), c.cells[nowC+asciiC[char]].Load()
		if ((nextA-1)|(nextB-1)|(nextC-1))&notable != 0 {
			if nextA == 0 || nextB == 0 || nextC == 0 || count == len(hits) {
				break
			}
			nextA, nextB, nextC = nextA&^notable, nextB&^notable, nextC&^notable
			hits[count] = hit{index(left), [lanes]state{nextA, nextB, nextC}}
			count++
		}
		nowA, nowB, nowC = nextA, nextB, nextC
	}
	s.now = [lanes]state{nowA, nowB, nowC}
	return left, count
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
		if next > notable {
			matched |= one.matched(s.now[lane])
		}
	}
	return matched, size
}

func (f *Finder) mark(patterns uint64, at, length int) {
	for fresh := patterns &^ f.found; fresh != 0; fresh &= fresh - 1 {
		number := bits.TrailingZeros64(fresh)
		f.starts = append(f.starts, make([][]uint64, max(number+1-len(f.starts), 0))...)
		f.starts[number] = append(f.starts[number][:0], make([]uint64, length/64+1)...)
	}
	for f.found |= patterns; patterns != 0; patterns &= patterns - 1 {
		f.starts[bits.TrailingZeros64(patterns)][at/64] |= 1 << (at % 64)
	}
}
