package opennebula

import (
	"cmp"
	"context"
	"encoding/xml"
	"math"
	"net/netip"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/inventory"
)

const (
	// latestOnly, in place of a number of seconds, asks for the last sample of each object, however old.
	latestOnly = 0
	// OpenNebula's defaults. They only steer the choice between two ways of reading the same samples.
	guestPeriod = 30 * time.Second
	retention   = 12 * time.Hour
	// A sample takes up to about 1.5 KiB on the wire, so this many stay well under the cap on one reply.
	mostSamplesAReply = 12_000
	// oned has few threads for all its clients.
	parallelRequests = 4
	// clockSlack covers a server whose clock is ahead of ours.
	clockSlack = 2 * time.Minute
	// The guest itself writes the list of its addresses, so it can be of any length.
	mostReportedAddresses = 16
	// mostOfflineNodesRead bounds the requests that find when nodes were last measured.
	mostOfflineNodesRead = 10
)

// wireSample fits the sample of a VM and that of a host, which share no figure's name.
type wireSample struct {
	ID   int    `xml:"ID"`
	Time number `xml:"TIMESTAMP"`

	CPU       number `xml:"CPU"`
	Memory    number `xml:"MEMORY"`
	Received  number `xml:"NETRX"`
	Sent      number `xml:"NETTX"`
	Read      number `xml:"DISKRDBYTES"`
	Written   number `xml:"DISKWRBYTES"`
	Addresses string `xml:"GUEST_IP_ADDRESSES"`
	Disks     []struct {
		ID   int    `xml:"ID"`
		Size number `xml:"SIZE"`
	} `xml:"DISK_SIZE"`

	HostCPU      number `xml:"CAPACITY>USED_CPU"`
	HostMemory   number `xml:"CAPACITY>USED_MEMORY"`
	HostReceived number `xml:"SYSTEM>NETRX"`
	HostSent     number `xml:"SYSTEM>NETTX"`
}

func (s *wireSample) isEmpty() bool {
	figures := cmp.Or(s.CPU, s.Memory, s.Received, s.Sent, s.Read, s.Written, s.HostCPU, s.HostMemory, s.HostReceived, s.HostSent)
	return !figures.known && s.Addresses == ""
}

type wireSamples struct {
	XMLName xml.Name     `xml:"MONITORING_DATA"`
	Samples []wireSample `xml:"MONITORING"`
}

// LatestNodeSamples returns each node's last sample by its id. One stays for hours after its node went silent.
func (c *Client) LatestNodeSamples(ctx context.Context) (map[int]inventory.Sample, error) {
	latest, empty, err := c.latest(ctx, "one.hostpool.monitoring", intParam(latestOnly))
	if err != nil {
		return nil, err
	}
	// The monitor goes on writing samples of an offline host, with nothing in them.
	empty = empty[:min(len(empty), mostOfflineNodesRead)]
	for i, past := range fanout.Map(ctx, parallelRequests, empty, func(ctx context.Context, id int) ([]inventory.Sample, error) {
		return c.NodeSamples(ctx, id, retention)
	}) {
		if count := len(past.Value); count > 0 {
			latest[empty[i]] = past.Value[count-1]
		}
	}
	return latest, ctx.Err()
}

// LatestGuestSamples returns each guest's last sample by its id. One stays for hours after its guest stopped.
func (c *Client) LatestGuestSamples(ctx context.Context) (map[int]inventory.Sample, error) {
	latest, _, err := c.latest(ctx, "one.vmpool.monitoring", intParam(allVisible), intParam(latestOnly))
	return latest, err
}

// latest also returns the ids of the objects whose last sample is empty.
func (c *Client) latest(ctx context.Context, method string, params ...param) (_ map[int]inventory.Sample, empty []int, _ error) {
	var data wireSamples
	if err := c.fetch(ctx, &data, method, params...); err != nil {
		return nil, nil, err
	}
	for i := range data.Samples {
		if data.Samples[i].isEmpty() {
			empty = append(empty, data.Samples[i].ID)
		}
	}
	latest := make(map[int]inventory.Sample, len(data.Samples))
	for id, samples := range c.byID(ctx, data) {
		latest[id] = samples[len(samples)-1]
	}
	return latest, empty, ctx.Err()
}

