package incident

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timespec"
)

// gaugeSteps bounds the points of each series, as a large cluster has thousands of them.
const gaugeSteps = 40

// gaugeQuery reads one resource from one exporter. In its text, $by stands for the labels that say whose it is,
// and $only for further matchers.
type gaugeQuery struct {
	resource rootcause.Resource
	ofHost   bool
	text     string
}

// gaugeQueries are in order of preference. irate keeps a short burst from being spread over its range.
func gaugeQueries() []gaugeQuery {
	const container = `{container!="", container!="POD"$only}`
	const anything = `{$only}`
	of := func(resource rootcause.Resource, ofHost bool, format string, args ...any) gaugeQuery {
		return gaugeQuery{resource, ofHost, fmt.Sprintf(format, args...)}
	}
	return []gaugeQuery{
		of(rootcause.CPU, false, "sum by ($by) (irate(container_cpu_usage_seconds_total%s[3m]))", container),
		of(rootcause.CPU, false, "sum by ($by) (k8s_pod_cpu_usage%s)", anything),
		of(rootcause.CPU, false, "sum by ($by) (irate(process_cpu_seconds_total%s[3m]))", anything),
		of(rootcause.CPU, false, "sum by ($by) (process_cpu_utilization_ratio%s)", anything),
		of(rootcause.CPU, false, `sum by ($by) ({__name__="k8s.pod.cpu.usage"$only})`),
		of(rootcause.CPU, false, `sum by ($by) ({__name__="process.cpu.utilization"$only})`),
		of(rootcause.Throttling, false, "sum by ($by) (irate(container_cpu_cfs_throttled_periods_total%[1]s[3m])) / "+
			"sum by ($by) (irate(container_cpu_cfs_periods_total%[1]s[3m]))", container),
		of(rootcause.Memory, false, "sum by ($by) (container_memory_working_set_bytes%s)", container),
		of(rootcause.Memory, false, "sum by ($by) (process_resident_memory_bytes%s)", anything),
		of(rootcause.MemoryLimit, false, "sum by ($by) (container_memory_working_set_bytes%[1]s) / "+
			"sum by ($by) (container_spec_memory_limit_bytes%[1]s > 0)", container),
		of(rootcause.Restarts, false, "sum by ($by) (increase(kube_pod_container_status_restarts_total%s[5m]))", anything),
		of(rootcause.Down, false, "1 - min by ($by) (up%s)", anything),
		of(rootcause.HostCPU, true, `1 - avg by ($by) (irate(node_cpu_seconds_total{mode="idle"$only}[3m]))`),
		of(rootcause.HostSteal, true, `avg by ($by) (irate(node_cpu_seconds_total{mode="steal"$only}[3m]))`),
		of(rootcause.HostMemory, true, "1 - sum by ($by) (node_memory_MemAvailable_bytes%[1]s) / "+
			"sum by ($by) (node_memory_MemTotal_bytes%[1]s)", anything),
	}
}

func (g gaugeQuery) write(by []string, only ...string) string {
	matchers := ""
	for _, matcher := range only {
		matchers += ", " + matcher
	}
	text := strings.NewReplacer("$by", promql.Labels(by...), "$only", matchers).Replace(g.text)
	return strings.NewReplacer("{}", "", "{, ", "{").Replace(text)
}

// ownerLabels may name the service that a gauge is of. An exporter's job is seldom one, so the
// container comes before it.
func (q *inquiry) ownerLabels() []string {
	labels := conventions.Service.In(conventions.Metrics)
	labels = slices.Insert(labels, slices.Index(labels, "job"), conventions.Container.In(conventions.Metrics)...)
	if own := q.reader.Overrides.MetricServiceLabel; promql.IsPlainName(own) && !slices.Contains(labels, own) {
		return append([]string{own}, labels...)
	}
	return labels
}

