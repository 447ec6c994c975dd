package filter

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"example.com/spanglass/internal/query/logql"
)

const (
	// Loki keeps a line that fails a parser or a conversion, and marks it. The mark would fail a metric query.
	dropErrors = "| drop __error__, __error_details__"
	// lineCopy holds the line where a field filter must see it.
	lineCopy = "line__"
)

// LogSchema is what the writer must know of a Loki.
type LogSchema struct {
	// Labels are the stream labels. Any other name in a selector would match nothing.
	Labels []string
	// Metadata are the names known to be structured metadata on some lines.
	Metadata []string
	// Service names the service. It is service_name by default.
	Service string
	// Levels, TraceIDs and SpanIDs are the fields that may hold each, of which the first that a line has counts.
	// The defaults are OpenTelemetry's.
	Levels, TraceIDs, SpanIDs []string
	// Readers are stages, by the kind of field, that make some of those fields from the line.
	Readers map[Kind]string
	// OneSpelling has groups take all spellings of a level for its name in capitals.
	OneSpelling bool
	// Texts are what a test of Body reads. Without them it reads the line as it is stored.
	Texts LineTexts
}

// LogQuery is LogQL that selects lines.
type LogQuery struct {
	Selector string
	Stages   []string
}

func (q LogQuery) String() string {
	return strings.Join(append([]string{q.Selector}, q.Stages...), " ")
}

// LogQL writes the lines that the pipeline selects, whether or not it has a summary.
func (p Pipeline) LogQL(schema LogSchema) (LogQuery, error) {
	w := writeLogStages(p, schema)
	if len(w.copies) > 0 {
		w.add("| drop " + strings.Join(w.copies, ", "))
	}
	return w.query(), w.err
}

// A logWriter keeps its first error, so that a query can be written as one expression and checked once.
type logWriter struct {
	schema   LogSchema
	matchers []string
	// selective says that a matcher rejects streams without its label, as Loki requires of one.
	selective bool
	// lineFilters go first, where they are cheapest. After a drop stage, Loki would read a != as part of it.
	lineFilters, stages []string
	// copies are the labels made for the query's own use, and fresh those that no parser has run since.
	copies, fresh       []string
	parsed, parserAhead bool
	aliases             []string
	err                 error
}

func writeLogStages(p Pipeline, schema LogSchema) *logWriter {
	w := &logWriter{schema: schema}
	for i, stage := range p.Stages {
		if stage.Parse != nil {
			w.parse(stage.Parse)
		}
		w.parserAhead = Pipeline{Stages: p.Stages[i+1:]}.Parses()
		for _, term := range stage.Filter.Terms() {
			w.filter(term)
		}
	}
	return w
}

func (w *logWriter) add(stages ...string) { w.stages = append(w.stages, stages...) }

func (w *logWriter) query() LogQuery {
	matchers := w.matchers
	if !w.selective {
		// Loki 3 gives every stream a service_name.
		widest := "service_name"
		if labels := w.schema.Labels; len(labels) > 0 && !slices.Contains(labels, widest) {
			widest = labels[max(slices.Index(labels, w.schema.Service), 0)]
		}
		matchers = append([]string{widest + `=~".+"`}, matchers...)
	}
	return LogQuery{Selector: "{" + strings.Join(matchers, ", ") + "}", Stages: slices.Concat(w.lineFilters, w.stages)}
}

func (w *logWriter) filter(term Cond) {
	if w.selectBy(term) {
		return
	}
	if w.schema.Texts.Shown != "" {
		w.narrowLines(term)
	} else if term.isLeaf() && term.Field.Kind == Body && !term.Orders() {
		w.lineFilters = append(w.lineFilters, lineFilter(term))
		return
	}
	text := term.infix("and", "or", w.comparison)
	if term.isLeaf() && !term.Orders() && (w.parserAhead || slices.Contains(w.aliases, spell(term.Field.Key))) {
		// Loki tries every lone comparison on a value as it parses it, even one that is about an earlier or a later
		// value of that name. It leaves a choice alone.
		text += " or " + text
	}
	w.add("| " + text)
	if slices.ContainsFunc(term.Leaves(), Cond.Orders) {
		w.add(dropErrors)
	}
}

