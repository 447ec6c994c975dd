package proxmox

import (
	"cmp"
	"context"
	"regexp"

	"example.com/spanglass/internal/fault"
)

// A zone's name is a short word, so it can be put in a path.
var zoneName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*$`)

// mostZonesAsked bounds the requests to one node, each of which checks all its interfaces.
const mostZonesAsked = 10

// wireVNet is the status of an SDN network on one node: available, pending or error.
type wireVNet struct {
	Name    string `json:"vnet"`
	Status  string `json:"status"`
	Message string `json:"statusmsg"`
}

// troubledZones returns the SDN zones that are not available, by node. Release 9.1 changed how they are listed.
func (v *View) troubledZones(ctx context.Context) map[string][]string {
	listed, _ := v.list(ctx, typeZone, typeNetwork) // the list of nodes fails with it
	troubled := map[string][]string{}
	for _, item := range listed {
		if isZone := item.Type == typeZone || item.NetworkType == "zone"; isZone && item.Status != "available" && item.Status != "ok" {
			troubled[item.Node] = append(troubled[item.Node], cmp.Or(item.Zone, item.Network))
		}
	}
	return troubled
}

// vnetsOf returns the networks of some zones on a node, by name.
func (v *View) vnetsOf(ctx context.Context, node string, zones []string) (map[string]wireVNet, error) {
	vnets := map[string]wireVNet{}
	for i, zone := range zones {
		if i == mostZonesAsked {
			return vnets, fault.New(fault.TooExpensive, "only the first %d such zones were asked", i)
		}
		if !zoneName.MatchString(zone) {
			return vnets, fault.New(fault.Upstream, "Proxmox lists a zone under a name that no zone can have, so it is not asked")
		}
		var content []wireVNet
		if err := v.getFromNode(ctx, node, "/sdn/zones/"+zone+"/content", nil, &content); err != nil {
			return vnets, err
		}
		for _, vnet := range content {
			vnets[vnet.Name] = vnet
		}
	}
	return vnets, nil
}
