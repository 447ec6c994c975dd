package smtp_test

import (
	"crypto/x509"
	"errors"
	"net/http/httptest"
	"strings"
	"testing"

	"example.com/spanglass/connectors/smtp"
	"example.com/spanglass/dev/testenv/mailtest"
)

const from, to = "spanglass@example.test", "ana@example.test"

func TestSettingsAreChecked(t *testing.T) {
	for url, want := range map[string]string{
		"":                                       "needs both",
		"mail.example.test:587":                  "smtp://user",
		"https://u:hunter2@mail.example.test":    "smtp://user",
		"smtp://u:hunter2@mail.example.test:0":   "smtp://user",
		"smtp://u:hunter2@example.test?tls=off":  "in the clear",
		"smtps://u:hunter2@example.test?tls=off": "only options",
		"smtp://u:hunter2@example.test?ssl=1":    "only options",
	} {
		_, err := smtp.NewSender(smtp.Settings{URL: url, From: from})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v, want %q", url, err, want)
		}
	}
	if _, err := smtp.NewSender(smtp.Settings{URL: "smtp://example.test", From: "Spanglass"}); err == nil {
		t.Error("a sender with no address was taken")
	}
	if sender, err := smtp.NewSender(smtp.Settings{}); sender != nil || err != nil {
		t.Errorf("no settings gave %v, %v", sender, err)
	}
}

func TestMailGoesOnlyWhereItIsSafe(t *testing.T) {
	borrowed := httptest.NewTLSServer(nil)
	borrowed.Close()
	roots, secure := x509.NewCertPool(), borrowed.TLS.Clone()
	roots.AddCert(borrowed.Certificate())
	secure.NextProtos = nil
	plain, starting, implicit := mailtest.Start(t, nil, false), mailtest.Start(t, secure, false), mailtest.Start(t, secure, true)
	for name, test := range map[string]struct {
		box     *mailtest.Server
		url     string
		roots   *x509.CertPool
		arrives bool
	}{
		"loopback":             {plain, plain.URL(), nil, true},
		"an escaped password":  {plain, strings.Replace(plain.URL(), "pa/ss?", "pa%2Fss%3F", 1), nil, true},
		"STARTTLS":             {starting, starting.URL() + "?tls=on", roots, true},
		"TLS from the start":   {implicit, strings.Replace(implicit.URL(), "smtp:", "smtps:", 1), roots, true},
		"STARTTLS not offered": {plain, plain.URL() + "?tls=on", roots, false},
		"an unknown CA":        {starting, starting.URL() + "?tls=on", x509.NewCertPool(), false},
		"a wrong password":     {plain, strings.Replace(plain.URL(), "w0rd", "x", 1), nil, false},
	} {
		sender, err := smtp.NewSender(smtp.Settings{URL: test.url, From: from, Roots: test.roots})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		err = sender.Send(t.Context(), smtp.Message{To: to, Subject: name + "\r\nBcc: eve@example.test", Body: "é\n.\nend\n"})
		if (err == nil) != test.arrives || errors.Is(err, smtp.ErrRefused) {
			t.Fatalf("%s: %v", name, err)
		}
		if test.arrives {
			if got := test.box.Take(t, to, name); got.Body != "é\n.\nend\n" || got.Header.Get("Bcc") != "" {
				t.Errorf("%s: arrived as %+v", name, got)
			}
		}
	}

	sender, _ := smtp.NewSender(smtp.Settings{URL: plain.URL(), From: from})
	plain.Refuse(to, 451, 550)
	for _, final := range []bool{false, true} {
		if err := sender.Send(t.Context(), smtp.Message{To: to}); err == nil || errors.Is(err, smtp.ErrRefused) != final {
			t.Errorf("a refusal that is final (%v) gave %v", final, err)
		}
	}
}
