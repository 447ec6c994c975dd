package teams_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/pyroscopetest"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/team"
)

func TestThePreviewOutlivesABackendThatFails(t *testing.T) {
	var store pyroscopetest.Store
	for _, name := range []string{own, other} {
		store.Profiles = append(store.Profiles, pyroscopetest.Profile{
			Service: name + "-api", Type: "process_cpu:cpu:nanoseconds:cpu:nanoseconds", Time: time.Now().Add(-time.Minute),
			Labels: map[string]string{"namespace": name}, Stacks: map[string]int64{"main": 1},
		})
	}
	org := testenv.Start(t).NewOrg(t)
	org.Add(t, "", datasource.Pyroscope, datasource.Settings{URL: new(pyroscopetest.Start(t, store))})
	org.Add(t, "", datasource.Loki, datasource.Settings{URL: new("http://loki.test")})
	label := []string{"namespace=" + own}
	org.Team(t, own, team.Settings{Profiles: label, Logs: label, Metrics: label})

	page := org.Member(t, person.RoleAdmin).Get(t, "/o/"+org.Slug+"/teams/"+own)
	for _, text := range []string{own + "-api", "could not check that anything has namespace", "has no Prometheus"} {
		if page.Status != http.StatusOK || !strings.Contains(page.Body, text) || strings.Contains(page.Body, other) {
			t.Errorf("HTTP %d; want %q and nothing of %s in %s", page.Status, text, other, page.Body)
		}
	}
}
