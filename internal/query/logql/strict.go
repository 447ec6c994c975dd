package logql

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/prometheus/common/model"

	"example.com/spanglass/internal/fault"
)

// plainSymbols are all that LogQL has outside strings, comments and ranges.
const plainSymbols = "{}(),=!~|<>+-*/%^"

// lexStrictly is lex for text that Loki is sure to cut in the same places. It refuses any other.
// Each string comes back in double quotes, with nothing in it that needs them unescaped.
func lexStrictly(query string) ([]token, error) {
	if !utf8.ValidString(query) || strings.ContainsRune(query, 0) {
		return nil, unreadable("it has a NUL or bytes that are not UTF-8").
			WithHint(`Inside double quotes, write such a byte as an escape, like \x00.`)
	}
	tokens, end := lex(query), 0
	for i, t := range tokens {
		var err error
		if tokens[i].text, err = t.strictly(); err != nil {
			return nil, err
		}
		end = t.to
	}
	for rest := query[end:]; rest != ""; {
		length := blankLength(rest)
		if strings.HasPrefix(rest, "/*") && !strings.HasSuffix(rest[2:length], "*/") {
			return nil, unreadable("a comment is not closed").WithHint("End it with */.")
		}
		rest = rest[length:]
	}
	return tokens, nil
}

func (t token) strictly() (string, error) {
	switch t.kind {
	case quoted:
		return requote(t.text)
	case interval:
		length, isClosed := strings.CutSuffix(t.text[1:], "]")
		if _, err := model.ParseDuration(length); err != nil || !isClosed {
			return "", unreadable("%.40q is not a range", t.text).WithHint("Write a range such as [5m].")
		}
	case word:
		isForeign := func(char rune) bool { return char >= utf8.RuneSelf && char != 'µ' }
		if strings.ContainsFunc(t.text, isForeign) {
			return "", unreadable("%.40q is not a name", t.text).
				WithHint("Names have only the letters a to z, digits and underscores. Put text in double quotes.")
		}
	case symbol:
		if !strings.Contains(plainSymbols, t.text[:1]) {
			return "", unreadable("%q has no meaning outside a string", t.text).
				WithHint("Put text in double quotes, and fill in any variable.")
		}
	}
	return t.text, nil
}

func requote(text string) (string, error) {
	switch {
	case text[0] == '\'':
		return "", unreadable("LogQL has no single quotes").WithHint("Use double quotes or backticks.")
	case text[0] == '`' && len(text) > 1 && strings.HasSuffix(text, "`"):
		return Quote(text[1 : len(text)-1]), nil // Unquote would drop carriage returns; Loki keeps them.
	}
	content, err := strconv.Unquote(text)
	if err != nil {
		return "", unreadable("the string %.40q is not closed, or has an unknown escape", text).
			WithHint("In double quotes, write a backslash as two and a line break as \\n; or use backticks.")
	}
	return Quote(content), nil
}

func unreadable(format string, args ...any) *fault.Error {
	return fault.BadQuery("parse error in the query: "+format, args...)
}
