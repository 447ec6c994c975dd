package days

import (
	"slices"
	"time"

	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/timespec"
)

// Score is what was made of some days.
type Score struct {
	// Of the Incidents, an episode was Found at the time of so many, and Placed in their service.
	Incidents, Found, Placed int
	// Repeats are the further episodes at the time of an incident.
	Repeats int
	// Of the QuietHours, so many had an episode.
	QuietHours, FalseAlarms int
	// OnsetErrors has one for each that was found.
	OnsetErrors []time.Duration
}

// Run scores the days of so many seeds.
func Run(seeds uint64, perMinute float64) (score Score) {
	for seed := range seeds {
		score.add(Generate(seed, perMinute))
	}
	slices.Sort(score.OnsetErrors)
	return score
}

func (s *Score) add(day Day) {
	episodes := rootcause.Episodes(day.History)
	during := func(period timespec.Range) []rootcause.Episode {
		return slices.DeleteFunc(slices.Clone(episodes), func(e rootcause.Episode) bool { return !e.Meets(period) })
	}
	for _, incident := range day.Incidents {
		s.Incidents++
		found := during(incident.Range)
		if len(found) == 0 {
			continue
		}
		own := slices.IndexFunc(found, func(e rootcause.Episode) bool { return e.Service == incident.Service })
		if own >= 0 {
			s.Placed++
		}
		s.Found, s.Repeats = s.Found+1, s.Repeats+len(found)-1
		s.OnsetErrors = append(s.OnsetErrors, found[max(own, 0)].Start.Sub(incident.Start).Abs())
	}
	for at := day.Window.Start; at.Before(day.Window.End); at = at.Add(time.Hour) {
		// An hour is quiet if no incident is within a quarter of an hour of it.
		const margin = 15 * time.Minute
		isNear := func(i Incident) bool { return i.Start.Before(at.Add(time.Hour+margin)) && i.End.After(at.Add(-margin)) }
		if slices.ContainsFunc(day.Incidents, isNear) {
			continue
		}
		if s.QuietHours++; len(during(timespec.Range{Start: at, End: at.Add(time.Hour)})) > 0 {
			s.FalseAlarms++
		}
	}
}

// OnsetError returns a quantile of them, or 0 of none.
func (s Score) OnsetError(quantile float64) time.Duration {
	if len(s.OnsetErrors) == 0 {
		return 0
	}
	return s.OnsetErrors[int(quantile*float64(len(s.OnsetErrors)-1))].Round(time.Second)
}
