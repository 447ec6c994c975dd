package rootcause

import (
	"cmp"
	"fmt"
	"time"
)

// shortestHush is more than telemetry takes to arrive.
const shortestHush = 3 * time.Minute

// signs are when something was heard of a service, or of any.
type signs struct {
	// usual counts those of the baseline, and last is the newest of the window.
	usual float64
	last  int64
}

func (s *signs) note(current bool, at int64, count float64) {
	if !current {
		s.usual += count
	} else if count > 0 {
		s.last = max(s.last, at)
	}
}

// hush returns since when nothing has come, if so much was due by the window's end that that is no
// chance. The baseline's signs were counted over the given time.
func (s signs) hush(sys *system, over time.Duration) (since int64, perMinute float64, ok bool) {
	since, perMinute = max(s.last, sys.Window.Start.UnixNano()), s.usual/max(over.Minutes(), negligible)
	quiet := time.Duration(sys.Window.End.UnixNano() - since)
	isLong := quiet >= shortestHush && float64(quiet) > silentShare*float64(sys.Window.Length())
	return since, perMinute, isLong && perMinute*quiet.Minutes() >= 2*fewestMissed
}

// findStopped looks for telemetry that has ceased, where nothing else was found: all of it, or the
// lines of a service of which there is nothing but lines.
func findStopped(sys *system, weights Weights) outcome {
	out := newOutcome()
	if sys.Incomplete {
		return out
	}
	report := func(service string, since int64, claim string) {
		f := Finding{Kind: Stopped, Service: service, Claim: claim, Evidence: leastEvidence, rise: riseAt(since, true)}
		f.Score, f.rise.fromStart = weights.Errors*collapseFactor, since == sys.Window.Start.UnixNano()
		out.findings.add(f)
	}
	var traced, counted, logged signs
	lines, volume := map[string]*signs{}, map[string]float64{}
	for _, r := range sys.requests {
		traced.note(r.current, r.end, 1)
	}
	for _, counts := range sys.counts {
		for _, c := range counts {
			counted.note(c.current, c.Time+int64(time.Minute), c.Requests)
		}
	}
	for _, t := range sys.templates {
		for _, l := range t.lines {
			logged.note(l.current, l.Time, 1)
			at(lines, t.service, newOf[signs]).note(l.current, l.Time, 1)
		}
	}
	// A sample's newest trace is not the newest.
	if len(sys.Window.Traces) > 0 && !sys.Window.AllTraces {
		return out
	}
	all := signs{usual: max(traced.usual, counted.usual, logged.usual), last: max(traced.last, counted.last, logged.last)}
	if since, _, stopped := all.hush(sys, sys.Baseline.Duration()); stopped {
		for service, seen := range sys.sightings {
			volume[service] = seen.requests.baseline + negligible*seen.lines.baseline
		}
		first := cmp.Or(cmp.Or(sys.entries()...), heaviest(volume))
		if sys.knows(sys.Asked) {
			first = sys.Asked
		}
		report(first, since, "no request, trace or log line has come from it or from any other service, "+
			"so either all of them are down or their telemetry is lost on its way")
		return out
	}
	for service, own := range inOrder(lines) {
		since, perMinute, stopped := own.hush(sys, Covered(sys.Baseline.AllLines))
		isAlone := sys.sightings[service].requests == periods{}
		if stopped && isAlone && covers(sys.Window.AllLines, since, sys.Window.End.UnixNano()-1) && logsSteadily(sys, service) {
			report(service, since, fmt.Sprintf("its logs stopped, after %s lines a minute in the baseline", number(perMinute)))
		}
	}
	return out
}

// logsSteadily tells a service from a job that logs in bursts: it has lines in nearly every part of
// the baseline.
func logsSteadily(sys *system, service string) bool {
	const parts, leastShare = 5, 0.9
	type part struct{ stretch, number int }
	heard := map[part]bool{}
	for _, l := range sys.Baseline.Lines {
		for i, stretch := range sys.Baseline.AllLines {
			if l.Service == service && within(stretch, l.Time) {
				heard[part{i, int(parts * (l.Time - stretch.Start.UnixNano()) / int64(stretch.Length()))}] = true
			}
		}
	}
	return float64(len(heard)) >= leastShare*parts*float64(len(sys.Baseline.AllLines))
}
