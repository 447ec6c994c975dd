package changestest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/relay"
	"example.com/spanglass/tenancy/datasource"
)

// The announcements lie in the hour that ends this many minutes ago, apart from all else.
const announcedAgo = 600

// announcements are the logs of services that have no version label. Times are in minutes before that hour's end.
func announcements(now time.Time) (streams []demo.Stream) {
	end := now.Add(-announcedAgo * time.Minute)
	say := func(app, pod string, minutes int, line string) {
		streams = append(streams, demo.Stream{
			Labels:  map[string]string{"app": app, "pod": app + pod},
			Entries: []demo.Entry{{Time: end.Add(-time.Duration(minutes) * time.Minute), Line: line}},
		})
	}
	say("mailer", "a", 200, `msg="starting" version=1.8.2`)
	say("ledger", "a", 190, `msg="starting" version=3.0.0`)
	say("mailer", "b", 50, `msg="starting" version=1.8.3`)
	say("mailer", "a", 48, `msg="starting" version=1.8.2`) // the old pod restarts during the rollout
	say("mailer", "c", 47, `msg="starting" version=1.8.3`)
	say("ledger", "b", 45, `msg="starting" version=3.0.0`)
	say("ledger", "b", 44, `msg="starting kafka client" version=3.6.1`)
	say("quotes", "a", 40, `{"event":"deployment","version":"v2.5.0"}`)
	say("quotes", "a", 39, `{"msg":"server started","version":"2.5.0"}`)
	say("pipeline", "a", 35, `Deployed tax build 412`)
	say("tax", "a", 34, `Starting tax v0.9.1`)
	say("fresh", "a", 30, `Starting fresh v1.0.0`)
	say("mailer", "d", 25, `msg="starting" version=1.8.2`)
	chatter := demo.Stream{Labels: map[string]string{"app": "chatter"}}
	for i := range 2100 {
		at := end.Add(time.Minute + time.Duration(i)*time.Millisecond)
		chatter.Entries = append(chatter.Entries, demo.Entry{Time: at, Line: `msg="starting export" version=5.0.0`})
	}
	return append(streams, chatter)
}

func TestAnnouncedReleases(t *testing.T) {
	run(t, map[string]func(world, *testing.T){
		"releases are events, and restarts and mentions are not": world.announced,
		"a service's events include a deploy tool's word on it":  world.announcedOfOne,
		"a flood of like lines hides no other service":           world.announcedUnderFlood,
		"a frugal search spends two requests on them":            world.announcedFrugally,
		"logs too large for the guard are read for an hour":      world.announcedInLargeLogs,
	})
}

func (w world) announcedHour() args {
	return args{"start": w.ago(announcedAgo + 60), "end": w.ago(announcedAgo)}
}

func announcedEvents() []string {
	return []string{
		fmt.Sprint(announcedAgo+25, " rollback mailer 1.8.3 1.8.2"),
		fmt.Sprint(announcedAgo+30, " process_start fresh v1.0.0"),
		fmt.Sprint(announcedAgo+35, " version_change tax 412"),
		fmt.Sprint(announcedAgo+40, " version_change quotes v2.5.0"),
		fmt.Sprint(announcedAgo+50, " version_change mailer 1.8.2 1.8.3"),
	}
}

func (w world) announced(t *testing.T) {
	got, result := changesOf(t, w.Agent(t, w.only(datasource.Loki)), w.announcedHour())
	w.wantEvents(t, got, announcedEvents()...)
	if e := got.Events[2]; e.Attributes["line"] != "Deployed tax build 412" || !slices.Equal(e.SeenIn, []string{"log lines"}) ||
		len(result.Warnings) > 0 {
		t.Errorf("got %s", result.Text)
	}
}

func (w world) announcedOfOne(t *testing.T) {
	agent, arguments := w.Agent(t, w.only(datasource.Loki)), w.announcedHour()
	arguments["service_name"] = "tax"
	got, _ := changesOf(t, agent, arguments)
	w.wantEvents(t, got, announcedEvents()[2])

	arguments["service_name"] = "ledger"
	got, result := changesOf(t, agent, arguments)
	w.wantEvents(t, got)
	result.WantNotes(t, `"ledger" was not seen to change`)
}

func (w world) announcedUnderFlood(t *testing.T) {
	arguments := w.announcedHour()
	arguments["end"] = w.ago(announcedAgo - 5)
	got, result := changesOf(t, w.Agent(t, w.only(datasource.Loki)), arguments)
	w.wantEvents(t, got, announcedEvents()...)
	result.WantNotes(t, "chatter", "too many of their lines")
}

func (w world) announcedFrugally(t *testing.T) {
	agent := w.Agent(t, w.only(datasource.Loki))
	agent.Call(t, "frugal_changes", w.announcedHour()).WantOK(t) // discovers the conventions
	result := agent.Call(t, "frugal_changes", w.announcedHour())
	w.wantEvents(t, testenv.Data[timeline](t, result), announcedEvents()...)
	const forLabels = 2
	if result.Stats.Requests > forLabels+2 {
		t.Errorf("it took %d requests", result.Stats.Requests)
	}
}

func (w world) announcedInLargeLogs(t *testing.T) {
	proxy := relay.To(t, w.Loki)
	large := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/index/volume") {
			proxy.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"status":"success","data":{"resultType":"vector","result":[{"metric":{"app":""},"value":[1,"1e12"]}]}}`)
	}))
	defer large.Close()
	arguments := args{"start": w.ago(announcedAgo + 180), "end": w.ago(announcedAgo), "service_name": "quotes"}
	got, result := changesOf(t, w.Agent(t, testenv.Sources{datasource.Loki: large.URL}), arguments)
	w.wantEvents(t, got, announcedEvents()[3])
	result.WantNotes(t, "announced releases only from "+w.ago(announcedAgo+60).Format(time.RFC3339))
}
