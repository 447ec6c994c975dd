// Package person stores people: their accounts and sessions, their roles in organisations, and the links that let
// them in.
//
// An address that somebody merely typed proves nothing. An account is verified only once a mailed link, the operator
// or the operator's identity provider has vouched for its address, and nothing is ever given to an unverified account
// for its address alone. An organisation's own provider vouches for nothing outside that organisation.
//
// A transaction that locks both an organisation and a person takes the organisation first.
package person

import (
	"context"
	"net/mail"
	"strings"
	"unicode"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/mailqueue"
	"example.com/spanglass/tenancy/person/password"
	"example.com/spanglass/tenancy/secret"
)

const maxEmailLength = 254

// Person is an account.
type Person struct {
	ID                    uuid.UUID
	Email                 string
	Verified, HasPassword bool
	// Only, unless zero, is the one organisation that their session reaches, since it came from that
	// organisation's provider.
	Only uuid.UUID
	// Provided says that an organisation's provider made the account, which has no other way in.
	Provided bool
	// session is the hash of the session that they presented, if any.
	session string
}

// IsConfined reports whether their session reaches only one organisation, and not their account.
func (p Person) IsConfined() bool { return p.Only != uuid.Nil }

// requireAccount refuses a confined session whatever reaches beyond its organisation.
func (p Person) requireAccount() error {
	if p.IsConfined() {
		return fault.New(fault.Forbidden, "a sign-in through an organisation's provider reaches only that organisation").
			WithHint("Sign out, and sign in to an account of your own.")
	}
	return nil
}

func fromRow(row queries.Person) Person {
	return Person{
		ID: row.ID, Email: row.Email, Verified: row.Verified, HasPassword: row.PasswordHash != "",
		Provided: row.HomeOrgID != nil,
	}
}

// SignUp says who may make an account and an organisation without being invited.
type SignUp string

// The settings of sign-up. The zero value is closed.
const (
	SignUpClosed SignUp = "closed"
	SignUpOIDC   SignUp = "oidc" // whoever the identity provider vouches for
	SignUpOpen   SignUp = "open"
)

// Allowed reports whether there is any way to sign up.
func (s SignUp) Allowed() bool { return s == SignUpOpen || s == SignUpOIDC }

// Policy is what the operator has decided about accounts.
type Policy struct {
	SignUp SignUp
	Cost   password.Cost
}

// Store reads and changes people.
type Store struct {
	db     *db.DB
	keys   *secret.Keyring
	signUp SignUp
	hasher *password.Hasher
	// mail is nil if the server sends none.
	mail *mailqueue.Queue
}

// NewStore returns a store on the database. keys may be nil if nobody will sign in through it.
func NewStore(database *db.DB, keys *secret.Keyring, policy Policy) *Store {
	return &Store{db: database, keys: keys, signUp: policy.SignUp, hasher: password.NewHasher(policy.Cost)}
}

// SignUpSetting returns the setting in force.
func (s *Store) SignUpSetting() SignUp { return s.signUp }

// ParseEmail returns the one spelling of an address, which may come with a name as mail programs copy it.
// It must be ASCII: other alphabets have letters that look like, or lower-case to, those of somebody else's address.
func ParseEmail(text string) (string, error) {
	parsed, err := mail.ParseAddress(strings.TrimPrefix(strings.Trim(text, " \t\r\n\u00a0,;"), "mailto:"))
	if err != nil || len(parsed.Address) > maxEmailLength || strings.Count(parsed.Address, "@") != 1 ||
		strings.ContainsAny(parsed.Address, " \t\"(),:;<>[\\]") {
		return "", fault.Invalid("%.80q is not an email address such as name@example.com", text)
	}
	if strings.ContainsFunc(parsed.Address, func(r rune) bool { return r > unicode.MaxASCII }) {
		return "", fault.Invalid("the address %.80q has characters outside ASCII", text).
			WithHint("Write an international domain in its xn-- form.")
	}
	return strings.ToLower(parsed.Address), nil
}

// byEmail returns the zero row if the address has no account.
func (s *Store) byEmail(ctx context.Context, email string) (row queries.Person, err error) {
	err = s.db.Global(ctx, func(q *queries.Queries) (err error) {
		if row, err = q.GetPersonByEmail(ctx, email); db.IsMissing(err) {
			return nil
		}
		return err
	})
	return row, err
}

// findOrVouch returns the account of an address. If there is none it makes a verified one, without a password.
func findOrVouch(ctx context.Context, q *queries.Queries, email string) (queries.Person, error) {
	row, err := q.CreatePerson(ctx, queries.CreatePersonParams{ID: db.NewID(), Email: email, Verified: true})
	if db.IsMissing(err) {
		return q.GetPersonByEmail(ctx, email)
	}
	return row, err
}
