package requests

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/analysis/traffic"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timespec"
)

// Edge is the calls from one service, or queue, to one service, database, queue or outside address.
type Edge struct {
	From, To string
	// Class is Service, Database, Messaging or External.
	Class string
	traffic.Figures
	// Metric is set if the edge comes from a mesh, and the rest of its Graph does not.
	Metric string
}

// Graph is who calls whom, the busiest edge first.
type Graph struct {
	Source
	Edges []Edge
}

// EdgeQuery asks for the edges into and out of one service, database, queue or address, or for all if it is empty.
type EdgeQuery struct {
	Service, Env string
	Window       timespec.Range
}

// Edges answers from service-graph metrics, else from traces, and adds what a mesh counts. An empty graph comes with
// a hint on why.
func Edges(ctx context.Context, r *insight.Reader, q EdgeQuery) (Graph, error) {
	if q.Window = Elapsed(q.Window, r.Now); q.Window.Length() <= 0 {
		return Graph{}, fault.Invalid("the window has not begun yet")
	}
	var attempts []attempt[Graph]
	metrics := &graphMetrics{query: q}
	viaMetrics := func(evenIfStale bool) attempt[Graph] {
		return attempt[Graph]{"the service graph's metrics", func(r *insight.Reader) (Graph, bool, error) {
			graph, err := metrics.read(ctx, r, evenIfStale)
			return graph, len(graph.Edges) > 0, err
		}}
	}
	if r.Has(insight.Metrics) {
		attempts = append(attempts, viaMetrics(!r.Has(insight.Traces)))
	}
	if r.Has(insight.Traces) {
		attempts = append(attempts, attempt[Graph]{"the traces", func(r *insight.Reader) (Graph, bool, error) {
			graph, err := traceEdges(ctx, r, q)
			if metrics.passedOver {
				r.Warn("%stotal is stale, so these edges come from traces.", conventions.ServiceGraph)
			}
			return graph, len(graph.Edges) > 0, err
		}}, attempt[Graph]{"the service graph's metrics", func(r *insight.Reader) (Graph, bool, error) {
			if !metrics.passedOver {
				return Graph{}, false, errAbsent
			}
			return viaMetrics(true).read(r)
		}})
		if q.Service != "" {
			attempts = append(attempts, attempt[Graph]{"the traces", func(r *insight.Reader) (Graph, bool, error) {
				graph, err := leafEdges(ctx, r, q)
				return graph, len(graph.Edges) > 0, err
			}})
		}
	}
	graph, _, err := firstAnswer(r, attempts)
	if err != nil && (fault.Is(err, fault.InvalidArgument) || fault.From(err).Kind == fault.Internal) {
		return graph, err
	}
	graph, hasMesh, meshErr := withMeshEdges(ctx, r, q, graph)
	if hasMesh && errors.Is(err, errNoEdges) {
		err = nil
	}
	if len(graph.Edges) > 0 {
		if err != nil && !fault.Is(err, fault.Unsupported) {
			r.Missed(insight.Gap{What: "the edges that the mesh does not count", Err: err})
		}
		if meshErr != nil {
			r.Missed(insight.Gap{What: "the edges of a service mesh", Err: meshErr})
		}
		return graph, nil
	}
	if err = cmp.Or(err, meshErr); err != nil {
		return graph, err
	}
	signal := insight.Metrics
	if r.Has(insight.Traces) {
		signal = insight.Traces
	}
	switch {
	case !r.ExplainService(ctx, q.Service, signal, q.Window):
	case q.Env != "":
		r.Hint("No calls were found in this window with that env.")
	default:
		r.Hint("No calls were found in this window. Services are linked only if they pass the trace context on.")
	}
	return graph, nil
}

// graphOf turns a tally whose keys run from Service to Target into edges.
func graphOf(source Source, found tally, service string) Graph {
	graph := Graph{Source: source}
	for _, key := range slices.SortedFunc(maps.Keys(found), compareKeys) {
		if found[key].Requests > 0 && (service == "" || key.Service == service || key.Target == service) {
			graph.Edges = append(graph.Edges, Edge{From: key.Service, To: key.Target, Class: key.Class, Figures: *found[key]})
		}
	}
	slices.SortStableFunc(graph.Edges, func(a, b Edge) int { return cmp.Compare(b.Requests, a.Requests) })
	return graph
}

var errNoEdges = fault.New(fault.Unsupported,
	"nothing here says who calls whom: there are no traces, no %stotal, and no metrics of Istio or Linkerd", conventions.ServiceGraph).
	WithHint("Add a Tempo datasource, or turn on the service graph in Tempo or the Collector.")

// graphMetrics reads the service graph that Tempo and the Collector both write.
type graphMetrics struct {
	query EdgeQuery
	// passedOver is set when it was not read for being stale.
	passedOver bool
}

