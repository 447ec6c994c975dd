package cluster

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/connectors/kubernetes"
	"example.com/spanglass/internal/timespec"
)

// EventLife is how long Kubernetes keeps an event by default.
const EventLife = time.Hour

// Folded is like events of the pods of one workload, or of one other object. Its object and message are the latest.
type Folded struct {
	kubernetes.Event
	Objects int
}

// varying is what differs between like messages: ids, addresses and amounts, but not an HTTP status or an exit code.
var varying = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{12,}|\d+(\.\d+)+(:\d+)?|\d{4,}\w*|\d+(m|s|ms|Ki|Mi|Gi)\w*`)

// Fold returns the events that meet a window, the latest first.
func Fold(events []kubernetes.Event, window timespec.Range) (folded []Folded) {
	events = slices.DeleteFunc(slices.Clone(events), func(e kubernetes.Event) bool { return e.Last.Before(window.Start) || e.First.After(window.End) })
	slices.SortStableFunc(events, func(a, b kubernetes.Event) int {
		return cmp.Or(b.Last.Compare(a.Last), cmp.Compare(a.Object.Name, b.Object.Name), cmp.Compare(a.Reason, b.Reason))
	})
	type sighting struct {
		place  int
		object kubernetes.Ref
	}
	places, seen := map[[6]string]int{}, map[sighting]bool{}
	for _, event := range events {
		object, owner := event.Object, event.Object.Name
		if object.Kind == "Pod" {
			owner = StemOf(owner)
		}
		message := varying.ReplaceAllString(strings.ReplaceAll(event.Message, object.Name, owner), "")
		key := [6]string{object.Kind, object.Namespace, owner, event.Type, event.Reason, message}
		at, isKnown := places[key]
		if isKnown {
			folded[at].Count += event.Count
			folded[at].First = slices.MinFunc([]time.Time{folded[at].First, event.First}, time.Time.Compare)
		} else {
			at, places[key], folded = len(folded), len(folded), append(folded, Folded{Event: event})
		}
		if !seen[sighting{at, object}] {
			seen[sighting{at, object}] = true
			folded[at].Objects++
		}
	}
	return folded
}

// IsAbout reports whether an event is of a workload, of one of its revisions or autoscalers, or of a
// pod that it has or had.
func (w Workload) IsAbout(event kubernetes.Event) bool {
	object := event.Object
	switch {
	case object.Namespace != w.Namespace:
		return false
	case object.Kind == "Pod":
		return StemOf(object.Name) == w.Name || slices.ContainsFunc(w.Pods, func(pod Pod) bool { return pod.Ref == object })
	case object.Kind == "ReplicaSet", object.Kind == "Job" && w.Kind == "CronJob":
		return object.Name[:max(strings.LastIndex(object.Name, "-"), 0)] == w.Name
	}
	return object.Name == w.Name && (object.Kind == w.Kind || object.Kind == "HorizontalPodAutoscaler")
}
