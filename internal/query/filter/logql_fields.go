package filter

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/query/logql"
)

// keywords cannot stand as a label's name in a pipeline.
var keywords = strings.Fields(`and or unless by without on ignoring group_left group_right bool offset of variants
	json logfmt regexp pattern unpack unwrap line_format label_format decolorize drop keep`)

func isKeyword(name string) bool { return slices.Contains(keywords, strings.ToLower(name)) }

func (s LogSchema) stores(name string) bool {
	return slices.Contains(s.Labels, name) || slices.Contains(s.Metadata, name)
}

func (s LogSchema) isOnlyLabel(name string) bool {
	return slices.Contains(s.Labels, name) && !slices.Contains(s.Metadata, name)
}

func (s LogSchema) knowsLevels() bool {
	return len(s.Levels) > 0
}

// spell writes a key as Loki's parsers do.
func spell(key string) string {
	name := logql.FieldName(key)
	if name != "" && '0' <= name[0] && name[0] <= '9' {
		return "_" + name
	}
	return name
}

var underscores = regexp.MustCompile(`__+`)

// stored writes a key as Loki stores one that came by OTLP, unless it is known as it stands.
func (s LogSchema) stored(key string) string {
	name := spell(key)
	if s.stores(name) || strings.HasPrefix(name, "__") {
		return name
	}
	short := underscores.ReplaceAllString(name, "_")
	if short[0] == '_' && (s.stores("key"+short) || name != logql.FieldName(key)) {
		return "key" + short
	}
	if s.stores(short) {
		return short
	}
	return name
}

// Names returns the labels, metadata or parsed values that may hold a field, or none if it is not one of those.
func (s LogSchema) Names(field Field) []string {
	orElse := func(names []string, usual string) []string {
		if len(names) == 0 {
			return []string{usual}
		}
		return names
	}
	switch {
	case field.IsService():
		return []string{cmp.Or(s.Service, "service_name")}
	case field.Kind == SeverityText:
		return orElse(s.Levels, "severity_text")
	case field.Kind == SeverityNumber:
		return []string{"severity_number"}
	case field.Kind == TraceID:
		return orElse(s.TraceIDs, "trace_id")
	case field.Kind == SpanID:
		return orElse(s.SpanIDs, "span_id")
	case field.Key == "" || field.Kind == Event:
		return nil
	}
	return slices.Compact([]string{spell(field.Key), s.stored(field.Key)})
}

// names is Names at this point of the pipeline, the preferred one first.
func (w *logWriter) names(field Field) []string {
	names := w.schema.Names(field)
	if field.Key == "" || field.IsService() || names == nil {
		return names
	}
	switch {
	case slices.Contains(w.aliases, names[0]):
		return names[:1]
	case !w.parsed || field.Kind == Resource:
		return names[len(names)-1:]
	case field.Kind == Attribute && w.schema.stores(names[0]):
		// A parser renames a value whose name is taken.
		return []string{names[0] + "_extracted", names[0]}
	}
	return names
}

// name returns one label that holds the field, and adds a stage to make it where there is none.
func (w *logWriter) name(field Field, path string) string {
	names := w.names(field)
	switch {
	case field.Kind == Body:
		return w.copy(lineCopy, cmp.Or(w.schema.Texts.Shown, "{{__line__}}"))
	case names == nil:
		w.fail(unsupported(path, "logs have no "+field.String(), "Their fields are Body, ServiceName, SeverityText, "+
			"SeverityNumber, TraceId, SpanId, attributes['k'] and resources['k']. For spans, search traces."))
		return ""
	case len(names) == 1 && !isKeyword(names[0]) && w.schema.Readers[field.Kind] == "":
		return names[0]
	}
	if stage := w.schema.Readers[field.Kind]; stage != "" && !slices.Contains(w.stages, stage) {
		w.add(stage)
		w.copies = append(w.copies, slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return !strings.Contains(stage, "(?P<"+name+">") && !strings.Contains(stage, " "+name+"=")
		})...)
	}
	return w.copy(names[0]+"__", firstOf(names...))
}

func (w *logWriter) copy(name, template string) string {
	if !slices.Contains(w.fresh, name) {
		w.add("| label_format " + name + "=" + logql.Quote(template))
		w.fresh = append(w.fresh, name)
	}
	if !slices.Contains(w.copies, name) {
		w.copies = append(w.copies, name)
	}
	return name
}

// firstOf is a template for the first of the labels that is not empty.
func firstOf(names ...string) string {
	if len(names) == 1 {
		return "{{." + names[0] + "}}"
	}
	return "{{or ." + strings.Join(names, " .") + "}}"
}

// spellings are the ways to write the level of a rank: in words, as pino's number and by its initial.
func spellings(rank int) []string {
	level := logdata.Levels()[rank]
	return append(logdata.Spellings(level), strconv.Itoa(10*rank+10), level[:1])
}

// group is name for a field that lines are grouped by.
func (w *logWriter) group(field Field, path string) string {
	name := w.name(field, path)
	if field.Kind != SeverityText || !w.schema.OneSpelling {
		return name
	}
	template := "{{$l := lower ." + name + "}}{{"
	for rank, level := range logdata.Levels() {
		template += `if eq $l "` + strings.Join(spellings(rank), `" "`) + `"}}` + strings.ToUpper(level) + "{{else "
	}
	return w.copy("level__one", template+"}}"+firstOf(name)+"{{end}}")
}

// SpellsALevelTwice reports whether two of some texts mean one level.
func SpellsALevelTwice(texts []string) bool {
	for rank := range logdata.Levels() {
		own := slices.DeleteFunc(slices.Clone(texts), func(text string) bool {
			return !slices.Contains(spellings(rank), strings.ToLower(text))
		})
		if len(slices.Compact(own)) > 1 {
			return true
		}
	}
	return false
}

// levelText takes every spelling of a level for the same: a caller cannot know which one a service uses.
func (w *logWriter) levelText(leaf Cond) string {
	names := []string{leaf.Value}
	for rank := range logdata.Levels() {
		if slices.Contains(logdata.Spellings(logdata.Levels()[rank]), strings.ToLower(leaf.Value)) {
			names = spellings(rank)
		}
	}
	return w.levelIn(names, leaf)
}

func (w *logWriter) levelIn(names []string, leaf Cond) string {
	operator := "=~"
	if leaf.Not {
		operator = "!~"
	}
	return w.name(Field{Kind: SeverityText}, leaf.Path) + operator + logql.Quote("(?i)"+anyOfPattern(names))
}

// levelNumber gives a line without a severity_number that of its level.
func (w *logWriter) levelNumber(leaf Cond) string {
	own, positive := compareLabel("severity_number", leaf), leaf
	positive.Not = false
	var names []string
	for rank := range logdata.Levels() {
		// OpenTelemetry has four numbers a level.
		if len(positive.Among([]string{strconv.Itoa(4*rank + 1)})) > 0 {
			names = append(names, spellings(rank)...)
		}
	}
	switch {
	case names == nil:
		return own
	case leaf.Not:
		return "(" + own + ` and (severity_number!="" or ` + w.levelIn(names, leaf) + "))"
	}
	return "(" + own + ` or (severity_number="" and ` + w.levelIn(names, leaf) + "))"
}
