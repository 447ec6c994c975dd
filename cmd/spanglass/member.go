package main

import (
	"fmt"
	"strings"
	"time"

	"example.com/spanglass/cmd/spanglass/dev"
	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/team"
)

type memberCommands struct {
	Add        memberAdd        `cmd:"" help:"Make somebody a member, and print a one-time link for them."`
	Invite     memberInvite     `cmd:"" help:"Print an invitation link."`
	Withdraw   memberWithdraw   `cmd:"" help:"End an invitation."`
	List       memberList       `cmd:"" help:"List the members and the waiting invitations."`
	Role       memberRole       `cmd:"" help:"Change a member's role."`
	FullAccess memberFullAccess `cmd:"" help:"Take a member out of their teams, and let them see everything."`
	Remove     memberRemove     `cmd:"" help:"Remove a member, and end their apps and invitations."`
	Link       memberLink       `cmd:"" help:"Print a one-time link that signs in to a verified account."`
	Reset      memberReset      `cmd:"" help:"Print a one-time link that gives an account a new password."`
}

type emailFlag struct {
	Email string `required:"" placeholder:"ADDRESS" help:"The person's email address."`
}

type memberFlags struct {
	orgFlag
	emailFlag
}

type roleFlag struct {
	Role person.Role `default:"member" help:"member, admin or owner."`
}

// linkFlags belong to the commands that print a link.
type linkFlags struct {
	PublicURL string `env:"SPANGLASS_PUBLIC_URL" placeholder:"URL" help:"The URL that the link starts with. By default that of the running dev."`
}

// Validate runs before the command, so that a bad URL cannot lose a link that has been made.
func (f linkFlags) Validate() error {
	if f.PublicURL == "" {
		return nil
	}
	if _, err := server.ParsePublicURL(f.PublicURL); err != nil {
		return fmt.Errorf("SPANGLASS_PUBLIC_URL: %w", err)
	}
	return nil
}

// base is the server's URL, or nothing if that is not known.
func (f linkFlags) base(e *env) string {
	address := f.PublicURL
	if address == "" && e.devDir != "" {
		address = dev.Saved(e.devDir).URL
	}
	if public, err := server.ParsePublicURL(address); err == nil {
		return public.String()
	}
	return ""
}

func (f linkFlags) print(e *env, path, note string) {
	base := f.base(e)
	if base == "" {
		note += "\nSPANGLASS_PUBLIC_URL is not set, so put the server's URL in front of it."
	}
	e.printf("%s", base+path)
	e.notef("%s", note)
}

const (
	linkNote       = "The link works once, within 24 hours. Whoever opens it gets the account, so give it only to the owner of the address."
	invitationNote = "The invitation works once, within 7 days."
)

func (f linkFlags) admit(e *env, in inOrg, email string, role person.Role, teams ...string) error {
	path, invited, err := in.People.Admit(e.ctx, in.org.ID, email, role, teams...)
	switch {
	case err != nil:
		return err
	case invited:
		f.print(e, path, "That address has an account that nobody has verified, so it is invited, and is not yet a member. "+invitationNote+
			"\nIt needs the account's password. If the owner of the address does not know that, run: spanglass member reset")
	default:
		f.print(e, path, linkNote)
	}
	return nil
}

type memberAdd struct {
	memberFlags
	roleFlag
	linkFlags
	Team []string `sep:"none" placeholder:"NAME" help:"Limit them to this team from the start. It may repeat."`
}

func (c *memberAdd) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error { return c.admit(e, in, c.Email, c.Role, c.Team...) })
}

type memberInvite memberAdd

func (c *memberInvite) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error {
		path, _, err := in.People.Invite(e.ctx, in.operator, c.Email, c.Role, c.Team...)
		if err == nil {
			c.print(e, path, invitationNote)
		}
		return err
	})
}

type memberWithdraw struct{ memberFlags }

func (c *memberWithdraw) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error { return in.People.Withdraw(e.ctx, in.operator, c.Email) })
}

type memberList struct{ orgFlag }

func (c *memberList) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error {
		members, err := in.People.Members(e.ctx, in.operator)
		if err != nil {
			return err
		}
		invitations, err := in.People.Invitations(e.ctx, in.operator)
		if err != nil {
			return err
		}
		var rows [][]string
		for _, member := range members {
			state := "unverified"
			if member.Verified {
				state = "verified"
			}
			if member.Provided {
				state += ", SSO only"
			}
			rows = append(rows, []string{member.Email, string(member.Role), state, team.Describe(member.Teams)})
		}
		for _, one := range invitations {
			state := "invited until " + one.ExpiresAt.Format(time.RFC3339)
			rows = append(rows, []string{one.Email, string(one.Role), state, team.Describe(one.Teams)})
		}
		return e.table("EMAIL ROLE STATE TEAMS", rows)
	})
}

type memberRole struct {
	memberFlags
	Role person.Role `required:"" help:"member, admin or owner."`
}

func (c *memberRole) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error {
		changed, err := in.People.SetRole(e.ctx, in.operator, c.Email, c.Role)
		if err == nil && len(changed.Withdrawn) > 0 {
			e.notef("Their invitations to %s are withdrawn.", strings.Join(changed.Withdrawn, ", "))
		}
		return err
	})
}

type memberFullAccess struct{ memberFlags }

func (c *memberFullAccess) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error { return in.People.GiveFullAccess(e.ctx, in.operator, c.Email) })
}

type memberRemove struct{ memberFlags }

func (c *memberRemove) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error { return in.People.Remove(e.ctx, in.operator, c.Email) })
}

type memberLink struct {
	emailFlag
	linkFlags
}

func (c *memberLink) Run(e *env) error {
	return e.administer(func(opened installation) error {
		path, err := opened.People.SignInLink(e.ctx, c.Email)
		if err == nil {
			c.print(e, path, linkNote)
		}
		return err
	})
}

type memberReset memberLink

func (c *memberReset) Run(e *env) error {
	return e.administer(func(opened installation) error {
		path, err := opened.People.ResetLink(e.ctx, c.Email)
		if err == nil {
			c.print(e, path, linkNote+"\nUsing it ends the account's sessions and grants.")
		}
		return err
	})
}
