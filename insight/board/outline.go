package board

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/tenancy/dashboard"
)

// Outline writes all of a version as lines of text, from which a difference is made. Each line names its panel, so
// that it can be read alone.
func Outline(body dashboard.Body) (string, error) {
	d, err := Read(body.Definition)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	line := func(label string, value any, without ...string) {
		if text := members(value, without); text != "" {
			fmt.Fprintf(&out, "%s: %s\n", label, text)
		}
	}
	line("dashboard", d, "variables", "panels")
	line("metadata", body.Metadata)
	for _, variable := range d.Variables {
		line("variable", variable)
	}
	for _, panel := range d.Panels {
		line(fmt.Sprintf("panel %q", panel.Name), panel, "name", "queries")
		for _, query := range panel.Queries {
			label := fmt.Sprintf("panel %q query %s", panel.Name, query.Name)
			if query.Language.IsPipeline() {
				query.Expr = inOrder(query.Expr)
			}
			fmt.Fprintf(&out, "%s: %s\n", label, strings.ReplaceAll(query.Text(), "\n", "\n    "))
			line(label+" settings", query, "name", "expr")
		}
	}
	return out.String(), nil
}

// members writes an object without some members, or "" if that leaves none. The object was read from JSON, so it
// can be written as that.
func members(object any, without []string) string {
	var all Others
	encoded, _ := json.Marshal(object, json.Deterministic(true))
	_ = json.Unmarshal(encoded, &all)
	for _, name := range without {
		delete(all, name)
	}
	if len(all) == 0 {
		return ""
	}
	encoded, _ = json.Marshal(all)
	return string(inOrder(encoded))
}

// inOrder sorts the members of all objects, so that a client that reorders them changes no line.
func inOrder(valid jsontext.Value) jsontext.Value {
	sorted := valid.Clone()
	_ = sorted.Format(jsontext.ReorderRawObjects(true))
	return sorted
}

// Lint lists, as sentences, what is allowed but probably not meant.
func (d Definition) Lint() (findings []string) {
	if ignored := d.Ignored(); ignored != "" {
		findings = append(findings, ignored)
	}
	mentioned := Mentions(d.Changes().Service + " " + d.Changes().Env)
	for _, variable := range d.Variables {
		mentioned = append(mentioned, Mentions(variable.Match)...)
	}
	for _, panel := range d.Panels {
		for _, query := range panel.Queries {
			mentioned = append(mentioned, Mentions(query.Text())...)
		}
	}
	for _, variable := range d.Variables {
		if !slices.Contains(mentioned, variable.Name) {
			findings = append(findings, fmt.Sprintf("No query uses $%s.", variable.Name))
		}
	}
	places := d.Places()
	for i, place := range places {
		if at := slices.IndexFunc(places[:i], place.overlaps); at >= 0 {
			names := []string{d.Panels[places[at].Panel].Name, d.Panels[place.Panel].Name}
			return append(findings, fmt.Sprintf("The panels %s overlap, so the second is drawn lower.", suggest.Quote(names, " and ")))
		}
	}
	return findings
}

func (p Place) overlaps(other Place) bool {
	return p.X < other.X+other.W && other.X < p.X+p.W && p.Y < other.Y+other.H && other.Y < p.Y+p.H
}

// Undefined returns a name that a query writes as a variable and that is none of the values', or "".
func (v Values) Undefined(query Query) string {
	text := query.Text()
	for _, name := range Mentions(text) {
		isOperator := query.Language.IsPipeline() && strings.Contains(text, `"$`+name+`":`)
		if _, known := v[name]; !known && !isOperator && variableName.MatchString(name) {
			return name
		}
	}
	return ""
}
