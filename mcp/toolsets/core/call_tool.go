package core

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/mcp/tool"
)

var callTool = tool.Read(tool.Spec{
	Name:        "call_tool",
	Summary:     "Runs an unlisted tool",
	Listed:      true,
	Outermost:   true,
	Description: "Runs a read-only tool that is not in your list, and returns its result. find_tools gives names and arguments.",
	Example:     callToolIn{Name: "find_tools", Arguments: tool.Object(`{"query":"labels"}`)},
}, runCallTool)

type callToolIn struct {
	Name      string      `json:"name" alias:"tool,tool_name" jsonschema:"The tool's name"`
	Arguments tool.Object `json:"arguments,omitempty" alias:"args" jsonschema:"Its arguments"`
}

func runCallTool(ctx context.Context, call *tool.Call, in callToolIn) (jsontext.Value, error) {
	call.HandOver(ctx, strings.TrimSpace(in.Name), in.Arguments)
	return nil, nil
}
