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
	patterns  []numbered
	direction direction
	current   atomic.Pointer[table]
}

// A scan is one reading of a text. It keeps to its table even if that is dropped meanwhile.
type scan struct {
	*table
	owner *automaton
	meter *Meter
	cells []atomic.Uint32
}

// begin reports false if the meter has stopped.
func (s *scan) begin(a *automaton, meter *Meter) bool {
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
	s.table, s.owner, s.meter, s.cells = t, a, meter, *t.cells.Load()
	return true
}

// next returns the state after a character of a class, or dead if the meter has stopped.
func (s *scan) next(from state, class uint32) state {
	if to := s.cells[from+class].Load(); to != unknown {
		return to
	}
	return s.workOut(from, class)
}

func (s *scan) workOut(from state, class uint32) state {
	s.mutex.Lock()
	if s.stateBytes > max(len(s.owner.patterns), 1)*bytesPerPattern {
		key, fresh := s.keys[from/s.width], newTable(s.program)
		s.mutex.Unlock()
		from = fresh.intern([]byte(key)) &^ notable
		tables.admit(s.owner, fresh)
		s.table = fresh
		s.mutex.Lock()
	}
	before := s.stateBytes
	to, steps := s.follow(from, class)
	grown := s.stateBytes - before
	s.cells = *s.table.cells.Load()
	s.mutex.Unlock()
	if grown > 0 {
		tables.charge(s.table, grown)
	}
	if !s.meter.Spend(steps) {
		return dead
	}
	return to
}

// matched returns the patterns that matched, if the state is notable.
func (s *scan) matched(at state) uint64 {
	if at <= notable {
		return 0
	}
	cells := s.cells[at-notable+s.width-matchCells:][:matchCells]
	return uint64(cells[0].Load()) | uint64(cells[1].Load())<<32
}
