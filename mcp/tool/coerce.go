package tool

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
)

const (
	maxTextBytes = 16 << 10
	maxListItems = 200
	// Beyond this a float64 no longer holds every whole number.
	maxExactInteger = 1 << 53
)

// coerce reads one argument, mending the slips that lose nothing. The value is nil if the argument counts as absent.
// name is what the caller called it.
func (p *param) coerce(name string, raw jsontext.Value, warnings *[]string) (any, error) {
	if raw.Kind() == 'n' || (raw.Kind() == '"' && strings.TrimSpace(unquote(raw)) == "") {
		return nil, nil
	}
	switch p.Type {
	case "object":
		return coerceObject(name, raw)
	case "array":
		return p.coerceList(name, raw)
	}
	if items, isList := listItems(raw); isList && len(items) <= 1 {
		if len(items) == 0 {
			return nil, nil
		}
		return p.coerce(name, items[0], warnings)
	}
	text, err := scalarText(name, p.Type, raw, p.mostBytes)
	if err != nil {
		return nil, err
	}
	return p.fromText(name, text, warnings)
}

func (p *param) fromText(name, text string, warnings *[]string) (any, error) {
	switch {
	case p.goType == durationType:
		return p.duration(name, strings.TrimSpace(text))
	case p.Type == "integer" || p.Type == "number":
		return p.number(name, strings.TrimSpace(text), warnings)
	case p.Type == "boolean":
		if word := strings.ToLower(strings.TrimSpace(text)); word == "true" || word == "false" {
			return word == "true", nil
		}
		return nil, fault.Invalid("%s must be true or false, not %.60q", name, text)
	}
	return p.choice(name, text)
}

func (p *param) choice(name, text string) (string, error) {
	if len(p.Enum) == 0 {
		return text, nil
	}
	if at := slices.IndexFunc(p.Enum, func(known string) bool { return strings.EqualFold(known, strings.TrimSpace(text)) }); at >= 0 {
		return p.Enum[at], nil
	}
	return "", fault.Invalid("%s must be one of %s, not %.60q", name, strings.Join(p.Enum, ", "), text)
}

func (p *param) number(name, text string, warnings *[]string) (any, error) {
	whole := p.Type == "integer"
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || math.IsNaN(number) || math.IsInf(number, 0):
		return nil, fault.Invalid("%s must be a number, not %.60q", name, text)
	case whole && number != math.Trunc(number):
		return nil, fault.Invalid("%s must be a whole number, not %.60s", name, text)
	case number == 0 && p.least > 0:
		return nil, nil
	case number < p.least:
		return nil, fault.Invalid("%s must be at least %v, not %.60s", name, p.least, text)
	case whole && number > p.most:
		*warnings = append(*warnings, fmt.Sprintf("%s %.60s is above the maximum, so %.0f was used", name, text, p.most))
		return int(p.most), nil
	case number > min(p.most, maxExactInteger):
		return nil, fault.Invalid("%s must be at most %v, not %.60s", name, min(p.most, maxExactInteger), text)
	case whole:
		return int(number), nil
	}
	return number, nil
}

func (p *param) duration(name, text string) (any, error) {
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		switch {
		case number == 0:
			return nil, nil
		case p.unit == "":
			return nil, fault.Invalid("%s %.60q needs a unit, as in 250ms or 2s", name, text)
		}
		text += p.unit
	}
	duration, err := timespec.ParseDuration(text)
	if err != nil {
		return nil, fault.Invalid("%s: %v", name, err)
	}
	return duration, nil
}

func (p *param) coerceList(name string, raw jsontext.Value) (any, error) {
	items, isList := listItems(raw)
	if raw.Kind() == '"' {
		items, isList = listItems(jsontext.Value(unquote(raw)))
	}
	if !isList {
		items = []jsontext.Value{raw}
	}
	if len(items) > maxListItems {
		return nil, fault.Invalid("%s has %d items; the most is %d", name, len(items), maxListItems)
	}
	if p.Items == "object" {
		return coerceObjects(name, items)
	}
	var list []string
	for i, item := range items {
		if item.Kind() == 'n' {
			continue
		}
		text, err := scalarText(fmt.Sprintf("%s[%d]", name, i), "string", item, p.mostBytes)
		if err == nil && text != "" {
			text, err = p.choice(name, text)
			list = append(list, text)
		}
		if err != nil {
			return nil, err
		}
	}
	if list == nil {
		return nil, nil
	}
	return list, nil
}

func coerceObject(name string, raw jsontext.Value) (any, error) {
	if raw.Kind() == '"' {
		raw = jsontext.Value(unquote(raw))
	}
	if raw.Kind() != '{' || !raw.IsValid(jsontext.AllowInvalidUTF8(true)) {
		return nil, fault.Invalid("%s must be a JSON object", name)
	}
	return Object(raw), nil
}

// coerceObjects gives each object one spelling, so that a cursor outlives a client that reorders members.
func coerceObjects(name string, items []jsontext.Value) (any, error) {
	var list []Object
	size := 0
	for i, item := range items {
		if item.Kind() == 'n' {
			continue
		}
		if item.Kind() == '"' {
			item = jsontext.Value(unquote(item))
		}
		object := item.Clone()
		if err := object.Format(jsontext.AllowInvalidUTF8(true), jsontext.ReorderRawObjects(true)); err != nil {
			return nil, fault.Invalid("%s[%d] must be a JSON object, and is not valid JSON: %.200s", name, i,
				strings.TrimPrefix(err.Error(), "jsontext: "))
		}
		if object.Kind() != '{' {
			return nil, fault.Invalid("%s[%d] must be a JSON object", name, i)
		}
		list, size = append(list, Object(object)), size+len(object)
	}
	if size > maxTextBytes {
		return nil, fault.Invalid("%s is %d bytes long; the most is %d", name, size, maxTextBytes)
	}
	if list == nil {
		return nil, nil
	}
	return list, nil
}

func listItems(raw jsontext.Value) (items []jsontext.Value, isList bool) {
	isList = raw.Kind() == '[' && json.Unmarshal(raw, &items, jsontext.AllowInvalidUTF8(true)) == nil
	return items, isList
}

// scalarText returns a string's content, or the spelling of a number or boolean.
func scalarText(name, wanted string, raw jsontext.Value, mostBytes int) (string, error) {
	text := string(raw)
	switch raw.Kind() {
	case '[', '{':
		return "", fault.Invalid("%s must be a single %s, not a list or an object", name, wanted)
	case '"':
		text = unquote(raw)
	case '0':
		// Some clients write a large id or Unix time with an exponent.
		if number, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, "eE") && math.Abs(number) < 1e20 {
			text = strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	if len(text) > mostBytes {
		return "", fault.Invalid("%s is %d bytes long; the most is %d", name, len(text), mostBytes)
	}
	return text, nil
}

// unquote takes a JSON string whose syntax has been checked. Bad UTF-8 in it becomes U+FFFD.
func unquote(raw jsontext.Value) string {
	var room [128]byte
	text, _ := jsontext.AppendUnquote(room[:0], bytes.TrimSpace(raw))
	return string(text)
}
