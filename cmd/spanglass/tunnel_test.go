package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/secret"
)

func TestACommandChecksADatasourceThroughTheReplicaThatHoldsItsTunnel(t *testing.T) {
	t.Parallel()
	old, fresh := secret.NewKey(), secret.NewKey()
	// In the middle of a rotation, two processes have the master keys in either order.
	replica := testenv.Start(t, withKeys(t, old+","+fresh))
	operator := shell{"SPANGLASS_DATABASE_URL=" + replica.DatabaseURL, "SPANGLASS_MASTER_KEY=" + fresh + "," + old}
	loki := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/loki/api/v1/labels" {
			_, _ = io.WriteString(w, `{"status":"success","data":["app"]}`)
			return
		}
		_, _ = io.WriteString(w, `{"status":"success","data":{"resultType":"streams","result":[]}}`)
	}))
	t.Cleanup(loki.Close)
	operator.ok(t, "org create acme")
	const office = " --org acme --name office"
	token := operator.ok(t, "tunnel create"+office)
	if !regexp.MustCompile(`^sgt_[a-z2-7]+\n$`).MatchString(token) {
		t.Fatalf("it printed %q", token)
	}
	add := "datasource add --org acme --kind loki --url " + loki.URL
	operator.fails(t, "through a tunnel", add)
	operator.fails(t, "no client is connected", add+" --tunnel office")
	running := replica.TunnelClient(t, token, loki.URL)
	operator.ok(t, add+" --tunnel office")
	if listed := operator.ok(t, "tunnel list --org acme"); !regexp.MustCompile(`office +connected +1 +20\S+ +datasource default/loki`).MatchString(listed) {
		t.Errorf("the tunnels are listed as %s", listed)
	}
	if listed := operator.ok(t, "datasource list --org acme"); !strings.HasSuffix(listed, " office\n") {
		t.Errorf("the datasources are listed as %s", listed)
	}

	if rotated := operator.ok(t, "tunnel rotate"+office); rotated == token || testenv.Await(t, running.Ended) == nil {
		t.Errorf("the old token still works")
	}
	if _, notice, code := operator.run("tunnel remove" + office); code != 0 || !strings.Contains(notice, "datasource default/loki") {
		t.Errorf("the removal exited with %d, and said %s", code, notice)
	}
	operator.fails(t, "tunnel has been removed", "datasource check --org acme --kind loki")
	operator.with("SPANGLASS_ADVERTISE=:8080").fails(t, "SPANGLASS_ADVERTISE", "serve --listen 127.0.0.1:0")
}
