package ui

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
)

const (
	flashCookie = "spanglass_flash"
	// Browsers drop a cookie of more than 4 KiB.
	maxFlashBytes = 1000
	// endedMark stands in the cookie for the news that a form came too late. It is no base64.
	endedMark = "."
)

// Done ends a form's post: it redirects to a page of the console, which shows the message once.
// The message travels in a cookie, so it must hold no secret.
func Done(w http.ResponseWriter, r *http.Request, path, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	setFlash(w, base64.RawURLEncoding.EncodeToString([]byte(message[:min(len(message), maxFlashBytes)])), 60)
	redirect(w, r, path)
}

// redirect tells a script in words, as it cannot see where a redirect leads.
func redirect(w http.ResponseWriter, r *http.Request, path string) {
	if FromScript(r) {
		Reply{Tone: Good, Location: path}.Send(w, http.StatusOK)
		return
	}
	http.Redirect(w, r, path, http.StatusSeeOther)
}

// TooLate goes above the middleware that sends a stranger to sign in. It has that page say that
// their form was not saved.
func TooLate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if ViewerOf(r.Context()).Email == "" && r.Method == http.MethodPost && !FromScript(r) {
			setFlash(w, endedMark, 60)
		}
		next.ServeHTTP(w, r)
	})
}

func takeFlash(w http.ResponseWriter, r *http.Request) (message string, ended bool) {
	cookie, err := r.Cookie(flashCookie)
	if err != nil {
		return "", false
	}
	setFlash(w, "", -1)
	decoded, _ := base64.RawURLEncoding.DecodeString(cookie.Value)
	return strings.ToValidUTF8(string(decoded), ""), cookie.Value == endedMark
}

func setFlash(w http.ResponseWriter, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // it holds no secret, and dev serves plain HTTP
		Name: flashCookie, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}
