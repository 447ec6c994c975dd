package proxmox

import (
	"context"
	"math"
	"slices"
	"strings"

	"example.com/spanglass/internal/inventory"
)

const online, offline = "online", "offline"

// member is a node of the cluster, or the cluster itself.
type member struct {
	Type    string `json:"type"`
	Name    string `json:"name"`
	IP      string `json:"ip"`
	Quorate number `json:"quorate"`
}

func clusterOf(members []member) (member, bool) {
	for _, item := range members {
		if item.Type == "cluster" {
			return item, true
		}
	}
	return member{}, false
}

// Nodes lists every node. One that the token may not audit has no figures.
func (v *View) Nodes(ctx context.Context) ([]inventory.Node, error) {
	listed, err := v.list(ctx, typeNode)
	if err != nil {
		return nil, err
	}
	guests, storage := v.byNode(ctx, typeVM, typeContainer), v.byNode(ctx, typeStorage)
	// This needs Sys.Audit on the whole cluster, and adds only its name and the addresses.
	members, _ := v.members.get(ctx, v.Client, "/cluster/status")
	cluster, _ := clusterOf(members)
	addresses := map[string]string{}
	for _, known := range members {
		if known.Type == typeNode && known.IP != "" {
			addresses[known.Name] = known.IP
		}
	}
	v.warnUnless(ctx, "/nodes", "Sys.Audit", "the figures of nodes")
	v.warnUnless(ctx, "/vms", "VM.Audit", "guests")

	nodes := make([]inventory.Node, len(listed))
	for i, item := range listed {
		node := inventory.Node{
			ID: idOf(item.Node), Name: v.text(ctx, item.Node), State: v.text(ctx, item.Status), Cluster: v.text(ctx, cluster.Name),
			Down: item.Status == offline, Disabled: item.HAState == "maintenance",
			Physical:   inventory.Resources{Cores: item.MaxCPU.figure(), MemoryMB: item.MaxMem.mebibytes()},
			LocalSpace: map[int]inventory.Space{}, RootDisk: item.space(),
		}
		if item.Status == "unknown" {
			node.Silent, node.Error = true, "It is in the cluster but reports nothing. Its pvestatd may have stopped, or hang on a storage."
		}
		if node.Disabled && !node.Down {
			node.State = "maintenance"
		}
		if address := addresses[item.Node]; address != "" {
			node.Addresses = []string{v.text(ctx, address)}
		}
		for _, local := range storage[item.Node] {
			if space := local.space(); space != nil {
				node.LocalSpace[idOf(local.Storage)] = *space
			}
		}
		node.GuestIDs, node.Allocated = allocatedOn(item, guests[item.Node])
		// A node that is listed again gets nothing, or the work would grow with repeats times guests.
		delete(guests, item.Node)
		delete(storage, item.Node)
		nodes[i] = node
	}
	slices.SortFunc(nodes, func(a, b inventory.Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes, ctx.Err()
}

func (v *View) byNode(ctx context.Context, types ...string) map[string][]resource {
	listed, _ := v.list(ctx, types...)
	grouped := map[string][]resource{}
	for _, item := range listed {
		grouped[item.Node] = append(grouped[item.Node], item)
	}
	return grouped
}

// allocatedOn adds up the guests that hold memory on a node. Proxmox reserves nothing for one that is stopped.
func allocatedOn(node resource, guests []resource) (ids []int, allocated inventory.Resources) {
	var cores, bytes float64
	for _, guest := range guests {
		ids = append(ids, guest.ID.whole())
		if guest.Status != stopped {
			cores, bytes = cores+guest.MaxCPU.value, bytes+guest.MaxMem.value
		}
	}
	if node.Status == online && node.MaxCPU.known {
		allocated = inventory.Resources{Cores: &cores, MemoryMB: new(bytes / bytesPerMiB)}
	}
	return ids, allocated
}

func (r resource) space() *inventory.Space {
	if !r.MaxDisk.isSet() || !r.Disk.known {
		return nil
	}
	total, used := *r.MaxDisk.mebibytes(), *r.Disk.mebibytes()
	return &inventory.Space{TotalMB: math.Round(total), UsedMB: math.Round(used), FreeMB: math.Round(max(total-used, 0))}
}

// Storage lists the storage that the token may see. Proxmox lists each once for every node that has it.
func (v *View) Storage(ctx context.Context) ([]inventory.Storage, error) {
	listed, err := v.list(ctx, typeStorage)
	if err != nil {
		return nil, err
	}
	v.warnUnless(ctx, "/storage", "Datastore.Audit", "storage")
	known, _ := v.indexed(ctx) // the list fails with it
	var all []inventory.Storage
	places := map[string]int{}
	for _, item := range listed {
		at, seen := places[item.Storage]
		if !seen {
			at, places[item.Storage] = len(all), len(all)
			all = append(all, inventory.Storage{
				ID: idOf(item.Storage), Name: v.text(ctx, item.Storage), Type: v.text(ctx, item.Content), Driver: v.text(ctx, item.Plugin),
				State: v.text(ctx, item.Status), Local: !item.Shared.isSet(),
			})
		}
		storage := &all[at]
		storage.NodeIDs = append(storage.NodeIDs, idOf(item.Node))
		// A node reports only the storage that is active. Of one that reports nothing at all, nothing follows.
		if node := known.nodes[idOf(item.Node)]; item.Status == "unknown" && node != nil && node.Status == online {
			storage.InactiveOn = append(storage.InactiveOn, v.text(ctx, item.Node))
			if storage.State == "unknown" {
				storage.State = "inactive"
			}
		}
		if space := item.space(); space != nil || item.Status == "available" {
			storage.State = v.text(ctx, item.Status)
			if !storage.Local && space != nil {
				storage.Space = space
			}
		}
	}
	return all, ctx.Err()
}
