package logdata

import (
	"errors"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/internal/query/syntax"
)

const (
	// Deeper fields are rarely filtered on, and a bound keeps the walk linear in the line.
	deepestField = 3
	// The fields of a line take many times its size, so only this many are read.
	mostFields = 1000
	// Loki refuses a longer label name. A nested field repeats the names of those around it.
	longestFieldName = 1024
	// Together, the names of a line's fields may repeat this many bytes, and so many more for each
	// byte of the line. Real lines repeat less than their own length.
	repeatedAtLeast, repeatedForAByte = 2048, 4
)

var errEnoughFields = errors.New("the line has too many fields")

// Body is what a line holds when it is structured.
type Body struct {
	// Parser is the LogQL stage that reads the line: json, logfmt, or empty for plain text.
	Parser string
	// Fields are in the line's order, under the names that the parser gives them.
	Fields []Field
}

// Body parses the line.
func (e Entry) Body() Body { return e.BodyIn(nil) }

// BodyIn is Body for a caller that reads line after line. It overwrites room, the fields of a Body that is done with.
func (e Entry) BodyIn(room []Field) Body {
	line := strings.TrimSpace(e.Line)
	if strings.HasPrefix(line, "{") {
		if fields := jsonFields(room[:0], line); len(fields) > 0 {
			return Body{Parser: "json", Fields: fields}
		}
	}
	if fields := logfmtFields(room[:0], line); len(fields) > 0 {
		return Body{Parser: "logfmt", Fields: fields}
	}
	return Body{}
}

// jsonLine reads the fields of one line after another. Their texts are parts of the line, unless they have escapes.
type jsonLine struct {
	line    string
	reader  strings.Reader
	decoder jsontext.Decoder
	// mayRepeat is how many more bytes the names of nested fields may take from those around them.
	mayRepeat int
}

// A reader that is kept holds on to its line, and to a buffer as long.
const longestPooledLine = 64 << 10

var jsonLines = sync.Pool{New: func() any { return new(jsonLine) }}

// jsonFields returns the fields before any syntax error, as a shipper may have cut the line.
func jsonFields(fields []Field, line string) []Field {
	j := jsonLines.Get().(*jsonLine)
	if len(line) <= longestPooledLine {
		defer jsonLines.Put(j)
	}
	j.line, j.mayRepeat = line, repeatedAtLeast+repeatedForAByte*len(line)
	j.reader.Reset(line)
	j.decoder.Reset(&j.reader, jsontext.AllowDuplicateNames(true))
	fields, _ = j.appendObject(fields, "", 1)
	return fields
}

// appendObject joins the keys of nested objects with underscores and skips arrays, as Loki's json stage does.
func (j *jsonLine) appendObject(fields []Field, prefix string, depth int) ([]Field, error) {
	if _, err := j.decoder.ReadToken(); err != nil {
		return fields, err
	}
	for j.decoder.PeekKind() != '}' {
		var err error
		if fields, err = j.appendMember(fields, prefix, depth); err != nil {
			return fields, err
		}
	}
	_, err := j.decoder.ReadToken()
	return fields, err
}

func (j *jsonLine) appendMember(fields []Field, prefix string, depth int) ([]Field, error) {
	key, err := j.text()
	if err != nil {
		return fields, err
	}
	if len(fields) == mostFields {
		return fields, errEnoughFields
	}
	// A level or a message may follow, whose name repeats nothing.
	if len(prefix) > j.mayRepeat {
		return fields, j.decoder.SkipValue()
	}
	j.mayRepeat -= len(prefix)
	name, kind := prefix+logql.FieldName(key), j.decoder.PeekKind()
	switch {
	case len(name) > longestFieldName:
		return fields, j.decoder.SkipValue()
	case kind == '{' && depth < deepestField:
		return j.appendObject(fields, name+"_", depth+1)
	case kind == '{', kind == '[', kind == 'n':
		return fields, j.decoder.SkipValue()
	}
	value, err := j.text()
	if err != nil {
		return fields, err
	}
	return append(fields, Field{name, value}), nil
}

// text reads a string, a number or a boolean.
func (j *jsonLine) text() (string, error) {
	raw, err := j.decoder.ReadValue()
	if err != nil {
		return "", err
	}
	end := int(j.decoder.InputOffset())
	text := j.line[end-len(raw) : end]
	switch {
	case text[0] != '"':
		return text, nil
	case strings.IndexByte(text, '\\') < 0:
		return text[1 : len(text)-1], nil
	}
	unescaped, err := jsontext.AppendUnquote(nil, raw)
	return mask.Clean(string(unescaped)), err
}

// logfmtFields reads a first line made only of key=value pairs. A sentence that merely holds some is plain text.
func logfmtFields(fields []Field, line string) []Field {
	for line != "" && line[0] != '\n' && len(fields) < mostFields {
		plain := 0
		for plain < len(line) && logql.IsOfName(rune(line[plain])) {
			plain++
		}
		end := plain
		for end < len(line) && line[end] != '=' && line[end] != '"' && !isBlank(line[end]) {
			end++
		}
		if end == 0 || end == len(line) || line[end] != '=' {
			return nil
		}
		name := line[:end]
		if plain < end {
			name = logql.FieldName(name)
		}
		value, rest := cutLogfmtValue(line[end+1:])
		fields = append(fields, Field{name, value})
		for line = rest; line != "" && (line[0] == ' ' || line[0] == '\t'); {
			line = line[1:]
		}
	}
	return fields
}

func cutLogfmtValue(text string) (value, rest string) {
	length := 0
	if !strings.HasPrefix(text, `"`) {
		for length < len(text) && !isBlank(text[length]) {
			length++
		}
		return text[:length], text[length:]
	}
	length = syntax.StringLength(text)
	if content, err := strconv.Unquote(text[:length]); err == nil {
		return mask.Clean(content), text[length:]
	}
	return text[:length], text[length:]
}

func isBlank(b byte) bool { return b <= ' ' && (b == ' ' || b == '\t' || b == '\n') }
