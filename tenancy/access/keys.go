package access

import (
	"slices"

	"github.com/google/uuid"

	"example.com/spanglass/tenancy/datasource"
)

// CacheKey is equal for the callers who see the same of one datasource. It changes with any setting
// of the organisation, so a new URL, mask or override takes effect at once. It means nothing to
// another replica.
type CacheKey struct {
	org, revision, source uuid.UUID
	// restriction is empty only for a caller without a team.
	restriction string
}

// CacheKey returns the key under which to keep what was read from a datasource. A cache must not
// answer whom the datasource would refuse, so such a caller gets no key.
func (a Access) CacheKey(kind datasource.Kind) (CacheKey, error) {
	if _, err := a.connect(kind); err != nil {
		return CacheKey{}, err
	}
	source, _ := a.instance.Datasource(kind)
	return CacheKey{
		org: a.tenant.org.ID, revision: a.tenant.revision, source: source.ID, restriction: a.restriction.Key(),
	}, nil
}

// Fingerprint is equal for the callers who see the same data, on every replica and across changes
// of settings, but for those of a team's terms. It is for what a caller takes away and brings back, such as a cursor.
func (a Access) Fingerprint() []byte {
	seen := slices.Concat(a.who.Org[:], a.instance.ID[:])
	if team := a.Team(); team != nil {
		// Teams with the same terms still differ in what they have stored.
		seen = slices.Concat(seen, team[:], []byte(a.Restriction().Key()))
	}
	return seen
}
