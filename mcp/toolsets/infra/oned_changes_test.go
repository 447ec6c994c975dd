package infra_test

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"testing"
	"time"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/connectors/opennebula"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/onedtest"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

func readerAt(t *testing.T, url string) *opennebula.Client {
	t.Helper()
	backend, err := egress.NewClient(egress.Config{
		Name: "OpenNebula", URL: url, Dial: (&net.Dialer{}).DialContext, Auth: egress.Auth{Mode: egress.Connector, Secret: onedtest.Reader},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(backend.Close)
	return opennebula.New(backend)
}

func (c realCloud) moves(t *testing.T) {
	// This stands for a cloud whose accounting is larger than a reply may be.
	overflowing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bytes.Contains(body, []byte("one.vmpool.accounting")) {
			w.Header().Set("Content-Length", strconv.Itoa(egress.MaxReplyBytes+1))
			_, _ = w.Write(make([]byte, egress.MaxReplyBytes+1))
			return
		}
		reply, err := testenv.Send(r.Context(), r.Method, c.url+r.URL.Path, http.Header{"Content-Type": {"text/xml"}}, body)
		if err != nil {
			t.Error(err)
		}
		_, _ = w.Write(reply.Body)
	}))
	defer overflowing.Close()
	for _, url := range []string{c.url, overflowing.URL} {
		moves, err := readerAt(t, url).Moves(t.Context(), timespec.Range{Start: c.env.Now.Add(-time.Hour), End: c.env.Now})
		if err != nil || len(moves) != 2 {
			t.Fatalf("got %+v, %v", moves, err)
		}
		c.wantTime(t, "migration", "the first move", moves[0].Time)
		c.wantTime(t, "cold move", "the second move", moves[1].Time)
		if !slices.Equal(moves, []inventory.Move{
			{GuestID: 0, Guest: "web-1", From: "kvm-2", To: "kvm-1", Time: moves[0].Time},
			{GuestID: 6, Guest: "parked", From: "kvm-1", To: "kvm-4", Time: moves[1].Time},
		}) {
			t.Errorf("got %+v", moves)
		}
	}
}

func (c realCloud) commands(t *testing.T) {
	s := site{server: c.server, admin: c.Org.Member(t, person.RoleAdmin)}
	s.Agent = c.Org.Agent(t, token.Spec{Scopes: []principal.Scope{principal.InfraRead, principal.InfraExec}})
	s.allow(t, datasource.OpenNebula, "uptime")
	s.Call(t, execute, args{"vmid": "db-1", "command": "uptime"}).WantError(t, fault.Conflict, "is locked", "onevm unlock 1")
	s.Call(t, execute, args{"vmid": "busy", "command": "uptime"}).WantError(t, fault.Conflict, "another command", "Wait for it")
	want(t, s.Call(t, execute, s.approved(t, "idle", "uptime")), paths{"outcome": `"exited"`, "exit_code": "3", "stdout": `"dead\n"`})
	want(t, s.Call(t, execute, s.approved(t, "killed", "uptime")), paths{"outcome": `"killed"`, "exit_code": "null", "stdout": `"half"`})

	// Another command can start between the last check and ours.
	const busy = 9
	_, err := readerAt(t, c.url).StartCommand(t.Context(), inventory.Target{ID: busy}, []string{"uptime"})
	if !fault.Is(err, fault.Conflict) {
		t.Errorf("got %v", err)
	}
}
