package speedbench

import (
	"fmt"
	"time"
)

// work is one question, as each server is asked it.
type work struct {
	name       string
	own, peers call
}

// call is a request's body, and text that only a whole, right answer holds.
type call struct {
	body, proof []byte
}

func newCall(tool, proof, format string, args ...any) call {
	return call{
		body:  fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":{%s}}}`, tool, fmt.Sprintf(format, args...)),
		proof: []byte(proof),
	}
}

func windowTo(end time.Time) (from, to string) {
	return end.Add((1 - rangePoints) * time.Minute).Format(time.RFC3339), end.Format(time.RFC3339)
}

// workloads are the instant query, the range query and the log lines, in that order.
func workloads(end time.Time) []work {
	const promQL = `rate(http_requests_total{job="checkout"}[5m])`
	from, to := windowTo(end)
	pod := func(n int) string { return fmt.Sprintf("checkout-7d9f8b6c5-%05d", n) }
	lastLine := fmt.Sprintf("order=%d ", logLines-1)
	return []work{
		{
			"Instant query, 10 series",
			newCall("prometheus_query", pod(instantSeries-1), `"query":%q,"time":%q`, promQL, to),
			newCall("query_prometheus", pod(instantSeries-1), `"datasourceUid":"prometheus","expr":%q,"queryType":"instant","endTime":%q`, promQL, to),
		},
		{
			"Range query, 20 by 60 points",
			newCall("prometheus_query_range", pod(rangeSeries-1), `"query":%q,"start":%q,"end":%q,"step":"1m"`, promQL, from, to),
			newCall("query_prometheus", pod(rangeSeries-1),
				`"datasourceUid":"prometheus","expr":%q,"queryType":"range","startTime":%q,"endTime":%q,"stepSeconds":60`, promQL, from, to),
		},
		logWork("50 log lines", `{job="checkout"}`, end, lastLine, lastLine),
	}
}

// overBudget asks for more lines than a result holds. The peer has no budget, and returns them all.
func overBudget(end time.Time) work {
	return logWork("100 log lines, over the budget", busyQuery, end, "lines fit", fmt.Sprintf("order=%d ", busyLines-1))
}

func logWork(name, logQL string, end time.Time, ownProof, peersProof string) work {
	from, to := windowTo(end)
	return work{
		name,
		newCall("loki_query_range", ownProof, `"query":%q,"start":%q,"end":%q,"limit":100`, logQL, from, to),
		newCall("query_loki_logs", peersProof,
			`"datasourceUid":"loki","logql":%q,"startRfc3339":%q,"endRfc3339":%q,"limit":100`, logQL, from, to),
	}
}

// anyData is the same call, for a reply that is too large to come back whole.
func (c call) anyData() call { return call{c.body, []byte(`"data":{`)} }
