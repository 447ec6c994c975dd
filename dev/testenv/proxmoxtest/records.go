package proxmoxtest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}

func (g Guest) kind() string {
	if g.Container {
		return "lxc"
	}
	return "qemu"
}

func (s *Server) version(request) (any, error) {
	return object{"version": Version, "release": "9.0", "repoid": "deadbeef"}, nil
}

// permissions leaves out a path on which the token has none.
func (s *Server) permissions(request) (any, error) {
	held := object{}
	for _, privilege := range []string{"Sys.Audit", "VM.Audit", "Datastore.Audit", "SDN.Audit"} {
		if !s.lacks(privilege) {
			held[privilege] = 1
		}
	}
	if len(held) == 0 {
		return held, nil
	}
	return object{"/": held, "/nodes": held, "/vms": held, "/storage": held, "/sdn": held}, nil
}

// resources has no figures, and no name of a guest, from a node that has been silent for minutes.
func (s *Server) resources(request) (any, error) {
	all := []object{{"id": "/pool/all", "type": "pool", "pool": "all"}}
	for _, guest := range s.cluster.Guests {
		item := object{"id": fmt.Sprint(guest.kind(), "/", guest.ID), "type": guest.kind(), "vmid": guest.ID, "node": guest.Node, "status": "unknown"}
		if guest.HAState != "" {
			item["hastate"] = guest.HAState
		}
		for name, value := range map[string]string{"lock": guest.Lock, "tags": guest.Tags} {
			if value != "" {
				item[name] = value
			}
		}
		if guest.Status != "running" {
			guest.CPU, guest.MemoryUsed, guest.RootUsed = 0, 0, 0
		}
		if node := s.cluster.node(guest.Node); !node.Offline && !node.Silent {
			maps.Copy(item, object{
				"name": guest.Name, "status": guest.Status, "template": flag(guest.Template), "cpu": guest.CPU, "maxcpu": guest.Cores,
				"mem": guest.MemoryUsed, "maxmem": guest.Memory, "disk": guest.RootUsed, "maxdisk": 32 * GiB, "netin": 1, "netout": 1, "uptime": 600,
			})
		}
		if !s.lacks("VM.Audit") {
			all = append(all, item)
		}
	}
	for _, node := range s.cluster.Nodes {
		item := object{"id": "node/" + node.Name, "type": "node", "node": node.Name, "status": "online", "level": ""}
		switch {
		case node.Offline:
			item["status"] = "offline"
		case node.Silent:
			item["status"] = "unknown"
		case !s.lacks("Sys.Audit"):
			maps.Copy(item, object{"cpu": node.CPU, "maxcpu": node.Cores, "mem": node.MemoryUsed, "maxmem": node.Memory, "disk": node.RootUsed, "maxdisk": 10 * GiB})
		}
		all = append(append(all, item), s.zones(node.Name)...)
		for _, storage := range s.cluster.Storage {
			used, has := storage.Used[node.Name]
			item := object{
				"id": "storage/" + node.Name + "/" + storage.Name, "type": "storage", "storage": storage.Name, "node": node.Name,
				"plugintype": storage.Plugin, "content": storage.Content, "shared": flag(storage.Shared), "status": "unknown",
			}
			if !node.Offline && !node.Silent && !slices.Contains(storage.InactiveOn, node.Name) {
				maps.Copy(item, object{"status": "available", "disk": used, "maxdisk": storage.Total})
			}
			if has && !s.lacks("Datastore.Audit") {
				all = append(all, item)
			}
		}
	}
	return all, nil
}

func (s *Server) status(request) (any, error) {
	var all []object
	if s.cluster.Name != "" {
		all = append(all, object{
			"type": "cluster", "id": "cluster", "name": s.cluster.Name, "nodes": len(s.cluster.Nodes), "quorate": flag(!s.cluster.NoQuorum),
		})
	}
	for i, node := range s.cluster.Nodes {
		all = append(all, object{"type": "node", "id": "node/" + node.Name, "name": node.Name, "nodeid": i + 1, "ip": node.IP, "online": flag(!node.Offline)})
	}
	return all, nil
}

