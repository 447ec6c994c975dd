package rootcause

import (
	"math"
	"slices"
	"time"
)

// Resource is what a gauge measures.
type Resource string

// The resources. CPU is in cores and Memory in bytes. Restarts are a count, and the rest are shares
// from 0 to 1.
const (
	CPU         Resource = "cpu"
	Throttling  Resource = "throttling"
	Memory      Resource = "memory"
	MemoryLimit Resource = "memory_limit"
	Restarts    Resource = "restarts"
	Down        Resource = "down"
	HostCPU     Resource = "host_cpu"
	HostSteal   Resource = "host_steal"
	HostMemory  Resource = "host_memory"
	// These three are read from a virtualisation platform.
	NodeCPU Resource = "node_cpu"
	VMCPU   Resource = "vm_cpu"
	VMDown  Resource = "vm_down"
	// PodDown is read from Kubernetes: the pod was killed or evicted, or cannot run.
	PodDown Resource = "pod_down"
)

const (
	// Lag is how long after the window a reading may still describe it.
	Lag = time.Minute
	// LeadIn is the time before the window that stands in for a baseline which is shorter than that.
	LeadIn = 10 * time.Minute
)

const mebibyte = 1 << 20

// A resource's weight says how surely its strain hurts requests.
const (
	// decisive is for what slows or stops them by itself.
	decisive = 1
	// likely is for memory that is nearly full, which hurts once it runs out.
	likely = 0.5
	// possible is for memory that grew, as it does in any cache.
	possible = 0.25
)

const (
	// busyQuantile is the reading of the baseline that a peak must exceed by the limit's factor. It
	// is above the median, so that a gauge which swings is held against its highs.
	busyQuantile = 0.75
	// levelSize is the size of a strain that reached a fixed level, beyond which it cannot grow much.
	levelSize = 0.75
)

// limit says when a resource is strained: at level or more, and at factor times the usual. floor is
// added to both sides of that, so that a rise from next to nothing does not count.
type limit struct{ level, factor, floor, weight float64 }

func (r Resource) limit() limit {
	switch r {
	case CPU: // The pod's limit is unknown, so only growth can tell.
		return limit{factor: 2, floor: 0.1, weight: decisive}
	case Memory:
		return limit{factor: 1.5, floor: 64 * mebibyte, weight: possible}
	case Throttling, HostSteal: // Time withheld hurts long before it is all.
		return limit{level: 0.2, factor: 2, floor: 0.05, weight: decisive}
	case Restarts, Down, VMDown, PodDown: // These are 0 or at least 1, but for rounding.
		return limit{level: 0.9, factor: 2, floor: 0.1, weight: decisive}
	case MemoryLimit, HostMemory: // Healthy runtimes fill most of their memory.
		return limit{level: 0.92, factor: 1.1, weight: likely}
	}
	// The CPU of a host, node or VM: queues grow steeply near the top.
	return limit{level: 0.85, factor: 1.2, weight: decisive}
}

// stops reports whether the resource says that something does not run at all.
func (r Resource) stops() bool { return r == Down || r == VMDown || r == PodDown }

// reading is a gauge that is strained in the window.
type reading struct {
	*Gauge
	peak, usual float64
	// compared is false if nothing was measured before.
	compared bool
	// steady means that it was as high before. That is no news, but may be why a service on it is
	// slow.
	steady  bool
	onset   int64
	ongoing bool
}

func readGauge(sys *system, g *Gauge) (r reading, strained bool) {
	before, now, times := splitPoints(sys, g)
	l := g.Resource.limit()
	r = reading{Gauge: g, peak: peakOf(now), usual: median(before), compared: len(before) > 0}
	r.steady = r.peak+l.floor < l.factor*(quantile(before, busyQuantile)+l.floor)
	switch {
	case len(now) == 0, r.peak < l.level:
		return r, false
	case !r.compared && l.level == 0:
		return r, false
	case r.steady && r.Resource != NodeCPU && r.Resource != HostCPU:
		return r, false
	}
	high := func(value float64) bool { return value >= min((r.peak+r.usual)/2, r.peak) }
	r.onset, r.ongoing = times[slices.IndexFunc(now, high)], high(now[len(now)-1])
	return r, true
}

// splitPoints returns a gauge's values in the baseline and in the window, and the latter's times.
func splitPoints(sys *system, g *Gauge) (before, now []float64, times []int64) {
	start, end := sys.Window.Start.UnixNano(), sys.Window.End.Add(Lag).UnixNano()
	// The time before the window is no baseline if the trouble is known to have begun by then.
	useLeadIn := sys.Baseline.Duration() < LeadIn && len(sys.Began) == 0
	for _, point := range g.Points {
		when := point.UnixMilli * int64(time.Millisecond)
		switch {
		case math.IsNaN(point.Value) || math.IsInf(point.Value, 0):
		case start < when && when <= end:
			now, times = append(now, point.Value), append(times, when)
		case sys.Baseline.Holds(when), useLeadIn && start-int64(LeadIn) < when && when <= start:
			before = append(before, point.Value)
		}
	}
	return before, now, times
}

// peakOf is the highest value that two readings in a row reach. One among several is a spike.
func peakOf(values []float64) (peak float64) {
	if len(values) == 1 {
		return max(values[0], 0)
	}
	for i := 1; i < len(values); i++ {
		peak = max(peak, min(values[i-1], values[i]))
	}
	return peak
}

// size is from 0 to 1.
func (r reading) size() float64 {
	l := r.Resource.limit()
	if l.level > 0 {
		return levelSize
	}
	// Ordinary swings of load come close to the least factor, so only what exceeds that counts.
	doublings := math.Log2((r.peak + l.floor) / (r.usual + l.floor))
	excess := doublings - math.Log2(l.factor)
	return excess * excess / (excess*excess + 1)
}
