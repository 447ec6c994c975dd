package headroom_test

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"example.com/spanglass/cmd/spanglass/headroom"
)

func TestThePaceFollowsTheLiveHeap(t *testing.T) {
	headroom.Keep()
	for _, step := range []struct {
		heldMiB     int
		least, most uint64
	}{{0, 400, 400}, {50, 145, 160}, {200, 100, 100}, {0, 400, 400}} {
		held := make([]byte, step.heldMiB<<20)
		percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
			runtime.GC()
			metrics.Read(percent)
			got := percent[0].Value.Uint64()
			if got >= step.least && got <= step.most {
				break
			}
			if time.Since(began) > 30*time.Second {
				t.Fatalf("with %d MiB held, the heap may grow by %d%%", step.heldMiB, got)
			}
		}
		runtime.KeepAlive(held)
	}
}
