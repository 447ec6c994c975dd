package workloads

import (
	"context"
	"slices"
	"strings"

	"example.com/spanglass/connectors/kubernetes"
	"example.com/spanglass/insight/cluster"
	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/mcp/tool"
)

var getWorkloads = tool.Read(tool.Spec{
	Name: "get_workloads", Needs: needsCluster, ListedIfRoom: true,
	Summary:     "Kubernetes workloads and problems",
	Description: "Lists Kubernetes workloads, those with a problem first: OOM kills, crash loops, image pulls, pending pods.",
	Example:     workloadsIn{State: "problem"},
}, runGetWorkloads)

type workloadsIn struct {
	tool.Page
	Namespace string `json:"namespace,omitempty" jsonschema:"Default all"`
	Name      string `json:"name,omitempty" jsonschema:"Part of it"`
	State     string `json:"state,omitempty" jsonschema:"problem, healthy, or one problem such as oom_killed"`
	Limit     int    `json:"limit,omitempty" default:"20" max:"200" jsonschema:"Most workloads"`
}

type workloadsOut struct {
	Total       int        `json:"total" jsonschema:"Workloads that match"`
	WithProblem int        `json:"with_problem"`
	Workloads   []workload `json:"workloads"`
}

// inState returns the test for a state, which may be written as kubectl shows it.
func inState(state string) (func(cluster.Problem) bool, error) {
	squeeze := strings.NewReplacer("_", "", "-", "", " ", "", "backoff", "").Replace
	wanted, names := squeeze(strings.ToLower(state)), []string{"problem", "healthy"}
	switch wanted {
	case "", "all":
		return func(cluster.Problem) bool { return true }, nil
	case "problem", "problems", "unhealthy":
		return func(p cluster.Problem) bool { return p != "" }, nil
	case "pending":
		return func(p cluster.Problem) bool {
			return p == cluster.Unschedulable || p == cluster.ImagePull || p == cluster.CannotStart
		}, nil
	case "healthy", "ok":
		return func(p cluster.Problem) bool { return p == "" }, nil
	}
	for _, problem := range cluster.Problems() {
		if names = append(names, string(problem)); squeeze(string(problem)) == wanted {
			return func(p cluster.Problem) bool { return p == problem }, nil
		}
	}
	return nil, fault.Invalid("state %.40q is not known", state).WithHint("The states are %s.", strings.Join(names, ", "))
}

func runGetWorkloads(ctx context.Context, call *tool.Call, in workloadsIn) (workloadsOut, error) {
	isInState, err := inState(in.State)
	if err != nil {
		return workloadsOut{}, err
	}
	view, scope := viewOf(call), scopeOf(in.Namespace)
	// Pods come first, as they show a limited credential which namespaces it may see.
	pods, err := view.Pods(ctx, scope)
	if err != nil {
		return workloadsOut{}, err
	}
	var listed []kubernetes.Workload
	var known surroundings
	err = fanout.All(ctx,
		func(ctx context.Context) (err error) { listed, err = view.Workloads(ctx, scope); return err },
		func(ctx context.Context) error { return known.read(ctx, call, scope, "Warning") })
	if err != nil {
		return workloadsOut{}, err
	}
	all := known.context(call).Assemble(listed, pods)
	var out workloadsOut
	var names []string
	part := strings.ToLower(strings.TrimSpace(in.Name))
	for _, w := range all {
		names = append(names, w.Name)
		hasPod := func(pod cluster.Pod) bool { return pod.Name == part }
		isNamed := strings.Contains(strings.ToLower(w.Name), part) || cluster.IsCalled(w.Workload, part) || slices.ContainsFunc(w.Pods, hasPod)
		// A job that is done is no longer running anything.
		isDone := len(w.Pods) > 0 && w.Wanted == 0 && w.Trouble.Problem == "" && part == "" && strings.HasSuffix(w.Kind, "Job")
		if isNamed && isInState(w.Trouble.Problem) && !isDone {
			if out.Workloads = append(out.Workloads, workloadOf(w)); w.Trouble.Problem != "" {
				out.WithProblem++
			}
		}
	}
	switch out.Total = len(out.Workloads); {
	case len(all) == 0 && scope.Namespace != "":
		call.Hint("That namespace is empty or does not exist. Leave it out to list all.")
	case out.Total == 0 && part != "" && in.State == "":
		call.Hint("%s", strings.TrimSpace("No workload has such a name. "+suggest.DidYouMean(part, names)))
	}
	return tool.Paged(call, out.Workloads, 0, in.Limit, func(page []workload) workloadsOut {
		return workloadsOut{out.Total, out.WithProblem, page}
	})
}

// surroundings are the nodes and events by which pods are judged.
type surroundings struct {
	nodes  []kubernetes.Node
	events []kubernetes.Event
}

func (s *surroundings) read(ctx context.Context, call *tool.Call, scope kubernetes.Scope, eventType string) error {
	view := viewOf(call)
	return fanout.All(ctx, func(ctx context.Context) error {
		return optional(ctx, call, "The nodes' states", &s.nodes, view.Nodes)
	}, func(ctx context.Context) error {
		return optional(ctx, call, "The events", &s.events, func(ctx context.Context) ([]kubernetes.Event, error) {
			return view.Events(ctx, scope, eventType)
		})
	})
}

func (s *surroundings) context(call *tool.Call) cluster.Context {
	return cluster.NewContext(call.Now(), s.nodes, s.events)
}
