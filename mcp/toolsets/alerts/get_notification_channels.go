package alerts

import (
	"context"

	"example.com/spanglass/insight/alerts"

	"example.com/spanglass/mcp/tool"
)

var getNotificationChannels = tool.Read(tool.Spec{
	Name:    "get_notification_channels",
	Summary: "Where alerts can be sent",
	Needs:   alerts.Kinds(),
	Description: "Lists where alerts can be sent: each receiver's or contact point's name and types, never its address or " +
		"settings. list_alerts names the receivers of each firing rule.",
	Example: getNotificationChannelsIn{},
}, runGetNotificationChannels)

type getNotificationChannelsIn struct{ tool.Page }

type getNotificationChannelsOut struct {
	Count    int       `json:"count"`
	Channels []channel `json:"channels"`
}

type channel struct {
	Name   string   `json:"name"`
	Types  []string `json:"types,omitzero" jsonschema:"Such as slack; empty if it discards alerts, absent if unknown"`
	Source string   `json:"source"`
}

func runGetNotificationChannels(ctx context.Context, call *tool.Call, _ getNotificationChannelsIn) (getNotificationChannelsOut, error) {
	channels, err := alerts.Channels(ctx, call.Insight())
	if err != nil {
		return getNotificationChannelsOut{}, err
	}
	if len(channels) == 0 {
		call.Hint("No channel was found. Those of Prometheus and Loki are known only if the instance has their Alertmanager as a datasource.")
	}
	return tool.Paged(call, channels, 0, len(channels), func(page []alerts.Channel) getNotificationChannelsOut {
		out := getNotificationChannelsOut{Count: len(channels)}
		for _, one := range page {
			out.Channels = append(out.Channels, channel(one))
		}
		return out
	})
}
