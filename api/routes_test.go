package api_test

import "strings"

// access says who may use a route.
type access int

const (
	public   access = iota // anybody; each such row says why
	anyone                 // any signed-in person
	members                // a signed-in member of {org}
	admins                 // a signed-in admin or owner of {org}
	scripts                // a token of {org} with the scope admin
	machines               // a token of {org} with the route's own scope, which admin does not imply
	agents                 // any token of {org}
)

// row is one use of a route that its rightful caller can make.
type row struct {
	// route is the method, or * for all, and the pattern as the router has it.
	route  string
	access access
	// input is JSON, or else a form. For both it and the route, tenant.fill says what each {name} stands for.
	input string
	// status is what the rightful caller gets. It shows that only the credentials make the others fail.
	// The backend refuses every query, so a row that reaches it ends in that error.
	status int
}

func (r row) pattern() string { return strings.Fields(r.route)[1] }

const (
	console = "/o/{org}"
	rest    = "/api/v1/orgs/{org}"
)

// publicRows are all that works without signing in.
var publicRows = []row{
	// They hold nothing of any tenant.
	{"* /healthz", public, "", 200},
	{"* /readyz", public, "", 200},
	{"GET /static/{name}", public, "", 200},
	{"GET /api/v1/openapi.json", public, "", 200},
	{"* /.well-known/oauth-authorization-server", public, "", 200},
	{"* /.well-known/oauth-protected-resource", public, "", 200},
	{"* /.well-known/oauth-protected-resource/mcp", public, "", 200},
	{"* /.well-known/oauth-protected-resource/o/{org}/mcp", public, "", 200},
	// An app registers before anybody signs in, and the other two take their credential in the body.
	{"* /oauth/register", public, `{"redirect_uris":["http://127.0.0.1/callback"]}`, 201},
	{"* /oauth/token", public, "grant_type=refresh_token&refresh_token=none", 400},
	{"* /oauth/revoke", public, "token=none", 200},
	// They take a tunnel's token and the replicas' key, and no credential of these rows. cmd/spanglass-tunnel tests them.
	{"GET /tunnel", public, "", 401},
	{"GET /tunnel/relay", public, "", 403},
	// They are the ways to sign in and out.
	{"GET /signin", public, "", 200},
	{"POST /signin", public, "email=nobody@example.test&password={typed}", 403},
	{"GET /signup", public, "", 200},
	{"POST /signup", public, "email=newcomer@example.test&password={typed}", 303},
	{"GET /signin/oidc", public, "", 303},
	{"GET /signin/oidc/callback", public, "", 400},
	{"GET /signin/forgot", public, "", 200},
	{"POST /signin/forgot", public, "email=nobody@example.test", 404}, // this server sends no mail
	{"GET /signin/sso", public, "", 200},
	{"GET /o/{org}/signin", public, "", 200},
	{"POST /o/{org}/signin", public, "", 404}, // it has no provider yet
	{"GET /o/{org}/signin/callback", public, "", 400},
	{"POST /signout", public, "", 303},
	// The code is the credential, and this one is nobody's.
	{"GET /link/{code}", public, "", 404},
	{"POST /link/{code}", public, "", 404},
	{"GET /invite/{code}", public, "", 404},
	{"POST /invite/{code}", public, "", 404},
}

