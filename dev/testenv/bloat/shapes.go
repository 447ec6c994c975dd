package bloat

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"example.com/spanglass/tenancy/datasource"
)

type calls = map[string]string

func code(program string) string { return `{"code":` + strconv.Quote(program) + `}` }

// Shapes returns replies of every kind of backend, with their data at the given time.
func Shapes(at time.Time) []Shape {
	return slices.Concat(metrics(at), logs(at), traces(at), alerts(), others(), Unreadable())
}

func of(kind datasource.Kind, shapes ...Shape) []Shape {
	for i := range shapes {
		shapes[i].Kind, shapes[i].Name = kind, string(kind)+", "+shapes[i].Name
	}
	return shapes
}

const success = `{"status":"success","data":`

func metrics(at time.Time) []Shape {
	vector, matrix := success+`{"resultType":"vector","result":[`, success+`{"resultType":"matrix","result":[`
	instant, overTime := calls{"prometheus_query": `{"query":"up"}`}, calls{"prometheus_query_range": `{"query":"up"}`}
	point := fmt.Sprintf(`[%d,"0.25"]`, at.Unix())
	const labels = `{"metric":{"__name__":"http_requests_total","job":"checkout","instance":"10.20.30.40:8080",` +
		`"namespace":"production","pod":"checkout-5f7c9d8b6-#","route":"/api/v1/orders"},`
	rules := calls{"list_alerts": `{}`, "get_alert_config": `{}`, "get_alert_groups": `{}`}
	return of(datasource.Prometheus,
		Shape{Name: "many series", Valid: true, Calls: instant, Path: "/query",
			Body: repeat(vector, labels+`"value":`+point+`}`, ",", "]}}")},
		Shape{Name: "many points", Valid: true, Calls: overTime, Path: "/query_range",
			Body: repeat(matrix, labels+`"values":[`+strings.Repeat(point+",", 59)+point+`]}`, ",", "]}}")},
		Shape{Name: "empty series", Calls: instant, Path: "/query", Body: repeat(vector, `{}`, ",", "]}}")},
		Shape{Name: "null series", Calls: instant, Path: "/query", Body: repeat(vector, `null`, ",", "]}}")},
		Shape{Name: "tiny series", Calls: overTime, Path: "/query_range",
			Body: repeat(matrix, `{"metric":{"a":"#"},"values":[`+point+`]}`, ",", "]}}")},
		Shape{Name: "tiny points", Calls: calls{"execute": code(`await prometheus.range_query("up", "-1h", "now")`)},
			Path: "/query_range", Body: repeat(matrix+`{"values":[`, `[1,"1"]`, ",", "]}]}}")},
		Shape{Name: "one series of many labels", Calls: instant, Path: "/query",
			Body: repeat(vector+`{"value":`+point+`,"metric":{`, `"a#":""`, ",", "}}]}}")},
		Shape{Name: "empty names", Calls: calls{"prometheus_labels": `{}`}, Path: "/labels",
			Body: repeat(success+"[", `""`, ",", "]}")},
		Shape{Name: "many names", Calls: calls{"prometheus_search_metrics": `{"query":"a"}`}, Path: "/values",
			Body: repeat(success+"[", `"a_#"`, ",", "]}")},
		Shape{Name: "empty rules", Calls: rules, Path: "/rules",
			Body: repeat(success+`{"groups":[{"rules":[`, `{}`, ",", "]}]}}")},
		Shape{Name: "tiny alerts", Calls: rules, Path: "/rules",
			Body: repeat(success+`{"groups":[{"rules":[{"name":"a","type":"alerting","alerts":[`,
				`{"state":"firing","labels":{"a":"#"}}`, ",", "]}]}]}}")},
	)
}

