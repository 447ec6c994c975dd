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
	// the form stale, and so must otherwise, which is a second such case.
	meanwhile, otherwise []string
	// timeless says why nothing can make it stale, if it has no meanwhile.
	timeless string
	// back is the status of the form's page afterwards, if not 200.
	back int
	// mails says that it needs a server that sends mail.
	mails bool
	// secret says that the next page shows one.
	secret bool
	// repeats says that a second post is accepted: it saves the same, or does the same again.
	repeats bool
	// answers says that the form changes nothing, and is answered with a page.
	answers bool
	// inPlace says that a script sends it by itself, and shows the answer without leaving the page.
	inPlace bool
	// tunnelled says that it chooses a tunnel.
	tunnelled bool
}

func (r formRow) under(org string) string {
	if r.outside {
		return ""
	}
	return org
}

// unsent are the fields that hold secrets, which no page may send back.
var unsent = []string{"token", "webhook_url", "secret", "password", "again", "current"}

func steps(posts ...string) []string { return posts }

const newPassword = "password=quite another one&again=quite another one"

// Why a form cannot be stale.
const (
	onlyAdds    = "it only adds, and is refused if the name is taken"
	byFixedID   = "it acts by id on something that cannot be edited"
	savesNone   = "it saves no setting"
	ownAccount  = "it acts on the person's own account or session"
	takesLatest = "it copies what is current, and replaces nothing"
	usedOnce    = "its link works once, and a newer one ends it"
)

var (
	teamRemade     = steps("/teams/pay/remove?", "/teams?name=pay")
	tunnelRemade   = steps("/tunnels/{tunnel}/remove?", "/tunnels?name=office")
	instanceRemade = steps("/instances/remove?instance=spare", "/instances?instance=spare")
)

