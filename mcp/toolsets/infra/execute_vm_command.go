package infra

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/command"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/principal"
)

var executeVMCommand = tool.WriteRemote(tool.Spec{
	Name:       "execute_vm_command",
	Summary:    "Runs a command in a VM",
	Listed:     true,
	Needs:      needsPlatform,
	Scope:      principal.InfraExec,
	AlsoScopes: []principal.Scope{principal.InfraRead},
	Description: "Runs a command in a VM through its guest agent, without a shell. " +
		"Only what an admin has allow-listed runs; a refusal shows the list.",
	Example: executeIn{VMID: "web-1", Command: "df -h"},
}, draftCommand, checkCommand, applyCommand)

type executeIn struct {
	VMID    string `json:"vmid" alias:"id,vm_id,name" jsonschema:"Id, name or address"`
	Command string `json:"command" jsonschema:"Words, parted by spaces"`
	Node    string `json:"node,omitempty" alias:"host" jsonschema:"Where it must be"`
	onPlatform
	tool.Plan
}

type executeOut struct {
	tool.Planned
	Platform  string   `json:"platform"`
	ID        int      `json:"id"`
	Name      string   `json:"name"`
	Node      string   `json:"node"`
	Command   []string `json:"command"`
	AllowedBy string   `json:"allowed_by,omitempty" jsonschema:"The entry of the allow-list"`
	execution
}

// plannedCommand is all that a plan to run a command rests on.
type plannedCommand struct {
	Platform      datasource.Kind  `json:"platform"`
	Source        uuid.UUID        `json:"source"`
	SourceUpdated time.Time        `json:"source_updated"`
	Target        inventory.Target `json:"target"`
	Words         []string         `json:"words"`
}

func (p plannedCommand) describe() executeOut {
	return executeOut{Platform: string(p.Platform), ID: p.Target.ID, Name: p.Target.Name, Node: p.Target.Node, Command: p.Words}
}

type commandDraft = tool.Draft[plannedCommand, executeOut]

func draftCommand(ctx context.Context, call *tool.Call, in executeIn) (commandDraft, error) {
	words, err := command.Split(in.Command)
	if err != nil {
		return commandDraft{}, err
	}
	all, err := surveysOf(call, in.Platform)
	if err != nil {
		return commandDraft{}, err
	}
	lists, err := allowLists(ctx, call, in.Platform)
	if err != nil {
		return commandDraft{}, err
	}
	// A command that no list allows is refused before any platform is asked anything.
	if _, err := allowedBy(call, lists, words); err != nil {
		return commandDraft{}, err
	}
	s, target, err := findTarget(ctx, all, in)
	if err != nil {
		return commandDraft{}, err
	}
	lists = slices.DeleteFunc(lists, func(list command.List) bool { return string(list.Source.Kind) != s.Name })
	entry, err := allowedBy(call, lists, words)
	if err != nil {
		return commandDraft{}, err
	}
	if target.State != "running" {
		return commandDraft{}, fault.New(fault.Conflict, "VM %d is %s; only a running one takes a command", target.ID,
			quoteSome([]string{target.State}))
	}
	source := lists[0].Source
	planned := plannedCommand{Platform: source.Kind, Source: source.ID, SourceUpdated: source.UpdatedAt, Target: target, Words: words}
	shown := planned.describe()
	shown.AllowedBy = entry
	return commandDraft{Change: planned, Shown: shown, Summary: fmt.Sprintf("Run %q in %s VM %d (%s)",
		strings.Join(words, " "), s.Title, target.ID, quoteSome([]string{target.Name}))}, nil
}

// findTarget is stricter than a read: while a platform cannot be asked, it may hold the guest that was meant.
func findTarget(ctx context.Context, all []*survey, in executeIn) (*survey, inventory.Target, error) {
	answers := askAll(ctx, all, func(ctx context.Context, s *survey) (inventory.GuestDetail, error) {
		return s.findGuest(ctx, in.VMID)
	})
	for _, one := range answers {
		if one.err != nil && !fault.Is(one.err, fault.NotFound) {
			return nil, inventory.Target{}, one.err
		}
	}
	found, err := keepAnswered(answers)
	if node := strings.TrimSpace(in.Node); err == nil && node != "" {
		first := found[0].value
		found = slices.DeleteFunc(found, func(one answer[inventory.GuestDetail]) bool {
			_, err := one.findNode(node, []inventory.Node{{ID: one.value.NodeID, Name: one.value.Node}})
			return err != nil
		})
		if len(found) == 0 {
			err = fault.New(fault.NotFound, "guest %d is not on node %s", first.ID, quoteSome([]string{node})).
				WithHint("It is on %s.", quoteSome([]string{first.Node}))
		}
	}
	s, guest, err := only(found, err, "vmid "+quoteSome([]string{in.VMID}))
	if err != nil {
		return nil, inventory.Target{}, err
	}
	target, err := s.CommandTarget(ctx, guest.ID)
	return s, target, err
}

