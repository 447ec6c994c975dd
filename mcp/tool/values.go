package tool

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/brief"
)

// Values is the result of a tool that lists names.
type Values struct {
	Values []string `json:"values"`
}

// Object is a JSON object whose members are open.
type Object jsontext.Value

// MarshalJSON writes the object as it is.
func (o Object) MarshalJSON() ([]byte, error) {
	if len(o) == 0 {
		return []byte("{}"), nil
	}
	return o, nil
}

var encoding = json.JoinOptions(
	json.Deterministic(true),
	jsontext.AllowInvalidUTF8(true),
	jsontext.AllowDuplicateNames(true), // structs and maps have none, and looking for them is slow
	json.WithMarshalers(json.JoinMarshalers(
		json.MarshalToFunc(func(encoder *jsontext.Encoder, value float64) error {
			return brief.Number(value).MarshalJSONTo(encoder)
		}),
		json.MarshalToFunc(func(encoder *jsontext.Encoder, value time.Time) error {
			text := value.UTC().AppendFormat(append(encoder.AvailableBuffer(), '"'), time.RFC3339Nano)
			return encoder.WriteValue(append(text, '"'))
		}),
		json.MarshalToFunc(encodeLabels),
		json.MarshalToFunc(encodeNumbers),
	)),
)

// encodeLabels writes what reflection would, for the commonest map, in half of the time.
func encodeLabels(encoder *jsontext.Encoder, labels map[string]string) error {
	const usualCount = 8
	pairs := make([][2]string, 0, usualCount)
	for name, value := range labels {
		pairs = append(pairs, [2]string{name, value})
	}
	slices.SortFunc(pairs, func(a, b [2]string) int { return cmp.Compare(a[0], b[0]) })
	err := encoder.WriteToken(jsontext.BeginObject)
	for _, pair := range pairs {
		err = cmp.Or(err, encoder.WriteToken(jsontext.String(pair[0])), encoder.WriteToken(jsontext.String(pair[1])))
	}
	return cmp.Or(err, encoder.WriteToken(jsontext.EndObject))
}

// encodeNumbers writes a series' values as one, since they are most of a range query's result.
func encodeNumbers(encoder *jsontext.Encoder, values []brief.Number) error {
	text := append(encoder.AvailableBuffer(), '[')
	for i, value := range values {
		if i > 0 {
			text = append(text, ',')
		}
		text = value.Append(text)
	}
	return encoder.WriteValue(append(text, ']'))
}

// mustEncode is for values whose types rule out an error.
func mustEncode(value any) jsontext.Value {
	encoded, err := json.Marshal(value, encoding)
	if err != nil {
		panic(err)
	}
	return encoded
}
