package tool

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/secret"
)

type fuzzedIn struct {
	Window
	Query string        `json:"query" jsonschema:"-"`
	Limit int           `json:"limit,omitempty" default:"20" max:"100" jsonschema:"-"`
	Share *float64      `json:"share,omitempty" max:"1" jsonschema:"-"`
	Kinds []string      `json:"kinds,omitempty" enum:"a,b" jsonschema:"-"`
	Step  time.Duration `json:"step,omitempty" unit:"s" jsonschema:"-"`
	Exact bool          `json:"exact,omitempty" jsonschema:"-"`
	Extra Object        `json:"extra,omitempty" jsonschema:"-"`
}

func FuzzArguments(f *testing.F) {
	for _, seed := range []string{
		`{"query":"up"}`, `{"query":1e400,"limit":"1e3"}`, `{"query":["a"],"kinds":"[\"A\",null]","share":"0.5"}`, `"{\"query\":\"\\ud800\"}"`,
		`{"query":"a","step":"-1","exact":"TRUE"}`, `{"query":"a","extra":"{}","from":"-1h","lookback_minutes":1e9}`, `{"query":"a","query":"b"}`,
		`{"query":"` + "\xff" + `"}`, ` [ ] `, `nul`, `"`, ``, `{"query":[[[]]]}`, `{"query":"a"} x`,
	} {
		f.Add([]byte(seed))
	}
	declared := Read(Spec{Name: "fuzzed", Example: fuzzedIn{}}, func(context.Context, *Call, fuzzedIn) (Values, error) { return Values{}, nil })
	f.Fuzz(func(t *testing.T, raw []byte) {
		if audited := auditedArguments(raw, new(mask.Masker).Brief()); audited.Kind() != '{' || !audited.IsValid(jsontext.AllowDuplicateNames(true)) {
			t.Errorf("audited as %s", audited)
		}
		bound, err := declared.bind(raw)
		if err != nil {
			if result := failed(err, MinBytes); result.Err.Kind != fault.InvalidArgument || len(result.JSON) > MinBytes || !result.JSON.IsValid() {
				t.Errorf("refused with %s", result.JSON)
			}
			return
		}
		in := bound.input.(*fuzzedIn)
		if in.Query == "" || in.Limit < 1 || in.Limit > 100 || in.Step < 0 || (in.Share != nil && (*in.Share < 0 || *in.Share > 1)) ||
			strings.Trim(strings.Join(in.Kinds, ""), "ab") != "" {
			t.Errorf("accepted as %+v", in)
		}
		if window, err := in.resolve(&declared.Spec, time.Now()); err == nil && !window.Start.Before(window.End) {
			t.Errorf("the window is %v", window)
		}
	})
}

func FuzzCursor(f *testing.F) {
	keys, err := secret.ParseKeyring(strings.Repeat("A", 43))
	if err != nil {
		f.Fatal(err)
	}
	window := timespec.Range{Start: time.Unix(1e9, 1).UTC(), End: time.Unix(2e9, 0).UTC()}
	own := newCursors(keys, []byte("here"), "tool", map[string]any{"query": "up"})
	genuine, _ := own.seal(window, 7)
	otherTool, _ := newCursors(keys, []byte("here"), "other", map[string]any{"query": "up"}).seal(window, 8)
	otherInstance, _ := newCursors(keys, []byte("there"), "tool", map[string]any{"query": "up"}).seal(window, 8)
	for _, seed := range []string{genuine, " " + genuine + "\n", genuine[:30], genuine + "AA", genuine[:48] + "OA", otherTool, otherInstance, "", "=="} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		frozen, position, err := own.open(text, timespec.Range{})
		switch {
		case err == nil && (frozen != window || string(position) != "7"):
			t.Errorf("a forged cursor opened as %v, %s", frozen, position)
		case err != nil && (text == genuine || !fault.Is(err, fault.InvalidArgument)):
			t.Errorf("refused with %v", err)
		}
	})
}
