package logql_test

import (
	"slices"
	"strings"
	"testing"
	"text/scanner"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/internal/restriction"
)

var pay = restriction.Terms{{Label: "ns", Values: []string{"pay", "a.b"}}}

const guard = `ns=~"pay|a\\.b"`

// restricted has queries, and what is sent for them. G stands for the guard.
var restricted = map[string]string{
	`{}`:                                   `{G}`,
	`{a="b"} |= "x"`:                       `{G, a="b"} |= "x"`,
	`{ns="other"}`:                         `{G, ns="other"}`,
	`{ns="pay"}`:                           `{ns="pay"}`,
	`{ns="pay", ns="other"}`:               `{G, ns="pay", ns="other"}`,
	`{ns!="pay"}`:                          `{G, ns!="pay"}`,
	`rate({a="b"}[5m]) / rate({}[1h30m])`:  `rate({G, a="b"}[5m]) / rate({G}[1h30m])`,
	"{a=\"b\" # }\n, c=`\\`}":              `{G, a="b", c="\\"}`,
	"{a=\"b\"} # x\r or {c=\"d\"}":         `{G, a="b"}`,
	"{a=\"b\"} // \"\n |= \"{\"":           `{G, a="b"} |= "{"`,
	`1 /* {a="b"} */+/**/2 //**/ {c="d"}`:  `1 + 2`,
	`1 //` + "\n" + `/ /**/* 2`:            `1 / * 2`,
	"{} | line_format `{{.a}} \"# \r`":     `{G} | line_format "{{.a}} \"# \r"`,
	`{} |= "\\" |= "\"{"`:                  `{G} |= "\\" |= "\"{"`,
	`{} | logfmt --strict | took > 1.5µs`:  `{G} | logfmt --strict | took > 1.5µs`,
	`{} | json | old_variants="variants("`: `{G} | json | old_variants="variants("`,
}

// refused has queries, and a phrase of their errors.
var refused = map[string]string{
	`{a='b'}`:                               "double quotes",
	`{a="b"} |= '"' or {c="d"} |= '"'`:      "double quotes",
	`{a="b"} |= "x`:                         "not closed",
	"{a=\"b\"} |= `x":                       "not closed",
	"{a=\"b\"} |= `":                        "not closed",
	"{a=\"b\"} |= \"x\n\"":                  "not closed",
	`{a="b"} |~ "\d"`:                       "backticks",
	`{a="b"} /* x`:                          "*/",
	`{a="b"} /*/`:                           "*/",
	"{a=\"b\x00\"}":                         "NUL",
	"{a=\"\xff\"}":                          "UTF-8",
	"\ufeff{a=\"b\"}":                       "not a name",
	`rate({a="b"}["]) or rate({c="d"}[5m])`: "[5m]",
	`rate({a="b"}[5m`:                       "[5m]",
	`rate({a="b"}[$__auto])`:                "[5m]",
	`{a="b"`:                                "A selector looks like",
	`{a="b" |= "x"`:                         "A selector looks like",
	`{a="b",}`:                              "A selector looks like",
	`{a=b}`:                                 "A selector looks like",
	`{a="b" or c="d"}`:                      "A selector looks like",
	`{{a="b"}}`:                             "A selector looks like",
	`{a="b"}}`:                              "A selector looks like",
	"{} | a=~\"`\"":                         `\x60`,
	`{a="b"}; x`:                            "no meaning",
	`VARIANTS (rate({}[1m])) of ({}[1m])`:   "of its own",
	`{__aggregated_metric__="api"}`:         "count_over_time",
	`{a="b", __pattern__=~".+"}`:            "get_log_patterns",
}

func TestEverySelectorGetsTheGuard(t *testing.T) {
	for query, want := range restricted {
		if got, err := logql.Restrict(query, pay); got != strings.ReplaceAll(want, "G", guard) || err != nil {
			t.Errorf("%q gave %s, %v; want %s", query, got, err, want)
		}
	}
}

func TestWhatCannotBeRestrictedIsRefusedWithAWayOut(t *testing.T) {
	for query, phrase := range refused {
		got, err := logql.Restrict(query, pay)
		if got != "" || !fault.Is(err, fault.InvalidArgument) || !strings.Contains(err.Error()+fault.From(err).Hint, phrase) {
			t.Errorf("%q gave %q, %v; want a refusal with %q", query, got, err, phrase)
		}
	}
}

func TestTheIndexIsNeverAskedWithoutASelector(t *testing.T) {
	for query, want := range map[string]string{"": "{" + guard + "}", " ": "{" + guard + "}", "# {}": "", "vector(1)": ""} {
		if got, err := logql.RestrictSelector(query, pay); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %q, %v; want %q", query, got, err, want)
		}
	}
}

func TestTermsThatCannotBeWrittenAllowNoQuery(t *testing.T) {
	for _, terms := range []restriction.Terms{nil, {{Label: "ns", Values: []string{""}}}, {{Label: "a.b", Values: []string{"c"}}}} {
		if _, err := logql.Restrict("{}", terms); !fault.Is(err, fault.Forbidden) {
			t.Errorf("%v gave %v", terms, err)
		}
	}
}

// FuzzRestrict reads the text that would be sent with Go's scanner, on which Loki's is built.
func FuzzRestrict(f *testing.F) {
	for _, table := range []map[string]string{restricted, refused} {
		for query := range table {
			f.Add(query)
		}
	}
	f.Fuzz(func(t *testing.T, query string) {
		sent, err := logql.Restrict(query, pay)
		if err != nil {
			return
		}
		var s scanner.Scanner
		s.Init(strings.NewReader(sent)).Mode &^= scanner.SkipComments
		s.Error = func(*scanner.Scanner, string) {} // of numbers, which hold no brace
		var selector []string
		for token := s.Scan(); token != scanner.EOF; token = s.Scan() {
			switch {
			case slices.Contains([]rune{scanner.Comment, scanner.Char, scanner.RawString, '#'}, token):
				t.Fatalf("%q still has %q", sent, s.TokenText())
			case token == '{', selector != nil && token != '}':
				selector = append(selector, s.TokenText())
			case token == '}':
				if !isGuarded(selector) {
					t.Fatalf("%q has the selector %q", sent, selector)
				}
				selector = nil
			}
		}
		if selector != nil {
			t.Errorf("%q ends in a selector", sent)
		}
	})
}

func isGuarded(selector []string) bool {
	text := strings.Join(selector, "\x00") + "\x00"
	return slices.ContainsFunc([]string{"~\x00" + `"pay|a\\.b"`, `"pay"`, `"a.b"`}, func(end string) bool {
		return strings.Contains(text, "\x00ns\x00=\x00"+end+"\x00")
	})
}
