package grant

import (
	"time"

	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

// freshness says until when a member's last single sign-on counts, where their organisation requires
// it. A grant outlives that time, and works again once they have signed in.
type freshness struct {
	required bool
	// until is zero if they have never signed in there.
	until time.Time
	slug  string
}

func (s stored) freshness() freshness {
	found := freshness{required: s.FreshSeconds > 0, slug: s.Slug}
	if s.SsoAt != nil {
		found.until = s.SsoAt.Add(time.Duration(s.FreshSeconds) * time.Second)
	}
	return found
}

func (f freshness) isStaleAt(now time.Time) bool { return f.required && now.After(f.until) }

func (f freshness) rejection(holder principal.Principal) error {
	return &token.Rejection{
		Reason: "the organisation requires a fresh single sign-on; sign in at /o/" + f.slug +
			"/signin, or connect the app again",
		Holder: &holder,
	}
}
