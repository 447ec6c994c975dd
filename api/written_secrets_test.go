package api_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/outbox"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

// A writer is an organisation whose Loki has no logs, and remembers what it was asked.
type writer struct {
	*testenv.Org
	agent  *testenv.Agent
	member *testenv.Visitor
	script testenv.Script

	mu    sync.Mutex
	asked strings.Builder
}

func newWriter(t *testing.T, running *testenv.Server) *writer {
	w := &writer{Org: running.NewOrg(t)}
	loki := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.asked.WriteString(r.FormValue("query"))
		switch {
		case strings.HasSuffix(r.URL.Path, "/labels"), strings.HasSuffix(r.URL.Path, "/values"):
			_, _ = io.WriteString(reply, `{"status":"success","data":["service_name"]}`)
		case strings.HasSuffix(r.URL.Path, "/rules"):
			reply.WriteHeader(http.StatusNotFound)
		default:
			_, _ = io.WriteString(reply, `{"status":"success","data":{"resultType":"streams","result":[]}}`)
		}
	}))
	t.Cleanup(loki.Close)
	w.Add(t, "", datasource.Loki, datasource.Settings{URL: &loki.URL})
	w.Mask(t, `cust_\d+`)
	w.agent, w.member, w.script = w.Agent(t, token.Spec{Scopes: principal.AllScopes()}),
		w.Member(t, person.RoleMember), w.Script(t)
	return w
}

// wasAsked reports whether Loki has been sent all the texts since the last time that it had.
func (w *writer) wasAsked(texts ...string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, text := range texts {
		if !strings.Contains(w.asked.String(), text) {
			return false
		}
	}
	w.asked.Reset()
	return true
}

func (w *writer) page(t *testing.T, path string) string {
	t.Helper()
	page := w.member.Get(t, "/o/"+w.Slug+path)
	if page.Status != http.StatusOK {
		t.Fatalf("%s: HTTP %d", path, page.Status)
	}
	return page.Body
}

func (w *writer) rest(t *testing.T, method, path string, body any, status int) testenv.Args {
	t.Helper()
	return testenv.Decode[testenv.Args](t, w.script.Send(t, method, path, body), status)
}

func wantMasked(t *testing.T, shown map[string]any) {
	t.Helper()
	for place, value := range shown {
		encoded, err := json.Marshal(value)
		must(t, err)
		text := string(encoded)
		if at := max(strings.Index(text, "cust_"), strings.Index(text, "hunter2")); at >= 0 {
			t.Errorf("%s shows %s", place, text[max(at-100, 0):min(at+40, len(text))])
		} else if !strings.Contains(text, "masked") {
			t.Errorf("%s shows nothing of it: %.300s", place, text)
		}
	}
}

func TestSecretsInAWatchAreMaskedAndSurviveAnEdit(t *testing.T) {
	running := testenv.Start(t)
	w := newWriter(t, running)
	where := []testenv.Args{{"attr": "password", "eq": "hunter2"},
		{"field": "body", "contains": "cust_1"}}
	made := w.rest(t, http.MethodPost, "/watches",
		testenv.Args{"name": "for cust_2", "threshold": 0, "where": where}, http.StatusCreated)
	path := fmt.Sprint("/watches/", made["id"])
	testenv.Eventually(t, testenv.Patience, "the watch has run",
		func() bool { return len(entriesOf(t, w.Org, "get_logs")) > 0 })
	if !w.wasAsked("hunter2", "cust_1") {
		t.Error("the watch did not run as it was written")
	}
	read := w.rest(t, http.MethodGet, path, nil, http.StatusOK)
	wantMasked(t, map[string]any{
		"the reply": made, "REST": read, "the list": w.page(t, "/watches"), "the page": w.page(t, path),
		"the tool": w.agent.Call(t, "get_alert_config", nil).Text, "the audit log": w.Audit(t),
	})

	terms := read["where"].([]any)
	w.rest(t, http.MethodPatch, path, testenv.Args{"name": read["name"],
		"where": []any{terms[1], terms[0]}}, http.StatusOK)
	changed := testenv.Args{"where": []testenv.Args{{"field": "body", "contains": "id [masked]"}}}
	w.rest(t, http.MethodPatch, path, changed, http.StatusBadRequest)
	stored, err := running.Watches.Get(t.Context(), outbox.RefTo(w.ID, fmt.Sprint(made["id"])))
	must(t, err)
	if got := fmt.Sprintf("%s", stored.Where); stored.Name != "for cust_2" ||
		!strings.Contains(got, "cust_1") || !strings.Contains(got, "hunter2") {
		t.Errorf("after the edits the watch %q has %s", stored.Name, got)
	}
}

