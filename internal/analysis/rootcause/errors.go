package rootcause

import (
	"fmt"
	"slices"
)

const (
	// leastUnansweredWeight is what unanswered calls count if none of them failed. A call that
	// succeeds without a trace of its callee is as likely a gap in the telemetry.
	leastUnansweredWeight = 0.4
	// leastDependencyWeight is what a dependency's failures count if the service gets over them all.
	leastDependencyWeight = 0.6
	// failingStatementShare is how many of the failed calls must share a statement for it to be
	// named. A dependency that is down fails all statements, the commonest most often.
	failingStatementShare = 0.9
	// fewestChronicFailures is how many failures each period needs to call them chronic. One is
	// chance.
	fewestChronicFailures = 2
)

// findErrors looks for failures that start in a service, in the calls to it, or in a dependency
// that it calls.
func findErrors(sys *system, rates map[string]rise, weights Weights) outcome {
	return merge(
		findOwnErrors(sys, rates, weights),
		findUnanswered(sys, weights),
		findDependencyErrors(sys, weights),
	)
}

func findOwnErrors(sys *system, rates map[string]rise, weights Weights) outcome {
	out := newOutcome()
	for service, visits := range inOrder(sys.byService) {
		trials := make([]trial, len(visits))
		for i, v := range visits {
			trials[i] = v.trial(v.failure, v.failure != nil && !v.passesOn())
		}
		r := judgeByPod(perTrace(trials))
		if !r.marked() && !r.unheardOf() {
			out.chronic = append(out.chronic, chronicFailures(service, r, "of its requests fail")...)
			continue
		}
		f := newFinding(OwnErrors, service, r, weights.Errors)
		is, was := sys.failingShares(service, r)
		f.Claim = fmt.Sprintf("%s of its requests fail in the service itself, against %s in the baseline", percent(is), percent(was))
		// A sample can have enough failures to find the service, and too few to find its pod.
		if f.focus == (Focus{}) && rates[service].marked() {
			f.focus, _ = concentration(rates[service])
		}
		f.focusOnOperation((*visit).failedWork)
		f.Claim += saying(f.Span.Message)
		out.findings.add(f)
	}
	return out
}

// judgeByPod is judge, with a second look at each pod: a few failures say more if all are in one
// pod that has few other requests.
func judgeByPod(trials []trial) rise {
	whole := judgeFailures(trials, tally{})
	if whole.significant() || whole.whole.hits == 0 {
		return whole
	}
	var best rise
	all := total(trials)
	for pod, own := range inOrder(groupBy(trials, func(t trial) string { return t.place.Pod })) {
		if pod == "" {
			continue
		}
		// The other pods join the baseline, and picking a pod costs as much as picking an onset.
		r := judge(own, all.minus(total(own)))
		r.evidence -= boundCost
		if r.significant() && r.evidence > best.evidence && r.is.share() >= leastFactor*r.baseline.share() {
			best = r
		}
	}
	if !best.significant() {
		return whole
	}
	// The shares that a reader gets are those of the whole service, in the pod's bad stretch.
	from, to := best.during[0].time, best.during[len(best.during)-1].time
	r := rise{
		evidence: best.evidence, fromStart: best.fromStart, ongoing: best.ongoing, until: best.until,
		whole: whole.whole, baseline: whole.baseline,
		during: those(trials, func(t trial) bool { return t.current && from <= t.time && t.time <= to }),
		before: those(trials, func(t trial) bool { return !t.current || t.time < from }),
	}
	slices.SortStableFunc(r.during, byTime)
	r.is, r.was = total(r.during), total(r.before)
	return r
}

