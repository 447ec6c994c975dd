package regexset

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// mostBytes is for all tables of the process: a few dozen busy sets of 32 patterns, or thousands of
// small ones.
const mostBytes = 32 << 20

// tables is shared by every pattern, as the memory is. Nothing in it can change a result.
var tables = ledger{most: mostBytes, accounts: map[*table]*account{}}

// A ledger drops the tables that have gone unused for longest, when all together are too large.
type ledger struct {
	// clock ticks whenever a table grows.
	clock atomic.Int64

	mutex       sync.Mutex
	most, bytes int
	accounts    map[*table]*account
}

type account struct {
	holder *automaton
	bytes  int
	// usedAt is a copy of the table's, which holds still while accounts are sorted.
	usedAt int64
}

// touch seldom writes, so that cores do not fight over a table that they share.
func (l *ledger) touch(t *table) {
	if now := l.clock.Load(); t.usedAt.Load() != now {
		t.usedAt.Store(now)
	}
}

// admit makes a new table that of an automaton.
func (l *ledger) admit(holder *automaton, t *table) {
	const tableBytes, instBytes, rangeBytes, setBytes, runeBytes = 2048, 64, 16, 40, 5
	size := tableBytes + len(t.insts)*instBytes + len(t.lows)*rangeBytes +
		len(t.sets)*setBytes + t.setRunes*runeBytes + t.stateBytes
	l.mutex.Lock()
	if former := holder.current.Load(); former != nil {
		l.drop(former)
	}
	l.accounts[t] = &account{holder: holder}
	l.touch(t)
	holder.current.Store(t)
	l.mutex.Unlock()
	l.charge(t, size)
}

func (l *ledger) charge(t *table, bytes int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.accounts[t] == nil {
		return // it was dropped, and goes when its scans end
	}
	l.accounts[t].bytes += bytes
	l.bytes += bytes
	t.usedAt.Store(l.clock.Add(1))
	if l.bytes > l.most {
		l.makeRoom()
	}
}

// makeRoom frees an eighth, so that it seldom has to sort.
func (l *ledger) makeRoom() {
	for t, account := range l.accounts {
		account.usedAt = t.usedAt.Load()
	}
	byUse := func(a, b *table) int { return cmp.Compare(l.accounts[a].usedAt, l.accounts[b].usedAt) }
	for _, t := range slices.SortedFunc(maps.Keys(l.accounts), byUse) {
		if l.bytes <= l.most-l.most/8 {
			return
		}
		l.drop(t)
	}
}

func (l *ledger) drop(t *table) {
	l.accounts[t].holder.current.Store(nil)
	l.bytes -= l.accounts[t].bytes
	delete(l.accounts, t)
}
