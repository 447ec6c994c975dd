package incident

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/changes"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/suggest"
)

// closerTraces is how many traces a closer look takes.
const closerTraces = 100

func (q *inquiry) readChanges(ctx context.Context) error {
	q.changes = q.Window
	for _, began := range q.observed.Began {
		if began.Before(q.changes.Start) {
			q.changes.Start = began
		}
	}
	return q.findChanges(ctx)
}

// findChanges also reads the time before q.changes from which a change may have led to trouble in it.
func (q *inquiry) findChanges(ctx context.Context) error {
	q.changes.Start = q.changes.Start.Add(-rootcause.ChangeLead)
	timeline, err := changes.Find(ctx, q.hushed(), changes.Query{Window: q.changes, Env: q.Env, Frugal: true, WithoutCluster: q.readsCluster})
	for _, event := range timeline.Events {
		// A start may be no release, and yet be what the trouble came with.
		if !event.Doubtful || event.Name == changes.ProcessStart {
			q.addChange(event)
		}
	}
	return err
}

func (q *inquiry) addChange(event changes.Event) {
	q.observed.Changes = append(q.observed.Changes, rootcause.Change{
		Time: event.Time, Service: event.Service, What: cmp.Or(event.Summary, strings.TrimSpace(event.Name+" "+event.Version)),
		Kind: event.Name, Version: event.Version, Previous: event.Previous,
	})
}

// hushed returns a reader whose warnings become gaps, and whose hints are dropped.
func (q *inquiry) hushed() *insight.Reader {
	reader := *q.reader
	reader.Notes = gapNotes{q}
	return &reader
}

// followUps are the reads that depend on a first ranking. A sample of a busy system misses what is rare, so where
// only metrics show trouble, they fetch the traces that have it.
func (q *inquiry) followUps(first rootcause.Report) (parts []part) {
	var failing, slow []string
	for _, suspect := range first.Suspects {
		switch finding := suspect.Findings[0]; finding.Kind {
		case rootcause.ErrorRate:
			failing = append(failing, regexp.QuoteMeta(suspect.Service))
		case rootcause.Latency:
			slow = append(slow, suspect.Service)
		}
	}
	if sampled := len(q.observed.Window.Traces) > 0 && !q.observed.Window.AllTraces; sampled && len(failing) > 0 {
		parts = append(parts, part{"the failed traces", func(ctx context.Context) error { return q.readFailures(ctx, failing) }})
	} else if sampled && len(slow) > 0 {
		for _, period := range []*rootcause.Period{&q.observed.Window, &q.observed.Baseline} {
			parts = append(parts, part{"the traces of a quiet service",
				func(ctx context.Context) error { return q.readThrough(ctx, slow[0], period) }})
		}
	}
	return append(parts, q.machineParts(first)...)
}

func (q *inquiry) readFailures(ctx context.Context, services []string) error {
	search, err := q.searchFor(ctx, "")
	if err != nil {
		return err
	}
	search.having = traceql.ServiceTag + " =~ " + traceql.Quote("^(?:"+strings.Join(services,
		"|")+")$") + " && " + search.source.Failed()
	q.observed.Failures, _, err = search.read(ctx, q.Window, closerTraces)
	return err
}

// readThrough adds traces that pass through a service to a period's sample.
func (q *inquiry) readThrough(ctx context.Context, service string, period *rootcause.Period) error {
	search, err := q.searchFor(ctx, insight.SpansOf(service))
	if err != nil {
		return err
	}
	traces, _, err := search.read(ctx, period.Range, closerTraces)
	known := map[string]bool{}
	for _, trace := range period.Traces {
		known[trace.ID] = true
	}
	period.Traces = append(period.Traces, slices.DeleteFunc(traces,
		func(trace rootcause.Trace) bool { return known[trace.ID] })...)
	return err
}

// noteWhatIsMissing names the signals that the ranking had to do without, where no failure has said so already.
func (q *inquiry) noteWhatIsMissing() {
	window, baseline := q.observed.Window, q.observed.Baseline
	for _, signal := range []struct {
		name        string
		from        insight.Signal
		now, before int
	}{
		{"traces", insight.Traces, len(window.Traces), len(baseline.Traces)},
		{"logs", insight.Logs, len(window.Lines), len(baseline.Lines)},
		{"request metrics", insight.Metrics, len(window.Counts), len(baseline.Counts)},
		{"pod and host metrics", insight.Metrics, len(q.observed.Gauges), len(q.observed.Gauges)},
	} {
		switch {
		case slices.ContainsFunc(q.gaps, func(gap insight.Gap) bool { return gap.What == signal.name }):
		case !q.reader.IsOpenToTeam(signal.from.Kind()):
			q.lacks(signal.name, "they are closed to the team")
		case !q.reader.Has(signal.from) && signal.now == 0:
			q.lacks(signal.name, "this instance has no "+string(signal.from.Kind())+" datasource")
		case signal.now == 0 && signal.before == 0:
			q.lacks(signal.name, "none were found")
		case signal.now == 0:
			q.lacks(signal.name, "there are none in the window")
		case signal.before == 0:
			q.lacks(signal.name, "there are none in the baseline")
		}
	}
	if len(window.Lines) > 0 && len(window.Traces) > 0 && rootcause.Covered(window.AllLines) < window.Length()/2 {
		q.lacks("vanished log lines", "there are too many lines to read them all")
	}
	if names := slices.Sorted(maps.Keys(q.envs)); len(names) > 1 && q.Env == "" {
		q.reader.Warn("This mixes the environments %s. Set env to one of them.", suggest.Quote(names[:min(len(names), 5)], ", "))
	}
}
