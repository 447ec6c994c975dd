package alerts

import (
	"context"
	"slices"
	"time"

	"example.com/spanglass/connectors/alertmanager"
	"example.com/spanglass/internal/timespec"
)

const (
	// mostSilences is how many are given of an alert or a rule.
	mostSilences = 3
	// silencesKept is how long Alertmanager keeps an expired silence, unless it is set otherwise.
	silencesKept = 120 * time.Hour
	// mostSilencesTried bounds the matching for alerts that are only summed up. It is enough for a
	// thousand pending alerts and as many silences that the index cannot rule out.
	mostSilencesTried = 1_000_000
)

// ForeseeSilences gives a rule's alerts that are pending, or still on their way, the silences that
// will apply. It does so for the first shown of them, and for the rest until the survey has tried
// mostSilencesTried. Whether those that remain are silenced stays unknown. Asking again costs no more.
func (s *Survey) ForeseeSilences(ctx context.Context, one *Rule, shown int) {
	router, has := s.routings[one.Group.Source.silencedIn]
	if !has {
		return
	}
	now := timespec.Range{Start: s.reader.Now, End: s.reader.Now}
	for i := range one.Alerts {
		if ctx.Err() != nil || (i >= shown && s.silencesTried >= mostSilencesTried) {
			return
		}
		if raised := &one.Alerts[i]; raised.Silenced == nil {
			raised.Silences = s.covering(router, raised.Labels, now)
			if len(raised.Silences) > 0 || s.seesAllSilences() {
				raised.Silenced = new(len(raised.Silences) > 0)
			}
		}
	}
}

// SilencesOf returns the longest lasting silences that applied to an alert at some time while it
// fired in a window. If there are none, isKnown says whether that can be trusted.
func (s *Survey) SilencesOf(
	fired Episode, window timespec.Range,
) (silences []*alertmanager.Silence, isKnown bool) {
	period := fired.within(window)
	silences = s.covering(s.routings[fired.Source.silencedIn], fired.Labels, period)
	if fired.Live != nil {
		// Alertmanager's own verdict also covers silences on labels that were added on the way to it.
		for _, silence := range fired.Live.Silences {
			if !silence.StartsAt.After(period.End) {
				silences = append(silences, silence)
			}
		}
	}
	isKept := s.reader.Now.Sub(period.Start) < silencesKept
	return longestLasting(silences), len(silences) > 0 || (s.knowsSilences(fired) && isKept && (s.seesAllSilences() || saidUnsilenced(fired)))
}

// seesAllSilences is false for a team. A silence that does not name it may still cover its alerts.
func (s *Survey) seesAllSilences() bool { return s.reader.Principal().Team == nil }

// saidUnsilenced reports whether Alertmanager itself says that nothing silences an alert.
func saidUnsilenced(fired Episode) bool {
	return fired.Live != nil && fired.Live.Silenced != nil && !*fired.Live.Silenced
}

// LacksSilences reports whether an alert may be silenced in an Alertmanager that was not read.
func (s *Survey) LacksSilences(fired Episode) bool {
	return fired.Source.silencedIn != "" && !s.knowsSilences(fired)
}

// knowsSilences reports whether an Alertmanager has said what silences an alert.
func (s *Survey) knowsSilences(fired Episode) bool {
	_, known := s.routings[fired.Source.silencedIn]
	return known || (fired.Live != nil && fired.Live.Silenced != nil)
}

// covering returns the longest lasting of the silences that applied to an alert at some moment of a
// period.
func (s *Survey) covering(
	router routing, labels map[string]string, period timespec.Range,
) []*alertmanager.Silence {
	return router.silences.best(labels, mostSilences, func(silence *alertmanager.Silence) bool {
		s.silencesTried++
		return !silence.StartsAt.After(period.End) && silence.EndsAt.After(period.Start) &&
			silence.Matches(labels)
	})
}

// longestLasting keeps a few of the silences, each once.
func longestLasting(silences []*alertmanager.Silence) (kept []*alertmanager.Silence) {
	for _, silence := range slices.SortedStableFunc(slices.Values(silences), longestFirst) {
		isSame := func(other *alertmanager.Silence) bool { return other.ID == silence.ID }
		if len(kept) < mostSilences && !slices.ContainsFunc(kept, isSame) {
			kept = append(kept, silence)
		}
	}
	return kept
}

func longestFirst(a, b *alertmanager.Silence) int { return b.EndsAt.Compare(a.EndsAt) }