// consoleRows run in this order, as do restRows, so what removes something comes after what uses it.
var consoleRows = []row{
	{"GET /", anyone, "", 303},
	{"GET /orgs", anyone, "", 200},
	{"GET /account", anyone, "", 200},
	{"GET /oauth/authorize", anyone, "", 200},
	{"POST /oauth/authorize", anyone, "decision=allow&scope=telemetry:read", 303},

	{"GET " + console + "/", members, "", 200},
	{"GET " + console + "/playground", members, "", 200},
	{"GET " + console + "/playground/{tool}", members, "query=up&instance={instance}", 400},
	{"POST " + console + "/playground/{tool}", members, "query=up&instance={instance}", 400},
	{"GET " + console + "/dashboards", members, "instance={instance}", 200},
	{"GET " + console + "/dashboards/{dashboard}", members, "instance={instance}", 200},
	{"GET " + console + "/dashboards/{dashboard}/versions", members, "instance={instance}", 200},
	{"GET " + console + "/dashboards/{dashboard}/grafana.json", members, "instance={instance}", 200},
	{"POST " + console + "/dashboards/{dashboard}/snapshots", members, "instance={instance}", 303},
	{"POST " + console + "/dashboards/{dashboard}/delete", members, "instance={instance}&seen_version=1", 303},
	{"POST " + console + "/dashboards/{dashboard}/restore", members, "instance={instance}&seen_version=1&version=1", 303},
	{"GET " + console + "/dashboards/snapshots/{snapshot}", members, "instance={instance}", 200},
	{"POST " + console + "/dashboards/snapshots/{snapshot}/delete", members, "instance={instance}", 303},
	{"GET " + console + "/apps", members, "", 200},
	{"GET " + console + "/members", members, "", 200},
	{"POST " + console + "/team", members, "team={team}", 404}, // they have full access
	{"GET " + console + "/investigations", members, "", 200},
	{"GET " + console + "/investigations/{investigation}", members, "", 200},
	{"GET " + console + "/watches", members, "", 200},
	{"GET " + console + "/watches/{watch}", members, "", 200},
	{"GET " + console + "/drop-rules", members, "instance={instance}", 200},

	{"GET " + console + "/first-call", admins, "", 200},
	{"GET " + console + "/datasources", admins, "", 200},
	{"GET " + console + "/datasources/new", admins, "", 200},
	{"POST " + console + "/datasources/new", admins, "kind=loki&url={backend}&mode=bearer&token={typed}&headers=X-Key:{typed}", 422},
	{"GET " + console + "/datasources/import-grafana", admins, "", 200},
	{"POST " + console + "/datasources/import-grafana", admins, "url={backend}&mode=bearer&token={typed}", 422},
	{"GET " + console + "/datasources/edit", admins, "kind=prometheus&instance={instance}", 200},
	{"POST " + console + "/datasources/check", admins, "kind=prometheus&instance={instance}", 422},
	{"POST " + console + "/datasources/edit", admins, "kind=prometheus&instance={instance}&url={backend}&mode=bearer&token={typed}", 400},
	{"POST " + console + "/datasources/edit", admins, "kind=prometheus&instance={instance}&url={backend}&mode=none&remove_headers&no_check", 303},
	{"GET " + console + "/conventions", admins, "instance={instance}", 200},
	{"POST " + console + "/conventions", admins, "instance={instance}&log_service_label=unit", 303},
	{"GET " + console + "/commands", admins, "", 200},
	{"POST " + console + "/commands", admins, "datasource={platform}&seen_version={listVersion}&entries=uptime", 303},
	{"GET " + console + "/plans", admins, "", 200},
	{"GET " + console + "/plans/{id}", admins, "", 200},
	{"POST " + console + "/plans/{id}/approve", admins, "", 303},
	{"POST " + console + "/plans/{id}/reject", admins, "reason=no", 303},
	{"GET " + console + "/plans/history", admins, "", 200},
	{"GET " + console + "/plans/policy", admins, "", 200},
	{"POST " + console + "/plans/policy", admins, "required=dashboards:write", 303},
	{"GET " + console + "/watches/new", admins, "", 200},
	{"POST " + console + "/watches/new", admins, "name=new&threshold=0&instance={spare}&webhook_url={backend}/{typed}", 400},
	{"GET " + console + "/watches/{watch}/edit", admins, "", 200},
	{"POST " + console + "/watches/{watch}/test", admins, "", 303},
	{"POST " + console + "/watches/{watch}/edit", admins, "name=new&threshold=1&webhook_url={backend}/{typed}", 303},
	{"POST " + console + "/watches/{watch}/delete", admins, "", 303},
	{"GET " + console + "/tunnels", admins, "", 200},
	{"POST " + console + "/tunnels", admins, "name=new", 303},
	{"GET " + console + "/tunnels/names", admins, "", 200},
	{"GET " + console + "/tunnels/{tunnel}", admins, "", 200},
	{"GET " + console + "/tunnels/{tunnel}/status", admins, "", 200},
	{"POST " + console + "/tunnels/{tunnel}/rotate", admins, "", 303},
	{"POST " + console + "/tunnels/{tunnel}/remove", admins, "", 303},
	{"GET " + console + "/destinations", admins, "", 200},
	{"POST " + console + "/destinations", admins, "name=typed&kind=slack&url={backend}/{typed}", 303},
	{"GET " + console + "/destinations/{destination}", admins, "", 200},
	{"POST " + console + "/destinations/{destination}/test", admins, "", 303},
	{"POST " + console + "/destinations/{destination}", admins, "name=renamed&url={backend}/{typed}", 303},
	{"POST " + console + "/destinations/{destination}/delete", admins, "", 303},
	{"POST " + console + "/drop-rules/delete", admins, "id={drop_rule}", 303},
	{"GET " + console + "/tokens", admins, "", 200},
	{"GET " + console + "/tokens/new", admins, "", 200},
	{"POST " + console + "/tokens/new", admins, "name=new&scopes=admin&instances={instance}", 303},
	{"POST " + console + "/tokens/revoke", admins, "name={token}", 303},
	{"POST " + console + "/datasources/remove", admins, "kind=prometheus&instance={instance}", 303},
	{"POST " + console + "/instances", admins, "instance=new", 303},
	{"POST " + console + "/instances/default", admins, "instance={spare}", 303},
	{"POST " + console + "/instances/remove", admins, "instance={instance}", 409}, // it still has a drop rule
	{"POST " + console + "/instances/remove", admins, "instance={empty}", 303},
	{"POST " + console + "/apps/{id}/disconnect", admins, "", 303},
	{"POST " + console + "/members/invite", admins, "email=new@example.test&role=member", 303},
	{"POST " + console + "/members/withdraw", admins, "email={invited}", 303},
	{"GET " + console + "/teams", admins, "", 200},
	{"POST " + console + "/teams", admins, "name=new&logs=namespace%3Dnew", 303},
	{"GET " + console + "/teams/{team}", admins, "", 200},
	{"POST " + console + "/teams/{team}", admins, "logs=namespace%3Dother", 303},
	{"POST " + console + "/teams/{team}/add", admins, "email={teammate}", 303},
	{"POST " + console + "/teams/{team}/drop", admins, "email={teammate}", 303},
	{"POST " + console + "/teams/{team}/remove", admins, "", 303},
	{"POST " + console + "/members/full-access", admins, "email={email}", 303},
	{"POST " + console + "/members/role", admins, "email={email}&role=admin", 303},
	{"POST " + console + "/members/remove", admins, "email={email}", 303},
	{"GET " + console + "/limits", admins, "", 200},
	{"POST " + console + "/limits", admins, "calls_per_minute=500&burst=50&concurrency=5", 303},
	{"POST " + console + "/limits/restore", admins, "", 303},
	{"GET " + console + "/masking", admins, "", 200},
	{"POST " + console + "/masking", admins, "pattern=new", 303},
	{"POST " + console + "/masking/try", admins, "sample=text", 200},
	{"POST " + console + "/masking/remove", admins, "pattern={pattern}", 303},
	{"GET " + console + "/usage", admins, "", 200},
	{"GET " + console + "/audit", admins, "", 200},
	{"GET " + console + "/audit.csv", admins, "", 200},

	{"GET " + console + "/organisation", admins, "", 200},
	{"GET " + console + "/organisation/sso", admins, "", 200},
	{"POST " + console + "/organisation/sso", admins, "issuer={backend}&client_id=spanglass&secret={typed}", 303},
	{"GET " + console + "/organisation/export.json", admins, "", 200},
	{"POST " + console + "/organisation/sso/remove", admins, "seen_version=stale", 409},
	{"POST " + console + "/organisation/delete", admins, "id={orgID}&confirm={org}", 303},

	{"GET /verify/{code}", anyone, "", 404}, // the code is nobody's
	{"POST /verify/{code}", anyone, "", 404},
	{"POST /account/verify", anyone, "", 303},
	{"POST /account/delete", anyone, "confirm=somebody&current={password}", 400},
	{"POST /orgs", anyone, "slug=new", 303},
	{"POST /account/connect", anyone, "", 303},
	{"POST /account/password", anyone, "current={password}&password={typed}", 303},
	{"POST /account/signout", anyone, "", 303},
}

