package workloads

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"example.com/spanglass/connectors/kubernetes"
	"example.com/spanglass/insight/cluster"
	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
)

var getWorkload = tool.Read(tool.Spec{
	Name: "get_workload", Needs: needsCluster, ListedIfRoom: true,
	Summary:     "A workload's rollouts and pods",
	Description: "Shows one Kubernetes workload: its rollouts, its pods with their last exits and limits, its autoscaler and events.",
	Example:     workloadIn{Name: "payments"},
}, runGetWorkload)

// A workload's pods are mostly alike, and those with trouble come first.
const mostPods, mostRollouts, mostEvents = 10, 5, 8

type workloadIn struct {
	Name      string `json:"name" alias:"workload,pod,service_name" jsonschema:"A workload, pod or service"`
	Namespace string `json:"namespace,omitempty" jsonschema:"Default all"`
}

type workloadOut struct {
	workload
	Rollouts   []rollout   `json:"rollouts" jsonschema:"Newest first"`
	Pods       []pod       `json:"pods" jsonschema:"Those with a problem first"`
	Autoscaler *autoscaler `json:"autoscaler,omitempty"`
	Events     []event     `json:"events"`
}

type rollout struct {
	Revision int       `json:"revision"`
	Time     time.Time `json:"time,omitzero" jsonschema:"Absent for an old rollback"`
	Images   []string  `json:"images"`
	Changed  string    `json:"changed,omitempty" jsonschema:"Against the revision before"`
	Rollback bool      `json:"rollback,omitzero"`
}

type pod struct {
	Name       string          `json:"name"`
	Node       string          `json:"node,omitempty"`
	State      string          `json:"state" jsonschema:"Its phase, or Terminating"`
	Ready      bool            `json:"ready"`
	Problem    cluster.Problem `json:"problem,omitempty"`
	Detail     string          `json:"detail,omitempty"`
	Revision   int             `json:"revision,omitzero"`
	Created    time.Time       `json:"created"`
	Containers []container     `json:"containers"`
}

type container struct {
	Name     string               `json:"name"`
	Image    string               `json:"image,omitempty" jsonschema:"Only if it is not among the workload's"`
	Restarts int                  `json:"restarts"`
	Waiting  string               `json:"waiting,omitempty" jsonschema:"Why it does not run"`
	LastExit *exit                `json:"last_exit,omitempty"`
	Requests kubernetes.Resources `json:"requests,omitzero"`
	Limits   kubernetes.Resources `json:"limits,omitzero"`
}

type exit struct {
	Reason string    `json:"reason"`
	Code   int       `json:"code"`
	Time   time.Time `json:"time,omitzero"`
}

type autoscaler struct {
	Name    string `json:"name"`
	Min     int    `json:"min"`
	Max     int    `json:"max"`
	Current int    `json:"current"`
	Wanted  int    `json:"wanted"`
	Problem string `json:"problem,omitempty" jsonschema:"Why it cannot scale"`
}

