// Package seen refuses a change that was asked for from a page that is out of date. The request
// carries the version that its page showed, and the store compares it within its transaction.
package seen

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
)

// Of returns a version that differs whenever the JSON of the parts does.
func Of(parts ...any) string {
	digest := sha256.New()
	_ = json.MarshalWrite(digest, parts, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return hex.EncodeToString(digest.Sum(nil)[:12])
}

type key struct{}

// NewContext returns a context whose change is meant for one version of its target.
func NewContext(ctx context.Context, version string) context.Context {
	return context.WithValue(ctx, key{}, version)
}

// FromContext returns what NewContext stored.
func FromContext(ctx context.Context) (version string, ok bool) {
	version, ok = ctx.Value(key{}).(string)
	return version, ok
}

// Check fails if the change is meant for another version than the current one. A caller that
// names none, as a script does, means whichever is current.
func Check(ctx context.Context, what, current string) error {
	if version, ok := FromContext(ctx); !ok || version == current {
		return nil
	}
	return stale(what)
}

type choicesKey struct{}

// WithChoices returns a context whose change names things, and means those that its page offered.
func WithChoices(ctx context.Context, ids []uuid.UUID) context.Context {
	return context.WithValue(ctx, choicesKey{}, ids)
}

// Choices returns what WithChoices stored.
func Choices(ctx context.Context) (ids []uuid.UUID, ok bool) {
	ids, ok = ctx.Value(choicesKey{}).([]uuid.UUID)
	return ids, ok
}

// CheckChosen fails if a name has led to something that the page did not know of, such as a
// namesake of what was removed. A caller with no page means whichever has the name.
func CheckChosen(ctx context.Context, what string, chosen ...uuid.UUID) error {
	offered, ok := Choices(ctx)
	for _, id := range chosen {
		if ok && !slices.Contains(offered, id) {
			return stale(what)
		}
	}
	return nil
}

func stale(what string) error {
	return fault.New(fault.Conflict, "%s changed after you opened this page", what).
		WithHint("Nothing was saved. Reload the page to see the change, then try again.")
}
