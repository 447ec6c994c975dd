package admin_test

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/destination"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/sso"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/tenancy/token"
	"example.com/spanglass/tenancy/watch"
)

// settable is all that an admin can set, by where the export has it. Each field must be there under its own
// name, or under the one in as, unless it is withheld.
var settable = []struct {
	path     string
	settings any
	as       map[string]string
	withheld string
}{
	{"instances datasources", datasource.Settings{}, map[string]string{"Mode": "auth", "Headers": "header_names"}, "Secret ClientKey"},
	{"watches", watch.Settings{}, nil, "WebhookURL WebhookSecret"},
	{"destinations", destination.Settings{}, nil, "URL Secret"},
	{"tokens", token.Spec{}, nil, ""},
	{"teams", team.Settings{}, nil, ""},
	{"sso", sso.Settings{}, nil, "Secret Seen"},
}

// objectsAt follows a path through a document, and into every item of a list.
func objectsAt(value any, path []string) (found []map[string]any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = append(found, objectsAt(item, path)...)
		}
	case map[string]any:
		if len(path) == 0 {
			return []map[string]any{value}
		}
		return objectsAt(value[path[0]], path[1:])
	}
	return found
}

func keyPair(t *testing.T) (certificate, key string) {
	lender := httptest.NewTLSServer(http.NotFoundHandler())
	defer lender.Close()
	private, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return encode("CERTIFICATE", lender.Certificate().Raw), encode("PRIVATE KEY", private)
}

func exportsEverySetting(t *testing.T, shared *testenv.Server) {
	const dead = "http://127.0.0.1:1"
	org, issuer := shared.NewOrg(t), testenv.StartIdentityProvider(t).DiscoveryEndpoint()
	owner, script := org.Member(t, person.RoleOwner), org.Script(t)
	certificate, key := keyPair(t)
	secrets := []string{"hush", "whsec_", "sgr_", "sgt_", "PRIVATE KEY", strings.Split(key, "\n")[1]}
	org.Tunnel(t, "office")
	terms := []string{"app=pay"}
	org.Team(t, "pay", team.Settings{Metrics: terms, Logs: terms, Traces: terms, Profiles: terms, Namespaces: []string{"pay"}})
	create := func(path string, body args) { expect(t, script.Send(t, "POST", path, body), http.StatusCreated) }
	create("/datasources", args{
		"kind": "loki", "url": dead, "tunnel": "office", "no_check": true, "secret": "id:hush", "headers": args{"X-Key": "hush"},
		"token_url": "http://hush:hush@127.0.0.1:1/token?key=hush", "oauth_scopes": []string{"read", "more"},
		"ca": key + certificate, "client_cert": certificate + key,
	})
	create("/datasources", args{"kind": "prometheus", "url": dead, "no_check": true, "secret": "AKIAEXAMPLE:hush", "region": "eu-west-1"})
	create("/destinations", args{"name": "pager", "kind": "webhook", "url": dead + "/hush", "tunnel": "office"})
	create("/watches", args{"name": "busy", "threshold": 1, "team": "pay", "webhook_url": dead + "/hush", "tunnel": "office"})
	create("/tokens", args{"name": "bot", "team": "pay", "expires": "1d"})
	if _, err := shared.SSO.Set(t.Context(), org.Operator, sso.Settings{Issuer: issuer, ClientID: "ours", Secret: "hush"}); err != nil {
		t.Fatal(err)
	}

	text := owner.Get(t, "/o/"+org.Slug+"/organisation/export.json").Body
	var document any
	if err := json.Unmarshal([]byte(text), &document); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			t.Errorf("the export holds %q: %s", secret, text)
		}
	}
	for _, one := range settable {
		var names []string
		for _, object := range objectsAt(document, strings.Fields(one.path)) {
			for name := range object {
				names = append(names, strings.ReplaceAll(name, "_", ""))
			}
		}
		for _, field := range reflect.VisibleFields(reflect.TypeOf(one.settings)) {
			name := strings.ToLower(field.Name)
			if other, renamed := one.as[field.Name]; renamed {
				name = strings.ReplaceAll(other, "_", "")
			}
			if slices.Contains(names, name) == slices.Contains(strings.Fields(one.withheld), field.Name) {
				t.Errorf("%T.%s must be either in the export or withheld as a secret", one.settings, field.Name)
			}
		}
	}
	sources := map[any]map[string]any{}
	for _, source := range objectsAt(document, []string{"instances", "datasources"}) {
		sources[source["kind"]] = source
	}
	loki := sources["loki"]
	same(t, "the sealed settings", []any{loki["token_url"], loki["oauth_scopes"], loki["ca"], loki["client_cert"], sources["prometheus"]["region"]},
		[]any{"http://[masked]@127.0.0.1:1/token?[masked]", []any{"read", "more"}, certificate, certificate, "eu-west-1"})
}
