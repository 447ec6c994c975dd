package mask

import (
	"iter"
	"math/bits"
	"slices"
	"strings"
)

const wordBits = 64

// marks has a bit for each byte of a text that is to be hidden. It is nil while there is none.
type marks []uint64

func (m *marks) reserve(length int) {
	if *m == nil {
		*m = make(marks, length/wordBits+1)
	}
}

// take cuts the marks of a text from spare ones, so that many short texts share one allocation.
func (m *marks) take(length int) (taken marks) {
	const usualWords = 64
	words := length/wordBits + 1
	if len(*m) < words {
		*m = make(marks, max(words, usualWords))
	}
	taken, *m = (*m)[:words:words], (*m)[words:]
	return taken
}

// set marks [from, to) of a text of the given length.
func (m *marks) set(from, to, length int) {
	for from < to {
		m.reserve(length)
		offset := from % wordBits
		count := min(to-from, wordBits-offset)
		(*m)[from/wordBits] |= (1<<count - 1) << offset
		from += count
	}
}

func (m marks) has(at int) bool { return m != nil && m[at/wordBits]&(1<<(at%wordBits)) != 0 }

// next returns the first byte in [from, to) whose mark is as wanted, or else to.
func (m marks) next(from, to int, marked bool) int {
	if m == nil && marked {
		return to
	}
	for m != nil && from < to {
		word := m[from/wordBits]
		if !marked {
			word = ^word
		}
		word >>= from % wordBits
		if word != 0 {
			return min(from+bits.TrailingZeros64(word), to)
		}
		from += wordBits - from%wordBits
	}
	return min(from, to)
}

// end is where the last run ends, or 0.
func (m marks) end() int {
	for i, word := range slices.Backward(m) {
		if word != 0 {
			return i*wordBits + bits.Len64(word)
		}
	}
	return 0
}

func (m marks) hasAny(from, to int) bool { return m.next(from, to, true) < to }

// runs yields the bounds of each run of marked bytes within [from, to).
func (m marks) runs(from, to int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start := m.next(from, to, true); start < to; {
			end := m.next(start, to, false)
			if !yield(start, end) {
				return
			}
			start = m.next(end, to, true)
		}
	}
}

// shownLength is that of a text once each run is replaced by Mark.
func (m marks) shownLength(length int) int {
	var before uint64
	for _, word := range m {
		length += len(Mark)*bits.OnesCount64(word&^(word<<1|before)) - bits.OnesCount64(word)
		before = word >> (wordBits - 1)
	}
	return length
}

// apply replaces each run with Mark.
func (m marks) apply(text string) string {
	if m == nil {
		return text
	}
	var shown strings.Builder
	shown.Grow(m.shownLength(len(text)))
	done := 0
	for from, to := range m.runs(0, len(text)) {
		shown.WriteString(text[done:from])
		if isJSONNumber(text, from, to) {
			shown.WriteString(`"` + Mark + `"`) // or the fields after it could not be read
		} else {
			shown.WriteString(Mark)
		}
		done = to
	}
	shown.WriteString(text[done:])
	return shown.String()
}

// isJSONNumber holds for the whole value of a member of a JSON text, and not of one that is quoted
// within it.
func isJSONNumber(text string, from, to int) bool {
	if text[0] != '{' || to == len(text) || (text[to] != ',' && text[to] != '}') ||
		!digits.all(text[from:to]) {
		return false
	}
	before := strings.TrimSuffix(text[:from], " ")
	return strings.HasSuffix(before, `":`) && !strings.HasSuffix(before, `\":`)
}
