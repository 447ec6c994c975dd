package logline

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/query/logql"
)

// NarrowToLevels writes stages that keep every line of the given levels, in any format, and few others: Level
// has the last word. stored are the labels and metadata that may hold a level. ownKey is a further key that may
// hold it inside a line, or empty.
func NarrowToLevels(wanted, stored []string, ownKey string) string {
	var names, numbers, own []string
	for rank, level := range levels {
		if !slices.Contains(wanted, level) {
			continue
		}
		names = append(names, logdata.Spellings(level)...)
		for _, number := range []int{4*rank + 1, 4*rank + 2, 4*rank + 3, 4*rank + 4, 10*rank + 10} {
			numbers = append(numbers, strconv.Itoa(number))
		}
		for _, sign := range signs[rank] {
			own = append(own, regexp.QuoteMeta(sign))
		}
	}
	keys := `le?ve?l|severity|name|text|(?-i:[\W_])l`
	if ownKey != "" {
		keys += "|" + lastWord(ownKey)
	}
	words, sign := strings.Join(names, "|"), "(?:"+strings.Join(own, "|")+")"
	// A word or a sign may follow a colour code, and in a wrapped line an escaped tab or line break.
	const start, end = `(?:\b|\dm|\\[nt])`, `\b`
	byWord := `(?:(?i:` + keys + `)(?:\W|\\u001b|\[[\d;]*m)+|(?:[:\[<|.\t\n]|\\t|\dm|(?i:log|message)":\s*"|std... . )\s*|` +
		`\d:\d\d\S*(?:\s+(?:\S*[^\sA-Za-z]\S*|\S{1,5}))*?\s+)(?i:` + words + `)` + end +
		`|` + start + `(?:` + strings.ToUpper(words) + `)` + end
	bySign := strings.Join([]string{
		`(?i:number|level)\W+(?:` + strings.Join(numbers, "|") + `)` + end,
		`(?:[\n"]|\dm|\\n|[\d\]FPZ] +)<?` + sign + `(?:\d{4,6} |/\S|[:>\x1b]|\\u001b)`,
		`(?:\d:\d\d\S*(?: +\d+ +\d+)? |(?:"s|PRIORITY|level)\W+|\{\\?"|PHP |\d \[)` + sign + `(?:[] !"\\,}]|\d\\?")`,
	}, "|")
	// A line filter and a field filter cannot share an "or", so fields and line are joined into one text.
	var joined strings.Builder
	for _, name := range stored {
		if isLevelNumber(name) {
			joined.WriteString("number")
		}
		joined.WriteString(":{{." + name + "}}")
	}
	said := joined.String() + "\n" + unlessUsual("{{."+usualNamed+"}}{{."+usualOther+"}}", "{{$l := __line__}}"+withoutIdleMiddle(ownKey)+"{{$l}}")
	// The slow pattern for words is run only on a text that has one.
	worded := "{{$m := lower ._said}}{{if " + containsAny("$m", stems(names)) + "}}{{._said}}{{end}}"
	return fmt.Sprintf("%s | label_format _said=%s | label_format _worded=%s | _worded=~`%s` or _said=~`%s` | drop _said, _worded, %s, %s",
		readUsual(ownKey), logql.Quote(said), logql.Quote(worded), anywhere(byWord), anywhere(bySign), usualNamed, usualOther)
}

func anywhere(pattern string) string {
	// Loki prints a filter's regex, for which Go tries every letter of a class in each case. Leaving
	// out the long s ends that at once, and saves half a second a query.
	return `(?s)^.*(?:` + strings.ReplaceAll(pattern, `\S`, `[^\s\x{17f}]`) + `).*$`
}

// stems are those of some words that hold no other.
func stems(words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return slices.ContainsFunc(words, func(other string) bool { return other != word && strings.Contains(word, other) })
	})
}

// containsAny writes a template's test of a variable.
func containsAny(variable string, words []string) string {
	test := "or false"
	for _, word := range words {
		test += " (contains " + logql.Quote(word) + " " + variable + ")"
	}
	return test
}

// withoutIdleMiddle is a template that takes out the middle of a long line in $l, if no key in it may
// hold a level. Loki's regexes read about a megabyte a second.
func withoutIdleMiddle(ownKey string) string {
	words := []string{"level", "lvl", "severity", `@l`, "priority", `"log"`, `"message"`}
	if ownKey != "" {
		words = append(words, strings.ToLower(lastWord(ownKey)))
	}
	// The middle overlaps the ends, so that a key is never cut off from its value.
	return `{{if gt (len $l) 4000}}{{$m := lower (trunc (int (sub 800 (len $l))) $l)}}` +
		`{{$m = trunc (int (sub (len $m) 800)) $m}}` +
		`{{if not (` + containsAny("$m", words) + `)}}{{$l = print (trunc 1500 $l) " " (trunc -1500 $l)}}{{end}}{{end}}`
}

func lastWord(key string) string {
	return key[strings.LastIndexByte(strings.TrimRight(key, "_"), '_')+1:]
}
