// Package limit holds each organisation, and each of its credentials, to a rate of calls and a number in flight.
package limit

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/time/rate"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/memo"
	"example.com/spanglass/tenancy/principal"
)

const idleLife = time.Hour

// Limits are an organisation's allowance. Concurrency is counted on each replica, and so is the rest unless it is Shared.
type Limits struct {
	CallsPerMinute int32 `json:"calls_per_minute"`
	Burst          int32 `json:"burst"`
	Concurrency    int32 `json:"concurrency"`
}

// Defaults returns the limits of a new organisation.
func Defaults() Limits { return Limits{CallsPerMinute: 1200, Burst: 200, Concurrency: 32} }

// Validate refuses limits that would admit nothing.
func (l Limits) Validate() error {
	if l.CallsPerMinute < 1 || l.Burst < 1 || l.Concurrency < 1 {
		return fault.Invalid("calls per minute, burst and concurrency must each be 1 or more; they would be %d, %d and %d",
			l.CallsPerMinute, l.Burst, l.Concurrency)
	}
	return nil
}

// OfCredential is the part that one credential may use, so that a runaway agent leaves room for its colleagues:
// half of the calls, and three quarters of the slots.
func (l Limits) OfCredential() Limits {
	return Limits{l.CallsPerMinute - l.CallsPerMinute/2, l.Burst - l.Burst/2, l.Concurrency - l.Concurrency/4}
}

// Limiter admits calls.
type Limiter struct {
	now    func() time.Time
	meters *memo.Cache[meterKey, *meter]
	shared *Shared
	name   string
	wait   time.Duration
}

// A meter outlasts a change of limits, or an admin could have a new allowance with each change.
type meterKey struct {
	org, credential uuid.UUID
	whole           bool
}

type meter struct {
	meterKey
	who   string
	slots slots

	// mu, of the organisation's meter, guards the rest of both meters, and makes taking from them one
	// step.
	mu    sync.Mutex
	calls *rate.Limiter
	bucket
	// emptyUntil is when Redis last said that it would next have a call.
	emptyUntil time.Time
}

// bucket is a meter's limits, and its name in Redis.
type bucket struct {
	limits    Limits
	sharedKey string
}

// NewLimiter returns a limiter that counts within this process.
func NewLimiter(now func() time.Time) *Limiter {
	meters := memo.New[meterKey, *meter](memo.Options{Life: idleLife, Sliding: true})
	return &Limiter{now: now, meters: meters, wait: slotWait}
}

// Waiting sets how long a new limiter lets a call wait for a slot.
func (l *Limiter) Waiting(wait time.Duration) *Limiter {
	l.wait = wait
	return l
}

// Sharing makes a new limiter count with those of the same name on other replicas, unless shared is nil.
func (l *Limiter) Sharing(shared *Shared, name string) *Limiter {
	l.shared, l.name = shared, name
	return l
}

// Admit takes one call from the allowance, and a slot, which release gives back.
func (l *Limiter) Admit(ctx context.Context, who principal.Principal, limits Limits) (release func(), err error) {
	whole, own := l.metersOf(who)
	if err := l.spend(whole, own, limits); err != nil {
		return nil, err
	}
	if err := own.slots.occupy(ctx, own.who, limits.OfCredential().Concurrency, l.wait); err != nil {
		return nil, err
	}
	if err := whole.slots.occupy(ctx, whole.who, limits.Concurrency, l.wait); err != nil {
		own.slots.release()
		return nil, err
	}
	return func() { whole.slots.release(); own.slots.release() }, nil
}

// Spend takes one call from the allowance, for work that runs in a slot that is already held.
func (l *Limiter) Spend(who principal.Principal, limits Limits) error {
	whole, own := l.metersOf(who)
	return l.spend(whole, own, limits)
}

func (l *Limiter) metersOf(who principal.Principal) (whole, own *meter) {
	return l.meter(meterKey{org: who.Org, whole: true}, "organisation"),
		l.meter(meterKey{org: who.Org, credential: who.ID}, string(who.Kind))
}

func (l *Limiter) meter(key meterKey, who string) *meter {
	found, _ := l.meters.GetOrMake(key, func() *meter { return &meter{meterKey: key, who: who} })
	return found
}

// adjust holds a meter to the limits now in force. Higher ones fill its bucket faster, but put
// nothing in it.
func (l *Limiter) adjust(m *meter, limits Limits, now time.Time) {
	if m.calls != nil && m.limits == limits {
		return
	}
	perSecond, burst := rate.Limit(limits.CallsPerMinute)/60, int(limits.Burst)
	if m.calls == nil {
		m.calls = rate.NewLimiter(perSecond, burst)
	} else {
		m.calls.SetLimitAt(now, perSecond)
		m.calls.SetBurstAt(now, burst)
	}
	m.limits, m.emptyUntil = limits, time.Time{}
	if l.shared != nil {
		m.sharedKey = fmt.Sprintf("spanglass:%s:{%s}:%s:%s:%d:%d",
			l.name, m.org, m.who, m.credential, limits.CallsPerMinute, limits.Burst)
	}
}

// spend takes from both buckets or from neither, so that a refused flood costs the organisation nothing.
// The local buckets hold only the calls that this replica admitted, so they refuse nothing that the shared ones would
// give. They are asked first, which keeps a flood off Redis, and are up to date if Redis goes away.
func (l *Limiter) spend(whole, own *meter, limits Limits) error {
	whole.mu.Lock()
	defer whole.mu.Unlock()
	now := l.now()
	l.adjust(whole, limits, now)
	l.adjust(own, limits.OfCredential(), now)
	if err := refusal(whole, own, now); err != nil {
		return err
	}
	if l.shared != nil {
		wholeBucket, ownBucket := whole.bucket, own.bucket
		whole.mu.Unlock()
		wholeWait, ownWait := l.shared.spend(wholeBucket, ownBucket)
		whole.mu.Lock()
		now = l.now()
		if wholeWait+ownWait > 0 {
			whole.emptyUntil, own.emptyUntil = now.Add(wholeWait), now.Add(ownWait)
			return refusal(whole, own, now)
		}
	}
	whole.calls.ReserveN(now, 1)
	own.calls.ReserveN(now, 1)
	return nil
}

func refusal(whole, own *meter, now time.Time) error {
	binding := own
	if whole.wait(now) > own.wait(now) {
		binding = whole
	}
	if wait := binding.wait(now); wait > 0 {
		return fault.New(fault.RateLimited, "this %s is over its limit of %d calls a minute", binding.who, binding.limits.CallsPerMinute).
			WithRetry(wait)
	}
	return nil
}

func (m *meter) wait(now time.Time) time.Duration {
	local := time.Duration(max(0, 1-m.calls.TokensAt(now)) / float64(m.calls.Limit()) * float64(time.Second))
	return max(local, m.emptyUntil.Sub(now))
}
