package regexset

import (
	"context"
	"errors"
)

// stepsBetweenLooks is well under a millisecond of work, and makes a look at the context cost next
// to nothing.
const stepsBetweenLooks = 16 << 10

// ErrTooManySteps is why a meter stopped that reached its limit.
var ErrTooManySteps = errors.New("the patterns take too many steps")

// Meter counts work in steps of about a byte, and stops it when a context ends. It is for one
// goroutine.
type Meter struct {
	ctx             context.Context
	spent, nextLook int
	limit, waited   int
	err             error
}

// NewMeter returns a meter that also stops after limit steps, unless that is 0.
func NewMeter(ctx context.Context, limit int) Meter { return Meter{ctx: ctx, limit: limit} }

// Spend counts steps, and reports whether the work may go on.
func (m *Meter) Spend(steps int) bool {
	m.spent += steps
	return m.spent < m.nextLook || m.look()
}

// wait is Spend for work that is done once for many texts, and so counts towards no limit.
func (m *Meter) wait(steps int) bool {
	if m.waited += steps; m.waited < stepsBetweenLooks {
		return m.err == nil
	}
	m.waited = 0
	return m.look()
}

func (m *Meter) look() bool {
	if m.err == nil {
		m.err = m.ctx.Err()
	}
	if m.err == nil && m.limit > 0 && m.spent > m.limit {
		m.err = ErrTooManySteps
	}
	if m.err == nil {
		m.nextLook = m.spent + stepsBetweenLooks
	}
	return m.err == nil
}

// Spent is the number of steps so far.
func (m *Meter) Spent() int { return m.spent }

// Err is why the meter stopped, or nil. What was found by then is incomplete.
func (m *Meter) Err() error { return m.err }
