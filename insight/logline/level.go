package logline

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/logdata"
)

// Level is the severity that the line's writer gave it: trace, debug, info, warn, error or fatal, or else empty.
// Loki's detected_level is not used, as it takes "no error found" for an error. body is the entry's Body.
func Level(e logdata.Entry, body logdata.Body) string {
	if level := levelIn(e.Metadata); level != "" {
		return level
	}
	own := unwrap(e, body)
	own.body.Fields = withoutLevelProperties(own.body.Fields)
	// What was said of this line comes before what was said of its whole stream.
	for _, fields := range [][]logdata.Field{own.wrapper, own.body.Fields, e.Parsed, e.Labels} {
		if level := levelIn(fields); level != "" {
			return level
		}
	}
	level := ""
	switch own.body.Parser {
	case "json":
		level = levelInJSON(own.body.Fields)
	case "":
		level = levelInText(own.text)
	}
	// journald gives all that a program prints one priority, so the text comes first.
	return cmp.Or(level, levelInJSON(own.wrapper))
}

// levelProperty in Serilog's template says that a field which is named like a level is a part of the message.
var levelProperty = `\{[@$]?(?i:` + strings.Join(conventions.Level.In(conventions.Lines), "|") + `)[}:,]`

var namesLevelProperty = regexp.MustCompile(levelProperty)

// withoutLevelProperties keeps only Serilog's own fields, if its others are known to hold no level.
// Its rendered form, which has no template, is known by its @i.
func withoutLevelProperties(fields []logdata.Field) []logdata.Field {
	if len(fields) < 3 || fields[0].Name != "_t" {
		return fields
	}
	if fields[2].Name != "_i" && (fields[1].Name != "_mt" || !namesLevelProperty.MatchString(fields[1].Value)) {
		return fields
	}
	return slices.DeleteFunc(slices.Clone(fields), func(field logdata.Field) bool { return !strings.HasPrefix(field.Name, "_") })
}

// isOfZap holds for JSON with zap's short development keys.
func isOfZap(fields []logdata.Field) bool { return len(fields) > 1 && fields[0].Name == "L" }

var levels = logdata.Levels()

// levelIn prefers a level's name to its number.
func levelIn(fields []logdata.Field) string {
	byNumber := ""
	for _, field := range fields {
		level := FieldLevel(field)
		if level != "" && !isLevelNumber(field.Name) {
			return level
		}
		byNumber = cmp.Or(byNumber, level)
	}
	return byNumber
}

// FieldLevel is the severity that a field states, or empty if it is not about severity or its value
// is unknown.
func FieldLevel(field logdata.Field) string {
	switch {
	case isLevelNumber(field.Name): // OpenTelemetry: four numbers a level
		return levelByNumber(field.Value, 1, 4)
	case conventions.Level.IsField(field.Name):
		return logdata.ParseLevel(field.Value)
	}
	return ""
}

func isLevelNumber(name string) bool { return conventions.LevelNumber.IsField(name) }

// levelInJSON reads the loggers that have no word for it. Outside their JSON, such a value may be about anything.
func levelInJSON(fields []logdata.Field) string {
	if len(fields) > 1 && fields[0].Name == "t__date" && fields[1].Name == "s" && fields[1].Value != "" { // MongoDB
		return levelOfSign(fields[1].Value[:1])
	}
	if isOfZap(fields) {
		return logdata.ParseLevel(fields[0].Value)
	}
	for _, field := range fields {
		switch {
		case field.Name == "level" && strings.HasSuffix(field.Value, "0"): // pino and Bunyan
			return levelByNumber(field.Value, 10, 10)
		case field.Name == "PRIORITY" && isDigits(field.Value): // journald
			return levelOfSign(field.Value)
		case field.Name == "level" && isDigits(field.Value) && slices.ContainsFunc(fields, isOfGELF):
			return levelOfSign(field.Value)
		case field.Name == "record_level_name": // Loguru
			return logdata.ParseLevel(field.Value)
		}
	}
	// Serilog's compact JSON leaves out the level Information.
	if len(fields) > 1 && fields[0].Name == "_t" && (fields[1].Name == "_mt" || fields[1].Name == "_m") {
		return "info"
	}
	return ""
}

func isOfGELF(field logdata.Field) bool { return field.Name == "short_message" }

// levelByNumber reads a scale on which trace starts at first, and each level is width numbers wide.
func levelByNumber(text string, first, width int) string {
	number, err := strconv.Atoi(text)
	if err != nil || number < first || number >= first+width*len(levels) {
		return ""
	}
	return levels[(number-first)/width]
}
