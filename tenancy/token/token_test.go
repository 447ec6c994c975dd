package token_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/token"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m.Run)) }

func wantRejected(t *testing.T, verifier *token.Verifier, text, phrase string) {
	t.Helper()
	_, err := verifier.Verify(t.Context(), token.KeyOf(text))
	if rejection, ok := token.AsRejection(err); !ok || !strings.Contains(rejection.Reason, phrase) {
		t.Errorf("got %v, want a rejection with %q", err, phrase)
	}
}

func TestAnySingleSlipFailsTheChecksum(t *testing.T) {
	t.Parallel()
	text := token.Mint(token.Prefix)
	if !token.WellFormed(token.Prefix, text) {
		t.Fatalf("%s is not well formed", text)
	}
	for i := range text {
		swapped := map[bool]string{true: "b", false: "a"}[text[i] == 'a']
		if token.WellFormed(token.Prefix, text[:i]) || token.WellFormed(token.Prefix, text[:i]+swapped+text[i+1:]) {
			t.Errorf("a slip at %d of %s passes", i, text)
		}
	}
}

func TestACachedTokenStillExpiresOnTime(t *testing.T) {
	t.Parallel()
	server, now := testenv.Start(t), time.Now()
	expiry, _ := token.ParseExpiry("90d", now)
	agent := server.NewOrg(t).Agent(t, token.Spec{ExpiresAt: expiry})
	verifier := token.NewVerifier(server.DB, func() time.Time { return now })
	now = now.Add(89 * 24 * time.Hour)
	if who, err := verifier.Verify(t.Context(), token.KeyOf(agent.Token)); err != nil || who.Org != agent.Org.ID {
		t.Fatalf("got %v, %v", who, err)
	}
	now = now.Add(25 * time.Hour)
	wantRejected(t, verifier, agent.Token, "expired")
}

func TestARestrictionFromALaterReleaseRefusesTheToken(t *testing.T) {
	t.Parallel()
	server := testenv.Start(t)
	agent := server.NewOrg(t).Agent(t, token.Spec{})
	conn, err := pgx.Connect(t.Context(), server.SuperuserURL)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	var stored string
	err = conn.QueryRow(t.Context(), `UPDATE tokens t SET restrictions = '{"labels": {"team": "a"}}' RETURNING t::text`).Scan(&stored)
	if err != nil || strings.Contains(stored, agent.Token) {
		t.Fatalf("stored %s, %v", stored, err)
	}
	wantRejected(t, token.NewVerifier(server.DB, time.Now), agent.Token, "restriction")
}

func TestANameIsOneLiveTokensInOneOrganisation(t *testing.T) {
	t.Parallel()
	server := testenv.Start(t)
	org, other, spec := server.NewOrg(t), server.NewOrg(t), token.Spec{Name: "ci"}
	first := org.Agent(t, spec)
	if _, _, err := server.Tokens.Create(t.Context(), org.Operator, spec); !fault.Is(err, fault.Conflict) {
		t.Errorf("a second token of the name gave %v", err)
	}
	if err := server.Tokens.Revoke(t.Context(), other.Operator, "ci"); !fault.Is(err, fault.NotFound) {
		t.Errorf("another organisation's revocation gave %v", err)
	}
	if err := server.Tokens.Revoke(t.Context(), org.Operator, "ci"); err != nil {
		t.Fatal(err)
	}
	org.Agent(t, spec).Call(t, "list_datasources", nil).WantOK(t)
	wantRejected(t, token.NewVerifier(server.DB, time.Now), first.Token, "revoked")
}

func TestRemovingAnInstanceNeverWidensAToken(t *testing.T) {
	t.Parallel()
	server := testenv.Start(t)
	org := server.NewOrg(t)
	if _, err := server.Sources.CreateInstance(t.Context(), org.Operator, "staging"); err != nil {
		t.Fatal(err)
	}
	agent := org.Agent(t, token.Spec{Instances: []string{"staging"}})
	if err := server.Sources.RemoveInstance(t.Context(), org.Operator, "staging"); err != nil {
		t.Fatal(err)
	}
	agent.Call(t, "loki_labels", nil).WantError(t, fault.Forbidden, "no longer exist")
}

func TestAnExpiryMayBeInMonths(t *testing.T) {
	t.Parallel()
	got, err := token.ParseExpiry("3 months", time.Date(2026, 11, 5, 0, 0, 0, 0, time.UTC))
	if err != nil || got.Format(time.DateOnly) != "2027-02-05" {
		t.Errorf("got %v, %v", got, err)
	}
}
