package investigate

import (
	"context"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/connectors/tempo"
	"example.com/spanglass/insight"
	"example.com/spanglass/insight/logline"
	"example.com/spanglass/insight/records"
	"example.com/spanglass/insight/sample"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

const (
	// An id takes some 60 bytes of a search's URL, which proxies often limit to 8 KiB.
	idsPerSearch, mostSearches = 100, 5
	// traceReach is how far from the matches the rest of their traces is looked for.
	traceReach = 5 * time.Minute
)

// A traceOutline is a whole trace, as Tempo or the logs show it.
type traceOutline struct {
	extent     timespec.Range
	root       string
	durationMS *int64
	// failed has each service that took part.
	failed map[string]bool
}

func outlineOf(trace tempo.Match) *traceOutline {
	made := &traceOutline{
		// Tempo rounds the duration down.
		extent: timespec.Range{Start: trace.Start, End: trace.Start.Add(trace.Duration + time.Millisecond)},
		root:   brief.Clip(strings.TrimSpace(trace.RootService+" "+trace.RootName), longestValue), durationMS: new(trace.Duration.Milliseconds()),
		failed: map[string]bool{},
	}
	for _, service := range trace.Services {
		made.failed[service.Name] = service.Errors > 0
	}
	return made
}

func (f *frame) expand(ctx context.Context, call *tool.Call, steps []expansion) error {
	if f.window.IsZero() {
		return nil
	}
	if slices.ContainsFunc(steps, func(step expansion) bool { return step.name != expandAround }) {
		if err := f.outlineTraces(ctx, call); err != nil {
			return err
		}
	}
	for _, step := range steps {
		switch step.name {
		case expandTraces:
			f.showsTraces = true
			for _, trace := range f.traces {
				if trace.outline != nil {
					f.window = covering(f.window, trace.outline.extent)
				}
			}
		case expandPeers:
			f.showsPeers = true
		case expandAround:
			f.window = covering(f.window, widened(f.window, step.margin, call.Now()))
		}
	}
	return nil
}

func widened(window timespec.Range, margin time.Duration, now time.Time) timespec.Range {
	wide := timespec.Range{Start: window.Start.Add(-margin), End: window.End.Add(margin)}
	if wide.End.After(now) && wide.Start.Before(now) {
		wide.End = now
	}
	return wide
}

// outlineTraces asks Tempo, and then the logs for what Tempo lacks: most systems keep only some of their traces.
func (f *frame) outlineTraces(ctx context.Context, call *tool.Call) error {
	window, inTempo := widened(f.window, traceReach, call.Now()), 0
	if call.Access().CanRead(datasource.Tempo) {
		var parts []insight.Part
		for ids := range slices.Chunk(f.unoutlined(idsPerSearch*mostSearches), idsPerSearch) {
			parts = append(parts, insight.Part{Name: "some traces in Tempo", Run: func(ctx context.Context) error {
				return f.outlineFromTempo(ctx, call, ids, window)
			}})
		}
		if err := tolerate(ctx, call, parts...); err != nil {
			return err
		}
		inTempo = len(f.traces) - len(f.unoutlined(len(f.traces)))
	}
	if ids := f.unoutlined(idsPerSearch); len(ids) > 0 && inTempo < idsPerSearch*mostSearches {
		err := tolerate(ctx, call, insight.Part{Name: "the other lines of these traces", Run: func(ctx context.Context) error {
			return f.outlineFromLogs(ctx, call, ids, window)
		}})
		if err != nil {
			return err
		}
	}
	left := len(f.unoutlined(len(f.traces)))
	if fromLogs := len(f.traces) - inTempo - left; fromLogs > 0 {
		call.Warn("%d of the traces are known only from log lines, so services that logged nothing are missing from them.", fromLogs)
	}
	if left > 0 {
		f.sampled = true
		call.Warn("Only %d of the %d traces were expanded, so there may be further peers.", len(f.traces)-left, len(f.traces))
	}
	if slices.ContainsFunc(f.newestTraces(), func(trace *framedTrace) bool { return trace.outline != nil && len(trace.outline.failed) == 0 }) {
		f.sampled = true
		call.Warn("Tempo does not name the services of some traces, as before version 2.5. get_trace shows those of one.")
	}
	return nil
}

// tolerate runs parts that the frame can do without. One that succeeds keeps the failure of all others a warning.
func tolerate(ctx context.Context, call *tool.Call, parts ...insight.Part) error {
	return call.Insight().SideBySide(ctx, append(parts, insight.Part{Run: func(context.Context) error { return nil }})...)
}

// unoutlined returns up to most ids: the newest, which are listed, and others from all through the window.
func (f *frame) unoutlined(most int) (ids []string) {
	for _, trace := range f.newestTraces() {
		if trace.outline == nil {
			ids = append(ids, trace.id)
		}
	}
	if len(ids) <= most {
		return ids
	}
	newest, rest := most/2, ids[most/2:]
	chosen := slices.Clone(ids[:newest])
	for i := range most - newest {
		chosen = append(chosen, rest[i*len(rest)/(most-newest)])
	}
	return chosen
}

func (f *frame) outlineFromTempo(ctx context.Context, call *tool.Call, ids []string, window timespec.Range) error {
	terms := make([]string, len(ids))
	for i, id := range ids {
		terms[i] = "trace:id=" + traceql.Quote(id)
	}
	request := tempo.SearchRequest{
		Query: traceql.NewQuery(strings.Join(terms, "||")), Range: window, Now: call.Now(), Limit: len(ids), AnyOrder: true, SpansPerSet: 1,
	}
	// A team is told nothing of whole traces, so their services and times come from its spans.
	isTeam := call.Access().Restriction() != nil
	if isTeam {
		request.Query = traceql.NewQuery(request.Query.String() + " | by(" + traceql.ServiceTag + ")")
		request.SpansPerSet = sample.SpansPerTrace
	}
	found, err := call.Access().Tempo().Search(ctx, request)
	for i := 0; isTeam && i < len(found.Traces); i++ {
		for _, set := range found.Traces[i].Sets {
			found.Traces[i].Services = append(found.Traces[i].Services, tempo.ServiceCount{Name: set.Service(), Spans: set.Matched})
		}
	}
	call.Insight().CountAllFailures(ctx, found.Traces, window)
	for _, trace := range found.Traces {
		if slices.Contains(ids, trace.TraceID) {
			f.traces[trace.TraceID].outline = outlineOf(trace)
		}
	}
	return err
}

func (f *frame) outlineFromLogs(ctx context.Context, call *tool.Call, ids []string, window timespec.Range) error {
	reader := call.Insight()
	whole, err := records.LinesOfTraces(ctx, call.Insight(), ids, window, func(id, service string, entry logdata.Entry) {
		trace := f.traces[id]
		if trace.outline == nil {
			trace.outline = &traceOutline{failed: map[string]bool{}}
		}
		level := logline.Level(reader.WithLevel(entry), entry.Body())
		trace.outline.failed[service] = trace.outline.failed[service] || level == "error" || level == "fatal"
		trace.outline.extent = covering(trace.outline.extent, timespec.Range{Start: entry.Time(), End: entry.Time().Add(time.Nanosecond)})
	})
	if err == nil && !whole {
		f.sampled = true
		call.Warn("These traces have more log lines than were read, so there may be further peers.")
	}
	return err
}
