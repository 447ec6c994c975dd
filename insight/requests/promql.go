package requests

import (
	"fmt"
	"slices"
	"strings"

	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/query/promql"
)

// This file has all the PromQL about requests, for the service tools, investigate and the built-in
// dashboard. A range, called over, is text, so that it can be a dashboard's variable.

const (
	// A series with no sample for this long before a range is taken to be born in it.
	birthGap = "1h"
	// plausibleStart is a first value that any new series may have, however quiet its service.
	plausibleStart = 100
)

// counter is a set of cumulative series.
type counter struct {
	name     string
	matchers []string
	// owner is the label that names whose series they are.
	owner string
	// replicas are the labels in which the copies of one series differ.
	replicas []string
	splice   splice
	// native says that they may be native histograms.
	native bool
	// whole, if set, counts all requests of the owners, of which these series are a part or an aspect.
	whole *counter
}

// apply writes a function of each series over a range. suffix is empty, or an offset.
func (c counter) apply(function, over, suffix string) string {
	return fmt.Sprintf("%s(%s[%s]%s)", function, promql.Selector(c.name, c.matchers...), over, suffix)
}

// born is apply for the series that begin in the range.
func (c counter) born(function, over string) string {
	return c.apply(function, over, "") + " unless " + c.inAnyCopy() + c.apply("count_over_time", birthGap, " offset "+over)
}

// counted turns native histograms into their number of observations.
func (c counter) counted(expression string) string {
	if c.native {
		return "histogram_count(" + expression + ")"
	}
	return expression
}

// count writes how much the series grew together.
func (c counter) count(over string, by ...string) string { return promql.Sum(c.each(over), by...) }

// each writes how much each series grew. That is PromQL's increase, plus what increase misses.
//
// A series does not exist until it has counted something, and increase cannot see that first value:
// it loses the first errors of an incident, or all of a short burst. A series that is born in the
// range has counted its last value. If it was reset meanwhile, increase is the larger of the two.
func (c counter) each(over string) string {
	both := promql.Part("born", c.counted(c.births(over))) + " or " + c.counted(c.apply("increase", over, ""))
	if len(c.splice.owners) > 0 {
		both += " or " + c.spliced(over)
	}
	return "max without (" + promql.Labels(append([]string{promql.PartLabel}, c.replicas...)...) + ") (" + both + ")"
}

// histogram is count for the buckets of native histograms, of which there is no maximum. The last value of a
// series that was reset lacks all that came before.
func (c counter) histogram(over string, by ...string) string {
	return promql.Sum(c.births(over)+" unless "+c.apply("resets", over, "")+" > 0 or "+c.apply("increase", over, ""), by...)
}

// births writes the last value of each new series. An old counter that is scraped for the first time,
// or under a new label, looks new too. It gives itself away by starting above all that its owner did
// in the range, and then none of that owner's series is taken for new.
func (c counter) births(over string) string {
	whole, owner := c.all(), promql.Labels(c.owner)
	shrunk := "-" + whole.ofOneCopy("max", whole.counted(whole.apply("increase", over, "")))
	if whole.native {
		shrunk = "2 * " + shrunk // its first values are last values, which hold the growth too
	}
	excess := promql.Sum(promql.Part("born", whole.firstValues(over))+" or "+shrunk, c.owner)
	return fmt.Sprintf("%s unless on (%s) %s > %d", c.born("last_over_time", over), owner, excess, plausibleStart)
}

// firstValues writes what each new series began at.
func (c counter) firstValues(over string) string {
	if c.native { // which have no minimum
		return c.ofOneCopy("max", c.counted(c.born("last_over_time", over)))
	}
	return c.ofOneCopy("min", c.born("min_over_time", over))
}

func (c counter) all() counter {
	if c.whole != nil {
		return *c.whole
	}
	return c
}

// Series writes PromQL about the requests that one metric counts.
type Series struct {
	conventions.RequestMetric
	matchers []string
	splice   splice
	class    failureClass
	// stages rewrite the expression of each series, before it is added up.
	stages []func(expression string) string
}

// SeriesOf returns the requests that meet some matchers.
func SeriesOf(metric conventions.RequestMetric, matchers ...string) Series {
	return Series{RequestMetric: metric, matchers: slices.Concat(matchers, metric.RequestMatchers())}
}

