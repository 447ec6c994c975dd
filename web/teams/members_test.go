package teams_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/team"
)

// withMetrics makes an organisation that has both teams, and Prometheus alone.
func withMetrics(t *testing.T) (*testenv.Server, *testenv.Org) {
	site := start(t)
	org := site.NewOrg(t)
	org.Add(t, "", datasource.Prometheus, datasource.Settings{URL: new(suite.Get(t).Prometheus)})
	org.Team(t, own, namespace(own))
	org.Team(t, other, namespace(other))
	return site, org
}

func TestALinkRunsAsAnyTeamThatTheMemberMayActAs(t *testing.T) {
	_, org := withMetrics(t)
	org.Team(t, "first", namespace("first"))
	call := "/o/" + org.Slug + "/playground/prometheus_query?query=http_requests_total&as_team="
	several := org.Join(t, org.Member(t, person.RoleMember), "first", own)
	if page := several.Get(t, call); page.Status != http.StatusOK || strings.Contains(page.Body, own+"-api") {
		t.Fatalf("the member should be acting as their first team: HTTP %d", page.Status)
	}
	link := regexp.MustCompile(`http://[^"<]*/playground/prometheus_query\?as_team=` + own)
	for who, member := range map[string]*testenv.Visitor{
		"an admin": org.Member(t, person.RoleAdmin), "full access": org.Member(t, person.RoleMember), "several teams": several,
	} {
		page := member.Get(t, call+own)
		if page.Status != http.StatusOK || !strings.Contains(page.Body, own+"-api") || strings.Contains(page.Body, other+"-api") {
			t.Errorf("%s: HTTP %d: %s", who, page.Status, page.Body)
		}
		if !link.MatchString(page.Body) || !strings.Contains(page.Body, `name="as_team"`) {
			t.Errorf("%s: the result's link or the form loses the team", who)
		}
	}
	for _, name := range []string{other, "unknown"} {
		if page := several.Get(t, call+name); page.Status != http.StatusForbidden || strings.Contains(page.Body, other) {
			t.Errorf("as %s: HTTP %d: %s", name, page.Status, page.Body)
		}
	}
}

func TestDashboardsOfferAndPromiseOnlyWhatHoldsForTheMember(t *testing.T) {
	site, org := withMetrics(t)
	id := post(t, org.Script(t), "/dashboards", args{
		"dashboard": jsontext.Value(`{"name": "Up", "panels": [{"name": "Up", "queries": [{"expr": "up"}]}]}`),
	}, 201)["id"].(string)
	board := "/o/" + org.Slug + "/dashboards/" + id
	left := org.Join(t, org.Member(t, person.RoleMember), own)
	must(t, site.People.LeaveTeam(t.Context(), org.Operator, left.Person.Email, own))
	for member, audience := range map[*testenv.Visitor]string{
		org.Member(t, person.RoleMember):                   "for members with full access to see",
		org.Join(t, org.Member(t, person.RoleMember), own): "for team " + own + " and members with full access to see",
		left: "",
	} {
		page, versions := member.Get(t, board), member.Get(t, board+"/versions")
		if page.Status != http.StatusOK || versions.Status != http.StatusOK || !strings.Contains(page.Body, audience) {
			t.Errorf("HTTP %d and %d; want %q in %s", page.Status, versions.Status, audience, page.Body)
		}
		for _, offer := range []string{"Take a snapshot", "Delete this dashboard"} {
			if strings.Contains(page.Body+versions.Body, offer) != (member != left) {
				t.Errorf("%q is wrongly there or missing, where a snapshot is %q", offer, audience)
			}
		}
	}
}

func TestAWatchHasNoTeamOnlyIfThatIsMeant(t *testing.T) {
	_, org := withMetrics(t)
	org.Add(t, "", datasource.Loki, datasource.Settings{URL: new("http://loki.test")})
	for _, name := range []string{"", " "} {
		reply := org.Script(t).Send(t, http.MethodPost, "/watches", args{"name": "a", "threshold": 1, "team": name})
		if reply.Status != http.StatusBadRequest || !strings.Contains(string(reply.Body), "name is empty") {
			t.Errorf("%q gave HTTP %d: %s", name, reply.Status, reply.Body)
		}
	}
	admin := org.Member(t, person.RoleAdmin)
	form := url.Values{"name": {"of all"}, "threshold": {"1"}, "team": {""}}
	if page := admin.Post(t, "/o/"+org.Slug+"/watches/new", form); page.Status >= http.StatusBadRequest {
		t.Errorf("the form gave HTTP %d: %s", page.Status, page.Body)
	}
}

func TestAWatchCannotReadASignalThatIsClosedToItsTeam(t *testing.T) {
	_, org := withMetrics(t)
	org.Add(t, "", datasource.Loki, datasource.Settings{URL: new("http://loki.test")})
	org.Add(t, "", datasource.Tempo, datasource.Settings{URL: new("http://tempo.test")})
	org.Team(t, "lines", team.Settings{Logs: []string{"namespace=a"}})
	script := org.Script(t)
	id := post(t, script, "/watches", args{"name": "a", "threshold": 1, "team": "lines"}, 201)["id"].(string)
	for path, method := range map[string]string{"/watches": http.MethodPost, "/watches/" + id: http.MethodPatch} {
		reply := script.Send(t, method, path, args{"name": "b", "threshold": 1, "team": "lines", "signal": "traces"})
		if reply.Status != http.StatusBadRequest || !strings.Contains(string(reply.Body), "traces are closed to the team") {
			t.Errorf("%s gave HTTP %d: %s", method, reply.Status, reply.Body)
		}
	}
}
