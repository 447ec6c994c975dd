package kubernetes

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var pods = resource{"/api/v1", "pods"}

// Pod is one pod, and how it stands.
type Pod struct {
	Ref
	// Workload is what manages it, which is the pod itself if nothing does.
	Workload Ref
	// Revision is the name of its ReplicaSet, if it has one.
	Revision string
	Node, IP string
	Created  time.Time
	// Phase is Pending, Running, Succeeded, Failed or Unknown. Reason and Message are set for an eviction.
	Phase, Reason, Message string
	Terminating            bool
	// Scheduled and Ready are its conditions of those types.
	Scheduled, Ready Condition
	// Containers start with those that run first.
	Containers []Container
}

// Condition is one that Kubernetes reports of an object. It is zero if there is none yet.
type Condition struct {
	Holds           bool
	Reason, Message string
	Since           time.Time
}

// Spec is what a container is given.
type Spec struct {
	Name, Image      string
	Requests, Limits Resources
}

// Resources are as the manifest writes them, such as 250m and 512Mi.
type Resources struct {
	CPU    string `json:"cpu,omitempty"`
	Memory string `json:"memory,omitempty"`
}

// Container is one of a pod's.
type Container struct {
	Spec
	Init, Ready bool
	Restarts    int
	// Waiting is the reason for which it does not run, and WaitingFor what the kubelet says of that.
	Waiting, WaitingFor string
	// Exit is its latest, if it has had any.
	Exit *Exit
}

// Exit is the end of a container. Its message is left out, since that may be the end of its log.
type Exit struct {
	Reason string    `json:"reason"`
	Code   int       `json:"exitCode"`
	Time   time.Time `json:"finishedAt"`
}

type wireSpec struct {
	Name      string `json:"name"`
	Image     string `json:"image"`
	Resources struct {
		Requests Resources `json:"requests"`
		Limits   Resources `json:"limits"`
	} `json:"resources"`
}

func (t texts) spec(sent wireSpec) Spec {
	amounts := func(r Resources) Resources { return Resources{t.of(r.CPU), t.of(r.Memory)} }
	return Spec{t.of(sent.Name), t.of(sent.Image), amounts(sent.Resources.Requests), amounts(sent.Resources.Limits)}
}

