package conventions

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/spanglass/internal/query/promql"
)

// The kinds of RequestMetric.
const (
	SpanMetrics = "span_metrics"
	OTelMetrics = "otel_metrics"
	HTTPMetrics = "http_metrics"
)

// Protocol is the kind of request that a metric counts.
type Protocol int

// The protocols. A service's HTTP and RPC requests add up.
const (
	AnyProtocol Protocol = iota
	HTTP
	RPC
	// Undelivered requests never reached the service, so they add to whatever that counted.
	Undelivered
	// TimedOut requests did reach it, and their caller's proxy gave up waiting.
	TimedOut
)

// RequestMetric is one family of series that counts requests. A name or label that it lacks is empty.
type RequestMetric struct {
	Kind     string
	Protocol Protocol
	// Counter counts the requests. It may be a native histogram.
	Counter string
	// Histogram is the _bucket series of their durations, or the native form. Summed starts the names of their
	// _sum and _count, which may come without buckets. One unit of either lasts Seconds.
	Histogram, Summed string
	Seconds           float64
	// UnitIsAssumed says that neither the name nor the convention settles Seconds.
	UnitIsAssumed bool
	// Labels are those of Counter, and HistogramLabels those of Histogram. They may lack any but ShapeLabels.
	Labels, HistogramLabels []string

	Service, Env string
	// Operation holds the best labels whose values together name an operation.
	Operation            []string
	SpanKind, SpanStatus string
	// A series may have any one of these labels. One that is in both holds either kind of code.
	HTTPStatus, GRPCStatus []string
	// ErrorType is set on the series of requests that failed, even before they had a status.
	ErrorType string
	// Replicas tell apart the copies of one series that several Prometheus servers took.
	Replicas []string
	// Lacking are labels that name the service or environment in other series of Counter, and that these do not
	// have. Having is one that these have, and others do not.
	Lacking []string
	Having  string

	// Workloads are by the name of a Kubernetes Service that the Service label holds, where the two names differ.
	Workloads map[string]string

	methods, routes []string
	// chosenStatus is the label that an admin named. A series that has it is judged by it alone.
	chosenStatus string
	family       Family
}

// Vantage says where its requests are counted.
func (m RequestMetric) Vantage() Vantage { return m.family.vantage }

// IsProxy reports whether a mesh or a gateway writes it, and not the service.
func (m RequestMetric) IsProxy() bool { return m.family.proxy }

// IsUnanswered reports whether it has only the requests that no pod answered.
func (m RequestMetric) IsUnanswered() bool {
	return m.Protocol == Undelivered || m.Protocol == TimedOut
}

// Overlaps reports whether two metrics would count the same requests of a service that has both.
func (m RequestMetric) Overlaps(other RequestMetric) bool {
	switch {
	case m.Counter == other.Counter && m.Service == other.Service && m.Env != other.Env && m.Vantage() == other.Vantage():
		return false // they are different series of one metric
	case m.IsUnanswered() && other.IsUnanswered():
		return m.Protocol == other.Protocol
	case other.IsUnanswered():
		return other.Overlaps(m)
	case m.IsUnanswered() && other.Vantage() == OnTheWay:
		return m.Counter != other.Counter // a gateway passes on what its own sidecar answers
	case m.IsUnanswered():
		return m.Protocol == TimedOut
	}
	return m.Protocol == AnyProtocol || other.Protocol == AnyProtocol || m.Protocol == other.Protocol
}

// IsOtherNameOf reports whether two metrics are what different releases of OpenTelemetry's libraries call one measurement.
func (m RequestMetric) IsOtherNameOf(other RequestMetric) bool {
	return m.Kind == OTelMetrics && other.Kind == OTelMetrics && m.Protocol == other.Protocol &&
		m.Service == other.Service && m.Counter != other.Counter
}

// sharedJobs are the jobs under which Prometheus's usual Kubernetes configuration scrapes every annotated pod or service.
const sharedJobs = "kubernetes-(pods|service-endpoints)(-slow)?"

// podLabel names the service under those jobs.
const podLabel = "app_kubernetes_io_name"

// SplitByJob parts the series of a shared job, which their pod's label names, from the others. Elsewhere that label
// is as often the name of a collector that was scraped. ok is false if there is nothing to part.
func (m RequestMetric) SplitByJob() (shared, others RequestMetric, ok bool) {
	shared, others = m, m
	shared.family.services, others.family.services = []string{podLabel, "job"}, []string{"job"}
	shared.family.only = append(slices.Clone(m.family.only), condition{"job", "=~", sharedJobs})
	others.family.only = append(slices.Clone(m.family.only), condition{"job", "!~", sharedJobs})
	return shared, others, m.Service == "job" && m.family.services == nil && slices.Contains(m.Labels, podLabel)
}

