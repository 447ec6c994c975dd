package code

import (
	"context"
	_ "embed"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/sandbox"
	"example.com/spanglass/mcp/reference"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/principal"
)

//go:embed prelude.py
var prelude string

// toolPrefix starts the name of a host call that runs a tool of the catalogue.
const toolPrefix = "tools:"

var execute = tool.Read(tool.Spec{
	Name:       "execute",
	Summary:    "Runs Python over large results",
	Listed:     true,
	InInstance: true,
	Outermost:  true,
	Scope:      principal.CodeRun,
	Description: "Runs Python to join or reduce data too big to read. Await loki.query_range(q,start,end,limit), " +
		"prometheus.instant_query(q), .range_query, tempo.search(q), .get_trace(id), tools.call(name,**args). " +
		"Full API: search_reference, language code. No yield, del, % formatting, inheritance, key=d.get, time or statistics; " +
		"datetime.now() works.",
	Example: executeIn{Code: "r = await prometheus.instant_query('up')\nreturn len(r.get_instant_values())"},
}, runExecute)

type executeIn struct {
	Code string `json:"code" alias:"script,python" maxbytes:"32768" jsonschema:"Body of an async function. 5s CPU, 64 MiB, 50 calls"`
}

type executeOut struct {
	Result  jsontext.Value `json:"result" jsonschema:"What the code returned"`
	Printed string         `json:"printed" jsonschema:"What it printed"`
}

func runExecute(ctx context.Context, call *tool.Call, in executeIn) (executeOut, error) {
	return runProgram(ctx, call, in.Code, func(out executeOut) executeOut { return out })
}

// runProgram runs code with the clients at hand, and fits what it returns into the result that render makes.
func runProgram[Out any](ctx context.Context, call *tool.Call, code string, render func(executeOut) Out) (out Out, err error) {
	texts := map[string]string{}
	for _, page := range reference.Pages() {
		texts[page.Language] = page.Text
	}
	outcome, err := call.RunCode(ctx, sandbox.Program{
		Prelude: prelude, Code: code, Globals: map[string]map[string]string{"reference": texts},
		Host: func(ctx context.Context, name string, arguments jsontext.Value) (jsontext.Value, error) {
			return hostCall(ctx, call, name, tool.Object(arguments))
		},
	})
	if err != nil {
		return out, explain(err, outcome.Printed)
	}
	if outcome.Value.Kind() == 'n' && outcome.PrintedBytes == 0 {
		call.Hint("The code returned None and printed nothing. End it with return, or await the function that it defines.")
	}
	if outcome.PrintedBytes > len(outcome.Printed) {
		call.Truncate("The code printed %d bytes; the limit is %d KiB.", outcome.PrintedBytes, sandbox.DefaultLimits().PrintedBytes>>10)
	}
	return fit(ctx, call, outcome, render)
}

// hostCall answers the code with a call's whole result. The code may never look at its notes, so they go to the agent.
func hostCall(ctx context.Context, call *tool.Call, name string, arguments tool.Object) (jsontext.Value, error) {
	var result tool.Result
	if operation := operationNamed(name); operation != nil {
		name, result = strings.Replace(name, ":", ".", 1), call.Operate(ctx, operation, arguments)
	} else {
		name = strings.TrimSpace(strings.TrimPrefix(name, toolPrefix))
		result = call.HostCall(ctx, name, arguments)
	}
	if result.Err != nil {
		return nil, result.Err
	}
	for _, warning := range result.Warnings {
		call.Warn("%s: %s", name, warning)
	}
	hints := strings.Join(result.Hints, " ")
	if result.Truncated {
		call.Warn("%s gave only part of what matches. %s", name, hints)
	} else if hints != "" {
		call.Hint("%s: %s", name, hints)
	}
	return result.JSON, nil
}

func operationNamed(name string) *tool.Tool {
	for _, operation := range operations {
		if operation.Name == name {
			return operation
		}
	}
	return nil
}
