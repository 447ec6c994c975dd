package rollout

import (
	"cmp"
	"slices"
)

// Kind is what happened.
type Kind string

// The kinds of change.
const (
	// Started is a new version's first sign.
	Started Kind = "version_change"
	// RolledBack is the return of an earlier version, or the end of a later one that ran beside it.
	RolledBack Kind = "rollback"
	// Finished is the end of an earlier version, where the start of its successor is not part of the answer.
	Finished Kind = "rollout_finished"
)

// Change is one event in the life of a service.
type Change struct {
	Kind              Kind
	Step              int64
	Version, Previous string
	// PreviousLast is the last step in which Previous was seen. PreviousRuns says that it is not known to have ended.
	PreviousLast int64
	PreviousRuns bool
	// Doubtful says that there are too few sightings to rule out that Version was running before.
	Doubtful bool
	// AtEnd says that Step is the first without Previous, rather than the first with Version.
	AtEnd bool
}

// Sightings hold, for each version, the steps in which it was seen.
type Sightings map[string][]int64

// Changes returns the changes from a step on, oldest first. Earlier sightings show what ran before. Where a running
// version is bound to show, sureAbsence is the number of steps within which it does; otherwise it is 0.
func (s Sightings) Changes(from int64, sureAbsence int) []Change {
	history := newHistory(s, sureAbsence)
	var changes []Change
	succeeded := map[*run]bool{}
	for _, started := range history.runs {
		previous := history.before(started)
		if previous == nil || history.steps[started.first] < from {
			continue
		}
		succeeded[previous] = true
		change := history.change(Started, started.first, started, previous)
		if history.isOlder(started.version, previous.version) {
			change.Kind = RolledBack
		}
		change.Doubtful = !started.isNew && previous.last >= started.first
		changes = append(changes, change)
	}
	for _, ended := range history.runs {
		if !ended.ended || history.steps[ended.last+1] < from {
			continue
		}
		switch survivor := history.outliving(ended); {
		case survivor == nil:
		case survivor.first <= ended.first && history.isOlder(survivor.version, ended.version):
			changes = append(changes, history.change(RolledBack, ended.last+1, survivor, ended))
		case !succeeded[ended]:
			changes = append(changes, history.change(Finished, ended.last+1, survivor, ended))
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.Step, b.Step) })
	return changes
}

func (h history) change(kind Kind, at int, current, previous *run) Change {
	return Change{
		Kind: kind, Step: h.steps[at], Version: current.version, Previous: previous.version,
		PreviousLast: h.steps[previous.last], PreviousRuns: !previous.ended && previous.last >= current.first,
		AtEnd: at != current.first,
	}
}

// before returns the run that another took over from: the last to start of those that were still going.
func (h history) before(started *run) *run {
	latest := func(but *run) (previous *run) {
		reach := func(r *run) int { return min(r.last, started.first-1) }
		for _, other := range h.runs {
			isCandidate := other.first < started.first && (but == nil || other.version != but.version)
			if isCandidate && (previous == nil || reach(other) >= reach(previous)) {
				previous = other
			}
		}
		return previous
	}
	previous, known := h.runningBefore[started.first]
	if !known {
		previous = latest(nil)
		h.runningBefore[started.first] = previous
	}
	if previous != nil && previous.version == started.version {
		return latest(started) // of the runs that start at one position, only one has this version
	}
	return previous
}

// outliving returns the last run to start of those that ran beside one or straight after it, and went on.
func (h history) outliving(ended *run) *run {
	survivor, known := h.runningAfter[ended.last]
	if known {
		return survivor
	}
	for _, other := range h.runs {
		if other.first <= ended.last+1 && other.last > ended.last {
			survivor = other
		}
	}
	h.runningAfter[ended.last] = survivor
	return survivor
}

// isOlder goes by the numbers where both versions have them, and else by which was seen first.
func (h history) isOlder(a, b string) bool {
	if order := compareNumbers(a, b); order != 0 {
		return order < 0
	}
	return h.firstSeen[a] < h.firstSeen[b]
}

// IsLower reports whether two versions are numbered, and the first has the lower number.
func IsLower(a, b string) bool { return compareNumbers(a, b) < 0 }
