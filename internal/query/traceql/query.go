package traceql

import (
	"slices"
	"strings"
	"time"
)

// Query is TraceQL text, read far enough to add to it safely.
type Query struct {
	text   string
	tokens []token
}

// NewQuery reads TraceQL. Empty text matches every span, and a bare condition gets its braces.
func NewQuery(text string) Query {
	query := read(strings.TrimSpace(text))
	switch {
	case len(query.tokens) == 0:
		return read("{}")
	case query.has("{") || query.lacksSelector() || query.firstStageEnd() == 0:
		return query
	}
	end := query.tokens[query.firstStageEnd()-1].end
	return read("{ " + query.text[:end] + " }" + query.text[end:])
}

func read(text string) Query { return Query{text: text, tokens: lex(text)} }

func (q Query) String() string { return q.text }

// at returns the text of a token, or "" beyond either end.
func (q Query) at(i int) string {
	if i < 0 || i >= len(q.tokens) {
		return ""
	}
	return q.tokens[i].text
}

// has reports whether the given tokens occur in a row.
func (q Query) has(texts ...string) bool {
	for i := range q.tokens {
		row := q.tokens[i:min(i+len(texts), len(q.tokens))]
		if slices.EqualFunc(row, texts, func(t token, text string) bool { return t.text == text }) {
			return true
		}
	}
	return false
}

// MetricsFunction names the function that makes this a metrics query, such as rate, or is empty for a search.
// Sent to search, such a query would succeed and its function be ignored.
func (q Query) MetricsFunction() string { return q.at(q.metricsStage()) }

// Spans returns the search for the spans that a metrics query computes from. A search stays as it is.
func (q Query) Spans() Query {
	if stage := q.metricsStage(); stage >= 0 {
		return NewQuery(q.text[:q.tokens[stage-1].start])
	}
	return q
}

// metricsStage is the index of the metrics function, or -1.
func (q Query) metricsStage() int {
	for i, t := range q.tokens {
		isMetrics := t.text == "rate" || t.text == "compare" || strings.HasSuffix(t.text, "_over_time")
		if isMetrics && t.depth == 0 && q.at(i-1) == "|" && q.at(i+1) == "(" {
			return i
		}
	}
	return -1
}

// LastFunction names the function of the query's last stage, such as topk, or is empty.
func (q Query) LastFunction() string {
	for i, t := range slices.Backward(q.tokens) {
		if t.depth == 0 && t.text == "|" && q.at(i+2) == "(" {
			return q.at(i + 1)
		}
	}
	return ""
}

// Selects reports whether the query asks to see fields of the spans that it matches.
func (q Query) Selects() bool { return q.has("select", "(") }

// Filter is what a caller may ask for beside a query. Tempo has parameters for the same, but ignores them when
// there is a query.
type Filter struct {
	// Service must have recorded the spans that the query selects.
	Service string
	// Env is the TraceQL condition on their environment.
	Env string
	// MinDuration and MaxDuration bound the whole trace, inclusively, when they are not zero.
	MinDuration, MaxDuration time.Duration
	// OfSpans has them bound each span instead, for a caller who may not know of whole traces.
	OfSpans bool
}

// Caveats say where the filter is not quite what was asked for.
func (f Filter) Caveats() []string {
	if f.OfSpans && (f.MinDuration > 0 || f.MaxDuration > 0) {
		return []string{"For a team, min_duration and max_duration are of the matching span, not of the whole trace."}
	}
	return nil
}

func (f Filter) selector() string {
	var terms []string
	if f.Service != "" {
		terms = append(terms, ServiceTag+" = "+Quote(f.Service))
	}
	if f.Env != "" {
		terms = append(terms, f.Env)
	}
	duration := "traceDuration"
	if f.OfSpans {
		duration = "duration"
	}
	if f.MinDuration > 0 {
		terms = append(terms, duration+" >= "+f.MinDuration.String())
	}
	if f.MaxDuration > 0 {
		terms = append(terms, duration+" <= "+f.MaxDuration.String())
	}
	return "{ " + strings.Join(terms, " && ") + " }"
}

// Narrow returns the query with the filter as a stage of its own, after the first. There it leaves the operators
// of a structural query alone, and comes before anything that groups or counts.
func (q Query) Narrow(filter Filter) Query {
	if filter == (Filter{OfSpans: filter.OfSpans}) {
		return q
	}
	stage := q.tokens[:q.firstStageEnd()]
	if len(stage) == 0 || q.lacksSelector() {
		return read(filter.selector() + " | " + q.text)
	}
	end := stage[len(stage)-1].end
	switch {
	case len(stage) == 2 && q.at(0) == "{" && q.at(1) == "}":
		return read(filter.selector() + q.text[end:])
	case q.JoinsPipelines():
		return read("(" + q.text[:end] + ") && (" + filter.selector() + ")" + q.text[end:])
	}
	return read(q.text[:end] + " | " + filter.selector() + q.text[end:])
}

// And returns a query of one stage whose spans also meet a condition. In a lone selector it goes
// beside the others, where Tempo tests it as it reads.
func (q Query) And(condition string) Query {
	last := len(q.tokens) - 1
	isLone := q.at(0) == "{" && slices.IndexFunc(q.tokens, func(t token) bool { return t.text == "}" }) == last
	hasChoice := slices.ContainsFunc(q.tokens, func(t token) bool { return t.depth == 1 && t.text == "||" })
	if isLone && last > 1 && !hasChoice {
		return read(q.text[:q.tokens[last].start] + " && " + condition + "}")
	}
	return read(q.text + " | {" + condition + "}")
}

// JoinsPipelines reports whether the query combines pipelines in brackets. No stage may follow those, so a
// filter's service need then only take part in the trace.
func (q Query) JoinsPipelines() bool {
	return slices.ContainsFunc(q.tokens[:q.firstStageEnd()], func(t token) bool { return t.text == "|" })
}

// firstStageEnd is the index of the first token after the first stage of the pipeline.
func (q Query) firstStageEnd() int {
	for i, t := range q.tokens {
		if t.depth == 0 && (t.text == "|" || t.text == "with") {
			return i
		}
	}
	return len(q.tokens)
}

// lacksSelector reports whether the pipeline starts with a function, which TraceQL allows.
func (q Query) lacksSelector() bool {
	return q.at(1) == "(" && slices.Contains([]string{"by", "select", "count", "avg", "min", "max", "sum"}, q.at(0))
}

// hints is the index of the last "with", or -1. An earlier one has no effect.
func (q Query) hints() int {
	for i, t := range slices.Backward(q.tokens) {
		if t.depth == 0 && t.text == "with" {
			return i
		}
	}
	return -1
}

// Hint returns the value that the query gives a hint, or "".
func (q Query) Hint(name string) string {
	for i := q.hints(); i >= 0 && i < len(q.tokens); i++ {
		if q.at(i) == name && q.at(i+1) == "=" {
			return q.at(i + 2)
		}
	}
	return ""
}

// NewestFirst asks for the newest matches rather than the first found, unless the query has its own say on that.
func (q Query) NewestFirst() Query {
	last := q.tokens[len(q.tokens)-1]
	switch {
	case q.Hint("most_recent") != "":
		return q
	case q.hints() >= 0 && last.text == ")":
		return read(q.text[:last.start] + ", most_recent=true)")
	}
	return read(q.text[:last.end] + " with (most_recent=true)")
}
