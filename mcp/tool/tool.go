package tool

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/principal"
)

// Spec declares a tool.
type Spec struct {
	Name string
	// Aliases are callable, and never listed.
	Aliases []string
	// Listed puts the tool in the default list.
	Listed bool
	// ListedIfRoom puts it there only for a caller whose list has room for it.
	ListedIfRoom bool
	// ListedWith puts it there only for callers with this scope, beside the writes that it serves.
	ListedWith principal.Scope
	// InInstance gives an instance to a tool that needs no datasource.
	InInstance bool
	// Needs are the kinds of datasource of which the instance must have at least one.
	Needs []datasource.Kind
	// Scope defaults to the one that reads all of Needs. If they differ, that of any one will do.
	Scope principal.Scope
	// AlsoScopes are needed as well.
	AlsoScopes []principal.Scope
	// Summary is a few words by which find_tools names the tool among all the others.
	Summary string
	// Description says what the tool answers, and when to prefer another. Example is appended to it.
	Description string
	// Example is a value of the input struct.
	Example any
	// Guide is the tool's sentence in the server's instructions, if it has one. It names no other tool.
	Guide string
	// Lookback is the length of the default Window: an hour unless set.
	Lookback time.Duration
	// WindowOptional leaves the Window zero when the caller gives none.
	WindowOptional bool
	// Outermost keeps a tool that runs other tools from being run by one.
	Outermost bool
	// TakesCode marks a tool that may run code, though it does not always need the scope for that.
	TakesCode bool
	// SetsPreference marks a tool declared with Read that may change a setting of the caller's own, which needs no plan.
	SetsPreference bool
}

// Needs lists the kinds of datasource of which a tool needs one.
func Needs(kinds ...datasource.Kind) []datasource.Kind { return kinds }

// Tool is a declared tool.
type Tool struct {
	Spec
	ReadOnly bool
	// ExampleArguments is Example as a caller would send it.
	ExampleArguments jsontext.Value
	InputSchema      jsontext.Value
	OutputSchema     jsontext.Value
	// OutputOutline is a short schema that admits all that OutputSchema does.
	OutputOutline jsontext.Value

	params   *params
	newInput func() any
	run      func(ctx context.Context, call *Call, input any) (any, error)
	// check is set for a write to another system.
	check func(context.Context, *Call, plan.Whole) error
}

// Read declares a tool that changes nothing. It panics if the declaration is faulty, which any test run shows.
func Read[In, Out any](spec Spec, run func(context.Context, *Call, In) (Out, error)) *Tool {
	declared := declare[In, Out](spec, func(ctx context.Context, call *Call, input any) (any, error) {
		return run(ctx, call, *input.(*In))
	})
	declared.ReadOnly = true
	return declared
}

func declare[In, Out any](spec Spec, run func(context.Context, *Call, any) (any, error)) *Tool {
	example, ok := spec.Example.(In)
	if !ok {
		panic(fmt.Sprintf("tool %s: Example is not a value of its input struct", spec.Name))
	}
	differs := func(kind datasource.Kind) bool { return kind.Scope() != spec.Needs[0].Scope() }
	if spec.Scope == "" && len(spec.Needs) > 0 && !slices.ContainsFunc(spec.Needs, differs) {
		spec.Scope = spec.Needs[0].Scope()
	}
	if spec.Lookback == 0 {
		spec.Lookback = time.Hour
	}
	spec.InInstance = spec.InInstance || len(spec.Needs) > 0
	declared := declareParams(spec, reflect.TypeFor[In]())
	output := outputSchema(reflect.TypeFor[Out]())
	return &Tool{
		Spec: spec, params: declared, run: run,
		ExampleArguments: declared.example(reflect.ValueOf(example)),
		InputSchema:      declared.schema(),
		OutputSchema:     mustEncode(output),
		OutputOutline:    mustEncode(output.outline()),
		newInput:         func() any { return new(In) },
	}
}

// Scopes are all that a caller must hold.
func (t *Tool) Scopes() []principal.Scope {
	if t.Scope == "" {
		return t.AlsoScopes
	}
	return append([]principal.Scope{t.Scope}, t.AlsoScopes...)
}

// FullDescription is the description that clients see.
func (t *Tool) FullDescription() string {
	return t.Description + " Example: " + string(t.ExampleArguments)
}

// Params describes the advertised arguments, in order.
func (t *Tool) Params() []Param {
	var advertised []Param
	for _, param := range t.params.list {
		if !param.hidden {
			advertised = append(advertised, param.Param)
		}
	}
	return advertised
}

// Set is a named group of tools.
type Set struct {
	Name  string
	Tools []*Tool
}

// RunsFromLink reports whether opening an address may be enough to run the tool. Anyone can send a person an
// address, so that is never so for a write, for code, or for a tool that runs other tools.
func (t *Tool) RunsFromLink() bool {
	return t.ReadOnly && !t.Outermost && !t.TakesCode && !t.SetsPreference && t.Scope != principal.CodeRun
}
