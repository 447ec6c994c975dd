package opennebulatest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// lastStay holds the record with the highest sequence number, if there is any.
func (vm VM) lastStay() []Stay {
	if len(vm.History) == 0 {
		return nil
	}
	return []Stay{slices.MaxFunc(vm.History, func(a, b Stay) int { return cmp.Compare(a.Seq, b.Seq) })}
}

func (c Cloud) host(id int) Host {
	for _, host := range c.Hosts {
		if host.ID == id {
			return host
		}
	}
	return Host{Name: "deleted-host", Hypervisor: "kvm"}
}

func graphics() string {
	return element("GRAPHICS", attributes("LISTEN", "0.0.0.0", "PASSWD", Secret, "PORT", 5900, "TYPE", "VNC"))
}

// shortVMXML is a record of a list. It calls every kind of interface NIC, has only the last stay, without its
// times, and has figures that were measured whenever the record was last written.
func (c Cloud) shortVMXML(vm VM) string {
	return element("VM", owned(vm.ID, vm.Name),
		plain("LAST_POLL", 0, "STATE", vm.State, "LCM_STATE", vm.LCMState, "RESCHED", 0, "STIME", vm.Created, "ETIME", 0,
			"DEPLOY_ID", ""),
		element("TEMPLATE", plain("CPU", vm.CPU, "MEMORY", vm.Memory, "VCPU", vm.VCPU), vm.disksXML(""),
			each("", vm.NICs, func(nic NIC) string { return nicXML("NIC", nic) }), graphics()),
		element("MONITORING", plain("CPU", "777.0", "MEMORY", 777, "STATE", "")),
		element("USER_TEMPLATE", attributes("ERROR", vm.Error, "SCHED_MESSAGE", vm.SchedulerMessage,
			"SCHED_RANK", "KEY="+Secret)),
		each("HISTORY_RECORDS", vm.lastStay(), func(stay Stay) string {
			host := c.host(stay.HostID)
			return element("HISTORY", plain("OID", vm.ID, "SEQ", stay.Seq, "HOSTNAME", host.Name, "HID", stay.HostID,
				"CID", host.ClusterID, "DS_ID", 0), attributes("VM_MAD", host.Hypervisor, "TM_MAD", "local", "ACTION", stay.Action))
		}))
}

func (c Cloud) wholeVMXML(vm VM) string {
	monitoring := "<MONITORING/>"
	if len(vm.Samples) > 0 {
		monitoring = vm.sampleXML(vm.Samples[len(vm.Samples)-1])
	}
	interfaces := func(name string) string {
		return each("", vm.NICs, func(nic NIC) string {
			if cmp.Or(nic.Element, "NIC") != name {
				return ""
			}
			return nicXML(name, nic)
		})
	}
	return element("VM", owned(vm.ID, vm.Name), permissions(),
		plain("LAST_POLL", 0, "STATE", vm.State, "LCM_STATE", vm.LCMState, "PREV_STATE", Active, "PREV_LCM_STATE", Running,
			"RESCHED", 0, "STIME", vm.Created, "ETIME", 0, "DEPLOY_ID", ""),
		vm.lockXML(), monitoring, "<SCHED_ACTIONS/>",
		element("TEMPLATE",
			element("CONTEXT", attributes("DISK_ID", 9, "ETH0_IP", "192.0.2.99", "PASSWORD", Secret, "SSH_PUBLIC_KEY", Secret,
				"START_SCRIPT", "login "+Secret)),
			attributes("CPU", vm.CPU), vm.disksXML(Secret), graphics(), attributes("MEMORY", vm.Memory),
			interfaces("NIC"), interfaces("NIC_ALIAS"), interfaces("PCI"),
			element("PCI", attributes("CLASS", "0302", "VENDOR", "10de")),
			vm.execXML(),
			attributes("TM_MAD_SYSTEM", "local", "VCPU", vm.VCPU, "VMID", vm.ID, "VROUTER_KEEPALIVED_PASSWORD", Secret)),
		element("USER_TEMPLATE", attributes("DB_LOGIN", Secret, "DESCRIPTION", Secret, "ERROR", vm.Error, "NAME", Secret,
			"SCHED_MESSAGE", vm.SchedulerMessage)),
		each("HISTORY_RECORDS", vm.History, func(stay Stay) string {
			host := c.host(stay.HostID)
			return element("HISTORY", plain("OID", vm.ID, "SEQ", stay.Seq, "HOSTNAME", host.Name, "HID", stay.HostID,
				"CID", host.ClusterID, "STIME", stay.Start, "ETIME", stay.End, "VM_MAD", host.Hypervisor, "TM_MAD", "local",
				"DS_ID", 0, "PLAN_ID", -2, "ACTION_ID", -1, "PSTIME", 0, "PETIME", 0, "RSTIME", stay.Start, "RETIME", cmp.Or(stay.Stopped, stay.End),
				"ESTIME", 0, "EETIME", 0, "ACTION", stay.Action, "UID", -1, "GID", -1, "REQUEST_ID", -1))
		}),
		element("BACKUPS", "<BACKUP_CONFIG/><BACKUP_IDS/>"))
}

// disksXML writes the short form of each disk, or with a secret the whole one.
func (vm VM) disksXML(secret string) string {
	var disks strings.Builder
	for id, disk := range vm.Disks {
		fields := attributes("DATASTORE", disk.Datastore, "DISK_ID", id, "IMAGE", disk.Image, "SIZE", disk.Size, "TYPE", "RBD")
		if secret != "" {
			fields += attributes("CEPH_SECRET", secret, "LUKS_SECRET", secret, "TARGET", "vd"+string(rune('a'+id%26)))
		}
		disks.WriteString(element("DISK", fields))
	}
	return disks.String()
}

func nicXML(name string, nic NIC) string {
	fields := attributes("IP", nic.IP, "IP6", nic.IP6, "IP6_LINK", "fe80::400:aff:fe00:a", "MAC", nic.MAC, "NETWORK", nic.Network)
	if name == "PCI" {
		fields += attributes("TYPE", "NIC")
	}
	return element(name, fields)
}

func (vm VM) sampleXML(sample Sample) string {
	var sizes strings.Builder
	for id, disk := range vm.Disks {
		if disk.Used > 0 {
			sizes.WriteString(element("DISK_SIZE", attributes("ID", id, "SIZE", disk.Used)))
		}
	}
	return element("MONITORING",
		attributes("CPU", strconv.FormatFloat(sample.CPU, 'f', 2, 64), "CPU_FORECAST", 7.5,
			"DISKRDBYTES", sample.Read, "DISKWRBYTES", sample.Written),
		sizes.String(),
		attributes("GUEST_IP_ADDRESSES", sample.GuestAddresses, "ID", vm.ID, "MEMORY", sample.Memory,
			"NETRX", sample.Received, "NETTX", sample.Sent, "TIMESTAMP", sample.Time.Unix()))
}
