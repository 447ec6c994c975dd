package insight

import (
	"context"
	"slices"

	"example.com/spanglass/connectors/prometheus"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timespec"
)

// NameList is the names of one type of thing, such as hosts, in one backend.
type NameList struct {
	Type, Source string
	Read         func(ctx context.Context) ([]string, error)
}

// namedThing says where each signal may name a type of thing.
type namedThing struct {
	kind      string
	labels    []string
	attribute func(conventions.Spans) conventions.Attribute
}

func (r *Reader) namedThings() []namedThing {
	labels := func(facts ...conventions.Fact) (names []string) {
		for _, fact := range facts {
			names = append(names, fact.In(conventions.Metrics|conventions.Logs)...)
		}
		return names
	}
	envLabels := append(labels(conventions.Environment), r.Overrides.LogEnvLabel, r.Overrides.MetricEnvLabel)
	type spans = conventions.Spans
	return []namedThing{
		{"environment", envLabels, func(s spans) conventions.Attribute { return s.Env }},
		{"host", labels(conventions.Host, conventions.Node), func(s spans) conventions.Attribute { return s.Host }},
		{"database", labels(conventions.DBName), func(s spans) conventions.Attribute { return slices.Concat(s.DBName, s.DBSystem) }},
		{"k8s_deployment", labels(conventions.Deployment), func(s spans) conventions.Attribute { return s.Deployment }},
		{"k8s_namespace", labels(conventions.Namespace), func(s spans) conventions.Attribute { return s.Namespace }},
		{"job", []string{"job"}, func(spans) conventions.Attribute { return nil }},
	}
}

// NameLists returns the lists that the caller's signals hold, services first. None is read yet.
func (r *Reader) NameLists(window timespec.Range) []NameList {
	var lists []NameList
	add := func(kind string, signal Signal, read func(ctx context.Context) ([]string, error)) {
		if r.Has(signal) {
			lists = append(lists, NameList{Type: kind, Source: signal.Kind().Title(), Read: read})
		}
	}
	for _, signal := range Signals() {
		add("service", signal, func(ctx context.Context) ([]string, error) { return r.ServiceNames(ctx, signal, window) })
	}
	for _, thing := range r.namedThings() {
		add(thing.kind, Metrics, func(ctx context.Context) ([]string, error) { return r.metricLabelValues(ctx, thing.labels, window) })
		add(thing.kind, Logs, func(ctx context.Context) ([]string, error) { return r.logLabelValues(ctx, thing.labels, window) })
		add(thing.kind, Traces, func(ctx context.Context) ([]string, error) {
			naming, err := r.TraceConventions(ctx, window)
			if err != nil {
				return nil, err
			}
			return r.AttributeValues(ctx, thing.attribute(naming), window)
		})
	}
	add("metric", Metrics, func(ctx context.Context) ([]string, error) {
		return r.metricLabelValues(ctx, []string{promql.NameLabel}, window)
	})
	return lists
}

// MetricLabels returns some labels for a query to group by, each followed by any other spelling of it that is in use.
func (r *Reader) MetricLabels(ctx context.Context, window timespec.Range, labels ...string) ([]string, error) {
	known, err := r.metricLabelsInUse(ctx, window)
	labels = slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return label == "" })
	return conventions.Spellings(slices.Concat(labels, known), labels...), err
}

// UsedMetricLabels is MetricLabels for matchers: it keeps only the spellings that some series has.
func (r *Reader) UsedMetricLabels(ctx context.Context, window timespec.Range, labels ...string) ([]string, error) {
	known, err := r.metricLabelsInUse(ctx, window)
	return conventions.Spellings(known, labels...), err
}

func (r *Reader) metricLabelsInUse(ctx context.Context, window timespec.Range) ([]string, error) {
	return Discover(ctx, r, Metrics, "labels", window, func(ctx context.Context, window timespec.Range) ([]string, bool, error) {
		known, err := r.Prometheus().Labels(ctx, prometheus.Selection{Window: window})
		return known.Items, len(known.Items) > 0, err
	})
}

// metricLabelValues joins the values of those of the labels that any series has.
func (r *Reader) metricLabelValues(ctx context.Context, labels []string, window timespec.Range) ([]string, error) {
	known, err := r.metricLabelsInUse(ctx, window)
	if err != nil {
		return nil, err
	}
	return joinValues(conventions.Spellings(known, sortedSet(labels)...), func(label string) ([]string, error) {
		values, err := r.Prometheus().LabelValues(ctx, label, prometheus.Selection{Window: window})
		return values.Items, err
	})
}

// logLabelValues joins the values of those of the labels that any stream has.
func (r *Reader) logLabelValues(ctx context.Context, labels []string, window timespec.Range) ([]string, error) {
	naming, err := r.LogConventions(ctx, window)
	if err != nil {
		return nil, err
	}
	return joinValues(present(sortedSet(labels), naming.Labels), func(label string) ([]string, error) {
		values, _, err := r.Loki().LabelValues(ctx, label, "", window)
		return values, err
	})
}

func joinValues[Place any](places []Place, values func(Place) ([]string, error)) ([]string, error) {
	var all []string
	for _, place := range places {
		some, err := values(place)
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return sortedSet(all), nil
}
