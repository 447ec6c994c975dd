package session

import (
	"net/http"
	"time"

	"example.com/spanglass/internal/clientaddr"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/seen"
)

const (
	sessionCookie = "spanglass_session"
	markCookie    = "spanglass_browser"
	markLife      = 365 * 24 * time.Hour
)

// Start gives the browser a session, and ends the one that it had.
func (m *Manager) Start(w http.ResponseWriter, r *http.Request, started person.Session) error {
	if err := m.endPresented(r); err != nil {
		return err
	}
	m.SetCookie(w, sessionCookie, started.Secret, time.Until(started.ExpiresAt))
	if started.Mark != "" {
		m.SetCookie(w, markCookie, started.Mark, markLife)
	}
	return nil
}

// End signs the browser out.
func (m *Manager) End(w http.ResponseWriter, r *http.Request) error {
	if err := m.endPresented(r); err != nil {
		return err
	}
	m.ClearCookie(w, sessionCookie)
	return nil
}

func (m *Manager) endPresented(r *http.Request) error {
	if secret := m.Cookie(r, sessionCookie); secret != "" {
		return m.people.EndSession(r.Context(), secret)
	}
	return nil
}

// Fingerprint differs between sessions, and opens none.
func (m *Manager) Fingerprint(r *http.Request) string { return seen.Of(m.Cookie(r, sessionCookie)) }

// Client describes the browser to the password throttle.
func (m *Manager) Client(r *http.Request) person.Client {
	return person.Client{Source: clientaddr.Source(r), Mark: m.Cookie(r, markCookie)}
}

// SetCookie sets a cookie that scripts cannot read. It is Lax and not Strict, because agents and identity providers
// send the browser here from other sites.
func (m *Manager) SetCookie(w http.ResponseWriter, name, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // only a loopback server is not Secure
		Name: m.fullName(name), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		Secure: m.secure, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}

// ClearCookie removes what SetCookie set.
func (m *Manager) ClearCookie(w http.ResponseWriter, name string) {
	m.SetCookie(w, name, "", -time.Second)
}

// Cookie returns what SetCookie set, or nothing.
func (m *Manager) Cookie(r *http.Request, name string) string {
	cookie, err := r.Cookie(m.fullName(name))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// fullName has the prefix that stops a sibling domain from planting the cookie. Browsers allow it only over HTTPS.
func (m *Manager) fullName(name string) string {
	if m.secure {
		return "__Host-" + name
	}
	return name
}
