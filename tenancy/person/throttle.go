package person

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"math"
	"net/netip"
	"strings"
	"time"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/token"
)

// Wrong passwords that are allowed in one window.
const (
	throttleWindow = 15 * time.Minute

	triesOfSource          = 100
	triesOfSourceAtAddress = 10
	triesAtAddress         = 50
	triesOfMarkedBrowser   = 10
)

const markPurpose = "known browser"

// Client is where a password comes from.
type Client struct {
	Source netip.Prefix
	// Mark is that of the browser's last Session, if it has had one.
	Mark string
}

type bucket struct {
	name   string
	most   int32
	window time.Duration
}

// buckets returns what an attempt counts against, in the order of locking. Addresses without an account are counted
// alike. A browser that has been signed in to the account has an allowance of its own, which strangers cannot use up.
func (s *Store) buckets(from Client, email string, account queries.Person) []bucket {
	if nonce, ok := s.readMark(from.Mark, account); ok {
		return []bucket{{"browser " + nonce, triesOfMarkedBrowser, throttleWindow}}
	}
	source := from.Source.String()
	return []bucket{
		{"source " + source, triesOfSource, throttleWindow},
		{"pair " + source + " " + email, triesOfSourceAtAddress, throttleWindow},
		{"address " + email, triesAtAddress, throttleWindow},
	}
}

// charge counts an attempt before it is judged, so that many at once cannot pass the limit. One that is refused is
// rolled back, and so neither lengthens the wait nor uses up a wider allowance.
func (s *Store) charge(ctx context.Context, buckets []bucket) error {
	return s.db.Global(ctx, func(q *queries.Queries) error {
		for _, one := range buckets {
			counted, err := q.CountAttempt(ctx, token.Hash(one.name), time.Now().Add(one.window))
			if err != nil {
				return err
			}
			if counted.Count > one.most {
				wait := max(time.Until(counted.ExpiresAt), time.Second)
				return fault.New(fault.RateLimited, "there have been too many attempts").
					WithHint("Try again in %.0f min.", math.Ceil(wait.Minutes())).WithRetry(wait)
			}
		}
		return q.SweepAttempts(ctx)
	})
}

func (s *Store) refund(ctx context.Context, buckets []bucket) error {
	return s.db.Global(ctx, func(q *queries.Queries) error {
		for _, one := range buckets {
			if err := q.RefundAttempt(ctx, token.Hash(one.name)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Store) newMark(account queries.Person) string {
	nonce := rand.Text()
	return nonce + "." + hex.EncodeToString(s.keys.Sign(markPurpose, marked(nonce, account)))
}

func (s *Store) readMark(mark string, account queries.Person) (nonce string, ok bool) {
	nonce, encoded, _ := strings.Cut(mark, ".")
	tag, err := hex.DecodeString(encoded)
	return nonce, err == nil && s.keys.Verify(markPurpose, marked(nonce, account), tag)
}

// marked includes the password's hash, so that marks gathered by an intruder end with the password that they had.
func marked(nonce string, account queries.Person) []byte {
	return []byte(account.ID.String() + " " + account.PasswordHash + " " + nonce)
}
