package signin_test

import (
	"testing"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/browser"
	"example.com/spanglass/tenancy/person"
)

func TestInABrowser(t *testing.T) {
	chromium := browser.Start(t)
	for name, steps := range map[string]func(*testing.T, *browser.Browser){
		"a founder signs up and brings in a colleague":       withoutMail,
		"by mail: sign up, verify, invite, forget and reset": byMail,
		"through a mock of an organisation's provider":       throughAMock,
		"through Dex": throughDex,
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); steps(t, chromium) })
	}
}

func withoutMail(t *testing.T, chromium *browser.Browser) {
	provider, withProvider := startProvider(t)
	site := testenv.Start(t, withProvider, func(config *server.Config) { config.People.SignUp = person.SignUpOpen })

	founder := chromium.Tab(t)
	founder.Go(site.URL)
	founder.Fill("Email address", "founder@example.test")
	founder.Fill("Password", testenv.Password)
	founder.Submit("Sign in")
	founder.Want("address or the password is wrong")
	founder.Review("signin")
	founder.Submit("Create an account")
	founder.Review("signup")
	founder.Fill("Email address", "founder@example.test")
	typeTwice(founder, "Password", testenv.Password)
	founder.Submit("Create account")
	founder.Review("new-organisation")
	founder.Fill("Name", "Acme Ops")
	founder.Submit("Create organisation")
	founder.Want("You now own acme-ops.")

	founder.Submit("Members")
	founder.Fill("Email address", "colleague@example.test")
	founder.Submit("Create invitation")
	founder.Review("members-invited")
	link := browser.Eval[string](founder, `document.querySelector(".copy pre").textContent`)
	founder.Go(link)
	founder.Want("signed in to another account")
	founder.Review("invitation-for-another")

	colleague := chromium.Tab(t)
	colleague.Go(link)
	colleague.Review("invitation")
	provider.QueueUser(verified("colleague@example.test"))
	colleague.Submit("Continue with Example ID")
	colleague.Submit("Join acme-ops")
	colleague.Want("You have joined acme-ops.")

	founder.Go(site.URL + "/account")
	founder.Review("account")
	provider.QueueUser(verified("founder@example.test"))
	founder.Submit("Connect")
	founder.Want("You can now sign in with Example ID", "Verified")
	founder.Fill("Current password", testenv.Password)
	typeTwice(founder, "New password", "quite another password")
	founder.Submit("Set password")
	founder.Want("Your password is set")
	founder.Submit("Your organisations")
	founder.Review("organisations")

	founder.Go(site.URL + "/o/acme-ops/members")
	founder.Fill("Email address", "colleague@example.test")
	founder.Submit("Create invitation")
	founder.Want("is already a member")
	founder.Review("members")
	founder.Click("Remove")
	founder.Submit("Remove")
	founder.Want("colleague@example.test is no longer a member.")

	colleague.Submit("Members")
	colleague.Want("You are not a member")
	colleague.Submit("Go to the console")
	colleague.Want("Name your organisation")

	reset, err := site.People.ResetLink(t.Context(), "founder@example.test")
	must(t, err)
	founder.Go(site.URL + reset)
	founder.Review("reset")
	typeTwice(founder, "New password", "yet another password")
	founder.Submit("Set password and sign in")
	founder.Want("Overview")

	link, _, err = site.People.Admit(t.Context(), site.NewOrg(t).ID, "admitted@example.test", person.RoleOwner)
	must(t, err)
	colleague.Go(site.URL + link)
	colleague.Review("link")
	colleague.Submit("Sign in")
	colleague.Want("Overview", "admitted@example.test")
}
