package tool

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/memory"
)

// The range of a result's budget, in bytes.
const (
	MinBytes     = 1 << 10
	DefaultBytes = 16 << 10
	MaxBytes     = 40 << 10
)

// statsSlack covers the digits that stats may gain between fitting a result and sending it.
const statsSlack = 8

// Result is the answer to a call.
type Result struct {
	// JSON is the whole object that the caller gets, for an error too.
	JSON jsontext.Value
	// Err is set if the call failed.
	Err *fault.Error

	// These repeat members of JSON, so that code need not decode it.
	Truncated       bool
	Warnings, Hints []string
	Query           string
	// output is what the tool returned.
	output any
}

// Output returns the value that a call's tool returned, or the call's failure. The value is whole even
// if JSON had to be squeezed. Code that needs no more than a figure asks through a Request.Operation
// of its own, whose type it then knows.
func Output[Out any](result Result) (out Out, err error) {
	if result.Err != nil {
		return out, result.Err
	}
	out, isOut := result.output.(Out)
	if !isOut {
		return out, fmt.Errorf("the tool returned %T, not %T", result.output, out)
	}
	return out, nil
}

type envelope struct {
	Data      any      `json:"data,omitzero"`
	Instance  string   `json:"instance,omitempty"`
	Window    echo     `json:"window,omitzero"`
	Truncated bool     `json:"truncated,omitzero"`
	Next      string   `json:"next,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
	Hints     []string `json:"hints,omitempty"`
	Query     string   `json:"query,omitempty"`
	Link      string   `json:"link,omitempty"`
	Stats     *stats   `json:"stats,omitzero"`
	Error     *failure `json:"error,omitzero"`
}

type echo struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

type stats struct {
	ElapsedMS int64 `json:"elapsed_ms"`
	Requests  int64 `json:"requests,omitzero"`
	Matched   *int  `json:"matched,omitzero"`
}

type failure struct {
	Kind              fault.Kind `json:"kind"`
	Message           string     `json:"message"`
	Hint              string     `json:"hint,omitempty"`
	Retryable         bool       `json:"retryable"`
	RetryAfterSeconds int        `json:"retry_after_seconds,omitzero"`
}

func (e envelope) encode() (jsontext.Value, error) { return json.Marshal(e, encoding) }

// mostBytes bounds what appendRest appends, without encoding it.
func (e envelope) mostBytes() int {
	const frame, longestEscape = 300, len(`\u0000`)
	texts := len(e.Instance) + len(e.Query)
	for _, note := range slices.Concat(e.Warnings, e.Hints) {
		texts += len(note) + 1
	}
	return frame + len(e.Next) + len(e.Link) + longestEscape*texts // a cursor and a URL need no escapes
}

// appendRest appends all that follows the data, for an envelope with stats.
func (e envelope) appendRest(opening []byte) (jsontext.Value, error) {
	e.Data = nil
	rest, err := e.encode()
	if err != nil {
		return nil, err
	}
	return append(append(opening, ','), rest[len("{"):]...), nil
}

func (c *Call) wrap(data any, notes said, next string) envelope {
	return envelope{
		Data: data, Instance: c.access.Instance().Name, Window: echo(c.window), Next: next, Link: c.link,
		Truncated: notes.truncated, Warnings: notes.warnings, Hints: notes.hints, Query: brief.Clip(notes.query, c.budget/8),
		Stats: &stats{ElapsedMS: time.Since(c.entry.At).Milliseconds(), Requests: c.requests.Load(), Matched: notes.matched},
	}
}

// answer encodes a tool's output within the call's budget.
func (c *Call) answer(data any) (Result, error) {
	if _, onlyNames := data.(Values); onlyNames {
		c.link = "" // it would be much of the result, and show a person nothing more
	}
	whole := c.wrap(data, c.snapshot(), c.next)
	var encoded jsontext.Value
	var err error
	if c.fitted.opening != nil && reflect.DeepEqual(c.fitted.data, data) { // quick, as they share their lists
		encoded, err = whole.appendRest(c.fitted.opening)
	} else {
		var buffer bytes.Buffer
		err = encodeInto(c.running, &buffer, whole)
		encoded = buffer.Bytes()
	}
	if err == nil && len(encoded) > c.budget {
		if c.byCode {
			return Result{}, tooLargeForCode(len(encoded))
		}
		if err := memory.Of(c.running).Take(c.running, memory.SizeOfJSON(encoded)); err != nil {
			return Result{}, err
		}
		encoded, err = squeeze(&whole, c.budget)
	}
	return Result{
		JSON: encoded, Truncated: whole.Truncated, Warnings: whole.Warnings, Hints: whole.Hints,
		Query: whole.Query, output: data,
	}, err
}

func failed(err error, budget int) Result {
	safe := fault.From(err)
	shown := failure{
		Kind: safe.Kind, Retryable: safe.Retryable, RetryAfterSeconds: int(math.Ceil(safe.RetryAfter.Seconds())),
	}
	for most := 2 * maxNoteBytes; ; most /= 2 {
		shown.Message, shown.Hint = brief.Clip(safe.Message, most), brief.Clip(safe.Hint, most)
		if encoded := mustEncode(envelope{Error: &shown}); len(encoded) <= budget || most == 0 {
			return Result{JSON: encoded, Err: safe}
		}
	}
}
