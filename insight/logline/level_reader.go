package logline

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"example.com/spanglass/connectors/loki"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/query/logql"
)

// LevelReader has Loki itself read levels, so that it can count by them. It follows Level as closely as
// regexes can: unlike it, it may take a nested level for a JSON line's own, if that has none under a usual key.
type LevelReader struct {
	// Labels are the names of the stream labels, which yield to what a line says of itself.
	Labels []string
	// OwnField is a further field that holds the level, and wins over all others. It may be empty.
	OwnField string
	// Guess is the field in which Loki stores a level of its own making. Only a stream label of
	// that name counts, and Parse reads it.
	Guess string
}

// Stored lists the labels and metadata to group by.
func (r LevelReader) Stored() []string {
	fields := slices.Concat(conventions.Level.In(conventions.Lines), conventions.LevelNumber.In(conventions.Logs))
	fields = slices.DeleteFunc(fields, func(name string) bool { return name == r.Guess })
	if r.OwnField != "" && !slices.Contains(fields, r.OwnField) {
		fields = append(fields, r.OwnField)
	}
	return fields
}

// colours are the codes that may touch a word, also as JSON escapes them.
const colours = `(?:(?:\x1b|\\u001b)\[[\d;]*m)*`

// The fields that Parse adds. A level that a line names as such comes before its stream's, and any other after.
const (
	namedLevel = "_named"
	otherLevel = "_other"
)

// captures gives a name to each group of some patterns, as Loki's regexp stage needs.
type captures struct {
	prefix string
	all    []string
}

// of joins patterns as alternatives. value is a template's expression for what they captured.
func (c *captures) of(patterns ...string) (pattern, value string) {
	first := len(c.all)
	parts := strings.Split(markGroups(strings.Join(patterns, "|")), "\x00")
	pattern = parts[0]
	for _, part := range parts[1:] {
		c.all = append(c.all, c.prefix+"_"+strconv.Itoa(len(c.all)))
		pattern += "(?P<" + c.all[len(c.all)-1] + ">" + part
	}
	return pattern, "(or ." + strings.Join(c.all[first:], " .") + ")"
}

// markGroups puts a NUL in place of the bracket that opens each capturing group.
func markGroups(pattern string) string {
	marked, inClass := []byte(pattern), false
	for at := 0; at < len(marked); at++ {
		switch char := marked[at]; {
		case char == '\\':
			at++
		case char == '[' && !inClass:
			inClass = true
			if marked[at+1] == ']' {
				at++
			}
		case char == ']':
			inClass = false
		case char == '(' && !inClass && marked[at+1] != '?':
			marked[at] = 0
		}
	}
	return string(marked)
}

// Parse returns stages that read the level from the line, and the two fields that they add: the
// first comes before a stream's label, and the second after.
func (r LevelReader) Parse() (stages string, fields []string) {
	var spellings []string
	for _, level := range levels {
		spellings = append(spellings, logdata.Spellings(level)...)
	}
	words := strings.Join(spellings, "|")
	keys := strings.Join(conventions.Level.In(conventions.Lines), "|")
	if r.OwnField != "" {
		keys = r.OwnField + "|" + keys
	}
	keys = "(?i:" + strings.ReplaceAll(keys, "_", `[_.@-]`) + ")"
	const start, wrapper, quote = `^(?:` + criPrefix + `)?`, `\s*\{.*?"(?:` + wrapperKeys + `)"\s*:\s*"`, anyQuote

	var groups captures
	object, isObject := groups.of(`(\{)`)
	json, inJSON := groups.of(
		`.*?"`+keys+`"\s*:\s*"((?i:`+words+`))"`,
		`.*?"(?:`+wrapperKeys+`)"\s*:\s*"(?:`+criPrefix+`)?\s*\{.*?\\"`+keys+`\\"\s*:\s*\\"((?i:`+words+`))\\"`)
	pino, inPino := groups.of(`.*?"level` + quote + `\s*:\s*(?:` + quote + `)?([1-6]0)\b`)
	signedJSON, inSignedJSON := groups.of(
		`(?:.*?\{)?`+quote+`t`+quote+`:\s*\{`+quote+`\$date[^}]*\},\s*`+quote+`s`+quote+`:\s*`+quote+`([FEWID])`,
		`(?:.*?\{)?`+quote+`(@t)`+quote+`:[^,]*,\s*`+quote+`@mt?`+quote,
		`(?:.*?\{)?`+quote+`L`+quote+`:\s*`+quote+`(?:\\+u001b\[\d+m)?(\w+)`,
		`.*?"PRIORITY"\s*:\s*"?([0-7])\b`,
		`.*?"short_message.*?"level`+quote+`\s*:\s*([0-7])\b`, `.*?"level`+quote+`\s*:\s*([0-7]),.*?"short_message`,
		`.*?"record`+quote+`: \{.*?"level`+quote+`: \{[^{}]*"name`+quote+`: `+quote+`(\w+)`)

	wrapped, isWrapped := groups.of(`(\s*\{)` + strings.TrimPrefix(wrapper, `\s*\{`))
	logfmt, inLogfmt := groups.of(`(?:[^\s="]+=(?:` + quote + `(?:[^"\\]|\\.)*?` + quote + `|\S*)\s+)*?` + keys + `=(?:` + quote + `)?((?i:` + words + `))\b`)
	signed, inSigned := groups.of(signedHeaders...)
	text, inText := groups.of(headerForms(words, keys)...)

	// Text counts unless it is that of a JSON line that wraps none.
	ifText := "{{if or " + isWrapped + " (not " + isObject + ")}}"
	named := "{{$l := or ." + usualNamed + " " + inJSON + "}}{{if not $l}}" + ifText + "{{$l = " + inLogfmt + "}}{{end}}{{end}}"
	withoutGuess, label := r.labelLikeGuess()
	// Only a line that may wrap text is worth the pattern for text.
	ifWorthIt := `{{$l := __line__}}{{if or (not ` + isObject + `) (contains "\"log\"" $l) (contains "\"MESSAGE\"" $l)}}{{$l}}{{end}}`
	return readUsual(r.OwnField) + ` | label_format _whole="{{__line__}}"` + withoutGuess +
			" | line_format " + logql.Quote(unlessUsual("", "{{$l := __line__}}"+withoutDecoys()+withoutIdleMiddle(r.OwnField)+"{{$l}}")) +
			" | regexp " + logql.Quote(start+`\s*`+object+`(?:`+json+`|`+pino+`|`+signedJSON+`)?`) +
			" | line_format " + logql.Quote(ifWorthIt) +
			" | regexp " + logql.Quote(start+`(?:`+wrapped+`(?:`+criPrefix+`)?)?(?:\{\\"|`+logfmt+`|`+signed+`|`+text+`)`) +
			" | label_format " + namedLevel + "=" + logql.Quote(named+"{{or $l"+label+"}}") +
			", " + otherLevel + "=" + logql.Quote(`{{$l := ""}}`+ifText+"{{$l = or "+inSigned+" "+inText+"}}{{end}}"+
			"{{$l = or ."+usualOther+" "+inPino+" $l "+inSignedJSON+"}}"+signsAsLevels("$l")) +
			` | line_format "{{._whole}}" | drop _whole, ` + strings.Join(append(groups.all, usualNamed, usualOther), ", "),
		[]string{namedLevel, otherLevel}
}

