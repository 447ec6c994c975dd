package logline

import (
	"regexp"
	"slices"
	"strings"

	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/logdata"
)

// longestListing is twice what is read of a message to find its pattern.
const longestListing = 2000

// Message is what the line says. Of a structured line it leaves out the other fields, whose keys would make all lines
// look alike. body is the entry's Body.
func Message(e logdata.Entry, body logdata.Body) string {
	own := unwrap(e, body)
	// A program's own JSON may have a field named log beside its message.
	for _, field := range own.wrapper {
		if field.Name != own.key && field.Value != "" && conventions.Message.IsField(field.Name) {
			own.body = logdata.Body{Parser: "json", Fields: own.wrapper}
		}
	}
	body = own.body
	var parts []string
	for _, fact := range []conventions.Fact{conventions.Message, conventions.ErrorMessage} {
		at := slices.IndexFunc(body.Fields, func(field logdata.Field) bool {
			isZaps := fact == conventions.Message && field.Name == "M" && isOfZap(body.Fields)
			return field.Value != "" && (isZaps || fact.IsField(field.Name))
		})
		if at >= 0 {
			parts = append(parts, body.Fields[at].Value)
		}
	}
	switch {
	case parts != nil:
		return strings.Join(parts, ": ")
	case body.Parser != "json":
		return withException(joinHeader(strings.TrimRight(own.text, "\n")))
	}
	// Compact JSON would be one long word.
	room := longestListing
	for _, field := range body.Fields {
		if room <= 0 {
			break
		}
		parts = append(parts, field.Name+"="+field.Value)
		room -= len(field.Name) + len(field.Value) + len("= ")
	}
	return strings.Join(parts, " ")
}

// loneHeader is a first line that holds no message, with the scopes that .NET lists after it.
var loneHeader = regexp.MustCompile(`^(.*\b(?:trce|dbug|info|warn|fail|crit): \S+\[\d+\]|\w{3} \d\d?, \d{4} \d\d?:\S+ (?:[AP]M )?\S+ \S+)` +
	`(?:\n +=> .*)*\n *`)

// joinHeader moves the message of .NET's console and of java.util.logging up into the first line.
func joinHeader(text string) string {
	const longestHeader = 300
	if !strings.Contains(text[:min(len(text), longestHeader)], "\n") {
		return text
	}
	found := loneHeader.FindStringSubmatch(text[:min(len(text), longestListing)])
	if found == nil {
		return text
	}
	return found[1] + " " + text[len(found[0]):]
}

// thrown matches the type of an exception.
var thrown = regexp.MustCompile(`^[\w$.]+$`)

// withException adds to the first line the type of an exception below it, since one handler logs them all in the
// same words. That is the first type, and in Python's tracebacks the last.
func withException(text string) string {
	const longestSearch = 4000
	first, _, isSeveral := strings.Cut(text, "\n")
	if !isSeveral {
		return text
	}
	below := text[len(first):min(len(text), len(first)+longestSearch)]
	isTraceback := strings.Contains(below, "Traceback (most recent call last)")
	if isTraceback {
		below = text[max(len(first), len(text)-longestSearch):]
	}
	found := ""
	for line := range strings.Lines(below) {
		name, _, _ := strings.Cut(strings.TrimSpace(line), ":")
		isNamedSo := strings.HasSuffix(name, "Error") || strings.HasSuffix(name, "Exception")
		if isNamedSo && (found == "" || isTraceback) && thrown.MatchString(name) {
			found = name
		}
	}
	if strings.Contains(first, found) {
		return text
	}
	return first + " " + found + text[len(first):]
}
