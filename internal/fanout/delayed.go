package fanout

import (
	"context"
	"sync"
	"time"
)

// After starts work once a delay has passed, and until then costs no goroutine. The caller must Wait.
func After(ctx context.Context, delay time.Duration, work func(context.Context) error) *Delayed {
	d := &Delayed{done: make(chan error, 1)}
	d.timer = time.AfterFunc(delay, func() { d.done <- Safely(ctx, work) })
	return d
}

// Delayed is work that has not started, or has.
type Delayed struct {
	timer *time.Timer
	done  chan error

	mutex       sync.Mutex
	isCalledOff bool
}

// CallOff keeps the work from starting, and reports whether it never will. It is safe from any goroutine.
func (d *Delayed) CallOff() bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.isCalledOff = d.isCalledOff || d.timer.Stop()
	return d.isCalledOff
}

// Wait calls the work off, or waits for it if it has started. Call it once.
func (d *Delayed) Wait() (started bool, err error) {
	if d.CallOff() {
		return false, nil
	}
	return true, <-d.done
}
