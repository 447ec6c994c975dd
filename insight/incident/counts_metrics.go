package incident

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/insight/requests"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timeseries"
	"example.com/spanglass/internal/timespec"
)

// seriesByPart is the answer to several expressions, by the name of each.
type seriesByPart map[string][]timeseries.Series

func (s seriesByPart) counts(metric int) []timeseries.Series { return s[fmt.Sprint(metric, "count")] }

func (s seriesByPart) means(metric int) []timeseries.Series { return s[fmt.Sprint(metric, "mean")] }

// countInMetrics reads all request metrics, in one request unless they are many.
func (q *inquiry) countInMetrics(
	ctx context.Context, period timespec.Range, step time.Duration, byPlace bool,
) ([]rootcause.Count, []rootcause.Edge, error) {
	all, err := q.metrics.get(ctx, q.findRequestSeries)
	if err != nil || len(all) == 0 {
		return nil, nil, err
	}
	over := promql.Seconds(rateRange(step))
	var parts []string
	for i, s := range all {
		by := []string{s.Service}
		if byPlace {
			by = append(by, placeLabels(s)...)
		}
		parts = append(parts, promql.Part(fmt.Sprint(i, "count"), s.Count(over, slices.Concat(by, s.OutcomeLabels())...)))
		if mean := s.Mean(over, by...); mean != "" {
			parts = append(parts, promql.Part(fmt.Sprint(i, "mean"), mean))
		}
	}
	parts = append(parts, q.elsewhereParts(all, over)...)
	parts = append(parts, promql.Part("edges", "group by (client, server) ("+conventions.ServiceGraph+"total)"))
	meshes, err := requests.Meshes(ctx, q.quiet, q.Window)
	if err != nil {
		return nil, nil, err
	}
	for _, mesh := range meshes {
		calls := fmt.Sprintf("group by (%s) (%s)", promql.Labels(mesh.CallLabels()...), promql.Selector(mesh.Counter, mesh.Matchers()...))
		parts = append(parts, promql.Part(mesh.Counter, calls))
	}
	evaluated := timespec.Range{Start: period.End.Add(-max(period.Length().Truncate(step)-step, 0)), End: period.End}
	byPart := seriesByPart{}
	for _, query := range promql.Unions(parts) {
		result, err := q.reader.Prometheus().QueryRange(ctx, query, evaluated, step)
		if err != nil {
			return nil, nil, err
		}
		for _, series := range result.Series {
			byPart[series.Labels[promql.PartLabel]] = append(byPart[series.Labels[promql.PartLabel]], series)
		}
	}
	q.dropPlaceless(all, byPart)
	return q.tabulate(all, byPart, period, step, byPlace), edgesIn(byPart, meshes), nil
}

func edgesIn(byPart seriesByPart, meshes []conventions.Mesh) (edges []rootcause.Edge) {
	for _, series := range byPart["edges"] {
		edges = append(edges, rootcause.Edge{From: series.Labels["client"], To: series.Labels["server"]})
	}
	for _, mesh := range meshes {
		for _, series := range byPart[mesh.Counter] {
			if call := mesh.CallOf(series.Labels); call.From != "" && call.To != "" && !call.IsExternal {
				edges = append(edges, rootcause.Edge{From: call.From, To: call.To})
			}
		}
	}
	return edges
}

// counters are the metrics that count one service.
type counters struct {
	name string
	// chosen are their places among all, the best first.
	chosen   []int
	unjudged bool
	// witness is the place of one that sees only some requests, and yet more failures. It may be -1.
	witness int
}

// chooseCounters returns those of each service, by its identity. A series is stale if it has no point after since.
func chooseCounters(all []requests.Series, byPart seriesByPart, since time.Time) map[string]counters {
	claims, names := map[string]map[int]requests.Claim{}, map[string]string{}
	for i, s := range all {
		for _, series := range byPart.counts(i) {
			service := s.IdentityOf(series.Labels[s.Service])
			if claims[service] == nil {
				claims[service], names[service] = map[int]requests.Claim{}, s.ServiceOf(series.Labels[s.Service])
			}
			claim, has := claims[service][i]
			_, known := s.OutcomeOf(series.Labels)
			isFresh := series.Points[len(series.Points)-1].UnixMilli > since.UnixMilli()
			for _, point := range series.Points {
				claim.Totals.Count(s.RequestMetric, series.Labels, point.Value)
			}
			claims[service][i] = requests.Claim{
				Totals: claim.Totals, Instances: append(claim.Instances, placeOf(series.Labels).Pod),
				Metric: s.RequestMetric, Unjudged: !known && (!has || claim.Unjudged), Stale: !isFresh && (!has || claim.Stale),
			}
		}
	}
	found := map[string]counters{}
	for service, own := range claims {
		places := slices.Sorted(maps.Keys(own))
		ordered := make([]requests.Claim, len(places))
		for i, place := range places {
			ordered[i] = own[place]
		}
		// Errors matter more here than the exact number of requests, so a gateway's are better than none.
		if slices.ContainsFunc(ordered, func(claim requests.Claim) bool { return !claim.Unjudged && !claim.Stale }) {
			for i := range ordered {
				ordered[i].Partial = ordered[i].Unjudged
			}
		}
		one, chosen := counters{name: names[service], witness: -1}, requests.Choose(ordered)
		if i := requests.WitnessAmong(ordered, chosen); i >= 0 {
			one.witness = places[i]
		}
		for _, i := range chosen {
			one.chosen, one.unjudged = append(one.chosen, places[i]), one.unjudged || ordered[i].Unjudged
		}
		found[service] = one
	}
	return found
}

