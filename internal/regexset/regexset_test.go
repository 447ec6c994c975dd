package regexset

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/spanglass/internal/mask/masktest"
)

func setOf(expressions ...string) *Set {
	var patterns []*Pattern
	for _, expression := range expressions {
		patterns = append(patterns, MustCompile(expression))
	}
	return NewSet(patterns)
}

func findAll(meter *Meter, set *Set, text string) (matches []Match) {
	new(Finder).Find(meter, set, text, func(match Match) { matches = append(matches, match) })
	return matches
}

// wantLikeRegexp returns how many matches there are.
func wantLikeRegexp(t *testing.T, set *Set, text string) int {
	t.Helper()
	var want []Match
	var expressions []string
	for number, pattern := range set.members {
		expression := pattern.patterns[0].expression
		expressions = append(expressions, expression)
		for _, match := range regexp.MustCompile(expression).FindAllStringIndex(text, -1) {
			if match[1] > match[0] {
				want = append(want, Match{number, match[0], match[1]})
			}
		}
	}
	meter := NewMeter(t.Context(), 0)
	if got := findAll(&meter, set, text); !slices.Equal(got, want) {
		t.Errorf("%q in %.200q: got %.20v, want %.20v", expressions, text, fmt.Sprint(got), fmt.Sprint(want))
	}
	return len(want)
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func randomExpression(random *rand.Rand, depth int) string {
	if depth == 0 {
		return pick(random, "a", "b", "ab", "aab", "k", "é", "1", " ", `\n`, ".", `(?s:.)`, `\d`, `\w`, `\S`, `[^a]`, `\pL`,
			`\b`, `\B`, "^", "$", "(?m:^)", "(?m:$)", "(?i:k)", "(?i:a1b)", "(?i:éa)", "😀", `[^\s\S]`, "K", "É", "(?i:é)")
	}
	left, right := randomExpression(random, depth-1), randomExpression(random, random.IntN(depth))
	switch random.IntN(4) {
	case 0:
		return "(" + left + "|" + right + ")"
	case 1:
		return "(?:" + left + ")" + pick(random, "*", "+", "?", "*?", "+?", "??", "{2}", "{0,5}", "{4,}", "{4,6}?", "{1,20}")
	}
	return left + right
}

func randomText(random *rand.Rand, length int, pieces ...string) string {
	var text strings.Builder
	for range length {
		text.WriteString(pick(random, pieces...))
	}
	return text.String()
}

func TestMatchesAreThoseOfPackageRegexp(t *testing.T) {
	random, matches := rand.New(rand.NewPCG(1, 2)), 0
	var crowd []rune // takes all the columns, so that é has none
	for char := range rune(usualColumns) {
		crowd = append(crowd, '0'+char)
	}
	for round := 0; round < 1500 && !t.Failed(); round++ {
		expressions := make([]string, 1+random.IntN(5))
		for i := range expressions {
			expressions[i] = randomExpression(random, random.IntN(5))
			if _, err := regexp.Compile(expressions[i]); err != nil {
				expressions[i] = "a" // its repeats multiply to over 1,000
			}
		}
		if round%4 == 0 {
			expressions = append(expressions, regexp.QuoteMeta(string(crowd)))
		}
		set := setOf(expressions...)
		for range 5 {
			text := randomText(random, random.IntN(30), "a", "a", "b", "k", "K", "\u212a", "é", "É", "1", " ", "\n", "😀", "\xff")
			matches += wantLikeRegexp(t, set, text)
		}
		matches += wantLikeRegexp(t, set, randomText(random, random.IntN(20), "a", "A1B", "a1b", "b", "K", "1", " ", "\n"))
	}
	if matches < 10_000 {
		t.Errorf("only %d matches were compared", matches)
	}
}

func TestTheLastPatternOfAFullSetIsFound(t *testing.T) {
	var expressions []string
	for n := range MostPatterns {
		expressions = append(expressions, fmt.Sprintf("<%d>", n))
	}
	if got := wantLikeRegexp(t, setOf(expressions...), "<0> <31> <32> <63>"); got != 4 {
		t.Errorf("there are %d matches", got)
	}
}

// These need a state for each arrangement of the last 15 characters, one of them backwards and one forwards.
var explosive = []string{`c[ab]{14}a`, `c[ab]*a[ab]{14}c`}

func TestTablesThatFillUpGiveTheSameMatchesToEveryGoroutine(t *testing.T) {
	otherLanes := []string{`[bc]\b`, `[a-c]{40}é`}
	for name, expressions := range map[string][]string{
		"one lane":    explosive,
		"three lanes": slices.Concat(explosive, otherLanes),
		// So many patterns have bytes for more states than can be numbered.
		"most states": slices.Concat([]string{`c[ab]{16}a`}, otherLanes, slices.Repeat([]string{`x`}, 50)),
	} {
		t.Run(name, func(t *testing.T) {
			set := setOf(expressions...)
			meter := NewMeter(t.Context(), 0)
			findAll(&meter, set, "cab")
			first := set.current.Load()
			var group sync.WaitGroup
			for seed := range uint64(4) {
				group.Go(func() {
					random := rand.New(rand.NewPCG(seed, 1))
					pieces := append(slices.Repeat([]string{"a", "b"}, 100), "c", "é")
					if wantLikeRegexp(t, set, randomText(random, 3*stepsBetweenLooks, pieces...)) == 0 {
						t.Error("nothing matched")
					}
				})
			}
			group.Wait()
			if first == nil || set.current.Load() == first {
				t.Error("the table never filled up")
			}
			if name == "most states" && len(first.keys) != mostStates {
				t.Errorf("the table was dropped at %d states", len(first.keys))
			}
		})
	}
}

func TestAKnownTextIsReadFromTheChart(t *testing.T) {
	set, text := setOf(`\d+\.\d`, `id=\w+`, `[0-9a-f]{32}`), strings.Repeat("id=4.25 0123456789abcdef", 40)
	for range 30 { // a text has only one edge, so that move is the last to be charted
		wantLikeRegexp(t, set, text)
	}
	known := set.current.Load()
	misses := known.misses
	wantLikeRegexp(t, set, text)
	if known.misses != misses {
		t.Error("the text still needs moves that the chart lacks")
	}
}

func TestNamesInOtherScriptsTakeNoRoomInEveryState(t *testing.T) {
	random, expressions := rand.New(rand.NewPCG(1, 1)), []string{`c[ab]{8}a`, `[0-9a-f]{32}`}
	pieces := slices.Repeat([]string{"a", "b", "1", "c"}, 100)
	for list := range rune(4) {
		var names []string
		for n := range rune(50) {
			first := '一' + 3*(50*list+n)
			names = append(names, string([]rune{first, first + 1, first + 2}))
		}
		expressions, pieces = append(expressions, strings.Join(names, "|")), append(pieces, names...)
	}
	set := setOf(expressions...)
	if wantLikeRegexp(t, set, randomText(random, 3000, pieces...)) < 500 {
		t.Error("the names were not found")
	}
	known := set.current.Load()
	wantLikeRegexp(t, set, randomText(random, 50_000, "a", "b", "1"))
	if set.current.Load() != known || len(known.keys) < 1000 || len(known.latest.Load().rare) == 0 {
		t.Errorf("the table was dropped, or has only %d states", len(known.keys))
	}
}

// largeClasses returns a pattern of so many classes of about 5 KB, which differ unless step is 0.
func largeClasses(count int, first, step rune) (expression string) {
	for n := range count {
		expression += `[^\pL` + string(first+step*rune(n)) + `]`
	}
	return expression
}

func TestLargeClassesCountTowardsTheMemoryOfTables(t *testing.T) {
	const most = 2 << 20
	tables.most = most
	defer func() { tables.most = mostBytes }()
	meter := NewMeter(t.Context(), 0)
	findAll(&meter, setOf(explosive...), "cab") // drops what other tests left
	for name, step := range map[string]rune{"equal": 0, "different": 1} {
		before := liveBytes()
		var sets []*Set
		for range 30 {
			sets = append(sets, setOf(largeClasses(40, '←', step)))
			findAll(&meter, sets[len(sets)-1], "x")
		}
		if grown := liveBytes() - before; grown > most*5/4 {
			t.Errorf("%s: the heap grew by %d bytes", name, grown)
		}
		runtime.KeepAlive(sets)
	}
}

func TestASearchStopsWhileItsPatternsAreCompiled(t *testing.T) {
	set := setOf(largeClasses(50, '←', 1))
	for _, looks := range []int{1, 4, 9} {
		meter := NewMeter(masktest.EndingAfter(t.Context(), looks), 0)
		if findAll(&meter, set, "x"); !errors.Is(meter.Err(), context.Canceled) || set.current.Load() != nil {
			t.Errorf("after %d looks, the meter says %v", looks, meter.Err())
		}
	}
}

func TestALetterInAnyCaseIsToldFromTheSameInOne(t *testing.T) {
	if found := wantLikeRegexp(t, setOf(`Q`, `(?i)q`), "z q Q z"); found != 3 {
		t.Errorf("there are %d matches", found)
	}
}

func TestACountedGapDoesNotMultiplyStates(t *testing.T) {
	set := setOf(`(?i)card.{0,20}\d`)
	wantLikeRegexp(t, set, randomText(rand.New(rand.NewPCG(1, 1)), 20_000, "1", "f")+" card no. 4")
	if states := len(set.current.Load().keys); states > 50 {
		t.Errorf("there are %d states", states)
	}
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc) //nolint:gosec // it is small
}

