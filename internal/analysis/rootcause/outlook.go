package rootcause

import (
	"cmp"
	"slices"
	"time"

	"example.com/spanglass/internal/timespec"
)

const (
	// LongWindow is the most that is examined as one, if it has episodes.
	LongWindow = time.Hour
	// enoughRequests is how many a baseline should have of the middling service, and of the one that
	// was asked about. A few failures then stand out against it.
	enoughRequests = 200
	// pauseRequests is how many would have come in a time without any, for it to be a pause and not a
	// lull.
	pauseRequests = 10
)

// Outlook is what a history says about how to judge a window.
type Outlook struct {
	// Window is shorter than the one that was asked for, if that was long or had to give the baseline.
	Window, Baseline timespec.Range
	// Parts are the stretches of the baseline that are healthy and have requests, oldest first. There
	// are none if the history has no such time.
	Parts []timespec.Range
	// Reason says why the baseline is not the one that was asked for. It is empty if it is.
	Reason string
	// Began has the services that got worse before the window and stayed so, and when.
	Began map[string]time.Time
	// Episodes are those in the window that was asked for. Others are those that Window leaves out.
	Episodes, Others []Episode
}

// LookAround narrows a long window to one episode, and finds it a baseline: the newest healthy
// time before it, and as much of that as the traffic needs. If there is none, it takes the time after.
func LookAround(h History, window, baseline timespec.Range, asked string) Outlook {
	tracks := tracksOf(h)
	episodes := episodesOf(h, tracks)
	o := Outlook{Window: window, Baseline: baseline, Began: map[string]time.Time{}}
	o.Episodes = those(episodes, func(e Episode) bool { return e.Meets(window) })
	if len(tracks) == 0 {
		return o
	}
	if window.Length() > LongWindow && len(o.Episodes) > 0 {
		o.narrow(asked, h.Step)
	}
	current := those(episodes, func(e Episode) bool { return e.Meets(o.Window) })
	for _, e := range current {
		for service, began := range e.began {
			if began.Before(o.Window.Start) && !e.Earlier {
				o.Began[service] = began
			}
		}
	}
	// Some service may always be in trouble, or have been since before the history.
	search := newBaselineSearch(tracks, o.Window, asked)
	for _, shunned := range [][]Episode{episodes, those(current, func(e Episode) bool { return !e.Earlier })} {
		if o.Parts = search.find(shunned); o.Parts != nil {
			o.Baseline = timespec.Range{Start: o.Parts[0].Start, End: o.Parts[len(o.Parts)-1].End}
			o.Reason = o.reasonFor(window, episodes)
			return o
		}
	}
	o.splitIfFirst(search.firstRequest(), h.Step)
	return o
}

// narrow chooses an episode that involves the asked service, then one that goes on, then the one that
// did the most harm.
func (o *Outlook) narrow(asked string, step time.Duration) {
	chosen := slices.MaxFunc(o.Episodes, func(a, b Episode) int {
		return cmp.Or(cmp.Compare(boolean(a.Involves(asked)), boolean(b.Involves(asked))),
			cmp.Compare(boolean(a.Ongoing), boolean(b.Ongoing)), cmp.Compare(a.Harmed, b.Harmed))
	})
	around := chosen.Around(step)
	o.Window.Start = later(o.Window.Start, around.Start)
	if !chosen.Ongoing {
		o.Window.End = earlier(o.Window.End, around.End)
	}
	o.Baseline = timespec.Range{Start: o.Window.Start.Add(-o.Window.Length()), End: o.Window.Start}
	o.Others = those(o.Episodes, func(e Episode) bool { return e.Service != chosen.Service || !e.Start.Equal(chosen.Start) })
}

// Around is the window in which to examine an episode, which was found in steps of some length. It
// has enough after the end to see that the trouble is over.
func (e Episode) Around(step time.Duration) timespec.Range {
	return timespec.Range{Start: e.Start.Add(-step), End: e.End.Add(step + max(step, min(e.Length()/3, LeadIn))).Truncate(time.Second)}
}

func (o *Outlook) reasonFor(asked timespec.Range, episodes []Episode) string {
	usual := timespec.Range{Start: o.Window.Start.Add(-o.Window.Length()), End: o.Window.Start}
	switch {
	case o.Baseline.Start.After(o.Window.Start):
		return "There is no healthy time with requests before the window, so the baseline is from after it."
	case len(o.Began) > 0:
		return "The trouble began before the window, so the baseline is from before that."
	case slices.ContainsFunc(episodes, func(e Episode) bool { return e.Meets(usual) }):
		return "The time just before the window had trouble of its own, which the baseline leaves out."
	case o.Baseline.End.Before(o.Window.Start):
		return "The time just before the window has no requests, so the baseline is the last time that had some."
	case o.Window != asked:
		return "It is the time just before the episode that was examined."
	case o.Baseline.Start.Before(usual.Start):
		return "There are few requests, so the baseline reaches further back."
	}
	return ""
}

// splitIfFirst is for a window in which the history begins.
func (o *Outlook) splitIfFirst(first time.Time, step time.Duration) {
	if !first.After(o.Window.Start) || !first.Before(o.Window.End) {
		return
	}
	split := first.Add(o.Window.End.Sub(first) / 2)
	if len(o.Episodes) > 0 && o.Episodes[0].Start.Add(-step).After(first) {
		split = o.Episodes[0].Start.Add(-step)
	}
	o.Baseline = timespec.Range{Start: first, End: split.Truncate(time.Second)}
	o.Window.Start = o.Baseline.End
	o.Reason = "There are no requests before the window, so its first part is the baseline for the rest."
}
