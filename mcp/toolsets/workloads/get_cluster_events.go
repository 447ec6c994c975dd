package workloads

import (
	"context"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/connectors/kubernetes"
	"example.com/spanglass/insight/cluster"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/mcp/tool"
)

var getClusterEvents = tool.Read(tool.Spec{
	Name: "get_cluster_events", Needs: needsCluster, ListedIfRoom: true,
	Summary:     "Kubernetes events",
	Description: "Lists Kubernetes events, latest first, with like ones folded.",
	Example:     eventsIn{Namespace: "shop"},
}, runGetClusterEvents)

type eventsIn struct {
	tool.Window
	tool.Page
	Namespace string `json:"namespace,omitempty" jsonschema:"Default all"`
	Name      string `json:"name,omitempty" jsonschema:"Part of the object's"`
	Type      string `json:"type,omitempty" enum:"Warning,Normal,all" default:"Warning" jsonschema:"Of event"`
	Limit     int    `json:"limit,omitempty" default:"20" max:"200" jsonschema:"Most events"`
}

type eventsOut struct {
	Events []event `json:"events"`
}

type event struct {
	Type      string    `json:"type"`
	Reason    string    `json:"reason"`
	Object    string    `json:"object" jsonschema:"kind/name of the latest"`
	Namespace string    `json:"namespace,omitempty"`
	Objects   int       `json:"objects,omitzero" jsonschema:"How many pods had it, if several"`
	Message   string    `json:"message"`
	Count     int       `json:"count" jsonschema:"Since first, which may be before the window"`
	First     time.Time `json:"first"`
	Last      time.Time `json:"last"`
}

func eventOf(e cluster.Folded) event {
	shown := event{
		Type: e.Type, Reason: e.Reason, Object: strings.ToLower(e.Object.Kind) + "/" + e.Object.Name, Namespace: e.Object.Namespace,
		Message: brief.Clip(e.Message, detailBytes), Count: e.Count, First: e.First, Last: e.Last,
	}
	if e.Objects > 1 {
		shown.Objects = e.Objects
	}
	return shown
}

func runGetClusterEvents(ctx context.Context, call *tool.Call, in eventsIn) (eventsOut, error) {
	scope, _, part := split(in.Namespace, strings.ToLower(in.Name))
	all, err := viewOf(call).Events(ctx, scope, strings.TrimSuffix(in.Type, "all"))
	if err != nil {
		return eventsOut{}, err
	}
	var shown []event
	for _, one := range cluster.Fold(slices.DeleteFunc(all, func(e kubernetes.Event) bool { return !strings.Contains(e.Object.Name, part) }), in.Range()) {
		shown = append(shown, eventOf(one))
	}
	if call.Now().Sub(in.Range().Start) > cluster.EventLife+time.Minute {
		call.Warn("Kubernetes keeps events for an hour unless it is set otherwise, so older ones are probably gone.")
	}
	if len(shown) == 0 {
		call.Hint("There is no such event. An OOM kill leaves none: get_workloads shows those.")
	}
	call.Matched(len(shown))
	return tool.Paged(call, shown, 0, in.Limit, func(page []event) eventsOut { return eventsOut{page} })
}
