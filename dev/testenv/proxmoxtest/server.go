// Package proxmoxtest is a strict stand-in for the API of Proxmox VE.
//
// It fails the test on any request that is not a documented one with the documented parameters. Like Proxmox, it
// shortens lists for a token that lacks a privilege. Its records hold Secret wherever real ones hold a password.
package proxmoxtest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
)

const (
	// Token is the only API token that the fake accepts.
	Token = "spanglass@pve!read=7c1f6f0e-93b1-4c55-a1de-0b5e4f7d2c19" //nolint:gosec // opens nothing but the fake
	// Secret must never be seen outside the connector.
	Secret = "PLANTED0SECRET"
	// Version is the release that the fake claims to be.
	Version = "9.0.10"
)

// Server is a running fake.
type Server struct {
	// URL is the base, without /api2/json.
	URL string

	t testing.TB

	mu       sync.Mutex
	cluster  Cluster
	requests int
	commands []Command
	// polls counts the requests for each command's status.
	polls map[int]int
}

// Command is one that reached a guest's agent.
type Command struct {
	GuestID int
	Words   []string
}

// Start serves the cluster on loopback until the test ends.
func Start(t testing.TB, cluster Cluster) *Server {
	t.Helper()
	server := &Server{t: t, cluster: cluster, polls: map[int]int{}}
	listener := httptest.NewServer(server)
	t.Cleanup(listener.Close)
	server.URL = listener.URL
	return server
}

// Change edits the cluster between two requests.
func (s *Server) Change(edit func(*Cluster)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.cluster)
}

// Requests counts those of any kind so far.
func (s *Server) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// Commands lists those that were started so far.
func (s *Server) Commands() []Command {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.commands)
}

type object = map[string]any

// refusal is a failure that a real server would answer with. Any other error is a fault of the client.
type refusal struct {
	status int
	reason string
}

func (r refusal) Error() string { return r.reason }

// request has passed the checks that hold for every route.
type request struct {
	*http.Request
	node  *Node
	guest *Guest
}

// route is a pattern, whose groups are a node, a type of guest and its id, and the form of its whole query.
type route struct {
	pattern, query string
	privilege      string
	// forwarded is answered by the node itself, rather than by whichever was asked.
	forwarded bool
	answer    func(*Server, request) (any, error)
}

func routes() []route {
	const (
		node    = `/nodes/([A-Za-z0-9-]+)`
		guest   = node + `/(qemu|lxc)/(\d+)`
		vm      = node + `/(qemu)/(\d+)`
		archive = `cf=AVERAGE&timeframe=(hour|day|week|month|year)`
		run     = "VM.GuestAgent.Unrestricted"
	)
	return []route{
		{"GET /version", "", "", false, (*Server).version},
		{"GET /access/permissions", "", "", false, (*Server).permissions},
		{"GET /cluster/resources", "", "", false, (*Server).resources},
		{"GET /cluster/status", "", "Sys.Audit", false, (*Server).status},
		{"GET " + node + "/rrddata", archive, "Sys.Audit", false, (*Server).archive},
		{"GET " + node + "/network", "type=any_bridge", "", true, (*Server).bridges},
		{"GET " + node + "/tasks", `limit=\d+&(vmid=\d+|(since=\d+|statusfilter=error%2Cunknown)&typefilter=\w+)`, "", true, (*Server).tasks},
		{"GET " + node + `/tasks/UPID:[^/]+/log`, `limit=\d+`, "Sys.Audit", true, (*Server).taskLog},
		{"GET " + node + `/sdn/zones/\w+/content`, "", "SDN.Audit", true, (*Server).zoneContent},
		{"GET " + guest + "/rrddata", archive, "VM.Audit", false, (*Server).archive},
		{"GET " + guest + "/config", "current=1", "VM.Audit", true, (*Server).config},
		{"GET " + node + `/(lxc)/(\d+)/interfaces`, "", "VM.Audit", true, (*Server).containerInterfaces},
		{"GET " + vm + "/agent/network-get-interfaces", "", "VM.GuestAgent.Audit", true, (*Server).agentInterfaces},
		{"POST " + vm + "/agent/exec", "", run, true, (*Server).exec},
		{"GET " + vm + "/agent/exec-status", `pid=\d+`, run, true, (*Server).execStatus},
	}
}

// ServeHTTP lets a test put a proxy of its own in front of the fake.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	data, err := s.answer(r)
	if err == nil {
		w.Header().Set("Content-Type", "application/json;charset=UTF-8")
		_ = json.MarshalWrite(w, object{"data": data})
		return
	}
	refused, isRefusal := err.(refusal) //nolint:errorlint // never wrapped
	if !isRefusal {
		s.t.Errorf("proxmoxtest: %s %s: %v", r.Method, r.RequestURI, err)
		refused = refusal{http.StatusNotImplemented, "not implemented"}
	}
	reply := object{"data": nil}
	if !s.cluster.Terse {
		reply["message"] = refused.reason + "\n"
	}
	body, _ := json.Marshal(reply)
	// net/http cannot write a reason phrase of its own.
	_, _ = io.Copy(io.Discard, r.Body)
	if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
		defer connection.Close()
		_, _ = fmt.Fprintf(connection, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s",
			refused.status, refused.reason, len(body), body)
	}
}

// compiled is read by every server, and never changed.
var compiled = sync.OnceValue(func() (patterns [][2]*regexp.Regexp) {
	for _, known := range routes() {
		pattern := strings.Replace(known.pattern, " ", " /api2/json", 1)
		patterns = append(patterns, [2]*regexp.Regexp{regexp.MustCompile("^" + pattern + "$"), regexp.MustCompile("^" + known.query + "$")})
	}
	return patterns
})

func (s *Server) answer(r *http.Request) (any, error) {
	if r.Header.Get("Authorization") != "PVEAPIToken="+Token {
		return nil, refusal{http.StatusUnauthorized, "Authentication failed!"}
	}
	for i, known := range routes() {
		groups := compiled()[i][0].FindStringSubmatch(r.Method + " " + r.URL.EscapedPath())
		switch {
		case groups == nil:
			continue
		case !compiled()[i][1].MatchString(r.URL.RawQuery):
			return nil, fmt.Errorf("the query is not of the form %q", known.query)
		case s.lacks(known.privilege):
			return nil, refusal{http.StatusForbidden, "Permission check failed (/, " + known.privilege + ")"}
		}
		asked, err := s.resolve(r, groups[1:], known.forwarded)
		if err != nil {
			return nil, err
		}
		return known.answer(s, asked)
	}
	return nil, fmt.Errorf("the fake knows no such route")
}

func (s *Server) resolve(r *http.Request, groups []string, forwarded bool) (request, error) {
	asked := request{Request: r}
	if len(groups) == 0 {
		return asked, nil
	}
	switch asked.node = s.cluster.node(groups[0]); {
	case asked.node == nil:
		return asked, fmt.Errorf("there is no node %q", groups[0])
	case asked.node.Offline && forwarded:
		return asked, refusal{595, "No route to host"}
	case len(groups) == 1:
		return asked, nil
	}
	id, _ := strconv.Atoi(groups[2])
	if asked.guest = s.cluster.Guest(id); asked.guest == nil || asked.guest.Node != asked.node.Name || asked.guest.kind() != groups[1] {
		return asked, refusal{http.StatusInternalServerError, fmt.Sprintf("Configuration file '%d.conf' does not exist", id)}
	}
	return asked, nil
}

func (s *Server) lacks(privilege string) bool { return slices.Contains(s.cluster.Lacks, privilege) }