// affixes are patterns for what the Service label may hold around a service's name.
func (m RequestMetric) affixes() (before, after string) {
	// OpenTelemetry writes the job as namespace/name.
	if strings.HasSuffix(m.Service, "job") && m.Kind != HTTPMetrics {
		return "[^/]+/", ""
	}
	return m.family.before, m.family.after
}

// HasBareNames reports whether the values of the Service label are always the services' names.
func (m RequestMetric) HasBareNames() bool {
	before, after := m.affixes()
	return before+after == ""
}

// ServiceOf returns the service that a value of the Service label names.
func (m RequestMetric) ServiceOf(value string) string {
	name := m.withoutAffixes(value)
	return cmp.Or(m.Workloads[name], name)
}

func (m RequestMetric) withoutAffixes(value string) string {
	switch before, after := m.affixes(); {
	case after != "":
		if found := m.family.bareName.FindStringSubmatch(value); found != nil {
			return found[1]
		}
	case before != "":
		if _, name, found := strings.Cut(value, "/"); found {
			return name
		}
	}
	return value
}

// NamePattern matches any value of the Service label, with the service's name in its first group.
func (m RequestMetric) NamePattern() string {
	before, after := m.affixes()
	return optional(before) + "(.*?)" + optional(after)
}

// inTraefik is namespace-name-port@provider, as in Kubernetes. A namespace with a dash cannot be told from the name.
func inTraefik(name string) string { return "[^-]+-(" + name + ")-[^-]+@kubernetes[a-z]*" }

var traefikInKubernetes = regexp.MustCompile(whole(inTraefik(".+")))

// IdentityOf returns the name under which other metrics and traces are likely to know the same service.
func (m RequestMetric) IdentityOf(value string) string {
	if found := traefikInKubernetes.FindStringSubmatch(value); found != nil {
		return found[1]
	}
	return WithoutNamespace(m.ServiceOf(value))
}

// IdentityPattern matches the values of the Service label whose IdentityOf matches a pattern. That is in its first
// or second group.
func (m RequestMetric) IdentityPattern(identity string) string {
	before, after := m.affixes()
	pattern := optional(cmp.Or(before, ".*/")) + "(" + identity + ")" + optional(after)
	if strings.HasPrefix(after, "@") {
		return inTraefik(identity) + "|" + pattern
	}
	return pattern
}

// ServiceMatcher writes the matcher for the series of some services.
func (m RequestMetric) ServiceMatcher(services ...string) string {
	names := slices.Clone(services)
	for _, front := range slices.Sorted(maps.Keys(m.Workloads)) {
		if slices.Contains(services, m.Workloads[front]) {
			names = append(names, front)
		}
	}
	pattern := promql.AnyOf(names)
	before, after := m.affixes()
	if !m.HasBareNames() {
		pattern = optional(before) + "(" + pattern + ")" + optional(after)
	}
	return promql.Matcher(m.Service, "=~", pattern)
}

func optional(pattern string) string {
	if pattern == "" {
		return ""
	}
	return "(?:" + pattern + ")?"
}

// IsNative reports whether the histogram is a native one.
func (m RequestMetric) IsNative() bool {
	return m.Histogram != "" && !strings.HasSuffix(m.Histogram, "_bucket")
}

// VMRange is VictoriaMetrics's label for a bucket that is not cumulative, in the form lower...upper.
const VMRange = "vmrange"

// Quantile is the label that tells a summary from a native histogram.
const Quantile = "quantile"

// BucketLabels may hold the bounds of a bucket.
func BucketLabels() []string { return []string{"le", VMRange} }

// IsUniform reports whether all its series, and those of its histogram, have the same labels.
func (m RequestMetric) IsUniform() bool { return m.family.uniform }

// IsTimedBy reports whether there is a histogram that can be filtered and grouped by some labels.
// Empty ones do not count.
func (m RequestMetric) IsTimedBy(labels ...string) bool {
	return m.Histogram != "" && !slices.ContainsFunc(labels, func(label string) bool {
		return label != "" && !slices.Contains(m.HistogramLabels, label)
	})
}

// IsUsable reports whether the metric tells whose requests it counts. Without the kind of span, a
// service's own calls would count as requests to it.
func (m RequestMetric) IsUsable() bool {
	lacksLabel := slices.ContainsFunc(m.family.only, func(c condition) bool {
		return c.operator == "=~" && !slices.Contains(m.Labels, c.label)
	})
	return m.Service != "" && !lacksLabel && (m.Kind != SpanMetrics || m.SpanKind != "")
}

