package ui

import (
	"bytes"
	"context"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"example.com/spanglass/internal/fault"
)

// frame is what the layout and the components know of the request that they are drawn for.
type frame struct {
	path, theme, flash string
	ids                int
	// answers is the page whose post this one answers, if any.
	answers string
	// ended says that a form came after its session, and spent that a secret is no longer shown.
	ended, spent bool
	// void says that the reason is that the secret no longer works.
	void bool
}

type frameKey struct{}

func frameOf(ctx context.Context) *frame {
	if found, ok := ctx.Value(frameKey{}).(*frame); ok {
		return found
	}
	return &frame{}
}

// NewID returns an element id that is unique within the page being drawn.
func NewID(ctx context.Context) string {
	page := frameOf(ctx)
	page.ids++
	return "e" + strconv.Itoa(page.ids)
}

// Render sends a page. It is drawn in full first, so that a failure never leaves half of one.
func Render(w http.ResponseWriter, r *http.Request, status int, page templ.Component) {
	drawn := &frame{path: r.URL.Path, theme: "auto", answers: formPage(r)}
	drawn.flash, drawn.ended = takeFlash(w, r)
	drawn.spent, drawn.void = r.URL.Query().Has(onceParam) && !sealerOf(r).shown, sealerOf(r).void
	if chosen, err := r.Cookie("spanglass_theme"); err == nil && (chosen.Value == "light" || chosen.Value == "dark") {
		drawn.theme = chosen.Value
	}
	var body bytes.Buffer
	if err := page.Render(context.WithValue(r.Context(), frameKey{}, drawn), &body); err != nil {
		if r.Context().Err() == nil {
			logOf(r.Context()).Error("a page could not be drawn", "cause", err)
		}
		http.Error(w, "Spanglass failed; the cause is in its log", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w)
}

// formPage is the page of this site from which a request was posted, or "".
func formPage(r *http.Request) string {
	page, err := url.Parse(r.Referer())
	if r.Method != http.MethodPost || err != nil || page.Host == "" || strings.HasPrefix(page.Path, "//") {
		return ""
	}
	// Behind a proxy that rewrites Host, only the browser can tell.
	if page.Host != r.Host && r.Header.Get("Sec-Fetch-Site") != "same-origin" {
		return ""
	}
	return page.RequestURI()
}

// RenderOutcome sends a page that shows err, which may be nil.
func RenderOutcome(w http.ResponseWriter, r *http.Request, err error, page templ.Component) {
	sayWhenToRetry(w, err)
	Render(w, r, Status(err), page)
}

func sayWhenToRetry(w http.ResponseWriter, err error) {
	if err != nil && fault.From(err).RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(fault.From(err).RetryAfter.Seconds()))))
	}
}

// Handle adapts a handler that returns an error, which is shown as an error page.
func Handle(serve func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := serve(w, r); err != nil {
			Fail(w, r, err)
		}
	}
}

// Fail sends the error page for err, with only its safe message.
func Fail(w http.ResponseWriter, r *http.Request, err error) {
	if FromScript(r) {
		sayWhenToRetry(w, err)
		Failure(r.Context(), err).Send(w, Status(err))
		return
	}
	RenderOutcome(w, r, err, errorPage(Status(err), Safe(r.Context(), err)))
}

// Failure is the Reply for err, with only its safe message.
func Failure(ctx context.Context, err error) Reply {
	safe := Safe(ctx, err)
	return Reply{Tone: Bad, Message: Sentence(safe.Message), Hint: safe.Hint}
}

// NotFound sends the one page for all that does not exist or is not the viewer's to know of.
func NotFound(w http.ResponseWriter, r *http.Request) {
	Fail(w, r, fault.New(fault.NotFound, "there is nothing at this address, or you have no access to it").
		WithHint("Check the link, or ask an admin of the organisation for an invitation."))
}

// Safe returns what may be shown of err, and logs the cause of one that is Spanglass's own fault.
func Safe(ctx context.Context, err error) *fault.Error {
	safe := fault.From(err)
	if safe.Kind == fault.Internal && safe.Cause != nil {
		logOf(ctx).Error("a console request failed", "cause", safe.Cause)
	}
	return safe
}

// Status is the HTTP status of a page that shows err, which may be nil. A backend's failure is not a 502 or 504,
// as proxies replace those pages with their own and would hide the cause.
func Status(err error) int {
	if err == nil {
		return http.StatusOK
	}
	switch fault.From(err).Kind {
	case fault.InvalidArgument:
		return http.StatusBadRequest
	case fault.NotFound:
		return http.StatusNotFound
	case fault.Forbidden:
		return http.StatusForbidden
	case fault.Conflict:
		return http.StatusConflict
	case fault.RateLimited:
		return http.StatusTooManyRequests
	case fault.Internal:
		return http.StatusInternalServerError
	}
	return http.StatusUnprocessableEntity
}

func errorTitle(status int) string {
	switch status {
	case http.StatusNotFound:
		return "Not found"
	case http.StatusForbidden:
		return "Not allowed"
	case http.StatusTooManyRequests:
		return "Too many requests"
	case http.StatusInternalServerError:
		return "Something went wrong"
	}
	return "That did not work"
}
