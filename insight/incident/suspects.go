package incident

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/requests"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timespec"
)

// describedSuspects is how many get a closer look in the metrics.
const describedSuspects = 2

// describeSuspects adds to the first suspects their operations and their own gauges. The ranking
// does not rest on those, so it is not partial without them.
func (q *inquiry) describeSuspects(ctx context.Context, suspects []rootcause.Suspect) error {
	if suspects = suspects[:min(len(suspects), describedSuspects)]; len(suspects) == 0 || !q.reader.Has(insight.Metrics) {
		return nil
	}
	var during, before []map[string]rootcause.Route
	var gauges [][]rootcause.OwnGauge
	wasPartial := q.partial
	err := q.stage(ctx, followUpShare,
		part{"the suspects' operations", func(ctx context.Context) (err error) {
			trouble := q.since(suspects[0].Onset)
			if ended := suspects[0].Ended.Add(rootcause.Lag); !suspects[0].Ongoing && ended.Before(trouble.End) {
				trouble = timespec.Range{Start: trouble.Start, End: ended}
			}
			if during, err = q.readRoutes(ctx, suspects, trouble); err == nil {
				before, err = q.readRoutes(ctx, suspects, q.longestHealthy())
			}
			return err
		}},
		part{"the suspects' own gauges", func(ctx context.Context) (err error) {
			gauges, err = q.readOwnGauges(ctx, suspects)
			return err
		}})
	q.partial = wasPartial
	for i := range suspects {
		if before != nil && len(during[i]) > 0 {
			suspects[i] = suspects[i].WithOperations(during[i], before[i])
		}
		if gauges != nil {
			suspects[i] = q.observed.WithMoves(suspects[i], gauges[i])
		}
	}
	return err
}

func (q *inquiry) longestHealthy() timespec.Range {
	if len(q.baselineParts) == 0 {
		return q.Baseline
	}
	return slices.MaxFunc(q.baselineParts, func(a, b timespec.Range) int { return cmp.Compare(a.Length(), b.Length()) })
}

// routeFigure is one figure of a suspect's routes.
type routeFigure struct {
	suspect int
	series  requests.Series
	set     func(route *rootcause.Route, value float64)
	// isWhole says that it is of all routes together.
	isWhole bool
}

// readRoutes returns for each suspect its routes by name. It makes no request if none needs them.
func (q *inquiry) readRoutes(
	ctx context.Context, suspects []rootcause.Suspect, period timespec.Range,
) ([]map[string]rootcause.Route, error) {
	over := promql.Seconds(max(period.Length(), rateRange(0)))
	var parts []string
	figures, routes := map[string]routeFigure{}, make([]map[string]rootcause.Route, len(suspects))
	for i, suspect := range suspects {
		counter, isCounted := q.counters[suspect.Service]
		if routes[i] = map[string]rootcause.Route{}; !isCounted || !suspect.NeedsRoutes() {
			continue
		}
		s := counter.Where(counter.ServiceMatcher(suspect.Service))
		for _, by := range slices.CompactFunc([][]string{nil, s.OperationLabels()}, slices.Equal) {
			for _, one := range routeQueries(s, over, by) {
				name := fmt.Sprint(len(parts))
				parts, figures[name] = append(parts, promql.Part(name, one.text)), routeFigure{i, s, one.set, by == nil}
			}
		}
	}
	for _, query := range promql.Unions(parts) {
		result, err := q.reader.Prometheus().Query(ctx, query, period.End)
		if err != nil {
			return nil, err
		}
		for _, series := range result.Series {
			figure, isOurs := figures[series.Labels[promql.PartLabel]]
			if !isOurs || len(series.Points) == 0 || math.IsNaN(series.Points[0].Value) || math.IsInf(series.Points[0].Value, 0) {
				continue
			}
			name := ""
			if !figure.isWhole {
				name = cmp.Or(figure.series.OperationOf(series.Labels), "an unnamed operation")
			}
			route := routes[figure.suspect][name]
			route.Name = name
			figure.set(&route, series.Points[0].Value)
			routes[figure.suspect][name] = route
		}
	}
	return routes, nil
}

type routeQuery struct {
	text string
	set  func(route *rootcause.Route, value float64)
}

func routeQueries(s requests.Series, over string, by []string) []routeQuery {
	length := func(value float64) time.Duration { return time.Duration(value * s.Seconds * float64(time.Second)) }
	queries := []routeQuery{
		{s.Count(over, by...), func(r *rootcause.Route, count float64) { r.Requests += count }},
		{s.CountFailed(over, by...), func(r *rootcause.Route, count float64) { r.Errors += count }},
		{s.Mean(over, by...), func(r *rootcause.Route, mean float64) { r.Mean = max(r.Mean, length(mean)) }},
	}
	if s.Histogram != "" {
		tail := s.Quantile(0.95, over, by...)
		queries = append(queries,
			routeQuery{tail, func(r *rootcause.Route, p95 float64) { r.Tail = max(r.Tail, length(p95)) }},
			// Within a bucket, a quantile is interpolated. Beyond the last, all are its bound.
			routeQuery{tail + " == " + s.Quantile(0.96, over, by...), func(r *rootcause.Route, _ float64) { r.IsCapped = true }})
	}
	return slices.DeleteFunc(queries, func(query routeQuery) bool { return query.text == "" })
}
