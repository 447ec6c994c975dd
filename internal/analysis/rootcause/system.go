package rootcause

import (
	"maps"
	"slices"
)

// wellSampled is the number of a service's visits in each period from which traces say more than
// metrics.
const wellSampled = 20

// system is the observations, arranged by service. Nothing changes it once newSystem has returned.
type system struct {
	Observations

	// requests and visits are those of both periods, the baseline's first.
	requests  []*request
	visits    []*visit
	byService map[string][]*visit
	// traces counts the requests, and visited each service's visits.
	traces  periods
	visited map[string]periods
	// origins has the services that failed in a trace of the window.
	origins map[string]origin

	templates []*template
	counts    map[string][]counted
	graph     graph

	// services are all that sent a span, a line or a count, sorted.
	services []string
	// places has where each of those was seen to run.
	places map[string]map[Place]bool
	// sightings has how much was seen of each.
	sightings map[string]*sighting
}

// counted is a Count of either period.
type counted struct {
	Count
	current bool
	slice   int
}

// periods has an amount for the baseline and one for the window.
type periods struct{ baseline, window float64 }

func (p *periods) add(current bool, amount float64) {
	if current {
		p.window += amount
	} else {
		p.baseline += amount
	}
}

func (p periods) fewer() float64 { return min(p.baseline, p.window) }

func newSystem(observed Observations) *system {
	sys := &system{Observations: observed}
	sys.requests = slices.Concat(requestsOf(observed.Baseline, false), requestsOf(observed.Window, true))
	for _, r := range sys.requests {
		sys.visits = append(sys.visits, r.visits...)
		sys.traces.add(r.current, 1)
	}
	withFailures := slices.Clone(sys.visits)
	for i := range observed.Failures {
		withFailures = append(withFailures, newRequest(&observed.Failures[i], true).visits...)
	}
	resolveTargets(withFailures)
	sys.origins = originsOf(withFailures)
	sys.byService = groupBy(sys.visits, func(v *visit) string { return v.Service })
	sys.visited = countVisits(sys.visits)

	lines := linesOf(observed)
	sys.templates = mineTemplates(lines)
	attachLines(lines, sys.requests, observed)

	sys.counts = countsOf(observed)
	sys.graph = newGraph(observed.Edges, sys.visits)
	sys.places = placesOf(observed, sys.visits)
	sys.services = slices.Sorted(maps.Keys(sys.places))
	sys.sightings = sightingsOf(sys)
	return sys
}

// requestsOf returns the requests that start in a period.
func requestsOf(period Period, current bool) (requests []*request) {
	for i := range period.Traces {
		r := newRequest(&period.Traces[i], current)
		if r.slice = period.sliceOf(r.start); period.Holds(r.start) {
			requests = append(requests, r)
		}
	}
	return requests
}

func countVisits(visits []*visit) map[string]periods {
	visited := map[string]periods{}
	for _, v := range visits {
		own := visited[v.Service]
		own.add(v.request.current, 1)
		visited[v.Service] = own
	}
	return visited
}

func countsOf(observed Observations) map[string][]counted {
	counts := map[string][]counted{}
	for _, current := range []bool{false, true} {
		for _, c := range observed.period(current).Counts {
			counts[c.Service] = append(counts[c.Service], counted{c, current, observed.period(current).sliceOf(c.Time)})
		}
	}
	return counts
}

func placesOf(observed Observations, visits []*visit) map[string]map[Place]bool {
	places := map[string]map[Place]bool{}
	note := func(service string, place Place) { at(places, service, newMap[Place, bool])[place] = true }
	for _, v := range visits {
		note(v.Service, v.Place)
	}
	for _, period := range []Period{observed.Baseline, observed.Window} {
		for _, l := range period.Lines {
			note(l.Service, l.Place)
		}
		for _, c := range period.Counts {
			note(c.Service, c.Place)
		}
	}
	for _, p := range observed.Placements {
		if places[p.Service] != nil {
			note(p.Service, p.Place)
		}
	}
	return places
}

func (sys *system) knows(service string) bool { return sys.places[service] != nil }

// traced reports whether either period has a visit to a service.
func (sys *system) traced(service string) bool { return len(sys.byService[service]) > 0 }

// sampled reports whether both periods have enough of a service's visits to judge it by.
func (sys *system) sampled(service string) bool { return sys.visited[service].fewer() >= wellSampled }

// measured reports whether anything says how requests fared.
func (sys *system) measured() bool { return len(sys.visits) > 0 || len(sys.counts) > 0 }

// entries are the services that nothing is known to call, sorted. There are none if no calls are
// known.
func (sys *system) entries() (entries []string) {
	for _, service := range sys.services {
		called := false
		for caller := range sys.graph.callers[service] {
			called = called || (caller != service && sys.knows(caller))
		}
		if !called && (sys.traced(service) || len(sys.graph.callees[service])+len(sys.graph.callers[service]) > 0) {
			entries = append(entries, service)
		}
	}
	return entries
}
