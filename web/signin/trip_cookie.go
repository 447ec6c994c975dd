package signin

import (
	"encoding/base64"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/tenancy/secret"
)

const (
	tripCookie = "spanglass_oidc"
	// The cookie outlasts its trips, so that starting one again leads where it was meant to.
	tripCookieLife = 24 * time.Hour
	// mostTrips lets a few tabs each have one.
	mostTrips = 3
	// In base64 and with its name, this is within the 4 KiB that browsers keep of a cookie.
	maxTripCookieBytes = 3040
)

// tripLog is the cookie's content.
type tripLog struct {
	trip
	Earlier []trip `json:",omitempty"`
}

// readTrips returns the browser's latest trips, newest first.
func (p pages) readTrips(r *http.Request) []trip {
	signed, err := base64.RawURLEncoding.DecodeString(p.sessions.Cookie(r, tripCookie))
	if err != nil || len(signed) < secret.TagBytes {
		return nil
	}
	var log tripLog
	tag, content := signed[:secret.TagBytes], signed[secret.TagBytes:]
	if !p.keys.Verify(tripCookie, content, tag) || json.Unmarshal(content, &log) != nil {
		return nil
	}
	return append([]trip{log.trip}, log.Earlier...)
}

// writeTrips keeps the first trip, and as many of the others as fit.
func (p pages) writeTrips(w http.ResponseWriter, trips []trip) error {
	for kept := min(len(trips), mostTrips); ; kept-- {
		content, err := json.Marshal(tripLog{trips[0], trips[1:kept]})
		if err != nil {
			return err
		}
		signed := slices.Concat(p.keys.Sign(tripCookie, content), content)
		if len(signed) <= maxTripCookieBytes || kept == 1 {
			p.sessions.SetCookie(w, tripCookie, base64.RawURLEncoding.EncodeToString(signed), tripCookieLife)
			return nil
		}
	}
}
