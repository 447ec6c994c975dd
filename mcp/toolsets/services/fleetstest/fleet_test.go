package fleetstest

import (
	"fmt"
	"strings"
)

// member is one service of the fleet, and its figures for half an hour.
type member struct {
	name                  string
	requests, errors, p50 float64
	// operation is empty if its metrics name none.
	operation string
	metrics   []string
}

// scraped are the labels that a ServiceMonitor adds.
func scraped(service string) string {
	return fmt.Sprintf(" job=%[1]s service=%[1]s namespace=sea pod=%[1]s-5d8f container=%[1]s endpoint=http instance=%[1]s:80 ", service)
}

// pushed are those that Prometheus makes of an OpenTelemetry resource.
func pushed(service string) string { return " job=sea/" + service + " instance=" + service + "-1 " }

const (
	inSeconds      = " @le=0.1,0.2"
	inMilliseconds = " @le=100,200"
)

// istio is what one proxy reports of the calls from one workload to another.
func istio(reporter, from, to, more string) []string {
	proxy := map[string]string{"source": from, "destination": to, "waypoint": "waypoint"}[reporter]
	labels := fmt.Sprintf(" job=kubernetes-pods namespace=sea app=%[4]s pod=%[4]s-v1-77c9 instance=%[4]s:15020 reporter=%[1]s"+
		" source_workload=%[2]s-v1 source_canonical_service=%[2]s source_workload_namespace=sea"+
		" destination_workload=%[3]s-v1 destination_canonical_service=%[3]s destination_workload_namespace=sea"+
		" destination_service=%[3]s.sea.svc.cluster.local destination_service_name=%[3]s"+
		" request_protocol=http response_flags=- response_code=200|503 %[5]s", reporter, from, to, proxy, more)
	return []string{"istio_requests_total" + labels, "istio_request_duration_milliseconds" + inMilliseconds + labels}
}

// unanswered makes a report that of calls which no proxy received.
const unanswered = " destination_workload=unknown destination_canonical_service=unknown "

// linkerd is what the proxy of a workload reports. Its histogram has no classification.
func linkerd(workload, direction, outcome, more string) []string {
	_, name, _ := strings.Cut(workload, "=")
	labels := fmt.Sprintf(" job=linkerd-proxy namespace=sea %s app=%[2]s pod=%[2]s-0 instance=%[2]s:4191 direction=%[3]s tls=true"+
		" target_addr=10.0.0.7:8080 target_port=8080 %[4]s ", workload, name, direction, more)
	return []string{"response_total" + labels + outcome, "response_latency_ms" + labels + "status_code=200" + inMilliseconds}
}

func join(lists ...[]string) (all []string) {
	for _, list := range lists {
		all = append(all, list...)
	}
	return all
}

func fleet() []member { return append(programs(), behindProxies()...) }

func programs() []member {
	usual := func(name, operation string, metrics ...string) member {
		return member{name, 3000, 300, 150, operation, metrics}
	}
	const (
		current = "http_server_request_duration_seconds"
		booking = "http_request_method=POST http_route=/book url_scheme=http "
		grpc    = "grpc_type=unary grpc_service=sea.Ferry grpc_method=Book "
		micro   = "method=Book methodType=UNARY statusCode=OK|UNAVAILABLE"
	)
	return []member{
		usual("otel", "POST /book", current+pushed("otel")+booking+"http_response_status_code=200|500"+inSeconds),
		usual("otel-aborts", "POST /book",
			current+pushed("otel-aborts")+booking+"http_response_status_code=200 @share=0.9"+inSeconds,
			current+pushed("otel-aborts")+booking+"error_type=timeout @share=0.1"+inSeconds),
		usual("otel-old-and-new", "POST /book",
			current+pushed("otel-old-and-new")+booking+"http_response_status_code=200|500"+inSeconds,
			"http_server_duration_milliseconds"+pushed("otel-old-and-new")+"http_status_code=200|500"+inMilliseconds),
		usual("otel-no-suffix", "POST /book",
			"http_server_request_duration"+pushed("otel-no-suffix")+booking+"http_response_status_code=200|500"+inSeconds),
		usual("otel-rpc", "sea.Ferry/Book", "rpc_server_call_duration_seconds"+pushed("otel-rpc")+
			"rpc_system_name=grpc rpc_method=sea.Ferry/Book rpc_status_code=NOT_FOUND|INTERNAL"+inSeconds),
		usual("otel-old-rpc", "sea.Ferry Book", "rpc_server_duration_milliseconds"+pushed("otel-old-rpc")+
			"rpc_service=sea.Ferry rpc_method=Book rpc_grpc_status_code=0|14"+inMilliseconds),
		usual("beyla", "POST /book", current+scraped("beyla-agent")+booking+
			"service_name=beyla service_namespace=sea exported_job=sea/beyla http_response_status_code=200|500"+inSeconds),
		usual("beyla-rpc", "/sea.Ferry/Book", "rpc_server_duration_seconds"+scraped("beyla-agent")+
			"service_name=beyla-rpc rpc_system=grpc rpc_method=/sea.Ferry/Book rpc_grpc_status_code=0|2"+inSeconds),
		usual("grpc-plugin", "sea.Ferry/Book",
			"grpc_server_call_duration_seconds"+pushed("grpc-plugin")+"grpc_method=sea.Ferry/Book grpc_status=OK|DATA_LOSS"+inSeconds),
		usual("grpc-middleware", "sea.Ferry Book",
			"grpc_server_handled_total"+scraped("grpc-middleware")+grpc+"grpc_code=OK|DeadlineExceeded",
			"grpc_server_started_total"+scraped("grpc-middleware")+grpc,
			"grpc_server_handling_seconds"+scraped("grpc-middleware")+grpc+inSeconds),
		usual("django", "GET book",
			"django_http_responses_total_by_status_view_method_total"+scraped("django")+"view=book method=GET status=200|500",
			"django_http_responses_total_by_status_total"+scraped("django")+"status=200|500",
			"django_http_requests_latency_seconds_by_view_method"+scraped("django")+"view=book method=GET"+inSeconds),
		usual("spring", "GET /book", "http_server_requests_seconds"+scraped("spring")+
			"error=none exception=none method=GET uri=/book status=200|500"+inSeconds),
		usual("spring-grpc", "sea.Ferry Book",
			"grpc_server_processing_duration_seconds job=spring-grpc instance=s:80 service=sea.Ferry "+micro+inSeconds),
		usual("by-handler", "GET /book",
			"http_requests_total"+scraped("by-handler")+"method=GET handler=/book status=2xx|5xx",
			"http_request_duration_seconds"+scraped("by-handler")+"method=GET handler=/book"+inSeconds),
		usual("by-route", "GET /book",
			"http_requests_total"+scraped("by-route")+"method=GET route=/book code=200|500",
			"http_request_duration_milliseconds"+scraped("by-route")+"method=GET route=/book"+inMilliseconds),
	}
}

