package access

import (
	"slices"
	"time"

	"example.com/spanglass/connectors/alertmanager"
	"example.com/spanglass/connectors/grafana"
	"example.com/spanglass/connectors/kubernetes"
	"example.com/spanglass/connectors/loki"
	"example.com/spanglass/connectors/opennebula"
	"example.com/spanglass/connectors/prometheus"
	"example.com/spanglass/connectors/proxmox"
	"example.com/spanglass/connectors/pyroscope"
	"example.com/spanglass/connectors/tempo"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/internal/restriction"
	"example.com/spanglass/tenancy/datasource"
)

// Prometheus returns the instance's Prometheus.
func (a Access) Prometheus() *prometheus.Client {
	return a.client(datasource.Prometheus).(*prometheus.Client)
}

// Loki returns the instance's Loki.
func (a Access) Loki() *loki.Client { return a.client(datasource.Loki).(*loki.Client) }

// Tempo returns the instance's Tempo.
func (a Access) Tempo() *tempo.Client { return a.client(datasource.Tempo).(*tempo.Client) }

// Alertmanager returns the instance's Alertmanager.
func (a Access) Alertmanager() *alertmanager.Client {
	return a.client(datasource.Alertmanager).(*alertmanager.Client)
}

// Grafana returns the instance's Grafana.
func (a Access) Grafana() *grafana.Client { return a.client(datasource.Grafana).(*grafana.Client) }

// Pyroscope returns the instance's Pyroscope.
func (a Access) Pyroscope() *pyroscope.Client {
	return a.client(datasource.Pyroscope).(*pyroscope.Client)
}

// Kubernetes returns the instance's cluster.
func (a Access) Kubernetes() *kubernetes.Client {
	return a.client(datasource.Kubernetes).(*kubernetes.Client)
}

// Platform returns the virtualisation platform of a kind, if the instance has it and the caller
// may read it. It warns of what its answers lack.
func (a Access) Platform(
	kind datasource.Kind, now time.Time, warn func(format string, args ...any),
) (inventory.Platform, bool) {
	if !a.CanRead(kind) {
		return nil, false
	}
	switch client := a.client(kind).(type) {
	case *opennebula.Client:
		return client, true
	case *proxmox.Client:
		return client.View(now, warn), true
	}
	return nil, false
}

// CanRead reports whether the instance has a datasource of this kind that the caller may read.
func (a Access) CanRead(kind datasource.Kind) bool {
	_, has := a.instance.Datasource(kind)
	return has && a.permitTeams(kind.Scope()) == nil && a.IsOpenToTeam(kind)
}

// MayUse reports whether the caller's scopes and team let it read a kind, in any instance that has one.
func (a Access) MayUse(kind datasource.Kind) bool {
	return a.who.Has(kind.Scope()) && a.IsOpenToTeam(kind)
}

// Require is CanRead with the reason: the caller is forbidden, or the datasource is not found.
func (a Access) Require(kind datasource.Kind) error {
	if err := a.permitTeams(kind.Scope()); err != nil {
		return err
	}
	if !a.IsOpenToTeam(kind) {
		return a.closed(kind)
	}
	if _, has := a.instance.Datasource(kind); has {
		return nil
	}
	missing := fault.New(fault.NotFound, "instance %q has no %s datasource", a.instance.Name, kind)
	others := slices.DeleteFunc(slices.Clone(a.Instances()), func(other datasource.Instance) bool {
		_, has := other.Datasource(kind)
		return !has
	})
	if len(others) > 0 {
		return missing.WithHint("Set instance to one that has: %s.", others.Names())
	}
	return missing.WithHint("An admin can add one in the console, at /o/%s/datasources; "+
		"or the operator, with spanglass datasource add.", a.Org().Slug)
}

// client is never nil, and a team gets only its view. If the caller may not have the real one, each request says why.
func (a Access) client(kind datasource.Kind) datasource.Backend {
	client, err := a.connect(kind)
	if err != nil {
		return kind.Refusing(err)
	}
	if a.restriction == nil {
		return client
	}
	switch terms := a.TermsOf(kind); whole := client.(type) {
	case *prometheus.Client:
		return whole.Within(terms, a.rewrites)
	case *loki.Client:
		return whole.Within(terms)
	case *tempo.Client:
		return whole.Within(terms)
	case *alertmanager.Client:
		return whole.Within(terms)
	case *pyroscope.Client:
		return whole.Within(terms)
	case *kubernetes.Client:
		return whole.Within(terms)
	}
	return kind.Refusing(a.closed(kind))
}

// IsOpenToTeam reports whether the caller's team, if it has one, may see anything of a kind.
func (a Access) IsOpenToTeam(kind datasource.Kind) bool {
	return a.Restriction() == nil || a.TermsOf(kind).IsOpen()
}

// TermsOf returns what the caller's team sees of a kind. It is nil for a caller without a team, and
// for a kind that is closed to it, as is every kind that is not named here.
func (a Access) TermsOf(kind datasource.Kind) restriction.Terms {
	team := a.Restriction()
	if team == nil {
		return nil
	}
	switch kind {
	case datasource.Prometheus, datasource.Alertmanager:
		return team.Metrics
	case datasource.Loki:
		return team.Logs
	case datasource.Tempo:
		return team.Traces
	case datasource.Pyroscope:
		return team.Profiles
	case datasource.Kubernetes:
		return team.Cluster()
	default:
		return nil
	}
}

func (a Access) closed(kind datasource.Kind) error {
	return fault.New(fault.Forbidden, "%s is closed to the team %q", kind.Title(), a.Restriction().Team).
		WithHint("%s", a.Restriction().Summary())
}

func (a Access) connect(kind datasource.Kind) (datasource.Backend, error) {
	if err := a.Require(kind); err != nil {
		return nil, err
	}
	source, _ := a.instance.Datasource(kind)
	return a.tenant.connect(a.stores.Sources, source.ID)
}
