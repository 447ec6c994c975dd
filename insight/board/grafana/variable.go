package grafana

import (
	"cmp"
	"slices"
	"strings"

	"example.com/spanglass/insight/board"
)

// When Grafana lists a variable's values again.
const onLoad, onNewRange = 1, 2

type variable struct {
	Type       string `json:"type"`
	Name       string `json:"name"`
	Label      string `json:"label,omitempty"`
	Datasource source `json:"datasource,omitzero"`
	// Query is text, or a plugin's settings.
	Query      any      `json:"query"`
	Refresh    int      `json:"refresh,omitzero"`
	Current    option   `json:"current,omitzero"`
	Options    []option `json:"options,omitempty"`
	IncludeAll bool     `json:"includeAll,omitzero"`
	Multi      bool     `json:"multi,omitzero"`
	AllValue   string   `json:"allValue,omitempty"`
}

type option struct {
	Text  board.Choice `json:"text"`
	Value board.Choice `json:"value"`
}

func optionOf(chosen ...string) option {
	if board.Choice(chosen).IsAll() {
		return option{Text: board.Choice{"All"}, Value: board.Choice{"$__all"}}
	}
	return option{Text: chosen, Value: chosen}
}

// variablesOf starts with one for each kind of datasource that the dashboard reads.
func variablesOf(d board.Definition) (list []variable) {
	var kinds []string
	for _, own := range d.Variables {
		if own.Source != "" {
			kinds = append(kinds, sourceOf(own.Telemetry).Type)
		}
	}
	for _, panel := range d.Panels {
		for _, query := range panel.Queries {
			kinds = append(kinds, sourceOf(query.Language.Telemetry()).Type)
		}
	}
	for _, kind := range slices.Compact(slices.Sorted(slices.Values(kinds))) {
		label := strings.ToUpper(kind[:1]) + kind[1:]
		list = append(list, variable{Type: "datasource", Name: sourceName(kind), Label: label, Query: kind, Refresh: onLoad})
	}
	for _, own := range d.Variables {
		list = append(list, variableOf(d, own))
	}
	return list
}

func variableOf(d board.Definition, own board.Variable) variable {
	made := variable{Name: own.Name, Label: own.Title, Current: optionOf(own.Initial()...), Multi: own.IsMulti()}
	if made.IncludeAll = own.AllowsAll(); made.IncludeAll {
		made.AllValue = allValue(d, own.Name)
	}
	switch {
	case own.Source != "":
		made.Type, made.Datasource, made.Refresh, made.Query = "query", sourceOf(own.Telemetry), onNewRange, valuesQuery(d, own)
	case len(own.Values) > 0:
		var escaped []string
		for _, value := range own.Values {
			made.Options = append(made.Options, optionOf(value))
			if value != board.All {
				escaped = append(escaped, strings.ReplaceAll(value, ",", `\,`))
			}
		}
		made.Type, made.Query = "custom", strings.Join(escaped, ",")
	default:
		// A text box has neither All nor several values, so it starts with the pattern.
		text := strings.Join(own.Initial(), "|")
		if own.Initial().IsAll() {
			text = made.AllValue
		}
		made = variable{Type: "textbox", Name: own.Name, Label: own.Title, Query: text, Current: optionOf(text)}
	}
	return made
}

// allValue is one pattern for all queries, so it is the narrower one if any of them needs that.
func allValue(d board.Definition, name string) string {
	values := board.Values{}
	for _, own := range d.Variables {
		values[own.Name] = own.Initial()
		if own.AllowsAll() {
			values[own.Name] = board.Choice{board.All}
		}
	}
	for _, panel := range d.Panels {
		for _, query := range panel.Queries {
			// A pipeline's pattern matches only where the field is present.
			inPipeline := query.Language.IsPipeline() && slices.Contains(board.Mentions(query.Text()), name)
			if inPipeline || values.Fillings(query.Language, query.Text())[name].Pattern == ".+" {
				return ".+"
			}
		}
	}
	return ".*"
}

func valuesQuery(d board.Definition, own board.Variable) any {
	const labelValues = 1
	// A selector is spelt alike in PromQL and LogQL.
	match, err := writer{definition: d}.fillings(asVariable).Fill(board.PromQL, own.Match)
	if err != nil {
		match = own.Match
	}
	switch cmp.Or(own.Telemetry, "metrics") {
	case "logs":
		return settings{"type": labelValues, "label": own.Source, "stream": match, "refId": "LokiVariableQueryEditor-VariableQuery"}
	case "traces":
		label := strings.TrimPrefix(strings.TrimPrefix(own.Source, "resource."), "span.")
		return settings{"type": labelValues, "label": label, "refId": "TempoDatasourceVariableQueryEditor-VariableQuery"}
	}
	if match != "" {
		match += ", "
	}
	return "label_values(" + match + own.Source + ")"
}
