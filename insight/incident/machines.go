package incident

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/spanglass/insight/hosting"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/internal/timeseries"
)

const (
	// mostHosts is how many hosts of the suspects are looked up, and measuredHosts how many have their history read.
	mostHosts, measuredHosts = 20, 2
	machines                 = "VMs and their nodes"
)

// machineParts look under the suspects only: a platform is asked for one machine's history at a time.
func (q *inquiry) machineParts(first rootcause.Report) []part {
	var hosts []string
	for _, suspect := range first.Suspects {
		for _, host := range slices.Concat([]string{suspect.Focus.Host, q.nodeOf(suspect.Focus.Pod)}, suspect.Hosts) {
			if host != "" && !slices.Contains(hosts, host) && len(hosts) < mostHosts {
				hosts = append(hosts, host)
			}
		}
	}
	switch {
	case len(first.Suspects) == 0:
	case len(q.reader.Platforms()) == 0:
		q.lacks(machines, "no OpenNebula or Proxmox datasource may be read")
	case len(hosts) == 0:
		q.lacks(machines, "the suspects' telemetry names no host")
	default:
		return []part{{machines, func(ctx context.Context) error { return q.readMachines(ctx, hosts) }}}
	}
	return nil
}

func (q *inquiry) nodeOf(pod string) string {
	if at := slices.IndexFunc(q.observed.Placements, func(p rootcause.Placement) bool { return p.Pod == pod }); at >= 0 {
		return q.observed.Placements[at].Host
	}
	return ""
}

func (q *inquiry) readMachines(ctx context.Context, hosts []string) error {
	atlas := hosting.New(q.hushed())
	age := q.reader.Now.Sub(slices.MinFunc([]time.Time{q.around().Start, q.Baseline.Start}, time.Time.Compare))
	nodes, located := map[string][]inventory.Sample{}, 0
	for _, host := range hosts {
		machine, found := atlas.Locate(ctx, host)
		if !found && q.addresses[host] != "" {
			machine, found = atlas.Locate(ctx, q.addresses[host])
		}
		if !found {
			continue
		}
		located++
		platform, guest, node := machine.Platform, machine.Guest, machine.Node
		gauge := rootcause.Gauge{Host: host, Node: node.Name, Source: platform.Traits().Name}
		if guest != nil {
			gauge.VM, gauge.Source = guest.Name, gauge.Source+"/"+strconv.Itoa(guest.ID)
			detail := inventory.GuestDetail{Guest: *guest}
			if located <= measuredHosts {
				var err error
				if detail, err = platform.Guest(ctx, guest.ID); err != nil {
					return err
				}
			}
			q.noteDowntime(gauge, detail)
		}
		key := platform.Traits().Name + "/" + node.Name
		if _, read := nodes[key]; !read && node.Name != "" && len(nodes) < measuredHosts {
			samples, err := platform.NodeSamples(ctx, node.ID, age)
			nodes[key] = samples
			if err != nil {
				return err
			}
		}
		q.addUse(gauge, rootcause.NodeCPU, nodes[key], node.Physical.Cores)
		if guest != nil && located <= measuredHosts {
			samples, err := platform.GuestSamples(ctx, guest.ID, age)
			if err != nil {
				return err
			}
			q.addUse(gauge, rootcause.VMCPU, samples, guest.Size.Cores)
		}
	}
	if located == 0 {
		q.lacks(machines, "no guest or node has the name or address of a suspect's host")
	}
	return ctx.Err()
}

// addUse adds the share of a machine's cores that its samples show in use.
func (q *inquiry) addUse(gauge rootcause.Gauge, resource rootcause.Resource, samples []inventory.Sample, cores *float64) {
	gauge.Resource = resource
	for _, sample := range samples {
		if sample.Used.Cores != nil && cores != nil && *cores > 0 {
			gauge.Points = append(gauge.Points, timeseries.Point{UnixMilli: sample.Time.UnixMilli(), Value: *sample.Used.Cores / *cores})
		}
	}
	if len(gauge.Points) > 0 {
		q.observed.Gauges = append(q.observed.Gauges, gauge)
	}
}

func (q *inquiry) machineEvidence(gauge *rootcause.Gauge) (tool string, arguments Arguments) {
	arguments = during(q.Window)
	platform, id, _ := strings.Cut(gauge.Source, "/")
	if len(q.reader.Platforms()) > 1 {
		arguments.Platform = platform
	}
	if gauge.Resource == rootcause.NodeCPU {
		arguments.Node = gauge.Node
		return "get_node_status", arguments
	}
	arguments.VMID = id
	return "get_vm", arguments
}
