package requests

import (
	"cmp"
	"maps"
	"slices"

	"example.com/spanglass/insight"
	"example.com/spanglass/internal/analysis/traffic"
)

// This file adds to a service the failures that only a witness has: a metric that does not count the service, as it
// sees only some of its requests, and that still has more failures.
//
// A proxy passes on the status that it gets, so failures are compared in two classes, and in each the larger count
// is true. What a proxy calls unavailable never reached the service, and is a further request too. Any other
// failure, such as a timeout, did arrive, and was taken there for a success.

// failsAboveNoise leaves room for two counters that are scraped at different moments.
func (t Totals) failsAboveNoise(other Totals) bool {
	const fewest, leastShare = 5, 0.05
	return t.Failed-other.Failed > max(fewest, leastShare*other.Failed)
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
func (t Totals) beyond(own Totals) (more traffic.Figures) {
	for _, c := range comparisonsFor(own) {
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
	more := t.beyond(own)
	return more.Requests, more.Errors.Value
}

// WitnessAmong returns the place of the witness among a service's claims, or -1.
func WitnessAmong(claims []Claim, chosen []int) int {
	var own Totals
	for _, i := range chosen {
		own.add(claims[i].Totals)
	}
	place, most := -1, 0.0
	for i, claim := range claims {
		if !slices.Contains(chosen, i) && claim.Totals.failsAboveNoise(own) && claim.Totals.Failed > most {
			place, most = i, claim.Totals.Failed
		}
	}
	return place
}

// ownTotals adds up the metrics that count a service. ok is false if one of them was not compared with any.
func ownTotals(shares []share, service string) (own rival, ok bool) {
	for _, one := range shares {
		if one.owns[service] {
			if one.rivals == nil {
				return own, false
			}
			own.add(one.rivals[service].Totals)
			own.before.add(one.rivals[service].before)
		}
	}
	return own, true
}

// witnessOf returns the place of the one with the most failures, or -1. Two may well have seen the same ones.
func witnessOf(shares []share, service string, own rival) int {
	place, most := -1, 0.0
	for i, one := range shares {
		theirs := one.rivals[service]
		hasMore := theirs.failsAboveNoise(own.Totals) || theirs.before.failsAboveNoise(own.before)
		if failed := theirs.Failed + theirs.before.Failed; hasMore && !one.owns[service] && failed > most {
			place, most = i, failed
		}
	}
	return place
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
		row := rows[service]
		own, ok := ownTotals(shares, service)
		own.raise(row.Errors.Value)
		own.before.raise(row.Before.Errors.Value)
		if i := witnessOf(shares, service, own); ok && i >= 0 {
			theirs := shares[i].rivals[service]
			row.Figures, row.Before, row.identity = theirs.beyond(own.Totals), theirs.before.beyond(own.before), service
			portions, raised[i] = append(portions, portion{row, shares[i].metricSource}), append(raised[i], row.Service)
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
		own, ok := ownTotals(shares, service)
		i := witnessOf(shares, service, own)
		if !ok || i < 0 || slices.ContainsFunc(shares, func(one share) bool { return one.owns[service] && one.has[service].Unjudged }) {
			continue
		}
		for _, c := range comparisonsFor(own.Totals) {
			if key := (group{i, c}); shares[i].rivals[service].of(c.theirs) > 0 {
				if members[key] == nil {
					groups = append(groups, key)
				}
				members[key] = append(members[key], service)
			}
		}
	}
	for _, key := range groups {
		failing := func(one share, class failureClass, isOwn bool) Counting {
			services := one.owners(func(service string) bool {
				return one.owns[service] == isOwn && one.rivals[service].of(class) > 0 && slices.Contains(members[key], service)
			})
			return Counting{RequestMetric: one.RequestMetric, Services: services, splice: spliceOf(one.coverage), class: class}
		}
		unseen := Unseen{Witness: failing(shares[key.witness], key.theirs, false), AreRequests: key.areRequests, AreErrors: key.areErrors}
		for _, one := range shares {
			if own := failing(one, key.own, true); own.Services != nil {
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
