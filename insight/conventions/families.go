package conventions

import (
	"regexp"
	"slices"
)

// Family is a naming convention for metrics that count requests.
type Family struct {
	kind     string
	protocol Protocol
	counters []string
	// histograms are named without _count or _bucket.
	histograms []string
	// unit is that of a histogram whose name does not say.
	unit unit
	// loose says that a program may have the histogram without the counter.
	loose bool
	// uniform says that all its series have the same labels, which spares discovery some requests.
	uniform bool

	// services, if set, name the service in place of the usual labels, which on a proxy's series name the proxy.
	services []string
	// before and after are patterns for what a proxy writes around a service's name.
	before, after string
	bareName      *regexp.Regexp
	// methods and routes, if set, name the operation in place of the usual labels.
	methods, routes []string
	// mixedStatus is a label that holds an HTTP status or a gRPC code. Its value unsure says nothing.
	mixedStatus, unsure string
	// only chooses the series that count what a service received.
	only    []condition
	vantage Vantage
	proxy   bool
	// byFront says that it names the Kubernetes Service in front of a workload.
	byFront bool
}

// condition is a label matcher. A metric without the label of one that is =~ is not of the family.
type condition struct{ label, operator, pattern string }

type unit int

const (
	seconds unit = iota
	milliseconds
	// eitherUnit is milliseconds by the specification, and seconds in some programs.
	eitherUnit
)

// Vantage is where requests are counted.
type Vantage int

// The vantages.
const (
	// AtService is in the service or its sidecar, which sees all its requests.
	AtService Vantage = iota
	// OnTheWay is in a gateway or a caller. That may see only some, and its pod and host are not the service's.
	OnTheWay
)

// durations names a histogram with each unit, and then with none, as a backend keeps it that adds no suffixes.
func durations(stem string) []string {
	return []string{stem + "_milliseconds", stem + "_seconds", stem}
}

// families are in order of preference. Span metrics come first because they cover every protocol,
// and a program's own metrics before those of a proxy.
func families() []Family {
	proxies := slices.Concat(meshFamilies(), gatewayFamilies())
	for i := range proxies {
		proxies[i].proxy = true
	}
	all := slices.Concat(spanFamilies(), httpFamilies(), rpcFamilies(), proxies)
	for i, family := range all {
		if family.after != "" {
			all[i].bareName = regexp.MustCompile("^" + family.before + "(.+)" + family.after + "$")
		}
	}
	return all
}

// spanFamilies are written by Tempo, the Collector and Beyla.
func spanFamilies() []Family {
	under := func(prefix string, more ...string) Family {
		return Family{
			kind: SpanMetrics, counters: []string{prefix + "calls_total", prefix + "calls"},
			histograms: append(durations(prefix+"duration"), more...), unit: eitherUnit,
		}
	}
	return []Family{under("traces_spanmetrics_", tempoLatency), under("traces_span_metrics_"), under("")}
}

// tempoLatency is in seconds, unlike the other histograms of span metrics.
const tempoLatency = "traces_spanmetrics_latency"

func httpFamilies() []Family {
	return []Family{
		{kind: OTelMetrics, protocol: HTTP, histograms: durations("http_server_request_duration")},
		{kind: OTelMetrics, protocol: HTTP, histograms: durations("http_server_duration"), unit: eitherUnit},
		{
			kind: HTTPMetrics, protocol: HTTP, counters: []string{"http_requests_total"},
			histograms: []string{"http_request_duration_milliseconds", "http_request_duration_seconds"}, loose: true,
		},
		{kind: HTTPMetrics, protocol: HTTP, histograms: durations("http_server_requests"), unit: eitherUnit}, // Micrometer
		{
			kind: HTTPMetrics, protocol: HTTP, counters: []string{"django_http_responses_total_by_status_view_method_total"},
			histograms: []string{"django_http_requests_latency_seconds_by_view_method"},
		},
	}
}

func rpcFamilies() []Family {
	return []Family{
		{kind: OTelMetrics, protocol: RPC, histograms: durations("rpc_server_call_duration")},
		{kind: OTelMetrics, protocol: RPC, histograms: durations("rpc_server_duration"), unit: eitherUnit},
		{kind: OTelMetrics, protocol: RPC, histograms: durations("grpc_server_call_duration")}, // gRPC's own plugin
		{ // go-grpc-middleware, and its ports
			kind: HTTPMetrics, protocol: RPC, counters: []string{"grpc_server_handled_total"},
			histograms: []string{"grpc_server_handling_seconds"},
		},
		{ // Micrometer, whose label service is the gRPC service
			kind: HTTPMetrics, protocol: RPC, histograms: durations("grpc_server_processing_duration"), unit: eitherUnit,
			services: slices.DeleteFunc(Service.In(Metrics), func(label string) bool { return label == "service" }),
			methods:  []string{"exported_service", "service"}, routes: []string{"method"}, mixedStatus: "statusCode",
		},
	}
}

// gatewayFamilies have their label service renamed if the scrape adds one of its own.
func gatewayFamilies() []Family {
	return []Family{
		{
			kind: HTTPMetrics, counters: []string{"nginx_ingress_controller_requests", "nginx_ingress_controller_requests_total"},
			histograms: []string{"nginx_ingress_controller_request_duration_seconds"},
			services:   []string{"exported_service", "service"}, only: []condition{{"service", "!=", "-"}, {"exported_service", "!=", "-"}},
			// A request that matches no ingress has no service, and must not get that of the scrape.
			vantage: OnTheWay, uniform: true, byFront: true,
		},
		{
			kind: HTTPMetrics, counters: []string{"traefik_service_requests_total"},
			histograms: []string{"traefik_service_request_duration_seconds"},
			services:   []string{"exported_service", "service"}, after: "@[a-z]+",
			// Traefik writes UNKNOWN for a gRPC response whose status it did not find among the headers.
			mixedStatus: "code", unsure: "2", vantage: OnTheWay,
		},
		{
			kind: HTTPMetrics, counters: []string{"envoy_cluster_upstream_rq"},
			histograms: []string{"envoy_cluster_upstream_rq_time"}, unit: milliseconds,
			// Envoy Gateway has a cluster for each rule of a route.
			services: []string{"envoy_cluster_name"}, before: "(?:http|grpc)route/[^/]+/", after: "/rule/[0-9]+",
			only: []condition{{"envoy_cluster_name", "!~", "xds[-_].*|prometheus_stats"}}, vantage: OnTheWay,
		},
	}
}
