package ui

import (
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Reply is what a page's own script gets in place of a page. The script shows it as text.
type Reply struct {
	Tone    Tone   `json:"tone"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	// Location is the page to go on to, after a form that was saved.
	Location string `json:"location,omitempty"`
	// Offer is where a way around the problem starts, for a form that has a place for that.
	Offer string `json:"offer,omitempty"`
}

// FromScript reports whether a request wants a Reply.
func FromScript(r *http.Request) bool { return r.Header.Get("Accept") == "application/json" }

// Send writes the reply.
func (reply Reply) Send(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, reply, jsontext.AllowInvalidUTF8(true), jsontext.EscapeForHTML(true))
}
