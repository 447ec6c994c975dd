package proxmox

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/internal/suggest"
)

// parallelRequests is kept low because pveproxy has three workers for all its clients.
const parallelRequests = 6

// View is the cluster at one moment. Nearly every answer starts from one list of all its resources, which a View
// reads once.
type View struct {
	*Client
	now  time.Time
	warn func(format string, args ...any)

	resources once[[]resource]
	members   once[[]member]
	rights    once[privileges]

	index     index
	makeIndex sync.Once
}

// View returns the cluster as of now. warn is told what an answer lacks, and must be safe for concurrent use.
func (c *Client) View(now time.Time, warn func(format string, args ...any)) *View {
	return &View{Client: c, now: now, warn: warn}
}

// Traits says how Proxmox differs from other platforms.
func (*View) Traits() inventory.Traits {
	return inventory.Traits{
		Name: "proxmox", Title: "Proxmox", DomainPrefixes: []string{"qemu/", "lxc/"}, GuestStates: guestStates(),
	}
}

// Quotas is empty, as Proxmox has none.
func (*View) Quotas(context.Context) ([]inventory.Quota, error) { return nil, nil }

// FailedImages is empty, as Proxmox keeps no state of an image.
func (*View) FailedImages(context.Context) ([]inventory.FailedImage, error) { return nil, nil }

// once keeps the first answer to a request, unless its caller had given up.
type once[T any] struct {
	mu    sync.Mutex
	done  bool
	value T
	err   error
}

func (o *once[T]) get(ctx context.Context, client *Client, path string) (T, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.done {
		var value T
		err := client.get(ctx, path, nil, &value)
		o.value, o.err, o.done = value, err, ctx.Err() == nil
	}
	return o.value, o.err
}

// resource is a node, a guest, or a storage or SDN zone as one node has it.
type resource struct {
	Type    string `json:"type"`
	Node    string `json:"node"`
	Status  string `json:"status"`
	HAState string `json:"hastate"`

	ID       number `json:"vmid"`
	Name     string `json:"name"`
	Template number `json:"template"`
	Lock     string `json:"lock"`
	Tags     string `json:"tags"`

	// CPU is the share of MaxCPU in use.
	CPU     number `json:"cpu"`
	MaxCPU  number `json:"maxcpu"`
	Mem     number `json:"mem"`
	MaxMem  number `json:"maxmem"`
	Disk    number `json:"disk"`
	MaxDisk number `json:"maxdisk"`

	Storage string `json:"storage"`
	Plugin  string `json:"plugintype"`
	Content string `json:"content"`
	Shared  number `json:"shared"`

	Zone        string `json:"sdn"`
	Network     string `json:"network"`
	NetworkType string `json:"network-type"`
}

// The types of resource.
const (
	typeNode      = "node"
	typeVM        = "qemu"
	typeContainer = "lxc"
	typeStorage   = "storage"
	typeZone      = "sdn"
	typeNetwork   = "network"
)

func (v *View) list(ctx context.Context, types ...string) ([]resource, error) {
	all, err := v.resources.get(ctx, v.Client, "/cluster/resources")
	count := 0
	for i := range all {
		if slices.Contains(types, all[i].Type) {
			count++
		}
	}
	kept := make([]resource, 0, count)
	for _, item := range all {
		if slices.Contains(types, item.Type) {
			kept = append(kept, item)
		}
	}
	return kept, err
}

// index answers what is asked about one guest or node after another, without a walk over all.
type index struct {
	guests, nodes map[int]*resource
	offline       map[string]bool
}

func (v *View) indexed(ctx context.Context) (index, error) {
	all, err := v.resources.get(ctx, v.Client, "/cluster/resources")
	if err != nil {
		return index{}, err
	}
	v.makeIndex.Do(func() {
		v.index = index{guests: map[int]*resource{}, nodes: map[int]*resource{}, offline: map[string]bool{}}
		// Backwards, so that the first of two with one id stays.
		for i, item := range slices.Backward(all) {
			switch item.Type {
			case typeVM, typeContainer:
				v.index.guests[item.ID.whole()] = &all[i]
			case typeNode:
				v.index.nodes[idOf(item.Node)] = &all[i]
				v.index.offline[item.Node] = v.index.offline[item.Node] || item.Status == offline
			}
		}
	})
	return v.index, nil
}

// privileges maps a path to the privileges on it, each 1 if it also holds for what is below.
type privileges map[string]map[string]number

func (p privileges) coverAll(path, privilege string) bool { return p[path][privilege].isSet() }

// warnUnless is needed because Proxmox shortens a list rather than refuse it.
func (v *View) warnUnless(ctx context.Context, path, privilege, things string) {
	if rights, err := v.rights.get(ctx, v.Client, "/access/permissions"); err == nil && !rights.coverAll(path, privilege) {
		v.warn("The Proxmox token lacks %s on %s, so %s may be missing.", privilege, path, things)
	}
}

// onEachNode asks the nodes that are not offline, and warns of those that gave no answer. It fails if none did.
func onEachNode[T any](
	ctx context.Context, v *View, what string, ask func(ctx context.Context, node string) (T, error),
) (answers map[string]T, complete bool, err error) {
	nodes, err := v.list(ctx, typeNode)
	if err != nil {
		return nil, false, err
	}
	asked := fanout.Map(ctx, parallelRequests, nodes, func(ctx context.Context, node resource) (none T, _ error) {
		if node.Status == offline {
			return none, errOffline()
		}
		return ask(ctx, node.Node)
	})
	answers = map[string]T{}
	var unread []string
	for i, node := range nodes {
		if asked[i].Err == nil {
			answers[node.Node] = asked[i].Value
			continue
		}
		// That one node is offline does not explain why the others gave no answer.
		if err == nil || node.Status != offline {
			err = asked[i].Err
		}
		unread = append(unread, fmt.Sprintf("%s (%s)", suggest.Quote([]string{v.text(ctx, node.Node)}, ""), fault.From(err).Message))
	}
	if len(answers) == 0 {
		return nil, false, err
	}
	if len(unread) > 0 {
		v.warn("%s of these Proxmox nodes could not be read: %s.", what, strings.Join(unread, ", "))
	}
	return answers, len(unread) == 0, nil
}

func errOffline() error { return fault.New(fault.Upstream, "the node is offline") }
