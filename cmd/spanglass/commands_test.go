package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/org"
	"example.com/spanglass/tenancy/secret"
)

func installed(t *testing.T) (operator shell, database string) {
	t.Helper()
	database, url := testenv.EmptyDatabase(t, testenv.Postgres(t))
	return shell{"SPANGLASS_DATABASE_URL=" + url, "SPANGLASS_MASTER_KEY=" + secret.NewKey(), "SPANGLASS_LISTEN=127.0.0.1:0"}, database
}

func TestAnOperatorTakesAnOrganisationFromNothingToACall(t *testing.T) {
	t.Parallel()
	loki := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer s3cret" || r.Header.Get("X-Scope-OrgID") != "a,b" || !strings.HasPrefix(r.URL.Path, "/mon/loki/api/v1/") {
			http.Error(w, "who are you", http.StatusUnauthorized)
			return
		}
		data := `["card_4111"]`
		if strings.HasSuffix(r.URL.Path, "/query_range") {
			data = `{"resultType":"streams","result":[]}`
		}
		_, _ = io.WriteString(w, `{"status":"success","data":`+data+`}`)
	}))
	t.Cleanup(loki.Close)
	operator, _ := installed(t)
	server := operator.with("SPANGLASS_ALLOWED_ORIGINS=https://other.test, https://App.test/").start(t, "serve")
	operator.ok(t, "org create acme")

	add, header := "datasource add --org acme --kind loki --instance prod --url "+loki.URL+"/mon/", "--header=X-Scope-OrgID: a,b"
	secretFile := "--secret-file=" + writeFile(t, "Bearer s3cret\r\n")
	operator.fails(t, "org egress", add, header, secretFile)
	operator.ok(t, "org egress acme --allow 127.0.0.1")
	operator.fails(t, "refused the datasource's credentials", add, header)
	operator.ok(t, add, header, secretFile)
	operator.ok(t, "datasource check --org acme --kind loki --instance prod")
	if list := operator.ok(t, "datasource list --org acme"); !strings.Contains(list, "bearer, header X-Scope-Orgid") || strings.Contains(list, "s3cret") {
		t.Errorf("listed %s", list)
	}
	operator.ok(t, `mask add --org acme --pattern \d{4,}`)
	operator.ok(t, "org limits acme --calls-per-minute 1 --burst 4")
	printed := operator.ok(t, "token create --org acme --name ci --scopes telemetry:read --instances prod --expires 90d")
	if !regexp.MustCompile(`^sgr_\w+\n$`).MatchString(printed) {
		t.Fatalf("token create printed %q", printed)
	}

	address := regexp.MustCompile(`"public_url":"([^"]+)"`).FindStringSubmatch(server.output())[1]
	agent := &testenv.Agent{URL: address + "/o/acme/mcp", Token: strings.TrimSpace(printed)}
	agent.Header = http.Header{"Origin": {"https://app.test"}}
	for range 2 {
		if got := agent.Call(t, "loki_label_values", testenv.Args{"label": "app"}).WantOK(t); !strings.Contains(got.Text, `["card_[masked]"]`) {
			t.Errorf("got %s", got.Text)
		}
	}
	agent.Call(t, "loki_labels", nil).WantError(t, fault.RateLimited)
	operator.ok(t, "token revoke --org acme --name ci")
	testenv.Eventually(t, testenv.Patience, "the token fails", func() bool {
		return testenv.Await(t, agent.Begin(t.Context(), "loki_labels", nil)).Status == http.StatusUnauthorized
	})
	server.stop(t)
	log := operator.ok(t, "audit list --org acme")
	for _, action := range strings.Fields("org.create org.egress instance.create datasource.add mask.add org.limits token.create loki_label_values loki_labels token.revoke") {
		if !strings.Contains(log, fmt.Sprintf(`"action":%q`, action)) {
			t.Errorf("%s is not in the audit log", action)
		}
	}
}

func TestRotatingRetiresTheSigningKeyOrWithdrawsIt(t *testing.T) {
	t.Parallel()
	operator, _ := installed(t)
	first, second := strings.TrimSpace(operator.ok(t, "signing-key rotate")), strings.TrimSpace(operator.ok(t, "signing-key rotate"))
	if list := operator.ok(t, "signing-key list"); !regexp.MustCompile(first + ".* retired.*\n" + second + ".* current\n$").MatchString(list) {
		t.Errorf("listed %s", list)
	}
	third := strings.TrimSpace(operator.ok(t, "signing-key rotate --revoke-old"))
	if list := operator.ok(t, "signing-key list"); !regexp.MustCompile("^ID.*\n" + third + ".* current\n$").MatchString(list) {
		t.Errorf("listed %s", list)
	}
}

