package alerts

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"example.com/spanglass/insight/alerts"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/tool"
)

var getAlertGroups = tool.Read(tool.Spec{
	Name:    "get_alert_groups",
	Summary: "Rule groups and their states",
	Needs:   alerts.Kinds(),
	Description: "Lists the groups of alert rules, quiet and empty ones too, with how many rules are in each state. " +
		"team, tier and label_key match the labels of any rule in a group. For the rules use get_alert_config.",
	Example: getAlertGroupsIn{Team: "payments"},
}, runGetAlertGroups)

type getAlertGroupsIn struct {
	groupFilter
	Team       string `json:"team,omitempty" jsonschema:"Value of the label team"`
	Tier       string `json:"tier,omitempty" jsonschema:"Value of the label tier"`
	LabelKey   string `json:"label_key,omitempty" jsonschema:"Name of any other label"`
	LabelValue string `json:"label_value,omitempty" jsonschema:"Its value (default any)"`
	tool.Page
}

type getAlertGroupsOut struct {
	Count  int        `json:"count"`
	Groups []groupOut `json:"groups"`
}

type groupOut struct {
	ID              string      `json:"id"`
	Name            string      `json:"name"`
	Source          string      `json:"source"`
	Type            string      `json:"type,omitempty" jsonschema:"What its rules read: metrics, logs, traces, or several"`
	DataSources     []string    `json:"data_sources,omitempty" jsonschema:"Their names in Grafana"`
	Teams           []string    `json:"teams,omitempty"`
	Tiers           []string    `json:"tiers,omitempty"`
	IntervalSeconds float64     `json:"interval_seconds,omitzero"`
	RuleCount       int         `json:"rule_count" jsonschema:"Alerting rules"`
	RecordingRules  int         `json:"recording_rule_count,omitzero"`
	Counts          stateCounts `json:"counts"`
}

func runGetAlertGroups(ctx context.Context, call *tool.Call, in getAlertGroupsIn) (getAlertGroupsOut, error) {
	if in.LabelKey == "" && in.LabelValue != "" {
		return getAlertGroupsOut{}, fault.Invalid("label_value needs label_key, the name of the label")
	}
	s, err := alerts.ReadRules(ctx, call.Insight())
	if err != nil {
		return getAlertGroupsOut{}, err
	}
	var groups []groupOut
	for _, one := range s.Groups {
		if in.admits(one) && (in.Team == "" || one.HasLabel("team", in.Team)) && (in.Tier == "" || one.HasLabel("tier", in.Tier)) &&
			(in.LabelKey == "" || one.HasLabel(in.LabelKey, in.LabelValue)) {
			groups = append(groups, describeGroup(one))
		}
	}
	if len(groups) == 0 && len(s.Rules) == 0 {
		call.Hint("%s", s.WhyNoRules())
	} else if len(groups) == 0 {
		call.Hint("None of the %d groups passes every filter. Call again without any to see their names, teams and tiers.", len(s.Groups))
	}
	slices.SortFunc(groups, func(a, b groupOut) int {
		firingFirst := min(b.Counts.Firing, 1) - min(a.Counts.Firing, 1)
		return cmp.Or(firingFirst, cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	return tool.Paged(call, groups, 0, len(groups), func(page []groupOut) getAlertGroupsOut {
		return getAlertGroupsOut{Count: len(groups), Groups: page}
	})
}

func describeGroup(one *alerts.Group) groupOut {
	alerting := slices.DeleteFunc(slices.Clone(one.Rules), func(r *alerts.Rule) bool { return r.Recording })
	return groupOut{
		ID: one.ID, Name: one.Name, Source: one.Source.Name, Type: strings.Join(one.Signals(), ","),
		DataSources:     one.DataSources(),
		Teams:           one.LabelValues("team"),
		Tiers:           one.LabelValues("tier"),
		IntervalSeconds: one.Interval.Seconds(), RuleCount: len(alerting), RecordingRules: len(one.Rules) - len(alerting),
		Counts: countStates(alerting),
	}
}
