package dashboards

import (
	"cmp"
	"slices"

	"example.com/spanglass/insight/board"
	"example.com/spanglass/insight/panels"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/web/ui"
)

// control is the field of one variable. Without options it takes any text.
type control struct {
	field   ui.Field
	options []ui.Option
	chosen  board.Choice
	isMulti bool
}

func controlOf(variable board.Variable, chosen board.Choice, found panels.Choices) control {
	made := control{chosen: chosen, isMulti: variable.IsMulti(), field: ui.Field{
		Name: variablePrefix + variable.Name, Label: cmp.Or(variable.Title, variable.Name), Value: chosen[0],
	}}
	values := variable.Values
	switch {
	case variable.Source == "" && len(values) == 0:
		return made
	case variable.Source == "":
	case found.Err != nil:
		made.field.Help = "Its values cannot be listed: " + fault.From(found.Err).Message
		return made
	case !found.IsWhole:
		made.field.Help = "It has too many values to list. * is all."
		return made
	default:
		values = found.Values
	}
	if found.Last > 0 {
		made.field.Help = "Values of the last " + timespec.FormatDuration(found.Last)
	}
	if variable.AllowsAll() || chosen.IsAll() {
		made.options = []ui.Option{{Value: board.All, Label: "All"}}
	}
	unlisted := slices.DeleteFunc(slices.Clone(chosen), func(value string) bool { return slices.Contains(values, value) })
	made.options = append(made.options, ui.Options(slices.DeleteFunc(slices.Concat(unlisted, values), isAll)...)...)
	return made
}

func isAll(value string) bool { return value == board.All }
