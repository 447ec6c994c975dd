package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/grafanatest"
	"example.com/spanglass/dev/testenv/opennebulatest"
	"example.com/spanglass/dev/testenv/proxmoxtest"
	"example.com/spanglass/dev/testenv/relay"
	"example.com/spanglass/tenancy/datasource"
)

func send(t *testing.T, admin testenv.Script, method, path string, body any, status int, phrases ...string) args {
	t.Helper()
	response := admin.Send(t, method, path, body)
	reply := testenv.Decode[args](t, response, status)
	for _, phrase := range phrases {
		if !strings.Contains(string(response.Body), phrase) {
			t.Errorf("%s %s: %q is not in %s", method, path, phrase, response.Body)
		}
	}
	return reply
}

func serveTLS(t *testing.T, handler http.Handler) (url, ca string) {
	secure := httptest.NewUnstartedServer(handler)
	secure.EnableHTTP2 = true
	secure.StartTLS()
	t.Cleanup(secure.Close)
	return secure.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
}

func (p pair) everyKind(t *testing.T) {
	org := p.far.NewOrg(t)
	p.near.TunnelClient(t, org.Tunnel(t, "office").Token, testenv.AnyPrivate+",127.0.0.1:1-65535")
	admin, env := org.Script(t), suite.Get(t)

	// Only a tunnel leads to that name, so whatever this hears has come through one.
	heard := make(chan string, 1000)
	witness := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		heard <- r.URL.Path
		w.WriteHeader(http.StatusTeapot)
	}))
	t.Cleanup(witness.Close)
	for _, kind := range datasource.Kinds() {
		prefix := "/of-" + string(kind)
		source := args{"kind": kind, "url": testenv.Private(witness.URL) + prefix, "tunnel": "office", "secret": proxmoxtest.Token}
		if kind == datasource.OpenNebula {
			source["secret"] = opennebulatest.Session
		}
		admin.Send(t, "POST", "/datasources", source)
		for path := ""; !strings.HasPrefix(path, prefix); {
			path = testenv.Await(t, heard)
		}
	}

	// TLS and HTTP/2 run inside a stream, from the replica to the backend.
	secure, ca := serveTLS(t, relay.To(t, env.Prometheus))
	example := opennebulatest.Example(time.Now())
	cloud := opennebulatest.Start(t, example)
	for _, source := range []args{
		{"kind": "prometheus", "url": secure, "ca": ca},
		{"kind": "alertmanager", "url": testenv.Private(env.Alertmanager)},
		{"kind": "opennebula", "url": testenv.Private(cloud.URL), "secret": opennebulatest.Session},
	} {
		source["tunnel"] = "office"
		send(t, admin, "POST", "/datasources", source, 201, `"tunnel":"office"`, `"checked"`)
	}
	for _, agent := range p.agents(t, org) {
		agent.Call(t, "prometheus_query", args{"query": "1"}).WantOK(t)
		if nodes := agent.Call(t, "get_nodes", nil).WantOK(t); !strings.Contains(nodes.Text, example.Hosts[0].Name) {
			t.Errorf("got %s", nodes.Text)
		}
	}
}

func (p pair) secretAgain(t *testing.T) {
	org := p.near.NewOrg(t)
	org.Tunnel(t, "office")
	org.Tunnel(t, "lab")
	admin := org.Script(t)
	source := args{"kind": "loki", "url": "http://loki.internal", "tunnel": "Office ", "secret": "one", "no_check": true}
	path := fmt.Sprint("/datasources/", send(t, admin, "POST", "/datasources", source, 201, `"tunnel":"office"`)["id"])
	for _, name := range []string{"lab", ""} {
		send(t, admin, "PATCH", path, args{"tunnel": name, "no_check": true}, 400, "enter the secret again")
	}
	send(t, admin, "PATCH", path, args{"tunnel": "ofice", "no_check": true}, 400, `Did you mean \"office\"`)
	send(t, admin, "PATCH", path, args{"tunnel": "office", "headers": args{"X-Scope-OrgID": "a"}, "no_check": true}, 200)
	send(t, admin, "PATCH", path, args{"tunnel": "lab", "secret": "two", "headers": args{}, "no_check": true}, 200, `"tunnel":"lab"`)

	send(t, admin, "DELETE", "/tunnels/lab", nil, 204)
	org.Tunnel(t, "lab")
	send(t, admin, "PATCH", path, args{"no_check": true}, 200, `"tunnel":"(removed)"`)
	send(t, admin, "PATCH", path, args{"tunnel": "lab", "no_check": true}, 400, "enter the secret again")
	if direct := send(t, admin, "PATCH", path, args{"tunnel": "", "secret": "three", "no_check": true}, 200); direct["tunnel"] != nil {
		t.Errorf("it still has a tunnel: %v", direct)
	}
}

