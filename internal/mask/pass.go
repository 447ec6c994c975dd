package mask

import (
	"context"
	"strings"

	"example.com/spanglass/internal/regexset"
)

const (
	// mostLayers of escapes are undone: JSON in JSON in a container's log, around a URL in a URL,
	// and one to spare.
	mostLayers = 6
	// Escapes are undone a window at a time, so that a huge line is not copied once for each layer.
	// Windows overlap by more than any key or certificate is long.
	windowBytes, overlapBytes = 1 << 20, 64 << 10
)

// Pass masks the texts of one reply, on one goroutine. Once it has stopped, it hides every text
// whole.
type Pass struct {
	ctx    context.Context
	meter  regexset.Meter
	own    *patterns
	known  []string
	latest string

	// isQuoting says that the text is a query, or may quote one.
	isQuoting bool

	names names
	// lastOther was found to be no id. Line after line has the same.
	lastOther hexField
	// The rest is room that one text after another uses.
	view            view
	spare           marks
	finder, pairing regexset.Finder
	record          Record
	fields          []Field
	sorted          []string
}

// Err is the context's error if the pass has stopped. Its results must then be dropped.
func (p *Pass) Err() error { return p.meter.Err() }

// Stopped is for a decoder to ask at each element, as it may go through many that need no masking.
func (p *Pass) Stopped() bool {
	const stepsPerElement = 16
	return !p.meter.Spend(stepsPerElement)
}

// Text returns free text as valid UTF-8 without control sequences, and with secrets replaced by Mark.
func (p *Pass) Text(text string) string {
	if p.Stopped() {
		return Mark
	}
	text = Clean(text)
	return p.show(text, p.find(text, nil, 0))
}

func (p *Pass) show(text string, hidden marks) string {
	if p.Err() != nil {
		return Mark
	}
	return hidden.apply(text)
}

// A view is a text with some layers of escapes undone, and what has been found in it.
type view struct {
	*Pass
	text   string
	hidden marks
	// ids are trace and span ids that are known from elsewhere.
	ids []string
	// isLast says that no further layer will be undone.
	isLast bool
	// namesRead is the end of the last name that was judged.
	namesRead int
	// dataRead says that the text has been searched for the data of a Kubernetes Secret.
	dataRead bool
}

func (v *view) hide(from, to int) {
	if v.hidden == nil && from < to {
		v.hidden = v.spare.take(len(v.text))
	}
	v.hidden.set(from, to, len(v.text))
}

// find marks the secrets of a clean text, from which so many layers of escapes have been undone.
func (p *Pass) find(text string, ids []string, layers int) marks {
	v := &p.view
	*v = view{Pass: p, text: text, ids: ids, isLast: layers == mostLayers}
	v.findCredentials()
	for _, secret := range p.known {
		v.findKnown(secret)
	}
	v.findKnown(p.latest)
	switch {
	case p.own == nil:
	case layers == 0 && isEscapedJSON(text):
		v.findOwn(p.own.backslashed) // the next view has all that the others can match here
	default:
		v.findOwn(p.own.all)
	}
	hidden := v.hidden
	if v.isLast {
		return hidden
	}
	outer := outerLayer(text)
	for from := 0; outer != nil && from < len(text) && !p.Stopped(); from += windowBytes {
		window := text[from:min(from+windowBytes+overlapBytes, len(text))]
		inner := p.find(outer.undo(window), ids, layers+1)
		if inner != nil || hidden != nil {
			hidden.reserve(len(text))
			outer.carry(window, inner, hidden[from/wordBits:])
		}
	}
	return hidden
}

func (v *view) findKnown(secret string) {
	for from := 0; secret != "" && from+len(secret) <= len(v.text); from += len(secret) {
		at := strings.Index(v.text[from:], secret)
		if at < 0 {
			return
		}
		from += at
		v.hide(from, from+len(secret))
	}
}