func logs(at time.Time) []Shape {
	streams := success + `{"resultType":"streams","result":[{"stream":{"service_name":"pay"},"values":[`
	entry, end := fmt.Sprintf(`["%d","`, at.UnixNano()), "]}]}}"
	lines := calls{
		"loki_query_range": `{"query":"{service_name=\"pay\"}"}`, "get_service_logs": `{"service_name":"pay"}`,
		"get_log_patterns": `{"service_name":"pay"}`, "get_log_attributes": `{}`,
	}
	// These also keep something of each line, or copy its labels.
	all := calls{
		"investigate": `{"service_name":"pay"}`,
		"execute":     code(`await loki.query_range('{service_name="pay"}', "-1h", "now", limit=5000)`),
	}
	maps.Copy(all, lines)
	members := func(name string) string { return string(repeat("", name+`\":1`, ",", "")(9000)) }
	underALongName := entry + `{\"level\":\"error\",\"` + strings.Repeat("k", 1000) + `#\":{` + members(`\"#`) + `}}"]`
	ownNames := entry + `{` + strings.ReplaceAll(members(`\"?_#`), "?", "#") + `}"]`
	labels, labelsEnd := success+`{"resultType":"streams","result":[{"stream":{"service_name":"pay",`, `},"values":[`
	numbered := func(size int) []byte {
		// Loki gives no more lines than it was asked for.
		return repeat("", entry+`error",{"structuredMetadata":{"n":"#"}}]`, ",", end)(min(size, 300<<10))
	}
	long := fmt.Sprintf(`["%d","request # %s"]`, at.UnixNano(), strings.Repeat("went on and on ", 440))
	return of(datasource.Loki,
		Shape{Name: "long lines", Valid: true, Calls: calls{"loki_query_range": lines["loki_query_range"]},
			Path: "/query_range", Body: repeat(streams, long, ",", end)},
		Shape{Name: "empty lines", Calls: lines, Path: "/query_range", Body: repeat(streams, `["1",""]`, ",", end)},
		Shape{Name: "a line of many fields", Calls: lines, Path: "/query_range",
			Body: repeat(streams+entry, `a=`, " ", `"]`+end)},
		Shape{Name: "a line of many secrets", Calls: lines, Path: "/query_range",
			Body: repeat(streams+entry, `token=a1b2c3d4`, " ", `"]`+end)},
		Shape{Name: "fields under a long name", Calls: lines, Path: "/query_range",
			Body: repeat(streams+entry+`{\"`+strings.Repeat("k", 100_000)+`\":{`, `\"#\":1`, ",", `}}"]`+end)},
		Shape{Name: "lines of fields under a long name", Calls: all, Path: "/query_range",
			Body: repeat(streams, underALongName, ",", end)},
		Shape{Name: "lines of fields of their own", Calls: all, Path: "/query_range",
			Body: repeat(streams, ownNames, ",", end)},
		Shape{Name: "a line of many words", Calls: all, Path: "/query_range",
			Body: repeat(streams+entry+"ERROR ", `a`, " ", `"]`+end)},
		Shape{Name: "lines that share a long label", Calls: all, Path: "/query_range",
			Body: sharing(repeat(labels+`"long":"`, "v", " ", `"`+labelsEnd), numbered)},
		Shape{Name: "lines that share many labels", Calls: all, Path: "/query_range",
			Body: sharing(repeat(labels, `"a#":"v"`, ",", labelsEnd), numbered)},
		Shape{Name: "much metadata", Calls: lines, Path: "/query_range",
			Body: repeat(streams+entry+`",{"structuredMetadata":{`, `"#":""`, ",", `}}]`+end)},
	)
}

func traces(at time.Time) []Shape {
	const id = "4bf92f3577b34da6a3ce929d0e0e4736"
	trace, search := calls{"get_trace": `{"trace_id":"` + id + `"}`}, calls{"tempo_search": `{}`}
	field := func(number protowire.Number, parts ...[]byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
	}
	attribute := func(number protowire.Number, key, value string) []byte {
		return field(number, field(1, []byte(key)), field(2, field(1, []byte(value))))
	}
	spans := func(all []byte) []byte { return field(1, field(1, field(2, all))) }
	many := func(size int, item []byte) []byte { return bytes.Repeat(item, size/len(item)) }
	inASpan := func(item []byte) func(int) []byte {
		return func(size int) []byte { return spans(field(2, field(2, []byte("12345678")), many(size, item))) }
	}
	usual := func(size int) []byte {
		var all []byte
		for n := 0; len(all) < size; n++ {
			all = append(all, field(2, field(1, []byte(id[:16])), field(2, fmt.Appendf(nil, "%08d", n)),
				field(4, fmt.Appendf(nil, "%08d", n/8)), field(5, []byte("SELECT orders")),
				attribute(9, "db.system", "postgresql"), attribute(9, "server.address", "orders.db.internal"),
				attribute(9, "db.statement", fmt.Sprintf("SELECT id, total, state FROM orders WHERE id = %d", n)),
				attribute(9, "code.function", "shop.orders.Repository.findByID"))...)
		}
		return spans(all)
	}
	oneResource := func(size int) []byte {
		var all []byte
		for n := 0; len(all) < size/2; n++ {
			all = append(all, field(2, field(2, fmt.Appendf(nil, "%08d", n)))...)
		}
		return field(1, field(1, field(1, many(size/2, attribute(1, "key", strings.Repeat("v", 100)))), field(2, all)))
	}
	inCode := calls{"get_trace": trace["get_trace"], "execute": code(`await tempo.get_trace("` + id + `")`)}
	found := fmt.Sprintf(`{"traceID":"a#","startTimeUnixNano":"%d"`, at.UnixNano())
	return of(datasource.Tempo,
		Shape{Name: "many spans", Valid: true, Calls: trace, Path: id, Body: usual},
		Shape{Name: "empty spans", Calls: trace, Path: id, Body: func(size int) []byte { return spans(many(size, field(2))) }},
		Shape{Name: "empty events", Calls: trace, Path: id, Body: inASpan(field(11))},
		Shape{Name: "empty links", Calls: trace, Path: id, Body: inASpan(field(13))},
		Shape{Name: "spans that share a large resource", Calls: inCode, Path: id, Body: oneResource},
		Shape{Name: "empty attributes", Calls: inCode, Path: id, Body: inASpan(field(9))},
		Shape{Name: "a map under a long key", Calls: trace, Path: id, Body: repeat(
			`{"batches":[{"scopeSpans":[{"spans":[{"attributes":[{"key":"`+strings.Repeat("k", 100_000)+
				`","value":{"kvlistValue":{"values":[`, `{"key":"#"}`, ",", "]}}}]}]}]}]}")},
		Shape{Name: "empty spans in JSON", Calls: trace, Path: id,
			Body: repeat(`{"batches":[{"scopeSpans":[{"spans":[`, `{}`, ",", "]}]}]}")},
		Shape{Name: "tiny matches", Calls: search, Path: "/api/search", Body: repeat(`{"traces":[`, found+"}", ",", "]}")},
		Shape{Name: "empty matched spans", Calls: search, Path: "/api/search",
			Body: repeat(`{"traces":[`+strings.Replace(found, "#", "", 1)+`,"spanSets":[{"spans":[`, `{}`, ",", "]}]}]}")},
	)
}

