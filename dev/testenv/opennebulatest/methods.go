package opennebulatest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// answer returns a document and 0, or a message and an error code.
func (c Cloud) answer(request call) (string, int) {
	leaderOnly := request.method == "one.system.version" ||
		request.method == "one.vm.monitoring" || request.method == "one.host.monitoring"
	switch code := c.Refused[request.method]; {
	case request.session != Session:
		return "User couldn't be authenticated, aborting call.", Unauthenticated
	case code == Unauthorized:
		return "User [5] not authorized to perform action on the object.", code
	case code != 0:
		return "Internal error", code
	case leaderOnly && c.RaftState == Candidate:
		return "Cannot process request, oned cluster in election mode", Broke
	case leaderOnly && c.NoLeader:
		return "Cannot process request, no leader found", Broke
	}

	switch request.method {
	case "one.system.version":
		return Version, 0
	case "one.zone.raftstatus":
		return raftXML(c.RaftState), 0
	case "one.hostpool.info":
		return each("HOST_POOL", c.visibleHosts(), c.hostXML), 0
	case "one.hostpool.monitoring":
		return each("MONITORING_DATA", c.visibleHosts(), func(host Host) string {
			return each("", c.recent(host.Samples, request.ints[0]), host.sampleXML)
		}), 0
	case "one.host.monitoring":
		return c.answerForHost(request.ints[0])
	case "one.vmpool.info", "one.vmpool.infoextended":
		vms := page(c.visibleVMs(request.ints[3]), func(vm VM) int { return vm.ID }, request.ints[1], request.ints[2])
		if request.method == "one.vmpool.info" {
			return each("VM_POOL", vms, c.shortVMXML), 0
		}
		return each("VM_POOL", vms, func(vm VM) string {
			vm.History = vm.lastStay()
			return c.wholeVMXML(vm)
		}), 0
	case "one.imagepool.info":
		return "<IMAGE_POOL></IMAGE_POOL>", 0
	case "one.userpool.info":
		return "<USER_POOL></USER_POOL>", 0
	case "one.grouppool.info":
		return "<GROUP_POOL></GROUP_POOL>", 0
	case "one.vmpool.monitoring":
		return each("MONITORING_DATA", c.visibleVMs(anyState), func(vm VM) string {
			return each("", c.recent(vm.Samples, request.ints[1]), vm.sampleXML)
		}), 0
	case "one.vmpool.accounting":
		return c.accounting(request.ints[1], request.ints[2]), 0
	case "one.datastorepool.info":
		return each("DATASTORE_POOL", c.Datastores, datastoreXML), 0
	case "one.vnpool.info":
		networks := page(c.Networks, func(network Network) int { return network.ID }, request.ints[1], request.ints[2])
		return each("VNET_POOL", networks, networkXML), 0
	}
	return c.answerForVM(request.method, request.ints[0])
}

func (c Cloud) answerForHost(id int) (string, int) {
	switch i := slices.IndexFunc(c.Hosts, func(host Host) bool { return host.ID == id }); {
	case i < 0:
		return fmt.Sprintf("Error getting host [%d].", id), NoSuch
	case c.Hosts[i].Hidden:
		return fmt.Sprintf("User [5] : Not authorized to perform USE HOST [%d].", id), Unauthorized
	default:
		return each("MONITORING_DATA", c.Hosts[i].Samples, c.Hosts[i].sampleXML), 0
	}
}

func (c Cloud) answerForVM(method string, id int) (string, int) {
	switch i := slices.IndexFunc(c.VMs, func(vm VM) bool { return vm.ID == id }); {
	case i < 0:
		return fmt.Sprintf("Error getting virtual machine [%d].", id), NoSuch
	case c.VMs[i].Hidden:
		return fmt.Sprintf("User [5] : Not authorized to perform USE VM [%d].", id), Unauthorized
	case method == "one.vm.info":
		return c.wholeVMXML(c.VMs[i]), 0
	default:
		return each("MONITORING_DATA", c.VMs[i].Samples, c.VMs[i].sampleXML), 0
	}
}

func (c Cloud) visibleHosts() []Host {
	return slices.DeleteFunc(slices.Clone(c.Hosts), func(host Host) bool { return host.Hidden })
}

const anyState, anyButDone = -2, -1

func (c Cloud) visibleVMs(state int) []VM {
	return slices.DeleteFunc(slices.Clone(c.VMs), func(vm VM) bool {
		return vm.Hidden || (state == anyButDone && vm.State == Done) || (state >= 0 && vm.State != state)
	})
}

// page puts the highest id first. An end below -1 is a page size and makes start a row offset; else both are ids.
func page[T any](items []T, id func(T) int, start, end int) []T {
	items = slices.SortedFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(id(b), id(a)) })
	if end < -1 {
		return items[min(start, len(items)):min(start-end, len(items))]
	}
	return slices.DeleteFunc(items, func(item T) bool { return id(item) < start || (end >= 0 && id(item) > end) })
}

// recent returns the samples of the last seconds or, for 0, the last one however old it is.
func (c Cloud) recent(samples []Sample, seconds int) []Sample {
	if seconds == 0 {
		return samples[max(len(samples)-1, 0):]
	}
	since := c.Now.Add(-time.Duration(seconds) * time.Second)
	return slices.DeleteFunc(slices.Clone(samples), func(sample Sample) bool { return !sample.Time.After(since) })
}

// each joins the records of the items, inside an element if one is named.
func each[T any](name string, items []T, record func(T) string) string {
	var records strings.Builder
	for _, item := range items {
		records.WriteString(record(item))
	}
	if name == "" {
		return records.String()
	}
	return element(name, records.String())
}
