package rootcause

import (
	"fmt"
	"slices"
	"time"
)

// Route is what request metrics say of one operation of a service in one period. One without a name
// is all of them together.
type Route struct {
	Name             string
	Requests, Errors float64
	// Mean and Tail, which is the p95, are 0 if unknown. IsCapped says that the tail lies beyond the
	// histogram's last bound, which is all that Tail then gives.
	Mean, Tail time.Duration
	IsCapped   bool
}

// Operation is the name of the operation that the finding is about, if it is about one.
func (f Finding) Operation() string { return f.focus.Operation }

// NeedsRoutes reports whether the suspect has a finding of metrics, and no operation from traces.
func (s Suspect) NeedsRoutes() bool {
	return s.Focus.Operation == "" &&
		slices.ContainsFunc(s.Findings, func(f Finding) bool { return f.Kind == ErrorRate || f.Kind == Latency })
}

// WithOperations says which of a service's routes has most of the failures or of the delay that its
// metrics show, and how long the slow requests take.
func (s Suspect) WithOperations(during, before map[string]Route) Suspect {
	s.Findings = slices.Clone(s.Findings)
	for i := range s.Findings {
		f := &s.Findings[i]
		switch f.Kind {
		case ErrorRate:
			f.focus.Operation = mostAdded(during, before, func(r Route) float64 { return tally{r.Requests, r.Errors}.share() })
			// The route was counted over a looser stretch, so its share is news only if it is far higher.
			route := during[f.focus.Operation]
			if own := (tally{route.Requests, route.Errors}); route.Name != "" && own.share() >= leastFactor*f.rise.is.share() {
				f.Claim += fmt.Sprintf("; at %s, %s do", route.Name, percent(own))
			} else if route.Name != "" {
				f.Claim += ", most of them at " + route.Name
			}
		case Latency:
			f.focus.Operation = mostAdded(during, before, func(r Route) float64 { return float64(r.Mean) })
			f.Claim += during[f.focus.Operation].durations(before[f.focus.Operation])
		default:
			continue
		}
		if s.Focus.Operation == "" && f.Score >= sayShare*s.Findings[0].Score {
			s.Focus.Operation = f.focus.Operation
		}
	}
	return s
}

// mostAdded returns the route whose requests have most of what was added, or "". A new route is held
// against all of the baseline.
func mostAdded(during, before map[string]Route, perRequest func(Route) float64) string {
	added, all := map[string]float64{}, 0.0
	for name, route := range inOrder(during) {
		usual, isKnown := before[name]
		if !isKnown || usual.Requests < negligible {
			usual = before[""]
		}
		if name != "" {
			added[name] = route.Requests * max(perRequest(route)-perRequest(usual), 0)
			all += added[name]
		}
	}
	if name := heaviest(added); all > 0 && added[name] >= oneOperationShare*all {
		return name
	}
	return ""
}

func (r Route) durations(before Route) (words string) {
	if r.Name != "" {
		words = fmt.Sprintf("; %s takes %s", r.Name, span(float64(r.Mean)))
		if before.Mean > 0 {
			words += ", against " + span(float64(before.Mean))
		}
	}
	switch {
	case r.IsCapped && r.Tail > 0:
		words += "; its p95 is over " + span(float64(r.Tail))
	case r.Tail > r.Mean:
		words += "; its histogram puts the p95 at " + span(float64(r.Tail))
	}
	return words
}
