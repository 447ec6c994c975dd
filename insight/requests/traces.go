package requests

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/analysis/traffic"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
)

const (
	traceQLMetrics = "traceql_metrics"
	traceSample    = "trace_sample"
	// Tempo groups by five fields at most, and a histogram takes one of them for its buckets.
	mostFields = 5
	// mostNamed is how many services a query names. For more it reads all.
	mostNamed = 20
)

// spans reads an instance's traces in the chosen environments.
type spans struct {
	*insight.Reader
	names conventions.Spans
	env   insight.Env
	// inEnv is the TraceQL for env, or empty.
	inEnv string
	// only, if set, is a further condition on every span.
	only string
}

func openSpans(ctx context.Context, r *insight.Reader, env, services string, window timespec.Range) (s spans, err error) {
	s.Reader = r
	if s.names, err = r.TraceConventions(ctx, window); err != nil {
		return s, err
	}
	r.WarnIfCutoffMatters(window)
	s.env, s.inEnv, err = r.TraceEnvAmong(ctx, services, env, window)
	return s, err
}

func (s spans) source(name string) Source {
	return Source{Name: name, Conventions: roles("service", traceql.ServiceTag, "env", strings.Join(s.names.Env.Fields(), ", "))}
}

// filter writes the spanset of the conditions that are not empty, in the chosen environments.
func (s spans) filter(conditions ...string) string {
	conditions = slices.DeleteFunc(append(conditions, s.inEnv, s.only), func(condition string) bool { return condition == "" })
	return "{" + strings.Join(conditions, " && ") + "}"
}

func ofServices(names ...string) string {
	terms := make([]string, len(names))
	for i, name := range names {
		terms[i] = traceql.ServiceTag + " = " + traceql.Quote(name)
	}
	if len(terms) > 1 {
		return "(" + strings.Join(terms, " || ") + ")"
	}
	return strings.Join(terms, "")
}

// fields are the values of a span or of a group of spans, by their name in TraceQL.
type fields map[string]string

func (f fields) of(attributes ...conventions.Attribute) string {
	return slices.Concat(attributes...).Of(f)
}

// selection is some spans, and how to file them.
type selection struct {
	spanset string
	by      []string
	// failed is the spanset of those that failed, if a span's own fields do not tell.
	failed string
	// withCodes asks for the counts of HTTP and gRPC status codes too.
	withCodes bool
	// keyOf returns false for spans to leave out.
	keyOf func(fields) (Key, bool)
}

// narrowed is the spanset with a further condition, which may be empty.
func (s selection) narrowed(condition string) string {
	if condition == "" {
		return s.spanset
	}
	return traceql.NewQuery(s.spanset).And(condition).String()
}

// selections splits a query by the fields that file its spans.
func (s spans) selections(q Query) []selection {
	services := ofServices(q.Services...)
	key := func(kind string) func(fields) (Key, bool) {
		return func(f fields) (Key, bool) {
			key := Key{Service: f[traceql.ServiceTag], Operation: f["name"]}
			if len(q.Services) == 1 {
				key.Service = q.Services[0]
			}
			if q.Detail != ByService {
				key.Class, key.Target = s.classify(cmp.Or(kind, f["kind"]), f)
			}
			return key, true
		}
	}
	by := []string{traceql.ServiceTag}
	if len(q.Services) == 1 && q.Detail != ByService {
		by = nil
	}
	switch q.Detail {
	case ByOperation:
		return []selection{{spanset: s.filter(conventions.IsRequest, services), by: append(by, "name", "kind"), keyOf: key("")}}
	case Outgoing:
		by = append(by, "name")
		return []selection{
			{
				spanset: s.filter("kind = client", services), keyOf: key("client"),
				by: slices.Concat(by, s.names.DBSystem.Fields(), s.peers().Fields()),
			},
			{spanset: s.filter("kind = producer", services), keyOf: key("producer"), by: slices.Concat(by, s.names.MessagingSystem.Fields())},
		}
	}
	return []selection{{spanset: s.filter(conventions.IsRequest, services), by: by, withCodes: true, keyOf: key("")}}
}

// classify names what a span of some kind is, and where it went.
func classify(kind, dbSystem, peer string) (class, target string) {
	switch {
	case kind == "consumer" || kind == "producer":
		return Messaging, peer
	case kind != "client":
		return Endpoint, ""
	case dbSystem != "":
		return Database, cmp.Or(peer, dbSystem)
	}
	return External, peer
}

