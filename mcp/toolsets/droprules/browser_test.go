package droprules_test

import (
	"testing"

	"example.com/spanglass/dev/testenv/browser"
	"example.com/spanglass/tenancy/person"
)

func approvalInABrowser(t *testing.T, s site) {
	arguments := beforeAnyLine(ofPayments())
	dry := s.agent.Call(t, "add_drop_rule", arguments).WantOK(t)
	tab := browser.Start(t).Tab(t)
	tab.Adopt(s.server.URL, s.Member(t, person.RoleAdmin).Cookies(t))
	tab.Go(dry.Link)
	tab.Want("Needs approval", "Risk: It would drop errors: 1 of its 3 lines in the last hour",
		"Recent impact")
	tab.Review("plan-of-a-risky-rule")
	tab.Submit("Approve")
	s.apply(t, "add_drop_rule", arguments, dry).WantOK(t)
	tab.Go(s.server.URL + "/o/" + s.Slug + "/plans/policy")
	tab.Want("drop_rules:risky")
	tab.Review("policy-of-risky-rules")
}