func TestManySetsInUseShareAFixedAmountOfMemory(t *testing.T) {
	const most = 2 << 20
	tables.most = most
	defer func() { tables.most = mostBytes }()
	text := randomText(rand.New(rand.NewPCG(1, 1)), 600, "a", "b")
	meter := NewMeter(t.Context(), 0)
	findAll(&meter, setOf(explosive...), text) // drops what other tests left
	before, busy := liveBytes(), setOf(`\d+x`)
	findAll(&meter, busy, "12x")
	kept := busy.current.Load()
	var sets []*Set
	for range 200 { // about 70 KiB each
		sets = append(sets, setOf(explosive...))
		findAll(&meter, sets[len(sets)-1], text+"c")
		findAll(&meter, busy, "12x")
	}
	if grown := liveBytes() - before; grown > most*5/4 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	if busy.current.Load() != kept || sets[0].current.Load() != nil {
		t.Error("the busy set lost its table, or an idle one kept its own")
	}
	wantLikeRegexp(t, sets[0], "c"+text+"c")
}

func TestASearchStopsInsideAText(t *testing.T) {
	text := strings.Repeat("a", 100*stepsBetweenLooks)
	for name, looks := range map[string]int{"backwards": 3, "forwards": 120} {
		meter := NewMeter(masktest.EndingAfter(t.Context(), looks), 0)
		if got := findAll(&meter, setOf(`^a+`), text); got != nil || !errors.Is(meter.Err(), context.Canceled) {
			t.Errorf("%s: got %v and %v", name, got, meter.Err())
		}
		if most := (looks + 2) * stepsBetweenLooks; meter.spent > most {
			t.Errorf("%s: it took %d steps, want at most %d", name, meter.spent, most)
		}
	}
	meter := NewMeter(t.Context(), 1000)
	findAll(&meter, setOf(`^a+`), text)
	if !errors.Is(meter.Err(), ErrTooManySteps) {
		t.Errorf("over its limit, the meter says %v", meter.Err())
	}
}
