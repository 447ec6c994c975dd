package web_test

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"golang.org/x/net/html"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/grafanatest"
	"example.com/spanglass/tenancy/person"
)

var secretForm = regexp.MustCompile(`sg[rit]_[a-z2-7]{40,}|whsec_[A-Za-z0-9+/=]{20,}`)

// A formRow is one form of the console. Its paths follow /o/{org}, and office.fill says what each
// {name} stands for.
type formRow struct {
	// route is the router's pattern, and page is where the form is.
	route, page string
	// outside says that its paths are whole, and stranger that nobody is signed in.
	outside, stranger bool
	// about is the value of a hidden field, where the page has several such forms.
	about string
	// typed goes over what the form holds, and wrong, if the form can be refused, over that.
	typed, wrong string
	// refusal is the status that wrong gets, if not 400.
	refusal int
	// meanwhile is what a colleague posts once the page is open, as "PATH?FIELDS". It must make
	// the form stale. It is empty for a form that only adds, or that acts on an id.
	meanwhile []string
	// secret says that the next page shows one.
	secret bool
	// repeats says that a second post is accepted: it saves the same, or does the same again.
	repeats bool
	// answers says that the form changes nothing, and is answered with a page.
	answers bool
}

func (r formRow) under(org string) string {
	if r.outside {
		return ""
	}
	return org
}

// unsent are the fields that hold secrets, which no page may send back.
var unsent = []string{"webhook_url", "secret", "password", "again", "current"}

func steps(posts ...string) []string { return posts }

const newPassword = "password=quite another one&again=quite another one"

