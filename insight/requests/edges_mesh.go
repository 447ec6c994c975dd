package requests

import (
	"cmp"
	"context"
	"slices"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timespec"
)

const serviceMesh = "service_mesh"

// Meshes discovers the metrics in which a service mesh counts calls.
func Meshes(ctx context.Context, r *insight.Reader, window timespec.Range) ([]conventions.Mesh, error) {
	metrics, err := r.RequestMetrics(ctx, window)
	if err != nil || len(conventions.Meshes(metrics)) == 0 {
		return nil, err
	}
	find := func(ctx context.Context, window timespec.Range) (found []conventions.Mesh, _ bool, err error) {
		for _, mesh := range conventions.Meshes(metrics) {
			if mesh.Labels, err = r.LabelsOfMetric(ctx, mesh.Counter, window, mesh.Matchers()...); err != nil {
				return nil, false, err
			}
			chosen := r.ChosenLabels()
			chosen.Service = "" // which names the callee
			if mesh.NameLabels(chosen); mesh.IsUsable() {
				found = append(found, mesh)
			}
		}
		return found, len(found) > 0, nil
	}
	return insight.Discover(ctx, r, insight.Metrics, "meshes", window, find)
}

// withMeshEdges completes a graph, which may be empty. A mesh counts every call, and traces are often sampled, but
// only they know databases and queues.
func withMeshEdges(ctx context.Context, r *insight.Reader, q EdgeQuery, graph Graph) (_ Graph, hasMesh bool, err error) {
	if !r.Has(insight.Metrics) {
		return graph, false, nil
	}
	ctx, cancel := insight.InTimeToAnswer(ctx)
	defer cancel()
	meshes, err := Meshes(ctx, r, q.Window)
	for _, mesh := range meshes {
		notes := &insight.HeldNotes{}
		own, failure := readMesh(ctx, r.WithNotes(notes), q, mesh)
		err = cmp.Or(err, failure)
		switch {
		case len(graph.Edges) == 0:
			notes.Release(r)
			if len(own.Edges) > 0 {
				graph = own
			}
		case graph.takeEdges(own.Edges, mesh.Counter):
			notes.Release(r)
		}
	}
	return graph, len(meshes) > 0, err
}

// takeEdges adds the edges that the graph lacks, or has counted only a part of.
func (g *Graph) takeEdges(edges []Edge, metric string) (took bool) {
	places := map[[2]string]int{}
	for i, edge := range g.Edges {
		places[[2]string{edge.From, edge.To}] = i
	}
	for _, edge := range edges {
		edge.Metric = metric
		switch i, has := places[[2]string{edge.From, edge.To}]; {
		case !has:
			g.Edges, took = append(g.Edges, edge), true
		case g.Edges[i].Requests < mostlyKept*edge.Requests:
			g.Edges[i], took = edge, true
		}
	}
	slices.SortStableFunc(g.Edges, func(a, b Edge) int { return cmp.Compare(b.Requests, a.Requests) })
	return took
}

func readMesh(ctx context.Context, r *insight.Reader, q EdgeQuery, mesh conventions.Mesh) (Graph, error) {
	series := SeriesOf(mesh.RequestMetric)
	covered, err := series.counter().coverage(ctx, r, q.Window, conventions.RequestMetric{Env: mesh.Env})
	if err != nil || (len(covered.seen) == 0 && !covered.nameless) {
		return Graph{}, err
	}
	env, err := r.Silent().ResolveEnv(q.Env, covered.envs(), insight.Metrics)
	if err != nil {
		return Graph{}, err
	}
	if !env.All() {
		series = series.Where(promql.Matcher(mesh.Env, "=~", env.Pattern))
	}
	series.splice = spliceOf(covered)
	covered.in(env).warnOfGaps(r, mesh.Counter)
	covered.warnOfUnlabelled(r, env)

	var counts, durations []growth
	parts := []insight.Part{{Name: "the calls", Required: true, Run: func(ctx context.Context) (err error) {
		counts, err = series.counter().increase(ctx, r, q.Window, slices.Concat(mesh.CallLabels(), mesh.OutcomeLabels(), []string{mesh.Env})...)
		return err
	}}}
	if mesh.Histogram != "" {
		parts = append(parts, insight.Part{Name: latenciesPart, Run: func(ctx context.Context) (err error) {
			durations, err = series.durations(mesh.Histogram).buckets(ctx, r, q.Window, mesh.CallLabels()...)
			return err
		}})
	}
	if err := r.SideBySide(ctx, parts...); err != nil {
		return Graph{}, err
	}
	var envs []string
	for _, group := range counts {
		if call := mesh.CallOf(group.labels); group.count > 0 && slices.Contains([]string{"", call.From, call.To}, q.Service) {
			envs = append(envs, group.labels[mesh.Env])
		}
	}
	r.WarnIfMixed(envs)
	source := Source{Name: serviceMesh, Conventions: roles("requests", mesh.Counter, "latency", mesh.Histogram, "env", mesh.Env)}
	return graphOf(source, tallyCalls(mesh, counts, durations), q.Service), nil
}

// tallyCalls takes each edge from one proxy: the nearest to the caller that saw any of its calls.
func tallyCalls(mesh conventions.Mesh, counts, durations []growth) tally {
	keyOf := func(call conventions.Call) Key {
		if call.IsExternal {
			return Key{Service: call.From, Target: call.To, Class: External}
		}
		return Key{Service: call.From, Target: call.To, Class: Service}
	}
	nearest := map[Key]int{}
	for _, group := range counts {
		// A caller outside the mesh has no name, and is no service.
		if call := mesh.CallOf(group.labels); call.From != "" && call.To != "" && group.count > 0 {
			if distance, has := nearest[keyOf(call)]; !has || call.Distance < distance {
				nearest[keyOf(call)] = call.Distance
			}
		}
	}
	counted := func(labels map[string]string) Key {
		call := mesh.CallOf(labels)
		if distance, has := nearest[keyOf(call)]; !has || call.Distance != distance {
			return Key{}
		}
		return keyOf(call)
	}
	found := tally{}
	for _, group := range counts {
		countGroup(found.at(counted(group.labels)), mesh.RequestMetric, group)
	}
	for key, latency := range latencies(durations, mesh.Seconds, counted) {
		found.at(key).Latency = latency
	}
	delete(found, Key{})
	return found
}