// archive has 1,000 bytes a second received and 2,000 sent, and of a guest 3,000 read and 4,000 written.
func (s *Server) archive(r request) (any, error) {
	times := s.rowTimes(r.FormValue("timeframe"))
	rows := make([]object, len(times))
	for i, at := range times {
		row, guest := object{"time": at.Unix()}, r.guest
		switch {
		case r.node.Offline:
		case guest == nil:
			maps.Copy(row, object{"cpu": r.node.CPU, "maxcpu": r.node.Cores, "memused": r.node.MemoryUsed, "memtotal": r.node.Memory, "netin": 1000, "netout": 2000})
		case guest.Status != "running":
			maps.Copy(row, object{"maxcpu": guest.Cores, "maxmem": guest.Memory})
		default:
			maps.Copy(row, object{
				"cpu": guest.CPU, "maxcpu": guest.Cores, "mem": guest.MemoryUsed, "maxmem": guest.Memory,
				"netin": 1000, "netout": 2000, "diskread": 3000, "diskwrite": 4000,
			})
			if s.cluster.Now.Sub(at) >= guest.BusyFor {
				row["cpu"] = guest.CPU / 10
			}
		}
		rows[i] = row
	}
	return rows, nil
}

// rowTimes joins the old archive to the new, if the timeframe reaches back to the upgrade.
func (s *Server) rowTimes(timeframe string) []time.Time {
	// Each archive has rows of so many minutes, and so many of them.
	old := map[string][2]int{"hour": {1, 60}, "day": {30, 70}, "week": {180, 70}, "month": {720, 70}, "year": {10080, 70}}
	current := map[string][2]int{"hour": {1, 60}, "day": {1, 1440}, "week": {30, 336}, "month": {30, 1440}, "year": {360, 1440}}
	times := func(shape [2]int) (all []time.Time) {
		period := time.Duration(shape[0]) * time.Minute
		for i := range shape[1] {
			all = append(all, s.cluster.Now.Truncate(period).Add(-time.Duration(shape[1]-1-i)*period))
		}
		return all
	}
	isNew := s.cluster.Upgraded.Before
	rows := times(current[timeframe])
	if isNew(rows[0]) {
		return rows
	}
	return append(slices.DeleteFunc(times(old[timeframe]), isNew), rows[slices.IndexFunc(rows, isNew):]...)
}

// bridges leaves out the flag of one that is not active.
func (s *Server) bridges(r request) (any, error) {
	var all []object
	for name, active := range r.node.Bridges {
		bridge := object{"iface": name, "type": "bridge", "autostart": 1, "comments": Secret}
		if active {
			bridge["active"] = 1
		}
		if !s.lacks("SDN.Audit") {
			all = append(all, bridge)
		}
	}
	for _, vnet := range s.cluster.VNets {
		all = append(all, object{"iface": vnet.Name, "type": "vnet", "active": "1"}) // whatever its status
	}
	return all, nil
}

func (s *Server) tasks(r request) (any, error) {
	since, _ := strconv.ParseInt(r.FormValue("since"), 10, 64)
	var all []object
	for _, task := range s.cluster.Tasks {
		id, start := strconv.Itoa(task.GuestID), task.End.Add(-time.Minute).Unix()
		if task.GuestID == 0 {
			id = ""
		}
		if r.FormValue("statusfilter") != "" && task.Status == "OK" {
			continue
		}
		if task.Node == r.node.Name && start >= since && !s.lacks("Sys.Audit") &&
			slices.Contains([]string{"", id}, r.FormValue("vmid")) && slices.Contains([]string{"", task.Type}, r.FormValue("typefilter")) {
			all = append(all, object{
				"node": task.Node, "type": task.Type, "id": id, "status": task.Status, "starttime": start, "endtime": task.End.Unix(), "user": cmp.Or(task.User, "root@pam"),
				"upid": task.upid(),
			})
		}
	}
	return all, nil
}

func (t Task) upid() string {
	return fmt.Sprintf("UPID:%s:000A1B2C:0B3C4D5E:%08X:%s::root@pam:", t.Node, t.End.Unix(), t.Type)
}

func (s *Server) taskLog(r request) (any, error) {
	for _, task := range s.cluster.Tasks {
		if strings.Contains(r.URL.Path, "/"+task.upid()+"/") {
			lines := make([]object, len(task.Log))
			for i, line := range task.Log {
				lines[i] = object{"n": i + 1, "t": line}
			}
			return lines, nil
		}
	}
	return nil, errors.New("there is no such task")
}

func (s *Server) config(r request) (any, error) {
	config := object{
		"cores": r.guest.Cores, "description": "root password: " + Secret, "cipassword": Secret, "sshkeys": Secret,
		"args": "-vnc 0.0.0.0:7,password=" + Secret, "hookscript": "local:snippets/" + Secret,
		"lxc": [][]string{{"lxc.environment", "KEY=" + Secret}},
	}
	maps.Copy(config, r.guest.Config)
	if disk, has := config["scsi0"].(string); has {
		config["scsi0"] = disk + ",serial=" + Secret
	}
	return config, nil
}
