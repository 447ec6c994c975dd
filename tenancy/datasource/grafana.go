package datasource

import (
	"strings"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/connectors/grafana"
)

// KindInGrafana returns the kind that reads a type of Grafana's datasources through its proxy, or "".
func KindInGrafana(pluginID string) Kind {
	switch pluginID {
	case "prometheus", grafana.AmazonPrometheus, grafana.AzurePrometheus:
		return Prometheus
	case "loki":
		return Loki
	case "tempo":
		return Tempo
	case "grafana-pyroscope-datasource", "phlare":
		return Pyroscope
	}
	return ""
}

// Siblings is how many datasources of each kind a Grafana has.
type Siblings map[Kind]int

// CountSiblings counts all of a Grafana's datasources.
func CountSiblings(all []grafana.Datasource) Siblings {
	siblings := Siblings{}
	for _, source := range all {
		siblings[KindInGrafana(source.Type)]++
	}
	return siblings
}

// Reading returns the instance that reads the same data as a datasource of home's Grafana, whose datasources are
// siblings. That is the one it was imported to. Without an import, it is home, if Grafana has only one of the type.
func (all Instances) Reading(
	home Instance, source grafana.Datasource, siblings Siblings,
) (Instance, bool) {
	kind := KindInGrafana(source.Type)
	through, hasGrafana := home.Datasource(Grafana)
	path, err := source.ProxyPath()
	if kind == "" || !hasGrafana || err != nil {
		return Instance{}, false
	}
	sites := append([]site{{through.URL + path, through.Tunnel}}, directSites(source.Cloud, through.Tunnel)...)
	if instance, imported := append(Instances{home}, all...).at(kind, sites...); imported {
		return instance, true
	}
	own, has := home.Datasource(kind)
	return home, has && siblings[kind] == 1 && !strings.Contains(own.URL, egress.GrafanaProxy)
}

// at returns the first instance whose datasource of a kind is at a site, trying them in turn.
func (all Instances) at(kind Kind, sites ...site) (Instance, bool) {
	for _, wanted := range sites {
		for _, instance := range all {
			if source, has := instance.Datasource(kind); has && source.site() == wanted {
				return instance, true
			}
		}
	}
	return Instance{}, false
}
