package team_test

import (
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/restriction"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/tenancy/token"
	"example.com/spanglass/tenancy/watch"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m.Run)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFault(t *testing.T, err error, kind fault.Kind, phrase string) {
	t.Helper()
	if !fault.Is(err, kind) || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want %s with %q", err, kind, phrase)
	}
}

func logsOf(namespace string) team.Settings {
	return team.Settings{Logs: []string{"namespace=" + namespace}}
}

// company is an organisation with the teams pay and ship.
type company struct {
	*testenv.Server
	org *testenv.Org
}

func TestTeams(t *testing.T) {
	server := testenv.Start(t)
	for name, test := range map[string]func(company, *testing.T){
		"a token cannot hold a scope that reaches beyond its team": company.scopes,
		"a team in use cannot be removed":                          company.removal,
		"a change reaches another replica":                         company.replicas,
		"a restriction that is not understood is refused":          company.strangeRestrictions,
		"joining ends full access, and only an admin gives it":     company.joining,
		"a promotion or a reset does not end the limit":            company.roleAndReset,
		"an invitation limits its member from the start":           company.invitation,
		"a release from before teams finds nothing to widen":       company.lastRelease,
		"the audit log has the team":                               company.auditing,
		"each store shows a team only what was made as it":         company.stores,
	} {
		t.Run(name, func(t *testing.T) {
			c := company{server, server.NewOrg(t)}
			c.org.Team(t, "pay", logsOf("pay"))
			c.org.Team(t, "ship", logsOf("ship"))
			test(c, t)
		})
	}
}

func (c company) open(t *testing.T, who principal.Principal) access.Access {
	t.Helper()
	opened, err := access.NewDirectory(c.Stores).OpenIn(t.Context(), who, "")
	must(t, err)
	return opened
}

// sees returns the restriction of a member at the console.
func (c company) sees(t *testing.T, who person.Person) *restriction.Restriction {
	t.Helper()
	member, err := c.People.Membership(t.Context(), who, c.org.Slug)
	must(t, err)
	return c.open(t, member.Principal()).Restriction()
}

func (c company) wantSees(t *testing.T, who person.Person, namespace string) {
	t.Helper()
	want := &restriction.Restriction{Team: namespace}
	if namespace != principal.NoTeam().Name {
		want.Logs = restriction.Terms{{Label: "namespace", Values: []string{namespace}}}
	}
	if got := c.sees(t, who); !reflect.DeepEqual(got, want) {
		t.Errorf("%s sees %+v, want %+v", who.Email, got, want)
	}
}

func (c company) scopes(t *testing.T) {
	forbidden := []principal.Scope{principal.Admin, principal.InfraExec, principal.DropRulesWrite, principal.DropRulesSync}
	for _, scope := range principal.AllScopes() {
		spec := token.Spec{Name: string(scope), Team: "PAY", Scopes: []principal.Scope{principal.TelemetryRead, scope}}
		_, made, err := c.Tokens.Create(t.Context(), c.org.Operator, spec)
		if slices.Contains(forbidden, scope) {
			wantFault(t, err, fault.InvalidArgument, string(scope))
		} else if err != nil || made.Team != "pay" {
			t.Errorf("%s: team %q, %v", scope, made.Team, err)
		}
	}
	script := c.org.Script(t)
	for name, status := range map[string]int{"": 400, " ": 400, "pai": 404, "pay": 201} {
		reply := script.Send(t, http.MethodPost, "/tokens", testenv.Args{"name": "by script", "team": name})
		if reply.Status != status {
			t.Errorf("a token of team %q: HTTP %d, want %d", name, reply.Status, status)
		}
		script.Send(t, http.MethodDelete, "/tokens/by%20script", nil)
	}
}

func (c company) watchAs(t *testing.T, name, teamName string) watch.Watch {
	t.Helper()
	settings := watch.Settings{Name: &name, Threshold: new(0.0)}
	if teamName != "" {
		settings.Team = &teamName
	}
	saved, err := c.Watches.Create(t.Context(), c.org.Operator, "", settings)
	must(t, err)
	return saved.Watch
}

func (c company) addLoki(t *testing.T) {
	t.Helper()
	c.org.Add(t, "", datasource.Loki, datasource.Settings{URL: new("http://loki.test")})
}

