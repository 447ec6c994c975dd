package kubernetes

import (
	"cmp"
	"context"
	"time"
)

// Event is something that happened to an object, once or several times.
type Event struct {
	Object                Ref
	Type, Reason, Message string
	Count                 int
	First, Last           time.Time
}

// wireEvent has the fields of both APIs for events. The scheduler writes the newer ones, and the kubelet the older.
type wireEvent struct {
	Metadata metadata `json:"metadata"`
	Object   struct {
		Kind      string `json:"kind"`
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"involvedObject"`
	Type    string    `json:"type"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Count   int       `json:"count"`
	First   time.Time `json:"firstTimestamp"`
	Last    time.Time `json:"lastTimestamp"`
	At      time.Time `json:"eventTime"`
	Series  struct {
		Count int       `json:"count"`
		Last  time.Time `json:"lastObservedTime"`
	} `json:"series"`
}

// Events lists those of a scope's namespace that Kubernetes still has: of one type, or of all for none.
func (v View) Events(ctx context.Context, scope Scope, ofType string) ([]Event, error) {
	if scope = (Scope{Namespace: scope.Namespace}); ofType != "" {
		scope.fields = "type=" + escapeField(ofType)
	}
	return list(ctx, v, resource{"/api/v1", "events"}, scope, func(t texts, sent wireEvent) Event {
		first := firstSet(sent.First, sent.At, sent.Last, sent.Metadata.Created)
		return Event{
			Object: t.ref(sent.Object.Kind, sent.Object.Namespace, sent.Object.Name),
			Type:   t.of(sent.Type), Reason: t.of(sent.Reason), Message: t.message(sent.Message),
			Count: max(cmp.Or(sent.Series.Count, sent.Count), 1), First: first, Last: firstSet(sent.Series.Last, sent.Last, first),
		}
	})
}

// firstSet returns the first of some times that is not zero.
func firstSet(times ...time.Time) time.Time {
	for _, at := range times {
		if !at.IsZero() {
			return at.UTC().Truncate(time.Second)
		}
	}
	return time.Time{}
}
