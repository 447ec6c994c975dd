package fleetstest

import (
	"strings"
	"testing"
)

func TestEveryServiceOfAMixedFleetIsCountedOnce(t *testing.T) {
	const (
		pier    = "http_requests_total job=pier status=200|500"
		istio   = "istio_requests_total job=pods destination_canonical_service=ferry "
		linkerd = "response_total job=linkerd-proxy status_code=200|502 "
		unsent  = "istio_requests_total job=pods destination_service=ferry.sea.svc.cluster.local response_code=503 @share=0.1" + unanswered
		beyla   = " source=beyla service_namespace=sea span_name=/book status_code=STATUS_CODE_UNSET|STATUS_CODE_ERROR"
	)
	for name, c := range map[string]struct {
		services string
		metrics  []string
	}{
		"one has only the histogram": {"ferry pier", []string{pier, "http_request_duration_seconds_count job=ferry status=200|500"}},
		"service labels differ":      {"ferry pier", []string{pier + " service=pier", "http_requests_total job=ferry status=200|500"}},
		"status labels differ":       {"ferry pier", []string{pier, "http_requests_total job=ferry code=200|500"}},
		"a scraped Collector": {"ferry pier", []string{
			"http_server_request_duration_seconds_count job=otel service=otel exported_job=sea/ferry http_response_status_code=200|500",
			"http_server_request_duration_seconds_count job=sea/pier http_response_status_code=200|500",
		}},
		"replicas":          {"pier", []string{pier + " prometheus_replica=a", pier + " prometheus_replica=b"}},
		"Thanos's replicas": {"pier", []string{pier + " receive_replica=0", pier + " receive_replica=1"}},
		"annotated pods beside a scraped Collector": {"ferry pier tides", []string{
			"http_requests_total job=kubernetes-pods app_kubernetes_io_name=ferry status=200|500",
			"http_requests_total job=kubernetes-pods app_kubernetes_io_name=pier status=200|500",
			"http_requests_total job=tides app_kubernetes_io_name=collector status=200|500",
		}},
		"a gRPC code under the label code": {"ferry", []string{"grpc_server_handled_total job=ferry code=OK|INTERNAL"}},
		"requests that match no ingress": {"ferry", []string{
			"nginx_ingress_controller_requests service=ingress-metrics exported_service=ferry status=200|502",
			"nginx_ingress_controller_requests service=ingress-metrics status=404",
		}},
		"Istio, from both ends": {"ferry", []string{
			istio + "app=pier reporter=source response_code=200|503", istio + "app=ferry reporter=destination response_code=200|503",
		}},
		"Istio's waypoint finds no pod": {"ferry", []string{
			istio + "reporter=waypoint destination_workload=ferry-v1 response_code=200 @share=0.9",
			unsent + "reporter=waypoint destination_service_name=ferry response_flags=UH",
		}},
		"Istio knows only the Host": {"ferry", []string{
			istio + "reporter=destination destination_workload=ferry-v1 response_code=200 @share=0.9",
			unsent + "reporter=source destination_service_name=ferry.sea.svc.cluster.local:8080 response_flags=NC",
		}},
		"Beyla's span metrics, under either name": {"ferry pier", []string{
			"traces_spanmetrics_calls_total service=ferry job=sea/ferry span_kind=SPAN_KIND_SERVER" + beyla,
			"traces_spanmetrics_calls_total service=ferry job=sea/ferry span_kind=SPAN_KIND_CLIENT" + beyla,
			"traces_span_metrics_calls_total service_name=pier job=sea/pier span_kind=SPAN_KIND_SERVER" + beyla,
		}},
		"Linkerd on a bare replica set": {"ferry", []string{linkerd + "replicaset=ferry direction=inbound"}},
		"Istio with gRPC":               {"ferry", []string{istio + "reporter=destination response_code=200 grpc_response_status=0|14"}},
		"Istio beside a service's own": {"ferry", []string{
			istio + "reporter=destination response_code=200|503", "grpc_server_handled_total job=ferry grpc_code=OK|Internal",
		}},
		"Linkerd":                      {"ferry", []string{linkerd + "deployment=ferry direction=inbound", linkerd + "deployment=pier direction=outbound"}},
		"Istio, from the caller alone": {"ferry", []string{istio + "reporter=source response_code=200|503"}},
		"programs and proxies": {"a b c d e f", []string{
			"rpc_server_call_duration_seconds_count job=sea/a rpc_method=sea.Ferry/Book rpc_response_status_code=OK|INTERNAL",
			"grpc_server_handled_total job=b grpc_method=Book grpc_code=NotFound|Unavailable",
			"django_http_responses_total_by_status_view_method_total job=c view=book method=GET status=200|500",
			"nginx_ingress_controller_requests job=ingress service=ingress-metrics exported_service=d status=200|502",
			"traefik_service_requests_total job=traefik service=e code=200|504",
			"envoy_cluster_upstream_rq job=envoy envoy_cluster_name=f envoy_response_code=200|503",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := summarise(t, alone(t, c.metrics...), nil)
			wantNames(t, got, strings.Fields(c.services)...)
			for name, row := range got {
				row.want(t, name, 3000, 300, absent)
			}
		})
	}
}
