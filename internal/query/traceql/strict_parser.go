package traceql

import (
	"slices"
	"strings"

	"example.com/spanglass/internal/fault"
)

// mostNesting is far beyond any real query, and keeps the parser's stack small.
const mostNesting = 100

var (
	comparisons      = []string{"=", "!=", "<", "<=", ">", ">="}
	arithmetic       = []string{"+", "-", "*", "/", "%", "^"}
	fieldOperators   = slices.Concat(comparisons, arithmetic, []string{"&&", "||", "=~", "!~"})
	spansetOperators = []string{
		"&&", "||", ">", "<", ">>", "<<", "~", "!>", "!<", "!>>", "!<<", "!~", "&>", "&<", "&>>", "&<<", "&~",
	}
	aggregates       = []string{"count", "min", "max", "avg", "sum"}
	metricsFunctions = []string{
		"rate", "count_over_time", "min_over_time", "max_over_time", "avg_over_time", "sum_over_time",
		"quantile_over_time", "histogram_over_time",
	}
	constants = []string{
		"true", "false", "nil", "ok", "error", "unset", "minInt", "maxInt",
		"unspecified", "internal", "server", "client", "producer", "consumer",
	}
	// ownIntrinsics tell of the span itself, or only of the shape of its trace.
	ownIntrinsics = []string{
		"duration", "name", "status", "statusMessage", "kind", "nestedSetLeft", "nestedSetRight",
		"nestedSetParent", "trace:id", "span:duration", "span:name", "span:kind", "span:status",
		"span:statusMessage", "span:id", "span:parentID", "span:childCount", "event:name",
		"event:timeSinceStart", "link:traceID", "link:spanID", "instrumentation:name",
		"instrumentation:version",
	}
	// traceIntrinsics tell of spans that may be another team's. Each has what to write instead.
	traceIntrinsics = map[string]string{
		"rootName": "name", "trace:rootName": "name", "traceDuration": "duration", "trace:duration": "duration",
		"rootServiceName": ServiceTag, "trace:rootService": ServiceTag,
	}
	allowedHints = []string{"most_recent", "sample", "exemplars"}
)

// A strictParser accepts the part of TraceQL in which every span that is read has passed a filter.
// It builds no tree, so precedence is left to Tempo. After its first error it reads only the end.
type strictParser struct {
	lexemes []lexeme
	at      int
	depth   int
	// filters has the places of the opening and the closing brace of each, in order.
	filters [][2]int
	err     error
}

func parseStrictly(query string) (*strictParser, error) {
	lexemes, err := lexStrictly(query)
	if err != nil {
		return nil, err
	}
	p := &strictParser{lexemes: lexemes}
	p.pipeline()
	for p.take("with") {
		p.list(p.hint)
	}
	if p.next().kind != end {
		p.unexpected("the end of the query")
	}
	return p, p.err
}

func (p *strictParser) next() lexeme { return p.lexemes[p.at] }

func (p *strictParser) sees(texts ...string) bool { return slices.Contains(texts, p.next().text) }

func (p *strictParser) take(texts ...string) bool {
	if !p.sees(texts...) {
		return false
	}
	p.at++
	return true
}

func (p *strictParser) takeKind(kinds ...lexemeKind) bool {
	if !slices.Contains(kinds, p.next().kind) {
		return false
	}
	p.at++
	return true
}

func (p *strictParser) expect(text string) {
	if !p.take(text) {
		p.unexpected(text)
	}
}

func (p *strictParser) fail(err *fault.Error) {
	if p.err == nil {
		p.err = err
	}
	p.at = len(p.lexemes) - 1
}

func (p *strictParser) unexpected(wanted string) {
	if p.next().kind == end {
		p.fail(unreadable("it ends where %s should follow", wanted))
		return
	}
	p.fail(unreadable("found %.40q in place of %s", p.next().text, wanted).
		WithHint("A team's queries may use only the TraceQL that Spanglass knows."))
}

// bracketed reads what stands in round brackets.
func (p *strictParser) bracketed(inside func()) {
	if p.depth++; p.depth > mostNesting {
		p.fail(unreadable("its brackets are more than %d deep", mostNesting))
		return
	}
	p.expect("(")
	if p.err == nil {
		inside()
	}
	p.expect(")")
	p.depth--
}

func (p *strictParser) list(item func()) {
	p.bracketed(func() {
		for item(); p.take(","); {
			item()
		}
	})
}

