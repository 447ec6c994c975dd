package rootcause

import (
	"cmp"
	"math"
	"slices"
	"time"

	"example.com/spanglass/internal/timespec"
)

const (
	// A silence counts after hushLead of steady traffic, if it lasts shortestSilence and fewestUnheard
	// requests were due in it.
	hushLead, shortestSilence = 30 * time.Minute, 5 * time.Minute
	fewestUnheard             = 20
)

// History is the requests of each service, in equal steps.
type History struct {
	timespec.Range
	Step   time.Duration
	Counts []Count
	Edges  []Edge
	// KeepsZeros says that a service which is there has a count also for a step without requests.
	KeepsZeros bool
}

// Symptom is how a service's trouble shows in its history.
type Symptom string

// The symptoms.
const (
	Failing Symptom = "errors"
	Slow    Symptom = "latency"
	Silent  Symptom = "silence"
)

// A spell is one service's time of trouble.
type spell struct {
	service string
	symptom Symptom
	timespec.Range
	// fromStart and ongoing say that it reaches the service's first and last step.
	fromStart, ongoing bool
	// peak and normal are shares of failures, mean nanoseconds, or requests a minute.
	peak, normal float64
	// harmed is how many requests more than normal failed, were slow or did not come.
	harmed float64
	// amount is the failures that it adds, or the nanoseconds.
	amount float64
	// vagueness is how far its start may be from the true one.
	vagueness time.Duration
	// usual is that of the service. isGone says that a Silent service has no counts at all.
	usual  load
	isGone bool
}

// track is the history of one service.
type track struct {
	service string
	origin  time.Time
	step    time.Duration
	// requests has the failures as its hits. means are in nanoseconds, and 0 where unknown.
	requests []tally
	means    []float64
	isHeard  []bool
}

// tracksOf starts them all with the first step that has a count, and ends them with the last whole one.
func tracksOf(h History) (tracks []track) {
	if len(h.Counts) == 0 {
		return nil
	}
	origin := timeOf(slices.MinFunc(h.Counts, func(a, b Count) int { return cmp.Compare(a.Time, b.Time) }).Time)
	steps := max(int((h.End.Sub(origin)+h.Step/2)/h.Step), 1)
	for service, counts := range inOrder(groupBy(h.Counts, func(c Count) string { return c.Service })) {
		t := track{service, origin, h.Step, make([]tally, steps), make([]float64, steps), make([]bool, steps)}
		for _, c := range counts {
			if i := int((timeOf(c.Time).Sub(origin) + h.Step/2) / h.Step); i < steps {
				t.requests[i] = t.requests[i].plus(tally{c.Requests, min(c.Errors, c.Requests)})
				t.means[i], t.isHeard[i] = max(t.means[i], float64(c.Mean)), true
			}
		}
		tracks = append(tracks, t)
	}
	return tracks
}

// timeAt takes a number of steps, which need not be whole.
func (t track) timeAt(steps float64) time.Time {
	return t.origin.Add(time.Duration(steps * float64(t.step))).Truncate(time.Second)
}

func hasRequests(t tally) bool { return t.size > negligible }

func (t track) spells() []spell {
	slow, usual := t.slowSpells()
	spells := slices.Concat(t.failingSpells(), slow, t.silences())
	for i := range spells {
		spells[i].service, spells[i].usual = t.service, load{usual, sum(t.requests).size}
	}
	return spells
}

// spellOf dates a run. A first or last step that has only a part of the run's level is only partly in it.
func (t track) spellOf(symptom Symptom, r run, levelOf func(step int) float64) spell {
	var levels []float64
	for i := r.from; i < r.to; i++ {
		if hasRequests(t.requests[i]) {
			levels = append(levels, levelOf(i))
		}
	}
	outside := func(step int) float64 { return 1 - min(max(levelOf(step)/max(median(levels), negligible), 0), 1) }
	s := spell{
		symptom:   symptom,
		Range:     timespec.Range{Start: t.timeAt(float64(r.from) + outside(r.from)), End: t.timeAt(float64(r.to) - outside(r.to-1))},
		fromStart: !slices.ContainsFunc(t.requests[:r.from], hasRequests),
	}
	// It may take so many bad trials for the first to show.
	const firstHits = 6
	s.vagueness = 2*t.step + time.Duration(float64(s.Length())*min(firstHits/max(r.hits, 1), 1))
	// So few requests have come since that they could all have been lucky.
	const luckyRequests = 3
	if since := sum(t.requests[r.to:]); since.size*r.share() < luckyRequests && len(t.requests)-r.to <= r.to-r.from {
		s.ongoing = true
	}
	return s
}

func (t track) failingSpells() (spells []spell) {
	// A step with fewer requests has a share that is mostly chance.
	const peakRequests = 30
	runs, normal := findRuns(t.requests)
	for _, r := range runs {
		s := t.spellOf(Failing, r, func(step int) float64 { return t.requests[step].share() - normal.share() })
		s.normal, s.peak, s.harmed = normal.share(), r.share(), r.hits-normal.share()*r.size
		s.amount = s.harmed
		for _, step := range t.requests[r.from:r.to] {
			if step.size >= peakRequests {
				s.peak = max(s.peak, step.share())
			}
		}
		spells = append(spells, s)
	}
	return spells
}

func (t track) silences() (spells []spell) {
	lead := max(int(hushLead/t.step), fewestSlices)
	for from := lead; from < len(t.requests); from++ {
		if hasRequests(t.requests[from]) || !hasRequests(t.requests[from-1]) {
			continue
		}
		to := len(t.requests)
		if next := slices.IndexFunc(t.requests[from:], hasRequests); next >= 0 {
			to = from + next
		}
		before := t.requests[from-lead : from]
		rate := sum(before).size / float64(lead)
		// Traffic that comes in bursts has more idle steps than chance would give it.
		const steadyShare = 0.8
		isSteady := partOf(before, hasRequests) >= steadyShare*(1-math.Exp(-rate))
		missed := rate * float64(to-from)
		if isSteady && missed >= fewestUnheard && time.Duration(to-from)*t.step >= shortestSilence {
			spells = append(spells, spell{
				symptom: Silent, Range: timespec.Range{Start: t.timeAt(float64(from)), End: t.timeAt(float64(to))},
				ongoing: to == len(t.requests), normal: rate / t.step.Minutes(), harmed: missed,
				isGone: partOf(t.isHeard[from:to], func(heard bool) bool { return !heard }) > mostlyOwn,
			})
		}
	}
	return spells
}
