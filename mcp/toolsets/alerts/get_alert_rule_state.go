package alerts

import (
	"cmp"
	"context"
	"strings"
	"time"

	"example.com/spanglass/insight/alerts"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
)

const (
	mostSamples         = 100
	leastTimelinesAPage = 3
)

var getAlertRuleState = tool.Read(tool.Spec{
	Name:    "get_alert_rule_state",
	Summary: "Each rule's timeline, flapping",
	Needs:   alerts.Kinds(),
	Description: "Gives each rule's timeline over a window, those that fired first, to see flapping or what fired together. " +
		"is_firing is 1 if it fired in the step that ends at timestamp; 0 means not seen firing. For each alert's own times use get_alerts.",
	Example: getAlertRuleStateIn{Window: tool.Window{Start: "-6h", End: "now"}, Step: 15 * time.Minute, LabelFilters: "severity=critical"},
}, runGetAlertRuleState)

type getAlertRuleStateIn struct {
	tool.Window
	Step         time.Duration `json:"step" unit:"s" alias:"step_seconds" jsonschema:"Seconds, or like 5m; raised to give at most 100 samples"`
	GroupID      string        `json:"alert_group_id,omitempty" jsonschema:"An id from get_alert_groups"`
	RuleName     string        `json:"rule_name,omitempty" alias:"name" jsonschema:"Regular expression for any part of the rule's name"`
	GroupName    string        `json:"alert_group_name,omitempty" alias:"group" jsonschema:"The same for the group's name"`
	LabelFilters string        `json:"label_filters,omitempty" jsonschema:"Labels that an alert must have, as k=v,k=v"`
	State        string        `json:"state,omitempty" enum:"firing,pending,error,ok" jsonschema:"Only rules that are in this state now"`
	tool.Page
}

type getAlertRuleStateOut struct {
	StepSeconds float64    `json:"step_seconds"`
	Count       int        `json:"count"`
	FiredCount  int        `json:"fired_count" jsonschema:"The rules that were seen firing, which come first"`
	Rules       []timeline `json:"rules"`
}

type timeline struct {
	Name     string   `json:"name"`
	State    string   `json:"state,omitempty" jsonschema:"Now; absent for a rule that is no longer there"`
	Severity string   `json:"severity,omitempty"`
	Source   string   `json:"source"`
	GroupID  string   `json:"alert_group_id,omitempty"`
	Samples  []sample `json:"samples"`
}

type sample struct {
	Timestamp time.Time `json:"timestamp"`
	IsFiring  int       `json:"is_firing"`
}

func (in getAlertRuleStateIn) choice() (alerts.Choice, error) {
	name, nameErr := namePattern("rule_name", in.RuleName)
	groupName, groupErr := namePattern("alert_group_name", in.GroupName)
	labels, labelsErr := parseLabelFilters(in.LabelFilters)
	choice := alerts.Choice{
		Name: name, GroupName: groupName, GroupID: strings.TrimSpace(in.GroupID), State: in.State, Labels: labels,
	}
	return choice, cmp.Or(nameErr, groupErr, labelsErr)
}

func runGetAlertRuleState(ctx context.Context, call *tool.Call, in getAlertRuleStateIn) (getAlertRuleStateOut, error) {
	choice, err := in.choice()
	if err != nil {
		return getAlertRuleStateOut{}, err
	}
	if in.Step < time.Second {
		return getAlertRuleStateOut{}, fault.Invalid("step is %s; it must be at least 1s", in.Step)
	}
	asked := in.Range()
	asked.End = notAfterNow(call, asked.End)
	if asked.Start.After(asked.End) {
		return getAlertRuleStateOut{}, fault.Invalid("start is in the future: it is now %s", call.Now().Format(time.RFC3339))
	}
	times, step := sampleTimes(call, asked, in.Step)
	s, err := alerts.ReadRules(ctx, call.Insight())
	if err != nil {
		return getAlertRuleStateOut{}, err
	}
	window := timespec.Range{Start: times[0].Add(-step), End: times[len(times)-1]}
	past, err := s.History(ctx, window, finerStep(step, alerts.HistorySteps/len(times)))
	if err != nil {
		return getAlertRuleStateOut{}, err
	}
	timelines, fired := s.Timelines(choice, past, times, step), 0
	var present []*alerts.Rule
	for _, line := range timelines {
		if line.Rule != nil {
			present = append(present, line.Rule)
		}
		if line.Fired {
			fired++
		}
	}
	warnOfUnknownHistory(call, past, present)
	if len(timelines) == 0 {
		call.Hint("%s", s.WhyNoMatch(strings.Trim(in.RuleName, "^$")))
	}
	return newsFirst(call, timelines, fired, leastTimelinesAPage, func(page []*alerts.Timeline) getAlertRuleStateOut {
		out := getAlertRuleStateOut{StepSeconds: step.Seconds(), Count: len(timelines), FiredCount: fired}
		for _, line := range page {
			out.Rules = append(out.Rules, describeTimeline(line, times))
		}
		return out
	})
}

func describeTimeline(line *alerts.Timeline, times []time.Time) timeline {
	described := timeline{
		Name: line.Name, Source: line.Source.Name, GroupID: line.GroupID(), Samples: make([]sample, len(times)),
	}
	if line.Rule != nil {
		described.State, described.Severity = line.Rule.State(), line.Rule.Severity()
	}
	for i, at := range times {
		described.Samples[i].Timestamp = at
		if line.Firing[i] {
			described.Samples[i].IsFiring = 1
		}
	}
	return described
}

// sampleTimes lays steps back from the window's end, so that no part of it is left after the last sample.
func sampleTimes(call *tool.Call, window timespec.Range, step time.Duration) ([]time.Time, time.Duration) {
	if window.Length()/step >= mostSamples {
		unit := time.Second
		if window.Length() > time.Hour {
			unit = time.Minute
		}
		step = (window.Length()/(mostSamples-1) + unit - 1).Truncate(unit)
		call.Warn("step was raised to %s, to give at most %d samples.", timespec.FormatDuration(step), mostSamples)
	}
	var times []time.Time
	for at := window.Start.Add(window.Length() % step); !at.After(window.End); at = at.Add(step) {
		times = append(times, at)
	}
	return times, step
}

// finerStep divides a step into at most so many equal parts of whole seconds.
func finerStep(step time.Duration, most int) time.Duration {
	for parts := most; parts > 1; parts-- {
		if step%(time.Duration(parts)*time.Second) == 0 {
			return step / time.Duration(parts)
		}
	}
	return step
}
