// Package slacktest is a strict fake of a Slack incoming webhook, written from Slack's reference for
// Block Kit and for formatting text. It refuses what Slack would, and any field that it does not know.
package slacktest

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
)

const hookPath = "/services/T0001/B0001/fakeSecretOfTheHook"

// Message is what the people in a channel get.
type Message struct {
	// Preview is the notification, and Text the message, a line for each block.
	Preview, Text string
	// Links has each address by its label, and Mentions whoever is called.
	Links    map[string]string
	Mentions []string
}

// Channel takes messages at its URL.
type Channel struct {
	URL string
	// Refusal, unless 0, is the status of every answer.
	Refusal atomic.Int64
	// Refused counts those answers.
	Refused atomic.Int64

	mu       sync.Mutex
	messages []Message
}

// Start returns a channel. A message that Slack would refuse fails the test.
func Start(t testing.TB) *Channel {
	c := &Channel{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		message, err := Read(body)
		switch status := int(c.Refusal.Load()); {
		case r.URL.Path != hookPath:
			http.Error(w, "no_service", http.StatusNotFound)
		case r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" || err != nil:
			t.Errorf("Slack would refuse %s %s: %v", r.Method, body, err)
			http.Error(w, "invalid_payload", http.StatusBadRequest)
		case status != 0:
			c.Refused.Add(1)
			http.Error(w, "rollup_error", status)
		default:
			c.mu.Lock()
			defer c.mu.Unlock()
			c.messages = append(c.messages, message)
			fmt.Fprint(w, "ok")
		}
	}))
	t.Cleanup(server.Close)
	c.URL = server.URL + hookPath
	return c
}

// Messages returns those that were taken, oldest first.
func (c *Channel) Messages() []Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.messages)
}

type payload struct {
	Text        string `json:"text"`
	Markup      *bool  `json:"mrkdwn"`
	UnfurlLinks bool   `json:"unfurl_links"`
	UnfurlMedia bool   `json:"unfurl_media"`
	Blocks      []struct {
		Type     string `json:"type"`
		Text     *text  `json:"text"`
		Elements []text `json:"elements"`
	} `json:"blocks"`
}

type text struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Emoji    *bool  `json:"emoji"`
	Verbatim *bool  `json:"verbatim"`
}

// Read checks a body, and returns it as Slack would show it.
func Read(body []byte) (Message, error) {
	var sent payload
	if err := json.Unmarshal(body, &sent, json.RejectUnknownMembers(true)); err != nil {
		return Message{}, err
	}
	if sent.Text == "" || len(sent.Blocks) > 50 {
		return Message{}, errors.New("a message takes a text, and at most 50 blocks")
	}
	message := Message{Links: map[string]string{}}
	message.Preview = message.show(sent.Text, true)
	for _, block := range sent.Blocks {
		texts, most := block.Elements, 3000
		switch {
		case block.Type == "header" && block.Text != nil && block.Text.Type == "plain_text" && texts == nil:
			texts, most = []text{*block.Text}, 150
		case block.Type == "section" && block.Text != nil && texts == nil:
			texts = []text{*block.Text}
		case block.Type == "context" && block.Text == nil && len(texts) > 0 && len(texts) <= 10:
		default:
			return message, fmt.Errorf("a block of type %q has the wrong fields", block.Type)
		}
		for _, one := range texts {
			if length := len(utf16.Encode([]rune(one.Text))); length == 0 || length > most {
				return message, fmt.Errorf("a text has %d characters", length)
			}
			if (one.Type != "plain_text" || one.Verbatim != nil) && (one.Type != "mrkdwn" || one.Emoji != nil) {
				return message, fmt.Errorf("a text of type %q has the wrong fields", one.Type)
			}
			message.Text += message.show(one.Text, one.Type == "mrkdwn" && (one.Verbatim == nil || !*one.Verbatim)) + "\n"
		}
	}
	return message, nil
}

var (
	control = regexp.MustCompile(`<([^<>]*)>`)
	bare    = regexp.MustCompile(`https?://\S+|@(here|channel|everyone)\b`)
)

// show reads control sequences in every text, which is more than Slack promises to leave alone.
func (m *Message) show(raw string, parsesWords bool) string {
	decode := strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">").Replace
	if parsesWords {
		for _, word := range bare.FindAllString(control.ReplaceAllString(raw, ""), -1) {
			m.note(word, word)
		}
	}
	return decode(control.ReplaceAllStringFunc(raw, func(sequence string) string {
		target, label, _ := strings.Cut(strings.Trim(sequence, "<>"), "|")
		m.note(decode(target), decode(label))
		return label
	}))
}

func (m *Message) note(target, label string) {
	if strings.IndexAny(target, "!@#") == 0 {
		m.Mentions = append(m.Mentions, target)
	} else {
		m.Links[label] = target
	}
}
