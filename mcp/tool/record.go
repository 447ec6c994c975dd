package tool

import (
	"bytes"
	"context"
	"log/slog"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/jsontree"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/tenancy/audit"
)

const (
	// unknownTool stands for every name that is no tool's, so that callers cannot invent labels or audit keys.
	unknownTool = "unknown_tool"

	maxAuditedBytes = 4 << 10
	// Larger arguments are not worth masking only to be cut.
	maxMaskedBytes = 64 << 10
)

// record leaves a finished call in the audit log, the metrics, the trace and the server's log. The last three are
// the operator's, so they get no arguments, and no message but the cause of a failure on our side.
func (c *Call) record(ctx context.Context, request Request, result Result, admitted bool) {
	config, entry, elapsed := c.runner.config, &c.entry, time.Since(c.entry.At)
	masker := c.access.Masker()
	entry.Instance = c.auditedInstance(request)
	entry.DurationMS, entry.ResultBytes = int(elapsed.Milliseconds()), len(result.JSON)
	arguments := request.Arguments
	if result.Err != nil {
		entry.Outcome, entry.Message = string(result.Err.Kind), brief.Clip(masker.Text(result.Err.Message), maxNoteBytes)
	}
	if request.Shown != nil {
		arguments, entry.Message = request.Shown, "" // the message may quote the secret
	}
	entry.Arguments = auditedArguments(withoutSecretOperands(arguments, masker), c.argumentMasking())
	if c.who.Kind.IsUnattended() {
		entry.ActorName = masker.Text(entry.ActorName) // it is the name of a watch or an alert
	}
	if c.parent != nil {
		entry.Parent = c.parent.entry.ID
	}
	span := trace.SpanFromContext(ctx)
	if span.SpanContext().HasTraceID() {
		entry.TraceID = span.SpanContext().TraceID().String()
	}
	if span.IsRecording() {
		span.SetName("tools/call " + entry.Action)
		span.SetAttributes(attribute.String("gen_ai.tool.name", entry.Action), attribute.String("spanglass.org_id", c.who.Org.String()))
		if result.Err != nil {
			span.SetStatus(codes.Error, entry.Outcome)
		}
	}
	config.Metrics.CallFinished(entry.Action, entry.Outcome, elapsed)

	// Refusals share rows, which would part an inner call from its parent. One call makes few.
	if admitted || c.parent != nil {
		config.Audit.Add(c.who.Org, *entry)
	} else {
		entry.Sent(request.Arguments)
		config.Audit.AddRefusal(c.who.Org, *entry)
	}
	c.log(ctx, result, admitted)
}

// auditedInstance is the one that a call ran in, or would have if it had not been turned away first.
func (c *Call) auditedInstance(request Request) string {
	ranIn := c.access.Instance().Name
	if ranIn != "" || c.tool == nil || !c.tool.InInstance {
		return ranIn
	}
	name := c.tool.instanceNamedIn(request.Arguments)
	if name == "" && c.parent != nil {
		name = c.parent.access.Instance().Name
	}
	return c.access.InstanceMeant(name)
}

func (c *Call) log(ctx context.Context, result Result, admitted bool) {
	level := slog.LevelInfo
	switch {
	case c.entry.Outcome == string(fault.Internal):
		level = slog.LevelError
	case !admitted:
		level = slog.LevelDebug // nothing bounds how many there are
	}
	log := c.runner.config.Log
	if !log.Enabled(ctx, level) {
		return
	}
	attrs := []slog.Attr{
		slog.String("tool", c.entry.Action), slog.String("outcome", c.entry.Outcome), slog.Int("ms", c.entry.DurationMS),
		slog.String("actor", c.entry.ActorName),
	}
	if !c.access.IsZero() {
		attrs = append(attrs, slog.String("org", c.access.Org().Slug))
	}
	if c.entry.TraceID != "" {
		attrs = append(attrs, slog.String("trace_id", c.entry.TraceID))
	}
	if result.Err != nil && result.Err.Cause != nil {
		attrs = append(attrs, slog.String("cause", result.Err.Cause.Error()))
	}
	log.LogAttrs(ctx, level, "call", attrs...)
}

func outcomeOf(err error) string {
	if err == nil {
		return audit.OK
	}
	return string(fault.From(err).Kind)
}

// auditedArguments returns a JSON object of bounded size, with its names, strings and numbers masked.
func auditedArguments(raw jsontext.Value, pass *mask.Pass) jsontext.Value {
	if raw.Kind() == 'n' || len(bytes.TrimSpace(raw)) == 0 {
		return jsontext.Value("{}")
	}
	if len(raw) > maxMaskedBytes {
		return mustEncode(map[string]int{"_bytes_not_kept": len(raw)})
	}
	tree, err := jsontree.Read(raw)
	if err != nil || raw.Kind() != '{' {
		return mustEncode(map[string]string{"_text": brief.Clip(pass.Text(string(raw)), maxAuditedBytes/2)})
	}
	maskTree(tree, pass)
	masked := tree.JSON()
	if len(masked) > maxAuditedBytes {
		tree.ClipStrings(maxAuditedBytes / 2)
		masked = tree.JSON()
		if len(masked) > maxAuditedBytes {
			return mustEncode(map[string]string{"_text": brief.Clip(string(masked), maxAuditedBytes/2)})
		}
	}
	return masked
}

// maskTree masks values before names, since a value is judged by the name that it was given.
func maskTree(tree *jsontree.Tree, pass *mask.Pass) {
	tree.Rewrite(func(name string, scalar jsontext.Value) jsontext.Value {
		var text string
		switch scalar.Kind() {
		case '"':
			text = unquote(scalar)
		case '0':
			text = string(scalar)
		default:
			return scalar
		}
		if masked := pass.Value(name, text); masked != text {
			return mustEncode(masked)
		}
		return scalar
	})
	tree.Rename(pass.Name)
}
