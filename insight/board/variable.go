package board

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/fault"
)

// All is the value of a variable that matches anything.
const All = "*"

const maxVariables = 10

// A name that starts with _ or a digit would be taken for $__interval or $1.
var variableName = regexp.MustCompile(`^[A-Za-z]\w{0,39}$`)

// Variable is a choice that the viewer makes, and that queries name as $name or ${name}.
type Variable struct {
	Name    string `json:"name"`
	Title   string `json:"display_name,omitempty"`
	Default Choice `json:"default,omitempty"`
	// Values are the choices, unless Source names a label or attribute whose values are.
	Values []string `json:"values,omitempty"`
	Source string   `json:"source,omitempty"`
	// Telemetry says where Source is: in metrics unless set. Match is a selector that narrows its values.
	Telemetry  string `json:"telemetry,omitempty"`
	Match      string `json:"match,omitempty"`
	IncludeAll bool   `json:"include_all,omitzero"`
	// Multi is true or false. It is raw for the reason that Definition.TimeRange is.
	Multi  jsontext.Value `json:"multi,omitzero"`
	Others Others         `json:",embed"`
}

// Initial is what holds until the viewer chooses: the default, else the first of the values, else All.
func (v Variable) Initial() Choice {
	switch {
	case len(v.Default) > 0:
		return v.Default
	case len(v.Values) > 0:
		return Choice{v.Values[0]}
	}
	return Choice{All}
}

// AllowsAll reports whether All is among the choices.
func (v Variable) AllowsAll() bool {
	return v.IncludeAll || v.Initial().IsAll() || slices.Contains(v.Values, All)
}

// IsMulti reports whether the variable takes several values at once.
func (v Variable) IsMulti() bool { return v.Multi.Kind() == 't' }

func (d *Definition) normaliseVariables() error {
	if len(d.Variables) > maxVariables {
		return fault.Invalid("dashboard.variables has %d; the most is %d", len(d.Variables), maxVariables)
	}
	for i := range d.Variables {
		v, path := &d.Variables[i], fmt.Sprintf("dashboard.variables[%d]", i)
		switch v.Name = strings.TrimPrefix(strings.TrimSpace(v.Name), "$"); {
		case !variableName.MatchString(v.Name):
			return fault.Invalid("%s.name is %.50q; it must be a letter and up to 39 letters, digits and _", path, v.Name).
				WithHint(`A variable is like {"name": "job", "source": "job"} or {"name": "env", "values": ["prod", "dev"]}.`)
		case slices.ContainsFunc(d.Variables[:i], func(other Variable) bool { return other.Name == v.Name }):
			return fault.Invalid("%s.name: there is already a variable %s", path, v.Name)
		case v.Source != "" && len(v.Values) > 0:
			return fault.Invalid("%s has both values and source; choose one", path)
		case slices.Contains(v.Values, ""):
			return fault.Invalid("%s.values holds an empty value", path)
		case !isAbsent(v.Multi) && v.Multi.Kind() != 't' && v.Multi.Kind() != 'f':
			return fault.Invalid("%s.multi must be true or false", path)
		}
		if slices.Contains(v.Default, "$__all") || slices.Contains(v.Default, ".*") {
			v.Default = Choice{All}
		}
		if v.Default = v.Default.tidy(); len(v.Default) > 1 {
			if err := v.admit(v.Default); err != nil {
				return fault.Invalid("%s.default: %s", path, fault.From(err).Message).WithHint("%s", fault.From(err).Hint)
			}
		}
		if err := oneOf(path+".telemetry", &v.Telemetry, "metrics", "logs", "traces"); err != nil {
			return err
		}
		if v.Match != "" && (v.Source == "" || v.Telemetry == "traces") {
			return fault.Invalid("%s.match needs a source in metrics or logs", path)
		}
	}
	return nil
}
