package egress

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
)

const (
	// DefaultTimeout bounds one request, from dialling to the end of the body.
	DefaultTimeout = 30 * time.Second
	maxErrorBytes  = 64 << 10
)

// Config describes one backend of one tenant.
type Config struct {
	// Name is what errors call the backend, such as "Loki". They never give its address.
	Name string
	// URL is the base that request paths are appended to.
	URL  string
	Auth Auth
	// Dial has no unguarded default.
	Dial Dialer
	// Tunnelled says that Dial's connections are Carried.
	Tunnelled bool
	// Masker is applied by Scrub, and by connectors to the telemetry that they decode.
	Masker *mask.Masker
	// Pool, if set, bounds the idle connections of this client together with those of others.
	Pool *Pool
	// Timeout replaces DefaultTimeout when set.
	Timeout time.Duration
}

// Client sends requests to one backend. It shares no connection or token with any other Client.
type Client struct {
	name, base, host string
	secret           string
	mode             Mode
	header           []headerField
	secrets          []string
	masker           *mask.Masker
	timeout          time.Duration
	transport        connections
	tokens           *tokenSource
	signer           *signer
	refusal          error
	tunnelled        bool
}

// NewClient returns a client that has not dialled yet.
func NewClient(config Config) (*Client, error) {
	base, err := url.Parse(config.URL)
	if err != nil || config.Dial == nil {
		return nil, fault.New(fault.Internal, "the client for %s lacks a valid URL or a dialer", config.Name)
	}
	tlsConfig, err := config.Auth.tlsConfig()
	if err != nil {
		return nil, err
	}
	client := &Client{
		name: config.Name, base: config.URL, host: base.Host,
		secret: config.Auth.Secret, mode: config.Auth.Mode, header: config.Auth.headerFields(), secrets: secretSpellings(config.Auth),
		timeout: cmp.Or(config.Timeout, DefaultTimeout), tunnelled: config.Tunnelled,
		transport: connections{dial: config.Dial, tls: tlsConfig, pool: config.Pool},
	}
	if config.Pool == nil {
		client.transport.pool = NewPool(mostIdle)
	}
	client.masker = client.dataMasker(config.Auth, config.Masker)
	if config.Auth.Mode == OAuth2 {
		client.tokens = newTokenSource(config.Auth, &client.transport)
	}
	if config.Auth.Mode == SigV4 {
		client.signer = newSigner(config.Auth)
	}
	return client, nil
}

// Refusing returns a client whose every request fails with err. It stands in for a backend that a caller may not use.
func Refusing(name string, err error) *Client {
	return &Client{name: name, refusal: err}
}

// Name is what errors call the backend.
func (c *Client) Name() string { return c.name }

// Masker is what the connector must pass telemetry through before returning it.
func (c *Client) Masker() *mask.Masker { return c.masker }

// Secret is the credential for a connector that sends it itself. A Refusing client has only its refusal.
func (c *Client) Secret() (string, error) { return c.secret, c.refusal }

// Close drops idle connections. The client stays usable.
func (c *Client) Close() {
	if c.refusal == nil {
		c.transport.pool.cool(&c.transport)
	}
}

// Request is one call to a backend.
type Request struct {
	// Method defaults to GET.
	Method string
	// Path is appended to the base URL as it is. Pass any part that a caller chose through Segment.
	Path   string
	Query  url.Values
	Header http.Header
	Body   []byte
	// Repeatable marks a POST that only reads, so that it may be sent again if an idle connection proves dead.
	Repeatable bool
	// StatusOnly hands over a redirect or a web page like any other reply, for a caller that reads no body.
	StatusOnly bool
}

// Reply is a backend's answer. The body of a failure is cut at 64 KiB.
type Reply struct {
	Status int
	// Reason is the text of the status line, where some backends put their whole message.
	Reason string
	Header http.Header
	Body   []byte
}

// OK reports whether the status is 2xx.
func (r Reply) OK() bool { return r.Status/100 == 2 }

// Do sends a request and gives the reply, whatever its status, to read. The body must not be kept after read
// returns. A redirect, or a web page in place of an answer, is an error instead.
func (c *Client) Do(ctx context.Context, request Request, read func(Reply) error) error {
	if c.refusal != nil {
		return c.refusal
	}
	if err := spendRequest(ctx); err != nil {
		return err
	}
	ctx, finish := c.observe(ctx, request)
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, errRequestTimeout)
	defer cancel()
	if c.tunnelled {
		ctx = sentOnce(ctx)
	}
	err := c.exchange(ctx, request, read)
	finish(err)
	return err
}

func (c *Client) exchange(ctx context.Context, request Request, read func(Reply) error) error {
	buffer, err := newReplyBuffer(ctx)
	if err != nil {
		return err
	}
	defer buffer.release()
	var response *http.Response
	if c.tokens != nil {
		response, err = c.sendWithToken(ctx, request)
	} else {
		response, err = c.send(ctx, request, "")
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()

	_, reason, _ := strings.Cut(response.Status, " ")
	reply := Reply{Status: response.StatusCode, Reason: reason, Header: response.Header}
	body, size := io.Reader(response.Body), response.ContentLength
	if !reply.OK() || request.StatusOnly {
		body, size = io.LimitReader(body, maxErrorBytes), min(size, maxErrorBytes)
	}
	if err := buffer.fill(ctx, body, size); err != nil {
		return c.transportError(ctx, c.name, err)
	}
	reply.Body = buffer.data
	if err := c.intercepted(reply); err != nil && !request.StatusOnly {
		return err
	}
	return read(reply)
}

func (c *Client) send(ctx context.Context, request Request, accessToken string) (*http.Response, error) {
	target := c.base + request.Path
	if len(request.Query) > 0 {
		// Not every server reads + as a space.
		target += "?" + strings.ReplaceAll(request.Query.Encode(), "+", "%20")
	}
	outgoing, err := http.NewRequestWithContext(ctx, cmp.Or(request.Method, http.MethodGet), target, bytes.NewReader(request.Body))
	if err != nil {
		return nil, fault.New(fault.Internal, "the request to %s could not be built", c.name)
	}
	outgoing.Header["User-Agent"] = []string{"spanglass"}
	for _, field := range c.header {
		outgoing.Header[field.name] = []string{field.value}
	}
	for name, values := range request.Header {
		outgoing.Header[http.CanonicalHeaderKey(name)] = values
	}
	if accessToken != "" {
		outgoing.Header.Set("Authorization", "Bearer "+accessToken)
	}
	// The headers after this may not reach the backend as they are.
	if c.signer != nil && c.signer.sign(outgoing, request.Body) != nil {
		return nil, fault.New(fault.Internal, "the request to %s could not be signed", c.name)
	}
	if request.Repeatable {
		outgoing.Header["Idempotency-Key"] = nil // net/http's sign for this; an empty one is not sent
	}
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(outgoing.Header))
	response, err := c.transport.RoundTrip(outgoing)
	if err != nil {
		return nil, c.transportError(ctx, c.name, err)
	}
	return response, nil
}
