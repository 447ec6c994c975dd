package signin_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/token"
)

// ask runs a query past row-level security, and returns its one column.
func ask(t *testing.T, site *testenv.Server, query string, args ...any) []string {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), site.SuperuserURL)
	must(t, err)
	defer conn.Close(t.Context())
	rows, _ := conn.Query(t.Context(), query, args...)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(t, err)
	return values
}

func TestMail(t *testing.T) {
	t.Parallel()
	box, withMail := testenv.Mailbox(t)
	site := testenv.Start(t, withMail, func(config *server.Config) { config.People.SignUp = person.SignUpOpen })
	pathIn := func(t *testing.T, to, subject string) string {
		t.Helper()
		return strings.TrimPrefix(box.Take(t, to, subject).Link(), site.URL)
	}
	forgot := func(t *testing.T, email string) (testenv.Page, *testenv.Visitor) {
		visitor := site.Stranger(t)
		return visitor.Post(t, "/signin/forgot", url.Values{"email": {email}}), visitor
	}
	// settle waits until every letter about something has been dealt with.
	settle := func(t *testing.T, id string) {
		testenv.Eventually(t, testenv.Patience, "the letters are dealt with", func() bool {
			return len(ask(t, site, "SELECT kind FROM river_job WHERE finalized_at IS NULL AND strpos(args::text, $1) > 0", id)) == 0
		})
	}
	run := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
	}

	run("only the mailed link of an invitation verifies, and no job holds it", func(t *testing.T) {
		org := site.NewOrg(t)
		copied, made, err := site.People.Invite(t.Context(), org.Operator, "copied@example.test", person.RoleMember)
		must(t, err)
		_, _, err = site.People.Invite(t.Context(), org.Operator, "mailed@example.test", person.RoleMember)
		must(t, err)
		mailed := pathIn(t, "mailed@example.test", "Join "+org.Slug)
		jobs := strings.Join(ask(t, site, "SELECT j::text FROM river_job j WHERE kind = 'mail'"), "\n")
		if !made.Queued || !strings.Contains(jobs, org.ID.String()) || strings.Contains(jobs, "sgi_") || strings.Contains(jobs, "@") {
			t.Errorf("queued: %v; the jobs are:\n%s", made.Queued, jobs)
		}
		for link, want := range map[string]string{copied: "Not verified", mailed: ">Verified"} {
			visitor := site.Stranger(t)
			wantRedirect(t, visitor.Post(t, link, credentials("", testenv.Password)), "/o/"+org.Slug)
			wantPage(t, visitor.Get(t, "/account"), http.StatusOK, want)
			wantPage(t, site.Stranger(t).Get(t, link), http.StatusNotFound, "has been used")
		}
	})

	run("invitations to one address stop being mailed", func(t *testing.T) {
		org := site.NewOrg(t)
		var queued []bool
		for range 6 {
			_, made, err := site.People.Invite(t.Context(), org.Operator, "pestered@example.test", person.RoleMember)
			must(t, err)
			queued = append(queued, made.Queued)
		}
		if !slices.Equal(queued, []bool{true, true, true, true, true, false}) {
			t.Errorf("queued: %v", queued)
		}
	})

	run("the owner of an address cannot be led to verify a stranger's account, and can take it over", func(t *testing.T) {
		const email = "squatted@example.test"
		squatter, rightful := site.Stranger(t), site.Stranger(t)
		wantRedirect(t, squatter.Post(t, "/signup", credentials(email, testenv.Password)), "/orgs")
		link := pathIn(t, email, "Verify")
		wantRedirect(t, rightful.Post(t, link, nil), "/signin")
		wantPage(t, site.NewOrg(t).Member(t, person.RoleMember).Post(t, link, nil), http.StatusNotFound, "another account")
		wantPage(t, squatter.Post(t, strings.Replace(link, "/verify/", "/verify/9", 1), nil), http.StatusNotFound, "expired")
		wantPage(t, squatter.Get(t, "/account"), http.StatusOK, "Not verified")

		forgot(t, email)
		reset := pathIn(t, email, "Reset")
		wantRedirect(t, rightful.Post(t, reset, credentials("", "the rightful password")), "/")
		wantPage(t, rightful.Get(t, "/account"), http.StatusOK, ">Verified")
		wantSignedOut(t, squatter)
		wantPage(t, squatter.Get(t, reset), http.StatusNotFound, "newest mail")
	})

	run("a reset tells nobody who has an account, is throttled, and outlasts a busy mail server", func(t *testing.T) {
		org := site.NewOrg(t)
		known, unknown := org.Member(t, person.RoleMember).Person.Email, "unknown@example.test"
		box.Refuse(known, 451)
		var seen []string
		for _, email := range []string{known, unknown} {
			page, visitor := forgot(t, email)
			wantRedirect(t, page, "/signin/forgot")
			seen = append(seen, strings.ReplaceAll(visitor.Get(t, page.Location).Body, email, "ADDRESS"))
		}
		if seen[0] != seen[1] || !strings.Contains(seen[0], "If ADDRESS has an account") {
			t.Errorf("the pages differ:\n%s\n%s", seen[0], seen[1])
		}
		wantRedirect(t, site.Stranger(t).Post(t, pathIn(t, known, "Reset"), credentials("", "a newer password")), "/")
		if !slices.ContainsFunc(org.Audit(t), func(e audit.Entry) bool { return e.Action == "member.reset" && e.ActorName == known }) {
			t.Errorf("the reset is not logged as the member's: %+v", org.Audit(t))
		}
		for _, email := range []string{known, unknown} {
			for range 4 {
				page, _ := forgot(t, email)
				wantRedirect(t, page, "/signin/forgot")
			}
			page, _ := forgot(t, email)
			wantPage(t, page, http.StatusTooManyRequests, email)
		}
		if sent := box.Unread(unknown); len(sent) > 0 {
			t.Errorf("an address with no account got %+v", sent)
		}
	})

	run("a mailed reset leaves the operator's link alone, and using either ends both", func(t *testing.T) {
		for used := range 2 {
			email := site.NewOrg(t).Member(t, person.RoleMember).Person.Email
			operators, err := site.People.ResetLink(t.Context(), email)
			must(t, err)
			forgot(t, email)
			links := []string{operators, pathIn(t, email, "Reset")}
			wantRedirect(t, site.Stranger(t).Post(t, links[used], credentials("", "a newer password")), "/")
			for _, link := range links {
				wantPage(t, site.Stranger(t).Get(t, link), http.StatusNotFound, "has been used")
			}
		}
	})

	run("an address that a provider claims gets notices only if a mailed invitation proved it", func(t *testing.T) {
		const claimed, copied, mailed = "claimed@example.test", "passed-on@example.test", "proved@example.test"
		c := newCompany(t, site, testenv.StartIdentityProvider(t), "*=admin")
		links := map[string]string{claimed: "/"}
		for _, email := range []string{copied, mailed} {
			link, _, err := site.People.Invite(t.Context(), c.Operator, email, person.RoleAdmin)
			must(t, err)
			links[email] = link
		}
		pathIn(t, copied, "Join")
		links[mailed] = pathIn(t, mailed, "Join")
		for email, link := range links {
			visitor := site.Stranger(t)
			wantRedirect(t, visitor.Get(t, c.provider.Visit(t, visitor, c.Slug, link, testenv.Employee(email))), c.home)
		}
		c.Plan(t, "", plan.Whole{Plan: plan.Plan{Summary: "telemetry"}})
		box.Take(t, mailed, "awaits approval")
		settle(t, c.ID.String())
		if sent := append(box.Unread(claimed), box.Unread(copied)...); len(sent) > 0 {
			t.Errorf("also sent: %+v", sent)
		}
	})

	run("an admin whom only groups made verifies their address, which gives them mail and nothing else", func(t *testing.T) {
		other, c := site.NewOrg(t), newCompany(t, site, testenv.StartIdentityProvider(t), "*=admin")
		const email = "grouped@example.test"
		namesake := site.Stranger(t)
		invitation, _, err := site.People.Invite(t.Context(), other.Operator, email, person.RoleOwner)
		must(t, err)
		wantRedirect(t, namesake.Post(t, invitation, credentials("", testenv.Password)), "/o/"+other.Slug)

		admin, _ := c.enter(t, testenv.Employee(email))
		for _, page := range []string{"/plans", "/members"} {
			wantPage(t, admin.Get(t, c.home+page), http.StatusOK, "verify your address")
		}
		wantPage(t, admin.Get(t, "/account"), http.StatusOK, "Send a link")
		for range 5 {
			wantRedirect(t, admin.Post(t, "/account/verify", nil), "/account")
		}
		wantPage(t, admin.Post(t, "/account/verify", nil), http.StatusTooManyRequests, "too many")
		wantRedirect(t, namesake.Post(t, "/account/verify", nil), "/account")

		link := pathIn(t, email, "Verify your address for "+c.Slug)
		wantSentTo(t, site.Stranger(t).Get(t, "/signin/sso?next="+url.QueryEscape(link)), c.home+"/signin")
		wantPage(t, namesake.Post(t, link, nil), http.StatusNotFound, "another account")
		wantPage(t, admin.Post(t, pathIn(t, email, "for Spanglass"), nil), http.StatusNotFound, "another account")
		wantRedirect(t, admin.Post(t, link, nil), "/")

		c.Plan(t, "", plan.Whole{})
		box.Take(t, email, "awaits approval in "+c.Slug)
		if strings.Contains(admin.Get(t, c.home+"/plans").Body, "verify your address") {
			t.Error("a verified admin is told to verify")
		}
		wantPage(t, namesake.Get(t, "/account"), http.StatusOK, "Not verified")
		wantSentTo(t, admin.Get(t, "/o/"+other.Slug), "/signin")
		wantPage(t, admin.Post(t, "/orgs", url.Values{"slug": {"verified"}}), http.StatusForbidden, "only that organisation")
	})

	run("a wrong password on an invitation leads to a reset", func(t *testing.T) {
		email := site.NewOrg(t).Member(t, person.RoleMember).Person.Email
		link, _, err := site.People.Invite(t.Context(), site.NewOrg(t).Operator, email, person.RoleMember)
		must(t, err)
		page := site.Stranger(t).Post(t, link, credentials("", "not the right password"))
		if page.Status < http.StatusBadRequest || !strings.Contains(page.Body, `href="/signin/forgot"`) {
			t.Errorf("HTTP %d:\n%s", page.Status, page.Body)
		}
	})

	run("an account that relies on the operator's provider is mailed no way around it", func(t *testing.T) {
		identity := person.Identity{Issuer: "https://id.example.test", Subject: "1", Email: "relies@example.test", EmailVerified: true}
		_, err := site.People.SignInAs(t.Context(), identity, person.Offer{})
		must(t, err)
		forgot(t, identity.Email)
		if path := pathIn(t, identity.Email, "Reset"); path != "/signin" {
			t.Errorf("the mail leads to %s", path)
		}
	})

	run("admins hear of a plan, and once of a token that is about to expire", func(t *testing.T) {
		org := site.NewOrg(t)
		admin, member := org.Member(t, person.RoleAdmin).Person.Email, org.Member(t, person.RoleMember).Person.Email
		id := org.Plan(t, "", plan.Whole{Plan: plan.Plan{Summary: "telemetry"}})
		for name, life := range map[string]time.Duration{"ending": 90 * 24 * time.Hour, "lasting": 200 * 24 * time.Hour, "brief": time.Hour} {
			org.Agent(t, token.Spec{Name: name, ExpiresAt: new(time.Now().Add(life))})
		}
		ask(t, site, `UPDATE tokens SET created_at = created_at - interval '85 days', expires_at = expires_at - interval '85 days'
			WHERE org_id = $1 AND name <> 'brief' RETURNING name`, org.ID)
		for range 2 {
			_, err := site.SweepOrg(t.Context(), org.ID, time.Now(), time.Hour)
			must(t, err)
		}
		if got := box.Take(t, admin, "awaits approval"); got.Link() != site.URL+"/o/"+org.Slug+"/plans/"+id.String() ||
			strings.Contains(got.Body, "telemetry") {
			t.Errorf("the plan's mail is %q", got.Body)
		}
		if got := box.Take(t, admin, "about to expire").Body; !strings.Contains(got, `"ending"`) ||
			strings.Contains(got, "lasting") || strings.Contains(got, "brief") {
			t.Errorf("the tokens' mail is %q", got)
		}
		settle(t, org.ID.String())
		if more := append(box.Unread(admin), box.Unread(member)...); len(more) > 0 {
			t.Errorf("also sent: %+v", more)
		}
	})
}
