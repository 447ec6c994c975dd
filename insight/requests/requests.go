package requests

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/analysis/traffic"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
)

// Detail is how finely to count.
type Detail int

// The details.
const (
	// ByService has a row for each service.
	ByService Detail = iota
	// ByOperation has a row for each operation that a service serves.
	ByOperation
	// Outgoing has a row for each kind of call that a service makes.
	Outgoing
)

// Query asks for figures.
type Query struct {
	// Services are exact names. None means all.
	Services []string
	// Env is as the caller wrote it.
	Env    string
	Detail Detail
	Window timespec.Range
	// Baseline, unless zero, is read too, and from the same source, so that the two compare.
	Baseline timespec.Range

	// objective is set by a History. Latency is then that of the requests that succeeded, and is read only if
	// there is a threshold.
	objective bool
	threshold time.Duration
}

func (q Query) needsLatency() bool { return !q.objective || q.threshold > 0 }

// windows are the window, and then the baseline if there is one.
func (q Query) windows() []timespec.Range {
	if q.Baseline.IsZero() {
		return []timespec.Range{q.Window}
	}
	return []timespec.Range{q.Window, q.Baseline}
}

// extent runs from the first of its windows to the last.
func (q Query) extent() timespec.Range {
	extent := q.Window
	for _, window := range q.windows() {
		if window.Start.Before(extent.Start) {
			extent.Start = window.Start
		}
		if window.End.After(extent.End) {
			extent.End = window.End
		}
	}
	return extent
}

// The classes of operation and edge.
const (
	Endpoint  = "endpoint"
	Service   = "service"
	Database  = "database"
	Messaging = "messaging"
	External  = "external"
)

// Key names a row. What its Detail does not tell apart is empty.
type Key struct {
	Service, Operation, Class string
	// Target is the address or system that an outgoing call went to.
	Target string
}

// Row is the figures of one Key.
type Row struct {
	Key
	traffic.Figures
	Before traffic.Figures
	// Source is set if it is not that of the Table: other metrics, or the Name of a source that reads traces.
	Source string
	// StaleSince is about when its series stopped being written, if they did.
	StaleSince time.Time
	// Gaps says that its series miss part of the window or the baseline, whose counts are then too low.
	Gaps bool

	// identity is the name by which other sources know its service.
	identity string
	// unjudged are the requests whose series do not say how they ended, and status the commonest thing that those say.
	unjudged float64
	status   string
	// unplaced says that a proxy saw further failures of its service, which may be of another environment.
	unplaced bool
}

// fewUnjudged is a share of requests too small to speak of, such as those that a caller aborted.
const fewUnjudged = 0.01

func (r Row) hasUnjudged(share float64) bool { return r.unjudged > share*r.Requests }

// LacksErrors reports whether it is unknown how some of its requests ended, in the window or the baseline.
func (r Row) LacksErrors() bool { return r.unplaced || r.lacksErrorsOf(fewUnjudged) }

func (r Row) lacksErrorsOf(share float64) bool {
	return (r.Requests > 0 && !r.Errors.Known) || (r.Before.Requests > 0 && !r.Before.Errors.Known) || r.hasUnjudged(share)
}

// id is the name under which to look for its service in another source.
func (r Row) id() string { return cmp.Or(r.identity, conventions.WithoutNamespace(r.Service)) }

// Source says where figures come from. Tools embed it in their results.
type Source struct {
	Name          string            `json:"source,omitempty" jsonschema:"span_metrics, otel_metrics, http_metrics, service_graph, service_mesh, traceql_metrics or trace_sample"`
	Conventions   map[string]string `json:"conventions,omitempty" jsonschema:"The metrics, labels and attributes relied on"`
	SampledTraces *int              `json:"sampled_traces,omitempty" jsonschema:"Set if counts are estimated from this many traces"`
}

// Table is an answer. Its rows are sorted by key.
type Table struct {
	Source
	Rows []Row
}

