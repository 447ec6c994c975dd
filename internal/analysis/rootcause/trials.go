package rootcause

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// leastEvidence is a G statistic that one comparison in 30,000 passes by chance. A call makes
	// hundreds.
	leastEvidence = 16
	// quietEvidence is enough for a quiet service in which more than unheardShare of the requests
	// show what none did before. A handful of requests seldom reach leastEvidence.
	quietEvidence = leastEvidence / 2
	unheardShare  = 0.5
	// boundCost is taken off the evidence for an onset that had to be searched for. An end costs
	// twice as much, since to call an incident over by mistake is the worse error.
	boundCost = 8
	endCost   = 2 * boundCost
	// leastFactor and leastLift keep a busy service's ordinary drift from counting, however certain
	// it is. A share must double, and a share of errors grow by 0.2% of the requests.
	leastFactor = 2
	leastLift   = 0.002
	// A share of failures that is high already need not double: it may grow by wideFactor, if that is
	// wideLift of the requests.
	wideFactor, wideLift = 1.5, 0.05
	// highestGuess keeps a guess at a stretch's share below 1, where one good trial would end it.
	highestGuess = 0.95
	// negligible is the size below which a tally holds only errors of rounding.
	negligible = 1e-9
)

// tally is how many of some requests showed a symptom.
type tally struct{ size, hits float64 }

func (t tally) plus(other tally) tally  { return tally{t.size + other.size, t.hits + other.hits} }
func (t tally) minus(other tally) tally { return tally{t.size - other.size, t.hits - other.hits} }

func (t tally) share() float64 {
	if t.size < negligible {
		return 0
	}
	return min(max(t.hits/t.size, 0), 1)
}

// excess is the G statistic for one tally's share being higher than another's, and 0 if it is not.
func excess(high, low tally) float64 {
	if high.share() <= low.share() {
		return 0
	}
	pooled := high.plus(low).share()
	surprise := func(t tally) float64 { return t.size * divergence(t.share(), pooled) }
	return 2 * (surprise(high) + surprise(low))
}

func divergence(observed, expected float64) float64 {
	term := func(p, q float64) float64 {
		if p <= 0 || q <= 0 {
			return 0
		}
		return p * math.Log(p/q)
	}
	return term(observed, expected) + term(1-observed, 1-expected)
}

// trial is one chance for a symptom to show: a visit, a call, or a step of a metric.
type trial struct {
	tally
	time    int64
	current bool
	// slice is the part of the baseline that it is from.
	slice int
	place Place
	// visit and span are where it showed, if in a trace.
	visit *visit
	span  *Span
	// value and usual are durations in nanoseconds, if the symptom is slowness.
	value, usual float64
}

func (v *visit) trial(span *Span, hit bool) trial {
	return trial{
		tally: tally{1, boolean(hit)}, time: v.request.start, current: v.request.current, slice: v.request.slice,
		place: v.Place, visit: v, span: span,
	}
}

func inWindow(t trial) bool   { return t.current }
func inBaseline(t trial) bool { return !t.current }
func byTime(a, b trial) int   { return cmp.Compare(a.time, b.time) }

// perTrace makes the trials of one trace count as one together, since they are not independent.
func perTrace(trials []trial) []trial {
	counts := map[*request]float64{}
	for _, t := range trials {
		counts[t.visit.request]++
	}
	shared := slices.Clone(trials)
	for i, t := range shared {
		shared[i].tally = tally{t.size / counts[t.visit.request], t.hits / counts[t.visit.request]}
	}
	return shared
}

func total(trials []trial) (sum tally) {
	for _, t := range trials {
		sum = sum.plus(t.tally)
	}
	return sum
}

// shareOf is the part of some trials, by their size, of which something holds.
func shareOf(trials []trial, holds func(trial) bool) float64 {
	var sum tally
	for _, t := range trials {
		sum = sum.plus(tally{t.size, t.size * boolean(holds(t))})
	}
	return sum.share()
}

// rise is the stretch of the window in which a symptom was most clearly more common than at other
// times.
type rise struct {
	evidence float64
	// during are its trials in order of time, and before those of the baseline and of the window up
	// to it.
	during, before []trial
	is, was        tally
	// whole and baseline are the tallies of the two periods.
	whole, baseline tally
	// fromStart and ongoing say that it reaches the window's first and last trial.
	fromStart, ongoing bool
	// until is the time of the first trial after it, unless it is ongoing.
	until int64
	// ofRate says that its trials are moments, whose share means nothing to a reader.
	ofRate bool
}

// riseAt is a rise of which only the onset is known.
func riseAt(onset int64, ongoing bool) rise {
	return rise{during: []trial{{time: onset, tally: tally{1, 1}}}, ongoing: ongoing}
}

func (r rise) significant() bool { return r.evidence >= leastEvidence }

// marked reports whether a rise is significant and also touches enough requests to matter.
func (r rise) marked() bool { return r.significant() && r.lift() >= leastLift }

