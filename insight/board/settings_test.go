package board

import (
	"slices"
	"strings"
	"testing"
)

func TestSeveralValuesEachMatchOnlyThemselves(t *testing.T) {
	values := Values{"job": {"db.1", `a"|b`}, "desk": {"cart", "checkout"}}
	const pattern = `(?:db\\.1|a\"\\|b)`
	for _, c := range []struct {
		language    Language
		query, want string
	}{
		{PromQL, `up{job="$job", x!="$job:80"}`, `up{job=~"` + pattern + `", x!~"` + pattern + `:80"}`},
		{LogQL, `{a="$desk"} |= "$job"`, `{a=~"(?:cart|checkout)"} |~ "` + pattern + `"`},
		{LogQL, `{a="b"} | desk="$desk"`, `{a="b"} | desk=~"(?:cart|checkout)(?:\\b|\\B)"`},
		{TraceQL, `{span.a = "$job"}`, `{span.a =~ "` + pattern + `"}`},
		{LogJSON, `[{"$neq":["ServiceName","$job"]}]`, `[{"$notregex":["ServiceName","^` + pattern + `$"]}]`},
		{LogJSON, `[{"$notcontains":["Body","$job"]}]`, `[{"$notregex":["Body",".*` + pattern + `.*"]}]`},
	} {
		if got, err := values.Fill(c.language, c.query); err != nil || got != c.want {
			t.Errorf("%s\n got %s (%v)\nwant %s", c.query, got, err, c.want)
		}
	}
	if _, err := values.Fill(PromQL, `sum by ($desk) (up)`); err == nil {
		t.Error("several values stood outside quotes")
	}
}

func TestATimeRangeIsReadAsPeopleWriteIt(t *testing.T) {
	for typed, want := range map[string]string{
		`"6h"`: `"6h"`, `"Last 7 days"`: `"7d"`, `"-30m"`: `"30m"`, `{"from":"now-6h","to":"now"}`: `"6h"`, `null`: ``,
		`{"start":"2026-03-04 10:00","end":"2026-03-04T13:00:00+01:00"}`: `{"start":"2026-03-04T10:00:00Z","end":"2026-03-04T12:00:00Z"}`,
	} {
		if d, err := Parse([]byte(`{"name":"a","time_range":` + typed + `}`)); err != nil || string(d.TimeRange) != want {
			t.Errorf("%s is stored as %s (%v), want %s", typed, d.TimeRange, err, want)
		}
	}
}

func TestABadSettingIsRefusedButAStoredOneStillOpens(t *testing.T) {
	for member, want := range map[string]string{
		`"time_range":"soon"`:                          "not a time range",
		`"time_range":[1]`:                             "not a time range",
		`"time_range":"5s"`:                            "from 1m",
		`"time_range":{"start":"-2h","end":"-1h"}`:     "not a time range",
		`"change_events":{"list":[]}`:                  "change_events must be",
		`"change_events":{"service":"$none"}`:          "nor one of the variables",
		`"variables":[{"name":"a","multi":"perhaps"}]`: "multi must be",
	} {
		raw := []byte(`{"name":"a",` + member + `}`)
		if _, err := Parse(raw); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", member, err, want)
		}
		d, err := Read(raw)
		if _, isSaved := d.Period(); err != nil || isSaved || !d.Changes().Hidden || slices.ContainsFunc(d.Variables, Variable.IsMulti) {
			t.Errorf("stored, %s reads as %+v (%v)", member, d, err)
		}
	}
	if _, err := Parse([]byte(`{"name":"a","variables":[{"name":"a","default":["x","y"]}]}`)); err == nil {
		t.Error("a variable of one value took two defaults")
	}
}
