package board

import (
	"strconv"
	"strings"
	"testing"
)

func TestAValueMatchesOnlyItself(t *testing.T) {
	values := Values{"job": {`a"} or {b="`}, "host": {"db.1"}, "any": {All}, "all": {All}, "by": {"pod"}, "eq": {"never"}}
	for _, c := range []struct {
		language    Language
		query, want string
	}{
		{PromQL, `up{job="$job"}`, `up{job="a\"} or {b=\""}`},
		{PromQL, `up{host=~"${host}:\\d+", x='$host'}`, `up{host=~"db\\.1:\\d+", x="db.1"}`},
		{PromQL, `up{host = "$any.local"}`, `up{host =~ ".*\\.local"}`},
		{PromQL, `sum by ($by) (rate(x[$__rate_interval])) # it's $job`, `sum by (pod) (rate(x[$__rate_interval])) # it's $job`},
		{PromQL, `label_replace(up, "a", "$1 $hostname", "b", "(.*)")`, `label_replace(up, "a", "$1 $hostname", "b", "(.*)")`},
		{LogQL, "{app=\"x\", env=\"$any\"} |= `$job`", `{app="x", env=~".*"} |= "a\"} or {b=\""`},
		{LogQL, `rate({app="$any"}[$__interval])`, `rate({app=~".+"}[$__interval])`},
		{LogQL, `{app="$any", env="$all"}`, `{app=~".+", env=~".*"}`},
		{TraceQL, `{span.host = "$host"}`, `{span.host = "db.1"}`},
		{TraceQL, `{span."a $host" = "$host" && span.a//b = "$by"}`, `{span."a db.1" = "db.1" && span.a//b = "pod"}`},
		{LogQL, `{a="b"} |~ "x" or "$host"`, `{a="b"} |~ "x" or "db\\.1"`},
		{LogJSON, `[{"$eq":["ServiceName","$job"]}]`, `[{"$eq":["ServiceName","a\"} or {b=\""]}]`},
		{LogJSON, `[{"$and":[{"$regex":["Body","$host"]}]}]`, `[{"$and":[{"$regex":["Body","db\\.1"]}]}]`},
		{TraceJSON, `[{"$eq":["ServiceName","$any"]}]`, `[{"$regex":["ServiceName","^.*$"]}]`},
	} {
		if got, err := values.Fill(c.language, c.query); err != nil || got != c.want {
			t.Errorf("%s\n got %s (%v)\nwant %s", c.query, got, err, c.want)
		}
	}
	for query, want := range map[string]string{`sum by ($job) (up)`: "outside quotes", `topk($any, up)`: "only one"} {
		if _, err := values.Fill(PromQL, query); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", query, err, want)
		}
	}
}

// Each comment holds a quote of every kind. A lexer that missed the comment would take the code
// after it for a string, and the string after that for code, in which a value is not quoted.
func TestAVariableInACommentIsLeftAlone(t *testing.T) {
	const said = " it's \"$job or `$any "
	hash, slashes, block := "#"+said+"\n", "//"+said+"\n", "/*"+said+"\n$job */"
	values := Values{"job": {`a"b`}, "by": {"pod"}, "any": {All}}
	for language, comments := range map[Language][]string{
		PromQL: {hash}, LogQL: {hash, slashes, block}, TraceQL: {slashes, block},
	} {
		for _, comment := range comments {
			query := strings.ReplaceAll(`@{$by = @"$any", b = "$job"} @`, "@", comment)
			want := strings.ReplaceAll(`@{pod =~ @".*", b = "a\"b"} @`, "@", comment)
			if got, err := values.Fill(language, query); err != nil || got != want {
				t.Errorf("%s: %s\n got %s (%v)\nwant %s", language, query, got, err, want)
			}
		}
	}
}

func TestAVariableIsFilledInEveryFormOfString(t *testing.T) {
	values := Values{"job": {"a\"'`\\"}}
	for _, language := range []Language{PromQL, LogQL, TraceQL} {
		for written, want := range map[string]string{
			`"# // /* \" $job"`: "# // /* \" a\"'`\\",
			`'# // /* \' $job'`: "# // /* ' a\"'`\\",
			"`# // /* $job\\`":  "# // /* a\"'`\\\\",
		} {
			got, err := values.Fill(language, `{a = `+written+`, b = "c"}`)
			if want := `{a = ` + strconv.Quote(want) + `, b = "c"}`; err != nil || got != want {
				t.Errorf("%s: %s\n got %s (%v)\nwant %s", language, written, got, err, want)
			}
		}
	}
}

func TestTheLastArgumentOfLabelReplaceIsAPattern(t *testing.T) {
	got, err := Values{"host": {"db.1"}, "any": {All}}.Fill(PromQL,
		`label_replace(label_replace(sum by (a, b) (up{a="$host", b="x"}), "c", "$host", "a", "$host"), "d", "$1", "b", "($any)")`)
	want := `label_replace(label_replace(sum by (a, b) (up{a="db.1", b="x"}), "c", "db.1", "a", "db\\.1"), "d", "$1", "b", "(.*)")`
	if got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}
