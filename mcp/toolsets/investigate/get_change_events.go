package investigate

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/changes"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/principal"
)

var getChangeEvents = tool.Read(tool.Spec{
	Name: "get_change_events", Listed: true, InInstance: true, Scope: principal.TelemetryRead,
	Summary: "Deploys and other changes",
	Description: "Lists what changed, newest first: reported deploys, rollouts and rollbacks seen in telemetry or log lines, " +
		"Grafana annotations, VM migrations and applied plans.",
	Example: changeEventsIn{ServiceName: "payments"},
	Guide:   "Ask get_change_events what changed just before the trouble began.",
}, runGetChangeEvents)

type changeEventsIn struct {
	tool.Window
	ServiceName string `json:"service_name,omitempty" alias:"service" jsonschema:"Keeps its events, and those of no service"`
	Env         string `json:"env,omitempty" alias:"environment" jsonschema:"Name or regex"`
	EventName   string `json:"event_name,omitempty" jsonschema:"One of available_event_names"`
}

type changeEventsOut struct {
	Events              []changes.Event  `json:"events"`
	AvailableEventNames []string         `json:"available_event_names" jsonschema:"Those that this call finds without event_name"`
	Checked             []changes.Source `json:"checked" jsonschema:"The sources that were read"`
	StepSeconds         int              `json:"step_seconds" jsonschema:"A change seen in telemetry happened within this long after its time"`
}

func runGetChangeEvents(ctx context.Context, call *tool.Call, in changeEventsIn) (changeEventsOut, error) {
	timeline, err := changes.Find(ctx, call.Insight(), changes.Query{
		Window: in.Range(), Service: in.ServiceName, Env: in.Env, Name: in.EventName,
	})
	if err != nil {
		return changeEventsOut{}, err
	}
	explainTimeline(ctx, call, in, timeline)
	events := timeline.Events
	for i := range events {
		events[i].Summary = brief.Clip(events[i].Summary, longestBody)
	}
	call.Matched(len(events))
	return tool.Fit(call, len(events), func(n int, sheet *tool.Sheet) changeEventsOut {
		if n < len(events) {
			sheet.Truncate("For the older events set end to %s, or narrow by service_name or event_name.",
				events[n].Time.Add(time.Second).Format(time.RFC3339))
		}
		return changeEventsOut{events[:n], timeline.Names, timeline.Checked, int(timeline.Step.Seconds())}
	})
}

// explainTimeline keeps a quiet timeline from being read as proof that nothing was deployed.
func explainTimeline(ctx context.Context, call *tool.Call, in changeEventsIn, timeline changes.Timeline) {
	const remedy = "Set service.version on the telemetry, or have the pipeline report its deploys."
	service, where := strings.TrimSpace(in.ServiceName), "window"
	if in.Env != "" {
		where = "window and environment"
	}
	ownEvents := slices.ContainsFunc(timeline.Events, func(event changes.Event) bool { return event.Service != "" })
	switch {
	case len(timeline.Events) == 0 && in.EventName != "" && len(timeline.Names) > 0:
		call.Hint("No event has that name. %s",
			cmp.Or(suggest.DidYouMean(in.EventName, timeline.Names), "Choose one of available_event_names."))
	case ownEvents, in.EventName != "" && len(timeline.Names) > 0:
	case len(timeline.Versioned) > 0 && service != "":
		call.Hint("The version of %s was not seen to change in this %s. Try an earlier start.", suggest.Quote([]string{service}, ""), where)
	case len(timeline.Versioned) > 0:
		call.Hint("No version was seen to change in this %s; %d of the services name one. Try an earlier start.", where, len(timeline.Versioned))
	case !slices.Contains(timeline.Checked, changes.Telemetry):
		call.Hint("No telemetry was read, so only a deploy that its pipeline reported would show.")
	case service != "" && !call.Insight().ExplainService(ctx, service, insight.AnySignal, in.Range()):
	default:
		call.Hint("No version was found in the telemetry of this window, so a rollout would not show. %s", remedy)
	}
}
