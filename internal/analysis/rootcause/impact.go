package rootcause

import (
	"maps"
	"math"
	"slices"
)

// reach is how far the first suspect's trouble went. It is zero if there is no suspect.
type reach struct {
	// touched are the suspect and the services that waited on its bad requests, sorted.
	touched []string
	// slowed is the share of the window's traces that it delayed.
	slowed float64
}

func reachOfFirst(sys *system, suspects []Suspect, failing map[string]rise, found findings) reach {
	if len(suspects) == 0 {
		return reach{}
	}
	first := suspects[0]
	touched := map[string]bool{first.Service: true}
	waited, delayed := map[*visit]bool{}, map[*request]bool{}
	for _, f := range first.Findings {
		for _, t := range f.rise.hits() {
			if t.visit != nil && t.value > 0 {
				delayed[t.visit.request] = true
			}
			for v := t.visit; v != nil && !waited[v]; v = v.caller() {
				waited[v], touched[v.Service] = true, true
			}
		}
	}
	above := sys.graph.callers.reach(first.Service)
	for service := range failing {
		// Without traces, any service that fails too may have waited on it.
		if above[service] || len(sys.visits) == 0 {
			touched[service] = true
		}
	}
	for service, own := range found {
		if slices.ContainsFunc(own, func(f Finding) bool { return f.isEcho && (above[service] || f.echoOf != "") }) {
			touched[service] = true
		}
	}
	for _, other := range suspects[1:] {
		if !above[other.Service] && len(sys.visits) == 0 && other.Onset.Sub(first.Onset).Abs() > onsetSlack {
			delete(touched, other.Service) // it has an incident of its own
		}
	}
	return reach{
		touched: slices.Sorted(maps.Keys(touched)),
		slowed:  tally{sys.traces.window, float64(len(delayed))}.share(),
	}
}

// agreement is how far metrics, which are estimates, may be from the count of all traces.
const agreement = 0.08

// impactOf counts the requests at the entry: in metrics, unless those show that every trace is kept
// and all were read. It returns nil if the window has none.
func impactOf(sys *system, reach reach) *Impact {
	entries := sys.entries()
	if !sys.graph.known() && len(sys.visits) == 0 && len(sys.counts) > 0 {
		entries = []string{busiest(sys.counts, reach.touched)}
	}
	withCounts := those(entries, func(service string) bool { return sys.counts[service] != nil })

	requests, failed, source := sys.traces, periods{}, FromSample
	for _, r := range sys.requests {
		failed.add(r.current, boolean(len(r.visits) > 0 && r.visits[0].Failed))
	}
	counted, countedFailed := sys.totals(withCounts)
	switch {
	case sys.Window.AllTraces && len(withCounts) > 0 && math.Abs(requests.window-counted.window) <= agreement*counted.window:
		if source = Exact; sys.Counted != ByServices {
			source = FromAllKept // they agree for having the same source
		}
	// Metrics that count far fewer failures than the traces hold cannot see them.
	case len(withCounts) > 0 && 2*countedFailed.window >= failed.window:
		entries, requests, failed, source = withCounts, counted, countedFailed, sys.Counted.source()
	case sys.Window.AllTraces:
		source = FromAllKept
	}
	if requests.window == 0 {
		return nil
	}
	return &Impact{
		Entries: entries, Total: requests.window, Failed: failed.window, Source: source,
		BaselineFailedShare: tally{requests.baseline, failed.baseline}.share(),
		Touched:             reach.touched, Slowed: reach.slowed,
	}
}

// totals adds up what the metrics counted of some services.
func (sys *system) totals(services []string) (requests, failed periods) {
	for _, service := range services {
		for _, c := range sys.counts[service] {
			requests.add(c.current, c.Requests)
			failed.add(c.current, c.Errors)
		}
	}
	return requests, failed
}

// busiest is the best guess at the entry where no calls are known: one that felt the trouble, if any did.
func busiest(counts map[string][]counted, touched []string) string {
	requests := map[string]float64{}
	for service, own := range counts {
		if _, isTouched := slices.BinarySearch(touched, service); !isTouched && len(touched) > 0 && counts[touched[0]] != nil {
			continue
		}
		for _, c := range own {
			requests[service] += c.Requests
		}
	}
	return heaviest(requests)
}

// Counter is what counted the requests.
type Counter int

// The counters. Span metrics are made before the sampling in some systems, and after it in others.
const (
	ByServices Counter = iota
	BySpanMetrics
	ByTraceStore
)

func (c Counter) source() ImpactSource {
	return map[Counter]ImpactSource{ByServices: FromCounts, BySpanMetrics: FromSpanMetrics, ByTraceStore: FromAllKept}[c]
}
