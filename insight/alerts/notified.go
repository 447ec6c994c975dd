package alerts

import (
	"cmp"
	"fmt"
	"maps"

	"example.com/spanglass/connectors/alertmanager"
	"example.com/spanglass/tenancy/convention"
	"example.com/spanglass/tenancy/investigation"
	"example.com/spanglass/tenancy/notice"
)

// GroupOf says what each alert of a webhook's notification is about.
func GroupOf(sent alertmanager.Notification, chosen convention.Overrides) investigation.Group {
	group := investigation.Group{Key: cmp.Or(sent.GroupKey, fmt.Sprintf("%q", sent.GroupLabels)), Truncated: sent.Truncated > 0}
	for _, one := range sent.Alerts {
		for _, set := range []map[string]string{one.Labels, one.Annotations} {
			maps.DeleteFunc(set, func(name, _ string) bool { return IsInternal(name) })
		}
		said := Alert{Labels: one.Labels, Annotations: one.Annotations}
		alert := notice.Alert{
			Name: cmp.Or(one.Labels["alertname"], "An alert without a name"), Severity: one.Labels["severity"],
			Summary: said.Summary(), Runbook: said.Runbook(), Source: one.Source, Since: one.StartsAt,
			Labels: one.Labels, Annotations: one.Annotations,
		}
		alert.Service, alert.Env = about([]map[string]string{one.Labels}, chosen)
		group.Members = append(group.Members, investigation.Member{Alert: alert, Resolved: one.Resolved()})
	}
	return group
}
