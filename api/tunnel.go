package api

import (
	"errors"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/tunnelwire"
	"example.com/spanglass/tenancy/token"
	"example.com/spanglass/tenancy/tunnel"
	"example.com/spanglass/tenancy/tunnel/hub"
)

// tunnelDoor is where tunnels' clients connect, and where replicas relay to them.
type tunnelDoor struct {
	Config
	throttle *throttle
}

func mountTunnels(router chi.Router, config Config, throttle *throttle) {
	door := tunnelDoor{config, throttle}
	router.Get(tunnelwire.Path, door.connect)
	router.Get(hub.RelayPath, door.relay)
}

func (d tunnelDoor) connect(w http.ResponseWriter, r *http.Request) {
	scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		// Not invalid_token, at which a client gives up: its token has not been judged.
		w.Header().Set("WWW-Authenticate", `Bearer realm="spanglass"`)
		writeError(w, http.StatusUnauthorized, "unauthorized", "no token arrived in the header Authorization; a proxy may have stripped it")
		return
	}
	holder, err := d.verify(r, text)
	if err == nil && !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		writeError(w, http.StatusUpgradeRequired, tunnelwire.UpgradeRequired,
			"this is not a WebSocket request; a proxy may have stripped its Upgrade header")
		return
	}
	if err == nil {
		err = d.Tunnels.Accept(w, r, holder)
	}
	rejection, isBad := token.AsRejection(err)
	switch {
	case err == nil:
	case isBad:
		d.throttle.CountFailure(r) // a client must learn that its token is dead, so this only slows the next look-up
		w.Header().Set("WWW-Authenticate", `Bearer realm="spanglass", error="`+tunnelwire.InvalidToken+`"`)
		writeError(w, http.StatusUnauthorized, tunnelwire.InvalidToken, rejection.Reason)
	case errors.Is(err, hub.ErrDraining):
		writeError(w, http.StatusServiceUnavailable, tunnelwire.Draining, err.Error())
	case fault.Is(err, fault.RateLimited):
		writeError(w, http.StatusTooManyRequests, string(fault.RateLimited), err.Error())
	default:
		if r.Context().Err() == nil {
			d.Log.Error("cannot take a tunnel's connection", "error", err)
		}
		writeError(w, http.StatusServiceUnavailable, "temporarily_unavailable", "Spanglass cannot take the connection just now")
	}
}

func (d tunnelDoor) verify(r *http.Request, text string) (*tunnel.Holder, error) {
	key := tunnel.KeyOf(strings.TrimSpace(text))
	if d.Tunnels.Tokens.NeedsLookUp(key) {
		done, err := d.throttle.AwaitTurn(r)
		if err != nil {
			return nil, err
		}
		defer done()
	}
	return d.Tunnels.Tokens.Verify(r.Context(), key)
}

func (d tunnelDoor) relay(w http.ResponseWriter, r *http.Request) {
	switch err := d.Tunnels.Relay(w, r); {
	case fault.Is(err, fault.NotFound):
		writeError(w, http.StatusGone, string(fault.NotFound), err.Error())
	case err != nil:
		writeError(w, http.StatusForbidden, string(fault.Forbidden), err.Error())
	}
}
