package signin

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/connectors/openid"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/web/session"
	"example.com/spanglass/web/ui"
)

const (
	providerPath = "/signin/oidc"
	// CallbackPath follows the public URL in the redirect URI that the operator registers with the provider.
	CallbackPath = providerPath + "/callback"

	tripLife = 15 * time.Minute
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
	if err := p.leave(w, r, trip{Connects: who.ID}); err != nil {
		return p.drawAccount(w, r, err)
	}
	return nil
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
	if err := p.writeTrips(w, append([]trip{begun}, p.readTrips(r)...)); err != nil {
		return err
	}
	http.Redirect(w, r, address(begun.Challenge), http.StatusSeeOther)
	return nil
}

// resume ends the trip that a callback belongs to, which must have gone to that organisation's provider.
// One that has ended before is returned with the error, so that the page can offer it again.
func (p pages) resume(w http.ResponseWriter, r *http.Request, org string) (trip, error) {
	trips := p.readTrips(r)
	at := slices.IndexFunc(trips, func(one trip) bool { return one.State == r.Form.Get("state") && one.Org == org })
	if at < 0 {
		return trip{}, fault.Invalid("this sign-in has expired, or was begun in another browser").WithHint("Start again.")
	}
	resumed := trips[at]
	if time.Now().After(resumed.Expires) {
		return resumed, fault.Invalid("this sign-in has been used, or has expired").WithHint("Start again.")
	}
	trips[at].Challenge, trips[at].Expires = openid.Challenge{State: resumed.State}, time.Time{}
	return resumed, p.writeTrips(w, trips)
}

func (p pages) comeBack(w http.ResponseWriter, r *http.Request) error {
	resumed, err := p.resume(w, r, "")
	if resumed.Connects != uuid.Nil {
		return p.connect(w, r, resumed, err)
	}
	var started person.Session
	if err == nil {
		started, err = p.signInAs(r, resumed)
	}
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

func (p pages) connect(w http.ResponseWriter, r *http.Request, resumed trip, problem error) error {
	who, _ := session.Person(r.Context())
	if who.ID != resumed.Connects {
		return otherAccount()
	}
	if problem != nil {
		return p.drawAccount(w, r, problem)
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
