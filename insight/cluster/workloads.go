package cluster

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/connectors/kubernetes"
)

// Workload is one with its pods, and what is wrong with it.
type Workload struct {
	kubernetes.Workload
	// Pods are those with trouble first.
	Pods     []Pod
	Trouble  Trouble
	Restarts int
}

// Pod is one, and what is wrong with it.
type Pod struct {
	kubernetes.Pod
	Trouble Trouble
}

// Assemble gives each workload its pods, and returns those with a problem first. The pods of anything
// else, such as a Job or an operator, make a workload of their own.
func (c Context) Assemble(listed []kubernetes.Workload, pods []kubernetes.Pod) []Workload {
	all, places := make([]Workload, len(listed)), map[kubernetes.Ref]int{}
	for i, one := range listed {
		all[i], places[one.Ref] = Workload{Workload: one}, i
	}
	for _, pod := range pods {
		if _, isKnown := places[pod.Workload]; !isKnown {
			places[pod.Workload], all = len(all), append(all, Workload{Workload: kubernetes.Workload{Ref: pod.Workload}})
		}
		w := &all[places[pod.Workload]]
		w.Pods = append(w.Pods, Pod{pod, c.TroubleOf(pod, c.Now.Add(-Recent))})
	}
	for i := range all {
		if i >= len(listed) {
			c.countPods(&all[i])
		}
		c.judge(&all[i])
	}
	slices.SortStableFunc(all, func(a, b Workload) int {
		return cmp.Or(a.Trouble.Problem.Compare(b.Trouble.Problem), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return all
}

// countPods stands in for the figures of a controller that is not read.
func (c Context) countPods(w *Workload) {
	newest := slices.MaxFunc(w.Pods, func(a, b Pod) int { return a.Created.Compare(b.Created) })
	for _, container := range newest.Containers {
		if !container.Init {
			w.Containers = append(w.Containers, container.Spec)
		}
	}
	for i, pod := range w.Pods {
		switch {
		case pod.Phase == "Failed" && newest.Phase == "Succeeded":
			w.Pods[i].Trouble = Trouble{} // a later run made up for it
		case pod.Phase == "Failed" && pod.Ref == newest.Ref && strings.HasSuffix(w.Kind, "Job"):
			w.Pods[i].Trouble = c.TroubleOf(pod.Pod, time.Time{}) // none has, however long ago it was
		}
		if pod.Phase != "Succeeded" && pod.Phase != "Failed" && !pod.Terminating {
			w.Wanted++
			if pod.Ready.Holds {
				w.Ready++
			}
		}
	}
	w.Updated = w.Wanted
}

func (c Context) judge(w *Workload) {
	slices.SortStableFunc(w.Pods, func(a, b Pod) int {
		return cmp.Or(a.Trouble.Problem.Compare(b.Trouble.Problem), b.Trouble.Time.Compare(a.Trouble.Time), cmp.Compare(a.Name, b.Name))
	})
	isStarting := false
	for _, pod := range w.Pods {
		isStarting = isStarting || (!pod.Terminating && pod.Phase != "Failed" && pod.Phase != "Succeeded" && !c.isOverdue(pod.Pod))
		for _, container := range pod.Containers {
			w.Restarts += container.Restarts
		}
	}
	if len(w.Pods) < w.Wanted {
		w.Stalled = cmp.Or(w.Stalled, c.setbackOf(w.Ref)) // only a Deployment has that in its status
	}
	if len(w.Pods) > 0 && w.Pods[0].Trouble.Problem != "" {
		w.Trouble = w.Pods[0].Trouble
		w.Trouble.Says = "has the pod " + w.Pods[0].Name + ", which " + w.Trouble.Says
	}
	switch {
	case w.Stalled != "" && Stalled.Compare(w.Trouble.Problem) < 0:
		w.Trouble = Trouble{Problem: Stalled, Says: "has stalled" + saying(w.Stalled), Ongoing: true}
	case w.Trouble.Problem == "" && w.Wanted > 0 && w.Ready == 0 && !isStarting:
		w.Trouble = Trouble{Problem: NotReady, Says: fmt.Sprintf("has none of its %d pods ready", w.Wanted), Ongoing: true}
	}
}

// OwnersOf returns what manages some pods, with no more than its name.
func OwnersOf(pods []kubernetes.Pod) (owners []kubernetes.Workload) {
	seen := map[kubernetes.Ref]bool{}
	for _, pod := range pods {
		if !seen[pod.Workload] {
			seen[pod.Workload], owners = true, append(owners, kubernetes.Workload{Ref: pod.Workload})
		}
	}
	return owners
}

// IsCalled reports whether telemetry or a person may mean the workload by a name.
func IsCalled(w kubernetes.Workload, name string) bool {
	return strings.EqualFold(w.Name, name) || slices.ContainsFunc(w.Services, func(other string) bool { return strings.EqualFold(other, name) })
}

// podSuffix is what controllers add to a workload's name. Their random parts have no vowels, nor 0, 1 or 3.
var podSuffix = regexp.MustCompile(`(-[bcdfghjklmnpqrstvwxz2456789]{6,10}|-\d{8})?-[bcdfghjklmnpqrstvwxz2456789]{5}$|-\d+$`)

// StemOf guesses the name of a pod's workload, for a pod that may be gone.
func StemOf(pod string) string { return podSuffix.ReplaceAllString(pod, "") }
