package incident

import (
	"fmt"
	"slices"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/requests"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timeseries"
)

// A proxy seldom names an environment. With one chosen, its series count for the services that are in
// that one and in no other.

func (q *inquiry) hasPlaceless(all []requests.Series) bool {
	return q.envPattern() != "" && slices.ContainsFunc(all, func(s requests.Series) bool { return s.Env == "" })
}

// elsewhereParts ask which services have requests in other environments.
func (q *inquiry) elsewhereParts(all []requests.Series, over string) (parts []string) {
	for i, s := range all {
		if s.Env != "" && q.hasPlaceless(all) {
			others := requests.SeriesOf(s.RequestMetric, promql.Matcher(s.Env, "!~", q.envPattern()+"|"))
			parts = append(parts, promql.Part(fmt.Sprint(i, "elsewhere"), others.Count(over, s.Service)))
		}
	}
	return parts
}

// dropPlaceless takes out the proxies' series of all other services, and says so if they have failures
// that may be of the chosen environment.
func (q *inquiry) dropPlaceless(all []requests.Series, byPart seriesByPart) {
	if !q.hasPlaceless(all) {
		return
	}
	here, elsewhere := map[string]bool{}, map[string]bool{}
	for i, s := range all {
		for _, series := range byPart.counts(i) {
			if s.Env != "" {
				here[s.IdentityOf(series.Labels[s.Service])] = true
			}
		}
		for _, series := range byPart[fmt.Sprint(i, "elsewhere")] {
			elsewhere[s.IdentityOf(series.Labels[s.Service])] = true
		}
	}
	for i, s := range all {
		var doubtful []string
		isUnplaced := func(series timeseries.Series) bool {
			service := s.IdentityOf(series.Labels[s.Service])
			outcome, _ := s.OutcomeOf(series.Labels)
			isCounted := slices.ContainsFunc(series.Points, func(p timeseries.Point) bool { return p.Value >= 1 })
			if here[service] && elsewhere[service] && outcome.Failed() && isCounted {
				doubtful = append(doubtful, s.ServiceOf(series.Labels[s.Service]))
			}
			return !here[service] || elsewhere[service]
		}
		if s.Env != "" {
			continue
		}
		for _, part := range []string{fmt.Sprint(i, "count"), fmt.Sprint(i, "mean")} {
			byPart[part] = slices.DeleteFunc(byPart[part], isUnplaced)
		}
		if doubtful != nil {
			q.lacks("failures of "+insight.SomeOf(slices.Compact(slices.Sorted(slices.Values(doubtful))))+" in "+s.Counter,
				"it names no environment, and they run in several")
		}
	}
}
