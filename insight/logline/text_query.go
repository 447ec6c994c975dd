package logline

import (
	"strings"

	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/internal/query/logql"
)

// terminalCodes are what the connector takes out of a line.
const terminalCodes = `\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b]*(?:\a|\x1b\\)|\r`

// Texts has Loki read a line as tools show it, and as unwrap does. Loki compiles a template's regex
// anew for each line, so each stands behind a cheap test.
func Texts() filter.LineTexts {
	const cleaned = `{{if or (contains "\x1b" $t) (contains "\r" $t)}}{{$t = regexReplaceAll ` + "`" + terminalCodes + "`" + ` $t ""}}{{end}}`
	var mentions, members []string
	for key := range strings.SplitSeq(wrapperKeys, "|") {
		mentions, members = append(mentions, `(contains `+logql.Quote(`"`+key+`"`)+` $l)`), append(members, "."+key)
	}
	for _, key := range messageMarks {
		mentions, members = append(mentions, `(contains `+logql.Quote(`"`+key+`"`)+` $l)`), append(members, "(and ."+key+" .message)")
	}
	return filter.LineTexts{
		Shown: `{{$t := __line__}}` + cleaned + `{{$t}}`,
		Inner: `{{$t := ""}}{{$l := __line__}}` +
			`{{if contains " std" (trunc 40 $l)}}{{$l = regexReplaceAll ` + "`^" + criPrefix + "`" + ` $l ""}}{{$t = $l}}{{end}}` +
			`{{if and (hasPrefix "{" $l) (or ` + strings.Join(mentions, " ") + `)}}{{with fromJson $l}}` +
			`{{with or ` + strings.Join(members, " ") + `}}{{if eq (printf "%T" .) "string"}}{{$t = .}}{{end}}{{end}}{{end}}{{end}}` +
			`{{if contains " std" (trunc 40 $t)}}{{$t = regexReplaceAll ` + "`^" + criPrefix + "`" + ` $t ""}}{{end}}` +
			cleaned + `{{trimSuffix "\n" $t}}`,
		// Single characters side by side would become a class, for which Loki has no quick search.
		Disguised: `"` + strings.ReplaceAll(wrapperKeys, "|", `"|\r|"`) + `"|\x1b|"` + strings.Join(messageMarks, `"|"`) + `"`,
		Wrapped:   ` std(?:out|err) `,
	}
}
