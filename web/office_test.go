package web_test

import (
	"net/http"
	"path"
	"strings"
	"testing"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/grafanatest"
	"example.com/spanglass/dev/testenv/mailtest"
	"example.com/spanglass/internal/query/drop"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/droprule"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/team"
)

// offices are the servers on which to open an office.
type offices struct {
	site, mailing *testenv.Server
	box           *mailtest.Server
	issuer        string
	// operators is the identity provider of all of site.
	operators testenv.IdentityProvider
}

func startOffices(t *testing.T) offices {
	open := func(config *server.Config) { config.People.SignUp = person.SignUpOpen }
	box, withMail := testenv.Mailbox(t)
	operators := testenv.StartIdentityProvider(t)
	site := testenv.Start(t, open, operators.AsOperators(t))
	return offices{site, testenv.Start(t, open, withMail), box, testenv.StartIdentityProvider(t).Issuer(), operators}
}

func (all offices) open(t *testing.T, row formRow) office {
	if row.mails {
		return newOffice(t, all.mailing, all.issuer, row).unverified(t, all.box, row)
	}
	return newOffice(t, all.site, all.issuer, row)
}

// office is an organisation that has what one form needs.
type office struct {
	*testenv.Org
	server *testenv.Server
	owner  *testenv.Visitor
	things map[string]string
}

func newOffice(t *testing.T, server *testenv.Server, issuer string, row formRow) office {
	o := office{Org: server.NewOrg(t), server: server, things: map[string]string{"dead": "http://127.0.0.1:1"}}
	o.owner = o.Member(t, person.RoleOwner)
	o.things["org"], o.things["email"] = o.Slug, o.owner.Person.Email
	o.things["password"], o.things["issuer"] = testenv.Password, issuer
	dead := new(o.things["dead"])
	switch strings.Split(row.route, "/")[1] {
	case "tokens":
		o.post(t, "/tokens/new?name=ci&scopes=admin")
		o.post(t, "/teams?name=pay&logs=app%3Dpay")
		o.post(t, "/instances?instance=spare")
	case "tunnels":
		o.things["tunnel"] = o.post(t, "/tunnels?name=office")
	case "members", "teams":
		o.things["free"] = o.Member(t, person.RoleMember).Person.Email
		o.things["limited"] = o.Member(t, person.RoleMember).Person.Email
		o.post(t, "/members/invite?email=guest@example.test&role=member")
		o.post(t, "/teams?name=pay&logs=app%3Dpay")
		o.post(t, "/teams/pay/add?email={limited}")
	case "apps":
		o.App(t, o.owner, "An editor")
	case "datasources", "instances", "conventions":
		o.Add(t, "", datasource.Loki, datasource.Settings{URL: dead})
		o.post(t, "/instances?instance=spare")
	case "commands":
		o.Add(t, "", datasource.OpenNebula, datasource.Settings{URL: dead, Secret: new("ana:hush")})
		lists, err := server.Commands.Lists(t.Context(), o.ID)
		must(t, err)
		o.things["platform"], o.things["commands"] = lists[0].Source.ID.String(), lists[0].Version()
	case "watches":
		o.Add(t, "", datasource.Loki, datasource.Settings{URL: dead})
		o.things["watch"] = o.post(t, "/watches/new?name=busy&threshold=0&webhook_url={dead}")
		o.post(t, "/teams?name=pay&logs=app%3Dpay")
		fallthrough
	case "destinations":
		o.things["destination"] = o.post(t, "/destinations?name=pager&kind=webhook&url={dead}")
	case "drop-rules":
		_, err := server.DropRules.Create(t.Context(), o.Operator, "", droprule.Spec{
			Name: "noise", Filters: drop.Filters{{Key: "body", Operator: drop.Equals, Value: "noise"}},
		})
		must(t, err)
	case "limits":
		o.post(t, "/limits?calls_per_minute=500&burst=50&concurrency=5")
	case "masking":
		o.Mask(t, "card[0-9]")
	case "plans":
		o.things["plan"] = o.Plan(t, "", plan.Whole{}).String()
	case "dashboards":
		o.things["dashboard"], o.things["snapshot"] = o.Dashboard(t, "", "Traffic")
		o.post(t, "/dashboards/{dashboard}/delete?seen_version=1")
		o.post(t, "/dashboards/{dashboard}/restore?seen_version=1&version=1")
	}
	var err error
	switch row.route {
	case "/datasources/import-grafana", "/datasources/check":
		o.things["grafana"] = grafanatest.Start(t, grafanatest.Org{}).URL
		o.Add(t, "", datasource.Grafana, datasource.Settings{URL: new(o.things["grafana"]), Secret: new(grafanatest.Token)})
	case "/team":
		o.Team(t, "pay", team.Settings{})
		o.Team(t, "ship", team.Settings{})
		o.owner = o.Join(t, o.Member(t, person.RoleMember), "pay", "ship")
	case "/organisation/sso/remove":
		o.post(t, "/organisation/sso?issuer={issuer}&client_id=ours&secret=hush&fresh=1d")
	case "/account/delete":
		o.Member(t, person.RoleOwner) // the last owner cannot leave
	case "/link/{code}":
		o.things["link"], _, err = server.People.Admit(t.Context(), o.ID, o.fill("new-{email}"), person.RoleMember)
	case "/invite/{code}":
		o.things["link"], _, err = server.People.Invite(t.Context(), o.Operator, o.fill("new-{email}"), person.RoleMember)
	}
	must(t, err)
	if row.stranger {
		o.owner = server.Stranger(t)
	}
	return o
}

// unverified signs up somebody who has yet to follow the link in their mail.
func (o office) unverified(t *testing.T, box *mailtest.Server, row formRow) office {
	if row.stranger {
		return o
	}
	o.owner = o.server.Stranger(t)
	want(t, o.owner.Post(t, "/signup", form(t, o.fill("email=new-{email}&"+newPassword))), http.StatusSeeOther)
	o.things["link"] = strings.TrimPrefix(box.Take(t, o.fill("new-{email}"), "Verify").Link(), o.server.URL)
	return o
}

func (o office) fill(text string) string {
	for name, value := range o.things {
		text = strings.ReplaceAll(text, "{"+name+"}", value)
	}
	return text
}

// post sends "PATH?FIELDS" from no page, and returns the last part of the path that it leads to.
func (o office) post(t *testing.T, request string) string {
	t.Helper()
	route, fields, _ := strings.Cut(o.fill(request), "?")
	page := o.owner.Post(t, home(o.Org)+route, form(t, fields))
	want(t, page, http.StatusSeeOther)
	next, _, _ := strings.Cut(page.Location, "?")
	return path.Base(next)
}

// changes counts them in the audit log, which each writes to in its own transaction.
func (o office) changes(t *testing.T) int {
	t.Helper()
	found, err := o.server.Audit.Search(t.Context(), o.Operator, audit.Filter{Type: audit.TypeChange}, "", 100)
	must(t, err)
	return len(found.Entries)
}
