package rootcause

import (
	"fmt"
	"slices"
)

const (
	// likeServices is how many trials' worth of all services' baseline back up that of one. They are
	// few, as services are not much alike.
	likeServices = 5
	// slowStatementShare is how many of the slow calls must share a statement for it to be named.
	// It is below failingStatementShare, as other statements are slow now and then by chance.
	slowStatementShare = 0.7
)

// findSlowness looks for time that is newly spent in a service itself, or in a dependency that it
// calls.
func findSlowness(sys *system, weights Weights) outcome {
	return merge(findSlowWork(sys, weights), findSlowDependencies(sys, weights))
}

func findSlowWork(sys *system, weights Weights) outcome {
	selfTimes := map[string][]trial{}
	for service, visits := range sys.byService {
		trials := make([]trial, len(visits))
		for i, v := range visits {
			trials[i] = v.timed(v.Span, v.selfTime())
		}
		selfTimes[service] = perTrace(withUsualByOperation(trials))
	}
	assumed := borrow(selfTimes, likeServices)
	out := newOutcome()
	for service, trials := range inOrder(selfTimes) {
		s := judgeDurations(trials, assumed)
		out.hints[service] = max(s.evidence, shifted(trials))
		if s.significant() {
			f := s.finding(SelfTime, service, weights)
			f.Claim = fmt.Sprintf("its own work, without waiting on calls, takes %s of its requests", s.words())
			f.focusOnOperation((*visit).slowestWork)
			f.Claim += s.tail()
			f.dateByOperation(trials, assumed)
			out.findings.add(f)
		}
	}
	return out
}

func findSlowDependencies(sys *system, weights Weights) outcome {
	out := newOutcome()
	for service, visits := range inOrder(sys.byService) {
		for target, trials := range inOrder(dependencyTimes(visits)) {
			known := withUsualByOperation(trials)
			if len(known) == 0 {
				known = withUncalledBaseline(trials, visits)
			}
			s := judgeDurations(perTrace(known), priors{})
			if !s.significant() {
				continue
			}
			f := s.finding(DependencyTime, service, weights)
			f.Claim = fmt.Sprintf("its calls to %s take %s of the requests that make them", target, s.words()) + s.tail()
			f.focusOnDependency(target, slowStatementShare)
			f.focusOnOperation(nil)
			out.findings.add(f)
		}
	}
	return out
}

// dependencyTimes adds up each visit's calls to each dependency, so that many more calls show like
// one slow call.
func dependencyTimes(visits []*visit) map[string][]trial {
	byTarget := map[string][]trial{}
	for _, v := range visits {
		for target, calls := range groupBy(v.calls, func(c *call) string { return c.target }) {
			longest, sum := calls[0], int64(0)
			for _, c := range calls {
				sum += c.duration()
				if c.duration() > longest.duration() {
					longest = c
				}
			}
			if !longest.toService {
				byTarget[target] = append(byTarget[target], v.timed(longest.Span, sum))
			}
		}
	}
	return byTarget
}

// withUncalledBaseline is for a dependency that the baseline never called, so that all of its time
// is new. It adds the baseline's visits to the same operations, as having spent none.
func withUncalledBaseline(trials []trial, visits []*visit) []trial {
	operations := map[string]bool{}
	for _, t := range trials {
		operations[t.visit.operation] = true
	}
	known := slices.Clone(trials)
	for _, v := range visits {
		if !v.request.current && operations[v.operation] {
			known = append(known, v.timed(v.Span, 0))
		}
	}
	return known
}

// dateByOperation takes a finding's times from the requests of its one slow operation. If that is
// rare, the others' jitter passes for its start, and their number hides its end.
func (f *Finding) dateByOperation(trials []trial, assumed priors) {
	name := commonest(f.rise, func(t trial) string { return t.visit.operation })
	own := those(trials, func(t trial) bool { return t.visit.operation == name })
	if 2*len(own) >= len(trials) {
		return
	}
	if s := judgeDurations(own, assumed); s.significant() {
		f.rise = s.rise
	}
}
