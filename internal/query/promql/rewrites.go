package promql

import (
	"time"

	"example.com/spanglass/internal/memo"
	"example.com/spanglass/internal/restriction"
)

// rewritesBytes holds a few thousand of the queries that tools and dashboards send again and again.
const rewritesBytes, rewriteBytes, rewriteLife = 8 << 20, 200, 15 * time.Minute

// Rewrites keeps what Restrict gave. Parsing a long query twice can cost more than all the rest of a call.
type Rewrites struct {
	kept *memo.Cache[rewrite, string]
}

type rewrite struct{ terms, query string }

// NewRewrites returns an empty cache.
func NewRewrites() *Rewrites {
	weigh := func(key, value any) int {
		return rewriteBytes + len(key.(rewrite).terms) + len(key.(rewrite).query) + len(value.(string))
	}
	return &Rewrites{memo.New[rewrite, string](memo.Options{Size: rewritesBytes, Weigh: weigh, Life: rewriteLife})}
}

// Restrict is the function of that name. A nil cache keeps nothing.
func (r *Rewrites) Restrict(query string, terms restriction.Terms) (string, error) {
	if r == nil {
		return Restrict(query, terms)
	}
	key := rewrite{terms.Key(), query}
	if restricted, isKept := r.kept.Get(key); isKept {
		return restricted, nil
	}
	restricted, err := Restrict(query, terms)
	if err == nil {
		r.kept.Set(key, restricted)
	}
	return restricted, err
}
