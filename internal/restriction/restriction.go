// Package restriction describes the part of an instance's telemetry that a team may see.
package restriction

// Term holds for data whose label has one of the values. No value is empty, so it never holds for
// data without the label.
type Term struct {
	Label  string   `json:"label"`
	Values []string `json:"values"`
}

// Terms must all hold. With none, the signal is closed: nothing of it may be seen.
type Terms []Term

// Restriction is what one team may see of each signal. A caller without a team has none.
type Restriction struct {
	// Team is the name that messages give.
	Team    string `json:"-"`
	Metrics Terms  `json:"metrics,omitempty"`
	Logs    Terms  `json:"logs,omitempty"`
	// Traces name resource attributes, without "resource.".
	Traces   Terms `json:"traces,omitempty"`
	Profiles Terms `json:"profiles,omitempty"`
	// Namespaces are those of Kubernetes.
	Namespaces []string `json:"namespaces,omitempty"`
}
