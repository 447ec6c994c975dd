package proxmox

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/internal/suggest"
)

type wireBridge struct {
	Name      string `json:"iface"`
	Type      string `json:"type"`
	Tag       number `json:"tag"`
	Active    number `json:"active"`
	Autostart number `json:"autostart"`

	// sdn is set if the network is in a zone that is not available.
	sdn wireVNet
}

// Networks lists the bridges and SDN networks that guests attach to. Each node has its own, tied together by name.
func (v *View) Networks(ctx context.Context) ([]inventory.Network, error) {
	troubled := v.troubledZones(ctx)
	byNode, _, err := onEachNode(ctx, v, "The networks", func(ctx context.Context, node string) ([]wireBridge, error) {
		return v.bridgesOf(ctx, node, troubled[node])
	})
	if err != nil {
		return nil, err
	}
	v.warnUnless(ctx, "/sdn", "SDN.Audit", "networks")
	networks, inactiveOn := map[string]*inventory.Network{}, map[string][]string{}
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		for _, bridge := range byNode[node] {
			name, shown := bridge.Name, v.text(ctx, bridge.Name) // two may look alike once masked
			network := cmp.Or(networks[name], &inventory.Network{
				ID: idOf(name), Name: shown, Bridge: shown, Driver: v.text(ctx, bridge.Type), State: "inactive",
			})
			networks[name], network.Nodes = network, append(network.Nodes, v.text(ctx, node))
			if bridge.Tag.isSet() {
				network.VLAN = strconv.Itoa(bridge.Tag.whole())
			}
			switch status := bridge.sdn.Status; {
			case status != "" && status != "available":
				// An error outweighs a node that has yet to apply a change.
				if network.State != "error" {
					network.State, network.Failed = v.text(ctx, status), true
					network.Error = v.text(ctx, "On "+node+": "+bridge.sdn.Message)
				}
			case bridge.Active.isSet() && network.Error == "":
				network.State = "active"
			case !bridge.Active.isSet() && bridge.Autostart.isSet():
				inactiveOn[name] = append(inactiveOn[name], v.text(ctx, node))
			}
		}
	}
	var all []inventory.Network
	for _, name := range slices.Sorted(maps.Keys(networks)) {
		if nodes := inactiveOn[name]; len(nodes) > 0 {
			networks[name].Failed, networks[name].Error = true, "It starts at boot, but is not active on "+strings.Join(nodes, ", ")
		}
		all = append(all, *networks[name])
	}
	return all, ctx.Err()
}

// bridgesOf corrects a node's list, which calls every SDN network active.
func (v *View) bridgesOf(ctx context.Context, node string, troubledZones []string) (bridges []wireBridge, _ error) {
	if err := v.getFromNode(ctx, node, "/network", url.Values{"type": {"any_bridge"}}, &bridges); err != nil {
		return nil, err
	}
	vnets, err := v.vnetsOf(ctx, node, troubledZones)
	if err != nil {
		v.warn("An SDN zone of Proxmox node %s is not available, and its networks could not be read: %s",
			suggest.Quote([]string{v.text(ctx, node)}, ""), fault.From(err).Message)
	}
	for i, bridge := range bridges {
		status, isKnown := vnets[bridge.Name]
		if !isKnown && err != nil && bridge.Type == "vnet" {
			status.Status, status.Message = "unknown", "a zone is not available there, and it may be this network's"
		}
		bridges[i].sdn = status
	}
	return bridges, nil
}
