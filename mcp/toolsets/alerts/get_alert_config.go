package alerts

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/connectors/ruler"
	"example.com/spanglass/insight/alerts"

	"example.com/spanglass/internal/brief"
	"example.com/spanglass/mcp/tool"
)

const annotationBytes = 1000

var getAlertConfig = tool.Read(tool.Spec{
	Name:    "get_alert_config",
	Summary: "Definitions of alert rules",
	Needs:   alerts.Kinds(),
	Description: "Finds alert rules and gives their definitions: query, condition, hold time, labels and annotations. " +
		"Use it to see what is covered, or why a rule fires. For what is firing use list_alerts.",
	Example: getAlertConfigIn{SearchTerm: "latency", Severity: "critical"},
}, runGetAlertConfig)

type getAlertConfigIn struct {
	SearchTerm string   `json:"search_term,omitempty" alias:"query,search" jsonschema:"Text in the name, group, query, labels or annotations"`
	RuleName   string   `json:"rule_name,omitempty" alias:"name" jsonschema:"Part of the rule's name"`
	Severity   string   `json:"severity,omitempty" jsonschema:"Value of the label severity"`
	RuleType   string   `json:"rule_type,omitempty" default:"alerting" enum:"alerting,recording" jsonschema:"Which rules"`
	Tags       []string `json:"tags,omitempty" jsonschema:"Labels that a rule must all have, each as name=value, a name or a value"`
	groupFilter
	tool.Page
}

type getAlertConfigOut struct {
	Count int          `json:"count"`
	Rules []ruleConfig `json:"rules"`
}

type ruleConfig struct {
	Name            string            `json:"name"`
	Type            string            `json:"type" jsonschema:"alerting or recording"`
	State           string            `json:"state"`
	Error           string            `json:"error,omitempty"`
	Source          string            `json:"source"`
	Group           string            `json:"group"`
	GroupID         string            `json:"alert_group_id"`
	DataSource      string            `json:"data_source,omitempty" jsonschema:"Its name in Grafana"`
	Query           string            `json:"query,omitempty"`
	Condition       string            `json:"condition,omitempty" jsonschema:"How the verdict follows from the query"`
	ForSeconds      float64           `json:"for_seconds" jsonschema:"How long the condition must hold"`
	IntervalSeconds float64           `json:"interval_seconds,omitzero"`
	Labels          map[string]string `json:"labels,omitempty"`
	Annotations     map[string]string `json:"annotations,omitempty"`
	Paused          bool              `json:"paused,omitzero"`
	LastEvaluation  time.Time         `json:"last_evaluation,omitzero"`
}

func runGetAlertConfig(ctx context.Context, call *tool.Call, in getAlertConfigIn) (getAlertConfigOut, error) {
	s, err := alerts.ReadRules(ctx, call.Insight())
	if err != nil {
		return getAlertConfigOut{}, err
	}
	var rules []ruleConfig
	for _, one := range s.Groups {
		if !in.admits(one) {
			continue
		}
		for _, member := range one.Rules {
			if in.wants(member) {
				rules = append(rules, describeConfig(member, in.RuleType))
				if one.Name == ruler.SharedGroup {
					call.Warn("Of a shared rule, a team sees only the name, the hold time and its own alerts.")
				}
			}
		}
	}
	switch {
	case len(rules) == 0 && in.RuleType == "recording":
		call.Hint("No recording rule passes every filter.")
	case len(rules) == 0:
		call.Hint("%s", s.WhyNoMatch(in.RuleName))
	}
	slices.SortStableFunc(rules, func(a, b ruleConfig) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.GroupID, b.GroupID))
	})
	return tool.Paged(call, rules, 0, len(rules), func(page []ruleConfig) getAlertConfigOut {
		return getAlertConfigOut{Count: len(rules), Rules: page}
	})
}

func (in getAlertConfigIn) wants(one *alerts.Rule) bool {
	values := slices.Collect(maps.Values(one.Labels))
	lacks := func(tag string) bool {
		if name, value, isPair := strings.Cut(tag, "="); isPair {
			return !one.HasLabel(name, value)
		}
		name, value, _ := strings.Cut(tag, ":")
		return !one.HasLabel(name, value) && !slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(value, tag) })
	}
	texts := slices.Concat([]string{one.Name, one.Group.Name, one.Query, one.Condition}, values, slices.Collect(maps.Values(one.Annotations)))
	return one.Recording == (in.RuleType == "recording") && alerts.Mentions(one.Name, in.RuleName) &&
		(in.Severity == "" || one.HasLabel("severity", in.Severity)) && !slices.ContainsFunc(in.Tags, lacks) &&
		slices.ContainsFunc(texts, func(text string) bool { return alerts.Mentions(text, in.SearchTerm) })
}

func describeConfig(one *alerts.Rule, ruleType string) ruleConfig {
	annotations := map[string]string{}
	for name, text := range one.Annotations {
		annotations[name] = brief.Clip(text, annotationBytes)
	}
	return ruleConfig{
		Name: one.Name, Type: ruleType, State: one.State(), Error: one.Problem, Source: one.Group.Source.Name,
		Group: one.Group.Name, GroupID: one.Group.ID, DataSource: one.DataSource, Query: one.Query,
		Condition:  one.Condition,
		ForSeconds: one.Hold.Seconds(), IntervalSeconds: one.Group.Interval.Seconds(), Labels: shownLabels(one.Labels, nil),
		Annotations: annotations, Paused: one.Paused, LastEvaluation: toSecond(one.LastEvaluation),
	}
}
