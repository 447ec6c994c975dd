// Package cluster says what is wrong with the workloads of a Kubernetes cluster, and what changed in them.
package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/spanglass/connectors/kubernetes"
)

// Problem is a kind of trouble of a pod or a workload.
type Problem string

// The problems.
const (
	NodeNotReady  Problem = "node_not_ready"
	OOMKilled     Problem = "oom_killed"
	CrashLoop     Problem = "crash_loop"
	ImagePull     Problem = "image_pull"
	CannotStart   Problem = "cannot_start"
	Unschedulable Problem = "unschedulable"
	Evicted       Problem = "evicted"
	Failed        Problem = "failed"
	Stalled       Problem = "stalled"
	ProbeFailing  Problem = "probe_failing"
	NotReady      Problem = "not_ready"
	Restarting    Problem = "restarting"
)

// Problems lists them all, those that say most about the cause first.
func Problems() []Problem {
	return []Problem{
		NodeNotReady, OOMKilled, CrashLoop, ImagePull, CannotStart, Unschedulable, Evicted, Failed, Stalled, ProbeFailing, NotReady, Restarting,
	}
}

// Compare puts the problem that says more first, and none last.
func (p Problem) Compare(other Problem) int {
	rank := func(p Problem) uint { return uint(slices.Index(Problems(), p)) } // so that none is the largest
	return cmp.Compare(rank(p), rank(other))
}

const (
	// Recent is how long an exit or an eviction that is over stays a problem.
	Recent = time.Hour
	// startTime is how long a new pod may take to become ready.
	startTime = 5 * time.Minute
	// retryTime is the longest that a controller or the kubelet waits before it tries again.
	retryTime = 17 * time.Minute
)

// Trouble is what is wrong with a pod or a workload. It is zero if nothing is.
type Trouble struct {
	Problem Problem
	// Says completes a sentence that starts with the pod's or workload's name.
	Says string
	// Time is when it last happened, and Since when it began, as far as Kubernetes tells.
	Time, Since time.Time
	Ongoing     bool
}

// Context is what is known beside the pods. Either part may be empty.
type Context struct {
	Now   time.Time
	Nodes map[string]kubernetes.Node
	// probes has the latest event of a failed probe of each pod, and setbacks that of each pod or workload
	// whose volumes, network or pods could not be made.
	probes, setbacks map[kubernetes.Ref]kubernetes.Event
}

// NewContext indexes nodes and events.
func NewContext(now time.Time, nodes []kubernetes.Node, events []kubernetes.Event) Context {
	type latest = map[kubernetes.Ref]kubernetes.Event
	c := Context{Now: now, Nodes: map[string]kubernetes.Node{}, probes: latest{}, setbacks: latest{}}
	byReason := map[string]latest{
		"Unhealthy": c.probes, "FailedCreate": c.setbacks, "FailedMount": c.setbacks, "FailedAttachVolume": c.setbacks,
		"FailedCreatePodSandBox": c.setbacks,
	}
	for _, node := range nodes {
		c.Nodes[node.Name] = node
	}
	for _, event := range events {
		if index, isKept := byReason[event.Reason]; isKept && event.Last.After(index[event.Object].Last) {
			index[event.Object] = event
		}
	}
	return c
}

// TroubleOf returns the most telling trouble that a pod has now, or has had since a time.
func (c Context) TroubleOf(pod kubernetes.Pod, since time.Time) Trouble {
	if pod.Phase == "Succeeded" {
		return Trouble{}
	}
	found := slices.DeleteFunc(c.troubles(pod), func(t Trouble) bool { return !t.Ongoing && t.Time.Before(since) })
	if len(found) == 0 {
		return Trouble{}
	}
	return slices.MinFunc(found, func(a, b Trouble) int { return a.Problem.Compare(b.Problem) })
}