func (c company) removal(t *testing.T) {
	ctx, operator := t.Context(), c.org.Operator
	c.addLoki(t)
	agent, watched := c.org.Agent(t, token.Spec{Team: "pay"}), c.watchAs(t, "errors", "pay")
	member := c.org.Join(t, c.org.Member(t, person.RoleMember), "pay")
	before, err := c.People.Membership(ctx, member.Person, c.org.Slug)
	must(t, err)

	wantFault(t, c.Teams.Remove(ctx, operator, "pay"), fault.Conflict, agent.Name)
	must(t, c.Tokens.Revoke(ctx, operator, agent.Name))
	wantFault(t, c.Teams.Remove(ctx, operator, "pay"), fault.Conflict, "errors")
	_, err = c.Watches.Delete(ctx, operator, watched.ID.String())
	must(t, err)
	must(t, c.Teams.Remove(ctx, operator, "pay"))

	// A new team of the same name inherits nobody.
	c.org.Team(t, "pay", logsOf("pay"))
	c.wantSees(t, member.Person, principal.NoTeam().Name)
	if got := c.open(t, before.Principal()).Restriction(); !reflect.DeepEqual(got, &restriction.Restriction{Team: "pay"}) {
		t.Errorf("whoever still acts as the removed team sees %+v", got)
	}
}

func (c company) replicas(t *testing.T) {
	c.addLoki(t)
	agent := c.org.Agent(t, token.Spec{Team: "pay"}).On(c.Replica(t))
	isClosed := func() bool {
		return agent.Call(t, "loki_labels", testenv.Args{}).Error.Kind == fault.Forbidden // its host does not exist
	}
	if isClosed() {
		t.Fatal("logs are closed before the change")
	}
	_, err := c.Teams.Update(t.Context(), c.org.Operator, "pay", team.Settings{Logs: []string{}})
	must(t, err)
	// A cache entry lasts far longer, so only an announcement can make this hold.
	testenv.Eventually(t, 10*time.Second, "the other replica has the change", isClosed)
}

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	return conn
}

func (c company) strangeRestrictions(t *testing.T) {
	superuser := connect(t, c.SuperuserURL)
	for _, column := range []string{`restrictions || '{"hours": 8}'`, `'{"team": null}'`, `'[]'`} {
		agent := c.org.Agent(t, token.Spec{Team: "pay"})
		_, err := superuser.Exec(t.Context(), "UPDATE tokens SET restrictions = "+column+" WHERE name = $1", agent.Name)
		must(t, err)
		reply, err := agent.Post(t.Context(), testenv.RPC("tools/list", nil))
		if err != nil || reply.Status != http.StatusUnauthorized {
			t.Errorf("with %s a token gets HTTP %d, %v", column, reply.Status, err)
		}
	}
}

func (c company) joining(t *testing.T) {
	ctx, member := t.Context(), c.org.Member(t, person.RoleMember)
	admin, who := c.org.Member(t, person.RoleAdmin).Principal(), member.Person
	wantFault(t, c.People.LeaveTeam(ctx, admin, who.Email, "pay"), fault.NotFound, "not in team pay")
	if c.sees(t, who) != nil {
		t.Fatal("a new member lacks full access")
	}
	wantFault(t, c.People.JoinTeam(ctx, admin, admin.Name, "pay"), fault.Conflict, "sees everything")

	c.org.Join(t, member, "ship", "pay", "pay")
	c.wantSees(t, who, "pay")
	own, err := c.People.Membership(ctx, who, c.org.Slug)
	must(t, err)
	_, err = c.People.ChooseTeam(ctx, own, "ship")
	must(t, err)
	c.wantSees(t, who, "ship")

	must(t, c.People.LeaveTeam(ctx, admin, who.Email, "ship"))
	c.wantSees(t, who, "pay")
	_, err = c.People.ChooseTeam(ctx, own, "ship") // from a page that was drawn before
	must(t, err)
	c.wantSees(t, who, "pay")
	wantFault(t, c.People.JoinTeam(ctx, own.Principal(), who.Email, "ship"), fault.Forbidden, "only admins")
	wantFault(t, c.People.GiveFullAccess(ctx, own.Principal(), who.Email), fault.Forbidden, "only admins")

	must(t, c.People.LeaveTeam(ctx, admin, who.Email, "pay"))
	c.wantSees(t, who, principal.NoTeam().Name)
	must(t, c.People.GiveFullAccess(ctx, admin, who.Email))
	if c.sees(t, who) != nil {
		t.Error("full access was not given back")
	}
}

