package kubernetes

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/suggest"
)

const (
	// reachLife is how long a refusal is believed, and so how soon a new role shows.
	reachLife = 2 * time.Minute
	// mostNamespaces are tried one by one, for a credential that may not see all at once.
	mostNamespaces, namespacesAtOnce = 200, 8
	namedInAWarning                  = 8
)

var namespaceName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

// Scope chooses objects. Its zero value is all that the credential may see.
type Scope struct {
	Namespace string

	labels, fields string
}

// Around is the namespace of an object.
func Around(object Ref) Scope { return Scope{Namespace: object.written.namespace} }

// Named narrows a scope to the objects of one name.
func (s Scope) Named(name string) Scope {
	s.fields = "metadata.name=" + escapeField(name)
	return s
}

func escapeField(value string) string {
	return strings.NewReplacer(`\`, `\\`, `,`, `\,`, `=`, `\=`).Replace(value)
}

func (s Scope) filter() url.Values {
	filter := url.Values{}
	if s.labels != "" {
		filter.Set("labelSelector", s.labels)
	}
	if s.fields != "" {
		filter.Set("fieldSelector", s.fields)
	}
	return filter
}

// reach remembers where a credential was refused. Kubernetes has no call that lists the namespaces
// which it may see, so they are found by trying.
type reach struct {
	mu    sync.Mutex
	since time.Time
	// candidates are set once a list of the whole cluster has been refused and they have been looked up.
	candidates []string
	// refused has each resource and namespace. That of the whole cluster is "".
	refused map[[2]string]error
}

func (r *reach) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.since = time.Time{}
}

// with runs work on what is known, unless that is too old.
func (r *reach) with(work func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.since) > reachLife {
		r.since, r.candidates, r.refused = time.Now(), nil, map[[2]string]error{}
	}
	work()
}

// list reads a scope. Where the credential may not see the whole cluster, it reads the namespaces that it may.
func list[Wire, Item any](ctx context.Context, v View, of resource, scope Scope, convert func(texts, Wire) Item) ([]Item, error) {
	if scope.Namespace != "" {
		return listIn(ctx, v.Client, of, scope.Namespace, scope.filter(), convert)
	}
	if v.backend.IsShut() {
		return listOwn(ctx, v, of, scope, convert)
	}
	try := func(ctx context.Context, namespace string) (items []Item, err error) {
		key := [2]string{of.plural, namespace}
		if v.reach.with(func() { err = v.reach.refused[key] }); err != nil {
			return nil, err
		}
		if items, err = listIn(ctx, v.Client, of, namespace, scope.filter(), convert); fault.Is(err, fault.Forbidden) {
			v.reach.with(func() { v.reach.refused[key] = err })
		}
		return items, err
	}
	items, refusal := try(ctx, "")
	if !fault.Is(refusal, fault.Forbidden) {
		return items, refusal
	}
	candidates, err := v.candidates(ctx, of)
	if err != nil {
		return nil, err
	}
	var read []string
	for i, answer := range fanout.Map(ctx, namespacesAtOnce, candidates, try) {
		if answer.Err != nil && !fault.Is(answer.Err, fault.Forbidden) {
			return nil, answer.Err
		}
		if answer.Err == nil {
			items, read = append(items, answer.Value...), append(read, v.backend.Masker().Text(candidates[i]))
		}
	}
	if read == nil {
		return nil, fault.New(fault.Forbidden, "%s", fault.From(refusal).Message).
			WithHint("If the datasource's credential is limited to some namespaces, set namespace to one of them.")
	}
	more := ""
	if len(read) > namedInAWarning {
		read, more = read[:namedInAWarning], " and more"
	}
	v.warn("The Kubernetes credential may not see the whole cluster, so this is of the namespaces %s%s. Set namespace to try another.",
		suggest.Quote(read, ", "), more)
	return items, nil
}

// candidates are all namespaces if the credential may list them, and else its own. Those in which it
// was refused something else are left out, since a role seldom has one of these resources alone.
func (c *Client) candidates(ctx context.Context, of resource) (names []string, err error) {
	if c.reach.with(func() { names = c.reach.candidates }); names == nil {
		if names, err = c.findCandidates(ctx); err != nil {
			return nil, err
		}
	}
	c.reach.with(func() {
		c.reach.candidates = names
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return of != pods && (c.reach.refused[[2]string{pods.plural, name}] != nil || c.reach.refused[[2]string{deployments.plural, name}] != nil)
		})
	})
	return names, nil
}

func (c *Client) findCandidates(ctx context.Context) ([]string, error) {
	type named struct {
		Metadata metadata `json:"metadata"`
	}
	names, err := listIn(ctx, c, resource{"/api/v1", "namespaces"}, "", nil, func(_ texts, one named) string { return one.Metadata.Name })
	if !fault.Is(err, fault.Forbidden) {
		return slices.Clone(names[:min(len(names), mostNamespaces)]), err
	}
	var review struct {
		Status struct {
			User struct {
				Name string `json:"username"`
			} `json:"userInfo"`
		} `json:"status"`
	}
	// It stores nothing. A server before 1.28 lacks it, which leaves only the default namespace.
	err = c.send(ctx, egress.Request{
		Path: "/apis/authentication.k8s.io/v1/selfsubjectreviews",
		Body: []byte(`{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}`),
	}, &review)
	names = []string{"default"}
	if account, isAccount := strings.CutPrefix(review.Status.User.Name, "system:serviceaccount:"); err == nil && isAccount {
		if own, _, _ := strings.Cut(account, ":"); namespaceName.MatchString(own) {
			names = slices.Compact([]string{strings.Clone(own), "default"})
		}
	}
	return names, ctx.Err()
}
