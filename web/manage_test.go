package web_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/limit"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

// form reads a query, such as "a=1&b=2".
func form(t *testing.T, query string) url.Values {
	t.Helper()
	values, err := url.ParseQuery(query)
	if err != nil {
		t.Fatal(err)
	}
	return values
}

type desk struct{ server *testenv.Server }

func (d desk) admin(t *testing.T) (*testenv.Org, *testenv.Visitor) {
	t.Helper()
	org := d.server.NewOrg(t)
	return org, org.Member(t, person.RoleAdmin)
}

func TestManaging(t *testing.T) {
	d := desk{testenv.Start(t, testenv.At(suite.Get(t).Now))}
	t.Run("a datasource's secrets are kept by a blank field and never shown", d.secrets)
	t.Run("a user and password may be pasted in the URL", d.pastedCredentials)
	t.Run("AWS keys sign the requests", d.awsKeys)
	t.Run("instances are made, made default and removed", d.instances)
	t.Run("a token gets what its form asked for", d.tokens)
	t.Run("limits go down and back but not past the operator's", d.limits)
	t.Run("a masking pattern applies to the sample and to calls", d.masking)
	t.Run("a member sees no address and changes nothing", d.member)
	t.Run("the stores refuse a member even without the routes' check", d.stores)
	t.Run("only an agent's call ends the first run", d.firstCall)
	t.Run("OAuth2 scopes are kept by a blank field, and can be removed", d.oauthScopes)
	t.Run("a check that times out gives no advice about queries", d.slowCheck)
	t.Run("a misspelt environment label is doubted", d.environmentLabel)
	t.Run("the audit log is filtered by what it shows", d.auditFilters)
	t.Run("the navigation counts the plans to approve", d.awaitingPlans)
	t.Run("a secret is shown by any replica, and only to its maker", d.shownOnce)
	t.Run("an edited watch says nothing false", d.editedWatch)
	t.Run("a secret is shown only while it is in force", d.replacedSecret)
	t.Run("a secret is not shown after signing out and in", d.secretEndsWithSession)
	t.Run("a form outside an organisation tells of an ended session", d.endedOutside)
	t.Run("a destination that joins a firing hears all of it, and its failure shows", d.lateDestination)
	t.Run("a wrong path tells a browser and a program apart", d.wrongPath)
}

func (d desk) secrets(t *testing.T) {
	var tenant atomic.Value
	backend := guarded(t, func(r *http.Request) bool {
		tenant.Store(r.Header.Get("X-Scope-OrgID"))
		user, password, _ := r.BasicAuth()
		return user == "reader" && password == "hush:1"
	})
	org, admin := d.admin(t)
	add, edit := home(org)+"/datasources/new?kind=mimir", home(org)+"/datasources/edit?kind=prometheus&instance=default"
	at := "mode=basic&url=" + backend.URL
	pages := []testenv.Page{admin.Post(t, add, form(t, at+"&user=reader&password=hush:2&headers=X-Scope-OrgID: hush-team"))}
	want(t, pages[0], http.StatusUnprocessableEntity, "401", backend.URL)
	wantDone(t, admin, admin.Post(t, add, form(t, at+"&user=reader&password=hush:1&token=of another mode&headers=X-Scope-OrgID: hush-team")), "is saved")

	wantDone(t, admin, admin.Post(t, edit, form(t, at+"&user=&password=&headers=")), "is saved", "header X-Scope-Orgid")
	if got := tenant.Load(); got != "hush-team" {
		t.Errorf("after an edit with blank secrets, the backend got the header %q", got)
	}
	pages = append(pages, admin.Get(t, edit), admin.Get(t, home(org)+"/datasources"), admin.Post(t, edit, form(t, at+"/moved")))
	want(t, pages[3], http.StatusBadRequest, "enter the secret and the headers again")
	want(t, admin.Post(t, edit, form(t, at+"&user=other")), http.StatusBadRequest, "Enter both the user and the password")
	for _, page := range pages {
		if strings.Contains(page.Body, "hush") {
			t.Errorf("a secret is in %s", page.Body)
		}
	}
	wantDone(t, admin, admin.Post(t, edit, form(t, at+"&remove_headers=on")), "is saved")
	if got := tenant.Load(); got != "" {
		t.Errorf("after its removal, the backend got the header %q", got)
	}
}

func (d desk) pastedCredentials(t *testing.T) {
	backend := guarded(t, func(r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		return password == "hush1"
	})
	org, admin := d.admin(t)
	post := func(password string) testenv.Page {
		pasted := strings.Replace(backend.URL, "//", "//reader:"+password+"@", 1)
		return admin.Post(t, home(org)+"/datasources/new", url.Values{"mode": {"none"}, "url": {pasted}})
	}
	if refused := post("hush2"); refused.Status != http.StatusUnprocessableEntity || strings.Contains(refused.Body, "hush") {
		t.Errorf("a wrong password gave HTTP %d: %s", refused.Status, refused.Body)
	}
	wantDone(t, admin, post("hush1"), "Auth: basic")
}

