package rootcause

import (
	"maps"
	"slices"
	"strings"
)

const (
	// echoFactor is what is left of a finding that may only echo another service's trouble. It keeps
	// the caller among the suspects, in case the two are unrelated, but well behind.
	echoFactor = 0.3
	// repeatShare is how much of a service's failures or delay a faster one must have to explain
	// them. It is less than all, as both amounts are estimates.
	repeatShare = 0.7
)

// discountEchoes returns the findings, with lower scores for those that cannot tell where trouble
// starts, in a service that calls or names another which is in trouble too.
func discountEchoes(sys *system, found findings) findings {
	troubled := map[string]bool{}
	for service := range found {
		if found.hurts(service) || found.has(service, NewLines) {
			troubled[service] = true
		}
	}
	dependent, names := sys.graph.dependents(troubled), indexNames(troubled)
	deeper, confined := deeperAmounts(sys, found), confinedAmounts(sys, found)

	discounted := findings{}
	for service, own := range found {
		blames := dependent[service] || slices.ContainsFunc(own, func(f Finding) bool {
			return f.Kind == NewLines && names.anyIn(f.Line.Message, service)
		})
		for _, f := range own {
			amount, has := deeper[service][f.Kind]
			if inOnePod, hasOne := confined[f.Kind]; hasOne {
				amount, has = max(amount, inOnePod), true
			}
			repeats := has && f.amount != 0 && amount >= repeatShare*f.amount && !f.isConfined()
			if f.mayEcho() && (blames || repeats) {
				f.Score, f.isEcho = f.Score*echoFactor, true
			}
			discounted.add(f)
		}
	}
	return discounted
}

// mayEcho is true of a finding that a callee's trouble would cause too, and that no span confirms.
func (f Finding) mayEcho() bool {
	return f.Span == nil && (f.Kind == ErrorRate || f.Kind == Latency || f.Kind == NewLines)
}

// deeperAmounts is for metrics without a map of calls. A callee normally answers faster than its
// caller, so it gives for each service the largest amount of each kind among the faster ones.
func deeperAmounts(sys *system, found findings) map[string]map[Kind]float64 {
	if sys.graph.known() {
		return nil
	}
	byMean := groupBy(slices.Collect(maps.Keys(found)), sys.usualMean)
	deeper, most := map[string]map[Kind]float64{}, map[Kind]float64{}
	for mean, services := range inOrder(byMean) {
		if mean <= 0 {
			continue
		}
		faster := maps.Clone(most)
		for _, service := range services {
			deeper[service] = faster
			for _, f := range found[service] {
				most[f.Kind] = max(most[f.Kind], f.amount)
			}
		}
	}
	return deeper
}

// isConfined is true of trouble in only some of a service's pods, which is not what a callee gives it.
func (f Finding) isConfined() bool { return f.focus.Pod != "" || f.focus.Version != "" }

// confinedAmounts is also for metrics without a map. Such trouble starts where it is, even in a
// service that is slower than its callers are on average.
func confinedAmounts(sys *system, found findings) map[Kind]float64 {
	most := map[Kind]float64{}
	for _, own := range found {
		for _, f := range own {
			if f.isConfined() && f.mayEcho() && !sys.graph.known() {
				most[f.Kind] = max(most[f.Kind], f.amount)
			}
		}
	}
	return most
}

func (sys *system) usualMean(service string) float64 {
	var requests, nanoseconds float64
	for _, c := range sys.counts[service] {
		if !c.current {
			requests += c.Requests
			nanoseconds += c.Requests * float64(c.Mean)
		}
	}
	return nanoseconds / max(requests, 1)
}

// nameIndex has services by the last word of their names, so that a text is searched only for those
// that it may hold. A name without a word is under "".
type nameIndex map[string][]string

func indexNames(services map[string]bool) nameIndex {
	return groupBy(slices.Collect(maps.Keys(services)), func(service string) string {
		words := wordsOf(service, "")
		if len(words) == 0 {
			return ""
		}
		return words[len(words)-1]
	})
}

// anyIn reports whether a text holds as a word the name of any service but its writer.
func (index nameIndex) anyIn(text, writer string) bool {
	words := append(wordsOf(text, ""), "")
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		for _, service := range index[word] {
			if service != writer && slices.Contains(wordsOf(text, service), service) {
				return true
			}
		}
	}
	return false
}

// wordsOf cuts a text at all but ASCII letters, digits, hyphens, underscores and the given runes.
func wordsOf(text, also string) []string {
	return strings.FieldsFunc(text, func(r rune) bool {
		plain := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' || r == '_'
		return !plain && !strings.ContainsRune(also, r)
	})
}
