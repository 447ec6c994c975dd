package tool

import (
	"reflect"

	"example.com/spanglass/internal/fault"
)

// tellOfTeam says that the caller is limited wherever it finds nothing. It would otherwise take
// what its team cannot see for something that does not exist.
func (c *Call) tellOfTeam(data any, err error) error {
	team := c.access.Restriction()
	switch {
	case team == nil || !c.tool.InInstance:
	case fault.Is(err, fault.NotFound):
		missing := fault.From(err)
		return missing.WithHint("%s", joinSentences(missing.Hint, team.Summary()))
	case err == nil && c.tool.ReadOnly && c.handedOver == nil:
		// A hint that does not go with a cut explains something that is missing.
		if notes := c.snapshot(); (len(notes.hints) > 0 && !notes.truncated) || !hasItems(reflect.ValueOf(data)) {
			c.Hint("%s", team.Summary())
		}
	}
	return err
}

func joinSentences(first, second string) string {
	if first == "" {
		return second
	}
	return first + " " + second
}

// hasItems reports whether a tool's output has a list or a map with anything in it.
func hasItems(value reflect.Value) bool {
	switch value.Kind() {
	case reflect.Slice, reflect.Map:
		return value.Len() > 0
	case reflect.Pointer, reflect.Interface:
		return hasItems(value.Elem())
	case reflect.Struct:
		for i := range value.NumField() {
			if field := value.Type().Field(i); (field.IsExported() || field.Anonymous) && hasItems(value.Field(i)) {
				return true
			}
		}
	}
	return false
}
