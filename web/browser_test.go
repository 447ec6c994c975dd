package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/browser"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/token"
)

// scene is one server and one Chromium, which the subtests share.
type scene struct {
	server *testenv.Server
	chrome *browser.Browser
}

func (s scene) open(t *testing.T, org *testenv.Org, role person.Role, page string) *browser.Tab {
	t.Helper()
	tab := s.chrome.Tab(t)
	tab.Adopt(s.server.URL, org.Member(t, role).Cookies(t))
	tab.Go(s.server.URL + home(org) + page)
	return tab
}

func TestInChromium(t *testing.T) {
	s := scene{testenv.Start(t, testenv.At(suite.Get(t).Now)), browser.Start(t)}
	t.Run("an admin goes from nothing to an agent's first call", s.firstRun)
	t.Run("an admin imports from Grafana", s.importFromGrafana)
	t.Run("an admin imports the Prometheus of a cloud with its secret", s.importWithCloudSecrets)
	t.Run("an admin is offered a tunnel for a private address, and sees it connect", s.tunnel)
	t.Run("telemetry is drawn by its shape and stays text", s.telemetry)
	t.Run("a list of objects is typed as JSON", s.objectLists)
	t.Run("an admin corrects a convention", s.conventions)
	t.Run("a person approves a plan, and the agent's apply then succeeds", s.approval)
	t.Run("a secret outlives a double click, a reload and Back", s.secretStays)
	t.Run("what was typed outlives a refusal, a reload, Back and a stale page", s.typedStays)
	t.Run("what was typed outlives the session", s.endedSession)
	t.Run("a form with secrets keeps them when it is refused", s.secretsStay)
	t.Run("long names leave the buttons in view", s.longNames)
	t.Run("the overview shows a dead datasource among many", s.deadAmongMany)
	t.Run("names stay text", s.names)
	t.Run("a form on another site changes nothing", s.crossSite)
	t.Run("a phone works by keyboard and without scripts", s.plainPhone)
}

func (s scene) firstRun(t *testing.T) {
	const secret = "the-backends-token"
	backend := guarded(t, func(r *http.Request) bool { return r.Header.Get("Authorization") == "Bearer "+secret })
	tab := s.open(t, s.server.NewOrg(t), person.RoleAdmin, "")
	tab.Review("first-run")
	tab.Submit("Prometheus")
	tab.Fill("URL", backend.URL+"/api/v1/")
	tab.Fill("Authentication", "bearer")
	tab.Fill("Token", "a-wrong-token")
	tab.Click("Check and save")
	tab.Want("401")
	tab.Review("datasource-failed")
	if kept := tab.Value("Token"); kept != "a-wrong-token" {
		t.Errorf("the failed check left %q in the form", kept)
	}

	tab.Fill("Token", secret)
	tab.Submit("Check and save")
	tab.Want("Prometheus is saved", "Healthy", "Waiting for the first call")
	tab.Review("first-run-connect")
	tab.Fill("Token name", "my laptop")
	tab.Submit("Make token")
	tab.Want("Waiting for the first call")
	pasted := regexp.MustCompile(`claude mcp add --transport http spanglass (\S+) --header "Authorization: Bearer (\S+)"`).FindStringSubmatch(tab.Text())
	if pasted == nil {
		t.Fatalf("no snippet in %s", tab.Text())
	}
	agent := &testenv.Agent{URL: pasted[1], Token: pasted[2]}
	tab.Click("Cursor")
	tab.Want(`"Authorization": "Bearer ` + agent.Token + `"`)
	browser.Eval[bool](tab, `navigator.clipboard.writeText = async text => { window.copied = text }, true`)
	tab.Click("Copy: Snippet for Cursor")
	copied := browser.Eval[map[string]string](tab, `(entry => ({url: entry.url, ...entry.headers}))(JSON.parse(copied).mcpServers.spanglass)`)
	if copied["url"] != agent.URL || copied["Authorization"] != "Bearer "+agent.Token {
		t.Errorf("the copied snippet holds %q", copied)
	}

	agent.Call(t, "prometheus_query", testenv.Args{"query": "queue_depth"}).WantOK(t)
	tab.Want("Your agent is connected", "my laptop called prometheus_query")
	tab.Review("token-made")
	tab.Submit("Go to the overview")
	tab.Want("Latest calls", "prometheus_query", "Healthy")
	tab.Review("overview")

	backend.Close()
	tab.Submit("Datasources")
	tab.Want("Failing", "refused")
	tab.Submit("Tokens")
	if strings.Contains(browser.Eval[string](tab, "document.documentElement.outerHTML"), agent.Token) {
		t.Error("the token is shown a second time")
	}
	tab.Click("Revoke")
	tab.Submit("Revoke")
	tab.Want("Token “my laptop” is revoked", "No live tokens")
	if reply, err := agent.Post(t.Context(), testenv.RPC("tools/list", nil)); err != nil || reply.Status != http.StatusUnauthorized {
		t.Errorf("the revoked token got HTTP %d, %v", reply.Status, err)
	}
}

