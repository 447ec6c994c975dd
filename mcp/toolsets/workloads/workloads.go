// Package workloads holds the tools that read a Kubernetes cluster.
package workloads

import (
	"context"
	"strings"

	"example.com/spanglass/connectors/kubernetes"
	"example.com/spanglass/insight/cluster"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

// Set returns the toolset.
func Set() tool.Set {
	return tool.Set{Name: "kubernetes", Tools: []*tool.Tool{getWorkloads, getWorkload, getClusterEvents}}
}

var needsCluster = tool.Needs(datasource.Kubernetes)

// detailBytes is the most of a message that a list gives.
const detailBytes = 300

func viewOf(call *tool.Call) kubernetes.View { return call.Access().Kubernetes().View(call.Warn) }

func scopeOf(namespace string) kubernetes.Scope {
	if namespace = strings.ToLower(strings.TrimSpace(namespace)); namespace == "*" {
		namespace = ""
	}
	return kubernetes.Scope{Namespace: namespace}
}

// optional runs a read that an answer can do without, and warns if it fails.
func optional[Item any](ctx context.Context, call *tool.Call, what string, into *[]Item, read func(context.Context) ([]Item, error)) error {
	found, err := read(ctx)
	if *into = found; err != nil && ctx.Err() == nil {
		call.Warn("%s could not be read: %s", what, fault.From(err).Message)
		return nil
	}
	return err
}

type workload struct {
	Kind      string          `json:"kind"`
	Name      string          `json:"name"`
	Namespace string          `json:"namespace"`
	Problem   cluster.Problem `json:"problem,omitempty" jsonschema:"Absent while nothing is wrong"`
	Detail    string          `json:"detail,omitempty"`
	Ready     int             `json:"ready"`
	Wanted    int             `json:"wanted"`
	Updated   *int            `json:"updated,omitempty" jsonschema:"Pods of the newest revision, while not all are"`
	Images    []string        `json:"images"`
	Restarts  int             `json:"restarts" jsonschema:"Of its present pods"`
}

func workloadOf(w cluster.Workload) workload {
	shown := workload{
		Kind: w.Kind, Name: w.Name, Namespace: w.Namespace, Problem: w.Trouble.Problem, Detail: detailOf(w.Trouble),
		Ready: w.Ready, Wanted: w.Wanted, Images: imagesOf(w.Containers), Restarts: w.Restarts,
	}
	if w.Updated < w.Wanted {
		shown.Updated = &w.Updated
	}
	return shown
}

func detailOf(trouble cluster.Trouble) string {
	if trouble.Problem == "" {
		return ""
	}
	return brief.Clip(rootcause.Sentence("it "+trouble.Says), detailBytes)
}

func imagesOf(containers []kubernetes.Spec) (images []string) {
	for _, container := range containers {
		images = append(images, container.Image)
	}
	return images
}
