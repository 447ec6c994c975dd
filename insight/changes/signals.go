package changes

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/connectors/tempo"
	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/insight/sample"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
)

const (
	// longestInLoki is the most that the connector lets one query scan.
	longestInLoki = 7 * 24 * time.Hour
)

// versionFinders are in order of trust. Metrics come first because they do not depend on traffic.
func (s *search) versionFinders() (finders []finder) {
	if s.reader.Has(insight.Metrics) {
		finders = append(finders, finder{Telemetry, "the versions in metrics", s.findInMetrics})
	}
	if s.reader.Has(insight.Traces) {
		finders = append(finders, finder{Telemetry, "the versions in traces", s.findInTraces})
	}
	if s.reader.Has(insight.Logs) {
		finders = append(finders, finder{Telemetry, "the versions in logs", s.findInLogs},
			finder{Telemetry, "the releases that logs announce", s.findAnnounced})
	}
	return finders
}

func (s *search) findInTraces(ctx context.Context, found *finding) error {
	naming, err := s.reader.TraceConventions(ctx, s.Window)
	g := s.grid()
	if err != nil || len(naming.Version) == 0 || !g.Start.Before(s.reader.Now.Add(-tempo.Cutoff)) {
		return err
	}
	// Tempo groups by five fields at most.
	version, envs := naming.Version.Fields()[0], naming.Env[:min(len(naming.Env), 3)].Fields()
	condition := version + " != nil"
	if s.Service != "" {
		condition += " && " + traceql.ServiceTag + " =~ " + traceql.Quote("^(?i:"+regexp.QuoteMeta(s.Service)+")$")
	}
	query := fmt.Sprintf("{ %s } | count_over_time() by (%s)", condition, strings.Join(append([]string{traceql.ServiceTag, version}, envs...), ", "))
	result, err := sample.Metrics(ctx, s.reader, tempo.MetricsRequest{
		Query: traceql.NewQuery(query), Range: g.Range, Step: g.step, Shorten: true,
	})
	if err == nil && s.shorten(&g, result.Range.Length()) {
		s.reader.Warn("Traces were read for versions only from %s: Tempo limits the time that it counts.", g.Start.Format(time.RFC3339))
	}
	if result.Uncounted != "" {
		s.reader.Missed(insight.Lack("the versions of some spans", result.Uncounted))
	}
	if result.Partial {
		s.reader.Warn("Tempo left out some services' versions. Name a service to read all of its own.")
	}
	found.tracks = s.tracksOf(result.Series, func(labels map[string]string) (origin, string) {
		return origin{string(insight.Traces), labels[traceql.ServiceTag], firstValue(labels, envs)}, labels[version]
	})
	return err
}

// findInLogs reads labels and structured metadata only. findAnnounced reads the text.
func (s *search) findInLogs(ctx context.Context, found *finding) error {
	if s.Frugal && s.reader.Has(insight.Traces) {
		if spans, err := s.reader.TraceConventions(ctx, s.Window); err != nil || len(spans.Version) > 0 {
			return err
		}
	}
	naming, err := s.reader.LogConventions(ctx, s.Window)
	if err != nil || len(naming.ServiceLabels) == 0 {
		return err
	}
	// OpenTelemetry's name is stored as metadata, which the list of labels does not show.
	known := conventions.Version.In(conventions.Logs)
	versions := []string{known[0]}
	if label := conventions.FirstOf(naming.Labels, known[1:]...); label != "" {
		versions = append(versions, label)
	}
	service := logql.Matcher{Name: naming.ServiceLabels[0], Operator: "!="}
	if s.Service != "" {
		service.Operator, service.Value = "=~", "(?i)"+regexp.QuoteMeta(s.Service)
	}
	envs := conventions.Environment.Or(s.reader.Overrides.LogEnvLabel, conventions.Logs)
	g := s.grid()
	if s.shorten(&g, longestInLoki.Truncate(g.step)) {
		s.reader.Warn("Logs were read for versions only from %s: a query scans a week at most.", g.Start.Format(time.RFC3339))
	}
	query := fmt.Sprintf(`sum by (%s) (count_over_time(%s | %s!="" [%ds]))`,
		strings.Join(distinct(slices.Concat([]string{service.Name}, envs, versions)), ", "),
		logql.Selector(service), strings.Join(versions, `!="" or `), int(g.step.Seconds()))
	series, warnings, err := s.reader.Loki().Metrics(ctx, query, timespec.Range{Start: g.Start.Add(g.step), End: g.End}, g.step)
	s.reader.PassOn(warnings)
	found.tracks = s.tracksOf(series, func(labels map[string]string) (origin, string) {
		from := origin{string(insight.Logs), labels[service.Name], firstValue(labels, envs)}
		// Those streams are of many programs, whose versions have nothing to do with each other.
		if from.service == conventions.UnknownService {
			from.service = ""
		}
		return from, firstValue(labels, versions)
	})
	return err
}

func firstValue(labels map[string]string, names []string) (value string) {
	for _, name := range names {
		value = cmp.Or(value, conventions.Label(labels, name))
	}
	return value
}
