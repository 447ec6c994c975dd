package datasource

import (
	"cmp"
	"net/http"
	"strings"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/tunnel/via"
)

// Settings are where a datasource is and how to authenticate, as an admin enters them. In an update, what is
// left nil keeps its stored value, and an empty value clears it.
type Settings struct {
	URL *string
	// Tunnel is the name of the one to go through.
	Tunnel *string
	// Mode is guessed from the other fields when a new datasource has none.
	Mode *string
	// Secret is a bearer token, user:password, client_id:client_secret, or AWS keys.
	Secret      *string
	TokenURL    *string
	OAuthScopes []string
	// Region is for SigV4, and is taken from the URL if that names one.
	Region  *string
	Headers map[string]string
	// CA, ClientCert and ClientKey are PEM.
	CA         *string
	ClientCert *string
	ClientKey  *string
}

// target is a datasource's settings once complete and checked.
type target struct {
	site
	auth egress.Auth
}

// site is where a backend is. The same URL is another backend on another network.
type site struct {
	url    string
	tunnel via.Tunnel
}

// apply lays the settings over what is stored, which is the zero target for a new datasource.
func (s Settings) apply(kind Kind, stored target, tunnels via.Tunnels) (next target, err error) {
	if value(s.ClientKey, "") == "" && strings.Contains(value(s.ClientCert, ""), "PRIVATE KEY-----") {
		s.ClientKey = s.ClientCert // one PEM file holds both
	}
	next = stored
	if next.tunnel, err = tunnels.Choose(s.Tunnel, stored.tunnel); err != nil {
		return target{}, err
	}
	if s.URL != nil || stored.url == "" {
		var inURL string
		address := strings.TrimSpace(value(s.URL, ""))
		if usesTLS := value(s.CA, stored.auth.CA)+value(s.ClientCert, stored.auth.ClientCert) != ""; usesTLS && address != "" && !strings.Contains(address, "://") {
			address = "https://" + address
		}
		if next.url, inURL, err = normalURL(kind, address); err != nil {
			return target{}, err
		}
		if inURL != "" {
			if value(s.Secret, "") != "" {
				return target{}, fault.Invalid("the URL holds a user and password, and a secret is given too: give one of them")
			}
			s.Secret = &inURL
			if value(s.Mode, "") == "" {
				s.Mode = new(string(egress.Basic))
			}
		}
	}
	if err := s.applyAuth(kind, &next); err != nil {
		return target{}, err
	}
	switch {
	case stored.url == "":
	case next.url != stored.url || next.auth.TokenURL != stored.auth.TokenURL:
		err = s.requireFreshSecrets(next.auth, "to a new URL")
	case next.tunnel != stored.tunnel:
		err = s.requireFreshSecrets(next.auth, "another way when the tunnel changes")
	}
	if err != nil {
		return target{}, err
	}
	return next, next.auth.Validate()
}

func (s Settings) applyAuth(kind Kind, next *target) error {
	auth := &next.auth
	auth.Secret = strings.TrimSpace(strings.TrimPrefix(value(s.Secret, auth.Secret), "\ufeff"))
	auth.TokenURL = value(s.TokenURL, auth.TokenURL)
	auth.CA = value(s.CA, auth.CA)
	auth.ClientCert, auth.ClientKey = value(s.ClientCert, auth.ClientCert), value(s.ClientKey, auth.ClientKey)
	if s.OAuthScopes != nil {
		auth.Scopes = s.OAuthScopes
	}
	if s.Headers != nil {
		auth.Headers = map[string]string{}
		for name, text := range s.Headers {
			auth.Headers[http.CanonicalHeaderKey(strings.TrimSpace(name))] = strings.TrimSpace(text)
		}
	}
	if auth.TokenURL != "" {
		parsed, err := egress.ParseURL(auth.TokenURL)
		if err != nil {
			return fault.Invalid("token URL: %v", err)
		}
		auth.TokenURL = parsed.String()
	}
	if err := s.applyMode(kind, next); err != nil {
		return err
	}
	return s.applySigV4(kind, next)
}