var formRows = []formRow{
	{route: "/tokens/new", page: "/tokens/new", typed: "name=new&team=pay&instances=spare", wrong: "expires=soon",
		secret: true, meanwhile: teamRemade, otherwise: instanceRemade},
	{route: "/tokens/revoke", page: "/tokens", about: "ci",
		meanwhile: steps("/tokens/revoke?name=ci", "/tokens/new?name=ci&scopes=admin")},
	{route: "/tunnels", page: "/tunnels", typed: "name=new&allow=a:1", wrong: "name=a b", secret: true,
		timeless: onlyAdds},
	{route: "/tunnels/{tunnel}/rotate", page: "/tunnels/{tunnel}", secret: true, otherwise: steps("/tunnels/{tunnel}/rotate?"),
		meanwhile: tunnelRemade},
	{route: "/tunnels/{tunnel}/remove", page: "/tunnels/{tunnel}", otherwise: steps("/tunnels/{tunnel}/rotate?"),
		meanwhile: tunnelRemade, back: http.StatusNotFound},

	{route: "/members/invite", page: "/members", typed: "email=new@example.test&role=member&team=pay", wrong: "email=new",
		secret: true, repeats: true, meanwhile: steps("/members/invite?email=NEW@example.test&role=admin"), otherwise: teamRemade},
	{route: "/members/withdraw", page: "/members", meanwhile: steps("/members/invite?email=guest@example.test&role=admin")},
	{route: "/members/role", page: "/members", about: "{free}", typed: "role=admin",
		meanwhile: steps("/members/role?email={free}&role=owner")},
	{route: "/members/remove", page: "/members", about: "{free}", meanwhile: steps("/members/role?email={free}&role=owner")},
	{route: "/members/full-access", page: "/members", meanwhile: steps("/teams/pay/drop?email={limited}")},
	{route: "/teams", page: "/teams", typed: "name=new&logs=app%3Dnew", wrong: "name=a b", timeless: onlyAdds},
	{route: "/teams/{team}", page: "/teams/pay", typed: "metrics=app%3Dmine", wrong: "metrics=no term",
		meanwhile: steps("/teams/pay?metrics=app%3Dtheirs")},
	{route: "/teams/{team}/add", page: "/teams/pay", typed: "email={free}", repeats: true,
		meanwhile: steps("/teams/pay/remove?", "/teams?name=pay")},
	{route: "/teams/{team}/drop", page: "/teams/pay",
		meanwhile: steps("/teams/pay/remove?", "/teams?name=pay", "/teams/pay/add?email={limited}")},
	{route: "/teams/{team}/remove", page: "/teams/pay", meanwhile: steps("/teams/pay/remove?", "/teams?name=pay"),
		back: http.StatusNotFound},
	{route: "/apps/{id}/disconnect", page: "/apps", timeless: byFixedID},

	{route: "/datasources/new", tunnelled: true, page: "/datasources/new?kind=tempo&instance=spare", typed: "url={dead}&no_check=on",
		wrong: "url=ftp://tempo", meanwhile: steps("/instances/remove?instance=spare"), otherwise: instanceRemade},
	{route: "/datasources/edit", tunnelled: true, page: "/datasources/edit?kind=loki", typed: "url={dead}/mine&no_check=on",
		wrong: "url=ftp://loki", meanwhile: steps("/datasources/edit?kind=loki&url={dead}/theirs&no_check=on")},
	{route: "/datasources/remove", page: "/datasources", about: "loki",
		meanwhile: steps("/datasources/remove?kind=loki", "/datasources/new?kind=loki&url={dead}&no_check=on")},
	{route: "/instances", page: "/datasources", typed: "instance=new", wrong: "instance=a b", timeless: onlyAdds},
	{route: "/instances/default", page: "/datasources", about: "spare", repeats: true,
		meanwhile: steps("/instances/remove?instance=spare", "/instances?instance=spare")},
	{route: "/instances/remove", page: "/datasources", about: "spare",
		meanwhile: steps("/instances/remove?instance=spare", "/instances?instance=spare")},
	{route: "/conventions", page: "/conventions?instance=spare", typed: "log_service_label=mine", wrong: "request_metric=a b",
		meanwhile: steps("/conventions?instance=spare&log_level_field=theirs")},
	{route: "/commands", page: "/commands", typed: "entries=uptime", wrong: "entries=a | b",
		meanwhile: steps("/commands?datasource={platform}&seen_version={commands}&entries=date")},

	{route: "/watches/new", tunnelled: true, page: "/watches/new", typed: "name=new&team=pay&destination=pager&webhook_url={dead}/hush",
		wrong: "window=soon", secret: true, meanwhile: teamRemade,
		otherwise: steps("/destinations/{destination}/delete?", "/destinations?name=pager&kind=webhook&url={dead}")},
	{route: "/watches/{watch}/edit", tunnelled: true, page: "/watches/{watch}/edit", typed: "threshold=7&new_secret=on&webhook_url={dead}/hush",
		wrong: "window=soon", secret: true, meanwhile: steps("/watches/{watch}/edit?name=theirs&threshold=9")},
	{route: "/watches/{watch}/test", page: "/watches/{watch}", repeats: true, timeless: savesNone},
	{route: "/watches/{watch}/delete", page: "/watches/{watch}",
		meanwhile: steps("/watches/{watch}/edit?name=theirs&threshold=9"), back: http.StatusNotFound},
	{route: "/destinations", tunnelled: true, page: "/destinations", typed: "name=new&kind=webhook&url={dead}/hush", wrong: "name=a/b", secret: true,
		timeless: onlyAdds},
	{route: "/destinations/{destination}", tunnelled: true, page: "/destinations/{destination}", typed: "new_secret=on&url={dead}/hush",
		wrong: "name=a/b", secret: true, meanwhile: steps("/destinations/{destination}?name=theirs")},
	{route: "/destinations/{destination}/test", page: "/destinations/{destination}", repeats: true,
		timeless: savesNone},
	{route: "/destinations/{destination}/delete", page: "/destinations/{destination}",
		meanwhile: steps("/destinations/{destination}?name=theirs"), back: http.StatusNotFound},
	{route: "/drop-rules/delete", page: "/drop-rules", timeless: byFixedID},

	{route: "/limits", page: "/limits", typed: "burst=7", wrong: "concurrency=1,5",
		meanwhile: steps("/limits?calls_per_minute=400&burst=50&concurrency=5")},
	{route: "/limits/restore", page: "/limits", meanwhile: steps("/limits?calls_per_minute=400&burst=50&concurrency=5")},
	{route: "/masking", page: "/masking", typed: "pattern=new[0-9]", wrong: "pattern=new(", timeless: onlyAdds},
	{route: "/masking/remove", page: "/masking", timeless: "it names a pattern by its whole text"},
	{route: "/masking/try", page: "/masking", typed: "sample=text", answers: true, timeless: savesNone},
	{route: "/plans/policy", page: "/plans/policy", typed: "required=dashboards:write", meanwhile: steps("/plans/policy?required=infra:exec")},
	{route: "/plans/{id}/approve", page: "/plans/{plan}", meanwhile: steps("/plans/{plan}/reject?reason=no")},
	{route: "/plans/{id}/reject", page: "/plans/{plan}", typed: "reason=no",
		timeless: "a plan cannot be edited, may be rejected once approved, and keeps its first rejection"},
	{route: "/dashboards/{dashboard}/snapshots", page: "/dashboards/{dashboard}", repeats: true,
		timeless: takesLatest},
	{route: "/dashboards/snapshots/{snapshot}/delete", page: "/dashboards/snapshots/{snapshot}",
		timeless: byFixedID, back: http.StatusNotFound},
	{route: "/dashboards/{dashboard}/delete", page: "/dashboards/{dashboard}/versions",
		meanwhile: steps("/dashboards/{dashboard}/delete?seen_version=2", "/dashboards/{dashboard}/restore?seen_version=2&version=1")},
	{route: "/dashboards/{dashboard}/restore", page: "/dashboards/{dashboard}/versions",
		meanwhile: steps("/dashboards/{dashboard}/delete?seen_version=2", "/dashboards/{dashboard}/restore?seen_version=2&version=1")},
	{route: "/datasources/import-grafana", tunnelled: true, page: "/datasources/import-grafana?instance=spare",
		typed: "url={grafana}&token=" + grafanatest.Token + "&no_check=on", wrong: "url=ftp://grafana", repeats: true,
		meanwhile: steps("/instances/remove?instance=spare"), otherwise: instanceRemade},
	{route: "/datasources/check", page: "/datasources", about: "grafana", repeats: true, inPlace: true, timeless: savesNone},
	{route: "/playground/{tool}", page: "/playground?tool=execute", typed: "code=return 1", wrong: "code=return (", answers: true,
		timeless: savesNone},
	{route: "/team", page: "", typed: "team=ship", repeats: true, timeless: ownAccount},

	{route: "/organisation/sso", page: "/organisation/sso", typed: "issuer={issuer}&client_id=mine&secret=a/hush",
		wrong: "groups=no rule", meanwhile: steps("/organisation/sso?issuer={issuer}&client_id=theirs&secret=b&fresh=1d")},
	{route: "/organisation/sso/remove", page: "/organisation/sso",
		meanwhile: steps("/organisation/sso?issuer={issuer}&client_id=theirs&secret=b&fresh=1d")},
	{route: "/organisation/delete", page: "/organisation", typed: "confirm={org}", wrong: "confirm=other",
		timeless: "it means all that the organisation holds, and the slug is typed", back: http.StatusNotFound},

	{outside: true, route: "/orgs", page: "/orgs", typed: "slug={org}-too", wrong: "slug=!", timeless: onlyAdds},
	{outside: true, route: "/account/password", page: "/account", typed: "current={password}&" + newPassword, wrong: "again=a slip/hush",
		timeless: ownAccount},
	{outside: true, route: "/account/signout", page: "/account", timeless: ownAccount, back: http.StatusSeeOther},
	{outside: true, route: "/account/delete", page: "/account", typed: "confirm={email}&current={password}", wrong: "confirm=other",
		timeless: ownAccount, back: http.StatusSeeOther},
	{outside: true, route: "/signout", page: "/account", timeless: ownAccount, back: http.StatusSeeOther},
	{outside: true, stranger: true, route: "/signin", page: "/signin", typed: "email={email}&password={password}",
		wrong: "password=a slip/hush", refusal: http.StatusForbidden, repeats: true, timeless: ownAccount,
		back: http.StatusSeeOther},
	{outside: true, stranger: true, route: "/signup", page: "/signup", typed: "email=new-{email}&" + newPassword, wrong: "again=a slip/hush",
		timeless: onlyAdds},
	{outside: true, stranger: true, route: "/link/{code}", page: "{link}", typed: newPassword, wrong: "again=a slip/hush", timeless: usedOnce,
		back: http.StatusNotFound},
	{outside: true, stranger: true, route: "/invite/{code}", page: "{link}", typed: newPassword, wrong: "again=a slip/hush", timeless: usedOnce,
		back: http.StatusNotFound},
	{outside: true, mails: true, stranger: true, route: "/signin/forgot", page: "/signin/forgot", typed: "email={email}",
		wrong: "email=nobody", repeats: true, timeless: savesNone},
	{outside: true, mails: true, route: "/account/verify", page: "/account", repeats: true, timeless: ownAccount},
	{outside: true, mails: true, route: "/verify/{code}", page: "{link}", repeats: true, timeless: ownAccount},
}

