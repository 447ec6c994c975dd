package kubernetes

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Revision is one rollout of a workload.
type Revision struct {
	Number int
	// Name is that of its ReplicaSet or ControllerRevision.
	Name string
	// Time is when it began. It is zero for a rollback that a later rollout has followed, as Kubernetes
	// keeps no time for that.
	Time       time.Time
	Containers []Spec
	// Rollback says that it brought back an earlier revision.
	Rollback bool
	// Restarted differs from the revision before if this was a kubectl rollout restart.
	Restarted string
}

// wireRevision fits a ReplicaSet and a ControllerRevision.
type wireRevision struct {
	Metadata struct {
		metadata    `json:",inline"`
		Annotations struct {
			Number  string `json:"deployment.kubernetes.io/revision"`
			Earlier string `json:"deployment.kubernetes.io/revision-history"`
		} `json:"annotations"`
		Writes []struct {
			Time time.Time `json:"time"`
		} `json:"managedFields"`
	} `json:"metadata"`
	Spec struct {
		Template wireTemplate `json:"template"`
	} `json:"spec"`
	Number int `json:"revision"`
	Data   struct {
		Spec struct {
			Template wireTemplate `json:"template"`
		} `json:"spec"`
	} `json:"data"`
}

// template is one set of pods that a workload has had, under one number or several.
type template struct {
	Revision
	owner   Ref
	earlier []int
	written time.Time
}

func (t texts) template(sent wireRevision) template {
	meta, pods := sent.Metadata, sent.Spec.Template
	kind, name := meta.controller()
	made := template{owner: t.ref(kind, meta.Namespace, name), Revision: Revision{Number: sent.Number, Name: t.of(meta.Name), Time: meta.Created.UTC()}}
	if kind == Deployment {
		made.Number, _ = strconv.Atoi(meta.Annotations.Number)
	} else {
		pods = sent.Data.Spec.Template
	}
	made.Containers, made.Restarted = t.specs(slices.Concat(pods.Spec.Containers, pods.Spec.Init)), t.of(pods.Metadata.Annotations.Restarted)
	// Kubernetes keeps that list under 2,000 characters.
	const longestHistory = 2000
	for text := range strings.SplitSeq(meta.Annotations.Earlier[:min(len(meta.Annotations.Earlier), longestHistory)], ",") {
		if number, err := strconv.Atoi(text); err == nil {
			made.earlier = append(made.earlier, number)
		}
	}
	for _, write := range meta.Writes {
		if write.Time.After(made.written) {
			made.written = write.Time.UTC()
		}
	}
	return made
}

// Revisions returns the rollouts that Kubernetes still has of some workloads, oldest first. The
// scopes must hold them.
func (v View) Revisions(ctx context.Context, workloads []Workload, scopes ...Scope) (map[Ref][]Revision, error) {
	templates := map[Ref][]template{}
	for _, scope := range scopes {
		for plural, isDeployment := range map[string]bool{"replicasets": true, "controllerrevisions": false} {
			isWanted := func(w Workload) bool {
				return (w.Kind == Deployment) == isDeployment && (scope.Namespace == "" || scope.Namespace == w.written.namespace)
			}
			if !slices.ContainsFunc(workloads, isWanted) {
				continue
			}
			found, err := list(ctx, v, resource{apps, plural}, scope, texts.template)
			if err != nil {
				return nil, err
			}
			for _, one := range found {
				templates[one.owner] = append(templates[one.owner], one)
			}
		}
	}
	revisions := map[Ref][]Revision{}
	for _, w := range workloads {
		revisions[w.Ref] = revisionsOf(w, templates[w.Ref])
	}
	return revisions, nil
}

// revisionsOf undoes the reuse of a template, which a rollback renumbers and leaves with its old time.
func revisionsOf(w Workload, templates []template) (all []Revision) {
	slices.SortFunc(templates, func(a, b template) int { return cmp.Compare(a.Number, b.Number) })
	templates = slices.CompactFunc(templates, func(a, b template) bool { return a.Number == b.Number })
	var newest time.Time
	for i, one := range templates {
		for n, number := range one.earlier {
			past := one.Revision
			if past.Number = number; n > 0 {
				past.Time, past.Rollback = time.Time{}, true
			}
			all = append(all, past)
		}
		if one.Rollback = len(one.earlier) > 0 || one.Time.Before(newest); !one.Rollback {
			newest = one.Time
		} else if one.Time = one.written; w.Kind == Deployment {
			// A ReplicaSet is also written whenever it is scaled. Either of these is at or after the rollback.
			switch one.Time = w.progressed; {
			case i < len(templates)-1:
				one.Time = time.Time{}
			case w.edited.After(newest) && w.edited.Before(w.progressed):
				one.Time = w.edited
			}
		}
		all = append(all, one.Revision)
	}
	slices.SortStableFunc(all, func(a, b Revision) int { return cmp.Compare(a.Number, b.Number) })
	return all
}
