package traceql

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/syntax"
)

type lexemeKind int

const (
	end       lexemeKind = iota
	sign                 // an operator or a bracket
	keyword              // also with a scope, as span:id
	attribute            // with its scope
	number               // or a duration
	literal              // a string
)

// A lexeme is a token of a team's query, spelled so that Tempo cuts it in the same place when a
// space follows.
type lexeme struct {
	kind lexemeKind
	text string
}

// longestNumber bounds how far Tempo's lexer looks ahead. See padded.
const longestNumber = 40

var (
	// signs has each before those that it starts with.
	signs = []string{
		"{", "}", "(", ")", ",", "&&", "||", "|", "=~", "=", "!>>", "!<<", "&>>", "&<<", "!=", "!~", "!>",
		"!<", "&>", "&<", "&~", ">>", "<<", ">=", "<=", ">", "<", "~", "!", "+", "-", "*", "/", "%", "^",
	}
	attributeScopes = []string{"", "span", "resource", "event", "link", "instrumentation", "parent"}
	numberForm      = regexp.MustCompile(
		`^(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?:(?:\d+\.?\d*|\.\d+)(?:ns|us|µs|ms|[smhdwy]))+)$`)
)

// lexStrictly refuses all that it does not know. The last lexeme is the end.
func lexStrictly(query string) ([]lexeme, error) {
	if !utf8.ValidString(query) || strings.ContainsRune(query, 0) {
		return nil, unreadable("it has a NUL or bytes that are not UTF-8").
			WithHint(`Inside a string, write such a byte as an escape, like \x00.`)
	}
	lexemes := make([]lexeme, 0, len(query)/4+1)
	for rest := query; rest != ""; {
		switch {
		case strings.IndexByte(" \t\r\n", rest[0]) >= 0:
			rest = rest[1:]
		case strings.HasPrefix(rest, "//"):
			_, rest, _ = strings.Cut(rest, "\n")
		case strings.HasPrefix(rest, "/*"):
			var isClosed bool
			if _, rest, isClosed = strings.Cut(rest[2:], "*/"); !isClosed {
				return nil, unreadable("a comment is not closed").WithHint("End it with */.")
			}
		default:
			next, length, err := nextLexeme(rest)
			if err != nil {
				return nil, err
			}
			lexemes, rest = append(lexemes, next), rest[length:]
		}
	}
	return append(lexemes, lexeme{kind: end}), nil
}

func nextLexeme(rest string) (next lexeme, length int, err error) {
	first := rest[0]
	switch {
	case first == '"' || first == '`':
		length = syntax.StringLength(rest)
		content, err := strconv.Unquote(rest[:length])
		if err != nil {
			return next, 0, unreadable("the string %.40q is not closed, or has an unknown escape", rest[:length]).
				WithHint("In double quotes, write a backslash as two; or use backticks.")
		}
		return lexeme{literal, strconv.QuoteToASCII(content)}, length, nil
	case isDigit(first), first == '.' && len(rest) > 1 && isDigit(rest[1]):
		return readNumber(rest)
	case first == '.' || isLetter(first):
		return readWord(rest)
	}
	for _, known := range signs {
		if strings.HasPrefix(rest, known) {
			return lexeme{sign, known}, len(known), nil
		}
	}
	char, _ := utf8.DecodeRuneInString(rest)
	return next, 0, unreadable("%q has no meaning outside a string", char).
		WithHint("Put text in double quotes, and start a comment with //.")
}

func readNumber(rest string) (next lexeme, length int, err error) {
	for ; length < len(rest); length++ {
		char := rest[length]
		isExponentSign := (char == '-' || char == '+') && rest[length-1]|0x20 == 'e'
		if !isDigit(char) && !isLetter(char) && char != '.' && char < utf8.RuneSelf && !isExponentSign {
			break
		}
	}
	if length > longestNumber || !numberForm.MatchString(rest[:length]) {
		return next, 0, unreadable("%.40q is not a number or a duration", rest[:length]).
			WithHint("Write one such as 500, 0.99 or 1m30s.")
	}
	return lexeme{number, rest[:length]}, length, nil
}

func readWord(rest string) (next lexeme, length int, err error) {
	for length < len(rest) && (isLetter(rest[length]) || isDigit(rest[length]) || rest[length] == ':') {
		length++
	}
	scope := rest[:length]
	if !strings.HasPrefix(rest[length:], ".") || !slices.Contains(attributeScopes, scope) {
		return lexeme{keyword, scope}, length, nil
	}
	nameLength, err := measureName(rest[length+1:])
	length += 1 + nameLength
	return lexeme{attribute, rest[:length]}, length, err
}

// measureName measures an attribute's name, in which comment signs and backticks are ordinary.
func measureName(rest string) (length int, err error) {
	inQuotes := false
	for length < len(rest) {
		char, size := utf8.DecodeRuneInString(rest[length:])
		if !inQuotes && (unicode.IsSpace(char) || strings.ContainsRune("{}()=~!<>&|^,", char)) {
			break
		}
		switch {
		case char == '"':
			inQuotes = !inQuotes
		case char == '\\' && inQuotes:
			if !strings.HasPrefix(rest[length+1:], `"`) && !strings.HasPrefix(rest[length+1:], `\`) {
				return 0, unreadable("the name of an attribute has an unknown escape").
					WithHint(`A quoted name knows only \" and \\.`)
			}
			size++
		}
		length += size
	}
	if length == 0 || inQuotes {
		return 0, unreadable("the name of an attribute is missing, or its quotes are not closed").
			WithHint(`Write one such as span.http.route or span."odd name".`)
	}
	return length, nil
}

func isDigit(char byte) bool  { return '0' <= char && char <= '9' }
func isLetter(char byte) bool { return char == '_' || ('a' <= char|0x20 && char|0x20 <= 'z') }

func unreadable(format string, args ...any) *fault.Error {
	return fault.BadQuery("parse error in the query: "+format, args...)
}
