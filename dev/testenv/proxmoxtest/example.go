package proxmoxtest

import (
	"fmt"
	"time"
)

// Example returns a small cluster with one of each common trouble:
//
//   - pve1 is busy, pve2 has a bridge that did not come up and nearly full local storage, and pve3 is offline;
//   - shop-1 came from pve2 twenty minutes ago, and pg-1 has been eating CPU for ten, at an address from DHCP;
//   - backup failed to start, mail is lost with pve3, dns is a container, and debian is a template.
func Example(now time.Time) Cluster {
	now = now.Truncate(time.Second)
	vm := func(id int, name, node, status string) Guest {
		return Guest{
			ID: id, Name: name, Node: node, Status: status, Cores: 2, CPU: 0.25, Memory: 4 * GiB, MemoryUsed: 3 * GiB,
			BusyFor: 365 * 24 * time.Hour, Result: Result{Stdout: "ran in " + name + "\n"},
			Config: map[string]any{
				"agent": "1,fstrim_cloned_disks=1", "meta": fmt.Sprintf("creation-qemu=9.2.0,ctime=%d", now.Add(-72*time.Hour).Unix()),
				"smbios1": fmt.Sprintf("uuid=5f0e0a52-0000-4000-8000-%012d", id),
				"scsi0":   fmt.Sprintf("ceph:vm-%d-disk-0,iothread=1,size=32G", id), "ide2": "none,media=cdrom",
				"net0": "virtio=" + MAC(id) + ",bridge=vmbr0,firewall=1", "ipconfig0": fmt.Sprintf("ip=10.1.0.%d/24,gw=10.1.0.1", id),
			},
		}
	}
	shop := vm(100, "shop-1", "pve1", "running")
	shop.Reported, shop.Config["scsi10"], shop.Config["scsi2"] = []string{"10.1.0.100"}, "/dev/sdb,size=1T", "local:100/swap.raw,size=512M"

	pg := vm(101, "pg-1", "pve1", "running")
	pg.Cores, pg.CPU, pg.BusyFor, pg.Memory, pg.MemoryUsed = 4, 0.95, 10*time.Minute, 16*GiB, 15*GiB
	pg.Config["ipconfig0"], pg.Config["agent"], pg.Reported = "ip=dhcp", "enabled=1", []string{"10.1.0.57", "fe80::1"}

	template := vm(900, "debian", "pve1", "stopped")
	template.Template = true

	dns := Guest{
		ID: 200, Name: "dns", Node: "pve2", Status: "running", Container: true, Cores: 1, CPU: 0.5, Memory: GiB, MemoryUsed: GiB / 4,
		Reported: []string{"10.1.0.53"}, Config: map[string]any{
			"rootfs": "local:200/vm-200-disk-0.raw,size=8G", "net0": "name=eth0,bridge=vmbr0,hwaddr=" + MAC(200) + ",ip=dhcp,type=veth",
		},
	}
	return Cluster{
		Now: now, Name: "lab",
		Nodes: []Node{
			{Name: "pve1", IP: "10.9.0.1", Cores: 8, CPU: 0.75, Memory: 32 * GiB, MemoryUsed: 24 * GiB, RootUsed: 2 * GiB,
				Bridges: map[string]bool{"vmbr0": true, "vmbr1": true}},
			{Name: "pve2", IP: "10.9.0.2", Cores: 16, CPU: 0.125, Memory: 64 * GiB, MemoryUsed: 8 * GiB,
				Bridges: map[string]bool{"vmbr0": true, "vmbr1": false}},
			{Name: "pve3", IP: "10.9.0.3", Offline: true},
		},
		Guests: []Guest{shop, pg, vm(102, "backup", "pve2", "stopped"), vm(103, "mail", "pve3", "running"), dns, template},
		Storage: []Storage{
			{Name: "ceph", Plugin: "rbd", Content: "images", Shared: true, Total: 1000 * GiB,
				Used: map[string]int{"pve1": 400 * GiB, "pve2": 400 * GiB, "pve3": 0}},
			{Name: "local", Plugin: "dir", Content: "iso,rootdir", Total: 100 * GiB,
				Used: map[string]int{"pve1": 30 * GiB, "pve2": 95 * GiB, "pve3": 0}},
		},
		Tasks: []Task{
			{Node: "pve2", Type: "qmigrate", GuestID: 100, Status: "OK", End: now.Add(-20 * time.Minute)},
			{Node: "pve1", Type: "qmigrate", GuestID: 101, Status: "migration aborted", End: now.Add(-30 * time.Minute)},
			{Node: "pve2", Type: "qmstart", GuestID: 102, Status: "start failed: QEMU exited with code 1", End: now.Add(-time.Hour)},
			{Node: "pve1", Type: "qmigrate", GuestID: 100, Status: "OK", End: now.Add(-5 * time.Hour)},
		},
	}
}

// MAC is the address of the first interface of a guest of the example.
func MAC(id int) string { return fmt.Sprintf("BC:24:11:00:%02X:%02X", id>>8&0xff, id&0xff) }