var formRows = []formRow{
	{route: "/tokens/new", page: "/tokens/new", typed: "name=new", wrong: "expires=soon", secret: true},
	{route: "/tokens/revoke", page: "/tokens", about: "ci",
		meanwhile: steps("/tokens/revoke?name=ci", "/tokens/new?name=ci&scopes=admin")},
	{route: "/tunnels", page: "/tunnels", typed: "name=new&allow=a:1", wrong: "name=a b", secret: true},
	{route: "/tunnels/{tunnel}/rotate", page: "/tunnels/{tunnel}", secret: true, repeats: true,
		meanwhile: steps("/tunnels/{tunnel}/remove?", "/tunnels?name=office")},
	{route: "/tunnels/{tunnel}/remove", page: "/tunnels/{tunnel}",
		meanwhile: steps("/tunnels/{tunnel}/remove?", "/tunnels?name=office")},

	{route: "/members/invite", page: "/members", typed: "email=new@example.test&role=admin", wrong: "email=new",
		secret: true, repeats: true},
	{route: "/members/withdraw", page: "/members", meanwhile: steps("/members/invite?email=guest@example.test&role=admin")},
	{route: "/members/role", page: "/members", about: "{free}", typed: "role=admin",
		meanwhile: steps("/members/role?email={free}&role=owner")},
	{route: "/members/remove", page: "/members", about: "{free}", meanwhile: steps("/members/role?email={free}&role=owner")},
	{route: "/members/full-access", page: "/members", meanwhile: steps("/teams/pay/drop?email={limited}")},
	{route: "/teams", page: "/teams", typed: "name=new&logs=app%3Dnew", wrong: "name=a b"},
	{route: "/teams/{team}", page: "/teams/pay", typed: "metrics=app%3Dmine", wrong: "metrics=no term",
		meanwhile: steps("/teams/pay?metrics=app%3Dtheirs")},
	{route: "/teams/{team}/add", page: "/teams/pay", typed: "email={free}", repeats: true,
		meanwhile: steps("/teams/pay/remove?", "/teams?name=pay")},
	{route: "/teams/{team}/drop", page: "/teams/pay",
		meanwhile: steps("/teams/pay/remove?", "/teams?name=pay", "/teams/pay/add?email={limited}")},
	{route: "/teams/{team}/remove", page: "/teams/pay", meanwhile: steps("/teams/pay/remove?", "/teams?name=pay")},
	{route: "/apps/{id}/disconnect", page: "/apps"},

	{route: "/datasources/new", page: "/datasources/new?kind=tempo&instance=spare", typed: "url={dead}&no_check=on",
		wrong: "url=ftp://tempo", meanwhile: steps("/instances/remove?instance=spare")},
	{route: "/datasources/edit", page: "/datasources/edit?kind=loki", typed: "url={dead}/mine&no_check=on",
		wrong: "url=ftp://loki", meanwhile: steps("/datasources/edit?kind=loki&url={dead}/theirs&no_check=on")},
	{route: "/datasources/remove", page: "/datasources", about: "loki",
		meanwhile: steps("/datasources/remove?kind=loki", "/datasources/new?kind=loki&url={dead}&no_check=on")},
	{route: "/instances", page: "/datasources", typed: "instance=new", wrong: "instance=a b"},
	{route: "/instances/default", page: "/datasources", about: "spare", repeats: true,
		meanwhile: steps("/instances/remove?instance=spare", "/instances?instance=spare")},
	{route: "/instances/remove", page: "/datasources", about: "spare",
		meanwhile: steps("/instances/remove?instance=spare", "/instances?instance=spare")},
	{route: "/conventions", page: "/conventions?instance=spare", typed: "log_service_label=mine", wrong: "request_metric=a b",
		meanwhile: steps("/conventions?instance=spare&log_level_field=theirs")},
	{route: "/commands", page: "/commands", typed: "entries=uptime", wrong: "entries=a | b",
		meanwhile: steps("/commands?datasource={platform}&version={commands}&entries=date")},

	{route: "/watches/new", page: "/watches/new", typed: "name=new&webhook_url={dead}/hush", wrong: "window=soon", secret: true},
	{route: "/watches/{watch}/edit", page: "/watches/{watch}/edit", typed: "threshold=7&new_secret=on&webhook_url={dead}/hush",
		wrong: "window=soon", secret: true, meanwhile: steps("/watches/{watch}/edit?name=theirs&threshold=9")},
	{route: "/watches/{watch}/test", page: "/watches/{watch}", repeats: true},
	{route: "/watches/{watch}/delete", page: "/watches/{watch}"},
	{route: "/destinations", page: "/destinations", typed: "name=new&kind=webhook&url={dead}/hush", wrong: "name=a/b", secret: true},
	{route: "/destinations/{destination}", page: "/destinations/{destination}", typed: "new_secret=on&url={dead}/hush",
		wrong: "name=a/b", secret: true, meanwhile: steps("/destinations/{destination}?name=theirs")},
	{route: "/destinations/{destination}/test", page: "/destinations/{destination}", repeats: true},
	{route: "/destinations/{destination}/delete", page: "/destinations/{destination}"},
	{route: "/drop-rules/delete", page: "/drop-rules"},

	{route: "/limits", page: "/limits", typed: "burst=7", wrong: "concurrency=1,5",
		meanwhile: steps("/limits?calls_per_minute=400&burst=50&concurrency=5")},
	{route: "/limits/restore", page: "/limits", meanwhile: steps("/limits?calls_per_minute=400&burst=50&concurrency=5")},
	{route: "/masking", page: "/masking", typed: "pattern=new[0-9]", wrong: "pattern=new("},
	{route: "/masking/remove", page: "/masking"},
	{route: "/masking/try", page: "/masking", typed: "sample=text", answers: true},
	{route: "/plans/policy", page: "/plans/policy", typed: "required=dashboards:write", meanwhile: steps("/plans/policy?required=infra:exec")},
	{route: "/plans/{id}/approve", page: "/plans/{plan}", meanwhile: steps("/plans/{plan}/reject?reason=no")},
	{route: "/plans/{id}/reject", page: "/plans/{plan}", typed: "reason=no"},
	{route: "/dashboards/{dashboard}/snapshots", page: "/dashboards/{dashboard}", repeats: true},
	{route: "/dashboards/snapshots/{snapshot}/delete", page: "/dashboards/snapshots/{snapshot}"},
	{route: "/dashboards/{dashboard}/delete", page: "/dashboards/{dashboard}/versions",
		meanwhile: steps("/dashboards/{dashboard}/delete?seen=2", "/dashboards/{dashboard}/restore?seen=2&version=1")},
	{route: "/dashboards/{dashboard}/restore", page: "/dashboards/{dashboard}/versions",
		meanwhile: steps("/dashboards/{dashboard}/delete?seen=2", "/dashboards/{dashboard}/restore?seen=2&version=1")},
	{route: "/datasources/import-grafana", page: "/datasources/import-grafana?instance=spare",
		typed: "url={grafana}&token=" + grafanatest.Token + "&no_check=on", repeats: true,
		meanwhile: steps("/instances/remove?instance=spare")},
	{route: "/datasources/check", page: "/datasources", about: "grafana", repeats: true},
	{route: "/playground/{tool}", page: "/playground?tool=execute", typed: "code=return 1", answers: true},
	{route: "/team", page: "", typed: "team=ship", repeats: true},

	{route: "/organisation/sso", page: "/organisation/sso", typed: "issuer={issuer}&client_id=mine&secret=a/hush",
		wrong: "groups=no rule", meanwhile: steps("/organisation/sso?issuer={issuer}&client_id=theirs&secret=b&fresh=1d")},
	{route: "/organisation/sso/remove", page: "/organisation/sso"},
	{route: "/organisation/delete", page: "/organisation", typed: "confirm={org}", wrong: "confirm=other"},

	{outside: true, route: "/orgs", page: "/orgs", typed: "slug={org}-too", wrong: "slug=!"},
	{outside: true, route: "/account/password", page: "/account", typed: "current={password}&" + newPassword, wrong: "again=a slip/hush"},
	{outside: true, route: "/account/signout", page: "/account"},
	{outside: true, route: "/account/delete", page: "/account", typed: "confirm={email}&current={password}", wrong: "confirm=other"},
	{outside: true, route: "/signout", page: "/account"},
	{outside: true, stranger: true, route: "/signin", page: "/signin", typed: "email={email}&password={password}",
		wrong: "password=a slip/hush", refusal: http.StatusForbidden, repeats: true},
	{outside: true, stranger: true, route: "/signup", page: "/signup", typed: "email=new-{email}&" + newPassword, wrong: "again=a slip/hush"},
	{outside: true, stranger: true, route: "/link/{code}", page: "{link}", typed: newPassword, wrong: "again=a slip/hush"},
	{outside: true, stranger: true, route: "/invite/{code}", page: "{link}", typed: newPassword, wrong: "again=a slip/hush"},
}

