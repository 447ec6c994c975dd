// Package webhook posts messages to a tenant's own endpoint, signed as Standard Webhooks specifies.
package webhook

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/fault"
)

const (
	secretPrefix                   = "whsec_"
	leastKeyBytes, mostKeyBytes    = 24, 64
	usualKeyBytes, longestURLBytes = 32, 2000

	timeout = 15 * time.Second
)

// Endpoint is where messages go. Both parts are secrets, since many services put their credential in the URL.
// Its JSON form is stored, encrypted.
type Endpoint struct {
	URL string `json:"url"`
	// Secret is empty for a receiver that checks no signature, such as Slack.
	Secret string `json:"secret"`
}

// ParseURL reads a URL as people paste it. Its errors never repeat it.
func ParseURL(text string) (string, error) {
	if len(text) > longestURLBytes {
		return "", fault.Invalid("the URL is longer than %d bytes", longestURLBytes)
	}
	parsed, err := egress.ParseURL(text)
	if err != nil {
		return "", err
	}
	return parsed.String(), nil
}

// NewSecret returns a random signing secret.
func NewSecret() string {
	key := make([]byte, usualKeyBytes)
	_, _ = rand.Read(key) // never fails
	return secretPrefix + base64.StdEncoding.EncodeToString(key)
}

// ParseSecret reads a signing secret that the receiver already has.
func ParseSecret(text string) (string, error) {
	encoded := strings.TrimPrefix(strings.Trim(text, " \t\r\n\"'"), secretPrefix)
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if err != nil || len(key) < leastKeyBytes || len(key) > mostKeyBytes {
		return "", fault.Invalid("a signing secret is %s and then %d to %d bytes in base64", secretPrefix, leastKeyBytes, mostKeyBytes).
			WithHint("Leave it out to have one made.")
	}
	return secretPrefix + base64.StdEncoding.EncodeToString(key), nil
}

// Post makes one attempt. via gives the dialer. An error is Retryable unless the receiver has said
// that this message will never do, by 410, 413 or a final status. It holds nothing of what the endpoint
// answered, and of the endpoint only the host and port that a tunnel's client has to allow.
func (e Endpoint) Post(ctx context.Context, via egress.Config, id string, body []byte, final ...int) *fault.Error {
	client, header, err := e.prepare(via, id, body)
	if err != nil {
		return fault.From(err)
	}
	defer client.Close()
	var refusal *fault.Error
	request := egress.Request{Method: http.MethodPost, Header: header, Body: body, StatusOnly: true}
	err = client.Do(ctx, request, func(reply egress.Reply) error {
		if !reply.OK() {
			refusal = fault.New(fault.Upstream, "the receiver answered HTTP %d", reply.Status)
			refusal.Retryable = !slices.Contains(append(final, http.StatusGone, http.StatusRequestEntityTooLarge), reply.Status)
			refusal.RetryAfter = client.StatusError(reply).RetryAfter
		}
		return nil
	})
	if err != nil {
		failure := fault.From(err)
		message := failure.Message
		// The other hints speak of datasources.
		if blocked, ok := errors.AsType[*egress.TunnelError](err); ok && blocked.Reason.Hint != "" {
			message += ". " + blocked.Reason.Hint
		}
		return fault.New(failure.Kind, "%s", message).WithRetry(0)
	}
	return refusal
}

func (e Endpoint) prepare(via egress.Config, id string, body []byte) (*egress.Client, http.Header, error) {
	address, err := egress.ParseURL(e.URL)
	if err != nil {
		return nil, nil, err
	}
	if user := address.User; user != nil {
		password, _ := user.Password()
		via.Auth, address.User = egress.Auth{Mode: egress.Basic, Secret: user.Username() + ":" + password}, nil
	}
	via.Name, via.URL, via.Timeout = "the receiver", address.String(), timeout
	header := http.Header{"Content-Type": {"application/json"}}
	if e.Secret != "" {
		if err := e.sign(header, id, body); err != nil {
			return nil, nil, err
		}
	}
	client, err := egress.NewClient(via)
	return client, header, err
}

func (e Endpoint) sign(header http.Header, id string, body []byte) error {
	signer, err := standardwebhooks.NewWebhook(e.Secret)
	if err != nil {
		return err
	}
	now := time.Now()
	signature, err := signer.Sign(id, now, body)
	header.Set("Webhook-Id", id)
	header.Set("Webhook-Timestamp", strconv.FormatInt(now.Unix(), 10))
	header.Set("Webhook-Signature", signature)
	return err
}
