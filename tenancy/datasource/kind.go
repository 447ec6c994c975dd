package datasource

import (
	"context"
	"slices"
	"strings"

	"example.com/spanglass/connectors/alertmanager"
	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/connectors/grafana"
	"example.com/spanglass/connectors/kubernetes"
	"example.com/spanglass/connectors/loki"
	"example.com/spanglass/connectors/opennebula"
	"example.com/spanglass/connectors/prometheus"
	"example.com/spanglass/connectors/proxmox"
	"example.com/spanglass/connectors/pyroscope"
	"example.com/spanglass/connectors/tempo"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/principal"
)

// Kind is the API that a datasource speaks.
type Kind string

// The kinds of datasource.
const (
	Prometheus Kind = "prometheus"
	Loki       Kind = "loki"
	Tempo      Kind = "tempo"

	Alertmanager Kind = "alertmanager"
	Grafana      Kind = "grafana"

	Pyroscope  Kind = "pyroscope"
	OpenNebula Kind = "opennebula"
	Proxmox    Kind = "proxmox"
	Kubernetes Kind = "kubernetes"
)

// Backend is the client of some connector. Each kind has its own type.
type Backend interface {
	// Check runs a real query, and says what answered or what is wrong.
	Check(ctx context.Context) (string, error)
}

type driver struct {
	kind     Kind
	title    string
	scope    principal.Scope
	basePath func(string) string
	connect  func(*egress.Client) Backend
	// alsoCalled are other products that speak the same API.
	alsoCalled []string
	// ownSecret, if set, is the form of a secret that the connector sends in its own way.
	ownSecret string
	// ownMode is the mode that an admin knows such a secret by, and readSecret puts one into its form.
	ownMode    egress.Mode
	readSecret func(string) (string, bool)
}

var drivers = []driver{
	{
		kind: Prometheus, title: "Prometheus", scope: principal.TelemetryRead, basePath: prometheus.BasePath,
		connect:    func(client *egress.Client) Backend { return prometheus.New(client) },
		alsoCalled: []string{"mimir", "thanos", "victoriametrics"},
	},
	{
		kind: Loki, title: "Loki", scope: principal.TelemetryRead, basePath: loki.BasePath,
		connect: func(client *egress.Client) Backend { return loki.New(client) },
	},
	{
		kind: Tempo, title: "Tempo", scope: principal.TelemetryRead, basePath: tempo.BasePath,
		connect: func(client *egress.Client) Backend { return tempo.New(client) },
	},
	{
		kind: Alertmanager, title: "Alertmanager", scope: principal.TelemetryRead, basePath: alertmanager.BasePath,
		connect: func(client *egress.Client) Backend { return alertmanager.New(client) },
	},
	{
		kind: Grafana, title: "Grafana", scope: principal.TelemetryRead, basePath: grafana.BasePath,
		connect: func(client *egress.Client) Backend { return grafana.New(client) },
	},
	{
		kind: Pyroscope, title: "Pyroscope", scope: principal.TelemetryRead, basePath: pyroscope.BasePath,
		connect: func(client *egress.Client) Backend { return pyroscope.New(client) },
	},
	{
		kind: Kubernetes, title: "Kubernetes", scope: principal.InfraRead, basePath: kubernetes.BasePath,
		connect:    func(client *egress.Client) Backend { return kubernetes.New(client) },
		alsoCalled: []string{"k8s"},
	},
	{
		kind: Proxmox, title: "Proxmox", scope: principal.InfraRead, basePath: proxmox.BasePath,
		connect:    func(client *egress.Client) Backend { return proxmox.New(client) },
		alsoCalled: []string{"pve"},
		ownSecret:  proxmox.TokenForm, ownMode: egress.Bearer, readSecret: proxmox.ParseToken,
	},
	{
		kind: OpenNebula, title: "OpenNebula", scope: principal.InfraRead, basePath: opennebula.BasePath,
		connect:   func(client *egress.Client) Backend { return opennebula.New(client) },
		ownSecret: "user:password", ownMode: egress.Basic,
		readSecret: func(text string) (string, bool) { return text, strings.Contains(text, ":") },
	},
}

// Kinds lists the kinds that this release can use.
func Kinds() []Kind {
	kinds := make([]Kind, len(drivers))
	for i, driver := range drivers {
		kinds[i] = driver.kind
	}
	return kinds
}

// Platforms lists the kinds that run virtual machines.
func Platforms() []Kind { return []Kind{OpenNebula, Proxmox} }

// ParseKind reads a kind, or the name of a product that speaks its API.
func ParseKind(text string) (Kind, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	var names []string
	for _, driver := range drivers {
		if name == string(driver.kind) || slices.Contains(driver.alsoCalled, name) {
			return driver.kind, nil
		}
		names = append(names, string(driver.kind))
	}
	return "", fault.Invalid("%q is not a kind of datasource that this release supports", text).
		WithHint("The kinds are %s.", strings.Join(names, ", "))
}

// driver is the zero value for a kind that a newer replica stored.
func (k Kind) driver() driver {
	for _, driver := range drivers {
		if driver.kind == k {
			return driver
		}
	}
	return driver{}
}

// Title is the kind as prose spells it.
func (k Kind) Title() string { return k.driver().title }

// Scope is what a caller needs to read from a datasource of this kind.
func (k Kind) Scope() principal.Scope { return k.driver().scope }

// HasOwnSignIn reports whether the kind always takes a secret of its own form, and no other auth.
func (k Kind) HasOwnSignIn() bool { return k.driver().ownSecret != "" }

// Refusing returns a client of this kind whose every request fails with err.
func (k Kind) Refusing(err error) Backend {
	return k.driver().connect(egress.Refusing(k.Title(), err))
}
