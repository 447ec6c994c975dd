package regexset

import "unicode/utf8"

// A chart is what a table knew at one moment. It never changes, so scans read it without a lock.
//
// It has a column for each class of characters, which gives the next state after each state. A scan
// can pick the column before it knows the state, so a byte waits for a single load.
type chart struct {
	cells []state
	// byChar has the column of each ASCII character.
	byChar [utf8.RuneSelf][]state
	// matches has for each state the patterns that matched just before the character that led there.
	matches []uint64
}

// byCharBytes is the size of a chart with no states.
const byCharBytes = 24 * utf8.RuneSelf

var emptyChart = new(chart)

// A move is a character of a class, read in a state.
type move struct {
	from  state
	class uint32
}

func (c *chart) has(at state) bool { return int(at) < len(c.matches) }

func (c *chart) column(class uint32) []state {
	return c.cells[int(class)*len(c.matches):][:len(c.matches)]
}

// with returns a chart that also has the states and moves that were worked out since.
func (c *chart) with(letters *alphabet, matches []uint64, moves map[move]state) *chart {
	made := &chart{cells: make([]state, len(letters.samples)*len(matches)), matches: matches}
	for class := range index(len(letters.samples)) {
		column := made.column(class)
		for at := copy(column, c.column(class)); at < len(column); at++ {
			column[at] = unknown
		}
	}
	for step, to := range moves {
		made.column(step.class)[step.from] = to
	}
	for char, class := range letters.ascii {
		made.byChar[char] = made.column(class)
	}
	return made
}
