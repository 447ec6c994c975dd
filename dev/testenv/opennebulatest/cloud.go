package opennebulatest

import "time"

// Cloud is what the fake holds. Its states and figures are in OpenNebula's own numbers and units, so that a test
// also checks their conversion.
type Cloud struct {
	// Now is the server's clock.
	Now        time.Time
	Hosts      []Host
	VMs        []VM
	Datastores []Datastore
	Networks   []Network
	// RaftState is 0 for a lone server, then candidate, follower and leader.
	RaftState int
	// NoLeader makes a follower refuse what only a leader answers.
	NoLeader bool
	// Refused gives the error code with which a method fails.
	Refused map[string]int
}

// Host is a hypervisor. CPU is 100 a core and memory is in KiB. What is allocated follows from the VMs on it.
type Host struct {
	ID, State, ClusterID      int
	Name, Cluster, Hypervisor string
	TotalCPU, TotalMemory     int
	// Reserved capacity is kept from the scheduler. A negative one overcommits.
	ReservedCPU, ReservedMemory int
	// Folder is the file system that holds the host's datastores, and Local those of them measured by id.
	Folder  Space
	Local   map[int]Space
	Error   string
	Samples []Sample
	// Hidden keeps the host from the user, as a missing right does.
	Hidden bool
}

// VM is a guest. CPU is in cores and Memory in MiB; they are text because a template holds anything.
type VM struct {
	ID, State, LCMState int
	Name                string
	CPU, VCPU, Memory   string
	Created             time.Time
	Disks               []Disk
	NICs                []NIC
	// History is sent in the order given.
	History                 []Stay
	Error, SchedulerMessage string
	Samples                 []Sample
	Hidden                  bool
	// These are what any command comes to. Overtaken has another client's command replace it before it is read.
	ExitCode             int
	Stdout, Stderr       string
	AgentDown, Overtaken bool
	// Locked is against any use, and Busy is with another client's command.
	Locked, Busy bool

	exec execution
}

// Disk is a disk of a VM, in MiB.
type Disk struct {
	Image, Datastore string
	Size, Used       int
}

// NIC is an interface. Element is NIC if empty, else NIC_ALIAS or PCI.
type NIC struct {
	Element, Network, MAC, IP, IP6 string
}

// Stay is one history record. End closes it, which stopping the VM does not: that is Stopped.
type Stay struct {
	Seq, HostID, Action int
	Start, End, Stopped time.Time
}

// Sample is one monitoring record: CPU is 100 a core, Memory is in KiB, and the rest count bytes since a start.
type Sample struct {
	Time                          time.Time
	CPU                           float64
	Memory                        int
	Received, Sent, Read, Written int
	GuestAddresses                string
}

// Datastore is a datastore. Type is 0 for images, then system, files and backups.
type Datastore struct {
	ID, Type, State int
	Name, Driver    string
	ClusterIDs      []int
	Local           bool
	Space
}

// Space is in MiB.
type Space struct {
	Total, Used, Free int
}

// Network is a virtual network.
type Network struct {
	ID, State, UsedLeases int
	Name, VLAN, Error     string
	Ranges                []Range
}

// Range is an address range. With neither address it holds only MAC addresses.
type Range struct {
	IP, IP6 string
	Size    uint64
}

// FoundDown is the Action of a stay whose VM the monitor found off or paused.
const FoundDown = 44

// The numbers that tests use most: a line each for VM, LCM, host and Raft states, and for error codes.
const (
	Pending, Active, Done, Poweroff, Undeployed  = 1, 3, 6, 8, 9
	Running, Unknown, BootFailure                = 3, 16, 36
	Monitored, HostError, HostDisabled, Offline  = 2, 3, 4, 8
	Candidate, Follower, Leader                  = 1, 2, 3
	Unauthenticated, Unauthorized, NoSuch, Broke = 0x0100, 0x0200, 0x0400, 0x2000
)
