package tempo

import (
	"cmp"
	"context"
	"encoding/hex"
	"net/http"
	"slices"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/memory"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/internal/tracedata"
)

// Trace is all that Tempo holds under one id, in no order and perhaps with repeats.
type Trace struct {
	Spans []tracedata.Span
	// Partial says that spans were left out, as Tempo does with a trace beyond its size limit.
	Partial bool
	// Message says why.
	Message string
	// Returns has, by the id of a span that called out of a team, the places in Spans at which the
	// request came back into the team below it.
	Returns map[string][]int
}

// maxSpans bounds the memory of a trace, since a decoded span can be a hundred times its size on the wire.
const maxSpans = 200_000

// hasRoom reports whether another span fits, and marks the trace as partial if not.
func (t *Trace) hasRoom() bool {
	if len(t.Spans) < maxSpans {
		return true
	}
	t.Partial, t.Message = true, "only the first 200,000 spans were read"
	return false
}

// Trace fetches a trace, which has no spans if Tempo lacks it. A range, unless zero, spares Tempo the blocks
// outside it. A team gets only its own spans: see decodeTrace.
func (c *Client) Trace(ctx context.Context, id string, window timespec.Range) (Trace, error) {
	id, err := tracedata.ParseTraceID(id)
	if err != nil {
		return Trace{}, fault.Invalid("%v", err)
	}
	request := egress.Request{Path: "/api/v2/traces/" + id, Header: http.Header{"Accept": {"application/protobuf"}}}
	if !window.IsZero() {
		request.Query = bounds(window)
	}
	var trace Trace
	var lacksRoute bool
	err = c.http.Past().Do(ctx, request, func(reply egress.Reply) error {
		// This route answers 200 for a missing trace, so a 404 means a Tempo older than 2.6.
		if lacksRoute = reply.Status == http.StatusNotFound; lacksRoute {
			return nil
		}
		return c.decodeTrace(ctx, reply, &trace, (*protoReader).response)
	})
	if err != nil || !lacksRoute {
		return trace, err
	}
	request.Path = "/api/traces/" + id
	err = c.http.Past().Do(ctx, request, func(reply egress.Reply) error {
		if reply.Status == http.StatusNotFound && (len(reply.Body) == 0 || string(reply.Body) == "trace not found") {
			return nil
		}
		return c.decodeTrace(ctx, reply, &trace, (*protoReader).trace)
	})
	return trace, err
}

// decodeTrace goes by the body, since a gateway may drop the Accept header or mislabel the reply.
// For a team it skips the resources of others.
func (c *Client) decodeTrace(
	ctx context.Context, reply egress.Reply, into *Trace, readProto func(*protoReader, []byte),
) error {
	if !reply.OK() {
		return c.http.StatusError(reply)
	}
	clean, border := newCleaner(c.http.Masker().Begin(ctx)), c.newBorder()
	if isJSON(reply.Body) {
		if err := c.decodeJSONTrace(ctx, reply.Body, clean, border, into); err != nil {
			return err
		}
	} else {
		reader := protoReader{
			charge: memory.Charger(ctx), clean: clean, border: border, into: into, interned: map[string]string{},
		}
		readProto(&reader, reply.Body)
		if reader.err != nil {
			return c.http.Undecodable(reader.err)
		}
	}
	if border != nil {
		border.mark(into)
	}
	into.Message = c.http.Scrub(into.Message)
	return clean.pass.Err()
}

// setResource gives the spans of one process their resource and service.
func setResource(spans []tracedata.Span, resource tracedata.Attributes) {
	service := cmp.Or(resource.Get("service.name"), "unknown_service")
	for i := range spans {
		spans[i].Resource, spans[i].Service = resource, service
	}
}

// spanKinds is in the order of OTLP's numbers.
var spanKinds = [...]tracedata.Kind{
	"", tracedata.Internal, tracedata.Server, tracedata.Client, tracedata.Producer, tracedata.Consumer,
}

// statuses are in the order of OTLP's numbers.
var statuses = [...]tracedata.Status{tracedata.Unset, tracedata.OK, tracedata.Error}

// statusPartial marks a reply that is incomplete.
const statusPartial = 1

// spanID is empty for an id of zeros, which some SDKs give as a root's parent.
func spanID(id []byte) string {
	if !slices.ContainsFunc(id, func(b byte) bool { return b != 0 }) {
		return ""
	}
	return tracedata.PadSpanID(hex.EncodeToString(id[:min(len(id), 8)]))
}

func traceID(id []byte) string {
	return tracedata.PadTraceID(hex.EncodeToString(id[:min(len(id), 16)]))
}
