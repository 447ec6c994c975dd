// Package ui is the console's look and its safety: the layout, the components, the stylesheet and script, the content
// security policy, cross-site form protection, flash messages and error pages.
package ui

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/seen"
)

const (
	// Pages show untrusted telemetry, so nothing inline may run or style, and no script may turn text into markup.
	policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
	ownFormsOnly = "; form-action 'self'"

	maxFormBytes = 1 << 20
	// seenField holds, in a form, the version that its page showed.
	seenField = "seen_version"
	// choicesField holds the ids of what it could name.
	choicesField = "seen_choices"
)

type logKey struct{}

// Protect is the middleware of every page. It sets the security headers, refuses a form that another site posted,
// and parses the others, so a form needs no hidden token and a handler can go straight to r.PostForm.
func Protect(public *url.URL, log *slog.Logger) func(http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	// Behind a proxy that rewrites Host, an older browser's Origin matches only this.
	if err := origins.AddTrustedOrigin(public.Scheme + "://" + public.Host); err != nil {
		log.Error("the public URL is not an origin", "cause", err)
	}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			setHeaders(w.Header(), public.Scheme == "https")
			r = r.WithContext(context.WithValue(r.Context(), logKey{}, log))
			if origins.Check(r) != nil {
				Fail(w, r, fault.New(fault.Forbidden, "this form was sent from another site").
					WithHint("Nothing was changed. Open the console and try again from there."))
				return
			}
			r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
			if r.ParseForm() != nil {
				Fail(w, r, fault.Invalid("the form or the address is malformed, or larger than 1 MiB"))
				return
			}
			if r.PostForm.Has(seenField) {
				r = r.WithContext(seen.NewContext(r.Context(), r.PostForm.Get(seenField)))
			}
			if r.PostForm.Has(choicesField) {
				r = r.WithContext(seen.WithChoices(r.Context(), idsIn(r.PostForm.Get(choicesField))))
			}
			next.ServeHTTP(w, r)
		})
	}
}

func idsIn(text string) (ids []uuid.UUID) {
	for word := range strings.FieldsSeq(text) {
		if id, err := uuid.Parse(word); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

func setHeaders(header http.Header, https bool) {
	header.Set("Content-Security-Policy", policy+ownFormsOnly)
	header.Set("X-Frame-Options", "DENY")
	// Addresses hold queries and one-time links. With no-referrer, our own forms would send a null Origin.
	header.Set("Referrer-Policy", "same-origin")
	if https {
		header.Set("Strict-Transport-Security", "max-age=31536000")
	}
}

// AllowFormRedirect lets the forms of the page about to be drawn end at another site, as consent must. Browsers hold
// every redirect after a post to form-action, and a list cannot cover an IPv6 loopback or a client that redirects on.
func AllowFormRedirect(w http.ResponseWriter) { w.Header().Set("Content-Security-Policy", policy) }

func logOf(ctx context.Context) *slog.Logger {
	if log, ok := ctx.Value(logKey{}).(*slog.Logger); ok {
		return log
	}
	return slog.Default()
}
