// Package opennebulatest is a strict stand-in for OpenNebula's XML-RPC API, for what the real one in
// package onedtest cannot be made to do: hold data of another time or of thousands of VMs, be one of
// several servers, fail, or send malformed records.
//
// It fails the test on any request that is not a well-formed call of a known method with the documented
// parameters. Its records follow OpenNebula's schemas, and hold Secret wherever real ones hold a password or key.
package opennebulatest

import (
	"encoding/xml"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

const (
	// Session is the only user:password that the fake accepts. It needs escaping in XML.
	Session = `spanglass:c0rrect<h&rse>"b:ttery`
	// Secret must never be seen outside the connector.
	Secret = "PLANTED0SECRET"
	// Version is the release that the fake claims to be.
	Version = "7.4.0"
)

// Server is a running fake.
type Server struct {
	// URL is the base, without /RPC2.
	URL string

	t     testing.TB
	cloud Cloud

	mu       sync.Mutex
	calls    []string
	commands []Command
}

// Start serves the cloud on loopback until the test ends.
func Start(t testing.TB, cloud Cloud) *Server {
	t.Helper()
	server := &Server{t: t, cloud: cloud}
	listener := httptest.NewServer(server)
	t.Cleanup(listener.Close)
	server.URL = listener.URL
	return server
}

// Calls lists the methods called so far.
func (s *Server) Calls() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// ServeHTTP lets a test put a proxy of its own in front of the fake.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/xml; charset=utf-8")
	request, err := readCall(r)
	if err != nil {
		s.t.Errorf("opennebulatest: %v", err)
		http.Error(w, "bad request", http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	s.calls = append(s.calls, request.method)
	text, code := s.answer(request)
	s.mu.Unlock()

	flag, rest := "1", ""
	if code != 0 {
		flag, text = "0", "["+request.method+"] "+text
		rest = "<value><i4>-1</i4></value>\r\n<value><i8>0</i8></value>\r\n"
	}
	value := "<string>" + html.EscapeString(text) + "</string>"
	if code == 0 && request.method == "one.vm.exec" {
		value = "<i4>" + text + "</i4>"
	}
	_, _ = fmt.Fprintf(w, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\r\n<methodResponse>\r\n<params>\r\n"+
		"<param><value><array><data>\r\n<value><boolean>%s</boolean></value>\r\n<value>%s</value>\r\n"+
		"<value><i4>%d</i4></value>\r\n%s</data></array></value></param>\r\n</params>\r\n</methodResponse>\r\n",
		flag, value, code, rest)
}

// call is a request that passed every check. Its integers and texts are in order.
type call struct {
	method, session string
	ints            []int
	texts           []string
}

// signatures gives the types that follow the session string. Monitoring of a pool must say how far back, as the
// default is everything. A VM list takes no search text, which fails on SQLite.
var signatures = map[string]string{
	"one.system.version":      "",
	"one.zone.raftstatus":     "",
	"one.hostpool.info":       "",
	"one.hostpool.monitoring": "i4",
	"one.host.monitoring":     "i4",
	"one.vmpool.info":         "i4 i4 i4 i4",
	"one.vmpool.infoextended": "i4 i4 i4 i4",
	"one.imagepool.info":      "i4 i4 i4",
	"one.userpool.info":       "",
	"one.grouppool.info":      "",
	"one.vmpool.monitoring":   "i4 i4",
	"one.vm.info":             "i4 boolean",
	"one.vm.exec":             "i4 string string",
	"one.vmpool.accounting":   "i4 i4 i4",
	"one.vm.monitoring":       "i4",
	"one.datastorepool.info":  "",
	"one.vnpool.info":         "i4 i4 i4",
}

func readCall(r *http.Request) (call, error) {
	switch {
	case r.Method != http.MethodPost || r.URL.RequestURI() != "/RPC2":
		return call{}, fmt.Errorf("%s %s is not POST /RPC2", r.Method, r.URL.RequestURI())
	case !strings.HasPrefix(r.Header.Get("Content-Type"), "text/xml") || r.ContentLength <= 0:
		return call{}, fmt.Errorf("a call needs type text/xml and a length, not %q and %d",
			r.Header.Get("Content-Type"), r.ContentLength)
	}
	var wire struct {
		XMLName xml.Name `xml:"methodCall"`
		Method  string   `xml:"methodName"`
		Params  []struct {
			Typed struct {
				XMLName xml.Name
				Text    string `xml:",chardata"`
			} `xml:",any"`
		} `xml:"params>param>value"`
	}
	if err := xml.NewDecoder(io.LimitReader(r.Body, 1<<20)).Decode(&wire); err != nil {
		return call{}, fmt.Errorf("the body is no XML-RPC call: %w", err)
	}
	signature, known := signatures[wire.Method]
	if !known {
		return call{}, fmt.Errorf("%q is not a method that the fake knows", wire.Method)
	}
	request := call{method: wire.Method}
	var types []string
	for _, param := range wire.Params {
		kind, text := param.Typed.XMLName.Local, param.Typed.Text
		switch kind {
		case "string":
			request.texts = append(request.texts, text)
		case "i4", "int":
			n, err := strconv.ParseInt(text, 10, 32)
			if err != nil {
				return call{}, fmt.Errorf("%s: %w", wire.Method, err)
			}
			kind, request.ints = "i4", append(request.ints, int(n))
		case "boolean":
			if text != "0" {
				return call{}, fmt.Errorf("%s asks for secrets to be decrypted", wire.Method)
			}
		}
		types = append(types, kind)
	}
	if got, want := strings.Join(types, " "), strings.TrimSpace("string "+signature); got != want {
		return call{}, fmt.Errorf("%s takes (%s), not (%s)", wire.Method, want, got)
	}
	request.session = request.texts[0]
	return request, request.checkRanges()
}

func (c call) checkRanges() error {
	const allVisible = -2
	filtered := strings.HasPrefix(c.method, "one.vmpool.") || c.method == "one.vnpool.info"
	switch {
	case filtered && c.ints[0] != allVisible:
		return fmt.Errorf("%s with filter %d leaves out what other users own", c.method, c.ints[0])
	case strings.HasSuffix(c.method, "pool.monitoring") && c.ints[len(c.ints)-1] < 0:
		return fmt.Errorf("%s asks for every sample of every object", c.method)
	case c.method == "one.vm.exec" && (c.texts[1] == "" || c.texts[2] != ""):
		return fmt.Errorf("%s needs a command, and an empty stdin", c.method)
	case c.method == "one.vmpool.info" && (c.ints[3] < -2 || c.ints[3] > 11):
		return fmt.Errorf("%s has no state %d", c.method, c.ints[3])
	case filtered && len(c.ints) > 2 && c.ints[2] < -1 && c.ints[1] < 0:
		return fmt.Errorf("%s pages from the negative offset %d", c.method, c.ints[1])
	}
	return nil
}
