package alerts

import (
	"slices"
	"strings"
	"time"

	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/tenancy/convention"
)

// Subject is what the alerts of one name are about.
type Subject struct {
	// Name, State and Since are those of the most urgent rule of the name.
	Name, State string
	Since       time.Time
	// Service and Env are empty unless the labels of all alerts in that state agree on one.
	Service, Env string
}

// Subject looks up the rules of a name, or of the only name that holds it.
func (s *Survey) Subject(name string) (Subject, error) {
	rules := s.Named(name)
	if err := s.requireOneName(name, rules); err != nil {
		return Subject{}, err
	}
	first := rules[0]
	subject := Subject{Name: first.Name, State: first.State()}
	if len(first.Alerts) > 0 {
		subject.Since = first.Alerts[0].Since
	}
	// One name often stands for a rule in each environment.
	var raised []map[string]string
	for _, one := range rules {
		if one.Name == subject.Name && one.State() == subject.State {
			raised = append(raised, one.labelSets()...)
		}
	}
	subject.Service, subject.Env = about(raised, s.reader.Overrides)
	return subject, nil
}

// about returns the service and the environment on which sets of labels agree.
func about(sets []map[string]string, chosen convention.Overrides) (service, env string) {
	service = agreedOn(sets, conventions.Service, chosen.MetricServiceLabel, chosen.LogServiceLabel)
	return conventions.WithoutNamespace(service), agreedOn(sets, conventions.Environment, chosen.MetricEnvLabel, chosen.LogEnvLabel)
}

// requireOneName fails unless the rules that a name found are known to be those that were meant.
func (s *Survey) requireOneName(name string, rules []*Rule) error {
	const mostChoices = 8
	quoted := suggest.Quote([]string{name}, "")
	if len(rules) == 0 {
		why := append(slices.Clone(s.absences), s.WhyNoMatch(name))
		return fault.New(fault.NotFound, "there is no alert %s", quoted).WithHint("%s", strings.Join(why, " "))
	}
	names := make([]string, len(rules))
	for i, one := range rules {
		names[i] = one.Name
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > 1 && !rules[0].isNamed(name) {
		return fault.Invalid("alert %s fits several rules", quoted).
			WithHint("Choose one of %s.", suggest.Quote(names[:min(len(names), mostChoices)], ", "))
	}
	return nil
}

// labelSets returns the labels of each alert that is in the rule's state, or else the shared ones.
func (r *Rule) labelSets() (sets []map[string]string) {
	for _, one := range r.Alerts {
		if one.State() == r.State() {
			sets = append(sets, one.Labels)
		}
	}
	if len(sets) == 0 {
		return []map[string]string{r.SharedLabels()}
	}
	return sets
}

// agreedOn returns a fact from the first of its labels that is in use, unless the sets differ in that
// label. The labels of a rule that has no alerts may be templates, which name nothing.
func agreedOn(sets []map[string]string, fact conventions.Fact, overrides ...string) string {
	labels := slices.Concat(overrides, fact.In(conventions.Metrics))
	for _, label := range slices.DeleteFunc(labels, IsInternal) {
		value := conventions.Label(sets[0], label)
		differs := func(set map[string]string) bool { return conventions.Label(set, label) != value }
		if slices.ContainsFunc(sets, differs) || isTemplate(value) {
			return ""
		}
		if value != "" {
			return value
		}
	}
	return ""
}
