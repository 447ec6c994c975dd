// Package mailtest runs a real SMTP server on loopback, which wants a password and keeps what it is sent.
package mailtest

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

// The account that the server accepts. Its password has what a URL would usually escape.
const User, Password = "spanglass@example.test", "pa/ss?w0rd+" //nolint:gosec // of a server that a test starts

// patience is only ever used up by a failing test.
const patience = time.Minute

// Mail is a message as its reader sees it.
type Mail struct {
	To, Subject, Body string
	Header            mail.Header
}

var link = regexp.MustCompile(`https?://\S+`)

// Link returns the first link in the body.
func (m Mail) Link() string { return link.FindString(m.Body) }

// Server is a running server.
type Server struct {
	// Address is its host and port.
	Address string

	mu       sync.Mutex
	unread   []Mail
	refusals map[string][]int
}

// Start runs a server until the test ends. With a certificate it offers STARTTLS, or if implicit speaks only TLS.
func Start(t testing.TB, secure *tls.Config, implicit bool) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{Address: listener.Addr().String(), refusals: map[string][]int{}}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &session{server: s}, nil }))
	server.TLSConfig, server.AllowInsecureAuth = secure, secure == nil
	if implicit {
		listener = tls.NewListener(listener, secure)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _, _ = server.Close(), listener.Close() })
	return s
}

// URL is the server as SPANGLASS_SMTP_URL names it.
func (s *Server) URL() string { return "smtp://" + User + ":" + Password + "@" + s.Address }

// Refuse answers the next mails to an address with these codes.
func (s *Server) Refuse(to string, codes ...int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusals[to] = codes
}

// Take waits for the oldest unread mail to an address with some words in its subject.
func (s *Server) Take(t testing.TB, to, subject string) Mail {
	t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		s.mu.Lock()
		at := slices.IndexFunc(s.unread, func(m Mail) bool { return m.To == to && strings.Contains(m.Subject, subject) })
		if at >= 0 {
			defer s.mu.Unlock()
			found := s.unread[at]
			s.unread = slices.Delete(s.unread, at, at+1)
			return found
		}
		s.mu.Unlock()
	}
	t.Fatalf("no mail about %q reached %s, who has %+v", subject, to, s.Unread(to))
	return Mail{}
}

// Unread returns what an address has been sent and no test has taken.
func (s *Server) Unread(to string) []Mail {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.unread), func(m Mail) bool { return m.To != to })
}

type session struct {
	server   *Server
	signedIn bool
	to       string
}

func (*session) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if s.signedIn = user == User && password == Password; !s.signedIn {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *session) Mail(string, *smtp.MailOptions) error {
	if !s.signedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	if codes := s.server.refusals[to]; len(codes) > 0 {
		s.server.refusals[to] = codes[1:]
		return &smtp.SMTPError{Code: codes[0], Message: "not now, or not here"}
	}
	s.to = to
	return nil
}

func (s *session) Data(data io.Reader) error {
	message, err := mail.ReadMessage(data)
	if err != nil {
		return err
	}
	body, bodyErr := io.ReadAll(quotedprintable.NewReader(message.Body))
	subject, subjectErr := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	s.server.unread = append(s.server.unread, Mail{
		To: s.to, Subject: subject, Body: string(bytes.ReplaceAll(body, []byte("\r"), nil)), Header: message.Header,
	})
	return errors.Join(bodyErr, subjectErr)
}

func (*session) Reset()        {}
func (*session) Logout() error { return nil }
