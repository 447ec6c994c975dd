package tempo

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/tracedata"
)

// integer and float read a number with or without quotes: protobuf's JSON quotes 64-bit integers and NaN.
type (
	integer int64
	float   float64
)

func (n *integer) UnmarshalJSON(data []byte) error {
	text := string(bytes.Trim(data, `"`))
	if text == "null" {
		return nil
	}
	value, err := strconv.ParseInt(text, 10, 64)
	if errors.Is(err, strconv.ErrRange) {
		// A broken clock can yield a time beyond the signed range, which must not cost the whole reply.
		_, err = strconv.ParseUint(text, 10, 64)
		value = 0
	}
	*n = integer(value)
	return err
}

func (n *float) UnmarshalJSON(data []byte) error {
	value, err := strconv.ParseFloat(string(bytes.Trim(data, `"`)), 64)
	*n = float(value)
	return err
}

type keyValue struct {
	Key   string   `json:"key"`
	Value anyValue `json:"value"`
}

// anyValue is OTLP's value of any type. At most one field is set.
type anyValue struct {
	String string     `json:"stringValue"`
	Bytes  string     `json:"bytesValue"` // in base64
	Int    *integer   `json:"intValue"`
	Double *float     `json:"doubleValue"`
	Bool   *bool      `json:"boolValue"`
	List   *valueList `json:"arrayValue"`
	Map    *valueMap  `json:"kvlistValue"`
}

type valueList struct {
	Values []anyValue `json:"values"`
}

type valueMap struct {
	Values []keyValue `json:"values"`
}

const (
	// maxNesting bounds the work on a value of lists and maps within each other.
	maxNesting = 8
	// longestPrefix bounds the key of a list or a map, which each of its values repeats.
	longestPrefix = 200
)

// cleaner masks the text of one reply. Spans repeat their names and values, so it masks each only once.
type cleaner struct {
	pass   *mask.Pass
	texts  map[string]maskedText
	values map[tracedata.Attribute]maskedAttribute
	// secrets are those of the span that is being read, and of what it belongs to.
	secrets mask.Secrets
}

// secrets is a pointer since few have any, and a reply can have a million.
type (
	maskedText struct {
		text    string
		secrets *mask.Secrets
	}
	maskedAttribute struct {
		attribute tracedata.Attribute
		secrets   *mask.Secrets
	}
)

func newCleaner(pass *mask.Pass) *cleaner {
	return &cleaner{pass: pass, texts: map[string]maskedText{}, values: map[tracedata.Attribute]maskedAttribute{}}
}

func (c *cleaner) text(text string) string {
	masked, known := c.texts[text]
	if !known {
		field := c.pass.Field("", text)
		masked = maskedText{field.Value, c.secretsOf(&field)}
		c.texts[text] = masked
	}
	c.note(masked.secrets)
	return masked.text
}

func (c *cleaner) attributes(pairs []keyValue) tracedata.Attributes {
	if len(pairs) == 0 {
		return nil
	}
	attributes := make(tracedata.Attributes, 0, len(pairs))
	for _, pair := range pairs {
		attributes = c.appendValue(attributes, pair.Key, pair.Value, 0)
	}
	return attributes
}

// present is attributes for a search or a metric. There Tempo writes "nil" for an attribute that the
// query names and the spans lack.
func (c *cleaner) present(pairs []keyValue) tracedata.Attributes {
	return c.attributes(slices.DeleteFunc(pairs, func(pair keyValue) bool { return pair.Value.String == "nil" }))
}

// appendValue flattens a map into dotted keys, so that each of its values is masked by its own key.
func (c *cleaner) appendValue(to tracedata.Attributes, key string, value anyValue, depth int) tracedata.Attributes {
	switch {
	case c.pass.Stopped():
		return to
	case depth > maxNesting, len(key) > longestPrefix && (value.Map != nil || value.List != nil):
		return append(to, tracedata.Attribute{Key: c.pass.Name(key), Value: "…"})
	case value.Map != nil:
		for _, pair := range value.Map.Values {
			to = c.appendValue(to, key+"."+pair.Key, pair.Value, depth+1)
		}
		return to
	case value.List != nil:
		return append(to, tracedata.Attribute{Key: c.pass.Name(key), Value: c.list(key, value.List.Values, depth)})
	}
	return append(to, c.scalar(key, value))
}

func (c *cleaner) list(key string, values []anyValue, depth int) string {
	var items []string
	for _, value := range values {
		for _, item := range c.appendValue(nil, key, value, depth+1) {
			switch {
			case value.Map != nil:
				item.Value = strings.TrimPrefix(item.Key, key+".") + "=" + item.Value
			case item.Literal || value.List != nil && depth < maxNesting:
				items = append(items, item.Value)
				continue
			}
			quoted, _ := jsontext.AppendQuote(nil, item.Value) // masking left it valid UTF-8
			items = append(items, string(quoted))
		}
	}
	return "[" + strings.Join(items, ",") + "]"
}

func (c *cleaner) scalar(key string, value anyValue) tracedata.Attribute {
	raw := tracedata.Attribute{Key: key, Value: value.String + value.Bytes}
	switch {
	case value.Int != nil:
		raw.Value, raw.Literal = strconv.FormatInt(int64(*value.Int), 10), true
	case value.Bool != nil:
		raw.Value, raw.Literal = strconv.FormatBool(*value.Bool), true
	case value.Double != nil:
		number := float64(*value.Double)
		raw.Value, raw.Literal = strconv.FormatFloat(number, 'g', -1, 64), !math.IsNaN(number) && !math.IsInf(number, 0)
	}
	masked, known := c.values[raw]
	if !known {
		field := c.pass.Field(key, raw.Value)
		masked.attribute = tracedata.Attribute{
			Key: field.Name, Value: field.Value, Literal: raw.Literal && field.Value == raw.Value,
		}
		masked.secrets = c.secretsOf(&field)
		c.values[raw] = masked
	}
	c.note(masked.secrets)
	return masked.attribute
}
