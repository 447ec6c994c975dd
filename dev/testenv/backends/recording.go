package backends

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// recording is what one backend answered during one run of a package's tests.
type recording struct {
	Version   string               `json:"version"`
	Now       time.Time            `json:"now"`
	Marks     map[string]time.Time `json:"marks,omitempty"`
	Exchanges []exchange           `json:"exchanges"`
}

// exchange is one request and its reply. A body that is text is kept as text, so that zcat shows it.
type exchange struct {
	Request     string `json:"request"`
	Status      int    `json:"status"`
	ContentType string `json:"content_type,omitempty"`
	Text        string `json:"text,omitempty"`
	Binary      []byte `json:"binary,omitempty"`
}

func newExchange(key string, resp *http.Response, body []byte) exchange {
	e := exchange{Request: key, Status: resp.StatusCode, ContentType: resp.Header.Get("Content-Type")}
	if utf8.Valid(body) {
		e.Text = string(body)
	} else {
		e.Binary = body
	}
	return e
}

func (e exchange) body() []byte {
	if e.Binary != nil {
		return e.Binary
	}
	return []byte(e.Text)
}

// keyedHeaders are the request headers that change an answer.
func keyedHeaders() []string {
	return []string{"Accept", "X-Loki-Response-Encoding-Flags", "X-Scope-OrgID"}
}

// requestKey names a request in a form that people can read, whatever the order and escaping of its parameters.
func requestKey(r *http.Request, body []byte) string {
	parts := []string{r.Method, r.URL.EscapedPath()}
	parts = append(parts, canonicalForm("", r.URL.RawQuery)...)
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType == "application/x-www-form-urlencoded" {
		parts = append(parts, canonicalForm("form:", string(body))...)
	} else if len(body) > 0 {
		parts = append(parts, fmt.Sprintf("body:%s=%q", mediaType, body))
	}
	for _, name := range keyedHeaders() {
		for _, value := range r.Header.Values(name) {
			parts = append(parts, fmt.Sprintf("header:%s=%q", name, value))
		}
	}
	return strings.Join(parts, " ")
}

func canonicalForm(prefix, encoded string) []string {
	form, err := url.ParseQuery(encoded)
	if err != nil {
		return []string{fmt.Sprintf("%s%q", prefix, encoded)}
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(form)) {
		for _, value := range form[name] {
			parts = append(parts, fmt.Sprintf("%s%s=%q", prefix, url.QueryEscape(name), value))
		}
	}
	return parts
}

func recordingFile(dir string, kind Kind) string {
	return filepath.Join(dir, string(kind)+".recording.json.gz")
}

func readRecording(file string) (recording, error) {
	compressed, err := os.ReadFile(file) //nolint:gosec // The package's own test data.
	if err != nil {
		return recording{}, err
	}
	var recorded recording
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err == nil {
		err = json.NewDecoder(reader).Decode(&recorded)
	}
	if err != nil {
		return recording{}, fmt.Errorf("read %s: %w", file, err)
	}
	return recorded, nil
}

func (r recording) write(file string) error {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	encoder := json.NewEncoder(writer)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	if err := errors.Join(encoder.Encode(r), writer.Close(), os.MkdirAll(filepath.Dir(file), 0o750)); err != nil {
		return fmt.Errorf("write %s: %w", file, err)
	}
	return os.WriteFile(file, compressed.Bytes(), 0o600)
}
