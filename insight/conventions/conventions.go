// Package conventions is the one home of what telemetry is called: which label or attribute names a
// service or a pod, which metrics count requests, and when a request has failed.
//
// Supporting another exporter or logger is a row in names.go, families.go or meshes.go, and a test. The package
// asks no backend; package insight finds out which of the names an instance uses.
package conventions

import (
	"cmp"
	"slices"
	"strings"

	"example.com/spanglass/internal/tracedata"
)

// Fact is something that telemetry says, under many names.
type Fact int

// Place is where a name can stand. Places combine with |.
type Place int

// The places.
const (
	// Metrics are the labels of a series or an alert.
	Metrics Place = 1 << iota
	// Logs are the stream labels and structured metadata of a log line.
	Logs
	// Lines are the fields of a log line, as Loki's parsers name them. They are read in any case.
	Lines
	// Resource and Span are the attributes of a span's process, and of the span itself.
	Resource
	Span
	// Tags are the keys in the tags of a Grafana annotation, such as service:cart.
	Tags
)

type name struct {
	text   string
	places Place
}

// In returns the fact's names in some places, best first. The list is the caller's own.
func (f Fact) In(places Place) (found []string) {
	for _, name := range names[f] {
		if name.places&places != 0 {
			found = append(found, name.text)
		}
	}
	return found
}

// Or is In, unless an admin has chosen a name, which then replaces them all.
func (f Fact) Or(override string, places Place) []string {
	if override != "" {
		return []string{override}
	}
	return f.In(places)
}

// Is reports whether a name in some place states the fact.
func (f Fact) Is(places Place, text string) bool {
	return slices.ContainsFunc(names[f], func(name name) bool { return name.places&places != 0 && name.text == text })
}

// IsField is Is for the field of a log line. It is asked of every field of every line.
func (f Fact) IsField(text string) bool {
	if len(text) >= len(fieldsByLength[f]) {
		return false
	}
	return slices.ContainsFunc(fieldsByLength[f][len(text)], func(name string) bool {
		return name == text || (name[0]|0x20 == text[0]|0x20 && strings.EqualFold(text, name))
	})
}

var fieldsByLength = func() (byLength [facts][][]string) {
	for fact := range facts {
		for _, name := range fact.In(Lines) {
			byLength[fact] = append(byLength[fact], make([][]string, max(len(name)+1-len(byLength[fact]), 0))...)
			byLength[fact][len(name)] = append(byLength[fact][len(name)], name)
		}
	}
	return byLength
}()

// Among returns those of the fact's names that are in use, best first.
func (f Fact) Among(places Place, inUse []string) []string {
	if places&Metrics != 0 {
		return Spellings(inUse, f.In(places)...)
	}
	return slices.DeleteFunc(f.In(places), func(name string) bool { return !slices.Contains(inUse, name) })
}

// Best returns the first of Among, or "".
func (f Fact) Best(places Place, inUse []string) string {
	return cmp.Or(f.Among(places, inUse)...)
}

// Read returns the fact's value, given a way to look up a name. It is "" if no name has one.
func (f Fact) Read(places Place, valueOf func(name string) string) string {
	for _, name := range names[f] {
		if name.places&places == 0 {
			continue
		}
		if value := valueOf(name.text); value != "" {
			return value
		}
	}
	return ""
}

// OfLabels reads the fact from the labels of a series or an alert.
func (f Fact) OfLabels(labels map[string]string) string {
	return f.Read(Metrics, func(name string) string { return Label(labels, name) })
}

// OfSpan reads the fact from a span's resource, or else from the span. A search gives both kinds of
// attribute as the span's own.
func (f Fact) OfSpan(span *tracedata.Span) string {
	for _, attributes := range [...]tracedata.Attributes{span.Resource, span.Attributes} {
		if value := f.Read(Resource|Span, func(name string) string { return attributes.Get(name) }); value != "" {
			return value
		}
	}
	return ""
}

// FirstOf returns the first of the candidates that is in use, or "".
func FirstOf(inUse []string, candidates ...string) string {
	for _, candidate := range candidates {
		if slices.Contains(inUse, candidate) {
			return candidate
		}
	}
	return ""
}

// WithoutNamespace gives a job that is written namespace/name, as OpenTelemetry and Kubernetes's pod
// monitors do, the name that spans have.
func WithoutNamespace(job string) string { return job[strings.LastIndex(job, "/")+1:] }
