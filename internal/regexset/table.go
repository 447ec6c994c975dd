package regexset

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"sync"
	"sync/atomic"
)

// A state is its number in a table, and perhaps the bit notable.
type state = uint16

const (
	// notable marks a state at which a scan has something to do: a pattern matched, or none can any
	// more.
	notable state = 1 << 15
	// dead is where a forward scan is once no match can follow.
	dead state = 0
	// unknown stands for a move that has not been worked out.
	unknown    = ^state(0)
	mostStates = int(unknown &^ notable)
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

// A table holds the states of an automaton that have been needed so far.
type table struct {
	*program
	firsts [len(kindSamples)][lanes]state
	// latest is replaced as the table grows. An old one stays right, and only lacks what was added
	// since.
	latest atomic.Pointer[chart]
	usedAt atomic.Int64

	mutex sync.Mutex
	// A key is the last character's kind, the lane, the patterns that matched, and the instructions
	// that come next.
	keys    []string
	matches []uint64
	states  map[string]state
	// uncharted has the moves that the latest chart lacks, and misses counts the times that one was
	// needed.
	uncharted  map[move]state
	misses     int
	stateBytes int
	visited    []bool
	stack      []uint32
	trail      []uint32
	threads    []uint32
	key        []byte
}

const keyHead = 2 + 8

func newTable(p *program) *table {
	t := &table{
		program: p, keys: []string{""}, matches: []uint64{0}, states: map[string]state{},
		uncharted: map[move]state{}, visited: make([]bool, len(p.insts)),
	}
	t.latest.Store(emptyChart)
	var threads []uint32
	if p.direction == forwards {
		threads = p.starts[0]
	}
	for kind := range byte(len(kindSamples)) {
		for lane := range byte(len(p.starts)) { //nolint:gosec // at most three
			t.firsts[kind][lane] = t.intern(appendKey(nil, kind, lane, 0, threads))
		}
	}
	return t
}

func appendKey(key []byte, kind, lane byte, matched uint64, threads []uint32) []byte {
	key = binary.LittleEndian.AppendUint64(append(key, kind, lane), matched)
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
	const cellBytes, entryBytes = 3, 72 // a cell's third byte is its share of what is not charted yet
	added := state(len(t.keys))         //nolint:gosec // a full table is started afresh
	matched := binary.LittleEndian.Uint64(key[2:])
	if matched != 0 {
		added |= notable
	}
	t.keys, t.matches = append(t.keys, string(key)), append(t.matches, matched)
	t.states[t.keys[len(t.keys)-1]] = added
	t.stateBytes += len(key) + entryBytes + cellBytes*int(t.columns)
	return added
}

// missed returns a move that a scan's chart lacks, under the lock. It also returns how many
// instructions that took.
func (t *table) missed(step move) (to state, steps int) {
	// A new chart is a copy of every cell, so it waits until the misses have cost about as much.
	const rareBytes, bytesPerMiss, fewestMisses = 32, 512, 24
	to, isKnown := t.uncharted[step]
	if !isKnown {
		to = t.follow(step)
		t.uncharted[step], steps = to, len(t.trail)
		if step.class >= t.columns {
			t.stateBytes += rareBytes
		}
	}
	chartBytes := 2*len(t.keys)*int(t.columns) + rareBytes*len(t.latest.Load().rare)
	if t.misses++; t.misses < fewestMisses+chartBytes/bytesPerMiss {
		return to, steps
	}
	if t.latest.Load() == emptyChart {
		t.stateBytes += byCharBytes
	}
	t.latest.Store(t.latest.Load().with(&t.alphabet, t.matches, t.uncharted))
	clear(t.uncharted)
	t.misses = 0
	return to, steps
}

func (t *table) follow(step move) state {
	key, char := t.keys[step.from], t.samples[step.class]
	matched := t.advance(key, char)
	if t.direction == backwards {
		slices.Sort(t.threads) // no match is preferred to another, so their order would only multiply states
		t.threads = slices.Compact(t.threads)
	}
	if t.direction == forwards && matched == 0 && len(t.threads) == 0 {
		return dead | notable
	}
	t.key = appendKey(t.key[:0], kindOf(char), key[1], matched, t.threads)
	return t.intern(t.key)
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
		t.stack = append(t.stack, t.starts[key[1]]...)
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