var restRows = []row{
	{"* /mcp", agents, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"{tool}","arguments":{"query":"up"}}}`, 200},
	{"* /o/{org}/mcp", agents, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list_datasources"}}`, 200},

	{"GET " + rest + "/instances", scripts, "", 200},
	{"POST " + rest + "/instances", scripts, `{"name":"new"}`, 201},
	{"GET " + rest + "/instances/{instance}", scripts, "", 200},
	{"GET " + rest + "/instances/{instance}/conventions", scripts, "", 200},
	{"PUT " + rest + "/instances/{instance}/conventions", scripts, `{"log_service_label":"unit"}`, 200},
	{"POST " + rest + "/changes", machines, `{"service_name":"cart","instance":"{instance}"}`, 201},
	{"POST " + rest + "/instances/{instance}/alerts", machines, `{"alerts":[{"status":"resolved","labels":{"alertname":"a"}}]}`, 202},
	{"GET " + rest + "/changes", scripts, "instance={instance}", 200},
	{"GET " + rest + "/dashboards", scripts, "", 200},
	{"POST " + rest + "/dashboards", scripts, `{"instance":"{instance}","dashboard":{"name":"New"}}`, 201},
	{"GET " + rest + "/dashboards/{dashboard}", scripts, "", 200},
	{"PUT " + rest + "/dashboards/{dashboard}", scripts, `{"dashboard":{"name":"Renamed","version":1}}`, 200},
	{"GET " + rest + "/dashboards/{dashboard}/versions", scripts, "", 200},
	{"POST " + rest + "/dashboards/{dashboard}/restore", scripts, `{"version":1}`, 200},
	{"GET " + rest + "/dashboards/{dashboard}/snapshots", scripts, "", 200},
	{"DELETE " + rest + "/dashboards/{dashboard}/snapshots/{snapshot}", scripts, "", 204},
	{"DELETE " + rest + "/dashboards/{dashboard}", scripts, "", 204},
	{"GET " + rest + "/instances/{instance}/drop-conditions", machines, "", 200},
	{"GET " + rest + "/watches", scripts, "instance={instance}", 200},
	{"POST " + rest + "/watches", scripts, `{"name":"new","threshold":0,"instance":"{spare}","webhook_url":"{backend}/{typed}"}`, 400},
	{"PATCH " + rest + "/watches/{watch}", scripts, `{"webhook_url":"{backend}/{typed}"}`, 200},
	{"GET " + rest + "/watches/{watch}", scripts, "", 200},
	{"POST " + rest + "/watches/{watch}/test", scripts, "", 202},
	{"GET " + rest + "/watches/{watch}/events", scripts, "", 200},
	{"DELETE " + rest + "/watches/{watch}", scripts, "", 204},
	{"GET " + rest + "/tunnels", scripts, "", 200},
	{"POST " + rest + "/tunnels", scripts, `{"name":"new"}`, 201},
	{"GET " + rest + "/tunnels/{tunnel}", scripts, "", 200},
	{"POST " + rest + "/tunnels/{tunnel}/rotate", scripts, "", 200},
	{"DELETE " + rest + "/tunnels/{tunnel}", scripts, "", 204},
	{"GET " + rest + "/destinations", scripts, "", 200},
	{"POST " + rest + "/destinations", scripts, `{"name":"new","kind":"slack","url":"{backend}/{typed}"}`, 201},
	{"GET " + rest + "/destinations/{destination}", scripts, "", 200},
	{"PATCH " + rest + "/destinations/{destination}", scripts, `{"url":"{backend}/{typed}"}`, 200},
	{"POST " + rest + "/destinations/{destination}/test", scripts, "", 202},
	{"GET " + rest + "/destinations/{destination}/messages", scripts, "", 200},
	{"DELETE " + rest + "/destinations/{destination}", scripts, "", 204},
	{"GET " + rest + "/drop-rules", scripts, "instance={instance}", 200},
	{"POST " + rest + "/drop-rules", scripts, `{"name":"new","instance":"{instance}","filters":[{"key":"body","value":"x"}]}`, 201},
	{"GET " + rest + "/drop-rules/{drop_rule}", scripts, "", 200},
	{"DELETE " + rest + "/drop-rules/{drop_rule}", scripts, "", 204},
	{"GET " + rest + "/datasources", scripts, "", 200},
	{"POST " + rest + "/datasources", scripts, `{"kind":"loki","url":"{backend}","secret":"{typed}","headers":{"X-Key":"{typed}"}}`, 422},
	{"POST " + rest + "/datasources", scripts, `{"kind":"loki","url":"{backend}","secret":"{typed}","no_check":true}`, 201},
	{"POST " + rest + "/datasources/import-grafana", scripts, `{"url":"{backend}","secret":"{typed}"}`, 422},
	{"GET " + rest + "/datasources/{id}", scripts, "", 200},
	{"POST " + rest + "/datasources/{id}/check", scripts, "", 200},
	{"PATCH " + rest + "/datasources/{id}", scripts, `{"secret":"{typed}","no_check":true}`, 200},
	{"GET " + rest + "/plans", scripts, "", 200},
	{"GET " + rest + "/plans/{id}", scripts, "", 200},
	{"GET " + rest + "/approval-policy", scripts, "", 200},
	{"GET " + rest + "/tokens", scripts, "", 200},
	{"POST " + rest + "/tokens", scripts, `{"name":"new","instances":["{instance}"]}`, 201},
	{"GET " + rest + "/tokens/{token}", scripts, "", 200},
	{"DELETE " + rest + "/tokens/{token}", scripts, "", 204},
	{"DELETE " + rest + "/datasources/{id}", scripts, "", 204},
	{"DELETE " + rest + "/instances/{instance}", scripts, "", 204},
	{"PATCH " + rest + "/instances/{instance}", scripts, `{"default":true}`, 200},
	{"GET " + rest + "/apps", scripts, "", 200},
	{"DELETE " + rest + "/apps/{id}", scripts, "", 204},
	{"GET " + rest + "/teams", scripts, "", 200},
	{"POST " + rest + "/teams", scripts, `{"name":"new","logs":["namespace=new"]}`, 201},
	{"GET " + rest + "/teams/{team}", scripts, "", 200},
	{"PATCH " + rest + "/teams/{team}", scripts, `{"logs":["namespace=other"]}`, 200},
	{"PUT " + rest + "/teams/{team}/members/{email}", scripts, "", 204},
	{"DELETE " + rest + "/teams/{team}/members/{email}", scripts, "", 204},
	{"DELETE " + rest + "/teams/{team}", scripts, "", 204},
	{"POST " + rest + "/members/{email}/full-access", scripts, "", 204},
	{"GET " + rest + "/members", scripts, "", 200},
	{"PATCH " + rest + "/members/{email}", scripts, `{"role":"member"}`, 200},
	{"DELETE " + rest + "/members/{email}", scripts, "", 204},
	{"GET " + rest + "/invitations", scripts, "", 200},
	{"POST " + rest + "/invitations", scripts, `{"email":"new@example.test"}`, 201},
	{"DELETE " + rest + "/invitations/{email}", scripts, "", 204},
	{"GET " + rest + "/limits", scripts, "", 200},
	{"PATCH " + rest + "/limits", scripts, `{"burst":50}`, 200},
	{"DELETE " + rest + "/limits", scripts, "", 200},
	{"GET " + rest + "/mask-patterns", scripts, "", 200},
	{"POST " + rest + "/mask-patterns", scripts, `{"pattern":"new"}`, 201},
	{"DELETE " + rest + "/mask-patterns", scripts, "pattern={pattern}", 204},
	{"GET " + rest + "/usage", scripts, "", 200},
	{"GET " + rest + "/audit", scripts, "", 200},
	{"GET " + rest + "/audit.csv", scripts, "", 200},
}
