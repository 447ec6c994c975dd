package conventions

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/tracedata"
)

// This file applies the rule of failure.go to the series of a metric, in Go and in PromQL.

// Span metrics write STATUS_CODE_ERROR, or ERROR.
const (
	statusError = ".*ERROR"
	statusSet   = ".*(ERROR|OK)"
)

var (
	isGRPCCode = regexp.MustCompile(whole("[0-9]|1[0-6]|" + grpcFault + "|(?i:ok|cancell?ed|invalid_?argument|not_?found|already_?exists|" +
		"permission_?denied|resource_?exhausted|failed_?precondition|aborted|out_?of_?range|unauthenticated)")).MatchString
	// A proxy writes 0 if the caller hung up, which like a 404 is no failure of the service.
	isSuccess = regexp.MustCompile(whole("0|(?i:ok|success(ful)?|succeeded)")).MatchString
)

// OutcomeLabels are what a query must group by for OutcomeOf.
func (m RequestMetric) OutcomeLabels() (labels []string) {
	for _, label := range slices.Concat([]string{m.SpanStatus, m.ErrorType}, m.HTTPStatus, m.GRPCStatus) {
		labels = withLabel(labels, label)
	}
	return labels
}

// StatusOf returns whatever a group of series says of how its requests ended, as it is written.
func (m RequestMetric) StatusOf(labels map[string]string) (status string) {
	for _, label := range append([]string{m.chosenStatus}, m.OutcomeLabels()...) {
		status = cmp.Or(status, labels[label])
	}
	return status
}

// OutcomeOf reads a group of series. known is false if they do not say how their requests ended.
func (m RequestMetric) OutcomeOf(labels map[string]string) (outcome Outcome, known bool) {
	http, grpc := m.HTTPStatus, m.GRPCStatus
	if labels[m.chosenStatus] != "" {
		http, grpc = []string{m.chosenStatus}, []string{m.chosenStatus}
	}
	for _, label := range http {
		outcome.HTTP = graver(outcome.HTTP, labels[label], isHTTPFault)
	}
	for _, label := range grpc {
		if code := labels[label]; isGRPCCode(code) && (code != m.family.unsure || !slices.Contains(http, label)) {
			outcome.GRPC = graver(outcome.GRPC, code, isGRPCFault)
		}
	}
	status := labels[m.SpanStatus]
	switch {
	case strings.HasSuffix(status, "ERROR"):
		outcome.Status = tracedata.Error
	case strings.HasSuffix(status, "OK"):
		outcome.Status = tracedata.OK
	case labels[m.ErrorType] != "" && outcome.HTTP+outcome.GRPC == "":
		outcome.Status = tracedata.Error
	}
	isUnset := m.SpanStatus != "" && (status == "" || strings.HasSuffix(status, "UNSET"))
	hasCode := outcome.GRPC != "" || IsHTTPStatus(outcome.HTTP) || isSuccess(outcome.HTTP)
	return outcome, isUnset || hasCode || outcome.Status != tracedata.Unset || outcome.Failed()
}

// graver keeps the first of two codes, unless only the second is a fault. PromQL finds a fault in any label.
func graver(first, second string, isFault func(string) bool) string {
	if first == "" || (!isFault(first) && isFault(second)) {
		return second
	}
	return first
}

// Failures returns sets of PromQL matchers. A series of failed requests meets all of some set. There
// are none if the metric cannot tell.
func (m RequestMetric) Failures() (sets [][]string) {
	var unset, codeless []string
	if m.SpanStatus != "" {
		sets = append(sets, []string{promql.Matcher(m.SpanStatus, "=~", statusError)})
		unset = []string{promql.Matcher(m.SpanStatus, "!~", statusSet)}
	}
	add := func(label, fault string, more ...string) {
		if m.chosenStatus != "" && label != m.chosenStatus {
			more = append(more, promql.Matcher(m.chosenStatus, "=", ""))
		}
		sets = append(sets, slices.Concat(unset, []string{promql.Matcher(label, "=~", fault)}, more))
		codeless = withLabel(codeless, promql.Matcher(label, "=", ""))
	}
	for _, label := range m.HTTPStatus {
		add(label, httpFault)
	}
	for _, label := range m.GRPCStatus {
		if m.family.unsure != "" && slices.Contains(m.HTTPStatus, label) {
			add(label, grpcFault, promql.Matcher(label, "!=", m.family.unsure))
		} else {
			add(label, grpcFault)
		}
	}
	if m.ErrorType != "" {
		sets = append(sets, append(codeless, promql.Matcher(m.ErrorType, "!=", "")))
	}
	return sets
}

// A proxy answers with these if it could not hand a request to the service.
const (
	httpUnavailable = "502|503"
	grpcUnavailable = "14|(?i:unavailable)"
)

var (
	isHTTPUnavailable = regexp.MustCompile(whole(httpUnavailable)).MatchString
	isGRPCUnavailable = regexp.MustCompile(whole(grpcUnavailable)).MatchString
)

// IsUnavailable reports whether a failure's code says that the service could not be reached.
func (o Outcome) IsUnavailable() bool { return isHTTPUnavailable(o.HTTP) || isGRPCUnavailable(o.GRPC) }

// HasCode reports whether there is an exact code, and not only a word or a class such as 5xx.
func (o Outcome) HasCode() bool {
	return o.GRPC != "" || (IsHTTPStatus(o.HTTP) && !strings.Contains(o.HTTP, "x"))
}

// Unavailable is Failures for the requests of which IsUnavailable holds, unless they timed out.
func (m RequestMetric) Unavailable() (sets [][]string) {
	if m.Protocol == TimedOut { // which Envoy also reports as UNAVAILABLE
		return nil
	}
	for _, label := range m.HTTPStatus {
		sets = append(sets, []string{promql.Matcher(label, "=~", httpUnavailable)})
	}
	for _, label := range m.GRPCStatus {
		sets = append(sets, []string{promql.Matcher(label, "=~", grpcUnavailable)})
	}
	return sets
}

// RequestMatchers choose the series that count requests. Span metrics count other spans too.
func (m RequestMetric) RequestMatchers() []string { return m.ofKinds("SPAN_KIND_(SERVER|CONSUMER)") }

// OutgoingMatchers choose the series of span metrics that count the calls which a service makes.
func (m RequestMetric) OutgoingMatchers() []string { return m.ofKinds("SPAN_KIND_(CLIENT|PRODUCER)") }

func (m RequestMetric) ofKinds(pattern string) []string {
	if m.SpanKind == "" {
		return m.Matchers()
	}
	return append(m.Matchers(), promql.Matcher(m.SpanKind, "=~", pattern))
}
