package allow_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"testing"

	"example.com/spanglass/cmd/spanglass-tunnel/allow"
	"example.com/spanglass/internal/dial"
	"example.com/spanglass/internal/tunnelwire"
)

func TestRulesAreReadAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"loki.internal:3100,10.2.0.0/24:9090":      "loki.internal:3100 10.2.0.0/24:9090",
		" \"Loki.Internal.:3100\", a:1,\na:1,":     "loki.internal:3100 a:1",
		"https://grafana.internal/d/x http://a":    "grafana.internal:443 a:80",
		"http://ana:pw@10.0.0.5:2633/RPC2":         "10.0.0.5:2633",
		"[fd00::5]:9090 fd00::/8:1 [fd00::/16]:2":  "[fd00::5]:9090 [fd00::/8]:1 [fd00::/16]:2",
		"*.monitoring.svc:9090-9095 10.2.0.7/24:1": "*.monitoring.svc:9090-9095 10.2.0.0/24:1",
	} {
		list, err := allow.Parse(typed)
		if got := strings.Join(list.Strings(), " "); err != nil || got != want {
			t.Errorf("%q gave %q, %v; want %q", typed, got, err, want)
		}
	}
}

func TestABadRuleIsNamed(t *testing.T) {
	var many []string
	for n := range tunnelwire.MostRules + 1 {
		many = append(many, fmt.Sprint("a:", n+1))
	}
	for typed, want := range map[string]string{
		"loki.internal": "has no port", "10.2.0.0/24": "has no port", "[fd00::5]": "has no port", "fd00::5": "needs brackets",
		"a:0": "a port from 1", "a:*": "a port from 1", "a:9-1": "a port from 1", "a:65536": "a port from 1",
		"*:80": "does not start with", ":80": "does not start with", "10.2.0.300:80": "does not start with",
		"10.2.0.0/33:80": "does not start with", "a*.b:80": "does not start with",
		"http://10.2.0.0/24:9090": "takes no scheme", "http://[fd00::]/8:9090": "takes no scheme",
		"169.254.169.254:80": "never allowed", "0.0.0.0:80": "never allowed", "[::ffff:169.254.169.254]:80": "never allowed",
		"ftp://ana:hunter2@a": `"ftp://a" is not an http`, "ana:hunter2@a:80": `"a:80"`, strings.Join(many, ","): "the most is 200",
	} {
		if _, err := allow.Parse(typed); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40q gave %v, want %q", typed, err, want)
		}
	}
}

// Nothing is resolved or dialled here: the network is a table, and every dial is refused.
func TestOnlyWhatARuleCoversIsDialled(t *testing.T) {
	list, err := allow.Parse("loki.internal:3100, *.mon.svc:9090-9091, 10.2.0.0/24:9090, 0.0.0.0/0:80, [::/0]:80")
	if err != nil {
		t.Fatal(err)
	}
	zone := map[string]string{
		"loki.internal": "10.9.0.1", "LOKI.internal.": "10.9.0.1", "a.mon.svc": "10.9.0.2", "mon.svc": "10.9.0.3",
		"demon.svc": "10.9.0.4", "mixed.internal": "10.3.0.1 10.2.0.8", "rebound.mon.svc": "169.254.169.254",
	}
	for address, want := range map[string]struct {
		dialled  string
		refusal  tunnelwire.Refusal
		isUnseen bool
	}{
		"loki.internal:3100":          {dialled: "10.9.0.1:3100"},
		"LOKI.internal.:3100":         {dialled: "10.9.0.1:3100"},
		"a.mon.svc:9091":              {dialled: "10.9.0.2:9091"},
		"10.2.0.8:9090":               {dialled: "10.2.0.8:9090"},
		"[::ffff:10.2.0.8]:9090":      {dialled: "10.2.0.8:9090"},
		"mixed.internal:9090":         {dialled: "10.2.0.8:9090"},
		"loki.internal:22":            {refusal: tunnelwire.NotAllowed, isUnseen: true},
		"other.internal:3100":         {refusal: tunnelwire.NotAllowed, isUnseen: true},
		"10.9.0.1:3100":               {refusal: tunnelwire.NotAllowed},
		"10.2.1.8:9090":               {refusal: tunnelwire.NotAllowed},
		"mon.svc:9090":                {refusal: tunnelwire.NotAllowed},
		"demon.svc:9090":              {refusal: tunnelwire.NotAllowed},
		"[fd00::1%x.mon.svc]:9090":    {refusal: tunnelwire.NotAllowed},
		"loki.internal":               {refusal: tunnelwire.NotAllowed},
		"loki.internal:68636":         {refusal: tunnelwire.NotAllowed},
		"rebound.mon.svc:9090":        {refusal: tunnelwire.NeverAllowed},
		"169.254.169.254:80":          {refusal: tunnelwire.NeverAllowed},
		"100.100.100.200:80":          {refusal: tunnelwire.NeverAllowed},
		"0.0.0.0:80":                  {refusal: tunnelwire.NeverAllowed},
		"[64:ff9b::a9fe:a9fe]:80":     {refusal: tunnelwire.NeverAllowed},
		"[::ffff:169.254.169.254]:80": {refusal: tunnelwire.NeverAllowed},
		"gone.mon.svc:9090":           {refusal: tunnelwire.Unresolved},
	} {
		dialled, wasLookedUp := "", false
		_, err := list.Dial(t.Context(), dial.Network{
			Resolve: func(_ context.Context, host string) (found []netip.Addr, _ error) {
				wasLookedUp = true
				for text := range strings.FieldsSeq(zone[host]) {
					found = append(found, netip.MustParseAddr(text))
				}
				return found, nil
			},
			Dial: func(_ context.Context, address netip.AddrPort) (net.Conn, error) {
				dialled += address.String()
				return nil, syscall.ECONNREFUSED
			},
		}, address)
		if want.dialled != "" {
			want.refusal = tunnelwire.Refused
		}
		if dialled != want.dialled || !errors.Is(err, want.refusal) || (want.isUnseen && wasLookedUp) {
			t.Errorf("%s: dialled %q and gave %v, after a look-up: %v; want %+v", address, dialled, err, wasLookedUp, want)
		}
	}
}