func TestAMistakeIsNamedOnStandardErrorOnly(t *testing.T) {
	t.Parallel()
	operator, database := installed(t)
	operator.ok(t, "org create acme")
	const add = "datasource add --no-check --org acme --url backend.test "
	for line, phrase := range map[string]string{
		"org create acme":                                "already exists",
		"org create a/b":                                 "not a slug",
		"org limits acme --burst 0":                      "1 or more",
		"token create --org nobody --name a":             `no organisation "nobody"`,
		"token create --org acme":                        "--name",
		"token create --org acme --name a --scopes read": "telemetry:read",
		"token create --org acme --name a --scopes=":     "scopes is empty",
		"token create --org acme --name a --instances=":  "empty name",
		"token create --org acme --name a --expires 90":  "neither a duration",
		"token create --org acme --name a --expires 6m":  "minutes or months",
		"token create --org acme --name a --expires -1d": "already passed",
		add + "--kind influx":                            "prometheus, loki",
		add + "--kind loki --header token":               "Name: value",
		add + "--kind loki --secret-file /no/such/file":  "--secret-file",
		add + "--kind loki --master-key=":                "SPANGLASS_MASTER_KEY",
		"signing-key rotate --master-key=":               "SPANGLASS_MASTER_KEY",
		"serve --refresh-grace 2h":                       "between 1s and 1h",
		"serve --master-key short":                       "32 bytes",
		"serve --public-url http://spanglass.test":       "https",
		"serve --egress-allow 10.0.0.0/99":               "SPANGLASS_EGRESS_ALLOW",
		"serve --allowed-origins *":                      "SPANGLASS_ALLOWED_ORIGINS",

		"serve --master-key " + secret.NewKey():                              "not the key that this database",
		"serve --database-url " + testenv.Postgres(t).SuperuserURL(database): "row-level security",
	} {
		operator.fails(t, phrase, line)
	}
}

func TestASecretFileIsReadHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	for _, saved := range []string{"a:b\n", "a:b\r\n", "a:b\r", "\ufeffa:b\n", "\xff\xfea\x00:\x00b\x00\r\x00\n\x00"} {
		if got, err := readText("-", strings.NewReader(saved)); got != "a:b\n" {
			t.Errorf("%q was read as %q, %v", saved, got, err)
		}
	}
}

func TestANewMasterKeyIsTakenOnlyBesideAKnownOne(t *testing.T) {
	t.Parallel()
	operator, _ := installed(t)
	old, fresh := secret.NewKey(), secret.NewKey()
	operator.ok(t, "migrate --master-key "+old)
	operator.fails(t, "give both", "org list --master-key "+fresh)
	operator.ok(t, "org list --master-key "+fresh+","+old)
	operator.ok(t, "org list --master-key "+fresh)
}

func TestARemovalThatWasInterruptedIsFinishedByRunningItAgain(t *testing.T) {
	t.Parallel()
	_, url := testenv.EmptyDatabase(t, testenv.Postgres(t))
	operator, orgs := shell{"SPANGLASS_DATABASE_URL=" + url}, org.NewStore(testenv.Connect(t, url))
	operator.ok(t, "org create acme")
	acme, err := orgs.BySlug(t.Context(), "acme")
	if err == nil {
		_, err = orgs.CutOff(t.Context(), acme.ID)
	}
	if err != nil {
		t.Fatal(err)
	}
	operator.fails(t, "being removed", "org create acme")
	operator.ok(t, "org remove acme")
	operator.ok(t, "org create acme")
}

func TestWithNoTerminalAnOrganisationIsRemovedOnlyWithYes(t *testing.T) {
	t.Parallel()
	operator, _ := installed(t)
	operator.ok(t, "org create acme")
	operator.fails(t, "add --yes", "org remove acme")
	operator.ok(t, "org remove acme --yes")
	if left := operator.ok(t, "org list"); strings.Contains(left, "acme") {
		t.Errorf("listed %s", left)
	}
}
