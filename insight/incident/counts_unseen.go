package incident

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"example.com/spanglass/insight/requests"
	"example.com/spanglass/internal/analysis/rootcause"
)

// A moment is one step of one service, by the time at which it starts.
type moment struct {
	service string
	time    int64
}

// addUnseen adds, step by step, the failures that only a service's witness has.
func addUnseen(table *countTable, all []requests.Series, byPart seriesByPart, services map[string]counters, shareOfStep float64) {
	own, seen := map[moment]requests.Totals{}, map[moment]requests.Totals{}
	for i, s := range all {
		for _, series := range byPart.counts(i) {
			service, into := services[s.IdentityOf(series.Labels[s.Service])], own
			if service.witness == i {
				into = seen
			} else if service.witness < 0 || !slices.Contains(service.chosen, i) ||
				!requests.BearsOn(s.RequestMetric, all[service.witness].RequestMetric) {
				continue
			}
			for _, point := range series.Points {
				at := moment{service.name, time.UnixMilli(point.UnixMilli).Add(-table.step).UnixNano()}
				totals := into[at]
				totals.Count(s.RequestMetric, series.Labels, point.Value*shareOfStep)
				into[at] = totals
			}
		}
	}
	// A failure that did arrive was taken for a success, in some place that the witness does not name.
	for i, count := range table.counts {
		at := moment{count.Service, count.Time}
		unarrived, failed := seen[at].Beyond(own[at])
		if successes := own[at].Requests - own[at].Failed; failed > unarrived && successes > 0 {
			table.counts[i].Errors += (failed - unarrived) * (count.Requests - count.Errors) / successes
		}
	}
	inOrder := func(a, b moment) int { return cmp.Or(cmp.Compare(a.service, b.service), cmp.Compare(a.time, b.time)) }
	for _, at := range slices.SortedFunc(maps.Keys(seen), inOrder) {
		if unarrived, failed := seen[at].Beyond(own[at]); unarrived > 0 {
			count := table.at(rootcause.Count{Time: at.time, Service: at.service})
			count.Requests, count.Errors = count.Requests+unarrived, count.Errors+min(failed, unarrived)
		}
	}
}
