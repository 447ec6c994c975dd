package admin

import (
	"context"
	"net/http"
	"time"

	"example.com/spanglass/connectors/alertmanager"
	"example.com/spanglass/insight/alerts"
	"example.com/spanglass/tenancy/investigation"
	"example.com/spanglass/tenancy/principal"
)

// In a storm a sender posts all its groups at once, and repeats a refused one only minutes later.
// So its requests wait in line for longer than others, and it has a larger burst.
const (
	stormWait   = 10 * time.Second
	stormBursts = 5
	// notificationBytes is about 2,000 alerts with Kubernetes' labels.
	notificationBytes = 2 << 20
)

type receiveAlertsRequest struct {
	AtInstance
	Destination []string `query:"destination" doc:"The destinations to tell, with commas between. By default those marked as default"`
	// RawBody is decoded by its connector, as its senders add fields from release to release.
	RawBody []byte `contentType:"application/json"`
}

func (s *service) addAlerts() {
	receive := route{
		"POST /instances/{instance}/alerts", "receive-alerts",
		"Investigate a group of alerts: the webhook of Alertmanager or Grafana alerting", http.StatusAccepted,
	}.scoped(principal.AlertsWrite)
	receive.MaxBodyBytes = notificationBytes
	register(s, receive, s.receiveAlerts)
}

func (s *service) receiveAlerts(
	ctx context.Context, who principal.Principal, in *receiveAlertsRequest,
) (*reply[investigation.Receipt], error) {
	caller, err := s.in(ctx, who, in.Instance)
	if err != nil {
		return nil, err
	}
	sent, err := alertmanager.ReadNotification(in.RawBody)
	if err != nil {
		return nil, err
	}
	group := alerts.GroupOf(sent, caller.ConventionOverrides())
	receipt, err := caller.Investigations().Receive(ctx, group, in.Destination, s.config.Now())
	return &reply[investigation.Receipt]{receipt}, err
}
