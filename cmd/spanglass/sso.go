package main

import (
	"fmt"
	"strconv"

	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/sso"
)

type ssoCommands struct {
	Set    ssoSet    `cmd:"" help:"Set the identity provider. What is left out stays as it is."`
	Show   ssoShow   `cmd:"" help:"Show the identity provider, without its secret."`
	Remove ssoRemove `cmd:"" help:"End single sign-on, and remove the members who have no other way in."`
}

type ssoSet struct {
	orgFlag
	linkFlags
	Issuer      string   `placeholder:"URL" help:"The provider's OpenID Connect issuer."`
	ClientID    string   `placeholder:"ID" help:"Spanglass's client id there."`
	SecretFile  string   `placeholder:"FILE" help:"A file with the client secret, or - for standard input."`
	Group       []string `sep:"none" xor:"groups" placeholder:"RULE" help:"GROUP=admin, GROUP=member or GROUP=team:NAME; the group * is everybody. It may repeat, and replaces the stored rules."`
	NoGroups    bool     `xor:"groups" help:"Remove the group rules."`
	GroupsClaim string   `placeholder:"NAME" help:"The claim that lists a person's groups. At first, groups."`
	Require     *bool    `negatable:"" help:"Let members in only through the provider."`
	Fresh       string   `placeholder:"PERIOD" help:"While it is required, how long a sign-in counts for. At first, 7d."`
}

func (c *ssoSet) Run(e *env) (err error) {
	settings := sso.Settings{
		Issuer: c.Issuer, ClientID: c.ClientID, GroupsClaim: c.GroupsClaim, Groups: c.Group,
		Required: c.Require, Fresh: c.Fresh,
	}
	if c.NoGroups {
		settings.Groups = []string{}
	}
	if c.SecretFile != "" {
		if settings.Secret, err = readText(c.SecretFile, e.in); err != nil {
			return err
		}
	}
	return e.inOrg(c.Org, func(in inOrg) error {
		saved, err := in.SSO.Set(e.ctx, in.operator, settings)
		if err != nil {
			return err
		}
		return c.printProvider(e, in.org.Slug, saved)
	})
}

func (f linkFlags) printProvider(e *env, slug string, provider sso.Provider) error {
	public := f.base(e)
	rows := [][]string{
		{"issuer", provider.Issuer}, {"client id", provider.ClientID},
		{"redirect URI", public + sso.CallbackPath(slug)}, {"sign-in page", public + sso.SignInPath(slug)},
		{"required", strconv.FormatBool(provider.Required)}, {"fresh", timespec.FormatDuration(provider.Fresh)},
		{"members linked", strconv.Itoa(provider.Linked)}, {"groups claim", provider.GroupsClaim},
	}
	for _, rule := range provider.Groups {
		rows = append(rows, []string{"group", rule})
	}
	if public == "" {
		e.notef("SPANGLASS_PUBLIC_URL is not set, so put the server's URL in front of the paths.")
	}
	if len(provider.Groups) == 0 {
		e.notef("With no group rule, only members and invited people get in. To let in everybody, add --group '*=member'.")
	}
	return e.table("SETTING VALUE", rows)
}

type ssoShow struct {
	orgFlag
	linkFlags
}

func (c *ssoShow) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error {
		found, err := in.SSO.Get(e.ctx, in.operator)
		if err != nil {
			return err
		}
		if !found.Exists() {
			return fmt.Errorf("%s has no single sign-on", in.org.Slug)
		}
		return c.printProvider(e, in.org.Slug, found)
	})
}

type ssoRemove struct{ orgFlag }

func (c *ssoRemove) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error {
		members, err := in.SSO.Remove(e.ctx, in.operator)
		if err == nil {
			e.printf("removed single sign-on (members who had no other way in: %d)", members)
		}
		return err
	})
}
