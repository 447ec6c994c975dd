package ui

import (
	"net/http"

	"example.com/spanglass/internal/fault"
)

// accountField names, in a form, the account that its page was drawn for.
const accountField = "signed_in_as"

// NamedAccount returns the account that a posted form's page named, until TakeAccount removes it.
func NamedAccount(r *http.Request) string { return r.PostForm.Get(accountField) }

// TakeAccount removes from a posted form the account that its page named, and fails if the browser
// has signed in as another since: all of its tabs share one cookie. This guards a person against a
// slip, and is no proof of origin, so a form that names no account passes.
func TakeAccount(r *http.Request) error {
	named, current := NamedAccount(r), ViewerOf(r.Context()).Email
	r.PostForm.Del(accountField)
	r.Form.Del(accountField)
	if named == "" || current == "" || named == current {
		return nil
	}
	return fault.New(fault.Conflict, "that page was for %.254s, but you are now signed in as %s",
		named, current).
		WithHint("Nothing was changed. Check that this is the account you mean before you try again.")
}

// SameAccount is the middleware that refuses a form for which TakeAccount fails.
func SameAccount(next http.Handler) http.Handler {
	return Handle(func(w http.ResponseWriter, r *http.Request) error {
		err := TakeAccount(r)
		if err == nil {
			next.ServeHTTP(w, r)
		}
		return err
	})
}
