package incident

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/connectors/tempo"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/insight/sample"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/analysis/statement"
	"example.com/spanglass/internal/memory"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/internal/tracedata"
)

// A limited search returns whatever Tempo finds first, so a period is read in slices of time. The last is read
// first, and shows how many traces the others can afford.
const (
	windowSlices, baselineSlices = 6, 3
	shortestSlice                = 150 * time.Second
	firstTraces                  = 200
	spansPerSlice                = 4000
	fewestTraces, mostTraces     = 40, 400
)

// spanSource is how to ask for an instance's spans.
type spanSource struct {
	conventions.Spans
	// env is the TraceQL condition for the chosen environments, or empty.
	env string
}

func (q *inquiry) findSpans(ctx context.Context) (source spanSource, err error) {
	if source.Spans, err = q.reader.TraceConventions(ctx, q.Window); err != nil {
		return source, err
	}
	if q.Env != "" && len(source.Tags) > 0 {
		_, source.env, err = q.reader.TraceEnv(ctx, q.Env, q.Window)
	}
	return source, err
}

// where writes a span selector in the chosen environments.
func (s spanSource) where(conditions ...string) string {
	conditions = slices.DeleteFunc(append(conditions, s.env), func(condition string) bool { return condition == "" })
	return "{" + strings.Join(conditions, " && ") + "}"
}

// search asks for whole traces, or for those that have a span which meets a condition. Grouping by service lifts
// Tempo's cap from 100 spans a trace to 100 a service.
func (s spanSource) search(having string) string {
	spans := s.where()
	if having != "" {
		spans = s.where(having) + " && " + spans
	}
	fields := slices.Concat(s.Pod, s.Instance, s.Host, s.Version, s.Env, s.Codes(), s.PeerService, s.Peer, s.DBSystem,
		s.DBStatement, s.MessagingSystem).Fields()
	return spans + " | by(" + traceql.ServiceTag + ") | select(" + strings.Join(append([]string{traceql.ParentField,
		"name, kind, status, statusMessage"}, fields...), ", ") + ")"
}

// traceSearch reads traces of one kind from any stretch of time.
type traceSearch struct {
	*inquiry
	source spanSource
	having string
}

func (q *inquiry) searchFor(ctx context.Context, having string) (*traceSearch, error) {
	source, err := q.spans.get(ctx, q.findSpans)
	return &traceSearch{inquiry: q, source: source, having: having}, err
}

func (s *traceSearch) read(ctx context.Context, window timespec.Range, limit int) (traces []rootcause.Trace, more bool, err error) {
	query := s.reader.WithCodes(ctx, traceql.NewQuery(s.source.search(s.having)), s.Window)
	// What is kept of a span is a small part of what it took to read it.
	reading, drop := memory.Droppable(ctx)
	defer drop()
	result, err := s.reader.Tempo().SearchTrees(reading, tempo.SearchRequest{
		Query: query, Range: window, Now: s.reader.Now,
		Limit: limit, AnyOrder: true, SpansPerSet: sample.SpansPerTrace,
	})
	shapes := map[string]string{}
	for _, match := range result.Traces {
		// A trace that crosses into another slice is found in both, and belongs where it starts.
		if !match.Start.Before(window.Start) && match.Start.Before(window.End) {
			traces = append(traces, s.trace(match, shapes))
		}
	}
	return traces, result.More, cmp.Or(err, memory.Of(ctx).Take(ctx, weightOf(traces)))
}

// weightOf is the memory that traces take, with what the ranking makes of them.
func weightOf(traces []rootcause.Trace) (bytes int) {
	const spanBytes = 1500
	for _, trace := range traces {
		for _, s := range trace.Spans {
			bytes += spanBytes + len(s.Service) + len(s.Name) + len(s.Message) + len(s.Pod) + len(s.Host) + len(s.Version) +
				len(s.Peer) + len(s.System) + len(s.Statement)
		}
	}
	return bytes
}

