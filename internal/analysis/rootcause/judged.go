package rootcause

import (
	"cmp"
	"fmt"
	"slices"
)

// leastRequests is how many requests or lines each period needs for the absence of findings to mean
// anything. With fewer, only the failure of nearly all could reach leastEvidence.
const leastRequests = 10

// sighting is how much was seen of one service in each period.
type sighting struct {
	requests, failed, lines periods
}

// sightingsOf takes a service's requests from its traces or its metrics, whichever has more.
func sightingsOf(sys *system) map[string]*sighting {
	all := map[string]*sighting{}
	for _, service := range sys.services {
		seen := &sighting{requests: sys.visited[service]}
		for _, v := range sys.byService[service] {
			seen.failed.add(v.request.current, boolean(v.failure != nil))
		}
		if counted, failed := sys.totals([]string{service}); counted.fewer() > seen.requests.fewer() || !sys.traced(service) {
			seen.requests, seen.failed = counted, failed
		}
		all[service] = seen
	}
	for _, t := range sys.templates {
		for _, l := range t.lines {
			all[t.service].lines.add(l.current, 1)
		}
	}
	return all
}

// suffices goes by the lines only where no request failed: one that did may have logged nothing.
func (s *sighting) suffices() bool {
	return s != nil && (s.requests.fewer() >= leastRequests || (s.lines.fewer() >= leastRequests && s.failed.window < 1))
}

// isWorrying holds if what little was seen looks bad.
func (s *sighting) isWorrying() bool {
	return s.failed.window >= fewestChronicFailures &&
		tally{s.requests.window, s.failed.window}.share() > leastFactor*tally{s.requests.baseline, s.failed.baseline}.share()
}

func (s *sighting) words() string {
	unit, seen := "requests", s.requests
	if seen == (periods{}) && s.lines != (periods{}) {
		unit, seen = "log lines", s.lines
	}
	text := fmt.Sprintf("too few %s were seen: %.0f in the window and %.0f in the baseline, and each needs %d",
		unit, seen.window, seen.baseline, leastRequests)
	if s.failed.window >= 1 {
		text += fmt.Sprintf("; %.0f of the window's failed", s.failed.window)
	}
	return text
}

func (sys *system) isAskedUnknown() bool { return sys.Asked != "" && !sys.knows(sys.Asked) }

// doubtsOf says why some services can be neither suspected nor ruled out, however much was seen of them.
func doubtsOf(sys *system, found findings, suspects []Suspect) map[string]string {
	doubts := map[string]string{}
	for service, own := range found {
		if best := slices.MinFunc(own, weightiestFirst); best.isEcho && best.echoOf != "" && len(suspects) > 0 {
			doubts[service] = fmt.Sprintf("it probably passes on the trouble of %s, but nothing says which calls which: %s", best.echoOf, best.Claim)
		}
	}
	if len(suspects) > 0 && suspects[0].Findings[0].isOfAll {
		for _, service := range sys.services {
			doubts[service] = "its telemetry stopped too"
		}
	}
	return doubts
}

// notJudged lists the services of which too little was seen, but for those of which something else is
// said. The one that was asked about comes first, and then those with failures.
func notJudged(sys *system, suspects []Suspect, ruledOut []Remark, doubts map[string]string) (remarks []Remark) {
	spokenOf := map[string]bool{}
	for _, s := range suspects {
		spokenOf[s.Service] = true
	}
	for _, r := range ruledOut {
		spokenOf[r.Service] = true
	}
	for service, seen := range inOrder(sys.sightings) {
		if (!seen.suffices() || doubts[service] != "") && !spokenOf[service] {
			weight := 2*boolean(service == sys.Asked) + tally{seen.requests.window + 1, seen.failed.window}.share()
			remarks = append(remarks, Remark{Service: service, Text: cmp.Or(doubts[service], seen.words()), weight: weight})
		}
	}
	if sys.isAskedUnknown() {
		remarks = append(remarks, Remark{Service: sys.Asked, Text: "no telemetry has this name", weight: askedAbout})
	}
	slices.SortStableFunc(remarks, func(a, b Remark) int { return cmp.Compare(b.weight, a.weight) })
	return remarks
}

// verdictOf gives an all-clear only if some service could be judged, and none that could not be is the
// one asked about or has failures.
func verdictOf(sys *system, suspects []Suspect) Verdict {
	if len(suspects) > 0 {
		return Found
	}
	verdict := InsufficientData
	if sys.isAskedUnknown() {
		return verdict
	}
	for service, seen := range sys.sightings {
		switch {
		case seen.suffices():
			verdict = NothingUnusual
		case service == sys.Asked || seen.isWorrying():
			return InsufficientData
		}
	}
	return verdict
}
