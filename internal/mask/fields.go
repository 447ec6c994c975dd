package mask

import (
	"slices"
	"strings"
)

// Field is a masked name and value, which remembers what it hid for the sake of the texts beside it.
type Field struct {
	Name, Value string

	rawName, rawValue string
	hidden            marks
	isID, wasDirty    bool
	// bytes has a bit for each byte of rawValue, once that has been searched for copies.
	bytes byteBits
	// isGuess says that what is hidden may well be harmless, and so is not hidden in other places.
	isGuess bool
}

// Origin is where a query took a field's value from, which tells more than the name that the query
// gave it.
type Origin struct {
	// Name is that of another field.
	Name string
	// Before and After are what stood around the value in a line.
	Before, After string
}

// Field judges a name and a value together: an id is kept, and a credential is hidden whole.
func (p *Pass) Field(name, value string, origins ...Origin) Field {
	return p.field(name, value, bound, origins)
}

// Label is Field for a label of a metric, an alert or a stream.
func (p *Pass) Label(name, value string, origins ...Origin) Field {
	return p.field(name, value, label, origins)
}

// Value is the value of Field.
func (p *Pass) Value(name, value string) string { return p.Field(name, value).Value }

// LabelValues masks the values of one label in place, and returns them sorted and without repeats.
func (p *Pass) LabelValues(name string, values []string) []string {
	if name == "__name__" {
		return p.Names(values)
	}
	for i, value := range values {
		values[i] = p.Label(name, value).Value
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func (p *Pass) field(name, value string, tie form, origins []Origin) Field {
	if p.Stopped() {
		return Field{Name: Mark, Value: Mark}
	}
	judged := p.judgeName(name)
	isUsual := len(origins) == 0 && !p.isQuoting
	if isUsual && value == judged.plain && tie == judged.plainTie {
		return Field{Name: judged.shown, Value: value, rawName: name, rawValue: value, isID: judged.isPlainID}
	}
	f := p.judgeField(name, value, judged, tie, origins)
	if isUsual && f.hidden == nil && f.Value == value {
		judged.plain, judged.plainTie, judged.isPlainID = value, tie, f.isID
	}
	return f
}

func (p *Pass) judgeField(name, value string, judged *judgedName, tie form, origins []Origin) Field {
	clean := Clean(value)
	f := Field{Name: judged.shown, Value: clean, rawName: name, rawValue: clean,
		wasDirty: clean != value}
	value = clean
	f.isID = isID(name, value) ||
		slices.ContainsFunc(origins, func(from Origin) bool { return isID(from.Name, value) })
	if value == "" || f.isID || (p.isQuoting && isOpen(value)) {
		return f
	}
	f.hidden = p.find(value, nil, 0)
	p.judgeValue(&f, name, judged, tie)
	for _, origin := range origins {
		p.judgeOrigin(&f, origin, tie)
	}
	if name == errorDetails {
		f.isGuess = true
		f.hideOperands()
	}
	f.Value = p.show(value, f.hidden)
	return f
}

func (p *Pass) judgeValue(f *Field, name string, judged *judgedName, tie form) {
	value := f.rawValue
	isShells := judged.kind == password && strings.EqualFold(name, "pwd") && isDirectory(value)
	if isSecret(judged.kind, judged.qualifier, value, tie) && !isShells {
		f.hidden.set(0, len(value), len(value))
		return
	}
	if !judged.isSpelled {
		return
	}
	// A pattern knows account_id, and not by(span.account_id) or what Loki makes of a name that is
	// taken.
	name = strings.TrimSuffix(strings.TrimRight(name, `")]`), "_extracted")
	f.add(p.findPair(name, value), 0)
	// The name may be a path, such as user.account_id or Loki's user_account_id.
	const mostParts = 8
	for start, parts := len(name), 0; parts < mostParts; parts++ {
		start = strings.LastIndexAny(name[:start], `._"`)
		if start < 0 || f.hidden.next(0, len(value), false) == len(value) {
			return
		}
		if last := name[start+1:]; p.isSpelled(last) {
			f.add(p.findPair(last, value), 0)
		}
	}
}

func (p *Pass) judgeOrigin(f *Field, origin Origin, tie form) {
	if origin.Name != "" {
		p.judgeValue(f, origin.Name, p.judgeName(origin.Name), tie)
		return
	}
	f.add(p.find(origin.Before+f.rawValue+origin.After, nil, 0), len(origin.Before))
}

// add takes the marks of a text in which the value starts at the given place.
func (f *Field) add(hidden marks, at int) {
	for from, to := range hidden.runs(at, at+len(f.rawValue)) {
		f.hidden.set(from-at, to-at, len(f.rawValue))
	}
}