func (s Settings) applyMode(kind Kind, next *target) error {
	auth := &next.auth
	asked := egress.Mode(strings.ToLower(strings.TrimSpace(value(s.Mode, ""))))
	if driver := kind.driver(); driver.ownSecret != "" {
		secret, ok := driver.readSecret(auth.Secret)
		if !ok || (asked != "" && asked != driver.ownMode) {
			return fault.Invalid("%s needs a secret of the form %s, and no other auth", kind.Title(), driver.ownSecret)
		}
		auth.Mode, auth.Secret = egress.Connector, secret
		return nil
	}
	switch isUnset := auth.Mode == "" || auth.Mode == egress.None; {
	case asked == egress.Connector:
		return fault.Invalid("auth %q is not one of none, basic, bearer, oauth2, sigv4", asked)
	case asked != "":
		auth.Mode = asked
	case auth.Secret == "":
		auth.Mode = egress.None
	case auth.TokenURL != "":
		auth.Mode = egress.OAuth2
	case value(s.Region, "") != "", isUnset && egress.RegionOf(next.url) != "":
		auth.Mode = egress.SigV4
	case isUnset:
		auth.Mode = egress.Bearer
	}
	// A change of mode drops what only the old one used.
	if auth.Mode == egress.None && s.Secret == nil {
		auth.Secret = ""
	}
	if auth.Mode != egress.OAuth2 && s.TokenURL == nil && s.OAuthScopes == nil {
		auth.TokenURL, auth.Scopes = "", nil
	}
	if auth.Mode == egress.Bearer {
		auth.Secret = egress.BareToken(auth.Secret)
	}
	return nil
}

func (s Settings) applySigV4(kind Kind, next *target) (err error) {
	auth, given := &next.auth, strings.ToLower(strings.TrimSpace(value(s.Region, "")))
	if auth.Mode != egress.SigV4 {
		auth.Region = given
		return nil
	}
	if !kind.TakesSigV4() {
		return fault.Invalid("auth sigv4 is for Amazon's Prometheus and its Alertmanager, not for %s", kind.Title())
	}
	inURL := egress.RegionOf(next.url)
	if given != "" && inURL != "" && given != inURL {
		return fault.Invalid("the URL is in region %s, and another is given", inURL)
	}
	if s.Region != nil {
		auth.Region = given
	}
	auth.Region = cmp.Or(inURL, auth.Region)
	auth.Secret, err = egress.BareKeys(auth.Secret)
	return err
}

// TakesSigV4 holds for what Amazon Managed Service for Prometheus offers.
func (k Kind) TakesSigV4() bool { return k == Prometheus || k == Alertmanager }

// requireFreshSecrets stops someone who may edit a datasource from having its stored secrets sent to a server of
// their own.
func (s Settings) requireFreshSecrets(auth egress.Auth, where string) error {
	var stale []string
	if auth.Secret != "" && s.Secret == nil {
		stale = append(stale, "the secret")
	}
	if len(auth.Headers) > 0 && s.Headers == nil {
		stale = append(stale, "the headers")
	}
	if auth.ClientKey != "" && s.ClientKey == nil {
		stale = append(stale, "the client key")
	}
	if stale != nil {
		return fault.Invalid("a stored secret is never sent %s: enter %s again", where, strings.Join(stale, " and "))
	}
	return nil
}

// normalURL returns the base that API paths are appended to, and any user:password that was pasted in it.
func normalURL(kind Kind, text string) (base, credentials string, err error) {
	parsed, err := egress.ParseURL(text)
	if err != nil {
		return "", "", err
	}
	path := strings.TrimRight(parsed.EscapedPath(), "/")
	prefix := kind.driver().basePath(path)
	// A query after a known API or page path is what somebody last looked at. Any other was meant, and cannot be kept.
	if parsed.RawQuery != "" && prefix == path {
		return "", "", fault.Invalid("the URL has a query (?...), which is not sent on; give credentials as a secret or a header")
	}
	if parsed.User != nil {
		password, _ := parsed.User.Password()
		credentials = parsed.User.Username() + ":" + password
	}
	return parsed.Scheme + "://" + strings.ReplaceAll(parsed.Host, "%", "%25") + prefix, credentials, nil
}

// ParseHeaders reads "Name: value" lines. Blank lines and # comments are skipped. Its errors never hold a value.
func ParseHeaders(lines []string) (map[string]string, error) {
	headers := map[string]string{}
	for i, line := range lines {
		if line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")); line == "" || line[0] == '#' {
			continue
		}
		name, text, ok := strings.Cut(line, ":")
		name = http.CanonicalHeaderKey(strings.TrimSpace(name))
		if !ok || name == "" {
			return nil, fault.Invalid("header %d is not of the form Name: value", i+1)
		}
		if _, repeated := headers[name]; repeated {
			return nil, fault.Invalid("header %d has the same name as an earlier one", i+1)
		}
		headers[name] = strings.TrimSpace(text)
	}
	return headers, nil
}

func value(given *string, otherwise string) string {
	if given == nil {
		return otherwise
	}
	return *given
}
