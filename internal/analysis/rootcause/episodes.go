package rootcause

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"example.com/spanglass/internal/timespec"
)

const (
	// mostSpells bounds the work of comparing each with each. The weightiest are kept.
	mostSpells = 500
	// togetherShare is how much of the shorter of two spells must lie in the other for them to be one
	// incident.
	togetherShare = 0.5
)

// Episode is one incident in a history, however many services felt it.
type Episode struct {
	// Service is where it starts.
	Service string
	Symptom Symptom
	timespec.Range
	// Earlier says that it was under way when the history began. While it is Ongoing, End is the last
	// that was seen of it.
	Earlier, Ongoing bool
	// Peak and Normal are shares of failures, mean nanoseconds, or requests a minute.
	Peak, Normal float64
	// Harmed is about how many of the service's requests failed, were slow or did not come.
	Harmed float64
	// Touched are the other services that felt it, sorted.
	Touched []string

	// began has when each of those did, and the service itself.
	began map[string]time.Time
}

// Involves reports whether an episode starts in a service, or touches it.
func (e Episode) Involves(service string) bool {
	return e.Service == service || slices.Contains(e.Touched, service)
}

// Meets reports whether some of an episode lies in a period.
func (e Episode) Meets(period timespec.Range) bool {
	return e.Start.Before(period.End) && (e.Ongoing || e.End.After(period.Start))
}

// ChangeNear returns the change of its service that is nearest to its start, or nil.
func (e Episode) ChangeNear(changes []Change, step time.Duration) *Change {
	own := those(changes, func(c Change) bool { return c.Service == e.Service })
	return cmp.Or(changeNear(own, e.Start), changeNear(own, e.Start.Add(step)))
}

// Episodes returns the incidents of a history, oldest first.
func Episodes(h History) []Episode { return episodesOf(h, tracksOf(h)) }

// FailingThroughout returns the services of which a tenth of the requests fail, both at the start of a
// history and at its end.
func FailingThroughout(h History) (services []string) {
	const share, fewest = 0.1, 10
	for _, t := range tracksOf(h) {
		part := len(t.requests) / blocks
		isBad := func(steps []tally) bool { return sum(steps).share() >= share && sum(steps).hits >= fewest }
		if isBad(t.requests[:part]) && isBad(t.requests[len(t.requests)-part:]) {
			services = append(services, t.service)
		}
	}
	return services
}

func episodesOf(h History, tracks []track) (episodes []Episode) {
	var spells []spell
	for _, t := range tracks {
		spells = append(spells, t.spells()...)
	}
	slices.SortStableFunc(spells, func(a, b spell) int { return cmp.Compare(b.harmed, a.harmed) })
	spells = spells[:min(len(spells), mostSpells)]
	for i := range spells {
		spells[i].isGone = spells[i].isGone && h.KeepsZeros
	}
	follow, isEcho := followers(spells, newGraph(h.Edges, nil))
	taken := make([]bool, len(spells))
	// The second round is for spells that explain each other in a circle.
	for _, rootsOnly := range []bool{true, false} {
		for i, root := range spells {
			if taken[i] || (rootsOnly && isEcho[i]) {
				continue
			}
			e := Episode{
				Service: root.service, Symptom: root.symptom, Range: root.Range, Earlier: root.fromStart, Ongoing: root.ongoing,
				Peak: root.peak, Normal: root.normal, Harmed: root.harmed, began: map[string]time.Time{},
			}
			seen := map[int]bool{i: true}
			for pending := []int{i}; len(pending) > 0; pending = pending[1:] {
				s := spells[pending[0]]
				taken[pending[0]] = true
				if _, has := e.began[s.service]; !has {
					e.began[s.service] = later(s.Start, root.Start)
				}
				for _, next := range follow[pending[0]] {
					if !seen[next] && together(root, spells[next]) {
						seen[next], pending = true, append(pending, next)
					}
				}
			}
			e.Touched = those(slices.Sorted(maps.Keys(e.began)), func(service string) bool { return service != e.Service })
			episodes = append(episodes, e)
		}
	}
	slices.SortStableFunc(episodes, func(a, b Episode) int { return a.Start.Compare(b.Start) })
	return episodes
}

// followers has for each spell the places of those that it explains.
func followers(spells []spell, calls graph) (follow [][]int, isEcho []bool) {
	follow, isEcho = make([][]int, len(spells)), make([]bool, len(spells))
	below := map[string]map[string]bool{}
	for _, s := range spells {
		at(below, s.service, func() map[string]bool { return calls.callees.reach(s.service) })
	}
	for i, cause := range spells {
		for j, effect := range spells {
			isMapped := func(s spell) bool { return len(calls.callees[s.service])+len(calls.callers[s.service]) > 0 }
			tie := kinship{
				isKnown: isMapped(cause) && isMapped(effect), isWeightier: i < j,
				isCalled: below[effect.service][cause.service], calls: below[cause.service][effect.service],
			}
			if i != j && together(cause, effect) && cause.explains(effect, tie) {
				follow[i], isEcho[j] = append(follow[i], j), true
			}
		}
	}
	return follow, isEcho
}

// kinship is how the service of one spell stands to that of another.
type kinship struct {
	// If isKnown, isCalled says that the other calls it, directly or not, and calls that it calls the other.
	isKnown, isCalled, calls bool
	isWeightier              bool
}

func together(a, b spell) bool {
	shared := earlier(a.End, b.End).Sub(later(a.Start, b.Start))
	return shared >= 0 && float64(shared) >= togetherShare*float64(min(a.Length(), b.Length()))
}

// explains reports whether one spell would give rise to another at the same time.
func (s spell) explains(other spell, tie kinship) bool {
	switch {
	case s.service == other.service:
		return s.symptom == Failing || (s.symptom == Slow && other.symptom == Silent)
	case s.symptom == Silent && other.symptom == Silent:
		if s.isGone != other.isGone {
			return s.isGone
		}
		if tie.isKnown && tie.calls != tie.isCalled {
			return tie.calls
		}
		return tie.isWeightier
	case other.symptom == Silent:
		return !other.isGone // it only gets no requests
	case s.symptom == Silent:
		return s.isGone && (!tie.isKnown || tie.isCalled)
	case tie.isKnown && (!tie.isCalled || !tie.calls):
		return tie.isCalled
	}
	return s.seemsBelow(other, tie)
}

// seemsBelow is for services of which it is not known which calls which. Their trouble must begin
// together, and the callee must have a fair part of the caller's.
func (s spell) seemsBelow(other spell, tie kinship) bool {
	if s.Start.Sub(other.Start).Abs() > max(s.vagueness, other.vagueness) {
		return false
	}
	perSecond := func(of spell) float64 { return of.amount / max(of.Length().Seconds(), 1) }
	own, theirs := perSecond(s), perSecond(other)
	if s.symptom != other.symptom {
		own, theirs = 1, 1
	}
	if s.usual.mean == 0 || other.usual.mean == 0 {
		isDeeper := s.symptom == other.symptom && (s.peak > other.peak || (s.peak == other.peak && tie.isWeightier))
		return isDeeper && own >= fairPart*theirs
	}
	return s.usual.seemsBelow(other.usual, own, theirs)
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }
func later(a, b time.Time) time.Time   { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }
