package board

import (
	"regexp"
	"slices"
	"strings"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/query/traceql"
)

var references = regexp.MustCompile(`\$\{(\w+)(?::\w+)?\}|\$(\w+)`)

// Filling is what stands for one variable.
type Filling struct {
	// Text is its value, or empty if only Pattern can express that.
	Text string
	// Pattern is a regular expression for it.
	Pattern string
	// Trusted lets Text stand outside a string whatever it holds.
	Trusted bool
}

// Fillings are those of all the variables, by name. Any other name is left as it is.
type Fillings map[string]Filling

// Fillings are what stands for the values in one query. All is .*, which also matches where a label
// is missing. Loki needs one label that is not, so there as few as it takes become .+ instead.
func (v Values) Fillings(language Language, text string) Fillings {
	fillings := Fillings{}
	for name, chosen := range v {
		fillings[name] = chosen.filling()
	}
	for _, name := range Mentions(text) {
		if language != LogQL || fillings[name].Text != "" {
			continue
		}
		filled, _ := fillings.Fill(language, text)
		if v[name].IsAll() && selectsEverything(filled) {
			fillings[name] = Filling{Pattern: ".+"}
		} else if len(v[name]) > 1 && len(logql.RegexWarnings(scansOf(filled))) > 0 {
			fillings[name] = Filling{Pattern: v[name].filling().Pattern + StaysRegex}
		}
	}
	return fillings
}

// StaysRegex matches everywhere, and takes no text. After a choice, it keeps Loki from replacing the
// regex by searches for text, with which (?:cart|checkout) would also match a field that is cart-v2.
const StaysRegex = `(?:\b|\B)`

func scansOf(query string) []logql.Scan {
	// Inspect would fail at an interval that is yet to be filled in.
	outline, _ := logql.Inspect(references.ReplaceAllString(query, "1m"))
	return outline.Scans
}

// Fill writes a query with these values. A value only ever matches itself, and cannot change what
// the query does.
func (v Values) Fill(language Language, text string) (string, error) {
	return v.Fillings(language, text).Fill(language, text)
}

// selectsEverything reports whether Loki would refuse a selector because it also matches streams
// without its labels.
func selectsEverything(query string) bool {
	needsLabel := func(m logql.Matcher) bool {
		return (m.Operator == "=" && m.Value != "") || (m.Operator == "=~" && m.Value != ".*") ||
			(m.Operator == "!=" && m.Value == "")
	}
	return slices.ContainsFunc(scansOf(query), func(scan logql.Scan) bool { return !slices.ContainsFunc(scan.Matchers, needsLabel) })
}

// Fill writes a query. Where a comparison for equality meets a pattern, it becomes a match.
func (f Fillings) Fill(language Language, text string) (string, error) {
	switch language {
	case LogJSON, TraceJSON:
		return f.inPipeline(text)
	case LogQL:
		return f.inQuery(logql.Split(text), logql.Quote)
	case TraceQL:
		return f.inQuery(traceql.Split(text), traceql.Quote)
	}
	return f.inQuery(promql.Split(text), promql.Quote)
}

// Mentions lists the names that a text writes as variables, whether or not there are such.
func Mentions(text string) (names []string) {
	for _, match := range references.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1]+match[2])
	}
	return names
}

// used reports whether text names any of the variables, and returns one that has only a pattern.
func (f Fillings) used(text string) (isUsed bool, patternOnly string) {
	for _, name := range Mentions(text) {
		filling, known := f[name]
		isUsed = isUsed || known
		if known && filling.Text == "" {
			patternOnly = name
		}
	}
	return isUsed, patternOnly
}

// expand fills in the content of a string. literal rewrites what stands between the variables.
func (f Fillings) expand(content string, asPattern bool, literal func(string) string) string {
	var out strings.Builder
	done := 0
	for _, at := range references.FindAllStringIndex(content, -1) {
		filling, known := f[Mentions(content[at[0]:at[1]])[0]]
		if !known {
			continue
		}
		out.WriteString(literal(content[done:at[0]]))
		if asPattern {
			out.WriteString(filling.Pattern)
		} else {
			out.WriteString(filling.Text)
		}
		done = at[1]
	}
	return out.String() + literal(content[done:])
}

func unchanged(text string) string { return text }

func needsOneValue(name string) error {
	return fault.Invalid("$%s stands for several values or all, but is used where only one will do", name).
		WithHint("Choose one value, or compare with = or =~.")
}
