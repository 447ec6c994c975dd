package opennebula

import (
	"cmp"
	"context"
	"encoding/xml"
	"slices"
	"strings"

	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/inventory"
)

// mostStopsTimed bounds what a list spends on guests that were found down, at a request each.
const mostStopsTimed = 50

type wirePool struct {
	XMLName xml.Name `xml:"VM_POOL"`
	VMs     []wireVM `xml:"VM"`
}

// wireVM fits both the short record of a list and the whole one.
type wireVM struct {
	ID       int    `xml:"ID"`
	Name     string `xml:"NAME"`
	Owner    string `xml:"UNAME"`
	OwnerID  int    `xml:"UID"`
	Group    string `xml:"GNAME"`
	State    int    `xml:"STATE"`
	LCMState int    `xml:"LCM_STATE"`
	Created  number `xml:"STIME"`
	Lock     struct {
		Level  int    `xml:"LOCKED"`
		UserID number `xml:"OWNER"`
		Time   number `xml:"TIME"`
	} `xml:"LOCK"`
	Template struct {
		CPU       number     `xml:"CPU"`
		VCPU      number     `xml:"VCPU"`
		Memory    number     `xml:"MEMORY"`
		Disks     []wireDisk `xml:"DISK"`
		NICs      []wireNIC  `xml:"NIC"`
		PCI       []wireNIC  `xml:"PCI"`
		Aliases   []wireNIC  `xml:"NIC_ALIAS"`
		Snapshots []struct {
			Name string `xml:"NAME"`
			Time number `xml:"TIME"`
		} `xml:"SNAPSHOT"`
		CommandStatus string `xml:"QEMU_GA_EXEC>STATUS"`
	} `xml:"TEMPLATE"`
	Monitoring          wireSample    `xml:"MONITORING"`
	Error               string        `xml:"USER_TEMPLATE>ERROR"`
	SchedulerMessage    string        `xml:"USER_TEMPLATE>SCHED_MESSAGE"`
	Labels              string        `xml:"USER_TEMPLATE>LABELS"`
	NodeRequirements    string        `xml:"USER_TEMPLATE>SCHED_REQUIREMENTS"`
	StorageRequirements string        `xml:"USER_TEMPLATE>SCHED_DS_REQUIREMENTS"`
	History             []wireHistory `xml:"HISTORY_RECORDS>HISTORY"`
}

type wireDisk struct {
	ID        int    `xml:"DISK_ID"`
	Target    string `xml:"TARGET"`
	Image     string `xml:"IMAGE"`
	Datastore string `xml:"DATASTORE"`
	Size      number `xml:"SIZE"`
}

type wireNIC struct {
	// Type is NIC on a PCI device that is one.
	Type       string `xml:"TYPE"`
	Network    string `xml:"NETWORK"`
	MAC        string `xml:"MAC"`
	IP         string `xml:"IP"`
	ExternalIP string `xml:"EXTERNAL_IP"`
	IP6        string `xml:"IP6"`
	IP6Global  string `xml:"IP6_GLOBAL"`
	IP6ULA     string `xml:"IP6_ULA"`
}

func (vm *wireVM) lastRecord() (last wireHistory, placed bool) {
	if len(vm.History) == 0 {
		return wireHistory{}, false
	}
	return slices.MaxFunc(vm.History, bySeq), true
}

// Guests lists every guest that the user may see, but for terminated ones.
func (c *Client) Guests(ctx context.Context) ([]inventory.Guest, error) {
	var guests []inventory.Guest
	if err := c.eachVM(ctx, func(vm *wireVM) { guests = append(guests, c.guest(ctx, vm)) }); err != nil {
		return nil, err
	}
	var down []*inventory.Guest
	for i := range guests {
		if guests[i].FoundDown && len(down) < mostStopsTimed {
			down = append(down, &guests[i])
		}
	}
	// The list says that a guest was found down, and only its own record says when.
	err := fanout.Each(ctx, parallelRequests, down, func(ctx context.Context, guest *inventory.Guest) error {
		if vm, err := c.record(ctx, guest.ID); err == nil { // the list is of use without the time
			if stays := c.stays(ctx, vm.History); len(stays) > 0 && stays[0].EndedBy == inventory.EndedFoundDown {
				guest.StoppedAt = stays[0].End
			}
		}
		return nil
	})
	return guests, cmp.Or(err, ctx.Err())
}

