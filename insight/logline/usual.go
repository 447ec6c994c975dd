package logline

import (
	"strings"

	"example.com/spanglass/internal/query/logql"
)

// Loki's regexes for all formats take half a millisecond a line. Most lines have one of a few openings that a small
// regex reads in a hundredth of that, and those are spared the rest.

// The fields that readUsual adds: a level that the line names as such, and one that stands in its header.
const usualNamed, usualOther = "_un", "_uo"

// readUsual returns a stage. An own key comes before all others, so with one there is none.
func readUsual(ownKey string) (stage string) {
	if ownKey != "" {
		return ""
	}
	const (
		words  = "trace|debug|info|warning|warn|error|fatal"
		text   = `"(?:[^"\\]|\\.)*"`
		object = `\{(?:` + text + `|[^"{}]|\{[^{}]*\})*\}`
		member = `"[^"]*": ?(?:` + text + `|[-\w.]+|` + object + `), ?`
		json   = `\{(?:` + member + `)*?"(?:level|severity|levelname)": ?"(?:\\u001b\[\d+m)?`
		logfmt = `(?:(?:t|ts|time)=(?:"[^"]*"|\S+) )?level=`
	)
	// Serilog's lines are passed over, as their properties may be named like levels.
	return " | regexp " + logql.Quote(`^(?:`+criPrefix+`)?(?:\{"@t"|(?:`+json+`|`+logfmt+`)(?P<`+usualNamed+`>(?i:`+words+`))["\\ ]|`+
		`[\d[][-\d:.,TZ+/\] ]*[ []`+`(?P<`+usualOther+`>`+strings.ToUpper(words)+`)[] :])`)
}

// unlessUsual writes a template that has one text for lines whose level readUsual found, and another for the rest.
func unlessUsual(usual, others string) string {
	return "{{if or ." + usualNamed + " ." + usualOther + "}}" + usual + "{{else}}" + others + "{{end}}"
}
