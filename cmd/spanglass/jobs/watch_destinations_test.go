package jobs_test

import (
	"net/http"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/slacktest"
)

func TestAWatchPostsToTheDestinationsThatItNames(t *testing.T) {
	t.Parallel()
	org := testenv.Start(t, every(period)).NewOrg(t)
	loki, script, named, other := newDial(t, org), org.Script(t), slacktest.Start(t), slacktest.Start(t)
	for name, channel := range map[string]*slacktest.Channel{"named": named, "other": other} {
		settings := args{"name": name, "kind": "slack", "url": channel.URL}
		testenv.Decode[args](t, script.Send(t, http.MethodPost, "/destinations", settings), http.StatusCreated)
	}
	settings := args{"name": "busy", "where": []args{ofCart()}, "threshold": 10, "destinations": []string{"nameless"}}
	testenv.Decode[args](t, script.Send(t, http.MethodPost, "/watches", settings), http.StatusBadRequest)
	settings["destinations"] = []string{"Named"}
	w := create(t, script, settings)
	testenv.Decode[args](t, script.Send(t, http.MethodDelete, "/destinations/named", nil), http.StatusConflict)

	for i, step := range []struct {
		change args
		count  int64
		want   string
	}{
		{args{}, 11, "Firing: busy (cart)\nAlert: The count of matching log lines in 5m is 11, which is above 10.\n"},
		{args{"name": "renamed", "investigate": true}, 3, "Resolved: busy (cart)\n"},
		{args{}, 12, "Firing: renamed (cart)\nNo cause was found: there is too little telemetry"},
		{args{"destinations": []string{}}, 0, "Resolved: renamed (cart)\n"},
	} {
		testenv.Decode[args](t, script.Send(t, http.MethodPatch, w.path(), step.change), http.StatusOK)
		loki.count.Store(step.count)
		await(t, step.want, func() bool { return len(named.Messages()) > i })
		if got := named.Messages()[i].Text; !strings.HasPrefix(got, step.want) {
			t.Errorf("message %d is %q", i+1, got)
		}
	}
	if len(other.Messages()) > 0 {
		t.Errorf("a channel that it does not name got %+v", other.Messages())
	}
	testenv.Decode[args](t, script.Send(t, http.MethodDelete, "/destinations/named", nil), http.StatusNoContent)
}
