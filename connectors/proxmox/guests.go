package proxmox

import (
	"cmp"
	"context"
	"net/url"
	"strconv"
	"strings"

	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/inventory"
)

const running, stopped = "running", "stopped"

// guestStates are Proxmox's own, QEMU's run states, and two that other fields give.
func guestStates() []string {
	return []string{
		running, stopped, "unknown", "paused", "suspended", "prelaunch", "shutdown", "inmigrate", "postmigrate",
		"finish_migrate", "save_vm", "restore_vm", "io_error", "internal_error", "guest_panicked", "watchdog", "debug",
		"template", "ha_error",
	}
}

func (r resource) guestState() string {
	switch {
	case r.Template.isSet():
		return "template"
	case r.HAState == "error" && r.Status != running:
		return "ha_error"
	}
	return strings.ReplaceAll(r.Status, "-", "_")
}

func phaseOf(state string) inventory.Phase {
	switch state {
	case running:
		return inventory.Running
	case stopped, "paused", "suspended", "shutdown", "template":
		return inventory.Off
	case "io_error", "internal_error", "guest_panicked", "watchdog", "ha_error":
		return inventory.Failed
	case "unknown":
		return inventory.Lost
	}
	return inventory.Changing
}

func (r resource) path() string { return "/" + r.Type + "/" + strconv.Itoa(r.ID.whole()) }

func (v *View) guest(ctx context.Context, item resource) inventory.Guest {
	state := item.guestState()
	guest := inventory.Guest{
		// The name comes with the measurements, so a guest of a node that has been down for minutes has none.
		ID: item.ID.whole(), Name: cmp.Or(v.text(ctx, item.Name), item.path()[1:]),
		State: v.text(ctx, state), Phase: phaseOf(state), Container: item.Type == typeContainer,
		Node: v.text(ctx, item.Node), NodeID: idOf(item.Node),
		Size:   inventory.Resources{Cores: item.MaxCPU.figure(), MemoryMB: item.MaxMem.mebibytes()},
		Lock:   inventory.Lock{Kind: v.text(ctx, item.Lock)},
		Labels: strings.FieldsFunc(v.text(ctx, item.Tags), func(r rune) bool { return r == ';' || r == ',' || r == ' ' }),
	}
	// Proxmox cannot see into a virtual machine's disk, or that of a stopped container, and calls both empty.
	if guest.Container && item.Status == running {
		guest.RootDisk = item.space()
	}
	return guest
}

// Guests lists the virtual machines, containers and templates that the token may see, without their interfaces.
func (v *View) Guests(ctx context.Context) ([]inventory.Guest, error) {
	listed, err := v.list(ctx, typeVM, typeContainer)
	if err != nil {
		return nil, err
	}
	v.warnUnless(ctx, "/vms", "VM.Audit", "guests")
	guests := make([]inventory.Guest, len(listed))
	for i, item := range listed {
		guests[i] = v.guest(ctx, item)
	}
	return guests, ctx.Err()
}

func (v *View) findGuest(ctx context.Context, id int) (resource, error) {
	known, err := v.indexed(ctx)
	if err != nil {
		return resource{}, err
	}
	if guest := known.guests[id]; guest != nil {
		return *guest, nil
	}
	return resource{}, fault.New(fault.NotFound, "Proxmox has no guest with id %d that the token may see", id)
}

// getFromGuest does not ask an offline node, which would take half a minute to fail.
func (v *View) getFromGuest(ctx context.Context, guest resource, path string, query url.Values, into any) error {
	if !v.isUp(ctx, guest.Node) {
		return errOffline()
	}
	return v.getFromNode(ctx, guest.Node, guest.path()+path, query, into)
}

func (v *View) isUp(ctx context.Context, node string) bool {
	known, err := v.indexed(ctx)
	return err != nil || !known.offline[node]
}

// Guest returns what can be read of one guest, and warns of the rest.
func (v *View) Guest(ctx context.Context, id int) (inventory.GuestDetail, error) {
	item, err := v.findGuest(ctx, id)
	if err != nil {
		return inventory.GuestDetail{}, err
	}
	detail := inventory.GuestDetail{Guest: v.guest(ctx, item), Latest: v.latest(ctx, item)}
	err = fanout.All(ctx, func(ctx context.Context) error {
		v.addHistory(ctx, item, &detail)
		return nil
	}, func(ctx context.Context) error {
		settings, err := v.config(ctx, item)
		if err != nil {
			v.warn("The guest's disks and NICs could not be read: %s", fault.From(err).Message)
			return nil
		}
		detail.Created, detail.Disks, detail.NICs = settings.created(), v.disks(ctx, settings), v.nics(ctx, settings)
		if detail.Latest.Addresses, err = v.reported(ctx, item, settings); err != nil {
			v.warn("The addresses that the guest reports could not be read: %s", fault.From(err).Message)
		}
		return nil
	})
	return detail, cmp.Or(err, ctx.Err())
}
