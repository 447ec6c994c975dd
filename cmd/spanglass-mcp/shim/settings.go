package shim

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"example.com/spanglass/internal/pasted"
)

// The variables that the shim is configured by.
const (
	URLVariable   = "SPANGLASS_URL"
	TokenVariable = "SPANGLASS_REFRESH_TOKEN" //nolint:gosec // the name of a variable
)

const (
	tokenPrefix = "sgr_"
	exampleURL  = "https://spanglass.example.com/mcp"
)

// orgPath also matches a page of the console, whose address is the one that people have at hand.
var orgPath = regexp.MustCompile(`^/o/[^/]+`)

// parseToken never quotes its input, which may be some other secret.
func parseToken(text string) (string, error) {
	text = pasted.Token(text)
	switch {
	case strings.HasPrefix(text, tokenPrefix):
		return text, nil
	case text == "":
		return "", errors.New("is not set; an admin makes a token on the console's Tokens page, or with `spanglass token create`")
	case pasted.IsPlaceholder(text):
		return "", errors.New("holds the name of a variable, which the client did not expand; put the token itself there")
	case strings.HasPrefix(text, "eyJ"):
		return "", errors.New("holds an access token; it needs the refresh token, which starts with " + tokenPrefix)
	default:
		return "", errors.New("is not a Spanglass token, which starts with " + tokenPrefix)
	}
}

// parseEndpoint returns the MCP URL that the text is, or whose server it names.
func parseEndpoint(text string) (*url.URL, error) {
	text = pasted.Trim(text)
	switch {
	case text == "":
		return nil, errors.New("is not set; set it to the server's MCP URL, such as " + exampleURL)
	case strings.Contains(text, tokenPrefix):
		return nil, errors.New("holds a token, which belongs in " + TokenVariable)
	case pasted.IsPlaceholder(text):
		return nil, errors.New("holds the name of a variable, which the client did not expand; put the URL itself there")
	}
	endpoint, err := pasted.URL(text, exampleURL, TokenVariable)
	if err != nil {
		return nil, err
	}
	org := orgPath.FindString(endpoint.Path)
	if path := strings.Trim(endpoint.Path, "/"); org == "" && path != "" && path != "mcp" {
		return nil, fmt.Errorf("has the path %q; the MCP endpoint is /mcp or /o/ORGANISATION/mcp", endpoint.Path)
	}
	return &url.URL{Scheme: endpoint.Scheme, Host: endpoint.Host, Path: org + "/mcp", RawQuery: endpoint.RawQuery}, nil
}
