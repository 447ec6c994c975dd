package main

import (
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/tenancy/token"
)

// nginxIdle is how long nginx lets a proxied connection be silent, unless told otherwise.
const nginxIdle = 60 * time.Second

// startProxy runs Tinyproxy, which wants the user ana and the password s3cret.
func startProxy(t *testing.T) (address string, running process) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, free.Close())
	config := fmt.Sprintf("Listen 127.0.0.1\nPort %d\nBasicAuth ana s3cret\nLogLevel Connect\nTimeout 600\n", free.Addr().(*net.TCPAddr).Port)
	running = spawn(t, exec.Command("tinyproxy", "-d", "-c", write(t, t.TempDir(), "tinyproxy.conf", config))) //nolint:gosec // the test's own
	awaitListener(t, func(address string) (net.Conn, error) { return net.Dial("tcp", address) }, free.Addr().String())
	return free.Addr().String(), running
}

func TestFromACompanysNetwork(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1, time.Now())
	org, loki := s.admin.NewOrg(t), newCountingLoki(t, nil)
	made := org.Tunnel(t, "office")
	loki.addTo(t, org, loki.URL, made.Name)
	agent := s.agents(t, org)[0]
	proxy, tinyproxy := startProxy(t)
	proxied := func(credentials string) shell {
		server := "https://" + strings.Replace(s.front.Address, "127.0.0.1", proxiedName, 1)
		return settings(server, made.Token, "SPANGLASS_TUNNEL_CA_FILE="+s.caFile, "HTTPS_PROXY=http://"+credentials+proxy)
	}
	allow := "--allow " + hostOf(loki.URL)
	client := proxied("ana:s3cret@").start(t, strings.Fields(allow)...)
	must(t, loki.ask(t.Context(), agent))
	idleSince := time.Now()
	if !strings.Contains(tinyproxy.output(), "CONNECT "+proxiedName) {
		t.Errorf("the client went around the proxy: %s", tinyproxy.output())
	}

	t.Run("--check names what is in the way", func(t *testing.T) {
		check := "--check " + allow
		proxied("ana:s3cret@").ends(t, 0, check+",10.2.0.0/24:9090",
			"accepts the token of tunnel "+org.Slug+"/office", "ok   "+hostOf(loki.URL), "skip 10.2.0.0/24:9090")
		proxied("").ends(t, 1, check, "wants a password (HTTP 407)")
		if said := proxied("ana:wrong0ne@").ends(t, 1, check, "refused the user and password"); strings.Contains(said, "wrong0ne") {
			t.Errorf("the password is in: %s", said)
		}
		settings("https://"+s.front.Address, made.Token).ends(t, 1, check, "unknown CA", "--ca-file")
		s.through(s.stripping, made.Token).ends(t, 1, check, "Upgrade header was stripped")
		s.through(s.front, token.Mint("sgt_")).ends(t, 1, check, "no tunnel has this token")
		s.through(s.front, made.Token[:30]).ends(t, 1, check, "copied completely")
		s.through(s.front, made.Token).ends(t, 1, "--check --allow 127.0.0.1:1", "FAIL 127.0.0.1:1: it refused the connection")
		settings(loki.URL, made.Token).ends(t, 1, check, "something other than Spanglass answered")
		if found, err := s.admin.Tunnels.Get(t.Context(), org.Operator, made.Name); err != nil || len(found.Clients) != 1 {
			t.Errorf("a check counts as a client: %+v, %v", found.Clients, err)
		}
	})

	t.Run("an idle connection outlasts nginx's timeout", func(t *testing.T) {
		time.Sleep(time.Until(idleSince.Add(nginxIdle + 3*time.Second)))
		must(t, loki.ask(t.Context(), agent))
		if client.connections() != 2 {
			t.Errorf("the client had to connect again: %s", client.output())
		}
	})
}

func TestBadSettingsAreNamedWithoutTheirSecrets(t *testing.T) {
	t.Parallel()
	const server, secret, allow = "http://127.0.0.1:1", "sgr_hunter2hunter2", "--allow loki.internal:3100"
	good := token.Mint("sgt_")
	for _, c := range []struct {
		shell      shell
		line, want string
	}{
		{nil, "", "SPANGLASS_URL is not set"},
		{settings(server, good), "", "--allow: name each backend"},
		{settings(server, secret), allow, "is not a tunnel's token"},
		{settings(good, server), allow, "holds a token"},
		{settings("http://spanglass.example.com", good), allow, "unencrypted"},
		{settings(server+"/grafana", good), allow, `has the path "/grafana"`},
		{settings(server, good), "--allow loki.internal", "has no port"},
		{settings(server, good), "--allow a.internal:1 " + secret, "follows no flag"},
		{settings(server, good), allow + " --ca-file " + write(t, t.TempDir(), "ca.der", "0\x82"), "no certificate in PEM"},
		{settings(server, good, "HTTPS_PROXY=http://ana:"+secret+"#1@127.0.0.1:1"), allow, "write # as %23"},
	} {
		if said := c.shell.ends(t, misconfigured, c.line, c.want); strings.Contains(said, secret) || strings.Contains(said, good) {
			t.Errorf("a secret is in: %s", said)
		}
	}
}
