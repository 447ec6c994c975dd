package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/relay"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/token"
)

func (p pair) nameEachError(t *testing.T) {
	org := p.near.NewOrg(t)
	made, agents := org.Tunnel(t, "office"), p.agents(t, org)
	for instance, url := range map[string]string{
		"unlisted": "http://tempo.internal:3200", "unknown": "http://gone.internal:3100", "down": "http://backend.internal:1",
	} {
		org.Add(t, instance, datasource.Loki, datasource.Settings{URL: &url, Tunnel: &made.Name})
	}
	want := func(instance string, kind fault.Kind, phrases ...string) {
		t.Helper()
		for _, agent := range agents {
			testenv.Eventually(t, testenv.Patience, "the error says "+phrases[0], func() bool {
				return strings.Contains(agent.Call(t, "loki_labels", args{"instance": instance}).Text, phrases[0])
			})
			agent.Call(t, "loki_labels", args{"instance": instance}).WantError(t, kind, append(phrases, "cannot reach Loki")...)
		}
	}
	want("down", fault.Upstream, "no client is connected", `tunnel "office", and none ever was`)

	running := p.near.TunnelClient(t, made.Token, testenv.AnyPrivate+",gone.internal:3100")
	want("unlisted", fault.Forbidden, "not on the allow-list", "--allow tempo.internal:3200")
	want("unknown", fault.Upstream, "does not resolve", `at the client of tunnel "office"`)
	want("down", fault.Upstream, "refused the connection")

	running.Stop()
	var left time.Time
	testenv.Eventually(t, testenv.Patience, "the client is gone", func() bool {
		found, err := p.near.Tunnels.Get(t.Context(), org.Operator, "office")
		must(t, err)
		left = *found.LastContact()
		return len(found.Connected()) == 0
	})
	agents[1].Call(t, "loki_labels", args{"instance": "down"}).
		WantError(t, fault.Upstream, "no client is connected", "since "+left.Format(time.RFC3339))

	_, err := p.near.Tunnels.Remove(t.Context(), org.Operator, "office")
	must(t, err)
	org.Tunnel(t, "office") // a namesake gets nothing that was meant for the first
	want("down", fault.Upstream, "tunnel has been removed")
}

func (p pair) tryEachClient(t *testing.T) {
	org, loki := p.near.NewOrg(t), newCountingLoki(t, nil)
	made := org.Tunnel(t, "office")
	loki.addTo(t, org, testenv.Private(loki.URL), made.Name)
	p.near.TunnelClient(t, made.Token, "elsewhere.internal:80")
	p.far.TunnelClient(t, made.Token, testenv.AnyPrivate)
	for _, agent := range p.agents(t, org) {
		must(t, loki.ask(t.Context(), agent))
	}
}

func (p pair) stall(t *testing.T) {
	l := p.link(t)
	var stalled []<-chan testenv.Response
	for range 5 {
		for _, agent := range l.agents {
			stalled = append(stalled, l.loki.hold(t, agent)) // which first makes a call that must be answered
		}
	}
	l.loki.Release()
	for _, reply := range stalled {
		if response := testenv.Await(t, reply); !answered(response) {
			t.Errorf("a call that was only slow got %s", response.Body)
		}
	}
}

func (p pair) cutUnderTLS(t *testing.T) {
	org, loki := p.near.NewOrg(t), newCountingLoki(t, nil)
	url, ca := serveTLS(t, loki.Config.Handler)
	defer loki.Release()
	made := org.Tunnel(t, "office")
	p.near.TunnelClient(t, made.Token, url)
	org.Add(t, "", datasource.Loki, datasource.Settings{URL: &url, CA: &ca, Tunnel: &made.Name})
	var inFlight []<-chan testenv.Response
	for _, agent := range p.agents(t, org) { // two calls share each connection
		inFlight = append(inFlight, loki.hold(t, agent), loki.hold(t, agent))
	}
	_, err := p.near.Tunnels.Rotate(t.Context(), org.Operator, made.Name)
	must(t, err)
	for _, reply := range inFlight {
		testenv.ReadResult(t, testenv.Await(t, reply)).WantError(t, fault.Upstream, "the tunnel to Loki broke")
	}
	loki.wantNoneTwice(t)
}

func (p pair) dropped(t *testing.T) {
	l := p.link(t)
	var held []<-chan testenv.Response
	for range 6 {
		held = append(held, l.loki.hold(t, l.agents[0]))
	}
	l.loki.Release()
	for _, reply := range held { // which leaves six idle connections
		testenv.Await(t, reply)
	}
	l.agents[0].Call(t, "loki_label_values", args{"label": "dropped"}).WantError(t, fault.Upstream, "closed the connection")
	l.loki.mu.Lock()
	defer l.loki.mu.Unlock()
	if times := l.loki.asked["/loki/api/v1/label/dropped/values"]; times != 2 {
		t.Errorf("it was sent %d times", times)
	}
}

func (p pair) strippedToken(t *testing.T) {
	var requests atomic.Int64
	proxy := relay.To(t, p.near.URL)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) <= 2 {
			r.Header.Del("Authorization")
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	running := (&testenv.Server{URL: front.URL}).TunnelClient(t, p.near.NewOrg(t).Tunnel(t, "office").Token, testenv.AnyPrivate)
	if !strings.Contains(running.Log(), "a proxy may have stripped it") {
		t.Errorf("the client logged: %s", running.Log())
	}
}

func TestReplicasThatCannotReachEachOtherSaySo(t *testing.T) {
	t.Parallel()
	p := pair{near: testenv.Start(t, func(c *server.Config) { c.Advertise = "127.0.0.1:1" })}
	p.far = p.near.Replica(t)
	l := p.link(t)
	must(t, l.loki.ask(t.Context(), l.agents[0]))
	l.Agent(t, token.Spec{}).On(p.far).Call(t, "loki_labels", nil).WantError(t, fault.Upstream, "does not answer", "SPANGLASS_ADVERTISE")

	for replica, lines := range map[*testenv.Server][]string{
		p.near: {"spanglass_tunnel_connections 2", "spanglass_tunnel_streams 1", `spanglass_tunnel_dials_total{outcome="ok",route="local"} 1`},
		p.far:  {"spanglass_tunnel_connections 0", `spanglass_tunnel_dials_total{outcome="replica_away",route="none"} 1`},
	} {
		metrics, err := testenv.Send(t.Context(), "GET", replica.OpsURL+"/metrics", nil, nil)
		must(t, err)
		for _, line := range lines {
			if !strings.Contains(string(metrics.Body), "\n"+line+"\n") {
				t.Errorf("the metrics lack %s", line)
			}
		}
	}
}
