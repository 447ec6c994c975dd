package toolsets_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/tooldoc"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/mcp/toolsets"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m.Run)) }

var snakeCase = regexp.MustCompile(`^[a-z][a-z0-9_]{0,39}$`)

func everyTool() (tools []*tool.Tool) {
	for _, set := range toolsets.All() {
		tools = append(tools, set.Tools...)
	}
	return tools
}

// portable is the only vocabulary that every client is known to accept. Decoding refuses any other keyword, a
// list of types and a boolean schema.
type portable struct {
	Type        string               `json:"type"`
	Description string               `json:"description"`
	Enum        []string             `json:"enum"`
	Items       *portable            `json:"items"`
	Properties  map[string]*portable `json:"properties"`
	Values      *portable            `json:"additionalProperties"`
	Required    []string             `json:"required"`
}

func (p *portable) check(t *testing.T, path string) {
	t.Helper()
	if p == nil {
		return
	}
	if (p.Type == "" && p.Description == "") || (p.Type == "array") != (p.Items != nil) {
		t.Errorf("%s has no type or description, or is a list without items", path)
	}
	p.Items.check(t, path+"[]")
	p.Values.check(t, path+".*")
	for name, property := range p.Properties {
		property.check(t, path+"."+name)
	}
}

func TestEveryToolIsDeclaredAsClientsNeed(t *testing.T) {
	t.Parallel()
	for _, declared := range everyTool() {
		if !snakeCase.MatchString(declared.Name) || declared.Description == "" || len(declared.FullDescription()) >= 1024 || len(declared.InputSchema) >= 5000 {
			t.Errorf("%s: its name, description or input schema is missing or too long", declared.Name)
		}
		if declared.Summary == "" || len(declared.Summary) > 40 {
			t.Errorf("%s: its summary is missing or over 40 bytes", declared.Name)
		}
		for _, param := range declared.Params() {
			if !snakeCase.MatchString(param.Name) || param.Description == "" {
				t.Errorf("%s: argument %q is misnamed or not described", declared.Name, param.Name)
			}
		}
		for _, schema := range []jsontext.Value{declared.InputSchema, declared.OutputSchema, declared.OutputOutline} {
			var root portable
			if err := json.Unmarshal(schema, &root, json.RejectUnknownMembers(true)); err != nil || root.Type != "object" || root.Properties == nil {
				t.Errorf("%s: the schema is not a portable object: %v", declared.Name, err)
			}
			root.check(t, declared.Name)
			if _, err := testenv.CompileSchema(schema); err != nil {
				t.Errorf("%s: %v", declared.Name, err)
			}
		}
	}
}

func TestTheDefaultListAndTheInstructionsStaySmall(t *testing.T) {
	t.Parallel()
	sources := testenv.Sources{}
	for _, kind := range datasource.Kinds() {
		sources[kind] = "http://ana:hunter2@backend.test"
	}
	agent := testenv.Start(t).Agent(t, sources).Org.Agent(t, token.Spec{Scopes: principal.AllScopes()})
	listed, size := agent.List(t), 0
	for _, listing := range listed {
		size += len(listing.Name) + len(listing.Description) + len(listing.InputSchema)
	}
	if len(listed) > 40 || size >= 36_000 {
		t.Errorf("the default list has %d tools in %d bytes", len(listed), size)
	}
	whole, err := agent.Post(t.Context(), testenv.RPC("tools/list", testenv.Args{}))
	if t.Logf("tools/list takes %d bytes", len(whole.Body)); err != nil || len(whole.Body) > 49_000 {
		t.Errorf("that is too many, or it failed: %v", err)
	}
	response, err := agent.Post(t.Context(), testenv.RPC("initialize", testenv.Args{"protocolVersion": "2025-11-25"}))
	if err != nil {
		t.Fatal(err)
	}
	opening := testenv.RPCResult[struct {
		Instructions string `json:"instructions"`
	}](t, response)
	if len(opening.Instructions) >= 2048 {
		t.Errorf("the instructions are %d bytes long", len(opening.Instructions))
	}
	for _, declared := range everyTool() {
		named := strings.FieldsFunc(declared.Guide, func(r rune) bool { return r != '_' && (r < 'a' || r > 'z') })
		for _, other := range everyTool() {
			if other != declared && strings.Contains(other.Name, "_") && slices.Contains(named, other.Name) {
				t.Errorf("the guide of %s names %s, which the caller may lack", declared.Name, other.Name)
			}
		}
	}
}

func TestFindToolsNamesEveryToolInLittleSpace(t *testing.T) {
	t.Parallel()
	sources := testenv.Sources{}
	for _, kind := range []datasource.Kind{datasource.Prometheus, datasource.Loki, datasource.Tempo, datasource.OpenNebula} {
		sources[kind] = "http://ana:hunter2@backend.test"
	}
	size := len(testenv.Start(t).Agent(t, sources).Call(t, "find_tools", testenv.Args{}).WantOK(t).Text)
	if t.Logf("find_tools takes %d bytes", size); size > 5_000 {
		t.Error("that is too many")
	}
}

func TestOutputSchemasAreListedInOutlineOrOnRequestInFull(t *testing.T) {
	t.Parallel()
	agent := testenv.Start(t).Agent(t, testenv.Sources{datasource.Prometheus: "http://backend.test"})
	catalog := tool.NewCatalog(toolsets.All()...)
	short, full := agent.List(t), agent.With("schemas=full").List(t)
	if len(short) == 0 || len(short) != len(full) {
		t.Fatalf("the lists have %d and %d tools", len(short), len(full))
	}
	for i, listing := range full {
		declared, err := catalog.Lookup(listing.Name)
		if err != nil || !bytes.Equal(listing.OutputSchema, declared.OutputSchema) {
			t.Errorf("%s is listed in full as %s: %v", listing.Name, listing.OutputSchema, err)
		}
		var outline, whole portable
		if err := errors.Join(json.Unmarshal(short[i].OutputSchema, &outline), json.Unmarshal(listing.OutputSchema, &whole)); err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"data", "truncated", "next", "warnings", "hints", "error"} {
			if kept := outline.Properties[name]; kept == nil || kept.Type != whole.Properties[name].Type || kept.Properties != nil {
				t.Fatalf("the outline of %s has %s as %+v", listing.Name, name, kept)
			}
		}
		for name := range whole.Properties["data"].Properties {
			if !slices.Contains(strings.Split(outline.Properties["data"].Description, ", "), name) {
				t.Errorf("the outline of %s does not name data.%s", listing.Name, name)
			}
		}
	}
}

func TestTheReferenceAndTheSnapshotsMatchTheDeclarations(t *testing.T) {
	t.Parallel()
	files, err := tooldoc.Files(toolsets.All())
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range files {
		if got, err := os.ReadFile(filepath.Join("../..", path)); err != nil || !bytes.Equal(got, want) { //nolint:gosec // a generated file's path
			t.Errorf("%s is stale: run make generate, and check that the change breaks no caller", path)
		}
	}
	if snapshots, _ := os.ReadDir(filepath.Join("../..", tooldoc.SnapshotDir)); len(snapshots) != len(everyTool()) {
		t.Errorf("there are %d snapshots of %d tools: a released tool must not go", len(snapshots), len(everyTool()))
	}
}