func (c Context) troubles(pod kubernetes.Pod) (all []Trouble) {
	unready := cmp.Or(pod.Ready.Since, pod.Created)
	lasting := func(problem Problem, since time.Time, format string, args ...any) {
		all = append(all, Trouble{problem, fmt.Sprintf(format, args...), since, since, true})
	}
	// A pod of a lost node stays terminating, and is the only sign of where the replica was.
	if node, isKnown := c.Nodes[pod.Node]; isKnown && !node.Ready.Holds && !node.Ready.Since.IsZero() && pod.Phase != "Failed" {
		lasting(NodeNotReady, node.Ready.Since, "is on the node %s, which is not ready%s", pod.Node, saying(node.Ready.Message))
	}
	switch {
	case pod.Reason == "Evicted":
		return append(all, Trouble{Evicted, "was evicted" + saying(pod.Message), unready, unready, false})
	case pod.Terminating:
		return all
	case pod.Scheduled.Reason == "Unschedulable":
		lasting(Unschedulable, cmp.Or(pod.Scheduled.Since, pod.Created), "cannot be scheduled%s", saying(pod.Scheduled.Message))
	case pod.Phase == "Failed":
		all = append(all, Trouble{Failed, "failed" + saying(cmp.Or(pod.Message, exitWords(pod))), unready, unready, false})
	case pod.Ready.Holds:
	case pod.Phase == "Pending" && pod.IP == "" && c.setbackOf(pod.Ref) != "":
		lasting(CannotStart, unready, "cannot start%s", saying(c.setbackOf(pod.Ref)))
	case c.probes[pod.Ref].Last.After(c.Now.Add(-startTime)) && c.isOverdue(pod):
		lasting(ProbeFailing, unready, "is not ready%s", saying(c.probes[pod.Ref].Message))
	case c.isOverdue(pod):
		lasting(NotReady, unready, "is not ready")
	}
	for _, container := range pod.Containers {
		switch container.Waiting {
		case "", "ContainerCreating", "PodInitializing", "CrashLoopBackOff":
		case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull":
			lasting(ImagePull, unready, "cannot pull the image %s%s", container.Image, saying(container.WaitingFor))
		default:
			lasting(CannotStart, unready, "cannot start %s (%s)%s", container.Name, container.Waiting, saying(container.WaitingFor))
		}
		if exited, has := c.exitTrouble(pod, container); has {
			all = append(all, exited)
		}
	}
	return all
}

// setbackOf is empty unless something is still being tried for the object.
func (c Context) setbackOf(object kubernetes.Ref) string {
	if event := c.setbacks[object]; c.Now.Sub(event.Last) < retryTime {
		return event.Message
	}
	return ""
}

// isOverdue is true of a pod that is not ready, unless it is still starting for the first time.
func (c Context) isOverdue(pod kubernetes.Pod) bool {
	const scheduling = 10 * time.Second
	return c.Now.Sub(pod.Created) > startTime || pod.Ready.Since.Sub(pod.Created) > scheduling
}

func (c Context) exitTrouble(pod kubernetes.Pod, container kubernetes.Container) (trouble Trouble, has bool) {
	loops, exit := container.Waiting == "CrashLoopBackOff", container.Exit
	if exit == nil {
		exit = &kubernetes.Exit{Time: pod.Created}
	}
	const leastInLoop, quickRestarts, longestBackOff = 3, 5, 5 * time.Minute
	// A pod that has been ready since an exit is unready for some other reason.
	isStillDown := !container.Ready && pod.Phase != "Failed" && !exit.Time.Before(pod.Ready.Since.Add(-time.Minute)) &&
		(!container.Init || exit.Code != 0)
	// Between two back-offs, the container runs or has just ended.
	loops = loops || (isStillDown && container.Restarts >= leastInLoop && c.Now.Sub(exit.Time) < 2*longestBackOff)
	trouble = Trouble{Time: exit.Time, Since: exit.Time, Ongoing: loops || isStillDown}
	// The back-off grows to five minutes, so a loop has lasted about that long for each restart beyond the first few.
	if looped := exit.Time.Add(-time.Duration(container.Restarts-quickRestarts) * longestBackOff); loops && looped.Before(trouble.Since) {
		trouble.Since = slices.MaxFunc([]time.Time{looped, pod.Created}, time.Time.Compare)
	}
	restarts := fmt.Sprintf("; restarts: %d", container.Restarts)
	probe := c.probes[pod.Ref]
	switch {
	case exit.Reason == "OOMKilled":
		trouble.Problem, trouble.Says = OOMKilled, "had its container "+container.Name+" OOMKilled"
		if limit := container.Limits.Memory; limit != "" {
			trouble.Says += " at a memory limit of " + limit
		}
	case loops:
		trouble.Problem, trouble.Says = CrashLoop, fmt.Sprintf("is in a crash loop: %s exits with code %d", container.Name, exit.Code)
	case container.Restarts == 0 || (container.Init && exit.Code == 0):
		return trouble, false
	default:
		trouble.Problem, trouble.Says = Restarting, fmt.Sprintf("had its container %s exit with code %d", container.Name, exit.Code)
		trouble.Ongoing = false
	}
	// The kubelet kills a container within its grace period after the probe that failed last.
	if trouble.Says += restarts; trouble.Problem != OOMKilled && probe.Last.Sub(exit.Time).Abs() < 2*time.Minute {
		trouble.Says += saying(probe.Message)
		if trouble.Problem == Restarting {
			trouble.Problem = ProbeFailing
		}
	}
	return trouble, true
}

func exitWords(pod kubernetes.Pod) string {
	for _, container := range pod.Containers {
		if container.Exit != nil && container.Exit.Code != 0 {
			return fmt.Sprintf("%s exited with code %d", container.Name, container.Exit.Code)
		}
	}
	return ""
}

func saying(message string) string {
	if message == "" {
		return ""
	}
	return ": “" + message + "”"
}