func (p pair) importFromGrafana(t *testing.T) {
	org := p.far.NewOrg(t)
	for _, name := range []string{"office", "lab", "spare"} {
		p.near.TunnelClient(t, org.Tunnel(t, name).Token, testenv.AnyPrivate)
	}
	fake := grafanatest.Start(t, grafanatest.Org{Datasources: []grafanatest.Datasource{
		{UID: "a", Name: "Metrics", Type: "prometheus", URL: suite.Get(t).Prometheus},
	}})
	admin, address := org.Script(t), testenv.Private(fake.URL)
	imports := func(asked args, outcome string, want ...string) {
		t.Helper()
		response := admin.Send(t, "POST", "/datasources/import-grafana", asked)
		if strings.Count(string(response.Body), `"outcome":"`+outcome) != 2 {
			t.Errorf("%v should have both %s: %s", asked, outcome, response.Body)
		}
		instances, err := p.far.Sources.Instances(t.Context(), org.ID)
		must(t, err)
		var got []string
		for _, instance := range instances {
			for _, source := range instance.Datasources {
				got = append(got, source.Tunnel.Name)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("after %v the datasources go through %v, want %v", asked, got, want)
		}
	}
	imports(args{"url": address, "secret": grafanatest.Token, "tunnel": "office"}, "added", "office", "office")
	p.agents(t, org)[0].Call(t, "prometheus_query", args{"query": "1"}).WantOK(t)
	imports(args{}, "unchanged", "office", "office")
	// The same name on another network is another Grafana.
	imports(args{"url": address, "secret": grafanatest.Token, "tunnel": "lab"}, "added", "office", "office", "lab", "lab")
	send(t, admin, "POST", "/datasources/import-grafana", args{"tunnel": "spare"}, 400, "enter the secret again")
	imports(args{"secret": grafanatest.Token, "tunnel": "spare"}, "updated", "spare", "spare", "lab", "lab")
}

func (p pair) webhooks(t *testing.T) {
	l := p.link(t)
	posts := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		posts <- r.URL.Path
	}))
	t.Cleanup(receiver.Close)
	admin, address := l.Script(t), testenv.Private(receiver.URL)
	l.Tunnel(t, "lab")
	for route, settings := range map[string]args{
		"/destinations": {"kind": "webhook", "url": address + "/destinations"},
		"/watches":      {"threshold": 1e9, "webhook_url": address + "/watches"},
	} {
		settings["name"], settings["tunnel"] = "inside", "office"
		path := fmt.Sprint(route, "/", send(t, admin, "POST", route, settings, 201, `"tunnel":"office"`)["id"])
		admin.Send(t, "POST", path+"/test", nil)
		if got := testenv.Await(t, posts); got != route {
			t.Errorf("the post of %s went to %s", route, got)
		}
		send(t, admin, "PATCH", path, args{"tunnel": "lab"}, 400, "enter the URL again")
		send(t, admin, "PATCH", path, args{"name": "renamed"}, 200, `"tunnel":"office"`)
	}
	send(t, admin, "GET", "/tunnels/office", nil, 200, `["datasource default/loki","destination renamed","watch renamed"]`)
	send(t, admin, "POST", "/watches", args{"name": "silent", "threshold": 1, "tunnel": "lab"}, 400, "no webhook_url")

	unlisted := args{"name": "unlisted", "kind": "webhook", "url": "http://hooks.internal:8000/s3cret-path", "tunnel": "office"}
	send(t, admin, "POST", "/destinations", unlisted, 201)
	admin.Send(t, "POST", "/destinations/unlisted/test", nil)
	testenv.Eventually(t, testenv.Patience, "the failure names the flag, and not the path", func() bool {
		said := string(admin.Send(t, "GET", "/destinations/unlisted/messages", nil).Body)
		time.Sleep(200 * time.Millisecond)
		return strings.Contains(said, "--allow hooks.internal:8000") && !strings.Contains(said, "s3cret")
	})
}
