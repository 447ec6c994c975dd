package jobs

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/connectors/smtp"
	"example.com/spanglass/tenancy/mailqueue"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/principal"
)

const mostTokensListed = 50

func compose(to, subject string, paragraphs ...string) smtp.Message {
	return smtp.Message{To: to, Subject: subject, Body: strings.Join(paragraphs, "\n\n") + "\n"}
}

func moment(at time.Time) string { return at.UTC().Format("2 January 2006, 15:04 UTC") }

func (m *mailer) link(path string) string { return m.config.PublicURL.String() + path }

func (m *mailer) invitation(ctx context.Context, letter mailqueue.Letter) (smtp.Message, error) {
	org, err := m.config.Stores.Orgs.ByID(ctx, letter.Org)
	if err != nil {
		return smtp.Message{}, err
	}
	path, invitation, err := m.config.Stores.People.MailedInvitation(ctx, letter.Org, letter.About)
	return compose(invitation.Email, "Join "+org.Slug+" on Spanglass",
		fmt.Sprintf("You are invited to %s by %q, with the role %s.", org.Slug, invitation.InvitedBy, invitation.Role),
		m.link(path),
		"The link works once, until "+moment(invitation.ExpiresAt)+". If you did not expect it, ignore this mail.",
	), err
}

func (m *mailer) verification(ctx context.Context, letter mailqueue.Letter) (smtp.Message, error) {
	to, path, err := m.config.Stores.People.MailedVerification(ctx, letter.Person)
	if err != nil {
		return smtp.Message{}, err
	}
	if letter.Org == uuid.Nil {
		return compose(to, "Verify your address for Spanglass",
			"Open this link within 24 hours to verify the address of your new account:",
			m.link(path),
			"If you did not make the account, somebody else typed your address. You can ignore this mail, "+
				"or take the account over at "+m.link("/signin/forgot"),
		), nil
	}
	org, err := m.config.Stores.Orgs.ByID(ctx, letter.Org)
	return compose(to, "Verify your address for "+org.Slug+" on Spanglass",
		"Open this link within 24 hours, and sign in through the single sign-on of "+org.Slug+" if you are asked:",
		m.link(path+"?org="+org.Slug), // the sign-in page then knows which provider is meant
		"If you did not ask for this, ignore it. It concerns only "+org.Slug+", and no account of your own.",
	), err
}

func (m *mailer) reset(ctx context.Context, letter mailqueue.Letter) (smtp.Message, error) {
	const subject, unasked = "Reset your Spanglass password", "If you did not ask for this, ignore it. Nothing has changed."
	to, path, err := m.config.Stores.People.MailedReset(ctx, letter.Person)
	if path == "" {
		return compose(to, subject, "Your account has no password. It signs in through single sign-on:",
			m.link("/signin"), unasked), err
	}
	return compose(to, subject, "Open this link within an hour to choose a new password:", m.link(path),
		"It works once. Using it signs the account out everywhere and disconnects its apps.", unasked), err
}

// toAdmin returns no address if the letter's person is no longer an admin.
func (m *mailer) toAdmin(ctx context.Context, letter mailqueue.Letter) (to, slug string, err error) {
	org, err := m.config.Stores.Orgs.ByID(ctx, letter.Org)
	if err != nil {
		return "", "", err
	}
	to, err = m.config.Stores.Mail.AdminAddress(ctx, letter)
	return to, org.Slug, err
}

// plan leaves out the summary, which an agent wrote and which may quote telemetry.
func (m *mailer) plan(ctx context.Context, letter mailqueue.Letter) (smtp.Message, error) {
	to, slug, err := m.toAdmin(ctx, letter)
	if err != nil {
		return smtp.Message{}, err
	}
	found, err := m.config.Stores.Plans.Get(ctx, principal.OperatorOf(letter.Org), letter.About)
	if err != nil || found.Status != plan.NeedsApproval {
		return smtp.Message{}, err
	}
	return compose(to, "A plan awaits approval in "+slug,
		fmt.Sprintf("%q wants to run %s in the instance %s. Approve or reject it by %s:",
			found.ActorName, found.Tool, found.Instance, moment(*found.ExpiresAt)),
		m.link("/o/"+slug+"/plans/"+found.ID.String()),
		"You get this mail as an admin of "+slug+".",
	), nil
}

func (m *mailer) tokens(ctx context.Context, letter mailqueue.Letter) (smtp.Message, error) {
	to, slug, err := m.toAdmin(ctx, letter)
	if err != nil {
		return smtp.Message{}, err
	}
	expiring, err := m.config.Stores.Mail.ExpiringTokens(ctx, letter.Org, time.Now())
	if err != nil || len(expiring) == 0 {
		return smtp.Message{}, err
	}
	var lines []string
	for _, one := range expiring[:min(len(expiring), mostTokensListed)] {
		lines = append(lines, fmt.Sprintf("- %q expires on %s", one.Name, moment(one.At)))
	}
	if more := len(expiring) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("- and %d more", more))
	}
	return compose(to, "Tokens of "+slug+" are about to expire", strings.Join(lines, "\n"),
		"Whatever uses one stops working then. Make its replacement here:", m.link("/o/"+slug+"/tokens"),
		"You get this mail as an admin of "+slug+".",
	), nil
}
