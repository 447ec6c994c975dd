package conventions

// The facts.
const (
	Service Fact = iota
	Environment
	Version
	Pod
	// Instance stands in for the pod where there is none.
	Instance
	Container
	// Host is the machine that a program runs on, and Node the Kubernetes node.
	Host
	Node
	HostAddress
	Namespace
	Deployment
	Language
	// Replica is which of several Prometheus servers took a series.
	Replica

	SpanKind
	SpanName
	SpanStatus
	HTTPStatus
	// AnyStatus is a label that holds a request's outcome, as an HTTP status or a word, if the metric
	// is about HTTP. On span metrics the same names mean something else.
	AnyStatus
	GRPCStatus
	// ErrorType is OpenTelemetry's name for how a request failed.
	ErrorType
	HTTPMethod
	HTTPRoute
	RPCService
	RPCMethod

	// PeerService is the name of what a client span called, and Peer its address.
	PeerService
	Peer
	DBSystem
	DBName
	DBStatement
	DBOperation
	MessagingSystem
	MessagingDestination

	Level
	LevelNumber
	Message
	ErrorMessage
	TraceID
	TraceParent
	SpanID

	facts
)

const labels = Metrics | Logs

// names has the names of each fact, best first. OpenTelemetry's current name comes before its old one.
var names = [facts][]name{
	Service: {
		{"service.name", Resource},
		{"service_name", labels | Tags},
		// A Collector that is scraped without honor_labels lends its own job and service to every series.
		{"exported_job", Metrics},
		{"service", labels | Tags},
		{"app", labels | Tags},
		{"application", labels},
		// On a series these two are as often those of the collector that was scraped.
		{"app_kubernetes_io_name", Logs},
		{"job", labels},
		{"container", Logs},
	},
	Environment: {
		{"deployment.environment.name", Resource},
		{"deployment.environment", Resource},
		{"deployment_environment_name", labels},
		{"deployment_environment", labels},
		{"environment", labels | Resource | Tags},
		{"env", labels | Resource | Tags},
	},
	Version: {
		{"service.version", Resource},
		{"service_version", labels},
		{"app_kubernetes_io_version", labels},
		{"app_version", labels},
		{"version", labels | Tags},
	},
	Pod: {
		{"k8s.pod.name", Resource},
		{"k8s_pod_name", labels},
		{"pod", labels | Resource},
		{"pod_name", labels},
		{"kubernetes_pod_name", labels},
	},
	Instance:  {{"service.instance.id", Resource}, {"service_instance_id", labels}, {"instance", Metrics}},
	Container: {{"container", labels}},
	Host: {
		{"host.name", Resource},
		{"host_name", labels},
		{"hostname", labels | Resource},
		{"host", labels},
	},
	Node: {
		{"k8s.node.name", Resource},
		{"k8s_node_name", labels},
		{"node", labels},
		{"node_name", labels},
		{"nodename", labels},
	},
	HostAddress: {{"host.ip", Resource}},
	Namespace:   {{"k8s.namespace.name", Resource}, {"k8s_namespace_name", labels}, {"namespace", labels}},
	Deployment:  {{"k8s.deployment.name", Resource}, {"k8s_deployment_name", labels}, {"deployment", labels}},
	Language:    {{"telemetry.sdk.language", Resource}},
	Replica:     {{"prometheus_replica", Metrics}, {"__replica__", Metrics}, {"receive_replica", Metrics}, {"replica", Metrics}},

	SpanKind:   {{"span_kind", Metrics}},
	SpanName:   {{"span_name", Metrics}},
	SpanStatus: {{"status_code", Metrics}, {"otel_status_code", Metrics}},
	HTTPStatus: {
		{"http.response.status_code", Span},
		{"http.status_code", Span},
		{"http_response_status_code", Metrics},
		{"http_status_code", Metrics},
	},
	AnyStatus: {
		{"status_code", Metrics},
		{"status", Metrics},
		{"code", Metrics},
		{"response_code", Metrics},
		{"http_status", Metrics},
		{"http_code", Metrics},
		{"statusCode", Metrics},
		{"envoy_response_code", Metrics},
		{"classification", Metrics}, // Linkerd's verdict, which also covers a stream that broke
	},
	GRPCStatus: {
		{"rpc.status_code", Span},
		{"rpc.response.status_code", Span},
		{"rpc.grpc.status_code", Span},
		{"rpc_status_code", Metrics},
		{"rpc_response_status_code", Metrics},
		{"rpc_grpc_status_code", Metrics},
		{"grpc_code", Metrics},
		{"grpc_response_status", Metrics},
		{"grpc_status", Metrics},
		{"grpc_status_code", Metrics},
	},
	ErrorType: {{"error_type", Metrics}},
	HTTPMethod: {
		{"http.request.method", Span},
		{"http.method", Span},
		{"http_request_method", Metrics},
		{"http_method", Metrics},
		{"method", Metrics},
	},
	HTTPRoute: {
		{"http.route", Span},
		{"http_route", Metrics},
		{"route", Metrics},
		{"handler", Metrics},
		{"uri", Metrics},
		{"path", Metrics},
		{"view", Metrics},
	},
	RPCService: {{"rpc_service", Metrics}, {"grpc_service", Metrics}},
	RPCMethod:  {{"rpc_method", Metrics}, {"grpc_method", Metrics}},

	PeerService: {
		{"service.peer.name", Span}, {"peer.service", Span}, {"service_peer_name", Metrics}, {"peer_service", Metrics},
	},
	Peer:     {{"server.address", Span}, {"net.peer.name", Span}, {"server_address", Metrics}, {"net_peer_name", Metrics}},
	DBSystem: {{"db.system.name", Span}, {"db.system", Span}, {"db_system_name", Metrics}, {"db_system", Metrics}},
	DBName: {
		{"db.namespace", Span},
		{"db.name", Span},
		{"db_namespace", labels},
		{"db_name", labels},
		{"datname", labels},
		{"database", labels},
	},
	DBStatement:          {{"db.query.text", Span}, {"db.statement", Span}},
	DBOperation:          {{"db.operation.name", Span}, {"db.operation", Span}},
	MessagingSystem:      {{"messaging.system", Span}},
	MessagingDestination: {{"messaging.destination.name", Span}, {"messaging.destination", Span}},

	// Those in Logs are the ones that shippers commonly store with a line.
	Level: {
		{"level", Logs | Lines},
		{"severity_text", Logs | Lines},
		{"severityText", Lines},
		{"severity", Logs | Lines},
		{"lvl", Lines},
		{"log_level", Lines},
		{"loglevel", Lines},
		{"levelname", Lines},
		{"level_name", Lines},
		{"error_severity", Lines}, // Postgres
		{"_l", Lines},             // Serilog's @l
		{"_level", Lines},         // hclog's @level
	},
	LevelNumber: {{"severity_number", Logs | Lines}, {"severityNumber", Lines}},
	Message: {
		{"msg", Lines},
		{"message", Lines},
		{"event", Lines},
		{"log", Lines},
		{"_m", Lines},  // Serilog's @m
		{"_mt", Lines}, // and its template
		{"RenderedMessage", Lines},
		{"MessageTemplate", Lines},
		{"record_message", Lines}, // Loguru
	},
	ErrorMessage: {{"err", Lines}, {"error", Lines}, {"err_message", Lines}, {"error_message", Lines}},
	TraceID: {
		{"trace_id", Lines},
		{"traceid", Lines},
		{"otelTraceID", Lines},
		{"otel_trace_id", Lines},
		{"mdc_trace_id", Lines},
		{"mdc_traceid", Lines},
		{"contextMap_trace_id", Lines}, // Log4j
		{"contextMap_traceid", Lines},
		{"record_extra_trace_id", Lines}, // Loguru
		{"x_b3_traceid", Lines},
		{"_tr", Lines}, // Serilog's @tr
		{"logging_googleapis_com_trace", Lines},
		{"xray_trace_id", Lines},
		{"aws_xray_trace_id", Lines},
		{"dd_trace_id", Lines},
		{"trace", Lines}, // an entry that is exported from Google Cloud
	},
	TraceParent: {{"traceparent", Lines}},
	SpanID:      {{"span_id", Lines}, {"spanid", Lines}, {"logging_googleapis_com_spanId", Lines}, {"_sp", Lines}},
}
