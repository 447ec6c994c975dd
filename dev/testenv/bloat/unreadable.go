package bloat

import (
	"slices"

	"example.com/spanglass/tenancy/datasource"
)

// Unreadable returns replies that are one long text where a short one belongs. A parser's error
// repeats the text, and quoting makes four bytes of each of these.
func Unreadable() []Shape {
	in := func(opening, closing string) func(int) []byte { return repeat(opening, "\x7f", "", closing) }
	instant, lines := calls{"prometheus_query": `{"query":"up"}`}, calls{"loki_query_range": `{"query":"{a=\"b\"}"}`}
	counts := calls{"loki_query_range": `{"query":"count_over_time({a=\"b\"}[1m])"}`}
	return slices.Concat(
		of(datasource.Prometheus,
			Shape{Name: "a long value", Calls: instant, Path: "/query",
				Body: in(success+`{"resultType":"vector","result":[{"metric":{},"value":[1,"`, `"]}]}}`)},
			Shape{Name: "a long scalar", Calls: instant, Path: "/query", Body: in(success+`{"resultType":"scalar","result":[1,"`, `"]}}`)},
			Shape{Name: "a long type", Calls: instant, Path: "/query", Body: in(success+`{"resultType":"`, `","result":[]}}`)},
		),
		of(datasource.Loki,
			Shape{Name: "a long time", Calls: lines, Path: "/query_range",
				Body: in(success+`{"resultType":"streams","result":[{"stream":{},"values":[["`, `",""]]}]}}`)},
			Shape{Name: "a long value", Calls: counts, Path: "/query_range",
				Body: in(success+`{"resultType":"matrix","result":[{"values":[[1,"`, `"]]}]}}`)},
			Shape{Name: "a long type", Calls: lines, Path: "/query_range", Body: in(success+`{"resultType":"`, `","result":[]}}`)},
			Shape{Name: "a long status", Calls: lines, Path: "/query_range", Body: in(`{"status":"`, `"}`)},
		),
		of(datasource.Tempo, Shape{Name: "a long time", Calls: calls{"tempo_search": `{}`}, Path: "/api/search",
			Body: in(`{"traces":[{"traceID":"a1","startTimeUnixNano":"`, `"}]}`)}),
		of(datasource.Alertmanager, Shape{Name: "a long time", Calls: calls{"list_alerts": `{}`}, Path: "/api/v2/alerts",
			Body: in(`[{"startsAt":"`, `"}]`)}),
		of(datasource.Pyroscope, Shape{Name: "a long value", Calls: calls{"get_flamegraph": `{"service_name":"pay"}`},
			Path: "/SelectMergeStacktraces", Body: in(`{"flamegraph":{"names":["a"],"levels":[{"values":["`, `"]}]}}`)}),
		of(datasource.Kubernetes, Shape{Name: "a long time", Calls: calls{"get_workloads": `{}`}, Path: "/pods",
			Body: in(`{"kind":"PodList","items":[{"metadata":{"creationTimestamp":"`, `"}}]}`)}),
		of(datasource.OpenNebula, Shape{Name: "a long id", Calls: calls{"get_vms": `{}`}, Path: "/RPC2",
			Body: in(rpc+"<VM_POOL><VM><ID>", "</ID></VM></VM_POOL>"+rpcEnd)}),
	)
}
