package overview

import (
	"cmp"
	"slices"
	"strings"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/board"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/query/traceql"
)

const (
	wholeWindow = "$__range"
	eachStep    = "$__rate_interval"
)

// envLabel is that of the first metric which has one.
func (c discovered) envLabel() (label string) {
	for _, m := range c.metrics {
		label = cmp.Or(label, m.Env)
	}
	return label
}

// fits reports whether the longest query, with room for the values of its variables, is one that any backend accepts.
func (c discovered) fits() bool {
	const mostOfLongest = 0.8
	all := c.unionOf(c.metrics, false)
	judged := c.unionOf(c.metrics, true)
	longest := len(all.count(wholeWindow, byOperation))
	for _, by := range []grouping{byService, byOperation} {
		if len(judged.parts) > 0 {
			longest = max(longest, len(judged.errorRate(eachStep, by)), len(judged.errorRate(wholeWindow, by)))
		}
	}
	return float64(longest) <= mostOfLongest*promql.LongestQuery
}

func (c discovered) fromMetrics(filtersEnv bool) []board.Panel {
	all, judged := c.unionOf(c.metrics, false), c.unionOf(c.metrics, true)
	prom := func(legend, expr string) board.Query { return query(board.PromQL, legend, "%s", expr) }
	column := func(name, unit, expr string) board.Query {
		made := prom("", expr)
		made.Name, made.Unit = name, unit
		return made
	}
	legend := all.legend()

	stats := []board.Panel{panel("Requests", board.Stat, 0, "", prom("", "round("+all.count(wholeWindow, inAll)+")"))}
	stats[0].Description = "An estimate, as increase() gives."
	charts := []board.Panel{panel("Throughput", board.Timeseries, 0, "req/s", prom(legend, all.rate(eachStep, byService)))}
	columns := []board.Query{column("Requests", "", "round("+all.count(wholeWindow, byOperation)+" > 0)")}
	hasRate := len(judged.parts) > 0 && !c.tracesAreWhole
	if hasRate {
		stats = append(stats, panel("Error rate", board.Stat, 0, "percent", prom("", judged.errorRate(wholeWindow, inAll))))
		charts = append(charts, panel("Errors", board.Timeseries, 0, "percent", prom(legend, judged.errorRate(eachStep, byService))))
		columns = append(columns, column("Errors", "percent", judged.errorRate(wholeWindow, byOperation)))
	}
	switch {
	case c.tracesAreWhole || (c.hasTraces() && c.unjudged() != nil):
		stat, chart := tracedFailures(c.spans(filtersEnv), c.traces.Failed())
		if stats = append(stats, stat); !hasRate {
			charts = append(charts, chart)
		}
	case c.missesFailures:
		missed, _ := tracedFailures(c.spans(filtersEnv), c.traces.UnseenBy(c.metrics[0].RequestMetric).FailedByCode())
		missed.Name, missed.Description = "Further failures", "Those without a span status, in the traces that were kept."
		stats = append(stats, missed)
	}
	var last []board.Panel
	if timed := c.unionOf(c.timings, false).timed(byService); len(timed.parts) > 0 {
		unit := timed.timeUnit()
		for _, stat := range []board.Panel{
			panel("Median latency", board.Stat, 0, unit, prom("", timed.quantile(0.5, wholeWindow, inAll))),
			panel("p95 latency", board.Stat, 0, unit, prom("", timed.quantile(0.95, wholeWindow, inAll))),
		} {
			if len(timed.parts) > 1 {
				stat.Description = "The highest among the metrics that count the chosen services."
			}
			stats = append(stats, stat)
		}
		last = append(last, panel("Latency, p95", board.Timeseries, 0, unit, prom(legend, timed.quantile(0.95, eachStep, byService))))
	}
	if timed := c.unionOf(c.timings, false).timed(byOperation); len(timed.parts) > 0 {
		columns = append(columns, column("p95", timed.timeUnit(), timed.quantile(0.95, wholeWindow, byOperation)+" >= 0"))
	}
	last = append(last, panel("Operations", board.Table, 0, "", columns...))
	return slices.Concat(sideBySide(stats...), sideBySide(charts...), sideBySide(last...))
}

