package investigate

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/investigation"
	"example.com/spanglass/tenancy/notice"
	"example.com/spanglass/tenancy/principal"
)

var listInvestigations = tool.Read(tool.Spec{
	Name: "list_investigations", InInstance: true, Scope: principal.TelemetryRead, ListedIfRoom: true,
	Summary:     "Alerts investigated as they fired",
	Description: "Lists the alerts that were sent to Spanglass and investigated as they fired, newest first, with each one's suspect.",
	Example:     listKeptIn{Service: "payments"},
	Lookback:    7 * 24 * time.Hour,
}, runListInvestigations)

var getInvestigation = tool.Read(tool.Spec{
	Name: "get_investigation", InInstance: true, Scope: principal.TelemetryRead, ListedIfRoom: true,
	Summary: "What was found for one alert",
	Description: "Returns what investigate found when an alert fired, with the alert's annotations and runbook. " +
		"For how things stand now, call investigate.",
	Example: getKeptIn{ID: "019c42ef-7b10-7c55-8a6e-3d1f0b9a2c44"},
}, runGetInvestigation)

type listKeptIn struct {
	tool.Window
	tool.Page
	Service string `json:"service_name,omitempty" alias:"service" jsonschema:"The alert's, or the suspect"`
	Limit   int    `json:"limit,omitempty" default:"20" max:"200" jsonschema:"Most investigations"`
}

type listKeptOut struct {
	Investigations []keptRow `json:"investigations"`
}

type keptRow struct {
	ID      string `json:"id"`
	Alert   string `json:"alert"`
	Service string `json:"service_name,omitempty" jsonschema:"The alert's"`
	Env     string `json:"env,omitempty"`
	keptState
}

type keptState struct {
	Time       time.Time  `json:"time" jsonschema:"When the alert arrived"`
	State      string     `json:"state" jsonschema:"firing; resolved; or lapsed, if it ended without word"`
	Ended      *time.Time `json:"ended,omitempty"`
	Verdict    string     `json:"verdict" jsonschema:"That of investigate; or pending, failed or not_investigated"`
	Suspect    string     `json:"suspect,omitempty"`
	Confidence string     `json:"confidence,omitempty"`
	Unlinked   bool       `json:"unlinked,omitzero" jsonschema:"Nothing was found to connect the alert's service with the suspect"`
	SharesWith string     `json:"shares_message_with,omitempty" jsonschema:"The investigation whose message stood for this one too"`
}

func stateOf(kept investigation.Investigation) keptState {
	state := keptState{Time: kept.ReceivedAt.Truncate(time.Second), State: kept.State, Verdict: kept.Verdict, Unlinked: kept.Unlinked}
	if kept.EndedAt != nil {
		state.Ended = new(kept.EndedAt.Truncate(time.Second))
	}
	if kept.Suspect != nil {
		state.Suspect, state.Confidence = kept.Suspect.Service, kept.Suspect.Confidence
	}
	if kept.Thread != nil {
		state.SharesWith = kept.Thread.String()
	}
	return state
}

func runListInvestigations(ctx context.Context, call *tool.Call, in listKeptIn) (listKeptOut, error) {
	filter := investigation.Filter{Window: in.Range(), Service: in.Service, Limit: int32(in.Limit) + 1} //nolint:gosec // at most 200
	if err := call.Resume(&filter.Before); err != nil {
		return listKeptOut{}, err
	}
	found, err := call.Access().Investigations().List(ctx, filter)
	if err != nil {
		return listKeptOut{}, err
	}
	if len(found) == 0 {
		call.Hint("No such alert was sent to Spanglass in this window. get_alerts lists what has fired, and investigate looks into it.")
	}
	call.Link(call.ConsoleURL("/investigations"))
	rows := make([]keptRow, len(found))
	for i, kept := range found {
		rows[i] = keptRow{kept.ID.String(), kept.Alert.Name, kept.Alert.Service, kept.Alert.Env, stateOf(kept)}
	}
	return tool.Fit(call, min(len(rows), in.Limit), func(n int, sheet *tool.Sheet) listKeptOut {
		if n > 0 && n < len(rows) {
			sheet.Next(found[n-1].ID)
		}
		return listKeptOut{rows[:n]}
	})
}

type getKeptIn struct {
	ID string `json:"id" alias:"investigation_id" jsonschema:"From list_investigations, or from a message"`
}

type getKeptOut struct {
	ID    string       `json:"id"`
	Alert notice.Alert `json:"alert"`
	keptState
	Error  string      `json:"error,omitempty" jsonschema:"Why the verdict is failed"`
	Window *periodOut  `json:"window,omitempty" jsonschema:"What was investigated"`
	Result tool.Object `json:"result,omitempty" jsonschema:"The data of investigate"`
}

func runGetInvestigation(ctx context.Context, call *tool.Call, in getKeptIn) (getKeptOut, error) {
	// A message gives the id and not the instance.
	kept, err := call.Access().Everywhere().Investigations().Get(ctx, in.ID)
	if err != nil {
		return getKeptOut{}, err
	}
	if kept.Instance != call.Access().Instance().ID {
		call.HandOver(ctx, "get_investigation", inInstance(call, kept.Instance, in.ID))
		return getKeptOut{}, nil
	}
	call.Link(call.ConsoleURL(kept.Page()))
	out := getKeptOut{ID: kept.ID.String(), Alert: kept.Alert, keptState: stateOf(kept), Error: kept.Error}
	switch {
	case kept.Withheld:
		call.Warn("The result is left out: it may tell of pods and VMs, and this %s lacks the scope %s.", call.Access().Principal().Kind, principal.InfraRead)
	case kept.Verdict == investigation.Pending:
		call.Hint("It is waiting for its turn. Ask again in a few seconds.")
	case kept.Result != nil:
		var answer struct {
			Data     jsontext.Value `json:"data"`
			Window   *periodOut     `json:"window"`
			Warnings []string       `json:"warnings"`
		}
		if err := json.Unmarshal(kept.Result, &answer); err != nil {
			return out, err
		}
		out.Result, out.Window = tool.Object(answer.Data), answer.Window
		for _, warning := range answer.Warnings {
			call.Warn("%s", warning)
		}
	}
	return out, nil
}

func inInstance(call *tool.Call, instance uuid.UUID, id string) tool.Object {
	arguments := map[string]string{"id": id}
	for _, one := range call.Access().Instances() {
		if one.ID == instance {
			arguments["instance"] = one.Name
		}
	}
	encoded, _ := json.Marshal(arguments) // the id has been parsed
	return encoded
}
