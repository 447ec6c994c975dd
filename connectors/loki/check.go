package loki

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/memory"
)

// What follows the prefix in URLs that people copy from a shipper's settings, a browser or a curl line.
var pastedSuffix = regexp.MustCompile(`(?:/loki/api(?:/v1(?:/.*)?)?|/api/prom(?:/push)?|/otlp(?:/v1/logs)?|/api/v1|/ready)$`)

// BasePath returns the prefix to keep of a pasted URL's escaped path. A final /loki stays: it may be a real prefix.
func BasePath(path string) string {
	return strings.TrimRight(pastedSuffix.ReplaceAllString(strings.TrimRight(path, "/"), ""), "/")
}

// Check runs a log query and lists labels, both over Loki's default window of an hour.
func (c *Client) Check(ctx context.Context) (string, error) {
	missing := false
	params := url.Values{"query": {noStreams}, "limit": {"1"}}
	err := c.send(ctx, "/query_range", params, func(reply egress.Reply) error {
		missing = reply.Status == http.StatusNotFound
		switch {
		case reply.Status == http.StatusBadRequest && bytes.Contains(reply.Body, []byte("stream selector")):
			return nil // Loki read the query, and its operator requires certain labels in every selector.
		case !reply.OK():
			return c.backend.StatusError(reply)
		}
		var answer envelope[streamsData]
		answer.Data.Result = streamList{charge: memory.Charger(ctx), pass: c.backend.Masker().Begin(ctx)}
		if err := c.backend.DecodeJSON(ctx, reply.Body, &answer); err != nil {
			return err
		}
		return c.expect(answer.Data.ResultType, "streams")
	})
	if missing {
		return "", c.whatElse(ctx, err)
	}
	if err != nil {
		return "", err
	}
	var labels []string
	if _, err := ask(ctx, c, "/labels", nil, &labels); err != nil {
		return "", err
	}
	name := strings.TrimSpace("Loki " + c.version(ctx))
	if len(labels) == 0 {
		return name + ", with no logs in the last hour; if it should have some, check the X-Scope-OrgID header", nil
	}
	if len(labels) == 1 {
		return name + ", with 1 stream label in the last hour", nil
	}
	return fmt.Sprintf("%s, with %d stream labels in the last hour", name, len(labels)), nil
}

// version is empty behind a gateway that does not route the build information.
func (c *Client) version(ctx context.Context) string {
	c = New(c.backend.Past()) // The version tells nothing of any team's data.
	var build struct {
		Version string `json:"version"`
	}
	if c.backend.DecodeJSON(ctx, c.peek(ctx, apiRoot+"/status/buildinfo"), &build) != nil {
		return ""
	}
	return fmt.Sprintf("%.40s", c.backend.Scrub(build.Version))
}

// whatElse names what answers at a URL that has no Loki query API, if it can tell.
func (c *Client) whatElse(ctx context.Context, notFound error) error {
	// Both Prometheus and, under /loki, Loki have this route. Only Prometheus wraps its answer.
	switch build := c.peek(ctx, "/api/v1/status/buildinfo"); {
	case bytes.Contains(build, []byte(`"success"`)):
		return fault.New(fault.Upstream, "this URL is that of Prometheus, not Loki").WithHint("Add it with the kind prometheus.")
	case bytes.Contains(build, []byte(`"version"`)):
		return fault.New(fault.Upstream, "Loki answers one level above this URL").
			WithHint("Remove the final /loki from the datasource's URL.")
	case string(bytes.TrimSpace(c.peek(ctx, "/api/echo"))) == "echo":
		return fault.New(fault.Upstream, "this URL is that of Tempo, not Loki").WithHint("Add it with the kind tempo.")
	}
	return notFound
}

// peek returns the start of a successful reply, or nil.
func (c *Client) peek(ctx context.Context, path string) []byte {
	var body []byte
	_ = c.backend.Do(ctx, egress.Request{Path: path}, func(reply egress.Reply) error {
		if reply.OK() {
			body = bytes.Clone(reply.Body[:min(len(reply.Body), 4<<10)])
		}
		return nil
	})
	return body
}
