package mask

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// shortestCopy is the least length at which a text that equals a secret is taken for a copy of it,
// and not for chance.
const shortestCopy = 6

// mostRemembered bounds the secrets, and the ids, that are searched for in each part of a record.
// One with more is a dump, whose secrets the rules find by themselves.
const mostRemembered = 256

// Record is a log line with its fields, or a label set. What is hidden in one part of it is hidden
// in the others.
type Record struct {
	pass *Pass
	ids  []string
	// secrets are the hidden texts, with and without their escapes.
	secrets []string

	line, shownLine string
	hidden          marks
}

// Record starts an empty record. It is valid until the pass starts another.
func (p *Pass) Record() *Record {
	r := &p.record
	*r = Record{pass: p, ids: r.ids[:0], secrets: r.secrets[:0]}
	return r
}

// Add makes a field part of the record. Add all of them before the line.
func (r *Record) Add(f *Field) {
	switch {
	case !r.pass.meter.Spend(1):
	case f.isID && len(r.ids) < mostRemembered:
		r.ids = append(r.ids, f.rawValue)
	case f.hidden != nil && !f.isGuess:
		r.learn(f.rawValue, f.hidden)
	}
}

// HasSecrets reports whether anything was hidden. If not, each field's own Name and Value are final.
func (r *Record) HasSecrets() bool { return len(r.secrets) > 0 }

// Line masks the record's line. Call it before asking for the fields.
// If it was formatted from the fields, even a short or plain secret of theirs is no chance in it.
func (r *Record) Line(text string, isFormatted bool) string {
	if r.pass.Stopped() {
		return Mark
	}
	r.line = Clean(text)
	r.hidden = r.pass.find(r.line, r.ids, 0)
	r.markCopies(r.line, &r.hidden, isFormatted)
	if r.hidden != nil {
		r.learn(r.line, r.hidden)
	}
	r.shownLine = r.pass.show(r.line, r.hidden)
	return r.shownLine
}

var (
	signBytes   = setOf("=: \"'\\")
	plainInside = allBut(`=:\&%+`) // neither a sign nor what opens an escape
)

func (r *Record) learn(text string, hidden marks) {
	for from, to := range hidden.runs(0, len(text)) {
		if len(r.secrets) >= mostRemembered {
			return
		}
		r.learnForms(text[from:to], 0)
	}
}

