package dashboards_test

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/browser"
	"example.com/spanglass/insight/panels"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/person"
)

func (w world) severalValues(t *testing.T) {
	agent, counted := w.wholeTenant(t), w.counted()
	const total = `,{"type":"aggregate","function":{"$count":[]},"as":"n"}]`
	id := create(t, agent, args{"name": "Several", "time_range": "30m", "variables": []args{
		{"name": "service", "multi": true, "default": []string{"payments", "cart"}},
		{"name": "desk", "multi": true, "default": []string{"cart", "checkout"}},
		{"name": "one", "default": "x"},
	}, "panels": []args{
		panelOf("Pods", "stat", "promql", `sum(up{job="$service"})`),
		panelOf("Lines", "stat", "log_ql", `sum(count_over_time({service_name="$service"}[$__range]))`),
		panelOf("Pipeline", "stat", "log_json", `[{"type":"filter","query":{"$eq":["ServiceName","$service"]}}`+total),
		panelOf("Requests", "stat", "trace_ql", `{resource.service.name="$service" && kind=server} | count_over_time()`),
		panelOf("Desks", "stat", "log_ql", `sum(count_over_time({service_name="archive"} | desk="$desk" [7d]))`),
	}})
	check := func(variables args, wants map[string]int) {
		t.Helper()
		found := agent.Snapshot(t, args{"dashboard_id": id, "variables": variables})
		for name, want := range wants {
			if got := found[name][0]; figureOf(got) != want {
				t.Errorf("with %v, %s is %d, want %d: %s %s", variables, name, figureOf(got), want, got.Query, got.Message)
			}
		}
	}
	lines := linesOf(counted["payments"]) + linesOf(counted["cart"])
	check(args{}, map[string]int{
		"Pods": w.podsOf("payments") + w.podsOf("cart"), "Lines": lines, "Pipeline": lines,
		"Requests": counted["payments"].Requests + counted["cart"].Requests,
		"Desks":    2, // and not cart-v2
	})
	lines = linesOf(counted["cart"])
	check(args{"service": []string{"cart", "pay.*", `x"}|frontend`}, "desk": []string{"a.b", "c..t"}}, map[string]int{
		"Pods": w.podsOf("cart"), "Lines": lines, "Pipeline": lines, "Requests": counted["cart"].Requests, "Desks": 1,
	})
	agent.Call(t, "validate_dashboard", args{"id": id, "variables": args{"one": []string{"a", "b"}}}).
		WantError(t, fault.InvalidArgument, "$one takes one value")
}

// marked returns a dashboard with every setting, in an organisation that has had three deploys.
func (w world) marked(t *testing.T) (*testenv.Agent, string) {
	agent := w.tenant(t, datasource.Prometheus)
	script := agent.Org.Script(t)
	script.Token = agent.Org.Agent(t, everyScope()).Token
	for i, service := range []string{"ledger", "billing", "search"} {
		at := w.Now.Add(-time.Duration(5+7*i) * time.Minute)
		body := args{"service_name": service, "event_name": "deploy", "version": "2.1", "time": at}
		testenv.Decode[args](t, script.Send(t, http.MethodPost, "/changes", body), http.StatusCreated)
	}
	memory, slow := panelOf("Memory", "line", "promql", `process_resident_memory_bytes`), panelOf("Slow", "line", "promql", `sum(up{job="$job"}) * 9000`)
	memory["unit"], slow["unit"] = "bytes", "ms"
	memory["queries"].([]args)[0]["legend"] = "{{pod}}"
	definition := args{
		"name": "Marked", "time_range": "30m", "change_events": args{"service": "$team"},
		"variables": []args{
			{"name": "job", "display_name": "Job", "source": "job", "multi": true, "include_all": true, "default": "cart"},
			{"name": "team", "values": []string{"ledger", "billing", "search"}, "multi": true, "default": []string{"ledger", "search"}},
		},
		"panels": []args{memory, slow, panelOf("Pods", "stat", "promql", `sum(up{job="$job"})`)},
	}
	type item struct {
		ID string `json:"id"`
	}
	return agent, testenv.Decode[item](t, script.Send(t, http.MethodPost, "/dashboards", args{"dashboard": definition}), http.StatusCreated).ID
}

