package opennebula

import (
	"context"

	"example.com/spanglass/internal/inventory"
)

// Traits says how OpenNebula differs from other platforms.
func (*Client) Traits() inventory.Traits {
	return inventory.Traits{
		Name: "opennebula", Title: "OpenNebula", Numbered: true, ListsNICs: true,
		DomainPrefixes: []string{"one-"}, GuestStates: GuestStates(),
	}
}

// Interfaces adds to the leases of guests what the agents of the running ones report.
func (c *Client) Interfaces(ctx context.Context, guests []inventory.Guest) (map[int]inventory.Interfaces, error) {
	latest, err := c.LatestGuestSamples(ctx)
	if err != nil {
		return nil, err
	}
	all := make(map[int]inventory.Interfaces, len(guests))
	for _, guest := range guests {
		found := inventory.Interfaces{NICs: guest.NICs}
		if guest.Phase == inventory.Running {
			found.Reported = latest[guest.ID].Addresses
		}
		all[guest.ID] = found
	}
	return all, ctx.Err()
}