// notInTheTable are the forms that need a mailbox, an app, or a trip to an identity provider.
// The tests of those cover them.
var notInTheTable = []string{
	"/signin/forgot", "/account/verify", person.VerifyPath + "{code}", "/oauth/authorize", "/o/{org}/signin",
}

func TestNoFormLosesAnything(t *testing.T) {
	site := testenv.Start(t, func(config *server.Config) { config.People.SignUp = person.SignUpOpen })
	provider := testenv.StartIdentityProvider(t)
	t.Run("every form is listed", func(t *testing.T) { wantAllListed(t, site) })
	for _, row := range formRows {
		t.Run(strings.TrimPrefix(row.route, "/"), func(t *testing.T) {
			t.Parallel()
			o := newOffice(t, site, provider.DiscoveryEndpoint(), row)
			if row.wrong != "" {
				o.refused(t, row)
			}
			o.sent(t, row)
			if row.meanwhile != nil {
				newOffice(t, site, provider.DiscoveryEndpoint(), row).stale(t, row)
			}
		})
	}
}

func wantAllListed(t *testing.T, site *testenv.Server) {
	listed := slices.Clone(notInTheTable)
	for _, row := range formRows {
		listed = append(listed, row.under("/o/{org}")+row.route)
	}
	methods := map[string][]string{}
	must(t, chi.Walk(site.Routes(), func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		methods[route] = append(methods[route], method)
		return nil
	}))
	for route, taken := range methods {
		// Programs' endpoints are those of the REST API, and those that take every method.
		isForm := slices.Contains(taken, http.MethodPost) && !slices.Contains(taken, http.MethodTrace) &&
			!strings.HasPrefix(route, "/api/")
		if isForm && !slices.Contains(listed, route) {
			t.Errorf("POST %s is a new form: add it to formRows", route)
		}
	}
	for _, route := range listed {
		if !slices.Contains(methods[route], http.MethodPost) {
			t.Errorf("%s is listed, and takes no form", route)
		}
	}
}

// refused checks that a validation error changes nothing, and gives back all that was typed.
func (o office) refused(t *testing.T, row formRow) {
	action, fields := o.open(t, row)
	maps.Copy(fields, form(t, o.fill(row.wrong)))
	before := o.changes(t)
	page := o.owner.Post(t, action, fields)
	want(t, page, cmp.Or(row.refusal, http.StatusBadRequest), `role="alert"`)
	_, back := o.read(t, row, page)
	for name, typed := range fields {
		isSecret := slices.Contains(unsent, name) || strings.HasSuffix(typed[0], "/hush")
		if !isSecret && !strings.HasPrefix(name, "kept_") && !slices.Equal(back[name], typed) {
			t.Errorf("%s was %q, and comes back as %q", name, typed, back[name])
		}
		asked := regexp.MustCompile(`name="` + name + `"[^>]* required`).MatchString(page.Body)
		kept := back.Get("kept_"+name) != ""
		if isSecret && typed[0] != "" && ((!asked && !kept) || strings.Contains(page.Body, typed[0])) {
			t.Errorf("%s is sent back, or need not be entered again", name)
		}
	}
	if o.changes(t) != before {
		t.Error("a refused form changed something")
	}
}

