package alerts

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/spanglass/insight/alerts"

	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
)

const usualWindow, shortestWindow, longestWindow = 15 * time.Minute, time.Minute, 24 * time.Hour

var getAlerts = tool.Read(tool.Spec{
	Name:    "get_alerts",
	Summary: "Alerts that fired, resolved too",
	Needs:   alerts.Kinds(),
	Description: "Lists the alerts that fired in the window that ends at a time, resolved ones too: labels, when each began " +
		"and ended, and whether it was silenced. For the rules as they are now, use list_alerts.",
	Example: getAlertsIn{Instant: tool.Instant{Time: "-1h"}, Window: time.Hour},
}, runGetAlerts)

type getAlertsIn struct {
	tool.Instant
	Window time.Duration `json:"window,omitempty" unit:"s" alias:"window_seconds" jsonschema:"How far to look back from time: seconds, or like 2h (default 900, from 60 to 86400)"`
	tool.Page
}

type getAlertsOut struct {
	Start             time.Time    `json:"start"`
	End               time.Time    `json:"end"`
	ResolutionSeconds float64      `json:"resolution_seconds" jsonschema:"How late a time from the ALERTS series may be"`
	Count             int          `json:"count"`
	Alerts            []firedAlert `json:"alerts"`
}

type firedAlert struct {
	Name       string            `json:"name"`
	State      string            `json:"state" jsonschema:"At the window's end: firing or resolved"`
	Source     string            `json:"source"`
	Group      string            `json:"group,omitempty"`
	Labels     map[string]string `json:"labels,omitempty"`
	FiredAt    time.Time         `json:"fired_at,omitzero" jsonschema:"Absent if it is only known to be before the window"`
	ResolvedAt time.Time         `json:"resolved_at,omitzero"`
	Summary    string            `json:"summary,omitempty" jsonschema:"Only while it still fires"`
	Silenced   *bool             `json:"silenced,omitzero" jsonschema:"At some time while it fired in the window; absent if unknown"`
	Silences   []silenceOut      `json:"silences,omitempty"`
}

func runGetAlerts(ctx context.Context, call *tool.Call, in getAlertsIn) (getAlertsOut, error) {
	asked := cmp.Or(in.Window, usualWindow)
	length := min(max(asked, shortestWindow), longestWindow)
	if length != asked {
		call.Warn("window must be from 60 to 86400 seconds, so %s was used.", timespec.FormatDuration(length))
	}
	if in.LookbackMinutes > 0 && in.Time == "" {
		call.Warn("lookback_minutes moved the window's end back, so later alerts are left out. For all since then, give window instead.")
	}
	end := notAfterNow(call, in.At())
	window := timespec.Range{Start: end.Add(-length), End: end}
	resolution := (length/alerts.HistorySteps + time.Second - 1).Truncate(time.Second)
	s, err := alerts.ReadAlerts(ctx, call.Insight())
	if err != nil {
		return getAlertsOut{}, err
	}
	past, err := s.History(ctx, window, resolution)
	if err != nil {
		return getAlertsOut{}, err
	}
	warnOfUnknownHistory(call, past, s.Rules)
	warnOfBrokenRules(call, s)
	if len(past.Episodes) == 0 && len(s.Rules) == 0 {
		call.Hint("%s", s.WhyNoRules())
	} else if len(past.Episodes) == 0 {
		call.Hint("None of the %d rules is known to have fired in this window. Pending alerts are not listed.", len(s.Rules))
	}
	past.Sort()
	if slices.ContainsFunc(past.Episodes, s.LacksSilences) {
		call.Hint(
			"Where silenced is absent it is unknown: that takes the Alertmanager which the rule sends to.",
		)
	}
	// Only a page is described, since finding an alert's silences can mean trying them all.
	return tool.Paged(call, past.Episodes, 0, len(past.Episodes), func(page []alerts.Episode) getAlertsOut {
		out := getAlertsOut{
			Start: window.Start, End: window.End, ResolutionSeconds: resolution.Seconds(),
			Count: len(past.Episodes),
		}
		for _, fired := range page {
			out.Alerts = append(out.Alerts, describeFired(s, fired, window))
		}
		return out
	})
}

func describeFired(s *alerts.Survey, fired alerts.Episode, window timespec.Range) firedAlert {
	described := firedAlert{
		Name: fired.Name, State: alerts.Firing, Source: fired.Source.Name, Labels: shownLabels(fired.Labels, nil),
		FiredAt: toSecond(fired.Start), ResolvedAt: toSecond(fired.End),
	}
	if !fired.End.IsZero() {
		described.State = "resolved"
	}
	if fired.Rule != nil {
		described.Group = fired.Rule.Group.Name
	}
	if fired.Live != nil {
		described.Summary = brief.Clip(fired.Live.Summary(), summaryBytes)
	}
	if silences, isKnown := s.SilencesOf(fired, window); isKnown {
		described.Silenced, described.Silences = new(len(silences) > 0), describeSilences(silences)
	}
	return described
}
