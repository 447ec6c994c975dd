package opennebula

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/fault"
)

const (
	endpoint = "/RPC2"
	// execMethod is the only one used that changes anything.
	execMethod = "one.vm.exec"
	// longestText bounds a message, which can hold all that a driver printed.
	longestText = 600
	urlHint     = "Give the URL of oned's XML-RPC API, usually on port 2633, not that of Sunstone, OneFlow or OneGate."
)

// The codes with which OpenNebula refuses a call.
const (
	codeAuthentication = 0x0100
	codeAuthorization  = 0x0200
	codeNotFound       = 0x0400
	codeWrongState     = 0x0800
	codeInternal       = 0x2000
)

// Client reads one OpenNebula zone as one of its users.
type Client struct {
	backend *egress.Client
}

// New returns a client whose session string, user:password or user:token, is the backend's secret.
func New(backend *egress.Client) *Client { return &Client{backend: backend} }

// BasePath returns the prefix to keep of a pasted URL's escaped path: all but a final /RPC2.
func BasePath(path string) string {
	path = strings.TrimRight(path, "/")
	if cut := len(path) - len(endpoint); cut >= 0 && strings.EqualFold(path[cut:], endpoint) {
		path = path[:cut]
	}
	return strings.TrimRight(path, "/")
}

// text is applied to every string of a record. It cuts after masking, so that half a secret cannot get through.
// Once ctx has ended it hides everything, so whoever builds a record returns ctx.Err with it.
func (c *Client) text(ctx context.Context, field string) string {
	field = strings.TrimSpace(c.backend.Masker().Begin(ctx).Text(field))
	if len(field) > longestText {
		return strings.ToValidUTF8(field[:longestText], "") + "…"
	}
	return field
}

// fetch calls a method that returns an XML document, and decodes that into a pointer.
func (c *Client) fetch(ctx context.Context, into any, method string, params ...param) error {
	return c.call(ctx, method, params, func(document string) error {
		if err := decodeXML(ctx, []byte(document), into); err != nil {
			return c.backend.Undecodable(err)
		}
		return nil
	})
}

// call gives read the text of a successful answer.
func (c *Client) call(ctx context.Context, method string, params []param, read func(string) error) error {
	session, err := c.backend.Secret()
	if err != nil {
		return err
	}
	if user, password, _ := strings.Cut(session, ":"); user == "" || password == "" {
		return fault.New(fault.Upstream, "%s needs a secret of the form user:password or user:token", c.backend.Name()).
			WithHint("An admin must correct the datasource's authentication.")
	}
	request := egress.Request{
		Method: http.MethodPost, Path: endpoint, Repeatable: method != execMethod,
		Header: http.Header{"Content-Type": {"text/xml"}},
		Body:   encodeCall(method, append([]param{stringParam(session)}, params...)),
	}
	return c.backend.Do(ctx, request, func(reply egress.Reply) error {
		switch {
		case reply.Status == http.StatusNotFound || reply.Status == http.StatusMethodNotAllowed:
			return c.backend.StatusError(reply).WithHint(urlHint)
		case !reply.OK():
			return c.backend.StatusError(reply)
		}
		answer, err := decodeAnswer(ctx, reply.Body)
		switch _, isOurs := errors.AsType[*fault.Error](err); {
		case isOurs:
			return c.backend.Undecodable(err)
		case err != nil:
			return c.backend.Unexpected(err).WithHint(urlHint)
		case !answer.ok:
			return c.refusal(method, answer)
		}
		return read(answer.text)
	})
}

// refusal explains a failure, which OpenNebula sends with HTTP 200.
func (c *Client) refusal(method string, answer answer) *fault.Error {
	name, said := c.backend.Name(), c.backend.Scrub(answer.text)
	switch {
	case answer.isFault && method == execMethod:
		return fault.New(fault.Unsupported, "this %s cannot run commands in guests, which needs release 7.2: %s", name, said)
	case answer.isFault:
		return fault.New(fault.Upstream, "the XML-RPC server does not take %s's call %s: %s", name, method, said).
			WithHint("Check that the datasource's URL is that of OpenNebula 6 or later.")
	case answer.code == codeAuthentication:
		return fault.New(fault.Upstream, "%s refused the datasource's credentials: %s", name, said).
			WithHint("An admin must correct the datasource's user:password. A login token may have expired.")
	case answer.code == codeAuthorization:
		return fault.New(fault.Forbidden, "the datasource's %s user lacks a right: %s", name, said).
			WithHint("An OpenNebula admin can grant it with an ACL rule.")
	case answer.code == codeNotFound:
		return fault.New(fault.NotFound, "%s has no such object: %s", name, said)
	case answer.code == codeWrongState && method == execMethod:
		return fault.New(fault.Conflict, "%s did not start the command: %s", name, said).
			WithHint("The VM must be running, and have no other command. %s", busyHint)
	case answer.code == codeInternal:
		return fault.New(fault.Upstream, "%s failed: %s", name, said).WithRetry(0)
	}
	return fault.New(fault.Upstream, "%s refused the call with code %d: %s", name, answer.code, said)
}
