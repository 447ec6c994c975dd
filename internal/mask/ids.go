package mask

import (
	"slices"
	"strings"
)

const (
	traceIDDigits, spanIDDigits = 32, 16
	// Some libraries trim an id's leading zeros.
	fewestIDDigits = 14
)

var idOwners = wordsOf("trace span")

// isIDName holds for trace_id, traceId, otelSpanID, parent_span_id, span:id and the like.
func isIDName(name string) bool {
	rest, word := cutLastWord(strings.TrimSuffix(name, "_extracted"))
	if !hasSuffixFold(word, "id") {
		return false
	}
	_, owner := cutLastWord(rest)
	return (len(word) == len("id") && idOwners.has(owner)) ||
		hasSuffixFold(word, "traceid") || hasSuffixFold(word, "spanid") ||
		hasSuffixFold(name, "span:parentID")
}

// These name an id only if a whole one follows. Serilog writes @tr and @sp, which Loki stores as
// _tr and _sp.
var looseIDNames = wordsOf("trace traces span spans tr sp b3 traceparent")

// isID holds for the value of a field that is a trace or span id.
func isID(name, value string) bool {
	return len(value) <= traceIDDigits && hexDigits.all(value) && namesID(name, len(value))
}

// namesID holds if a name makes an id of so many hex digits.
func namesID(name string, length int) bool {
	if name == "trace_id" {
		return true // nearly every line has one
	}
	_, word := cutLastWord(name)
	return isIDName(name) || ((length == traceIDDigits || length == spanIDDigits) && looseIDNames.has(word))
}

var (
	idGapBytes  = setOf(" :=\"'\\[(/>")
	idNameBytes = setOf(alnumBytes + "_-.:")
)

// A hexField is a name, and the length of the run of hex digits after it.
type hexField struct {
	name   string
	digits int
}

// isInID holds if text[from:to] is within a trace or span id, or within one and its name. An
// organisation's patterns spare those: one for card numbers would otherwise break the digits in
// them. Other hex digits are not spared.
func (v *view) isInID(from, to int) bool {
	text := v.text
	if !hexDigits.at(text, to-1) {
		return false
	}
	start := hexDigits.start(text, to, traceIDDigits+1)
	end := hexDigits.end(text[:min(len(text), to+traceIDDigits+1)], to)
	if end-start < fewestIDDigits || end-start > traceIDDigits || alnums.at(text, end) {
		return false
	}
	isThis := func(id string) bool { return strings.EqualFold(id, text[start:end]) }
	if from >= start && slices.ContainsFunc(v.ids, isThis) {
		return true
	}
	if pair, ok := idPairAround(text, start, end); ok {
		return from >= pair
	}
	gap := idGapBytes.start(text, start, len(`\\\": \\\"`))
	name := idNameBytes.start(text, gap, longestName)
	if from < name || (text[name:gap] == v.lastOther.name && end-start == v.lastOther.digits) {
		return false
	}
	if namesID(text[name:gap], end-start) {
		return true
	}
	v.lastOther = hexField{text[name:gap], end - start}
	return false
}

// idPairAround finds the start of a trace id that is joined to a span id, if text[start:end] is
// either. That shape names them in a traceparent, in B3's and Jaeger's headers and in Spring's log
// lines.
func idPairAround(text string, start, end int) (from int, ok bool) {
	from = start
	if end-start == spanIDDigits {
		from = start - 1 - traceIDDigits
	}
	joint, to := from+traceIDDigits, from+traceIDDigits+1+spanIDDigits
	return from, from >= 0 && to <= len(text) && strings.IndexByte("-,:", text[joint]) >= 0 &&
		!alnums.at(text, from-1) && hexDigits.all(text[from:joint]) &&
		hexDigits.all(text[joint+1:to]) && !alnums.at(text, to)
}
