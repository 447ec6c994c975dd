package opennebula

import (
	"context"
	"encoding/base64"
	"encoding/xml"
	"math"
	"regexp"
	"strconv"
	"strings"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/inventory"
)

// OpenNebula takes a command as one string, which its driver splits twice and then puts, in quotes, on a shell's
// command line on the host. Only such words come through all that unchanged.
var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:=@,+%-]+$`)

const busyHint = "OpenNebula runs one at a time. Wait for it to end, or have it cancelled in OpenNebula."

// CommandTarget describes a guest as it is now. A refusal that may pass is retryable, so that it ends no plan.
func (c *Client) CommandTarget(ctx context.Context, id int) (inventory.Target, error) {
	vm, err := c.record(ctx, id)
	if err != nil {
		return inventory.Target{}, err
	}
	guest := c.guest(ctx, &vm.wireVM)
	switch {
	case guest.Container:
		return inventory.Target{}, fault.New(fault.Unsupported, "guest %d is a container, which has no guest agent to run a command", id)
	case guest.Lock.Kind == "use" || guest.Lock.Kind == "manage":
		// OpenNebula would refuse it as it does a missing right.
		return inventory.Target{}, fault.New(fault.Conflict, "VM %d is locked, and takes no command", id).WithRetry(0).
			WithHint("get_vm shows who locked it. That user or an OpenNebula admin can run `onevm unlock %d`.", id)
	case guest.Phase == inventory.Running && vm.Template.CommandStatus == "EXECUTING":
		return inventory.Target{}, fault.New(fault.Conflict, "VM %d is still running another command", id).
			WithRetry(0).WithHint(busyHint)
	}
	return inventory.Target{
		ID: id, Name: guest.Name, Node: guest.Node, State: guest.State, Identity: strconv.FormatInt(guest.Created.Unix(), 10),
		Phase: guest.Phase,
	}, ctx.Err()
}

// StartCommand needs OpenNebula 7.2 or later.
func (c *Client) StartCommand(ctx context.Context, target inventory.Target, words []string) (inventory.Progress, error) {
	for _, word := range words {
		if !plainWord.MatchString(word) {
			return nil, fault.Invalid("OpenNebula cannot pass the word %.80q on unchanged", word)
		}
	}
	if len(words) == 0 || target.ID < 0 || target.ID > math.MaxInt32 {
		return nil, fault.Invalid("a command needs a program and a guest")
	}
	command := strings.Join(words, " ")
	params := []param{intParam(int32(target.ID)), stringParam(command), stringParam("")}
	if err := c.call(ctx, execMethod, params, func(string) error { return nil }); err != nil {
		return nil, err
	}
	return func(ctx context.Context) (inventory.Outcome, error) { return c.outcome(ctx, target.ID, command) }, nil
}

// outcome reads the one place where a guest's record has its last command, whoever sent that.
func (c *Client) outcome(ctx context.Context, id int, command string) (inventory.Outcome, error) {
	var record struct {
		XMLName xml.Name `xml:"VM"`
		Exec    struct {
			Command    string `xml:"COMMAND"`
			Status     string `xml:"STATUS"`
			ReturnCode string `xml:"RETURN_CODE"`
			Stdout     string `xml:"STDOUT"`
			Stderr     string `xml:"STDERR"`
		} `xml:"TEMPLATE>QEMU_GA_EXEC"`
		Error string `xml:"USER_TEMPLATE>ERROR"`
	}
	if err := c.fetchByID(ctx, &record, "one.vm.info", id, boolParam(false)); err != nil {
		return inventory.Outcome{}, err
	}
	exec := record.Exec
	if exec.Command != command {
		return inventory.Outcome{}, fault.New(fault.Conflict, "another command has taken its place in the guest's record")
	}
	if exec.Status != "DONE" && exec.Status != "ERROR" && exec.Status != "CANCELLED" {
		return inventory.Outcome{}, nil
	}
	outcome := inventory.Outcome{Finished: true, Stdout: c.output(ctx, exec.Stdout), Stderr: c.output(ctx, exec.Stderr)}
	switch code, err := strconv.Atoi(exec.ReturnCode); {
	case exec.Status == "CANCELLED":
		outcome.Failure = "it was cancelled in OpenNebula"
	case err == nil && code >= 0:
		outcome.ExitCode = &code
	case exec.Status == "DONE":
		// The agent gives a signal in the place of a code, and OpenNebula keeps only the code.
		outcome.Killed, outcome.Failure = true, "a signal ended it; OpenNebula does not record which"
	case record.Error != "":
		outcome.Failure = "OpenNebula has no exit code; its last error for the guest is: " + c.text(ctx, record.Error)
	default:
		outcome.Failure = "OpenNebula has no exit code; the guest's agent may not be running"
	}
	return outcome, ctx.Err()
}

func (c *Client) output(ctx context.Context, encoded string) string {
	if decoded, err := base64.StdEncoding.DecodeString(encoded); err == nil {
		encoded = string(decoded)
	}
	return c.backend.Masker().Begin(ctx).Text(encoded)
}
