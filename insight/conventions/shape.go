package conventions

import (
	"regexp"
	"slices"
	"strings"
)

// Shape is what some series of a metric have in common: which labels they have, and those values that choose
// among series. Any other value is OtherValue.
type Shape map[string]string

// OtherValue stands in a Shape for a value that no condition names.
const OtherValue = "*"

// ShapeLabel is a label that has a role in some metric.
type ShapeLabel struct {
	Name string
	// Values is a pattern for those that a Shape must keep. It is empty if only the label's presence matters.
	Values string
}

// ShapeLabels returns those of the labels in use that describe some metrics, the ones with the most values first.
func ShapeLabels(inUse []string, metrics []RequestMetric, chosen ChosenLabels) (labels []ShapeLabel) {
	var wanted []string
	for _, fact := range []Fact{Pod, Instance, Host, Node, HTTPRoute, SpanName, Peer} {
		wanted = append(wanted, fact.In(Metrics)...)
	}
	for fact := range facts {
		wanted = append(wanted, fact.In(Metrics)...)
	}
	wanted = append(wanted, chosen.Service, chosen.Env, chosen.Status, podLabel, frontLabel, Quantile, VMRange, "le")
	patterns := map[string][]string{"job": {sharedJobs}, "le": {".+"}}
	for _, metric := range metrics {
		family := metric.family
		wanted = slices.Concat(wanted, family.services, family.methods, family.routes, []string{family.mixedStatus})
		for _, c := range family.only {
			wanted, patterns[c.label] = append(wanted, c.label), withLabel(patterns[c.label], c.values())
		}
	}
	for _, name := range Spellings(inUse, wanted...) {
		labels = append(labels, ShapeLabel{Name: name, Values: strings.Join(patterns[name], "|")})
	}
	return labels
}

// values is a pattern for those that the condition names.
func (c condition) values() string {
	if strings.HasSuffix(c.operator, "~") {
		return c.pattern
	}
	return regexp.QuoteMeta(c.pattern)
}

// Chosen keeps the shapes of those series that meet the metric's Matchers.
func (m RequestMetric) Chosen(shapes []Shape) []Shape {
	shapes = slices.Clone(shapes)
	for _, c := range m.conditions() {
		isNamed, isNegated := regexp.MustCompile(whole(c.values())).MatchString, strings.HasPrefix(c.operator, "!")
		shapes = slices.DeleteFunc(shapes, func(shape Shape) bool { return isNamed(shape[c.label]) == isNegated })
	}
	return shapes
}
