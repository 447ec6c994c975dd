// Package slack writes messages for Slack's incoming webhooks.
//
// All text goes in as plain text, in which Slack reads no formatting, mention or link. The only
// markup is what Links writes.
package slack

import (
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/internal/mask"
)

// Slack refuses a whole message for one text that is too long. These leave room for escapes.
const (
	headerRunes  = 150
	textRunes    = 3000
	previewRunes = 300
	// longestURL leaves room for several links in one text.
	longestURL = 1200
)

// Message is built from the top down.
type Message struct {
	// Preview is what a notification shows.
	Preview string `json:"text"`
	// These are false, so that Slack makes nothing of the preview, and fetches no page.
	Markup      bool    `json:"mrkdwn"`
	UnfurlLinks bool    `json:"unfurl_links"`
	UnfurlMedia bool    `json:"unfurl_media"`
	Blocks      []block `json:"blocks"`
}

type block struct {
	Type     string `json:"type"`
	Text     *text  `json:"text,omitempty"`
	Elements []text `json:"elements,omitempty"`
}

type text struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Emoji    *bool  `json:"emoji,omitempty"`
	Verbatim bool   `json:"verbatim,omitzero"`
}

// New begins a message with its heading, and the line that a notification shows.
func New(heading, preview string) *Message {
	// Slack's relatives, such as Mattermost, read @channel and addresses in the preview.
	inert := strings.NewReplacer("@", "@\u2060", "://", ":\u2060//").Replace(preview)
	return &Message{
		Preview: escape(inert, previewRunes),
		Blocks:  []block{{Type: "header", Text: plain(escape(heading, headerRunes))}},
	}
}

// Paragraph adds lines of text. It leaves out those that are empty.
func (m *Message) Paragraph(lines ...string) {
	var kept []string
	for _, line := range lines {
		if line = escape(line, textRunes/len(lines)-1); line != "" {
			kept = append(kept, line)
		}
	}
	if len(kept) > 0 {
		m.Blocks = append(m.Blocks, block{Type: "section", Text: plain(strings.Join(kept, "\n"))})
	}
}

// Footnote adds a line in small type.
func (m *Message) Footnote(line string) {
	m.Blocks = append(m.Blocks, block{Type: "context", Elements: []text{*plain(escape(line, textRunes))}})
}

// Link is an address with a label.
type Link struct {
	Label, URL string
	// Foreign adds the host to the label, so that a reader sees where another's address leads.
	Foreign bool
}

// Links adds a row of up to two links. It leaves out any that is not a plain web address.
func (m *Message) Links(links ...Link) {
	var row []string
	for _, link := range links {
		address, err := url.Parse(link.URL)
		if err != nil || (address.Scheme != "https" && address.Scheme != "http") || address.Hostname() == "" || address.User != nil {
			continue
		}
		target := strings.NewReplacer("&", "&amp;", "<", "%3C", ">", "%3E", "|", "%7C", " ", "%20").Replace(address.String())
		if link.Foreign {
			link.Label += " (" + address.Hostname() + ")"
		}
		if len(target) <= longestURL {
			row = append(row, "<"+target+"|"+escape(link.Label, headerRunes)+">")
		}
	}
	if len(row) > 0 {
		m.Blocks = append(m.Blocks, block{Type: "section", Text: &text{Type: "mrkdwn", Text: strings.Join(row, "  ·  "), Verbatim: true}})
	}
}

// JSON is the body to post.
func (m *Message) JSON() ([]byte, error) { return json.Marshal(m) }

func plain(escaped string) *text { return &text{Type: "plain_text", Text: escaped, Emoji: new(false)} }

// escape puts text on one line, so that it cannot pass for a line of ours, and writes Slack's three
// control characters as entities. The result has at most so many characters, as Slack counts them.
func escape(raw string, most int) string {
	entities := map[rune]string{'&': "&amp;", '<': "&lt;", '>': "&gt;"}
	var escaped strings.Builder
	length := 0
	for _, r := range strings.Join(strings.Fields(mask.Clean(raw)), " ") {
		piece, size := string(r), 1
		if entity, isControl := entities[r]; isControl {
			piece, size = entity, len(entity)
		} else if r > 0xFFFF {
			size = 2
		}
		if length += size; length >= most {
			return escaped.String() + "…"
		}
		escaped.WriteString(piece)
	}
	return escaped.String()
}
