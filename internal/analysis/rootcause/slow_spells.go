package rootcause

import (
	"math"
	"slices"
)

const (
	// A step's mean is slow only beyond so many standard deviations of its jitter.
	slowDeviations = 1.3
	// It then counts as one trial for each deviationsPerTrial of their square, so that it takes several
	// that are barely slow. A request counts for at most trialsPerRequest, as any one may be an outlier.
	deviationsPerTrial, trialsPerRequest = 8, 2
	// trialsPerMean is the most that one step's mean counts. It takes two slow steps to make a spell.
	trialsPerMean = 3
	// slowByChance is the least share of steps that is taken to be slow in any history.
	slowByChance = 0.01
	// A service has a heavy tail if its mean jumps for up to spikeSteps, fewestSpikes times or more. One
	// stalled request does that, and shows in two steps as their ranges overlap.
	spikeSteps, fewestSpikes = 2, 4
	// A slow step then counts as spikyTrials, or as tallTrials if it is tallFactor above nearly all spikes.
	spikyTrials, tallTrials  = 0.6, 1.2
	tallQuantile, tallFactor = 0.95, 1.25
	// slowHarm is what the slowest request counts against a failed one.
	slowHarm = 0.25
)

// usualMean is that of most of the history, unless some part of it is far faster.
func (t track) usualMean() float64 {
	means := those(t.means, func(mean float64) bool { return mean > 0 })
	var parts []float64
	for part := range slices.Chunk(means, max((len(means)+blocks-1)/blocks, 1)) {
		if len(part) >= fewestSlices {
			parts = append(parts, median(part))
		}
	}
	if len(parts) > 0 && median(parts) > runFactor*slices.Min(parts)+leastMargin {
		return slices.Min(parts)
	}
	return median(means)
}

// jitter is the standard deviation of the logarithm of one request's duration, were that all that moved
// the means. It is judged by the changes from step to step, of which trouble makes few.
func (t track) jitter() float64 {
	const medianInDeviations = 0.674 // of the size of a normal variable
	var changes []float64
	last := -1
	for i, mean := range t.means {
		if mean <= 0 {
			continue
		}
		if last >= 0 {
			changes = append(changes, math.Abs(math.Log(mean/t.means[last]))/math.Hypot(t.noise(i), t.noise(last)))
		}
		last = i
	}
	return median(changes) / medianInDeviations
}

// noise is how much of one request's jitter is left in a step's mean.
func (t track) noise(step int) float64 { return 1 / math.Sqrt(max(t.requests[step].size, 1)) }

// slowSteps has a tally for each step, whose hits are all of it if it is slow, and beyond a bar.
func (t track) slowSteps(usual, bar, mostTrials float64) []tally {
	steps, jitter := make([]tally, len(t.means)), t.jitter()
	for i, mean := range t.means {
		if mean <= 0 {
			continue
		}
		size := min(t.requests[i].size/requestsPerMean, mostTrials)
		steps[i] = tally{size, size * slowByChance}
		deviations := math.Log(mean/usual) / max(jitter*t.noise(i), negligible)
		if mean > max(slowFactor*usual+leastMargin, bar) && deviations > slowDeviations {
			size = min(deviations*deviations/deviationsPerTrial, t.requests[i].size*trialsPerRequest, mostTrials)
			steps[i] = tally{size, size}
		}
	}
	return steps
}

// spikes returns the height of each brief stretch of steps that are plainly slow.
func (t track) spikes(steps []tally) (heights []float64) {
	for from := 0; from < len(steps); from++ {
		to := from
		for to < len(steps) && steps[to].share() == 1 {
			to++
		}
		isPlain := slices.ContainsFunc(steps[from:to], func(step tally) bool { return step.size > tallTrials })
		if isPlain && to-from <= spikeSteps {
			heights = append(heights, slices.Max(t.means[from:to]))
		}
		from = to
	}
	return heights
}

func slowRuns(steps []tally) (slow []run) {
	runs, _ := findRuns(steps)
	for _, r := range runs {
		for r.to > r.from+1 && steps[r.to-1].share() < 1 {
			r.to--
		}
		for r.from < r.to-1 && steps[r.from].share() < 1 {
			r.from++
		}
		if r.share() >= mostlyOwn {
			slow = append(slow, r)
		}
	}
	return slow
}

// slowRunsOf asks more of a service with a heavy tail: a long run, or one above its spikes.
func (t track) slowRunsOf(usual float64) []run {
	steps := t.slowSteps(usual, 0, trialsPerMean)
	spikes := t.spikes(steps)
	if len(spikes) < fewestSpikes {
		return slowRuns(steps)
	}
	runs := slowRuns(t.slowSteps(usual, tallFactor*quantile(spikes, tallQuantile), tallTrials))
	for _, long := range slowRuns(t.slowSteps(usual, 0, spikyTrials)) {
		runs = append(slices.DeleteFunc(runs, func(r run) bool { return r.from < long.to && long.from < r.to }), long)
	}
	return runs
}

func (t track) slowSpells() (spells []spell, usual float64) {
	usual = t.usualMean()
	for _, r := range t.slowRunsOf(usual) {
		s := t.spellOf(Slow, r, func(step int) float64 { return t.means[step] - usual })
		during := those(t.means[r.from:r.to], func(mean float64) bool { return mean > 0 })
		requests, delay := sum(t.requests[r.from:r.to]).size, max(median(during)-usual, 0)
		s.normal, s.peak, s.amount = usual, slices.Max(during), requests*delay
		s.harmed = slowHarm * requests * sizeOf(math.Log2(1+delay/noticeable))
		spells = append(spells, s)
	}
	return spells, usual
}