func (s *traceSearch) trace(match tempo.Match, shapes map[string]string) rootcause.Trace {
	trace := rootcause.Trace{ID: match.TraceID}
	for _, set := range match.Sets {
		trace.Cut = trace.Cut || set.Matched > len(set.Spans)
		for _, found := range set.Spans {
			conventions.Judge(&found)
			span := s.source.span(found, shapes)
			span.Service = cmp.Or(span.Service, set.Service())
			trace.Spans = append(trace.Spans, span)
		}
		if len(set.Spans) > 0 {
			s.sawEnv(set.Spans[0].Attributes.Get(s.source.Env.Keys()...))
		}
	}
	return trace
}

// span keeps the shape of each statement in shapes, as most of them repeat.
func (s spanSource) span(found tracedata.Span, shapes map[string]string) rootcause.Span {
	get := func(attributes ...conventions.Attribute) string {
		for _, attribute := range attributes {
			for _, tag := range attribute {
				if value := found.Attributes.Get(tag.Name); value != "" {
					return value
				}
			}
		}
		return ""
	}
	span := rootcause.Span{
		ID: found.ID, Parent: found.ParentID, Service: found.Service, Name: found.Name, Kind: found.Kind,
		Start: found.Start, End: found.End, Failed: found.Failed, Message: found.StatusMessage,
		Place: rootcause.Place{Pod: get(s.Pod, s.Instance), Host: get(s.Host), Version: get(s.Version)},
		Peer:  get(s.PeerService, s.Peer), System: get(s.DBSystem, s.MessagingSystem),
	}
	if text := get(s.DBStatement); text != "" {
		if shapes[text] == "" {
			shapes[text] = statement.Shape(statement.System(span.System), text)
		}
		span.Statement = shapes[text]
	}
	return span
}

func slicesOf(period timespec.Range, most int) []timespec.Range {
	return sample.Cut(period, min(max(int(period.Length()/shortestSlice), 1), most))
}

// baselineSlices cuts a default baseline into enough slices to outvote a bad one. One that the caller
// gave is taken as it is.
func (q *inquiry) baselineSlices() (all []timespec.Range) {
	parts := q.baselineParts
	if q.KeepBaseline {
		return nil
	} else if parts == nil {
		parts = []timespec.Range{q.Baseline}
	}
	for _, part := range parts {
		all = append(all, slicesOf(part, (baselineSlices+len(parts)-1)/len(parts))...)
	}
	return all
}

// readTraces keeps the slices that it got, even if others fail.
func (q *inquiry) readTraces(ctx context.Context, period *rootcause.Period, windows []timespec.Range) error {
	search, err := q.searchFor(ctx, "")
	if err != nil {
		return err
	}
	last := len(windows) - 1
	newest, more, err := search.read(ctx, windows[last], firstTraces)
	if err != nil {
		return err
	}
	limit := affordable(newest, more)
	// The stage that this runs in has already kept back the time to answer.
	read := func(_ context.Context, window timespec.Range) ([]rootcause.Trace, sample.Precision, error) {
		traces, more, err := search.read(ctx, window, limit)
		return traces, sample.OfPage(more || err != nil), q.tolerate("some of the traces", err)
	}
	parts, err := sample.ReadSlices(ctx, q.quiet, windows[:last], read)
	earlier, precision := sample.Join(parts)
	period.Traces, period.AllTraces = slices.Concat(earlier, newest), precision == sample.Exact && !more
	return err
}

// affordable is how many traces to read of a slice, judging by those of another.
func affordable(read []rootcause.Trace, more bool) int {
	spans := 1
	for _, trace := range read {
		spans += len(trace.Spans)
	}
	limit := min(max(spansPerSlice*len(read)/spans, fewestTraces), mostTraces)
	if !more {
		return max(limit, firstTraces)
	}
	return limit
}

func (q *inquiry) sawEnv(name string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if name != "" {
		q.envs[name] = true
	}
}
