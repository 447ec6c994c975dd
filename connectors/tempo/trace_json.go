package tempo

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"

	"example.com/spanglass/internal/tracedata"
)

// jsonTrace covers the replies of both routes: the older one has Batches, the newer one the rest.
type jsonTrace struct {
	Batches []jsonResourceSpans `json:"batches"`
	Trace   *struct {
		ResourceSpans []jsonResourceSpans `json:"resourceSpans"`
	} `json:"trace"`
	Status  enum   `json:"status"`
	Message string `json:"message"`
}

type jsonResourceSpans struct {
	Resource struct {
		Attributes []keyValue `json:"attributes"`
	} `json:"resource"`
	Scopes []jsonScopeSpans `json:"scopeSpans"`
	// Libraries is what Tempo 2.0 called Scopes.
	Libraries []jsonScopeSpans `json:"instrumentationLibrarySpans"`
}

type jsonScopeSpans struct {
	Spans []jsonSpan `json:"spans"`
}

type jsonSpan struct {
	ID         jsonID     `json:"spanId"`
	ParentID   jsonID     `json:"parentSpanId"`
	Name       string     `json:"name"`
	Kind       enum       `json:"kind"`
	Start      integer    `json:"startTimeUnixNano"`
	End        integer    `json:"endTimeUnixNano"`
	Attributes []keyValue `json:"attributes"`
	Status     struct {
		Code    enum   `json:"code"`
		Message string `json:"message"`
	} `json:"status"`
	Events []struct {
		Time       integer    `json:"timeUnixNano"`
		Name       string     `json:"name"`
		Attributes []keyValue `json:"attributes"`
	} `json:"events"`
	Links []struct {
		TraceID    jsonID     `json:"traceId"`
		SpanID     jsonID     `json:"spanId"`
		Attributes []keyValue `json:"attributes"`
	} `json:"links"`
}

// enum is a protobuf enum's name or number.
type enum string

func (e *enum) UnmarshalJSON(data []byte) error {
	*e = enum(bytes.Trim(data, `"`))
	return nil
}

func (e enum) is(name string, number int) bool {
	return string(e) == name || string(e) == strconv.Itoa(number)
}

func (e enum) kind() tracedata.Kind {
	name := tracedata.Kind(strings.ToLower(strings.TrimPrefix(string(e), "SPAN_KIND_")))
	for number, kind := range spanKinds {
		if kind == name || string(e) == strconv.Itoa(number) {
			return kind
		}
	}
	return ""
}

func (e enum) status() tracedata.Status {
	for number, status := range statuses {
		if e.is("STATUS_CODE_"+strings.ToUpper(string(status)), number) {
			return status
		}
	}
	return tracedata.Unset
}

// jsonID is in base64 as Tempo writes it, or in hex as OTLP does. The lengths tell them apart.
type jsonID string

func (id jsonID) bytes() []byte {
	decode := base64.StdEncoding.DecodeString
	if len(id) == 16 || len(id) == 32 {
		decode = hex.DecodeString
	}
	decoded, err := decode(string(id))
	if err != nil {
		return nil
	}
	return decoded
}

func (c *Client) decodeJSONTrace(ctx context.Context, body []byte, clean *cleaner, border *border, into *Trace) error {
	var reply jsonTrace
	if err := c.http.DecodeJSON(ctx, body, &reply); err != nil {
		return err
	}
	batches := reply.Batches
	if reply.Trace != nil {
		batches = reply.Trace.ResourceSpans
	} else if batches == nil {
		return c.http.Unexpected(errors.New("the reply has neither trace nor batches"))
	}
	into.Partial, into.Message = reply.Status.is("PARTIAL", statusPartial), reply.Message
	for _, batch := range batches {
		if !border.keeps(batch) {
			continue
		}
		first := len(into.Spans)
		clean.begin()
		resource := clean.attributes(batch.Resource.Attributes)
		clean.hideCopies(resource)
		for _, scope := range slices.Concat(batch.Scopes, batch.Libraries) {
			for i := range scope.Spans {
				if into.hasRoom() {
					into.Spans = append(into.Spans, scope.Spans[i].span(clean))
				}
			}
		}
		setResource(into.Spans[first:], resource)
	}
	return nil
}

func (s *jsonSpan) span(clean *cleaner) tracedata.Span {
	shared := len(clean.secrets)
	span := tracedata.Span{
		ID: spanID(s.ID.bytes()), ParentID: spanID(s.ParentID.bytes()), Name: clean.text(s.Name), Kind: s.Kind.kind(),
		Start: int64(s.Start), End: int64(s.End), Attributes: clean.attributes(s.Attributes),
		Status: s.Status.Code.status(), StatusMessage: clean.text(s.Status.Message),
	}
	for _, event := range s.Events {
		span.Events = append(span.Events, tracedata.Event{
			Time: int64(event.Time), Name: clean.text(event.Name), Attributes: clean.attributes(event.Attributes),
		})
	}
	for _, link := range s.Links {
		span.Links = append(span.Links, tracedata.Link{
			TraceID: traceID(link.TraceID.bytes()), SpanID: spanID(link.SpanID.bytes()),
			Attributes: clean.attributes(link.Attributes),
		})
	}
	clean.finish(&span, shared)
	return span
}
