package rootcause

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

const (
	// leastScore is what a service needs to be a suspect, and leastShare the part of the first one's
	// score. Anything less is listed as ruled out.
	leastScore = 0.1
	leastShare = 0.25
	// plainScore is that of trouble which is beyond the bursts that any real system has.
	plainScore = 0.4
	// unfeltFactor lowers strain that no request is seen to feel, once there is plain trouble.
	unfeltFactor = 0.5
	// furtherFactor is what each of a service's findings counts against the one before it. They tend
	// to describe the same requests.
	furtherFactor = 0.5

	// ChangeLead is how long before an onset a change is near it, as a rollout takes time to bite.
	ChangeLead = 15 * time.Minute
	// changeLag is how long after, as both times are good only to a minute or two.
	changeLag = 2 * time.Minute

	// strongScore and fairScore are the least for high and for medium confidence: a half and a
	// quarter of what a certain failure of all requests scores.
	strongScore, fairScore = 0.5, 0.25
	// wellAhead is the ratio of two scores from which their order can be trusted.
	wellAhead = 1.5
)

// rankSuspects scores each service that has findings, and returns those that stand out, the
// likeliest first.
func rankSuspects(sys *system, found findings, weights Weights) []Suspect {
	sorted := findings{}
	for service, own := range found {
		sorted[service] = slices.SortedStableFunc(slices.Values(own), weightiestFirst)
	}
	began, shared, relevance := beganBefore(sys), sharedHosts(sys, sorted), relevanceOf(sys)
	changes := groupBy(sys.Changes, func(c Change) string { return c.Service })

	var suspects []Suspect
	for service, own := range inOrder(sorted) {
		s := Suspect{Service: service, Focus: focusOf(own, shared)}
		s.Findings, s.Score = addUp(own)
		lead := s.Findings[0]
		s.Hosts, s.Ongoing = hostsOf(sys.places[service], lead), lead.rise.ongoing
		s.Onset, s.Earlier = onsetOf(sys, lead, began)
		if !s.Ongoing {
			s.Ended = lead.rise.end()
		}
		if s.Change = changeNear(changes[service], s.Onset); s.Change != nil {
			s.Findings = append(s.Findings, changeFinding(s.Change))
			// A release strains its pods by itself, so it adds only to trouble that requests felt.
			s.Score *= 1 + weights.Changes*boolean(lead.felt())
		}
		s.Score *= relevance.of(service)
		suspects = append(suspects, s)
	}
	return shortlist(suspects)
}

// addUp takes a service's findings, the weightiest first, and returns the best of each kind and
// their sum.
func addUp(own []Finding) (kept []Finding, score float64) {
	part := 1.0
	for _, f := range own {
		if !slices.ContainsFunc(kept, f.isLike) {
			kept = append(kept, f)
			score += part * f.Score
			part *= furtherFactor
		}
	}
	lead := leadOf(kept)
	kept[0], kept[lead] = kept[lead], kept[0]
	return kept, score
}

// isLike tells a pod or a VM that is down from the other strains around it, since each says why the next is.
func (f Finding) isLike(other Finding) bool {
	down := func(f Finding) Resource {
		if f.Gauge != nil && (f.Gauge.Resource == PodDown || f.Gauge.Resource == VMDown) {
			return f.Gauge.Resource
		}
		return ""
	}
	return f.Kind == other.Kind && down(f) == down(other)
}

// leadOf returns the position of the first finding that requests felt, or 0. Requests say more
// about the trouble than a gauge does, and date it more closely.
func leadOf(own []Finding) int { return max(slices.IndexFunc(own, Finding.felt), 0) }

// beganBefore has when each service's trouble began before the window, by its own history or else
// the latest among those that call it, directly or not.
func beganBefore(sys *system) map[string]time.Time {
	latestFirst := slices.SortedFunc(maps.Keys(sys.Began), func(a, b string) int {
		return sys.Began[b].Compare(sys.Began[a])
	})
	began, seen := map[string]time.Time{}, map[string]bool{}
	for _, caller := range latestFirst {
		for _, service := range sys.graph.callees.spread(caller, seen) {
			began[service] = sys.Began[caller]
		}
	}
	maps.Copy(began, sys.Began)
	return began
}

// onsetOf dates a finding. earlier says that it was under way when the window began, since a time
// that nothing tells.
func onsetOf(sys *system, f Finding, began map[string]time.Time) (onset time.Time, earlier bool) {
	if when, known := began[f.Service]; known && f.rise.fromStart {
		return when, false
	}
	unseenBefore := !sys.Baseline.End.Equal(sys.Window.Start)
	return timeOf(f.rise.hits()[0].time), f.rise.fromStart && unseenBefore
}

func changeNear(changes []Change, onset time.Time) (nearest *Change) {
	for i, change := range changes {
		lead := onset.Sub(change.Time)
		near := -changeLag <= lead && lead <= ChangeLead
		if near && (nearest == nil || lead.Abs() < onset.Sub(nearest.Time).Abs()) {
			nearest = &changes[i]
		}
	}
	return nearest
}

func changeFinding(change *Change) Finding {
	claim := fmt.Sprintf("it changed at %s, near the onset%s",
		change.Time.UTC().Format(time.TimeOnly), saying(change.What))
	return Finding{Kind: Changed, Service: change.Service, Change: change, Claim: claim}
}

// shortlist orders the suspects, drops the slight ones, and gives the rest their confidence.
func shortlist(suspects []Suspect) []Suspect {
	// Strain that no request is seen to feel is a lead only while nothing better explains the trouble.
	plain := slices.ContainsFunc(suspects, func(s Suspect) bool {
		return s.Findings[0].felt() && s.Score >= plainScore
	})
	for i, s := range suspects {
		if plain && !s.Findings[0].felt() {
			suspects[i].Score = min(s.Score, plainScore) * unfeltFactor
		}
	}
	slices.SortStableFunc(suspects, func(a, b Suspect) int { return cmp.Compare(b.Score, a.Score) })
	kept := those(suspects, func(s Suspect) bool {
		return s.Score >= max(leastScore, leastShare*suspects[0].Score) && !s.onlyEchoes(suspects[0])
	})
	for i := range kept {
		kept[i].Confidence = confidence(kept, i)
	}
	return kept
}

// onlyEchoes holds if a service has nothing but what another's trouble would give it, and had that no
// earlier.
func (s Suspect) onlyEchoes(first Suspect) bool {
	return s.Service != first.Service && !s.Onset.Before(first.Onset.Add(-changeLag)) &&
		!slices.ContainsFunc(s.Findings, func(f Finding) bool { return !f.isEcho && f.Kind != Changed })
}

// confidence is high only for a first suspect that is strong, well ahead, and felt in its requests.
func confidence(ranked []Suspect, i int) Confidence {
	score := ranked[i].Score
	ahead := i == 0 && (len(ranked) == 1 || score >= wellAhead*ranked[1].Score)
	switch {
	case ahead && score >= strongScore && ranked[i].Findings[0].felt():
		return High
	case score >= fairScore && wellAhead*score >= ranked[0].Score:
		return Medium
	}
	return Low
}