// learnForms remembers a secret, and what is left of it without its name or its escapes.
func (r *Record) learnForms(secret string, layers int) {
	r.secrets = append(r.secrets, secret)
	first := plainInside.end(secret, 0)
	if first == len(secret) {
		return
	}
	// A pattern such as account_id=\d+ hides the name too.
	if secret[first] == '=' || secret[first] == ':' {
		value := strings.TrimRight(secret[signBytes.end(secret, first):], `"'\`)
		r.secrets = append(r.secrets, value)
		if plainInside.all(value) {
			return
		}
	}
	if outer := outerLayer(secret); outer != nil && layers < mostLayers && len(secret) <= overlapBytes {
		r.learnForms(outer.undo(secret), layers+1)
	}
}

// markCopies marks the record's secrets where they stand whole in a text. A short or plain word, as
// in password=postgres, is as likely the name of the service.
func (r *Record) markCopies(text string, hidden *marks, anyWord bool) {
	for _, secret := range r.secrets {
		if secret == "" || len(secret) > len(text) || (!anyWord && len(secret) < shortestCopy) {
			continue
		}
		at := r.indexWhole(text, secret, 0)
		if at < 0 || (!anyWord && isCommon(secret)) {
			continue
		}
		for ; at >= 0; at = r.indexWhole(text, secret, at+len(secret)) {
			hidden.set(at, at+len(secret), len(text))
		}
	}
}

func isCommon(secret string) bool { return len(secret) < shortestCopy || isPlainWord(secret) }

// index is strings.Index from a place. It is -1 too once the pass has stopped.
func (r *Record) index(text, part string, from int) int {
	at := strings.Index(text[from:], part)
	if at < 0 {
		r.pass.meter.Spend(len(text) - from)
		return -1
	}
	if !r.pass.meter.Spend(at + len(part)) {
		return -1
	}
	return from + at
}

// indexWhole passes over the places where part is within a longer word or number.
func (r *Record) indexWhole(text, part string, from int) int {
	for at := r.index(text, part, from); at >= 0; at = r.index(text, part, at+1) {
		if !alnums.at(text, at-1) && !alnums.at(text, at+len(part)) {
			return at
		}
	}
	return -1
}

// Stored returns the value of a label or of metadata.
func (r *Record) Stored(f *Field) string { return r.value(f, false) }

// Parsed returns the value of a field that a query took out of the line, under whatever name.
func (r *Record) Parsed(f *Field) string { return r.value(f, true) }

func (r *Record) value(f *Field, isParsed bool) string {
	if !r.HasSecrets() || f.isID || f.Value == "" || f.Value == Mark {
		return f.Value
	}
	if !r.pass.meter.Spend(len(r.secrets)) {
		return Mark
	}
	var copies marks
	if f.bytes == 0 {
		f.bytes = bitsOf(f.rawValue)
	}
	for _, secret := range r.secrets {
		if f.mayHold(secret) {
			r.markCopies(f.rawValue, &copies, false)
			break
		}
	}
	if copies == nil && !isParsed && r.pass.Err() == nil {
		return f.Value
	}
	again := Field{rawValue: f.rawValue, hidden: copies}
	if isParsed && r.hidden != nil {
		r.markExtracted(&again)
	}
	// What the line shows by itself gives nothing away: a status of 200 beside a hidden id of 200.
	if r.pass.Err() == nil && (again.hidden == nil || r.indexWhole(r.shownLine, f.rawValue, 0) >= 0) {
		return f.Value
	}
	again.add(f.hidden, 0)
	return r.pass.show(f.rawValue, again.hidden)
}

// byteBits is a set of bytes in which every 64th shares a bit.
type byteBits uint64

func bitsOf(text string) (bits byteBits) {
	for i := range len(text) {
		bits |= 1 << (text[i] % 64)
	}
	return bits
}

// mayHold spares most searches of a stream's labels, which are made again for each of its lines.
func (f *Field) mayHold(secret string) bool {
	return len(secret) >= shortestCopy && len(secret) <= len(f.rawValue) &&
		f.bytes>>(secret[0]%64)&1 != 0 && bitsOf(secret[:shortestCopy])&^f.bytes == 0
}

// markExtracted marks what is hidden of a value at any place in the line that it may have been
// taken from.
func (r *Record) markExtracted(f *Field) {
	value := f.rawValue
	for at := r.index(r.line, value, 0); at >= 0; at = r.index(r.line, value, at+1) {
		f.add(r.hidden, at)
	}
	// A parser undoes escapes, so the value need not be in the line as it stands.
	if slices.ContainsFunc(r.secrets,
		func(secret string) bool { return r.index(secret, value, 0) >= 0 }) {
		f.hidden.set(0, len(value), len(value))
	}
}

// ParsedName returns the name of a field that a query took out of the line. respell gives a text as
// the parser writes it in a name, where no pattern would know it: ana@example.com as
// ana_example_com.
func (r *Record) ParsedName(f *Field, respell func(string) string) string {
	name := f.rawName
	var hidden marks
	for _, secret := range r.secrets {
		if len(secret) > utf8.UTFMax*len(name) || isCommon(secret) {
			continue
		}
		spelled := respell(secret)
		if at := r.indexWhole(name, spelled, 0); at >= 0 {
			hidden.set(at, at+len(spelled), len(name))
		}
	}
	if hidden == nil || f.Name != name {
		return f.Name
	}
	return r.pass.names.apart(name, hidden.apply(name))
}