// withoutDecoys is a template that takes out of $l what the patterns would take for its level: a
// shipper's JSON that has a container's labels, unless it states a level itself, and Serilog's properties.
func withoutDecoys() string {
	marks, wrapped := []string{`"labels"`}, "or .log"
	for _, key := range messageMarks {
		marks, wrapped = append(marks, `"`+key+`"`), wrapped+" (and ."+key+" .message)"
	}
	return `{{if and (hasPrefix "{" $l) (` + containsAny("$l", marks) + `)}}{{with fromJson $l}}{{if not (or .level .severity .PRIORITY)}}` +
		`{{with ` + wrapped + `}}{{if eq (printf "%T" .) "string"}}{{$l = .}}{{end}}{{end}}{{end}}{{end}}{{end}}` +
		`{{if and (contains "\"@m" $l) (not (contains "\"@l" $l))}}{{if or (contains "\"@i" $l) (count ` + logql.Quote(levelProperty) + ` $l)}}` +
		`{{$l = "{\"@t\":0,\"@m\":0}"}}{{end}}{{end}}`
}

// labelLikeGuess returns stages that empty Loki's guess where some streams have a label of its name,
// and a template's expression for that label. A logfmt stage empties the field that it is asked for,
// unless that is a stream label.
func (r LevelReader) labelLikeGuess() (stages, value string) {
	if r.Guess == r.OwnField || r.Guess == logdata.DetectedLevel || !slices.Contains(r.Labels, r.Guess) {
		return "", ""
	}
	return ` | line_format "" | logfmt ` + r.Guess + ` | line_format "{{._whole}}"`, " ." + r.Guess
}

// signsAsLevels writes a template for the level that a variable's sign or pino's number stands for, or else its word.
func signsAsLevels(variable string) string {
	var template strings.Builder
	for rank, own := range signs {
		template.WriteString("if eq " + variable + ` "` + strings.Join(own, `" "`) + `" "` + strconv.Itoa(10*rank+10) + `"}}` + levels[rank] + "{{else ")
	}
	return "{{" + template.String() + "}}{{" + variable + "}}{{end}}"
}

// Level reads the labels of a total. It is empty if they state none. Unless final, parsing could change it.
func (r LevelReader) Level(labels map[string]string) (level string, final bool) {
	if own := logdata.ParseLevel(labels[r.OwnField]); own != "" {
		return own, true
	}
	var metadata, stream []logdata.Field
	for _, name := range r.Stored() {
		if field := (logdata.Field{Name: name, Value: labels[name]}); slices.Contains(r.Labels, name) {
			stream = append(stream, field)
		} else {
			metadata = append(metadata, field)
		}
	}
	if level := levelIn(metadata); level != "" {
		return level, r.OwnField == ""
	}
	return cmp.Or(logdata.ParseLevel(labels[namedLevel]), levelIn(stream), logdata.ParseLevel(labels[otherLevel])), false
}

// Totals splits a tally by the fields from which Level tells the level. Parsing every line is
// slow, so it does that only if what is stored with them leaves some level open.
func (r LevelReader) Totals(ctx context.Context, client *loki.Client, tally loki.Tally) ([]loki.Total, error) {
	tally.By = slices.Compact(slices.Sorted(slices.Values(slices.Concat(tally.By, r.Stored()))))
	totals, _, err := client.Totals(ctx, tally)
	isOpen := func(total loki.Total) bool {
		_, final := r.Level(total.Labels)
		return !final
	}
	if err != nil || !slices.ContainsFunc(totals, isOpen) {
		return totals, err
	}
	stage, fields := r.Parse()
	tally.Query, tally.By = tally.Query+stage, append(tally.By, fields...)
	totals, _, err = client.Totals(ctx, tally)
	return totals, err
}