// eachVM sends no search text, since that fails where OpenNebula runs on SQLite.
func (c *Client) eachVM(ctx context.Context, visit func(*wireVM)) error {
	seen := map[int]bool{}
	return eachPage(ctx, "guests", func(ctx context.Context, page ...param) (int, error) {
		var pool wirePool
		if err := c.fetch(ctx, &pool, "one.vmpool.info", append(page, intParam(anyButDone))...); err != nil {
			return 0, err
		}
		for i := range pool.VMs {
			if vm := &pool.VMs[i]; !seen[vm.ID] {
				seen[vm.ID] = true
				visit(vm)
			}
		}
		return len(pool.VMs), nil
	})
}

func (c *Client) guest(ctx context.Context, vm *wireVM) inventory.Guest {
	state := guestState(vm.State, vm.LCMState)
	guest := inventory.Guest{
		ID: vm.ID, Name: c.text(ctx, vm.Name), Owner: c.text(ctx, vm.Owner), State: state, Phase: phaseOf(state),
		Size:           inventory.Resources{Cores: vm.Template.VCPU.figure(), MemoryMB: vm.Template.Memory.figure()},
		AllocatedCores: vm.Template.CPU.figure(), Created: vm.Created.time(),
		Error: c.text(ctx, vm.Error), SchedulerMessage: c.text(ctx, vm.SchedulerMessage), Group: c.text(ctx, vm.Group),
	}
	// A placement that a quota then refuses leaves an error, and clears the scheduler's message.
	if state == "pending" && guest.SchedulerMessage == "" && strings.Contains(guest.Error, ": [deploy] ") {
		guest.SchedulerMessage = guest.Error
	}
	for label := range splitList(c.text(ctx, vm.Labels)) {
		guest.Labels = append(guest.Labels, label)
	}
	if vm.Lock.Level != 0 {
		guest.Lock.Kind = nameOf(lockLevels, vm.Lock.Level, "level")
	}
	if last, placed := vm.lastRecord(); placed {
		guest.FoundDown = guest.Phase == inventory.Off && last.Action == actionMonitor
		// A guest that fails to resume goes back to the state that it was in. One that boots loses the action.
		if guest.Phase == inventory.Off && last.Action == actionResume {
			guest.Phase = inventory.Failed
		}
		guest.Container = last.Hypervisor == "lxc" || last.Hypervisor == "lxd"
		if holdsHost(vm.State) {
			guest.Node, guest.NodeID = c.text(ctx, last.Host), last.HostID
		}
	}
	// VCPU is optional and defaults to 1 for a virtual machine. A container without it has no such count.
	if guest.Size.Cores == nil && !guest.Container {
		guest.Size.Cores = new(1.0)
	}
	for _, nic := range vm.Template.NICs {
		guest.NICs = append(guest.NICs, c.nic(ctx, nic, false))
	}
	for _, device := range vm.Template.PCI {
		if device.Type == "NIC" {
			guest.NICs = append(guest.NICs, c.nic(ctx, device, false))
		}
	}
	for _, alias := range vm.Template.Aliases {
		guest.NICs = append(guest.NICs, c.nic(ctx, alias, true))
	}
	return guest
}

func (c *Client) nic(ctx context.Context, wire wireNIC, alias bool) inventory.NIC {
	nic := inventory.NIC{Network: c.text(ctx, wire.Network), MAC: c.text(ctx, wire.MAC), Alias: alias}
	for _, address := range []string{wire.IP, wire.ExternalIP, wire.IP6, wire.IP6Global, wire.IP6ULA} {
		if address != "" {
			nic.Addresses = append(nic.Addresses, c.text(ctx, address))
		}
	}
	return nic
}
