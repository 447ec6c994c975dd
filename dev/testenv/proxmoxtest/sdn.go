package proxmoxtest

import "strings"

// zones are those of a node, as resources. One is in error if any of its networks is.
func (s *Server) zones(node string) (all []object) {
	statuses := map[string]string{"localnetwork": "ok"}
	for _, vnet := range s.cluster.VNets {
		if vnet.Errors[node] != "" {
			statuses[vnet.Zone] = "error"
		} else if statuses[vnet.Zone] == "" {
			statuses[vnet.Zone] = "available"
		}
	}
	for zone, status := range statuses {
		item := object{"type": "network", "network-type": "zone", "network": zone, "node": node, "status": status}
		if s.cluster.OldZones {
			item = object{"type": "sdn", "sdn": zone, "node": node, "status": status}
		}
		if !s.lacks("SDN.Audit") {
			all = append(all, item)
		}
	}
	return all
}

func (s *Server) zoneContent(r request) (any, error) {
	var all []object
	for _, vnet := range s.cluster.VNets {
		item := object{"vnet": vnet.Name, "status": "available", "statusmsg": nil}
		if message := vnet.Errors[r.node.Name]; message != "" {
			item["status"], item["statusmsg"] = "error", message
		}
		if strings.HasSuffix(r.URL.Path, "/"+vnet.Zone+"/content") {
			all = append(all, item)
		}
	}
	return all, nil
}
