package egress

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"example.com/spanglass/internal/fault"
)

// Mode is how a request proves who sends it. Extra headers, a private CA and a client certificate go with any mode.
type Mode string

// The modes of authentication.
const (
	None   Mode = "none"
	Basic  Mode = "basic"
	Bearer Mode = "bearer"
	OAuth2 Mode = "oauth2"
	SigV4  Mode = "sigv4"
	// Connector leaves Secret to the connector, for a protocol that carries it in its own way.
	Connector Mode = "connector"
)

// Auth holds everything that a backend needs to accept a request. Its JSON form is stored, encrypted.
type Auth struct {
	Mode Mode `json:"mode"`
	// Secret is the token for Bearer, user:password for Basic, client_id:client_secret for OAuth2, and
	// access_key_id:secret_access_key, perhaps with :session_token, for SigV4.
	Secret   string            `json:"secret,omitempty"`
	TokenURL string            `json:"token_url,omitempty"`
	Scopes   []string          `json:"scopes,omitempty"`
	Region   string            `json:"region,omitempty"`
	Headers  map[string]string `json:"headers,omitempty"`
	// CA, ClientCert and ClientKey are PEM.
	CA         string `json:"ca,omitempty"`
	ClientCert string `json:"client_cert,omitempty"`
	ClientKey  string `json:"client_key,omitempty"`
}

// These decide how a request is routed or framed, so they are not a datasource's to set.
var reservedHeaders = []string{
	"Host", "Content-Length", "Content-Type", "Transfer-Encoding", "Connection", "Upgrade", "Te", "Trailer", "Accept-Encoding",
}

// Validate reports what would stop these settings from working. Its errors never hold a secret.
func (a Auth) Validate() error {
	if err := a.validateSecret(); err != nil {
		return err
	}
	if a.Mode != OAuth2 && (a.TokenURL != "" || len(a.Scopes) > 0) {
		return fault.Invalid("a token URL and OAuth scopes go with auth oauth2 only")
	}
	if a.Mode != SigV4 && a.Region != "" {
		return fault.Invalid("a region goes with auth sigv4 only")
	}
	for name, value := range a.Headers {
		switch canonical := http.CanonicalHeaderKey(name); {
		case !httpguts.ValidHeaderFieldName(name):
			return fault.Invalid("a header's name holds a space or another character that HTTP forbids")
		case !httpguts.ValidHeaderFieldValue(value):
			return fault.Invalid("the value of header %s holds a control character", name)
		case slices.Contains(reservedHeaders, canonical):
			return fault.Invalid("header %s cannot be set", name)
		case canonical == "Authorization" && a.Mode != None && a.Mode != Connector:
			return fault.Invalid("header Authorization clashes with auth %s: give one of them", a.Mode)
		}
	}
	_, err := a.tlsConfig()
	return err
}

func (a Auth) validateSecret() error {
	user, _, isPair := strings.Cut(a.Secret, ":")
	switch {
	case !slices.Contains([]Mode{None, Basic, Bearer, OAuth2, SigV4, Connector}, a.Mode):
		return fault.Invalid("auth is not one of none, basic, bearer, oauth2, sigv4") // what it is may be a misplaced secret
	case a.Mode == None && a.Secret != "":
		return fault.Invalid("auth none takes no secret")
	case a.Mode != None && a.Secret == "":
		return fault.Invalid("auth %s needs a secret; choose none if there is none, as with only a client certificate", a.Mode)
	case !httpguts.ValidHeaderFieldValue(a.Secret):
		return fault.Invalid("the secret holds a line break or another control character; it must be one line")
	case a.Mode == SigV4:
		return a.validateSigV4()
	case a.Mode == Basic && !isPair:
		return fault.Invalid("auth basic needs a secret of the form user:password")
	case a.Mode == OAuth2 && (!isPair || user == ""):
		return fault.Invalid("auth oauth2 needs a secret of the form client_id:client_secret")
	case a.Mode == OAuth2 && a.TokenURL == "":
		return fault.Invalid("auth oauth2 needs a token URL")
	}
	return nil
}

// tlsConfig is nil if the defaults will do.
func (a Auth) tlsConfig() (config *tls.Config, err error) {
	if a.CA+a.ClientCert+a.ClientKey == "" {
		return config, nil
	}
	config = &tls.Config{MinVersion: tls.VersionTLS12}
	if a.CA != "" {
		// The system's roots stay, as the OAuth2 token endpoint is often a public one.
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		if !roots.AppendCertsFromPEM([]byte(a.CA)) {
			return nil, fault.Invalid("the CA holds no PEM certificate")
		}
		config.RootCAs = roots
	}
	if a.ClientCert != "" || a.ClientKey != "" {
		pair, err := tls.X509KeyPair([]byte(a.ClientCert), []byte(a.ClientKey))
		if err != nil {
			return nil, fault.Invalid("the client certificate and key are not a PEM pair: %v", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// headerField is a header that is the same on every request. A client keeps a list, as a map is several times its size.
type headerField struct {
	name, value string
}

func (a Auth) headerFields() []headerField {
	header := http.Header{}
	for name, value := range a.Headers {
		header.Set(name, value)
	}
	switch a.Mode {
	case Basic:
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(a.Secret)))
	case Bearer:
		header.Set("Authorization", "Bearer "+a.Secret)
	case None, OAuth2, SigV4, Connector:
	}
	fields := make([]headerField, 0, len(header))
	for name, values := range header {
		fields = append(fields, headerField{name, values[0]})
	}
	return fields
}

// BareToken returns a bearer token without what tends to be pasted with it: space, quotes, the word Bearer and
// the name of its header.
func BareToken(text string) string {
	const padding, scheme = " \t\r\n\"'", "bearer "
	text = strings.Trim(text, padding)
	if name, value, _ := strings.Cut(text, ":"); strings.EqualFold(name, "Authorization") {
		text = strings.Trim(value, padding)
	}
	for len(text) > len(scheme) && strings.EqualFold(text[:len(scheme)], scheme) {
		text = strings.Trim(text[len(scheme):], padding)
	}
	return text
}