func (w world) settingsAreCarried(t *testing.T) {
	agent, id := w.marked(t)
	taken := write(t, agent, "create_dashboard_snapshot", args{"dashboard_id": id})
	got := testenv.Data[struct {
		Snapshot struct {
			Window struct {
				Start time.Time `json:"start"`
			} `json:"window"`
		} `json:"snapshot"`
		Variables args           `json:"variables"`
		Changes   panels.Changes `json:"changes"`
	}](t, agent.Call(t, "get_dashboard_snapshot", args{"id": taken.Snapshot.ID}))
	var events []string
	for _, event := range got.Changes.Events {
		events = append(events, event.String())
	}
	if !slices.Equal(events, []string{"ledger deploy: 2.1", "search deploy: 2.1"}) || got.Variables["job"] != "cart" ||
		len(got.Variables["team"].([]any)) != 2 || !got.Snapshot.Window.Start.Equal(w.Now.Add(-30*time.Minute)) {
		t.Errorf("the snapshot has %q in %+v", events, got)
	}
	agent.Org.Mask(t, "ledg[a-z]+")
	if text := agent.Call(t, "get_dashboard_snapshot", args{"id": taken.Snapshot.ID}).WantOK(t).Text; strings.Contains(text, "ledger") {
		t.Errorf("a later pattern is not applied: %s", text)
	}

	var model args
	must(t, json.Unmarshal([]byte(agent.Org.Member(t, person.RoleMember).Get(t, pageOf(agent, "/"+id+"/grafana.json")).Body), &model))
	compact, err := json.Marshal(model, json.Deterministic(true))
	must(t, err)
	for _, want := range []string{
		`"time":{"from":"now-30m","to":"now"}`, `"multi":true`, `"search"]}`, `up{job=~\"(?:${job})\"}`, `"enable":true`,
	} {
		if !strings.Contains(string(compact), want) {
			t.Errorf("the export lacks %s: %s", want, compact)
		}
	}
}

func (w world) choicesInChromium(t *testing.T, tab *browser.Tab) {
	agent, id := w.marked(t)
	tab.Adopt(w.server.URL, agent.Org.Member(t, person.RoleMember).Cookies(t))
	want := func(jobs, length string, pods int) {
		t.Helper()
		const state = `[new FormData(document.querySelector(".toolbar")).getAll("var-job").join(), ` +
			`document.querySelector("[name=range]").value, document.querySelector(".figures strong").textContent].join(" ")`
		wanted := jobs + " " + length + " " + strconv.Itoa(pods)
		if got := browser.Eval[string](tab, state); got != wanted {
			t.Errorf("the page has %q, want %q", got, wanted)
		}
	}
	tab.Go(w.server.URL + pageOf(agent, "/"+id))
	want("cart", "30m", w.podsOf("cart"))
	marks := browser.Eval[[]string](tab, `[...document.querySelectorAll("[aria-label=Slow] .mark title")].map(e => e.textContent)`)
	if len(marks) != 2 || marks[0] != w.Now.Add(-5*time.Minute).UTC().Format(time.DateTime)+" UTC\nledger deploy: 2.1" {
		t.Errorf("the marks are %q", marks)
	}
	colours := browser.Eval[[]string](tab, `[...document.querySelectorAll("[aria-label=Memory] .lines path:not(.dots)")].map(e => getComputedStyle(e).stroke)`)
	if distinct := slices.Compact(slices.Sorted(slices.Values(colours))); len(colours) <= 8 || len(distinct) != len(colours) || slices.Contains(colours, "none") {
		t.Errorf("the lines have the colours %q", colours)
	}
	tab.Click("2 changes")
	tab.Click("Job: cart")
	tab.Click("payments")
	tab.Review("dashboard-several")
	tab.Submit("Apply")
	want("cart,payments", "30m", w.podsOf("cart")+w.podsOf("payments"))

	back := func(to string) {
		browser.Eval[bool](tab, `history.back(), true`)
		testenv.Eventually(t, testenv.Patience, "Back", func() bool { return !strings.Contains(tab.URL(), to) })
		tab.Want("Pods")
	}
	tab.Fill("Time range", "15m")
	testenv.Eventually(t, testenv.Patience, "the page follows the list", func() bool { return strings.Contains(tab.URL(), "range=15m") })
	tab.Want("Pods")
	back("range=15m")
	want("cart,payments", "30m", w.podsOf("cart")+w.podsOf("payments"))
	back("payments")
	want("cart", "30m", w.podsOf("cart"))
}
