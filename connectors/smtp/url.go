package smtp

import (
	"errors"
	"net/url"
	"strconv"
	"strings"

	"github.com/wneessen/go-mail"

	"example.com/spanglass/connectors/egress"
)

// The ports of mail submission, by STARTTLS and by TLS from the start.
const submissionPort, tlsPort = 587, 465

type server struct {
	host               string
	port               int
	user, password     string
	implicitTLS, plain bool
}

// parseURL reads smtp://user:password@host:port. Its errors never repeat the text.
func parseURL(text string) (found server, err error) {
	malformed := errors.New("it must be such as smtp://user:password@host:587, or smtps:// for port 465")
	scheme, rest, _ := strings.Cut(text, "://")
	// Providers hand out passwords with / and ? in them, which people paste as they are.
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		user, password, _ := strings.Cut(rest[:at], ":")
		found.user, found.password, rest = unescaped(user), unescaped(password), rest[at+1:]
	}
	parsed, err := url.Parse(scheme + "://" + rest)
	if err != nil || (parsed.Scheme != "smtp" && parsed.Scheme != "smtps") || parsed.Hostname() == "" ||
		strings.Trim(parsed.Path, "/") != "" {
		return found, malformed
	}
	found.host, found.port, found.implicitTLS = parsed.Hostname(), submissionPort, parsed.Scheme == "smtps"
	if found.implicitTLS {
		found.port = tlsPort
	}
	if parsed.Port() != "" {
		if found.port, err = strconv.Atoi(parsed.Port()); err != nil || found.port < 1 || found.port > 65535 {
			return found, malformed
		}
	}
	found.implicitTLS = found.implicitTLS || found.port == tlsPort
	switch local := egress.IsLoopback(found.host); {
	case parsed.RawQuery == "":
		found.plain = local && !found.implicitTLS
	case parsed.RawQuery == "tls=on":
	case parsed.RawQuery != "tls=off" || found.implicitTLS:
		return found, errors.New("its only options are ?tls=on and, for smtp://, ?tls=off")
	case found.user != "" && !local:
		return found, errors.New("with tls=off the password would cross the network in the clear")
	default:
		found.plain = true
	}
	return found, nil
}

func unescaped(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// options never fall back from TLS: a mail holds a way into an account.
func (s server) options() []mail.Option {
	options := []mail.Option{mail.WithPort(s.port), mail.WithTLSPolicy(mail.TLSMandatory)}
	if s.implicitTLS {
		options = append(options, mail.WithSSL())
	} else if s.plain {
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
	}
	if s.user != "" {
		options = append(options, mail.WithUsername(s.user), mail.WithPassword(s.password),
			mail.WithOpportunisticSMTPAuth(
				mail.SMTPAuthPlain, mail.SMTPAuthLogin, mail.SMTPAuthSCRAMSHA256, mail.SMTPAuthCramMD5))
	}
	return options
}
