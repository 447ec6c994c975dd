package investigate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/spanglass/insight/incident"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var investigate = tool.Read(tool.Spec{
	Name:    "investigate",
	Summary: "Finds an incident's cause",
	Listed:  true,
	Needs:   tool.Needs(datasource.Prometheus, datasource.Loki, datasource.Tempo),
	Description: "Call this first when something is wrong. Ranks the services where the trouble starts, " +
		"with the pod, version or dependency, and evidence to rerun.",
	Example:  investigateIn{Service: "checkout"},
	Guide:    "investigate ranks the likely causes of an incident in one call, with evidence to rerun.",
	Lookback: 15 * time.Minute,
}, runInvestigate)

type investigateIn struct {
	tool.Window
	tool.Baseline
	Service string `json:"service_name,omitempty" jsonschema:"Where it hurts"`
	Env     string `json:"env,omitempty" jsonschema:"Name or regex"`
	Alert   string `json:"alert,omitempty" alias:"alert_name,alertname,rule_name" jsonschema:"Its name"`
	// AlertEnv is the label of an alert that was sent to us, which has no rule to look up.
	AlertEnv string `json:"alert_env,omitempty" hidden:"true"`
}

func runInvestigate(ctx context.Context, call *tool.Call, in investigateIn) (causeOut, error) {
	ctx = incident.Limit(ctx, call.Insight())
	var alert *alertOut
	question := incident.Question{
		Window: in.Range(), Baseline: in.BaselineRange(), KeepBaseline: in.HasBaseline(), Service: in.Service, Env: in.Env,
	}
	if in.Alert != "" {
		found, err := findAlert(ctx, call, in.Alert)
		if err != nil {
			return causeOut{}, err
		}
		alert, question.Service = &found, cmp.Or(in.Service, found.Service)
		in.AlertEnv = found.Env
	}
	if in.Env == "" {
		question.Env = envToRead(ctx, call, in.AlertEnv, in.Range())
	}
	answer, err := incident.Investigate(ctx, call.Insight(), question)
	if err != nil {
		return causeOut{}, err
	}
	if asked := question.Service; asked != "" && len(answer.Services) > 0 && !slices.Contains(answer.Services, asked) {
		call.Warn("No telemetry of a service %s was read, so all services count alike. %s",
			suggest.Quote([]string{asked}, ""), suggest.DidYouMean(asked, answer.Services))
	}
	if answer.Partial {
		call.Truncate("This is partial: some sources failed or ran out of time (see not_checked). A shorter window reads less.")
	}
	switch answer.Verdict {
	case rootcause.InsufficientData:
		call.Hint("Try a longer window, or give a baseline in which there was traffic.")
	case rootcause.NothingUnusual:
		call.Hint("If the trouble is older than %d hours or was at another time, give that window and a healthy baseline.",
			int(incident.LookBack.Hours()))
	case rootcause.Found:
	}
	out, err := fitCause(call, answer, alert, in.Range())
	out.env, out.suffering = question.Env, answer.Suffering
	return out, err
}
