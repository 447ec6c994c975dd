package promql_test

import (
	"strings"
	"testing"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/restriction"
)

var pay = restriction.Terms{{Label: "ns", Values: []string{"pay", "a.b"}}}

// restricted has queries, and what is sent for them. G stands for the guard.
var restricted = map[string]string{
	`up`:                                `up{G}`,
	`up{ns="other"}`:                    `up{G,ns="other"}`,
	`{__name__=~".+"}`:                  `{G,__name__=~".+"}`,
	`{"a.b", "c.d"='e'}`:                `{G,__name__="a.b","c.d"="e"}`,
	`a.b`:                               `{G,__name__="a.b"}`,
	`topk(scalar(x), y)`:                `topk(scalar(x{G}), y{G})`,
	`max_over_time(rate(x[5m])[1h:1m])`: `max_over_time(rate(x{G}[5m])[1h:1m])`,
	`x[5m] @ 100 offset -1m`:            `x{G}[5m] @ 100.000 offset -1m`,
	`-x or on (a) (y unless z)`:         `-x{G} or on (a) (y{G} unless z{G})`,
	"x # or y\n":                        `x{G}`,
	`x{a="\"} or y{b=\""}`:              `x{G,a="\"} or y{b=\""}`,
	`label_replace(x,"ns","pay","","")`: `label_replace(x{G}, "ns", "pay", "", "")`,
	`info{a="b"}`:                       `info{G,a="b"}`,
	`sum`:                               `sum{G}`,
	`holt_winters(x[5m], 0.5, 0.5)`:     `holt_winters(x{G}[5m], 0.5, 0.5)`,
	`time()`:                            `time()`,
}

// refused has queries, and a phrase of their errors.
var refused = map[string]string{
	`info(x)`:                     "group_left",
	`sum(1 + info(x, {a="b"}))`:   "group_left",
	`WITH (f = x) f`:              "write the expression out",
	`x{a="1" or b="2"}`:           `a{x="1"} or a{y="2"}`,
	`ratee(x[5m])`:                `Did you mean "rate"`,
	`rollup(x[5m])`:               "standard PromQL",
	`x{a="b"`:                     "parse error",
	`{}`:                          "parse error",
	``:                            "parse error",
	`x[5m:] keep_metric_names`:    "parse error",
	"x{a=\"\xff\"} or \x00 y{}}}": "parse error",
}

func TestEverySelectorGetsTheGuard(t *testing.T) {
	for query, want := range restricted {
		want = strings.ReplaceAll(want, "G", `ns=~"pay|a\\.b"`)
		if got, err := promql.Restrict(query, pay); got != want || err != nil {
			t.Errorf("%q gave %s, %v; want %s", query, got, err, want)
		}
	}
}

func TestWhatCannotBeRestrictedIsRefusedWithAWayOut(t *testing.T) {
	for query, phrase := range refused {
		got, err := promql.Restrict(query, pay)
		if got != "" || !fault.Is(err, fault.InvalidArgument) || !strings.Contains(err.Error()+fault.From(err).Hint, phrase) {
			t.Errorf("%q gave %q, %v; want a refusal with %q", query, got, err, phrase)
		}
	}
}

func TestASelectorOfTheIndexGetsTheGuard(t *testing.T) {
	odd := restriction.Terms{{Label: "k8s.ns", Values: []string{`"}`}}, {Label: "b", Values: []string{"c"}}}
	for selector, want := range map[string]string{
		``:          `{"k8s.ns"=~"\"\\}",b=~"c"}`,
		`up{a="b"}`: `{"k8s.ns"=~"\"\\}",b=~"c",a="b",__name__="up"}`,
		`up or x`:   ``,
	} {
		if got, err := promql.RestrictSelector(selector, odd); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %s, %v; want %s", selector, got, err, want)
		}
	}
}

func TestTermsThatAreEmptyInAnyWayAllowNoQuery(t *testing.T) {
	for _, terms := range []restriction.Terms{nil, {{Label: "ns"}}, {{Label: "ns", Values: []string{"pay", ""}}}} {
		if _, err := promql.Restrict("up", terms); !fault.Is(err, fault.Forbidden) {
			t.Errorf("%v gave %v", terms, err)
		}
	}
}

func TestAKeptRewriteIsNeverAnotherTeams(t *testing.T) {
	rewrites := promql.NewRewrites()
	for range 2 {
		for _, terms := range []restriction.Terms{
			pay, {{Label: "ns", Values: []string{"pay"}}}, {{Label: "ns", Values: []string{"paya.b"}}}, nil,
			{{Label: "ns", Values: []string{"pay"}}, {Label: "a.b", Values: []string{"c"}}},
		} {
			want, _ := promql.Restrict("up", terms)
			if got, _ := rewrites.Restrict("up", terms); got != want {
				t.Errorf("%v gave %s; want %s", terms, got, want)
			}
		}
	}
}

// BenchmarkRestrict is what a query costs the first time that a team sends it.
func BenchmarkRestrict(b *testing.B) {
	const ratio = `sum(rate(calls_total{job="a",status=~"5.."}[5m])) / sum(rate(calls_total{job="a"}[5m]))`
	for name, query := range map[string]string{"one selector": `rate(calls_total{job="a"}[5m])`, "four": ratio + " > " + ratio} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := promql.Restrict(query, pay); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// FuzzRestrict judges the text that would be sent by what its selectors match.
func FuzzRestrict(f *testing.F) {
	for _, table := range []map[string]string{restricted, refused} {
		for query := range table {
			f.Add(query, "a.b")
		}
	}
	f.Add("up", `"} or x{a=~".*`)
	f.Fuzz(func(t *testing.T, query, value string) {
		sent, err := promql.Restrict(query, restriction.Terms{{Label: "ns", Values: []string{value}}})
		if err != nil {
			return
		}
		tree, err := promql.NewParser().ParseExpr(sent)
		if err != nil {
			t.Fatalf("%q does not parse: %v", sent, err)
		}
		own, _ := promql.NewParser().ParseExpr(query)
		selectors := parser.ExtractSelectors(tree)
		if len(selectors) != len(parser.ExtractSelectors(own)) {
			t.Errorf("%q has other selectors than %q", sent, query)
		}
		for _, matchers := range selectors {
			for _, other := range []string{"", value + "x", "x" + value, value + "\n"} {
				if matchesOn(matchers, other) {
					t.Errorf("%q reads ns=%q", sent, other)
				}
			}
		}
	})
}

func matchesOn(matchers []*labels.Matcher, value string) bool {
	for _, matcher := range matchers {
		if matcher.Name == "ns" && !matcher.Matches(value) {
			return false
		}
	}
	return true
}
