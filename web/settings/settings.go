// Package settings is the console's pages of an organisation's limits and masking patterns.
package settings

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/tenancy/limit"
	"example.com/spanglass/tenancy/org"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/web/session"
	"example.com/spanglass/web/ui"
)

type pages struct {
	orgs *org.Store
}

// Mount adds the pages to a router that only an organisation's admins reach.
func Mount(admins chi.Router, orgs *org.Store) {
	p := pages{orgs}
	admins.Get("/limits", func(w http.ResponseWriter, r *http.Request) { showLimits(w, r, nil) })
	admins.Post("/limits", p.setLimits)
	admins.Post("/limits/restore", ui.Handle(p.restoreLimits))
	admins.Get("/masking", ui.Handle(func(w http.ResponseWriter, r *http.Request) error { return p.showMasking(w, r, nil) }))
	admins.Post("/masking", ui.Handle(p.addPattern))
	admins.Post("/masking/remove", ui.Handle(p.removePattern))
	// A sample may well be sensitive, so it is posted and stays out of the address.
	admins.Post("/masking/try", ui.Handle(func(w http.ResponseWriter, r *http.Request) error { return p.showMasking(w, r, nil) }))
}

func showLimits(w http.ResponseWriter, r *http.Request, problem error) {
	membership, _ := session.Membership(r.Context())
	ui.RenderOutcome(w, r, problem, limitsPage(membership.Org, r.PostForm, problem))
}

func (p pages) setLimits(w http.ResponseWriter, r *http.Request) {
	who, _ := principal.FromContext(r.Context())
	var limits limit.Limits
	err := cmp.Or(
		readLimit(r.PostForm, "calls_per_minute", &limits.CallsPerMinute),
		readLimit(r.PostForm, "burst", &limits.Burst),
		readLimit(r.PostForm, "concurrency", &limits.Concurrency),
	)
	if err == nil {
		err = p.orgs.SetLimits(r.Context(), who, limits)
	}
	if err != nil {
		showLimits(w, r, err)
		return
	}
	ui.Done(w, r, ui.Path(r.Context(), "/limits"), "The limits are saved.")
}

// wholeNumber may have its thousands apart. Any other comma may be a decimal one.
var wholeNumber = regexp.MustCompile(`^\s*-?(\d+|[1-9]\d{0,2}([, ]\d{3})+)\s*$`)

func readLimit(form url.Values, name string, into *int32) error {
	number, err := strconv.ParseInt(strings.NewReplacer(",", "", " ", "").Replace(form.Get(name)), 10, 32)
	if err != nil || !wholeNumber.MatchString(form.Get(name)) {
		return fault.Invalid("%s must be a whole number, not %.40q", strings.ReplaceAll(name, "_", " "), form.Get(name))
	}
	*into = int32(number)
	return nil
}

func (p pages) restoreLimits(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	if _, err := p.orgs.RestoreLimits(r.Context(), who); err != nil {
		return err
	}
	ui.Done(w, r, ui.Path(r.Context(), "/limits"), "The limits are back at their maximums.")
	return nil
}

type masking struct {
	patterns []string
	// typed is a pattern that was refused, and problem is why.
	typed          string
	problem        error
	sample, masked string
}

func (p pages) showMasking(w http.ResponseWriter, r *http.Request, problem error) (err error) {
	who, _ := principal.FromContext(r.Context())
	shown := masking{typed: r.PostForm.Get("pattern"), problem: problem, sample: r.PostForm.Get("sample")}
	if shown.patterns, err = p.orgs.MaskPatterns(r.Context(), who.Org); err != nil {
		return err
	}
	const mostSample = 16 << 10
	if len(shown.sample) > mostSample {
		return fault.Invalid("the sample is longer than 16 KiB")
	}
	masker, err := mask.New(shown.patterns)
	if err != nil {
		return err
	}
	shown.masked = masker.Text(shown.sample)
	ui.RenderOutcome(w, r, problem, maskingPage(shown))
	return nil
}

func (p pages) addPattern(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	if err := p.orgs.AddMaskPattern(r.Context(), who, r.PostForm.Get("pattern")); err != nil {
		return p.showMasking(w, r, err)
	}
	ui.Done(w, r, ui.Path(r.Context(), "/masking"), "The pattern is added. It applies from the next call.")
	return nil
}

func (p pages) removePattern(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	if err := p.orgs.RemoveMaskPattern(r.Context(), who, r.PostForm.Get("pattern")); err != nil {
		return err
	}
	ui.Done(w, r, ui.Path(r.Context(), "/masking"), "The pattern is removed.")
	return nil
}
