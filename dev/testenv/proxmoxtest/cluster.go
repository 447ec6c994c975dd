package proxmoxtest

import "time"

// GiB is the unit in which tests think; the API counts bytes.
const GiB = 1 << 30

// Cluster is what the fake holds, in Proxmox's own words and units.
type Cluster struct {
	// Now is the server's clock.
	Now time.Time
	// Name is empty for a lone node.
	Name     string
	NoQuorum bool
	Nodes    []Node
	Guests   []Guest
	Storage  []Storage
	Tasks    []Task
	VNets    []VNet
	// Upgraded is when the cluster left release 8, whose coarser archives hold what is older.
	Upgraded time.Time
	// OldZones lists SDN zones as releases before 9.1 do.
	OldZones bool
	// Lacks are the privileges that the token does not have, such as VM.Audit.
	Lacks []string
	// Terse leaves the reason for a failure in the status line only, as older releases do.
	Terse bool
}

// Node is a machine of the cluster. CPU is the share of its cores in use.
type Node struct {
	Name, IP           string
	Offline, Silent    bool
	Cores              int
	CPU                float64
	Memory, MemoryUsed int
	// RootUsed is of a root disk of 10 GiB.
	RootUsed int
	// Bridges says of each whether it is active.
	Bridges map[string]bool
}

// Guest is a virtual machine or a container.
type Guest struct {
	ID                  int
	Name, Node, Status  string
	Container, Template bool
	HAState             string
	Cores               int
	CPU                 float64
	Memory, MemoryUsed  int
	Lock, Tags          string
	// RootUsed is of a container's root disk of 32 GiB.
	RootUsed int
	// BusyFor is how long the guest has used CPU; before that it used a tenth as much.
	BusyFor time.Duration
	// Config is sent beside the settings that hold secrets.
	Config map[string]any
	// Reported are the addresses on its first interface, as seen from inside.
	Reported  []string
	AgentDown bool
	// Result is what any command comes to.
	Result Result
}

// Result is the end of a command. It is told on the second request for it, and then forgotten.
type Result struct {
	ExitCode, Signal int
	Stdout, Stderr   string
	Truncated        bool
	// Lost makes the agent fail once the command has been started.
	Lost bool
	// Endless keeps the command running.
	Endless bool
}

// Storage is a storage, with the bytes used on each node that has it.
type Storage struct {
	Name, Plugin, Content string
	Shared                bool
	Total                 int
	Used                  map[string]int
	// InactiveOn are the nodes that cannot reach it.
	InactiveOn []string
}

// VNet is an SDN network, which every node has.
type VNet struct {
	Name, Zone string
	// Errors has what is wrong with it on a node.
	Errors map[string]string
}

// Task is an entry of a node's log of finished work.
type Task struct {
	Node, Type, Status string
	// User is root@pam by default.
	User string
	// GuestID is 0 for a job of several guests.
	GuestID int
	Log     []string
	End     time.Time
}

// Guest returns the guest with an id, for a test to change.
func (c *Cluster) Guest(id int) *Guest {
	for i := range c.Guests {
		if c.Guests[i].ID == id {
			return &c.Guests[i]
		}
	}
	return nil
}

func (c *Cluster) node(name string) *Node {
	for i := range c.Nodes {
		if c.Nodes[i].Name == name {
			return &c.Nodes[i]
		}
	}
	return nil
}
