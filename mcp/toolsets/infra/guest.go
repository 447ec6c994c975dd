package infra

import (
	"cmp"
	"time"

	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/inventory"
)

// guest is a virtual machine or a container, as the tools show it.
type guest struct {
	ID           int       `json:"id"`
	Name         string    `json:"name"`
	Platform     string    `json:"platform"`
	State        string    `json:"state"`
	Problem      string    `json:"problem,omitempty" jsonschema:"failed, lost, node_down, found_down, cannot_be_placed or nearly_full"`
	Message      string    `json:"message,omitempty" jsonschema:"What the platform last said of the problem"`
	Node         string    `json:"node,omitempty"`
	Cores        *float64  `json:"cores,omitempty" jsonschema:"Virtual CPUs"`
	CPUUsed      *float64  `json:"cpu_used_cores,omitempty"`
	Memory       *float64  `json:"memory_mb,omitempty" jsonschema:"Every _mb figure is in MiB"`
	MemoryUsed   *float64  `json:"memory_used_mb,omitempty" jsonschema:"With the guest's own caches"`
	LastMeasured time.Time `json:"last_measured,omitzero" jsonschema:"Given in place of use that is not current"`
	Addresses    []string  `json:"addresses,omitempty"`
	StoppedAt    time.Time `json:"stopped_at,omitzero" jsonschema:"In a list, only if it was found down"`
	RootFree     *float64  `json:"root_disk_free_percent,omitempty"`
	Owner        string    `json:"owner,omitempty"`
	Labels       []string  `json:"labels,omitempty"`
	Lock         string    `json:"lock,omitempty" jsonschema:"Its level on OpenNebula, or its reason on Proxmox"`
}

func (s *survey) describeGuest(found inventory.Guest, latest inventory.Sample, nodeIsDown bool) guest {
	described := guest{
		ID: found.ID, Name: found.Name, Platform: s.Name, State: found.State, Problem: problemOf(found, nodeIsDown),
		Node: found.Node, Cores: found.Size.Cores, Memory: found.Size.MemoryMB, Addresses: inventory.Assigned(found.NICs),
		StoppedAt: found.StoppedAt, RootFree: describeSpace(found.RootDisk).FreePercent,
		Owner: found.Owner, Labels: found.Labels, Lock: found.Lock.Kind,
	}
	// An error stays in the record after a recovery, so it is shown only beside a state that it can explain.
	switch described.Problem {
	case problemFailed:
		described.Message = found.Error
	case problemUnplaceable:
		described.Message = found.SchedulerMessage
	case problemNearlyFull:
		described.Message = rootDiskMessage(found.RootDisk)
	}
	// The last sample of a guest stays after it has stopped.
	var used inventory.Resources
	switch {
	case described.Problem == problemLost || described.Problem == problemNodeDown:
		described.LastMeasured = latest.Time
	case found.Phase == inventory.Running:
		used, described.LastMeasured = s.current(latest)
		if len(described.Addresses) == 0 {
			described.Addresses = latest.Addresses
		}
	}
	described.CPUUsed, described.MemoryUsed = rounded(used.Cores, coreDecimals), rounded(used.MemoryMB, whole)
	return described
}

// describeGuests describes guests for a list.
func (s *survey) describeGuests(found []inventory.Guest) []guest {
	guests, down := make([]guest, len(found)), s.downNodes()
	for i, one := range found {
		guests[i] = s.describeGuest(one, s.guestSamples.value[one.ID], down[one.NodeID])
		guests[i].Message = brief.Clip(guests[i].Message, listedMessageBytes)
	}
	return guests
}

func problemOf(guest inventory.Guest, nodeIsDown bool) string {
	switch {
	case guest.Phase == inventory.Failed:
		return problemFailed
	case guest.Node != "" && nodeIsDown && guest.Phase != inventory.Off:
		return problemNodeDown
	case guest.Phase == inventory.Lost:
		return problemLost
	case guest.FoundDown:
		return problemFoundDown
	case isPending(guest) && guest.SchedulerMessage != "":
		return problemUnplaceable
	case isNearlyFull(describeSpace(guest.RootDisk).FreePercent):
		return problemNearlyFull
	}
	return ""
}

// isPending is false of a guest on hold, which keeps the scheduler's message although none is trying to place it.
func isPending(guest inventory.Guest) bool { return guest.State == "pending" }

func guestOrder(sortBy string) func(a, b guest) int {
	return func(a, b guest) int {
		var order int
		switch sortBy {
		case "problem":
			order = cmp.Or(problemsFirst(a.Problem, b.Problem), foundDownLast(a, b))
		case "cpu":
			order = largestFirst(a.CPUUsed, b.CPUUsed)
		case "memory":
			order = largestFirst(a.MemoryUsed, b.MemoryUsed)
		case "name":
			order = cmp.Compare(a.Name, b.Name)
		}
		return cmp.Or(order, cmp.Compare(a.ID, b.ID), cmp.Compare(a.Platform, b.Platform))
	}
}

// foundDownLast puts such guests after the others, newest first. Those that their owners shut down
// from inside are among them, and may be so many that they would hide the rest.
func foundDownLast(a, b guest) int {
	switch isA, isB := a.Problem == problemFoundDown, b.Problem == problemFoundDown; {
	case isA && isB:
		return b.StoppedAt.Compare(a.StoppedAt)
	case isA:
		return 1
	case isB:
		return -1
	}
	return 0
}
