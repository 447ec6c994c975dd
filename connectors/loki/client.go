package loki

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/connectors/gate"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/internal/timespec"
)

const (
	apiRoot = "/loki/api/v1"
	// Proxies commonly refuse request lines of more than 4 or 8 KiB.
	longestQueryString = 3500
	pipelineError      = "pipeline error"
)

var (
	overSeriesLimit = regexp.MustCompile(`maximum (?:number )?of series`)
	overLimit       = regexp.MustCompile(overSeriesLimit.String() + `|would read too many bytes|query too large|` +
		`time range exceeds the limit|interval\] value exceeds limit`)
	overLengthLimit = regexp.MustCompile(`time range exceeds the limit .*limit: (\w+)`)
	overEntryLimit  = regexp.MustCompile(`max entries limit per query exceeded.*\(\d+ > (\d+)\)`)
)

// Client talks to one Loki.
type Client struct {
	backend gate.Gate
	*learned
}

// learned is what is known of Loki itself, which the views of all teams share.
type learned struct {
	proofs gate.Proofs
	known  atomic.Pointer[release]
}

// New returns a client that sends its requests through backend.
func New(backend *egress.Client) *Client {
	return &Client{backend: gate.Open(backend), learned: &learned{}}
}

// envelope is what every successful reply of the query API has around its data.
type envelope[T any] struct {
	Status   string   `json:"status"`
	Data     T        `json:"data"`
	Warnings []string `json:"warnings"`
}

// ask decodes the data of an endpoint's reply into data, and returns Loki's warnings.
func ask[T any](ctx context.Context, c *Client, path string, params url.Values, data *T) (warnings []string, err error) {
	err = c.send(ctx, path, params, func(reply egress.Reply) error {
		if !reply.OK() {
			return c.refusal(c.withMaskedSeries(reply, params.Get("query")))
		}
		answer := envelope[*T]{Data: data}
		if err := c.backend.DecodeJSON(ctx, reply.Body, &answer); err != nil {
			return err
		}
		if answer.Status != "success" {
			return c.backend.Unexpected(fault.New(fault.Upstream, "its status is %.80q", answer.Status))
		}
		warnings = c.backend.ScrubAll("Loki warns: ", answer.Warnings)
		return nil
	})
	return warnings, err
}

// send prefers GET, which read-only gateways allow, and posts only what is too long for it. It
// is the only way to Loki's data for a team.
func (c *Client) send(ctx context.Context, path string, params url.Values, read func(egress.Reply) error) error {
	params, err := c.restricted(ctx, path, params)
	if err != nil {
		return err
	}
	backend := c.backend.Past()
	// Without this header Loki merges metadata and parsed fields into the stream's labels.
	header := http.Header{"X-Loki-Response-Encoding-Flags": {"categorize-labels"}}
	get := egress.Request{Path: apiRoot + path, Query: params, Header: header}
	form := params.Encode()
	if len(form) <= longestQueryString {
		return backend.Do(ctx, get, read)
	}
	post := egress.Request{Method: http.MethodPost, Path: get.Path, Header: header.Clone(), Body: []byte(form), Repeatable: true}
	post.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	postRefused := false
	err = backend.Do(ctx, post, func(reply egress.Reply) error {
		if postRefused = reply.RefusesPost(); postRefused {
			return nil
		}
		return read(reply)
	})
	if postRefused {
		return backend.Do(ctx, get, read)
	}
	return err
}

// errNoRoute is the cause of the error for a route that Loki, or a gateway before it, does not serve.
var errNoRoute = errors.New("no such route")

// entryLimitError carries the most lines that this Loki gives in one reply.
type entryLimitError int

func (e entryLimitError) Error() string { return "at most " + strconv.Itoa(int(e)) + " lines a reply" }

// withMaskedSeries masks the series that a pipeline error quotes. Only the query tells where their
// labels came from.
func (c *Client) withMaskedSeries(reply egress.Reply, query string) egress.Reply {
	if bytes.Contains(reply.Body, []byte(pipelineError)) {
		reply.Body = []byte(c.backend.ScrubAbout(string(reply.Body), logql.OriginsOf(query).ByName))
	}
	return reply
}

func (c *Client) refusal(reply egress.Reply) *fault.Error {
	if reply.Status >= http.StatusRequestEntityTooLarge && overMessageSize.Match(reply.Body) {
		return fault.New(fault.TooExpensive, "the answer is too large for Loki to send: %s", c.backend.Scrub(string(reply.Body))).
			WithHint("Narrow the window or the query.").WithCause(errOversize)
	}
	if reply.Status == http.StatusNotFound || reply.Status == http.StatusForbidden {
		return c.backend.StatusError(reply).WithCause(errNoRoute)
	}
	if reply.Status != http.StatusBadRequest && reply.Status != http.StatusUnprocessableEntity {
		return c.backend.StatusError(reply)
	}
	message := string(reply.Body)
	if found := overEntryLimit.FindStringSubmatch(message); found != nil {
		most, _ := strconv.Atoi(found[1])
		return c.backend.BadQuery(reply, message).WithCause(entryLimitError(most))
	}
	switch {
	case strings.Contains(message, pipelineError):
		return c.backend.BadQuery(reply, message).
			WithHint(`Some lines failed a parser or a conversion. Leave them out with | __error__="" after that stage.`)
	case overLimit.MatchString(message):
		refused := fault.New(fault.TooExpensive, "Loki refused the query: %s", c.backend.Scrub(message)).
			WithHint("Narrow the selector or the window, and wrap a metric query in sum by (...) with few labels.")
		if overSeriesLimit.MatchString(message) {
			return refused.WithCause(errManySeries)
		}
		if found := overLengthLimit.FindStringSubmatch(message); found != nil {
			longest, _ := timespec.ParseDuration(found[1]) // 0 says that it is unknown
			return refused.WithCause(timespec.TooLong{Longest: longest})
		}
		return refused
	}
	return c.backend.BadQuery(reply, message)
}

// bounds writes a window in nanoseconds. Loki would take milliseconds for nanoseconds, and find nothing.
func bounds(window timespec.Range) url.Values {
	return url.Values{
		"start": {strconv.FormatInt(window.Start.UnixNano(), 10)},
		"end":   {strconv.FormatInt(window.End.UnixNano(), 10)},
	}
}
