package requests

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/query/promql"
)

// This file compares the metrics that have the same service. They seldom count quite the same requests: a proxy
// also sees those that never arrived, and during an upgrade each pod writes only one of two names.

// Totals is what a metric counted for a service.
type Totals struct {
	Requests, Failed float64
	// These are among Failed. The last two have a code of that protocol.
	unavailable, codeless, byHTTP, byGRPC float64
}

func (t *Totals) add(other Totals) {
	t.Requests, t.Failed = t.Requests+other.Requests, t.Failed+other.Failed
	t.unavailable, t.codeless = t.unavailable+other.unavailable, t.codeless+other.codeless
	t.byHTTP, t.byGRPC = t.byHTTP+other.byHTTP, t.byGRPC+other.byGRPC
}

// Count adds the requests of a group of series.
func (t *Totals) Count(metric conventions.RequestMetric, labels map[string]string, requests float64) {
	t.Requests += requests
	outcome, _ := metric.OutcomeOf(labels)
	if !outcome.Failed() {
		return
	}
	t.Failed += requests
	switch {
	case outcome.IsUnavailable() && metric.Protocol != conventions.TimedOut:
		t.unavailable += requests
	case !outcome.HasCode():
		t.codeless += requests
	}
	if (conventions.Outcome{GRPC: outcome.GRPC}).Failed() {
		t.byGRPC += requests
	}
	if conventions.IsHTTPStatus(outcome.HTTP) && outcome.HTTP[0] == '5' {
		t.byHTTP += requests
	}
}

// failsMoreThan leaves room for two counters that are scraped at different moments.
func (t Totals) failsMoreThan(other Totals) bool {
	const fewest, leastShare = 5, 0.005
	return t.Failed-other.Failed > max(fewest, leastShare*t.Requests, other.Failed/2)
}

// dwarfs leaves room for the probes and scrapes that only one of two metrics counts.
func (t Totals) dwarfs(other Totals) bool {
	const times, fewest = 10, 100
	return t.Requests > max(times*other.Requests, fewest)
}

// rival is what a source knows of one service that other sources have too.
type rival struct {
	Totals
	// before are its totals in the baseline.
	before    Totals
	instances []string
	// beside are the counters that other instances of the service write.
	beside []string
}

// compareRivals reads the totals of each source that has a service of which two count the same requests.
func compareRivals(ctx context.Context, r *insight.Reader, sources []*metricSource) error {
	claims := make([]map[string]Claim, len(sources))
	for i, m := range sources {
		claims[i] = m.claims()
	}
	contested, isRenamed := map[string]bool{}, make([]bool, len(sources))
	for i, m := range sources {
		for service, claim := range claims[i] {
			contested[service] = contested[service] || claim.isPlaceless()
		}
		for j, other := range sources {
			if i == j || !m.Overlaps(other.RequestMetric) {
				continue
			}
			for service := range claims[i] {
				if _, has := claims[j][service]; has {
					contested[service], isRenamed[i] = true, isRenamed[i] || m.IsOtherNameOf(other.RequestMetric)
				}
			}
		}
	}
	var parts []insight.Part
	for i, m := range sources {
		if slices.ContainsFunc(slices.Collect(maps.Keys(claims[i])), func(service string) bool { return contested[service] }) {
			parts = append(parts, insight.Part{Name: "the totals of " + m.Counter, Run: func(ctx context.Context) error {
				return m.readRivalry(ctx, r.Silent(), isRenamed[i])
			}})
		}
	}
	err := r.SideBySide(ctx, parts...)
	for i, m := range sources {
		for _, other := range sources[:i] {
			if m.IsOtherNameOf(other.RequestMetric) {
				joinHalves(m, other)
			}
		}
	}
	return err
}

func (m *metricSource) readRivalry(ctx context.Context, r *insight.Reader, withInstances bool) error {
	own, rivals := m.series(m.env).counter(), map[string]rival{}
	for i, window := range m.query.windows() {
		if i > 0 && m.query.Detail != ByService {
			break // only a service's row takes in a witness's failures
		}
		groups, err := readGrowth(ctx, r, own.count(promql.Seconds(window.Length()), append(m.OutcomeLabels(), m.Service)...), window.End)
		if err != nil {
			return err
		}
		for _, group := range groups {
			service := m.IdentityOf(group.labels[m.Service])
			one := rivals[service]
			[]*Totals{&one.Totals, &one.before}[i].Count(m.RequestMetric, group.labels, group.count)
			rivals[service] = one
		}
	}
	instance := conventions.Instance.Best(conventions.Metrics, m.Labels)
	for _, window := range m.query.windows() {
		if !withInstances || instance == "" {
			break
		}
		query := fmt.Sprintf("count by (%s) (%s)", promql.Labels(m.Service, instance), own.apply("count_over_time", promql.Seconds(window.Length()), ""))
		groups, err := readGrowth(ctx, r, query, window.End)
		if err != nil {
			return err
		}
		for _, group := range groups {
			service := m.IdentityOf(group.labels[m.Service])
			one := rivals[service]
			one.instances = append(one.instances, group.labels[instance])
			rivals[service] = one
		}
	}
	m.rivals = rivals
	return nil
}

// joinHalves makes two names of a metric add up for each service of which no instance writes both at once.
// Together they then cover what either does.
func joinHalves(a, b *metricSource) {
	for _, service := range slices.Sorted(maps.Keys(a.rivals)) {
		ofA, ofB := a.rivals[service], b.rivals[service]
		if !areApart(ofA.instances, ofB.instances) && !a.isFollowedBy(b, service) && !b.isFollowedBy(a, service) {
			continue
		}
		ofA.beside, ofB.beside = append(ofA.beside, b.Counter), append(ofB.beside, a.Counter)
		a.rivals[service], b.rivals[service] = ofA, ofB
		for _, pair := range [][2]*coverage{{&a.coverage, &b.coverage}, {&a.before, &b.before}} {
			fromA, fromB := pair[0].by(a.IdentityOf)[service].seen, pair[1].by(b.IdentityOf)[service].seen
			pair[0].seen, pair[1].seen = append(pair[0].seen, fromB...), append(pair[1].seen, fromA...)
		}
	}
}

// isFollowedBy reports whether a service's series end in the window, no later than the step in which another's begin.
func (m *metricSource) isFollowedBy(next *metricSource, service string) bool {
	end, start := m.coverage.by(m.IdentityOf)[service].staleSince(), next.coverage.by(next.IdentityOf)[service].lateSince()
	return !end.IsZero() && !start.IsZero() && !start.Before(end)
}

// hintAtOverruled says why a service is counted by a metric that would not be preferred.
func hintAtOverruled(r *insight.Reader, shares []share, portions []portion) {
	counted := map[string]Totals{}
	for _, p := range portions {
		totals := counted[p.id()]
		totals.add(Totals{Requests: p.Requests, Failed: p.Errors.Value})
		counted[p.id()] = totals
	}
	for _, one := range shares {
		var overruled []string
		for _, service := range slices.Sorted(maps.Keys(one.rivals)) {
			claim := one.has[service]
			isPassedOver := !one.owns[service] && one.Vantage() == conventions.AtService && !claim.Unjudged && !claim.Gone
			if isPassedOver && counted[service].failsMoreThan(one.rivals[service].Totals) {
				overruled = append(overruled, service)
			}
		}
		if overruled != nil {
			r.Hint("%s misses failed requests of %s, so another metric counts them.", one.Counter, insight.SomeOf(overruled))
		}
	}
}
