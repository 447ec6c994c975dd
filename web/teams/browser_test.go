package teams_test

import (
	"net/url"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/browser"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/team"
)

func TestAnAdminSetsUpATeamInChromium(t *testing.T) {
	site, chrome := start(t), browser.Start(t)
	org := shared(t, site)
	member, home := org.Member(t, person.RoleMember), site.URL+"/o/"+org.Slug
	open := func(who *testenv.Visitor, page string) *browser.Tab {
		tab := chrome.Tab(t)
		tab.Adopt(site.URL, who.Cookies(t))
		tab.Go(home + page)
		return tab
	}
	wantOnly := func(tab *browser.Tab, seen, unseen string) {
		t.Helper()
		if tab.Want(seen + "-api"); strings.Contains(tab.Text(), unseen+"-api") {
			t.Errorf("%s shows %s", tab.URL(), unseen)
		}
	}

	tab := open(org.Member(t, person.RoleAdmin), "/teams")
	tab.Fill("Name", own)
	tab.Fill("Metrics", "namespace="+own+",staging")
	tab.Fill("Logs", "k8s.namespace.name="+own)
	tab.Fill("Traces", "namespace="+own)
	tab.Submit("Make team")
	tab.Want("It is probably stored as k8s_namespace_name")
	tab.Fill("Logs", "namespace="+own)
	tab.Submit("Make team")
	tab.Want("Nothing here has the resource attribute namespace", `whose namespace is "staging"`, "Closed to this team")
	tab.Review("team-warnings")

	tab.Fill("Metrics", "namespace="+own)
	tab.Fill("Traces", "k8s.namespace.name="+own)
	tab.Submit("Save team")
	tab.Fill("Member", member.Person.Email)
	tab.Submit("Add to the team")
	wantOnly(tab, own, other)
	if text := tab.Text(); strings.Count(text, own+"-api") != 3 || strings.Contains(text, "Nothing") {
		t.Errorf("each of three signals should have the service, and no warning: %s", text)
	}

	tab.Submit("Try it in the playground")
	tab.Review("playground-choice")
	tab.Submit("prometheus_query")
	tab.Fill("query", "http_requests_total")
	tab.Submit("Run")
	wantOnly(tab, own, other)
	tab.Review("playground-as-team")
	if last := org.Audit(t)[0]; last.Action != "prometheus_query" || last.Team != own {
		t.Errorf("the call's entry is %+v", last)
	}

	tab.Go(home + "/tokens/new?team=" + own)
	tab.Fill("Name", "on-call agent")
	tab.Review("team-token-form")
	tab.Submit("Make token")
	tab.Submit("Tokens")
	tab.Want("Team " + own)

	org.Team(t, other, team.Settings{Metrics: namespace(other).Metrics})
	org.Join(t, member, other)
	org.AppAs(t, member, "An editor", own)
	for page, text := range map[string]string{
		"teams": "namespace=" + other, "members": "Give full access", "audit": "Team " + own,
		"apps": "Team " + own, "tokens": "Team " + own, "watches/new": "It counts only this team's records",
	} {
		tab.Go(home + "/" + page)
		tab.Want(text)
		tab.Review("with-teams-" + strings.ReplaceAll(page, "/", "-"))
	}

	const requests = "/playground/prometheus_query?query=http_requests_total"
	tab = open(member, requests)
	wantOnly(tab, own, other)
	browser.Eval[bool](tab, `document.querySelector("[name=team]").value = "`+other+`", true`)
	tab.Submit("Switch")
	if tab.Want("namespace="+other, "Prometheus"); strings.Contains(tab.Text(), "Loki") {
		t.Error("the overview lists a datasource that is closed to the team")
	}
	tab.Review("team-overview")
	tab.Go(home + requests)
	wantOnly(tab, other, own)

	client, _, err := site.Clients.Register(t.Context(), "An editor", []string{"http://127.0.0.1/callback"}, false)
	must(t, err)
	tab.Go(site.URL + "/oauth/authorize?" + url.Values{
		"client_id": {client.ID}, "redirect_uri": client.RedirectURIs, "response_type": {"code"},
		"code_challenge": {strings.Repeat("A", 43)}, "code_challenge_method": {"S256"},
	}.Encode())
	if chosen := tab.Value("Team"); chosen != other {
		t.Errorf("consent suggests team %q", chosen)
	}
	tab.Review("team-consent")
}
