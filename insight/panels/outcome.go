package panels

import "slices"

// Status says how a query or a panel fared.
type Status string

// The statuses. Invalid is the definition's fault, and Failed is not.
const (
	HasData Status = "data"
	NoData  Status = "no_data"
	Invalid Status = "invalid"
	Failed  Status = "error"
)

// Outcome is what one query gave.
type Outcome struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Message says why there is no data.
	Message string `json:"message,omitempty"`
	// Query is the one that ran, with its variables filled in.
	Query     string   `json:"query,omitempty"`
	Truncated bool     `json:"truncated,omitzero"`
	Warnings  []string `json:"warnings,omitempty"`
	// Scope is a few words to show beside figures that are not of the whole time range, or not in the
	// pipeline's own windows. A warning says more.
	Scope string `json:"scope,omitempty"`
	Data  Data   `json:"data,omitzero"`
	// IsSilenced says that it was given up after the reading's Silence.
	IsSilenced bool `json:"-"`
}

// Panel holds an outcome for each of a panel's queries.
type Panel []Outcome

// Status is that of a faulty query if there is one, and else whether any has data. Text always has.
func (p Panel) Status() Status {
	for _, status := range []Status{Invalid, Failed, HasData, NoData} {
		if slices.ContainsFunc(p, func(outcome Outcome) bool { return outcome.Status == status }) {
			return status
		}
	}
	return HasData
}
