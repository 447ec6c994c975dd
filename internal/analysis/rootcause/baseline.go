package rootcause

import (
	"cmp"
	"slices"
	"time"

	"example.com/spanglass/internal/timespec"
)

// baselineSearch walks a history away from a window, step by step.
type baselineSearch struct {
	window timespec.Range
	// busiest has the most requests that any service had in each step.
	busiest track
	// usualStep is the median of those, among the steps that had any.
	usualStep float64
	// needy are the services of which the baseline should have enough requests.
	needy []track
}

func newBaselineSearch(tracks []track, window timespec.Range, asked string) baselineSearch {
	s := baselineSearch{window: window, busiest: tracks[0]}
	s.busiest.requests = make([]tally, len(tracks[0].requests))
	inWindow := map[string]float64{}
	for _, t := range tracks {
		for i, step := range t.requests {
			s.busiest.requests[i].size = max(s.busiest.requests[i].size, step.size)
			if of := s.stepAt(i); of.Start.Before(window.End) && of.End.After(window.Start) {
				inWindow[t.service] += step.size
			}
		}
	}
	var sizes []float64
	for _, step := range those(s.busiest.requests, hasRequests) {
		sizes = append(sizes, step.size)
	}
	s.usualStep = median(sizes)
	active := those(tracks, func(t track) bool { return inWindow[t.service] > negligible })
	slices.SortStableFunc(active, func(a, b track) int { return cmp.Compare(inWindow[a.service], inWindow[b.service]) })
	for i, t := range active {
		if i == (len(active)-1)/2 || t.service == asked {
			s.needy = append(s.needy, t)
		}
	}
	return s
}

func (s baselineSearch) stepAt(i int) timespec.Range {
	return timespec.Range{Start: s.busiest.timeAt(float64(i)), End: s.busiest.timeAt(float64(i + 1))}
}

// firstRequest is zero if there was none.
func (s baselineSearch) firstRequest() time.Time {
	if first := slices.IndexFunc(s.busiest.requests, hasRequests); first >= 0 {
		return s.stepAt(first).Start
	}
	return time.Time{}
}

// find returns stretches that have requests and none of some episodes, oldest first.
func (s baselineSearch) find(shunned []Episode) []timespec.Range {
	var before, after []int
	for i, step := range s.busiest.requests {
		of := s.stepAt(i)
		// An episode's bounds are good only to a step.
		near := timespec.Range{Start: of.Start.Add(-of.Length()), End: of.End.Add(of.Length())}
		isTroubled := slices.ContainsFunc(shunned, func(e Episode) bool {
			// A silence spoils no step beside it.
			if e.Symptom == Silent {
				return e.Meets(of)
			}
			return e.Meets(near) && (e.Start.Before(s.window.Start) || of.Start.After(s.window.Start))
		})
		switch {
		case isTroubled || !hasRequests(step):
		case !of.End.After(s.window.Start):
			before = append(before, i)
		case !of.Start.Before(s.window.End):
			after = append(after, i)
		}
	}
	if before == nil {
		return s.gather(after, shunned)
	}
	slices.Reverse(before)
	parts := s.gather(before, shunned)
	slices.Reverse(parts)
	// The window seldom starts with a step, and the usual baseline needs no rounding.
	if last := &parts[len(parts)-1]; s.areJoined(*last, timespec.Range{Start: s.window.Start, End: s.window.Start}, shunned) {
		last.End = s.window.Start
		if usual := s.window.Start.Add(-s.window.Length()); len(parts) == 1 && last.Start.Sub(usual).Abs() < 2*s.busiest.step {
			last.Start = usual
		}
	}
	return parts
}

// gather takes steps in the given order, until they are as long as the window and have enough requests.
func (s baselineSearch) gather(steps []int, shunned []Episode) (parts []timespec.Range) {
	counts := make([]float64, len(s.needy))
	for _, i := range steps {
		of, last := s.stepAt(i), len(parts)-1
		switch {
		case last >= 0 && s.areJoined(parts[last], of, shunned):
			parts[last] = timespec.Range{Start: earlier(parts[last].Start, of.Start), End: later(parts[last].End, of.End)}
		case len(parts) == MostSlices:
			return parts
		default:
			parts = append(parts, of)
		}
		for n, t := range s.needy {
			counts[n] += t.requests[i].size
		}
		isEnough := !slices.ContainsFunc(counts, func(count float64) bool { return count < enoughRequests })
		if isEnough && Covered(parts) >= s.window.Length() {
			break
		}
	}
	return parts
}

// areJoined reports whether the time between two stretches has no trouble, and is no pause.
func (s baselineSearch) areJoined(a, b timespec.Range, shunned []Episode) bool {
	between := timespec.Range{Start: earlier(a.End, b.End), End: later(a.Start, b.Start)}
	if slices.ContainsFunc(shunned, func(e Episode) bool { return e.Meets(between) }) {
		return false
	}
	idle := float64(between.Length() / s.busiest.step)
	return idle <= 0 || idle*s.usualStep < pauseRequests
}
