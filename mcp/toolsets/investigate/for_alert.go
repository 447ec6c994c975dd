package investigate

import (
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/investigation"
	"example.com/spanglass/tenancy/notice"
	"example.com/spanglass/tenancy/principal"
)

const (
	// An alert fires this long after its trouble began, at the usual rate windows and holds.
	alertLag = 10 * time.Minute
	// Trouble that is older than longestForAlert is found by the search for a healthy baseline.
	shortestForAlert, longestForAlert = 15 * time.Minute, time.Hour
	// alertGrain lets alerts that began at much the same time ask the same question.
	alertGrain = 5 * time.Minute
)

// Question is the arguments of investigate for an alert. Equal ones need only one call.
type Question struct {
	Service string    `json:"service_name,omitempty"`
	Env     string    `json:"alert_env,omitempty"`
	Start   time.Time `json:"start"`
	End     time.Time `json:"end"`
}

// QuestionOf asks about the time from before an alert's trouble until now.
func QuestionOf(alert notice.Alert, now time.Time) Question {
	length := min(max((now.Sub(alert.Since)+alertLag).Round(alertGrain), shortestForAlert), longestForAlert)
	end := now.UTC().Truncate(time.Second)
	return Question{Service: alert.Service, Env: alert.Env, Start: end.Add(-length), End: end}
}

// Request is the call that answers the question.
func (q Question) Request(who principal.Principal) (tool.Request, error) {
	arguments, err := json.Marshal(q)
	return tool.Request{Principal: who, Name: investigate.Name, Arguments: arguments}, err
}

// Conclude says what the result of a Question means for an alert.
func Conclude(result tool.Result, alert notice.Alert) investigation.Conclusion {
	out, err := tool.Output[causeOut](result)
	if err != nil {
		return investigation.Conclusion{Finding: notice.Finding{Verdict: notice.Failed, Error: err.Error()}}
	}
	made := investigation.Conclusion{
		Finding: notice.Finding{Verdict: string(out.Verdict), Partial: out.Partial}, Result: result.JSON, Env: out.env,
	}
	if len(out.Suspects) == 0 {
		return made
	}
	// An exporter's alert names the exporter as its service, and the real one in some other label.
	names := append(slices.Collect(maps.Values(alert.Labels)), alert.Service)
	isNamed := func(service string) bool { return slices.Contains(names, service) }
	suspect := out.Suspects[0]
	if place := suspect.ConcentratedIn; place != nil && place.isIn(alert.Labels) {
		names = append(names, suspect.Service)
	}
	own := slices.IndexFunc(out.Suspects, func(s suspectOut) bool { return isNamed(s.Service) })
	switch {
	// Without traces, only its onset tells a second cause from a victim of the first.
	case slices.ContainsFunc(out.suffering, isNamed), own == 0,
		own > 0 && out.Read.Traces == 0 && out.Suspects[own].Onset.Sub(suspect.Onset).Abs() < alertGrain:
		made.Impact = out.Impact.told()
	case own > 0:
		suspect = out.Suspects[own]
	case isOfAll(alert) && alert.Since.After(suspect.Onset.Add(-alertLag)):
		made.Impact, made.ByTime = out.Impact.told(), true
	default:
		made.Unlinked = true
	}
	made.Suspect = &notice.Suspect{
		Service: suspect.Service, Confidence: string(suspect.Confidence), Summary: suspect.Summary, Onset: suspect.Onset.UTC(),
		Change: (*notice.Change)(suspect.Change),
	}
	return made
}

// isOfAll is true of an alert that names neither a service nor a machine or a pod.
func isOfAll(alert notice.Alert) bool {
	return alert.Service == "" && !slices.ContainsFunc(placesIn(alert.Labels), func(place string) bool { return place != "" })
}

func placesIn(labels map[string]string) (places []string) {
	for _, fact := range []conventions.Fact{conventions.Pod, conventions.Host, conventions.Node, conventions.Instance} {
		places = append(places, fact.OfLabels(labels))
	}
	return places
}

// isIn reports whether an alert is about a place in which the trouble is concentrated.
func (f *focusOut) isIn(labels map[string]string) bool {
	return slices.ContainsFunc(placesIn(labels), func(named string) bool {
		places, _ := inventory.Named(named, []string{f.Pod, f.Host, f.VM, f.Node, f.Dependency})
		return len(places) > 0
	})
}

func (i *impactOut) told() *notice.Impact {
	if i == nil {
		return nil
	}
	return &notice.Impact{
		Failed: i.Failed, Total: i.Total, Counts: i.Counts, BaselineFailedShare: i.BaselineFailedShare, SlowedShare: i.SlowedShare,
		Touched: i.Touched,
	}
}