func (c company) roleAndReset(t *testing.T) {
	ctx, who := t.Context(), c.org.Join(t, c.org.Member(t, person.RoleMember), "pay").Person
	_, err := c.People.SetRole(ctx, c.org.Operator, who.Email, person.RoleAdmin)
	must(t, err)
	if c.sees(t, who) != nil {
		t.Error("an admin is limited")
	}
	_, err = c.People.SetRole(ctx, c.org.Operator, who.Email, person.RoleMember)
	must(t, err)
	c.wantSees(t, who, "pay")

	link, err := c.People.ResetLink(ctx, who.Email)
	must(t, err)
	_, err = c.People.UseLink(ctx, strings.TrimPrefix(link, person.LinkPath), "quite another password")
	must(t, err)
	c.wantSees(t, who, "pay")
}

func (c company) invitation(t *testing.T) {
	ctx := t.Context()
	_, _, err := c.People.Invite(ctx, c.org.Operator, "boss@example.test", person.RoleAdmin, "pay")
	wantFault(t, err, fault.Conflict, "sees everything")
	invite := func(email, teamName string) person.Offer {
		link, _, err := c.People.Invite(ctx, c.org.Operator, email, person.RoleMember, teamName)
		must(t, err)
		offer, err := c.People.Offer(ctx, strings.TrimPrefix(link, person.InvitationPath))
		must(t, err)
		return offer
	}
	offers := map[string]person.Offer{
		"pay": invite("first@example.test", "pay"), principal.NoTeam().Name: invite("second@example.test", "ship"),
	}
	must(t, c.Teams.Remove(ctx, c.org.Operator, "ship"))
	for sees, offer := range offers {
		joined, err := c.People.AcceptWithPassword(ctx, person.Client{}, offer, testenv.Password)
		must(t, err)
		c.wantSees(t, joined.Person, sees)
	}
}

// The last release connects as the same role, and sets only the organisation.
func (c company) lastRelease(t *testing.T) {
	ctx := t.Context()
	c.addLoki(t)
	for _, name := range []string{"", "pay"} {
		teams := strings.Fields(name)
		c.org.Join(t, c.org.Member(t, person.RoleMember), teams...)
		_, _, err := c.People.Invite(ctx, c.org.Operator, name+"guest@example.test", person.RoleMember, teams...)
		must(t, err)
		c.watchAs(t, "errors "+name, name)
		c.alert(t, c.as(t, name))
		c.org.Agent(t, token.Spec{Team: name})
	}
	old, superuser := connect(t, c.DatabaseURL), connect(t, c.SuperuserURL)
	_, err := old.Exec(ctx, "SELECT set_config('spanglass.org', $1, false)", c.org.ID.String())
	must(t, err)
	count := func(conn *pgx.Conn, table, condition string) (n int) {
		must(t, conn.QueryRow(ctx, "SELECT count(*) FROM "+table+" WHERE org_id = $1 AND "+condition, c.org.ID).Scan(&n))
		return n
	}
	for table, ofNoTeam := range map[string]string{
		"memberships": "team_ids IS NULL", "invitations": "team_ids IS NULL",
		"watches": "team_id IS NULL", "investigations": "team_id IS NULL",
	} {
		got := []int{count(superuser, table, "true"), count(old, table, "true"), count(old, table, ofNoTeam)}
		if !slices.Equal(got, []int{2, 1, 1}) {
			t.Errorf("%s: all rows, those that it sees, and those of no team among them are %v", table, got)
		}
	}
	if accepted := count(old, "tokens", "restrictions = '{}'"); accepted != 1 {
		t.Errorf("it would accept %d of the 2 tokens", accepted)
	}
}

func (c company) auditing(t *testing.T) {
	for _, name := range []string{"", "pay", "ship"} {
		c.org.Agent(t, token.Spec{Name: "agent " + name, Team: name}).Call(t, "list_datasources", testenv.Args{}).WantOK(t)
	}
	c.org.Audit(t)
	filter := audit.Filter{Team: "Pay"}
	page, err := c.Audit.Search(t.Context(), c.org.Operator, filter, "", 10)
	if err != nil || len(page.Entries) != 1 || page.Entries[0].ActorName != "agent pay" || page.Entries[0].Team != "pay" {
		t.Errorf("the entries of team pay are %+v, %v", page.Entries, err)
	}
	var csv strings.Builder
	must(t, c.Audit.Export(t.Context(), c.org.Operator, filter, &csv))
	if lines := strings.Split(csv.String(), "\n"); !strings.HasSuffix(lines[0], ",team") || !strings.HasSuffix(lines[1], ",pay") {
		t.Errorf("the export is %s", &csv)
	}
}
