package regexset

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"sync"
	"sync/atomic"
)

// A state is where its row starts in a table. A row has the next state for each class, which is unknown
// until it has been worked out. Two more cells have the patterns that matched just before the
// character that led here.
type state = uint32

const (
	matchCells = 2
	// notable marks a state at which a scan has something to do: a pattern matched, or none can any
	// more.
	notable state = 1 << 31
	dead          = notable
	unknown       = ^state(0)
)

// Of the last character, ^, $ and \b need only its kind. These are one of each.
var kindSamples = [...]rune{-1, '\n', 'a', ' '}

func kindOf(char rune) byte {
	switch {
	case char < 0:
		return 0
	case char == '\n':
		return 1
	case syntax.IsWordChar(char):
		return 2
	}
	return 3
}

// A table holds the states of an automaton that have been needed so far. Scans read it without a
// lock.
type table struct {
	*program
	width  uint32
	firsts [len(kindSamples)]state
	// cells is replaced as it grows. An old one stays right, and only lacks what was added since.
	cells  atomic.Pointer[[]atomic.Uint32]
	usedAt atomic.Int64

	mutex sync.Mutex
	// A key is the last character's kind, the patterns that matched, and the instructions that come
	// next.
	keys       []string
	states     map[string]state
	stateBytes int
	visited    []bool
	stack      []uint32
	trail      []uint32
	threads    []uint32
	key        []byte
}

const keyHead = 1 + 8

func newTable(p *program) *table {
	t := &table{
		program: p, width: matchCells + index(len(p.samples)),
		keys: []string{""}, states: map[string]state{}, visited: make([]bool, len(p.insts)),
	}
	t.cells.Store(new([]atomic.Uint32))
	var threads []uint32
	if p.direction == forwards {
		threads = p.starts
	}
	for kind := range byte(len(kindSamples)) {
		t.firsts[kind] = t.intern(appendKey(nil, kind, 0, threads))
	}
	return t
}

func appendKey(key []byte, kind byte, matched uint64, threads []uint32) []byte {
	key = binary.LittleEndian.AppendUint64(append(key, kind), matched)
	for _, thread := range threads {
		key = binary.AppendUvarint(key, uint64(thread))
	}
	return key
}

// intern returns the state with a key, and adds it if it is new.
func (t *table) intern(key []byte) state {
	if known, ok := t.states[string(key)]; ok {
		return known
	}
	const cellBytes, entryBytes = 4, 64
	cells, added := *t.cells.Load(), index(len(t.keys))*t.width
	if needed := int(added + t.width); needed > len(cells) {
		grown := make([]atomic.Uint32, needed+needed/2)
		for i := range cells {
			grown[i].Store(cells[i].Load())
		}
		t.stateBytes += (len(grown) - len(cells)) * cellBytes
		cells = grown
		t.cells.Store(&grown)
	}
	for class := range t.width - matchCells {
		cells[added+class].Store(unknown)
	}
	low, high := binary.LittleEndian.Uint32(key[1:]), binary.LittleEndian.Uint32(key[5:])
	cells[added+t.width-matchCells].Store(low)
	cells[added+t.width-1].Store(high)
	if low|high != 0 {
		added |= notable
	}
	t.keys = append(t.keys, string(key))
	t.states[t.keys[len(t.keys)-1]] = added
	t.stateBytes += len(key) + entryBytes
	return added
}

// follow works out a cell, under the lock. It also returns how many instructions that took.
func (t *table) follow(from state, class uint32) (to state, steps int) {
	char := t.samples[class]
	matched := t.advance(t.keys[from/t.width], char)
	if t.direction == backwards {
		slices.Sort(t.threads) // no match is preferred to another, so their order would only multiply states
		t.threads = slices.Compact(t.threads)
	}
	to = dead
	if t.direction == backwards || matched != 0 || len(t.threads) > 0 {
		t.key = appendKey(t.key[:0], kindOf(char), matched, t.threads)
		to = t.intern(t.key)
	}
	(*t.cells.Load())[from+class].Store(to)
	return to, len(t.trail)
}

// advance runs a state's instructions, the preferred first, up to and over one character. It leaves
// in threads the instructions that come after that, and returns the patterns that matched before
// it.
func (t *table) advance(key string, char rune) (matched uint64) {
	t.stack, t.trail, t.threads = t.stack[:0], t.trail[:0], t.threads[:0]
	t.key = append(t.key[:0], key...)
	for rest := t.key[keyHead:]; len(rest) > 0; {
		thread, size := binary.Uvarint(rest)
		t.stack, rest = append(t.stack, uint32(thread)), rest[size:] //nolint:gosec // it was written from a uint32
	}
	slices.Reverse(t.stack)
	if t.direction == backwards {
		t.stack = append(t.stack, t.starts...)
	}
	holds := syntax.EmptyOpContext(kindSamples[key[0]], char)
	for len(t.stack) > 0 {
		at := t.stack[len(t.stack)-1]
		t.stack = t.stack[:len(t.stack)-1]
		if t.visited[at] {
			continue
		}
		t.visited[at], t.trail = true, append(t.trail, at)
		switch inst := &t.insts[at]; inst.Op {
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			t.stack = append(t.stack, inst.Arg, inst.Out)
		case syntax.InstNop, syntax.InstCapture:
			t.stack = append(t.stack, inst.Out)
		case syntax.InstEmptyWidth:
			if inst.Arg&^uint32(holds) == 0 {
				t.stack = append(t.stack, inst.Out)
			}
		case syntax.InstMatch:
			matched |= 1 << inst.Arg
			if t.direction == forwards {
				t.stack = t.stack[:0] // what is left is less preferred than this match
			}
		default:
			if char >= 0 && inst.MatchRune(char) {
				t.threads = append(t.threads, inst.Out)
			}
		}
	}
	for _, at := range t.trail {
		t.visited[at] = false
	}
	return matched
}
