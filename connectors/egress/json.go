package egress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/memory"
)

const (
	// Text is held as it was decoded, and again once it is masked.
	textCopies = 2
	// A record is held in a list that grows, in its plain form, and in what a tool makes of it.
	recordCopies = 3
	// mapBytes is the size of the smallest map from text to text.
	mapBytes = 336
	// A large map takes more for each member, as it doubles, and tools copy and sort it.
	usualMembers, furtherMemberBytes = 64, 150
	repeatedLabels                   = 16
	// longestScalar is more than any time takes, or any number that is worth showing.
	longestScalar = 100
	// MaxDepth is far beyond the nesting of any real reply, and keeps a decoder's stack small.
	MaxDepth = 200
)

// ErrTooDeep is the cause of the error for a reply that is nested deeper than MaxDepth.
var ErrTooDeep = errors.New("the reply is nested too deeply")

// DecodeJSON decodes a body or a part of one into a pointer, whatever its Content-Type claimed.
//
// The bytes of a reply do not bound its memory: "{}," can become a record of 200 bytes. So each value
// is charged to the call, by the size of its Go type, before it is decoded. A type that reads its
// own tokens must charge for whatever it keeps beyond their text.
func (c *Client) DecodeJSON(ctx context.Context, body []byte, into any) error {
	meter := jsonMeters.Get().(*jsonMeter)
	defer jsonMeters.Put(meter)
	err := meter.decode(ctx, body, into)
	if err != nil {
		return c.Undecodable(err)
	}
	return nil
}

// Undecodable explains a decoder's error: its call has ended or is out of memory, or else the reply
// is Unexpected.
func (c *Client) Undecodable(cause error) *fault.Error {
	if known, ok := errors.AsType[*fault.Error](cause); ok {
		return known
	}
	return c.Unexpected(cause)
}

// Unexpected reports a successful reply that is not what this kind of backend sends.
func (c *Client) Unexpected(cause error) *fault.Error {
	// The text may be all of the reply, and the error's message would quote it.
	if number, ok := errors.AsType[*strconv.NumError](cause); ok && len(number.Num) > longestScalar {
		number.Num = "(too long)"
	}
	return fault.New(fault.Upstream, "the reply is not one that %s sends", c.name).
		WithHint("Check that the datasource's URL is that of %s.", c.name).
		WithCause(errors.New(c.Scrub(cause.Error())))
}

// jsonMeter charges for the values of one document at a time. Meters are kept because the library
// remembers, for each set of options, what it has worked out about each type.
type jsonMeter struct {
	options json.Options
	ctx     context.Context
	account *memory.Account
	charged int
	// last has the names and values of the last label set, which the next one mostly repeats.
	last [2 * repeatedLabels]string
}

var jsonMeters = sync.Pool{New: func() any {
	meter := &jsonMeter{}
	meter.options = json.JoinOptions(
		// Telemetry holds whatever bytes were logged, so bad UTF-8 is mended and not refused.
		jsontext.AllowInvalidUTF8(true),
		jsontext.AllowDuplicateNames(true),
		json.WithUnmarshalers(json.UnmarshalFromFunc(meter.chargeFor)),
	)
	return meter
}}

func (m *jsonMeter) decode(ctx context.Context, body []byte, into any) error {
	m.ctx, m.account, m.charged = ctx, memory.Of(ctx), 0
	defer func() { m.ctx, m.account = nil, nil; clear(m.last[:]) }()
	if err := m.take(textCopies * len(body)); err != nil {
		return err
	}
	err := json.Unmarshal(body, into, m.options)
	if err != nil {
		m.account.Give(m.charged) // the call may go on without this reply
	}
	return err
}

func (m *jsonMeter) take(n int) error {
	err := m.account.Take(m.ctx, n)
	if err == nil {
		m.charged += n
	}
	return err
}

// chargeFor is called with a pointer to each value, and leaves the decoding to the library.
func (m *jsonMeter) chargeFor(decoder *jsontext.Decoder, pointer any) error {
	if decoder.StackDepth() > MaxDepth {
		return ErrTooDeep
	}
	weight := WeightOf(reflect.TypeOf(pointer).Elem())
	// An object's names and values are counted apart.
	if within, count := decoder.StackIndex(decoder.StackDepth()); within == '{' && count > 2*usualMembers {
		weight += furtherMemberBytes
	}
	if err := m.take(weight); err != nil {
		return err
	}
	if labels, isLabels := pointer.(*map[string]string); isLabels && decoder.PeekKind() == '{' {
		return m.readLabels(decoder, labels)
	}
	if moment, isTime := pointer.(*time.Time); isTime {
		return readTime(decoder, moment)
	}
	return errors.ErrUnsupported
}

// readTime keeps a long text from package time, whose errors hold many copies of it.
func readTime(decoder *jsontext.Decoder, into *time.Time) error {
	value, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	if len(value) > longestScalar {
		return errors.New("a time is too long")
	}
	return json.Unmarshal(value, into)
}

var labelBytes = 2 * WeightOf(reflect.TypeFor[string]())

// readLabels reads and charges for the commonest map, in half of the time that reflection takes.
func (m *jsonMeter) readLabels(decoder *jsontext.Decoder, labels *map[string]string) error {
	if *labels == nil {
		*labels = map[string]string{}
	}
	_, err := decoder.ReadToken()
	for count := 0; err == nil && decoder.PeekKind() != '}'; count++ {
		weight := labelBytes
		if count >= usualMembers {
			weight += 2 * furtherMemberBytes
		}
		var name, value string
		last := m.last[count%repeatedLabels*2:]
		if name, err = readText(decoder, &last[0]); err == nil {
			value, err = readText(decoder, &last[1])
		}
		(*labels)[name], err = value, cmp.Or(err, m.take(weight))
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}

// readText takes null for empty text, as the library does. It allocates none that is like last.
func readText(decoder *jsontext.Decoder, last *string) (string, error) {
	token, err := decoder.ReadToken()
	switch {
	case err != nil || token.Kind() == 'n':
		return "", err
	case token.Kind() != '"':
		return "", fmt.Errorf("found %v in place of a string", token.Kind())
	}
	if token.String() != *last {
		*last = token.String()
	}
	return *last, nil
}

// WeightOf is what a call is charged for one decoded value of a type, apart from its text and items.
func WeightOf(value reflect.Type) int {
	size := int(value.Size())
	switch value.Kind() {
	case reflect.Map:
		return mapBytes
	case reflect.Struct:
		return recordCopies * size
	default:
		return textCopies * size
	}
}
