package apps

import (
	"net/http"
	"net/url"
	"time"

	"example.com/spanglass/tenancy/seen"
	"example.com/spanglass/web/ui"
)

// What a person has chosen for a request is kept in a cookie, so that a reload, Back or a sign-in does not
// widen it again. In the address, an app could tick scopes that write.
const (
	draftCookie = "spanglass_consent"
	draftLife   = 15 * time.Minute
)

// draftKey ties a draft to one account, and to one request in any organisation.
func draftKey(asked request, account string) string { return seen.Of(asked.in(""), account) }

// keepDraft needs no session, as that may be what has ended.
func (a authorizer) keepDraft(w http.ResponseWriter, r *http.Request, asked request) {
	draft := url.Values{"of": {draftKey(asked, ui.NamedAccount(r))}}
	for _, name := range []string{"decision", "scope", "team"} {
		draft[name] = r.PostForm[name]
	}
	a.sessions.SetCookie(w, draftCookie, draft.Encode(), draftLife)
}

// choices returns the form as it was last posted, or nil if it never was.
func (a authorizer) choices(r *http.Request, asked request) url.Values {
	if r.Method == http.MethodPost {
		return r.PostForm
	}
	draft, _ := url.ParseQuery(a.sessions.Cookie(r, draftCookie))
	if draft.Get("of") != draftKey(asked, ui.ViewerOf(r.Context()).Email) {
		return nil
	}
	return draft
}
