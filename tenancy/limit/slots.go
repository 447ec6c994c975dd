package limit

import (
	"context"
	"slices"
	"sync"
	"time"

	"example.com/spanglass/internal/fault"
)

// Agents fire calls in parallel, so one that finds no free slot waits this long before it is
// refused.
const slotWait = 500 * time.Millisecond

// slots count calls in flight, under a limit that may change while they run.
type slots struct {
	mu   sync.Mutex
	used int32
	// waiting is oldest first. A call that ends hands its slot to the first, by closing its channel.
	waiting []chan struct{}
	most    int32
}

func (s *slots) occupy(ctx context.Context, who string, most int32, wait time.Duration) error {
	turn := s.ask(most)
	if turn == nil {
		return nil
	}
	select {
	case <-turn:
	case <-ctx.Done():
	case <-time.After(wait):
	}
	if !s.leave(turn) {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fault.New(fault.RateLimited, "this %s is at its limit of %d calls in flight", who, most).
		WithHint("Wait for a running call to finish.").WithRetry(time.Second)
}

// ask takes a slot and returns nil, or returns what to wait for.
func (s *slots) ask(most int32) (turn chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.most = most
	if s.used < most {
		s.used++
		return nil
	}
	turn = make(chan struct{})
	s.waiting = append(s.waiting, turn)
	return turn
}

// leave ends a wait, and reports whether it was in vain.
func (s *slots) leave(turn chan struct{}) (inVain bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := slices.Index(s.waiting, turn)
	if at >= 0 {
		s.waiting = slices.Delete(s.waiting, at, at+1)
	}
	return at >= 0
}

func (s *slots) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.waiting) == 0 || s.used > s.most {
		s.used--
		return
	}
	close(s.waiting[0])
	s.waiting = s.waiting[1:]
}