func behindProxies() []member {
	const (
		probes  = "target_addr=0.0.0.0:4191 target_port=4191"
		failing = "status_code=200 classification=success|failure"
		nginx   = "controller_class=k8s.io/ingress-nginx exported_namespace=sea host=sea.example.test method=GET path=/ status=200|502 "
	)
	both := func(from, to, more string) []string {
		return join(istio("source", from, to, more), istio("destination", from, to, more))
	}
	ingress := func(service, more string) []string {
		labels := scraped("ingress-metrics") + nginx + "ingress=" + service + " exported_service=" + service + " " + more
		return []string{"nginx_ingress_controller_requests" + labels, "nginx_ingress_controller_request_duration_seconds" + labels + inSeconds}
	}
	traefik := func(service, more string) []string {
		labels := scraped("traefik") + "method=GET protocol=http code=200|504 exported_service=" + service + " " + more
		return []string{"traefik_service_requests_total" + labels, "traefik_service_request_duration_seconds" + labels + inSeconds}
	}
	envoy := func(cluster string) []string {
		labels := scraped("envoy") + "envoy_cluster_name=" + cluster
		return []string{
			"envoy_cluster_upstream_rq" + labels + " envoy_response_code=200|503", "envoy_cluster_upstream_rq_total" + labels,
			"envoy_cluster_upstream_rq_time" + labels + inMilliseconds,
		}
	}
	return []member{
		{"sidecar", 3000, 300, 150, "", join(both("door", "sidecar", ""),
			istio("source", "sidecar", "x", unanswered+"destination_service=tides.example.test destination_service_name=PassthroughCluster"))},
		{"sidecar-grpc", 3000, 300, 150, "", both("sidecar", "sidecar-grpc", "request_protocol=grpc response_code=200 grpc_response_status=0|14")},
		{"ambient", 3000, 300, 150, "", istio("waypoint", "door", "ambient", "")},
		// Half of its calls find no healthy pod.
		{"unhealthy", 6000, 3300, 150, "", join(both("door", "unhealthy", ""),
			istio("source", "door", "unhealthy", unanswered+"response_code=503 response_flags=UH"))},
		// Its own metric has no buckets, and every proxy on the way counts it again.
		{"counted-thrice", 3000, 300, 150, "GET /book", join(both("door", "counted-thrice", ""), ingress("counted-thrice", "status=200|500 @share=0.5"),
			traefik("sea-counted-thrice-8080@kubernetes", ""),
			[]string{"http_server_requests_seconds_count" + scraped("counted-thrice") + "method=GET uri=/book status=200|500"})},
		{"meshed", 3000, 300, 150, "", join(
			linkerd("deployment=meshed", "inbound", "status_code=200|502", ""), linkerd("deployment=meshed", "inbound", "status_code=200", probes),
			linkerd("deployment=meshed", "outbound", failing, "dst_statefulset=store dst_service=store authority=store.sea.svc.cluster.local:80"),
			linkerd("deployment=meshed", "outbound", "status_code=200|500", "authority=maps.example.test:8080"))},
		{"store", 3000, 300, 150, "", linkerd("statefulset=store", "inbound", failing, "")},
		{"behind-nginx", 3000, 300, 150, "GET /", ingress("behind-nginx", "")},
		{"behind-traefik", 3000, 300, 150, "", traefik("behind-traefik@docker", "")},
		{"traefik-grpc", 3000, 300, 150, "", traefik("traefik-grpc@file", "protocol=grpc code=0|14")},
		{"behind-envoy", 3000, 300, 150, "", join(envoy("behind-envoy"), envoy("xds_cluster"))},
		{"routed", 3000, 300, 150, "", envoy("httproute/sea/routed/rule/0")},
	}
}
