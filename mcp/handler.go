// Package mcp serves the Runner's tools over stateless Streamable HTTP, in both eras of the protocol.
// It is the only package that imports mcp-go.
package mcp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"go.opentelemetry.io/otel/propagation"

	"example.com/spanglass/internal/version"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/principal"
)

const (
	maxBodyBytes = 1 << 20
	maxDepth     = 64
	// listTTLMillis is how long a client may keep a list. It bounds how late an agent learns of a new datasource.
	listTTLMillis = 60_000
)

// Handler answers POSTs to the MCP endpoint. Whoever mounts it must put the caller's principal in the context.
type Handler struct {
	runner        *tool.Runner
	publicHost    string
	modernMembers []byte
	log           *slog.Logger
	library       *server.StreamableHTTPServer
	listings      map[listingKey][]byte
	sessions      atomic.Uint64
}

// NewHandler returns a handler for requests addressed to publicHost or to loopback.
func NewHandler(runner *tool.Runner, publicHost string, log *slog.Logger) (*Handler, error) {
	listings, err := encodeListings(runner.Catalog())
	if err != nil {
		return nil, err
	}
	h := &Handler{runner: runner, publicHost: publicHost, log: log, listings: listings}
	self := mcp.Implementation{Name: "spanglass", Title: "Spanglass", Version: version.String()}
	if h.modernMembers, err = encodeModernMembers(self); err != nil {
		return nil, err
	}

	hooks := &server.Hooks{}
	hooks.AddBeforeCallTool(routeToRunner)
	hooks.AddAfterListTools(h.listTools)
	hooks.AddAfterInitialize(func(ctx context.Context, _ any, _ *mcp.InitializeRequest, result *mcp.InitializeResult) {
		result.Instructions = h.instructions(ctx)
	})
	hooks.AddAfterDiscover(func(ctx context.Context, _ any, _ *mcp.DiscoverRequest, result *mcp.DiscoverResult) {
		result.Instructions = h.instructions(ctx)
	})
	shared := server.NewMCPServer(self.Name, self.Version,
		server.WithTitle(self.Title), server.WithHooks(hooks), server.WithCacheHints(listTTLMillis, mcp.CacheScopePrivate),
		server.WithToolCapabilities(false), server.WithResourceCapabilities(false, false), server.WithPromptCapabilities(false))
	shared.AddTool(mcp.NewTool(runnerTool), h.callTool)
	h.addPrompts(shared, hooks)
	addReferences(shared)

	h.library = server.NewStreamableHTTPServer(shared,
		server.WithStateLess(true), server.WithDisableStreaming(true), server.WithAllowedHosts(publicHost),
		server.WithMaxRequestBodyBytes(maxBodyBytes), server.WithStreamableHTTPLogger(log),
		server.WithHTTPContextFunc(func(ctx context.Context, _ *http.Request) context.Context {
			id := strconv.FormatUint(h.sessions.Add(1), 10)
			return shared.WithContext(ctx, loneSession{server.ClientSessionFromContext(ctx), id})
		}))
	return h, nil
}

// loneSession gives one HTTP request a session id of its own. mcp-go keys calls in flight by session and request
// id, and in stateless mode all sessions are "", so one tenant could cancel another's call by guessing its id.
type loneSession struct {
	server.ClientSession
	id string
}

func (s loneSession) SessionID() string { return s.id }

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	who, ok := principal.FromContext(r.Context())
	if !ok {
		refuse(w, http.StatusUnauthorized, "the request has no credential")
		return
	}
	ex := &exchange{who: who, header: http.Header{}, status: http.StatusOK}
	if err := ex.readOptions(r.URL.Query(), h.runner.Catalog()); err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		refuse(w, http.StatusRequestEntityTooLarge, "the request body is larger than 1 MiB")
		return
	}
	if problem := shapeProblem(body, err); problem != "" {
		refuse(w, http.StatusBadRequest, problem)
		return
	}
	ctx := propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
	if call, isPlain := readPlainCall(r, body, h.publicHost); isPlain && h.knows(call.Params.Name) {
		h.answerPlainly(ctx, ex, &call)
	} else {
		r = r.WithContext(context.WithValue(ctx, exchangeKey{}, ex))
		r.Body = io.NopCloser(bytes.NewReader(body))
		r.Header.Del(server.HeaderKeySessionID)
		h.library.ServeHTTP(ex, r)
	}
	if ctx.Err() != nil {
		// Either the client has gone, or the drain has run out of time.
		refuse(w, http.StatusServiceUnavailable, "the server is shutting down, and the call was cancelled")
		return
	}
	ex.send(w)
}

func (h *Handler) knows(name string) bool {
	_, err := h.runner.Catalog().Lookup(name)
	return err == nil
}

// shapeProblem says what is wrong with a body before anything recursive parses it. Syntax is left to mcp-go.
func shapeProblem(body []byte, readErr error) string {
	if readErr != nil {
		return "the request body could not be read"
	}
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		return "JSON-RPC batches are not supported: send one request a POST"
	}
	depth, inString := 0, false
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			depth++
			if depth > maxDepth {
				return "the request is nested more than " + strconv.Itoa(maxDepth) + " levels deep"
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return ""
}