// allowLists returns the lists of the call's instance, or only that of one platform.
func allowLists(ctx context.Context, call *tool.Call, platform string) ([]command.List, error) {
	stored, err := call.Access().CommandLists(ctx)
	if err != nil {
		return nil, err
	}
	var lists []command.List
	for _, source := range call.Access().Instance().Datasources {
		if !slices.Contains(datasource.Platforms(), source.Kind) || (platform != "" && platform != string(source.Kind)) {
			continue
		}
		// The call's connections come from a cache. A list counts only for the connection that it was read with.
		at := slices.IndexFunc(stored, func(list command.List) bool {
			return list.Source.ID == source.ID && list.Source.UpdatedAt.Equal(source.UpdatedAt)
		})
		if at < 0 {
			return nil, fault.New(fault.Conflict, "the %s datasource has just been changed", source.Kind.Title()).WithRetry(2 * time.Second)
		}
		lists = append(lists, stored[at])
	}
	return lists, nil
}

// allowedBy returns the entry of one of the lists that allows a command.
func allowedBy(call *tool.Call, lists []command.List, words []string) (string, error) {
	var reasons []string
	if !command.IsPlain(words) {
		reasons = append(reasons, "There is no shell: quotes, pipes, ; && and $(...) are never allowed.")
	}
	for _, list := range lists {
		title := list.Source.Kind.Title()
		switch entry, allowed := list.Match(words); {
		case allowed:
			return entry, nil
		case list.Suspended:
			reasons = append(reasons, title+"'s list is suspended, since the datasource has changed.")
		case len(list.Entries) == 0:
			reasons = append(reasons, title+"'s list is empty.")
		default:
			reasons = append(reasons, title+" allows: "+someEntries(list.Entries, words[0])+".")
		}
	}
	return "", fault.New(fault.Forbidden, "the command is not on the allow-list").
		WithHint("%s An admin can change that at %s.", strings.Join(reasons, " "), call.ConsoleURL("/commands"))
}

// someEntries puts those of the same program first, as a long list is cut.
func someEntries(entries []string, program string) string {
	const most = 15
	isOther := func(entry string) bool { return !strings.HasPrefix(entry+" ", program+" ") }
	sorted := slices.DeleteFunc(slices.Clone(entries), isOther)
	sorted = append(sorted, slices.DeleteFunc(slices.Clone(entries), func(entry string) bool { return !isOther(entry) })...)
	if len(sorted) > most {
		return fmt.Sprintf("%s and %d more", suggest.Quote(sorted[:most], ", "), len(sorted)-most)
	}
	return suggest.Quote(sorted, ", ")
}

// checkCommand holds a plan to the allow-list and the guest as they are now.
func checkCommand(ctx context.Context, call *tool.Call, planned plannedCommand) error {
	changed := func(format string, args ...any) error {
		return fault.New(fault.Conflict, "since the dry run, "+format, args...).WithHint("Make a new dry run.")
	}
	lists, err := allowLists(ctx, call, string(planned.Platform))
	if err != nil {
		return err
	}
	if len(lists) == 0 || lists[0].Source.ID != planned.Source || !lists[0].Source.UpdatedAt.Equal(planned.SourceUpdated) {
		return planned.Platform.Changed().WithHint("Make a new dry run.")
	}
	if _, err := allowedBy(call, lists, planned.Words); err != nil {
		return err
	}
	all, err := surveysOf(call, string(planned.Platform))
	if err != nil {
		return err
	}
	before := planned.Target
	switch now, err := all[0].CommandTarget(ctx, before.ID); {
	case fault.Is(err, fault.NotFound):
		return changed("VM %d has gone", before.ID)
	case fault.Is(err, fault.Unsupported):
		return changed("the target has changed: %s", fault.From(err).Message)
	case err != nil:
		return err
	case now.Identity != before.Identity:
		return changed("VM %d has been replaced or restored", before.ID)
	case now.State != before.State && (now.Phase == inventory.Running || now.Phase == inventory.Lost):
		// A backup, or a node that is slow to report, may be over before the plan is.
		return fault.New(fault.Conflict, "VM %d is in the state %s, and takes no command meanwhile", before.ID,
			quoteSome([]string{now.State})).WithRetry(0).WithHint("Apply the same plan once it is running.")
	case now.State != before.State:
		return changed("VM %d has left the state running: it is %s", before.ID, quoteSome([]string{now.State}))
	case now.Node != before.Node:
		return changed("VM %d has moved to node %s", before.ID, quoteSome([]string{now.Node}))
	case now.Name != before.Name:
		return changed("VM %d has been renamed %s", before.ID, quoteSome([]string{now.Name}))
	}
	return nil
}

// inDoubt makes a failure that is no clear refusal retryable, by which the plan's outcome counts as unknown: a reply
// that could not be read, or a hypervisor that gave up waiting for the agent.
func inDoubt(failure *fault.Error) error {
	if !failure.Retryable && (failure.Cause != nil || strings.Contains(failure.Message, "timeout")) {
		return failure.WithRetry(0)
	}
	return failure
}

func applyCommand(ctx context.Context, call *tool.Call, planned plannedCommand) (executeOut, error) {
	all, err := surveysOf(call, string(planned.Platform))
	if err != nil {
		return executeOut{}, err
	}
	progress, err := all[0].StartCommand(ctx, planned.Target, planned.Words)
	if err != nil {
		return executeOut{}, inDoubt(fault.From(err))
	}
	out := planned.describe()
	out.execution = follow(ctx, call, progress)
	return out, nil
}
