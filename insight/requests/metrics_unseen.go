package requests

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/analysis/traffic"
)

// This file adds to a service the failures that only a witness has: a metric that does not count the service, as it
// sees only some of its requests, and that still has more failures of some class.
//
// A proxy passes on the status that it gets, so failures are compared in two classes, and in each the larger count
// is true. What a proxy calls unavailable never reached the service, and is a further request too. Any other
// failure, such as a timeout, did arrive, and was taken there for a success.

// isAboveNoise leaves room for two counters that are scraped at different moments.
func isAboveNoise(failures, others float64) bool {
	const fewest, leastShare = 5, 0.05
	return failures-others > max(fewest, leastShare*others)
}

// failsBeyond reports whether a witness has clearly more failures than the service's own metrics, in some class.
func (t Totals) failsBeyond(own Totals) bool {
	if isAboveNoise(t.Failed, own.Failed) {
		return true
	}
	// If both have as many requests and as many failures, they only name them differently: a proxy answers 502 for
	// a handler that counted a 500 and dropped the connection.
	const alike = 0.01
	if math.Abs(t.Requests-own.Requests) <= alike*own.Requests && !isAboveNoise(own.Failed, t.Failed) {
		return false
	}
	return slices.ContainsFunc(comparisonsFor(own), func(c comparison) bool { return isAboveNoise(t.of(c.theirs), own.of(c.own)) })
}

func (t Totals) of(class failureClass) float64 {
	switch class {
	case unavailable:
		return t.unavailable
	case otherFailures:
		return t.Failed - t.unavailable
	}
	return t.Failed
}

// comparison is of one class of a witness's failures with one of the service's own.
type comparison struct {
	theirs, own failureClass
	// These say what the excess adds to.
	areRequests, areErrors bool
}

// comparisonsFor cannot go by class where the service's own failures have no code, as they may be of either.
func comparisonsFor(own Totals) []comparison {
	if own.codeless > 0 {
		return []comparison{{unavailable, allFailures, true, false}, {allFailures, allFailures, false, true}}
	}
	return []comparison{{unavailable, unavailable, true, true}, {otherFailures, otherFailures, false, true}}
}

// beyond returns the requests and failures that a witness has and the service's own metrics do not.
func (t Totals) beyond(own Totals, comparisons []comparison) (more traffic.Figures) {
	for _, c := range comparisons {
		excess := max(t.of(c.theirs)-own.of(c.own), 0)
		if c.areRequests {
			more.Requests += excess
		}
		if c.areErrors && excess > 0 {
			more.Errors.Add(excess, true)
		}
	}
	more.Requests = max(more.Requests, own.Failed+more.Errors.Value-own.Requests)
	for count, failed := range map[*traffic.Count]float64{&more.HTTP5xx: t.byHTTP, &more.GRPCErrors: t.byGRPC} {
		if more.Errors.Known && failed > 0 {
			count.Add(more.Errors.Value*failed/t.Failed, true)
		}
	}
	return more
}

// Beyond is how many requests and failures a witness has that the service's own metrics do not.
func (t Totals) Beyond(own Totals) (requests, failed float64) {
	more := t.beyond(own, comparisonsFor(own))
	return more.Requests, more.Errors.Value
}

// BearsOn reports whether a metric that counts a service may have the failures that a witness has.
func BearsOn(own, witness conventions.RequestMetric) bool {
	return own.Overlaps(witness) || (!own.IsUnanswered() && !witness.IsUnanswered())
}

// WitnessAmong returns the place of the witness that adds most failures to a service's chosen claims, or -1.
func WitnessAmong(claims []Claim, chosen []int) int {
	place, most := -1, 0.0
	for i, claim := range claims {
		var own Totals
		for _, j := range chosen {
			if BearsOn(claims[j].Metric, claim.Metric) {
				own.add(claims[j].Totals)
			}
		}
		if _, failed := claim.Totals.Beyond(own); !slices.Contains(chosen, i) && claim.Totals.failsBeyond(own) && failed > most {
			place, most = i, failed
		}
	}
	return place
}

// testimony is what one witness adds to a service.
type testimony struct {
	// witness is a place among the shares.
	witness     int
	theirs, own rival
	// classes are places among comparisonsFor.
	classes []int
}

func (t testimony) comparisons(own Totals) (some []comparison) {
	for _, class := range t.classes {
		some = append(some, comparisonsFor(own)[class])
	}
	return some
}

// excess is over the window and the baseline.
func (t testimony) excess(class int) float64 {
	now, before := comparisonsFor(t.own.Totals)[class], comparisonsFor(t.own.before)[class]
	return max(t.theirs.of(now.theirs)-t.own.of(now.own), 0) + max(t.theirs.before.of(before.theirs)-t.own.before.of(before.own), 0)
}

// testimoniesOn takes each class of failure from the witness that has most of it, as two may well have seen the same
// ones. row has the errors that the service was given, which may be from yet another source.
func testimoniesOn(shares []share, service string, row Row) []testimony {
	var all []testimony
	for i, one := range shares {
		if _, has := one.has[service]; !has || one.owns[service] {
			continue
		}
		own, apart := ownTotals(shares, service, one.RequestMetric)
		own.raise(row.Errors.Value - apart.Failed)
		own.before.raise(row.Before.Errors.Value - apart.before.Failed)
		if theirs := one.rivals[service]; theirs.failsBeyond(own.Totals) || theirs.before.failsBeyond(own.before) {
			all = append(all, testimony{witness: i, theirs: theirs, own: own})
		}
	}
	for class := range comparisonsFor(Totals{}) {
		best := 0
		for i := range all {
			if all[i].excess(class) > all[best].excess(class) {
				best = i
			}
		}
		if all != nil {
			all[best].classes = append(all[best].classes, class)
		}
	}
	return slices.DeleteFunc(all, func(t testimony) bool { return t.classes == nil })
}

