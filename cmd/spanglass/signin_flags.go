package main

import (
	"errors"
	"fmt"
	"net/url"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/connectors/smtp"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/web/signin"
)

// signInFlags say how people get in.
type signInFlags struct {
	SignUp           person.SignUp `name:"signup" env:"SPANGLASS_SIGNUP" enum:"closed,oidc,open" default:"closed" help:"Who may make an account and an organisation uninvited: closed, oidc or open."`
	OIDCIssuer       string        `name:"oidc-issuer" env:"SPANGLASS_OIDC_ISSUER" placeholder:"URL" help:"An OpenID Connect provider to sign in with."`
	OIDCClientID     string        `name:"oidc-client-id" env:"SPANGLASS_OIDC_CLIENT_ID" placeholder:"ID" help:"This server's client id there."`
	OIDCClientSecret string        `name:"oidc-client-secret" env:"SPANGLASS_OIDC_CLIENT_SECRET" placeholder:"SECRET" help:"Its client secret."`
	OIDCName         string        `name:"oidc-name" env:"SPANGLASS_OIDC_NAME" placeholder:"NAME" help:"What the sign-in button calls the provider."`
	SMTPURL          string        `name:"smtp-url" env:"SPANGLASS_SMTP_URL" placeholder:"URL" help:"The server that sends mail, such as smtp://user:password@host:587."`
	MailFrom         string        `env:"SPANGLASS_MAIL_FROM" placeholder:"ADDRESS" help:"Who mail comes from."`
	TrustedProxies   []string      `env:"SPANGLASS_TRUSTED_PROXIES" placeholder:"CIDR" help:"The proxies whose X-Forwarded-For names the client."`
}

// configure returns the part of a server's configuration that these flags make.
func (f signInFlags) configure(public *url.URL) (config server.Config, err error) {
	config.People.SignUp = f.SignUp
	if config.TrustedProxies, err = egress.ParseRanges(f.TrustedProxies); err != nil {
		return config, fmt.Errorf("SPANGLASS_TRUSTED_PROXIES: %w", err)
	}
	if config.Mail, err = smtp.NewSender(smtp.Settings{URL: f.SMTPURL, From: f.MailFrom, Hello: public.Hostname()}); err != nil {
		return config, err
	}
	oidc := signin.OIDC{Issuer: f.OIDCIssuer, ClientID: f.OIDCClientID, ClientSecret: f.OIDCClientSecret, Name: f.OIDCName}
	if config.Provider, err = signin.NewProvider(oidc, public); err == nil && config.Provider == nil && f.SignUp == person.SignUpOIDC {
		err = errors.New("SPANGLASS_SIGNUP=oidc needs SPANGLASS_OIDC_ISSUER and SPANGLASS_OIDC_CLIENT_ID")
	}
	return config, err
}