// InSteps is for ranges much shorter than the window. In one of those, a replica that takes over misses little.
func (s Series) InSteps() Series {
	s.splice = splice{}
	return s
}

// Where narrows them further.
func (s Series) Where(matchers ...string) Series {
	s.matchers = slices.Concat(s.matchers, matchers)
	return s
}

// Through adds a stage that relabels or drops series, for what a matcher cannot choose.
func (s Series) Through(stage func(expression string) string) Series {
	s.stages = append(slices.Clip(s.stages), stage)
	return s
}

func (s Series) sum(expression string, by ...string) string {
	for _, stage := range s.stages {
		expression = stage(expression)
	}
	return promql.Sum(expression, by...)
}

func (s Series) counter() counter {
	return counter{
		name: s.Counter, matchers: s.matchers, owner: s.Service, replicas: s.Replicas, splice: s.splice,
		native: s.IsNative() && s.Counter == s.Histogram,
	}
}

func (s Series) durations(name string) counter {
	durations := s.counter()
	durations.name, durations.native, durations.whole = name, s.IsNative(), new(s.counter())
	return durations
}

// failureClass chooses requests by how they ended.
type failureClass int

const (
	anyOutcome failureClass = iota
	allFailures
	unavailable
	otherFailures
)

// inClass keeps of an expression's series those of the class.
func (s Series) inClass(expression, over string) string {
	// The expression has chosen the series already, so these need not repeat the long matchers of a proxy's metric.
	wider, repeated := s, s.Matchers()
	wider.matchers = slices.DeleteFunc(slices.Clone(s.matchers), func(matcher string) bool {
		return s.IsProxy() && slices.Contains(repeated, matcher)
	})
	meeting := func(operator string, sets [][]string) string {
		var alternatives []string
		for _, set := range sets {
			alternatives = append(alternatives, wider.Where(set...).counter().apply("count_over_time", over, ""))
		}
		if alternatives == nil {
			return ""
		}
		return " " + operator + " " + s.counter().inAnyCopy() + "(" + strings.Join(alternatives, " or ") + ")"
	}
	switch s.class {
	case allFailures:
		return expression + meeting("and", s.Failures())
	case unavailable:
		return expression + meeting("and", s.Unavailable())
	case otherFailures:
		return expression + meeting("and", s.Failures()) + meeting("unless", s.Unavailable())
	}
	return expression
}

// Count writes the number of requests.
func (s Series) Count(over string, by ...string) string {
	return s.sum(s.inClass(s.counter().each(over), over), by...)
}

// CountFailed writes the number that failed, which has no series where none did. It is empty if the
// metric cannot tell.
func (s Series) CountFailed(over string, by ...string) string {
	if s.Failures() == nil {
		return ""
	}
	s.class = max(s.class, allFailures)
	return s.Count(over, by...)
}

// Rate, Mean and Quantile draw a shape, which the first sample of a new series does not change.

// Rate writes the requests a second.
func (s Series) Rate(over string, by ...string) string {
	requests := s.counter()
	rates := requests.ofOneCopy("max", requests.counted(requests.apply("rate", over, "")))
	return s.sum(s.inClass(rates, over), by...)
}

// Mean writes the mean duration in the histogram's unit. It is empty if the metric has no durations.
func (s Series) Mean(over string, by ...string) string {
	rate := func(name string) string { return s.durations(name).apply("rate", over, "") }
	switch {
	case s.IsNative():
		return s.sum("histogram_sum("+rate(s.Histogram)+")", by...) + " / " + s.sum("histogram_count("+rate(s.Histogram)+")", by...)
	case s.Summed != "":
		return s.sum(rate(s.Summed+"_sum"), by...) + " / " + s.sum(rate(s.Summed+"_count"), by...)
	}
	return ""
}

// Quantile writes the duration within which a share of the requests ended, in the histogram's unit.
func (s Series) Quantile(share float64, over string, by ...string) string {
	if !s.IsNative() {
		by = slices.Concat(by, conventions.BucketLabels())
	}
	return fmt.Sprintf("histogram_quantile(%g, %s)", share, s.sum(s.durations(s.Histogram).apply("rate", over, ""), by...))
}
