package egress

import (
	"net/http"
	"time"

	"example.com/spanglass/internal/fault"
)

// maxPlainBytes is ample for a document such as a set of keys.
const maxPlainBytes = 1 << 20

// NewHTTPClient is for a library that makes its own requests, to addresses that a tenant's server names.
// It needs TLS but for loopback, follows no redirect, caps replies, and keeps no connection.
// name is what its errors call the server.
func NewHTTPClient(name string, dial Dialer, timeout time.Duration) *http.Client {
	return &http.Client{
		Timeout:       timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: plainTransport{
			names: &Client{name: name, timeout: timeout},
			next:  &http.Transport{DialContext: dial, DisableKeepAlives: true, MaxResponseHeaderBytes: maxErrorBytes},
		},
	}
}

type plainTransport struct {
	names *Client
	next  http.RoundTripper
}

func (t plainTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !IsLoopback(request.URL.Hostname()) {
		return nil, fault.New(fault.Upstream, "%s names an endpoint that is not https", t.names.name)
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		failure := *fault.From(t.names.transportError(request.Context(), t.names.name, err))
		failure.Hint = "" // it speaks of datasources and tunnels
		return nil, &failure
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxPlainBytes)
	return response, nil
}
