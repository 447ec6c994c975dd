package changes

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/connectors/loki"
	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/insight/logline"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/internal/timespec"
)

const (
	// mostCandidates is how many lines that pass the filters one query reads.
	mostCandidates = 2000
	// mostRounds is how often a search goes on without a service whose lines filled a page.
	mostRounds = 3
	// unguarded is the longest scan that the guard lets run whatever its size.
	unguarded = time.Hour
	day       = 24 * time.Hour
	// timeToLookBack keeps a slow scan of earlier days from holding up what the window gave.
	timeToLookBack = 10 * time.Second
)

// announcement is a log line that tells of a release. Its Service is always set.
type announcement struct {
	logline.Release
	at   time.Time
	line string
	// writer is the service whose line it is, and pod and container are where that ran, if the logs say.
	writer, pod, container string
}

// lineSearch reads announcements from an instance's logs.
type lineSearch struct {
	*search
	naming conventions.Streams
	said   []announcement
}

func (s *search) findAnnounced(ctx context.Context, found *finding) error {
	naming, err := s.reader.LogConventions(ctx, s.Window)
	window := s.reader.Elapsed(s.Window)
	if err != nil || len(naming.ServiceLabels) == 0 || window.Length() <= 0 {
		return err
	}
	l := &lineSearch{search: s, naming: naming}
	if s.Frugal {
		err = l.readOnce(ctx, window)
	} else {
		err = l.readAll(ctx, window)
	}
	found.said = l.said
	return err
}

// readOnce takes two requests: the guard's estimate, and one page of the window and the day before it.
func (l *lineSearch) readOnce(ctx context.Context, window timespec.Range) error {
	ctx, cancel := context.WithTimeout(ctx, timeToLookBack)
	defer cancel()
	query := logql.Selector(l.asked()) + logline.ReleaseFilters()
	scanned := lastOf(timespec.Range{Start: window.Start.Add(-day), End: window.End}, longestInLoki)
	reached, _, err := l.read(ctx, query, scanned)
	if fault.Is(err, fault.TooExpensive) {
		reached, _, err = l.read(ctx, query, lastOf(scanned, unguarded))
	}
	if err == nil {
		l.warnIfShort(reached)
	}
	return err
}

// readAll reads the window, and then what came before it for the services that announced something.
func (l *lineSearch) readAll(ctx context.Context, window timespec.Range) error {
	if err := l.readWindow(ctx, window, "", l.asked()); err != nil {
		return err
	}
	if l.Service != "" {
		// A deploy tool writes of a service in its own logs.
		others := l.asked()
		others.Operator = "!~"
		naming := " |~ " + logql.Quote(others.Value)
		if err := l.readWindow(ctx, window, naming, l.services("!=", ""), others); err != nil {
			l.reader.Missed(insight.Gap{What: "what other services' logs announce of this one", Err: err})
		}
	}
	var writers []string
	for _, one := range l.said {
		writers = append(writers, regexp.QuoteMeta(one.writer))
	}
	if len(writers) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeToLookBack)
	defer cancel()
	query := logql.Selector(l.services("=~", strings.Join(distinct(writers), "|"))) + logline.ReleaseFilters()
	before := timespec.Range{Start: window.Start.Add(-longestInLoki), End: window.Start}
	if _, _, err := l.readAllowed(ctx, query, before); err != nil {
		l.reader.Missed(insight.Gap{What: "the versions that logs announced before the window", Err: err})
	}
	return nil
}

// readWindow goes on without any service whose lines fill a page, so that it cannot hide the others' releases.
func (l *lineSearch) readWindow(ctx context.Context, window timespec.Range, filter string, matchers ...logql.Matcher) error {
	for round := 1; ; round++ {
		reached, loudest, err := l.readAllowed(ctx, logql.Selector(matchers...)+filter+logline.ReleaseFilters(), window)
		if err != nil {
			return err
		}
		if loudest == "" || round == mostRounds {
			l.warnIfShort(reached)
			return nil
		}
		l.reader.Warn("The logs of %s were read for releases only from %s: too many of their lines look like one.",
			insight.SomeOf([]string{loudest}), reached.Format(time.RFC3339))
		matchers, window.End = append(matchers, l.services("!=", loudest)), reached.Add(time.Nanosecond)
	}
}

