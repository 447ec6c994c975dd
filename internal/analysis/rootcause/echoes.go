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
)

// discountEchoes returns the findings, with lower scores for those that cannot tell where trouble
// starts, in a service that calls or names another which is in trouble too.
func discountEchoes(sys *system, found findings) findings {
	troubled := map[string]bool{}
	for service := range found {
		if found.hurts(service) || found.has(service, NewLines, Stopped) {
			troubled[service] = true
		}
	}
	dependent, names := sys.graph.dependents(troubled), indexNames(troubled)
	guesses := guessEchoes(sys, found)

	discounted := findings{}
	for service, own := range found {
		blames := dependent[service] || slices.ContainsFunc(own, func(f Finding) bool {
			return f.Kind == NewLines && names.anyIn(f.Line.Message, service)
		})
		for _, f := range own {
			if f.echoOf = guesses[service][f.Kind]; blames {
				f.echoOf = ""
			}
			if f.mayEcho() && (blames || f.echoOf != "") {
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
