package connect

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/web/ui"
)

const (
	waiting = "Waiting for the first call…"
	advice  = "Ask your agent something, such as “Which datasources can you read?”"
	// The playground's calls are in the same log, so one entry is not enough to find an agent's.
	searched = 200
)

// Mount adds what Watch asks, to a router that only an organisation's admins reach.
func Mount(admins chi.Router, log *audit.Store) {
	admins.Get("/first-call", ui.Handle(func(w http.ResponseWriter, r *http.Request) error {
		calls, err := RecentCalls(r.Context(), log, r.Form.Get("actor"))
		if err != nil {
			return err
		}
		reply := ui.Reply{Tone: ui.Info, Message: waiting, Hint: advice}
		if at := slices.IndexFunc(calls.Entries, byAgent); at >= 0 {
			reply = arrived(calls.Entries[at])
		}
		reply.Send(w, http.StatusOK)
		return nil
	}))
}

// RecentCalls returns the newest tool calls of an actor, or of everyone for "".
func RecentCalls(ctx context.Context, log *audit.Store, actor string) (audit.Page, error) {
	who, _ := principal.FromContext(ctx)
	return log.Search(ctx, who, audit.Filter{Type: audit.TypeCall, Actor: actor}, "", searched)
}

// IsUnderWay reports whether RecentCalls shows an organisation that is past its first run.
func IsUnderWay(calls audit.Page) bool {
	return calls.Next != "" || slices.ContainsFunc(calls.Entries, byAgent)
}

func byAgent(call audit.Entry) bool {
	return call.ActorKind != principal.Member && !call.ActorKind.IsUnattended()
}

func arrived(call audit.Entry) ui.Reply {
	reply := ui.Reply{Tone: ui.Good, Message: "Your agent is connected."}
	if call.Outcome == audit.OK {
		reply.Hint = fmt.Sprintf("%s called %s, which answered in %d ms.", call.ActorName, call.Action, call.DurationMS)
	} else {
		reply.Hint = fmt.Sprintf("%s called %s, which failed: %s", call.ActorName, call.Action, call.Message)
	}
	return reply
}
