// Package notice is what a destination is told of alerts: the body of its webhook, and the same in
// words for Slack.
package notice

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
)

// The states of a notice.
const (
	Firing   = "firing"
	Resolved = "resolved"
	Test     = "test"
)

// The verdicts that investigate itself never gives.
const (
	// Failed is of an investigation that could not be made.
	Failed = "failed"
	// NotAsked is of a watch that wanted only the message.
	NotAsked = "not_investigated"
)

// Notice is the body of a destination's webhook. Its fields are part of the public contract.
type Notice struct {
	Type      string    `json:"type"`
	State     string    `json:"state"`
	Timestamp time.Time `json:"timestamp"`
	// Org and Link are filled in when it is posted.
	Org      string  `json:"org"`
	Instance string  `json:"instance,omitempty"`
	Link     string  `json:"link"`
	Alerts   []Group `json:"alerts"`
	// More counts the groups that Alerts has no room for.
	More          int            `json:"more_alerts,omitzero"`
	Investigation *Investigation `json:"investigation,omitzero"`
}

// Page is the path in the organisation's console that the notice links to.
func (n Notice) Page() string {
	if n.Investigation == nil {
		return "/destinations"
	}
	return "/investigations/" + n.Investigation.ID.String()
}

// Group is one group of alerts that a notice tells of.
type Group struct {
	InvestigationID uuid.UUID `json:"investigation_id"`
	Alert
	ResolvedAt *time.Time `json:"resolved_at,omitzero"`
}

// Alert describes a group of alerts. Its JSON form is stored.
type Alert struct {
	Name     string    `json:"name"`
	Service  string    `json:"service_name,omitempty" jsonschema:"The one that its labels agree on"`
	Env      string    `json:"env,omitempty"`
	Severity string    `json:"severity,omitempty"`
	Summary  string    `json:"summary,omitempty"`
	Runbook  string    `json:"runbook_url,omitempty"`
	Source   string    `json:"source_url,omitempty" jsonschema:"The rule, in the system that evaluates it"`
	Since    time.Time `json:"since"`
	Count    int       `json:"count" jsonschema:"Alerts that were firing in the group when it arrived"`
	// Labels are those that all of them have, and Annotations those of the first.
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Investigation is that of a notice's first group.
type Investigation struct {
	ID uuid.UUID `json:"id"`
	Finding
	// Result is that of the tool investigate. Only a firing notice has it.
	Result jsontext.Value `json:"result,omitzero"`
}

// Finding is the gist of an investigation. Its JSON form is stored.
type Finding struct {
	Verdict string `json:"verdict"`
	// Error says why the verdict is Failed.
	Error   string   `json:"error,omitempty"`
	Partial bool     `json:"partial,omitzero"`
	Suspect *Suspect `json:"suspect,omitzero"`
	Impact  *Impact  `json:"impact,omitzero"`
	// Unlinked says that nothing was found to connect the alert's service with the suspect.
	Unlinked bool `json:"unlinked,omitzero"`
	// ByTime says that the alert names no service, and only began with the suspect's trouble.
	ByTime bool `json:"linked_by_time,omitzero"`
}

// Suspect is the first of an investigation.
type Suspect struct {
	Service    string    `json:"service"`
	Confidence string    `json:"confidence"`
	Summary    string    `json:"summary"`
	Onset      time.Time `json:"onset"`
	Change     *Change   `json:"change,omitzero"`
}

// Change is the one nearest to a suspect's onset.
type Change struct {
	Time     time.Time `json:"time"`
	Kind     string    `json:"kind"`
	Version  string    `json:"version,omitempty"`
	Previous string    `json:"previous_version,omitempty"`
}

// Impact is what the entry services saw in the time that was investigated.
type Impact struct {
	Failed              int      `json:"failed_requests"`
	Total               int      `json:"total_requests"`
	Counts              string   `json:"counts"`
	BaselineFailedShare float64  `json:"baseline_failed_share"`
	SlowedShare         float64  `json:"slowed_share,omitzero"`
	Touched             []string `json:"services_touched"`
}
