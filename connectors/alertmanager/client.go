// Package alertmanager reads alerts, silences and receivers from Alertmanager's API, which Mimir and Grafana serve too.
// A receiver's settings never leave it.
package alertmanager

import (
	"context"
	"time"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/connectors/gate"
	"example.com/spanglass/internal/mask"
)

// Client talks to one Alertmanager.
type Client struct {
	backend gate.Gate
	api     string
}

// New returns a client that sends its requests through backend.
func New(backend *egress.Client) *Client { return Under(backend, "") }

// Under returns a client for an Alertmanager that another product serves under a path of its own.
func Under(backend *egress.Client, prefix string) *Client {
	return &Client{backend: gate.Open(backend), api: prefix + "/api/v2"}
}

func (c *Client) get(ctx context.Context, endpoint string, into any) error {
	return c.getFrom(ctx, c.backend.Do, endpoint, into)
}

func (c *Client) getFrom(
	ctx context.Context, do func(context.Context, egress.Request, func(egress.Reply) error) error,
	endpoint string, into any,
) error {
	return do(ctx, egress.Request{Path: c.api + endpoint}, func(reply egress.Reply) error {
		if !reply.OK() {
			return c.backend.StatusError(reply)
		}
		return c.backend.DecodeJSON(ctx, reply.Body, into)
	})
}

// Alert is one that is firing now. Alertmanager hears nothing of pending alerts, and forgets resolved ones.
type Alert struct {
	Labels      map[string]string
	Annotations map[string]string
	// Hidden tells apart alerts whose labels were masked alike.
	Hidden   mask.Hidden
	StartsAt time.Time
	// Receivers are the names of those that the alert is routed to.
	Receivers []string
	// SilencedBy holds the ids of silences.
	SilencedBy []string
	// Inhibited says that another alert keeps this one from being sent.
	Inhibited bool
}

type named struct {
	Name string `json:"name"`
}

type wireAlert struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	Receivers   []named           `json:"receivers"`
	Status      struct {
		SilencedBy  []string `json:"silencedBy"`
		InhibitedBy []string `json:"inhibitedBy"`
	} `json:"status"`
}

// Alerts returns the firing alerts, silenced and inhibited ones too.
func (c *Client) Alerts(ctx context.Context) ([]Alert, error) {
	var sent []wireAlert
	if err := getVisible(ctx, c, "/alerts", &sent, wireAlert.belongs); err != nil {
		return nil, err
	}
	pass := c.backend.Masker().Begin(ctx)
	alerts := make([]Alert, len(sent))
	for i, one := range sent {
		hidden := pass.Alert(one.Labels, one.Annotations)
		alerts[i] = Alert{
			Labels: one.Labels, Annotations: one.Annotations, Hidden: hidden, StartsAt: one.StartsAt.UTC(),
			SilencedBy: one.Status.SilencedBy, Inhibited: len(one.Status.InhibitedBy) > 0,
		}
		for _, receiver := range one.Receivers {
			alerts[i].Receivers = append(alerts[i].Receivers, ChannelName(pass, receiver.Name))
		}
	}
	return alerts, pass.Err()
}

// ChannelName makes a receiver's name safe to show. Some are named after the very address that they send to.
func ChannelName(pass *mask.Pass, name string) string {
	const longest = 1 << 10
	if len(name) > longest || pass.Stopped() {
		return mask.Mark
	}
	return pass.Text(destination.ReplaceAllString(name, mask.Mark))
}
