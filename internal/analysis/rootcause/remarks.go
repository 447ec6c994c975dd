package rootcause

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

// A reason to rule a service out weighs more, the sooner an investigator would have looked there.
const (
	nothingFound = iota
	tooSlight
	harmless
	lostTraffic
	changedHarmlessly
	onlyWaits
	onlyPassesOn
	// askedAbout is added for the service that the caller named, which so comes first.
	askedAbout
)

// Traffic is worth a remark if less than lostTrafficShare of it is left, on lostTrafficEvidence.
// That is less than a finding needs, since a remark accuses nobody.
const (
	lostTrafficShare    = 0.75
	lostTrafficEvidence = leastEvidence / 2
)

// ruledOut says why the services that an investigator would look at next are no suspects.
func ruledOut(
	sys *system, all outcome, failing map[string]rise, suspects []Suspect, reach reach, doubts map[string]string,
) []Remark {
	var remarks []Remark
	suspected := groupBy(suspects, func(s Suspect) string { return s.Service })
	remark := func(service string, weight float64, format string, args ...any) {
		// That it passes on, waits or starves is seen in its place in the trouble of another.
		isVictim := len(suspects) > 0 && suspects[0].Findings[0].Kind != Stopped && isOfVictim(weight)
		if suspected[service] == nil && doubts[service] == "" && (isVictim || sys.sightings[service].suffices()) {
			weight += askedAbout * boolean(service == sys.Asked)
			remarks = append(remarks, Remark{service, fmt.Sprintf(format, args...), weight})
		}
	}
	for service, r := range inOrder(failing) {
		if origin, known := sys.origins[service]; known && origin.share() < mostlyOwn {
			remark(service, onlyPassesOn,
				"%s of its requests fail, but it only passes on the failures of what it calls", percent(r.is))
		}
	}
	for _, service := range reach.touched {
		if reach.slowed > 0 && sys.sampled(service) && !all.findings.hurts(service) {
			remark(service, onlyWaits, "it only waits on %s: its own work is no slower", suspects[0].Service)
		}
	}
	for _, service := range sys.services {
		t := sys.traffic(service)
		fell := t.evidence >= lostTrafficEvidence && t.is < lostTrafficShare*t.was
		if fell && !all.findings.hurts(service) {
			remark(service, lostTraffic,
				"it only lost traffic: %s requests a minute, against %s in the baseline",
				number(t.is), number(t.was))
		}
	}
	for _, f := range all.asides {
		remark(f.Service, harmless, "no trouble was found to start in its requests, although %s", f.Claim)
	}
	for _, change := range sys.Changes {
		if sys.knows(change.Service) && len(all.findings[change.Service]) == 0 {
			remark(change.Service, changedHarmlessly,
				"no trouble was found to start there, although it changed at %s%s",
				change.Time.UTC().Format(time.TimeOnly), saying(change.What))
		}
	}
	for service, own := range inOrder(all.findings) {
		best := slices.MinFunc(own, weightiestFirst)
		if best.isEcho && best.echoOf == "" && len(suspects) > 0 {
			remark(service, onlyPassesOn, "it only passes on the trouble of what it calls: %s", best.Claim)
		}
		remark(service, tooSlight, "too slight or too indirect to be the cause: %s", best.Claim)
	}
	remark(sys.Asked, nothingFound, "no trouble was found to start in it")
	return oneEach(remarks)
}

func isOfVictim(weight float64) bool {
	return weight == onlyPassesOn || weight == onlyWaits || weight == lostTraffic
}

func victims(reach reach, excused []Remark) []string {
	services := slices.Clone(reach.touched)
	for _, r := range excused {
		if len(reach.touched) > 0 && isOfVictim(math.Mod(r.weight, askedAbout)) {
			services = append(services, r.Service)
		}
	}
	slices.Sort(services)
	return slices.Compact(services)
}

// oneEach returns each service's weightiest remark, the weightiest first.
func oneEach(remarks []Remark) (kept []Remark) {
	byWeight := func(a, b Remark) int { return cmp.Compare(b.weight, a.weight) }
	seen := map[string]bool{}
	for _, r := range slices.SortedStableFunc(slices.Values(remarks), byWeight) {
		if !seen[r.Service] {
			seen[r.Service] = true
			kept = append(kept, r)
		}
	}
	return kept
}
