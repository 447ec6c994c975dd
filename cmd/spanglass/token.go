package main

import (
	"cmp"
	"strings"
	"time"

	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/tenancy/token"
)

type tokenCommands struct {
	Create tokenCreate `cmd:"" help:"Make a token and print it. It cannot be shown again."`
	List   tokenList   `cmd:"" help:"List the tokens."`
	Revoke tokenRevoke `cmd:"" help:"End a token, on every replica."`
}

type tokenFlags struct {
	orgFlag
	Name string `required:"" help:"The token's name."`
}

type tokenCreate struct {
	tokenFlags
	Scopes    *string `placeholder:"A,B" help:"By default telemetry:read, infra:read and code:run."`
	Instances *string `placeholder:"A,B" help:"Limit it to these instances; the first is its default."`
	Team      *string `placeholder:"NAME" help:"Limit it to this team's telemetry."`
	Expires   string  `placeholder:"90d" help:"A duration such as 30min, 90d or 6mo, or a date. By default it never expires."`
}

func (c *tokenCreate) Run(e *env) (err error) {
	spec := token.Spec{Name: c.Name}
	if c.Scopes != nil {
		if spec.Scopes, err = principal.ParseScopes(strings.Split(*c.Scopes, ",")); err != nil {
			return err
		}
	}
	if c.Instances != nil {
		spec.Instances = strings.Split(*c.Instances, ",")
	}
	if spec.Team, err = token.ParseTeam(c.Team); err != nil {
		return err
	}
	if spec.ExpiresAt, err = token.ParseExpiry(c.Expires, time.Now()); err != nil {
		return err
	}
	return e.inOrg(c.Org, func(in inOrg) error {
		text, _, err := in.Tokens.Create(e.ctx, in.operator, spec)
		if err != nil {
			return err
		}
		e.printf("%s", text)
		if spec.ExpiresAt == nil {
			e.notef("It never expires.")
		} else {
			e.notef("It expires at %s.", spec.ExpiresAt.UTC().Format(time.RFC3339))
		}
		return nil
	})
}

type tokenList struct{ orgFlag }

func (c *tokenList) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error {
		tokens, err := in.Tokens.List(e.ctx, in.org.ID)
		if err != nil {
			return err
		}
		var rows [][]string
		for _, one := range tokens {
			instances, expires := "all", "never"
			if one.Instances != nil {
				instances = strings.Join(one.Instances, ",")
			}
			if one.ExpiresAt != nil {
				expires = one.ExpiresAt.UTC().Format(time.RFC3339)
			}
			scopes := strings.Join(principal.ScopeNames(one.Scopes), ",")
			rows = append(rows, []string{
				one.Name, one.State(time.Now()), scopes, instances, expires, cmp.Or(one.Team, team.Describe(nil)),
			})
		}
		return e.table("NAME STATE SCOPES INSTANCES EXPIRES TEAM", rows)
	})
}

type tokenRevoke struct{ tokenFlags }

func (c *tokenRevoke) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error { return in.Tokens.Revoke(e.ctx, in.operator, c.Name) })
}