// sent checks a post, a reload of the page that follows, Back, and a second click.
func (o office) sent(t *testing.T, row formRow) {
	action, fields := o.open(t, row)
	first := o.owner.Post(t, action, fields)
	if row.answers {
		want(t, first, http.StatusOK)
		return
	}
	want(t, first, http.StatusSeeOther)
	after := o.changes(t)
	secretAt := func(location string) string {
		page := o.owner.Get(t, location)
		for hops := 0; page.Status == http.StatusSeeOther && hops < 3; hops++ {
			page = o.owner.Get(t, page.Location)
		}
		want(t, page, http.StatusOK)
		return secretForm.FindString(page.Body)
	}
	secret := secretAt(first.Location)
	if (secret != "") != row.secret {
		t.Fatalf("the next page shows the secret %q", secret)
	}
	// The form's page may have gone with what it was about, or with the session.
	back := o.owner.Get(t, row.under(home(o.Org))+o.fill(row.page))
	if !slices.Contains([]int{http.StatusOK, http.StatusNotFound, http.StatusSeeOther}, back.Status) {
		t.Errorf("Back gives HTTP %d", back.Status)
	}
	if again := secretAt(first.Location); again != secret || o.changes(t) != after {
		t.Errorf("a reload changed something, or shows %q for %q", again, secret)
	}

	second := o.owner.Post(t, action, fields)
	switch {
	case second.Status >= http.StatusInternalServerError:
		t.Errorf("a second click gives HTTP %d", second.Status)
	case row.repeats:
		want(t, second, http.StatusSeeOther)
		// The browser shows the second answer, and must not go on showing a secret that is void.
		if row.secret && (secretAt(second.Location) == "" || secretAt(first.Location) != "") {
			t.Error("after a second click, the secret in force is not the one that is shown")
		}
	case o.changes(t) != after || secretAt(first.Location) != secret:
		t.Errorf("a second click, with HTTP %d, changed something or lost the secret", second.Status)
	}
}

// stale checks that a page from before a colleague's change does not undo it.
func (o office) stale(t *testing.T, row formRow) {
	action, fields := o.open(t, row)
	for _, post := range row.meanwhile {
		o.post(t, post)
	}
	before := o.changes(t)
	page := o.owner.Post(t, action, fields)
	if (page.Status != http.StatusConflict && page.Status != http.StatusNotFound) || o.changes(t) != before {
		t.Fatalf("a stale form gives HTTP %d, or changed something", page.Status)
	}
	if row.wrong == "" {
		return
	}
	_, back := o.read(t, row, page)
	for name, typed := range form(t, o.fill(row.typed)) {
		if !slices.Contains(unsent, name) && !strings.HasSuffix(typed[0], "/hush") && !slices.Equal(back[name], typed) {
			t.Errorf("%s was %q, and comes back from a stale form as %q", name, typed, back[name])
		}
	}
}

// open returns the row's form as a browser would send it, once it is filled in.
func (o office) open(t *testing.T, row formRow) (action string, fields url.Values) {
	page := o.owner.Get(t, row.under(home(o.Org))+o.fill(row.page))
	want(t, page, http.StatusOK)
	action, fields = o.read(t, row, page)
	maps.Copy(fields, form(t, o.fill(row.typed)))
	return action, fields
}

func (o office) read(t *testing.T, row formRow, page testenv.Page) (action string, fields url.Values) {
	t.Helper()
	document, err := html.Parse(strings.NewReader(page.Body))
	must(t, err)
	pattern := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(row.under(home(o.Org))+row.route, `[^/?]+`)
	isRoute := regexp.MustCompile(`^` + pattern + `(\?|$)`).MatchString
	for node := range document.Descendants() {
		action, _ = attribute(node, "action")
		if method, _ := attribute(node, "method"); method != "post" || !isRoute(action) {
			continue
		}
		fields = fieldsOf(node)
		values := slices.Concat(slices.Collect(maps.Values(fields))...)
		if row.about == "" || slices.Contains(values, o.fill(row.about)) {
			return action, fields
		}
	}
	t.Fatalf("there is no such form in %s", page.Body)
	return "", nil
}

func attribute(node *html.Node, name string) (string, bool) {
	for _, one := range node.Attr {
		if one.Key == name {
			return one.Val, true
		}
	}
	return "", false
}

func fieldsOf(form *html.Node) url.Values {
	fields := url.Values{}
	for node := range form.Descendants() {
		name, _ := attribute(node, "name")
		value, _ := attribute(node, "value")
		kind, _ := attribute(node, "type")
		_, checked := attribute(node, "checked")
		_, selected := attribute(node, "selected")
		switch {
		case node.Type != html.ElementNode:
		case node.Data == "option":
			if list, _ := attribute(node.Parent, "name"); selected || !fields.Has(list) {
				fields.Set(list, value)
			}
		case node.Data == "textarea":
			fields.Add(name, cmp.Or(node.FirstChild, &html.Node{}).Data)
		case node.Data == "input" && (checked || (kind != "checkbox" && kind != "radio")):
			fields.Add(name, value)
		}
	}
	return fields
}