// unjudged are the services whose metrics do not say how requests ended.
func (c discovered) unjudged() (services []string) {
	for _, m := range c.metrics {
		services = append(services, m.Unjudged...)
	}
	return services
}

// describeMetrics says where the requests come from, and what that leaves out.
func (c discovered) describeMetrics() string {
	var names, lost []string
	for _, m := range c.metrics {
		if !slices.Contains(names, m.Counter) {
			names = append(names, m.Counter)
		}
	}
	text := " Requests are counted from " + strings.Join(names, ", ") + "."
	for _, m := range c.leftOut {
		lost = append(lost, m.Services...)
	}
	if lost != nil {
		text += " Further metrics count " + insight.SomeOf(lost) + ", which get_service_summary shows."
	}
	for _, unseen := range c.unseen {
		if clause := " Failures that only " + unseen.Witness.Counter + " saw are added."; !strings.Contains(text, clause) {
			text += clause
		}
	}
	if c.unplaced != nil {
		text += " A proxy that names no environment saw further failures of " + insight.SomeOf(c.unplaced) +
			", which show only while all environments are chosen."
	}
	if c.unadded != nil {
		text += " A proxy saw further failures of " + insight.SomeOf(c.unadded) + ", which get_service_summary shows."
	}
	if unjudged := c.unjudged(); unjudged != nil {
		text += " The metrics have no status for " + insight.SomeOf(unjudged) + "."
	}
	if c.missesFailures {
		text += " The first misses some failures, so those are counted from the traces that were kept."
	}
	return text
}

// spans is the TraceQL condition for the chosen requests.
func (c discovered) spans(filtersEnv bool) string {
	condition := conventions.IsRequest + " && " + traceql.ServiceTag + ` = "$service"`
	if filtersEnv && c.traces.Env != nil {
		// No pattern matches a span that lacks the attribute. Only the one for all matches "", and so keeps those.
		condition += " && (" + c.traces.Env.Any(`= "$env"`) + ` || "" =~ "$env")`
	}
	return condition
}

const tracedByService, tracedLegend = " by (" + traceql.ServiceTag + ")", "{{" + traceql.ServiceTag + "}}"

// tracedFailures are a stat and a chart of the requests that failed.
func tracedFailures(spans, failure string) (stat, chart board.Panel) {
	failed := func(legend, function string) board.Query {
		return query(board.TraceQL, legend, "{%s && %s} | %s", spans, failure, function)
	}
	return panel("Failed requests", board.Stat, 0, "", failed("", "count_over_time()")),
		panel("Errors", board.Timeseries, 0, "req/s", failed(tracedLegend, "rate()"+tracedByService))
}

func fromTraces(spans, failure string) []board.Panel {
	all := func(legend, function string) board.Query {
		return query(board.TraceQL, legend, "{%s} | %s", spans, function)
	}
	failedStat, failedChart := tracedFailures(spans, failure)
	return slices.Concat(
		sideBySide(
			panel("Requests", board.Stat, 0, "", all("", "count_over_time()")),
			failedStat,
			panel("Median latency", board.Stat, 0, "seconds", all("", "quantile_over_time(duration, .5)")),
			panel("p95 latency", board.Stat, 0, "seconds", all("", "quantile_over_time(duration, .95)")),
		),
		sideBySide(panel("Throughput", board.Timeseries, 0, "req/s", all(tracedLegend, "rate()"+tracedByService)), failedChart),
		sideBySide(panel("Latency, p95", board.Timeseries, 0, "seconds",
			all(tracedLegend, "quantile_over_time(duration, .95)"+tracedByService))),
	)
}
