package conventions

import (
	"context"
	"slices"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/timespec"
)

const (
	// A backend that is down must not keep an admin from the form.
	timeToDiscover = 10 * time.Second
	// lookBack is searched when the recent past is empty.
	lookBack = 24 * time.Hour
)

// A section is the conventions of one signal.
type section struct {
	title  string
	signal insight.Signal
	// absent says that the instance has no datasource for it, and problem why the one that it has did not answer.
	absent  bool
	problem error
	choices []choice
	facts   []fact
}

// A choice is a convention that can be overridden.
type choice struct {
	name, label, help string
	inUse             []string
	// unseen says that the override names something that the telemetry was not seen to have.
	unseen bool
}

// A fact is a convention that is only shown.
type fact struct {
	label string
	inUse []string
}

func discover(ctx context.Context, reader *insight.Reader) ([]section, error) {
	ctx, cancel := context.WithTimeout(ctx, timeToDiscover)
	defer cancel()
	window := timespec.Range{Start: reader.Now.Add(-lookBack), End: reader.Now}
	sections := make([]section, 3)
	var parts []insight.Part
	for i, describe := range []func(context.Context, *insight.Reader, timespec.Range) section{logs, traces, metrics} {
		parts = append(parts, insight.Part{Run: func(ctx context.Context) error {
			sections[i] = describe(ctx, reader, window)
			sections[i].absent = !reader.Has(sections[i].signal)
			return nil
		}})
	}
	return sections, reader.SideBySide(ctx, parts...)
}

func unseen(override string, seen []string) bool {
	return override != "" && !slices.Contains(seen, override)
}

func logs(ctx context.Context, reader *insight.Reader, window timespec.Range) section {
	found, err := reader.LogConventions(ctx, window)
	return section{
		title: "Logs", signal: insight.Logs, problem: err,
		choices: []choice{
			{"log_service_label", "Service label", "A stream label. Of several, the first that has the service counts.",
				found.ServiceLabels, unseen(reader.Overrides.LogServiceLabel, found.Labels)},
			{"log_env_label", "Environment label or field", "Without a stream label, each service's lines are searched.",
				found.EnvLabels, unseen(reader.Overrides.LogEnvLabel, found.Labels)},
			{"log_level_field", "Level field", "Read before level, severity and the like, and the start of a plain line.",
				nil, false},
		},
		facts: []fact{{"Stream labels", found.Labels}},
	}
}

func traces(ctx context.Context, reader *insight.Reader, window timespec.Range) section {
	found, err := reader.TraceConventions(ctx, window)
	return section{
		title: "Traces", signal: insight.Traces, problem: err,
		choices: []choice{{"trace_env_attribute", "Environment attribute", "Such as resource.stage or span.stage.",
			found.Env.Fields(), unseen(reader.Overrides.TraceEnvAttribute, conventions.Attribute(found.Tags).Fields())}},
		facts: []fact{
			{"Version", found.Version.Fields()}, {"Pod", found.Pod.Fields()}, {"Host", found.Host.Fields()},
			{"HTTP status", found.HTTPStatus.Fields()}, {"Database", found.DBSystem.Fields()},
			{"Statement", found.DBStatement.Fields()},
		},
	}
}

func metrics(ctx context.Context, reader *insight.Reader, window timespec.Range) section {
	found, err := reader.RequestMetrics(ctx, window)
	each := func(name func(conventions.RequestMetric) string) (names []string) {
		for _, metric := range found {
			if one := name(metric); one != "" && !slices.Contains(names, one) {
				names = append(names, one)
			}
		}
		return names
	}
	services := each(func(m conventions.RequestMetric) string { return m.Service })
	envs := each(func(m conventions.RequestMetric) string { return m.Env })
	// A histogram that times a counter is shown under the durations.
	counters := each(func(m conventions.RequestMetric) string {
		first := slices.IndexFunc(found, func(other conventions.RequestMetric) bool { return other.Histogram == m.Histogram })
		if m.Histogram != "" {
			return found[first].Counter
		}
		return m.Counter
	})
	var statuses []string
	for _, metric := range found {
		statuses = append(statuses, metric.OutcomeLabels()...)
	}
	statuses = slices.Compact(slices.Sorted(slices.Values(statuses)))
	unspelt := func(override string, seen []string) bool {
		return override != "" && conventions.Spellings(seen, override) == nil
	}
	return section{
		title: "Request metrics", signal: insight.Metrics, problem: err,
		choices: []choice{
			{"request_metric", "Request metric", "A counter of requests, or a histogram of their durations.",
				counters, reader.Overrides.RequestMetric != "" && found == nil},
			{"metric_service_label", "Service label of the metric", "", services, unspelt(reader.Overrides.MetricServiceLabel, services)},
			{"metric_env_label", "Environment label of the metric", "", envs, unspelt(reader.Overrides.MetricEnvLabel, envs)},
			{"metric_status_label", "Status label of the metric", "It holds an HTTP status, a gRPC code, or success and error.",
				statuses, unspelt(reader.Overrides.MetricStatusLabel, statuses)},
		},
		facts: []fact{{"Durations", each(func(m conventions.RequestMetric) string { return m.Histogram })}},
	}
}
