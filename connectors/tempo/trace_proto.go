package tempo

import (
	"encoding/base64"
	"iter"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"example.com/spanglass/internal/tracedata"
)

// protoReader reads OTLP's trace messages field by field. The generated decoder will not do: it refuses a whole
// trace for one string of invalid UTF-8, which Tempo stores and serves, and it allocates for every attribute.
type protoReader struct {
	charge   func(bytes int) error
	clean    *cleaner
	border   *border
	into     *Trace
	interned map[string]string
	// scratch collects the attributes of one span, which are then copied out at their exact size.
	scratch tracedata.Attributes
	err     error
}

// What a call holds for each part of a trace, with the tree and the rows that tools make of it. On
// the wire each can be two bytes.
const (
	spanBytes      = 700
	eventBytes     = 160
	attributeBytes = 100
	// nestedBytes is for a value inside a list or a map.
	nestedBytes = 200
	// distinctBytes is for a place in the tables of texts that have been seen.
	distinctBytes = 150
)

// spend stops the reading if the call cannot have so much more memory, or has ended.
func (r *protoReader) spend(bytes int) {
	if r.err == nil {
		r.err = r.charge(bytes)
	}
}

// field is a number, or the bytes of a string or a nested message.
type field struct {
	number uint64
	bytes  []byte
}

func (f field) signed() int64 {
	return int64(f.number) //nolint:gosec // protobuf sends an int64 as its two's complement
}

func (f field) time() int64 { return max(f.signed(), 0) }

func (r *protoReader) fields(message []byte) iter.Seq2[protowire.Number, field] {
	return func(yield func(protowire.Number, field) bool) {
		for len(message) > 0 && r.err == nil && !r.clean.pass.Stopped() {
			number, value, size := nextField(message)
			if size < 0 {
				r.err = protowire.ParseError(size)
				return
			}
			message = message[size:]
			if !yield(number, value) {
				return
			}
		}
	}
}

// nextField returns a negative size if the message is broken.
func nextField(message []byte) (number protowire.Number, value field, size int) {
	number, wireType, tagSize := protowire.ConsumeTag(message)
	if tagSize < 0 {
		return 0, value, tagSize
	}
	rest := message[tagSize:]
	switch wireType {
	case protowire.BytesType:
		value.bytes, size = protowire.ConsumeBytes(rest)
	case protowire.VarintType:
		value.number, size = protowire.ConsumeVarint(rest)
	case protowire.Fixed64Type:
		value.number, size = protowire.ConsumeFixed64(rest)
	default:
		size = protowire.ConsumeFieldValue(number, wireType, rest)
	}
	if size < 0 {
		return 0, value, size
	}
	return number, value, tagSize + size
}

// each yields the nested messages under one field number.
func (r *protoReader) each(message []byte, wanted protowire.Number) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for number, value := range r.fields(message) {
			if number == wanted && !yield(value.bytes) {
				return
			}
		}
	}
}

// response reads the envelope of the newer route.
func (r *protoReader) response(message []byte) {
	for number, value := range r.fields(message) {
		switch number {
		case 1:
			r.trace(value.bytes)
		case 3:
			r.into.Partial = r.into.Partial || value.number == statusPartial
		case 4:
			r.into.Message = string(value.bytes)
		}
	}
}

// trace reads TracesData: resources, which hold scopes, which hold spans.
func (r *protoReader) trace(message []byte) {
	count := r.countSpans(message)
	r.spend(count * spanBytes)
	if r.err != nil {
		return
	}
	r.into.Spans = slices.Grow(r.into.Spans, count)
	for batch := range r.each(message, 1) {
		if !r.keeps(batch) {
			continue
		}
		first := len(r.into.Spans)
		r.clean.begin()
		var attributes tracedata.Attributes
		for resource := range r.each(batch, 1) {
			attributes = r.attributes(resource, 1)
		}
		r.clean.hideCopies(attributes)
		for scope := range r.each(batch, 2) {
			for span := range r.each(scope, 2) {
				if r.into.hasRoom() {
					r.into.Spans = append(r.into.Spans, r.span(span))
				}
			}
		}
		setResource(r.into.Spans[first:], attributes)
	}
}

// countSpans is a cheap first pass that spares copying a large list as it grows.
func (r *protoReader) countSpans(message []byte) int {
	count := 0
	for batch := range r.each(message, 1) {
		for scope := range r.each(batch, 2) {
			for range r.each(scope, 2) {
				count++
			}
		}
	}
	return min(count, maxSpans)
}

