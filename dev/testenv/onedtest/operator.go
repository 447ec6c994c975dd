package onedtest

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"html"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// patience is for one step on a busy machine. Most take a few milliseconds.
const patience = time.Minute

// operator does things to a cloud: through oned's API, and as the probes on its hosts. After a
// failure it does nothing more, so that a story needs one check at its end.
type operator struct {
	*daemon
	ctx   context.Context
	marks map[string]time.Time
	err   error
}

// send shares no code with the connector, whose reading of the protocol is under test.
func (o *operator) send(session, method string, params ...any) (string, error) {
	call := "<methodCall><methodName>one." + method + "</methodName><params>"
	for _, param := range append([]any{session}, params...) {
		kind, text := "string", html.EscapeString(fmt.Sprint(param))
		switch typed := param.(type) {
		case int:
			kind = "i4"
		case bool:
			kind, text = "boolean", map[bool]string{false: "0", true: "1"}[typed]
		}
		call += fmt.Sprintf("<param><value><%s>%s</%[1]s></value></param>", kind, text)
	}
	request, err := http.NewRequestWithContext(o.ctx, http.MethodPost, o.url+"/RPC2", strings.NewReader(call+"</params></methodCall>"))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "text/xml")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	var reply struct {
		Values []struct {
			Text string `xml:",any"`
		} `xml:"params>param>value>array>data>value"`
		Fault []string `xml:"fault>value>struct>member>value>string"`
	}
	if err := xml.NewDecoder(response.Body).Decode(&reply); err != nil {
		return "", fmt.Errorf("%s: %w", method, err)
	}
	if len(reply.Values) < 2 || reply.Values[0].Text != "1" {
		return "", fmt.Errorf("%s %v: %v", method, params, reply)
	}
	return reply.Values[1].Text, nil
}

// as calls a method as some user, and returns the id that it answers with.
func (o *operator) as(session, method string, params ...any) int {
	if o.err != nil {
		return -1
	}
	var text string
	text, o.err = o.send(session, method, params...)
	id, _ := strconv.Atoi(text) // some answer with a document
	return id
}

func (o *operator) do(method string, params ...any) int { return o.as(Admin, method, params...) }

// await returns once a method's answer matches a pattern.
func (o *operator) await(pattern, method string, params ...any) {
	wanted := regexp.MustCompile("(?s)" + pattern)
	for deadline := time.Now().Add(patience); o.err == nil; time.Sleep(50 * time.Millisecond) {
		text, err := o.send(Admin, method, params...)
		if err == nil && wanted.MatchString(text) {
			return
		}
		if time.Now().After(deadline) {
			o.err = fmt.Errorf("%s %v never matched %s: %v %s", method, params, pattern, err, text) //nolint:errorlint // may be nil
		}
	}
}

// The states of a VM, as its record has them.
const (
	running     = "<STATE>3</STATE><LCM_STATE>3<"
	unknown     = "<STATE>3</STATE><LCM_STATE>16<"
	bootFailure = "<STATE>3</STATE><LCM_STATE>36<"
	suspended   = "<STATE>5</STATE><LCM_STATE>0<"
	done        = "<STATE>6</STATE><LCM_STATE>0<"
	poweroff    = "<STATE>8</STATE><LCM_STATE>0<"
	undeployed  = "<STATE>9</STATE><LCM_STATE>0<"
)

func (o *operator) awaitVM(id int, pattern string) { o.await(pattern, "vm.info", id) }

// report sends the monitor daemon what a probe on a host found.
func (o *operator) report(host int, probe, result, text string) {
	if o.err != nil {
		return
	}
	var packed bytes.Buffer
	packer := zlib.NewWriter(&packed)
	_, _ = packer.Write([]byte(text)) // a Buffer never fails
	_ = packer.Close()
	connection, err := new(net.Dialer).DialContext(o.ctx, "udp", o.monitor)
	if err != nil {
		o.err = err
		return
	}
	defer func() { _ = connection.Close() }()
	_, o.err = fmt.Fprintln(connection, probe, result, host, time.Now().Unix(), encode(packed.String()))
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// failing makes one action of the hypervisor fail while something is done.
func (o *operator) failing(action string, during func()) {
	script := filepath.Join(o.dir, "script", action)
	if o.err == nil {
		o.err = os.WriteFile(script, []byte("failure\n"), 0o600)
	}
	during()
	if o.err == nil {
		o.err = os.Remove(script)
	}
}

// mark notes the time before and after something. oned counts whole seconds, so the next thing is
// kept out of the last of them.
func (o *operator) mark(name string, during func()) {
	o.marks["before "+name] = time.Now().UTC().Truncate(time.Second)
	during()
	end := time.Now().UTC().Truncate(time.Second)
	o.marks["after "+name] = end
	time.Sleep(time.Until(end.Add(time.Second)))
}
