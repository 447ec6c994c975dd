package egress

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
)

var errRequestTimeout = errors.New("request timed out")

// transportError names why no whole reply arrived. The library's own text holds addresses, so it goes to the log only.
func (c *Client) transportError(ctx context.Context, who string, err error) error {
	if blocked, ok := errors.AsType[*TunnelError](err); ok {
		return blocked.about(who)
	}
	if known, ok := errors.AsType[*fault.Error](err); ok {
		if known.Kind != fault.Forbidden && known.Kind != fault.InvalidArgument {
			return known // it is about the call, and not about this backend's address
		}
		wrapped := *known
		wrapped.Message = "cannot use " + who + ": " + known.Message
		return &wrapped
	}
	switch {
	case errors.Is(err, ErrTooLarge):
		return fault.New(fault.TooExpensive, "%s sent more than %d MiB", who, MaxReplyBytes>>20).
			WithHint("Narrow the window or the query.").WithCause(ErrTooLarge)
	case errors.Is(context.Cause(ctx), errRequestTimeout):
		return fault.New(fault.Timeout, "%s did not answer within %s", who, timespec.FormatDuration(c.timeout)).
			WithHint("Narrow the window or the query.")
	case wasCut(ctx, err):
		return fault.New(fault.Upstream, "the tunnel to %s broke before the reply was complete", who).
			WithHint("The request may have arrived, so it was not sent again.").WithRetry(0)
	case ctx.Err() != nil:
		return fault.From(ctx.Err())
	}
	problem := tlsProblem(who, err)
	if problem == nil {
		problem = networkProblem(who, err)
	}
	return problem.WithCause(errors.Join(errors.New(c.Scrub(err.Error())), problem.Cause))
}

// UnknownCAHint marks a failure for which a connector may have better advice.
const UnknownCAHint = "Give the datasource the private CA's certificate."

func tlsProblem(who string, err error) *fault.Error {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fault.New(fault.Upstream, "the certificate of %s is signed by an unknown CA", who).
			WithHint(UnknownCAHint)
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return fault.New(fault.Upstream, "the certificate of %s is for another name than the host in its URL", who).
			WithHint("Use a host name that the certificate lists.")
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return fault.New(fault.Upstream, "the certificate of %s has expired or is not valid yet: it runs from %s to %s", who,
			invalid.Cert.NotBefore.UTC().Format(time.RFC3339), invalid.Cert.NotAfter.UTC().Format(time.RFC3339))
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return fault.New(fault.Upstream, "%s does not speak TLS on that port", who).WithHint("Try http:// in its URL.")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.New(fault.Upstream, "the certificate of %s is not valid for a server", who)
	}
	// crypto/tls has no exported type for an alert from the peer.
	if _, alert, ok := strings.Cut(err.Error(), "remote error: tls: "); ok {
		return fault.New(fault.Upstream, "%s ended the TLS handshake: %s", who, alert).
			WithHint("It may need a client certificate, or not accept the one given.")
	}
	return nil
}

func networkProblem(who string, err error) *fault.Error {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		problem := fault.New(fault.Upstream, "the host name of %s does not resolve in DNS", who).
			WithHint("Check the datasource's URL. A name on a private network needs a tunnel.").WithCause(ErrOutOfReach)
		problem.Retryable = !lookup.IsNotFound
		return problem
	}
	netErr, isNetErr := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return fault.New(fault.Upstream, "cannot reach %s: connection refused", who).
			WithHint("Check that it is running, and the port in the datasource's URL.").WithRetry(0)
	case errors.Is(err, syscall.ENETUNREACH), errors.Is(err, syscall.EHOSTUNREACH):
		return fault.New(fault.Upstream, "cannot reach %s: no route to its host", who).WithRetry(0)
	case isNetErr && netErr.Timeout():
		return fault.New(fault.Timeout, "connecting to %s timed out", who).WithHint("A firewall may be dropping the connection.")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return fault.New(fault.Upstream, "%s closed the connection before its reply was complete", who).
			WithHint("If it always does, check http or https in the datasource's URL.").WithRetry(0)
	}
	return fault.New(fault.Upstream, "%s did not send a valid HTTP reply", who).
		WithHint("Check the scheme and port in the datasource's URL; a gRPC port will not do.")
}

