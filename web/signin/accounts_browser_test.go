package signin_test

import (
	"strings"
	"testing"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/browser"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/sso"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/web/session"
)

func typeTwice(tab *browser.Tab, label, password string) {
	tab.Fill(label, password)
	tab.Fill("Repeat the password", password)
}

func byMail(t *testing.T, chromium *browser.Browser) {
	const ana, bo = "ana@example.test", "bo@example.test"
	box, withMail := testenv.Mailbox(t)
	site := testenv.Start(t, withMail, func(config *server.Config) { config.People.SignUp = person.SignUpOpen })

	founder := chromium.Tab(t)
	founder.Go(site.URL + "/signup")
	founder.Fill("Email address", ana)
	founder.Fill("Password", testenv.Password)
	founder.Fill("Repeat the password", testenv.Password+"!")
	founder.Submit("Create account")
	founder.Want("two passwords differ")
	founder.Review("signup-slip")
	typeTwice(founder, "Password", testenv.Password)
	founder.Submit("Create account")
	founder.Want("not verified yet")
	founder.Review("new-organisation-unverified")
	founder.Fill("Name", "acme")
	founder.Submit("Create organisation")
	founder.Go(site.URL + "/account")
	founder.Submit("Send a link")
	founder.Want("is on its way")
	founder.Review("account-unverified")
	founder.Go(box.Take(t, ana, "Verify").Link())
	founder.Review("verify")
	founder.Submit("Verify")
	founder.Want("Your address is verified.")

	founder.Submit("Members")
	founder.Fill("Email address", bo)
	founder.Submit("Create invitation")
	founder.Want("A mail to " + bo + " is on its way")
	founder.Review("members-mailed")

	colleague := chromium.Tab(t)
	colleague.Go(box.Take(t, bo, "Join acme").Link())
	typeTwice(colleague, "Password", testenv.Password)
	colleague.Submit("Join acme")
	colleague.Want("You have joined acme.")
	colleague.Submit("Sign out")
	colleague.Review("signin-with-mail")
	colleague.Submit("Forgot your password?")
	colleague.Fill("Email address", bo)
	colleague.Submit("Mail me a link")
	colleague.Want("If " + bo + " has an account")
	colleague.Review("forgot")
	colleague.Go(box.Take(t, bo, "Reset").Link())
	typeTwice(colleague, "New password", "one that they remember")
	colleague.Submit("Set password and sign in")
	colleague.Want("Overview")

	founder.Submit("Organisation")
	founder.Review("organisation")
	founder.Fill("Type its name to confirm", "acme")
	founder.Submit("Delete the organisation")
	founder.Want("acme is deleted.")
	colleague.Go(site.URL + "/account")
	colleague.Want("Verified")
	colleague.Fill("Type your address to confirm", bo)
	colleague.Fill("Your password", "one that they remember")
	colleague.Submit("Delete my account")
	colleague.Want("Your account is deleted.")
}

// outsideProvider is one that a browser can sign in at, with the users of any address.
type outsideProvider struct {
	sso.Settings
	// signIn clicks the button that leaves for it, and signs in there.
	signIn func(tab *browser.Tab, button, email string, groups ...string)
}