// readGauges makes one request for all exporters, and a second if the baseline is not next to the window.
func (q *inquiry) readGauges(ctx context.Context) error {
	queries := gaugeQueries()
	by := slices.Concat(conventions.Pod.In(conventions.Metrics), machineLabels(), q.ownerLabels(),
		conventions.Environment.In(conventions.Metrics), conventions.Instance.In(conventions.Metrics))
	by, err := q.reader.MetricLabels(ctx, q.Window, by...)
	if err != nil {
		return err
	}
	parts := make([]string, len(queries))
	for i, query := range queries {
		parts[i] = promql.Part(strconv.Itoa(i), query.write(by))
	}
	gauges := map[string]*rootcause.Gauge{}
	for _, period := range q.gaugePeriods() {
		result, err := q.reader.Prometheus().QueryRange(ctx, strings.Join(parts, " or "), period, gaugeStep(period))
		if err != nil {
			return err
		}
		for n, series := range result.Series {
			i, err := strconv.Atoi(series.Labels[promql.PartLabel])
			if err != nil || i < 0 || i >= len(queries) {
				continue
			}
			key := fmt.Sprint(result.Hidden[n].AddTo(series.Labels))
			if gauges[key] == nil {
				gauges[key] = q.gauge(queries[i], series.Labels)
			}
			if gauges[key] != nil {
				gauges[key].Points = append(gauges[key].Points, series.Points...)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(gauges)) {
		if gauges[key] != nil {
			q.observed.Gauges = append(q.observed.Gauges, *gauges[key])
		}
	}
	return nil
}

func (q *inquiry) gaugePeriods() []timespec.Range {
	periods := []timespec.Range{q.around()}
	if q.Baseline.Start.Before(periods[0].Start) || q.Baseline.End.After(periods[0].End) {
		periods = append(periods, q.Baseline)
	}
	return periods
}

func gaugeStep(period timespec.Range) time.Duration {
	return max(period.Length()/gaugeSteps, 2*shortestStep).Truncate(time.Second)
}

// around is the window with the time before it, and with the readings that lag behind it.
func (q *inquiry) around() timespec.Range {
	around := timespec.Range{Start: q.Window.Start.Add(-rootcause.LeadIn), End: q.Window.End.Add(rootcause.Lag)}
	if q.Baseline.End.Equal(q.Window.Start) && q.Baseline.Start.Before(around.Start) && q.Baseline.Length() <= q.Window.Length() {
		around.Start = q.Baseline.Start
	}
	if around.End.After(q.reader.Now) {
		around.End = q.reader.Now
	}
	return around
}

// gauge returns nil for a series of another environment.
func (q *inquiry) gauge(query gaugeQuery, labels map[string]string) *rootcause.Gauge {
	if env, pattern := conventions.Environment.OfLabels(labels), q.envPattern(); env != "" && pattern != "" {
		if matches, _ := regexp.MatchString("^(?:"+pattern+")$", env); !matches {
			return nil
		}
	}
	place := placeOf(labels)
	gauge := &rootcause.Gauge{Resource: query.resource, Pod: place.Pod}
	inUse := slices.Collect(maps.Keys(labels))
	label := cmp.Or(conventions.FirstOf(inUse, "instance"), conventions.Instance.Best(conventions.Metrics, inUse), "instance")
	if pod := conventions.Pod.Best(conventions.Metrics, inUse); pod != "" && !query.ofHost {
		label = pod
	}
	gauge.Source = query.write([]string{label}, promql.Matcher(label, "=", labels[label]))
	if query.ofHost {
		address, _, _ := net.SplitHostPort(labels["instance"])
		gauge.Pod, gauge.Host = "", cmp.Or(place.Host, address, labels["instance"])
		return gauge
	}
	for _, name := range q.ownerLabels() {
		if owner := conventions.Label(labels, name); owner != "" {
			gauge.Owners = append(gauge.Owners, conventions.WithoutNamespace(owner))
		}
	}
	return gauge
}

// keepGaugesInEnv drops the gauges of pods that the chosen environment's telemetry does not name. Exporters seldom
// know the environment, and another's pods have much the same names.
func (q *inquiry) keepGaugesInEnv() {
	if q.envPattern() == "" {
		return
	}
	pods := map[string]bool{"": true}
	for _, period := range []rootcause.Period{q.observed.Window, q.observed.Baseline} {
		for _, trace := range period.Traces {
			for _, span := range trace.Spans {
				pods[span.Pod] = true
			}
		}
		for _, line := range period.Lines {
			pods[line.Pod] = true
		}
		for _, count := range period.Counts {
			pods[count.Pod] = true
		}
	}
	q.observed.Gauges = slices.DeleteFunc(q.observed.Gauges, func(g rootcause.Gauge) bool { return !pods[g.Pod] })
}
