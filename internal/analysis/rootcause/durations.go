package rootcause

import (
	"fmt"
	"math"
	"time"
)

const (
	// A duration is slow if it is slowFactor times the usual one, plus a margin. Less than that is
	// the jitter of a healthy service, so a delay below 10 ms or half the usual is never found.
	slowFactor  = 1.5
	leastMargin = float64(10 * time.Millisecond)
	// So many margins are tried, each marginGrowth times the last, which reaches 2.4 s. A small one
	// finds a slight shift of all requests, and a large one a stall of a few.
	marginSteps  = 6
	marginGrowth = 3
	// noticeable is the delay from which doublings are counted. A person does not feel less.
	noticeable = float64(50 * time.Millisecond)
	// halfDoublings is how many doublings give a delay half of its weight.
	halfDoublings = 2
)

// slowdown is a rise in slow trials.
type slowdown struct {
	rise
	// value and usual are the medians among those.
	value, usual float64
}

// size is from 0 to 1, and half for a delay of three times what is noticeable.
func (s slowdown) size() float64 {
	return sizeOf(math.Log2(1 + max(s.value-s.usual, 0)/noticeable))
}

// sizeOf levels off, so that a stall of a minute does not drown all else.
func sizeOf(doublings float64) float64 { return doublings / (doublings + halfDoublings) }

func (s slowdown) words() string {
	return fmt.Sprintf("%s instead of %s in %s", span(s.value), span(s.usual), percent(s.is))
}

// tail continues a claim with the slowest requests, if those are well beyond the middling ones.
func (s slowdown) tail() string {
	var values []float64
	for _, t := range s.hits() {
		values = append(values, t.value)
	}
	if slowest := quantile(values, tailQuantile); slowest >= tailFactor*s.value {
		return "; the slowest take " + span(slowest) + " or more"
	}
	return ""
}

// finding scores a slowdown in traces by its size.
func (s slowdown) finding(kind Kind, service string, weights Weights) Finding {
	f := newFinding(kind, service, s.rise, weights.Latency*s.size())
	// Half of a middling example lets a search find most of the slow spans.
	f.Slower = time.Duration(f.Span.duration() / 2)
	return f
}

func (v *visit) timed(span *Span, value int64) trial {
	t := v.trial(span, false)
	t.value = float64(value)
	return t
}

// markSlow sets the hits of some trials, by the margin of the given step.
func markSlow(trials []trial, step int) {
	margin := leastMargin * math.Pow(marginGrowth, float64(step))
	for i, t := range trials {
		trials[i].hits = t.size * boolean(t.value > slowFactor*t.usual+margin)
	}
}

// priors are assumed baseline trials for each margin.
type priors [marginSteps]tally

// borrow says how common slowness is in the baseline of all peers, as so many trials. That backs up
// one whose own baseline is thin.
func borrow(peers map[string][]trial, most float64) (assumed priors) {
	var trials []trial
	for _, group := range inOrder(peers) {
		trials = append(trials, those(group, inBaseline)...)
	}
	for step := range assumed {
		markSlow(trials, step)
		all := total(trials)
		size := min(most, all.size)
		assumed[step] = tally{size, size * all.share()}
	}
	return assumed
}

// judgeDurations finds the margin at which slow trials rose most clearly. It overwrites their hits.
func judgeDurations(trials []trial, assumed priors) slowdown {
	var best slowdown
	most := 0.0
	for step, prior := range assumed {
		markSlow(trials, step)
		// A wider margin that does as well leaves out the jitter around the trouble.
		const asWell = 0.95
		if r := judge(trials, prior); r.evidence > best.evidence || (r.evidence > asWell*most && r.significant()) {
			best.rise, most = r, max(most, r.evidence)
		}
	}
	var values, usuals []float64
	for _, t := range best.hits() {
		values, usuals = append(values, t.value), append(usuals, t.usual)
	}
	best.value, best.usual = median(values), median(usuals)
	return best
}

// shifted is the evidence that durations grew at all, however little.
func shifted(trials []trial) float64 {
	var now, before tally
	for _, t := range trials {
		above := tally{t.size, t.size * boolean(t.value > t.usual)}
		if t.current {
			now = now.plus(above)
		} else {
			before = before.plus(above)
		}
	}
	// Half of all durations exceed their median, though ties in a thin baseline may hide that.
	return excess(now, tally{before.size, max(before.hits, before.size/2)})
}

// withUsual gives trials the median of the baseline's. It returns none if the baseline has none.
func withUsual(trials []trial) []trial {
	var values []float64
	for _, t := range trials {
		if !t.current {
			values = append(values, t.value)
		}
	}
	if len(values) == 0 {
		return nil
	}
	return against(median(values), trials)
}

// withUsualByOperation is withUsual for each operation apart, so that a change in the mix of
// operations is no slowdown.
func withUsualByOperation(trials []trial) (known []trial) {
	for _, group := range inOrder(groupBy(trials, func(t trial) string { return t.visit.operation })) {
		known = append(known, withUsual(group)...)
	}
	return known
}

// against returns copies of trials that are held against a usual duration.
func against(usual float64, trials []trial) []trial {
	held := make([]trial, len(trials))
	for i, t := range trials {
		t.usual = usual
		held[i] = t
	}
	return held
}
