// Package pyroscope reads profiles from Pyroscope's querier, through the JSON form of its Connect API.
package pyroscope

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/connectors/gate"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
)

const (
	servicePath = "/querier.v1.QuerierService"

	// ServiceLabel names the service of every series, and TypeLabel its profile type.
	ServiceLabel = "service_name"
	TypeLabel    = "__profile_type__"
)

// Client reads one tenant of one Pyroscope.
type Client struct {
	backend gate.Gate
	proofs  *gate.Proofs
}

// New returns a client.
func New(backend *egress.Client) *Client {
	return &Client{backend: gate.Open(backend), proofs: &gate.Proofs{}}
}

// BasePath returns the prefix to keep of a pasted URL's escaped path, which may be that of an API or of a page.
func BasePath(path string) string {
	path, _, _ = strings.Cut(path, servicePath)
	path = strings.TrimRight(path, "/")
	for _, own := range []string{"/pyroscope/render", "/ingest", "/explore", "/ui"} {
		path = strings.TrimSuffix(path, own)
	}
	return path
}

// Matcher is one condition on a label. Its operator is =, != or =~.
type Matcher struct {
	Label, Operator, Value string
}

// Selector writes matchers as Pyroscope reads them. It is the one place where a caller's text enters a query.
func Selector(matchers ...Matcher) string {
	written := make([]string, len(matchers))
	for i, matcher := range matchers {
		// Since version 2, Pyroscope keeps the dots in a label's name.
		if strings.Contains(matcher.Label, ".") {
			matcher.Label = strconv.Quote(matcher.Label)
		}
		written[i] = matcher.Label + matcher.Operator + strconv.Quote(matcher.Value)
	}
	return "{" + strings.Join(written, ",") + "}"
}

// bounds go with every request. Without them Pyroscope looks only at what it has not yet stored.
type bounds struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

func boundsOf(window timespec.Range) bounds {
	return bounds{Start: max(window.Start.UnixMilli(), 1), End: window.End.UnixMilli()}
}

// Check lists the services that have sent profiles lately.
func (c *Client) Check(ctx context.Context) (string, error) {
	now := time.Now()
	services, err := c.LabelValues(ctx, ServiceLabel, timespec.Range{Start: now.Add(-time.Hour), End: now})
	if err != nil {
		return "", err
	}
	if len(services) == 0 {
		return "Pyroscope answered, with no profiles in the last hour; if it has some, check the X-Scope-OrgID header", nil
	}
	return fmt.Sprintf("Pyroscope answered; services with profiles in the last hour: %d", len(services)), nil
}

// LabelValues returns, sorted, the values of a label among the series that the matchers choose around a window.
func (c *Client) LabelValues(ctx context.Context, label string, window timespec.Range, matchers ...Matcher) ([]string, error) {
	values, err := c.labelValues(ctx, label, window, matchers)
	if err == nil && len(values) > 0 && c.backend.IsShut() {
		err = c.verify(ctx, label, window)
	}
	if err != nil {
		return nil, err
	}
	return values, nil
}

func (c *Client) labelValues(ctx context.Context, label string, window timespec.Range, matchers []Matcher) ([]string, error) {
	chosen, err := c.selecting(matchers)
	if err != nil {
		return nil, err
	}
	request := struct {
		bounds
		Name     string   `json:"name"`
		Matchers []string `json:"matchers,omitempty"`
	}{bounds: boundsOf(window), Name: label}
	if chosen != Selector() {
		request.Matchers = []string{chosen}
	}
	var reply struct {
		Names []string       `json:"names"`
		Other jsontext.Value `json:",embed"`
	}
	if err := c.call(ctx, "LabelValues", request, &reply); err != nil {
		return nil, err
	}
	// An empty answer is {}, so only what else a reply holds can tell that it is another server's.
	if reply.Names == nil && len(reply.Other) > len("{}") {
		return nil, c.backend.Unexpected(errors.New("the reply has no names"))
	}
	pass := c.backend.Masker().Begin(ctx)
	values := pass.LabelValues(label, reply.Names)
	return slices.DeleteFunc(values, func(value string) bool { return value == "" }), pass.Err()
}

func (c *Client) call(ctx context.Context, method string, request, into any) error {
	if c.backend.IsShut() && !slices.Contains(restrictedMethods, method) {
		return c.backend.Refusal()
	}
	body, err := json.Marshal(request, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	sent := egress.Request{
		Method: http.MethodPost, Path: servicePath + "/" + method, Body: body, Repeatable: true,
		Header: http.Header{"Content-Type": {"application/json"}},
	}
	return c.backend.Past().Do(ctx, sent, func(reply egress.Reply) error {
		if reply.OK() {
			return c.backend.DecodeJSON(ctx, reply.Body, into)
		}
		var refusal struct {
			Code    string `json:"code"`
			Message string `json:"message"`
		}
		_ = c.backend.DecodeJSON(ctx, reply.Body, &refusal)
		switch {
		case bytes.Contains(reply.Body, []byte("time range exceeds the limit")):
			return fault.New(fault.TooExpensive, "Pyroscope refused the window: %s", c.backend.Scrub(refusal.Message)).
				WithHint("Narrow it; by default Pyroscope takes up to 24 hours.")
		case refusal.Code == "invalid_argument":
			return c.backend.BadQuery(reply, refusal.Message)
		}
		return c.backend.StatusError(reply)
	})
}
