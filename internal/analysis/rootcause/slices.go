package rootcause

const (
	// MostSlices is how many a baseline may have.
	MostSlices = 4
	// With fewestSlices, the others outvote one. Of only two, it takes quietEvidence to prefer the better.
	fewestSlices = 3
	// oddSliceEvidence is low, since to leave out a sound slice costs only a few trials.
	oddSliceEvidence = 4
)

// bySlice has a tally for each slice of the baseline.
type bySlice [MostSlices]tally

func (b *bySlice) add(slice int, t tally) {
	if slice >= 0 {
		b[slice] = b[slice].plus(t)
	}
}

// odd returns the slice in which a symptom is clearly more common than in the others together, or -1.
// That one had trouble of its own, and would hide the same trouble in the window.
func (b *bySlice) odd() int {
	var all tally
	filled, worst := 0, 0
	for i, t := range b {
		all = all.plus(t)
		if t.size > negligible {
			filled++
		}
		if t.share() > b[worst].share() {
			worst = i
		}
	}
	rest := all.minus(b[worst])
	needed := float64(oddSliceEvidence)
	if filled < fewestSlices {
		needed = quietEvidence
	}
	if filled < 2 || excess(b[worst], rest) < needed || !doubled(b[worst].share(), rest.share()) {
		return -1
	}
	return worst
}

func (b *bySlice) withoutOdd() (sum tally) {
	odd := b.odd()
	for i, t := range b {
		if i != odd {
			sum = sum.plus(t)
		}
	}
	return sum
}

func withoutBadSlice(trials []trial) []trial {
	var tallies bySlice
	for i := range trials {
		if !trials[i].current {
			tallies.add(trials[i].slice, trials[i].tally)
		}
	}
	odd := tallies.odd()
	if odd < 0 {
		return trials
	}
	return those(trials, func(t trial) bool { return t.current || t.slice != odd })
}
