package rootcause

import "slices"

// mostlyOwn is the share of a service's failures that must start in it for it to be their origin.
const mostlyOwn = 0.5

// judgeErrorRates finds the rise, if any, in the share of errors in each service's request metrics.
func judgeErrorRates(sys *system) map[string]rise {
	rates := map[string]rise{}
	for service, counts := range sys.counts {
		trials := make([]trial, len(counts))
		for i, c := range counts {
			trials[i] = c.trial(c.Requests, c.Errors)
		}
		rates[service] = judgeFailures(trials, tally{})
	}
	return rates
}

// failingServices has the services whose requests fail more often, wherever that starts. Metrics
// count every request, so their rise is kept where traces have one too.
func failingServices(sys *system, rates map[string]rise) map[string]rise {
	failing := map[string]rise{}
	for service, visits := range sys.byService {
		trials := make([]trial, len(visits))
		for i, v := range visits {
			trials[i] = v.trial(v.Span, v.failure != nil)
		}
		if r := judgeFailures(perTrace(trials), tally{}); r.significant() {
			failing[service] = r
		}
	}
	for service, r := range rates {
		if r.marked() {
			failing[service] = r
		}
	}
	return failing
}

// origin says where a service's failures in the window start.
type origin struct {
	// tally counts those that start in it, or in a dependency without spans, among all.
	tally
	// example is one of those, if there is one.
	example *call
	// operations counts those by their operation.
	operations map[string]float64
}

func originsOf(visits []*visit) map[string]origin {
	origins := map[string]origin{}
	for _, v := range visits {
		if !v.request.current || v.failure == nil {
			continue
		}
		o := origins[v.Service]
		o.size++
		if !slices.ContainsFunc(v.calls, func(c *call) bool { return c.toService && c.failed() }) {
			if o.hits++; o.operations == nil {
				o.operations = map[string]float64{}
			}
			o.operations[v.operation]++
			o.example = &call{Span: v.failure, caller: v}
			if i := slices.IndexFunc(v.calls, (*call).failed); i >= 0 {
				o.example = v.calls[i]
			}
		}
		origins[v.Service] = o
	}
	return origins
}

// failingShares returns those of a rise in a service's failed traces, as they are among all of its
// requests. Sampling that prefers failed traces makes them far more common there than they are.
func (sys *system) failingShares(service string, r rise) (is, was tally) {
	from, to := r.during[0].time, r.during[len(r.during)-1].time
	unbiased := func(share tally, holds func(current bool, at int64) bool) tally {
		var traced, counted tally
		for _, v := range sys.byService[service] {
			if holds(v.request.current, v.request.start) {
				traced = traced.plus(tally{1, boolean(v.failure != nil)})
			}
		}
		for _, c := range sys.counts[service] {
			if holds(c.current, c.Time) {
				counted = counted.plus(tally{c.Requests, c.Errors})
			}
		}
		// Metrics that have far fewer failures than the traces cannot see them.
		isBiased := counted.size > traced.size && 2*counted.hits >= traced.hits && excess(traced, counted) >= quietEvidence
		if !isBiased {
			return share
		}
		return tally{1, share.share() * counted.share() / traced.share()}
	}
	return unbiased(r.is, func(current bool, at int64) bool { return current && from <= at && at <= to }),
		unbiased(r.was, func(current bool, at int64) bool { return !current || at < from })
}
