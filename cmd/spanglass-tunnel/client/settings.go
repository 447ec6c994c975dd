package client

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"

	"example.com/spanglass/cmd/spanglass-tunnel/allow"
	"example.com/spanglass/internal/pasted"
	"example.com/spanglass/internal/tunnelwire"
)

// The variables that the client is configured by.
const (
	URLVariable    = "SPANGLASS_URL"
	TokenVariable  = "SPANGLASS_TUNNEL_TOKEN"
	AllowVariable  = "SPANGLASS_TUNNEL_ALLOW"
	CAFileVariable = "SPANGLASS_TUNNEL_CA_FILE"
)

const exampleURL = "https://spanglass.example.com"

// ownPath is that of an address which people have at hand: the MCP endpoint, or a page of the console.
var ownPath = regexp.MustCompile(`^(/?|/mcp/?|/tunnel/?|/o/.*)$`)

// Settings are as they were typed.
type Settings struct{ URL, Token, Allow, CAFile string }

func parseServer(text string) (*url.URL, error) {
	switch text = pasted.Trim(text); {
	case text == "":
		return nil, errors.New("is not set; set it to the server's URL, such as " + exampleURL)
	case strings.Contains(text, tunnelwire.TokenPrefix):
		return nil, errors.New("holds a token, which belongs in " + TokenVariable)
	}
	server, err := pasted.URL(text, exampleURL, TokenVariable)
	if err != nil {
		return nil, err
	}
	if !ownPath.MatchString(server.Path) {
		return nil, fmt.Errorf("has the path %q; give only the server, such as %s", server.Path, exampleURL)
	}
	return &url.URL{Scheme: server.Scheme, Host: server.Host}, nil
}

// parseToken never quotes its input, which may be some other secret.
func parseToken(text string) (string, error) {
	const where = "an admin gets one on the console's Tunnels page, or with `spanglass tunnel create`"
	switch text = pasted.Token(text); {
	case strings.HasPrefix(text, tunnelwire.TokenPrefix):
		return text, nil
	case text == "":
		return "", errors.New("is not set; " + where)
	case pasted.IsPlaceholder(text):
		return "", errors.New("holds the name of a variable, which nothing expanded")
	}
	return "", errors.New("is not a tunnel's token, which starts with " + tunnelwire.TokenPrefix + "; " + where)
}

func parseAllow(text string) (allow.List, error) {
	list, err := allow.Parse(text)
	if err == nil && len(list) == 0 {
		err = errors.New("name each backend that Spanglass may reach, such as --allow loki.internal:3100,10.2.0.0/24:9090")
	}
	return list, err
}

// readRoots returns the system's CAs and those of a file, or nil for only the system's.
func readRoots(path string) (*x509.CertPool, error) {
	if path = pasted.Trim(path); path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path) //nolint:gosec // the user's own choice
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !roots.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(text), "\ufeff"))) {
		return nil, fmt.Errorf("%s holds no certificate in PEM; convert one in DER with: openssl x509 -inform der", path)
	}
	return roots, nil
}

// checkProxy refuses a setting that net/http would misread without a word, or quote with its password.
func checkProxy() error {
	text := cmp.Or(os.Getenv("HTTPS_PROXY"), os.Getenv("https_proxy"))
	if text == "" {
		return nil
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	if proxy, err := url.Parse(text); err != nil || proxy.Hostname() == "" || (strings.Contains(text, "@") && proxy.User == nil) {
		return errors.New("is not of the form http://user:password@host:port; in a password, write # as %23, / as %2F, ? as %3F and % as %25")
	}
	return nil
}

func named(setting string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %w", setting, err)
}
