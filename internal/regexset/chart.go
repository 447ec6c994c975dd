package regexset

import (
	"maps"
	"unicode/utf8"
)

// A chart is what a table knew at one moment. It never changes, so scans read it without a lock.
//
// It has a column for each usual class of characters, which gives the next state after each state. A scan
// can pick the column before it knows the state, so a byte waits for a single load.
type chart struct {
	cells []state
	// byChar has the column of each ASCII character.
	byChar [utf8.RuneSelf][]state
	// rare has the moves by classes that have no column.
	rare map[move]state
	// matches has for each state the patterns that matched just before the character that led there.
	matches []uint64
}

// byCharBytes is the size of a chart with no states.
const byCharBytes = 24 * utf8.RuneSelf

var emptyChart = new(chart)

// A move is a character of a class, read in a state.
type move struct {
	// from is a state, widened so that a map can hash the two as one word.
	from, class uint32
}

func (c *chart) has(at state) bool { return int(at) < len(c.matches) }

func (c *chart) column(class uint32) []state {
	return c.cells[int(class)*len(c.matches):][:len(c.matches)]
}

// next returns unknown for a move that the chart lacks.
func (c *chart) next(letters *alphabet, from state, class uint32) state {
	if class < letters.columns && c.has(from) {
		return c.column(class)[from]
	}
	if to, isKnown := c.rare[move{uint32(from), class}]; isKnown {
		return to
	}
	return unknown
}

// with returns a chart that also has the states and moves that were worked out since.
func (c *chart) with(letters *alphabet, matches []uint64, moves map[move]state) *chart {
	made := &chart{cells: make([]state, int(letters.columns)*len(matches)), matches: matches}
	for class := range letters.columns {
		column := made.column(class)
		for at := copy(column, c.column(class)); at < len(column); at++ {
			column[at] = unknown
		}
	}
	made.rare = maps.Clone(c.rare)
	for step, to := range moves {
		if step.class < letters.columns {
			made.column(step.class)[step.from] = to
			continue
		}
		if made.rare == nil {
			made.rare = map[move]state{}
		}
		made.rare[step] = to
	}
	for char, class := range letters.ascii {
		made.byChar[char] = made.column(class)
	}
	return made
}