// Read answers from the best source that can. An empty table comes with a hint on why.
func Read(ctx context.Context, r *insight.Reader, q Query) (Table, error) {
	q.Window = Elapsed(q.Window, r.Now)
	if q.Window.Length() <= 0 {
		return Table{}, fault.Invalid("the window has not begun yet")
	}
	if !q.Baseline.IsZero() {
		if q.Baseline = Elapsed(q.Baseline, r.Now); q.Baseline.Length() <= 0 {
			return Table{}, fault.Invalid("the baseline has not begun yet")
		}
	}
	candidates, failure := surveyMetrics(ctx, r, q)
	var attempts []attempt[Table]
	viaMetrics := func(wanted func(*metricSource) bool) {
		if i := slices.IndexFunc(candidates, wanted); i >= 0 {
			attempts = append(attempts, attempt[Table]{"the request metrics", func(r *insight.Reader) (Table, bool, error) {
				table, err := readMetrics(ctx, r, q, candidates[i], candidates)
				if len(table.Rows) > 0 && len(q.Services) != 1 && r.Has(insight.Traces) {
					addTracedServices(ctx, r, q, &table)
				}
				return table, len(table.Rows) > 0, err
			}})
		}
	}
	if failure != nil {
		attempts = append(attempts, attempt[Table]{"the request metrics", func(*insight.Reader) (Table, bool, error) {
			return Table{}, false, failure
		}})
	}
	ideal := func(m *metricSource) bool { return m.usable() && m.fresh() && m.detailed() }
	viaMetrics(ideal)
	if r.Has(insight.Traces) {
		attempts = append(attempts, attempt[Table]{"the traces", func(r *insight.Reader) (Table, bool, error) {
			table, err := readTraces(ctx, r, q)
			for _, passed := range candidates {
				if len(table.Rows) > 0 && passed.usable() && !passed.fresh() {
					passed.warnStale(r, "so these figures come from traces")
				}
			}
			return table, len(table.Rows) > 0, err
		}})
	}
	if !slices.ContainsFunc(candidates, ideal) {
		viaMetrics(func(m *metricSource) bool { return m.usable() && m.fresh() })
		viaMetrics(func(m *metricSource) bool { return m.usable() && !m.fresh() })
		// This one is read for its refusal of env, or its hint at the environments that there are.
		viaMetrics(func(m *metricSource) bool { return !m.usable() && len(m.seen) > 0 })
	}
	table, found, err := firstAnswer(r, attempts)
	if err == nil && failure == nil && q.Detail == ByService {
		warnOfUncounted(ctx, r, q, table, candidates)
	}
	if err == nil && !found && q.Detail != Outgoing {
		explainEmpty(ctx, r, q, candidates)
	}
	return table, err
}

// Elapsed cuts off what of a window lies in the future, which would dilute its rates.
func Elapsed(window timespec.Range, now time.Time) timespec.Range {
	if window.End.After(now) {
		window.End = now
	}
	return window
}

func explainEmpty(ctx context.Context, r *insight.Reader, q Query, metrics []*metricSource) {
	signal, service := insight.Metrics, ""
	if r.Has(insight.Traces) {
		signal = insight.Traces
	}
	if len(q.Services) == 1 {
		service = q.Services[0]
	}
	known := r.ExplainService(ctx, service, signal, q.Window)
	silent := len(metrics) > 0 && !slices.ContainsFunc(metrics, func(m *metricSource) bool { return len(m.seen) > 0 })
	if silent && (known || service == "") {
		r.Warn("%s has no samples for this window: it is stale, or began later. The figures are unknown, not zero.", metrics[0].Counter)
	}
	if !known {
		return
	}
	if q.Env != "" {
		r.Hint("No requests were found in this window with that env.")
		return
	}
	r.Hint("No requests were found in this window. A request is a server or consumer span, or is counted by span " +
		"metrics or HTTP server metrics; an admin can name another metric on the console's Conventions page.")
}

// tally sums figures by key.
type tally map[Key]*traffic.Figures

func (t tally) at(key Key) *traffic.Figures {
	if t[key] == nil {
		t[key] = &traffic.Figures{}
	}
	return t[key]
}

// rowsOf joins the tallies of a Query's windows.
func rowsOf(tallies []tally) []Row {
	keys := map[Key]bool{}
	for _, one := range tallies {
		for key := range one {
			keys[key] = true
		}
	}
	var rows []Row
	for _, key := range slices.SortedFunc(maps.Keys(keys), compareKeys) {
		row := Row{Key: key, Figures: *tallies[0].at(key)}
		if len(tallies) > 1 {
			row.Before = *tallies[1].at(key)
		}
		rows = append(rows, row)
	}
	return rows
}

func compareKeys(a, b Key) int {
	return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Operation, b.Operation),
		cmp.Compare(a.Class, b.Class), cmp.Compare(a.Target, b.Target))
}

// countCodes files requests under their HTTP status, such as 503 or 5xx, and their gRPC status.
func countCodes(figures *traffic.Figures, count float64, outcome conventions.Outcome) {
	http, grpc := outcome.HTTP, outcome.GRPC
	if conventions.IsHTTPStatus(http) {
		figures.HTTP4xx.Add(count, http[0] == '4')
		figures.HTTP5xx.Add(count, http[0] == '5')
	}
	if grpc != "" {
		figures.GRPCErrors.Add(count, grpc != "0" && !strings.EqualFold(grpc, "ok"))
	}
}

// roles pairs roles with names, and leaves out the roles that have none.
func roles(pairs ...string) map[string]string {
	named := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			named[pair[0]] = pair[1]
		}
	}
	return named
}
