package requests

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/query/promql"
)

// metricSource is one request metric, and what it has for a query.
type metricSource struct {
	conventions.RequestMetric
	coverage
	// before is its coverage of the baseline, if the query has one.
	before coverage
	query  Query
	// env is the query's, if hasEnv says that this metric can apply it.
	env    insight.Env
	hasEnv bool
	// homes has the environments of each service, by identity, for which this metric names none and others do.
	homes map[string][]string
	// isPlaced says that it counts some of those services in env.
	isPlaced bool
	// rivals is by the identity of a service. It is nil unless another metric has one of its services too.
	rivals map[string]rival
}

// surveyMetrics finds which request metrics have samples for a query, best first.
func surveyMetrics(ctx context.Context, r *insight.Reader, q Query) ([]*metricSource, error) {
	if !r.Has(insight.Metrics) {
		return nil, nil
	}
	metrics, err := r.RequestMetrics(ctx, q.Window)
	if err != nil {
		return nil, err
	}
	var sources []*metricSource
	var parts []insight.Part
	for _, metric := range metrics {
		if (q.Detail == Outgoing && metric.Kind != conventions.SpanMetrics) ||
			(q.Detail == ByOperation && metric.IsUnanswered()) {
			continue
		}
		m := &metricSource{RequestMetric: metric, query: q}
		sources = append(sources, m)
		parts = append(parts, insight.Part{Name: metric.Counter, Run: func(ctx context.Context) error { return m.survey(ctx, r) }})
	}
	if err = r.SideBySide(ctx, parts...); err == nil && q.Detail != Outgoing {
		placeProxies(r, sources)
		err = compareRivals(ctx, r, sources)
	}
	return sources, err
}

func (m *metricSource) survey(ctx context.Context, r *insight.Reader) error {
	covered := make([]coverage, 2)
	for i, window := range m.query.windows() {
		var err error
		if covered[i], err = m.series(insight.Env{}).counter().coverage(ctx, r, window, m.RequestMetric); err != nil {
			return err
		}
	}
	m.coverage, m.before = covered[0], covered[1]
	var refusal error
	m.env, refusal = r.Silent().ResolveEnv(m.query.Env, m.envs(), insight.Metrics)
	m.hasEnv = refusal == nil
	return nil
}

func (m *metricSource) usable() bool { return m.hasEnv && len(m.in(m.env).seen) > 0 }

func (m *metricSource) fresh() bool { return m.in(m.env).staleSince().IsZero() }

// detailed reports whether the metric tells apart all that the query asks for. If not, traces do better.
func (m *metricSource) detailed() bool {
	switch m.query.Detail {
	case ByOperation:
		return len(m.Operation) > 0 && m.timed()
	case Outgoing:
		// A client span is often named only GET.
		return m.dbSystem() != "" && m.peer() != ""
	}
	return true
}

// timed reports whether the histogram has every label that the query filters or groups by.
func (m *metricSource) timed() bool {
	needed := append(m.keyLabels(m.Operation), m.Service)
	if !m.env.All() {
		needed = append(needed, m.Env)
	}
	return m.query.needsLatency() && m.IsTimedBy(needed...)
}

func (m *metricSource) dbSystem() string {
	return conventions.DBSystem.Best(conventions.Metrics, m.Labels)
}

func (m *metricSource) peer() string {
	return cmp.Or(conventions.PeerService.Best(conventions.Metrics, m.Labels), conventions.Peer.Best(conventions.Metrics, m.Labels))
}

func (m *metricSource) warnStale(r *insight.Reader, consequence string) {
	r.Warn("%s is stale since about %s, %s.", m.Counter, m.in(m.env).staleSince().Format(time.RFC3339), consequence)
}

// serviceOf keeps a job's namespace if the caller wrote it.
func (m *metricSource) serviceOf(value string) string {
	if slices.Contains(m.query.Services, value) {
		return value
	}
	return m.ServiceOf(value)
}

// series are those that the query is about, in some environments.
func (m *metricSource) series(env insight.Env) Series {
	var matchers []string
	if len(m.query.Services) > 0 {
		matchers = append(matchers, m.ServiceMatcher(m.query.Services...))
	}
	switch {
	case env.All() || m.Env == "":
	case m.isPlaced:
		matchers = append(matchers, promql.Matcher(m.Env, "=~", env.Pattern+"|"))
	default:
		matchers = append(matchers, promql.Matcher(m.Env, "=~", env.Pattern))
	}
	series := SeriesOf(m.RequestMetric, matchers...)
	if m.query.Detail == Outgoing {
		series.matchers = slices.Concat(matchers, m.OutgoingMatchers())
	}
	series.splice = spliceOf(m.coverage, m.before)
	return series
}

// keyLabels are those that keyOf reads beside the service, given those of the operation.
func (m *metricSource) keyLabels(operation []string) []string {
	if m.query.Detail == ByService {
		return nil
	}
	labels := append(slices.Clone(operation), m.SpanKind)
	if m.query.Detail == Outgoing {
		labels = append(labels, m.dbSystem(), m.peer())
	}
	return labels
}

func (m *metricSource) keyOf(labels map[string]string) Key {
	key := Key{Service: m.serviceOf(labels[m.Service])}
	if m.query.Detail == ByService {
		return key
	}
	key.Operation = m.OperationOf(labels)
	kind := strings.ToLower(strings.TrimPrefix(labels[m.SpanKind], "SPAN_KIND_"))
	key.Class, key.Target = classify(kind, labels[m.dbSystem()], labels[m.peer()])
	return key
}
