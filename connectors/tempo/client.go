package tempo

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/connectors/gate"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
)

// Cutoff is the recent past that search and metrics leave out, unless Tempo's operator changed it. A fetch by id
// does not.
const Cutoff = 30 * time.Second

// Client reads from one Tempo.
type Client struct {
	http gate.Gate
	*learned
}

// learned is what is known of Tempo itself, which the views of all teams share.
type learned struct {
	knownRelease   *lazy[release]
	refusesParents *lazy[bool]
	// numberedUntil is the Unix time before which parents are not asked for by id, as that was refused.
	numberedUntil atomic.Int64
	checks        checks
}

// New returns a client that sends its requests through the given one.
func New(client *egress.Client) *Client {
	known := &learned{knownRelease: newLazy[release](), refusesParents: newLazy[bool]()}
	return &Client{http: gate.Open(client), learned: known}
}

// apiSuffix spells the routes out, since a gateway's own prefix may start with /api or /api/traces too.
var apiSuffix = regexp.MustCompile(`/(?:api(?:/v2)?(?:/(?:search(?:/tags?(?:/.*)?)?|traces(?:/[0-9a-fA-F]+)?|` +
	`metrics(?:/query(?:_range)?)?|status/buildinfo|echo|mcp))?|ready|metrics|status)/*$`)

// BasePath returns the prefix to keep of a pasted URL's escaped path, without any of Tempo's own routes.
func BasePath(path string) string {
	return strings.TrimRight(apiSuffix.ReplaceAllString(path, ""), "/")
}

// Check runs a search, and returns a few words on what answered.
func (c *Client) Check(ctx context.Context) (string, error) {
	// Without bounds, Tempo reads only its most recent data, which is all that a check should cost.
	request := egress.Request{Path: "/api/search", Query: url.Values{"q": {"{}"}, "limit": {"1"}}}
	var found searchReply
	err := c.http.Do(ctx, request, func(reply egress.Reply) error {
		switch {
		case reply.Status == http.StatusNotFound:
			return fault.New(fault.Upstream, "there is no Tempo search API at that URL: /api/search answered HTTP 404").
				WithHint("Use the query port, usually 3200, not an OTLP one, with any path prefix; Grafana Cloud's is /tempo.")
		case !reply.OK():
			return c.http.StatusError(reply)
		}
		return c.decodeSearch(ctx, reply.Body, &found)
	})
	if err != nil {
		return "", err
	}
	summary := strings.TrimSpace("Tempo " + c.version(ctx))
	if len(found.Traces) == 0 {
		return summary + ", with no recent traces", nil
	}
	return summary + ", with recent traces", nil
}

func (c *Client) getJSON(ctx context.Context, path string, query url.Values, into any) error {
	return c.http.Do(ctx, egress.Request{Path: path, Query: query}, func(reply egress.Reply) error {
		if !reply.OK() {
			return c.failure(reply)
		}
		return c.http.DecodeJSON(ctx, reply.Body, into)
	})
}

// bounds widens a range to the whole seconds that Tempo takes. Without both, it would read only recent data.
func bounds(window timespec.Range) url.Values {
	window = wholeSeconds(window)
	return url.Values{
		"start": {strconv.FormatInt(window.Start.Unix(), 10)},
		"end":   {strconv.FormatInt(window.End.Unix(), 10)},
	}
}

func wholeSeconds(window timespec.Range) timespec.Range {
	start := max(window.Start.Unix(), 1) // Tempo reads 0 as absent
	end := max(window.End.Add(time.Second-1).Unix(), start+1)
	return timespec.Range{Start: time.Unix(start, 0), End: time.Unix(end, 0)}
}

var (
	beyondLimit = regexp.MustCompile(`start and end (?:\(\S+\) )?exceeds|exceeds the maximum allowed duration|exceeds max limit`)
	// Some mistakes in a query show only as it runs, and come back as HTTP 500.
	queryMistake = regexp.MustCompile(`(?i)traceql|parse error|compiling query|invalid regex|error parsing regexp|` +
		`not (?:yet )?supported|operation not valid|must operate on|illegal operation`)
)

// failure explains a reply that is not 2xx.
func (c *Client) failure(reply egress.Reply) *fault.Error {
	switch {
	case reply.Status == http.StatusBadRequest && beyondLimit.Match(reply.Body):
		refused := fault.New(fault.TooExpensive, "Tempo refused the request: %s", c.http.Scrub(string(reply.Body))).
			WithHint("Narrow the window or lower the limit.")
		if longest := LongestAllowed(refused); longest > 0 {
			return refused.WithCause(timespec.TooLong{Longest: longest})
		}
		return refused
	case reply.Status == http.StatusBadRequest,
		reply.Status == http.StatusInternalServerError && queryMistake.Match(reply.Body):
		return c.http.BadQuery(reply, string(reply.Body))
	case reply.Status == http.StatusRequestURITooLong:
		return fault.Invalid("the query is too long for Tempo or a proxy in front of it")
	}
	return c.http.StatusError(reply)
}

func isJSON(body []byte) bool {
	// Not after white space: a protobuf reply starts with a newline, and its length may then read as a brace.
	return bytes.HasPrefix(body, []byte("{"))
}
