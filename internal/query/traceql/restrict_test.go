package traceql_test

import (
	"strings"
	"testing"
	"text/scanner"
	"unicode"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/restriction"
)

var pay = restriction.Terms{{Label: "ns", Values: []string{"pay", "b"}}, {Label: "the zone", Values: []string{"eu"}}}

const guard = `(resource.ns="pay"||resource.ns="b")&&(resource."the zone"="eu")`

// restricted has queries, and what is sent for them. G stands for the guard.
var restricted = map[string]string{
	`{}`:                                  `{G}`,
	`{ .a = 1 || true }`:                  `{G&&(.a=1||true)}`,
	`{} !>> {kind=server} &~ ({} || {})`:  `{G}!>>{G&&(kind=server)}&~({G}||{G})`,
	`({} | count() > 1) && ({} | by(.a))`: `({G}| count()> 1)&&({G}| by(.a))`,
	`{} | select(name, span:id) | {.a}`:   `{G}| select(name,span:id)|{G&&(.a)}`,
	`{span.a//b = 1} || {}`:               `{G&&(span.a//b=1)}||{G}`,
	"{span.a/*` = 1} || {.b*/` = 2}":      "{G&&(span.a/*`=1)}||{G&&(.b*/`=2)}",
	`{span."a} \" \\"b = 1}`:              `{G&&(span."a} \" \\"b=1)}`,
	"{name = `}\"` /* } */ } // || {}":    `{G&&(name="}\"")}`,
	`{name = "é\xff"}`:                    `{G&&(name="\u00e9\xff")}`,
	`{1 / /**/ .5 * -2 > 1m30s}`:          `{G&&(1 / .5 * - 2 > 1m30s)}`,
	`{trace:id = "a" && event.a = link.b && instrumentation:name != nil}`:                                               `{G&&(trace:id="a"&&event.a=link.b&&instrumentation:name != nil)}`,
	`{nestedSetParent < 0} | quantile_over_time(duration, .9) by (.a) | topk(3) > 1 with (sample=0.1, exemplars=false)`: `{G&&(nestedSetParent < 0)}| quantile_over_time(duration,.9)by(.a)| topk(3)> 1 with(sample=0.1,exemplars=false)`,
}

// refused has queries, and a phrase of their errors.
var refused = map[string]string{
	`{true) || (true}`:                          "in place of }",
	`{(true} || {true)}`:                        "in place of )",
	`select(name)`:                              "Write {} | before select",
	`by(name) | {}`:                             "Write {} | before by",
	`count() > 0`:                               "Write {} | before count",
	`({}) || (count() > 0)`:                     "must start with a filter",
	`({}) >> ((select(name)))`:                  "must start with a filter",
	`1 < count()`:                               "a filter in braces",
	`{} # {}`:                                   "start a comment with //",
	`{name = 'a'}`:                              "double quotes",
	`{} /* {`:                                   "*/",
	`{name = "a}`:                               "not closed",
	`{span."a} || {}`:                           "not closed",
	`{span."\n" = 1}`:                           "knows only",
	`{span. a}`:                                 "is missing",
	"{name = \"\x00\"}":                         "NUL",
	`{rootName = "a"}`:                          "Use name",
	`{} | select(rootServiceName)`:              "Use resource.service.name",
	`{} | by(trace:rootService)`:                "Use resource.service.name",
	`{} | max(traceDuration) > 1s`:              "Use duration",
	`{} | rate() by (trace:rootName)`:           "Use name",
	`{} | max_over_time(trace:duration)`:        "Use duration",
	`{trace: rootName = "a"}`:                   "an attribute with its scope",
	`{parent.span.a = 1}`:                       "> {the child's}",
	`{parent = nil}`:                            "> {the child's}",
	`{} | compare({status = error})`:            "get_trace_attribute_deviations",
	`{} with (most_recent=true, debug=true)`:    "most_recent, sample, exemplars",
	`({} | rate()) / ({} | rate())`:             "parse error",
	`{} | rate() + 1`:                           "only the TraceQL that Spanglass knows",
	`{} | newStage()`:                           "only the TraceQL that Spanglass knows",
	`{.a = 0x10}`:                               "not a number",
	`{.a = 1.` + strings.Repeat("0", 60) + `s}`: "not a number",
	strings.Repeat("(", 200) + "{}":             "deep",
	``:                                          "a filter in braces",
}

func TestEveryFilterGetsTheGuard(t *testing.T) {
	for query, want := range restricted {
		if got, err := traceql.Restrict(query, pay); got != strings.ReplaceAll(want, "G", guard) || err != nil {
			t.Errorf("%q gave %s, %v; want %s", query, got, err, want)
		}
	}
}

