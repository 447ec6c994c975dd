// Package outbox is what the messages of watches and destinations have in common: a sealed endpoint,
// and attempts that are leased one at a time, so that a message arrives at least once and in order.
package outbox

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"example.com/spanglass/connectors/webhook"
	"example.com/spanglass/tenancy/secret"
)

// MostClaimed is the most that a replica claims of one kind of work at once.
const MostClaimed = 1000

// Ref names the owner of an outbox.
type Ref struct {
	Org uuid.UUID
	ID  uuid.UUID
}

// RefTo takes an id as a caller wrote it. A text that is no id names nothing.
func RefTo(org uuid.UUID, id string) Ref {
	parsed, err := uuid.Parse(strings.TrimSpace(id))
	if err != nil {
		return Ref{Org: org}
	}
	return Ref{Org: org, ID: parsed}
}

// Seal encrypts the owner's endpoint.
func (r Ref) Seal(keys *secret.Keyring, endpoint webhook.Endpoint) ([]byte, error) {
	plain, err := json.Marshal(endpoint)
	if err != nil {
		return nil, err
	}
	return keys.Seal(r.Org, r.ID, plain)
}

// Open decrypts the owner's endpoint, which is zero if there is none.
func (r Ref) Open(keys *secret.Keyring, sealed []byte) (endpoint webhook.Endpoint, err error) {
	if sealed == nil {
		return endpoint, nil
	}
	plain, err := keys.Open(r.Org, r.ID, sealed)
	if err == nil {
		err = json.Unmarshal(plain, &endpoint)
	}
	return endpoint, err
}

// Delivery is how far a message has got.
type Delivery string

// The stages of a delivery.
const (
	Waiting   Delivery = "waiting"
	Delivered Delivery = "delivered"
	Failed    Delivery = "failed"
)

// Attempt is one try at posting a message.
type Attempt struct {
	Owner Ref
	// Message is the same in every attempt, and At is when it was made.
	Message uuid.UUID
	At      time.Time
	// Number counts from 1.
	Number   int32
	Payload  []byte
	Endpoint webhook.Endpoint
	// Tunnel is nil unless the endpoint is behind one.
	Tunnel *uuid.UUID
	// Unsealing is set if the endpoint cannot be read.
	Unsealing error
}

// Outcome is how a message stands after an attempt. One that is still Waiting is tried again at Next.
type Outcome struct {
	Reached Delivery
	Next    time.Time
	Failure string
}

// Kept is the payload to store after an outcome: none, once it will not be sent again.
func (a *Attempt) Kept(outcome Outcome) []byte {
	if outcome.Reached == Waiting {
		return a.Payload
	}
	return nil
}
