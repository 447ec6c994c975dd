package testenv

import (
	"testing"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/connectors/smtp"
	"example.com/spanglass/dev/testenv/mailtest"
)

// Mailbox runs an SMTP server, and returns the option that has a replica send its mail there.
func Mailbox(t testing.TB) (*mailtest.Server, Option) {
	t.Helper()
	box := mailtest.Start(t, nil, false)
	sender, err := smtp.NewSender(smtp.Settings{URL: box.URL(), From: "spanglass@example.test"})
	must(t, err)
	return box, func(config *server.Config) { config.Mail = sender }
}