// ownTotals adds up the metrics that count a service: those that bear on a witness, and the others.
func ownTotals(shares []share, service string, witness conventions.RequestMetric) (own, apart rival) {
	for _, one := range shares {
		into := &apart
		if BearsOn(one.RequestMetric, witness) {
			into = &own
		}
		if one.owns[service] {
			into.add(one.rivals[service].Totals)
			into.before.add(one.rivals[service].before)
		}
	}
	return own, apart
}

// isCompared reports whether the totals of all that count a service were read.
func isCompared(shares []share, service string) bool {
	return !slices.ContainsFunc(shares, func(one share) bool { return one.owns[service] && one.rivals == nil })
}

// raise takes in the failures that a row has from another source, whose codes are unknown.
func (t *Totals) raise(errors float64) {
	if more := errors - t.Failed; more >= 1 {
		t.Failed, t.codeless = errors, t.codeless+more
	}
}

// addUnseen gives each service that has a witness one more portion.
func addUnseen(r *insight.Reader, shares []share, portions []portion) []portion {
	rows := map[string]Row{}
	for _, p := range portions {
		row := rows[p.id()]
		row.Service = cmp.Or(row.Service, p.Service)
		row.Errors.Value, row.Before.Errors.Value = row.Errors.Value+p.Errors.Value, row.Before.Errors.Value+p.Before.Errors.Value
		rows[p.id()] = row
	}
	raised := make([][]string, len(shares))
	for _, service := range slices.Sorted(maps.Keys(rows)) {
		if !isCompared(shares, service) {
			continue
		}
		for _, t := range testimoniesOn(shares, service, rows[service]) {
			row := rows[service]
			row.Figures = t.theirs.beyond(t.own.Totals, t.comparisons(t.own.Totals))
			row.Before, row.identity = t.theirs.before.beyond(t.own.before, t.comparisons(t.own.before)), service
			if row.Requests+row.Errors.Value+row.Before.Requests+row.Before.Errors.Value > 0 {
				portions = append(portions, portion{row, shares[t.witness].metricSource})
				raised[t.witness] = append(raised[t.witness], row.Service)
			}
		}
	}
	for i, services := range raised {
		if services != nil {
			r.Hint("The errors of %s include failures that only %s saw. Its 502s, 503s and UNAVAILABLEs never arrived, and so "+
				"add to the requests too.", insight.SomeOf(services), shares[i].Counter)
		}
	}
	return portions
}

// Unseen is some failures that only a witness has. For each service they are what its series count beyond those of
// Own, if that is anything.
type Unseen struct {
	Witness Counting
	Own     []Counting
	// These say what they add to.
	AreRequests, AreErrors bool
}

// Without leaves out the services that a metric counts.
func (u Unseen) Without(counting Counting) Unseen {
	u.Witness.Services = slices.DeleteFunc(slices.Clone(u.Witness.Services), func(value string) bool {
		return slices.ContainsFunc(counting.Services, func(own string) bool { return counting.IdentityOf(own) == u.Witness.IdentityOf(value) })
	})
	return u
}

// unseenOf is addUnseen for a dashboard. It leaves out the series that have nothing in the window.
func unseenOf(shares []share) (all []Unseen) {
	type group struct {
		witness int
		comparison
	}
	var groups []group
	members := map[group][]string{}
	for _, service := range slices.Sorted(maps.Keys(servicesOf(shares))) {
		isUnjudged := slices.ContainsFunc(shares, func(one share) bool { return one.owns[service] && one.has[service].Unjudged })
		if isUnjudged || !isCompared(shares, service) {
			continue
		}
		for _, t := range testimoniesOn(shares, service, Row{}) {
			for _, c := range t.comparisons(t.own.Totals) {
				if key := (group{t.witness, c}); t.theirs.of(c.theirs) > 0 {
					if members[key] == nil {
						groups = append(groups, key)
					}
					members[key] = append(members[key], service)
				}
			}
		}
	}
	for _, key := range groups {
		failing := func(one share, class failureClass, isOwn bool) Counting {
			services := one.owners(func(service string) bool {
				return one.owns[service] == isOwn && one.rivals[service].of(class) > 0 && slices.Contains(members[key], service)
			})
			return Counting{RequestMetric: one.RequestMetric, Services: services, Homes: one.soleHomes(), splice: spliceOf(one.coverage), class: class}
		}
		unseen := Unseen{Witness: failing(shares[key.witness], key.theirs, false), AreRequests: key.areRequests, AreErrors: key.areErrors}
		for _, one := range shares {
			if own := failing(one, key.own, true); own.Services != nil && BearsOn(one.RequestMetric, unseen.Witness.RequestMetric) {
				unseen.Own = append(unseen.Own, own)
			}
		}
		all = append(all, unseen)
	}
	return all
}

// servicesOf returns those that some metric counts, by identity.
func servicesOf(shares []share) map[string]bool {
	services := map[string]bool{}
	for _, one := range shares {
		maps.Copy(services, one.owns)
	}
	return services
}
