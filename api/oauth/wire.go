package oauth

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/grant"
	"example.com/spanglass/tenancy/token"
)

const maxBodyBytes = 16 << 10

// refusal is an error in OAuth's terms.
type refusal struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`

	status     int
	retryAfter time.Duration
}

func (r *refusal) Error() string { return r.Description }

func refuse(code, format string, args ...any) *refusal {
	return &refusal{Code: code, Description: fmt.Sprintf(format, args...), status: http.StatusBadRequest}
}

func (r *refusal) withStatus(status int) *refusal {
	r.status = status
	return r
}

func slowDown(description string, wait time.Duration) *refusal {
	return &refusal{Code: "slow_down", Description: description, status: http.StatusTooManyRequests, retryAfter: wait}
}

// endpoint serves one method to pages of any origin, which is safe as no endpoint here reads a cookie.
func (e *endpoints) endpoint(method string, serve func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Access-Control-Expose-Headers", "Retry-After")
		switch r.Method {
		case method:
			r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
			if err := serve(w, r); err != nil {
				e.explain(r, err).send(w)
			}
		case http.MethodOptions:
			w.Header().Set("Access-Control-Allow-Methods", method)
			w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, MCP-Protocol-Version")
			w.WriteHeader(http.StatusNoContent)
		default:
			w.Header().Set("Allow", method)
			refuse("invalid_request", "this endpoint takes %s only", method).withStatus(http.StatusMethodNotAllowed).send(w)
		}
	})
}

// explain tells a bad credential from a database that is away: invalid_grant makes a client discard its token.
func (e *endpoints) explain(r *http.Request, err error) *refusal {
	if known, ok := errors.AsType[*refusal](err); ok {
		return known
	}
	if rejection, ok := token.AsRejection(err); ok {
		if rejection.Holder != nil {
			e.Audit.AddRejection(*rejection.Holder, "oauth", rejection.Reason)
		}
		return cmp.Or(e.countGuess(r, rejection), refuse("invalid_grant", "%s", rejection.Reason))
	}
	switch {
	case errors.Is(err, grant.ErrOtherClient):
		return refuse("invalid_grant", "%v", err)
	case errors.Is(err, grant.ErrClientSecret):
		return refuse("invalid_client", "%v", err).withStatus(http.StatusUnauthorized)
	case errors.Is(err, grant.ErrResource):
		return refuse("invalid_target", "%v", err)
	}
	if r.Context().Err() == nil {
		e.Log.Error("an OAuth request failed", "path", r.URL.Path, "error", err)
	}
	return &refusal{
		Code: "temporarily_unavailable", Description: fault.From(err).Message,
		status: http.StatusServiceUnavailable, retryAfter: time.Second,
	}
}

// countGuess returns nil unless the request's address has presented too many credentials that are nobody's.
func (e *endpoints) countGuess(r *http.Request, rejection *token.Rejection) *refusal {
	if rejection.Unknown && !e.guesses.CountFailure(r) {
		return slowDown("too many bad tokens have come from this address; "+rejection.Reason, 10*time.Second)
	}
	return nil
}

func (r *refusal) send(w http.ResponseWriter) {
	if r.retryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(r.retryAfter.Seconds()))))
	}
	if r.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Basic realm="spanglass"`)
	}
	r.Description = strings.ReplaceAll(r.Description, `"`, "'") // RFC 6749 allows no double quote there
	reply(w, r.status, r)
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body, jsontext.AllowInvalidUTF8(true)) // the client has gone
}

func readBody(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, refuse("invalid_request", "the body is larger than %d KiB", maxBodyBytes>>10).
			withStatus(http.StatusRequestEntityTooLarge)
	}
	if err != nil {
		return nil, refuse("invalid_request", "the body could not be read")
	}
	return body, nil
}

// readForm reads the body and never the URL's query, where a credential would end up in logs.
func readForm(r *http.Request) (url.Values, error) {
	body, err := readBody(r)
	if err != nil {
		return nil, err
	}
	text := strings.TrimSpace(string(body))
	form, err := url.ParseQuery(text)
	if err != nil || text == "" || strings.HasPrefix(text, "{") {
		return nil, refuse("invalid_request", "send the parameters in the body, as application/x-www-form-urlencoded")
	}
	for name, values := range form {
		if len(values) > 1 && name != "resource" {
			return nil, refuse("invalid_request", "the parameter %.40q is given more than once", name)
		}
	}
	return form, nil
}