// intercepted recognises a reply that came from something in front of the backend.
func (c *Client) intercepted(reply Reply) error {
	const hint = "Give the datasource the API's own URL, or credentials that the proxy accepts."
	switch {
	case reply.Status == http.StatusMovedPermanently || reply.Status == http.StatusPermanentRedirect:
		return fault.New(fault.Upstream, "%s has moved, or a login proxy answered: HTTP %d redirect, which is never followed", c.name, reply.Status).
			WithHint("Check http or https and the path in the datasource's URL.")
	case reply.Status/100 == 3:
		return fault.New(fault.Upstream, "a login proxy answered in place of %s, with an HTTP %d redirect", c.name, reply.Status).WithHint(hint)
	case reply.OK() && isWebPage(reply):
		return fault.New(fault.Upstream, "a login proxy answered in place of %s, or the URL is that of a web page: the reply is HTML", c.name).
			WithHint(hint)
	}
	return c.proxyFailure(reply)
}

// isWebPage goes by the body, since backends label their answers carelessly.
func isWebPage(reply Reply) bool {
	head := bytes.ToLower(bytes.TrimLeft(reply.Body[:min(len(reply.Body), 64)], " \t\r\n\ufeff"))
	if !bytes.HasPrefix(head, []byte("<")) || bytes.HasPrefix(head, []byte("<?xml")) {
		return false
	}
	return strings.HasPrefix(http.DetectContentType(head), "text/html") ||
		(strings.HasPrefix(reply.Header.Get("Content-Type"), "text/html") && !bytes.HasPrefix(head, []byte("<methodresponse")))
}

// StatusError explains a reply that is not 2xx in the way that holds for any backend. Connectors first handle
// what they know better, such as a bad query.
func (c *Client) StatusError(reply Reply) *fault.Error {
	said := ""
	if text := c.Scrub(string(reply.Body)); text != "" && !isWebPage(reply) {
		said = ": " + text
	}
	failure := fault.New(fault.Upstream, "%s answered HTTP %d%s", c.name, reply.Status, said)
	switch {
	case bytes.Contains(reply.Body, []byte("no org id")):
		return failure.WithHint("It is multi-tenant: give the datasource an X-Scope-OrgID header.")
	case reply.Status == http.StatusBadRequest && bytes.Contains(reply.Body, []byte("HTTP request")) && bytes.Contains(reply.Body, []byte("HTTPS")):
		return fault.New(fault.Upstream, "%s expects TLS on that port", c.name).WithHint("Use https:// in its URL.")
	case reply.Status == http.StatusUnauthorized || reply.Status == http.StatusForbidden:
		hint := "An admin must correct the datasource's authentication."
		if strings.Contains(c.secret, ":") && c.mode == Bearer {
			hint += " Its secret is sent as a bearer token; for user:password, choose auth basic."
		}
		switch {
		case c.mode == SigV4:
			hint += " Check its keys and region, and that the keys' policy allows aps:QueryMetrics and the other aps:Get actions."
		case RegionOf(c.base) != "":
			hint += " Amazon's Prometheus needs auth sigv4."
		}
		return fault.New(fault.Upstream, "%s refused the datasource's credentials with HTTP %d%s", c.name, reply.Status, said).WithHint("%s", hint)
	case reply.Status == http.StatusNotFound:
		return failure.WithHint("Check that the datasource's URL is that of %s, with any path prefix.", c.name)
	case reply.Status == http.StatusTooManyRequests:
		return fault.New(fault.RateLimited, "%s is limiting requests%s", c.name, said).WithRetry(retryAfter(reply.Header))
	case reply.Status == http.StatusGatewayTimeout || reply.Status == http.StatusRequestTimeout:
		return fault.New(fault.Timeout, "%s timed out with HTTP %d%s", c.name, reply.Status, said).WithHint("Narrow the window or the query.")
	case reply.Status >= http.StatusInternalServerError:
		return failure.WithRetry(retryAfter(reply.Header))
	}
	return failure
}

// BadQuery passes on a backend's own message about the caller's query. If the reply is really about the
// datasource's settings, it says that instead.
func (c *Client) BadQuery(reply Reply, message string) *fault.Error {
	if general := c.StatusError(reply); general.Hint != "" || isWebPage(reply) {
		return general
	}
	return fault.BadQuery("%s refused the query: %s", c.name, c.Scrub(message))
}

func retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(text); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}