func alerts() []Shape {
	return of(datasource.Alertmanager,
		Shape{Name: "empty alerts", Calls: calls{"list_alerts": `{}`}, Path: "/api/v2/alerts", Body: repeat("[", `{}`, ",", "]")},
		Shape{Name: "silences by regex", Calls: calls{"list_alerts": `{}`, "get_alerts": `{}`}, Path: "/silences",
			Body: repeat("[", `{"endsAt":"2200-01-01T00:00:00Z","matchers":[{"name":"a","isRegex":true,"value":"#(ab|cd){900}"}]}`, ",", "]")},
		Shape{Name: "many keys in its configuration", Calls: calls{"get_notification_channels": `{}`}, Path: "/status",
			Body: repeat(`{"config":{"original":"receivers:\n- name: pager\n`, `  k#: 1\n`, "", `"}}`)},
		Shape{Name: "a list in its configuration", Calls: calls{"get_notification_channels": `{}`}, Path: "/status",
			Body: repeat(`{"config":{"original":"receivers: [`, `a`, ",", `]"}}`)},
	)
}

const rpc, rpcEnd = `<methodResponse><params><param><value><array><data><value><boolean>1</boolean></value>` +
	`<value><string><![CDATA[`, `]]></string></value><value><i4>0</i4></value></data></array></value></param></params></methodResponse>`

func others() []Shape {
	dashboard := calls{"grafana_get_dashboard": `{"uid":"x"}`}
	whole := calls{"grafana_get_dashboard": `{"uid":"x","full_json":true}`}
	guests := calls{"get_vms": `{}`}
	return slices.Concat(
		of(datasource.Grafana,
			Shape{Name: "empty panels", Calls: dashboard, Path: "/uid/x", Body: repeat(`{"dashboard":{"panels":[`, `{}`, ",", "]}}")},
			Shape{Name: "many tags", Calls: dashboard, Path: "/uid/x", Body: repeat(`{"dashboard":{"tags":[`, `1`, ",", "]}}")},
			Shape{Name: "a list that nothing reads", Calls: whole, Path: "/uid/x", Body: repeat(`{"dashboard":{"other":[`, `1`, ",", "]}}")},
			Shape{Name: "members that nothing reads", Calls: whole, Path: "/uid/x", Body: repeat(`{"dashboard":{`, `"#":1`, ",", "}}")},
		),
		of(datasource.Pyroscope, Shape{Name: "many bars", Calls: calls{"get_flamegraph": `{"service_name":"pay"}`}, Path: "/SelectMergeStacktraces",
			Body: repeat(`{"flamegraph":{"names":["a"],"levels":[{"values":[0,99999999,0,0]},{"values":[`, `0,1,1,0`, ",", "]}]}}")}),
		of(datasource.Kubernetes,
			Shape{Name: "tiny pods", Calls: calls{"get_workloads": `{}`}, Path: "/pods",
				Body: repeat(`{"kind":"PodList","items":[`, `{"metadata":{"name":"#"}}`, ",", "]}")},
			Shape{Name: "one pod of many containers", Calls: calls{"get_workloads": `{}`}, Path: "/pods",
				Body: repeat(`{"kind":"PodList","items":[{"spec":{"containers":[`, `{}`, ",", "]}}]}")},
		),
		of(datasource.Proxmox, Shape{Name: "tiny guests", Calls: guests, Path: "/cluster/resources",
			Body: repeat(`{"data":[`, `{"type":"qemu","vmid":#}`, ",", "]}")}),
		of(datasource.OpenNebula,
			Shape{Name: "empty guests", Calls: guests, Path: "/RPC2", Body: repeat(rpc+"<VM_POOL>", "<VM/>", "", "</VM_POOL>"+rpcEnd)},
			Shape{Name: "endless nesting", Calls: guests, Path: "/RPC2", Body: repeat(rpc+"<VM_POOL>", "<a>", "", rpcEnd)},
			Shape{Name: "many attributes", Calls: guests, Path: "/RPC2", Body: repeat("<methodResponse ", `a=""`, " ", "/>")},
		),
	)
}
