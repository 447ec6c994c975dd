package formatstest

import "strings"

const (
	traceID = "a3f09d6c41b8472e9c55e01b7d28f6a4"
	spanID  = "1b2c3d4e5f607182"
	// otherTrace is that of no line, and shortTrace one of 64 bits.
	otherTrace = "77e1b0c2d94f4a6b8c3d5e7f9a1b2c3d"
	shortTrace = "9c55e01b7d28f6a4"
)

// A format is how one logger writes a line. In its layout, LEVEL, TEXT, TRACE and SPAN stand for those parts.
type format struct {
	name, layout string
	// info, warn and error are how it writes those levels.
	info, warn, error string
}

// formats are laid out as their makers' docs show them, with made-up contents.
func formats() []format {
	return []format{
		{"slog", `{"time":"2026-03-02T09:14:07Z","level":"LEVEL","msg":"TEXT","trace_id":"TRACE"}`, "INFO", "WARN", "ERROR"},
		{"go-kit", `ts=2026-03-02T09:14:07Z caller=dock.go:7 level=LEVEL msg="TEXT" traceID=TRACE`, "info", "warn", "error"},
		{"pino", `{"level":LEVEL,"time":1772442847331,"pid":7,"msg":"TEXT"}`, "30", "40", "50"},
		{"ecs", `{"@timestamp":"2026-03-02T09:14:07Z","log.level":"LEVEL","message":"TEXT","trace.id":"TRACE"}`, "INFO", "WARN", "ERROR"},
		{"serilog", `{"@t":"2026-03-02T09:14:07Z","@mt":"TEXT"LEVEL,"@tr":"TRACE"}`, "", `,"@l":"Warning"`, `,"@l":"Error"`},
		{"serilog-property", `{"@t":"2026-03-02T09:14:07Z","@mt":"TEXT at {Level}"LEVEL,"Level":"critical"}`, "", `,"@l":"Warning"`, `,"@l":"Error"`},
		{"serilog-severity", `{"@t":"2026-03-02T09:14:07Z","@mt":"TEXT at {severity:l}"LEVEL,"severity":"debug"}`, "", `,"@l":"Warning"`, `,"@l":"Error"`},
		{"serilog-rendered", `{"@t":"2026-03-02T09:14:07Z","@m":"TEXT","@i":"a1b2c3d4"LEVEL,"Level":"Critical"}`, "", `,"@l":"Warning"`, `,"@l":"Error"`},
		{"serilog-json", `{"Timestamp":"2026-03-02T09:14:07Z","Level":"LEVEL","MessageTemplate":"TEXT at {Level}","Properties":{"Level":3}}`, "Information", "Warning", "Error"},
		{"zap-coloured", `{"L":"\u001b[34mLEVEL\u001b[0m","T":"2026-03-02T09:14:07.331Z","M":"TEXT"}`, "INFO", "WARN", "DPANIC"},
		{"zap-development", `{"L":"LEVEL","T":"2026-03-02T09:14:07.331Z","C":"dock/rope.go:12","M":"TEXT"}`, "INFO", "WARN", "ERROR"},
		{"loguru", `{"text": "TEXT\n", "record": {"extra": {"trace_id": "TRACE"}, "level": {"icon": "x", "name": "LEVEL", "no": 25}, "message": "TEXT"}}`, "SUCCESS", "WARNING", "ERROR"},
		{"google", `{"severity": "LEVEL", "message": "TEXT", "logging.googleapis.com/trace": "projects/harbour/traces/TRACE"}`, "INFO", "WARNING", "ERROR"},
		{"xray", `{"level":"LEVEL","message":"TEXT","xray_trace_id":"1-` + traceID[:8] + "-" + traceID[8:] + `@SPAN"}`, "INFO", "WARN", "ERROR"},
		{"nested", `{"level":"LEVEL","msg":"TEXT","parent_trace_id":"` + otherTrace + `","mdc":{"user":"ann","traceId":"TRACE"}}`, "info", "warn", "error"},
		{"traceparent", `level=LEVEL msg="TEXT" traceparent=00-TRACE-SPAN-01`, "info", "warn", "error"},
		{"short-id", `2026-03-02 09:14:07 LEVEL TEXT (TraceId: ` + strings.ToUpper(shortTrace) + `)`, "INFO", "WARN", "ERROR"},
		{"coloured-id", "\x1b[31mLEVEL\x1b[0m TEXT \x1b[3mtrace_id\x1b[0m\x1b[2m=\x1b[0mTRACE", "INFO", "WARN", "ERROR"},
		{"mongodb", `{"t":{"$date":"2026-03-02T09:14:07.331+00:00"},"s":"LEVEL",  "c":"STORAGE",  "id":5,"ctx":"main","msg":"TEXT"}`, "I", "W", "E"},
		{"journald", `{"PRIORITY":"LEVEL","SYSLOG_IDENTIFIER":"ferryd","MESSAGE":"TEXT"}`, "6", "4", "3"},
		{"klog", `LEVEL0302 09:14:07.331000       1 sync.go:41] TEXT`, "I", "W", "E"},
		{"zap", "2026-03-02T09:14:07.331Z\tLEVEL\tdock/rope.go:12\tTEXT", "info", "warn", "error"},
		{"logrus", "\x1b[31mLEVEL\x1b[0m[0007] TEXT", "INFO", "WARN", "ERRO"},
		{"zerolog", "\x1b[90m9:14AM\x1b[0m \x1b[31mLEVEL\x1b[0m TEXT", "INF", "WRN", "ERR"},
		{"tracing", "\x1b[2m2026-03-02T09:14:07.331Z\x1b[0m \x1b[31mLEVEL\x1b[0m \x1b[2mferry::dock\x1b[0m\x1b[2m:\x1b[0m TEXT", " INFO", " WARN", "ERROR"},
		{"winston", "\x1b[31mLEVEL\x1b[39m: TEXT", "info", "warn", "error"},
		{"spring", `2026-03-02T09:14:07.331Z LEVEL 1 --- [ferry] [exec-1] [TRACE-SPAN] f.Dock : TEXT`, " INFO", " WARN", "ERROR"},
		{"sleuth", `2026-03-02 09:14:07.331 LEVEL [ferry,TRACE,SPAN] 1 --- [exec-1] f.Dock : TEXT`, " INFO", " WARN", "ERROR"},
		{"jul", "Mar 02, 2026 9:14:07 AM f.Dock tie\nLEVEL: TEXT", "INFO", "WARNING", "SEVERE"},
		{"python", `LEVEL:ferry.dock:TEXT`, "INFO", "WARNING", "ERROR"},
		{"python-named", `2026-03-02 09:14:07,331 - Ferry - LEVEL - TEXT`, "INFO", "WARNING", "ERROR"},
		{"python-spaced", `2026-03-02 09:14:07,331 ferry LEVEL TEXT`, "INFO", "WARNING", "ERROR"},
		{"celery", `[2026-03-02 09:14:07,331: LEVEL/MainProcess] TEXT`, "INFO", "WARNING", "ERROR"},
		{"ruby", `X, [2026-03-02T09:14:07.331000 #52] LEVEL -- : TEXT`, " INFO", " WARN", "ERROR"},
		{"monolog", `[2026-03-02 09:14:07] production.LEVEL: TEXT [] []`, "INFO", "WARNING", "ERROR"},
		{"nlog", `2026-03-02 09:14:07.3310 LEVEL TEXT`, "Info", "Warn", "Error"},
		{"nlog-piped", `2026-03-02 09:14:07.3310|LEVEL|Ferry.Dock|TEXT`, "Info", "Warn", "Error"},
		{"dotnet", "LEVEL: Ferry.Booking[0]\n      TEXT", "info", "warn", "fail"},
		{"logcat", `03-02 09:14:07.331  4410  4431 LEVEL dock    : TEXT`, "I", "W", "E"},
		{"logcat-brief", `LEVEL/Dock( 4410): TEXT`, "I", "W", "E"},
		{"postgres", `2026-03-02 09:14:07.331 EST [4410] LEVEL:  TEXT`, "NOTICE", "WARNING", "ERROR"},
		{"mysql", `2026-03-02T09:14:07.331000Z 0 [LEVEL] [MY-010119] [Server] TEXT`, "Note", "Warning", "ERROR"},
		{"mysql-system", `2026-03-02T09:14:07.331000Z 0 [LEVEL] [MY-010931] [Server] TEXT`, "System", "Warning", "ERROR"},
		{"redis", `1:M 02 Mar 2026 09:14:07.331 LEVEL TEXT`, "*", "#", ""},
		{"structlog", `2026-03-02 09:14:07 [LEVEL] TEXT`, "info     ", "warning  ", "error    "},
		{"clickhouse", `2026.03.02 09:14:07.331000 [ 812 ] {a-b} <LEVEL> executeQuery: TEXT`, "Information", "Warning", "Error"},
		{"php", `[02-Mar-2026 09:14:07 UTC] PHP LEVEL:  TEXT`, "Notice", "Warning", ""},
		{"telegraf", `2026-03-02T09:14:07Z LEVEL! [outputs.file] TEXT`, "I", "W", "E"},
		{"mongodb-text", `2026-03-02T09:14:07.331+0000 LEVEL  STORAGE  [initandlisten] TEXT`, "I", "W", "E"},
		{"cockroach", `LEVEL260302 09:14:07.331000 12 server/server.go:1  TEXT`, "I", "W", "E"},
		{"systemd", `<LEVEL>Ferry.Booking[13] TEXT`, "6", "4", "3"},
		{"gelf", `{"version":"1.1","host":"a","short_message":"TEXT","level":LEVEL}`, "6", "4", "3"},
		{"postgres-json", `{"timestamp":"2026-03-02 09:14:07.331 UTC","error_severity":"LEVEL","message":"TEXT"}`, "NOTICE", "WARNING", "ERROR"},
		{"log4j", `{"level":"LEVEL","message":"TEXT","contextMap":{"trace_id":"TRACE"}}`, "INFO", "WARN", "ERROR"},
		{"nginx", `2026/03/02 09:14:07 [LEVEL] 7#7: *1 TEXT`, "notice", "warn", "error"},
		{"apache", `[Mon Mar 02 09:14:07.331000 2026] [core:LEVEL] [pid 7] TEXT`, "notice", "warn", "error"},
		{"syslog", `Mar  2 09:14:07 pier ferryd[4410]: LEVEL: TEXT`, "info", "warning", "error"},
		{"busybox", `Mar  2 09:14:07 pier daemon.LEVEL ferryd[4410]: TEXT`, "info", "warn", "err"},
	}
}
