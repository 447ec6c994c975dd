package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"example.com/spanglass/tenancy/datasource"
)

// authFlags take secrets from files, since other users can read a command line.
type authFlags struct {
	Tunnel         *string  `placeholder:"NAME" help:"The tunnel to reach it through. An empty name means directly."`
	Auth           *string  `placeholder:"MODE" help:"none, basic, bearer, oauth2 or sigv4. By default bearer if there is a secret."`
	SecretFile     *string  `placeholder:"FILE" help:"Holds the bearer token, or Proxmox's API token; user:password for basic and OpenNebula; client_id:client_secret for oauth2; access_key_id:secret_access_key for sigv4. - is standard input."`
	Header         []string `sep:"none" placeholder:"'K: V'" help:"An extra header, such as X-Scope-OrgID. May be repeated."`
	HeaderFile     *string  `placeholder:"FILE" help:"Holds extra headers, one a line."`
	TokenURL       *string  `placeholder:"URL" help:"The token endpoint, for oauth2."`
	OauthScopes    []string `placeholder:"SCOPE" help:"The scopes to ask for, for oauth2."`
	Region         *string  `placeholder:"REGION" help:"The AWS region, for sigv4, if the URL does not name it."`
	CAFile         *string  `name:"ca-file" placeholder:"FILE" help:"Holds a private CA's certificate, as PEM."`
	ClientCertFile *string  `placeholder:"FILE" help:"Holds a client certificate, as PEM."`
	ClientKeyFile  *string  `placeholder:"FILE" help:"Holds its key, as PEM."`
}

func (f authFlags) settings(stdin io.Reader) (datasource.Settings, error) {
	var failures []error
	read := func(flag string, path *string) *string {
		if path == nil || *path == "" {
			return path // not given, or to be cleared
		}
		text, err := readText(*path, stdin)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", flag, err))
		}
		return &text
	}
	settings := datasource.Settings{
		Tunnel: f.Tunnel, Mode: f.Auth, TokenURL: f.TokenURL, OAuthScopes: f.OauthScopes, Region: f.Region,
		Secret: read("--secret-file", f.SecretFile), CA: read("--ca-file", f.CAFile),
		ClientCert: read("--client-cert-file", f.ClientCertFile), ClientKey: read("--client-key-file", f.ClientKeyFile),
	}
	lines := f.Header
	if text := read("--header-file", f.HeaderFile); text != nil {
		lines = append(strings.Split(*text, "\n"), lines...)
	}
	if lines != nil {
		var err error
		settings.Headers, err = datasource.ParseHeaders(lines)
		failures = append(failures, err)
	}
	return settings, errors.Join(failures...)
}
