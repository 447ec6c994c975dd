package team

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/restriction"
)

// Every term and value is added to each selector of each query, and backends limit a query's length.
const (
	mostTerms      = 8
	mostValues     = 100
	maxLabelLength = 200
	maxValueLength = 200
)

var (
	plainLabel  = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)
	dottedLabel = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_./-]*$`)
	// scoped matches a name that starts with one of TraceQL's scopes.
	scoped        = regexp.MustCompile(`^(resource|span|event|link|instrumentation|parent|trace)[.:]`)
	namespaceForm = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)
)

// Signal is a kind of telemetry that a team is limited in by terms.
type Signal string

// The signals.
const (
	Metrics  Signal = "metrics"
	Logs     Signal = "logs"
	Traces   Signal = "traces"
	Profiles Signal = "profiles"
)

// ParseTerms reads terms such as namespace=pay,pay-staging. A value may be in quotes, and blank
// terms are skipped.
func (s Signal) ParseTerms(texts []string) (restriction.Terms, error) {
	var terms restriction.Terms
	for _, text := range texts {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		term, err := s.parseTerm(text)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(terms, func(had restriction.Term) bool { return had.Label == term.Label }) {
			return nil, fault.Invalid("%s: %s is named twice, and all terms must hold", s, term.Label).
				WithHint("To allow either value, write %s=a,b.", term.Label)
		}
		terms = append(terms, term)
	}
	if len(terms) > mostTerms {
		return nil, fault.Invalid("%s: there are %d terms, and the most is %d", s, len(terms), mostTerms)
	}
	return terms, nil
}

func (s Signal) parseTerm(text string) (term restriction.Term, err error) {
	if strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") {
		text = text[1 : len(text)-1]
	}
	label, values, isTerm := strings.Cut(text, "=")
	switch {
	case strings.ContainsAny(label, "!~") || strings.HasPrefix(values, "~"):
		return term, fault.Invalid("%s: %.80q is a pattern or a negation, and a team has only exact values",
			s, text).WithHint("List the values, as in namespace=pay,pay-staging.")
	case !isTerm:
		return term, fault.Invalid("%s: %.80q is not of the form label=value,value", s, text)
	}
	if term.Label, err = s.checkLabel(strings.TrimSpace(label)); err != nil {
		return term, err
	}
	term.Values, err = s.parseValues(term.Label, values)
	return term, err
}

func (s Signal) checkLabel(label string) (string, error) {
	form := plainLabel
	if s == Metrics || s == Traces {
		form = dottedLabel
	}
	if s == Traces {
		label = strings.TrimPrefix(strings.TrimPrefix(label, "resource."), ".")
		if scoped.MatchString(label) {
			return "", fault.Invalid("traces: %.80q is not a resource attribute", label).
				WithHint("Name one such as k8s.namespace.name or service.name.")
		}
	}
	switch {
	case strings.HasPrefix(label, "__"):
		return "", fault.Invalid("%s: %.80q is a backend's own label, and cannot limit a team", s, label)
	case len(label) > maxLabelLength || !dottedLabel.MatchString(label):
		return "", fault.Invalid("%s: %.80q is not the name of a label", s, label)
	case !form.MatchString(label):
		plain := strings.NewReplacer(".", "_", "/", "_", "-", "_").Replace(label)
		return "", fault.Invalid("%s: a label has only letters, digits and underscores, unlike %q", s, label).
			WithHint("It is probably stored as %s.", plain)
	}
	return label, nil
}

func (s Signal) parseValues(label, text string) (values []string, err error) {
	for more := true; more; {
		var value string
		if value, text, more, err = s.cutValue(label, strings.TrimSpace(text)); err != nil {
			return nil, err
		}
		switch {
		case value == "":
			return nil, fault.Invalid("%s: %s has an empty value", s, label).
				WithHint("Data without the label is never a team's.")
		case len(value) > maxValueLength || !utf8.ValidString(value) || strings.ContainsFunc(value, isUnseen):
			return nil, fault.Invalid("%s: a value of %s must be one line of up to %d bytes",
				s, label, maxValueLength)
		case !slices.Contains(values, value):
			values = append(values, value)
		}
		if len(values) > mostValues {
			return nil, fault.Invalid("%s: %s has more than %d values", s, label, mostValues)
		}
	}
	return values, nil
}

func isUnseen(r rune) bool { return !unicode.IsGraphic(r) }

// needsQuotes are the characters that more likely mean a slip than a value.
const needsQuotes = `,="'*|`

// cutValue takes the first value off a list.
func (s Signal) cutValue(label, text string) (value, rest string, more bool, err error) {
	if quoted, err := strconv.QuotedPrefix(text); err == nil && quoted[0] == '"' {
		value, _ = strconv.Unquote(quoted)
		rest, more = strings.CutPrefix(strings.TrimSpace(text[len(quoted):]), ",")
		if more || rest == "" {
			return value, rest, more, nil
		}
	}
	value, rest, more = strings.Cut(text, ",")
	switch value = strings.TrimSpace(value); {
	case strings.Contains(value, "="):
		err = fault.Invalid("%s: %.80q looks like a second term among the values of %s", s, value, label).
			WithHint("Give each term by itself, or put a value that holds = in double quotes.")
	case strings.ContainsAny(value, needsQuotes):
		err = fault.Invalid("%s: %.80q is not a plain value of %s, and there are no patterns", s, value, label).
			WithHint("List the exact values with commas. Put one that holds any of %s in double quotes.",
				needsQuotes)
	}
	return value, rest, more, err
}

// FormatTerms writes terms as ParseTerms reads them. It is never nil.
func FormatTerms(terms restriction.Terms) []string {
	texts := make([]string, len(terms))
	for i, term := range terms {
		values := slices.Clone(term.Values)
		for j, value := range values {
			if strings.ContainsAny(value, needsQuotes+"~{}") || value != strings.TrimSpace(value) {
				values[j] = strconv.Quote(value)
			}
		}
		texts[i] = term.Label + "=" + strings.Join(values, ",")
	}
	return texts
}

// parseNamespaces takes several in one text, split by commas or spaces.
func parseNamespaces(texts []string) (names []string, err error) {
	for name := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(texts, " "), ",", " ")) {
		if !namespaceForm.MatchString(name) {
			return nil, fault.Invalid("namespaces: %.80q is not the name of a Kubernetes namespace", name).
				WithHint("List the exact names, as in pay,pay-staging.")
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		if len(names) > mostValues {
			return nil, fault.Invalid("namespaces: there are more than %d", mostValues)
		}
	}
	return names, nil
}
