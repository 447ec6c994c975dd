package workloads_test

import (
	"strings"
	"testing"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/team"
)

// teams uses the workloads that the parts before it made.
func (s *scene) teams(t *testing.T) {
	admin := s.agent(t, s.reader)
	agent := admin.Org.TeamAgent(t, "shop", team.Settings{Namespaces: []string{"shop", "staging"}})
	wantPhrases(t, admin.Call(t, "get_workloads", args{"name": "hungry"}).Text, `"zoo"`)
	for _, tool := range []string{"get_workloads", "get_cluster_events", "get_change_events"} {
		admin.Call(t, tool, nil).WantOK(t)
		if got := agent.Call(t, tool, nil).WantOK(t); strings.Contains(got.Text, "zoo") || strings.Contains(got.Text, "hungry") {
			t.Errorf("%s gave %s", tool, got.Text)
		}
	}
	wantPhrases(t, agent.Call(t, "get_workloads", nil).Text, `"namespace":"shop"`, `"namespace":"staging"`, "cannot see the cluster's nodes")
	wantPhrases(t, agent.Call(t, "get_workload", args{"name": "search", "namespace": "shop"}).WantOK(t).Text, `"node":"worker-1"`)
	agent.Call(t, "get_workload", args{"name": "hungry"}).WantError(t, fault.NotFound, `the team "shop"`)
	for _, namespace := range []string{"zoo", "nowhere"} {
		agent.Call(t, "get_workloads", args{"namespace": namespace}).WantError(t, fault.Forbidden, "the team cannot see the namespace")
	}
}
