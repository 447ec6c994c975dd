package mask

import (
	"html"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// nothing is what a colour code or a carriage return stands for, since Clean drops them.
const nothing rune = -1

// A layer is one way to escape characters.
type layer struct {
	opener byte
	// read returns the character that the escape at text[at] stands for, and its length, which is 0
	// if it is none.
	read func(text string, at int) (char rune, length int)
}

// layers are in the order in which they usually wrap each other. A form's + is last, since it may
// be meant as it is.
var layers = [...]layer{{'\\', readBackslash}, {'&', readEntity}, {'%', readPercent}, {'+', readPlus}}

// outerLayer is nil for a text without escapes.
func outerLayer(text string) *layer {
	for i := range layers {
		if _, _, length := layers[i].next(text, 0); length > 0 {
			return &layers[i]
		}
	}
	return nil
}

// next finds the first escape at or after from. If there is none, at is the text's end and length
// is 0.
func (l *layer) next(text string, from int) (at int, char rune, length int) {
	for {
		skipped := strings.IndexByte(text[from:], l.opener)
		if skipped < 0 {
			return len(text), nothing, 0
		}
		at = from + skipped
		if char, length = l.read(text, at); length > 0 {
			return at, char, length
		}
		from = at + 1
	}
}

func (l *layer) undo(text string) string {
	var plain strings.Builder
	plain.Grow(len(text))
	for from := 0; from < len(text); {
		at, char, length := l.next(text, from)
		plain.WriteString(text[from:at])
		if char != nothing {
			plain.WriteRune(char)
		}
		from = at + length
	}
	return plain.String()
}

// carry marks in a text what inner marks in undo(text). It leaves no escape half hidden, which
// would break JSON.
func (l *layer) carry(text string, inner, outer marks) {
	innerEnd, outerEnd := inner.end(), min(outer.end(), len(text))
	for from, plain := 0, 0; from < len(text) && (plain < innerEnd || from < outerEnd); {
		at, char, length := l.next(text, from)
		for start, end := range inner.runs(plain, plain+at-from) {
			outer.set(from+start-plain, from+end-plain, len(text))
		}
		plain += at - from
		size := max(utf8.RuneLen(char), 0)
		isWithinSecret := size == 0 && plain > 0 && inner.has(plain-1) && inner.has(plain)
		if isWithinSecret || inner.hasAny(plain, plain+size) || outer.hasAny(at, at+length) {
			outer.set(at, at+length, len(text))
		}
		from, plain = at+length, plain+size
	}
}

// isEscapedJSON holds for JSON with backslashes, all of which are surely escapes. In a line that was
// put together by hand, that of "CORP\nancy" may be none.
func isEscapedJSON(text string) bool {
	if !strings.HasPrefix(text, `{"`) {
		return false
	}
	lastEnd := -1
	for at := strings.IndexByte(text, '\\'); at >= 0; at = indexByteFrom(text, '\\', lastEnd) {
		_, length := readBackslash(text, at)
		isInWord := alnums.at(text, at+1) && alnums.at(text, at+2) && at != lastEnd
		if length == 0 || (isInWord && !strings.HasPrefix(text[at:], `\u00`)) {
			return false
		}
		lastEnd = at + length
	}
	return lastEnd > 0
}

// readBackslash knows the escapes of JSON, Go, Python, C, JavaScript and nginx.
func readBackslash(text string, at int) (rune, int) {
	char, length := readBackslashAlone(text[at:])
	switch char {
	case '\r':
		return nothing, length
	case escapeChar:
		if rest := text[at+length:]; byteAt(rest, 0) == '[' && sequenceLength(rest) > 0 {
			return nothing, length + sequenceLength(rest)
		}
	}
	return char, length
}

func readBackslashAlone(text string) (rune, int) {
	const short, controls = "nrtbfe", "\n\r\t\b\f\x1b"
	switch next := byteAt(text, 1); {
	case next == 'u' && byteAt(text, 2) == '{':
		count := hexDigits.end(text[:min(len(text), len(`\u{10ffff`))], 3) - 3
		if char, ok := number(text, 3, count, 16); ok && byteAt(text, 3+count) == '}' {
			return char, count + len(`\u{}`)
		}
	case next == 'u':
		return readUTF16(text)
	case next == 'U':
		if char, ok := number(text, 2, 8, 16); ok {
			return char, len(`\U0010ffff`)
		}
	case next == 'x':
		return readBytes(text, `\x`, 2, 16)
	case digits[next]:
		return readBytes(text, `\`, 3, 8)
	case strings.IndexByte(short, next) >= 0:
		return rune(controls[strings.IndexByte(short, next)]), 2
	case next > ' ' && next <= '~' && !alnums[next]:
		return rune(next), 2
	}
	return 0, 0
}

func readUTF16(text string) (rune, int) {
	const length = len(`\u0000`)
	first, err := strconv.ParseUint(text[2:min(length, len(text))], 16, 16)
	if err != nil || len(text) < length {
		return 0, 0
	}
	if !utf16.IsSurrogate(rune(first)) {
		return rune(first), length
	}
	if len(text) >= 2*length && strings.HasPrefix(text[length:], `\u`) {
		second, _ := strconv.ParseUint(text[length+2:2*length], 16, 16)
		if char := utf16.DecodeRune(rune(first), rune(second)); char != utf8.RuneError {
			return char, 2 * length
		}
	}
	return utf8.RuneError, length
}

// readBytes reads a character that is escaped byte by byte. What is not UTF-8 is Latin-1, as Python
// writes it.
func readBytes(text, prefix string, count, base int) (rune, int) {
	var encoded [utf8.UTFMax]byte
	each, read := len(prefix)+count, 0
	for !utf8.FullRune(encoded[:read]) && strings.HasPrefix(text[read*each:], prefix) {
		value, ok := number(text, read*each+len(prefix), count, base)
		if !ok || value > 0xff {
			break
		}
		encoded[read] = byte(value) //nolint:gosec // checked above
		read++
	}
	char, size := utf8.DecodeRune(encoded[:read])
	if size == 1 {
		char = rune(encoded[0])
	}
	return char, size * each
}

// number reads a character's code, of so many digits at text[from].
func number(text string, from, count, base int) (rune, bool) {
	if from+count > len(text) || !hexDigits.all(text[from:from+count]) {
		return 0, false
	}
	value, err := strconv.ParseInt(text[from:from+count], base, 32)
	return rune(value), err == nil && utf8.ValidRune(rune(value))
}

func readPercent(text string, at int) (rune, int) { return readBytes(text[at:], "%", 2, 16) }

var entityBytes = setOf(alnumBytes + "#")

// readEntity knows those of HTML and XML.
func readEntity(text string, at int) (rune, int) {
	const longest = len("&#x10ffff;")
	text = text[at:min(at+longest, len(text))]
	end := entityBytes.end(text, 1)
	if byteAt(text, end) != ';' {
		return 0, 0
	}
	plain := html.UnescapeString(text[:end+1])
	if char, size := utf8.DecodeRuneInString(plain); size == len(plain) {
		return char, end + 1
	}
	return 0, 0
}

// readPlus takes a + within a word for a form's space. Nearly every line has a time, so that of a
// zone is not one.
func readPlus(text string, at int) (rune, int) {
	const longestFraction = 9
	before := byteAt(text, digits.start(text, at, longestFraction)-1)
	isZone := digits.at(text, at-1) && digits.at(text, at+1) && (before == ':' || before == '.')
	if at == 0 || spaces.at(text, at-1) || isZone {
		return 0, 0
	}
	return ' ', 1
}