// selectBy moves a term into the selector, where it spares Loki the reading of other streams.
func (w *logWriter) selectBy(term Cond) bool {
	operator, value, field, ok := term.asMatcher()
	names := w.names(field)
	if !ok || len(names) != 1 || !w.schema.isOnlyLabel(names[0]) || slices.Contains(w.aliases, names[0]) ||
		isKeyword(names[0]) || field.Kind == SeverityText || field.Kind == SeverityNumber {
		return false
	}
	if term.Op == Present && !term.Not {
		operator, value = "=~", "(?s).+"
	}
	w.selective = w.selective || (operator == "=" && value != "") || (operator == "=~" && !matchesEmpty(value))
	w.matchers = append(w.matchers, names[0]+operator+logql.Quote(value))
	return true
}

func lineFilter(leaf Cond) string {
	operator, value := "|~", "(?s)^.*"+leaf.pattern()
	isASCII := !strings.ContainsFunc(leaf.Value, func(r rune) bool { return r > unicode.MaxASCII })
	switch {
	case leaf.Op == Contains && !leaf.Fold:
		operator, value = "|=", leaf.Value
	case leaf.Op == Contains && isASCII: // Loki's own quick search folds the case of ASCII only
		value = leaf.pattern()
	case leaf.Op == Equal:
		value = leaf.wholePattern()
	}
	if leaf.Not {
		operator = "!" + operator[1:]
	}
	return operator + " " + logql.Quote(value)
}

func (w *logWriter) comparison(leaf Cond) string {
	if leaf.Field.Kind == SeverityNumber && w.schema.knowsLevels() {
		return w.levelNumber(leaf)
	}
	if leaf.Field.Kind == SeverityText && leaf.Op == Equal {
		return w.levelText(leaf)
	}
	if leaf.Field.Kind == Body && w.schema.Texts.Shown != "" {
		return w.compareTexts(leaf)
	}
	// Loki stores an id in lower case, but a line may not.
	leaf.Fold = leaf.Fold || (leaf.Field.Kind != SeverityText && w.schema.Readers[leaf.Field.Kind] != "")
	return compareLabel(w.name(leaf.Field, leaf.Path), leaf)
}

// compareLabel tests that a value is a number before its size, as Loki lets any other text pass a comparison.
func compareLabel(name string, leaf Cond) string {
	switch {
	case leaf.Orders() && leaf.Not:
		return fmt.Sprintf("(%s!~%s or %s %s %s)", name, logql.Quote(numberPattern), name, leaf.sign(), leaf.Value)
	case leaf.Orders():
		return fmt.Sprintf("(%s=~%s and %s %s %s)", name, logql.Quote(numberPattern), name, leaf.sign(), leaf.Value)
	}
	operator, value := leaf.matcher()
	return name + operator + logql.Quote(value)
}

func (w *logWriter) parse(parse *Parse) {
	stage := "| " + parse.Parser
	if parse.Parser == "regexp" {
		stage += " " + logql.Quote(parse.Pattern)
	}
	if parse.From.Kind == Body {
		if w.schema.Texts.Shown != "" && parse.Parser != "json" { // JSON has its colour codes escaped
			w.add("| decolorize")
		}
		w.add(stage)
	} else {
		// A parser reads only the line, so the field takes its place for a moment.
		from, line := w.name(parse.From, parse.Path+".field"), w.name(Field{Kind: Body}, parse.Path)
		w.add("| line_format "+logql.Quote(firstOf(from)), stage, "| line_format "+logql.Quote(firstOf(line)))
	}
	w.add(dropErrors)
	w.parsed, w.fresh = true, nil
	for _, alias := range parse.Aliases {
		name := cmp.Or(spell(alias.As), "_")
		if name == spell(alias.Field.Key) {
			continue
		}
		if isKeyword(name) {
			w.fail(unsupported(alias.Path, fmt.Sprintf("LogQL reserves the name %.80q", name), "Choose another alias."))
		}
		w.add("| label_format " + name + "=" + logql.Quote(firstOf(w.names(alias.Field)...)))
		w.aliases = append(w.aliases, name)
	}
}

func (w *logWriter) fail(err error) { w.err = cmp.Or(w.err, err) }
