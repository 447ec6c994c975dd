package proxmox

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/inventory"
)

// CommandTarget describes a guest as it is now. Proxmox gives the id of a deleted guest to the next one made.
func (v *View) CommandTarget(ctx context.Context, id int) (inventory.Target, error) {
	item, err := v.findGuest(ctx, id)
	if err != nil {
		return inventory.Target{}, err
	}
	if item.Type == typeContainer {
		return inventory.Target{}, fault.New(fault.Unsupported, "guest %d is a container, and Proxmox's API runs no command in one", id)
	}
	settings, err := v.config(ctx, item)
	if err != nil {
		return inventory.Target{}, err
	}
	if !settings.hasAgent() {
		return inventory.Target{}, fault.New(fault.Unsupported, "VM %d has no guest agent to run a command", id).
			WithHint("A Proxmox admin can enable QEMU Guest Agent in its options, and install qemu-guest-agent in it.")
	}
	// A clone gets a new UUID, and a restore or a rollback a new generation.
	identity := sha256.Sum256(fmt.Append(nil, settings["smbios1"]["uuid"], " ", settings["vmgenid"][""], " ", settings["meta"]["ctime"]))
	guest := v.guest(ctx, item)
	return inventory.Target{
		ID: id, Name: guest.Name, Node: guest.Node, State: guest.State, Identity: hex.EncodeToString(identity[:16]),
		Phase: guest.Phase,
	}, ctx.Err()
}

// StartCommand needs Proxmox VE 8 or later, which takes the words as a list.
func (v *View) StartCommand(ctx context.Context, target inventory.Target, words []string) (inventory.Progress, error) {
	item, err := v.findGuest(ctx, target.ID)
	if err != nil {
		return nil, err
	}
	if v.text(ctx, item.Node) != target.Node {
		return nil, fault.New(fault.Conflict, "VM %d has moved to another node", target.ID)
	}
	node, err := nodePath(item.Node)
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(map[string][]string{"command": words})
	if err != nil {
		return nil, fault.Invalid("the command is not UTF-8 text")
	}
	var started struct {
		PID number `json:"pid"`
	}
	path := node + item.path() + "/agent/exec"
	if err := v.send(ctx, egress.Request{Method: http.MethodPost, Path: path, Body: body}, &started); err != nil {
		return nil, err
	}
	if !started.PID.known {
		return nil, v.backend.Unexpected(errors.New("the reply has no pid"))
	}
	process := url.Values{"pid": {strconv.Itoa(started.PID.whole())}}
	return func(ctx context.Context) (inventory.Outcome, error) { return v.outcome(ctx, path+"-status", process) }, nil
}

// outcome gets the output only once: the agent then forgets the process.
func (c *Client) outcome(ctx context.Context, path string, process url.Values) (inventory.Outcome, error) {
	var status struct {
		Exited    number `json:"exited"`
		ExitCode  *int   `json:"exitcode"`
		Signal    *int   `json:"signal"`
		Stdout    string `json:"out-data"`
		Stderr    string `json:"err-data"`
		StdoutCut number `json:"out-truncated"`
		StderrCut number `json:"err-truncated"`
	}
	if err := c.get(ctx, path, process, &status); err != nil {
		return inventory.Outcome{}, err
	}
	pass := c.backend.Masker().Begin(ctx)
	return inventory.Outcome{
		Finished: status.Exited.isSet(), ExitCode: status.ExitCode, Signal: status.Signal,
		Stdout: pass.Text(asWritten(status.Stdout)), Stderr: pass.Text(asWritten(status.Stderr)),
		Cut: status.StdoutCut.isSet() || status.StderrCut.isSet(),
	}, pass.Err()
}

// asWritten undoes Proxmox's reading of each byte of output as a character, where the bytes were UTF-8.
func asWritten(text string) string {
	bytes := make([]byte, 0, len(text))
	for _, r := range text {
		if r > unicode.MaxLatin1 {
			return text
		}
		bytes = append(bytes, byte(r)) //nolint:gosec // checked above
	}
	if !utf8.Valid(bytes) {
		return text
	}
	return string(bytes)
}
