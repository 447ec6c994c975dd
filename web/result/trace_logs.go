package result

import (
	"fmt"
	"net/url"
	"time"
)

// logsMargin allows for clocks that differ, and for lines that are stamped when they are collected.
const logsMargin = 5 * time.Minute

// logsOf is the address of the lines that name a trace, or "" if the answer is not one trace.
func (l Links) logsOf(answer *Answer) string {
	id, start := answer.Data.get("trace_id").text, answer.Data.get("start").time()
	length := answer.Data.get("duration_ms")
	if !l.HasLogs || !traceID.MatchString(id) || start.IsZero() || !length.isNumber() {
		return ""
	}
	end := start.Add(time.Duration(length.number() * float64(time.Millisecond)))
	return l.Call("get_logs", url.Values{
		"logjson_query": {fmt.Sprintf(`[{"type":"filter","query":{"$eq":["TraceId",%q]}}]`, id)},
		"start":         {start.Add(-logsMargin).Format(time.RFC3339)},
		"end":           {end.Add(logsMargin).Format(time.RFC3339)},
		"instance":      {answer.Instance},
	})
}
