package promql

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/syntax"
	"example.com/spanglass/internal/restriction"
	"example.com/spanglass/internal/suggest"
)

// Prometheus 3 renamed holt_winters, but Prometheus 2 knows no other name for it.
func init() { //nolint:gochecknoinits // All parsers share this table, so it must be whole before any runs.
	old := *parser.Functions["double_exponential_smoothing"]
	old.Name, old.Experimental = "holt_winters", false
	parser.Functions[old.Name] = &old
}

// NewParser returns a parser for all that some Prometheus accepts.
func NewParser() parser.Parser {
	return parser.NewParser(parser.Options{
		EnableExperimentalFunctions: true, EnableBinopFillModifiers: true,
		EnableUnquotedUTF8Names: true,
	})
}

// Restrict returns a query that reads only the series for which the terms hold. It is the parser's
// own printing, which has been parsed again and checked.
func Restrict(query string, terms restriction.Terms) (string, error) {
	if !terms.IsOpen() {
		return "", syntax.Closed()
	}
	tree, err := NewParser().ParseExpr(query)
	if err != nil {
		return "", unparsed(query, err)
	}
	guards := guardsOf(terms)
	selectors, err := selectorsOf(tree)
	if err != nil {
		return "", err
	}
	for _, selector := range selectors {
		// The printer writes a name as it is, but would sort the matchers.
		selector.Name, selector.LabelMatchers = guards.around(selector.Name, selector.LabelMatchers), nil
	}
	printed := tree.String()

	if tree, err = NewParser().ParseExpr(printed); err != nil {
		return "", syntax.Unguarded("PromQL")
	}
	again, err := selectorsOf(tree)
	isOpen := func(selector *parser.VectorSelector) bool { return !guards.lead(selector.LabelMatchers) }
	if err != nil || len(again) != len(selectors) || slices.ContainsFunc(again, isOpen) {
		return "", syntax.Unguarded("PromQL")
	}
	return printed, nil
}

// RestrictSelector is Restrict for a lone series selector, as the index takes. Empty text stands
// for all series.
func RestrictSelector(selector string, terms restriction.Terms) (string, error) {
	if !terms.IsOpen() {
		return "", syntax.Closed()
	}
	var matchers []*labels.Matcher
	if selector != "" {
		var err error
		if matchers, err = NewParser().ParseMetricSelector(selector); err != nil {
			return "", unparsed(selector, err)
		}
	}
	guards := guardsOf(terms)
	printed := guards.around("", matchers)
	if again, err := NewParser().ParseMetricSelector(printed); err != nil || !guards.lead(again) {
		return "", syntax.Unguarded("PromQL")
	}
	return printed, nil
}

var (
	ofMetricsQL     = regexp.MustCompile(`(?i)\bwith ?\(|\{[^}]*" ?or\b`)
	unknownFunction = regexp.MustCompile(`unknown function with name "([^"]+)"`)
)

func unparsed(query string, cause error) error {
	refusal := fault.BadQuery("%.400s", cause.Error())
	if ofMetricsQL.MatchString(Split(query).Bare()) {
		return refusal.WithHint("A team's queries must be standard PromQL. In place of MetricsQL's WITH, write " +
			`the expression out; in place of or inside braces, write a{x="1"} or a{y="2"}.`)
	}
	unknown := unknownFunction.FindStringSubmatch(cause.Error())
	if unknown == nil {
		return refusal
	}
	near := suggest.DidYouMean(unknown[1], slices.Sorted(maps.Keys(parser.Functions)))
	return refusal.WithHint("%s", strings.TrimSpace(near+" A team can use only the functions of standard PromQL."))
}

// selectorsOf returns every selector, and refuses what reads series without one.
func selectorsOf(tree parser.Expr) (selectors []*parser.VectorSelector, err error) {
	parser.Inspect(tree, func(node parser.Node, _ []parser.Node) error {
		switch node := node.(type) {
		case *parser.VectorSelector:
			selectors = append(selectors, node)
		case *parser.Call:
			if node.Func.Name == "info" {
				err = fault.BadQuery("a team's queries cannot use info(), which reads series that no selector names").
					WithHint("Write the join out: x * on (job, instance) group_left (label) target_info.")
			}
		}
		return nil
	})
	return selectors, err
}

// A guard is a regex even for one value, and comes first. Otherwise absent() would give its label,
// or drop the query's own equality on that label.
type (
	guard  struct{ label, pattern string }
	guards []guard
)

func guardsOf(terms restriction.Terms) guards {
	all := make(guards, len(terms))
	for i, term := range terms {
		all[i] = guard{term.Label, AnyOf(term.Values)}
	}
	return all
}

// around writes a selector with the guards before its own matchers.
func (g guards) around(name string, own []*labels.Matcher) string {
	// A name outside the braces must be one that every release reads, and the only matcher of its label.
	onName := func(one guard) bool { return one.label == NameLabel }
	if !IsPlainName(strings.ReplaceAll(name, ":", "_")) || slices.ContainsFunc(g, onName) {
		name = ""
	}
	matchers := make([]string, 0, len(g)+len(own))
	for _, one := range g {
		matchers = append(matchers, Matcher(one.label, "=~", one.pattern))
	}
	for _, matcher := range own {
		if name == "" || matcher.Name != NameLabel {
			matchers = append(matchers, Matcher(matcher.Name, matcher.Type.String(), matcher.Value))
		}
	}
	return name + "{" + strings.Join(matchers, ",") + "}"
}

// lead reports whether some matchers start with the guards.
func (g guards) lead(matchers []*labels.Matcher) bool {
	same := func(one guard, matcher *labels.Matcher) bool {
		return matcher.Type == labels.MatchRegexp && one == guard{matcher.Name, matcher.Value}
	}
	return len(matchers) >= len(g) && slices.EqualFunc(g, matchers[:len(g)], same)
}
