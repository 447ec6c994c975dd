package signin

import (
	"encoding/base64"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"example.com/spanglass/connectors/openid"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/secret"
	"example.com/spanglass/web/session"
	"example.com/spanglass/web/ui"
)

const (
	providerPath = "/signin/oidc"
	// CallbackPath follows the public URL in the redirect URI that the operator registers with the provider.
	CallbackPath = providerPath + "/callback"

	tripCookie = "spanglass_oidc"
	tripLife   = 15 * time.Minute
	// A longer path would take the cookie past the 4 KiB that browsers keep.
	maxNextBytes = 2400
)

// trip is a visit to the provider. It travels in a signed cookie, so any replica can end it, but only for the
// browser that began it.
type trip struct {
	openid.Challenge
	Next string
	// Org is the organisation whose provider it goes to, or empty for the operator's.
	Org string
	// Connects is the signed-in person who asked for it, or zero for a sign-in.
	Connects uuid.UUID
	// Agreed is the address at an organisation's provider that they agreed to link, if any.
	Agreed  string `json:",omitempty"`
	Expires time.Time
}

func (p pages) leaveToSignIn(w http.ResponseWriter, r *http.Request) error {
	return p.leave(w, r, trip{Next: nextOf(r)})
}

// nextOf is where a trip is to lead afterwards.
func nextOf(r *http.Request) string {
	next := session.SafeNext(r.URL.Query().Get("next"))
	if len(next) > maxNextBytes {
		return "/"
	}
	return strings.ToValidUTF8(next, "")
}

func (p pages) leaveToConnect(w http.ResponseWriter, r *http.Request) error {
	who, _ := session.Person(r.Context())
	return p.leave(w, r, trip{Connects: who.ID})
}

func (p pages) leave(w http.ResponseWriter, r *http.Request, begun trip) error {
	found, err := p.provider.discover(r.Context())
	if err != nil {
		return providerFailed(err)
	}
	return p.depart(w, r, begun, found.Address)
}

func (p pages) depart(w http.ResponseWriter, r *http.Request, begun trip, address func(openid.Challenge) string) error {
	begun.Challenge, begun.Expires = openid.NewChallenge(), time.Now().Add(tripLife)
	content, err := json.Marshal(begun)
	if err != nil {
		return err
	}
	signed := slices.Concat(p.keys.Sign(tripCookie, content), content)
	p.sessions.SetCookie(w, tripCookie, base64.RawURLEncoding.EncodeToString(signed), tripLife)
	http.Redirect(w, r, address(begun.Challenge), http.StatusSeeOther)
	return nil
}

// resume ends the trip that a callback belongs to, which must have gone to that organisation's provider.
func (p pages) resume(w http.ResponseWriter, r *http.Request, org string) (trip, error) {
	resumed, ok := p.readTrip(r)
	if !ok || resumed.Org != org {
		return trip{}, fault.Invalid("this sign-in has expired, or was begun in another browser or tab").WithHint("Start again.")
	}
	p.sessions.ClearCookie(w, tripCookie)
	return resumed, nil
}

func (p pages) readTrip(r *http.Request) (resumed trip, ok bool) {
	signed, err := base64.RawURLEncoding.DecodeString(p.sessions.Cookie(r, tripCookie))
	if err != nil || len(signed) < secret.TagBytes {
		return trip{}, false
	}
	tag, content := signed[:secret.TagBytes], signed[secret.TagBytes:]
	if !p.keys.Verify(tripCookie, content, tag) || json.Unmarshal(content, &resumed) != nil {
		return trip{}, false
	}
	return resumed, resumed.State == r.Form.Get("state") && time.Now().Before(resumed.Expires)
}

func (p pages) comeBack(w http.ResponseWriter, r *http.Request) error {
	resumed, err := p.resume(w, r, "")
	if err != nil {
		return err
	}
	if resumed.Connects != uuid.Nil {
		return p.connect(w, r, resumed)
	}
	started, err := p.signInAs(r, resumed)
	if err != nil {
		form := p.entrance(r)
		form.next, form.problem = resumed.Next, err
		ui.RenderOutcome(w, r, err, signInPage(form))
		return nil
	}
	return p.arrive(w, r, started, resumed.Next)
}

func (p pages) signInAs(r *http.Request, resumed trip) (person.Session, error) {
	identity, err := p.identify(r, resumed)
	if err != nil {
		return person.Session{}, err
	}
	var offer person.Offer
	if code, invited := strings.CutPrefix(resumed.Next, person.InvitationPath); invited {
		if offer, err = p.people.Offer(r.Context(), code); err != nil {
			return person.Session{}, err
		}
	}
	return p.people.SignInAs(r.Context(), identity, offer)
}

func (p pages) connect(w http.ResponseWriter, r *http.Request, resumed trip) error {
	who, _ := session.Person(r.Context())
	if who.ID != resumed.Connects {
		return otherAccount()
	}
	identity, err := p.identify(r, resumed)
	if err != nil {
		return p.drawAccount(w, r, err)
	}
	started, err := p.people.Connect(r.Context(), who, identity)
	if err != nil {
		return p.drawAccount(w, r, err)
	}
	if err := p.sessions.Start(w, r, started); err != nil {
		return err
	}
	ui.Done(w, r, "/account", "You can now sign in with %s. Your other browsers are signed out.", p.provider.name)
	return nil
}

func otherAccount() error {
	return fault.New(fault.Forbidden, "you are no longer signed in to the account that asked for this")
}

func (p pages) identify(r *http.Request, resumed trip) (person.Identity, error) {
	if err := refusalIn(r); err != nil {
		return person.Identity{}, err
	}
	identity, err := p.provider.identify(r.Context(), resumed.Challenge, r.Form.Get("code"))
	if err != nil {
		return person.Identity{}, providerFailed(err)
	}
	return identity, nil
}

// refusalIn returns the error that a provider sent the browser back with, if any.
func refusalIn(r *http.Request) error {
	if refusal := r.Form.Get("error"); refusal != "" {
		return fault.New(fault.Forbidden, "the identity provider did not sign you in (%.60s)", refusal).
			WithHint("%.300s", r.Form.Get("error_description"))
	}
	return nil
}

// providerFailed is an internal error, which is logged: only the operator can mend the cause.
func providerFailed(cause error) error {
	return fault.New(fault.Internal, "single sign-on failed").
		WithHint("Try again. If it keeps failing, the cause is in the server's log.").
		WithCause(errors.Join(cause, errors.Unwrap(cause)))
}
