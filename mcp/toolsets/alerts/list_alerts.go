package alerts

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/spanglass/insight/alerts"

	"example.com/spanglass/internal/brief"
	"example.com/spanglass/mcp/tool"
)

const (
	alertsOfListedRule = 5
	alertsOfLoneRule   = 50
	leastRulesAPage    = 20
)

var listAlerts = tool.Read(tool.Spec{
	Name:    "list_alerts",
	Summary: "Alert rules as they are now",
	Listed:  true,
	Needs:   alerts.Kinds(),
	Description: "Lists alert rules as they are now, firing first: labels, value, since when, silences, and the tool and " +
		"arguments to run next. error: it cannot be evaluated. For the past use get_alerts.",
	Example: listAlertsIn{State: alerts.Firing},
	Guide:   "See what is firing with list_alerts.",
}, runListAlerts)

type listAlertsIn struct {
	State string `json:"state,omitempty" enum:"firing,pending,error,ok" jsonschema:"Only rules in this state"`
	Name  string `json:"name,omitempty" alias:"rule_name,alert,alertname" jsonschema:"A rule's name, or part of it"`
	tool.Page
}

type listAlertsOut struct {
	Counts  stateCounts `json:"counts" jsonschema:"Of all rules, whatever the filters"`
	Sources []string    `json:"sources" jsonschema:"Those that answered"`
	Rules   []ruleNow   `json:"rules"`
}

type stateCounts struct {
	Firing  int `json:"firing"`
	Pending int `json:"pending"`
	Error   int `json:"error"`
	OK      int `json:"ok"`
}

func countStates(rules []*alerts.Rule) stateCounts {
	counts := map[string]int{}
	for _, one := range rules {
		counts[one.State()]++
	}
	return stateCounts{Firing: counts[alerts.Firing], Pending: counts[alerts.Pending], Error: counts[alerts.Broken], OK: counts[alerts.OK]}
}

type ruleNow struct {
	Name        string            `json:"name"`
	State       string            `json:"state" jsonschema:"firing, pending, error or ok"`
	Error       string            `json:"error,omitempty" jsonschema:"Why it cannot be evaluated"`
	Source      string            `json:"source"`
	Group       string            `json:"group,omitempty"`
	Labels      map[string]string `json:"labels,omitempty" jsonschema:"Those that all of its alerts share, or else the rule's"`
	Value       *brief.Number     `json:"value,omitzero" jsonschema:"Of its oldest alert"`
	Since       time.Time         `json:"since,omitzero" jsonschema:"When its oldest alert began to fire, or to be pending"`
	ActiveSince time.Time         `json:"active_since,omitzero" jsonschema:"When the condition began to hold, if earlier"`
	Summary     string            `json:"summary,omitempty"`
	Runbook     string            `json:"runbook_url,omitempty"`
	Silenced    *bool             `json:"silenced,omitzero" jsonschema:"Whether all of its alerts are; absent if unknown"`
	Inhibited   bool              `json:"inhibited,omitzero" jsonschema:"Other alerts keep all of these from being sent"`
	Silences    []silenceOut      `json:"silences,omitempty"`
	Receivers   []string          `json:"receivers,omitempty"`
	AlertCount  int               `json:"alert_count,omitzero"`
	Alerts      []alertNow        `json:"alerts,omitempty" jsonschema:"Its first alerts, if it has several"`
	Condition   string            `json:"condition,omitempty" jsonschema:"How the verdict follows from the query"`
	Query       string            `json:"query,omitempty" jsonschema:"Given here if no tool can run it"`
	nextCall
}

type alertNow struct {
	State    string            `json:"state"`
	Labels   map[string]string `json:"labels,omitempty" jsonschema:"Beside the shared ones"`
	Value    *brief.Number     `json:"value,omitzero"`
	Since    time.Time         `json:"since"`
	Silenced *bool             `json:"silenced,omitzero"`
}

func runListAlerts(ctx context.Context, call *tool.Call, in listAlertsIn) (listAlertsOut, error) {
	s, err := alerts.ReadAlerts(ctx, call.Insight())
	if err != nil {
		return listAlertsOut{}, err
	}
	rules := s.Named(in.Name)
	named := len(rules)
	rules = slices.DeleteFunc(rules, func(one *alerts.Rule) bool { return in.State != "" && one.State() != in.State })
	switch {
	case named == 0:
		call.Hint("%s", s.WhyNoMatch(in.Name))
	case len(rules) == 0:
		call.Hint("Of the %d rules that were read and fit, none is in the state %s.", named, in.State)
	}
	if in.Name == "" && in.State != "" && in.State != alerts.Broken {
		warnOfBrokenRules(call, s)
	}
	most := alertsOfListedRule
	if len(rules) == 1 || in.Name != "" {
		most = alertsOfLoneRule
	}
	if slices.ContainsFunc(rules, func(one *alerts.Rule) bool { return len(one.Alerts) > most }) {
		call.Truncate("A rule shows its first %d alerts, or %d when asked for by name; alert_count has them all. "+
			"get_alerts pages through those that fire.", alertsOfListedRule, alertsOfLoneRule)
	}
	counts, news := countStates(s.Rules), len(rules)-countStates(rules).OK
	// Only a page is described, since finding an alert's silences can mean trying them all.
	out, err := newsFirst(call, rules, news, leastRulesAPage, func(page []*alerts.Rule) listAlertsOut {
		out := listAlertsOut{Counts: counts, Sources: s.Answered}
		for _, one := range page {
			s.ForeseeSilences(ctx, one, most)
			out.Rules = append(out.Rules, describeNow(call, one, most))
		}
		return out
	})
	return out, cmp.Or(err, ctx.Err())
}

func describeNow(call *tool.Call, one *alerts.Rule, mostAlerts int) ruleNow {
	shared, delivery := one.SharedLabels(), one.Delivery()
	described := ruleNow{
		Name: one.Name, State: one.State(), Error: one.Problem, Source: one.Group.Source.Name, Group: one.Group.Name,
		Labels: shownLabels(shared, nil), AlertCount: len(one.Alerts), Condition: one.Condition,
		Silenced: delivery.Silenced, Inhibited: delivery.Inhibited, Silences: describeSilences(delivery.Silences),
		Receivers: delivery.Receivers, nextCall: nextCallOf(call, one),
	}
	if described.Tool == "" {
		described.Query = one.Query
	}
	if len(one.Alerts) == 0 {
		return described
	}
	first := one.Alerts[0]
	described.Value, described.Since = (*brief.Number)(first.Value), toSecond(first.Since)
	if onset := toSecond(one.Onset()); onset.Before(described.Since) {
		described.ActiveSince = onset
	}
	described.Summary = brief.Clip(first.Summary(), summaryBytes)
	described.Runbook = brief.Clip(first.Runbook(), summaryBytes)
	if len(one.Alerts) == 1 {
		return described
	}
	for _, raised := range one.Alerts[:min(len(one.Alerts), mostAlerts)] {
		described.Alerts = append(described.Alerts, alertNow{
			State: raised.State(), Labels: shownLabels(raised.Labels, shared), Value: (*brief.Number)(raised.Value),
			Since: toSecond(raised.Since), Silenced: raised.Silenced,
		})
	}
	return described
}
