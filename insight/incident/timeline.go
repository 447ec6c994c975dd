package incident

import (
	"context"
	"maps"
	"slices"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/requests"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
)

// Episode is an incident in a history, with the call that investigates it.
type Episode struct {
	rootcause.Episode
	// Change is nil if none is known near its start.
	Change    *rootcause.Change
	Arguments Arguments
}

// Timeline is the incidents of a window.
type Timeline struct {
	// Episodes are oldest first.
	Episodes []Episode
	// Services are all that have a history, sorted. If there are none, the rest says nothing.
	Services []string
	// Signal is what was counted, in steps of Step, from Since on.
	Signal insight.Signal
	Step   time.Duration
	Since  time.Time
	Gaps   []insight.Gap
}

// FindTimeline reads counts only. What is normal is also judged by the hours before the window.
func FindTimeline(ctx context.Context, reader *insight.Reader, window timespec.Range, service, env string) (Timeline, error) {
	if window = requests.Elapsed(window, reader.Now); window.Length() <= 0 {
		return Timeline{}, fault.Invalid("the window has not begun yet")
	}
	ctx, cancel := insight.InTimeToAnswer(ctx)
	defer cancel()
	q, err := newInquiry(reader, Question{Window: window, Service: service, Env: env})
	if err != nil {
		return Timeline{}, err
	}
	reading, done := share(ctx, readingShare)
	defer done()
	h, err := q.readHistory(reading, timespec.Range{Start: window.Start.Add(-LookBack), End: window.End})
	if h.Counts == nil {
		return Timeline{Gaps: q.gaps}, err
	}
	episodes := slices.DeleteFunc(rootcause.Episodes(h.History), func(e rootcause.Episode) bool {
		return !e.Meets(window) || (service != "" && !e.Involves(service))
	})
	if q.historyStep = h.Step; len(episodes) > 0 {
		q.changes = timespec.Range{Start: episodes[0].Start, End: episodes[len(episodes)-1].Start.Add(2 * h.Step)}
		q.changes = requests.Elapsed(q.changes, reader.Now)
		if err := q.stage(ctx, 1, part{"changes", q.findChanges}); err != nil {
			return Timeline{}, err
		}
	}
	services, since := map[string]bool{}, window.End
	for _, count := range h.Counts {
		services[count.Service] = true
		if at := time.Unix(0, count.Time).UTC(); count.Requests > 0 && at.Before(since) {
			since = at
		}
	}
	return Timeline{
		Episodes: q.describe(episodes), Services: slices.Sorted(maps.Keys(services)),
		Signal: h.signal, Step: h.Step, Since: since, Gaps: q.gaps,
	}, nil
}

// describe gives a long episode a window over its start, which a call examines as one.
func (q *inquiry) describe(episodes []rootcause.Episode) (described []Episode) {
	for _, e := range episodes {
		around := requests.Elapsed(e.Around(q.historyStep), q.reader.Now)
		around.End = around.Start.Add(min(around.Length(), rootcause.LongWindow))
		arguments := during(around)
		arguments.Service, arguments.Env = e.Service, q.Env
		described = append(described, Episode{e, e.ChangeNear(q.observed.Changes, q.historyStep), arguments})
	}
	return described
}
