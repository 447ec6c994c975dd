package infra_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/onedtest"
	one "example.com/spanglass/dev/testenv/opennebulatest"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/mcp/toolsets/infra"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

var oned = onedtest.New()

func TestMain(m *testing.M) { os.Exit(testenv.Run(func() int { return oned.Run(m.Run) })) }

type args = testenv.Args

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

func start(t *testing.T) *testenv.Server {
	t.Helper()
	t.Parallel()
	return testenv.Start(t, testenv.At(noon))
}

// agentAt pastes the URL with its /RPC2, as people do.
func agentAt(t *testing.T, server *testenv.Server, url string) *testenv.Agent {
	t.Helper()
	org := server.NewOrg(t)
	org.Add(t, "", datasource.OpenNebula, datasource.Settings{URL: new(url + "/RPC2"), Secret: new(one.Session)})
	return org.Agent(t, token.Spec{})
}

// agentOf serves the example cloud after any edits.
func agentOf(t *testing.T, server *testenv.Server, edits ...func(*one.Cloud)) *testenv.Agent {
	t.Helper()
	cloud := one.Example(noon)
	for _, edit := range edits {
		edit(&cloud)
	}
	return agentAt(t, server, one.Start(t, cloud).URL)
}

func vmOf(cloud *one.Cloud, id int) *one.VM {
	return &cloud.VMs[slices.IndexFunc(cloud.VMs, func(vm one.VM) bool { return vm.ID == id })]
}

func refusing(code int, methods ...string) func(*one.Cloud) {
	return func(cloud *one.Cloud) {
		cloud.Refused = map[string]int{}
		for _, method := range methods {
			cloud.Refused[method] = code
		}
	}
}

// at follows a path such as nodes.0.name into a result's data. A * maps the rest over a list, and whatever is
// absent is nil.
func at(value any, path string) any {
	if path == "" {
		return value
	}
	step, rest, _ := strings.Cut(path, ".")
	switch typed := value.(type) {
	case map[string]any:
		return at(typed[step], rest)
	case []any:
		each := []any{}
		for i, item := range typed {
			if step == fmt.Sprint(i) {
				return at(item, rest)
			}
			each = append(each, at(item, rest))
		}
		if step == "*" {
			return each
		}
	}
	return nil
}

// want compares the values at paths with JSON texts, in which null stands for absent.
func want(t *testing.T, result testenv.Result, expected map[string]string) {
	t.Helper()
	data := testenv.Data[any](t, result)
	for path, text := range expected {
		var value any
		if err := json.Unmarshal([]byte(text), &value); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		if diff := cmp.Diff(value, at(data, path)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", path, diff)
		}
	}
}

func readTools() []*tool.Tool {
	return slices.DeleteFunc(infra.Set().Tools, func(declared *tool.Tool) bool { return !declared.ReadOnly })
}

type paths = map[string]string

func TestEveryExampleRunsAndShowsNoSecretOfARecord(t *testing.T) {
	agent := agentOf(t, start(t))
	for _, declared := range readTools() {
		result := agent.Call(t, declared.Name, declared.ExampleArguments).WantOK(t)
		if !strings.Contains(result.Text, `"platform":"opennebula"`) {
			t.Errorf("%s names no platform: %s", declared.Name, result.Text)
		}
		if strings.Contains(result.Text, one.Secret) || strings.Contains(result.Text, "masked") {
			t.Errorf("%s decoded a secret: %s", declared.Name, result.Text)
		}
	}
}

func TestEveryExampleFitsTwoKiB(t *testing.T) {
	agent := agentOf(t, start(t)).With("max_bytes=2048")
	for _, declared := range readTools() {
		agent.Call(t, declared.Name, declared.ExampleArguments).WantOK(t)
	}
}

