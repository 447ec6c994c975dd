package rootcause

import (
	"fmt"
	"math"
)

const (
	// relayedDiscount is what a service's errors lose if all of them blame another server.
	relayedDiscount = 0.5
	// requestsPerMean is how many requests a step needs for its mean to count as a whole trial. The
	// mean of one request is noise.
	requestsPerMean = 2
)

func (c counted) trial(size, hits float64) trial {
	return trial{tally: tally{size, min(hits, size)}, time: c.Time, current: c.current, slice: c.slice, place: c.Place}
}

// findErrorRates judges services by the errors in their request metrics. These cover every request
// but cannot tell where a failure starts, so they count only where traces have not settled that.
func findErrorRates(sys *system, rates map[string]rise, inTraces findings, weights Weights) outcome {
	out := newOutcome()
	for service, r := range inOrder(rates) {
		if !r.marked() && !r.unheardOf() {
			if !sys.traced(service) {
				out.chronic = append(out.chronic, chronicFailures(service, r, "of its requests fail")...)
			}
			continue
		}
		origin, failedInTraces := sys.origins[service]
		passesOn := failedInTraces && origin.share() < mostlyOwn
		if passesOn || inTraces.has(service, OwnErrors, DependencyErrors, Unanswered) {
			continue
		}
		f := newFinding(ErrorRate, service, r, weights.Metrics)
		f.Claim = fmt.Sprintf("%s of its requests fail, against %s in the baseline",
			percent(r.is), percent(r.usual()))
		f.amount = r.lift() * r.is.size
		if failedInTraces {
			example := origin.example
			f.Score *= origin.share()
			f.TraceID, f.Span = example.caller.request.ID, example.Span
			f.focus.Dependency, f.focus.System = example.target, example.System
			if name := heaviest(origin.operations); name != "" && origin.operations[name] >= oneOperationShare*origin.hits {
				f.focus.Operation = name
			}
			f.Claim += "; traces show that the failures start there" + saying(example.Message)
		} else {
			f.Score *= 1 - relayedDiscount*relayedShare(sys.counts[service])
		}
		out.findings.add(f)
	}
	return out
}

// relayedShare is the part of the window's errors whose status blames another server.
func relayedShare(counts []counted) float64 {
	var relayed tally
	for _, c := range counts {
		if c.current {
			relayed = relayed.plus(tally{c.Errors, c.Relayed})
		}
	}
	return relayed.share()
}

// findLatencies judges services by the mean duration in their request metrics.
func findLatencies(sys *system, inTraces, errorRates findings, weights Weights) outcome {
	out := newOutcome()
	for service, counts := range inOrder(sys.counts) {
		// Where traces have already found the cause, or would have, this only repeats it.
		if sys.sampled(service) || (inTraces.hurts(service) && !errorRates.has(service, ErrorRate)) {
			continue
		}
		var means []trial
		for _, c := range counts {
			if c.Mean > 0 {
				t := c.trial(min(c.Requests/requestsPerMean, 1), 0)
				t.value = float64(c.Mean)
				means = append(means, t)
			}
		}
		s := judgeDurations(withUsual(means), priors{})
		if !s.significant() {
			continue
		}
		s.rise = s.endedIfCalm()
		// A delay is the same in every service that waits on it, and largest in proportion where it
		// starts. So its size is the geometric mean of the two.
		size := math.Sqrt(s.size() * sizeOf(math.Log2(s.value/s.usual)))
		f := newFinding(Latency, service, s.rise, weights.Metrics*weights.Latency*size)
		for _, c := range counts {
			if c.current && c.Time >= s.during[0].time {
				f.amount += c.Requests * max(float64(c.Mean)-s.usual, 0)
			}
		}
		f.Claim = fmt.Sprintf("its requests take %s on average, against %s in the baseline",
			span(s.value), span(s.usual))
		out.findings.add(f)
	}
	return out
}