// readAllowed reads as much of a window's end as the guard allows.
func (l *lineSearch) readAllowed(ctx context.Context, query string, window timespec.Range) (reached time.Time, loudest string, err error) {
	reached, loudest, err = l.read(ctx, query, lastOf(window, longestInLoki))
	for _, length := range []time.Duration{day, 6 * time.Hour, unguarded} {
		if fault.Is(err, fault.TooExpensive) && length < window.Length() {
			reached, loudest, err = l.read(ctx, query, lastOf(window, length))
		}
	}
	return reached, loudest, err
}

// read takes one page, newest first, and says how far back that reached. If lines remain, loudest wrote most of it.
func (l *lineSearch) read(ctx context.Context, query string, window timespec.Range) (reached time.Time, loudest string, err error) {
	request := loki.LogQuery{Query: query, Window: window, Limit: mostCandidates}
	if l.Frugal {
		request.MostRequests = 1
	}
	page, err := l.reader.Loki().Logs(ctx, request)
	if err != nil {
		return reached, "", err
	}
	l.reader.PassOn(page.Warnings)
	lines := map[string]int{}
	for _, entry := range page.Entries {
		l.add(entry)
		writer := entry.Labels.Get(l.naming.ServiceLabels[0])
		if lines[writer]++; lines[writer] > lines[loudest] {
			loudest = writer
		}
	}
	if !page.More || len(page.Entries) == 0 {
		return window.Start, "", nil
	}
	return page.Entries[len(page.Entries)-1].Time(), loudest, nil
}

func (l *lineSearch) add(entry logdata.Entry) {
	writer := l.naming.ServiceOf(entry.Labels.Get)
	release, found := logline.ReleaseIn(entry, writer)
	if !found {
		return
	}
	label := func(name string) string { return cmp.Or(entry.Labels.Get(name), entry.Metadata.Get(name)) }
	one := announcement{Release: release, at: entry.Time(), line: entry.Line, writer: entry.Labels.Get(l.naming.ServiceLabels[0])}
	// Where a deploy tool runs says nothing of where it deploys.
	if release.Service == "" {
		envs := conventions.Environment.Or(l.reader.Overrides.LogEnvLabel, conventions.Logs)
		if at := slices.IndexFunc(envs, func(name string) bool { return label(name) != "" }); at >= 0 {
			one.Env = label(envs[at])
		}
		one.Service = writer
		one.pod, one.container = conventions.Pod.Read(conventions.Logs, label), conventions.Container.Read(conventions.Logs, label)
	}
	if one.Service != "" && l.isAsked(one.Service) {
		l.said = append(l.said, one)
	}
}

func (l *lineSearch) warnIfShort(reached time.Time) {
	// A week's window may be a moment longer than the week that a query scans.
	if reached.Sub(l.Window.Start) > time.Minute {
		l.reader.Warn("Logs were read for announced releases only from %s, to keep within Loki's limits. "+
			"Name a service, or ask for the earlier time.", reached.Format(time.RFC3339))
	}
}

func (l *lineSearch) services(operator, value string) logql.Matcher {
	return logql.Matcher{Name: l.naming.ServiceLabels[0], Operator: operator, Value: value}
}

func (l *lineSearch) asked() logql.Matcher {
	if l.Service == "" {
		return l.services("!=", "")
	}
	return l.services("=~", "(?i)"+regexp.QuoteMeta(l.Service))
}

func lastOf(window timespec.Range, most time.Duration) timespec.Range {
	return timespec.Range{Start: window.End.Add(-min(window.Length(), most)), End: window.End}
}
