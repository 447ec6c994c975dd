package logline_test

import (
	"strings"
	"testing"

	"example.com/spanglass/insight/logline"
	"example.com/spanglass/internal/logdata"
)

func TestTheLevelInALineIsFoundAndNeverGuessed(t *testing.T) {
	for want, lines := range map[string][]string{
		"error": {
			`{"level":50,"msg":"x"}`, `{"log":{"level":"ERROR"}}`, `{"log.level":"error"}`, `{"@l":"Error"}`,
			`{"severity":"ERROR","msg":"cut by a shipp`, `ts=1 msg="was level=info" level=error`, "lvl=eror a=b\n\tat main.go",
			`2026-02-09 15:04:05.123 ERROR 1 --- [main] a.B : info`, `2026/02/09 15:04:05 [error] 7#7: open() failed`,
			`E0209 15:04:05.000000 1 sync.go:1] failed`, `ERROR:root:failed`, `Error: no such file`,
			`[Mon Feb 09 15:04:05.1 2026] [core:error] [pid 1] denied`, "2026-02-09T15:04:05Z\terror\tmain.go:1\tfailed",
			`2026-02-09 15:04:05 UTC [7] ERROR:  deadlock detected`, `2026-02-09T15:04:05Z level=error it failed`,
		},
		"warn":  {`{"levelname":"WARNING"}`, `15:04:05 [http-nio-1] WARN a.B - ERROR budget low`, `[15:04:05 WRN] slow`},
		"info":  {`{"msg":"error","cause":{"level":"error"},"level":"info"}`, `INFO no error found`, `{"level":30}`},
		"fatal": {`panic: nil map`, `2026-02-09 15:04:05,123 - app.db - CRITICAL - gone`},
		"": {
			``, `no error found`, `error rate is 0`, `Received ERROR frame`, `15:04:05 retrying after ERROR`, `{"level":3}`,
			`{"level":55}`, `{"level":"gold"}`, `{"msg":"ERROR"}`, `msg="[error] level=error"`, `tank level=50 now`,
			`10.0.0.1 - - [09/Feb/2026:15:04:05 +0000] "GET /error HTTP/1.1" 200`, `player level=50`, `tank=a level=50`,
			`msg="ldap subject" L=Alert C=CA`,
		},
	} {
		for _, line := range lines {
			entry := logdata.Entry{Line: line, Metadata: logdata.Fields{{Name: "detected_level", Value: "debug"}}}
			if got := logline.Level(entry, entry.Body()); got != want {
				t.Errorf("%s: got level %q, want %q", line, got, want)
			}
		}
	}
}

func TestALevelBesideTheLineIsFound(t *testing.T) {
	for want, entry := range map[string]logdata.Entry{
		"warn":  {Line: "ERROR budget low", Metadata: logdata.Fields{{Name: "severity_number", Value: "0"}, {Name: "severity_text", Value: "WARNING"}}},
		"error": {Metadata: logdata.Fields{{Name: "severity_number", Value: "20"}, {Name: "severity_text", Value: "Oops"}}},
		"info":  {Labels: logdata.Fields{{Name: "level", Value: "info"}}},
		"debug": {Line: `{"level":"debug"}`, Labels: logdata.Fields{{Name: "level", Value: "info"}}},
		"fatal": {Line: "rewritten by line_format", Parsed: logdata.Fields{{Name: "level", Value: "fatal"}}},
		"":      {Labels: logdata.Fields{{Name: "severity", Value: "page"}}},
	} {
		if got := logline.Level(entry, entry.Body()); got != want {
			t.Errorf("%v: got level %q, want %q", entry, got, want)
		}
	}
}

func TestATraceIDCountsOnlyBesideItsName(t *testing.T) {
	const id = "004bf92f3577b34da6a3ce929d0e0e47"
	for want, lines := range map[string][]string{
		id: {
			`{"traceId":"ID"}`, `{"trace":{"id":"ID"}}`, `{"trace_id":"` + strings.ToUpper(id[2:]) + `"}`, `a=b traceID=ID`,
			`{"traceparent":"00-ID-00f067aa0ba902b7-01"}`, `INFO [trace_id=ID span_id=1] paid`, `paid TraceID: ID`,
			`sent traceparent: 00-ID-00f067aa0ba902b7-01`,
		},
		strings.Repeat("0", 16) + id[16:]: {`{"trace_id":"` + id[16:] + `"}`, `paid, trace_id=` + id[16:]},
		"": {
			`md5 ID`, `{"request_id":"ID"}`, `{"linked_trace_id":"ID"}`, `saw parent_trace_id=ID`, `saw trace_id=IDff`,
			`{"trace_id":"` + strings.Repeat("0", 32) + `"}`, `{"trace_id":"7"}`, `{"trace_id":"9532127138774266268"}`,
			`{"msg":"could not load trace_id=ID"}`, `{"trace_id":"4bf92f35-77b3-4da6-a3ce-929d0e0e4736"}`,
		},
	} {
		for _, line := range lines {
			line = strings.NewReplacer("traceID", "traceID", "TraceID", "TraceID", "ID", id).Replace(line)
			entry := logdata.Entry{Line: line}
			if got := logline.TraceID(entry, entry.Body()); got != want {
				t.Errorf("%s: got trace %q, want %q", line, got, want)
			}
		}
	}
}

func TestTheTypeOfAnExceptionJoinsTheFirstLine(t *testing.T) {
	for line, want := range map[string]string{
		"Request failed\nTraceback (most recent call last):\n  File a\nKeyError: x\n\nTraceback (most recent call last):\npsycopg2.OperationalError: full": "Request failed psycopg2.OperationalError",
		"fail: Web.Handler[1]\n      Unhandled.\n      Npgsql.NpgsqlException: full\n ---> System.IOException: x":                                          "fail: Web.Handler[1] Unhandled. Npgsql.NpgsqlException",
		"java.io.IOException: full\n\tat a.B.c(B.java:1)": "java.io.IOException: full",
	} {
		entry := logdata.Entry{Line: line}
		if got, _, _ := strings.Cut(logline.Message(entry, entry.Body()), "\n"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
