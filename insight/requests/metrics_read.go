package requests

import (
	"context"
	"slices"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/analysis/traffic"
	"example.com/spanglass/internal/timespec"
)

// read returns the rows of some services, which are given by identity.
func (m *metricSource) read(ctx context.Context, r *insight.Reader, services map[string]bool) ([]Row, error) {
	windows, by := m.query.windows(), m.keyLabels(m.OperationLabels())
	counts, durations := make([][]growth, len(windows)), make([][]growth, len(windows))
	var parts []insight.Part
	for i, window := range windows {
		parts = append(parts, insight.Part{Name: "the counts", Required: true, Run: func(ctx context.Context) (err error) {
			counts[i], err = m.series(m.env).counter().increase(ctx, r, window, slices.Concat(by, m.OutcomeLabels())...)
			return err
		}})
		if m.timed() {
			parts = append(parts, insight.Part{Name: latenciesPart, Run: func(ctx context.Context) (err error) {
				durations[i], err = m.readDurations(ctx, r, window, by)
				return err
			}})
		}
	}
	if err := r.SideBySide(ctx, parts...); err != nil {
		return nil, err
	}

	tallies := make([]tally, len(windows))
	for i := range windows {
		tallies[i] = m.tally(counts[i], durations[i])
	}
	rows := rowsOf(tallies)
	m.describe(rows, counts)
	rows = slices.DeleteFunc(rows, func(row Row) bool { return !services[row.identity] })
	// These series come and go with the failures that they count.
	if m.IsUnanswered() {
		return slices.DeleteFunc(rows, func(row Row) bool { return row.Requests+row.Before.Requests == 0 }), nil
	}
	covered := []coverage{m.in(m.env), m.before.in(m.env)}[:len(windows)]
	for _, one := range covered {
		one.warnOfGaps(r, m.Counter)
	}
	if !m.isPlaced { // or warnOfPassedOver has said it
		m.warnOfUnlabelled(r, m.env)
	}
	m.markGaps(r, rows, covered)
	if m.query.Detail == Outgoing && m.dbSystem() == "" {
		r.Warn("%s has no db_system label, so database calls are among the outgoing ones.", m.Counter)
	}
	return rows, nil
}

func (m *metricSource) readDurations(ctx context.Context, r *insight.Reader, window timespec.Range, by []string) ([]growth, error) {
	histogram := m.series(m.env).durations(m.Histogram)
	if !m.query.objective {
		return histogram.buckets(ctx, r, window, slices.Clip(by)...)
	}
	groups, err := histogram.buckets(ctx, r, window, slices.Concat(by, m.OutcomeLabels())...)
	judged := false
	groups = slices.DeleteFunc(groups, func(group growth) bool {
		outcome, known := m.OutcomeOf(group.labels)
		judged = judged || known
		return known && outcome.Failed()
	})
	if len(groups) > 0 && !judged {
		r.Warn("%s does not say how requests ended, so those that succeeded are taken to be slow as often as all are.", m.Histogram)
	}
	return groups, err
}

func (m *metricSource) tally(counts, durations []growth) tally {
	found := tally{}
	for _, group := range counts {
		if group.labels[m.Service] != "" {
			countGroup(found.at(m.keyOf(group.labels)), m.RequestMetric, group)
		}
	}
	for key, latency := range latencies(durations, m.Seconds, m.keyOf) {
		if figures := found[key]; figures != nil {
			figures.Latency = latency
		}
	}
	return found
}

func countGroup(figures *traffic.Figures, metric conventions.RequestMetric, group growth) {
	figures.Requests += group.count
	outcome, known := metric.OutcomeOf(group.labels)
	countCodes(figures, group.count, outcome)
	if known {
		figures.Errors.Add(group.count, outcome.Failed())
	}
}

// describe gives each row its identity, and its requests of the window that could not be judged.
func (m *metricSource) describe(rows []Row, counts [][]growth) {
	byKey, commonest := map[Key]*Row{}, map[Key]float64{}
	for i := range rows {
		byKey[rows[i].Key] = &rows[i]
	}
	for i, groups := range counts {
		for _, group := range groups {
			row := byKey[m.keyOf(group.labels)]
			if row == nil {
				continue
			}
			row.identity = m.IdentityOf(group.labels[m.Service])
			if _, known := m.OutcomeOf(group.labels); known || i > 0 {
				continue
			}
			row.unjudged += group.count
			if group.count > commonest[row.Key] {
				row.status, commonest[row.Key] = m.StatusOf(group.labels), group.count
			}
		}
	}
}

// markGaps tells a service whose series stopped from one that got no requests.
func (m *metricSource) markGaps(r *insight.Reader, rows []Row, covered []coverage) {
	byService := make([]map[string]coverage, len(covered))
	for i, c := range covered {
		byService[i] = c.by(m.serviceOf)
	}
	var stopped []string
	for i := range rows {
		row := &rows[i]
		own, isSeen := byService[0][row.Service]
		row.StaleSince = own.staleSince()
		if !isSeen {
			row.StaleSince = covered[0].window.Start
		}
		row.Gaps = slices.ContainsFunc(byService, func(c map[string]coverage) bool { return !c[row.Service].whole() })
		if !row.StaleSince.IsZero() {
			stopped = append(stopped, row.Service)
		}
	}
	if stopped != nil && m.fresh() {
		r.Warn("The series of %s are stale: they stop before the window's end. Such a service is down, idle or no "+
			"longer collected.", insight.SomeOf(slices.Compact(stopped)))
	}
}

func (m *metricSource) source() Source {
	histogram := ""
	if m.timed() {
		histogram = m.Histogram
	}
	return Source{Name: m.Kind, Conventions: roles("requests", m.Counter, "latency", histogram, "service", m.Service, "env", m.Env)}
}
