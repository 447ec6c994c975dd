package main

import (
	"cmp"
	"strings"

	"example.com/spanglass/tenancy/team"
)

type teamCommands struct {
	Create teamCreate `cmd:"" help:"Make a team. A signal that it does not name is closed to it."`
	Update teamUpdate `cmd:"" help:"Change what a team sees in the signals that are given. An empty value closes one."`
	List   teamList   `cmd:"" help:"List the teams."`
	Remove teamRemove `cmd:"" help:"Remove a team that no token or watch uses."`
	Add    teamAdd    `cmd:"" help:"Put a member in a team, which ends their full access."`
	Drop   teamDrop   `cmd:"" help:"Take a member out of a team. With no team left, they see nothing."`
}

type teamFlags struct {
	orgFlag
	Name string `required:"" help:"The team's name."`
}

// signalFlags converts to team.Settings.
type signalFlags struct {
	Metrics    []string `sep:"none" placeholder:"LABEL=A,B" help:"A label of its series. Each flag may repeat, and all terms must hold."`
	Logs       []string `sep:"none" placeholder:"LABEL=A,B" help:"A stream label of its logs."`
	Traces     []string `sep:"none" placeholder:"ATTRIBUTE=A,B" help:"A resource attribute of its spans."`
	Profiles   []string `sep:"none" placeholder:"LABEL=A,B" help:"A label of its profiles."`
	Namespaces []string `sep:"none" placeholder:"A,B" help:"Its Kubernetes namespaces."`
}

type teamCreate struct {
	teamFlags
	signalFlags
}

func (c *teamCreate) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error {
		_, err := in.Teams.Create(e.ctx, in.operator, c.Name, team.Settings(c.signalFlags))
		return err
	})
}

type teamUpdate teamCreate

func (c *teamUpdate) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error {
		_, err := in.Teams.Update(e.ctx, in.operator, c.Name, team.Settings(c.signalFlags))
		return err
	})
}

type teamList struct{ orgFlag }

func (c *teamList) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error {
		teams, err := in.Teams.List(e.ctx, in.operator)
		if err != nil {
			return err
		}
		terms := func(texts []string) string { return cmp.Or(strings.Join(texts, " and "), "closed") }
		names := func(texts []string, none string) string { return cmp.Or(strings.Join(texts, ","), none) }
		var rows [][]string
		for _, one := range teams {
			sees := one.Settings()
			rows = append(rows, []string{
				one.Name, terms(sees.Metrics), terms(sees.Logs), terms(sees.Traces), terms(sees.Profiles),
				names(sees.Namespaces, "closed"), names(one.Members, "none"), names(one.Tokens, "none"),
			})
		}
		return e.table("NAME METRICS LOGS TRACES PROFILES NAMESPACES MEMBERS TOKENS", rows)
	})
}

type teamRemove struct{ teamFlags }

func (c *teamRemove) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error { return in.Teams.Remove(e.ctx, in.operator, c.Name) })
}

type teamAdd struct {
	teamFlags
	emailFlag
}

func (c *teamAdd) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error {
		return in.People.JoinTeam(e.ctx, in.operator, c.Email, c.Name)
	})
}

type teamDrop teamAdd

func (c *teamDrop) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error {
		return in.People.LeaveTeam(e.ctx, in.operator, c.Email, c.Name)
	})
}
