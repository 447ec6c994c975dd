package rootcause

import (
	"fmt"
	"slices"
	"time"
)

const (
	// collapse is the fall in traffic that is an outage rather than a quiet spell.
	collapse = 10
	// collapseFactor lowers a collapse at the entry, whose cause may well lie outside the system.
	collapseFactor = 1.0 / 3
	// silentShare is the part of the window for which a service's metrics must be missing while
	// others' go on. Less may be a late scrape.
	silentShare = 0.2
	// fewestMissed is how many requests it would have had in that time. With fewer it may be idle.
	fewestMissed = leastEvidence
	// chancesPerMinute turns a rate of requests into a share. It only has to be far above any rate.
	chancesPerMinute = 1e6
)

// traffic is a service's requests a minute in the baseline and in the window, and the evidence that
// they fell. It is zero if they are unknown.
type traffic struct{ was, is, evidence float64 }

func (sys *system) traffic(service string) traffic {
	var requests periods
	if sys.Window.AllTraces && sys.Baseline.AllTraces && sys.traced(service) {
		requests = sys.visited[service]
	} else {
		for _, c := range sys.counts[service] {
			requests.add(c.current, c.Requests)
		}
	}
	before, now := sys.Baseline.Duration().Minutes(), sys.Window.Length().Minutes()
	was := tally{chancesPerMinute * before, requests.baseline}
	is := tally{chancesPerMinute * now, requests.window}
	return traffic{was: was.hits / before, is: is.hits / now, evidence: excess(was, is)}
}

// findSilence looks for a service that is gone without a caller to say so: one whose metrics
// stopped, or one at the entry. A service that merely lost traffic is a victim.
func findSilence(sys *system, weights Weights) outcome {
	start := sys.Window.Start.UnixNano()
	var newest int64
	for _, c := range sys.Window.Counts {
		newest = max(newest, c.Time)
	}
	// A window without any data says more about the telemetry than about the services.
	windowHasData := len(sys.Window.Traces)+len(sys.Window.Lines) > 0 ||
		slices.ContainsFunc(sys.Window.Counts, func(c Count) bool { return c.Requests > 0 })
	entries := sys.entries()

	out := newOutcome()
	for _, service := range sys.services {
		t, last := sys.traffic(service), start
		for _, c := range sys.counts[service] {
			last = max(last, c.Time)
		}
		silent := time.Duration(newest - last)
		stopped := len(sys.counts[service]) > 0 && !sys.traced(service) &&
			float64(silent) > silentShare*float64(sys.Window.Length()) &&
			t.was*silent.Minutes() >= fewestMissed
		_, isEntry := slices.BinarySearch(entries, service)
		collapsed := isEntry && windowHasData && t.evidence >= leastEvidence && t.is*collapse <= t.was

		f := Finding{Kind: Silence, Service: service, Evidence: max(t.evidence, leastEvidence)}
		switch {
		case stopped:
			f.Score, f.rise = weights.Errors, riseAt(last, true)
			f.Claim = fmt.Sprintf("its metrics stopped, after %s requests a minute in the baseline",
				number(t.was))
			out.findings.add(f)
		case collapsed:
			f.Score, f.rise = weights.Errors*collapseFactor, riseAt(start, true)
			f.rise.fromStart = true
			f.Claim = fmt.Sprintf(
				"it gets %s requests a minute, against %s in the baseline, and no traced service calls it",
				number(t.is), number(t.was))
			out.findings.add(f)
		}
	}
	return out
}
