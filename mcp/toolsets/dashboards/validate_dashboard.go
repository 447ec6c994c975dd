package dashboards

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/board"
	"example.com/spanglass/insight/board/overview"
	"example.com/spanglass/insight/panels"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/principal"
)

const (
	longestWindow = 24 * time.Hour
	// probeBytes is enough of a query's result to tell its shape, and why it is empty.
	probeBytes      = 4 << 10
	maxMessageBytes = 400
)

var validateDashboard = tool.Read(tool.Spec{
	Name:       "validate_dashboard",
	Summary:    "Lints a dashboard, runs its panels",
	Scope:      principal.TelemetryRead,
	InInstance: true,
	Description: "Lints a stored or a drafted dashboard and runs each panel, over its time_range or up to 24h. " +
		"A panel's status is data, no_data, invalid (the definition's fault) or error (not its fault). The dry run of a write does the same.",
	Example: validateIn{ID: overview.ID},
}, runValidate)

type validateIn struct {
	tool.Window
	choices
	ID         string      `json:"dashboard_id,omitempty" alias:"id" jsonschema:"Id or name of a stored dashboard"`
	Definition tool.Object `json:"dashboard_definition,omitempty" alias:"dashboard" jsonschema:"A draft, as create_dashboard takes it"`
	// Metadata lets the arguments of create_dashboard be sent here unchanged.
	Metadata tool.Object `json:"metadata,omitempty" hidden:"true"`
}

type choices struct {
	Variables tool.Object `json:"variables,omitempty" jsonschema:"Values by name, in place of the defaults; * is all, and a list is several"`
}

func (c choices) of(definition board.Definition) (board.Values, error) {
	var given board.Values
	if len(c.Variables) > 0 && json.Unmarshal(c.Variables, &given) != nil {
		return nil, fault.Invalid(`variables must hold a text or a list for each name, as in {"service": "cart"}`)
	}
	return definition.Choose(given)
}

// checked is what running a dashboard showed.
type checked struct {
	Counts map[panels.Status]int `json:"counts,omitempty" jsonschema:"How many panels have each status"`
	Panels []verdict             `json:"panels,omitzero" jsonschema:"Those with queries, the faulty ones first"`
}

type verdict struct {
	Index   int           `json:"index" jsonschema:"Its place in the definition, from 0"`
	Name    string        `json:"name"`
	Status  panels.Status `json:"status" jsonschema:"data, no_data, invalid or error"`
	Message string        `json:"message,omitempty" jsonschema:"Why a query has no data, or which part of the window it read"`
}

func runValidate(ctx context.Context, call *tool.Call, in validateIn) (checked, error) {
	var definition board.Definition
	var err error
	switch {
	case (in.ID == "") == (len(in.Definition) == 0):
		err = fault.Invalid("give one of dashboard_id and dashboard_definition")
	case in.ID == "":
		definition, err = board.Parse(board.Unwrap(in.Definition))
	default:
		_, definition, err = find(ctx, call, in.ID, 0, in.Range())
	}
	if err != nil {
		return checked{}, err
	}
	window := windowOf(call, in.Window, definition)
	saved, _ := definition.Period()
	if most := max(longestWindow, saved.At(call.Now()).Length()); window.Length() > most {
		return checked{}, fault.Invalid("the window is %s long; the most is 24h, or the dashboard's time_range",
			timespec.FormatDuration(window.Length()))
	}
	if in.ID != "" {
		link(call, "/"+definition.ID)
	}
	values, err := in.of(definition)
	if err != nil {
		return checked{}, err
	}
	return validate(ctx, call, definition, reading(call, window, values))
}

func validate(ctx context.Context, call *tool.Call, definition board.Definition, look panels.Reading) (checked, error) {
	ctx, cancel := insight.InTimeToAnswer(ctx)
	defer cancel()
	call.PassOn(lint(call.Access().Masker().Begin(ctx), definition))
	var choices []panels.Choices
	var outcomes []panels.Panel
	err := fanout.All(ctx, func(ctx context.Context) error {
		choices = look.Choices(ctx, definition)
		return nil
	}, func(ctx context.Context) error {
		outcomes = look.Run(ctx, definition, probeBytes)
		return nil
	})
	for i, found := range choices {
		if variable := definition.Variables[i]; found.Err != nil {
			call.Warn("The values of $%s cannot be listed: %s", variable.Name, fault.From(found.Err).Message)
		} else if variable.Source != "" && len(found.Values) == 0 {
			call.Warn("The source of $%s has no values in this window.", variable.Name)
		}
	}
	return judge(definition, outcomes), err
}

// lint looks at what was written, since a mark may stand where a variable is named.
func lint(pass *mask.Pass, definition board.Definition) []string {
	findings := definition.Written().Lint()
	for i, finding := range findings {
		findings[i] = pass.Text(finding)
	}
	return findings
}

// judge puts what needs mending first, where it outlasts a cut.
func judge(definition board.Definition, outcomes []panels.Panel) checked {
	result := checked{Counts: map[panels.Status]int{}, Panels: []verdict{}}
	for i, panel := range outcomes {
		if len(panel) == 0 {
			continue
		}
		var messages []string
		for _, outcome := range panel {
			if outcome.Status == panels.HasData && outcome.Scope == "" {
				continue
			}
			message := brief.Clip(outcome.Message, maxMessageBytes)
			if outcome.Scope != "" {
				message = strings.TrimSpace(outcome.Scope + ". " + message)
			}
			if len(panel) > 1 {
				message = strings.TrimSpace(fmt.Sprintf("Query %s, %s: %s", outcome.Name, outcome.Status, message))
			}
			messages = append(messages, message)
		}
		result.Counts[panel.Status()]++
		result.Panels = append(result.Panels, verdict{i, definition.Panels[i].Name, panel.Status(), strings.Join(messages, " ")})
	}
	order := []panels.Status{panels.Invalid, panels.Failed, panels.NoData, panels.HasData}
	slices.SortStableFunc(result.Panels, func(a, b verdict) int { return slices.Index(order, a.Status) - slices.Index(order, b.Status) })
	return result
}
