package opennebula

import (
	"context"
	"encoding/xml"

	"example.com/spanglass/internal/inventory"
)

type wireHost struct {
	ID         int    `xml:"ID"`
	Name       string `xml:"NAME"`
	State      int    `xml:"STATE"`
	Hypervisor string `xml:"VM_MAD"`
	ClusterID  int    `xml:"CLUSTER_ID"`
	Cluster    string `xml:"CLUSTER"`
	Share      struct {
		// USAGE is what the scheduler has allocated, not what is used.
		AllocatedCPU      number `xml:"CPU_USAGE"`
		AllocatedMemory   number `xml:"MEM_USAGE"`
		TotalCPU          number `xml:"TOTAL_CPU"`
		TotalMemory       number `xml:"TOTAL_MEM"`
		AllocatableCPU    number `xml:"MAX_CPU"`
		AllocatableMemory number `xml:"MAX_MEM"`
		// These three measure the folder that holds the host's datastores.
		TotalDisk  number `xml:"DATASTORES>MAX_DISK"`
		UsedDisk   number `xml:"DATASTORES>USED_DISK"`
		FreeDisk   number `xml:"DATASTORES>FREE_DISK"`
		Datastores []struct {
			ID int `xml:"ID"`
			wireSpace
		} `xml:"DATASTORES>DS"`
	} `xml:"HOST_SHARE"`
	VMs     []int  `xml:"VMS>ID"`
	Error   string `xml:"TEMPLATE>ERROR"`
	Zombies string `xml:"TEMPLATE>ZOMBIES"`
	Wild    string `xml:"TEMPLATE>WILDS"`
}

// Nodes lists the hosts that the user may see. With no right to any, that is an empty list and no error.
func (c *Client) Nodes(ctx context.Context) ([]inventory.Node, error) {
	var pool struct {
		XMLName xml.Name   `xml:"HOST_POOL"`
		Hosts   []wireHost `xml:"HOST"`
	}
	if err := c.fetch(ctx, &pool, "one.hostpool.info"); err != nil {
		return nil, err
	}
	nodes := make([]inventory.Node, len(pool.Hosts))
	for i, host := range pool.Hosts {
		nodes[i] = c.node(ctx, host)
	}
	return nodes, ctx.Err()
}

func (c *Client) node(ctx context.Context, host wireHost) inventory.Node {
	share, state := host.Share, nameOf(hostStates, host.State, "state")
	node := inventory.Node{
		ID: host.ID, Name: c.text(ctx, host.Name), State: state,
		Down: state == "error" || state == "offline", Disabled: state == "disabled",
		Cluster: c.text(ctx, host.Cluster), ClusterID: host.ClusterID, Hypervisor: c.text(ctx, host.Hypervisor),
		Error: c.text(ctx, host.Error), GuestIDs: host.VMs,
		Allocated:    resources(share.AllocatedCPU, share.AllocatedMemory),
		DefaultSpace: wireSpace{Total: share.TotalDisk, Used: share.UsedDisk, Free: share.FreeDisk}.space(),
		LocalSpace:   map[int]inventory.Space{},
	}
	// A disabled host keeps its state when it dies. Its error goes with the next report from it.
	node.Down = node.Down || (node.Disabled && host.Error != "")
	node.Zombies = idsIn(host.Zombies)
	for name := range splitList(c.text(ctx, host.Wild)) {
		node.Wild = append(node.Wild, name)
	}
	// The capacity of a host that is offline, or was never reached, reads 0.
	if share.TotalCPU.value > 0 {
		node.Physical = resources(share.TotalCPU, share.TotalMemory)
		node.Allocatable = resources(share.AllocatableCPU, share.AllocatableMemory)
	}
	for _, datastore := range share.Datastores {
		if space := datastore.space(); space != nil {
			node.LocalSpace[datastore.ID] = *space
		}
	}
	return node
}
