package regexset

import (
	"sync/atomic"
)

// bytesPerPattern bounds a table's states. Thirty-two ordinary patterns need under half of theirs
// on varied logs. A table that fills up is started afresh, so at worst a byte costs what it does in
// package regexp.
const bytesPerPattern = 128 << 10

// An automaton has a table while it is in use and memory allows.
type automaton struct {
	patterns  []member
	direction direction
	current   atomic.Pointer[table]
}

// A scan is one reading of a text. It keeps to its table even if that is dropped meanwhile.
type scan struct {
	*table
	owner *automaton
	meter *Meter
	chart *chart
	// now has the state of each lane.
	now [lanes]state
}

// begin starts after the character last. It reports false if the meter has stopped.
func (s *scan) begin(a *automaton, meter *Meter, last rune) bool {
	t := a.current.Load()
	if t == nil {
		compiled := compile(meter, a.patterns, a.direction)
		if compiled == nil {
			return false
		}
		t = newTable(compiled)
		tables.admit(a, t)
	}
	tables.touch(t)
	s.table, s.owner, s.meter, s.chart = t, a, meter, t.latest.Load()
	s.now = t.firsts[kindOf(last)]
	return true
}

// step moves a lane over a character of a class, and returns the patterns that matched before it.
func (s *scan) step(lane int, class uint32) (matched uint64) {
	to := s.chart.next(&s.alphabet, s.now[lane], class)
	if to == unknown {
		return s.workOut(lane, class)
	}
	s.now[lane] = to &^ notable
	return s.chart.matches[s.now[lane]]
}

func (s *scan) workOut(lane int, class uint32) (matched uint64) {
	s.mutex.Lock()
	isFull := s.stateBytes > max(len(s.owner.patterns), 1)*bytesPerPattern || len(s.keys) == mostStates
	if isFull {
		keys := s.keys
		s.mutex.Unlock()
		s.table = newTable(s.program)
		s.mutex.Lock()
		for i := range s.starts {
			s.now[i] = s.intern([]byte(keys[s.now[i]])) &^ notable
		}
	}
	before := s.stateBytes
	to, steps := s.missed(move{uint32(s.now[lane]), class})
	grown := s.stateBytes - before
	s.now[lane] = to &^ notable
	matched, s.chart = s.matches[s.now[lane]], s.latest.Load()
	s.mutex.Unlock()
	if isFull {
		tables.admit(s.owner, s.table)
	} else if grown > 0 {
		tables.charge(s.table, grown)
	}
	s.meter.Spend(steps)
	return matched
}
