// Package prometheus reads metrics through the Prometheus HTTP API, which Mimir, Thanos and VictoriaMetrics serve too.
package prometheus

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/connectors/gate"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/promql"
)

const apiPrefix = "/api/v1/"

// Client reads from one backend. It is safe for concurrent use.
type Client struct {
	backend  gate.Gate
	rewrites *promql.Rewrites
	*learned
}

// learned is what is known of the backend itself, which the views of all teams share.
type learned struct {
	proofs gate.Proofs
	// getOnly is set once a GET has worked where a POST was refused.
	getOnly atomic.Bool
}

// New returns a client that sends its requests through backend.
func New(backend *egress.Client) *Client {
	return &Client{backend: gate.Open(backend), learned: &learned{}}
}

// envelope is what the API wraps around every answer.
type envelope[Data any] struct {
	Status    string   `json:"status"`
	Data      Data     `json:"data"`
	ErrorType string   `json:"errorType"`
	Error     string   `json:"error"`
	Warnings  []string `json:"warnings"`
	Infos     []string `json:"infos"`
	// IsPartial is how a VictoriaMetrics cluster says that a storage node did not answer.
	IsPartial bool `json:"isPartial"`
}

// A sender is get or post. They are the only ways to the backend for a team.
type sender func(ctx context.Context, endpoint string, form url.Values, read func(egress.Reply) error) error

// get reads an endpoint that takes no POST.
func (c *Client) get(ctx context.Context, endpoint string, form url.Values, read func(egress.Reply) error) error {
	form, err := c.restricted(endpoint, form)
	if err != nil {
		return err
	}
	return c.backend.Past().Do(ctx, egress.Request{Path: apiPrefix + endpoint, Query: form}, read)
}

// post sends the form as a body, where a long query fits. Some proxies let only GET through, so that is tried next.
func (c *Client) post(ctx context.Context, endpoint string, form url.Values, read func(egress.Reply) error) error {
	if c.getOnly.Load() {
		return c.get(ctx, endpoint, form, read)
	}
	sent, err := c.restricted(endpoint, form)
	if err != nil {
		return err
	}
	request := egress.Request{
		Method: http.MethodPost, Path: apiPrefix + endpoint, Body: []byte(sent.Encode()), Repeatable: true,
		Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}},
	}
	refused := false
	err = c.backend.Past().Do(ctx, request, func(reply egress.Reply) error {
		if refused = reply.RefusesPost(); refused {
			return nil
		}
		return read(reply)
	})
	if !refused {
		return err
	}
	err = c.get(ctx, endpoint, form, read)
	c.getOnly.Store(err == nil)
	return err
}

// decodeInto returns a reader that fills answer, or else explains the failure.
func decodeInto[Data any](ctx context.Context, c *Client, answer *envelope[Data]) func(egress.Reply) error {
	return func(reply egress.Reply) error {
		if !reply.OK() {
			return c.failure(ctx, reply)
		}
		if err := c.backend.DecodeJSON(ctx, reply.Body, answer); err != nil {
			return err
		}
		switch answer.Status {
		case "success":
			return nil
		case "error":
			return c.failure(ctx, reply)
		}
		return c.backend.Unexpected(errNoStatus)
	}
}

// warnings returns what the backend said beside its data. That may be a failed store, or only advice on the query.
func (e *envelope[Data]) warnings(c *Client) []string {
	said := slices.Concat(slices.Sorted(slices.Values(e.Warnings)), slices.Sorted(slices.Values(e.Infos)))
	said = slices.Compact(said)
	var warnings []string
	if e.IsPartial {
		warnings = append(warnings, c.backend.Name()+" says that this answer is partial: some of its storage did not reply.")
	}
	return append(warnings, c.backend.ScrubAll(c.backend.Name()+" says: ", said)...)
}

// failure tells a fault of the query from one of the backend: the API reports both with the same statuses.
func (c *Client) failure(ctx context.Context, reply egress.Reply) error {
	var answer envelope[struct{}]
	if c.backend.DecodeJSON(ctx, reply.Body, &answer) != nil || answer.Error == "" {
		if reply.Status == http.StatusRequestURITooLong {
			return fault.Invalid("the query is too long for %s, or for a proxy in front of it", c.backend.Name())
		}
		if reply.Status != http.StatusBadRequest && reply.Status != http.StatusUnprocessableEntity {
			return c.backend.StatusError(reply)
		}
		answer.Error = string(reply.Body)
	}
	name, said := c.backend.Name(), c.backend.Scrub(answer.Error)
	blamesQuery := reply.Status == http.StatusBadRequest || reply.Status == http.StatusUnprocessableEntity ||
		answer.ErrorType == "bad_data"
	switch {
	case containsAny(answer.Error, []string{"parse error", "unparsed data"}):
		// Such a message quotes the query, whose words must not be taken for the backend's.
		return c.backend.BadQuery(reply, answer.Error)
	case reply.Status == http.StatusTooManyRequests:
		// Left to StatusError, which passes on the wait.
	case answer.ErrorType == "timeout" || containsAny(answer.Error, timeoutPhrases):
		return fault.New(fault.Timeout, "%s gave up on the query: %s", name, said).WithHint("Narrow the window or the query.")
	case containsAny(answer.Error, limitPhrases):
		return fault.New(fault.TooExpensive, "the query is over a limit of %s: %s", name, said).
			WithHint("Add label matchers, shorten the window or raise the step.")
	case strings.Contains(answer.Error, "unavailable with Prometheus Agent"):
		return fault.New(fault.Upstream, "%s runs in agent mode, which answers no queries", name).
			WithHint("Give the datasource the URL of the server that it writes to.")
	case blamesQuery && containsAny(answer.Error, storagePhrases):
		return fault.New(fault.Upstream, "%s could not read its storage: %s", name, said).WithRetry(0)
	case blamesQuery:
		return c.backend.BadQuery(reply, answer.Error)
	}
	reply.Body = []byte(answer.Error)
	return c.backend.StatusError(reply)
}

// How Prometheus, Mimir, Thanos and VictoriaMetrics word the failures that have no error type of their own.
var (
	timeoutPhrases = []string{"context deadline exceeded", "-search.maxQueryDuration"}
	limitPhrases   = []string{
		"too many samples", "exceeded maximum resolution", "err-mimir-max-", "exceeds the limit", "-search.max",
		"exceeded series limit", "exceeded chunks limit", "exceeded samples limit", "ResourceExhausted",
	}
	storagePhrases = []string{"expanding series", "rpc error", "connection refused", "No StoreAPIs matched"}
)

func containsAny(text string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// seconds writes a time in the API's unit. Milliseconds would be read as a far future, and give an empty answer.
func seconds(at time.Time) string {
	return strconv.FormatFloat(float64(at.UnixMilli())/1000, 'f', -1, 64)
}