// throughProvider has an owner set a provider up and require it, and an employee connect an app through it.
func throughProvider(
	t *testing.T, chromium *browser.Browser, start func(redirectURI, owner, claimed string) outsideProvider,
) {
	box, withMail := testenv.Mailbox(t)
	site := testenv.Start(t, withMail)
	org, other := site.NewOrg(t), site.NewOrg(t)
	org.Team(t, "pay", team.Settings{Logs: []string{"namespace=pay"}})
	founder, victim := org.Member(t, person.RoleOwner), other.Member(t, person.RoleOwner)
	const userName = "founder@acme.onmicrosoft.example"
	provider := start(site.URL+sso.CallbackPath(org.Slug), userName, victim.Person.Email)

	owner := chromium.Tab(t)
	owner.Adopt(site.URL, founder.Cookies(t))
	owner.Go(site.URL + "/o/" + org.Slug + "/organisation")
	owner.Submit("Set up")
	owner.Review("sso-new")
	owner.Fill("Issuer", provider.Issuer)
	owner.Fill("Client id", provider.ClientID)
	owner.Fill("Client secret", provider.Secret)
	owner.Fill("Groups", "sre=admin\npayments=team:pya")
	owner.Submit("Save")
	owner.Want(`There is no team "pya"`)
	owner.Review("sso-refused")
	owner.Fill("Groups", "sre=admin\npayments=team:pay") // the secret is not typed again
	owner.Submit("Save")
	owner.Review("sso-untried")
	provider.signIn(owner, "Sign in through it", userName)
	owner.Want("Is this you?", founder.Person.Email, userName)
	owner.Review("sso-link")
	provider.signIn(owner, "Link them and continue", userName)
	owner.Want("It has worked for you")
	owner.Click("Require single sign-on")
	owner.Submit("Save")
	owner.Want("Required")
	owner.Review("sso")

	// The provider's employee has the address of another organisation's owner.
	employee := chromium.Tab(t)
	employee.Go(site.URL + consentPath(t, site, "/mcp"))
	employee.Submit("Use your organisation's single sign-on")
	employee.Review("sso-find")
	employee.Fill("Organisation", org.Slug)
	employee.Submit("Continue")
	employee.Review("sso-door")
	provider.signIn(employee, "Continue with single sign-on", victim.Person.Email, "payments")
	employee.Want("Connect An editor?")
	if acting := employee.Value("Team"); acting != "pay" || strings.Contains(employee.Text(), other.Slug) {
		t.Errorf("the app would act as team %q:\n%s", acting, employee.Text())
	}
	employee.Go(site.URL + "/o/" + other.Slug)
	employee.Want("opens only that organisation")
	employee.Review("signin-confined")
	employee.Go(site.URL + "/account")
	employee.Review("account-confined")
	owner.Submit("Members")
	owner.Want("SSO only", "pay")
	owner.Review("members-sso")

	_, err := site.People.SetRole(t.Context(), org.Operator, victim.Person.Email, person.RoleAdmin)
	must(t, err)
	owner.Submit("Members")
	owner.Want("Gets no mail about plans")
	owner.Review("members-unmailed")
	employee.Go(site.URL + "/o/" + org.Slug + "/plans")
	employee.Review("plans-unmailed")
	employee.Submit("verify your address")
	employee.Submit("Send a link")
	employee.Go(box.Take(t, victim.Person.Email, "Verify").Link())
	employee.Submit("Verify")
	employee.Want("Your address is verified.")

	both := org.Member(t, person.RoleMember)
	_, _, err = site.People.Admit(t.Context(), other.ID, both.Person.Email, person.RoleMember)
	must(t, err)
	employee.Adopt(site.URL, both.Cookies(t))
	employee.Go(site.URL + consentPath(t, site, "/mcp"))
	employee.Want("requires its own single sign-on first")
	employee.Review("consent-sso-first")
	employee.Submit(other.Slug)
	employee.Go(employee.URL())
	employee.Want("It will act as you in " + other.Slug)

	other.Team(t, "gone", team.Settings{Logs: []string{"namespace=gone"}})
	employee.Go(employee.URL())
	employee.Fill("Team", "gone")
	must(t, site.Teams.Remove(t.Context(), other.Operator, "gone"))
	employee.Submit("Allow")
	employee.Want("gone (no longer available)")
	employee.Review("consent-team-gone")
	const overhang = `document.querySelector("[value=allow]").getBoundingClientRect().bottom + scrollY - innerHeight`
	if below := browser.Eval[float64](employee, overhang); below > 0 {
		t.Errorf("Allow ends %.0f pixels below the fold", below)
	}

	// The owner's linked user opens the organisation, and not their account.
	linked := chromium.Tab(t)
	linked.Go(site.URL + session.WithNext(sso.SignInPath(org.Slug), "/account"))
	provider.signIn(linked, "Continue with single sign-on", userName)
	linked.Want(founder.Person.Email, "Verified", "To change your password or delete your account, sign in to the account itself")
	linked.Review("account-linked")
}

func throughAMock(t *testing.T, chromium *browser.Browser) {
	throughProvider(t, chromium, func(_, _, _ string) outsideProvider {
		mock := testenv.StartIdentityProvider(t)
		return outsideProvider{mock.Settings(), func(tab *browser.Tab, button, email string, groups ...string) {
			mock.QueueUser(testenv.Employee(email, groups...))
			tab.Submit(button)
		}}
	})
}
