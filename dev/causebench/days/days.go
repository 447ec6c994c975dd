// Package days generates whole days of request counts with known incidents, and scores how well those
// are found.
package days

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/timespec"
)

const (
	step  = 2 * time.Minute
	stall = 2 * time.Second
	// A history has the day, and the hours before it that the tools read.
	lead, length = 6 * time.Hour, 24 * time.Hour
)

var midnight = time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)

// Incident is the truth about one.
type Incident struct {
	Service string
	Symptom rootcause.Symptom
	timespec.Range
	// strength is the share of requests that fail, or the factor by which they slow.
	strength float64
}

// Day is a history, and its incidents, oldest first.
type Day struct {
	Window    timespec.Range
	History   rootcause.History
	Incidents []Incident
}

// A service gets some of its caller's requests, and passes on its callees' failures and delays.
type service struct {
	name         string
	callees      []*service
	share        float64
	work         time.Duration
	failureShare float64
}

type generator struct {
	*Day
	random *rand.Rand
	// stallShare of each service's requests take stall longer, at any time.
	stallShare float64
}

// Generate makes a day of six services, whose entry has so many requests a minute on average. Half
// of the seeds give a map of the calls, and a third a heavy tail.
func Generate(seed uint64, perMinute float64) Day {
	window := timespec.Range{Start: midnight, End: midnight.Add(length)}
	day := Day{Window: window, History: rootcause.History{
		Range: timespec.Range{Start: window.Start.Add(-lead), End: window.End}, Step: step, KeepsZeros: true,
	}}
	g := generator{&day, rand.New(rand.NewPCG(seed, 16)), 0} //nolint:gosec // The data must repeat.
	if seed%3 == 2 {
		g.stallShare = 0.003
	}
	services := g.build(seed%2 == 0)
	g.plan(services, int(seed/2%4))
	peak := g.random.Float64()
	for at := day.History.Start; at.Before(window.End); at = at.Add(step) {
		// Traffic swings by a factor of four in a day, and by a tenth from step to step.
		cycle := math.Sin(2 * math.Pi * (float64(at.Sub(midnight))/float64(length) - peak))
		rate := perMinute * step.Minutes() * (1 + 0.6*cycle) * math.Exp(0.1*g.random.NormFloat64())
		g.serve(services[0], at, g.poisson(rate), 1+0.15*cycle)
	}
	return day
}

func (g generator) between(low, high float64) float64 { return low + (high-low)*g.random.Float64() }

func (g generator) build(isMapped bool) (services []*service) {
	for _, letter := range g.random.Perm(6) {
		s := &service{
			name: fmt.Sprintf("svc-%c", 'a'+letter), share: g.between(0.6, 1),
			work:         time.Duration(g.between(5, 60) * float64(time.Millisecond)),
			failureShare: []float64{0, 0, 0.001, 0.005, 0.02}[g.random.IntN(5)],
		}
		if len(services) > 0 {
			caller := services[g.random.IntN(min(len(services), 3))]
			caller.callees = append(caller.callees, s)
			if isMapped {
				g.History.Edges = append(g.History.Edges, rootcause.Edge{From: caller.name, To: s.name})
			}
		}
		services = append(services, s)
	}
	return services
}

// plan puts each incident in a part of the day of its own. One lasts 15 to 90 minutes, in which 20
// to 100% of a service's requests fail, or all take 2 to 10 times as long.
func (g generator) plan(services []*service, count int) {
	for n := range count {
		part, lasts := length/time.Duration(count), time.Duration(g.between(15, 90)*float64(time.Minute))
		start := midnight.Add(time.Duration(n)*part + time.Duration(g.random.Float64()*float64(part-lasts-time.Hour))).Truncate(time.Second)
		incident := Incident{
			Service: services[g.random.IntN(len(services))].name, Symptom: rootcause.Failing,
			Range: timespec.Range{Start: start, End: start.Add(lasts)}, strength: g.between(0.2, 1),
		}
		if g.random.IntN(2) == 0 {
			incident.Symptom, incident.strength = rootcause.Slow, g.between(2, 10)
		}
		g.Incidents = append(g.Incidents, incident)
	}
}

// serve counts one step of a service and those below it. It returns how many requests failed, and
// the time that all took.
func (g generator) serve(s *service, at time.Time, requests int, load float64) (failed int, took float64) {
	failureShare, slowness := s.failureShare*math.Exp(0.3*g.random.NormFloat64()), 1.0
	for _, incident := range g.Incidents {
		inside := min(incident.End.Sub(at), step) - max(incident.Start.Sub(at), 0)
		switch part := float64(inside) / float64(step); {
		case incident.Service != s.name || inside <= 0:
		case incident.Symptom == rootcause.Failing:
			failureShare += part * incident.strength
		default:
			slowness *= 1 + part*(incident.strength-1)
		}
	}
	// A request's own time is log-normal. Of many, a few dozen give the mean.
	drawn := min(requests, 40)
	for range drawn {
		took += float64(s.work) * load * math.Exp(0.7*g.random.NormFloat64()) * float64(requests) / float64(drawn)
	}
	if g.stallShare > 0 {
		took += float64(stall) * float64(g.binomial(requests, g.stallShare))
	}
	failed = g.binomial(requests, failureShare)
	for _, callee := range s.callees {
		theirs, waited := g.serve(callee, at, g.binomial(requests-failed, callee.share), load)
		failed, took = failed+theirs, took+waited
	}
	took *= slowness
	g.History.Counts = append(g.History.Counts, rootcause.Count{
		Time: at.UnixNano(), Service: s.name, Requests: float64(requests), Errors: float64(failed),
		Mean: time.Duration(took / float64(max(requests, 1))),
	})
	return failed, took
}

func (g generator) binomial(trials int, share float64) (hits int) {
	const drawnEach = 200
	if trials > drawnEach && share < 0.05 {
		return min(g.poisson(float64(trials)*share), trials)
	}
	if share = min(share, 1); trials > drawnEach {
		spread := math.Sqrt(float64(trials) * share * (1 - share))
		return min(max(int(float64(trials)*share+spread*g.random.NormFloat64()+0.5), 0), trials)
	}
	for range trials {
		if g.random.Float64() < share {
			hits++
		}
	}
	return hits
}

func (g generator) poisson(mean float64) (count int) {
	if mean > 50 {
		return max(int(mean+math.Sqrt(mean)*g.random.NormFloat64()+0.5), 0)
	}
	for waited := g.random.ExpFloat64(); waited < mean; waited += g.random.ExpFloat64() {
		count++
	}
	return count
}
