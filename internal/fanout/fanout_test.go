package fanout_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
)

func TestMapKeepsEachOutcomeInOrderAndAPanicIsOneOfThem(t *testing.T) {
	refused := errors.New("refused")
	outcomes := fanout.Map(t.Context(), 2, []int{1, 2, 0, 4}, func(ctx context.Context, n int) (int, error) {
		if n == 2 {
			return 0, refused
		}
		return 8 / n, ctx.Err()
	})
	if outcomes[0] != (fanout.Outcome[int]{Value: 8}) || outcomes[3] != (fanout.Outcome[int]{Value: 2}) {
		t.Errorf("the items that worked gave %v and %v", outcomes[0], outcomes[3])
	}
	if !errors.Is(outcomes[1].Err, refused) {
		t.Errorf("the failure is %v", outcomes[1].Err)
	}
	panicked := outcomes[2].Err
	if !fault.Is(panicked, fault.Internal) || strings.Contains(panicked.Error(), "divide") {
		t.Errorf("the panic became %v, and not an internal fault that withholds its cause", panicked)
	}
}

func TestAPanicCancelsTheRestAndIsReturned(t *testing.T) {
	wait := func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	}
	explode := func(context.Context) error { panic("bad reply") }
	for _, works := range [][]func(context.Context) error{{wait, explode, wait}, {explode}} {
		if err := fanout.All(t.Context(), works...); !fault.Is(err, fault.Internal) {
			t.Errorf("%d pieces of work gave %v", len(works), err)
		}
	}
}

func TestNoMoreThanTheBoundRunAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running atomic.Int64
		seen := make([]int64, 10)
		err := fanout.Each(t.Context(), 3, []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, func(_ context.Context, i int) error {
			seen[i] = running.Add(1)
			time.Sleep(time.Second)
			running.Add(-1)
			return nil
		})
		if err != nil || slices.Max(seen) != 3 || slices.Min(seen) == 0 {
			t.Errorf("the items saw %v running, and the error is %v", seen, err)
		}
	})
}

func TestDelayedWorkRunsOnlyIfItIsNotCalledOffInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int64
		work := func(context.Context) error {
			time.Sleep(time.Minute)
			runs.Add(1)
			panic("late")
		}
		early, late := fanout.After(t.Context(), time.Second, work), fanout.After(t.Context(), time.Second, work)
		wasInTime := early.CallOff()
		time.Sleep(2 * time.Second)
		if started, err := early.Wait(); !wasInTime || started || err != nil {
			t.Errorf("work that was called off gave %v, %v, %v", wasInTime, started, err)
		}
		if started, err := late.Wait(); !started || !fault.Is(err, fault.Internal) || runs.Load() != 1 {
			t.Errorf("work that had started gave %v, %v, after %d runs", started, err, runs.Load())
		}
	})
}