// NodeSamples returns all that OpenNebula still keeps of one node, oldest first.
func (c *Client) NodeSamples(ctx context.Context, id int, _ time.Duration) ([]inventory.Sample, error) {
	return c.samplesOf(ctx, "one.host.monitoring", id)
}

// GuestSamples returns all that OpenNebula still keeps of one guest, oldest first.
func (c *Client) GuestSamples(ctx context.Context, id int, _ time.Duration) ([]inventory.Sample, error) {
	return c.samplesOf(ctx, "one.vm.monitoring", id)
}

func (c *Client) samplesOf(ctx context.Context, method string, id int) ([]inventory.Sample, error) {
	var data wireSamples
	if err := c.fetchByID(ctx, &data, method, id); err != nil {
		return nil, err
	}
	return c.byID(ctx, data)[id], ctx.Err()
}

// RecentGuestSamples returns samples that reach at least age back, by guest id and oldest first. It covers the
// given guests, and perhaps others.
//
// OpenNebula can send the recent past of all guests, or the whole past of one. So the caller says how many guests
// are running in all, and the way with fewer samples is taken.
func (c *Client) RecentGuestSamples(
	ctx context.Context, ids []int, running int, age time.Duration,
) (map[int][]inventory.Sample, error) {
	age = min(max(age, 0), math.MaxInt32*time.Second-clockSlack) + clockSlack
	ofAll, ofEach := running*int(min(age, retention)/guestPeriod), len(ids)*int(retention/guestPeriod)
	if len(ids) > 0 && ofAll <= min(ofEach, mostSamplesAReply) {
		var data wireSamples
		err := c.fetch(ctx, &data, "one.vmpool.monitoring", intParam(allVisible), intParam(int32(age.Seconds())))
		if err != nil {
			return nil, err
		}
		return c.byID(ctx, data), ctx.Err()
	}
	return inventory.SamplesOfEach(ctx, c, ids, age, parallelRequests)
}

func (c *Client) byID(ctx context.Context, data wireSamples) map[int][]inventory.Sample {
	byID := map[int][]inventory.Sample{}
	for i := range data.Samples {
		wire := &data.Samples[i]
		if sample := c.sample(ctx, wire); !sample.Time.IsZero() && !wire.isEmpty() {
			byID[wire.ID] = append(byID[wire.ID], sample)
		}
	}
	for _, samples := range byID {
		slices.SortFunc(samples, func(a, b inventory.Sample) int { return a.Time.Compare(b.Time) })
	}
	return byID
}

func (c *Client) sample(ctx context.Context, wire *wireSample) inventory.Sample {
	sample := inventory.Sample{
		Time:     wire.Time.time(),
		Used:     resources(cmp.Or(wire.CPU, wire.HostCPU), cmp.Or(wire.Memory, wire.HostMemory)),
		Received: cmp.Or(wire.Received, wire.HostReceived).figure(), Sent: cmp.Or(wire.Sent, wire.HostSent).figure(),
		Read: wire.Read.figure(), Written: wire.Written.figure(),
	}
	for text := range strings.SplitSeq(wire.Addresses, ",") {
		address, err := netip.ParseAddr(strings.TrimSpace(text))
		if err == nil && address.IsGlobalUnicast() && !isInnerBridge(address) && len(sample.Addresses) < mostReportedAddresses {
			sample.Addresses = append(sample.Addresses, c.text(ctx, address.WithZone("").String()))
		}
	}
	return sample
}

// isInnerBridge is true of the addresses that Docker, Podman and libvirt give their own bridges, which
// are the same in many guests. OpenNebula does not say which interface has an address.
func isInnerBridge(address netip.Addr) bool {
	if !address.Is4() {
		return false
	}
	octets := address.As4()
	isDockers := octets[0] == 172 && octets[1] >= 17 && octets[1] <= 31 && octets[2] == 0 && octets[3] == 1
	return isDockers || octets == [4]byte{10, 88, 0, 1} || octets == [4]byte{192, 168, 122, 1}
}