func (d desk) awsKeys(t *testing.T) {
	backend := guarded(t, func(r *http.Request) bool {
		signed := r.Header.Get("Authorization")
		return strings.Contains(signed, "Credential=AKIA1/") && strings.Contains(signed, "/eu-west-1/aps/") && r.Header.Get("X-Amz-Security-Token") == "hush2"
	})
	org, admin := d.admin(t)
	fields := "mode=sigv4&url=" + backend.URL + "&access_key_id=AKIA1&secret_access_key=hush1&session_token=hush2"
	want(t, admin.Post(t, home(org)+"/datasources/new", form(t, fields)), http.StatusBadRequest, "needs a region")
	wantDone(t, admin, admin.Post(t, home(org)+"/datasources/new", form(t, fields+"&region=eu-west-1")), "Auth: sigv4")
}

func (d desk) instances(t *testing.T) {
	org, admin := d.admin(t)
	post := func(path, name string) testenv.Page {
		return admin.Post(t, home(org)+path, url.Values{"instance": {name}})
	}
	want(t, post("/instances", "no spaces"), http.StatusBadRequest, "is not an instance name")
	wantDone(t, admin, post("/instances", "prod"), "Instance prod is ready")
	wantDone(t, admin, admin.Post(t, home(org)+"/datasources/new?kind=loki", form(t, "instance=prod&url=127.0.0.1:1&no_check=on")), "not checked")
	want(t, post("/instances/remove", "default"), http.StatusConflict, "make another the default first")
	wantDone(t, admin, post("/instances/default", "default"), "Until it has a datasource, calls that name no instance use prod.")
	wantDone(t, admin, post("/instances/default", "prod"), "now use prod")
	wantDone(t, admin, post("/instances/remove", "default"), "is removed")
	left, err := d.server.Sources.Instances(t.Context(), org.ID)
	if err != nil || len(left) != 1 || left[0].Name != "prod" || len(left[0].Datasources) != 1 || left[0].Datasources[0].Kind != datasource.Loki {
		t.Errorf("the instances are %+v, %v", left, err)
	}
	if again := admin.Get(t, home(org)+"/datasources"); strings.Contains(again.Body, "is removed") {
		t.Error("the message is shown a second time")
	}
}

func (d desk) tokens(t *testing.T) {
	org, admin := d.admin(t)
	path := home(org) + "/tokens/new"
	want(t, admin.Post(t, path, form(t, "name=ci")), http.StatusBadRequest, "scopes is empty", `value="ci"`)
	want(t, admin.Post(t, path, form(t, "name=ci&scopes=admin&expires=soon")), http.StatusBadRequest, "neither a duration")
	asked := form(t, "name=ci&scopes=infra:read&scopes=admin&instances=default&expires=2099-03-31")
	for _, typed := range []string{"6m", "1y6m", "1y 6 m", "6m2w", "1.5m", "now%2B6m"} {
		want(t, admin.Post(t, path, form(t, "name=ci&scopes=admin&expires="+typed)), http.StatusBadRequest, "minutes or months", "6 months")
	}
	wantDone(t, admin, admin.Post(t, path, asked), token.Prefix, d.server.URL+home(org)+"/mcp", "31 Mar 2099 at 00:00 UTC")
	want(t, admin.Post(t, path, asked), http.StatusConflict, "already a token named")
	made, err := d.server.Tokens.List(t.Context(), org.ID)
	if err != nil || len(made) != 1 || !slices.Equal(made[0].Scopes, []principal.Scope{principal.InfraRead, principal.Admin}) ||
		!slices.Equal(made[0].Instances, []string{"default"}) || !made[0].ExpiresAt.Equal(time.Date(2099, 3, 31, 0, 0, 0, 0, time.UTC)) {
		t.Errorf("the tokens are %+v, %v", made, err)
	}
	want(t, admin.Get(t, home(org)+"/tokens"), http.StatusOK, "infra:read", "31 Mar 2099", "Never")
	for _, typed := range []string{"1h30m", "18 months", "6 minutes", "6mo"} {
		wantDone(t, admin, admin.Post(t, path, form(t, "scopes=admin&name="+typed+"&expires="+typed)), "It expires on")
	}
}

func (d desk) limits(t *testing.T) {
	org, admin := d.admin(t)
	org.SetLimits(t, limit.Defaults())
	path := home(org) + "/limits"
	want(t, admin.Post(t, path, form(t, "calls_per_minute=1201&burst=5&concurrency=4")), http.StatusForbidden, "at most 1200")
	want(t, admin.Post(t, path, form(t, "calls_per_minute=600&burst=lots&concurrency=4")), http.StatusBadRequest, "Burst must be a whole number")
	for _, typed := range []string{"1,5", "1 5", "1,50", "0,015", "0 015", "00,015", ",15", "1.5"} {
		want(t, admin.Post(t, path, form(t, "calls_per_minute=600&concurrency=4&burst="+typed)), http.StatusBadRequest, "whole number")
	}
	wantDone(t, admin, admin.Post(t, path, form(t, "calls_per_minute=1,000&burst=6&concurrency=4")), "Lowered", `value="1000"`, "500 calls a minute")
	wantDone(t, admin, admin.Post(t, path+"/restore", nil), `value="1200"`, `value="200"`, `value="32"`)
}

