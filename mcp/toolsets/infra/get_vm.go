package infra

import (
	"context"
	"time"

	"example.com/spanglass/insight/hosting"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/mcp/tool"
)

// mostPlacements are shown, and beyond them any that reach into the window.
const mostPlacements = 10

const mostSnapshots = 10

var getVM = tool.Read(tool.Spec{
	Name:    "get_vm",
	Summary: "One VM or container in detail",
	Listed:  true,
	Needs:   needsPlatform,
	Description: "Shows one VM or container: state, why it is pending or who stopped it, disks, NICs, backups, " +
		"CPU, memory and I/O over the window, where it has run, and the services on it.",
	Example: getVMIn{VMID: "web-1"},
}, runGetVM)

type getVMIn struct {
	VMID string `json:"vmid" alias:"id,vm_id,name" jsonschema:"Id, name, or IP or MAC address"`
	tool.Window
	onPlatform
}

type getVMOut struct {
	guest
	Type              string            `json:"type" jsonschema:"vm or container"`
	Group             string            `json:"group,omitempty"`
	StoppedBy         string            `json:"stopped_by,omitempty" jsonschema:"The user who asked"`
	LockedBy          string            `json:"locked_by,omitempty"`
	LockedAt          time.Time         `json:"locked_at,omitzero"`
	Pending           *pending          `json:"pending,omitempty" jsonschema:"What it waits for"`
	Created           time.Time         `json:"created,omitzero"`
	CPUAllocated      *float64          `json:"cpu_allocated_cores,omitempty" jsonschema:"Its share of the node"`
	LastError         string            `json:"last_error,omitempty" jsonschema:"May be older than the present state"`
	SchedulerMessage  string            `json:"scheduler_message,omitempty" jsonschema:"May be older than the present state"`
	ReportedAddresses []string          `json:"reported_addresses,omitempty" jsonschema:"By an agent in the guest"`
	Services          []hosting.Service `json:"services,omitempty" jsonschema:"Those whose telemetry in the window names it as their host"`
	Disks             []disk            `json:"disks"`
	NICs              []nic             `json:"nics"`
	Snapshots         []snapshot        `json:"snapshots,omitempty" jsonschema:"Newest first"`
	Backups           *backups          `json:"backups,omitempty"`
	Monitoring        *monitoring       `json:"monitoring,omitempty"`
	History           []placement       `json:"history" jsonschema:"Newest first"`
}

type disk struct {
	ID        int      `json:"id"`
	Target    string   `json:"target,omitempty"`
	Image     string   `json:"image,omitempty"`
	Storage   string   `json:"storage,omitempty"`
	Size      *float64 `json:"size_mb,omitempty"`
	OnStorage *float64 `json:"on_storage_mb,omitempty" jsonschema:"Space that it takes up, not how full its file system is"`
}

type nic struct {
	Network   string   `json:"network,omitempty"`
	MAC       string   `json:"mac,omitempty"`
	Addresses []string `json:"addresses,omitempty"`
	Alias     bool     `json:"alias"`
}

type placement struct {
	Node    string    `json:"node"`
	Start   time.Time `json:"start,omitzero"`
	End     time.Time `json:"end,omitzero"`
	EndedBy string    `json:"ended_by,omitempty" jsonschema:"found_down if nobody asked: it crashed, or shut itself down"`
	By      string    `json:"by,omitempty" jsonschema:"The user who asked"`
}

type snapshot struct {
	Name   string    `json:"name"`
	DiskID *int      `json:"disk,omitempty" jsonschema:"Absent if it is of the whole guest"`
	Time   time.Time `json:"time,omitzero"`
}

type backups struct {
	Count int       `json:"count"`
	Last  time.Time `json:"last,omitzero"`
}

func runGetVM(ctx context.Context, call *tool.Call, in getVMIn) (getVMOut, error) {
	s, found, err := gatherOne(ctx, call, in.Platform, "vmid "+quoteSome([]string{in.VMID}),
		func(ctx context.Context, s *survey) (inventory.GuestDetail, error) { return s.findGuest(ctx, in.VMID) })
	if err != nil {
		return getVMOut{}, err
	}
	samples := part[[]inventory.Sample]{
		what: "The guest's monitoring",
		fetch: func(ctx context.Context) ([]inventory.Sample, error) {
			return s.GuestSamples(ctx, found.ID, call.Now().Sub(in.Range().Start))
		},
	}
	s.try(ctx, &samples, &s.nodes)

	out := s.detail(found)
	if isPending(found.Guest) {
		out.Pending = s.explainPending(ctx, found)
	}
	out.Services = hosting.New(call.Insight()).ServicesOn(ctx, s.Name, found, in.Range())
	if samples.known {
		out.Monitoring = monitor(call, samples.value, in.Range())
	}
	for i, stay := range found.History {
		if i >= mostPlacements && stay.End.Before(in.Range().Start) {
			call.Truncate("history has the newest %d of %d placements; an earlier start reaches older ones.", i,
				len(found.History))
			break
		}
		out.History = append(out.History, placement(stay))
	}
	return out, nil
}

func (s *survey) detail(found inventory.GuestDetail) getVMOut {
	out := getVMOut{
		guest: s.describeGuest(found.Guest, found.Latest, s.downNodes()[found.NodeID]),
		Type:  "vm", Group: found.Group, Created: found.Created, CPUAllocated: found.AllocatedCores,
		ReportedAddresses: found.Latest.Addresses, Backups: (*backups)(found.Backups),
		StoppedBy: found.StoppedBy, LockedBy: found.Lock.By, LockedAt: found.Lock.Since,
	}
	if found.Container {
		out.Type = "container"
	}
	if found.Error != out.Message {
		out.LastError = found.Error
	}
	if found.SchedulerMessage != out.Message {
		out.SchedulerMessage = found.SchedulerMessage
	}
	if out.LastError != "" || out.SchedulerMessage != "" {
		s.call.Hint("last_error and scheduler_message stay after a recovery, so they may not be about the present state.")
	}
	if found.Phase == inventory.Terminated {
		// Its record keeps addresses that may be another guest's by now.
		s.warn("The guest is terminated: its disks and addresses have been released.")
	}
	for _, d := range found.Disks {
		out.Disks = append(out.Disks, disk{
			ID: d.ID, Target: d.Target, Image: d.Image, Storage: d.Storage, Size: d.SizeMB, OnStorage: d.UsedMB,
		})
	}
	for i, saved := range found.Snapshots {
		if i == mostSnapshots {
			s.call.Truncate("snapshots has the newest %d of %d.", i, len(found.Snapshots))
			break
		}
		out.Snapshots = append(out.Snapshots, snapshot(saved))
	}
	for _, n := range found.NICs {
		out.NICs = append(out.NICs, nic(n))
	}
	return out
}
