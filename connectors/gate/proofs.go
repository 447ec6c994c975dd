package gate

import (
	"sync"
	"time"
)

const (
	// proofLife is how long a change to the backend's release or flags can go unnoticed.
	proofLife = time.Minute
	// mostProofs is far more labels than are listed in that time.
	mostProofs = 256
)

// Proofs remember which lists of a backend were seen to obey their selector. Lists of labels carry
// nothing by which to check them, and some releases and settings ignore the selector in silence.
// The zero value is ready for use.
type Proofs struct {
	mu    sync.Mutex
	since time.Time
	lists map[string]bool
}

// Obeys reports whether a list keeps to its selector. Call it only after the list gave something.
// ofNothing asks for the same list and window with a selector that matches nothing, and counts the items.
func (p *Proofs) Obeys(list string, ofNothing func() (int, error)) (bool, error) {
	isKnown := false
	if p.with(func() { isKnown = p.lists[list] }); isKnown {
		return true, nil
	}
	if items, err := ofNothing(); err != nil || items > 0 {
		return false, err
	}
	p.with(func() { p.lists[list] = true })
	return true, nil
}

func (p *Proofs) with(work func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.since) > proofLife || len(p.lists) >= mostProofs {
		p.since, p.lists = time.Now(), map[string]bool{}
	}
	work()
}
