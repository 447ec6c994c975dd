package datasource

import (
	"encoding/pem"
	"net/url"
	"strings"
)

// Disclosed are the settings that are sealed with a datasource's secrets, but are none.
type Disclosed struct {
	TokenURL    string   `json:"token_url,omitempty"`
	OAuthScopes []string `json:"oauth_scopes,omitempty"`
	Region      string   `json:"region,omitempty"`
	CA          string   `json:"ca,omitempty"`
	ClientCert  string   `json:"client_cert,omitempty"`
}

// Disclose returns them without any secret that was pasted among them.
func (s *Store) Disclose(source Datasource) (Disclosed, error) {
	stored, err := s.unseal(source)
	auth := stored.auth
	return Disclosed{
		TokenURL: withoutCredentials(auth.TokenURL), OAuthScopes: auth.Scopes, Region: auth.Region,
		CA: certificatesIn(auth.CA), ClientCert: certificatesIn(auth.ClientCert),
	}, err
}

// withoutCredentials marks where a URL has a user or a query, as either may hold one.
func withoutCredentials(address string) string {
	const mark = "[masked]"
	parsed, err := url.Parse(address)
	if err != nil || address == "" {
		return ""
	}
	shown := parsed.Host + parsed.EscapedPath()
	if parsed.User != nil {
		shown = mark + "@" + shown
	}
	if parsed.RawQuery != "" {
		shown += "?" + mark
	}
	return parsed.Scheme + "://" + shown
}

// certificatesIn leaves out the rest of a PEM file, which often holds the key as well.
func certificatesIn(text string) string {
	var kept strings.Builder
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			kept.Write(pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes}))
		}
	}
	return kept.String()
}