// ServiceLabels are those of its Labels that may name the service, best first.
func (m RequestMetric) ServiceLabels() []string {
	if m.family.services == nil {
		return Service.Among(Metrics, m.Labels)
	}
	return Spellings(m.Labels, m.family.services...)
}

// Matchers choose its series among all of Counter.
func (m RequestMetric) Matchers() (matchers []string) {
	for _, c := range m.conditions() {
		matchers = append(matchers, promql.Matcher(c.label, c.operator, c.pattern))
	}
	return matchers
}

func (m RequestMetric) conditions() (all []condition) {
	for _, c := range m.family.only {
		if c.operator == "=~" || m.Labels == nil || slices.Contains(m.Labels, c.label) {
			all = append(all, c)
		}
	}
	for _, label := range m.Lacking {
		all = append(all, condition{label, "=", ""})
	}
	if m.Having != "" {
		all = append(all, condition{m.Having, "!=", ""})
	}
	return all
}

// OperationLabels are what a query must group by for OperationOf.
func (m RequestMetric) OperationLabels() []string { return slices.Concat(m.methods, m.routes) }

// OperationOf names the operation of a group of series, by whichever labels those have.
func (m RequestMetric) OperationOf(labels map[string]string) string {
	first := func(names []string) (value string) {
		for _, name := range names {
			value = cmp.Or(value, labels[name])
		}
		return value
	}
	method, route := first(m.methods), first(m.routes)
	if strings.HasPrefix(route, method+"/") { // OpenTelemetry's current rpc.method has the service in it
		return route
	}
	return strings.TrimSpace(method + " " + route)
}

// ReplicaLabels are those among a metric's that only say which Prometheus took a series. Without an
// instance, they may be all that tells two targets apart.
func ReplicaLabels(labels []string) []string {
	if !slices.Contains(labels, "instance") {
		return slices.DeleteFunc(Replica.Among(Metrics, labels), func(label string) bool { return label == "replica" })
	}
	return Replica.Among(Metrics, labels)
}

// ChosenLabels are those that an admin has named. Each wins where a metric has it.
type ChosenLabels struct{ Service, Env, Status string }

// NameLabels finds the roles of the metric's Labels.
func (m *RequestMetric) NameLabels(chosen ChosenLabels) {
	among := func(fact Fact) []string { return fact.Among(Metrics, m.Labels) }
	best := func(fact Fact) string { return fact.Best(Metrics, m.Labels) }
	own := func(label string) string { return cmp.Or(Spellings(m.Labels, label)...) }
	m.Service = cmp.Or(own(chosen.Service), cmp.Or(m.ServiceLabels()...))
	m.Env = cmp.Or(own(chosen.Env), best(Environment))
	m.HTTPStatus, m.GRPCStatus = among(HTTPStatus), among(GRPCStatus)
	m.Replicas = ReplicaLabels(m.Labels)
	switch {
	case m.Kind == SpanMetrics:
		m.SpanKind, m.SpanStatus, m.routes = best(SpanKind), best(SpanStatus), among(SpanName)
	case m.family.routes != nil:
		m.methods, m.routes = Spellings(m.Labels, m.family.methods...), Spellings(m.Labels, m.family.routes...)
	default:
		m.methods, m.routes = append(among(HTTPMethod), among(RPCService)...), append(among(HTTPRoute), among(RPCMethod)...)
	}
	if m.Kind != SpanMetrics {
		m.HTTPStatus, m.ErrorType = append(m.HTTPStatus, among(AnyStatus)...), best(ErrorType)
	}
	if m.Protocol == RPC {
		m.GRPCStatus = append(m.GRPCStatus, among(AnyStatus)...)
	}
	if len(m.routes) == 0 {
		m.methods = nil // a method alone names no operation
	}
	m.Operation = slices.Concat(m.methods[:min(len(m.methods), 1)], m.routes[:min(len(m.routes), 1)])
	m.chosenStatus = ""
	if label := own(chosen.Status); label != m.SpanStatus {
		m.chosenStatus = label
	}
	for _, mixed := range []string{own(m.family.mixedStatus), m.chosenStatus} {
		m.HTTPStatus, m.GRPCStatus = withLabel(m.HTTPStatus, mixed), withLabel(m.GRPCStatus, mixed)
	}
}

func withLabel(labels []string, label string) []string {
	if label == "" || slices.Contains(labels, label) {
		return labels
	}
	return append(labels, label)
}
