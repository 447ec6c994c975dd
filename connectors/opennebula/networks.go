package opennebula

import (
	"cmp"
	"context"
	"encoding/xml"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/spanglass/internal/inventory"
)

type wireNetwork struct {
	ID   int    `xml:"ID"`
	Name string `xml:"NAME"`
	// State is missing in older releases.
	State      *int   `xml:"STATE"`
	Driver     string `xml:"VN_MAD"`
	Bridge     string `xml:"BRIDGE"`
	VLAN       string `xml:"VLAN_ID"`
	UsedLeases number `xml:"USED_LEASES"`
	Error      string `xml:"TEMPLATE>ERROR"`
	Ranges     []struct {
		IP           string `xml:"IP"`
		IP6          string `xml:"IP6"`
		GlobalPrefix string `xml:"GLOBAL_PREFIX"`
		ULAPrefix    string `xml:"ULA_PREFIX"`
		MAC          string `xml:"MAC"`
		Size         number `xml:"SIZE"`
		Holders      string `xml:"ALLOCATED"`
	} `xml:"AR_POOL>AR"`
}

// Networks lists the virtual networks that the user may see.
func (c *Client) Networks(ctx context.Context) ([]inventory.Network, error) {
	var pool struct {
		XMLName  xml.Name      `xml:"VNET_POOL"`
		Networks []wireNetwork `xml:"VNET"`
	}
	const anyID = -1
	if err := c.fetch(ctx, &pool, "one.vnpool.info", intParam(allVisible), intParam(anyID), intParam(anyID)); err != nil {
		return nil, err
	}
	networks := make([]inventory.Network, len(pool.Networks))
	for i, wire := range pool.Networks {
		network := inventory.Network{
			ID: wire.ID, Name: c.text(ctx, wire.Name), Driver: c.text(ctx, wire.Driver), Bridge: c.text(ctx, wire.Bridge),
			VLAN: c.text(ctx, wire.VLAN), Error: c.text(ctx, wire.Error), LeasesUsed: wire.UsedLeases.figure(),
		}
		if wire.State != nil {
			network.State = nameOf(networkStates, *wire.State, "state")
			network.Failed = network.State == "error" || network.State == "update_failure"
		}
		for _, r := range wire.Ranges {
			first := cmp.Or(r.IP, r.IP6, r.GlobalPrefix, r.ULAPrefix, r.MAC)
			network.Ranges = append(network.Ranges, inventory.AddressRange{First: c.text(ctx, first), Size: r.Size.figure()})
			network.Reservations = appendReservations(network.Reservations, r.Holders)
		}
		networks[i] = network
	}
	return networks, ctx.Err()
}

// appendReservations reads pairs of a lease's index and its holder, whose kind is in the bits above its id.
// Nothing else tells a user of a reservation that it may not see.
func appendReservations(ids []int, holders string) []int {
	const idBits, kindNetwork = 32, 0x40
	for field := range strings.FieldsSeq(holders) {
		holder, err := strconv.ParseUint(field, 10, 64)
		id := int(holder & math.MaxInt32)
		if err == nil && holder>>idBits == kindNetwork && len(ids) < mostListed && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}