// pipeline must start with a filter: TraceQL also lets it start with a stage that reads all spans.
func (p *strictParser) pipeline() {
	p.spansets()
	for p.take("|") {
		switch {
		case p.take("by"):
			p.bracketed(p.condition)
		case p.take("select"):
			p.list(p.field)
		case p.take("coalesce"):
			p.bracketed(func() {})
		case p.sees("compare"):
			p.fail(fault.BadQuery("a team's queries cannot use compare(), which also gives the roots of traces").
				WithHint("Use get_trace_attribute_deviations, or count_over_time() by an attribute."))
		case p.depth == 0 && p.take(metricsFunctions...):
			p.metrics()
			return
		case p.startsWithFilter():
			p.spansets()
		default:
			p.scalar()
			if !p.take(comparisons...) {
				p.unexpected("a comparison, as in count() > 2")
			}
			p.scalar()
		}
	}
}

func (p *strictParser) startsWithFilter() bool {
	at := p.at
	for p.lexemes[at].text == "(" {
		at++
	}
	return p.lexemes[at].text == "{"
}

func (p *strictParser) spansets() {
	for ok := true; ok; ok = p.take(spansetOperators...) {
		switch open := p.at; {
		case p.sees("("):
			p.bracketed(p.pipeline)
		case p.take("{"):
			if !p.sees("}") {
				p.condition()
			}
			p.filters = append(p.filters, [2]int{open, p.at})
			p.expect("}")
		case p.sees("select", "by") || p.sees(aggregates...):
			p.fail(fault.BadQuery("in a team's queries, each pipeline must start with a filter in braces").
				WithHint("Write {} | before %s(...).", p.next().text))
		default:
			p.unexpected("a filter in braces")
		}
	}
}

func (p *strictParser) scalar() {
	for ok := true; ok; ok = p.take(arithmetic...) {
		p.take("-")
		switch {
		case p.sees("("):
			p.bracketed(p.scalar)
		case p.take("count"):
			p.bracketed(func() {})
		case p.take(aggregates...):
			p.bracketed(p.condition)
		case !p.takeKind(number):
			p.unexpected("a stage such as select(...), count() > 2 or rate()")
		}
	}
}

// metrics reads all that follows the name of a metrics function.
func (p *strictParser) metrics() {
	p.bracketed(func() {
		if !p.sees(")") {
			p.field()
		}
		for p.take(",") {
			p.number()
		}
	})
	if p.take("by") {
		p.list(p.field)
	}
	for {
		switch {
		case p.take(comparisons...):
			p.number()
		case !p.take("|"):
			return
		case p.take("topk", "bottomk"):
			p.bracketed(p.number)
		default:
			p.unexpected("topk or bottomk")
		}
	}
}

func (p *strictParser) number() {
	if p.take("-"); !p.takeKind(number) {
		p.unexpected("a number")
	}
}

func (p *strictParser) condition() {
	for ok := true; ok; ok = p.take(fieldOperators...) {
		for p.sees("-", "!") {
			p.at++
		}
		switch {
		case p.sees("("):
			p.bracketed(p.condition)
		case !p.takeKind(number, literal) && !p.take(constants...):
			p.field()
		}
	}
}

func (p *strictParser) field() {
	switch next := p.next(); {
	case next.text == "parent" || strings.HasPrefix(next.text, "parent."):
		p.fail(fault.BadQuery("a team's queries cannot use parent, which may be another team's span").
			WithHint("Write {the parent's conditions} > {the child's}."))
	case traceIntrinsics[next.text] != "":
		p.fail(fault.BadQuery("a team's queries cannot use %s, which tells of other teams' spans", next.text).
			WithHint("Use %s, which is of the span itself; kind = server finds where requests enter a service.",
				traceIntrinsics[next.text]))
	case !p.takeKind(attribute) && !p.take(ownIntrinsics...):
		p.unexpected("an attribute with its scope, such as span.http.route")
	}
}

func (p *strictParser) hint() {
	if p.next().kind == keyword && !p.sees(allowedHints...) {
		p.fail(fault.BadQuery("a team's queries cannot use the hint %.40q", p.next().text).
			WithHint("Leave it out. The hints allowed are %s.", strings.Join(allowedHints, ", ")))
	}
	if !p.take(allowedHints...) {
		p.unexpected("a hint")
	}
	p.expect("=")
	if !p.take("true", "false") {
		p.number()
	}
}
