package overview

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/spanglass/insight/requests"
	"example.com/spanglass/internal/query/promql"
)

// This file writes PromQL about the requests that several metrics count together. With one metric, the labels
// stay its own. With more, each is given these.
const serviceLabel, operationLabel = "service", "operation"

// grouping is how finely an expression counts.
type grouping int

const (
	inAll grouping = iota
	byService
	byOperation
)

// union is the series of some metrics, no two of which count the same request.
type union struct {
	parts []requests.Series
	// isMixed says that the dashboard has more than one metric, even if these are fewer.
	isMixed bool
	// unseen add to them, but belong to no operation.
	unseen []difference
}

// unionOf chooses the requests that the dashboard's variables ask for. If judged is set, it keeps only the services
// whose errors are known.
func (c discovered) unionOf(countings []requests.Counting, judged bool) union {
	first := c.metrics[0]
	isOther := func(m requests.Counting) bool { return m.Counter != first.Counter || m.Service != first.Service }
	u := union{unseen: c.differences()}
	u.isMixed = len(c.metrics) > 1 || len(c.timings) > 1 || slices.ContainsFunc(c.timings, isOther) || u.unseen != nil
	for _, one := range countings {
		var matchers []string
		if u.isMixed { // "all" would also match the series that another part counts by another label
			matchers = append(matchers, promql.Matcher(one.Service, "!=", ""))
		}
		without := slices.Clone(one.Ceded)
		if judged {
			without = append(without, one.Unjudged...)
			if one.Failures() == nil || (one.Unjudged != nil && len(one.Unjudged) == len(one.Services)) {
				continue
			}
		}
		// Whichever list is shorter keeps the query within bounds.
		switch with := slices.DeleteFunc(slices.Clone(one.Services), func(name string) bool { return slices.Contains(without, name) }); {
		case len(without) > len(with):
			matchers = append(matchers, promql.Matcher(one.Service, "=~", promql.AnyOf(with)))
		case len(without) > 0:
			matchers = append(matchers, promql.Matcher(one.Service, "!~", promql.AnyOf(without)))
		}
		u.parts = append(u.parts, c.chosen(one, strings.Replace(one.ServiceMatcher("SERVICE"), "SERVICE", "${service}", 1), matchers...))
	}
	return u
}

// fitted prepares series for one of the dashboard's two ranges.
func fitted(s requests.Series, over string) requests.Series {
	if over == eachStep {
		return s.InSteps()
	}
	return s
}

// timed keeps the metrics whose histograms can be grouped so finely.
func (u union) timed(by grouping) union {
	u.unseen = nil
	u.parts = slices.DeleteFunc(slices.Clone(u.parts), func(s requests.Series) bool {
		return !s.IsTimedBy(append(labelsOf(s, max(by, byService)), s.Env)...)
	})
	return u
}

func labelsOf(s requests.Series, by grouping) []string {
	switch by {
	case byService:
		return []string{s.Service}
	case byOperation:
		return append([]string{s.Service}, s.Operation...)
	}
	return nil
}

// legend names a series that is grouped by service.
func (u union) legend() string {
	if u.isMixed {
		return "{{" + serviceLabel + "}}"
	}
	return "{{" + u.parts[0].Service + "}}"
}

// writer writes an expression of some series, grouped by some labels.
type writer func(s requests.Series, by ...string) string

// addingTo keeps the differences that add to a figure.
func (u union) addingTo(adds func(difference) bool) union {
	u.unseen = slices.DeleteFunc(slices.Clone(u.unseen), func(d difference) bool { return !adds(d) })
	return u
}

func toRequests(d difference) bool { return d.areRequests }

func toErrors(d difference) bool { return d.areErrors }

// join aggregates one expression of each metric.
func (u union) join(aggregate string, by grouping, write writer) string {
	if !u.isMixed {
		return write(u.parts[0], labelsOf(u.parts[0], by)...)
	}
	written := make([]string, len(u.parts))
	for i, s := range u.parts {
		own := write(s, labelsOf(s, by)...)
		if by == byOperation && len(s.Operation) > 0 {
			sources := make([]string, len(s.Operation))
			for j, label := range s.Operation {
				sources[j] = promql.Quote(label)
			}
			own = fmt.Sprintf(`label_join(%s, %q, " ", %s)`, own, operationLabel, strings.Join(sources, ", "))
		}
		if by != inAll {
			own = fmt.Sprintf(`label_replace(%s, %q, "$1", %s, %s)`, own, serviceLabel, promql.Quote(s.Service), promql.Quote(s.NamePattern()))
		}
		written[i] = promql.Part(strconv.Itoa(i), own)
	}
	for _, more := range u.unseen {
		if by != byOperation {
			written = append(written, promql.Part(strconv.Itoa(len(written)), more.write(write)))
		}
	}
	labels := []string{serviceLabel, operationLabel}[:by]
	return fmt.Sprintf("%s by (%s) (%s)", aggregate, promql.Labels(labels...), strings.Join(written, " or "))
}

func (u union) count(over string, by grouping) string {
	return u.addingTo(toRequests).join("sum", by, func(s requests.Series, by ...string) string {
		return fitted(s, over).Count(over, by...)
	})
}

func (u union) rate(over string, by grouping) string {
	return u.addingTo(toRequests).join("sum", by, func(s requests.Series, by ...string) string { return s.Rate(over, by...) })
}

// errorRate is 0 where nothing failed, which has no series of failures.
func (u union) errorRate(over string, by grouping) string {
	failed := u.addingTo(toErrors).join("sum", by, func(s requests.Series, by ...string) string {
		return fitted(s, over).CountFailed(over, by...)
	})
	// What has only failures cannot make it 0, and would make the query longer.
	served := u
	served.unseen = nil
	if parts := slices.DeleteFunc(slices.Clone(u.parts), requests.Series.IsUnanswered); len(parts) > 0 {
		served.parts = parts
	}
	return fmt.Sprintf("100 * %s / (%s > 0) or 0 * (%s > 0)", failed, u.count(over, by), served.rate(over, by))
}

// quantile is in timeUnit. Histograms with different buckets cannot be merged, so it is the highest of the metrics'.
func (u union) quantile(share float64, over string, by grouping) string {
	return u.join("max", by, func(s requests.Series, by ...string) string {
		if u.isMixed {
			return fmt.Sprintf("%g * %s >= 0", s.Seconds, s.Quantile(share, over, by...))
		}
		return s.Quantile(share, over, by...)
	})
}

func (u union) timeUnit() string {
	if u.isMixed || u.parts[0].Seconds == 1 {
		return "seconds"
	}
	return "milliseconds"
}