type wireCondition struct {
	Type    string    `json:"type"`
	Status  string    `json:"status"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Since   time.Time `json:"lastTransitionTime"`
	Updated time.Time `json:"lastUpdateTime"`
}

type wireConditions []wireCondition

func (all wireConditions) find(kind string) wireCondition {
	if at := slices.IndexFunc(all, func(c wireCondition) bool { return c.Type == kind }); at >= 0 {
		return all[at]
	}
	return wireCondition{}
}

func (t texts) condition(sent wireCondition) Condition {
	return Condition{sent.Status == "True", t.of(sent.Reason), t.message(sent.Message), sent.Since.UTC()}
}

type wireState struct {
	Waiting struct {
		Reason  string `json:"reason"`
		Message string `json:"message"`
	} `json:"waiting"`
	Terminated *Exit `json:"terminated"`
}

type wireStatus struct {
	Name     string    `json:"name"`
	Ready    bool      `json:"ready"`
	Restarts int       `json:"restartCount"`
	State    wireState `json:"state"`
	Last     wireState `json:"lastState"`
}

type wirePod struct {
	Metadata struct {
		metadata `json:",inline"`
		Deleted  time.Time `json:"deletionTimestamp"`
		Labels   struct {
			Hash string `json:"pod-template-hash"`
		} `json:"labels"`
	} `json:"metadata"`
	Spec struct {
		Node       string     `json:"nodeName"`
		Init       []wireSpec `json:"initContainers"`
		Containers []wireSpec `json:"containers"`
	} `json:"spec"`
	Status struct {
		Phase      string         `json:"phase"`
		Reason     string         `json:"reason"`
		Message    string         `json:"message"`
		IP         string         `json:"podIP"`
		Conditions wireConditions `json:"conditions"`
		Init       []wireStatus   `json:"initContainerStatuses"`
		Containers []wireStatus   `json:"containerStatuses"`
	} `json:"status"`
}

// scheduledRun ends the name of a CronJob's Job: its time, in minutes.
var scheduledRun = regexp.MustCompile(`-\d{8}$`)

// isScheduled tells a CronJob's Job from one whose name ends in a date or a number.
func isScheduled(job string, podCreated time.Time) bool {
	const longestRun = 30 * 24 * time.Hour
	minutes, err := strconv.ParseInt(strings.TrimPrefix(scheduledRun.FindString(job), "-"), 10, 64)
	return err == nil && podCreated.Sub(time.Unix(60*minutes, 0)).Abs() < longestRun
}

func (t texts) pod(sent wirePod) Pod {
	meta, status := sent.Metadata, sent.Status
	made := Pod{
		Ref: t.ref("Pod", meta.Namespace, meta.Name), Node: t.of(sent.Spec.Node), IP: t.of(status.IP), Created: meta.Created.UTC(),
		Phase: t.of(status.Phase), Reason: t.of(status.Reason), Message: t.message(status.Message), Terminating: !meta.Deleted.IsZero(),
		Scheduled: t.condition(status.Conditions.find("PodScheduled")), Ready: t.condition(status.Conditions.find("Ready")),
	}
	switch kind, name := meta.controller(); {
	case kind == "ReplicaSet" && meta.Labels.Hash != "" && strings.HasSuffix(name, "-"+meta.Labels.Hash):
		made.Workload, made.Revision = t.ref("Deployment", meta.Namespace, strings.TrimSuffix(name, "-"+meta.Labels.Hash)), t.of(name)
	case kind == "Job" && isScheduled(name, meta.Created):
		made.Workload = t.ref("CronJob", meta.Namespace, scheduledRun.ReplaceAllString(name, ""))
	case kind == "" || kind == "Node":
		made.Workload = made.Ref
	default:
		made.Workload = t.ref(kind, meta.Namespace, name)
	}
	statuses := map[string]wireStatus{}
	for _, one := range slices.Concat(status.Init, status.Containers) {
		statuses[one.Name] = one
	}
	for i, spec := range slices.Concat(sent.Spec.Init, sent.Spec.Containers) {
		own := statuses[spec.Name]
		container := Container{
			Spec: t.spec(spec), Init: i < len(sent.Spec.Init), Ready: own.Ready, Restarts: own.Restarts,
			Waiting: t.of(own.State.Waiting.Reason), WaitingFor: t.message(own.State.Waiting.Message),
		}
		if exit := cmp.Or(own.State.Terminated, own.Last.Terminated); exit != nil {
			container.Exit = &Exit{t.of(exit.Reason), exit.Code, exit.Time.UTC()}
		}
		made.Containers = append(made.Containers, container)
	}
	return made
}

// Pods lists those of a scope.
func (v View) Pods(ctx context.Context, scope Scope) ([]Pod, error) {
	return list(ctx, v, pods, scope, texts.pod)
}

// Node is a machine of the cluster.
type Node struct {
	Name, Address string
	Ready         Condition
}

// Nodes lists all. A credential that is limited to namespaces is forbidden.
func (v View) Nodes(ctx context.Context) ([]Node, error) {
	type wireNode struct {
		Metadata metadata `json:"metadata"`
		Status   struct {
			Conditions wireConditions `json:"conditions"`
			Addresses  []struct {
				Type    string `json:"type"`
				Address string `json:"address"`
			} `json:"addresses"`
		} `json:"status"`
	}
	return listIn(ctx, v.Client, resource{"/api/v1", "nodes"}, "", nil, func(t texts, sent wireNode) Node {
		made := Node{Name: t.of(sent.Metadata.Name), Ready: t.condition(sent.Status.Conditions.find("Ready"))}
		for _, one := range sent.Status.Addresses {
			if one.Type == "InternalIP" && made.Address == "" {
				made.Address = t.of(one.Address)
			}
		}
		return made
	})
}
