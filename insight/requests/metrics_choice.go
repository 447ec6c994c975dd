package requests

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/timespec"
)

// This file chooses, for each service, the metrics that count it. In most fleets not all are instrumented alike.

// Claim is what one metric has for one service. Its flaws come gravest first.
type Claim struct {
	Metric conventions.RequestMetric
	// Gone says that it has samples only in the baseline, and Stale that they stop before the window's end.
	Gone, Stale bool
	// Coarse says that it does not tell apart what was asked for.
	Coarse bool
	// Partial says that its samples begin late, or miss some of the baseline.
	Partial bool
	// Unjudged says that it does not tell how requests ended.
	Unjudged bool

	// Totals are zero if no other metric has the service.
	Totals Totals
	// Instances are those that write it, if they are known.
	Instances []string
	// beside are the counters that other instances of the service write.
	beside []string
	// isNew says that it has no samples in the baseline.
	isNew bool
	// unnamedEnvs is the number of the service's environments, if it is from a proxy that names none.
	unnamedEnvs int
}

func (c Claim) isPlaceless() bool { return c.unnamedEnvs > 1 }

func (c Claim) isSound() bool { return !c.Gone && !c.Stale && !c.Coarse && !c.Partial && !c.Unjudged }

func (c Claim) overlaps(other Claim) bool {
	isOtherHalf := c.Metric.IsOtherNameOf(other.Metric) && areApart(c.Instances, other.Instances)
	return c.Metric.Overlaps(other.Metric) && !isOtherHalf && !slices.Contains(c.beside, other.Metric.Counter)
}

// areApart reports whether two lists of instances are known, and share none.
func areApart(a, b []string) bool {
	known := func(list []string) bool { return list != nil && !slices.Contains(list, "") }
	inB := map[string]bool{}
	for _, instance := range b {
		inB[instance] = true
	}
	return known(a) && known(b) && !slices.ContainsFunc(a, func(instance string) bool { return inB[instance] })
}

func (c Claim) flaws() (rank int) {
	// What is counted on the way may be only some of the requests, which is as bad as not knowing how they ended.
	isDoubtful := c.Unjudged || c.Metric.Vantage() != conventions.AtService
	for _, flaw := range []bool{c.Gone, c.Stale, c.Coarse, c.Partial, isDoubtful} {
		rank *= 2
		if flaw {
			rank++
		}
	}
	return rank
}

// Choose returns the places of the claims that count a service: the best, and then each that counts other
// requests than those before it. Among equals, the first wins. A sound claim comes before all if it
// has about all their requests and clearly more failures, or many times the requests.
func Choose(claims []Claim) (chosen []int) {
	order := make([]int, len(claims))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(claims[a].flaws(), claims[b].flaws()) })
	inside := apart(claims, slices.DeleteFunc(slices.Clone(order), func(i int) bool { return claims[i].Metric.Vantage() != conventions.AtService }))
	var first, lesser, unanswered []int
	for _, i := range order {
		switch {
		case claims[i].Metric.IsUnanswered():
			unanswered = append(unanswered, i)
		case addsOnlyFailures(claims[i], claims, inside):
			lesser = append(lesser, i)
		default:
			first = append(first, i)
		}
	}
	order = slices.Concat(first, lesser, unanswered)
	chosen = apart(claims, order)
	for _, i := range first {
		var others Totals
		for _, j := range chosen {
			if claims[i].overlaps(claims[j]) {
				others.add(claims[j].Totals)
			}
		}
		own := claims[i]
		// One that would lose the service its environment is a witness instead.
		failsMore := own.Totals.failsMoreThan(others) && own.Totals.Requests >= mostlyKept*others.Requests && own.unnamedEnvs == 0
		if own.isSound() && others.Requests > 0 && (own.Totals.dwarfs(others) || failsMore) {
			chosen = apart(claims, append([]int{i}, order...))
		}
	}
	return chosen
}

// addsOnlyFailures reports whether a claim is from on the way, and the claims from inside the service have more of the
// requests that arrived. Those then count it even if they stop or begin in the window, as they do when its pods die.
func addsOnlyFailures(claim Claim, claims []Claim, inside []int) bool {
	// Two counts of the same requests are about this close.
	const alike = 0.03
	var own Totals
	limit := 1 - alike
	for _, i := range inside {
		one := claims[i]
		if one.Gone || one.Unjudged || (one.isNew && !claim.isNew) || (one.Coarse && !claim.Coarse) {
			return false
		}
		if own.add(one.Totals); one.Stale || one.Partial {
			limit = 1 + alike
		}
	}
	unarrived, _ := claim.Totals.Beyond(own)
	return claim.Metric.Vantage() == conventions.OnTheWay && claim.Totals.Requests-unarrived < limit*own.Requests
}

// apart keeps each claim that overlaps none before it.
func apart(claims []Claim, order []int) (chosen []int) {
	for _, i := range order {
		if !slices.ContainsFunc(chosen, func(j int) bool { return i == j || claims[i].overlaps(claims[j]) }) {
			chosen = append(chosen, i)
		}
	}
	return chosen
}

