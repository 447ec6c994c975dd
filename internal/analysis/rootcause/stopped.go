package rootcause

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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
	var traced, counted, logged signs
	volume := map[string]float64{}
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
		f := stoppedSince(sys, first, since, weights, "no request, trace or log line has come from it or from any other service, "+
			"so either all of them are down or their telemetry is lost on its way")
		f.isOfAll = true
		out.findings.add(f)
		return out
	}
	for _, f := range stoppedLogs(sys, weights, func(string) bool { return true }) {
		out.findings.add(f)
	}
	return out
}

func stoppedSince(sys *system, service string, since int64, weights Weights, claim string) Finding {
	f := Finding{Kind: Stopped, Service: service, Claim: claim, Evidence: leastEvidence, rise: riseAt(since, true)}
	f.Score, f.rise.fromStart = weights.Errors*collapseFactor, since == sys.Window.Start.UnixNano()
	return f
}

// findNamedAndStopped is for logs alone. A service that logs no more is down, and not only starved of
// requests, if the new errors of another name it.
func findNamedAndStopped(sys *system, symptoms findings, weights Weights) outcome {
	var complaints []string
	for _, own := range symptoms {
		for _, f := range own {
			if f.Kind == NewLines {
				complaints = append(complaints, f.Line.Message)
			}
		}
	}
	out := newOutcome()
	if sys.Incomplete || complaints == nil {
		return out
	}
	said := strings.Join(complaints, " ")
	for _, f := range stoppedLogs(sys, weights, func(service string) bool { return slices.Contains(wordsOf(said, service), service) }) {
		f.Score, f.Claim = weights.Errors, f.Claim+", and the errors of others name it"
		out.findings.add(f)
	}
	return out
}

// stoppedLogs looks among the chosen services of which there is nothing but lines.
func stoppedLogs(sys *system, weights Weights, isChosen func(service string) bool) (found []Finding) {
	lines := map[string]*signs{}
	for _, t := range sys.templates {
		if sys.sightings[t.service].requests == (periods{}) {
			for _, l := range t.lines {
				at(lines, t.service, newOf[signs]).note(l.current, l.Time, 1)
			}
		}
	}
	for service, own := range inOrder(lines) {
		since, perMinute, stopped := own.hush(sys, Covered(sys.Baseline.AllLines))
		if stopped && covers(sys.Window.AllLines, since, sys.Window.End.UnixNano()-1) && isChosen(service) && logsSteadily(sys, service) {
			claim := fmt.Sprintf("its logs stopped, after %s lines a minute in the baseline", number(perMinute))
			found = append(found, stoppedSince(sys, service, since, weights, claim))
		}
	}
	return found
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