func readTraces(ctx context.Context, r *insight.Reader, q Query) (Table, error) {
	s, err := openSpans(ctx, r, q.Env, ofServices(q.Services...), q.Window)
	if err != nil {
		return Table{}, err
	}
	table, err := s.read(ctx, q)
	if err != nil || q.threshold == 0 || len(table.Rows) == 0 {
		return table, err
	}
	return table, s.splitAtThreshold(ctx, q, table.Rows)
}

// splitAtThreshold gives the successes of each row two buckets. Tempo's own are too coarse to judge by.
func (s spans) splitAtThreshold(ctx context.Context, q Query, rows []Row) error {
	s.only = fmt.Sprintf("duration > %dns", q.threshold.Nanoseconds())
	slow, err := s.read(ctx, q)
	for i, row := range rows {
		successes, late := row.Requests-row.Errors.Value, 0.0
		if at := slices.IndexFunc(slow.Rows, func(other Row) bool { return other.Key == row.Key }); at >= 0 {
			late = min(slow.Rows[at].Requests-slow.Rows[at].Errors.Value, successes)
		}
		rows[i].Latency = traffic.Latency{
			{Upper: q.threshold.Seconds(), Count: successes - late}, {Lower: q.threshold.Seconds(), Upper: math.Inf(1), Count: late},
		}
	}
	return err
}

func (s spans) read(ctx context.Context, q Query) (Table, error) {
	windows := q.windows()
	tallies := make([]tally, len(windows))
	var parts []insight.Part
	var measures [][]*measure
	for i, window := range windows {
		measures = append(measures, nil)
		for _, selected := range s.selections(q) {
			for _, part := range s.fitted(selected, Database, External) {
				m := &measure{spans: s, selection: part, window: window}
				own := m.parts("the counts", true)
				if q.objective {
					own = own[:1]
				}
				measures[i], parts = append(measures[i], m), append(parts, own...)
			}
		}
	}
	err := s.Tempo().CountsAll(ctx, windows...)
	if err == nil {
		err = s.SideBySide(ctx, parts...)
	}
	if cannotCompute(err) {
		return s.sampleRequests(ctx, q, err)
	}
	for i := range windows {
		tallies[i] = sum(measures[i]...)
	}
	return Table{Source: s.source(traceQLMetrics), Rows: rowsOf(tallies)}, err
}

// addTracedServices adds to a table from metrics the services that only traces know.
func addTracedServices(ctx context.Context, r *insight.Reader, q Query, table *Table) {
	ctx, cancel := insight.InTimeToAnswer(ctx)
	defer cancel()
	var err error
	if q.Services = slices.Clone(q.Services); len(q.Services) == 0 {
		q.Services, err = r.ServiceNames(ctx, insight.Traces, q.Window)
	}
	counted := map[string]bool{}
	for _, row := range table.Rows {
		counted[row.id()] = true
	}
	lacking := slices.DeleteFunc(q.Services, func(name string) bool { return counted[conventions.WithoutNamespace(name)] })
	if err != nil {
		r.Missed(insight.Gap{What: "which services have only traces", Err: err})
	}
	if len(lacking) == 0 {
		return
	}
	q.Services = lacking
	if len(lacking) > mostNamed {
		q.Services = nil
	}
	notes := &insight.HeldNotes{}
	traced, err := readTraces(ctx, r.WithNotes(notes), q)
	if err != nil {
		r.Warn("These have only traces, and are left out: %s. The reason: %s", insight.SomeOf(lacking), fault.From(err).Message)
	}
	traced.Rows = slices.DeleteFunc(traced.Rows, func(row Row) bool { return counted[conventions.WithoutNamespace(row.Service)] })
	if len(traced.Rows) == 0 {
		return
	}
	notes.Release(r)
	for _, row := range traced.Rows {
		row.Source = traced.Name
		table.Rows = append(table.Rows, row)
	}
	table.SampledTraces = traced.SampledTraces
	slices.SortFunc(table.Rows, func(a, b Row) int { return compareKeys(a.Key, b.Key) })
}

// cannotCompute reports that Tempo has no metrics, or none for so long a window, though it may still search.
// The queries are our own, so one that it refuses uses what it is too old for.
func cannotCompute(err error) bool {
	return fault.Is(err, fault.Unsupported) || fault.Is(err, fault.TooExpensive) || fault.Is(err, fault.InvalidArgument)
}
