package person

import (
	"context"
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/mailqueue"
)

const (
	// VerifyPath is followed by the code of a link that verifies an address.
	VerifyPath = "/verify/"

	verifyPurpose = "verify address"
	// mostVerifications is for one organisation's day. Only its admins have a use for one.
	mostVerifications = 50
)

// MayVerify reports whether their session can verify its account's address. An account that an
// organisation's provider made is never found by its address, so verifying it gives only that
// organisation's mail. Any other is verified for all organisations, which no provider may bring about.
func (p Person) MayVerify() bool { return p.Provided || !p.IsConfined() }

// AskToVerify has a link mailed to a signed-in person's address.
func (s *Store) AskToVerify(ctx context.Context, who Person) error {
	if !who.MayVerify() {
		return who.requireAccount()
	}
	if !s.SendsMail() {
		return noMail()
	}
	if err := s.charge(ctx, verificationBuckets(who)); err != nil {
		return err
	}
	return s.db.Global(ctx, func(q *queries.Queries) error {
		return s.mail.Add(ctx, q, mailqueue.Letter{Topic: mailqueue.Verification, Org: who.Only, Person: who.ID})
	})
}

// verificationBuckets keeps a provider, which can claim addresses without end, from flooding them and
// from using up the allowance of their own accounts.
func verificationBuckets(who Person) []bucket {
	if !who.Provided {
		return []bucket{{"verifications to " + who.Email, mailsToAddress, time.Hour}}
	}
	ofOrg := "verifications of " + who.Only.String()
	return []bucket{{ofOrg + " to " + who.Email, mailsToAddress, time.Hour}, {ofOrg, mostVerifications, 24 * time.Hour}}
}

// MailedVerification makes the link that goes to an account's address. to is empty if there is no need.
// The link is signed and not stored, since using it twice does no harm.
func (s *Store) MailedVerification(ctx context.Context, id uuid.UUID) (to, path string, err error) {
	err = s.db.Global(ctx, func(q *queries.Queries) error {
		account, err := q.GetPerson(ctx, id)
		if db.IsMissing(err) || account.Verified {
			return nil
		}
		to = account.Email
		return err
	})
	expiry := strconv.FormatInt(time.Now().Add(linkLife).Unix(), 10)
	tag := s.keys.Sign(verifyPurpose, []byte(id.String()+expiry))
	return to, VerifyPath + expiry + "-" + hex.EncodeToString(tag), err
}

// CheckVerification reads a link without using it. It works only for whoever is signed in to its
// account. Otherwise the owner of an address could be led to verify an account that a stranger holds.
func (s *Store) CheckVerification(who Person, code string) error {
	if !who.MayVerify() {
		return who.requireAccount()
	}
	expiry, encoded, _ := strings.Cut(code, "-")
	seconds, _ := strconv.ParseInt(expiry, 10, 64)
	tag, err := hex.DecodeString(encoded)
	if err != nil || time.Now().Unix() > seconds || !s.keys.Verify(verifyPurpose, []byte(who.ID.String()+expiry), tag) {
		return fault.New(fault.NotFound, "this link has expired, or is for another account than %s", who.Email).
			WithHint("Sign in to the account that it was sent for, or ask for a new link on your account page.")
	}
	return nil
}

// VerifyAddress uses a link of MailedVerification.
func (s *Store) VerifyAddress(ctx context.Context, who Person, code string) error {
	if err := s.CheckVerification(who, code); err != nil {
		return err
	}
	return s.db.Global(ctx, func(q *queries.Queries) error { return q.VerifyPerson(ctx, who.ID) })
}
