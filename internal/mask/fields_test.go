package mask_test

import (
	"maps"
	"slices"
	"testing"

	"example.com/spanglass/internal/mask"
)

type labels = map[string]string

func TestAFieldIsJudgedByItsNameAndValueTogether(t *testing.T) {
	t.Parallel()
	masker := maskerOf(t, `account_id=\d+`, `"plan":"\w+"`, `^tier: gold$`)
	for _, example := range [][2]string{
		{"token", "«§»"}, {"secret", "«§»"}, {"secret", "«hunter2»"}, {"secret", "«s3cr3t-value»"}, {"span.token", "«abc»"},
		{"secret", "«9f86d081884c7d659a2feaa0c55ad015»"}, {"client_secret", "«db-credentials»"}, {"token_extracted", "«abc»"},
		{`by(span."x-api-key")`, "«abc»"}, {"db.pwd", "«abc»"}, {"AccountKey", "«§»"}, {"webhook_signature", "«§»"},
		{"account_id", "«8842019»"}, {"span.account_id", "«42»"}, {"account_id_extracted", "«42»"}, {"account_id", "«42»-eu"},
		{"plan", "«gold»"}, {"tier", "«gold»"}, {"resource.tier", "«gold»"},
		{"account_id", "none"}, {"order_id", "8842019"}, {"tier", "silver"},
		{"secret", "db-credentials"}, {"secret", "default-token-x7k2p"}, {"exported_secret", "web-tls"}, {"secret_name", "§"},
		{"time_to_first_token", "0.42"}, {"token_type", "input"}, {"has_token", "true"}, {"max_tokens", "4096"}, {"PWD", "/srv"},
	} {
		value, want := sides(example[1])
		pass := masker.Brief()
		if field, label := pass.Value(example[0], value), pass.Label(example[0], value).Value; field != want || label != want {
			t.Errorf("%s=%s is %s as a field and %s as a label", example[0], value, field, label)
		}
	}
}

func TestOnlyALabelCanNameASecretWithAnyWords(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"grafana", "correct-horse-battery", "oauth2-proxy", "s3-backup-7h9k2m4f8c"} {
		pass := maskerOf(t).Brief()
		if field, label := pass.Value("secret", name), pass.Label("secret", name).Value; field != mask.Mark || label != name {
			t.Errorf("%s is %s as a field and %s as a label", name, field, label)
		}
	}
}

func TestMaskedNamesStayApartAndKeepTheirValues(t *testing.T) {
	t.Parallel()
	pass := maskerOf(t, `cust_\d+`, `name`).Brief()
	first := pass.Labels(labels{"cust_2": "b", "cust_1": "a", "[masked]#2": "c", "__name__": "up", "cust_3_token": "x"})
	want := labels{"[masked]": "a", "[masked]#3": "b", "[masked]#2": "c", "__name__": "up", "[masked]_token": mask.Mark}
	if !maps.Equal(first, want) {
		t.Errorf("got %v", first)
	}
	if second := pass.Labels(labels{"cust_2": "d"}); !maps.Equal(second, labels{"[masked]#3": "d"}) {
		t.Errorf("in the next series, got %v", second)
	}
	names := maskerOf(t, `cust_\d+`).Brief().Names([]string{"job", "cust_2", "cust_1"})
	if !slices.Equal(names, []string{"[masked]", "[masked]#2", "job"}) {
		t.Errorf("got %q", names)
	}
}

func TestANameThatTheCallerGroupsByIsKeptForIt(t *testing.T) {
	t.Parallel()
	pass := maskerOf(t, `cust_\d+`).Begin(mask.AskingFor(t.Context(), []string{"cust_1"}))
	if got := pass.Labels(labels{"cust_1": "cust_3", "cust_2": "b"}); !maps.Equal(got, labels{"cust_1": mask.Mark, mask.Mark: "b"}) {
		t.Errorf("got %v", got)
	}
}

func TestSeriesThatLookAlikeCanBeToldApart(t *testing.T) {
	t.Parallel()
	masker := maskerOf(t, `cust_\d+`)
	of := func(user string) uint64 { return masker.Brief().Series(labels{"user": user}, nil).Of("user") }
	if first := of("cust_1"); first == of("cust_2") || first != of("cust_1") || of("ana") != 0 {
		t.Error("a digest is not that of the hidden value")
	}
}

func TestAnAnnotationDoesNotQuoteAHiddenLabel(t *testing.T) {
	t.Parallel()
	own, annotations := labels{"account_id": "8842019", "password": "postgres", "job": "postgres"},
		labels{"summary": "postgres refuses account 8842019, order 18842019"}
	maskerOf(t, `account_id=\d+`).Brief().Alert(own, annotations)
	if own["job"] != "postgres" || annotations["summary"] != "postgres refuses account [masked], order 18842019" {
		t.Errorf("got %v and %v", own, annotations)
	}
}

func TestAValueThatWasPlainOnceIsStillJudgedWhereItStandsOtherwise(t *testing.T) {
	t.Parallel()
	pass := maskerOf(t, `cust_\d+`).Brief()
	if label, field := pass.Label("secret", "grafana").Value, pass.Value("secret", "grafana"); label != "grafana" || field != mask.Mark {
		t.Errorf("the label is %s, and then the field is %s", label, field)
	}
	if own, copied := pass.Value("a", "hunter2"), pass.Field("a", "hunter2", mask.Origin{Name: "password"}).Value; own != "hunter2" || copied != mask.Mark {
		t.Errorf("the field is %s, and then a password under its name is %s", own, copied)
	}
	for _, example := range [][2]labels{
		{{"job": "Zx81kQp0aa", "token": ""}, {"job": "Zx81kQp0aa", "token": ""}},
		{{"job": "Zx81kQp0aa", "token": "Zx81kQp0aa"}, {"job": mask.Mark, "token": mask.Mark}},
		{{"job": "cust_7"}, {"job": mask.Mark}},
		{{"job": "\x1b[31mcart"}, {"job": "cart"}},
		{{"cust_7": "a"}, {mask.Mark: "a"}},
		{{"cust_7": "a"}, {mask.Mark: "a"}},
	} {
		if got := pass.Labels(example[0]); !maps.Equal(got, example[1]) {
			t.Errorf("got %v, want %v", got, example[1])
		}
	}
}