// unheardOf is a lower bar, for a quiet service: most requests show what none did before.
func (r rise) unheardOf() bool {
	return r.evidence >= quietEvidence && r.ongoing && r.was.hits == 0 && r.is.share() > unheardShare
}

// end is when a rise that is not ongoing was last seen. A step lasts until the next.
func (r rise) end() time.Time {
	hits := r.hits()
	if last := hits[len(hits)-1]; last.visit != nil {
		return timeOf(last.visit.request.end)
	}
	return timeOf(max(r.until, hits[len(hits)-1].time))
}

// usual leaves out the window before the rise, into which a metric's first bad step is smeared.
func (r rise) usual() tally {
	if r.baseline.size > 0 {
		return r.baseline
	}
	return r.was
}

// endedIfCalm is for trials that are steps of a metric. They are so few that the cost of searching for
// an end outweighs one that is plain to see.
func (r rise) endedIfCalm() rise {
	const calmSteps, mostly = 3, 0.8
	last := len(r.during)
	for last > 0 && r.during[last-1].hits == 0 {
		last--
	}
	// Each pod has a trial in each step.
	for last > 0 && last < len(r.during) && r.during[last].time == r.during[last-1].time {
		last++
	}
	calm := slices.CompactFunc(slices.Clone(r.during[last:]), func(a, b trial) bool { return a.time == b.time })
	if r.ongoing && len(calm) >= calmSteps && total(calm).size >= calmSteps*mostly && total(r.during[:last]).share() >= mostly {
		r.ongoing, r.until, r.during = false, calm[0].time, r.during[:last]
		r.is = total(r.during)
	}
	return r
}

func (r rise) lift() float64 { return r.is.share() - r.was.share() }

func (r rise) hits() []trial {
	return those(r.during, func(t trial) bool { return t.hits != 0 })
}

// judge finds the rise in some trials. prior stands for baseline trials that are assumed rather
// than seen.
func judge(trials []trial, prior tally) rise { return judgeBy(trials, prior, doubled) }

// judgeFailures is judge for trials whose hits are failed requests.
func judgeFailures(trials []trial, prior tally) rise {
	return judgeBy(trials, prior, func(is, was float64) bool {
		return doubled(is, was) || (is >= wideFactor*was && is-was >= wideLift)
	})
}

func doubled(is, was float64) bool { return is >= leastFactor*was }

func judgeBy(trials []trial, prior tally, isHigher func(is, was float64) bool) rise {
	trials = withoutBadSlice(trials)
	var is, was tally
	current := 0
	for i := range trials {
		if trials[i].current {
			is, current = is.plus(trials[i].tally), current+1
		} else {
			was = was.plus(trials[i].tally)
		}
	}
	// Most symptoms never show, and those need no sorting.
	if is.hits == 0 {
		return rise{is: is, was: was, whole: is, baseline: was}
	}
	before, now := make([]trial, 0, len(trials)), make([]trial, 0, current)
	for _, t := range trials {
		if t.current {
			now = append(now, t)
		} else {
			before = append(before, t)
		}
	}
	slices.SortStableFunc(now, byTime)
	sums := make([]tally, len(now)+1)
	for i, t := range now {
		sums[i+1] = sums[i].plus(t.tally)
	}
	baseline, window := was.plus(prior), sums[len(now)]
	best, bestFrom := rise{is: window, whole: window, baseline: was}, 0
	try := func(from, to int) {
		inside := sums[to].minus(sums[from])
		outside := baseline.plus(window).minus(inside)
		cost := boundCost*boolean(from > 0) + endCost*boolean(to < len(now))
		evidence := excess(inside, outside) - cost
		higher := isHigher(inside.share(), max(outside.share(), baseline.share()))
		if higher && evidence > best.evidence {
			best.evidence, best.during, best.is = evidence, now[from:to], inside
			best.fromStart, best.ongoing, bestFrom = from == 0, to == len(now), from
			best.until = now[min(to, len(now)-1)].time
		}
	}
	try(0, len(now))
	// The stretch depends on the two shares, which depend on the stretch. A few guesses at them
	// come close enough: that it fills all, a third or a ninth of the window. Half a hit keeps the
	// low share above 0.
	low := min((baseline.hits+0.5)/(baseline.size+1), window.share()/2)
	for _, factor := range []float64{1, 3, 9} {
		from, to := densest(now, low, min(factor*window.share(), highestGuess))
		try(from, to)
		try(from, len(now))
		try(0, to)
	}
	before = append(before, now[:bestFrom]...)
	best.before, best.was = before, total(before)
	return best
}

// densest returns the run of trials that is likeliest under the high share rather than the low one.
// Trials of one instant stay together.
func densest(trials []trial, low, high float64) (from, to int) {
	hit, miss := math.Log(high/low), math.Log((1-high)/(1-low))
	best, run, start := 0.0, 0.0, 0
	for i, t := range trials {
		run += t.hits*hit + (t.size-t.hits)*miss
		switch {
		case i+1 < len(trials) && trials[i+1].time == t.time:
		case run <= 0:
			run, start = 0, i+1
		case run > best:
			best, from, to = run, start, i+1
		}
	}
	return from, to
}
