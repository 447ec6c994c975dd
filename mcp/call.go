package mcp

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"go.opentelemetry.io/otel/propagation"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/tool"
)

// runnerTool is the one tool that mcp-go knows. Every call goes to it, whatever its name, so that the Runner alone
// decides what exists and what is allowed, and audits what it refuses.
const runnerTool = "runner"

func routeToRunner(ctx context.Context, _ any, request *mcp.CallToolRequest) {
	exchangeOf(ctx).toolName, request.Params.Name = request.Params.Name, runnerTool
}

func (h *Handler) callTool(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	ex := exchangeOf(ctx)
	result := h.run(ctx, ex, jsontext.Value(request.Params.RawArguments), request.Params.Meta)
	if _, err := h.runner.Catalog().Lookup(ex.toolName); err != nil {
		return nil, server.NewHandlerError(unknownTool{fault.From(err)})
	}
	return &mcp.CallToolResult{IsError: result.Err != nil}, nil
}

func (h *Handler) run(ctx context.Context, ex *exchange, arguments jsontext.Value, meta *mcp.Meta) tool.Result {
	result := h.runner.Run(withTraceContext(ctx, meta), tool.Request{
		Principal: ex.who, Name: ex.toolName, Arguments: arguments, MaxBytes: ex.maxBytes, Sets: ex.sets,
	})
	// Some clients show the model only the text, and others only the structured half.
	ex.replace("content", func(reply []byte) []byte {
		reply = appendAsText(append(reply, `"content":[{"type":"text","text":`...), result.JSON)
		return append(append(reply, `}],"structuredContent":`...), result.JSON...)
	})
	return result
}

// appendAsText quotes JSON of our own encoding. That is valid UTF-8 with no control characters, so it needs two escapes.
func appendAsText(out []byte, encoded jsontext.Value) []byte {
	at := len(out)
	out = slices.Grow(out, 2*len(encoded)+2)[:at+2*len(encoded)+2]
	out[at] = '"'
	for _, c := range encoded {
		out[at+1] = '\\'
		at += 1 + int(backslashesBefore[c])
		out[at] = c
	}
	return append(out[:at+1], '"')
}

// A table, as a comparison mispredicts at most quotes.
var backslashesBefore = [256]byte{'"': 1, '\\': 1}

// withTraceContext prefers the context in _meta, which is the call's own, to that of the HTTP request.
func withTraceContext(ctx context.Context, meta *mcp.Meta) context.Context {
	if meta == nil {
		return ctx
	}
	carrier := propagation.MapCarrier{}
	for _, key := range (propagation.TraceContext{}).Fields() {
		carrier[key], _ = meta.AdditionalFields[key].(string)
	}
	return propagation.TraceContext{}.Extract(ctx, carrier)
}

// unknownTool is the one failure of a call that the protocol wants as its own error.
type unknownTool struct {
	cause *fault.Error
}

func (u unknownTool) Error() string { return u.cause.Message + ". " + u.cause.Hint }

func (u unknownTool) JSONRPCError() mcp.JSONRPCError {
	return mcp.JSONRPCError{Error: mcp.JSONRPCErrorDetails{Code: mcp.INVALID_PARAMS, Message: u.Error()}}
}
