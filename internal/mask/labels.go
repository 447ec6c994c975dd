package mask

import (
	"slices"
)

// Labels masks a label set in place, and returns it.
func (p *Pass) Labels(labels map[string]string) map[string]string {
	p.Series(labels, nil)
	return labels
}

// Series masks a label set in place. origins are by the name of a label.
func (p *Pass) Series(labels map[string]string, origins map[string][]Origin) Hidden {
	if len(origins) == 0 && p.arePlain(labels) {
		return nil
	}
	p.fields = p.appendLabels(p.fields[:0], labels, origins)
	return p.rewrite(labels, p.fields, p.recordOf(p.fields))
}

// arePlain holds for labels whose names are all known, and of which masking changes nothing. They
// need not be taken in order.
func (p *Pass) arePlain(labels map[string]string) bool {
	for name, value := range labels {
		if p.names.judged[name] == nil {
			return false
		}
		if f := p.Label(name, value); f.Name != name || f.Value != value || f.hidden != nil {
			return false
		}
	}
	return p.Err() == nil
}

// Alert masks labels and annotations in place. An annotation's template often quotes a label.
func (p *Pass) Alert(labels, annotations map[string]string) Hidden {
	if said := annotations["Error"]; said != "" { // Grafana's copy of what a datasource answered
		annotations["Error"] = p.Quoting(said, nil)
	}
	p.fields = p.appendLabels(p.fields[:0], labels, nil)
	count := len(p.fields)
	p.fields = p.appendLabels(p.fields, annotations, nil)
	record := p.recordOf(p.fields)
	p.rewrite(annotations, p.fields[count:], record)
	return p.rewrite(labels, p.fields[:count], record)
}

// appendLabels takes them in order, so that masked names get the same numbers every time.
func (p *Pass) appendLabels(
	fields []Field, labels map[string]string, origins map[string][]Origin,
) []Field {
	p.sorted = p.sorted[:0]
	for name := range labels {
		p.sorted = append(p.sorted, name)
	}
	slices.Sort(p.sorted)
	for _, name := range p.sorted {
		if p.Stopped() {
			break
		}
		fields = append(fields, p.Label(name, labels[name], origins[name]...))
	}
	return fields
}

func (p *Pass) recordOf(fields []Field) *Record {
	record := p.Record()
	for i := range fields {
		record.Add(&fields[i])
	}
	return record
}

func (p *Pass) rewrite(labels map[string]string, fields []Field, record *Record) (hidden Hidden) {
	for i := range fields {
		if f := &fields[i]; f.Name != f.rawName {
			delete(labels, f.rawName)
		}
	}
	if p.Err() != nil {
		clear(labels)
		return nil
	}
	for i := range fields {
		f := &fields[i]
		value := record.Stored(f)
		if value != f.rawValue || f.Name != f.rawName {
			hidden = append(hidden, digestOf(f))
		}
		if value != f.rawValue || f.Name != f.rawName || f.wasDirty {
			labels[f.Name] = value
		}
	}
	return hidden
}