func TestThreeToolsAreListedAndAllNeedTheInfraScope(t *testing.T) {
	agent := agentOf(t, start(t))
	var listed []string
	for _, listing := range agent.List(t) {
		if slices.ContainsFunc(infra.Set().Tools, func(own *tool.Tool) bool { return own.Name == listing.Name }) {
			listed = append(listed, listing.Name)
		}
	}
	slices.Sort(listed)
	if !slices.Equal(listed, []string{"get_nodes", "get_vm", "get_vms"}) {
		t.Errorf("listed %v", listed)
	}
	outsider := agent.Org.Agent(t, token.Spec{Scopes: []principal.Scope{principal.TelemetryRead}})
	for _, declared := range readTools() {
		outsider.Call(t, declared.Name, declared.ExampleArguments).WantError(t, fault.Forbidden, "infra:read")
	}
}

func TestThePlatformThatAnItemNamesCanBePassedBack(t *testing.T) {
	agent := agentOf(t, start(t))
	want(t, agent.Call(t, "get_vm", args{"vmid": 11, "platform": "OpenNebula"}), paths{"name": `"db-1"`})
	want(t, agent.Call(t, "get_nodes", args{"platform": "opennebula"}), paths{"total": "4"})
	agent.Call(t, "get_vm", args{"vmid": 11, "platform": "proxmox"}).WantError(t, fault.NotFound, "no proxmox datasource")
}

func TestAUserWithoutRightsIsNotToldThatTheCloudIsEmpty(t *testing.T) {
	agent := agentOf(t, start(t), func(cloud *one.Cloud) {
		*cloud = one.Cloud{Hosts: []one.Host{{Hidden: true}}, VMs: []one.VM{{Hidden: true}}}
	})
	for _, name := range []string{"get_nodes", "get_vms", "get_containers", "get_storage", "get_networks", "get_cluster_status"} {
		agent.Call(t, name, args{}).WantNotes(t, "need not mean there are none")
	}
	agent.Call(t, "get_node_status", args{"node": "kvm-1"}).WantError(t, fault.NotFound, "no right")
}

func TestAFailedListIsAnErrorAndNotAnEmptyOne(t *testing.T) {
	agent := agentOf(t, start(t),
		refusing(one.Broke, "one.hostpool.info", "one.vmpool.info", "one.datastorepool.info", "one.vnpool.info"))
	for _, declared := range readTools() {
		agent.Call(t, declared.Name, declared.ExampleArguments).WantError(t, fault.Upstream, "Internal error")
	}
}

func TestAnEchoedPasswordIsInNoResultLogOrAuditRow(t *testing.T) {
	server := start(t)
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		http.Error(w, "cannot parse "+string(request), http.StatusBadRequest)
	}))
	t.Cleanup(echo.Close)
	agent := agentAt(t, server, echo.URL)
	result := agent.Call(t, "get_vms", args{})
	result.WantError(t, fault.Upstream, "cannot parse", "one.vmpool.info")
	if all := fmt.Sprintf("%s %s %+v", result.Text, server.Log(), agent.Org.Audit(t)); strings.Contains(all, "c0rrect") {
		t.Error(all)
	}
}

// The fake fails the test on any other route, and on any text but the session string.
func TestANameThatLooksLikeAPathOrMarkupIsOnlyCompared(t *testing.T) {
	server := start(t)
	for _, name := range []string{"../../admin", "a/b?c", `</string><i4>1</i4>&"`} {
		agent := agentOf(t, server, func(cloud *one.Cloud) {
			escaped := strings.NewReplacer("&", "&amp;", "<", "&lt;").Replace(name)
			cloud.Hosts[0].Name, vmOf(cloud, 11).Name = escaped, escaped
		})
		want(t, agent.Call(t, "get_node_status", args{"node": name}), paths{"id": "0"})
		want(t, agent.Call(t, "get_vms", args{"node": name, "name": name}), paths{"vms.*.id": "[11]"})
		want(t, agent.Call(t, "get_vm", args{"vmid": name}), paths{"id": "11"})
		agent.Call(t, "get_vm", args{"vmid": name + "/0"}).WantError(t, fault.NotFound)
	}
}
