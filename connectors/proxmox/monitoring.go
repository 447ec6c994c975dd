package proxmox

import (
	"cmp"
	"context"
	"net/url"
	"time"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/inventory"
)

// latest has no time of its own to go by. Proxmox drops a figure that is five minutes old.
func (v *View) latest(ctx context.Context, item resource) inventory.Sample {
	if !item.CPU.known || !v.isUp(ctx, item.Node) {
		return inventory.Sample{}
	}
	return inventory.Sample{Time: v.now, Used: inventory.Resources{
		Cores: item.CPU.times(item.MaxCPU.value), MemoryMB: item.Mem.mebibytes(),
	}}
}

// LatestNodeSamples returns each node's current use by its id.
func (v *View) LatestNodeSamples(ctx context.Context) (map[int]inventory.Sample, error) {
	nodes, err := v.list(ctx, typeNode)
	samples := map[int]inventory.Sample{}
	for _, node := range nodes {
		samples[idOf(node.Node)] = v.latest(ctx, node)
	}
	return samples, err
}

// LatestGuestSamples returns the current use of each running guest by its id.
func (v *View) LatestGuestSamples(ctx context.Context) (map[int]inventory.Sample, error) {
	guests, err := v.list(ctx, typeVM, typeContainer)
	samples := map[int]inventory.Sample{}
	for _, guest := range guests {
		samples[guest.ID.whole()] = v.latest(ctx, guest)
	}
	return samples, err
}

// wireRow holds the means of the period that ends at its time. One in which nothing ran has only the time and the
// sizes.
type wireRow struct {
	Time       number `json:"time"`
	CPU        number `json:"cpu"`
	MaxCPU     number `json:"maxcpu"`
	Memory     number `json:"mem"`
	NodeMemory number `json:"memused"`
	// These are bytes a second.
	Received number `json:"netin"`
	Sent     number `json:"netout"`
	Read     number `json:"diskread"`
	Written  number `json:"diskwrite"`
}

// timeframe chooses the finest of Proxmox's fixed archives that reaches so far back.
func timeframe(age time.Duration) url.Values {
	const day = 24 * time.Hour
	name := "year"
	switch {
	case age <= time.Hour+time.Minute:
		name = "hour"
	case age <= day:
		name = "day"
	case age <= 7*day:
		name = "week"
	case age <= 30*day:
		name = "month"
	}
	return url.Values{"timeframe": {name}, "cf": {"AVERAGE"}}
}

// NodeSamples returns the means of one node, oldest first.
func (v *View) NodeSamples(ctx context.Context, id int, age time.Duration) ([]inventory.Sample, error) {
	known, err := v.indexed(ctx)
	if err != nil {
		return nil, err
	}
	node := known.nodes[id]
	if node == nil {
		return nil, fault.New(fault.NotFound, "Proxmox has no such node")
	}
	// Every node keeps the archives of all, so this works for one that is offline.
	var rows []wireRow
	err = v.getFromNode(ctx, node.Node, "/rrddata", timeframe(age), &rows)
	return samplesOf(rows), err
}

// GuestSamples returns the means of one guest, oldest first.
func (v *View) GuestSamples(ctx context.Context, id int, age time.Duration) ([]inventory.Sample, error) {
	guest, err := v.findGuest(ctx, id)
	if err != nil {
		return nil, err
	}
	var rows []wireRow
	err = v.getFromNode(ctx, guest.Node, guest.path()+"/rrddata", timeframe(age), &rows)
	return samplesOf(rows), err
}

// RecentGuestSamples returns the means of some guests by their id. Proxmox has no call for several.
func (v *View) RecentGuestSamples(ctx context.Context, ids []int, _ int, age time.Duration) (map[int][]inventory.Sample, error) {
	return inventory.SamplesOfEach(ctx, v, ids, age, parallelRequests)
}

// samplesOf adds rates up into the counters that a sample has. They begin again after a gap.
func samplesOf(rows []wireRow) []inventory.Sample {
	if len(rows) < 2 {
		return nil
	}
	count := func(before *float64, rate number, elapsed time.Duration) *float64 {
		switch {
		case !rate.known:
			return nil
		case before == nil:
			return new(0.0)
		}
		return new(*before + rate.value*elapsed.Seconds())
	}
	var samples []inventory.Sample
	var last inventory.Sample
	for i, row := range rows {
		if !row.CPU.known || (len(samples) > 0 && !row.Time.time().After(samples[len(samples)-1].Time)) {
			last = inventory.Sample{}
			continue
		}
		elapsed := row.Time.time().Sub(last.Time)
		last = inventory.Sample{
			Time: row.Time.time(), Period: periodOf(rows, i),
			Used: inventory.Resources{
				Cores: row.CPU.times(row.MaxCPU.value), MemoryMB: cmp.Or(row.Memory, row.NodeMemory).mebibytes(),
			},
			Received: count(last.Received, row.Received, elapsed), Sent: count(last.Sent, row.Sent, elapsed),
			Read: count(last.Read, row.Read, elapsed), Written: count(last.Written, row.Written, elapsed),
		}
		samples = append(samples, last)
	}
	return samples
}

// periodOf finds the step of a row's own archive. After an upgrade from release 8, a reply has the rows
// of the old archive and then the finer ones of the new, which may begin before the old end.
func periodOf(rows []wireRow, i int) time.Duration {
	if i > 0 && rows[i].Time.value > rows[i-1].Time.value {
		return rows[i].Time.time().Sub(rows[i-1].Time.time())
	}
	if i+1 < len(rows) {
		return max(rows[i+1].Time.time().Sub(rows[i].Time.time()), 0)
	}
	return 0
}
