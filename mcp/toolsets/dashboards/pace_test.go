package dashboards_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/insight/board/overview"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/limit"
	"example.com/spanglass/tenancy/person"
)

// These mostly wait, so they do it together.

func (w world) reload(t *testing.T) {
	t.Parallel()
	agent := w.tenant(t, datasource.Prometheus)
	agent.Org.SetLimits(t, limit.Defaults())
	panel := args{"name": "Up", "visualization": "stat", "queries": slices.Repeat([]string{"sum(up)"}, 8)}
	page := pageOf(agent, "/"+create(t, agent, args{"name": "Many", "panels": slices.Repeat([]args{panel}, 10)}))
	member, began := agent.Org.Member(t, person.RoleMember), time.Now()
	for load := range 2 {
		if got := strings.Count(member.Get(t, page).Body, `data-status="data"`); got != 10 {
			t.Errorf("load %d has %d of 10 panels", load+1, got)
		}
	}
	own := limit.Defaults().OfCredential()
	if allowed := float64(own.Burst) + float64(own.CallsPerMinute)*time.Since(began).Minutes(); allowed < 160 {
		t.Errorf("160 queries ran on an allowance of %.0f", allowed)
	}
}

func (w world) hungLoki(t *testing.T) {
	t.Parallel()
	agent, loki := w.tenant(t, datasource.Prometheus), testenv.NewStalledLoki(t)
	logs := slices.Repeat([]args{panelOf("Lines", "logs", "log_ql", `{app="$app"}`)}, 6)
	id := create(t, agent, args{
		"name": "Mixed", "change_events": true, "panels": append(logs, panelOf("Up", "stat", "promql", "sum(up)")),
		"variables": []args{{"name": "app", "source": "app", "telemetry": "logs"}, {"name": "job", "source": "job"}},
	})
	agent.Org.Add(t, "", datasource.Loki, datasource.Settings{URL: new(loki.URL)})
	member := agent.Org.Member(t, person.RoleMember)
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() {
		page := member.Get(t, pageOf(agent, "/"+overview.ID)).Body
		if strings.Contains(page, `data-status="error"`) || !strings.Contains(page, `aria-label="Requests" data-status="data"`) {
			t.Errorf("the overview is %s", page)
		}
	})
	page := member.Get(t, pageOf(agent, "/"+id)).Body
	for phrase, want := range map[string]int{
		`data-status="data"`: 1, `data-status="error"`: 6, `<option value="payments"`: 1, "Wait longer for it": 1,
	} {
		if got := strings.Count(page, phrase); got != want {
			t.Errorf("the page has %s %d times, want %d", phrase, got, want)
		}
	}
}