// wantText fails unless the page shows the markup, and has none of its elements.
func wantText(t *testing.T, tab *browser.Tab, name string) {
	t.Helper()
	tab.Want(markup)
	if made := browser.Eval[int](tab, `document.querySelectorAll("#planted, [onerror], body script, [style]").length`); made > 0 {
		t.Errorf("%s: text became %d elements", name, made)
	}
	tab.Review(name)
}

func (s scene) telemetry(t *testing.T) {
	org := loaded(t, s.server)
	tab := s.open(t, org, person.RoleMember, "/playground")
	tab.Review("playground")
	tab.Submit("prometheus_query_range")
	tab.Fill("query", "queue_depth")
	tab.Fill("start", fmt.Sprintf("-%dm", minutes))
	tab.Click("More arguments")
	tab.Fill("step", "5m")
	tab.Submit("Run")
	wantText(t, tab, "playground-series")
	// 0, 50 and 100 on an axis up to 100, drawn downwards.
	if line := browser.Eval[string](tab, `document.querySelector(".chart path").getAttribute("d")`); line != "M0.00 100.00L50.00 50.00L100.00 0.00" {
		t.Errorf("the line is %s", line)
	}

	tab.Go(org.Agent(t, token.Spec{}).Call(t, "loki_query_range", testenv.Args{"query": `{service_name="shop"}`}).Link)
	browser.Eval[bool](tab, `document.querySelector(".logs details").open = true`)
	wantText(t, tab, "playground-logs")
	if lines := browser.Eval[[]string](tab, `[...document.querySelectorAll(".logs .line")].map(e => e.textContent)`); !slices.Equal(lines, []string{markup, "order placed by cust_123456"}) {
		t.Errorf("the lines are %q", lines)
	}

	tab.Submit(traceID)
	bars := browser.Eval[[]string](tab, `[...document.querySelectorAll(".waterfall rect")].map(e => e.getAttribute("x") + " " + e.getAttribute("width"))`)
	if !slices.Equal(bars, []string{"0.00% 100.00%", "25.00% 50.00%"}) {
		t.Errorf("the bars are %q", bars)
	}
	tab.Submit(failedID)
	tab.Want("an attribute's value")
	wantText(t, tab, "playground-trace")

	tab.Go(s.server.URL + home(org) + "/playground/get_slo_status?service_name=shop")
	tab.Want("40% of the error budget is left", "99.94%")
	tab.Review("playground-budget")

	tab.Go(s.server.URL + home(org) + "/playground/prometheus_query?query=queue_depth")
	wantText(t, tab, "playground-table")
	tab.Fill("query", markup)
	if status := tab.Submit("Run"); status != http.StatusBadRequest || tab.Value("query") != markup {
		t.Errorf("a bad query gave HTTP %d, and left %q in the form", status, tab.Value("query"))
	}
	tab.Want("parse error")
	tab.Review("playground-error")

	// The second line of defence: markup that did get into a page would neither run nor load.
	browser.Eval[bool](tab, `document.body.setAttribute("style", "display: none"), true`)
	stopped := browser.Eval[bool](tab, `try { document.body.innerHTML = "<b>"; false } catch { document.body.checkVisibility() }`)
	if complaints := tab.Complaints(); !stopped || len(complaints) == 0 {
		t.Errorf("the policy let a style or markup in; the browser said %q", complaints)
	}
}

