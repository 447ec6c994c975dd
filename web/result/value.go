// Package result draws what a tool returned. It goes by the shape of the data and knows no tool: series are a chart,
// lines are logs, spans are a waterfall, a tree of calls is a flame graph, a verdict with suspects is a ranking, what
// is left of a budget is a bar, any other list is a table, and the rest is named values.
package result

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// value is any JSON value, with the members of an object in the order that the tool chose. The zero value is absent.
type value struct {
	// name is set for a member of an object.
	name string
	kind jsontext.Kind
	// text is a string's content, or the spelling of another scalar.
	text  string
	items []value
}

// UnmarshalJSONFrom reads one value of any kind.
func (v *value) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	token, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	v.kind = token.Kind()
	if v.isScalar() {
		v.text = token.String()
		return nil
	}
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		var item value
		if v.kind == '{' {
			if token, err = decoder.ReadToken(); err != nil {
				return err
			}
			item.name = token.String()
		}
		if err := item.UnmarshalJSONFrom(decoder); err != nil {
			return err
		}
		v.items = append(v.items, item)
	}
	_, err = decoder.ReadToken()
	return err
}

func (v value) isScalar() bool { return v.kind != '{' && v.kind != '[' }

func (v value) isNumber() bool { return v.kind == '0' }

// isFlat is true of a scalar, and of a list or object of scalars.
func (v value) isFlat() bool { return v.all(value.isScalar) }

func (v value) all(test func(value) bool) bool {
	return !slices.ContainsFunc(v.items, func(item value) bool { return !test(item) })
}

// isListOf is true of a list of one or more objects that each have all the members.
func (v value) isListOf(members ...string) bool {
	return v.kind == '[' && len(v.items) > 0 && v.all(func(item value) bool {
		return item.kind == '{' && !slices.ContainsFunc(members, func(name string) bool { return item.get(name).kind == 0 })
	})
}

func (v value) get(name string) value {
	for _, item := range v.items {
		if item.name == name {
			return item
		}
	}
	return value{}
}

// without returns an object less some members.
func (v value) without(names ...string) value {
	v.items = slices.DeleteFunc(slices.Clone(v.items), func(item value) bool { return slices.Contains(names, item.name) })
	return v
}

// number is NaN for what is not one. It reads "+Inf" too.
func (v value) number() float64 {
	if number, err := strconv.ParseFloat(v.text, 64); err == nil {
		return number
	}
	return math.NaN()
}

func (v value) numbers() []float64 {
	numbers := make([]float64, len(v.items))
	for i, item := range v.items {
		numbers[i] = item.number()
	}
	return numbers
}

func (v value) time() time.Time {
	at, _ := time.Parse(time.RFC3339Nano, v.text)
	return at.UTC()
}

// pairs writes each item of a flat value, as name=value if it has a name.
func (v value) pairs() []string {
	pairs := make([]string, len(v.items))
	for i, item := range v.items {
		pairs[i] = item.text
		if v.kind == '{' {
			pairs[i] = item.name + "=" + item.text
		}
	}
	return pairs
}

func (v value) label() string { return strings.Join(v.pairs(), ", ") }