func (d desk) masking(t *testing.T) {
	org := loaded(t, d.server)
	admin, path := org.Member(t, person.RoleAdmin), home(org)+"/masking"
	pattern, logs := url.Values{"pattern": {`cust_\d+`}}, home(org)+"/playground/loki_query_range?query="+url.QueryEscape(`{service_name="shop"}`)
	want(t, admin.Post(t, path, url.Values{"pattern": {"cust_("}}), http.StatusBadRequest, "not valid RE2", `value="cust_("`)
	wantDone(t, admin, admin.Post(t, path, pattern), `cust_\d+`)
	want(t, admin.Post(t, path+"/try", url.Values{"sample": {"hello cust_7"}}), http.StatusOK, "hello [masked]")
	want(t, admin.Get(t, logs), http.StatusOK, "order placed by [masked]")
	wantDone(t, admin, admin.Post(t, path+"/remove", pattern), "No patterns yet")
	want(t, admin.Get(t, logs), http.StatusOK, "order placed by cust_123456")
}

func (d desk) member(t *testing.T) {
	org := loaded(t, d.server)
	member := org.Member(t, person.RoleMember)
	overview := member.Get(t, home(org))
	want(t, overview, http.StatusOK, "Prometheus", d.server.URL+home(org)+"/mcp")
	if strings.Contains(overview.Body, suite.Get(t).Prometheus) || strings.Contains(overview.Body, "/tokens") {
		t.Errorf("a member is shown an address or an admin's page: %s", overview.Body)
	}
	for _, page := range []string{"/datasources", "/datasources/new", "/tokens", "/limits", "/masking", "/first-call"} {
		want(t, member.Get(t, home(org)+page), http.StatusForbidden)
	}
	for _, action := range []string{"/datasources/check", "/datasources/remove", "/instances", "/tokens/new", "/limits/restore", "/masking"} {
		want(t, member.Post(t, home(org)+action, form(t, "kind=loki&instance=default&name=a&scopes=admin&pattern=a")), http.StatusForbidden)
	}
}

func (d desk) stores(t *testing.T) {
	org := loaded(t, d.server)
	ctx, who, stores := t.Context(), org.Member(t, person.RoleMember).Principal(), d.server.Stores
	change := datasource.Change{Kind: datasource.Loki, Settings: datasource.Settings{URL: new("127.0.0.1:1")}}
	_, add := stores.Sources.Add(ctx, who, change)
	_, update := stores.Sources.Update(ctx, who, change)
	_, instance := stores.Sources.CreateInstance(ctx, who, "prod")
	_, _, create := stores.Tokens.Create(ctx, who, token.Spec{Name: "mine"})
	for i, err := range []error{
		add, update, instance, create, stores.Sources.Remove(ctx, who, "", datasource.Loki), stores.Tokens.Revoke(ctx, who, "theirs"),
		stores.Orgs.AddMaskPattern(ctx, who, "a"), stores.Orgs.RemoveMaskPattern(ctx, who, "a"),
	} {
		if !fault.Is(err, fault.Forbidden) {
			t.Errorf("change %d gave %v", i, err)
		}
	}
}

func (d desk) firstCall(t *testing.T) {
	org := loaded(t, d.server)
	admin := org.Member(t, person.RoleAdmin)
	want(t, admin.Get(t, home(org)+"/playground/list_datasources"), http.StatusOK, "prometheus")
	if last := org.Audit(t)[0]; last.Action != "list_datasources" || last.ActorKind != principal.Member || last.ActorName != admin.Person.Email {
		t.Errorf("the playground's call is recorded as %+v", last)
	}
	want(t, admin.Get(t, home(org)), http.StatusOK, "Waiting for the first call")
	org.Agent(t, token.Spec{}).Call(t, "list_datasources", testenv.Args{}).WantOK(t)
	org.Audit(t)
	want(t, admin.Get(t, home(org)), http.StatusOK, "Latest calls")
}

func (d desk) wrongPath(t *testing.T) {
	page := d.server.Stranger(t).Get(t, "/nowhere")
	want(t, page, http.StatusNotFound, "Not found")
	if policy := page.Header.Get("Content-Security-Policy"); strings.Contains(policy, "unsafe") ||
		!strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "form-action 'self'") {
		t.Errorf("the policy is %q", policy)
	}
	for _, path := range []string{"/", "/sse"} {
		reply, err := testenv.Send(t.Context(), http.MethodPost, d.server.URL+path, nil, testenv.RPC("tools/list", nil))
		if err != nil || reply.Status != http.StatusNotFound || !strings.Contains(string(reply.Body), "POST /mcp") {
			t.Errorf("POST %s gave HTTP %d, %v: %s", path, reply.Status, err, reply.Body)
		}
	}
}
