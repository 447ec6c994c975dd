// Package kubernetes reads workloads, pods, nodes and events from a cluster's API server.
//
// A pod's specification holds passwords in its variables and arguments, and annotations hold copies of
// it. The wire types name only the fields that may leave, so the rest is never decoded. Secrets and
// ConfigMaps are never asked for.
package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/connectors/gate"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/memory"
)

const (
	// pageItems keeps a page of even very large pods within a reply's limit.
	pageItems = "500"
	// mostPages is 100,000 items, and ends a server that never stops.
	mostPages   = 200
	longestText = 600
	urlHint     = "Give the URL of the API server, as kubectl cluster-info prints it."
)

// Client reads one cluster with one credential.
type Client struct {
	backend gate.Gate
	reach   reach
}

// New returns a client that sends its requests through backend.
func New(backend *egress.Client) *Client { return &Client{backend: gate.Open(backend)} }

// BasePath returns the prefix to keep of a pasted URL's escaped path, such as Rancher's for a cluster.
func BasePath(path string) string {
	for _, own := range []string{"/api/", "/apis/", "/version/"} {
		path, _, _ = strings.Cut(strings.TrimRight(path, "/")+"/", own)
	}
	return strings.TrimRight(path, "/")
}

// View is the cluster for the length of one call.
type View struct {
	*Client
	warn func(format string, args ...any)
}

// View returns one. warn is told what an answer lacks, and must be safe for concurrent use.
func (c *Client) View(warn func(format string, args ...any)) View { return View{c, warn} }

func (c *Client) send(ctx context.Context, request egress.Request, into any) error {
	return c.sendBy(ctx, c.backend.Do, request, into)
}

func (c *Client) sendBy(
	ctx context.Context, do func(context.Context, egress.Request, func(egress.Reply) error) error,
	request egress.Request, into any,
) error {
	request.Header = http.Header{"Accept": {"application/json"}}
	if request.Body != nil {
		request.Method, request.Repeatable = http.MethodPost, true
		request.Header.Set("Content-Type", "application/json")
	}
	return do(ctx, request, func(reply egress.Reply) error {
		if !reply.OK() {
			return c.refusal(ctx, reply)
		}
		return c.backend.DecodeJSON(ctx, reply.Body, into)
	})
}

func (c *Client) refusal(ctx context.Context, reply egress.Reply) error {
	var status struct {
		Kind    string `json:"kind"`
		Message string `json:"message"`
	}
	if c.backend.DecodeJSON(ctx, reply.Body, &status) != nil || status.Kind != "Status" {
		return c.backend.StatusError(reply)
	}
	name, said := c.backend.Name(), c.backend.Scrub(status.Message)
	switch {
	case reply.Status == http.StatusUnauthorized, strings.Contains(status.Message, `"system:anonymous"`):
		return fault.New(fault.Upstream, "%s did not accept the datasource's credential", name).
			WithHint("An admin must give it a token or a client certificate. A token from kubectl create token lasts only an hour.")
	case reply.Status == http.StatusForbidden:
		return fault.New(fault.Forbidden, "%s refused: %s", name, said).
			WithHint("A cluster admin can apply the role that the datasource's page in the console shows.")
	case reply.Status == http.StatusGone:
		return fault.New(fault.Upstream, "%s changed too much while it was being listed", name).WithRetry(0)
	}
	return c.backend.StatusError(reply)
}

// resource is a kind of object, as a path has it.
type resource struct{ api, plural string }

type metadata struct {
	Name      string    `json:"name"`
	Namespace string    `json:"namespace"`
	Created   time.Time `json:"creationTimestamp"`
	Owners    []struct {
		Kind       string `json:"kind"`
		Name       string `json:"name"`
		Controller bool   `json:"controller"`
	} `json:"ownerReferences"`
}

// controller is empty for an object that nothing manages.
func (m metadata) controller() (kind, name string) {
	for _, owner := range m.Owners {
		if owner.Controller {
			return owner.Kind, owner.Name
		}
	}
	return "", ""
}

