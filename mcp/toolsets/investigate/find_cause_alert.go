package investigate

import (
	"cmp"
	"context"
	"regexp"
	"time"

	"example.com/spanglass/insight/alerts"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/memory"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
)

// alertPatience keeps a source of alerts that hangs from taking the investigation's time.
const alertPatience = 10 * time.Second

type alertOut struct {
	Name    string    `json:"name"`
	State   string    `json:"state"`
	Since   time.Time `json:"since,omitzero"`
	Service string    `json:"service,omitempty" jsonschema:"The one that its labels name"`
	Env     string    `json:"env,omitempty" jsonschema:"The one that its labels name"`
}

// findAlert returns the rule of that name, or the only one with that in its name.
func findAlert(ctx context.Context, call *tool.Call, name string) (alertOut, error) {
	ctx, cancel := context.WithTimeout(ctx, alertPatience)
	defer cancel()
	ctx, dropRules := memory.ForAStep(ctx)
	defer dropRules()
	survey, err := alerts.ReadAlerts(ctx, call.Insight().Silent())
	if err != nil {
		return alertOut{}, fault.From(cmp.Or(memory.Evicted(ctx), err)).
			WithHint("The alert could not be looked up. Give service_name instead.")
	}
	found, err := survey.Subject(name)
	if err != nil {
		return alertOut{}, err
	}
	if found.State != alerts.Firing && found.State != alerts.Pending {
		call.Warn("That alert is not firing now. get_alerts says when it did; give that time as start and end.")
	}
	return alertOut{
		Name: found.Name, State: found.State, Since: found.Since.Truncate(time.Second),
		Service: found.Service, Env: found.Env,
	}, nil
}

// envToRead returns the env that narrows an investigation to the alert's. The label may be there only for routing, with a
// name that no telemetry has, and a filter costs the signals that name no environment. So it is used only to choose among several.
func envToRead(ctx context.Context, call *tool.Call, label string, window timespec.Range) string {
	if label == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, alertPatience)
	defer cancel()
	named := suggest.Quote([]string{label}, "")
	known, err := call.Insight().Silent().Environments(ctx, "", window)
	switch isKnown := len(known.Signals[label]) > 0; {
	case err != nil || (!isKnown && len(known.Signals) > 0):
		call.Warn("The alert's environment %s was not found in the telemetry, so all were read. Set env to choose one.", named)
	case len(known.Signals) > 1:
		call.Hint("Only the alert's environment %s was read. Set env to * for all.", named)
		return regexp.QuoteMeta(label)
	}
	return ""
}
