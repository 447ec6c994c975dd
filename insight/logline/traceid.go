package logline

import (
	"regexp"
	"strings"

	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/query/logql"
)

// In text an id counts only beside its name: 32 hex digits alone are as likely a hash or a request's id.
var traceIDInText = regexp.MustCompile(`^(?i)trace(?:[_.-]?id["']?\s*[:=]?\s*["'\[]?([0-9a-f]{32}|[0-9a-f]{16})(?:[^\w-]|$)` +
	`|parent["']?\s*[:=]\s*["']?00-([0-9a-f]{32})-)`)

// TraceID is the line's trace as 32 lower-case hex digits, or empty. body is the entry's Body.
func TraceID(e logdata.Entry, body logdata.Body) string {
	own := unwrap(e, body)
	for _, fields := range [][]logdata.Field{e.Metadata, own.wrapper, own.body.Fields, e.Parsed, e.Labels} {
		for _, field := range fields {
			if id := FieldTraceID(field); id != "" {
				return id
			}
		}
	}
	// In a structured line, an id inside some other field may be that of any trace.
	if own.body.Parser != "" {
		return ""
	}
	const searched = 4 << 10
	text := own.text[:min(len(own.text), searched)]
	for at := 0; at+len("trace") < len(text); at++ {
		if text[at]|0x20 != 't' || text[at+1]|0x20 != 'r' || text[at+2]|0x20 != 'a' || (at > 0 && logql.IsOfName(rune(text[at-1]))) {
			continue
		}
		if found := traceIDInText.FindStringSubmatch(text[at:]); found != nil {
			return wholeTraceID(found[1] + found[2])
		}
	}
	trace, _ := idsInBrackets(text)
	return wholeTraceID(trace)
}

// idsInBrackets reads Spring Boot's [trace-span] and Sleuth's [service,trace,span], in a line's header.
func idsInBrackets(text string) (trace, span string) {
	const headerBytes = 300
	rest := text[:min(len(text), headerBytes)]
	for {
		_, opened, found := strings.Cut(rest, "[")
		if !found {
			return "", ""
		}
		var inside string
		inside, rest, _ = strings.Cut(opened, "]")
		trace, span, _ = strings.Cut(inside, "-")
		if _, ids, isList := strings.Cut(inside, ","); isList {
			trace, span, _ = strings.Cut(ids, ",")
			span, _, _ = strings.Cut(span, ",")
		}
		if (len(trace) == 32 || len(trace) == 16) && len(span) == 16 && isHex(trace) && isHex(span) {
			return trace, span
		}
	}
}

// SpanID is the span that the line was written in, in lower case, or empty.
func SpanID(e logdata.Entry, body logdata.Body) string {
	own := unwrap(e, body)
	for _, fields := range [][]logdata.Field{e.Labels, e.Metadata, own.wrapper, own.body.Fields} {
		for _, field := range fields {
			if field.Value != "" && conventions.SpanID.IsField(field.Name) {
				return strings.ToLower(field.Value)
			}
		}
	}
	if own.body.Parser != "" {
		return ""
	}
	_, span := idsInBrackets(own.text)
	return strings.ToLower(span)
}

// FieldTraceID is the trace that a field names, or empty if it is not about the line's trace or holds no valid id.
func FieldTraceID(f logdata.Field) string {
	switch {
	case conventions.TraceID.IsField(f.Name):
		return wholeTraceID(withoutVendorForm(f.Value))
	case conventions.TraceParent.IsField(f.Name):
		if parts := strings.SplitN(f.Value, "-", 5); len(parts) == 4 {
			return wholeTraceID(parts[1])
		}
	}
	return ""
}

// withoutVendorForm reads Google Cloud's projects/NAME/traces/ID and X-Ray's 1-TIME-REST@SEGMENT.
func withoutVendorForm(value string) string {
	if len(value) <= 32 { // a bare id
		return value
	}
	if _, id, isGoogle := strings.Cut(value, "/traces/"); isGoogle {
		return id
	}
	const xrayLength = len("1-5759e988-bd862e3fe1be46a994272793")
	if len(value) >= xrayLength && strings.HasPrefix(value, "1-") && value[10] == '-' {
		return value[2:10] + value[11:xrayLength]
	}
	return value
}

func isHex(text string) bool {
	all := true
	for i := range len(text) {
		all = all && hexDigits[text[i]]
	}
	return all
}

// A table, as comparisons mispredict on every other digit of a random id.
var hexDigits = func() (table [256]bool) {
	for _, digit := range []byte("0123456789abcdefABCDEF") {
		table[digit] = true
	}
	return table
}()

// wholeTraceID restores the leading zeros that some libraries trim. All zeros means that there was no trace.
func wholeTraceID(text string) string {
	const zeros, fewest = "00000000000000000000000000000000", 15
	if len(text) < fewest || len(text) > len(zeros) || !isHex(text) || text == zeros[:len(text)] {
		return ""
	}
	// Datadog's libraries write a 64-bit id in decimal, which takes up to 20 digits.
	if len(text) != 16 && len(text) <= 20 && strings.Trim(text, "0123456789") == "" {
		return ""
	}
	return zeros[len(text):] + strings.ToLower(text)
}