// findUnanswered looks for services that no longer record the calls made to them.
func findUnanswered(sys *system, weights Weights) outcome {
	byCallee := map[string][]trial{}
	for _, visits := range inOrder(sys.byService) {
		for _, v := range visits {
			for _, c := range v.calls {
				// In a trace that was cut, the answer may only have been left out.
				if c.toService && (c.Failed || !v.request.Cut) {
					t := v.trial(c.Span, c.callee == nil)
					t.place = Place{} // the caller's place says nothing of the callee's
					byCallee[c.target] = append(byCallee[c.target], t)
				}
			}
		}
	}
	out := newOutcome()
	for callee, trials := range inOrder(byCallee) {
		if r := judge(perTrace(trials), tally{}); r.marked() {
			out.findings.add(blameUnanswered(callee, trials, r, weights))
		}
	}
	return out
}

// blameUnanswered blames the callee, unless only one of its callers, or one place of a caller,
// fails to reach it. The fault is then more likely there.
func blameUnanswered(callee string, trials []trial, r rise, weights Weights) Finding {
	failedShare := shareOf(r.hits(), func(t trial) bool { return t.span.Failed })
	weight := weights.Errors * max(failedShare, leastUnansweredWeight)
	f := newFinding(Unanswered, callee, r, weight)

	caller := f.Span.Service
	own := those(trials, func(t trial) bool { return t.visit.Service == caller })
	for i := range own {
		own[i].place = own[i].visit.Place
	}
	theirs := judge(perTrace(own), tally{})
	others := total(those(r.during, func(t trial) bool { return t.visit.Service != caller }))
	_, local := concentration(theirs)
	if theirs.significant() && (local || stands(theirs.is, others)) {
		f = newFinding(DependencyErrors, caller, theirs, weight)
		f.Claim = fmt.Sprintf(
			"%s of its calls to %s get no answer, against %s in the baseline, though others reach it%s",
			percent(theirs.is), callee, percent(theirs.was), saying(f.Span.Message))
		f.focus.Dependency = callee
		return f
	}
	f.Claim = fmt.Sprintf("%s of the calls to it get no answer from it, against %s in the baseline%s",
		percent(r.is), percent(r.was), saying(f.Span.Message))
	f.focus = Focus{
		Dependency: callee, Contrast: "Its callers fail to reach it, " + caller + " among them.",
	}
	return f
}

// findDependencyErrors looks for failed calls to what sends no spans.
func findDependencyErrors(sys *system, weights Weights) outcome {
	out := newOutcome()
	for service, visits := range inOrder(sys.byService) {
		byTarget := map[string][]trial{}
		for _, v := range visits {
			for _, c := range v.calls {
				if !c.toService {
					byTarget[c.target] = append(byTarget[c.target], v.trial(c.Span, c.Failed))
				}
			}
		}
		for target, trials := range inOrder(byTarget) {
			r := judgeFailures(perTrace(trials), tally{})
			if !r.marked() && !r.unheardOf() {
				what := "of its calls to " + target + " fail"
				out.chronic = append(out.chronic, chronicFailures(service, r, what)...)
				continue
			}
			fatalShare := shareOf(r.hits(), func(t trial) bool { return t.visit.failure != nil })
			weight := weights.Errors * max(fatalShare, leastDependencyWeight)
			f := newFinding(DependencyErrors, service, r, weight)
			is, was := sys.failingShares(service, r)
			f.Claim = fmt.Sprintf("%s of its calls to %s fail, against %s in the baseline%s",
				percent(is), target, percent(was), saying(f.Span.Message))
			f.focusOnDependency(target, failingStatementShare)
			f.focusOnOperation(nil)
			out.findings.add(f)
		}
	}
	return out
}

// chronicFailures returns a remark if both periods have failures. It outweighs any on a log line.
func chronicFailures(service string, r rise, what string) []Remark {
	if min(r.whole.hits, r.baseline.hits) < fewestChronicFailures {
		return nil
	}
	text := fmt.Sprintf("%s %s, and %s did in the baseline", percent(r.whole), what, percent(r.baseline))
	return []Remark{{Service: service, Text: text, weight: 1 + r.whole.share()}}
}
