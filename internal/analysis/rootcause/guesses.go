package rootcause

import (
	"cmp"
	"slices"
	"time"
)

const (
	// repeatShare is how much of a service's failures or delay deeper ones must have to explain them.
	// It is less than all, as the amounts are estimates. One of those must have fairPart.
	repeatShare, fairPart = 0.7, 0.25
	// onsetSlack is how far apart metrics may date the same trouble in two services.
	onsetSlack = 3 * time.Minute
	// mostGuessed bounds the work of comparing each finding with each. The largest are kept.
	mostGuessed = 200
)

// load is a service's usual mean in nanoseconds, and its requests in some time that is the same for all.
type load struct{ mean, requests float64 }

// seemsBelow guesses whether one service is called by another, given the amounts of their trouble.
//
// A caller's time includes its callees', so it is busier in all, even if most of its requests are
// quick. A callee that many share may be busier than any one, but then has far more of the trouble.
func (l load) seemsBelow(other load, own, theirs float64) bool {
	isShared := theirs < repeatShare*own
	if own < repeatShare*theirs && other.mean < l.mean && l.mean*l.requests < other.mean*other.requests {
		return false // the other is the shared one
	}
	return own >= fairPart*theirs && (l.mean*l.requests < other.mean*other.requests || (isShared && l.mean < other.mean))
}

// guessEchoes is for metrics without a map of calls. It has for each service and kind of finding the
// service whose trouble that seems to repeat.
func guessEchoes(sys *system, found findings) map[string]map[Kind]string {
	if sys.graph.known() {
		return nil
	}
	var measured []Finding
	loads := map[string]load{}
	for service, own := range inOrder(found) {
		loads[service] = sys.usualLoad(service)
		measured = append(measured, those(own, func(f Finding) bool { return f.amount > 0 && loads[service].mean > 0 })...)
	}
	guesses := map[string]map[Kind]string{}
	for kind, alike := range groupBy(measured, func(f Finding) Kind { return f.Kind }) {
		slices.SortStableFunc(alike, func(a, b Finding) int { return cmp.Compare(b.amount, a.amount) })
		for _, effect := range alike {
			explained, source := 0.0, ""
			for _, cause := range alike[:min(len(alike), mostGuessed)] {
				// Trouble in only some pods is not what a callee gives a service.
				isBelow := cause.isConfined() || loads[cause.Service].seemsBelow(loads[effect.Service], cause.amount, effect.amount)
				if !isBelow || effect.isConfined() || cause.Service == effect.Service {
					continue
				}
				explained += cause.amount
				if cause.beginsWith(effect) && (source == "" || loads[cause.Service].mean < loads[source].mean) {
					source = cause.Service
				}
			}
			if explained >= repeatShare*effect.amount {
				at(guesses, effect.Service, newMap[Kind, string])[kind] = source
			}
		}
	}
	return guesses
}

func (f Finding) isConfined() bool { return f.focus.Pod != "" || f.focus.Version != "" }

// beginsWith allows more where bad requests are so rare that the first may come late.
func (f Finding) beginsWith(other Finding) bool {
	const firstHits = 6
	slack := func(r rise) time.Duration {
		length := r.during[len(r.during)-1].time - r.during[0].time
		return onsetSlack + time.Duration(float64(length)*min(firstHits/max(r.is.hits, 1), 1))
	}
	return time.Duration(f.rise.during[0].time-other.rise.during[0].time).Abs() <= max(slack(f.rise), slack(other.rise))
}

func (sys *system) usualLoad(service string) (usual load) {
	nanoseconds := 0.0
	for _, c := range sys.counts[service] {
		if !c.current {
			usual.requests += c.Requests
			nanoseconds += c.Requests * float64(c.Mean)
		}
	}
	usual.mean = nanoseconds / max(usual.requests, 1)
	return usual
}
