package opennebulatest

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
)

// Command is one that reached a guest's agent.
type Command struct {
	VMID int
	Line string
}

// execution is the one command that a VM's record has room for.
type execution struct {
	line string
	// polls counts the readings of the record since. It has no status at first, then EXECUTING, then the result.
	polls int
}

// Change edits the cloud between two calls.
func (s *Server) Change(edit func(*Cloud)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.cloud)
}

// Commands lists those that were started so far.
func (s *Server) Commands() []Command {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.commands)
}

// answer adds the methods that change the cloud to those that read it.
func (s *Server) answer(request call) (string, int) {
	text, code := s.cloud.answer(request)
	if code != 0 || (request.method != "one.vm.exec" && request.method != "one.vm.info") {
		return text, code
	}
	const refusedAction = 0x0800
	vm := &s.cloud.VMs[slices.IndexFunc(s.cloud.VMs, func(vm VM) bool { return vm.ID == request.ints[0] })]
	switch {
	case request.method == "one.vm.info":
		vm.exec.polls++
		return text, code
	case vm.State != Active || vm.LCMState != Running:
		return "Could not execute command, VM must be in running", refusedAction
	case vm.exec.line != "" && vm.exec.polls < 2:
		return "Could not execute command, a command is already being executed", refusedAction
	}
	vm.exec, s.commands = execution{line: request.texts[1]}, append(s.commands, Command{vm.ID, request.texts[1]})
	return fmt.Sprint(vm.ID), 0
}

func (vm VM) lockXML() string {
	if !vm.Locked {
		return ""
	}
	return element("LOCK", plain("LOCKED", 1, "OWNER", 0, "TIME", vm.Created, "REQ_ID", -1))
}

// execXML holds somebody else's command until the test sends one.
func (vm VM) execXML() string {
	encode := base64.StdEncoding.EncodeToString
	fields := attributes("COMMAND", vm.exec.line, "STDIN", "")
	switch {
	case vm.Busy:
		fields = attributes("COMMAND", "echo "+Secret, "STATUS", "EXECUTING")
	case vm.exec.line == "":
		fields = attributes("COMMAND", "echo "+Secret, "STATUS", "DONE", "RETURN_CODE", 0, "STDOUT", Secret)
	case vm.exec.polls == 0:
	case vm.AgentDown:
		fields += attributes("STATUS", "ERROR")
	case vm.exec.polls == 1:
		fields += attributes("STATUS", "EXECUTING")
	case vm.Overtaken:
		fields = attributes("COMMAND", "cat secrets", "STATUS", "DONE", "RETURN_CODE", 0, "STDOUT", encode([]byte(Secret)))
	default:
		fields += attributes("STATUS", "DONE", "PID", 812, "RETURN_CODE", vm.ExitCode,
			"STDOUT", encode([]byte(cmp.Or(vm.Stdout, "ran in "+vm.Name+"\n"))), "STDERR", encode([]byte(vm.Stderr)))
	}
	return element("QEMU_GA_EXEC", fields)
}

// accounting returns the history records that overlap a time, by VM and sequence, each with its VM's whole record.
func (c Cloud) accounting(start, end int) string {
	vms := slices.SortedFunc(slices.Values(c.visibleVMs(anyState)), func(a, b VM) int { return cmp.Compare(a.ID, b.ID) })
	return each("HISTORY_RECORDS", vms, func(vm VM) string {
		stays := slices.SortedFunc(slices.Values(vm.History), func(a, b Stay) int { return cmp.Compare(a.Seq, b.Seq) })
		return each("", stays, func(stay Stay) string {
			if stay.Start.Unix() >= int64(end) || (!stay.End.IsZero() && stay.End.Unix() <= int64(start)) {
				return ""
			}
			return element("HISTORY", plain("OID", vm.ID, "SEQ", stay.Seq, "HOSTNAME", c.host(stay.HostID).Name, "HID", stay.HostID,
				"STIME", stay.Start, "ETIME", stay.End, "RSTIME", stay.Start, "RETIME", cmp.Or(stay.Stopped, stay.End), "ACTION", stay.Action), c.wholeVMXML(vm))
		})
	})
}