func TestNoFormLosesAnything(t *testing.T) {
	t.Parallel()
	offices := startOffices(t)
	t.Run("every form is listed", func(t *testing.T) { wantAllListed(t, offices.site) })
	t.Run("by way of another site", func(t *testing.T) { loseNothingAway(t, offices.site, offices.operators) })
	for _, row := range formRows {
		t.Run(strings.TrimPrefix(row.route, "/"), func(t *testing.T) {
			t.Parallel()
			if (row.meanwhile == nil) == (row.timeless == "") {
				t.Error("a form needs either a stale case, or the reason why it has none")
			}
			o := offices.open(t, row)
			if row.wrong != "" {
				o.refused(t, row)
			}
			o.sent(t, row)
			for _, posts := range [][]string{row.meanwhile, row.otherwise} {
				if posts != nil {
					offices.open(t, row).stale(t, row, posts)
				}
			}
			if row.tunnelled {
				o, through := offices.open(t, row), row
				o.things["tunnel"], through.typed = o.post(t, "/tunnels?name=office"), row.typed+"&tunnel=office"
				o.stale(t, through, tunnelRemade)
			}
		})
	}
}

func wantAllListed(t *testing.T, site *testenv.Server) {
	var listed []string
	for _, row := range awayRows {
		listed = append(listed, row.under("/o/{org}")+row.route)
	}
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
		if !isSecret(name, typed) && !strings.HasPrefix(name, "kept_") && !slices.Equal(back[name], typed) {
			t.Errorf("%s was %q, and comes back as %q", name, typed, back[name])
		}
		asked := regexp.MustCompile(`name="` + name + `"[^>]* required`).MatchString(page.Body)
		// A datasource's field cannot be required, as it may belong to a mode that is hidden.
		asked = asked || (name == "token" && strings.Contains(page.Body, "enter them again"))
		kept := back.Get("kept_"+name) != ""
		if isSecret(name, typed) && typed[0] != "" && ((!asked && !kept) || strings.Contains(page.Body, typed[0])) {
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
	o.wentBack(t, row, fields)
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

// wentBack checks that the form's page is fetched anew, holds no secret, and shows what was saved.
func (o office) wentBack(t *testing.T, row formRow, sent url.Values) {
	page := o.owner.Get(t, row.under(home(o.Org))+o.fill(row.page))
	if page.Status != cmp.Or(row.back, http.StatusOK) || page.Header.Get("Cache-Control") != "no-store" {
		t.Errorf("Back gives HTTP %d, with Cache-Control %q", page.Status, page.Header.Get("Cache-Control"))
	}
	if secretForm.MatchString(page.Body) || strings.Contains(page.Body, "/hush") {
		t.Error("Back shows a secret")
	}
	versionIn := func(fields url.Values) string { return fields.Get("seen_version") + fields.Get("version") }
	_, now := o.find(t, row, page)
	if now == nil || row.repeats || versionIn(sent) == "" {
		return
	}
	if versionIn(now) == versionIn(sent) {
		t.Error("after Back, the form has the version from before it was saved")
	}
	for name, typed := range form(t, o.fill(row.typed)) {
		isSetting := name != "no_check" && name != "new_secret"
		if isSetting && !isSecret(name, typed) && strings.TrimSpace(now.Get(name)) != typed[0] {
			t.Errorf("%s was saved as %q, and Back shows %q", name, typed, now[name])
		}
	}
}

func isSecret(name string, typed []string) bool {
	return slices.Contains(unsent, name) || strings.HasSuffix(typed[0], "/hush")
}

// stale checks that a page from before a colleague's change does not undo it.
func (o office) stale(t *testing.T, row formRow, posts []string) {
	action, fields := o.open(t, row)
	colleague := o
	colleague.owner = o.Member(t, person.RoleOwner)
	for _, post := range posts {
		colleague.post(t, post)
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
		if !isSecret(name, typed) && !slices.Equal(back[name], typed) {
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
	if action, fields = o.find(t, row, page); fields == nil {
		t.Fatalf("there is no such form in %s", page.Body)
	}
	return action, fields
}

func (o office) find(t *testing.T, row formRow, page testenv.Page) (action string, fields url.Values) {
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