// claims returns what the metric has for each service, by identity.
func (m *metricSource) claims() map[string]Claim {
	claims := map[string]Claim{}
	if !m.hasEnv {
		return claims
	}
	window, baseline := m.in(m.env).by(m.IdentityOf), m.before.in(m.env).by(m.IdentityOf)
	for service := range baseline {
		claims[service] = Claim{Metric: m.RequestMetric, Gone: true}
	}
	for service, own := range window {
		claims[service] = Claim{
			Metric: m.RequestMetric, Stale: !own.staleSince().IsZero(),
			Coarse:      m.query.Detail == ByOperation && len(m.Operation) == 0,
			isNew:       !m.query.Baseline.IsZero() && baseline[service].seen == nil,
			unnamedEnvs: m.unnamedEnvs(service),
			Partial:     !own.whole() || (!m.query.Baseline.IsZero() && !baseline[service].whole()),
			Unjudged:    !slices.ContainsFunc(own.seen, func(one presence) bool { return one.judged }),
			Totals:      m.rivals[service].Totals, beside: m.rivals[service].beside,
		}
	}
	return claims
}

// share is a metric with the services that it counts, by identity.
type share struct {
	*metricSource
	has  map[string]Claim
	owns map[string]bool
}

// divide gives each service to some of the sources.
func divide(sources []*metricSource) []share {
	shares, services := make([]share, len(sources)), map[string]Claim{}
	for i, m := range sources {
		shares[i] = share{metricSource: m, has: m.claims(), owns: map[string]bool{}}
		maps.Copy(services, shares[i].has)
	}
	for service := range services {
		var claims []Claim
		var claimants []share
		for _, one := range shares {
			if claim, has := one.has[service]; has {
				claims, claimants = append(claims, claim), append(claimants, one)
			}
		}
		for _, i := range Choose(claims) {
			claimants[i].owns[service] = true
		}
	}
	return shares
}

// owners returns the services among the metric's series that meet a condition on their identity, as it names them.
func (s share) owners(wanted func(identity string) bool) (names []string) {
	for _, one := range slices.Concat(s.seen, s.before.seen) {
		if wanted(s.IdentityOf(one.owner)) {
			names = append(names, one.owner)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Counting is a metric that counts some services in a window.
type Counting struct {
	conventions.RequestMetric
	// Services are the values of its Service label that it counts, and Ceded those that another metric does.
	Services, Ceded []string
	// Unjudged are those of Services whose series do not say how their requests ended.
	Unjudged []string
	// Stale says that all its series stop before the window's end.
	Stale bool

	// Homes has the one environment of each of Services whose series here name none.
	Homes map[string]string

	splice splice
	class  failureClass
}

// Series returns its requests that meet some matchers, to be counted over the whole window.
func (c Counting) Series(matchers ...string) Series {
	series := SeriesOf(c.RequestMetric, matchers...)
	series.splice, series.class = c.splice, c.class
	return series
}

// Division is which metrics count the services of a window, and which time them.
type Division struct {
	Counts, Timings []Counting
	// Unseen add to Counts.
	Unseen []Unseen
	// Unplaced are the services with failures that only a proxy saw, in it is unknown which of their environments.
	Unplaced []string
}

// Divide divides the services among the request metrics, as Read does. It leaves out the metrics that get none.
func Divide(ctx context.Context, r *insight.Reader, window timespec.Range) (Division, error) {
	sources, err := surveyMetrics(ctx, r, Query{Window: r.Elapsed(window)})
	shares := divide(sources)
	division := Division{Counts: countingsOf(shares), Timings: countingsOf(timersOf(shares)), Unseen: unseenOf(shares)}
	for _, service := range slices.Sorted(maps.Keys(servicesOf(shares))) {
		if unplacedWitness(shares, service) != nil {
			division.Unplaced = append(division.Unplaced, service)
		}
	}
	return division, err
}

// timersOf leaves each service with its own histograms, or gives it the first that another metric has.
func timersOf(shares []share) (timers []share) {
	timed := map[string]bool{}
	for _, one := range shares {
		if one.timed() {
			one.owns = maps.Clone(one.owns)
			timers = append(timers, one)
			maps.Copy(timed, one.owns)
		}
	}
	for _, isStale := range []bool{false, true} {
		for _, one := range timers {
			for service, claim := range one.has {
				if !timed[service] && claim.Stale == isStale {
					one.owns[service], timed[service] = true, true
				}
			}
		}
	}
	return timers
}

func countingsOf(shares []share) (countings []Counting) {
	for _, one := range shares {
		if len(one.owns) > 0 {
			countings = append(countings, Counting{
				RequestMetric: one.RequestMetric, Stale: !one.fresh(), splice: spliceOf(one.coverage), Homes: one.soleHomes(),
				Services: one.owners(func(service string) bool { return one.owns[service] }),
				Ceded:    one.owners(func(service string) bool { return !one.owns[service] }),
				Unjudged: one.owners(func(service string) bool { return one.owns[service] && one.has[service].Unjudged }),
			})
		}
	}
	return countings
}
