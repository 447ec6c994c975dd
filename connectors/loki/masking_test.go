package loki_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/connectors/loki"
	"example.com/spanglass/insight/logline"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/mask/masktest"
)

type fields = map[string]string

const hidden = mask.Mark

func masking(t testing.TB, body string, patterns ...string) *loki.Client {
	t.Helper()
	return maskingStatus(t, http.StatusOK, body, patterns...)
}

func maskingStatus(t testing.TB, status int, body string, patterns ...string) *loki.Client {
	t.Helper()
	masker, err := mask.New(patterns)
	if err != nil {
		t.Fatal(err)
	}
	backend, err := egress.NewClient(egress.Config{
		Name: "Loki", URL: serve(t, reply(status, body)), Dial: new(net.Dialer).DialContext, Masker: masker,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(backend.Close)
	return loki.New(backend)
}

func success(t testing.TB, resultType string, result ...any) string {
	body, err := json.Marshal(map[string]any{
		"status": "success", "data": map[string]any{"resultType": resultType, "result": result},
	}, json.Deterministic(true))
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

type record struct {
	line                     string
	labels, metadata, parsed fields
}

func stream(labels fields, records ...record) any {
	var values []any
	for _, r := range records {
		values = append(values, []any{"1", r.line, map[string]fields{"structuredMetadata": r.metadata, "parsed": r.parsed}})
	}
	return map[string]any{"stream": labels, "values": values}
}

func asMap(list logdata.Fields) fields {
	all := fields{}
	for _, field := range list {
		all[field.Name] = field.Value
	}
	return all
}

func TestWhatIsHiddenInOnePartOfAnEntryIsHiddenInAll(t *testing.T) {
	const id = "4bf92f3577b34da6a3ce929d0e0e4736"
	for name, test := range map[string]struct {
		stages     string
		sent, want record
	}{
		"taken out under other names": {
			sent: record{
				line:   "token=Zx81kQp0aa77TTmn account_id=42 n=142 by José García today",
				parsed: fields{"t": "Zx81kQp0aa77TTmn", "part": "81kQ", "a": "42", "n": "142", "rest": "García today"},
			},
			want: record{
				line:   "token=[masked] [masked] n=142 by [masked] today",
				parsed: fields{"t": hidden, "part": hidden, "a": hidden, "n": "142", "rest": "[masked] today"},
			},
		},
		"equal by chance to what the line shows": {
			sent: record{line: "account_id=200 status=200", parsed: fields{"account_id": "200", "status": "200"}},
			want: record{line: "[masked] status=200", parsed: fields{"account_id": hidden, "status": "200"}},
		},
		"with its escapes undone, or as a name": {
			sent: record{
				line:   `{"password":"a\"b","ana@example.com":1,"bob@example.com":2}`,
				parsed: fields{"p": `a"b`, "ana_example_com": "1", "bob_example_com": "2"},
			},
			want: record{
				line:   `{"password":"[masked]","[masked]":1,"[masked]":2}`,
				parsed: fields{"p": hidden, hidden: "1", hidden + "#2": "2"},
			},
		},
		"copied by the shipper": {
			sent: record{
				line: "token=Zx81kQp0 password=postgres", labels: fields{"t": "Zx81kQp0", "app": "postgres"},
				metadata: fields{"path": "/reset/Zx81kQp0"},
			},
			want: record{
				line: "token=[masked] password=[masked]", labels: fields{"t": hidden, "app": "postgres"},
				metadata: fields{"path": "/reset/[masked]"},
			},
		},
		"named only in the metadata": {
			sent: record{line: "refused Zx81kQp0", metadata: fields{"token": "Zx81kQp0"}},
			want: record{line: "refused [masked]", metadata: fields{"token": hidden}},
		},
		"made into the line": {
			stages: `| logfmt | line_format "{{.password}}"`,
			sent:   record{line: "swordfish", parsed: fields{"password": "swordfish"}},
			want:   record{line: hidden, parsed: fields{"password": hidden}},
		},
		"quoted by a stage that failed": {
			sent: record{line: "password=swordfish", parsed: fields{"__error_details__": `parsing "swordfish": invalid syntax`}},
			want: record{line: "password=[masked]", parsed: fields{"__error_details__": `parsing "[masked]": invalid syntax`}},
		},
		"but not the entry's own trace id": {
			sent: record{line: id + " 9f86d081884c7d659a2feaa0c55ad015", metadata: fields{"trace_id": id}},
			want: record{line: id + " [masked]", metadata: fields{"trace_id": id}},
		},
	} {
		body := success(t, "streams", stream(test.sent.labels, test.sent))
		query := anyLogs()
		query.Query += test.stages
		page, err := masking(t, body, `account_id=\d+`, `José García`, `\w+@example\.com`, `[0-9a-f]{32}`).Logs(t.Context(), query)
		if err != nil {
			t.Fatal(err)
		}
		got := page.Entries[0]
		if got.Line != test.want.line || !maps.Equal(asMap(got.Labels), test.want.labels) ||
			!maps.Equal(asMap(got.Metadata), test.want.metadata) || !maps.Equal(asMap(got.Parsed), test.want.parsed) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestALabelThatOneLineGivesAwayIsHiddenOnAllLinesOfItsStream(t *testing.T) {
	const secret = "Zx81kQp0aa77TTmn"
	body := success(t, "streams", stream(fields{"ref": secret}, record{line: "idle"}, record{line: "token=" + secret}, record{line: "done"}))
	page, err := masking(t, body).Logs(t.Context(), anyLogs())
	if err != nil || len(page.Entries) != 3 {
		t.Fatal(page, err)
	}
	for _, entry := range page.Entries {
		if got := entry.Labels.Get("ref"); got != hidden {
			t.Errorf("beside %q the label is %q", entry.Line, got)
		}
	}
}

func TestALabelOfASeriesIsJudgedByWhereTheQueryTookItFrom(t *testing.T) {
	body := success(t, "vector", map[string]any{"metric": fields{"v": "8842019"}, "value": []any{1, "3"}})
	client := masking(t, body, `account_id=\d+`)
	for stages, want := range map[string]string{
		`| json v="user.token"`:                                      hidden,
		"| json a=\"b\", v=`headers[\"x-api-key\"][0]`":              hidden,
		`| logfmt --strict v="account_id"`:                           hidden,
		`| logfmt | label_format v=password`:                         hidden,
		`| logfmt | label_format a="{{or .x .token}}", v="{{ .a }}"`: hidden,
		"| regexp `(?i)user=\\w+\\s+TOKEN[=:]\\s*(?P<v>\\w+)`":       hidden,
		"| regexp `n=(?P<n>\\d+)|://\\w+:(?P<v>[^@]+)@`":             hidden,
		`| pattern "<_> account_id=<v> <_>"`:                         hidden,
		`| pattern "token=<_> order=<v> <_>"`:                        "8842019",
		"| regexp `token=\\w+ order=(?P<v>\\d+)`":                    "8842019",
		`| json t="token", v="order"`:                                "8842019",
	} {
		series, _, err := client.MetricsAt(t.Context(), `sum by (v) (count_over_time({app="a"} `+stages+` [1m]))`, noon)
		if err != nil || series[0].Labels["v"] != want {
			t.Errorf("%s: got %v and %v", stages, series, err)
		}
	}
}

func TestAPipelineErrorQuotesNoSecret(t *testing.T) {
	const said = `pipeline error: 'SampleExtractionErr' for series: '{__error__="SampleExtractionErr", ` +
		`__error_details__="strconv.ParseFloat: parsing \"%s\": invalid syntax", app="a", v="%s"}'.`
	client := maskingStatus(t, http.StatusBadRequest, fmt.Sprintf(said, "Zx81kQp0", "8842019"), `account_id=\d+`)
	_, _, err := client.MetricsAt(t.Context(), `sum_over_time({app="a"} | logfmt v="account_id", token | unwrap token [1m])`, noon)
	if got := fault.From(err); !strings.HasSuffix(got.Message, fmt.Sprintf(said, hidden, hidden)) ||
		!strings.Contains(got.Hint, "__error__") {
		t.Errorf("got %v", err)
	}
}

func TestAMessageIsNotDecodedIntoASecretOrAnEscape(t *testing.T) {
	body := success(t, "streams", stream(nil,
		record{line: `{"msg":"\u001b[1mhello\u001b[0m Jos\u00e9 Garc\u00eda"}`}, record{line: `{"account_id":8842019,"n":1}`}))
	page, err := masking(t, body, `account_id=\d+`, `José García`).Logs(t.Context(), anyLogs())
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{"hello [masked]", "account_id=[masked] n=1"} {
		if got := logline.Message(page.Entries[i], page.Entries[i].Body()); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestMaskingOneHugeLineStopsWithItsCall(t *testing.T) {
	body := success(t, "streams", stream(nil, record{line: strings.Repeat("order 17 placed ", 4<<20/16)}))
	query := anyLogs()
	query.Limit = 1 // A longer page runs under a context of its own, which would not count the checks.
	page, err := masking(t, body, masktest.OrdinaryPatterns()...).Logs(masktest.EndingAfter(t.Context(), 100), query)
	if page != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkLogs reads a reply of 2 MiB. The part of make bench that is named patterns measures whole calls.
func BenchmarkLogs(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	var records []record
	for n := range loki.MaxLines - 1 {
		records = append(records, record{
			line:     fmt.Sprintf(`level=info msg="order placed" order=%d status=200 %s`, n, masktest.PersonalFields(random)),
			metadata: fields{"trace_id": fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64()), "detected_level": "info"},
		})
	}
	body, query := success(b, "streams", stream(fields{"app": "a", "pod": "a-1"}, records...)), anyLogs()
	query.Limit = loki.MaxLines
	for _, patterns := range [][]string{nil, {`cust_[0-9]{6}`}, masktest.OrdinaryPatterns()} {
		b.Run(fmt.Sprint("patterns=", len(patterns)), func(b *testing.B) {
			client := masking(b, body, patterns...)
			for b.Loop() {
				if _, err := client.Logs(b.Context(), query); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
