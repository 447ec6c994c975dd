package infra

import (
	"context"
	"strings"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/mcp/tool"
)

const (
	// longestWait covers OpenNebula, which collects results every five seconds.
	longestWait           = 30 * time.Second
	firstPause, lastPause = 50 * time.Millisecond, time.Second
	// failuresInARow lets a wait outlive a hiccup, since the command cannot be run again for its output.
	failuresInARow = 3

	mostOutputBytes = 12 << 10
	// roomForTheRest is what a result takes beside the output.
	roomForTheRest = 1400
)

// execution is what became of a command.
type execution struct {
	Outcome  string `json:"outcome,omitempty" jsonschema:"exited, killed, failed, still_running, or unknown"`
	ExitCode *int   `json:"exit_code,omitempty"`
	Signal   *int   `json:"signal,omitempty"`
	Stdout   string `json:"stdout,omitempty"`
	Stderr   string `json:"stderr,omitempty"`
	Message  string `json:"message,omitempty" jsonschema:"Why it failed, or its outcome is unknown"`
}

// follow waits for a command that has been started. It never fails, as an error would read as if nothing had run.
func follow(ctx context.Context, call *tool.Call, progress inventory.Progress) execution {
	ctx, cancel := insight.InTimeToAnswer(ctx)
	defer cancel()
	ctx, cancel = context.WithTimeout(ctx, longestWait)
	defer cancel()
	var problem error
	seenRunning := false
	for pause, failures := firstPause, 0; failures < failuresInARow && ctx.Err() == nil; pause = min(2*pause, lastPause) {
		outcome, err := progress(ctx)
		switch {
		case err == nil && outcome.Finished:
			return describeOutcome(call, outcome)
		case err == nil:
			problem, failures, seenRunning = nil, 0, true
		case ctx.Err() == nil || !seenRunning:
			problem, failures = err, failures+1
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	if problem != nil {
		call.Warn("The command was started, but what became of it could not be read. Do not assume that it did not run.")
		return execution{Outcome: "unknown", Message: fault.From(problem).Message}
	}
	call.Warn("The command was started, and had not ended when the wait did. It goes on, and its output is not collected.")
	return execution{Outcome: "still_running"}
}

func describeOutcome(call *tool.Call, outcome inventory.Outcome) execution {
	described := execution{Outcome: "failed", ExitCode: outcome.ExitCode, Signal: outcome.Signal, Message: outcome.Failure}
	if outcome.ExitCode != nil {
		described.Outcome = "exited"
	} else if outcome.Signal != nil || outcome.Killed {
		described.Outcome = "killed"
	}
	// A third of the budget is left for JSON's escapes.
	room := min(max(call.Budget()-roomForTheRest, 0)*2/3, mostOutputBytes)
	described.Stderr = keepEnds(outcome.Stderr, max(room/4, room-len(outcome.Stdout)))
	described.Stdout = keepEnds(outcome.Stdout, room-len(described.Stderr))
	if described.Stdout != outcome.Stdout || described.Stderr != outcome.Stderr {
		call.Truncate("The output has %d bytes, and is cut in the middle to about %d.", len(outcome.Stdout)+len(outcome.Stderr), room)
	}
	if outcome.Cut {
		call.Truncate("The guest's agent did not keep all of the output.")
	}
	return described
}

// keepEnds cuts from the middle, since a header is at the start and the newest lines are at the end.
func keepEnds(text string, most int) string {
	const mark = "\n…[cut]…\n"
	if len(text) <= most {
		return text
	}
	half := max(most-len(mark), 0) / 2
	return strings.ToValidUTF8(text[:half], "") + mark + strings.ToValidUTF8(text[len(text)-half:], "")
}
