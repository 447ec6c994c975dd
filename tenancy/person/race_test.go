package person_test

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/seen"
	"example.com/spanglass/tenancy/sso"
	"example.com/spanglass/tenancy/team"
)

type change func(context.Context) error

// race begins two changes while it holds the organisation's lock, so that neither has been made
// when the other begins. It then lets them in, in that order, and returns the second's error.
func race(ctx context.Context, t *testing.T, site *testenv.Server, org *testenv.Org, first, second change) error {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), site.SuperuserURL)
	want(t, "connecting", err, "")
	defer func() { _ = conn.Close(t.Context()) }()
	holder, err := conn.Begin(t.Context())
	want(t, "beginning", err, "")
	_, err = holder.Exec(t.Context(), "SELECT FROM orgs WHERE id = $1 FOR NO KEY UPDATE", org.ID)
	want(t, "locking", err, "")

	var outcomes []chan error
	for _, one := range []change{first, second} {
		outcome := make(chan error, 1)
		outcomes = append(outcomes, outcome)
		go func() { outcome <- one(ctx) }()
		testenv.Eventually(t, testenv.Patience, "the change waits for the lock", func() bool {
			const waiting = `SELECT FROM pg_stat_activity
				WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%LockOrg%'`
			return execute(t, site, waiting) == int64(len(outcomes))
		})
	}
	want(t, "unlocking", holder.Rollback(t.Context()), "")
	want(t, "the first change", testenv.Await(t, outcomes[0]), "")
	return testenv.Await(t, outcomes[1])
}

func TestOfTwoAdminsWhoSawTheSamePageOnlyTheFirstChangesIt(t *testing.T) {
	t.Parallel()
	site, provider := testenv.Start(t), testenv.StartIdentityProvider(t)
	people, org := site.People, site.NewOrg(t)
	ana, bo := org.Member(t, person.RoleOwner).Principal(), org.Member(t, person.RoleOwner).Principal()
	for _, name := range []string{"pay", "ship"} {
		org.Team(t, name, team.Settings{})
	}
	// Each case has a member of the team pay, and an invitation, of its own.
	var email, guest string
	ofMember := func(t *testing.T) string {
		all, err := people.Members(t.Context(), ana)
		want(t, "listing", err, "")
		for _, one := range all {
			if one.Email == email {
				return one.Version()
			}
		}
		return ""
	}
	ofInvitation := func(t *testing.T) string {
		_, offer := invite(t, site, ana, guest, person.RoleMember)
		return offer.Version()
	}
	ofTeam := func(name string) func(*testing.T) string {
		return func(t *testing.T) string {
			found, err := site.Teams.Get(t.Context(), ana, name)
			want(t, "reading the team", err, "")
			return found.Version()
		}
	}
	ofProvider := func(t *testing.T) string {
		saved, err := site.SSO.Set(t.Context(), ana, provider.Settings())
		want(t, "saving the provider", err, "")
		return saved.Version
	}
	promote := func(ctx context.Context) error {
		_, err := people.SetRole(ctx, ana, email, person.RoleOwner)
		return err
	}
	widen := func(name string) change {
		return func(ctx context.Context) error {
			_, err := site.Teams.Update(ctx, ana, name, team.Settings{Logs: []string{"namespace=all"}})
			return err
		}
	}
	setFresh := func(period string) change {
		return func(ctx context.Context) error {
			_, err := site.SSO.Set(ctx, ana, sso.Settings{Fresh: period})
			return err
		}
	}
	for name, test := range map[string]struct {
		version       func(*testing.T) string
		first, second change
	}{
		"a role": {ofMember, promote, func(ctx context.Context) error {
			_, err := people.SetRole(ctx, bo, email, person.RoleAdmin)
			return err
		}},
		"a removal":   {ofMember, promote, func(ctx context.Context) error { return people.Remove(ctx, bo, email) }},
		"full access": {ofMember, promote, func(ctx context.Context) error { return people.GiveFullAccess(ctx, bo, email) }},
		"a withdrawal": {ofInvitation, func(ctx context.Context) error {
			_, _, err := people.Invite(ctx, ana, guest, person.RoleAdmin)
			return err
		}, func(ctx context.Context) error { return people.Withdraw(ctx, bo, guest) }},
		"joining a team": {ofTeam("ship"), widen("ship"), func(ctx context.Context) error { return people.JoinTeam(ctx, bo, email, "ship") }},
		"leaving a team": {ofTeam("pay"), widen("pay"), func(ctx context.Context) error { return people.LeaveTeam(ctx, bo, email, "pay") }},
		"saving SSO":     {ofProvider, setFresh("2d"), setFresh("3d")},
		"removing SSO": {ofProvider, setFresh("4d"), func(ctx context.Context) error {
			_, err := site.SSO.Remove(ctx, bo)
			return err
		}},
	} {
		t.Run(name, func(t *testing.T) {
			email, guest = org.Join(t, org.Member(t, person.RoleMember), "pay").Person.Email, newEmail()
			page := seen.NewContext(t.Context(), test.version(t))
			before := len(org.Audit(t))
			want(t, "the second change", race(page, t, site, org, test.first, test.second), fault.Conflict)
			if made := len(org.Audit(t)) - before; made != 1 {
				t.Errorf("%d changes were made", made)
			}
		})
	}
}
