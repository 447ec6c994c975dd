package mask_test

import (
	"strconv"
	"strings"
	"testing"

	"example.com/spanglass/internal/mask"
)

func TestLabelsThatATextQuotesAreMaskedAsInASeries(t *testing.T) {
	t.Parallel()
	masker := maskerOf(t, `"account_id":\d+`, `[\w.]+@corp\.test`)
	origins := map[string][]mask.Origin{"v": {{Name: "password"}}}
	for _, example := range []string{
		`for series: '{__error_details__="strconv.ParseFloat: parsing \"«§»\": invalid syntax", app="a"}'.`,
		`{__error_details__="time: unknown unit \"«x»\" in duration \"«88x»\""}`,
		`{__error_details__="unhandled size name: «tpz»"}`,
		`{__error_details__="strconv.ParseFloat: parsing \"12ms\": invalid syntax"}`,
		`{__error_details__="strconv.ParseFloat: parsing \"«/cart/12»\": invalid syntax", path="/cart/12"}`,
		`{__error_details__="logfmt syntax error at pos 9 : unexpected '\"'", app="a"}`,
		`{user_account_id="«8842019»", path="/u/«8842019»", «seen_ann_corp_test»="1", v="«a\"b»"}`,
		`duplicate series [{token="«§»"}, {t="«§»"}], of which «§» is the first`,
		`{app="a"} | account_id=~"«771142|771143»"`,
		`{app="a", v =~ "«abc»"} |= "x"`,
		`up{token="$token", api_key=~".+", secret="grafana", password!=""}`,
	} {
		text, want := sides(example)
		if got := masker.Brief().Quoting(text, origins); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
		wrapped := masker.Brief().Quoting(`{"error":`+strconv.Quote(text)+`}`, origins)
		if strings.Contains(wrapped, made) || strings.Contains(wrapped, "8842019") {
			t.Errorf("in JSON, got %s", wrapped)
		}
	}
}

func TestAnAlertDoesNotQuoteWhatADatasourceCouldNotConvert(t *testing.T) {
	t.Parallel()
	said, want := sides(`pipeline error for {__error_details__="parsing \"«§»\": invalid syntax"}`)
	annotations := labels{"Error": said}
	maskerOf(t).Brief().Alert(nil, annotations)
	if annotations["Error"] != want {
		t.Errorf("got %v", annotations)
	}
}

func TestPatternsKnowHowABackendRespellsAName(t *testing.T) {
	t.Parallel()
	masker := maskerOf(t, `x-account-id=\d+`, `"user\.mail":"[^"]+"`, `\bplan[-.]code=\w+`, `"seat":\d+`,
		`[\w.]+@corp\.test`, `\bIBAN-\d{6}\b`, `José García`, `\b\d{3}-\d{2}-\d{4}\b`,
		`[\w.]+@[\w.]+\.\w+`, `(?i)guest \S+`, `pin=\S+`)
	for _, example := range [][2]string{
		{"x_account_id", "«42»"}, {"headers_x_account_id", "«42»"}, {"user_mail", "«ana»"},
		{"req_plan_code_extracted", "«gold»"}, {"order_seat", "«12»"}, {"backseat", "12"},
		{"«seen_ann_lee_corp_test»", "1"}, {"paid«_IBAN_123456»", "1"}, {"by_«Jos__Garc_a»", "1"},
		{"«078_05_1120»", "1"}, {"http_requests_total", "1"}, {"guest_os", "linux"}, {"pin_policy", "a"},
	} {
		name, wantName := sides(example[0])
		value, want := sides(example[1])
		if got := masker.Brief().Label(name, value); got.Name != wantName || got.Value != want {
			t.Errorf("%s=%s is %s=%s", name, value, got.Name, got.Value)
		}
	}
}

func TestWhatAFilterLooksForIsHiddenIfItLooksRandom(t *testing.T) {
	t.Parallel()
	for _, example := range []string{
		"«§»", "login with «§» ok", "k=«§»", "«ab/§+c/d»==", "«123e4567-e89b-12d3-a456-426614174000»",
		"GET /healthz 200", "kube-probe/1.29", "NullPointerException", "/api/v1/orders/«3f9a1c7e2b11»/items",
		"io.grpc.StatusRuntimeException: DEADLINE_EXCEEDED", "ELB-HealthChecker/2.0",
	} {
		text, want := sides(example)
		if got := maskerOf(t).Brief().Sought(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