// listIn reads all pages of a namespace, or of the cluster for none. The call stays charged only for
// what convert makes of an item, which is a small part of it.
func listIn[Wire, Item any](
	ctx context.Context, c *Client, of resource, namespace string, filter url.Values, convert func(texts, Wire) Item,
) (items []Item, err error) {
	if err := c.admit(of, namespace); err != nil {
		return nil, err
	}
	path := of.api + "/" + of.plural
	if namespace != "" {
		if !namespaceName.MatchString(namespace) {
			return nil, fault.Invalid("%.80q is not the name of a namespace", namespace)
		}
		path = of.api + "/namespaces/" + namespace + "/" + of.plural
	}
	query, masked := url.Values{"limit": {pageItems}}, texts{c.backend.Masker().Begin(ctx)}
	maps.Copy(query, filter)
	for range mostPages {
		var page struct {
			Kind     string `json:"kind"`
			Metadata struct {
				Continue string `json:"continue"`
			} `json:"metadata"`
			Items []Wire `json:"items"`
		}
		decoding, drop := memory.Droppable(ctx)
		if err := c.sendBy(decoding, c.backend.Past().Do, egress.Request{Path: path, Query: query}, &page); err != nil {
			drop()
			return nil, err
		}
		kept := make([]Item, len(page.Items))
		for i, item := range page.Items {
			kept[i] = convert(masked, item)
		}
		drop()
		if !strings.HasSuffix(page.Kind, "List") {
			return nil, c.backend.Unexpected(errors.New("the reply is no list")).WithHint(urlHint)
		}
		// Twice, for the list that grows and for what a tool makes of it.
		if err := memory.Of(ctx).Take(ctx, 2*memory.SizeOf(kept)); err != nil {
			return nil, err
		}
		if items = append(items, kept...); page.Metadata.Continue == "" {
			return items, masked.pass.Err()
		}
		query.Set("continue", page.Metadata.Continue)
	}
	return nil, fault.New(fault.TooExpensive, "the cluster has more %s than can be read", of.plural).WithHint("Set namespace.")
}

// texts masks all that leaves the connector.
type texts struct{ pass *mask.Pass }

// of cuts after masking, so that half a secret cannot get through.
func (t texts) of(text string) string {
	return brief.Clip(strings.TrimSpace(t.pass.Text(text)), longestText)
}

// Ref names an object. Two that are equal are the same, even if they look alike once masked.
type Ref struct {
	Kind, Namespace, Name string

	written struct{ namespace, name string }
}

func (t texts) ref(kind, namespace, name string) Ref {
	made := Ref{Kind: t.of(kind), Namespace: t.of(namespace), Name: t.of(name)}
	made.written.namespace, made.written.name = namespace, name
	return made
}

// Check lists pods, and says what answered and how much the credential may see.
func (c *Client) Check(ctx context.Context) (string, error) {
	var version struct {
		Git string `json:"gitVersion"`
	}
	if err := c.send(ctx, egress.Request{Path: "/version"}, &version); err != nil {
		if failure := fault.From(err); failure.Hint == egress.UnknownCAHint {
			return "", failure.WithHint("A cluster signs its own certificate: give the datasource the cluster's ca.crt as its private CA.")
		}
		return "", err
	}
	if version.Git == "" {
		return "", c.backend.Unexpected(errors.New("the reply has no version")).WithHint(urlHint)
	}
	summary := fmt.Sprintf("Kubernetes %.40s", c.backend.Scrub(version.Git))
	c.reach.forget()
	var limited string
	_, err := c.View(func(format string, args ...any) { limited = fmt.Sprintf(format, args...) }).
		Pods(ctx, Scope{fields: "metadata.name=spanglass-check"})
	switch {
	case fault.Is(err, fault.Forbidden):
		// It may still have a role in some namespace that it cannot find by itself.
		return summary + "; the credential may list no pods in the cluster or in its own namespace, so each call must name one", nil
	case limited != "":
		return summary + ". " + limited, err
	}
	return summary + ", with pods of all namespaces", err
}
