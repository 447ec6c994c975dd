// Package secret encrypts and authenticates with the master keys.
package secret

import (
	"bytes"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/tink-crypto/tink-go/v2/aead"
	"github.com/tink-crypto/tink-go/v2/aead/xchacha20poly1305"
	"github.com/tink-crypto/tink-go/v2/insecuresecretdataaccess"
	"github.com/tink-crypto/tink-go/v2/keyset"
	"github.com/tink-crypto/tink-go/v2/secretdata"
	"github.com/tink-crypto/tink-go/v2/tink"

	"example.com/spanglass/internal/fault"
)

const (
	keyBytes = 32
	// TagBytes is the length of what Sign returns.
	TagBytes = 16
)

// Keyring holds the master keys. The first encrypts and signs; all of them decrypt and verify.
type Keyring struct {
	cipher  tink.AEAD
	signing [][]byte
	// prefix starts each ciphertext of the first key.
	prefix []byte
}

// NewKey returns a random master key in the form that ParseKeyring reads.
func NewKey() string {
	key := make([]byte, keyBytes)
	_, _ = rand.Read(key) // never fails
	return base64.StdEncoding.EncodeToString(key)
}

// ParseKeyring reads comma-separated master keys, each of 32 bytes in base64.
func ParseKeyring(text string) (*Keyring, error) {
	ring, manager := &Keyring{}, keyset.NewManager()
	for i, encoded := range strings.Split(text, ",") {
		standard := strings.NewReplacer("-", "+", "_", "/").Replace(strings.Trim(encoded, " \t\r\n\"'="))
		master, err := base64.RawStdEncoding.DecodeString(standard)
		if err != nil || len(master) != keyBytes {
			return nil, fmt.Errorf("master key %d is not 32 bytes in base64; make one with: openssl rand -base64 32", i+1)
		}
		if err := ring.add(manager, master); err != nil {
			return nil, fmt.Errorf("master key %d: %w", i+1, err)
		}
	}
	handle, err := manager.Handle()
	if err != nil {
		return nil, err
	}
	ring.cipher, err = aead.New(handle)
	return ring, err
}

// add derives a key for each purpose, and the id by which a ciphertext names its key. The derivation is a stored
// format: changing it would lock every saved secret.
func (k *Keyring) add(manager *keyset.Manager, master []byte) error {
	derived, err := hkdf.Key(sha256.New, master, nil, "spanglass keyring", 2*keyBytes+4)
	if err != nil {
		return err
	}
	encryption, signing, id := derived[:keyBytes], derived[keyBytes:2*keyBytes], binary.BigEndian.Uint32(derived[2*keyBytes:])
	if slices.ContainsFunc(k.signing, func(known []byte) bool { return hmac.Equal(known, signing) }) {
		return nil
	}
	parameters, err := xchacha20poly1305.NewParameters(xchacha20poly1305.VariantTink)
	if err != nil {
		return err
	}
	key, err := xchacha20poly1305.NewKey(secretdata.NewBytesFromData(encryption, insecuresecretdataaccess.Token{}), id, parameters)
	if err != nil {
		return err
	}
	_, err = manager.AddKey(key)
	k.signing = append(k.signing, signing)
	if len(k.signing) == 1 {
		k.prefix, err = key.OutputPrefix(), errors.Join(err, manager.SetPrimary(id))
	}
	return err
}

// Seal encrypts a value for one row of one organisation. Copied to any other row, it does not open.
func (k *Keyring) Seal(org, row uuid.UUID, plain []byte) ([]byte, error) {
	return k.cipher.Encrypt(plain, slices.Concat(org[:], row[:]))
}

// Open decrypts what Seal returned for the same row.
func (k *Keyring) Open(org, row uuid.UUID, sealed []byte) ([]byte, error) {
	plain, err := k.cipher.Decrypt(sealed, slices.Concat(org[:], row[:]))
	if err != nil {
		return nil, fault.New(fault.Internal, "a stored secret does not open with this server's master keys").
			WithHint("The operator must put the key that encrypted it back in SPANGLASS_MASTER_KEY, or what it belongs to must be removed and then added again.").
			WithCause(err)
	}
	return plain, nil
}

// IsCurrent reports whether the first key sealed a value.
func (k *Keyring) IsCurrent(sealed []byte) bool { return bytes.HasPrefix(sealed, k.prefix) }

// Reseal returns the same value, sealed by the first key.
func (k *Keyring) Reseal(org, row uuid.UUID, sealed []byte) ([]byte, error) {
	plain, err := k.Open(org, row, sealed)
	if err != nil {
		return nil, err
	}
	return k.Seal(org, row, plain)
}

// Sign returns a tag that any replica can verify. The purpose keeps one use's tags from passing for another's.
func (k *Keyring) Sign(purpose string, message []byte) []byte {
	return tag(k.signing[0], purpose, message)
}

// Verify reports whether one of the keys made the tag.
func (k *Keyring) Verify(purpose string, message, given []byte) bool {
	return slices.ContainsFunc(k.signing, func(key []byte) bool { return hmac.Equal(tag(key, purpose, message), given) })
}

// Derive returns a 32-byte secret for a subject from each key, the first key's first. Its purpose must
// be none of Sign's, as tags are not secret.
func (k *Keyring) Derive(purpose string, subject []byte) [][]byte {
	derived := make([][]byte, len(k.signing))
	for i, key := range k.signing {
		derived[i] = digest(key, purpose, subject)
	}
	return derived
}

func tag(key []byte, purpose string, message []byte) []byte {
	return digest(key, purpose, message)[:TagBytes]
}

func digest(key []byte, purpose string, message []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(purpose + "\x00"))
	mac.Write(message)
	return mac.Sum(nil)
}
