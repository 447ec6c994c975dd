package rootcause

import (
	"cmp"
	"math"
	"slices"
)

const (
	// turnCost is the log-likelihood that it takes to begin a run, end it or change its level. A day has
	// hundreds of steps at which one could begin by chance.
	turnCost = 7
	// runEvidence is the G statistic that a run needs against the steps outside all runs.
	runEvidence = 28
	// runFactor is above leastFactor, since hours drift more than minutes do.
	runFactor = 3
	// blocks is into how many parts a history is cut to guess what is normal in it.
	blocks = 12
)

// A run is the steps [from, to) of a history, in which a symptom was more common than normal.
type run struct {
	from, to int
	tally
}

// leastTrouble is the lowest share that is trouble beside a normal one.
func leastTrouble(normal float64) float64 {
	return min(max(runFactor*normal, normal+leastLift), max(wideFactor*normal, normal+2*wideLift))
}

// findRuns returns the runs in a history of tallies, and what is normal there. That is what most of
// the history has, unless a clearly better part shows that the trouble fills most of it.
func findRuns(steps []tally) ([]run, tally) {
	active := those(steps, func(t tally) bool { return t.size > negligible })
	var parts []tally
	for part := range slices.Chunk(active, max((len(active)+blocks-1)/blocks, 1)) {
		parts = append(parts, sum(part))
	}
	if len(parts) < 2 || sum(parts).hits < negligible {
		return nil, sum(parts)
	}
	slices.SortStableFunc(parts, func(a, b tally) int { return cmp.Compare(a.share(), b.share()) })
	runs, normal := settle(steps, parts[0])
	// The best part was picked for being so, and must stand out the more against the middling ones.
	middle := sum(parts[len(parts)/3 : len(parts)-len(parts)/3])
	isFarBetter := excess(middle, normal) >= 2*runEvidence && middle.share() >= leastTrouble(normal.share())
	if isFarBetter && 2*normal.size < sum(parts).size && len(runs) > 0 {
		return runs, normal
	}
	return settle(steps, parts[(len(parts)-1)/2])
}

// settle finds the runs by a guess at what is normal, and again by what those leave.
func settle(steps []tally, normal tally) (runs []run, _ tally) {
	for range 2 {
		runs, normal = likeliestRuns(steps, (normal.hits+0.5)/(normal.size+1)), sum(steps)
		for _, r := range runs {
			normal = normal.minus(r.tally)
		}
	}
	return those(runs, func(r run) bool {
		least := leastTrouble(normal.share())
		if r.to-r.from == 1 { // the share of one step swings far more than its number of requests would have it
			least = leastTrouble(least)
		}
		return excess(r.tally, normal) >= runEvidence && r.share() >= least
	}), normal
}

func sum(tallies []tally) (all tally) {
	for _, t := range tallies {
		all = all.plus(t)
	}
	return all
}

// likeliestRuns gives each step the normal share or one of some higher ones, such that all together
// are likeliest once each change has been paid for. This is Viterbi's algorithm.
func likeliestRuns(steps []tally, normal float64) (runs []run) {
	levels := []float64{normal}
	for level := leastTrouble(normal); level < highestGuess; level *= runFactor {
		levels = append(levels, level)
	}
	if normal >= highestGuess/wideFactor {
		return nil
	}
	levels = append(levels, highestGuess)
	scores, next := make([]float64, len(levels)), make([]float64, len(levels))
	hit, miss := make([]float64, len(levels)), make([]float64, len(levels))
	for i, level := range levels {
		scores[i], hit[i], miss[i] = -turnCost*boolean(i > 0), math.Log(level), math.Log(1-level)
	}
	cameFrom := make([]int, len(steps)*len(levels))
	for i, t := range steps {
		best := slices.Index(scores, slices.Max(scores))
		for level := range levels {
			from, score := level, scores[level]
			if scores[best]-turnCost > score {
				from, score = best, scores[best]-turnCost
			}
			cameFrom[i*len(levels)+level], next[level] = from, score+t.hits*hit[level]+(t.size-t.hits)*miss[level]
		}
		scores, next = next, scores
	}
	isOpen := false
	for i, level := len(steps)-1, slices.Index(scores, slices.Max(scores)); i >= 0; i-- {
		// A run begins and ends with a step that has the symptom.
		if level > 0 && steps[i].hits > negligible {
			if !isOpen {
				runs, isOpen = append(runs, run{to: i + 1}), true
			}
			runs[len(runs)-1].from = i
		}
		isOpen, level = isOpen && level > 0, cameFrom[i*len(levels)+level]
	}
	for i, r := range runs {
		runs[i].tally = sum(steps[r.from:r.to])
	}
	slices.Reverse(runs)
	return runs
}