func TestSecretsInADashboardAreMaskedAndSurviveAnEdit(t *testing.T) {
	w := newWriter(t, testenv.Start(t))
	apply := func(name string, arguments testenv.Args) testenv.Result {
		return w.agent.Call(t, name, w.agent.DryRun(t, name, arguments)).WantOK(t)
	}
	const query = `{service_name="a"} |= "password=hunter2" |= "$who"`
	written := testenv.Args{
		"name": "For cust_1", "variables": []testenv.Args{{"name": "who", "default": "cust_2"}},
		"panels": []testenv.Args{
			{"name": "Of cust_3", "queries": []testenv.Args{{"telemetry": "logs", "expr": query}}},
			{"name": "Notes", "visualization": testenv.Args{"type": "markdown", "content": "Ask cust_4"}},
		},
	}
	created := apply("create_dashboard", testenv.Args{"dashboard": written,
		"metadata": testenv.Args{"owner": "cust_5"}})
	id := testenv.Data[map[string]any](t, created)["dashboard"].(map[string]any)["id"].(string)
	read, path := w.agent.Call(t, "get_dashboard", testenv.Args{"id": id}), "/dashboards/"+id
	edit := testenv.Data[testenv.Args](t, read)
	edit["dashboard"].(map[string]any)["description"] = "edited"
	apply("update_dashboard", testenv.Args{"id": id, "dashboard": edit["dashboard"],
		"metadata": edit["metadata"]})
	byREST := w.rest(t, http.MethodGet, path, nil, http.StatusOK)
	w.rest(t, http.MethodPut, path, testenv.Args{"dashboard": byREST["dashboard"]}, http.StatusOK)
	w.rest(t, http.MethodPost, path+"/restore", testenv.Args{"version": 3}, http.StatusOK)
	w.agent.Call(t, "create_dashboard", testenv.Args{"dashboard": edit["dashboard"]}).
		WantError(t, fault.InvalidArgument, "holds [masked]")

	w.wasAsked()
	page := w.page(t, path)
	if !w.wasAsked(`|= "password=hunter2" |= "cust_2"`) {
		t.Errorf("after the edits, Loki was asked %s", w.asked.String())
	}
	taken := apply("create_dashboard_snapshot", testenv.Args{"dashboard_id": id})
	snapshot := testenv.Data[map[string]any](t, taken)["snapshot"].(map[string]any)["id"].(string)
	shown := map[string]any{
		"the reply": created.Text, "get_dashboard": read.Text, "REST": byREST, "the page": page,
		"the list": w.page(t, "/dashboards"), "its versions": w.page(t, path+"/versions"),
		"its export":    w.page(t, path+"/grafana.json"),
		"its snapshot":  w.page(t, "/dashboards/snapshots/"+snapshot),
		"the audit log": w.Audit(t),
	}
	for name, arguments := range map[string]testenv.Args{
		"list_dashboards": {}, "validate_dashboard": {"id": id}, "delete_dashboard": {"id": id},
		"get_dashboard_snapshot": {"id": snapshot},
	} {
		shown[name] = w.agent.Call(t, name, arguments).WantOK(t).Text
	}
	wantMasked(t, shown)

	w.rest(t, http.MethodDelete, "/mask-patterns?pattern=cust_%5Cd%2B", nil, http.StatusNoContent)
	for _, kept := range []string{"For cust_1", "Of cust_3", "Ask cust_4", "cust_5"} {
		if text := w.agent.Call(t, "get_dashboard",
			testenv.Args{"id": id}).Text; !strings.Contains(text, kept) {
			t.Errorf("the edits lost %q: %s", kept, text)
		}
	}
}
