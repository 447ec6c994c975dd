package conventions

import (
	"cmp"
	"net"
	"slices"
	"strings"
)

// ServiceGraph starts the names of the metrics in which Tempo and the Collector count calls between
// services.
const ServiceGraph = "traces_service_graph_request_"

// unknown is what Istio writes for a peer without a proxy, or for one that it never reached.
const unknown = "unknown"

// These are Envoy's flags for a request that no pod answered. The label holds a list of them, and UR also finds URX.
const (
	// It found no route or pod, could not connect, was cut off, ran out of retries, or refused the request itself.
	undeliveredFlags = ".*(NR|UH|NC|DF|UF|UC|UR|UO|DO|OM|FI|RLSE|NFCF).*"
	// It gave up waiting.
	timedOutFlags = ".*(UT|UMSDR).*"
)

func istio(only ...condition) Family {
	return Family{
		kind: HTTPMetrics, counters: []string{"istio_requests_total"},
		histograms: []string{"istio_request_duration_milliseconds", "istio_request_duration_seconds"},
		services:   []string{"destination_canonical_service", "destination_workload"}, only: only, uniform: true,
	}
}

func linkerd(only ...condition) Family {
	return Family{
		kind: HTTPMetrics, counters: []string{"response_total"}, histograms: []string{"response_latency_ms"}, unit: milliseconds,
		services: []string{"deployment", "statefulset", "daemonset", "k8s_job", "app", "replicaset", "replicationcontroller"},
		// Port 4191 is the proxy's own, for its probes and scrapes.
		only: append(only, condition{"target_port", "!=", "4191"}, condition{"target_addr", "!~", ".*:4191"}),
	}
}

// meshFamilies count each request once, though the proxies at both ends report it.
func meshFamilies() []Family {
	bySource := condition{"reporter", "=~", "source"}
	sent := istio(bySource, condition{"destination_canonical_service", "!=", unknown}, condition{"destination_workload", "!=", unknown})
	sent.vantage = OnTheWay
	unanswered := func(protocol Protocol, flags ...condition) Family {
		family := istio(append([]condition{
			{"reporter", "=~", "source|waypoint"}, {"destination_workload", "=~", unknown}, {"destination_service", "=~", `.+\.svc\..+`},
		}, flags...)...)
		family.protocol, family.vantage, family.histograms = protocol, OnTheWay, nil
		// A proxy that has no cluster for the service writes the request's Host in place of its name.
		family.services, family.after, family.byFront = []string{frontLabel}, `\.[^.]+\.svc\..+`, true
		return family
	}
	lost := unanswered(Undelivered, condition{"response_flags", "=~", undeliveredFlags}, condition{"response_flags", "!~", timedOutFlags})
	late := unanswered(TimedOut, condition{"response_flags", "=~", timedOutFlags})
	// A waypoint takes the destination's name from the pod that answered.
	received := istio(condition{"reporter", "=~", "destination|waypoint"}, condition{"destination_canonical_service", "!=", unknown})
	return []Family{received, linkerd(condition{"direction", "=~", "inbound"}), sent, lost, late}
}

// frontLabel is Istio's for the Kubernetes Service that a request was sent to.
const frontLabel = "destination_service_name"

// NamesFronts reports whether its Service label names the Kubernetes Service in front of a workload.
func (m RequestMetric) NamesFronts() bool { return m.family.byFront }

// FrontLabel names that Service, in a metric whose Service label names the workload. It is empty if there is none.
func (m RequestMetric) FrontLabel() string {
	if m.NamesFronts() || !slices.Equal(m.family.counters, istio().counters) {
		return ""
	}
	return cmp.Or(Spellings(m.Labels, frontLabel)...)
}

// Mesh is the metric in which a service mesh counts the calls between services.
type Mesh struct {
	RequestMetric
	callers, callees []string
}

// Meshes returns those that some request metrics belong to.
func Meshes(metrics []RequestMetric) (meshes []Mesh) {
	known := []Mesh{
		{
			RequestMetric: RequestMetric{family: istio()}, callers: []string{"source_canonical_service", "source_workload"},
			callees: []string{"destination_canonical_service", "destination_workload", "destination_service_name", "destination_service"},
		},
		{
			// What a proxy receives does not name the caller's workload.
			RequestMetric: RequestMetric{family: linkerd(condition{"direction", "=~", "outbound"})}, callers: linkerd().services,
			callees: []string{
				"dst_deployment", "dst_statefulset", "dst_daemonset", "dst_k8s_job", "dst_service", "dst_replicaset",
				"dst_replicationcontroller", "authority",
			},
		},
	}
	for _, mesh := range known {
		i := slices.IndexFunc(metrics, func(metric RequestMetric) bool { return metric.Counter == mesh.family.counters[0] })
		if i >= 0 {
			mesh.Kind, mesh.Counter, mesh.Histogram, mesh.Seconds = HTTPMetrics, metrics[i].Counter, metrics[i].Histogram, metrics[i].Seconds
			mesh.family.services = mesh.callers
			meshes = append(meshes, mesh)
		}
	}
	return meshes
}

// CallLabels are what a query must group by for CallOf.
func (m Mesh) CallLabels() []string {
	return Spellings(m.Labels, slices.Concat(m.callers, m.callees, []string{"reporter"})...)
}

// Call is one proxy's view of the requests from one service to another.
type Call struct {
	// From and To are empty if the proxy could not tell.
	From, To string
	// IsExternal says that To is an address outside the cluster.
	IsExternal bool
	// Distance is how far from the caller the proxy is. The nearest also sees the requests that never arrived.
	Distance int
}

// CallOf reads a group of series.
func (m Mesh) CallOf(labels map[string]string) Call {
	named := func(names []string) (label, value string) {
		for _, label := range names {
			if value := labels[label]; value != "" && value != unknown {
				return label, value
			}
		}
		return "", ""
	}
	call := Call{Distance: slices.Index([]string{"waypoint", "destination"}, labels["reporter"]) + 1}
	_, call.From = named(m.callers)
	label, callee := named(m.callees)
	_, address := named([]string{"destination_service", "authority"})
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	switch {
	case address == "" || (!strings.HasPrefix(label, "destination_service") && label != "authority"):
		call.To = callee
	case strings.Contains(address, ".svc."):
		call.To, _, _ = strings.Cut(address, ".")
	default:
		call.To, call.IsExternal = cmp.Or(address, callee), true
	}
	return call
}