func (g *graphMetrics) read(ctx context.Context, r *insight.Reader, evenIfStale bool) (Graph, error) {
	window := g.query.Window
	labels, err := insight.Discover(ctx, r, insight.Metrics, "service graph", window,
		func(ctx context.Context, window timespec.Range) ([]string, bool, error) {
			labels, err := r.LabelsOfMetric(ctx, conventions.ServiceGraph+"total", window)
			return labels, len(labels) > 0, err
		})
	if err != nil {
		return Graph{}, err
	}
	if len(labels) == 0 && r.Has(insight.Traces) {
		return Graph{}, errAbsent
	}
	if len(labels) == 0 {
		return Graph{}, errNoEdges
	}
	envLabel := graphEnvLabel(labels, r.Overrides.MetricEnvLabel)
	all := counter{name: conventions.ServiceGraph + "total", owner: "client", replicas: conventions.ReplicaLabels(labels)}
	covered, err := all.coverage(ctx, r, window, conventions.RequestMetric{Env: envLabel})
	if err != nil {
		return Graph{}, err
	}
	if len(covered.seen) == 0 {
		return Graph{}, errAbsent
	}
	// Which environments are mixed shows only in the edges that are kept.
	notes := &insight.HeldNotes{}
	env, err := r.WithNotes(notes).ResolveEnv(g.query.Env, covered.envs(), insight.Metrics)
	if err != nil {
		return Graph{}, err
	}
	if len(env.Names) == 0 {
		notes.Release(r)
	}
	g.passedOver = !evenIfStale && !covered.in(env).staleSince().IsZero()
	if g.passedOver {
		return Graph{}, errAbsent
	}
	covered.in(env).warnOfGaps(r, conventions.ServiceGraph+"total")
	covered.warnOfUnlabelled(r, env)
	all.splice = spliceOf(covered)
	found, err := g.tally(ctx, r, all, env, envLabel)
	if err != nil {
		return Graph{}, err
	}
	source := Source{Name: "service_graph", Conventions: roles("requests", conventions.ServiceGraph+"total", "env", envLabel)}
	graph := graphOf(source, found, g.query.Service)
	completeEdgeFailures(ctx, r, g.query, graph.Edges)
	return graph, nil
}

// graphEnvLabel prefers the caller's side, as a database has no other.
func graphEnvLabel(labels []string, override string) string {
	var candidates []string
	for _, label := range append([]string{override}, conventions.Environment.In(conventions.Metrics)...) {
		candidates = append(candidates, label, "client_"+label)
	}
	return cmp.Or(conventions.Spellings(labels, candidates...)...)
}

func (g *graphMetrics) tally(ctx context.Context, r *insight.Reader, all counter, env insight.Env, envLabel string) (tally, error) {
	if !env.All() {
		all.matchers = []string{promql.Matcher(envLabel, "=~", env.Pattern)}
	}
	var calls, failures, durations []growth
	errorsKnown := false
	aspect := func(suffix string, native bool) counter {
		own := all
		own.name, own.native, own.whole = conventions.ServiceGraph+suffix, native, &all
		return own
	}
	window, by := g.query.Window, []string{"server", "connection_type"}
	err := r.SideBySide(ctx,
		insight.Part{Name: "the calls", Required: true, Run: func(ctx context.Context) (err error) {
			calls, err = all.increase(ctx, r, window, append(by, envLabel)...)
			return err
		}},
		insight.Part{Name: "the errors", Run: func(ctx context.Context) (err error) {
			failures, err = aspect("failed_total", false).increase(ctx, r, window, by...)
			errorsKnown = err == nil
			return err
		}},
		insight.Part{Name: "the latencies", Run: func(ctx context.Context) (err error) {
			// A backend that adds no suffixes has the Collector's histogram without its unit.
			for _, suffix := range []string{"client_seconds_bucket", "client_seconds", "client_bucket"} {
				if err == nil && len(durations) == 0 {
					durations, err = aspect(suffix, suffix == "client_seconds").buckets(ctx, r, window, by...)
				}
			}
			return err
		}})

	found := tally{}
	var envs []string
	for _, group := range calls {
		// The generator invents a client, user, for each root span. That is no call between services.
		if group.labels["client"] != "user" || group.labels["connection_type"] != "virtual_node" {
			figures := found.at(graphKey(group.labels))
			figures.Requests += group.count
			figures.Errors.Known = errorsKnown
		}
		if group.count > 0 && slices.Contains([]string{"", group.labels["client"], group.labels["server"]}, g.query.Service) {
			envs = append(envs, group.labels[envLabel])
		}
	}
	r.WarnIfMixed(envs)
	for _, group := range failures {
		found.at(graphKey(group.labels)).Errors.Add(group.count, true)
	}
	for key, latency := range latencies(durations, 1, graphKey) {
		found.at(key).Latency = latency
	}
	return found, err
}

func graphKey(labels map[string]string) Key {
	classes := map[string]string{"database": Database, "messaging_system": Messaging, "virtual_node": External}
	return Key{Service: labels["client"], Target: labels["server"], Class: cmp.Or(classes[labels["connection_type"]], Service)}
}
