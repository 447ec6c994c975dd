// Package inventory holds the plain form in which a virtualisation platform's connector returns its nodes,
// guests, storage and networks.
//
// CPU is in cores and sizes are in MiB, whatever the platform uses. A figure that is not known is nil, and a time
// that is not known is zero. A State is the platform's own word in lower case.
package inventory

import "time"

// Node is a machine that runs guests.
type Node struct {
	ID                  int
	Name, State         string
	Cluster, Hypervisor string
	ClusterID           int
	// Addresses are those by which the platform reaches the node, if it tells.
	Addresses []string
	// Down means that the platform cannot reach the node, or has been told that it is off.
	Down bool
	// Silent means that it can be reached, but says nothing of itself or its guests.
	Silent bool
	// Disabled keeps its guests running, and gets no new ones.
	Disabled bool
	Error    string
	// Physical is the hardware, and Allocatable what the scheduler may hand out after reservations and
	// overcommitment. Allocated is what it has handed out, however little of that is in use.
	Physical, Allocatable, Allocated Resources
	// GuestIDs includes guests that the datasource's user may not see.
	GuestIDs []int
	// LocalSpace has this node's own figures for storage that is not shared, by the storage's id.
	// DefaultSpace stands for any such storage that is not listed there.
	LocalSpace   map[int]Space
	DefaultSpace *Space
	// RootDisk is the file system that the node itself runs from, if the platform tells.
	RootDisk *Space
	// Zombies are the ids of guests that run on the node although the platform has them elsewhere,
	// or as ended. Wild are the names of those that the platform did not start.
	Zombies []int
	Wild    []string
}

// Resources is an amount of CPU and memory.
type Resources struct {
	Cores, MemoryMB *float64
}

// Phase sorts the many states of a guest by what they mean.
type Phase int

// The phases of a guest.
const (
	// Changing is on the way between two other phases, or in a state that this release does not know.
	Changing Phase = iota
	// Waiting has not been given a node yet.
	Waiting
	// Running also covers what a guest runs through, such as a backup or a live migration.
	Running
	Off
	// Failed waits for an operator.
	Failed
	// Lost should be running, but the platform gets no word of it.
	Lost
	// Terminated is only a record.
	Terminated
)

// Guest is a virtual machine or a container.
type Guest struct {
	ID                 int
	Name, State, Owner string
	Group              string
	Labels             []string
	Phase              Phase
	Container          bool
	// Node is empty, and NodeID means nothing, while the guest is on no node.
	Node   string
	NodeID int
	// Size is what the guest sees. AllocatedCores is the share of its node that the scheduler counts for it.
	Size           Resources
	AllocatedCores *float64
	Created        time.Time
	NICs           []NIC
	// Error is the last one recorded, and may be older than State. SchedulerMessage says why no node was found.
	Error, SchedulerMessage string
	// FoundDown means that the guest is Off although nobody asked: it crashed, shut itself down, or
	// was paused by its hypervisor.
	FoundDown bool
	// StoppedAt is when a guest that is Off stopped. A list has it only for those found down, and
	// not for all if they are many.
	StoppedAt time.Time
	// Lock has only its Kind in a list.
	Lock Lock
	// RootDisk is the file system of a running container, if the platform tells.
	RootDisk *Space
}

// GuestDetail adds what only the record of a single guest holds.
type GuestDetail struct {
	Guest
	Disks []Disk
	// History is newest first.
	History []Placement
	Latest  Sample
	// StoppedBy is the user who asked for it.
	StoppedBy    string
	Requirements Requirements
	// Snapshots are newest first. Backups is nil if the platform does not tell.
	Snapshots []Snapshot
	Backups   *Backups
}

// NIC is a network interface of a guest, or a further address on one.
type NIC struct {
	Network, MAC string
	Addresses    []string
	Alias        bool
}

// Disk is a disk of a guest. UsedMB is what it takes up on its storage, not how full its file system is.
type Disk struct {
	ID                     int
	Target, Image, Storage string
	SizeMB, UsedMB         *float64
}

// Placement is one stay of a guest on a node. End is when it stopped running there, and zero while it runs.
type Placement struct {
	Node       string
	Start, End time.Time
	// EndedBy is an action, and By the user who asked for it.
	EndedBy, By string
}

// EndedFoundDown is the EndedBy of a stay that nobody asked to end.
const EndedFoundDown = "found_down"

// Sample is what was measured on a node or a guest at one time.
type Sample struct {
	Time time.Time
	// Period is the time that the sample is the mean of, or zero for a reading of one moment.
	Period time.Duration
	Used   Resources
	// These count bytes since a start, and begin again with the next one.
	Received, Sent, Read, Written *float64
	// Addresses are those that an agent inside a guest reports.
	Addresses []string
}

// Storage is a place for disks, images or backups.
type Storage struct {
	ID                        int
	Name, Type, Driver, State string
	// A node can use the storage if it is one of NodeIDs, or in one of ClusterIDs.
	ClusterIDs, NodeIDs []int
	// Local storage exists once on each node, so it has no Space here: see Node.
	Local bool
	Space *Space
	// InactiveOn names the nodes that are up and should have the storage, but cannot use it.
	InactiveOn []string
}

// Space is the measured size of a storage. Used and free need not add up to the total.
type Space struct {
	TotalMB, UsedMB, FreeMB float64
}

// Network is a virtual network and the addresses that it leases.
type Network struct {
	ID                                       int
	Name, State, Driver, Bridge, VLAN, Error string
	Failed                                   bool
	LeasesUsed                               *float64
	Ranges                                   []AddressRange
	// Nodes are those that have the network, where each node defines its own.
	Nodes []string
	// Reservations are the ids of the networks that were carved out of this one, visible or not.
	Reservations []int
}

// AddressRange is a run of addresses. First is a MAC address where the range has no other.
type AddressRange struct {
	First string
	Size  *float64
}

// Control is the state of the platform's own management servers. A field that could not be found out is empty.
type Control struct {
	Version string
	// Role is that of the server that answered.
	Role   string
	Quorum Quorum
}

// Quorum says whether the management servers can make decisions.
type Quorum string

// The values of Quorum.
const (
	Standalone Quorum = "standalone"
	HasLeader  Quorum = "has_leader"
	NoLeader   Quorum = "no_leader"
	Quorate    Quorum = "quorate"
	NoQuorum   Quorum = "no_quorum"
)