func TestWhatCannotBeRestrictedIsRefusedWithAWayOut(t *testing.T) {
	for query, phrase := range refused {
		got, err := traceql.Restrict(query, pay)
		if got != "" || !fault.Is(err, fault.InvalidArgument) || !strings.Contains(err.Error()+fault.From(err).Hint, phrase) {
			t.Errorf("%q gave %q, %v; want a refusal with %q", query, got, err, phrase)
		}
	}
}

func TestTermsThatAreEmptyInAnyWayAllowNoQuery(t *testing.T) {
	for _, terms := range []restriction.Terms{nil, {{Label: "ns"}}, {{Label: "ns", Values: []string{""}}}} {
		if _, err := traceql.Restrict("{}", terms); !fault.Is(err, fault.Forbidden) {
			t.Errorf("%v gave %v", terms, err)
		}
	}
}

// FuzzRestrict reads the text that would be sent with Go's scanner, on which Tempo's lexer is built.
func FuzzRestrict(f *testing.F) {
	for _, table := range []map[string]string{restricted, refused} {
		for query := range table {
			f.Add(query)
		}
	}
	f.Add("{" + strings.Repeat("span.größe > 1000ms || ", 100) + "true}")
	wanted := strings.Join(scan(nil, guard), " ")
	f.Fuzz(func(t *testing.T, query string) {
		sent, err := traceql.Restrict(query, pay)
		if err != nil {
			return
		}
		tokens := scan(t, sent)
		if first := strings.TrimLeft(strings.Join(tokens, ""), "("); !strings.HasPrefix(first, "{") {
			t.Fatalf("%q starts with no filter", sent)
		}
		for i, token := range tokens {
			if token != "{" {
				continue
			}
			rest, isGuarded := strings.CutPrefix(strings.Join(tokens[i+1:], " "), wanted)
			if !isGuarded || (!strings.HasPrefix(rest, " }") && !closesWithItsFilter(rest)) {
				t.Fatalf("%q has a filter that is not within the guard", sent)
			}
		}
	})
}

func closesWithItsFilter(rest string) bool {
	rest, isJoined := strings.CutPrefix(rest, " & & ( ")
	tokens, depth := strings.Fields(rest), 1
	for i, token := range tokens {
		if depth += strings.Count(token, "(") - strings.Count(token, ")"); depth == 0 {
			return isJoined && i+1 < len(tokens) && tokens[i+1] == "}"
		}
	}
	return false
}

// scan gives each string and name as a placeholder. It fails if Tempo would look across a block's end.
func scan(t *testing.T, query string) (tokens []string) {
	var s scanner.Scanner
	s.Init(strings.NewReader(query))
	for token := s.Scan(); token != scanner.EOF; token = s.Scan() {
		text, start := s.TokenText(), s.Offset
		isScope := token == scanner.Ident && s.Peek() == '.'
		if (isScope || token == '.' || token == scanner.Int || token == scanner.Float) && start%1024 > 1024-20 && query[start-1] == ' ' {
			t.Errorf("%q has %q at %d", query, text, start)
		}
		for inQuotes := false; (isScope || token == '.') && s.Peek() != scanner.EOF; {
			if !inQuotes && (unicode.IsSpace(s.Peek()) || strings.ContainsRune("{}()=~!<>&|^,", s.Peek())) {
				break
			}
			char := s.Next()
			if text += string(char); inQuotes && char == '\\' {
				s.Next()
			}
			inQuotes = inQuotes != (char == '"')
		}
		if len(text) > 1 {
			text = strings.Map(func(char rune) rune { return map[bool]rune{true: char, false: '_'}[unicode.IsLetter(char)] }, text)
		}
		tokens = append(tokens, text)
	}
	return tokens
}

func TestALongNumberNeverEndsNearTheEndOfOneOfTemposBlocks(t *testing.T) {
	const number = "1.00000000000000000000000000000000001s"
	for filler := 850; filler < 1030; filler++ {
		query := `{name = "` + strings.Repeat("x", filler) + `" && duration > ` + number + "}"
		guarded, err := traceql.Restrict(query, pay)
		for _, sent := range []string{traceql.NewQuery(query).Aligned(), guarded} {
			if at := strings.Index(sent, number); err != nil || at < 0 || (at < 1024 && at+len(number)+24 >= 1024) {
				t.Fatalf("with %d bytes it starts at %d: %v", filler, at, err)
			}
		}
	}
}
