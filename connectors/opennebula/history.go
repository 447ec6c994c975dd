package opennebula

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/spanglass/internal/inventory"
)

// The actions of a history record that need more than a name.
const (
	actionMigrate = 1
	actionResume  = 11
	// With actionMonitor nobody asked: the monitor found the guest off or paused.
	actionMonitor = 44
)

// wireHistory is a part of a VM's time on a host. Most actions close a record and open the next, even
// on the same host. Stopping does not: the record stays open for as long as the VM holds the host.
type wireHistory struct {
	Seq        int    `xml:"SEQ"`
	Host       string `xml:"HOSTNAME"`
	HostID     int    `xml:"HID"`
	Hypervisor string `xml:"VM_MAD"`
	Action     int    `xml:"ACTION"`
	// The rest is missing from the record of a list.
	Opened  number `xml:"STIME"`
	Closed  number `xml:"ETIME"`
	Copied  number `xml:"PSTIME"`
	Started number `xml:"RSTIME"`
	Stopped number `xml:"RETIME"`
	// UserID asked for the action. OpenNebula's own -1 reads as unknown.
	UserID number `xml:"UID"`
}

func bySeq(a, b wireHistory) int { return cmp.Compare(a.Seq, b.Seq) }

// arrived is false for the target of a migration that has failed, or is still under way. A VM that
// is moved while it is off never starts there, but its disks are copied.
func (h wireHistory) arrived() bool { return h.Seq == 0 || h.Started.value > 0 || h.Copied.value > 0 }

func (h wireHistory) end() time.Time { return cmp.Or(h.Stopped.time(), h.Closed.time()) }

// isRoutine is true of the actions that leave a guest as it was, and that come often enough to bury
// the others.
func isRoutine(action string) bool {
	return slices.Contains([]string{
		"exec", "exec_retry", "exec_cancel", "backup", "disk_snapshot_create", "disk_snapshot_delete",
	}, action)
}

// isInPlace is true of the actions that neither stop nor move a guest. On one that is off, they
// overwrite the action that stopped it, which is handed on to the next record.
func isInPlace(action string) bool {
	return isRoutine(action) || slices.Contains([]string{
		"disk_attach", "disk_detach", "disk_resize", "disk_snapshot_revert", "nic_attach", "nic_detach",
		"alias_attach", "alias_detach", "pci_attach", "pci_detach", "resize", "restore",
	}, action)
}

// stay is a placement, and the id of the user who ended it.
type stay struct {
	inventory.Placement
	userID number
}

// stays joins a VM's records into what an operator would call its stays, newest first.
func (c *Client) stays(ctx context.Context, records []wireHistory) []stay {
	var stays []stay
	var before wireHistory
	for _, record := range slices.SortedFunc(slices.Values(records), bySeq) {
		if !record.arrived() {
			if len(stays) > 0 && !record.Closed.time().IsZero() {
				stays[len(stays)-1].EndedBy = "failed_migrate"
			}
			continue
		}
		next := stay{Placement: inventory.Placement{Node: c.text(ctx, record.Host), Start: record.Opened.time(), End: record.end()}}
		switch {
		case record.Action == actionMigrate && record.Started.value == 0:
			// The guest was moved while it was off, and the action is the one that brought it here.
			next.End = record.Closed.time()
		case record.Action != 0 && !next.End.IsZero(): // otherwise it is under way, and has ended nothing yet
			next.EndedBy, next.userID = nameOf(historyActions, record.Action, "action"), record.UserID
		}
		if len(stays) > 0 && before.HostID == record.HostID {
			last := stays[len(stays)-1]
			action := nameOf(historyActions, before.Action, "action")
			switch wasOff := before.end().Before(before.Closed.time()); {
			case wasOff && isInPlace(action):
				next.Start, next.End, stays = last.Start, last.End, stays[:len(stays)-1]
			case isRoutine(action):
				next.Start, stays = last.Start, stays[:len(stays)-1]
			}
		}
		stays, before = append(stays, next), record
	}
	slices.Reverse(stays)
	return stays
}
