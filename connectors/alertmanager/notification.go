package alertmanager

import (
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/fault"
)

// mostNotified bounds what decoding a notification can cost. A real alert takes over 200 bytes.
const mostNotified = 20_000

// Notification is the body of Alertmanager's webhook, and of Grafana's, which only adds to it.
type Notification struct {
	// GroupKey is the same in every notification of a group, from every Alertmanager of a cluster.
	GroupKey    string            `json:"groupKey"`
	Status      string            `json:"status"`
	GroupLabels map[string]string `json:"groupLabels"`
	// CommonLabels and CommonAnnotations stand in for those of an alert that has none.
	CommonLabels      map[string]string `json:"commonLabels"`
	CommonAnnotations map[string]string `json:"commonAnnotations"`
	// Truncated counts the alerts that the sender's max_alerts left out.
	Truncated int            `json:"truncatedAlerts"`
	Alerts    notifiedAlerts `json:"alerts"`
}

// NotifiedAlert is one alert of a notification.
type NotifiedAlert struct {
	Status      string            `json:"status"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	Source      string            `json:"generatorURL"`
}

// Resolved reports whether the alert is over.
func (a NotifiedAlert) Resolved() bool { return a.Status == "resolved" }

type notifiedAlerts []NotifiedAlert

func (alerts *notifiedAlerts) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if opening, err := decoder.ReadToken(); err != nil || opening.Kind() != '[' {
		return errors.Join(err, errors.New("not a list"))
	}
	for decoder.PeekKind() != ']' {
		var one NotifiedAlert
		if err := json.UnmarshalDecode(decoder, &one); err != nil {
			return err
		}
		if *alerts = append(*alerts, one); len(*alerts) > mostNotified {
			return fault.Invalid("the notification has more than %d alerts", mostNotified).
				WithHint("Set max_alerts on the webhook.")
		}
	}
	_, err := decoder.ReadToken()
	return err
}

// ReadNotification decodes a webhook's body. Its errors repeat nothing of the body but a field's place.
func ReadNotification(body []byte) (Notification, error) {
	const hint = "Send the webhook of Alertmanager or Grafana alerting, with its default payload."
	var read Notification
	if err := json.Unmarshal(body, &read, jsontext.AllowInvalidUTF8(true)); err != nil {
		if refusal, isOurs := errors.AsType[*fault.Error](err); isOurs {
			return read, refusal
		}
		if wrong, isValid := errors.AsType[*json.SemanticError](err); isValid && wrong.JSONPointer != "" {
			return read, fault.Invalid("the value at %.80q has the wrong form", wrong.JSONPointer).WithHint(hint)
		}
		return read, fault.Invalid("the body is not a JSON object").WithHint(hint)
	}
	if len(read.Alerts) == 0 {
		return read, fault.Invalid("the body has no alerts").WithHint(hint)
	}
	for i := range read.Alerts {
		one := &read.Alerts[i]
		if one.Status == "" {
			one.Status = read.Status
		}
		if one.Status = strings.ToLower(one.Status); one.Status != "firing" && !one.Resolved() {
			return read, fault.Invalid("the status of alert %d is neither firing nor resolved", i+1).WithHint(hint)
		}
		if len(one.Labels) == 0 {
			one.Labels = read.CommonLabels
		}
		if len(one.Annotations) == 0 {
			one.Annotations = read.CommonAnnotations
		}
		if len(one.Labels) == 0 {
			return read, fault.Invalid("alert %d has no labels", i+1).WithHint(hint)
		}
	}
	return read, nil
}
