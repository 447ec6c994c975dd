package web_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/browser"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/person"
)

func (s scene) tunnel(t *testing.T) {
	org, address := s.server.NewOrg(t), testenv.Private(suite.Get(t).Prometheus)
	form := s.open(t, org, person.RoleAdmin, "/datasources/new?kind=prometheus")
	for _, private := range []string{"http://10.2.0.7:9090", address} {
		form.Fill("URL", private)
		form.Click("Check and save")
		form.Want("Reach it through a tunnel")
	}
	form.Want("does not resolve")
	form.Review("tunnel-offer")

	tab := s.open(t, org, person.RoleAdmin, "")
	tab.Go(browser.Eval[string](form, `document.querySelector("[data-offer] a").href`))
	tab.Fill("Name", "office")
	tab.Review("tunnel-new")
	tab.Submit("Make tunnel")
	tab.Want("Waiting for a client")
	pasted := regexp.MustCompile(`SPANGLASS_URL=(\S+) \\\s+SPANGLASS_TUNNEL_TOKEN=(\S+) \\\s+spanglass-tunnel --allow (\S+)`).
		FindStringSubmatch(tab.Text())
	if pasted == nil || pasted[1] != s.server.URL || "http://"+pasted[3] != address {
		t.Fatalf("the command is not whole: %s", tab.Text())
	}
	client := s.server.TunnelClient(t, pasted[2], pasted[3])
	tab.Want("Connected.", "allows "+pasted[3])
	tab.Review("tunnel-connected")

	// Back in the first tab, the form still has its URL, and now the tunnel.
	browser.Eval[bool](form, `dispatchEvent(new Event("focus"))`)
	testenv.Eventually(t, testenv.Patience, "the new tunnel is chosen", func() bool { return form.Value("Tunnel") == "office" })
	form.Submit("Check and save")
	form.Want("Through tunnel office", "Healthy")
	form.Review("tunnel-datasource")

	client.Stop()
	testenv.Eventually(t, testenv.Patience, "the page says that the client is gone", func() bool {
		tab.Go(s.server.URL + home(org) + "/tunnels/office")
		return strings.Contains(tab.Text(), "Gone")
	})
	s.server.TunnelClient(t, pasted[2], pasted[3]+",*.mon.svc:9090")
	tab.Want("Connected", "*.mon.svc:9090", "datasource default/prometheus", "just now")
	tab.Review("tunnel")
	tab.Submit("Tunnels")
	tab.Want("1 client")
	tab.Review("tunnels")
}

func TestAFormNeverSendsWhatUsedARemovedTunnelDirectly(t *testing.T) {
	t.Parallel()
	server := testenv.Start(t)
	org := server.NewOrg(t)
	admin, made := org.Member(t, person.RoleAdmin), org.Tunnel(t, "office")
	org.Add(t, "", datasource.Loki, datasource.Settings{URL: new("http://loki.internal"), Tunnel: &made.Name})
	wantDone(t, admin, admin.Post(t, home(org)+"/tunnels/"+made.ID.String()+"/remove", nil), "is removed")
	edit := home(org) + "/datasources/edit?kind=loki"
	want(t, admin.Get(t, edit), http.StatusOK, `value="(removed)" selected`)
	posted := url.Values{"url": {"http://loki.internal"}, "tunnel": {"(removed)"}, "mode": {"none"}, "no_check": {"on"}}
	wantDone(t, admin, admin.Post(t, edit, posted), "Through tunnel (removed)")

	// A link or a client chooses the allow-list, and an admin pastes it into a shell.
	page := admin.Post(t, home(org)+"/tunnels", url.Values{"name": {"lab"}, "allow": {"a:1';reboot;'\n$(reboot)"}})
	wantDone(t, admin, page, `--allow 'a:1?;reboot;??$(reboot)'`)
}
