package board

import (
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/internal/fault"
)

// Changes says which change events are marked on the charts. Service and Env are each a name, or
// one variable. An empty field chooses all.
type Changes struct {
	Service string `json:"service,omitempty"`
	Env     string `json:"env,omitempty"`
	Name    string `json:"event_name,omitempty"`
	// Hidden leaves it to the viewer to turn them on.
	Hidden bool `json:"hidden,omitzero"`
}

// Changes returns the dashboard's choice of change events. Without one, they are all hidden.
func (d Definition) Changes() Changes {
	chosen, err := d.readChanges()
	if err != nil {
		return Changes{Hidden: true}
	}
	return chosen
}

func (d Definition) readChanges() (chosen Changes, err error) {
	if isAbsent(d.ChangeEvents) || d.ChangeEvents.Kind() == 'f' || d.ChangeEvents.Kind() == 't' {
		return Changes{Hidden: d.ChangeEvents.Kind() != 't'}, nil
	}
	if json.Unmarshal(d.ChangeEvents, &chosen, json.RejectUnknownMembers(true)) != nil {
		return chosen, fault.Invalid(
			"dashboard.change_events must be true, or an object with service, env, event_name or hidden").
			WithHint(`As in {"service": "$service"}.`)
	}
	for _, text := range []string{chosen.Service, chosen.Env} {
		isVariable := func(v Variable) bool { return v.Name == variableIn(text) }
		if len(Mentions(text)) > 0 && !slices.ContainsFunc(d.Variables, isVariable) {
			return chosen, fault.Invalid(
				"dashboard.change_events has %.60q, which is neither a name nor one of the variables", text)
		}
	}
	return chosen, nil
}

var loneVariable = regexp.MustCompile(`^(?:` + references.String() + `)$`)

// variableIn is the name of the variable that is all of a text, or "".
func variableIn(text string) string {
	if !loneVariable.MatchString(text) {
		return ""
	}
	return Mentions(text)[0]
}

// Named returns the names that a field of Changes stands for, or none if it stands for all.
func (v Values) Named(field string) []string {
	chosen, isVariable := v[variableIn(field)]
	if !isVariable {
		chosen = Choice{field}.tidy()
	}
	if chosen.IsAll() {
		return nil
	}
	return chosen
}
