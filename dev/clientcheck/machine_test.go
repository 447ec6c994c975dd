//go:build clients

package clientcheck

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/spanglass/dev/testenv/netns"
	"example.com/spanglass/internal/child"
)

// patience bounds one run of a client, which is slow to start on a busy machine.
const patience = 4 * time.Minute

var consentPage = regexp.MustCompile(`(http://[\d.:]+/oauth/authorize\?[^\s\x1b\a]+)[\s\x1b\a]`)

// machine is a user's computer, with the clients installed and nothing configured.
type machine struct {
	account
	network   *netns.Network
	home      string
	variables []string
}

// newPrograms returns a folder with the programs that npm did not link.
func newPrograms(t *testing.T) string {
	dir := t.TempDir()
	for name, script := range map[string]string{
		// Its package's own launcher for when install scripts have not run.
		"claude": `exec node "` + modules(t) + `/@anthropic-ai/claude-code/cli-wrapper.cjs" "$@"`,
		// The browser, which hands its address to the test.
		"xdg-open": `echo "$1" >>"$HOME/output"`,
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700)) //nolint:gosec // a program
	}
	if said, err := exec.Command("go", "build", "-o", dir, "../../cmd/spanglass-mcp").CombinedOutput(); err != nil { //nolint:gosec // our own
		t.Fatalf("%v: %s", err, said)
	}
	return dir
}

func modules(t *testing.T) string {
	dir, err := filepath.Abs("testdata/node_modules")
	must(t, err)
	return dir
}

func newMachine(t *testing.T, user account, programs string) *machine {
	m := &machine{account: user, network: netns.New(t), home: t.TempDir()}
	if !m.network.IsApart() {
		t.Fatal("the clients must not reach the internet, so run this as root on Linux")
	}
	m.admit(t, user.owner.URL)
	node, err := exec.LookPath("node")
	must(t, err)
	path := []string{programs, modules(t) + "/.bin", filepath.Dir(node), "/usr/bin", "/bin"}
	if others := os.Getenv("SPANGLASS_CLIENTS_PATH"); others != "" {
		path = append([]string{others}, path...)
	}
	m.export("HOME="+m.home, "PATH="+strings.Join(path, ":"), "BROWSER="+programs+"/xdg-open")
	// npx looks in the working folder before it asks a registry.
	must(t, os.Mkdir(filepath.Join(m.home, "work"), 0o700))
	must(t, os.Symlink(modules(t), filepath.Join(m.home, "work", "node_modules")))
	return m
}

func (m *machine) admit(t *testing.T, url string) {
	m.network.Admit(t, strings.TrimPrefix(url, "http://"))
}

func (m *machine) export(variables ...string) { m.variables = append(m.variables, variables...) }

func (m *machine) write(t *testing.T, name, text string) {
	path := filepath.Join(m.home, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text+"\n"), 0o600))
}

// paste puts a snippet in the file that the console names, and runs the command that it names, if it does.
func (m *machine) paste(t *testing.T, pasted snippet) {
	if file := regexp.MustCompile(`~/(\S+\w)`).FindStringSubmatch(pasted.where); file != nil {
		m.write(t, file[1], pasted.text)
	} else {
		m.run(t, pasted.text)
	}
	if _, next, has := strings.Cut(pasted.where, ": "); has {
		m.runInTerminal(t, next)
	}
}

func (m *machine) runInTerminal(t *testing.T, line string) string {
	t.Helper()
	m.write(t, "line", "stty cols 2000; "+line)
	return m.run(t, `script --quiet --return --flush --command 'sh "$HOME/line"' /dev/null`)
}

// run runs a line of shell, which must succeed, and returns all that it printed. It agrees to sign in when asked.
func (m *machine) run(t *testing.T, line string) string {
	t.Helper()
	path := filepath.Join(m.home, "output")
	output, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600) //nolint:gosec // the test's own
	must(t, err)
	defer output.Close()
	// A client looks in /run for the desktop's keychain, whatever its environment, so it gets an empty one.
	command := m.network.Command("unshare", "--mount", "sh", "-ec", "mount -t tmpfs none /run; "+line)
	command.Dir, command.Env, command.Stdout, command.Stderr = filepath.Join(m.home, "work"), m.variables, output, output
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	keyboard, err := command.StdinPipe()
	must(t, err)
	process, err := child.Spawn(command, syscall.SIGKILL)
	must(t, err)
	defer func() { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }() // and whatever it left running

	agreed, consented, overdue := false, false, time.After(patience)
	for ended := false; ; {
		select {
		case <-process.Done():
			ended = true
		case <-overdue:
			t.Fatalf("%s did not end: %s", line, read(t, path))
		case <-time.After(100 * time.Millisecond):
		}
		said := read(t, path)
		if ended && process.ExitCode() != 0 {
			t.Fatalf("%s: exit %d: %s", line, process.ExitCode(), said)
		} else if ended {
			return said
		}
		if !agreed && strings.Contains(said, "[Y/n]") {
			_, err := io.WriteString(keyboard, "y\n")
			must(t, err)
			agreed = true
		}
		if page := consentPage.FindStringSubmatch(said); page != nil && !consented {
			m.visit(t, m.consent(t, page[1]))
			consented = true
		}
	}
}

// visit is the browser's return to the client.
func (m *machine) visit(t *testing.T, address string) {
	browser := http.Client{Timeout: patience, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(_ context.Context, _, host string) (net.Conn, error) {
			return m.network.Dial(strings.Replace(host, "localhost", "127.0.0.1", 1))
		},
	}}
	response, err := browser.Get(address)
	must(t, err)
	must(t, response.Body.Close())
}
