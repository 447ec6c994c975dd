package playground

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/web/ui"
)

func paramOf(t *tool.Tool, name string) (tool.Param, bool) {
	for _, param := range t.Params() {
		if param.Name == name || slices.Contains(param.Aliases, name) {
			return param, true
		}
	}
	return tool.Param{}, false
}

// advertised renames aliases, so that the form shows what runs. Unknown names stay, for the Runner to refuse.
func advertised(t *tool.Tool, typed url.Values) url.Values {
	renamed := url.Values{}
	for name, values := range typed {
		if param, known := paramOf(t, name); known {
			name = param.Name
		}
		for _, text := range values {
			renamed.Add(name, strings.ReplaceAll(text, "\r\n", "\n"))
		}
	}
	return renamed
}

// argumentsOf sends each field as text, which the Runner reads as it would an agent's. A list has an item on each
// line, unless it is written as JSON.
func argumentsOf(t *tool.Tool, typed url.Values) (jsontext.Value, error) {
	arguments := map[string]any{}
	for name, values := range typed {
		param, _ := paramOf(t, name)
		text := strings.Join(values, "\n")
		switch asJSON := jsontext.Value(text); {
		case param.Items == "string" && (asJSON.Kind() != '[' || !asJSON.IsValid()):
			arguments[name] = slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
		case len(values) > 1:
			arguments[name] = values
		case text != "":
			arguments[name] = text
		}
	}
	return json.Marshal(arguments, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// exampleOf is a tool's example as its form would send it.
func exampleOf(t *tool.Tool) url.Values {
	var members map[string]jsontext.Value
	_ = json.Unmarshal(t.ExampleArguments, &members) // the declaration made it
	example := url.Values{}
	for name, raw := range members {
		var text string
		var list []string
		switch {
		case json.Unmarshal(raw, &text) == nil:
			example.Set(name, text)
		case json.Unmarshal(raw, &list) == nil:
			example[name] = list
		default:
			example.Set(name, string(raw))
		}
	}
	return example
}

// split folds away the arguments that are seldom needed, to leave room for the result. It never folds one that is set.
func (b bench) split() (first, more []tool.Param) {
	for _, param := range b.tool.Params() {
		switch {
		case param.Name == "cursor":
			// A cursor holds only for the arguments that gave it, so the form always starts again.
		case param.Required || isLong(param) || strings.Join(b.typed[param.Name], "") != "" || (isTime(param) && !b.tool.WindowOptional):
			first = append(first, param)
		default:
			more = append(more, param)
		}
	}
	if len(first) == 0 {
		return more, nil
	}
	return first, more
}

func isTime(param tool.Param) bool {
	return slices.Contains([]string{"start", "end", "time"}, param.Name)
}

func (b bench) field(param tool.Param) ui.Field {
	field := ui.Field{
		Name: param.Name, Label: param.Name, Value: strings.Join(b.typed[param.Name], "\n"), Help: param.Description,
		Required: param.Required, Code: true, Autocomplete: "off",
	}
	if param.Required { // elsewhere an example would pass for the default
		field.Placeholder = exampleOf(b.tool).Get(param.Name)
	}
	switch {
	case isTime(param) || strings.HasPrefix(param.Name, "baseline_"):
		if seconds, err := strconv.ParseInt(field.Value, 10, 64); err == nil && seconds >= 1e9 && seconds < 1e10 {
			field.Value = time.Unix(seconds, 0).UTC().Format(time.RFC3339)
		}
	case param.Name == "instance":
		field.Help = "The system to read"
	case param.Items == "object":
		field.Help = ui.Sentence(field.Help) + " A JSON list"
	case param.Type == "array":
		field.Help = ui.Sentence(field.Help) + " One a line"
		if len(param.Enum) > 0 {
			field.Help += ", of " + strings.Join(param.Enum, ", ")
		}
	}
	if isLong(param) {
		field.Attrs = map[string]any{"data-wide": true, "rows": "2"}
	}
	return field
}

// isLong is true of an argument that may run to several lines.
func isLong(param tool.Param) bool {
	return param.Type == "object" || param.Items == "object" ||
		strings.HasSuffix(param.Name, "query") || param.Name == "code" || param.Name == "match"
}

// options returns nil for an argument that is typed rather than chosen.
func (b bench) options(param tool.Param) []ui.Option {
	choices := param.Enum
	switch {
	case param.Type == "boolean":
		choices = []string{"true", "false"}
	case param.Name == "instance":
		for _, instance := range b.Instances() {
			choices = append(choices, instance.Name)
		}
	case param.Type == "array" || len(choices) == 0:
		return nil
	}
	// Whatever an address asked for is shown, or running the form again would quietly ask for something else.
	if asked := b.typed.Get(param.Name); asked != "" && !slices.Contains(choices, asked) {
		choices = append(slices.Clone(choices), asked)
	}
	if param.Required {
		return ui.Options(choices...)
	}
	return append([]ui.Option{{Label: "Default"}}, ui.Options(choices...)...)
}

func firstSentence(description string) string {
	sentence, _, _ := strings.Cut(description, ". ")
	return ui.Sentence(sentence)
}