// relayedStatuses are those with which a proxy or a service passes on the failure of what it called.
var relayedStatuses = []string{"502", "503", "504"}

func (q *inquiry) tabulate(
	all []requests.Series, byPart seriesByPart, period timespec.Range, step time.Duration, withRelayed bool,
) []rootcause.Count {
	table, services := countTable{step: step}, chooseCounters(all, byPart, period.End.Add(-2*step))
	// A count covers a range that is longer than its step.
	shareOfStep := step.Seconds() / rateRange(step).Seconds()
	for i, s := range all {
		each := func(list []timeseries.Series, add func(series timeseries.Series, service string)) {
			for _, series := range list {
				if own := services[s.IdentityOf(series.Labels[s.Service])]; slices.Contains(own.chosen, i) {
					add(series, own.name)
				}
			}
		}
		each(byPart.counts(i), func(series timeseries.Series, service string) {
			outcome, _ := s.OutcomeOf(series.Labels)
			// A request that never arrived says nothing of what the service calls.
			relayed := withRelayed && s.Protocol != conventions.Undelivered && slices.Contains(relayedStatuses, outcome.HTTP)
			table.add(service, placeOf(series.Labels), series.Points, func(c *rootcause.Count, count float64) {
				c.Requests += count * shareOfStep
				if outcome.Failed() {
					c.Errors += count * shareOfStep
				}
				if outcome.Failed() && relayed {
					c.Relayed += count * shareOfStep
				}
			})
		})
		each(byPart.means(i), func(series timeseries.Series, service string) {
			table.add(service, placeOf(series.Labels), series.Points, keepSlowest(s))
		})
	}
	addUnseen(&table, all, byPart, services, shareOfStep)
	lenders := lendMeans(table, all, byPart, services)
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, own := range services {
		q.counters[own.name], q.unjudged[own.name] = all[own.chosen[0]], own.unjudged
	}
	maps.Copy(q.timers, lenders)
	return table.counts
}

// lendMeans gives a service whose counters have no durations those of the first other metric, at its slowest place.
// It returns that metric of each.
func lendMeans(table countTable, all []requests.Series, byPart seriesByPart, services map[string]counters) map[string]requests.Series {
	isTimed, lenders, lent := map[string]bool{}, map[string]requests.Series{}, countTable{step: table.step}
	for _, count := range table.counts {
		isTimed[count.Service] = isTimed[count.Service] || count.Mean > 0
	}
	for i, s := range all {
		for _, series := range byPart.means(i) {
			if service := services[s.IdentityOf(series.Labels[s.Service])].name; !isTimed[service] {
				lenders[service] = s
				lent.add(service, rootcause.Place{}, series.Points, keepSlowest(s))
			}
		}
		for service := range lenders {
			isTimed[service] = true
		}
	}
	for i, count := range table.counts {
		if at, has := lent.index[rootcause.Count{Time: count.Time, Service: count.Service}]; has {
			table.counts[i].Mean = lent.counts[at].Mean
		}
	}
	return lenders
}

func keepSlowest(s requests.Series) func(c *rootcause.Count, mean float64) {
	return func(c *rootcause.Count, mean float64) {
		c.Mean = max(c.Mean, time.Duration(mean*s.Seconds*float64(time.Second)))
	}
}

// noteUncounted names the services whose requests, or whose errors, are in no metric that could be read and in no trace.
func (q *inquiry) noteUncounted(ctx context.Context) error {
	traced, counted := map[string]bool{}, map[string]bool{}
	for _, trace := range q.observed.Window.Traces {
		for _, span := range trace.Spans {
			traced[span.Service] = true
		}
	}
	var unjudged []string
	for _, service := range slices.Sorted(maps.Keys(q.counters)) {
		counted[conventions.WithoutNamespace(service)] = true
		if q.unjudged[service] && !traced[service] {
			unjudged = append(unjudged, service)
		}
	}
	if unjudged != nil {
		q.lacks("the errors of "+insight.SomeOf(unjudged), "their request metrics have no status label that is known")
	}
	found, err := requests.FindUncounted(ctx, q.quiet, q.Window, func(service string) bool { return counted[service] || traced[service] })
	if len(found.Metrics) > 0 {
		q.note(found.Gap())
	}
	return err
}
