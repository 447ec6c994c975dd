package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/destination"
	"example.com/spanglass/tenancy/secret"
	"example.com/spanglass/tenancy/token"
	"example.com/spanglass/tenancy/watch"
)

func withKeys(t *testing.T, text string) testenv.Option {
	t.Helper()
	keys, err := secret.ParseKeyring(text)
	if err != nil {
		t.Fatal(err)
	}
	return func(config *server.Config) { config.Keys = keys }
}

func TestAfterARotationTheOldMasterKeyIsNotNeededAndNotTaken(t *testing.T) {
	t.Parallel()
	loki := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer s3cret" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, `{"status":"success","data":["app"]}`)
	}))
	t.Cleanup(loki.Close)
	old, lost, fresh := secret.NewKey(), secret.NewKey(), strings.TrimSpace(shell{}.ok(t, "master-key new"))
	site := testenv.Start(t, withKeys(t, old))
	operator := shell{"SPANGLASS_DATABASE_URL=" + site.DatabaseURL}
	operator.ok(t, "migrate --master-key "+old)
	var agents []*testenv.Agent
	for _, on := range []*testenv.Server{site, site, site.Replica(t, withKeys(t, lost))} {
		org := on.NewOrg(t)
		org.Add(t, "", datasource.Loki, datasource.Settings{URL: &loki.URL, Secret: new("s3cret")})
		agents = append(agents, org.Agent(t, token.Spec{}))
	}
	hooked, err := site.Watches.Create(t.Context(), agents[0].Org.Operator, "", watch.Settings{
		Name: new("any"), Threshold: new(0.0), WebhookURL: &loki.URL,
	})
	if err != nil {
		t.Fatal(err)
	}
	_, err = site.Destinations.Create(t.Context(), agents[0].Org.Operator, destination.Settings{
		Name: new("agent"), Kind: new("webhook"), URL: &loki.URL,
	})
	if err != nil {
		t.Fatal(err)
	}
	before, err := site.SigningKeys.Current(t.Context())
	if err != nil {
		t.Fatal(err)
	}

	operator.fails(t, "SPANGLASS_MASTER_KEY is not set", "master-key rotate")
	operator.fails(t, agents[2].Org.Slug, "master-key rotate --master-key "+fresh+","+old)
	operator.ok(t, "org list --master-key "+old)
	if said := operator.ok(t, "master-key rotate --master-key "+fresh+","+old+","+lost); !strings.Contains(said, "again: 1)") {
		t.Errorf("the second run, with one secret left, said %q", said)
	}
	operator.fails(t, "not the key", "org list --master-key "+old)

	rekeyed := site.Replica(t, withKeys(t, fresh))
	for _, agent := range agents {
		agent.On(rekeyed).Call(t, "loki_labels", nil).WantOK(t)
	}
	// Making a new signing secret has to read the stored URL.
	if _, err := rekeyed.Watches.Update(t.Context(), agents[0].Org.Operator, hooked.ID.String(), watch.Settings{WebhookSecret: new("")}); err != nil {
		t.Errorf("a watch's webhook was left under the old key: %v", err)
	}
	if _, err := rekeyed.Destinations.Update(t.Context(), agents[0].Org.Operator, "agent", destination.Settings{Secret: new("")}); err != nil {
		t.Errorf("a destination was left under the old key: %v", err)
	}
	if after, err := rekeyed.SigningKeys.Current(t.Context()); err != nil || after.ID == before.ID {
		t.Errorf("the signing key that the old master key held is still in use: %v", err)
	}
}

func TestAServerDoesNotStartWithoutAKeyThatSecretsMayNeed(t *testing.T) {
	t.Parallel()
	operator, _ := installed(t)
	old, fresh, stray := secret.NewKey(), secret.NewKey(), secret.NewKey()
	operator.ok(t, "migrate --master-key "+old)
	operator.start(t, "serve --master-key "+fresh+","+old).stop(t)
	for _, alone := range []string{fresh, old} {
		operator.fails(t, "master-key rotate", "serve --master-key "+alone)
	}
	// A key that was first only once, by mistake, and that nobody kept.
	operator.ok(t, "org list --master-key "+stray+","+old)
	operator.ok(t, "master-key rotate --master-key "+fresh+","+old)
	operator.start(t, "serve --master-key "+fresh).stop(t)
}
