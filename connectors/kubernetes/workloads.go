package kubernetes

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/internal/fault"
)

const apps = "/apis/apps/v1"

// The kinds of workload that have replicas and rollouts.
const (
	Deployment  = "Deployment"
	StatefulSet = "StatefulSet"
	DaemonSet   = "DaemonSet"
)

var deployments = resource{apps, "deployments"}

// nameLabels name a workload's application, best first.
var nameLabels = []string{"app.kubernetes.io/name", "app", "k8s-app"}

// Workload is a Deployment, a StatefulSet or a DaemonSet.
type Workload struct {
	Ref
	Wanted, Ready, Updated int
	Containers             []Spec
	// Services are the other names that its telemetry may have.
	Services []string
	// Stalled says why a rollout or the making of pods has given up, if it has.
	Stalled string

	// labels are those of its pods, of which it selects by selector. Neither leaves the package.
	labels, selector map[string]string
	// progressed is when its latest rollout last made progress, and edited the last write of someone who set its pods.
	progressed, edited time.Time
}

type wireTemplate struct {
	Metadata struct {
		Labels      map[string]string `json:"labels"`
		Annotations struct {
			Service   string `json:"resource.opentelemetry.io/service.name"`
			Restarted string `json:"kubectl.kubernetes.io/restartedAt"`
		} `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Init       []wireSpec `json:"initContainers"`
		Containers []wireSpec `json:"containers"`
	} `json:"spec"`
}

func (t texts) specs(sent []wireSpec) (specs []Spec) {
	for _, one := range sent {
		specs = append(specs, t.spec(one))
	}
	return specs
}

type wireWorkload struct {
	Metadata struct {
		metadata `json:",inline"`
		Writes   []struct {
			Time   time.Time `json:"time"`
			Fields struct {
				Spec struct {
					Template *struct{} `json:"f:template"`
				} `json:"f:spec"`
			} `json:"fieldsV1"`
		} `json:"managedFields"`
	} `json:"metadata"`
	Spec struct {
		Replicas int `json:"replicas"`
		Selector struct {
			Labels map[string]string `json:"matchLabels"`
		} `json:"selector"`
		Template wireTemplate `json:"template"`
	} `json:"spec"`
	Status struct {
		Ready      int            `json:"readyReplicas"`
		Updated    int            `json:"updatedReplicas"`
		Conditions wireConditions `json:"conditions"`
		// These are a DaemonSet's.
		WantedOnNodes  int `json:"desiredNumberScheduled"`
		ReadyOnNodes   int `json:"numberReady"`
		UpdatedOnNodes int `json:"updatedNumberScheduled"`
	} `json:"status"`
}

func (t texts) workload(kind string, sent wireWorkload) Workload {
	status, template := sent.Status, sent.Spec.Template
	progress := status.Conditions.find("Progressing")
	made := Workload{
		Ref: t.ref(kind, sent.Metadata.Namespace, sent.Metadata.Name), Containers: t.specs(template.Spec.Containers),
		Wanted: sent.Spec.Replicas + status.WantedOnNodes, Ready: status.Ready + status.ReadyOnNodes, Updated: status.Updated + status.UpdatedOnNodes,
		labels: template.Metadata.Labels, selector: sent.Spec.Selector.Labels, progressed: progress.Updated.UTC(),
	}
	for _, write := range sent.Metadata.Writes {
		if write.Fields.Spec.Template != nil && write.Time.After(made.edited) {
			made.edited = write.Time.UTC()
		}
	}
	names := []string{template.Metadata.Annotations.Service}
	for _, label := range nameLabels {
		names = append(names, made.labels[label])
	}
	for _, name := range names {
		if name = t.of(name); name != "" && name != made.Name && !slices.Contains(made.Services, name) {
			made.Services = append(made.Services, name)
		}
	}
	if failure := status.Conditions.find("ReplicaFailure"); failure.Status == "True" {
		made.Stalled = t.message(cmp.Or(failure.Message, failure.Reason))
	} else if progress.Reason == "ProgressDeadlineExceeded" {
		made.Stalled = t.message(cmp.Or(progress.Message, progress.Reason))
	}
	return made
}

// Workloads lists those of a scope. It warns of a kind that the credential may not list, unless that is all.
func (v View) Workloads(ctx context.Context, scope Scope) (all []Workload, err error) {
	var refused []string
	kinds := []string{Deployment, StatefulSet, DaemonSet}
	for _, kind := range kinds {
		var found []Workload
		found, err = list(ctx, v, resource{apps, strings.ToLower(kind) + "s"}, scope,
			func(t texts, sent wireWorkload) Workload { return t.workload(kind, sent) })
		if fault.Is(err, fault.Forbidden) {
			refused = append(refused, kind+"s")
		} else if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	if len(refused) == len(kinds) {
		return nil, err
	}
	if refused != nil {
		v.warn("The Kubernetes credential may not list %s.", strings.Join(refused, " or "))
	}
	return all, nil
}

// Service is a Kubernetes Service.
type Service struct {
	Ref
	selector map[string]string
}

// Selects reports whether the service sends requests to a workload's pods.
func (s Service) Selects(w Workload) bool {
	for key, value := range s.selector {
		if w.labels[key] != value {
			return false
		}
	}
	return len(s.selector) > 0 && s.written.namespace == w.written.namespace
}

// Pods is the scope of those that the service selects, if it has a selector.
func (s Service) Pods() (scope Scope, has bool) {
	var pairs []string
	for key, value := range s.selector {
		pairs = append(pairs, key+"="+value)
	}
	slices.Sort(pairs)
	return Scope{Namespace: s.written.namespace, labels: strings.Join(pairs, ",")}, pairs != nil
}

// Services lists those of a scope.
func (v View) Services(ctx context.Context, scope Scope) ([]Service, error) {
	type wireService struct {
		Metadata metadata `json:"metadata"`
		Spec     struct {
			Selector map[string]string `json:"selector"`
		} `json:"spec"`
	}
	return list(ctx, v, resource{"/api/v1", "services"}, scope, func(t texts, sent wireService) Service {
		return Service{t.ref("Service", sent.Metadata.Namespace, sent.Metadata.Name), sent.Spec.Selector}
	})
}

// Autoscaler is a HorizontalPodAutoscaler.
type Autoscaler struct {
	Ref
	Target                       Ref
	Least, Most, Current, Wanted int
	// Trouble says why it cannot scale, or would go beyond Most.
	Trouble string
}

// Autoscalers lists those of a scope.
func (v View) Autoscalers(ctx context.Context, scope Scope) ([]Autoscaler, error) {
	type wireAutoscaler struct {
		Metadata metadata `json:"metadata"`
		Spec     struct {
			Target struct {
				Kind string `json:"kind"`
				Name string `json:"name"`
			} `json:"scaleTargetRef"`
			Least int `json:"minReplicas"`
			Most  int `json:"maxReplicas"`
		} `json:"spec"`
		Status struct {
			Current    int            `json:"currentReplicas"`
			Wanted     int            `json:"desiredReplicas"`
			Conditions wireConditions `json:"conditions"`
		} `json:"status"`
	}
	of := resource{"/apis/autoscaling/v2", "horizontalpodautoscalers"}
	return list(ctx, v, of, scope, func(t texts, sent wireAutoscaler) Autoscaler {
		namespace, spec, status := sent.Metadata.Namespace, sent.Spec, sent.Status
		made := Autoscaler{
			Ref: t.ref("HorizontalPodAutoscaler", namespace, sent.Metadata.Name), Target: t.ref(spec.Target.Kind, namespace, spec.Target.Name),
			Least: spec.Least, Most: spec.Most, Current: status.Current, Wanted: status.Wanted,
		}
		for _, c := range status.Conditions {
			if (c.Type != "ScalingLimited" && c.Status == "False") || (c.Status == "True" && c.Reason == "TooManyReplicas") {
				made.Trouble = t.message(c.Message)
			}
		}
		return made
	})
}