func (s scene) names(t *testing.T) {
	org := s.server.NewOrg(t)
	org.Add(t, "", datasource.Prometheus, datasource.Settings{URL: new(suite.Get(t).Prometheus)})
	tab := s.open(t, org, person.RoleOwner, "/tokens/new")
	tab.Fill("Name", markup)
	tab.Review("token-form")
	tab.Submit("Make token")
	wantText(t, tab, "names-token-made")
	agent := &testenv.Agent{URL: s.server.URL + "/mcp", Token: browser.Eval[string](tab, `document.querySelector("pre").textContent`)}
	agent.Call(t, "prometheus_query", testenv.Args{}).WantError(t, fault.InvalidArgument)
	tab.Want(markup + " called prometheus_query, which failed")
	tab.Submit("Go to the overview")
	wantText(t, tab, "names-overview")
	tab.Submit("Tokens")
	wantText(t, tab, "tokens")
	tab.Click("Revoke")
	wantText(t, tab, "tokens-confirm")
	tab.Submit("Revoke")
	wantText(t, tab, "tokens-empty")

	tab.Submit("Masking")
	tab.Fill("Regular expression (RE2)", markup)
	tab.Submit("Add pattern")
	wantText(t, tab, "masking")

	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusInternalServerError)
		fmt.Fprintf(w, `{"status":"error","errorType":"internal","error":%q}`, markup)
	}))
	defer echo.Close()
	org.Add(t, "staging", datasource.Prometheus, datasource.Settings{URL: &echo.URL})
	tab.Submit("Datasources")
	wantText(t, tab, "datasources")
	tab.Submit("Limits")
	tab.Review("limits")
	tab.Go(s.server.URL + home(org) + "/playground/" + url.PathEscape("<b id=planted>"))
	tab.Want("There is no tool")
	tab.Review("not-found")
}

func (s scene) crossSite(t *testing.T) {
	org := s.server.NewOrg(t)
	// Another port of the same host is the hard case: the session's cookie goes along.
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<html><form method=post action="%s/instances"><input name=instance value=forged><button>Win</button></form>`, s.server.URL+home(org))
	}))
	defer other.Close()
	tab := s.open(t, org, person.RoleOwner, "")
	tab.Go(other.URL)
	if status := tab.Submit("Win"); status != http.StatusForbidden {
		t.Errorf("got HTTP %d", status)
	}
	tab.Want("sent from another site")
	tab.Review("cross-site")
	if instances, err := s.server.Sources.Instances(t.Context(), org.ID); err != nil || len(instances) != 1 {
		t.Errorf("the instances are %v, %v", instances, err)
	}
}

func (s scene) plainPhone(t *testing.T) {
	org := s.server.NewOrg(t)
	tab := s.open(t, org, person.RoleAdmin, "")
	tab.WithoutScripts()
	tab.Look(browser.Phone)
	tab.Click("Menu")
	tab.Submit("Datasources")
	tab.Submit("Add a datasource")
	tab.Want("Check and save")
	tab.Do("focus the URL", chromedp.Focus(chromedp.CSS("[name=url]")))
	tab.Load("type the URL", chromedp.KeyEvent(suite.Get(t).Prometheus+kb.Enter))
	tab.Want("Prometheus is saved", "Not checked")

	tab.Do("skip the navigation", chromedp.KeyEvent(kb.Tab+kb.Enter+kb.Tab))
	if at := browser.Eval[string](tab, "document.activeElement.textContent"); at != "Import from Grafana" {
		t.Errorf("the first stop in the content is %.80q", at)
	}
	tab.Submit("Check")
	tab.Want("answers queries")
	tab.Click("Remove")
	tab.Submit("Remove")
	tab.Want("Prometheus is removed")
}
