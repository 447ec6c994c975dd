package board

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"example.com/spanglass/internal/conceal"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/tenancy/dashboard"
)

// Open returns the definition of a stored version. It shows no secret, and runs as it was written.
func Open(stored dashboard.Dashboard) (Definition, error) {
	shown, err := Read(stored.Definition)
	shown.ID, shown.Version = stored.ID, stored.Version
	if err != nil || bytes.Equal(stored.Definition, stored.Written.Definition) {
		return shown, err
	}
	written, err := Read(stored.Written.Definition)
	shown.written = &written
	return shown, err
}

// Masked is Open for a definition that is not in the store.
func (d Definition) Masked(pass *mask.Pass) (Definition, error) {
	encoded, err := d.JSON()
	if err != nil {
		return Definition{}, err
	}
	shown, err := Read(conceal.JSON(pass, encoded))
	shown.ID, shown.written = d.ID, new(d.Written())
	return shown, err
}

// Written is the definition with its secrets, to run its queries by. It has the same panels,
// queries and variables, in the same order.
func (d Definition) Written() Definition { return *cmp.Or(d.written, &d) }

// Reveal returns values with what was written in place of each masked choice of a variable.
func (d Definition) Reveal(values Values) Values {
	revealed := maps.Clone(values)
	for i, written := range d.Written().Variables {
		shown := d.Variables[i]
		chosen := slices.Clone(values[shown.Name])
		from, to := slices.Concat(shown.Initial(), shown.Values), slices.Concat(written.Initial(), written.Values)
		for j, value := range chosen {
			if at := slices.Index(from, value); at >= 0 {
				chosen[j] = to[at]
			}
		}
		if slices.Equal(values[shown.Name], shown.Initial()) {
			chosen = written.Initial() // several secrets may look alike
		}
		if chosen != nil {
			revealed[written.Name] = chosen
		}
	}
	return revealed
}

// ParseEdit is Parse for a definition that may have been made from the masked form of current, which
// is zero for a new dashboard. It puts back the secrets of what came back unchanged. A query or a
// variable that is left with a mark is refused, since it would read something else than it did.
func ParseEdit(pass *mask.Pass, raw []byte, current dashboard.Dashboard) (Definition, error) {
	if len(raw) <= 2*MaxBytes {
		raw = conceal.Restore(pass, raw, current.Written.Definition)
	}
	d, err := Parse(raw)
	for i, variable := range d.Variables {
		for _, text := range slices.Concat([]string{variable.Match}, variable.Default, variable.Values) {
			err = cmp.Or(err, conceal.RefuseMark(fmt.Sprintf("dashboard.variables[%d]", i), text))
		}
	}
	for i, panel := range d.Panels {
		for j, query := range panel.Queries {
			path := fmt.Sprintf("dashboard.panels[%d].queries[%d].expr", i, j)
			err = cmp.Or(err, conceal.RefuseMark(path, query.Text()))
		}
	}
	return d, err
}
