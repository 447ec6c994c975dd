package regexset

import (
	"math/bits"
	"unicode/utf8"
)

// markStarts reads a text backwards, in all lanes side by side.
func (f *Finder) markStarts(meter *Meter, set *Set, text string) {
	var s scan
	if !s.begin(&set.automaton, meter, -1) {
		return
	}
	for at := len(text); at >= 0; {
		floor := max(at-stepsBetweenLooks, 0)
		if !meter.Spend(at - floor) {
			return
		}
		for at >= floor {
			if len(s.starts) == 1 {
				s.now[0], at = s.chart.skipBack(text[floor:at], s.now[0])
			} else {
				var seen int
				at, seen = s.chart.runBack(text[floor:at], &s.now, &f.sights)
				for _, sight := range f.sights[:seen] {
					matches := s.chart.matches
					f.mark(matches[sight.x]|matches[sight.y]|matches[sight.z], floor+int(sight.at), len(text))
				}
			}
			at += floor
			matched, size := s.stepBack(text, at)
			if meter.err != nil {
				return
			}
			f.mark(matched, at, len(text))
			at -= size
		}
	}
}

// skipBack reads ASCII from the end of a text, for as long as the chart knows the way and nothing
// matches. It returns how much is left.
func (c *chart) skipBack(text string, now state) (_ state, left int) {
	if !c.has(now) {
		return now, len(text)
	}
	for left = len(text); left > 0 && text[left-1] < utf8.RuneSelf; left-- {
		next := c.byChar[text[left-1]][now]
		if next&notable != 0 {
			break
		}
		now = next
	}
	return now, left
}

// A sight is the states of the lanes at a place where a match starts.
type sight struct {
	at      uint16
	x, y, z state
}

type sights [32]sight

// runBack is skipBack for all lanes, and notes the matches on its way for as long as it has room.
// Nearly all the time goes here. It calls nothing, so the states stay in registers.
//
//nolint:gosec // the states are widened only for speed, and the text is at most stepsBetweenLooks long
func (c *chart) runBack(text string, now *[lanes]state, noted *sights) (left, seen int) {
	if !c.has(max(now[0], now[1], now[2])) {
		return len(text), 0
	}
	x, y, z := uint(now[0]), uint(now[1]), uint(now[2])
	for left = len(text); left > 0 && text[left-1] < utf8.RuneSelf; left-- {
		column := c.byChar[text[left-1]]
		nextX, nextY, nextZ := uint(column[x]), uint(column[y]), uint(column[z])
		if (nextX|nextY|nextZ)&uint(notable) != 0 {
			if max(nextX, nextY, nextZ) == uint(unknown) || uint(seen) >= uint(len(noted)) {
				break
			}
			nextX, nextY, nextZ = nextX&^uint(notable), nextY&^uint(notable), nextZ&^uint(notable)
			noted[seen] = sight{uint16(left), state(nextX), state(nextY), state(nextZ)}
			seen++
		}
		x, y, z = nextX, nextY, nextZ
	}
	*now = [lanes]state{state(x), state(y), state(z)}
	return left, seen
}

// stepBack reads the character before text[at], or the edge. It returns the patterns that match
// from at.
func (s *scan) stepBack(text string, at int) (matched uint64, size int) {
	char, size := rune(-1), 1
	if at > 0 {
		char, size = utf8.DecodeLastRuneInString(text[:at])
	}
	class := s.classOf(char)
	for lane := range s.starts {
		matched |= s.step(lane, class)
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