func (r *protoReader) span(message []byte) tracedata.Span {
	shared := len(r.clean.secrets)
	span := tracedata.Span{Attributes: r.attributes(message, 9)}
	for number, value := range r.fields(message) {
		switch number {
		case 2:
			span.ID = spanID(value.bytes)
		case 4:
			span.ParentID = spanID(value.bytes)
		case 5:
			span.Name = r.text(value.bytes)
		case 6:
			if value.number < uint64(len(spanKinds)) {
				span.Kind = spanKinds[value.number]
			}
		case 7:
			span.Start = value.time()
		case 8:
			span.End = value.time()
		case 11:
			span.Events = append(span.Events, r.event(value.bytes))
		case 13:
			span.Links = append(span.Links, r.link(value.bytes))
		case 15:
			span.Status, span.StatusMessage = r.status(value.bytes)
		}
	}
	r.clean.finish(&span, shared)
	return span
}

func (r *protoReader) status(message []byte) (status tracedata.Status, text string) {
	for number, value := range r.fields(message) {
		switch number {
		case 2:
			text = r.text(value.bytes)
		case 3:
			if value.number < uint64(len(statuses)) {
				status = statuses[value.number]
			}
		}
	}
	return status, text
}

func (r *protoReader) event(message []byte) tracedata.Event {
	r.spend(eventBytes)
	event := tracedata.Event{Attributes: r.attributes(message, 3)}
	for number, value := range r.fields(message) {
		switch number {
		case 1:
			event.Time = value.time()
		case 2:
			event.Name = r.text(value.bytes)
		}
	}
	return event
}

func (r *protoReader) link(message []byte) tracedata.Link {
	r.spend(eventBytes)
	link := tracedata.Link{Attributes: r.attributes(message, 4)}
	for number, value := range r.fields(message) {
		switch number {
		case 1:
			link.TraceID = traceID(value.bytes)
		case 2:
			link.SpanID = spanID(value.bytes)
		}
	}
	return link
}

// attributes reads the KeyValues that a message holds under the given field number.
func (r *protoReader) attributes(message []byte, number protowire.Number) tracedata.Attributes {
	r.scratch = r.scratch[:0]
	for encoded := range r.each(message, number) {
		pair := r.keyValue(encoded, 0)
		r.scratch = r.clean.appendValue(r.scratch, pair.Key, pair.Value, 0)
	}
	if len(r.scratch) == 0 {
		return nil
	}
	return slices.Clone(r.scratch)
}

func (r *protoReader) keyValue(message []byte, depth int) keyValue {
	r.spend(attributeBytes + min(depth, 1)*nestedBytes)
	var pair keyValue
	for number, value := range r.fields(message) {
		switch number {
		case 1:
			pair.Key = r.intern(value.bytes)
		case 2:
			pair.Value = r.anyValue(value.bytes, depth)
		}
	}
	return pair
}

func (r *protoReader) anyValue(message []byte, depth int) anyValue {
	if len(message) == 0 || depth > maxNesting {
		return anyValue{}
	}
	number, value, size := nextField(message)
	switch {
	case size < 0:
		r.err = protowire.ParseError(size)
	case number == 1:
		return anyValue{String: r.intern(value.bytes)}
	case number == 2:
		return anyValue{Bool: new(value.number != 0)}
	case number == 3:
		return anyValue{Int: new(integer(value.signed()))}
	case number == 4:
		return anyValue{Double: new(float(math.Float64frombits(value.number)))}
	case number == 5:
		list := &valueList{}
		for item := range r.each(value.bytes, 1) {
			r.spend(nestedBytes)
			list.Values = append(list.Values, r.anyValue(item, depth+1))
		}
		return anyValue{List: list}
	case number == 6:
		pairs := &valueMap{}
		for item := range r.each(value.bytes, 1) {
			pairs.Values = append(pairs.Values, r.keyValue(item, depth+1))
		}
		return anyValue{Map: pairs}
	case number == 7:
		r.spend(2 * len(value.bytes))
		return anyValue{Bytes: base64.StdEncoding.EncodeToString(value.bytes)}
	}
	return anyValue{}
}

func (r *protoReader) text(raw []byte) string { return r.clean.text(r.intern(raw)) }

// intern copies each distinct string out of the reply once.
func (r *protoReader) intern(raw []byte) string {
	text, known := r.interned[string(raw)]
	if !known {
		r.spend(distinctBytes + 2*len(raw))
		text = string(raw)
		r.interned[text] = text
	}
	return text
}