func runGetWorkload(ctx context.Context, call *tool.Call, in workloadIn) (workloadOut, error) {
	// An error carries no warning, so what was not read goes into its hint.
	var unread atomic.Pointer[string]
	view := call.Access().Kubernetes().View(func(format string, args ...any) {
		unread.Store(new(fmt.Sprintf(format, args...)))
		call.Warn(format, args...)
	})
	found, err := find(ctx, view, in.Namespace, in.Name)
	if fault.Is(err, fault.NotFound) && unread.Load() != nil {
		return workloadOut{}, fault.From(err).WithHint("%s %s", *unread.Load(), fault.From(err).Hint)
	}
	if err != nil {
		return workloadOut{}, err
	}
	listed, own, around := []kubernetes.Workload{found}, kubernetes.ScopesOf(found)[0], kubernetes.Around(found.Ref)
	if found.Containers == nil {
		listed = nil // its controller is not one that is read
	}
	var pods []kubernetes.Pod
	var revisions []kubernetes.Revision
	var scalers []kubernetes.Autoscaler
	var known surroundings
	err = fanout.All(ctx,
		func(ctx context.Context) (err error) { pods, err = view.Pods(ctx, own); return err },
		func(ctx context.Context) error { return known.read(ctx, call, around, "") },
		func(ctx context.Context) error {
			return optional(ctx, call, "The rollouts", &revisions, func(ctx context.Context) ([]kubernetes.Revision, error) {
				all, err := view.Revisions(ctx, listed, own)
				return all[found.Ref], err
			})
		},
		func(ctx context.Context) error {
			return optional(ctx, call, "The autoscalers", &scalers, func(ctx context.Context) ([]kubernetes.Autoscaler, error) {
				return view.Autoscalers(ctx, around)
			})
		})
	if err != nil {
		return workloadOut{}, err
	}
	pods = slices.DeleteFunc(pods, func(pod kubernetes.Pod) bool { return pod.Workload != found.Ref })
	w := cluster.Workload{Workload: found}
	if assembled := known.context(call).Assemble(listed, pods); len(assembled) > 0 {
		w = assembled[0]
	}
	out := workloadOut{workload: workloadOf(w), Events: recentEvents(call, w, known.events)}
	for _, one := range cluster.Rollouts(revisions)[:min(len(revisions), mostRollouts)] {
		out.Rollouts = append(out.Rollouts, rollout{one.Number, one.Time, imagesOf(one.Containers), one.Changed, one.Rollback})
	}
	for _, scaler := range scalers {
		if scaler.Target == found.Ref {
			out.Autoscaler = &autoscaler{scaler.Name, scaler.Least, scaler.Most, scaler.Current, scaler.Wanted, scaler.Trouble}
		}
	}
	// The pod that was asked for is shown, however healthy.
	if at := slices.IndexFunc(w.Pods, func(pod cluster.Pod) bool { return pod.Name == in.Name }); at >= mostPods {
		w.Pods[mostPods-1] = w.Pods[at]
	}
	for _, one := range w.Pods[:min(len(w.Pods), mostPods)] {
		out.Pods = append(out.Pods, podOf(one, out.Images, revisions))
	}
	if len(w.Pods) > mostPods {
		call.Truncate("These are %d of %d pods, those with a problem first. Give a pod's name to see it.", mostPods, len(w.Pods))
	}
	return out, nil
}

// recentEvents puts warnings first, as a rollout's routine events would crowd them out.
func recentEvents(call *tool.Call, w cluster.Workload, all []kubernetes.Event) (shown []event) {
	own := slices.DeleteFunc(slices.Clone(all), func(e kubernetes.Event) bool { return !w.IsAbout(e) })
	folded := cluster.Fold(own, timespec.Range{End: call.Now().Add(cluster.EventLife)})
	slices.SortStableFunc(folded, func(a, b cluster.Folded) int { return cmp.Compare(b.Type, a.Type) })
	for _, one := range folded[:min(len(folded), mostEvents)] {
		one.Object.Namespace = ""
		shown = append(shown, eventOf(one))
	}
	return shown
}

func podOf(p cluster.Pod, images []string, revisions []kubernetes.Revision) pod {
	shown := pod{
		Name: p.Name, Node: p.Node, State: p.Phase, Ready: p.Ready.Holds, Problem: p.Trouble.Problem, Detail: detailOf(p.Trouble), Created: p.Created,
	}
	if p.Terminating {
		shown.State = "Terminating"
	}
	for _, revision := range revisions {
		if revision.Name == p.Revision {
			shown.Revision = revision.Number
		}
	}
	for _, one := range p.Containers {
		if one.Init && one.Exit != nil && one.Exit.Code == 0 && one.Waiting == "" {
			continue
		}
		made := container{Name: one.Name, Restarts: one.Restarts, Waiting: one.Waiting, LastExit: (*exit)(one.Exit), Requests: one.Requests, Limits: one.Limits}
		if !slices.Contains(images, one.Image) {
			made.Image = one.Image
		}
		shown.Containers = append(shown.Containers, made)
	}
	return shown
}
