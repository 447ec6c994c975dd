package team

import (
	"cmp"
	"strings"

	"example.com/spanglass/internal/restriction"
	"example.com/spanglass/tenancy/audit"
)

// Settings say what a team sees, as a person writes it. A list that is nil leaves its signal as it
// is, which in a new team is closed. An empty one closes it.
type Settings struct {
	Metrics  []string `json:"metrics"`
	Logs     []string `json:"logs"`
	Traces   []string `json:"traces"`
	Profiles []string `json:"profiles"`
	// Namespaces are those of Kubernetes.
	Namespaces []string `json:"namespaces"`
}

// Settings returns those that would make the team again. No list is nil.
func (t Team) Settings() Settings {
	r := t.Restriction
	return Settings{
		Metrics: FormatTerms(r.Metrics), Logs: FormatTerms(r.Logs), Traces: FormatTerms(r.Traces),
		Profiles: FormatTerms(r.Profiles), Namespaces: append([]string{}, r.Namespaces...),
	}
}

func (s Settings) applyTo(r *restriction.Restriction) (err error) {
	set := func(signal Signal, texts []string, terms *restriction.Terms) (err error) {
		if texts != nil {
			*terms, err = signal.ParseTerms(texts)
		}
		return err
	}
	if s.Namespaces != nil {
		r.Namespaces, err = parseNamespaces(s.Namespaces)
	}
	return cmp.Or(
		set(Metrics, s.Metrics, &r.Metrics), set(Logs, s.Logs, &r.Logs),
		set(Traces, s.Traces, &r.Traces), set(Profiles, s.Profiles, &r.Profiles), err,
	)
}

func (t Team) details() audit.Details {
	s, and := t.Settings(), " and "
	return audit.Details{
		"name": t.Name, "metrics": strings.Join(s.Metrics, and), "logs": strings.Join(s.Logs, and),
		"traces": strings.Join(s.Traces, and), "profiles": strings.Join(s.Profiles, and),
		"namespaces": strings.Join(s.Namespaces, ","),
	}
}
