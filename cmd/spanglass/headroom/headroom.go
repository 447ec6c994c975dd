// Package headroom paces the garbage collector for a server whose calls allocate much and keep little.
//
// By default Go collects whenever the heap has doubled, which for a small heap is every few dozen calls.
package headroom

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	usualPercent, mostPercent = 100, 400
	// mostBytes bounds the memory that is spent to save time. A larger heap just doubles.
	mostBytes = 80 << 20
)

// SoftLimit is the memory near which the collector works harder, rather than let the heap double.
// It leaves room under 1 GiB for the program's code, and for what is allocated during a collection.
const SoftLimit = 768 << 20

// Keep lets the heap grow between collections by four times what is live, up to 80 MiB, for the life of the process.
func Keep() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percent(live[0].Value.Uint64()))
	// An object that nothing holds is the runtime's only signal that a collection has ended.
	runtime.AddCleanup(new(*byte), func(struct{}) { Keep() }, struct{}{})
}

func percent(live uint64) int {
	return int(min(max(100*mostBytes/max(live, 1), usualPercent), mostPercent)) //nolint:gosec // at most mostPercent
}
