package inventory

import "time"

// Lock keeps a guest from being changed. Kind is the platform's own word: on OpenNebula the least
// right that it suspends, and on Proxmox the work that took it.
type Lock struct {
	Kind, By string
	Since    time.Time
}

// Snapshot is a saved state of a whole guest, or of one of its disks.
type Snapshot struct {
	Name   string
	DiskID *int
	Time   time.Time
}

// Backups are those that a platform keeps of one guest. Last is zero if it could not be read.
type Backups struct {
	Count int
	Last  time.Time
}

// Requirements are the expressions by which a guest's owner limits where it may be placed.
type Requirements struct {
	Node, Storage string
}

// Quota is one limit on what a user or a group may hold.
type Quota struct {
	// Holder is a user's name, or a group's if OfGroup is set.
	Holder  string
	OfGroup bool
	// Resource carries its unit, as memory_mb does.
	Resource string
	// The limit holds only in ClusterIDs, or for the storage, network or image with ObjectID.
	ClusterIDs  []int
	ObjectID    *int
	Used, Limit float64
}

// The resources of a quota that a guest takes more of when it is placed in a cluster.
const (
	QuotaGuests        = "vms"
	QuotaRunningGuests = "running_vms"
	QuotaCores         = "cpu_cores"
	QuotaRunningCores  = "running_cpu_cores"
	QuotaMemory        = "memory_mb"
	QuotaRunningMemory = "running_memory_mb"
)

// FailedImage is a disk image or a backup that its platform could not make, copy or delete.
type FailedImage struct {
	ID          int
	Name, Error string
}
