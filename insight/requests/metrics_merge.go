package requests

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"example.com/spanglass/insight"
)

// portion is a row, and the metric that counted it.
type portion struct {
	Row
	from *metricSource
}

// readMetrics answers from the preferred metric, and from each other that counts some service better.
func readMetrics(ctx context.Context, r *insight.Reader, q Query, preferred *metricSource, all []*metricSource) (Table, error) {
	if !preferred.usable() {
		_, err := r.ResolveEnv(q.Env, preferred.envs(), insight.Metrics)
		return Table{}, err
	}
	others := slices.DeleteFunc(slices.Clone(all), func(m *metricSource) bool { return m == preferred })
	shares := divide(append([]*metricSource{preferred}, others...))
	warnOfPassedOver(r, shares)
	warnOfOnlyProxies(r, shares)
	counting := slices.DeleteFunc(slices.Clone(shares), func(one share) bool { return len(one.owns) == 0 })

	var envs []string
	rows, parts := make([][]Row, len(counting)), make([]insight.Part, len(counting))
	for i, one := range counting {
		envs = append(envs, one.env.Names...)
		parts[i] = insight.Part{Name: one.Counter, Required: i == 0, Run: func(ctx context.Context) (err error) {
			if rows[i], err = one.read(ctx, r, one.owns); err == nil {
				one.completeFailures(ctx, r, rows[i])
			}
			return err
		}}
	}
	r.WarnIfMixed(envs)
	if err := r.SideBySide(ctx, parts...); err != nil {
		return Table{}, err
	}
	var portions []portion
	for i, one := range counting {
		for _, row := range rows[i] {
			portions = append(portions, portion{row, one.metricSource})
		}
	}
	portions = borrow(ctx, r, q, portions, shares)
	warnOfUnjudged(r, portions)
	if q.Detail == ByService {
		hintAtOverruled(r, shares, portions)
		portions = addUnseen(r, shares, portions)
		markUnplaced(ctx, r, shares, portions)
	}
	table := tableOf(counting[0].metricSource, portions)
	if len(table.Rows) == 0 {
		r.Hint("%s has too few samples in this window to count from. Make it longer.", counting[0].Counter)
	}
	return table, nil
}

// warnOfPassedOver speaks of the services that a metric has, and cannot answer for.
func warnOfPassedOver(r *insight.Reader, shares []share) {
	isCounted := func(service string, unlike share) bool {
		return slices.ContainsFunc(shares, func(other share) bool { return other.owns[service] && other.Overlaps(unlike.RequestMetric) })
	}
	for i, one := range shares {
		if one.nameless && len(one.ServiceLabels()) == 1 {
			r.Warn("Some series of %s name no service, and are left out.", one.Counter)
		}
		lost := one.owners(func(service string) bool {
			_, has := one.has[service]
			// A proxy's series of a service with known environments are of others, or else markUnplaced speaks of them.
			return !has && !isCounted(service, one) && (!one.IsProxy() || one.homes[service] == nil)
		})
		if (!one.hasEnv || one.isPlaced) && lost != nil {
			r.Warn("%s names no environment, so the requests that only it counts are left out: those of %s.",
				one.Counter, insight.SomeOf(lost))
		}
		replaced := one.owners(func(service string) bool {
			return one.has[service].Stale && !one.owns[service] && !one.IsUnanswered() &&
				!slices.ContainsFunc(shares[:i], func(better share) bool { return better.owns[service] && better.Vantage() <= one.Vantage() })
		})
		if replaced != nil {
			r.Warn("The series of %s in %s are stale, so another metric counts them.", insight.SomeOf(replaced), one.Counter)
		}
	}
}

// tableOf adds up the portions of each row. A row names its metrics unless all of it is from the main one.
func tableOf(main *metricSource, portions []portion) Table {
	rows, firsts := map[Key]*Row{}, map[string]portion{}
	for _, one := range portions {
		// Metrics that spell a service differently still make one row of it.
		if first, has := firsts[one.id()]; !has {
			firsts[one.id()] = one
		} else if first.from != one.from {
			one.Service = first.Service
		}
		if one.Source == "" && one.from.Counter != main.Counter {
			one.Source = one.from.Counter
		}
		own := rows[one.Key]
		if own == nil {
			rows[one.Key] = &one.Row
			continue
		}
		own.Merge(one.Figures)
		own.Before.Merge(one.Before)
		if own.Source != one.Source {
			own.Source = cmp.Or(own.Source, main.Counter) + " and " + cmp.Or(one.Source, main.Counter)
		}
		own.Gaps, own.unplaced, own.unjudged = own.Gaps || one.Gaps, own.unplaced || one.unplaced, own.unjudged+one.unjudged
		if own.StaleSince.IsZero() {
			own.StaleSince = one.StaleSince
		}
	}
	table := Table{Source: main.source()}
	for _, key := range slices.SortedFunc(maps.Keys(rows), compareKeys) {
		table.Rows = append(table.Rows, *rows[key])
	}
	return table
}

// warnOfUnjudged names the services whose errors no source could count, or not all of them.
func warnOfUnjudged(r *insight.Reader, portions []portion) {
	type cause struct{ metric, status string }
	var causes []cause
	services := map[cause][]string{}
	for _, p := range portions {
		if !p.hasUnjudged(fewUnjudged) {
			continue
		}
		why := cause{p.from.Counter, p.status}
		if services[why] == nil {
			causes = append(causes, why)
		}
		if !slices.Contains(services[why], p.Service) {
			services[why] = append(services[why], p.Service)
		}
	}
	const mostCauses = 5
	for _, why := range causes[:min(len(causes), mostCauses)] {
		if why.status == "" {
			r.Warn("Errors of %s went unchecked: requests in %s have no status label that is known. An admin can name one "+
				"on the console's Conventions page.", insight.SomeOf(services[why]), why.metric)
		} else {
			r.Warn("Errors of %s may be missing: requests in %s have the status %s, which is not known to mean success or failure.",
				insight.SomeOf(services[why]), why.metric, insight.SomeOf([]string{why.status}))
		}
	}
}
