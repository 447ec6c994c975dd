// Package smtp hands mail to the operator's own server, which is therefore not behind the egress guard.
package smtp

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	netmail "net/mail"
	"strings"
	"time"

	"github.com/wneessen/go-mail"
)

// stepTimeout bounds each step of the conversation with the server.
const stepTimeout = 15 * time.Second

// ErrRefused marks a mail that the server will never take, such as one to an unknown mailbox.
var ErrRefused = errors.New("the mail server refused it for good")

// Settings name the server and the sender. With neither, there is no mail.
type Settings struct {
	URL, From string
	// Hello is the name by which Spanglass introduces itself.
	Hello string
	// Roots, unless nil, replaces the system's CAs.
	Roots *x509.CertPool
}

// Sender sends mail, on a new connection each time.
type Sender struct {
	host    string
	from    *netmail.Address
	options []mail.Option
}

// NewSender checks the settings, and returns nil if there are none. It does not dial.
func NewSender(settings Settings) (*Sender, error) {
	address, from := strings.TrimSpace(settings.URL), strings.TrimSpace(settings.From)
	if address == "" && from == "" {
		return nil, nil
	} else if address == "" || from == "" {
		return nil, errors.New("mail needs both SPANGLASS_SMTP_URL and SPANGLASS_MAIL_FROM")
	}
	server, err := parseURL(address)
	if err != nil {
		return nil, fmt.Errorf("SPANGLASS_SMTP_URL: %w", err)
	}
	sender := &Sender{host: server.host, options: server.options()}
	if sender.from, err = netmail.ParseAddress(from); err != nil {
		return nil, fmt.Errorf("SPANGLASS_MAIL_FROM: %q is not such as Spanglass <spanglass@example.com>", from)
	}
	if sender.from.Name == "" {
		sender.from.Name = "Spanglass"
	}
	sender.options = append(sender.options, mail.WithTimeout(stepTimeout),
		mail.WithTLSConfig(&tls.Config{ServerName: server.host, RootCAs: settings.Roots, MinVersion: tls.VersionTLS12}))
	if settings.Hello != "" {
		sender.options = append(sender.options, mail.WithHELO(settings.Hello))
	}
	return sender, nil
}

// Message is a mail in plain text.
type Message struct {
	To, Subject, Body string
}

// Send returns once the server has taken the message.
func (s *Sender) Send(ctx context.Context, message Message) error {
	written := mail.NewMsg(mail.WithNoDefaultUserAgent())
	written.FromMailAddress(s.from)
	if err := written.To(message.To); err != nil {
		return errors.Join(ErrRefused, err)
	}
	written.Subject(message.Subject)
	written.SetGenHeader("Auto-Submitted", "auto-generated") // so that no absence notice comes back
	written.SetBodyString(mail.TypeTextPlain, message.Body)
	client, err := mail.NewClient(s.host, s.options...)
	if err != nil {
		return err
	}
	err = client.DialAndSendWithContext(ctx, written)
	if written.IsDelivered() {
		return nil // whatever went wrong at parting, another try would send it twice
	}
	if failure, ok := errors.AsType[*mail.SendError](err); ok && failure.ErrorCode() >= 500 {
		return errors.Join(ErrRefused, err)
	}
	return err
}
