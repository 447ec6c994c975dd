package ui

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/secret"
	"example.com/spanglass/tenancy/seen"
)

const (
	onceCookie = "spanglass_once_"
	onceParam  = "once"
	// onceLife is time enough to paste a secret somewhere.
	onceLife = 10 * time.Minute
	// mostOnce keeps a request's cookies well within what proxies allow.
	mostOnce = 5

	// ShownBriefly stands beside a secret that Once returned.
	ShownBriefly = "Only this page shows it, for 10 minutes or until you sign out."
)

// sealer serves one request.
type sealer struct {
	keys    *secret.Keyring
	secure  bool
	session string
	// shown and void say what Once found.
	shown, void bool
}

type sealerKey struct{}

func sealerOf(r *http.Request) *sealer {
	if found, ok := r.Context().Value(sealerKey{}).(*sealer); ok {
		return found
	}
	return &sealer{}
}

// Sealing is the middleware that ShowOnce and Once need. It goes below the one that finds the member.
// session returns what differs between sessions.
func Sealing(
	keys *secret.Keyring, public *url.URL, session func(*http.Request) string,
) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			with := &sealer{keys: keys, secure: public.Scheme == "https", session: session(r)}
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), sealerKey{}, with)))
		})
	}
}

// parcel is a secret on its way to the one address that may show it.
type parcel struct {
	Secret, Address string
	Until           int64
}

// holder keeps a parcel from opening in another session, or as anything else of its member's.
func (s *sealer) holder(who principal.Principal) uuid.UUID {
	return uuid.NewSHA1(who.ID, []byte(onceCookie+s.session))
}

func addressOf(page *url.URL) string { return seen.Of(page.Path, page.Query()) }

// ShowOnce ends a post that made a secret: it redirects to a page, which gets the secret from Once.
// The server stores nothing. The browser holds the secret, sealed for this session, so any replica
// can show it again after a reload or Back. A newer secret of the same subject replaces it.
func ShowOnce(w http.ResponseWriter, r *http.Request, path, subject, text string) error {
	with := sealerOf(r)
	who, _ := principal.FromContext(r.Context())
	page, err := url.Parse(path)
	if err != nil {
		return err
	}
	query := page.Query()
	query.Set(onceParam, rand.Text()[:10])
	page.RawQuery = query.Encode()
	plain, err := json.Marshal(parcel{text, addressOf(page), time.Now().Add(onceLife).Unix()})
	if err != nil {
		return err
	}
	sealed, err := with.keys.Seal(who.Org, with.holder(who), plain)
	if err != nil {
		return err
	}
	set := func(name, value string, life time.Duration) {
		http.SetCookie(w, &http.Cookie{ //nolint:gosec // only a loopback server is not Secure
			Name: name, Value: value, Path: Path(r.Context(), ""), MaxAge: int(life.Seconds()),
			Secure: with.secure, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		})
	}
	held := onceCookies(r) // browsers send the oldest first
	for _, old := range held[:max(0, len(held)+1-mostOnce)] {
		set(old.Name, "", -time.Second)
	}
	set(onceCookie+seen.Of(subject), base64.RawURLEncoding.EncodeToString(sealed), onceLife)
	redirect(w, r, page.String())
	return nil
}

// Once returns the secret that ShowOnce sent to this address, or "" if there is none or no longer.
// inForce tells whether it still works: a colleague may have replaced it.
func Once(r *http.Request, inForce func(text string) bool) string {
	with := sealerOf(r)
	if with.keys == nil || !r.URL.Query().Has(onceParam) {
		return ""
	}
	who, _ := principal.FromContext(r.Context())
	for _, cookie := range onceCookies(r) {
		sealed, _ := base64.RawURLEncoding.DecodeString(cookie.Value)
		plain, err := with.keys.Open(who.Org, with.holder(who), sealed)
		var found parcel
		if err != nil || json.Unmarshal(plain, &found) != nil {
			continue
		}
		if found.Address != addressOf(r.URL) || time.Now().Unix() >= found.Until {
			continue
		}
		if with.shown = inForce(found.Secret); with.shown {
			return found.Secret
		}
		with.void = true
	}
	return ""
}

func onceCookies(r *http.Request) (held []*http.Cookie) {
	for _, cookie := range r.Cookies() {
		if strings.HasPrefix(cookie.Name, onceCookie) {
			held = append(held, cookie)
		}
	}
	return held
}
