package metrics

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	model "github.com/prometheus/prometheus/model/labels"

	"example.com/spanglass/connectors/prometheus"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
)

const (
	// A name is only called unknown if the index lacks it this far to each side of the window.
	searched     = 7 * 24 * time.Hour
	searchedText = "within 7 days of this time"
	// mostMatchers bounds the look-ups that find the matcher at fault.
	mostMatchers = 8
)

// selector is the matchers of a series selector, with the metric's name first.
type selector []*model.Matcher

// selectorOf orders matchers so that every leading part is a valid selector too.
func selectorOf(matchers []*model.Matcher) selector {
	place := func(matcher *model.Matcher) int {
		switch {
		case matcher.Matches(""):
			return 2
		case matcher.Name == promql.NameLabel:
			return 0
		}
		return 1
	}
	return slices.SortedStableFunc(slices.Values(matchers), func(a, b *model.Matcher) int { return place(a) - place(b) })
}

func (s selector) String() string {
	name := ""
	if len(s) > 0 && isName(s[0]) && promql.IsPlainName(s[0].Value) {
		name, s = s[0].Value, s[1:]
		if len(s) == 0 {
			return name
		}
	}
	matchers := make([]string, len(s))
	for i, matcher := range s {
		matchers[i] = promql.Matcher(matcher.Name, matcher.Type.String(), matcher.Value)
	}
	return name + "{" + strings.Join(matchers, ",") + "}"
}

func isName(matcher *model.Matcher) bool {
	return matcher.Name == promql.NameLabel && matcher.Type == model.MatchEqual
}

// around selects from the index in the days around a window. An empty selector selects everything.
func (s selector) around(call *tool.Call, window timespec.Range) prometheus.Selection {
	now := call.Now()
	selection := prometheus.Selection{Limit: mostNames, Window: timespec.Range{
		Start: earlier(window.Start, now).Add(-searched), End: earlier(window.End.Add(searched), now),
	}}
	if len(s) > 0 {
		selection.Match = []string{s.String()}
	}
	return selection
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// whyNoSeries names the matcher that leaves no series. It returns "" if there are series, in or near the window.
func whyNoSeries(ctx context.Context, call *tool.Call, wanted selector, window timespec.Range) (string, error) {
	if len(wanted) > mostMatchers {
		return "", errUnexplained
	}
	// Matchers are dropped from the end until something matches; the last one dropped is at fault.
	kept := len(wanted)
	for ; kept > 0; kept-- {
		selection := wanted[:kept].around(call, window)
		selection.Limit = 1
		names, err := call.Access().Prometheus().LabelValues(ctx, promql.NameLabel, selection)
		if err != nil {
			return "", err
		}
		if len(names.Items) > 0 {
			break
		}
		if !isSurelyEmpty(names) {
			return "", errUnexplained
		}
	}
	if kept == len(wanted) {
		return "", nil
	}
	return blame(ctx, call, wanted[:kept], wanted[kept], window)
}

// blame says what the series of a selector have, that the next matcher does not accept.
func blame(
	ctx context.Context, call *tool.Call, matching selector, culprit *model.Matcher, window timespec.Range,
) (string, error) {
	selection := matching.around(call, window)
	values, err := call.Access().Prometheus().LabelValues(ctx, culprit.Name, selection)
	if err != nil {
		return "", err
	}
	if isName(culprit) {
		return unknownMetric(call, culprit.Value, values.Items), nil
	}
	scope := "No series"
	if len(matching) > 0 {
		scope += " of " + code(matching)
	}
	if len(values.Items) == 0 {
		names, err := call.Access().Prometheus().Labels(ctx, selection)
		return fmt.Sprintf("%s has the label %s %s. %s", scope, quoted(culprit.Name), searchedText,
			offer(culprit.Name, "Labels", names.Items)), err
	}
	reason := fmt.Sprintf("%s matches %s %s.", scope, code(culprit), searchedText)
	switch {
	case culprit.Type == model.MatchEqual && strings.ContainsAny(culprit.Value, "*|"):
		reason += " A regular expression needs =~."
	case culprit.Type == model.MatchRegexp && !strings.Contains(culprit.Value, ".*"):
		reason += " A regular expression must match the whole value."
	}
	if culprit.Matches("") {
		return reason + " Values: " + some(values.Items) + ".", nil
	}
	return reason + " " + offer(culprit.Value, "Values", values.Items), nil
}

func unknownMetric(call *tool.Call, name string, known []string) string {
	if len(known) == 0 {
		return call.Access().Restriction().Sees("The backend has") + " no metrics at all " + searchedText + "."
	}
	reason := fmt.Sprintf("There is no metric %s %s. ", quoted(name), searchedText)
	family, part := splitFamily(name)
	if part != "" && slices.Contains(known, family) && !slices.Contains(known, family+"_count") {
		return reason + fmt.Sprintf("There is %s. If that is a native histogram, it has no _bucket, _sum, _count or le: "+
			"use histogram_quantile, histogram_sum or histogram_count on its rate.", quoted(family))
	}
	return reason + cmp.Or(suggest.DidYouMean(name, known), "Look for it with prometheus_search_metrics.")
}

// whenElse points to the samples nearest a window in which a known selector has none.
func whenElse(ctx context.Context, call *tool.Call, wanted selector, window timespec.Range) string {
	const day = 24 * time.Hour
	reason := fmt.Sprintf("%s exists, but has no data at the time asked for.", code(wanted))
	sampleTimes := func(span timespec.Range) (times []time.Time) {
		// The reason holds without these, so a failure only leaves them out.
		result, _ := call.Access().Prometheus().QueryRange(ctx, "max(timestamp("+wanted.String()+"))", span, lookback)
		for _, found := range result.Series {
			for _, point := range found.Points {
				times = append(times, time.Unix(int64(point.Value), 0).UTC())
			}
		}
		return times
	}
	end := earlier(window.End, call.Now())
	if before := sampleTimes(timespec.Range{Start: end.Add(-day), End: end}); len(before) > 0 {
		return reason + " Its last sample before then is at about " + before[len(before)-1].Format(time.RFC3339) + "."
	}
	if until := earlier(end.Add(day), call.Now()); until.After(end) {
		wholeSteps := until.Sub(end).Truncate(lookback)
		if after := sampleTimes(timespec.Range{Start: until.Add(-wholeSteps), End: until}); len(after) > 0 {
			return reason + " It has data later, from about " + after[0].Format(time.RFC3339) + "."
		}
	}
	return reason + " Try another time."
}

// offer suggests the names near a wrong one, or else lists some of those that there are.
func offer(wrong, noun string, known []string) string {
	return cmp.Or(suggest.DidYouMean(wrong, known), noun+": "+some(known)+".")
}

func some(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", suggest.Quote(names[:most], ", "), len(names)-most)
	}
	return cmp.Or(suggest.Quote(names, ", "), "none")
}

func quoted(name string) string { return suggest.Quote([]string{name}, "") }
