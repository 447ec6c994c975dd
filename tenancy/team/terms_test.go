package team_test

import (
	"reflect"
	"strings"
	"testing"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/restriction"
	"example.com/spanglass/tenancy/team"
)

func TestTermsAreReadAsPeopleWriteThem(t *testing.T) {
	for _, test := range []struct {
		signal      team.Signal
		text, label string
		values      []string
	}{
		{team.Metrics, "namespace=pay,pay-staging", "namespace", []string{"pay", "pay-staging"}},
		{team.Metrics, " namespace = pay , ship, pay \r", "namespace", []string{"pay", "ship"}},
		{team.Metrics, "k8s.namespace.name=pay", "k8s.namespace.name", []string{"pay"}},
		{team.Logs, `{namespace="pay"}`, "namespace", []string{"pay"}},
		{team.Logs, `owner="a,b=c", "say \"*\"",Café Team`, "owner", []string{"a,b=c", `say "*"`, "Café Team"}},
		{team.Traces, "resource.service.name=cart", "service.name", []string{"cart"}},
		{team.Traces, ".service.name=shop/cart.v2", "service.name", []string{"shop/cart.v2"}},
	} {
		got, err := test.signal.ParseTerms([]string{"", test.text})
		if want := (restriction.Terms{{Label: test.label, Values: test.values}}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s %q gives %q, %v", test.signal, test.text, got, err)
		}
	}
}

func TestABadTermSaysWhatToWrite(t *testing.T) {
	for _, test := range []struct {
		signal     team.Signal
		text, said string
	}{
		{team.Metrics, "pay", "label=value"},
		{team.Metrics, "=pay", "not the name of a label"},
		{team.Metrics, "namespace=", "empty value"},
		{team.Metrics, "namespace=pay,", "empty value"},
		{team.Metrics, `namespace=""`, "empty value"},
		{team.Metrics, "namespace=~pay.*", "only exact values"},
		{team.Metrics, "namespace!=ship", "only exact values"},
		{team.Metrics, "namespace=pay-*", "no patterns"},
		{team.Metrics, "namespace=pay|ship", "no patterns"},
		{team.Metrics, `namespace="pay`, "double quotes"},
		{team.Metrics, "namespace=pay,env=prod", "second term"},
		{team.Metrics, "namespace=pay\nnamespace=ship", "write namespace=a,b"},
		{team.Metrics, "__name__=up", "backend's own"},
		{team.Metrics, `namespace="a\x00"`, "one line"},
		{team.Metrics, "namespace=pay\u200b", "one line"},
		{team.Metrics, "namespace=" + strings.Repeat("x", 201), "200 bytes"},
		{team.Metrics, "a=1\nb=1\nc=1\nd=1\ne=1\nf=1\ng=1\nh=1\ni=1", "the most is 8"},
		{team.Logs, "k8s.namespace.name=pay", "stored as k8s_namespace_name"},
		{team.Logs, `a}b=pay`, "not the name of a label"},
		{team.Traces, "span.team=pay", "not a resource attribute"},
	} {
		_, err := test.signal.ParseTerms(strings.Split(test.text, "\n"))
		if !fault.Is(err, fault.InvalidArgument) || !strings.Contains(err.Error()+fault.From(err).Hint, test.said) {
			t.Errorf("%s %q gives %v, and not %q", test.signal, test.text, err, test.said)
		}
	}
}

// The console shows stored terms in its form, so saving that unchanged must change nothing.
func FuzzTermsSurviveBeingShown(f *testing.F) {
	for _, seed := range []string{
		"a=b,c", `a=" b ","~c","d,e"`, `{a="b}"}`, `a="\\",b\c`, "resource.resource.a=b", "resource.span.a=b", "a=`b`",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		terms, err := team.Traces.ParseTerms([]string{text})
		if err != nil {
			return
		}
		shown := team.FormatTerms(terms)
		if again, err := team.Traces.ParseTerms(shown); err != nil || !reflect.DeepEqual(again, terms) {
			t.Errorf("%q is %q, is shown as %q, and is then %q, %v", text, terms, shown, again, err)
		}
	})
}
