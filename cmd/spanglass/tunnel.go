package main

import (
	"strconv"
	"strings"
	"time"
)

type tunnelCommands struct {
	Create tunnelCreate `cmd:"" aliases:"add" help:"Make a tunnel, and print the token for its clients."`
	Rotate tunnelRotate `cmd:"" help:"Print a new token for a tunnel, and cut off the clients that have the old one."`
	List   tunnelList   `cmd:"" help:"List the tunnels."`
	Remove tunnelRemove `cmd:"" help:"Remove a tunnel, and cut off its clients."`
}

type tunnelFlags struct {
	orgFlag
	Name string `required:"" help:"The tunnel."`
}

type tunnelCreate struct{ tunnelFlags }

func (c *tunnelCreate) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error {
		made, err := in.Tunnels.Create(e.ctx, in.operator, c.Name)
		if err == nil {
			e.printf("%s", made.Token)
			e.notef("This token is shown only once. Beside the backends, run:\n" +
				"  SPANGLASS_URL=... SPANGLASS_TUNNEL_TOKEN=... spanglass-tunnel --allow HOST:PORT")
		}
		return err
	})
}

type tunnelRotate struct{ tunnelFlags }

func (c *tunnelRotate) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error {
		made, err := in.Tunnels.Rotate(e.ctx, in.operator, c.Name)
		if err == nil {
			e.printf("%s", made.Token)
			e.notef("This token is shown only once. The tunnel's clients are cut off until you start them with it.")
		}
		return err
	})
}

type tunnelList struct{ orgFlag }

func (c *tunnelList) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error {
		all, err := in.Tunnels.List(e.ctx, in.operator)
		if err != nil {
			return err
		}
		var rows [][]string
		for _, one := range all {
			state, last := "disconnected", "never"
			if len(one.Connected()) > 0 {
				state = "connected"
			}
			if at := one.LastContact(); at != nil {
				last = at.Format(time.RFC3339)
			}
			rows = append(rows, []string{one.Name, state, strconv.Itoa(len(one.Connected())), last, strings.Join(one.UsedBy, ", ")})
		}
		return e.table("NAME STATE CLIENTS LAST_CONTACT USED_BY", rows)
	})
}

type tunnelRemove struct{ tunnelFlags }

func (c *tunnelRemove) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error {
		removed, err := in.Tunnels.Remove(e.ctx, in.operator, c.Name)
		if err == nil && len(removed.UsedBy) > 0 {
			e.notef("These used it, and fail until you give them another tunnel or none: %s", strings.Join(removed.UsedBy, ", "))
		}
		return err
	})
}
