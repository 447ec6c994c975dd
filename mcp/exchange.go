package mcp

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/principal"
)

// exchange is one HTTP request's state, and the writer that mcp-go replies to.
//
// mcp-go encodes a reply twice and rescans raw JSON at each level of it, which costs more than all the rest of a
// call. So it is given an empty list, and the payload, already encoded, takes that list's place on the way out.
type exchange struct {
	who      principal.Principal
	sets     []string
	maxBytes int
	// fullSchemas lists each tool's whole output schema in place of its outline.
	fullSchemas bool
	// toolName is the name that the client called.
	toolName string
	// unavailable is set by a hook that could not read the database, as hooks cannot fail.
	unavailable bool

	placeholder string
	payload     func(reply []byte) []byte

	header http.Header
	status int
	body   bytes.Buffer
}

var replyBuffers = sync.Pool{New: func() any { return new([]byte) }}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

func (ex *exchange) readOptions(query url.Values, catalog *tool.Catalog) (err error) {
	if ex.sets, err = catalog.ParseSets(strings.Join(query["toolsets"], ",")); err != nil {
		return err
	}
	if text := query.Get("max_bytes"); text != "" {
		if ex.maxBytes, err = strconv.Atoi(text); err != nil || ex.maxBytes < tool.MinBytes {
			return fmt.Errorf("max_bytes must be a number from %d to %d, not %.40q", tool.MinBytes, tool.MaxBytes, text)
		}
	}
	schemas := query.Get("schemas")
	if ex.fullSchemas = schemas == "full"; schemas != "" && !ex.fullSchemas {
		return fmt.Errorf("schemas must be full or left out, not %.40q", schemas)
	}
	return nil
}

func (ex *exchange) Header() http.Header { return ex.header }

func (ex *exchange) WriteHeader(status int) { ex.status = status }

func (ex *exchange) Write(data []byte) (int, error) { return ex.body.Write(data) }

// Flush lets mcp-go answer subscriptions/listen. The server offers no notifications, so that stream is only an
// acknowledgement and its end, and can be sent whole like any other reply.
func (ex *exchange) Flush() {}

// replace has a member of the result, `"name":[]`, replaced. The client cannot forge that spelling in the id that
// the reply echoes: inside a string its quotes would be escaped.
func (ex *exchange) replace(name string, appendPayload func(reply []byte) []byte) {
	ex.placeholder, ex.payload = `"`+name+`":[]`, appendPayload
}

func (ex *exchange) send(w http.ResponseWriter) {
	if ex.unavailable {
		w.Header().Set("Retry-After", "1")
		refuse(w, http.StatusServiceUnavailable, "Spanglass cannot read its database; try again")
		return
	}
	reply := ex.body.Bytes()
	if before, after, found := bytes.Cut(reply, []byte(ex.placeholder)); found && ex.payload != nil {
		buffer := replyBuffers.Get().(*[]byte)
		defer replyBuffers.Put(buffer)
		*buffer = append(ex.payload(append((*buffer)[:0], before...)), after...)
		reply = *buffer
	}
	maps.Copy(w.Header(), ex.header)
	w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
	w.WriteHeader(ex.status)
	_, _ = w.Write(reply) // a client that has gone cannot be told
}

// refuse answers with a JSON-RPC error, for a request that was not read as far as its id.
func refuse(w http.ResponseWriter, status int, message string) {
	code := mcp.INVALID_REQUEST
	if status >= http.StatusInternalServerError {
		code = mcp.INTERNAL_ERROR
	}
	quoted, _ := jsontext.AppendQuote(nil, message)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%s}}`+"\n", code, quoted) //nolint:gosec // quoted, and served as JSON
}
